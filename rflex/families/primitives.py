"""The functions of one argument that a series can pass through: each one's value and first four derivatives."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from rflex.families.calculus import polygamma

# A generator, so that only the orders that are wanted are computed.
Primitive = Callable[[np.ndarray], Iterator[np.ndarray]]


def _exp(x: np.ndarray) -> Iterator[np.ndarray]:
    yield from [np.exp(x)] * 5


def _expm1(x: np.ndarray) -> Iterator[np.ndarray]:
    yield np.expm1(x)
    yield from _exp(x)


def _falling(value: np.ndarray, reciprocal: np.ndarray, exponent: float) -> Iterator[np.ndarray]:
    """x^exponent and its derivatives, given that and 1 / x."""
    for order in range(5):
        yield value
        value = value * reciprocal * (exponent - order)


def _reciprocal(x: np.ndarray) -> Iterator[np.ndarray]:
    inverse = 1 / x
    return _falling(inverse, inverse, -1)


def power(exponent: float) -> Primitive:
    def derivatives(x: np.ndarray) -> Iterator[np.ndarray]:
        factor = 1.0
        for order in range(5):
            yield factor * x ** (exponent - order) if factor else np.zeros_like(x)
            factor *= exponent - order

    return derivatives


def _log(x: np.ndarray) -> Iterator[np.ndarray]:
    yield np.log(x)
    yield from _reciprocal(x)


def _log1p(x: np.ndarray) -> Iterator[np.ndarray]:
    yield np.log1p(x)
    yield from _reciprocal(1 + x)


def _sinh(x: np.ndarray) -> Iterator[np.ndarray]:
    yield from [np.sinh(x), np.cosh(x)] * 3


def _cosh(x: np.ndarray) -> Iterator[np.ndarray]:
    yield from [np.cosh(x), np.sinh(x)] * 3


def _arcsinh(x: np.ndarray) -> Iterator[np.ndarray]:
    yield np.arcsinh(x)
    slope = 1 / np.hypot(1, x)
    yield slope
    sine, square = x * slope, slope * slope
    yield -sine * square
    yield (3 * sine * sine - 1) * square * slope
    yield (9 - 15 * sine * sine) * sine * square * square


def _expit(x: np.ndarray) -> Iterator[np.ndarray]:
    odds = np.exp(np.minimum(-x, 709))
    p = 1 / (1 + odds)
    yield p
    q = odds * p
    slope = p * q
    yield slope
    yield slope * (q - p)
    yield slope * (1 - 6 * slope)
    yield slope * (q - p) * (1 - 12 * slope)


def softplus(x: np.ndarray) -> Iterator[np.ndarray]:
    """log(1 + e^x)."""
    yield np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
    yield from _expit(x)


def log_positive(x: np.ndarray) -> Iterator[np.ndarray]:
    """log(1 - exp(-e^x)): the log probability that a Poisson count with the mean e^x is not zero."""
    rate = np.exp(np.clip(x, -700, 700))
    yield np.where(x < -700, x, np.where(rate > 1, np.log1p(-np.exp(-rate)), np.log(-np.expm1(-rate))))
    rate = np.minimum(rate, 1e3)
    slope = rate / np.expm1(rate)
    yield slope
    # slope' = slope * excess, and the series keeps the digits of the excess at small rates.
    excess = np.where(rate < 1e-3, -rate * (0.5 + rate * (1 / 12 - rate * rate / 720)), 1 - rate - slope)
    second = slope * excess
    yield second
    third = second * excess - slope * (rate + second)
    yield third
    yield third * excess - 2 * second * (rate + second) - slope * (rate + third)


def _gammaln(x: np.ndarray) -> Iterator[np.ndarray]:
    from scipy.special import gammaln

    yield gammaln(x)
    for order in range(4):
        yield polygamma(order, x)


def _log_ndtr(x: np.ndarray) -> Iterator[np.ndarray]:
    from scipy.special import erfcx, log_ndtr

    yield log_ndtr(x)
    ratio = math.sqrt(2 / math.pi) / erfcx(-x / math.sqrt(2))
    yield ratio
    gap = x + ratio
    second = -ratio * gap
    yield second
    third = -second * gap - ratio * (1 + second)
    yield third
    yield -third * (gap + ratio) - 2 * second * (1 + second)


# By the names of numpy's and scipy.special's functions.
PRIMITIVES: dict[str, Primitive] = {
    "exp": _exp,
    "expm1": _expm1,
    "log": _log,
    "log1p": _log1p,
    "reciprocal": _reciprocal,
    "sqrt": power(0.5),
    "sinh": _sinh,
    "cosh": _cosh,
    "arcsinh": _arcsinh,
    "expit": _expit,
    "gammaln": _gammaln,
    "log_ndtr": _log_ndtr,
}
