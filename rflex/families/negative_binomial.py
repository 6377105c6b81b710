"""The negative binomial family, with variance mu + mu^2 / theta."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.arguments import as_number, public
from rflex.base.distributions import negative_binomial_draws
from rflex.families.calculus import Term, polygamma, power_derivatives
from rflex.families.discrete import count_quantiles
from rflex.families.extended import ExtendedFamily, ThetaFamily, read_theta, rounded
from rflex.families.family import Quantiles, Sampler, Saturated, ThetaDerivatives
from rflex.families.links import link_among

LINKS = ("log", "identity", "sqrt")


class NegativeBinomial(ThetaFamily):
    """theta is the logarithm of `size`."""

    varfun = "nb"
    declares_dispersion = False

    @property
    def size(self) -> float:
        return float(np.exp(self.theta[0]))

    def variance(self, mu: np.ndarray) -> np.ndarray:
        return mu + mu * mu / self.size

    def precision_derivatives(self, mu: np.ndarray, count: int) -> Sequence[Term]:
        return [a - b for a, b in zip(power_derivatives(mu, 1, count), power_derivatives(mu + self.size, 1, count))]

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return y + (y == 0) / 6

    def unit_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        # R takes the first logarithm at 1 for any count below 1.
        return 2 * (y * np.log(np.maximum(y, 1) / mu) - (y + self.size) * np.log1p((y - mu) / (mu + self.size)))

    def saturated(self, y: np.ndarray, weights: np.ndarray, scale: float) -> Saturated:
        from scipy.special import betaln, xlog1py

        size, positive = self.size, y > 0
        counts, which = np.unique(y[positive], return_inverse=True)
        totals, shifted = np.bincount(which, weights[positive], len(counts)), counts + size
        value = -betaln(counts, size) - np.log(counts) - xlog1py(size, counts / size) - xlog1py(counts, size / counts)
        slope = size * (polygamma(0, shifted) - polygamma(0, size) - np.log1p(counts / size))
        bend = slope + size * size * (polygamma(1, shifted) - polygamma(1, size)) + size * counts / shifted
        return Saturated(totals @ value, np.array([totals @ slope, 0.0]), np.diag([totals @ bend, 0.0]))

    def quantile_function(
        self, probabilities: np.ndarray, mu: np.ndarray, weights: np.ndarray, scale: float
    ) -> Quantiles:
        from scipy.special import betainc

        size = self.size
        chance, variance = size / (size + mu), self.variance(mu)
        return lambda order: count_quantiles(
            probabilities[order], mu, variance, lambda y, i: betainc(size, y + 1, chance[i])
        )

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        return lambda: negative_binomial_draws(self.size, mu)


@dataclass(frozen=True, repr=False)
class ExtendedNegativeBinomial(ExtendedFamily, NegativeBinomial):
    declares_dispersion = True

    def title(self, *values: str) -> str:
        return f"Negative Binomial({values[0]})"

    def theta_derivatives(self, y: np.ndarray, mu: np.ndarray) -> ThetaDerivatives:
        size = self.size
        near = 1 / (mu + size)
        excess, share = (y - mu) * near, size * near
        first = [
            size * (excess - np.log1p(excess)),
            -share * excess,
            share * near * (1 + 2 * excess),
            -share * near * near * (4 + 6 * excess),
        ]
        second = [
            first[0] - (size * excess) ** 2 / (y + size),
            first[1] + 2 * share * share * excess,
            first[2] - share * share * near * (2 + 6 * excess),
        ]
        return ThetaDerivatives([first], [[second]])


@public
def nb(theta: float | None = None, link: str = "log") -> ExtendedNegativeBinomial:
    """The negative binomial family for overdispersed counts, whose theta `gam` estimates.

    Parameters
    ----------
    theta : float, optional
        The variance is mu + mu^2 / theta. A positive value is fixed, and a negative one gives the start of the search.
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
    >>> gam("upo3 ~ s(sbtp)", data("ozone"), family=nb(theta=10)).family.family
    'Negative Binomial(10)'
    """
    start, is_estimated = read_theta(theta)
    return ExtendedNegativeBinomial("negative binomial", link_among(link, LINKS, "nb"), (start,), is_estimated)


@public
def negbin(theta: float, link: str = "log") -> NegativeBinomial:
    """The negative binomial family with a known theta, which any `method` can fit.

    Parameters
    ----------
    theta : float
        The variance is mu + mu^2 / theta.
    link : str
        "log", "identity" or "sqrt".

    Returns
    -------
    family

    References
    ----------
    Venables and Ripley (2002), Modern Applied Statistics with S, fourth edition.

    Examples
    --------
    >>> negbin(3).family
    'Negative Binomial(3)'
    """
    size = as_number(theta, "theta", above=0)
    name = f"Negative Binomial({rounded(size)})"
    return NegativeBinomial(name, link_among(link, LINKS, "negbin"), (float(np.log(size)),))
