"""The scaled t family: (y - mu) / sigma has a t distribution on nu degrees of freedom."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rflex.arguments import as_number, public, warn
from rflex.base.distributions import rt
from rflex.families.calculus import Term, polygamma
from rflex.families.extended import ExtendedFamily
from rflex.families.family import Sampler, Saturated, ThetaDerivatives
from rflex.families.links import link_among


@dataclass(frozen=True, repr=False)
class ScaledT(ExtendedFamily):
    """theta is log(nu - min_df) and log(sigma); NaN until the response gives them a start."""

    min_df: float

    varfun = "t"
    deviance_has_units = False

    @property
    def natural(self) -> tuple[float, ...]:
        return self.min_df + float(np.exp(self.theta[0])), float(np.exp(self.theta[1]))

    def started(self, y: np.ndarray) -> Self:
        return replace(self, theta=(1.5, math.log(0.8 * y.std(ddof=1)))) if math.isnan(self.theta[0]) else self

    def title(self, *values: str) -> str:
        return f"Scaled t({'Inf' if self.natural[0] > 999 else values[0]},{values[1]})"

    def variance(self, mu: np.ndarray) -> np.ndarray:
        df, sigma = self.natural
        return np.full(np.shape(mu), sigma * sigma * df / (df - 2) if df > 2 else np.inf)

    @property
    def bounds(self) -> tuple[float, float]:
        return -math.inf, math.inf

    @property
    def estimates_spread(self) -> bool:
        return self.is_estimated

    def response_has_units(self, is_scale_known: bool) -> bool:
        return True

    def fits_null_model(self, has_offset: bool, keeps_offset: bool) -> bool:
        return True

    def unit_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        df, sigma = self.natural
        return (df + 1) * np.log1p(((y - mu) / sigma) ** 2 / df)

    def mu_derivatives(self, y: np.ndarray, mu: np.ndarray, order: int) -> list[np.ndarray]:
        df, sigma = self.natural
        near = 1 / (df * sigma * sigma + (y - mu) ** 2)
        pull = (y - mu) * near
        square = pull * pull
        terms = [-pull, near - 2 * square]
        if order > 2:
            terms += [pull * (6 * near - 8 * square), 48 * square * (near - square) - 6 * near * near]
        return [(df + 1) * term for term in terms[:order]]

    def information(self, mu: np.ndarray, weights: Term) -> np.ndarray:
        df, sigma = self.natural
        return weights * np.full(len(mu), (df + 1) / ((df + 3) * sigma * sigma))

    def theta_derivatives(self, y: np.ndarray, mu: np.ndarray) -> ThetaDerivatives:
        df = self.natural[0]
        terms = [self.unit_deviance(y, mu) / 2, *self.mu_derivatives(y, mu, 4)]
        # Each term is homogeneous in y - mu and sigma, so its derivative in log sigma follows from the next term.
        once = [(y - mu) * terms[k + 1] - k * terms[k] for k in range(4)]
        twice = [(y - mu) * once[k + 1] - k * once[k] for k in range(3)]
        # nu acts through the factor nu + 1, and as half a power of sigma.
        factor, spread = (df - self.min_df) / (df + 1), (df - self.min_df) / (2 * df)
        by_df = [factor * term + spread * slope for term, slope in zip(terms, once)]
        by_both = [factor * slope + spread * bend for slope, bend in zip(once, twice)]
        by_df_twice = [
            by_df[k] + 2 * spread * (factor - spread) * once[k] + spread * spread * twice[k] for k in range(3)
        ]
        return ThetaDerivatives([by_df, once], [[by_df_twice, by_both], [by_both, twice]])

    def saturated(self, y: np.ndarray, weights: np.ndarray, scale: float) -> Saturated:
        (df, sigma), total = self.natural, weights.sum()
        extra, (value, slope, bend) = df - self.min_df, _log_mode(df)
        gradient, hessian = np.array([extra * slope, -1, 0]), np.diag([extra * (slope + extra * bend), 0, 0])
        return Saturated(total * (value - np.log(sigma)), total * gradient, total * hessian)

    def sampler(self, mu: np.ndarray, weights: np.ndarray, scale: float) -> Sampler:
        df, sigma = self.natural
        return lambda: mu + sigma * rt(len(mu), df)


def _log_mode(df: float) -> tuple[float, float, float]:
    """The log-density of t at 0, and its two derivatives in df; by Stirling's series where the differences cancel."""
    from scipy.special import betaln

    if df > 1000:
        x = 1 / df
        return -math.log(2 * math.pi) / 2 - x / 4 + x**3 / 24, x**2 / 4 - x**4 / 8, -(x**3) / 2 + x**5 / 2
    slope = (polygamma(0, (df + 1) / 2) - polygamma(0, df / 2) - 1 / df) / 2
    bend = (polygamma(1, (df + 1) / 2) - polygamma(1, df / 2) + 2 / (df * df)) / 4
    return -betaln(df / 2, 0.5) - np.log(df) / 2, float(slope), float(bend)


@public
def scat(theta: Sequence[float] | np.ndarray | None = None, link: str = "identity", min_df: float = 3) -> ScaledT:
    """The scaled t family for heavy-tailed responses, whose nu and sigma `gam` estimates.

    Parameters
    ----------
    theta : pair of floats, optional
        nu and sigma. Positive values are fixed; if either is negative, their sizes are the start of the search.
    link : str
        "identity", "log" or "inverse".
    min_df : float
        The lower limit of nu.

    Returns
    -------
    family

    References
    ----------
    Wood, Pya and Säfken (2016), Smoothing parameter and model selection for general smooth models, Journal of the
    American Statistical Association 111.

    Examples
    --------
    >>> gam("dist ~ s(speed)", data("cars"), family=scat(theta=[5, 12])).family.family
    'Scaled t(5,12)'
    """
    least = as_number(min_df, "min_df", minimum=0)
    chosen = link_among(link, ("identity", "log", "inverse"), "scat")
    if theta is not None and np.shape(theta) != (2,):
        raise ValueError(f"theta must be two numbers, nu and sigma; got {theta!r}")
    df, sigma = (0.0, 0.0) if theta is None else (as_number(value, "theta") for value in theta)
    if df == 0 or sigma == 0:
        return ScaledT("scaled t", chosen, (math.nan, math.nan), True, least)
    if abs(df) <= least:
        least = 0.9 * abs(df)
        warn(f"theta's degrees of freedom are not above min_df, which is lowered to {least:g}")
    start = math.log(abs(df) - least), math.log(abs(sigma))
    return ScaledT("scaled t", chosen, start, min(df, sigma) < 0, least)
