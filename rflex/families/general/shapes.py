"""Families with predictors for the shape of the distribution too: gevlss, shash and twlss."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from rflex.arguments import as_number, public
from rflex.base.distributions import runif
from rflex.families.family import Quantiles, Sampler
from rflex.families.general.family import GeneralFamily, Regressions, Value, log_spread, logistic, read_links
from rflex.families.general.likelihood import Design
from rflex.families.general.location_scale import HALF_LOG_2PI, USUAL_FLOOR, refuse_usual_floor
from rflex.families.primitives import PRIMITIVES
from rflex.families.series import Series, assembled
from rflex.families.tweedie import log_density_at_mean

_SERIES_RADIUS = 0.1


def _log1p_ratio(x: np.ndarray) -> Iterator[np.ndarray]:
    """log(1 + x) / x and its derivatives, by its power series near 0, where the quotient's would cancel."""
    is_near, terms = np.abs(x) < _SERIES_RADIUS, (-1.0) ** np.arange(21) / np.arange(1, 22)
    near, previous = x[is_near], np.zeros_like(x)
    for order, top in enumerate(PRIMITIVES["log1p"](x)):
        previous = (top - order * previous) / x
        previous[is_near] = np.vander(near, 21 - order, increasing=True) @ terms
        terms = terms[1:] * np.arange(1, 21 - order)
        yield previous


