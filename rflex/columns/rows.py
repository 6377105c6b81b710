"""Which rows a model used, and how results get their labels back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rflex.columns.source import Source
from rflex.formatting.labelled_array import LabelledArray, column_names, with_column_names
from rflex.hints import RowChoice, RowResult


@dataclass(frozen=True, eq=False)
class Rows:
    """`selected` labels the rows that `subset` chose; `kept` marks those that `na_action` left, or is None for all.

    Rows that came without labels are numbered from 0 in `selected`, for messages, and their results carry no index.
    """

    selected: pd.Index
    kept: np.ndarray | None = None
    pads: bool = False  # na_exclude
    has_labels: bool = True
    n_forgotten: int = 0  # omitted rows of which only the count is known
    positions: np.ndarray | None = None  # of the selected rows in the data, if there was a subset
    n_offered: int = 0  # the rows that this subset chose from

    @classmethod
    def of(cls, index: pd.Index | None, n_rows: int) -> "Rows":
        return cls(pd.RangeIndex(n_rows), has_labels=False) if index is None else cls(index)

    def take(self, chosen: RowChoice = slice(None)) -> "Rows":
        """Some of the kept rows, with no memory of the omitted ones."""
        return Rows(self.index[chosen], has_labels=self.has_labels)

    def select(self, positions: np.ndarray) -> "Rows":
        """Those that `subset` chose. The positions are kept, since a random subset would not give them again."""
        return replace(self.take(positions), positions=positions, n_offered=self.n_kept)

    @property
    def n_in_data(self) -> int:
        return len(self.selected) if self.positions is None else self.n_offered

    def counts_only(self) -> "Rows":
        return Rows(pd.RangeIndex(self.n_kept), has_labels=False, n_forgotten=self.n_omitted)

    def padded(self) -> "Rows":
        """The rows of a result of `pad`."""
        return Rows(self.selected if self.pads else self.index, has_labels=self.has_labels)

    @property
    def as_columns(self) -> pd.Index | None:
        """The column labels of a matrix with a column for each kept row."""
        return self.index if self.has_labels else None

    @property
    def index(self) -> pd.Index:
        return self.selected if self.kept is None else self.selected[self.kept]

    @property
    def n_omitted(self) -> int:
        return self.n_forgotten if self.kept is None else len(self.kept) - int(np.count_nonzero(self.kept))

    @property
    def n_kept(self) -> int:
        return len(self.selected) if self.kept is None else int(np.count_nonzero(self.kept))

    def align(self, values: object, name: str) -> None:
        """Refuse a Series that has a value for each selected or each kept row, but other labels."""
        if self.has_labels and isinstance(values, pd.Series):
            index = self.selected if len(values) == len(self.selected) else self.index
            Source(n_rows=len(index), index=index).align(values, name)

    def omitted(self) -> pd.Series | None:
        """R's `na.action` component: the positions, from 1, of the rows that were left out."""
        if self.n_forgotten:
            raise ValueError(
                "the model was saved with rows=False or fitted to a Dask frame, and knows only how many rows "
                "were left out"
            )
        return None if self.kept is None else pd.Series(np.flatnonzero(~self.kept) + 1, self.selected[~self.kept])

    def missingness(self) -> str:
        """R's `naprint`."""
        count = self.n_omitted
        return f"{count} observation{'s' * (count > 1)} deleted due to missingness" if count else ""

    def label(self, values: np.ndarray | pd.Categorical, columns: Sequence[object] | None = None) -> RowResult:
        """One value for each kept row as a Series, or several as a DataFrame. The values are not copied.

        For rows without labels it is an array, a Categorical or a labelled array.
        """
        return labelled(values, self.index if self.has_labels else None, columns)

    def result(self, values: np.ndarray | pd.Categorical, columns: Sequence[object] | None = None) -> RowResult:
        """As `pad`, for values that the model does not hold, and so without a copy."""
        return self.pad(values, columns) if self.pads else self.label(values, columns)

    def pad(self, values: RowResult, columns: Sequence[object] | None = None) -> RowResult:
        """As `label`, on a copy; under `na_exclude` the omitted rows come back as NA. It takes labelled values too."""
        if isinstance(values, pd.DataFrame):
            values, columns = values.to_numpy(), values.columns
        elif isinstance(values, pd.Series):
            values = values.array if isinstance(values.dtype, pd.CategoricalDtype) else values.to_numpy()
        elif isinstance(values, LabelledArray):
            values, columns = np.asarray(values), column_names(values)
        if self.kept is None or not self.pads:
            return self.label(values.copy(), columns)
        positions = np.where(self.kept, np.cumsum(self.kept) - 1, -1)
        return self.padded().label(pd.api.extensions.take(values, positions, allow_fill=True), columns)


def labelled(
    values: np.ndarray | pd.Categorical, index: pd.Index | None, columns: Sequence[object] | None = None
) -> RowResult:
    """Without an index there is nothing for pandas to misalign."""
    if index is None:
        if values.ndim > 1:
            return with_column_names(values, columns)
        return values if isinstance(values, np.ndarray | pd.Categorical) else np.asarray(values)
    if values.ndim == 1:
        return pd.Series(values, index, copy=False)
    return pd.DataFrame(values, index, columns, copy=False)
