"""earth: multivariate adaptive regression splines."""

__all__: list[str] = []
