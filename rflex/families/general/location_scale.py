"""Families with a predictor for the location and one for the scale: gaulss, gammals and gumbls."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.arguments import as_number, public
from rflex.base.distributions import rgamma, rnorm, runif
from rflex.families.family import Sampler
from rflex.families.general.family import GeneralFamily, Regressions, Value, log_spread, read_links
from rflex.families.links import EPS
from rflex.families.series import Series

HALF_LOG_2PI = math.log(2 * math.pi) / 2
USUAL_FLOOR, USUAL_LOG_FLOOR = 0.01, -7.0


def refuse_usual_floor(family: str, b: float, usual: float, log_excess: np.ndarray) -> None:
    """`log_excess` is that of the scale over its lower limit, relative to the limit. A limit of one's own is meant."""
    if b == usual and 2 * np.count_nonzero(log_excess < -2) > len(log_excess):
        raise ValueError(
            f"the scale is at the default lower limit of {family}, b={b:g}, in most rows; "
            "give a lower b, or put the response in smaller units"
        )


@dataclass(frozen=True, repr=False)
class NormalScale(GeneralFamily):
    b: float

    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        log_sd = np.log(np.exp(eta[1]) + self.b)
        return (y - self.inverse_link(0, eta[0])) ** 2 * np.exp(-2 * log_sd) * -0.5 - (log_sd + HALF_LOG_2PI)

    def inverse_link(self, predictor: int, eta: Value) -> Value:
        return 1 / (np.exp(eta) + self.b) if predictor else super().inverse_link(0, eta)

    def spread(self, *eta: np.ndarray) -> np.ndarray:
        return np.exp(eta[1]) + self.b

    def row_deviances(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        return np.square((y - self.mean(*eta)) / self.spread(*eta))

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float:
        return float(np.square((y - y.mean()) / self.spread(*eta)).sum())

    def check_fit(self, eta: np.ndarray) -> None:
        refuse_usual_floor(self.family, self.b, USUAL_FLOOR, eta[:, 1] - math.log(USUAL_FLOOR))

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        return lambda: rnorm(len(mu), mu[:, 0], 1 / mu[:, 1])


@dataclass(frozen=True, repr=False)
class BoundedLogScale(GeneralFamily):
    """The second parameter is a log scale, which the link "log" keeps above b."""

    b: float

    def inverse_link(self, predictor: int, eta: Value) -> Value:
        if predictor and self.links[1] == "log":
            return np.logaddexp(eta, self.b)  # type: ignore[call-overload]
        return eta

    def start_scale(self, log_scale: np.ndarray, regressions: Regressions) -> np.ndarray:
        if self.links[1] == "log":
            log_scale = log_scale + np.log(-np.expm1(-np.maximum(log_scale - self.b, EPS)))
            log_scale = np.maximum(log_scale, self.b + np.log(EPS))
        return self.inverse_link(1, regressions.fit(1, log_scale))

    def scale(self, eta: np.ndarray) -> np.ndarray:
        return np.exp(self.inverse_link(1, eta))

    def check_fit(self, eta: np.ndarray) -> None:
        if self.links[1] == "log":
            refuse_usual_floor(self.family, self.b, USUAL_LOG_FLOOR, eta[:, 1] - self.b)


@dataclass(frozen=True, repr=False)
class GammaScale(BoundedLogScale):
    def check_range(self, y: np.ndarray, label: str) -> None:
        self._require(y, y > 0, label, "must be positive")

    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        from scipy.special import gammaln

        log_y, log_shape = np.log(y), -self.inverse_link(1, eta[1])
        shape, log_ratio = np.exp(log_shape), log_y - eta[0]
        return shape * (log_ratio - np.exp(log_ratio) + log_shape) - (gammaln(shape) + log_y)

    def start(self, y: np.ndarray, regressions: Regressions) -> None:
        log_mean = regressions.fit(0, np.log(y + EPS**0.75 * y.max()))
        # R compares y with the mean's logarithm, which is no use for a response in large or small units.
        has_plain_units = 1e-2 < np.median(y) < 1e2
        self.start_scale(log_spread(y - log_mean if has_plain_units else np.log(y) - log_mean), regressions)

    def inverse_link(self, predictor: int, eta: Value) -> Value:
        return super().inverse_link(1, eta) if predictor else np.exp(eta)

    def spread(self, *eta: np.ndarray) -> np.ndarray:
        return np.exp(eta[0]) * np.sqrt(self.scale(eta[1]))

    def row_deviances(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        log_ratio = np.log(y) - eta[0]
        return 2 * (np.expm1(log_ratio) - log_ratio) / self.scale(eta[1])

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float:
        return float(self.row_deviances(y, np.log(y.mean()), eta[1]).sum())

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        dispersion = np.exp(mu[:, 1])
        return lambda: rgamma(len(mu), 1 / dispersion, scale=mu[:, 0] * dispersion)


@dataclass(frozen=True, repr=False)
class GumbelScale(BoundedLogScale):
    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        log_scale = self.inverse_link(1, eta[1])
        minus_z = (eta[0] - y) * np.exp(-log_scale)
        return minus_z - np.exp(minus_z) - log_scale

    def start(self, y: np.ndarray, regressions: Regressions) -> None:
        log_scale = self.start_scale(log_spread(y - regressions.fit(0, y)) - 0.25, regressions)
        regressions.fit(0, y - 0.57721 * np.exp(log_scale))

    def fitted_values(self, y: np.ndarray, eta: np.ndarray) -> np.ndarray:
        return np.column_stack([self.mean(*eta.T), self.inverse_link(1, eta[:, 1])])

    def mean(self, *eta: np.ndarray) -> np.ndarray:
        return eta[0] + np.euler_gamma * self.scale(eta[1])

    def spread(self, *eta: np.ndarray) -> np.ndarray:
        return self.scale(eta[1]) * (math.pi / math.sqrt(6))

    def row_deviances(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        z = (y - eta[0]) / self.scale(eta[1])
        return 2 * (z + np.expm1(-z))

    def deviance_signs(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        return np.sign(y - eta[0])

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float:
        return math.nan

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        return lambda: mu[:, 0] - np.exp(mu[:, 1]) * (np.euler_gamma + np.log(-np.log(runif(len(mu)))))


@public
def gaulss(link: Sequence[str] = ("identity", "logb"), b: float = 0.01) -> NormalScale:
    """The normal family for `gam`, with one formula for the mean and one for the standard deviation.

    The fitted values are the mean and the reciprocal of the standard deviation.

    Parameters
    ----------
    link : list of str
        For the mean, "identity", "log", "inverse" or "sqrt"; and then "logb".
    b : float
        The standard deviation is b + exp(eta), so b must be small in the units of the response.

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> fit = gam(["accel ~ s(times, k=20)", "~ s(times)"], data("mcycle"), family=gaulss())
    >>> summary(fit).edf.round(1).tolist()
    [14.4, 7.1]
    """
    links = read_links(link, "gaulss", ("identity", "log", "inverse", "sqrt"), ("logb",))
    return NormalScale("gaulss", links, as_number(b, "b", minimum=0))


@public
def gammals(link: Sequence[str] = ("identity", "log"), b: float = -7) -> GammaScale:
    """The gamma family for `gam`, with one formula for the log mean and one for the log dispersion.

    The fitted values are the mean and the log dispersion, which is minus the log shape.

    Parameters
    ----------
    link : list of str
        "identity"; and then "log", which keeps the log dispersion above `b`, or "identity".
    b : float

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> fitted(gam(["upo3 ~ s(sbtp)", "~ sbtp"], data("ozone"), family=gammals())).shape
    (330, 2)
    """
    return GammaScale("gammals", read_links(link, "gammals", ("identity",), ("log", "identity")), as_number(b, "b"))


@public
def gumbls(link: Sequence[str] = ("identity", "log"), b: float = -7) -> GumbelScale:
    """The Gumbel family for maxima in `gam`, with one formula for the location and one for the log scale.

    The fitted values are the mean and the log scale, while `predict` gives the location and the log scale.

    Parameters
    ----------
    link : list of str
        "identity"; and then "log", which keeps the log scale above `b`, or "identity".
    b : float

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> fitted(gam(["upo3 ~ s(sbtp)", "~ sbtp"], data("ozone"), family=gumbls())).shape
    (330, 2)
    """
    return GumbelScale("gumbls", read_links(link, "gumbls", ("identity",), ("log", "identity")), as_number(b, "b"))
