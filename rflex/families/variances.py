"""The variance functions of glm's families, each with the deviance that it implies."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from rflex.families.calculus import Term, power_derivatives


class Variance(NamedTuple):
    function: Callable[[np.ndarray], np.ndarray]
    unit_deviance: Callable[[np.ndarray, np.ndarray], np.ndarray]
    precision_derivatives: Callable[[np.ndarray, int], Sequence[Term]]
    power: float  # of mu, near 0
    bounds: tuple[float, float]  # of the mean
    canonical_slopes: dict[str, float]  # mu'(eta) / V(mu), under the link that makes it constant


def _y_log_ratio(y: np.ndarray, mu: np.ndarray) -> np.ndarray:
    return y * np.log(np.where(y == 0, 1.0, y / mu))


def _binomial_deviance(y: np.ndarray, mu: np.ndarray) -> np.ndarray:
    failures = 1 - y
    if np.any(y * failures):
        return 2 * (_y_log_ratio(y, mu) + _y_log_ratio(failures, 1 - mu))
    return 2 * np.log(1 / (y * mu + failures * (1 - mu)))  # the same bits, from one logarithm


VARIANCES = {
    "constant": Variance(
        np.ones_like,
        lambda y, mu: (y - mu) ** 2,
        lambda mu, count: [1.0, 0.0, 0.0, 0.0][:count],
        power=0,
        bounds=(-np.inf, np.inf),
        canonical_slopes={"identity": 1.0},
    ),
    "mu(1-mu)": Variance(
        lambda mu: mu * (1 - mu),
        _binomial_deviance,
        lambda mu, count: [a - b for a, b in zip(power_derivatives(mu, 1, count), power_derivatives(mu - 1, 1, count))],
        power=1,
        bounds=(0, 1),
        canonical_slopes={"logit": 1.0},
    ),
    "mu": Variance(
        np.positive,
        lambda y, mu: 2 * (_y_log_ratio(y, mu) - (y - mu)),
        lambda mu, count: power_derivatives(mu, 1.0, count),
        power=1,
        bounds=(0, np.inf),
        canonical_slopes={"log": 1.0},
    ),
    "mu^2": Variance(
        np.square,
        lambda y, mu: -2 * (np.log(np.where(y == 0, 1.0, y) / mu) - (y - mu) / mu),
        lambda mu, count: power_derivatives(mu, 2.0, count),
        power=2,
        bounds=(0, np.inf),
        canonical_slopes={"inverse": -1.0},
    ),
    "mu^3": Variance(
        lambda mu: mu * mu * mu,
        lambda y, mu: (y - mu) ** 2 / (y * mu * mu),
        lambda mu, count: power_derivatives(mu, 3.0, count),
        power=3,
        bounds=(0, np.inf),
        canonical_slopes={"1/mu^2": -0.5},
    ),
}
