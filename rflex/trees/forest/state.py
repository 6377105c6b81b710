"""All that is known of a random forest."""

from __future__ import annotations

import functools
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, Self, TypeAlias

import numpy as np
import pandas as pd

from rflex.columns.column import ColumnType, categorical
from rflex.columns.rows import Rows
from rflex.model import state_of
from rflex.numerics.sums import r_mean, r_var
from rflex.state import NO_ROWS, Absent, ModelState, present
from rflex.trees.forest.trees import SplitColumns, Trees

if TYPE_CHECKING:
    from rflex.trees.forest._walker import Walker

ForestKind: TypeAlias = Literal["regression", "classification", "unsupervised"]


@dataclass(frozen=True, eq=False)
class HeldOutRows:
    """What a forest made of rows that its trees had not seen."""

    rows: Rows
    truth: np.ndarray | None  # numbers, or classes from 0
    predicted: np.ndarray  # NaN or -1 for a row that was never out of bag
    times: np.ndarray  # how many trees predicted each row
    votes: np.ndarray | None = None
    has_shares: bool = False  # whether the votes were divided by their number
    proximity: np.ndarray | None = None
    proximity_trees: np.ndarray | None = None  # rows by trees: those that count, where the proximity is out of bag


@dataclass(frozen=True, eq=False)
class Outcome:
    """The results out of bag, or on the test set. The totals are stored only in place of the rows."""

    errors: np.ndarray | None  # after each tree; None without a response, and in a combined forest
    per_row: HeldOutRows | Absent
    confusion_totals: np.ndarray | None = None
    response_moments: tuple[float, float] | None = None

    def _truth(self) -> np.ndarray:
        truth = present(self.per_row).truth
        assert truth is not None
        return truth

    def confusion(self, n_classes: int) -> np.ndarray:
        """The counts of true by predicted classes."""
        if self.confusion_totals is not None:
            return self.confusion_totals.copy()
        predicted = present(self.per_row).predicted
        cells = (self._truth().astype(np.int64) * n_classes + predicted)[predicted >= 0]
        return np.bincount(cells, minlength=n_classes**2).reshape(n_classes, n_classes)

    def response_mean(self) -> float:
        return self.response_moments[0] if self.response_moments else float(r_mean(self._truth()))

    def response_variance(self) -> float:
        return self.response_moments[1] if self.response_moments else float(r_var(self._truth()))

    def without_rows(self, n_classes: int) -> Outcome:
        if isinstance(self.per_row, Absent) or self.per_row.truth is None:
            return replace(self, per_row=NO_ROWS)
        if n_classes:
            return Outcome(self.errors, NO_ROWS, confusion_totals=self.confusion(n_classes))
        return Outcome(self.errors, NO_ROWS, response_moments=(self.response_mean(), self.response_variance()))


@dataclass(frozen=True, eq=False, kw_only=True)
class ForestState(ModelState):
    """What the fit did not compute or keep is None. `class_weights` and `cutoff` are empty in regression."""

    kind: ForestKind
    response: ColumnType
    n_trees: int
    mtry: int
    seed: int | None  # None if the forest grew on R's stream
    class_weights: np.ndarray
    cutoff: np.ndarray
    trees: Trees | None
    bias_line: np.ndarray | None  # the intercept and slope of `corr_bias`
    importance: np.ndarray  # variables by `measures`
    importance_errors: np.ndarray | None  # the standard errors of all but the last measure
    out_of_bag: Outcome
    test: Outcome | None
    local_importance: np.ndarray | Absent | None  # variables by rows
    inbag: np.ndarray | Absent | None  # rows by trees

    @property
    def is_regression(self) -> bool:
        return self.kind == "regression"

    @property
    def is_classification(self) -> bool:
        return self.kind == "classification"

    @property
    def is_unsupervised(self) -> bool:
        return self.kind == "unsupervised"

    @property
    def oob_rows(self) -> HeldOutRows:
        return present(self.out_of_bag.per_row)

    @property
    def class_labels(self) -> list[object]:
        """The user's own categories, so that `votes[1]` works for a factor of 0 and 1."""
        return list(self.response.categories or self.response.levels)

    @property
    def measures(self) -> list[str]:
        if self.is_regression:
            names = ["%IncMSE", "IncNodePurity"]
        else:
            names = [*self.response.levels, "MeanDecreaseAccuracy", "MeanDecreaseGini"]
        return names[-self.importance.shape[1] :]

    @functools.cached_property
    def columns(self) -> SplitColumns:
        return SplitColumns.of(self.spec)

    @functools.cached_property
    def walker(self) -> Walker:
        from rflex.trees.forest._walker import Walker

        return Walker(self.kept_trees(), self.columns, len(self.cutoff))

    def kept_trees(self) -> Trees:
        if self.trees is None:
            raise ValueError("this model has no forest component; fit it again with keep_forest=True")
        return self.trees

    def as_response(self, values: np.ndarray) -> np.ndarray | pd.Categorical:
        """A copy of numbers, or of classes from 0, as the user holds the response."""
        return values.copy() if self.is_regression else categorical(values, self.response)

    def without_rows(self) -> Self:
        return replace(
            super().without_rows(),
            out_of_bag=self.out_of_bag.without_rows(len(self.cutoff)),
            test=self.test and self.test.without_rows(len(self.cutoff)),
            local_importance=None if self.local_importance is None else NO_ROWS,
            inbag=None if self.inbag is None else NO_ROWS,
        )


def forest_state(model: object, function: str) -> ForestState:
    return state_of(model, ForestState, function, "randomForest")
