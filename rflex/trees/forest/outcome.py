"""What a forest predicted for its out-of-bag rows or its test rows, and the labelled forms of such results."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rflex.columns.rows import Rows
from rflex.formatting.labelled_array import LabelledArray
from rflex.formatting.numbers import undefined_as_nan
from rflex.formatting.printing import matrix_text, vector_text

_VOTES_CLASS = '\nattr(,"class")\n[1] "matrix" "array"  "votes" '


@dataclass(eq=False)
class Outcome:
    rows: Rows
    predicted: np.ndarray  # numbers with NaN, or classes from 0 with -1, for a row that was never out of bag
    times: np.ndarray
    truth: np.ndarray | None
    errors: np.ndarray | None  # after each tree; None without `truth`, and in a combined forest
    votes: np.ndarray | None = None
    has_shares: bool = False  # whether the votes were divided by their number
    proximity: np.ndarray | None = None
    proximity_trees: np.ndarray | None = None  # rows by trees: those that count, where the proximity is out of bag

    def confusion(self, classes: Sequence[str]) -> pd.DataFrame | None:
        if self.truth is None or self.errors is None:
            return None
        n = len(classes)
        cells = (self.truth.astype(np.int64) * n + self.predicted)[self.predicted >= 0]
        counts = np.bincount(cells, minlength=n * n).reshape(n, n)
        totals = counts.sum(axis=1)
        table = pd.DataFrame(counts, classes, classes)
        errors = 1 - counts.diagonal() / np.where(totals > 0, totals, np.nan)
        table.insert(n, "class.error", undefined_as_nan(errors), allow_duplicates=True)
        return table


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

    def plot(self, sort: bool = True, *, ax: Any = None, **cosmetics: Any) -> Any:
        """Draw the margins, sorted unless `sort=False`, in a colour for each class. Returns the axes."""
        from rflex.trees.forest.plots import plot_margins

        return plot_margins(self, sort, ax=ax, **cosmetics)
