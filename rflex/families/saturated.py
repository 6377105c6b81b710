"""The saturated log-likelihood, which REML and ML need as a function of the scale."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from rflex.families.exponential import Response
from rflex.families.extended import ExtendedFamily, Saturated, polygamma

Likelihood = Callable[[Any, float], Saturated]


def normal_likelihood(count: int, constant: float) -> Likelihood:
    """constant - count log(scale) / 2."""
    slope, bend = np.array([-count / 2]), np.zeros((1, 1))
    return lambda _, scale: Saturated(constant - count * np.log(scale) / 2, slope, bend)


def saturated_likelihood(family: Any, response: Response) -> Likelihood:
    """A function of the family, at its current parameters, and of the scale. Every row must have weight."""
    y, weights, trials, _ = response
    if isinstance(family, ExtendedFamily):
        return lambda current, scale: current.saturated(y, weights, scale)
    if family.family == "binomial":
        return normal_likelihood(0, -family.aic(y, trials, y, weights, 0.0) / 2)
    if family.family == "poisson":
        if (fractional := np.abs(y - np.rint(y)) > 1e-7 * np.maximum(y, 1)).any():
            raise ValueError(
                f"REML and ML need a Poisson response of whole counts, but it holds {y[fractional][0]:.7g}; "
                "use family=quasipoisson"
            )
        return normal_likelihood(0, -family.aic(y, trials, np.maximum(y, 1e-300), weights, 0.0) / 2)
    if family.family == "Gamma":
        return _gamma_likelihood(y, weights)
    constant = np.log(weights).sum() / 2
    if not family.family.startswith("quasi"):
        constant -= len(y) * math.log(2 * math.pi) / 2
    if family.family == "inverse.gaussian":
        constant -= 1.5 * np.log(y).sum()
    return normal_likelihood(len(y), constant)


def _gamma_likelihood(y: np.ndarray, weights: np.ndarray) -> Likelihood:
    from scipy.special import gammaln

    (distinct, counts), constant = np.unique(weights, return_counts=True), -np.log(y).sum()

    def likelihood(_: Any, scale: float) -> Saturated:
        shape = distinct / scale
        slope = shape * (polygamma(0, shape) - np.log(shape))
        bend = shape - slope - shape * shape * polygamma(1, shape)
        value = constant + counts @ (shape * np.log(shape) - shape - gammaln(shape))
        return Saturated(value, np.array([counts @ slope]), np.array([[counts @ bend]]))

    return likelihood
