"""Link functions, clipped where R clips them so that fitted means stay inside the family's range."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar, cast

import numpy as np
import pandas as pd

from rflex.arguments import as_number, public, suggestion
from rflex.families.calculus import Term

EPS = 2.0**-52
LOGIT_LIMIT = 30.0
PROBIT_LIMIT = 8.125890664701906  # -qnorm(EPS)
CAUCHIT_LIMIT = 1 / (np.pi * EPS)  # -qcauchy(EPS)

Curve = Callable[[np.ndarray], np.ndarray]
Derivatives = Callable[[np.ndarray, np.ndarray, int], Sequence[Term]]
Values = TypeVar("Values", bound=float | np.ndarray | pd.Series | pd.DataFrame)


class Curves(NamedTuple):
    """A link g as eta = g(mu), mu = g^-1(eta) and d mu / d eta.

    `derivatives(eta, mu, order)` gives those of mu in eta, up to the fourth. A link either takes every finite eta to a
    mean within `bounds`, or has none and tells by `valideta` where it is defined.
    """

    linkfun: Curve
    linkinv: Curve
    mu_eta: Curve
    derivatives: Derivatives
    bounds: tuple[float, float] | None = None
    valideta: Callable[[np.ndarray], bool] = lambda eta: True


def _logit_inverse(eta: np.ndarray) -> np.ndarray:
    odds, is_extreme = np.exp(eta), np.abs(eta) > LOGIT_LIMIT
    if np.count_nonzero(is_extreme):
        odds = np.where(is_extreme, np.where(eta > 0, 1 / EPS, EPS), odds)
    return odds / (1 + odds)


def _logit_slope(eta: np.ndarray) -> np.ndarray:
    odds, is_extreme = np.exp(eta), np.abs(eta) > LOGIT_LIMIT
    slope = odds / np.square(1 + odds)
    return np.where(is_extreme, EPS, slope) if np.count_nonzero(is_extreme) else slope


def _probit(mu: np.ndarray) -> np.ndarray:
    from scipy.special import ndtri

    return ndtri(mu)


def _probit_inverse(eta: np.ndarray) -> np.ndarray:
    from scipy.special import ndtr

    return ndtr(np.clip(eta, -PROBIT_LIMIT, PROBIT_LIMIT))


def _cauchit_inverse(eta: np.ndarray) -> np.ndarray:
    # arctan2 keeps the digits of the lower tail, which 1/2 + arctan(eta)/pi would cancel.
    return np.arctan2(1.0, -np.clip(eta, -CAUCHIT_LIMIT, CAUCHIT_LIMIT)) / np.pi


def _cloglog_slope(eta: np.ndarray) -> np.ndarray:
    rate = np.exp(np.minimum(eta, 700))
    return np.maximum(rate * np.exp(-rate), EPS)


def _floored_exp(eta: np.ndarray) -> np.ndarray:
    return np.maximum(np.exp(eta), EPS)


def _logit_derivatives(eta: np.ndarray, mu: np.ndarray, order: int) -> Sequence[Term]:
    slope = mu * (1 - mu)
    ratios = (lambda: 1 - 2 * mu, lambda: 1 - 6 * slope, lambda: (1 - 2 * mu) * (1 - 12 * slope))
    return [slope, *(slope * ratios[k]() for k in range(order - 1))]


def _by_ratios(mu_eta: Curve, ratio: Callable[[np.ndarray, int], np.ndarray]) -> Derivatives:
    """`ratio(eta, k)` is derivative k + 2 of mu, over the first."""

    def derivatives(eta: np.ndarray, mu: np.ndarray, order: int) -> Sequence[Term]:
        slope = _apply(mu_eta, eta)
        return [slope, *(slope * ratio(eta, k) for k in range(order - 1))]

    return derivatives


def _probability(
    linkfun: Curve, linkinv: Curve, mu_eta: Curve, ratio: Callable[[np.ndarray, int], np.ndarray]
) -> Curves:
    return Curves(linkfun, linkinv, mu_eta, _by_ratios(mu_eta, ratio), (0, 1))


def is_between(values: np.ndarray, low: float, high: float) -> bool:
    """Strictly, and so never with a NaN."""
    values = np.asarray(values, dtype=float)
    return bool(values.min(initial=np.inf) > low and values.max(initial=-np.inf) < high)


def _power_of_eta(power: float, linkfun: Curve, linkinv: Curve, mu_eta: Curve) -> Curves:
    derivatives = _by_ratios(mu_eta, lambda eta, k: np.prod(power - np.arange(1, k + 2)) / eta ** (k + 1))
    return Curves(linkfun, linkinv, mu_eta, derivatives, None, lambda eta: is_between(eta, 0, np.inf))


@functools.lru_cache
def _power_curves(exponent: float) -> Curves:
    return _power_of_eta(
        1 / exponent,
        lambda mu: mu**exponent,
        lambda eta: np.maximum(eta ** (1 / exponent), EPS),
        lambda eta: np.maximum(eta ** (1 / exponent - 1) / exponent, EPS),
    )


CURVES = {
    "identity": Curves(
        np.positive, np.positive, np.ones_like, lambda eta, mu, order: [1.0, 0.0, 0.0, 0.0][:order], (-np.inf, np.inf)
    ),
    "log": Curves(np.log, _floored_exp, _floored_exp, lambda eta, mu, order: [mu] * order, (0, np.inf)),
    "logit": Curves(lambda mu: np.log(mu / (1 - mu)), _logit_inverse, _logit_slope, _logit_derivatives, (0, 1)),
    "probit": _probability(
        _probit,
        _probit_inverse,
        lambda eta: np.maximum(np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi), EPS),
        lambda eta, k: np.polyval(([-1, 0], [1, 0, -1], [-1, 0, 3, 0])[k], eta),
    ),
    "cauchit": _probability(
        lambda mu: -1 / np.tan(np.pi * mu),
        _cauchit_inverse,
        lambda eta: np.maximum(1 / (np.pi * (1 + eta * eta)), EPS),
        lambda eta, k: np.polyval(([-2, 0], [6, 0, -2], [-24, 0, 24, 0])[k], eta) / (1 + eta * eta) ** (k + 1),
    ),
    "cloglog": _probability(
        lambda mu: np.log(-np.log(1 - mu)),
        lambda eta: np.clip(-np.expm1(-np.exp(eta)), EPS, 1 - EPS),
        _cloglog_slope,
        lambda eta, k: np.polyval(([-1, 1], [1, -3, 1], [-1, 6, -7, 1])[k], np.exp(np.minimum(eta, 4))),
    ),
    "sqrt": _power_of_eta(2, np.sqrt, np.square, lambda eta: 2 * eta),
    "inverse": _power_of_eta(-1, np.reciprocal, np.reciprocal, lambda eta: -1 / (eta * eta))._replace(
        valideta=lambda eta: is_between(np.abs(eta), 0, np.inf)
    ),
    "1/mu^2": _power_of_eta(
        -0.5, lambda mu: 1 / (mu * mu), lambda eta: 1 / np.sqrt(eta), lambda eta: -1 / (2 * eta**1.5)
    ),
}


@dataclass(frozen=True)
class Link:
    """One of R's links by name, or the power link eta = mu^exponent. Values out of range give NaN without a warning."""

    name: str
    exponent: float | None = None

    @property
    def curves(self) -> Curves:
        return CURVES[self.name] if self.exponent is None else _power_curves(self.exponent)

    @property
    def is_identity(self) -> bool:
        return self.name == "identity"

    def linkfun(self, mu: Values) -> Values:
        return _apply(self.curves.linkfun, mu)

    def linkinv(self, eta: Values) -> Values:
        return _apply(self.curves.linkinv, eta)

    def mu_eta(self, eta: Values) -> Values:
        return _apply(self.curves.mu_eta, eta)

    def valideta(self, eta: np.ndarray) -> bool:
        return self.curves.valideta(eta)


