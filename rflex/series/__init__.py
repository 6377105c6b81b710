"""Autocorrelations of a series, as R's acf and pacf give them."""
