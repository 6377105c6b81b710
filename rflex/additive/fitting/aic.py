"""A family's AIC at the scale that gam and bam estimate."""

from typing import Any

import numpy as np

from rflex.families.exponential import Response
from rflex.families.saturated import saturated_likelihood


def family_aic(
    family: Any, response: Response, mu: np.ndarray, deviance: float, scale: float, is_estimated: bool
) -> float:
    """-2 log-likelihood, plus 2 if the family has a scale. The Gaussian's estimate of that is the mean deviance."""
    y, weights, trials, _ = response
    if family.family == "gaussian" and is_estimated:
        return family.aic(y, trials, mu, weights, deviance)
    if family.family == "gaussian":
        return deviance / scale - 2 * saturated_likelihood(family, response)(family, scale).value
    if family.family in ("Gamma", "inverse.gaussian"):
        # The scale is that of a row of weight 1, and R's likelihood takes it for that of every row.
        unit = weights.mean()
        weights, scale = weights / unit, scale / unit
    return family.aic(y, trials, mu, weights, scale * weights.sum())
