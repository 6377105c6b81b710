"""lm, glm and glm_nb, and their checks."""

from rflex.families.known_negative_binomial import negative_binomial
from rflex.linear.checks.diagnostics import (
    confint_default,
    dfbeta,
    dfbetas,
    dffits,
    glm_diag,
    influence_measures,
    lm_influence,
    sigma,
    studres,
)
from rflex.linear.checks.frames import model_frame
from rflex.linear.checks.profiles import profile
from rflex.linear.checks.simulation import simulate
from rflex.linear.control import glm_control
from rflex.linear.counts.fit import glm_nb
from rflex.linear.fit import glm, lm, rstandard, rstudent

__all__ = [
    "dfbetas", "glm", "glm_control", "glm_diag", "glm_nb", "influence_measures", "lm", "lm_influence", "model_frame",
    "negative_binomial", "profile", "rstandard", "rstudent", "sigma", "simulate", "studres", "confint_default",
    "dfbeta", "dffits",
]  # fmt: skip
