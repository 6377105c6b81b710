"""-2 log-likelihood of each family, plus 2 where the dispersion is estimated from the deviance."""

from collections.abc import Callable

import numpy as np
from scipy.special import gammaln, xlog1py, xlogy

from rflex.arguments import warn

Array = np.ndarray


def _gaussian(y: Array, trials: Array, mu: Array, weights: Array, deviance: float) -> float:
    return len(y) * (np.log(2 * np.pi * deviance / len(y)) + 1) + 2 - np.log(weights).sum()


def _binomial(y: Array, trials: Array, mu: Array, weights: Array, deviance: float) -> float:
    totals = trials if trials.max() > 1 else weights
    size, successes = np.rint(totals), np.rint(totals * y)
    repeats = np.where(totals > 0, weights / totals, 0.0)
    if size.max() <= 1:
        return -2 * (repeats * size) @ np.log(np.where(successes > 0, mu, 1 - mu))
    ways = _log_factorial(size) - _log_factorial(successes) - _log_factorial(size - successes)
    return -2 * repeats @ (ways + xlogy(successes, mu) + xlog1py(size - successes, -mu))


def _poisson(y: Array, trials: Array, mu: Array, weights: Array, deviance: float) -> float:
    counts = np.rint(y)
    fractional = np.abs(y - counts) > 1e-7 * np.maximum(1, y)
    if fractional.any():
        warn(
            f"{fractional.sum()} non-integer counts, such as {y[fractional][0]:.7g}, have no Poisson likelihood, "
            "so the AIC is infinite; family=quasipoisson gives the same coefficients"
        )
        return np.inf
    return -2 * weights @ (counts * np.log(mu) - mu - _log_factorial(counts))


def _gamma(y: Array, trials: Array, mu: Array, weights: Array, deviance: float) -> float:
    shape = weights.sum() / deviance
    ratio = y / mu
    per_row = shape * (np.log(ratio) - ratio + 1) - np.log(y)
    return -2 * (weights @ per_row + weights.sum() * (shape * np.log(shape) - shape - gammaln(shape))) + 2


def _inverse_gaussian(y: Array, trials: Array, mu: Array, weights: Array, deviance: float) -> float:
    total = weights.sum()
    return total * (np.log(2 * np.pi * deviance / total) + 1) + 3 * weights @ np.log(y) + 2


def _log_factorial(counts: Array) -> Array:
    largest = counts.max()
    if largest < len(counts):
        return gammaln(np.arange(1.0, largest + 2)).take(counts.astype(np.intp))
    return gammaln(counts + 1)


AIC_TERMS: dict[str, Callable[[Array, Array, Array, Array, float], float]] = {
    "gaussian": _gaussian,
    "binomial": _binomial,
    "poisson": _poisson,
    "Gamma": _gamma,
    "inverse.gaussian": _inverse_gaussian,
}
