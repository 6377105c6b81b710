"""The derivatives, row by row, that Newton's method on a criterion needs: h is half a row's deviance."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from rflex.families.exponential import Family

POWER_OF_ETA = {"sqrt": 2.0, "inverse": -1.0, "1/mu^2": -0.5}
POWER_OF_MU = {"constant": 0.0, "mu": 1.0, "mu^2": 2.0, "mu^3": 3.0}
# mu'(eta) / V(mu), where it is constant.
CANONICAL = {
    ("constant", "identity"): 1.0,
    ("mu(1-mu)", "logit"): 1.0,
    ("mu", "log"): 1.0,
    ("mu^2", "inverse"): -1.0,
    ("mu^3", "1/mu^2"): -0.5,
}


def mean_derivatives(family: Family, eta: np.ndarray, mu: np.ndarray, order: int) -> list[Any]:
    """The first `order` derivatives of mu in eta, up to four."""
    link = family.link
    if link == "identity":
        return [1.0, 0.0, 0.0, 0.0][:order]
    if link == "log":
        return [mu] * order
    slope = mu * (1 - mu) if link == "logit" else family.mu_eta(eta)
    return [slope, *(slope * _slope_ratio(family, eta, mu, slope, index) for index in range(order - 1))]


def _slope_ratio(family: Family, eta: np.ndarray, mu: np.ndarray, slope: np.ndarray, index: int) -> np.ndarray:
    """Derivative 2 + index of mu, over the first."""
    if family.link == "logit":
        return 1 - 2 * mu if index == 0 else 1 - 6 * slope if index == 1 else (1 - 2 * mu) * (1 - 12 * slope)
    if family.link == "probit":
        return np.polyval(([-1, 0], [1, 0, -1], [-1, 0, 3, 0])[index], eta)
    if family.link == "cloglog":
        return np.polyval(([-1, 1], [1, -3, 1], [-1, 6, -7, 1])[index], np.exp(np.minimum(eta, 4)))
    if family.link == "cauchit":
        return np.polyval(([-2, 0], [6, 0, -2], [-24, 0, 24, 0])[index], eta) / (1 + eta * eta) ** (index + 1)
    exponent = family.link_function.exponent
    power = POWER_OF_ETA[family.link] if exponent is None else 1 / exponent
    return np.prod(power - np.arange(1, index + 2)) / eta ** (index + 1)


def in_eta(by_mu: Sequence[Any], mean: Sequence[Any]) -> list[Any]:
    """Faa di Bruno's formula: derivatives 1, 2, ... in eta, from those in mu and those of mu."""
    slope, order = mean[0], len(by_mu)
    if isinstance(slope, float):
        return list(by_mu)
    result = [by_mu[0] * slope]
    if order > 1:
        square = slope * slope
        result.append(by_mu[1] * square + by_mu[0] * mean[1])
    if order > 2:
        result.append((by_mu[2] * square + 3 * by_mu[1] * mean[1]) * slope + by_mu[0] * mean[2])
    if order > 3:
        result.append(
            (by_mu[3] * square + 6 * by_mu[2] * mean[1]) * square
            + by_mu[1] * (3 * mean[1] * mean[1] + 4 * slope * mean[2])
            + by_mu[0] * mean[3]
        )
    return result


def power_derivatives(base: np.ndarray, power: float, count: int) -> list[np.ndarray]:
    """base^-power and its next derivatives, `count` in all."""
    reciprocal = 1 / base
    result = [reciprocal**power]
    for index in range(count - 1):
        result.append(result[-1] * reciprocal * -(power + index))
    return result


def precision_derivatives(family: Any, mu: np.ndarray, count: int) -> list[Any]:
    """1 / V(mu) and its next derivatives, `count` in all."""
    if family.varfun == "constant":
        return [1.0, 0.0, 0.0, 0.0][:count]
    if family.varfun == "mu(1-mu)":
        return [a - b for a, b in zip(power_derivatives(mu, 1, count), power_derivatives(mu - 1, 1, count))]
    if family.varfun in POWER_OF_MU:
        return power_derivatives(mu, POWER_OF_MU[family.varfun], count)
    return family.precision_derivatives(mu, count)


def deviance_derivatives(family: Any, y: np.ndarray, eta: np.ndarray, mu: np.ndarray, order: int) -> list[Any]:
    """The first `order` derivatives of h in eta, for a prior weight of 1."""
    if constant := CANONICAL.get((family.varfun, family.link)):
        terms = [mu - y, *mean_derivatives(family, eta, mu, order - 1)]
        return terms if constant == 1 else [constant * term for term in terms]
    if family.varfun:
        precision, excess = precision_derivatives(family, mu, order), mu - y
        by_mu = [excess * precision[0], *(k * precision[k - 1] + excess * precision[k] for k in range(1, order))]
    else:
        by_mu = family.mu_derivatives(y, mu, order)
    return in_eta(by_mu, mean_derivatives(family, eta, mu, order))


def fisher_derivatives(family: Any, eta: np.ndarray, mu: np.ndarray) -> list[Any]:
    """The first two derivatives in eta of the Fisher weight mu'^2 / V(mu)."""
    precision = precision_derivatives(family, mu, 3)
    slope, bend, third = mean_derivatives(family, eta, mu, 3)
    square = slope * slope
    return [
        (precision[1] * square + 2 * precision[0] * bend) * slope,
        (precision[2] * square + 5 * precision[1] * bend) * square + 2 * precision[0] * (bend * bend + slope * third),
    ]


def is_extended(family: Any) -> bool:
    return getattr(family, "is_extended", False)


def is_canonical(family: Family) -> bool:
    """Whether Newton's weights are Fisher's."""
    return (family.varfun, family.link) in CANONICAL


def fisher_weights(family: Any, y: np.ndarray, eta: np.ndarray, mu: np.ndarray, weights: Any) -> np.ndarray:
    slope, prior = mean_derivatives(family, eta, mu, 1)[0], 1.0 if weights is None else weights
    return slope * slope * (family.information(y, mu, prior) if is_extended(family) else prior / family.variance(mu))
