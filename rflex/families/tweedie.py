"""The Tweedie family, with variance mu^p for p between 1 and 2, by the series of Dunn and Smyth (2005)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.arguments import as_number, public
from rflex.base.distributions import rgamma, rpois
from rflex.families.calculus import Term, polygamma, power_derivatives
from rflex.families.continuous import gamma_peak
from rflex.families.extended import ExtendedFamily, ThetaFamily
from rflex.families.family import Sampler, Saturated, ThetaDerivatives
from rflex.families.links import Link, as_link, link_among
from rflex.numerics.threads import row_blocks

# The series is a bell in its index. This many of its widths are summed, at no less than this many points a width.
WIDTHS = 9
POINTS_PER_WIDTH = 1.4
BLOCK_ROWS = 2048


@dataclass(frozen=True, repr=False)
class TweedieFamily(ThetaFamily):
    """p runs from one of `limits` to the other as a logistic function of theta."""

    limits: tuple[float, float]

    varfun = "mu^p"
    dispersion = math.nan

    @property
    def variance_power(self) -> float:
        return self.natural[0]

    @property
    def natural(self) -> tuple[float, ...]:
        return (self._power_derivatives()[0],)

    def _power_derivatives(self) -> tuple[float, float, float]:
        share, width = 0.5 + 0.5 * math.tanh(self.theta[0] / 2), self.limits[1] - self.limits[0]
        slope = width * share * (1 - share)
        return self.limits[0] + width * share, slope, slope * (1 - 2 * share)

    def variance(self, mu: np.ndarray) -> np.ndarray:
        return mu ** self.natural[0]

    def precision_derivatives(self, mu: np.ndarray, count: int) -> Sequence[Term]:
        return power_derivatives(mu, self.natural[0], count)

    def unit_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        p = self.natural[0]
        if p == 2:
            return 2 * ((y - mu) / mu - np.log(y / mu))
        return np.maximum(2 * (y ** (2 - p) / ((1 - p) * (2 - p)) + mu ** (1 - p) * (mu / (2 - p) - y / (1 - p))), 0)

    def saturated(self, y: np.ndarray, weights: np.ndarray, scale: float) -> Saturated:
        p, slope, bend = self._power_derivatives()
        if p == 2:
            value, once, twice = (weights.sum() * term for term in gamma_peak(1 / scale))
            return Saturated(value - weights @ np.log(y), np.array([0, once]), np.diag([0, twice]))
        y, weights = y[y > 0], weights[y > 0]
        sums = np.zeros(6)
        for rows in row_blocks(len(y), BLOCK_ROWS):
            sums += log_density_at_mean(y[rows], p, scale, self.n_theta > 0) @ weights[rows]
        value, by_p, by_scale, by_p_twice, by_both, by_scale_twice = sums
        hessian = [[slope * slope * by_p_twice + bend * by_p, slope * by_both], [slope * by_both, by_scale_twice]]
        return Saturated(value, np.array([slope * by_p, by_scale]), np.array(hessian))

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        """Each response is the sum of a Poisson number of gamma variables, or at p = 2 a single one."""
        p, n = self.natural[0], len(mu)
        if p == 2:
            return lambda: rgamma(n, 1 / scale, scale=mu * scale)

        def draw() -> np.ndarray:
            owners = np.repeat(np.arange(n), rpois(n, mu ** (2 - p) / ((2 - p) * scale)))
            if not len(owners):
                return np.zeros(n)
            sizes = scale * (p - 1) * mu[owners] ** (p - 1)
            return np.bincount(owners, rgamma(len(owners), (2 - p) / (p - 1), scale=sizes), n)

        return draw


@dataclass(frozen=True, repr=False)
class ExtendedTweedie(ExtendedFamily, TweedieFamily):
    def title(self, *values: str) -> str:
        return f"Tweedie(p={values[0]})"

    def theta_unit(self, y: np.ndarray) -> float:
        """At a fixed scale, p can hardly move in a unit that is far from the mean."""
        mean = float(y.mean())
        return 1.0 if not mean or 1e-2 < mean < 1e3 else mean

    def theta_derivatives(self, y: np.ndarray, mu: np.ndarray) -> ThetaDerivatives:
        p, slope, bend = self._power_derivatives()
        log_mu, precision = np.log(mu), mu**-p
        # h is a sum of three powers, and h' = (mu - y) mu^-p, whose derivatives in mu follow by the product rule.
        own = _decaying(_peak_factor(p), y ** (2 - p), np.log(np.where(y > 0, y, 1)))
        cross = _decaying(_reciprocal(1 - p), -y * mu * precision, log_mu)
        mean = _decaying(_reciprocal(2 - p), mu * mu * precision, log_mu)
        by_p = [[a + b + c for a, b, c in zip(own, cross, mean)]]
        factors = [(1.0, 0.0, 0.0), (-p, -1.0, 0.0), (p * (p + 1), 2 * p + 1, 2.0)]
        terms = [_decaying(factor, precision / mu**order, log_mu) for order, factor in enumerate(factors)]
        for order, term in enumerate(terms):
            by_p.append([(mu - y) * term[k] + (order * terms[order - 1][k] if order else 0) for k in range(2)])
        first = [slope * once for once, _ in by_p]
        return ThetaDerivatives([first], [[[slope * slope * twice + bend * once for once, twice in by_p[:3]]]])


def _reciprocal(x: Term) -> tuple[Term, Term, Term]:
    """1 / x and its derivatives in p, where x is a constant minus p."""
    return 1 / x, 1 / x**2, 2 / x**3


def _peak_factor(p: Term) -> tuple[Term, ...]:
    return tuple(a - b for a, b in zip(_reciprocal(1 - p), _reciprocal(2 - p)))


def _decaying(factor: tuple[Term, ...], power: np.ndarray, log_base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The first two derivatives in p of factor(p) * power, where power is a multiple of base^-p."""
    once = factor[1] - factor[0] * log_base
    return once * power, (factor[2] - (factor[1] + once) * log_base) * power


