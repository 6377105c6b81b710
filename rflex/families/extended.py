"""Families with parameters of their own (Wood, Pya and Saefken 2016, JASA 111, 1548)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rflex.arguments import as_number
from rflex.families.family import Family, Likelihood, Response, Saturated
from rflex.families.links import Link


@dataclass(frozen=True, repr=False)
class ThetaFamily(Family):
    """A family with parameters. As it stands they are known, and it is fitted as glm's families are."""

    family: str
    link_function: Link
    theta: tuple[float, ...]

    dispersion = 1.0

    def getTheta(self, trans: bool = False) -> float | np.ndarray:
        """The parameters as they are searched for, or with `trans` as they are printed."""
        values = self.natural if trans else self.theta
        return values[0] if len(values) == 1 else np.array(values)

    @property
    def natural(self) -> tuple[float, ...]:
        return tuple(np.exp(self.theta).tolist())

    def saturated(self, y: np.ndarray, weights: np.ndarray, scale: float) -> Saturated:
        raise NotImplementedError

    def saturated_likelihood(self, response: Response) -> Likelihood:
        return lambda theta, scale: self.at(theta).saturated(response.y, response.weights, scale)

    def _aic(self, y: np.ndarray, trials: np.ndarray, mu: np.ndarray, weights: np.ndarray, deviance: float) -> float:
        scale = 1.0 if self.has_fixed_dispersion else deviance / weights.sum()
        misfit = weights @ self.fitting_deviance(y, mu) / scale
        return misfit - 2 * self.saturated(y, weights, scale).value + 2 * (not self.has_fixed_dispersion)


@dataclass(frozen=True, repr=False)
class ExtendedFamily(ThetaFamily):
    """R's extended family, whose `theta` the search for smoothness moves too, if `is_estimated`."""

    is_estimated: bool

    needs_likelihood = True
    prefers_observed_information = True
    null_df = 0

    @property
    def n_theta(self) -> int:
        return len(self.theta) if self.is_estimated else 0

    def at(self, theta: Sequence[float] | np.ndarray) -> Self:
        return replace(self, theta=tuple(map(float, theta))) if self.is_estimated else self

    def named(self) -> Self:
        return replace(self, family=self.title(*map(rounded, self.natural)))

    def title(self, *values: str) -> str:
        """The name that shows the parameters."""
        raise NotImplementedError

    def fits_null_model(self, has_offset: bool, keeps_offset: bool) -> bool:
        return has_offset


def rounded(parameter: float) -> str:
    return f"{round(parameter, 3):.15g}"


def read_theta(theta: float | None) -> tuple[float, bool]:
    """R's convention: a positive value is fixed, a negative one is the start, and None or 0 starts from 1."""
    value = 0.0 if theta is None else as_number(theta, "theta")
    return float(np.log(abs(value) or 1.0)), value <= 0
