"""Families with parameters of their own (Wood, Pya and Saefken 2016, JASA 111, 1548)."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from rflex.arguments import as_number
from rflex.families.exponential import Family
from rflex.families.links import Link, as_link


class Saturated(NamedTuple):
    """The saturated log-likelihood, with derivatives in the family's parameters and then the log scale."""

    value: float
    gradient: np.ndarray
    hessian: np.ndarray


class ThetaDerivatives(NamedTuple):
    """With h half a row's deviance: first[j] is d/dtheta_j of h and of its first three derivatives in mu, and
    second[j][k] is the second derivative of h and of its first two."""

    first: list[list[Any]]
    second: list[list[list[Any]]]


@dataclass(frozen=True, repr=False)
class ExtendedFamily(Family):
    """`theta` holds the parameters on the unbounded scale of the search, which moves them if `is_estimated`.

    `negbin` and `Tweedie` share these classes, but are fitted as glm's families are: they are not `is_extended`.
    `varfun` is empty unless the deviance is the quasi-deviance of the variance function.
    """

    kind: ClassVar[str]
    theta: tuple[float, ...]
    is_estimated: bool
    is_extended: bool

    @property
    def n_theta(self) -> int:
        return len(self.theta) if self.is_estimated else 0

    @property
    def dispersion(self) -> float:
        return 1.0

    def getTheta(self, trans: bool = False) -> Any:
        """The parameters as they are searched for, or with `trans` as they are printed."""
        values = self.natural if trans else self.theta
        return values[0] if len(values) == 1 else np.array(values)

    @property
    def natural(self) -> tuple[float, ...]:
        return tuple(np.exp(self.theta).tolist())

    def at(self, theta: Any) -> Self:
        return replace(self, theta=tuple(map(float, theta))) if len(theta) else self

    def started(self, y: np.ndarray) -> Self:
        """The family with any starting values that depend on the response."""
        return self

    def named(self) -> Self:
        """The family as a fit shows it, with its parameters in its name."""
        return replace(self, family=self.title(*(f"{round(value, 3):.15g}" for value in self.natural)))

    def title(self, *values: str) -> str:
        raise NotImplementedError

    def unit_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def saturated(self, y: np.ndarray, weights: np.ndarray, scale: float) -> Saturated:
        raise NotImplementedError

    def dev_resids(self, y: Any, mu: Any, wt: Any = 1.0) -> np.ndarray:
        with np.errstate(all="ignore"):
            return wt * self.unit_deviance(np.asarray(y, dtype=float), np.asarray(mu, dtype=float))

    def fitting_deviance(self, y: np.ndarray, mu: np.ndarray) -> np.ndarray:
        """What the fit minimises, row by row: it may differ from the reported deviance by a function of y and theta."""
        return self.unit_deviance(y, mu)

    def information(self, y: np.ndarray, mu: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """The expected second derivative in mu of half the deviance."""
        return weights / self.variance(mu)

    def aic(self, y: np.ndarray, n: np.ndarray, mu: np.ndarray, wt: np.ndarray, dev: float) -> float:
        scale = 1.0 if self.has_fixed_dispersion else dev / wt.sum()
        misfit = wt @ self.fitting_deviance(y, mu) / scale
        return float(misfit - 2 * self.saturated(y, wt, scale).value + 2 * (not self.has_fixed_dispersion))


def link_among(link: Any, choices: tuple[str, ...], family: str) -> Link:
    chosen = as_link(link)
    if chosen.name not in choices:
        raise ValueError(f"the link of {family} must be one of {', '.join(map(repr, choices))}; got {chosen.name!r}")
    return chosen


def read_theta(theta: Any) -> tuple[float, bool]:
    """R's convention: a positive value is fixed, a negative one is the start, and None or 0 starts from 1."""
    value = 0.0 if theta is None else as_number(theta, "theta")
    return float(np.log(abs(value) or 1.0)), value <= 0


def polygamma(order: int, x: Any) -> Any:
    from scipy import special

    return special.psi(x) if order == 0 else (-1) ** (order + 1) * special.gamma(order + 1) * special.zeta(order + 1, x)
