"""Link functions, clipped where R clips them so that fitted means stay inside the family's range."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rflex.arguments import as_number, public, suggestion

EPS = 2.0**-52
LOGIT_LIMIT = 30.0
PROBIT_LIMIT = 8.125890664701906  # -qnorm(EPS)
CAUCHIT_LIMIT = 1 / (np.pi * EPS)  # -qcauchy(EPS)

Curve = Callable[[np.ndarray], np.ndarray]


class Curves(NamedTuple):
    """A link g as eta = g(mu), mu = g^-1(eta) and d mu / d eta."""

    linkfun: Curve
    linkinv: Curve
    mu_eta: Curve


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


def _power_curves(exponent: float) -> Curves:
    return Curves(
        lambda mu: mu**exponent,
        lambda eta: np.maximum(eta ** (1 / exponent), EPS),
        lambda eta: np.maximum(eta ** (1 / exponent - 1) / exponent, EPS),
    )


CURVES = {
    "identity": Curves(np.positive, np.positive, np.ones_like),
    "log": Curves(np.log, _floored_exp, _floored_exp),
    "logit": Curves(lambda mu: np.log(mu / (1 - mu)), _logit_inverse, _logit_slope),
    "probit": Curves(
        _probit, _probit_inverse, lambda eta: np.maximum(np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi), EPS)
    ),
    "cauchit": Curves(
        lambda mu: -1 / np.tan(np.pi * mu), _cauchit_inverse, lambda eta: np.maximum(1 / (np.pi * (1 + eta * eta)), EPS)
    ),
    "cloglog": Curves(
        lambda mu: np.log(-np.log(1 - mu)), lambda eta: np.clip(-np.expm1(-np.exp(eta)), EPS, 1 - EPS), _cloglog_slope
    ),
    "sqrt": Curves(np.sqrt, np.square, lambda eta: 2 * eta),
    "inverse": Curves(np.reciprocal, np.reciprocal, lambda eta: -1 / (eta * eta)),
    "1/mu^2": Curves(lambda mu: 1 / (mu * mu), lambda eta: 1 / np.sqrt(eta), lambda eta: -1 / (2 * eta**1.5)),
}


@dataclass(frozen=True)
class Link:
    """One of R's links by name, or the power link eta = mu^exponent. Values out of range give NaN without a warning."""

    name: str
    exponent: float | None = None

    @property
    def curves(self) -> Curves:
        return CURVES[self.name] if self.exponent is None else _power_curves(self.exponent)

    def linkfun(self, mu: Any) -> Any:
        return _apply(self.curves.linkfun, mu)

    def linkinv(self, eta: Any) -> Any:
        return _apply(self.curves.linkinv, eta)

    def mu_eta(self, eta: Any) -> Any:
        return _apply(self.curves.mu_eta, eta)

    def valideta(self, eta: Any) -> bool:
        if self.name == "inverse":
            return bool(np.all(np.isfinite(eta)) and np.all(eta))
        if self.name in ("sqrt", "1/mu^2") or self.exponent is not None:
            return bool(np.min(eta) > 0 and np.max(eta) < np.inf)
        return True


def _apply(curve: Curve, values: Any) -> Any:
    with np.errstate(all="ignore"):
        result = curve(np.asarray(values, dtype=float))
    if hasattr(values, "iloc"):
        return type(values)(result, *values.axes)
    return result[()]


def as_link(link: Any) -> Link:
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
