"""Users' vectors and frames as the functions of base R take them.

design/ is the one place that reads data, and it builds on base/, so it is imported here at the time of the call.
"""

import functools
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.formatting.printing import vector_text

if TYPE_CHECKING:
    from rflex.columns.column import Column

_FEW_CATEGORIES = 256


class NamedVector(dict[Any, float]):
    """Named numbers for a frame's `attrs`, where a Series would break `pd.concat` and `to_parquet`."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(list(self.values()), dtype=dtype)

    def r_text(self, digits: int = 7) -> str:
        return vector_text(np.asarray(self), self, digits=digits)

    __repr__ = r_text


def is_frame(x: Any) -> bool:
    return isinstance(x, Mapping) or hasattr(type(x), "columns")


def as_frame(x: Any, name: str = "x") -> pd.DataFrame:
    """Any table as a pandas frame."""
    from rflex.columns.source import read_table

    if isinstance(x, pd.DataFrame):
        return x
    source = read_table(x, name)
    columns = {label: _pandas_values(source.column(label, True)) for label in source.names}
    return pd.DataFrame(columns, index=source.index)


def as_pandas(x: Any) -> Any:
    """A polars or pyarrow object as a frame, a Categorical or an array."""
    return as_frame(x) if is_frame(x) else _pandas_values(read_vector(x, "x"))


def _pandas_values(column: "Column") -> Any:
    return np.array([*column.levels, None], dtype=object)[column.values] if column.type.is_text else column.to_pandas()


def read_vector(x: Any, name: str, copy: bool = False) -> "Column":
    """Numbers, logicals, strings or a factor. A matrix is read down its columns."""
    from rflex.columns.reading import read_column

    column = read_column(x, name, copy)
    column.values = column.values.ravel(order="F")
    return column


def read_numbers(x: Any, name: str, copy: bool = False) -> np.ndarray:
    """A float64 vector or matrix, with NaN for what is missing."""
    from rflex.columns.reading import read_column

    column = read_column(x, name, copy)
    if column.is_factor:
        raise TypeError(f"{name!r} must be numeric; it holds {'strings' if column.type.is_text else 'a factor'}")
    return column.values


def categorical_of(codes: np.ndarray, categories: Sequence[Any], ordered: bool) -> pd.Categorical:
    """Codes from 0, with -1 for NA, as a Categorical."""
    make = _remembered_dtype if len(categories) <= _FEW_CATEGORIES else _dtype
    return pd.Categorical.from_codes(codes, dtype=make(ordered, *categories))


def _dtype(ordered: bool, *categories: Any) -> pd.CategoricalDtype:
    kinds = set(map(type, categories))
    is_mixed = len(kinds) > 1 and kinds != {int, float}
    return pd.CategoricalDtype(pd.Index(categories, dtype=object) if is_mixed else list(categories), ordered)


# Making the dtype is most of the time of a small factor or of one predicted class.
_remembered_dtype = functools.lru_cache(maxsize=64, typed=True)(_dtype)


def name_index(names: Sequence[str]) -> pd.Index:
    """Names as an Index. Making one anew is most of the time of a small DataFrame."""
    return _remembered_index(tuple(names)).copy(deep=True)


@functools.lru_cache(maxsize=64)
def _remembered_index(names: tuple[str, ...]) -> pd.Index:
    return pd.Index(names)


def per_row(values: Any, source: Any) -> Any:
    """A result for each element of `source`, under its index and name if it has them."""
    if isinstance(source, pd.Series):
        return pd.Series(values, index=source.index, name=source.name, copy=False)
    return values
