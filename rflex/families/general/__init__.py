"""Families that are a log-likelihood in any number of linear predictors."""
