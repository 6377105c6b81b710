"""From a formula and data to the model matrix and the penalties."""
