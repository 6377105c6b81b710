"""Autocorrelations of a series, as R's acf and pacf give them."""

from rflex.series.fit import acf, pacf

__all__ = ["acf", "pacf"]
