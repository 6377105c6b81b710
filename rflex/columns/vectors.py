"""Users' vectors and frames as the functions of base R take them."""

import functools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from numpy import typing as npt

from rflex.columns.column import Column
from rflex.columns.reading import read_column
from rflex.columns.source import is_frame, read_table
from rflex.formatting.printing import vector_text
from rflex.hints import RowClasses, RowResult, RowVector


class NamedVector(dict[object, float]):
    """Named numbers for a frame's `attrs`, where a Series would break `pd.concat` and `to_parquet`."""

    def __array__(self, dtype: npt.DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(list(self.values()), dtype=dtype)

    def r_text(self, digits: int = 7) -> str:
        return vector_text(np.asarray(self), self, digits=digits)

    __repr__ = r_text


def as_frame(x: object, name: str = "x") -> pd.DataFrame:
    """A table of any kind as a pandas frame."""
    if isinstance(x, pd.DataFrame):
        return x
    source = read_table(x, name)
    columns = {label: _pandas_values(source.column(label, True)) for label in source.names}
    return pd.DataFrame(columns, index=source.index)


def as_pandas(x: object) -> RowResult:
    """A polars or pyarrow object as a frame, a Categorical or an array."""
    return as_frame(x) if is_frame(x) else _pandas_values(read_vector(x, "x"))


def _pandas_values(column: Column) -> np.ndarray | pd.Categorical:
    return np.array([*column.levels, None], dtype=object)[column.values] if column.type.is_text else column.to_pandas()


def read_vector(x: object, name: str, copy: bool = False) -> Column:
    """Numbers, logicals, strings or a factor. A matrix is read down its columns."""
    column = read_column(x, name, copy)
    column.values = column.values.ravel(order="F")
    return column


def read_numbers(x: object, name: str, copy: bool = False) -> np.ndarray:
    """A float64 vector or matrix, with NaN for what is missing."""
    column = read_column(x, name, copy)
    if column.is_factor:
        raise TypeError(f"{name!r} must be numeric; it holds {'strings' if column.type.is_text else 'a factor'}")
    return column.values


def name_index(names: Sequence[str]) -> pd.Index:
    """Names as an Index. Making one anew is most of the time of a small DataFrame."""
    return _remembered_index(tuple(names)).copy(deep=True)


@functools.lru_cache(maxsize=64)
def _remembered_index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def per_row(values: np.ndarray | pd.Categorical, source: object) -> RowVector | RowClasses:
    """A result for each element of `source`, under its index and name if it has them."""
    if isinstance(source, pd.Series):
        return pd.Series(values, index=source.index, name=source.name, copy=False)
    return values
