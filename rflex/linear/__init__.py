"""lm and glm, with their families."""

from rflex.families.exponential import (
    Gamma,
    binomial,
    gaussian,
    inverse_gaussian,
    poisson,
    quasi,
    quasibinomial,
    quasipoisson,
)
from rflex.families.links import power
from rflex.linear.control import glm_control
from rflex.linear.fit import glm, lm, rstandard, rstudent

__all__ = [
    "Gamma",
    "binomial",
    "gaussian",
    "glm",
    "glm_control",
    "inverse_gaussian",
    "lm",
    "poisson",
    "power",
    "quasi",
    "quasibinomial",
    "quasipoisson",
    "rstandard",
    "rstudent",
]
