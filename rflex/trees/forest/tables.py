"""A forest's results as labelled tables."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.columns.rows import Rows
from rflex.formatting.labelled_array import LabelledArray, column_names
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import undefined_as_nan
from rflex.formatting.printing import matrix_text, vector_text
from rflex.hints import RowResult
from rflex.state import present
from rflex.trees.forest.state import ForestState, HeldOutRows, Outcome

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels

_VOTES_CLASS = '\nattr(,"class")\n[1] "matrix" "array"  "votes" '


class Votes(pd.DataFrame):
    """Rows by classes. It prints as R's matrix of votes, and any part of it is a plain DataFrame."""

    def r_text(self, digits: int | None = None) -> str:
        return matrix_text(self.to_numpy(), self.index, self.columns, digits=digits or 7) + _VOTES_CLASS


class UnlabelledVotes(LabelledArray):
    """The votes for rows without labels."""

    def r_text(self, digits: int = 7) -> str:
        return super().r_text(digits) + _VOTES_CLASS


class Margins(pd.Series):
    """Each row's margin, labelled by its true class."""

    def r_text(self, digits: int | None = None) -> str:
        return vector_text(self.to_numpy(), self.index, digits=digits or 7) + '\nattr(,"class")\n[1] "margin"'

    def plot(self, sort: bool = True, *, ax: Panels = None, **cosmetics: object) -> Axes:
        """Draw the margins, sorted unless `sort=False`, in a colour for each class. Returns the axes."""
        from rflex.trees.forest.plots import plot_margins

        return plot_margins(self, sort, ax=ax, **cosmetics)


def label_votes(state: ForestState, votes: np.ndarray, rows: Rows) -> Votes | UnlabelledVotes:
    table = rows.pad(undefined_as_nan(votes), state.class_labels)
    return Votes(table) if rows.has_labels else UnlabelledVotes.of(table, [None, column_names(table)])


def votes(state: ForestState, held: HeldOutRows) -> Votes | UnlabelledVotes | None:
    return None if held.votes is None else label_votes(state, held.votes, held.rows.take())


def predicted(state: ForestState, held: HeldOutRows) -> RowResult:
    return held.rows.label(state.as_response(held.predicted))


def response(state: ForestState) -> RowResult | None:
    truth = state.oob_rows.truth
    return None if truth is None else state.rows.label(state.as_response(truth))


def proximity(state: ForestState) -> RowResult | None:
    shares = state.oob_rows.proximity
    return None if shares is None else state.rows.label(shares.copy(), state.rows.as_columns)


def squared_errors(state: ForestState, outcome: Outcome) -> np.ndarray | None:
    return outcome.errors.copy() if state.is_regression and outcome.errors is not None else None


def explained(state: ForestState, outcome: Outcome) -> np.ndarray | None:
    if not state.is_regression or outcome.errors is None:
        return None
    # R scales the test set's variance by the training set's n too.
    n = state.rows.n_kept
    with np.errstate(all="ignore"):
        return 1 - outcome.errors / (outcome.response_variance() * (n - 1) / n)


def error_rates(state: ForestState, outcome: Outcome, overall: str) -> pd.DataFrame | None:
    if not state.is_classification or outcome.errors is None:
        return None
    trees = pd.RangeIndex(1, state.n_trees + 1)
    return pd.DataFrame(undefined_as_nan(outcome.errors), trees, [overall, *state.response.levels], copy=True)


def confusion(state: ForestState, outcome: Outcome) -> pd.DataFrame | None:
    if not state.is_classification or outcome.errors is None:
        return None
    classes = state.response.levels
    counts = outcome.confusion(len(classes))
    table = pd.DataFrame(counts, classes, classes)
    table.insert(len(classes), "class.error", class_errors(counts), allow_duplicates=True)
    return table


def class_errors(counts: np.ndarray) -> np.ndarray:
    totals = counts.sum(axis=1)
    return undefined_as_nan(1 - counts.diagonal() / np.where(totals > 0, totals, np.nan))


def local_importance(state: ForestState) -> pd.DataFrame | LabelledArray | None:
    if state.local_importance is None:
        return None
    values, names = undefined_as_nan(present(state.local_importance).copy()), state.columns.names
    if not state.rows.has_labels:
        return LabelledArray.of(values, [names, None])
    return pd.DataFrame(values, names, state.rows.index, copy=False)


def results_on_test_set(state: ForestState, test: Outcome) -> NamedList:
    held = present(test.per_row)
    parts = NamedList(predicted=predicted(state, held))
    if state.is_regression:
        parts.update(mse=squared_errors(state, test), rsq=explained(state, test))
    else:
        parts["err.rate"] = error_rates(state, test, "Test")
        parts.update(confusion=confusion(state, test), votes=votes(state, held))
    others = held.rows.index.append(state.rows.index) if held.rows.has_labels else None
    parts["proximity"] = None if held.proximity is None else held.rows.label(held.proximity.copy(), others)
    return parts
