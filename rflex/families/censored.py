"""Normal, logistic and Poisson responses that may be known only to lie below, above or between limits."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from rflex.arguments import public, warn
from rflex.columns.column import Column
from rflex.families.calculus import Term
from rflex.families.extended import read_theta
from rflex.families.family import Response, first_column
from rflex.families.latent import LatentFamily
from rflex.families.links import EPS, link_among
from rflex.families.primitives import softplus
from rflex.families.series import Operand, Series, assembled, variables

_LINKS = "identity", "log", "sqrt"
# R starts the spread at 1 in any units, which is sound only within this factor of the response's.
_ALIKE = 30.0


@dataclass(frozen=True, repr=False)
class Censored(LatentFamily):
    """Once prepared, y has three columns: the value as it was recorded, the other limit, and the weight.

    The weight is part of the density, so `log_density` is divided by it, to undo the fit's multiplication.
    """

    takes_infinite_response = True

    def prepare(
        self, response: Column | np.ndarray, weights: np.ndarray | None = None, *, has_start: bool = False
    ) -> Response:
        given, label = self._numbers(response)
        if given.ndim > 1 and given.shape[1] != 2:
            raise ValueError(f"{label} has {given.shape[1]} columns; {self.family} takes one, or cbind(y, limit)")
        value, other = given.T if given.ndim > 1 else (given, given)
        self._require(value, np.isfinite(value), label, "must have its infinite limits in the second column")
        weights = np.ones(len(value)) if weights is None else weights
        y = np.column_stack([value, other, np.where(weights > 0, weights, 1.0)])
        self.check_range(y, label)
        if len(sides := np.unique(other[weights > 0])) == 1 and np.isinf(sides[0]):
            raise ValueError(f"{label} is censored on the same side in every row, so nothing bounds its mean")
        return Response(y, weights, np.ones(len(y)), self.starting_mean(value, weights))

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.link_function.is_identity:
            return y
        # R raises a positive response to 1 in any units, which would flatten a small one.
        return np.maximum(y, 1.0 if y[weights > 0].min() > 0 and y[weights > 0].mean() > 1 else EPS)

    def excess(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        return first_column(y) - mu

    def residuals(self, kind: str, y: np.ndarray, mu: np.ndarray, eta: np.ndarray, wt: Term = 1.0) -> np.ndarray:
        if kind == "pearson":
            warn("Pearson residuals not available for this family - returning deviance residuals")
        return super().residuals("deviance" if kind == "pearson" else kind, y, mu, eta, wt)


def _by_kind(y: np.ndarray, *pieces: Callable[[np.ndarray], Series]) -> Series:
    """One series from those of the exact rows, of the rows with one limit, and of the intervals."""
    is_exact, is_open = y[:, 0] == y[:, 1], np.isinf(y[:, 1])
    kinds = map(np.flatnonzero, (is_exact, is_open, ~(is_exact | is_open)))
    return assembled([(rows, piece(rows)) for rows, piece in zip(kinds, pieces) if len(rows)], len(y))


@dataclass(frozen=True, repr=False)
class CensoredNormal(Censored):
    """theta is the log of the standard deviation at a weight of 1; NaN until the response gives it a start."""

    varfun = "censored normal"

    def title(self, *values: str) -> str:
        return f"{self.family}({values[0]})"

    def check_range(self, y: np.ndarray, label: str) -> None:
        """Any number will do."""

    @property
    def estimates_spread(self) -> bool:
        return self.is_estimated

    def started(self, y: np.ndarray) -> Self:
        spread = float(y.std())
        is_alike = not spread or 1 / _ALIKE < spread < _ALIKE
        return self.at([0.0 if is_alike else math.log(spread)]) if math.isnan(self.theta[0]) else self

    def _log_pdf(self, z: Series) -> Series:
        return z * z * -0.5 - math.log(2 * math.pi) / 2

    def _log_cdf(self, z: Series) -> Series:
        from scipy.special import log_ndtr

        return log_ndtr(z)

    def log_density(self, y: np.ndarray, mu: Series, *theta: Operand) -> Series:
        value, other, weights = y.T

        def log_precision(rows: np.ndarray) -> Operand:
            return np.log(weights[rows]) / 2 - (theta[0][rows] if isinstance(theta[0], Series) else theta[0])

        def exact(rows: np.ndarray) -> Series:
            return self._log_pdf((mu[rows] - value[rows]) * np.exp(factor := log_precision(rows))) + factor

        def one_sided(rows: np.ndarray) -> Series:
            return self._log_cdf((mu[rows] - value[rows]) * np.sign(other[rows]) * np.exp(log_precision(rows)))

        def interval(rows: np.ndarray) -> Series:
            # By symmetry the interval may be put below the mean, where its chance does not cancel.
            centre, half = mu[rows] - (value[rows] + other[rows]) / 2, np.abs(other[rows] - value[rows]) / 2
            centre, precision = centre * np.where(centre.value > 0, -1.0, 1.0), np.exp(log_precision(rows))
            upper, lower = (self._log_cdf((centre + reach) * precision) for reach in (half, -half))
            return upper + np.log(-np.expm1(lower - upper))

        return _by_kind(y, exact, one_sided, interval) / weights

    def greatest_log_density(self, y: np.ndarray) -> np.ndarray:
        is_open = np.isinf(y[:, 1])
        return np.where(is_open, 0, self._series(y, np.where(is_open, y[:, 0], y[:, :2].mean(axis=1)), 0).value)


@dataclass(frozen=True, repr=False)
class CensoredLogistic(CensoredNormal):
    """theta is the log of the logistic scale."""

    varfun = "censored logistic"

    def _log_pdf(self, z: Series) -> Series:
        return self._log_cdf(z) * 2 - z

    def _log_cdf(self, z: Series) -> Series:
        return -(-z).through(softplus)


def _log_poisson(count: np.ndarray, mu: np.ndarray) -> np.ndarray:
    from scipy.special import gammaln, xlogy

    return np.where(count < 0, -np.inf, xlogy(count, mu) - mu - gammaln(count + 1))


def _log_poisson_tail(count: np.ndarray, mu: np.ndarray, is_upper: np.ndarray) -> np.ndarray:
    """log Pr(Y > count) or log Pr(Y <= count). Where that underflows, its terms fall as a geometric series does."""
    from scipy.special import pdtr, pdtrc

    chance, is_inner = np.where(is_upper == (count < 0), 1.0, 0.0), (count >= 0) & (count < np.inf)
    for side, tail in (is_inner & is_upper, pdtrc), (is_inner & ~is_upper, pdtr):
        chance[side] = tail(count[side], mu[side])
    far = _log_poisson(count + is_upper, mu) - np.log1p(-np.where(is_upper, mu / (count + 2), count / mu))
    return np.where(is_inner & (chance < 1e-300), far, np.log(chance))


def _count_limits(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """a and b of a < Y <= b."""
    return np.floor(np.maximum(np.minimum(y[:, 0], y[:, 1]), -1)), np.floor(np.maximum(y[:, 0], y[:, 1]))


@dataclass(frozen=True, repr=False)
class CensoredPoisson(Censored):
    varfun = "censored Poisson"

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, math.inf

    def named(self) -> Self:
        return self

    def check_range(self, y: np.ndarray, label: str) -> None:
        if (y[:, 2] != 1).any():
            raise ValueError("cpois cannot use weights; repeat the rows instead")
        is_exact, (low, high) = y[:, 0] == y[:, 1], _count_limits(y)
        self._require(y[:, 0], ~is_exact | ((high >= 0) & (high == y[:, 0])), label, "must be whole and not negative")
        self._require(y[:, 0], is_exact | (high > low), label, "must have a count between each pair of limits")

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.maximum(super().starting_mean(y, weights), EPS if self.link == "log" else 0.1)

    def log_density(self, y: np.ndarray, mu: Series, *theta: Operand) -> Series:
        def exact(rows: np.ndarray) -> Series:
            mean = mu[rows]
            return (np.log(mean) * y[rows, 0] - mean).with_value(_log_poisson(y[rows, 0], mean.value))

        def censored(rows: np.ndarray) -> Series:
            (low, high), mean = _count_limits(y[rows]), mu[rows]
            is_upper = (high == np.inf) | (mean.value < low)
            tails = _log_poisson_tail(low, mean.value, is_upper), _log_poisson_tail(high, mean.value, is_upper)
            chance = np.maximum(*tails) + np.log(-np.expm1(-np.abs(tails[0] - tails[1])))

            def relative(at: np.ndarray) -> Iterator[np.ndarray]:
                """The chance over its value. It changes by p(a) - p(b), and each p(k) by p(k - 1) - p(k)."""
                yield np.ones(len(at))
                steps, last = np.arange(mu.order)[:, None], np.where(high == np.inf, -1, high)
                ends = np.exp(_log_poisson(low - steps, at) - chance) - np.exp(_log_poisson(last - steps, at) - chance)
                yield from (np.diff(ends, order, axis=0)[0] for order in range(mu.order))

            return np.log(mean.through(relative)).with_value(chance)

        return _by_kind(y, exact, censored, censored)

    def greatest_log_density(self, y: np.ndarray) -> np.ndarray:
        """An interval's chance is greatest where p(a) = p(b)."""
        from scipy.special import gammaln

        (low, high), is_exact = _count_limits(y), y[:, 0] == y[:, 1]
        is_bounded = (low >= 0) & (high < np.inf) & ~is_exact
        with np.errstate(all="ignore"):
            best = np.where(is_bounded, np.exp((gammaln(high + 1) - gammaln(low + 1)) / (high - low)), y[:, 0])
            return np.where(is_exact | is_bounded, self.log_density(y, variables([best], 0)[0]).value, 0)


