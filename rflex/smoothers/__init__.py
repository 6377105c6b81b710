"""Scatterplot smoothers. `splines` and `local_regression` hold their array-level parts, which backfitting uses too."""
