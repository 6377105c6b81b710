"""Families that are a log-likelihood in any number of linear predictors (Wood, Pya and Saefken 2016, JASA 111, 1548)."""
