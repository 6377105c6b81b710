"""The negative binomial family of `glm` and `glm_nb`, as in R's MASS."""

import math

import numpy as np

from rflex.arguments import as_number, public
from rflex.base.distributions import rgamma, rpois
from rflex.families.family import Sampler
from rflex.families.links import link_among
from rflex.families.negative_binomial import LINKS, NegativeBinomial
from rflex.formatting.numbers import number_text
from rflex.formatting.rounding import r_round


class GlmNegativeBinomial(NegativeBinomial):
    """The family inside `glm_nb`, whose dispersion is 1."""

    serves_glm = True

    @classmethod
    def of(cls, size: float, link: str) -> "GlmNegativeBinomial":
        name = f"Negative Binomial({number_text(r_round(size, 4), 7)})"
        return cls(name, link_among(link, LINKS, "negative_binomial"), (math.log(size),))

    def _aic(self, y: np.ndarray, trials: np.ndarray, mu: np.ndarray, weights: np.ndarray, deviance: float) -> float:
        return deviance - 2 * self.saturated(y, weights, 1.0).value

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        # Here R draws all the gamma variables first.
        return lambda: rpois(len(mu), mu * rgamma(len(mu), self.size) / self.size)


class KnownNegativeBinomial(GlmNegativeBinomial):
    """`glm` estimates a dispersion for its tests, though the likelihood has none."""

    dispersion = math.nan

    @property
    def likelihood_has_scale(self) -> bool:
        return False


@public
def negative_binomial(theta: float, link: str = "log") -> GlmNegativeBinomial:
    """The negative binomial family with a known theta, for `glm`. `glm_nb` estimates theta.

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
    >>> glm("upo3 ~ sbtp", data("ozone"), family=negative_binomial(9)).family.family
    'Negative Binomial(9)'
    """
    return KnownNegativeBinomial.of(as_number(theta, "theta", above=0), link)
