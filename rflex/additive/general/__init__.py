"""gam with a general family: lists of formulas, and a fit of any smooth likelihood."""