@dataclass(frozen=True, repr=False)
class ExtremeValue(GeneralFamily):
    def inverse_link(self, predictor: int, eta: Value) -> Value:
        if predictor == 2 and self.links[2] == "logit":
            return 1.5 * logistic(eta) - 1
        return super().inverse_link(predictor, eta)

    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        z = (y - self.inverse_link(0, eta[0])) * np.exp(-eta[1])
        stretched = self.inverse_link(2, eta[2]) * z
        minus_gumbel = -z * stretched.through(_log1p_ratio)
        return minus_gumbel - np.exp(minus_gumbel) - np.log1p(stretched) - eta[1]

    def start(self, y: np.ndarray, regressions: Regressions) -> None:
        regressions.fit(1, log_spread(y - self.start_location(y, regressions)))
        unit = np.full(len(y), math.log(1.001 / 0.499) if self.links[2] == "logit" else 0.001)

        def likelihood_at(multiple: float) -> float:
            regressions.fit_plainly(2, multiple * unit)
            value = self.log_densities(y, regressions.predictors().T).sum()
            return value if np.isfinite(value) else -math.inf

        multiple, best = 1.0, likelihood_at(1.0)
        step = 0.2 if likelihood_at(1.2) > best else -0.2
        while abs(multiple + step) < 4.3 and (trial := likelihood_at(multiple + step)) > best:
            multiple, best = multiple + step, trial
        is_near_edge = likelihood_at(multiple + step) == -math.inf
        if not is_near_edge or likelihood_at(multiple - step) == -math.inf:
            likelihood_at(multiple)

    def _shape(self, eta: np.ndarray) -> np.ndarray:
        shape = self.inverse_link(2, eta)
        return np.where(np.abs(shape) < 1e-7, np.copysign(1e-7, shape), shape)

    def mean(self, *eta: np.ndarray) -> np.ndarray:
        from scipy.special import gamma

        shape = self._shape(eta[2])
        excess = np.where(shape < 1, (gamma(1 - shape) - 1) / shape, np.inf)
        return self.inverse_link(0, eta[0]) + np.exp(eta[1]) * excess

    def spread(self, *eta: np.ndarray) -> np.ndarray:
        from scipy.special import gamma

        shape = self._shape(eta[2])
        variance = np.where(shape < 0.5, (gamma(1 - 2 * shape) - gamma(1 - shape) ** 2) / shape**2, np.inf)
        return np.exp(eta[1]) * np.sqrt(np.where(np.abs(shape) < 1e-5, math.pi**2 / 6, variance))

    def row_deviances(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        """As in R, this has no factor 2."""
        shape = self._shape(eta[2])
        return (1 + shape) * (np.log1p(shape) - 1) - eta[1] - self.log_densities(y, np.column_stack(eta))

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float:
        return math.nan

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        from scipy.special import boxcox

        return lambda: mu[:, 0] - np.exp(mu[:, 1]) * boxcox(-np.log(runif(len(mu))), -mu[:, 2])


@dataclass(frozen=True, repr=False)
class SinhArcsinh(GeneralFamily):
    b: float
    phi_penalty: float

    residual_types = ("deviance", "response")
    takes_offsets = False

    def inverse_link(self, predictor: int, eta: Value) -> Value:
        return np.log(np.exp(eta) + self.b) if predictor == 1 else eta

    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        log_sd = self.inverse_link(1, eta[1])
        z = (y - eta[0]) * np.exp(-(log_sd + eta[3]))
        a = np.exp(eta[3]) * np.arcsinh(z) - eta[2]
        square = np.sinh(a) ** 2
        constant = log_sd + HALF_LOG_2PI + self.phi_penalty * eta[3] ** 2
        return (np.log1p(square) - square - np.log1p(z * z)) / 2 - constant

    def mean(self, *eta: np.ndarray) -> np.ndarray:
        from scipy.special import kv

        power = np.exp(-eta[3])
        bessel = (kv((power + 1) / 2, 0.25) + kv((power - 1) / 2, 0.25)) * math.exp(0.25) / math.sqrt(8 * math.pi)
        return eta[0] + (np.exp(eta[1]) + self.b) / power * np.sinh(eta[2] * power) * bessel

    def mode(self, *eta: np.ndarray) -> np.ndarray:
        """By bisection in s = asinh(z), where the slope of the log-density falls through 0 between 0 and a = 0."""
        delta = np.exp(eta[3])
        s = eta[2] / delta / 2
        reach = np.abs(s)
        for _ in range(40):
            a, reach = delta * s - eta[2], reach / 2
            s = s - reach * np.sign(delta * np.tanh(a) * np.sinh(a) ** 2 + np.tanh(s))
        return eta[0] + (np.exp(eta[1]) + self.b) * delta * np.sinh(s)

    def row_deviances(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        """Against the location that puts the mode at y, so that the response's units cancel."""
        columns = np.column_stack(eta)
        return 2 * (self.log_densities(self.mode(*eta), columns) - self.log_densities(y, columns))

    def deviance_signs(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        return np.sign(y - self.mode(*eta))

    def check_fit(self, eta: np.ndarray) -> None:
        refuse_usual_floor(self.family, self.b, USUAL_FLOOR, eta[:, 1] - math.log(USUAL_FLOOR))

    def quantile_function(
        self, probabilities: np.ndarray, mu: np.ndarray, weights: np.ndarray, scale: float
    ) -> Quantiles:
        from scipy.special import ndtri

        (location, log_sd, skew, log_tails), normal = mu.T, np.arcsinh(ndtri(probabilities))
        return lambda order: location + np.exp(log_sd + log_tails) * np.sinh((normal[order] + skew) / np.exp(log_tails))


@dataclass(frozen=True, repr=False)
class TweedieScale(GeneralFamily):
    limits: tuple[float, float]

    optimizer = "efs"

    def check_range(self, y: np.ndarray, label: str) -> None:
        self._require(y, y >= 0, label, "must not be negative")

    def power(self, eta: Value) -> Value:
        return self.limits[0] + (self.limits[1] - self.limits[0]) * logistic(eta)

    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        """It is exact to the second order, which is all that efs needs."""
        power, positive = self.power(eta[1]), y > 0
        log_mean = eta[0] if self.links[0] == "log" else np.log(self.inverse_link(0, eta[0]))
        misfit = _half_deviance(y, log_mean, power) * np.exp(-eta[2])
        if not positive.any():
            return -misfit
        p, s = power[positive], eta[2][positive]
        value, by_p, by_s, by_pp, by_ps, by_ss = log_density_at_mean(y[positive], p.value, np.exp(s.value), True)
        p, s = p.with_value(0.0), s.with_value(0.0)
        saturated = p * (p * (by_pp / 2) + s * by_ps + by_p) + s * (s * (by_ss / 2) + by_s) + value
        return assembled([(positive, saturated)], len(y)) - misfit

    def start(self, y: np.ndarray, regressions: Regressions) -> None:
        mean = np.maximum(self.start_location(y, regressions), 1e-7 * y.max())
        regressions.fit_plainly(1, np.zeros(len(y)))
        regressions.fit(2, log_spread(y - mean) - 1.5 * np.log(mean) + math.log(_unit_of(y)))

    def spread(self, *eta: np.ndarray) -> np.ndarray:
        return np.sqrt(np.exp(eta[2]) * self.mean(*eta) ** self.power(eta[1]))

    def row_deviances(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        return 2 * _half_deviance(y, np.log(self.mean(*eta)), self.power(eta[1])) * np.exp(-eta[2])

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float:
        """At the mean and the power of the best fit of three constants."""
        from scipy.optimize import minimize

        null = TweedieScale(self.family, ("log", "identity", "identity"), (1.001, 1.999))
        ones, unit = np.ones((1, len(y))), y.mean()
        likelihood = null.likelihood(Design([ones] * 3, [None] * 3), y / unit)

        def objective(point: np.ndarray) -> tuple[float, np.ndarray]:
            found = likelihood.expansion(np.append(0.0, point))
            return (math.inf, np.zeros(2)) if found is None else (-found.value / len(y), -found.gradient[1:] / len(y))

        best = minimize(objective, np.array([0.0, np.log(np.var(y / unit))]), jac=True, tol=1e-8).x
        power = null.power(best[0])
        # A row's scale has the units of y^(2 - p) at its own p, so it is converted to the null model's.
        scales = np.exp(eta[2]) * _unit_of(y) ** (self.power(eta[1]) - power)
        return float((2 * _half_deviance(y, np.log(unit), power) / scales).sum())


def _unit_of(y: np.ndarray) -> float:
    """Some of R's formulas for twlss hold only where the response is of the order of 1."""
    return 1.0 if 1e-2 < y.mean() < 1e2 else float(y.mean())


def _half_deviance(y: np.ndarray, log_mean: Value, power: Value) -> Value:
    above, below = 1 - power, 2 - power
    own = np.exp(below * np.log(np.where(y > 0, y, 1))) * (y > 0)
    return (own / below - np.exp(above * log_mean) * y) / above + np.exp(below * log_mean) / below


@public
def gevlss(link: Sequence[str] = ("identity", "identity", "logit")) -> ExtremeValue:
    """The generalized extreme value family for `gam`, with formulas for the location, the log scale and the shape.

    Parameters
    ----------
    link : list of str
        "identity" or "log"; "identity"; and "logit", which keeps the shape between -1 and 0.5, or "identity".

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> fitted(gam(["upo3 ~ s(sbtp)", "~ sbtp", "~ 1"], data("ozone"), family=gevlss())).shape
    (330, 3)
    """
    return ExtremeValue("gevlss", read_links(link, "gevlss", ("identity", "log"), ("identity",), ("logit", "identity")))


@public
def shash(
    link: Sequence[str] = ("identity", "logeb", "identity", "identity"), b: float = 0.01, phiPen: float = 0.001
) -> SinhArcsinh:
    """The sinh-arcsinh family for `gam`, with formulas for the location, the log scale, skewness and log kurtosis.

    Parameters
    ----------
    link : list of str
        Only the default.
    b : float
        The scale is b + exp(eta), so b must be small in the units of the response.
    phiPen : float
        Each row's log-likelihood loses this times the square of the fourth predictor, which steadies the fit.

    Returns
    -------
    family

    Examples
    --------
    >>> fitted(gam(["upo3 ~ s(sbtp)", "~ sbtp", "~ 1", "~ 1"], data("ozone"), family=shash())).shape
    (330, 4)

    References
    ----------
    Jones and Pewsey (2009). Sinh-arcsinh distributions. Biometrika 96, 761.
    """
    links = read_links(link, "shash", ("identity",), ("logeb",), ("identity",), ("identity",))
    return SinhArcsinh("shash", links, as_number(b, "b", minimum=0), as_number(phiPen, "phiPen", minimum=0))


@public
def twlss(link: Sequence[str] = ("log", "identity", "identity"), a: float = 1.01, b: float = 1.99) -> TweedieScale:
    """The Tweedie family for `gam`, with formulas for the mean, the power and the log scale. It is fitted by efs.

    Parameters
    ----------
    link : list of str
        "log", "identity" or "sqrt" for the mean; and then "identity" twice.
    a, b : float
        The power is a + (b - a) / (1 + exp(-eta)). Both lie between 1 and 2.

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> gam(["I(upo3 - 1) ~ s(sbtp)", "~ 1", "~ 1"], data("ozone"), family=twlss()).optimizer
    ('efs',)
    """
    low, high = as_number(a, "a", above=1), as_number(b, "b")
    if not low < high < 2:
        raise ValueError(f"b must lie between a and 2; got {b}")
    links = read_links(link, "twlss", ("log", "identity", "sqrt"), ("identity",), ("identity",))
    return TweedieScale("twlss", links, (low, high))
