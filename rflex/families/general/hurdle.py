"""The Poisson hurdle family."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.arguments import public
from rflex.base.distributions import runif
from rflex.families.discrete import count_quantiles
from rflex.families.family import Sampler
from rflex.families.general.family import GeneralFamily, Regressions, Value, read_links
from rflex.families.primitives import log_positive
from rflex.families.series import Series, variables, where


def _log_positive(eta: Value) -> Value:
    return eta.through(log_positive) if isinstance(eta, Series) else next(log_positive(eta))


def _truncated_poisson(y: np.ndarray, log_rate: Value) -> Value:
    from scipy.special import gammaln

    return log_rate * y - np.exp(log_rate) - _log_positive(log_rate) - gammaln(y + 1)


def _log_rate_for(mean: np.ndarray) -> np.ndarray:
    """That of the zero-truncated Poisson distribution with a mean above 1, by Newton's method from above."""
    log_rate = np.log(mean)
    for _ in range(60):
        series = _truncated_poisson(mean, variables([log_rate], 2)[0])
        step = series.derivative(0) / series.derivative(0, 0)
        log_rate = log_rate - step
        if not (np.abs(step) > 1e-10).any():
            break
    return log_rate


@dataclass(frozen=True, repr=False)
class PoissonHurdle(GeneralFamily):
    """The predictors are the log rate of the positive counts, and the complementary log-log of their probability."""

    residual_types = ("deviance", "response")
    predicts_parameters = False

    def check_range(self, y: np.ndarray, label: str) -> None:
        self._require(y, (y >= 0) & (y == np.round(y)), label, "must be whole and not negative")
        if y.max() <= 1:
            raise ValueError(f"{label} is binary, which says nothing of the rate of {self.family}; use binomial")
        if y.min() > 0:
            raise ValueError(f"{label} has no zeros, so {self.family} cannot estimate their probability")

    def log_density(self, y: np.ndarray, /, *eta: Series) -> Series:
        return where(y > 0, _truncated_poisson(y, eta[0]) + _log_positive(eta[1]), -np.exp(eta[1]))

    def start(self, y: np.ndarray, regressions: Regressions) -> None:
        presence = regressions.fit(1, (y > 0).astype(float))
        regressions.fit(0, np.log(y + 0.2 * (y == 0)), weights=np.where((y == 0) & (presence < 0.5), 0.01, 1.0))

    @property
    def response_bounds(self) -> tuple[float, float]:
        return 0, np.inf

    def predictions(self, *eta: Value) -> Sequence[Value]:
        return [np.exp(eta[0] - _log_positive(eta[0]) + _log_positive(eta[1]))]

    def mean(self, *eta: np.ndarray) -> np.ndarray:
        return self.predictions(*eta)[0]

    def row_deviances(self, y: np.ndarray, *eta: np.ndarray) -> np.ndarray:
        counts, which = np.unique(y, return_inverse=True)
        many = np.maximum(counts, 2)
        saturated = np.where(counts > 1, _truncated_poisson(many, _log_rate_for(many)), 0)
        return 2 * (saturated[which] - self.log_densities(y, np.column_stack(eta)))

    def null_deviance(self, y: np.ndarray, *eta: np.ndarray) -> float:
        constants = _log_rate_for(y[y > 0].mean(keepdims=True)), np.log(-np.log(np.mean(y == 0)))
        return float(self.row_deviances(y, *(np.full(len(y), value) for value in constants)).sum())

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        from scipy.special import pdtr

        def draw() -> np.ndarray:
            y = np.zeros(len(mu))
            is_present = runif(len(mu)) < -np.expm1(-np.exp(mu[:, 1]))
            if len(rate := np.exp(mu[is_present, 0])):
                chances = runif(len(rate), np.exp(-rate), 1)
                y[is_present] = np.maximum(count_quantiles(chances, rate, rate, lambda k, i: pdtr(k, rate[i])), 1)
            return y

        return draw


@public
def ziplss(link: Sequence[str] = ("identity", "identity")) -> PoissonHurdle:
    """A family for counts with many zeros in `gam`: a hurdle, and then a Poisson count that is not zero.

    The first formula is for the log of the Poisson rate. The second is for the chance of a positive count, on the
    complementary log-log scale. `predict(type="response")` gives the mean.

    Parameters
    ----------
    link : list of str
        Only the default.

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> fit = gam(["pmax(upo3 - 5, 0) ~ s(sbtp)", "~ sbtp"], data("ozone"), family=ziplss())
    >>> predict(fit, type="response").shape
    (330,)
    """
    return PoissonHurdle("ziplss", read_links(link, "ziplss", ("identity",), ("identity",)))
