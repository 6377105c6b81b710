"""earth: multivariate adaptive regression splines."""
