"""All that is known of a network from `nnet`, or of a regression from `multinom`."""

import functools
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rflex.columns.column import ColumnType
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.linear.least_squares import least_squares
from rflex.neural.hessian import multinomial_information
from rflex.neural.layout import Layout
from rflex.neural.newton import all_classes, covariance
from rflex.numerics.sums import r_sum
from rflex.search_path import StepSearch
from rflex.state import NO_ROWS, Absent, ModelState, present


def inputs_of(coding: Coding, frame: ModelFrame, rows: slice = slice(None)) -> np.ndarray:
    """The values of the input units. An offset, which only `multinom` has, enters as further inputs."""
    design = coding.matrix(frame, rows)
    return design if frame.offset is None else np.column_stack([design, frame.offset[rows]])


@dataclass(frozen=True, eq=False)
class NetworkRows:
    """Each has a column for each output."""

    fitted: np.ndarray
    residuals: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class NetworkState(ModelState):
    """`criterion` is the loss plus the penalty, at the `weights` of the connections."""

    coding: Coding
    layout: Layout
    weights: np.ndarray
    decay: np.ndarray | float
    criterion: float
    converged: bool
    classes: ColumnType | None
    output_names: list[str]
    per_row: NetworkRows | Absent

    def without_rows(self) -> Self:
        return replace(super().without_rows(), per_row=NO_ROWS)


@dataclass(frozen=True, eq=False, kw_only=True)
class NnetState(NetworkState):
    hessian: np.ndarray | None  # under Hess=True


@dataclass(frozen=True, eq=False)
class MultinomCases:
    design: np.ndarray
    weights: np.ndarray  # with a response of counts, times each row's total
    model: pd.DataFrame | None  # the model frame, under model=True


@dataclass(frozen=True, eq=False)
class MultinomTotals:
    """What inference needs of the cases, once they are gone."""

    rank: int
    total_weight: float
    n_weighted: int
    information: np.ndarray | Absent
    covariance: np.ndarray | Absent
    n_undetermined: int


@dataclass(frozen=True, eq=False, kw_only=True)
class MultinomState(NetworkState):
    """A network without hidden units, whose biases and first class are fixed at 0."""

    classes: ColumnType
    has_counts: bool
    shows_hessian: bool
    cases: MultinomCases | Absent
    totals: MultinomTotals | None = None
    search: StepSearch | None = None

    @property
    def is_binomial(self) -> bool:
        return self.layout.n_outputs == 1

    @property
    def coefficients(self) -> np.ndarray:
        """A row for each class after the first."""
        return self.layout.layers(self.weights)[1][not self.is_binomial :, 1 : 1 + len(self.coding.names)].copy()

    @property
    def coefficient_names(self) -> list[str]:
        if self.is_binomial:
            return list(self.coding.names)
        return [f"{level}:{name}" for level in self.classes.levels[1:] for name in self.coding.names]

    @property
    def deviance(self) -> float:
        return 2 * self.criterion

    @property
    def edf(self) -> int:
        return (len(self.classes.levels) - 1) * self.rank

    @property
    def aic(self) -> float:
        return self.deviance + 2 * self.edf

    @property
    def total_weight(self) -> float:
        return self.totals.total_weight if self.totals else r_sum(present(self.cases).weights)

    @property
    def n_weighted(self) -> int:
        return self.totals.n_weighted if self.totals else int(np.count_nonzero(present(self.cases).weights))

    @functools.cached_property
    def rank(self) -> int:
        if self.totals:
            return self.totals.rank
        cases = present(self.cases)
        return least_squares(cases.design, cases.weights, cases.weights).rank

    @functools.cached_property
    def information(self) -> np.ndarray:
        """The Fisher information. As in R, it ignores decay and censoring."""
        return present(self.totals.information) if self.totals else multinomial_information(*self._at_cases())

    @functools.cached_property
    def covariance(self) -> tuple[np.ndarray, int]:
        """With the number of directions that the data leave undetermined."""
        if self.totals:
            return present(self.totals.covariance), self.totals.n_undetermined
        return covariance(*self._at_cases(), self.information)

    def _at_cases(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        cases = present(self.cases)
        return cases.design, all_classes(present(self.per_row).fitted), cases.weights

    def without_rows(self) -> Self:
        totals = self.totals or MultinomTotals(
            self.rank, self.total_weight, self.n_weighted, self.information, *self.covariance
        )
        search = self.search and self.search.without_rows()
        return replace(super().without_rows(), cases=NO_ROWS, totals=totals, search=search)
