"""The Poisson hurdle model in which one predictor gives both the rate and the chance of a positive count."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np

from rflex.arguments import as_number, public
from rflex.families.family import Sampler
from rflex.families.general.family import Value
from rflex.families.general.hurdle import ziplss
from rflex.families.latent import LatentFamily
from rflex.families.links import link_among
from rflex.families.series import Operand, Series, variables

_HURDLE = ziplss()
# The log rate that suits a count best lies within this of its logarithm.
_REACH = 64.0


@dataclass(frozen=True, repr=False)
class ZeroInflatedPoisson(LatentFamily):
    """mu is the log rate, and theta_1 + (least_slope + exp(theta_2)) mu the complementary log-log of that chance."""

    least_slope: float

    varfun = "zero inflated"
    is_on_response_scale = False
    null_model_has_offset = False

    @property
    def natural(self) -> tuple[float, ...]:
        return self.theta[0], self.least_slope + float(np.exp(self.theta[1]))

    def title(self, *values: str) -> str:
        return f"Zero inflated Poisson({values[0]},{values[1]})"

    def check_range(self, y: np.ndarray, label: str) -> None:
        self._require(y, (y >= 0) & (y == np.round(y)), label, "must be whole and not negative")
        if y.max() <= 1:
            raise ValueError(f"{label} is binary, which says nothing of the rate of ziP; use binomial")

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return np.log(y + 0.2 * (y == 0))

    def _presence(self, mu: Value, theta: Sequence[Operand]) -> Value:
        return cast(Value, mu * (np.exp(theta[1]) + self.least_slope) + theta[0])

    def log_density(self, y: np.ndarray, mu: Series, *theta: Operand) -> Series:
        return _HURDLE.log_density(y, mu, self._presence(mu, theta))

    def greatest_log_density(self, y: np.ndarray) -> np.ndarray:
        """By bisection, since l is concave in mu."""
        counts, which = np.unique(y, return_inverse=True)
        best = np.log(np.maximum(counts, 1))
        for halvings in range(1, 33):
            best += np.sign(self._series(counts, best, 1).derivative(0)) * _REACH / 2**halvings
        return np.where(counts > 0, self._series(counts, best, 0).value, 0)[which]

    def curvature(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """The expected one. All positive counts have the same."""
        at_zero, at_one = (self.mu_derivatives(np.full(len(mu), count), mu, 2)[1] for count in (0.0, 1.0))
        absence = np.exp(-np.exp(np.minimum(self._presence(mu, self.theta), 700)))
        return np.where(absence > 0, absence * at_zero, 0) + (1 - absence) * at_one

    def predicted_response(self, eta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        (rate,) = variables([eta], 1)
        with np.errstate(all="ignore"):
            (mean,) = _HURDLE.predictions(rate, self._presence(rate, self.theta))
        return mean.value, mean.derivative(0)

    @property
    def response_bounds(self) -> tuple[float, float]:
        return 0, np.inf

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        return _HURDLE.sampler(np.column_stack([mu, self._presence(mu, self.theta)]), weights, scale)


@public
def ziP(theta: Sequence[float] | np.ndarray | None = None, link: str = "identity", b: float = 0) -> ZeroInflatedPoisson:
    """A family for counts with many zeros, where the chance of a positive count rises with the Poisson rate.

    The linear predictor eta is the log rate, and that chance is 1 - exp(-exp(theta_1 + (b + exp(theta_2)) eta)).
    `predict(type="response")` gives the mean. `ziplss` gives the chance a formula of its own.

    Parameters
    ----------
    theta : pair of floats, optional
        Fixes the two parameters, which `gam` otherwise estimates.
    link : str
        Only "identity".
    b : float
        The least slope.

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Saefken (2016), Journal of the American Statistical Association 111, 1548.

    Examples
    --------
    >>> gam("pmax(upo3 - 5, 0) ~ s(sbtp)", data("ozone"), family=ziP(theta=[-2, 0])).family.family
    'Zero inflated Poisson(-2,1)'
    """
    if theta is not None and np.shape(theta) != (2,):
        raise ValueError(f"theta must be two numbers; got {theta!r}")
    start = (0.0, 0.0) if theta is None else tuple(as_number(value, "theta") for value in theta)
    chosen, least = link_among(link, ("identity",), "ziP"), as_number(b, "b", minimum=0)
    return ZeroInflatedPoisson("zero inflated Poisson", chosen, start, theta is None, least)
