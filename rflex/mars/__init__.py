"""earth: multivariate adaptive regression splines."""

from rflex.mars.fit import earth
from rflex.mars.importance import evimp

__all__ = ["earth", "evimp"]
