"""Families that are a link and a variance function (McCullagh and Nelder, 1989). glm's others add a likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.families.calculus import Term
from rflex.families.family import Family
from rflex.families.links import Link
from rflex.families.variances import VARIANCES


@dataclass(frozen=True, repr=False)
class GlmFamily(Family):
    """`varfun` is a key of `VARIANCES`."""

    link_function: Link
    theta = ()

    @property
    def bounds(self) -> tuple[float, float]:
        return VARIANCES[self.varfun].bounds

    @property
    def variance_power(self) -> float:
        return VARIANCES[self.varfun].power

    @property
    def is_least_squares(self) -> bool:
        return self.link_function.is_identity and self.is_location

    @property
    def is_canonical(self) -> bool:
        return self.link in VARIANCES[self.varfun].canonical_slopes

    def variance(self, mu: np.ndarray) -> np.ndarray:
        return VARIANCES[self.varfun].function(np.asarray(mu, dtype=float))

    def precision_derivatives(self, mu: np.ndarray, count: int) -> Sequence[Term]:
        return VARIANCES[self.varfun].precision_derivatives(mu, count)

    def unit_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        return VARIANCES[self.varfun].unit_deviance(y, mu)

    def deviance_derivatives(self, y: np.ndarray, eta: np.ndarray, mu: np.ndarray, order: int) -> Sequence[Term]:
        constant = VARIANCES[self.varfun].canonical_slopes.get(self.link)
        if constant is None:
            return super().deviance_derivatives(y, eta, mu, order)
        terms = [mu - y, *self.mean_derivatives(eta, mu, order - 1)]
        return terms if constant == 1 else [constant * term for term in terms]

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return y

    @property
    def mends_its_start(self) -> bool:
        return self.is_location

    def mended_start(self, mean: np.ndarray, y: np.ndarray) -> np.ndarray:
        if not self.is_location or self.link not in ("log", "inverse"):
            return mean
        floor = 0.01 * y.std(ddof=1)
        return np.maximum(mean, floor) if self.link == "log" else np.where(mean == 0, floor, mean)


@dataclass(frozen=True, repr=False)
class Quasi(GlmFamily):
    varfun: str
    family = "quasi"

    @property
    def allows_zero(self) -> bool:
        return self.variance_power <= 2

    def starting_mean(self, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
        if self.is_location:
            return y
        return np.clip(y, 0.001, 0.999) if self.bounds[1] == 1 else y + 0.1 * (y == 0)

    def unit_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        return np.maximum(super().unit_deviance(y, mu), 0)

    def deviance_ranks_fits(self, least_y: float) -> bool:
        """Under mu^2 a zero has no saturated fit. Its share is cut off at 0, so the estimate is not at the minimum."""
        return self.variance_power != 2 or least_y > 0