def _apply(curve: Curve, values: Values) -> Values:
    with np.errstate(all="ignore"):
        result = curve(np.asarray(values, dtype=float))
    if isinstance(values, (pd.Series, pd.DataFrame)):
        return cast(Values, type(values)(result, *values.axes))
    return cast(Values, result[()])


def as_link(link: object) -> Link:
    """The link that a name or a `power()` stands for."""
    if isinstance(link, Link):
        return link
    if not isinstance(link, str):
        raise TypeError(f"link must be a name such as 'log', or power(); got a {type(link).__name__}")
    if link not in CURVES:
        raise ValueError(f"link must be one of {', '.join(map(repr, CURVES))}; got {link!r}{suggestion(link, CURVES)}")
    return Link(link)


@public
def power(lambda_: float = 1) -> Link:
    """The link eta = mu^lambda, for the `link=` of a family.

    Parameters
    ----------
    lambda_ : float
        The exponent. 1 gives the identity link and 0 the log link.

    Returns
    -------
    link

    Examples
    --------
    >>> quasi(link=power(1 / 3), variance="mu").link
    'mu^0.333'
    """
    # R answers a negative exponent with the log link, which is another model.
    exponent = as_number(lambda_, "lambda_", minimum=0)
    if exponent in (0, 1):
        return Link("identity" if exponent else "log")
    return Link(f"mu^{round(exponent, 3):.15g}", exponent)


def link_among(link: object, choices: tuple[str, ...], family: str) -> Link:
    chosen = as_link(link)
    if chosen.name not in choices:
        raise ValueError(f"the link of {family} must be one of {', '.join(map(repr, choices))}; got {chosen.name!r}")
    return chosen
