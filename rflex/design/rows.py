"""Which rows a model used, and how results get their labels back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rflex.base.labelled_array import LabelledArray, column_names, with_column_names
from rflex.design.column import Column
from rflex.design.evaluate import Evaluator, r_positions
from rflex.design.reading import read_column
from rflex.language.expression import names_in, symbol
from rflex.language.parse import parse


@dataclass(eq=False)
class Rows:
    """`selected` labels the rows that `subset` chose; `kept` marks those that `na_action` left, or is None for all.

    Rows that came without labels are numbered from 0 in `selected`, for messages, and their results carry no index.
    """

    selected: pd.Index
    kept: np.ndarray | None = None
    pads: bool = False  # na_exclude
    has_labels: bool = True

    @classmethod
    def of(cls, index: pd.Index | None, n_rows: int) -> "Rows":
        return cls(pd.RangeIndex(n_rows), has_labels=False) if index is None else cls(index)

    def take(self, chosen: Any = slice(None)) -> "Rows":
        """Some of the kept rows, with no memory of the omitted ones."""
        return Rows(self.index[chosen], has_labels=self.has_labels)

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
        return 0 if self.kept is None else len(self.kept) - int(np.count_nonzero(self.kept))

    @property
    def n_kept(self) -> int:
        return len(self.selected) - self.n_omitted

    def omitted(self) -> pd.Series | None:
        """R's `na.action` component: the positions, from 1, of the rows that were left out."""
        return None if self.kept is None else pd.Series(np.flatnonzero(~self.kept) + 1, self.selected[~self.kept])

    def missingness(self) -> str:
        """R's `naprint`."""
        count = self.n_omitted
        return f"{count} observation{'s' * (count > 1)} deleted due to missingness" if count else ""

    def label(self, values: Any, columns: Sequence[Any] | None = None) -> Any:
        """One value for each kept row as a Series, or several as a DataFrame. The values are not copied.

        For rows without labels it is an array, a Categorical or a labelled array.
        """
        return labelled(values, self.index if self.has_labels else None, columns)

    def result(self, values: Any, columns: Sequence[Any] | None = None) -> Any:
        """As `pad`, for values that the model does not hold, and so without a copy."""
        return self.pad(values, columns) if self.pads else self.label(values, columns)

    def pad(self, values: Any, columns: Sequence[Any] | None = None) -> Any:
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


def labelled(values: Any, index: pd.Index | None, columns: Sequence[Any] | None = None) -> Any:
    """Without an index there is nothing for pandas to misalign."""
    if index is None:
        if values.ndim > 1:
            return with_column_names(values, columns)
        return values if isinstance(values, np.ndarray | pd.Categorical) else np.asarray(values)
    if values.ndim == 1:
        return pd.Series(values, index, copy=False)
    return pd.DataFrame(values, index, columns, copy=False)


def select_rows(subset: Any, evaluator: Evaluator, index: pd.Index) -> tuple[np.ndarray, np.ndarray | None]:
    """The positions that `subset` chooses, and which of those it chose by an NA, if any."""
    if isinstance(subset, str):
        expr = parse(subset)
        column = evaluator.variable(expr)
        # Typed numbers are R's positions, but a Python vector holds labels, as it does outside a string.
        kept = (evaluator.memory.get(symbol(name)) for name in names_in(expr))
        holds_labels = any(value is not None and len(value.column) > 1 for value in kept)
        if column.type.kind == "numeric" and not holds_labels:
            return r_positions(column, len(index)), None
        if column.type.kind == "numeric" and expr.kind == "prefix" and expr.value == "-":
            return np.delete(np.arange(len(index)), _find_labels(-column.values, index)), None
        subset = column.to_pandas()
    elif isinstance(subset, slice | bool | int | float):
        raise TypeError(f"subset must be a condition as a string, a boolean mask or row labels; got {subset!r}")
    mask = _as_mask(subset)
    if mask is None:
        return _find_labels(subset, index), None
    if len(mask) != len(index):
        raise ValueError(f"subset has {len(mask)} values but the data has {len(index)} rows")
    evaluator.source.align(subset, "subset")
    positions = np.flatnonzero(mask.values != 0)
    unknown = np.isnan(mask.values[positions])
    return positions, unknown if unknown.any() else None


def _as_mask(subset: Any) -> Column | None:
    if isinstance(subset, pd.Index | set | frozenset) and getattr(subset, "dtype", None) != np.dtype(bool):
        return None
    if isinstance(subset, list) and subset and not isinstance(subset[0], bool | np.bool_ | None):
        return None
    column = read_column(subset, "subset", copy=False)
    return column if column.type.kind == "logical" else None


def _find_labels(labels: Any, index: pd.Index) -> np.ndarray:
    if not index.is_unique:
        raise ValueError("subset holds row labels, but the data's index has duplicates; pass a boolean mask instead")
    wanted = labels if isinstance(labels, pd.Index) else pd.Index(labels if hasattr(labels, "dtype") else list(labels))
    positions = index.get_indexer(wanted)
    if (positions < 0).any():
        raise ValueError(
            f"subset holds {wanted[positions < 0].tolist()[0]!r}, which is not a label of the data's index; "
            "to choose rows by position, pass data.index[positions]"
        )
    return np.sort(positions) if isinstance(labels, set | frozenset) else positions
