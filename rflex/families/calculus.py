"""Rules for the derivatives, row by row, that links and families are built from."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

# A value for each row, or one for all of them.
Term: TypeAlias = np.ndarray | float


def in_eta(by_mu: Sequence[Term], mean: Sequence[Term]) -> Sequence[Term]:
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


def polygamma(order: int, x: Term) -> np.ndarray:
    from scipy import special

    return special.psi(x) if order == 0 else (-1) ** (order + 1) * special.gamma(order + 1) * special.zeta(order + 1, x)