def log_density_at_mean(y: np.ndarray, p: Term, scale: Term, needs_p: bool) -> np.ndarray:
    """Rows for the value and its derivatives in p, log scale, p twice, both, and log scale twice. y is positive."""
    from scipy.special import gammaln

    shape, log_y = (2 - p) / (p - 1), np.log(y)
    peak = y ** (2 - p) / scale
    centre = np.maximum(peak / (2 - p), 1)
    width = np.sqrt(centre * (p - 1))
    stride = np.maximum(np.floor(width / POINTS_PER_WIDTH), 1)
    lowest = np.maximum(np.floor(centre - WIDTHS * width - 1), 1)
    count = np.max((centre + WIDTHS * width + 2 + 12 * (p - 1) - lowest) / stride)
    if not count < 1000:
        return np.full((6, len(y)), np.nan)
    index = lowest + stride * np.arange(int(count) + 1)[:, None]
    distinct, which = index, np.arange(len(index))
    if np.ndim(p) == 0 and index[-1].max() < index.size:
        distinct, which = np.arange(1.0, index[-1].max() + 1), index.astype(np.intp) - 1
    log_ratio = log_y - np.log((p - 1) * scale)
    log_terms = index * (shape * log_ratio - np.log((2 - p) * scale))
    log_terms -= (gammaln(distinct + 1) + gammaln(distinct * shape))[which]
    top = log_terms.max(axis=0)
    terms = np.exp(log_terms - top)
    total = terms.sum(axis=0)
    terms /= total
    mean = np.einsum("ji,ji->i", terms, index)
    centred = index - mean
    tilted = terms * centred
    factor = _peak_factor(p)
    result = np.zeros((6, len(y)))
    result[0] = top + np.log(total * stride) - log_y + factor[0] * peak
    result[2] = -mean / (p - 1) - factor[0] * peak
    result[5] = np.einsum("ji,ji->i", tilted, centred) / (p - 1) ** 2 + factor[0] * peak
    if needs_p:
        once, twice = -1 / (p - 1) ** 2, 2 / (p - 1) ** 3  # of the shape
        digamma = (distinct * polygamma(0, distinct * shape))[which]
        trigamma = (distinct**2 * polygamma(1, distinct * shape))[which]
        slopes = index * (once * log_ratio - shape / (p - 1) + 1 / (2 - p)) - once * digamma
        slope = np.einsum("ji,ji->i", terms, slopes)
        slopes -= slope
        bend = mean * (twice * log_ratio - 2 * once / (p - 1) - once * shape + 1 / (2 - p) ** 2)
        bend += np.einsum("ji,ji->i", terms, slopes * slopes - twice * digamma - once * once * trigamma)
        peak_once, peak_twice = _decaying(factor, peak, log_y)
        result[1], result[3] = slope + peak_once, bend + peak_twice
        result[4] = -np.einsum("ji,ji->i", tilted, slopes) / (p - 1) - once * mean - peak_once
    return result


@public
def tw(theta: float | None = None, link: str = "log", a: float = 1.01, b: float = 1.99) -> ExtendedTweedie:
    """The Tweedie family for non-negative amounts with exact zeros, whose power p `gam` estimates.

    Parameters
    ----------
    theta : float, optional
        The variance is proportional to mu^p. A positive value fixes p, and a negative one gives the start.
    link : str
        "log", "identity", "sqrt" or "inverse".
    a, b : float
        The limits of p, between 1 and 2.

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Dunn and Smyth (2005), Series evaluation of Tweedie exponential dispersion model densities, Statistics and Computing
    15.

    Examples
    --------
    >>> gam("upo3 ~ s(sbtp)", data("ozone"), family=tw(theta=1.5)).family.family
    'Tweedie(p=1.5)'
    """
    low, high = as_number(a, "a", above=1), as_number(b, "b")
    if not low < high < 2:
        raise ValueError(f"b must lie between a and 2; got {b}")
    given = 0.0 if theta is None else as_number(theta, "theta")
    if given and not low < abs(given) < high:
        raise ValueError(f"theta, the Tweedie power, must lie between {low:g} and {high:g}; got {theta}")
    start = math.log((abs(given) - low) / (high - abs(given))) if given else 0.0
    chosen = link_among(link, ("log", "identity", "sqrt", "inverse"), "tw")
    return ExtendedTweedie("Tweedie", chosen, (start,), limits=(low, high), is_estimated=given <= 0)


@public
def Tweedie(p: float = 1, link: str | Link = "log") -> TweedieFamily:
    """The Tweedie family with a known power, which any `method` can fit.

    Parameters
    ----------
    p : float
        The variance is proportional to mu^p. It must be given, above 1 and at most 2.
    link : str
        A link's name, or a `power()`.

    Returns
    -------
    family

    References
    ----------
    Dunn and Smyth (2005), Series evaluation of Tweedie exponential dispersion model densities, Statistics and Computing
    15.

    Examples
    --------
    >>> Tweedie(p=1.25).family
    'Tweedie(1.25)'
    """
    power = as_number(p, "p", above=1, maximum=2)
    return TweedieFamily(f"Tweedie({power:.15g})", as_link(link), (0.0,), (power, power))
