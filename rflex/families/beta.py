"""Beta regression: y is Beta(mu theta, (1 - mu) theta)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.arguments import as_number, public
from rflex.base.distributions import runif
from rflex.columns.column import Column
from rflex.families.calculus import Term, polygamma
from rflex.families.extended import ExtendedFamily, read_theta
from rflex.families.family import Quantiles, Response, Sampler, Saturated, ThetaDerivatives
from rflex.families.links import EPS, link_among

MARGIN = 100 * EPS


@dataclass(frozen=True, repr=False)
class Beta(ExtendedFamily):
    """Responses are moved to at least `margin` from 0 and 1. If it is 0, those at the bounds are refused."""

    margin: float

    varfun = "beta"
    deviance_has_units = False

    def title(self, *values: str) -> str:
        return f"Beta regression({values[0]})"

    @property
    def bounds(self) -> tuple[float, float]:
        return 0, 1

    @property
    def estimates_spread(self) -> bool:
        return self.is_estimated

    def fits_null_model(self, has_offset: bool, keeps_offset: bool) -> bool:
        return False

    def variance(self, mu: np.ndarray) -> np.ndarray:
        return mu * (1 - mu) / (1 + self.natural[0])

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        margin = self.margin or MARGIN
        return np.clip(y, margin, 1 - margin)

    def prepare(
        self, response: Column | np.ndarray, weights: np.ndarray | None = None, *, has_start: bool = False
    ) -> Response:
        prepared = super().prepare(response, weights, has_start=has_start)
        # Each such row would pull on the fit as log(margin) does, without limit.
        if not self.margin and (count := int(np.count_nonzero(prepared.weights[prepared.y != prepared.mustart]))):
            raise ValueError(
                f"{self._numbers(response)[1]} is 0 or 1 in {count} row{'s' * (count > 1)}, where the beta density is "
                "0 or infinite. Use family=quasibinomial, or say how far inside such values lie, as betar(eps=0.005) "
                "does for data rounded to 0.01"
            )
        return prepared._replace(y=prepared.mustart)

    def fitting_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        from scipy.special import gammaln

        size = self.natural[0]
        a, b = mu * size, (1 - mu) * size
        return 2 * (gammaln(a) + gammaln(b) - gammaln(size) - (a - 1) * np.log(y) - (b - 1) * np.log1p(-y))

    def unit_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        return self.fitting_deviance(y, mu) - self.fitting_deviance(y, self._likeliest_mean(y))

    def _likeliest_mean(self, y: np.ndarray) -> np.ndarray:
        """Solves psi(a) - psi(b) = logit(y) by Newton's method, from the root that psi(x) = log(x - 1/2) gives."""
        size, near = self.natural[0], np.minimum(y, 1 - y)
        target = np.log(near / (1 - near))
        a = np.minimum(near * size + 1 / (2 - np.minimum(target + np.log(size), 0)), size / 2)
        for _ in range(100):
            step = (polygamma(0, a) - polygamma(0, size - a) - target) / (polygamma(1, a) + polygamma(1, size - a))
            a = np.clip(a - step, a / 4, size / 2)
            if np.max(np.abs(step) / a) < 1e-6:
                break
        return np.where(y < 0.5, a / size, 1 - a / size)

    def mu_derivatives(self, y: np.ndarray, mu: np.ndarray, order: int) -> Sequence[Term]:
        size = self.natural[0]
        result = [
            size ** (k + 1) * (polygamma(k, mu * size) - (-1) ** k * polygamma(k, (1 - mu) * size))
            for k in range(order)
        ]
        result[0] -= size * np.log(y / (1 - y))
        return result

    def information(self, mu: np.ndarray, weights: Term) -> np.ndarray:
        size = self.natural[0]
        return weights * size * size * (polygamma(1, mu * size) + polygamma(1, (1 - mu) * size))

    def theta_derivatives(self, y: np.ndarray, mu: np.ndarray) -> ThetaDerivatives:
        size = self.natural[0]
        first: list[Term] = [-size * polygamma(0, size), 0.0, 0.0, 0.0]
        second: list[Term] = [first[0] - size * size * polygamma(1, size), 0.0, 0.0]
        for shape, sign, log_y in ((mu * size, 1, np.log(y)), ((1 - mu) * size, -1, np.log1p(-y))):
            # psi[k] is derivative k of log Gamma(shape) - shape log y; that of order 0 is never needed.
            psi: list[Term] = [0.0, polygamma(0, shape) - log_y, *(polygamma(k, shape) for k in (1, 2, 3))]
            for k in range(4):
                unit, once = math.pow(sign * size, k), k * psi[k] + shape * psi[k + 1]
                first[k] += unit * once
                if k < 3:
                    second[k] += unit * (k * once + shape * ((k + 1) * psi[k + 1] + shape * psi[k + 2]))
        return ThetaDerivatives([first], [[second]])

    def saturated(self, y: np.ndarray, weights: np.ndarray, scale: float) -> Saturated:
        return Saturated(0.0, np.zeros(2), np.zeros((2, 2)))

    def quantile_function(
        self, probabilities: np.ndarray, mu: np.ndarray, weights: np.ndarray, scale: float
    ) -> Quantiles:
        return lambda order: self._quantiles(mu, probabilities[order])

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        return lambda: self._quantiles(mu, runif(len(mu)))

    def _quantiles(self, mu: np.ndarray, probabilities: np.ndarray) -> np.ndarray:
        from scipy.special import betaincinv

        size = self.natural[0]
        return np.clip(betaincinv(size * mu, size * (1 - mu), probabilities), MARGIN, 1 - MARGIN)


@public
def betar(theta: float | None = None, link: str = "logit", eps: float | None = None) -> Beta:
    """The beta family for proportions strictly between 0 and 1, whose precision `gam` estimates.

    Parameters
    ----------
    theta : float, optional
        The variance is mu (1 - mu) / (1 + theta). A positive value is fixed, and a negative one gives the start.
    link : str
        "logit", "probit", "cloglog" or "cauchit".
    eps : float, optional
        Responses are moved to at least this far from 0 and 1. The fit depends on it, so without it a response within
        2.2e-14 of either, which is R's default, raises.

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Ferrari and Cribari-Neto (2004), Beta regression for modelling rates and proportions, Journal of Applied Statistics
    31.

    Examples
    --------
    >>> gam("I(hmdt / 100) ~ s(dgpg)", data("ozone"), family=betar(theta=10)).family.family
    'Beta regression(10)'
    """
    start, is_estimated = read_theta(theta)
    chosen = link_among(link, ("logit", "probit", "cloglog", "cauchit"), "betar")
    margin = 0.0 if eps is None else as_number(eps, "eps", above=0, maximum=0.5)
    return Beta("Beta regression", chosen, (start,), is_estimated, margin)