def _start(theta: float | None) -> tuple[tuple[float], bool]:
    start, is_estimated = read_theta(theta)
    return (start if theta else math.nan,), is_estimated


@public
def cnorm(theta: float | None = None, link: str = "identity") -> CensoredNormal:
    """The family for a censored normal response, as in tobit regression.

    The response is `cbind(y, y2)`. y2 equal to y marks an exact value, -Inf a value of at most y, and Inf one of at
    least y; any other y2 closes an interval. A row's standard deviation is theta over the root of its weight.

    Parameters
    ----------
    theta : float, optional
        The standard deviation. A positive value is fixed, and a negative one gives the start of the search.
    link : str
        "identity", "log" or "sqrt".

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Saefken (2016), Journal of the American Statistical Association 111, 1548.

    Examples
    --------
    >>> fit = gam("cbind(pmin(dist, 60), ifelse(dist > 60, Inf, dist)) ~ speed", data("cars"), family=cnorm())
    >>> round(fit.family.getTheta(True))
    12
    """
    return CensoredNormal("cnorm", link_among(link, _LINKS, "cnorm"), *_start(theta))


@public
def clog(theta: float | None = None, link: str = "identity") -> CensoredLogistic:
    """The family for a censored logistic response, which is given as for `cnorm`.

    Parameters
    ----------
    theta : float, optional
        The logistic scale. A positive value is fixed, and a negative one gives the start of the search.
    link : str
        "identity", "log" or "sqrt".

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> gam("cbind(pmin(dist, 60), ifelse(dist > 60, Inf, dist)) ~ speed", data("cars"), family=clog(8)).family.family
    'clog(8)'
    """
    return CensoredLogistic("clog", link_among(link, _LINKS, "clog"), *_start(theta))


@public
def cpois(link: str = "log") -> CensoredPoisson:
    """The family for censored Poisson counts, which are given as for `cnorm`.

    Give the limits as halves: `cbind(7.5, Inf)` is a count of 8 or more, and `cbind(2.5, 5.5)` one from 3 to 5.

    Parameters
    ----------
    link : str
        "log", "identity" or "sqrt".

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> fit = gam("cbind(pmin(upo3, 20.5), ifelse(upo3 > 20, Inf, upo3)) ~ s(sbtp)", data("ozone"), family=cpois())
    >>> fit.method
    'REML'
    """
    return CensoredPoisson("cpois", link_among(link, _LINKS, "cpois"), (), False)
