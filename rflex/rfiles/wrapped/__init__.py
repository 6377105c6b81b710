"""A model of caret's, parsnip's or workflows': the preparation of new rows, and the model inside."""
