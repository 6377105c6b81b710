"""All that is known of a projection pursuit regression."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rflex.design.matrix import Coding
from rflex.state import NO_ROWS, Absent, ModelState


@dataclass(frozen=True, eq=False)
class Ridges:
    """y = means + scale * sum over terms of coefficients * values, with a row for each term in every array.

    `values` are the standardised ridge functions at the `projections` of the rows. `errors` are the weighted mean
    squares of the scaled residuals for 1, 2, ... terms, and `error` is that of this model.
    """

    means: np.ndarray
    scale: float
    directions: np.ndarray
    coefficients: np.ndarray
    projections: np.ndarray
    values: np.ndarray
    edf: np.ndarray
    errors: np.ndarray
    error: float

    def combine(self, values: np.ndarray) -> np.ndarray:
        """The predictions, with a column for each response, from a row of ridge values for each term."""
        return (self.scale * sum_of_terms(self.coefficients, values) + self.means[:, None]).T

    @functools.cached_property
    def curves(self) -> tuple[np.ndarray, np.ndarray]:
        """The ascending projections and the ridge functions at them, with a row for each term."""
        from rflex.numerics._sort import stable_order

        knots, values = np.empty_like(self.projections), np.empty_like(self.values)
        for k, projections in enumerate(self.projections):
            order = stable_order(projections)
            knots[k], values[k] = projections.take(order), self.values[k].take(order)
        return knots, values


def sum_of_terms(coefficients: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Term by term, in R's order."""
    total = np.zeros((coefficients.shape[1], values.shape[1]))
    for b, f in zip(coefficients, values):
        total += b[:, None] * f
    return total


@dataclass(frozen=True, eq=False)
class PprRows:
    response: np.ndarray  # a column for each response
    model: pd.DataFrame | None  # the model frame, under model=True


@dataclass(frozen=True, eq=False, kw_only=True)
class PprState(ModelState):
    """`ridges` has fewer than `n_terms` terms if further ones gained nothing."""

    n_terms: int
    max_terms: int
    df: float
    coding: Coding
    response_names: list[str] | None
    ridges: Ridges
    per_row: PprRows | Absent

    @property
    def predictor_names(self) -> list[str]:
        return [variable.name for variable in self.spec.predictors] if self.spec.is_xy else list(self.coding.names)

    @property
    def term_names(self) -> list[str]:
        return [f"term {k + 1}" for k in range(self.n_terms)]

    @property
    def directions(self) -> np.ndarray:
        return self._by_term(self.ridges.directions)

    @property
    def coefficients(self) -> np.ndarray:
        return self._by_term(self.ridges.coefficients) * self.ridges.scale

    def _by_term(self, values: np.ndarray) -> np.ndarray:
        """A row for each fitted term as a column for each of `n_terms`, with zeros for those that were not needed."""
        table = np.zeros((values.shape[1], self.n_terms))
        table[:, : len(values)] = values.T
        return table

    def sums_of_squares(self, errors: np.ndarray | float) -> np.ndarray:
        """Mean squares of the scaled residuals, in the units of the response."""
        return np.asarray(errors) * self.rows.n_kept * (self.ridges.scale * self.ridges.scale)

    def without_rows(self) -> Self:
        """A ridge function is its points, so those stay, but sorted and so no longer tied to rows."""
        knots, values = self.ridges.curves
        ridges = replace(self.ridges, projections=knots, values=values)
        return replace(super().without_rows(), ridges=ridges, per_row=NO_ROWS)
