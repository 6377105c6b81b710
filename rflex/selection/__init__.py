"""Choosing among models: single-term tables, stepwise search and cross-validation, on the models' own methods."""
