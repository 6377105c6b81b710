"""lm and glm, and the families and anova tables that other models share."""

from rflex.linear.families import (
    Gamma,
    binomial,
    gaussian,
    inverse_gaussian,
    poisson,
    quasi,
    quasibinomial,
    quasipoisson,
)
from rflex.linear.links import power

__all__ = [
    "Gamma",
    "binomial",
    "gaussian",
    "inverse_gaussian",
    "poisson",
    "power",
    "quasi",
    "quasibinomial",
    "quasipoisson",
]
