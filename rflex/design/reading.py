"""One column of a user's data, in whatever form, as a `Column`."""

import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NoReturn

import numpy as np
import pandas as pd

from rflex.design.column import INTEGER, LOGICAL, NUMERIC, Column, ColumnType, level_label

_TYPES = {"f": NUMERIC, "i": INTEGER, "u": INTEGER, "b": LOGICAL}
_TIMES = ("date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period")


def library_of(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def read_column(values: Any, name: str, copy: bool = True) -> Column:
    """Read a vector, a matrix or a scalar. Strings get their levels in order of appearance."""
    if type(values) is not np.ndarray or not values.ndim:
        values = _as_array(values, name)
    if isinstance(values, pd.DataFrame) or values.ndim > 1:
        return _read_matrix(values, name)
    dtype = values.dtype
    if dtype.kind in _TYPES:
        if not isinstance(values, np.ndarray):
            return Column(values.to_numpy(dtype=np.float64, na_value=np.nan, copy=True), _TYPES[dtype.kind], name)
        return Column(values.astype(np.float64, order="C", copy=copy), _TYPES[dtype.kind], name)
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_categorical(values, name)
    if dtype.kind in "mM":
        _refuse_time(name, "timedelta" if dtype.kind == "m" else "date")
    return _read_objects(values, name)


def _as_array(values: Any, name: str) -> Any:
    if isinstance(values, pd.Series | pd.Index):
        values = values.to_numpy() if isinstance(values.dtype, np.dtype) else values.array
    if isinstance(getattr(values, "dtype", None), pd.ArrowDtype):
        values = values.__arrow_array__()
    library = library_of(values)
    if library in ("polars", "pyarrow") and hasattr(values, "columns"):
        return pd.DataFrame({key: read_column(values[key], key).to_pandas() for key in _column_names(values)})
    if library == "pyarrow":
        series = values.to_pandas()
        return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array
    if library == "polars":
        return _from_polars(values)
    if isinstance(values, pd.DataFrame | pd.api.extensions.ExtensionArray):
        return values.to_numpy() if type(values) is pd.arrays.NumpyExtensionArray else values
    if isinstance(values, np.ma.MaskedArray):
        return np.array(values.tolist(), dtype=object)
    if isinstance(values, Mapping | set | frozenset) or library == "scipy":
        raise TypeError(f"{name!r} must be a vector, a Series or a dense matrix; got a {type(values).__name__}")
    if isinstance(values, list | tuple):
        # Through objects, since numpy would turn the numbers in a list with one string into strings too.
        return np.array(values, dtype=object)
    return np.atleast_1d(np.asarray(values))


def _column_names(frame: Any) -> list[str]:
    return frame.column_names if library_of(frame) == "pyarrow" else frame.columns


def _from_polars(series: Any) -> Any:
    import polars as pl

    if series.dtype == pl.Enum:
        codes = series.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return pd.Categorical.from_codes(codes, series.dtype.categories.to_list())
    if series.dtype in (pl.String, pl.Categorical):
        # Matching within polars is several times as fast as making a Python string for each row.
        text = series.cast(pl.String)
        distinct = text.drop_nulls().unique(maintain_order=True)
        codes = text.cast(pl.Enum(distinct)).to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        return np.array([*distinct.to_list(), None], dtype=object)[codes]
    if series.dtype.is_integer() and series.has_nulls():
        return pd.array(series.to_numpy(), dtype="Float64").astype("Int64")
    return series.to_numpy()


def _read_matrix(values: Any, name: str) -> Column:
    if values.ndim > 2:
        raise TypeError(f"{name!r} has {values.ndim} dimensions; a vector, a matrix or a data frame is needed")
    is_frame = isinstance(values, pd.DataFrame)
    width = values.shape[1]
    parts = [read_column(values.iloc[:, j] if is_frame else values[:, j], name, width == 1) for j in range(width)]
    if width == 1:
        return parts[0]
    if not parts or any(part.is_factor for part in parts):
        raise TypeError(f"{name!r} has {width} columns, so all of them must be numeric")
    names = tuple(map(str, values.columns)) if is_frame else ("",) * width
    return Column(np.column_stack([part.values for part in parts]), NUMERIC._replace(names=names), name)


def _read_categorical(values: pd.Categorical, name: str) -> Column:
    categories = values.categories.tolist()
    levels = tuple(map(level_label, categories))
    if len(set(levels)) < len(levels):
        repeated = next(level for level in levels if levels.count(level) > 1)
        raise ValueError(f"{name!r} has two categories that both read {repeated!r}")
    own = () if all(isinstance(category, str) for category in categories) else tuple(categories)
    return Column(values.codes.astype(np.int32), ColumnType("factor", levels, bool(values.ordered), own), name)


def _read_objects(values: Any, name: str) -> Column:
    try:
        codes, distinct = pd.factorize(values.astype(object) if values.dtype.kind in "UTSV" else values)
    except TypeError:
        raise TypeError(f"{name!r} holds lists or other containers; each cell must be one number or string") from None
    cells = distinct.tolist()
    types = set(map(type, cells))
    if types and all(issubclass(kind, str) for kind in types):
        return Column(codes.astype(np.int32), ColumnType("factor", tuple(map(str, cells)), is_text=True), name)
    if all(issubclass(kind, numbers.Real | Decimal | np.bool_) for kind in types):
        is_logical = bool(types) and types <= {bool, np.bool_}
        is_integer = all(issubclass(kind, numbers.Integral) for kind in types)
        kind = LOGICAL if is_logical else INTEGER if is_integer else NUMERIC
        return Column(np.array([*cells, np.nan], dtype=np.float64).take(codes), kind, name)
    inferred = pd.api.types.infer_dtype(distinct)
    if inferred in _TIMES:
        _refuse_time(name, inferred)
    text = next((cell for cell in cells if isinstance(cell, str)), None)
    if text is not None:
        other = next(cell for cell in cells if not isinstance(cell, str))
        raise TypeError(
            f"{name!r} mixes strings such as {text!r} with values such as {other!r}; "
            "convert it with pd.to_numeric(..., errors='coerce') or astype(str)"
        )
    odd = next(cell for cell in cells if not isinstance(cell, numbers.Real))
    raise TypeError(f"{name!r} holds {type(odd).__name__} values such as {odd!r}; it must be real numbers or strings")


def _refuse_time(name: str, inferred: str) -> NoReturn:
    column = f"d[{name!r}]"
    if inferred.startswith("timedelta"):
        conversion = f"{column}.dt.total_seconds()"
    else:
        conversion = f"(pd.to_datetime({column}) - pd.Timestamp('1970-01-01')).dt.days"
    raise TypeError(f"{name!r} holds dates, times or durations, whose unit is unknown; make it a number: {conversion}")
