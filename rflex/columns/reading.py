"""One column of a user's data, in whatever form, as a `Column`."""

from __future__ import annotations

import numbers
from collections.abc import Mapping
from decimal import Decimal
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from rflex.columns._columns import vector_of_doubles
from rflex.columns.column import INTEGER, LOGICAL, MISSING_CODE, NUMERIC, Column, ColumnType, level_label
from rflex.formatting.labelled_array import column_names, is_named_matrix
from rflex.numerics.aligned import aligned

if TYPE_CHECKING:
    import polars
    import pyarrow

_TYPES = {"f": NUMERIC, "i": INTEGER, "u": INTEGER, "b": LOGICAL}
_TIMES = ("date", "datetime", "datetime64", "time", "timedelta", "timedelta64", "period")
_MOST_REMEMBERED = 128
# Arrow's arrays never change, and each one here is kept alive so that no other can take its identity.
_LABELS: dict[int, tuple[object, list[str]]] = {}
_POLARS_QUERY_ROWS = 4000  # fewer rows do not repay the start of a query


def library_of(value: object) -> str:
    return type(value).__module__.partition(".")[0]


def labels_in(index: pd.Index) -> list[Any]:
    """pandas goes from Arrow's strings to a list by way of numpy, at several times the cost."""
    if not isinstance(index.dtype, pd.StringDtype) or type(array := index.array) is not pd.arrays.ArrowStringArray:
        return index.tolist()
    strings = array.__arrow_array__()
    if (known := _LABELS.get(id(strings))) is None:
        known = strings, strings.to_pylist()
        if len(_LABELS) >= _MOST_REMEMBERED:
            _LABELS.clear()
        if len(index) <= _MOST_REMEMBERED:
            _LABELS[id(strings)] = known
    return known[1].copy()


def is_partitioned(value: object) -> bool:
    """Whether it is a Dask DataFrame or Series."""
    return hasattr(type(value), "map_partitions")


def refuse_partitioned(value: object, name: str) -> None:
    if is_partitioned(value):
        raise TypeError(
            f"{name} is a Dask {type(value).__name__}, and of those only a DataFrame can be the data of lm, glm and "
            "bam, or the newdata of predict; collect it with .compute(), or take a sample that fits in memory with "
            ".sample(frac=0.01).compute()"
        )


def read_column(values: object, name: str, copy: bool = True) -> Column:
    """Read a vector, a matrix or a scalar. Strings get their levels in order of appearance."""
    if type(values) is np.ndarray and (doubles := vector_of_doubles(values, copy)) is not None:  # most columns
        return Column(doubles, NUMERIC, name)
    if type(values) is not np.ndarray or not values.ndim:
        values = _as_array(values, name)
        if type(values) is Column:
            return values
    if values.ndim > 1:
        return _read_matrix(values, name)
    dtype = values.dtype
    if dtype.kind in _TYPES:
        if not isinstance(values, np.ndarray):
            return Column(values.to_numpy(dtype=np.float64, na_value=np.nan, copy=True), _TYPES[dtype.kind], name)
        doubles = values.astype(np.float64, "C", copy=copy)
        return Column(aligned(values) if doubles is values else doubles, _TYPES[dtype.kind], name)
    if isinstance(dtype, pd.CategoricalDtype):
        return _read_categorical(values, name)
    if dtype.kind in "mM":
        _refuse_time(name, "timedelta" if dtype.kind == "m" else "date")
    return _read_objects(values, name)


def numeric_vector(values: object, name: str) -> np.ndarray:
    """A copy as float64, with NaN for what is missing."""
    if isinstance(values, str):
        raise TypeError(f"{name} must be numbers, such as a column of a data frame; got the string {values!r}")
    column = read_column(values, name)
    if column.is_factor:
        raise TypeError(f"{name} must be numeric, but it holds text or a factor")
    if column.values.ndim > 1:
        raise ValueError(f"{name} must be a vector, but it has {column.values.shape[1]} columns")
    return column.values


def read_weights(values: object, name: str, count: int, counted: str) -> np.ndarray:
    """A weight for each of `count` things, which `counted` names in the plural."""
    weights = numeric_vector(values, name)
    if len(weights) != count:
        raise ValueError(f"{name} has {len(weights)} values, and needs one for each of the {count} {counted}")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise ValueError(f"{name} must be finite and not negative, and not all zero")
    return weights


def _as_array(values: Any, name: str) -> Any:
    """A numpy or pandas array or a DataFrame; or the `Column` itself, where the library codes its own strings."""
    if isinstance(values, (pd.Series, pd.Index)):
        values = values.values if isinstance(values.dtype, np.dtype) else values.array
    if (type(values) in (np.ndarray, pd.Categorical) and values.ndim) or is_named_matrix(values):
        return values
    if isinstance(values, pd.arrays.ArrowStringArray) and len(values):
        return _read_arrow_text(values.__arrow_array__(), name)
    if isinstance(values, pd.arrays.ArrowExtensionArray):
        values = values.__arrow_array__()
    library = library_of(values)
    if library in ("polars", "pyarrow") and hasattr(type(values), "columns"):
        return pd.DataFrame({key: read_column(values[key], key).to_pandas() for key in _column_names(values)})
    if library == "pyarrow":
        series = values.to_pandas()
        return series.to_numpy() if isinstance(series.dtype, np.dtype) else series.array
    if library == "polars":
        return _from_polars(values, name)
    if isinstance(values, pd.DataFrame | pd.api.extensions.ExtensionArray):
        return values.to_numpy() if type(values) is pd.arrays.NumpyExtensionArray else values
    if isinstance(values, np.ma.MaskedArray):
        return np.array(values.tolist(), dtype=object)
    if isinstance(values, Mapping | set | frozenset) or library == "scipy":
        raise TypeError(f"{name!r} must be a vector, a Series or a dense matrix; got a {type(values).__name__}")
    refuse_partitioned(values, repr(name))
    if isinstance(values, list | tuple):
        # Through objects, since numpy would turn the numbers in a list with one string into strings too.
        return np.array(values, dtype=object)
    return np.atleast_1d(np.asarray(values))


def _column_names(frame: Any) -> list[str]:
    return frame.column_names if library_of(frame) == "pyarrow" else frame.columns


def _read_arrow_text(chunks: pyarrow.ChunkedArray, name: str) -> Column:
    encoded = (chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()).dictionary_encode()
    codes = encoded.indices.fill_null(MISSING_CODE) if encoded.null_count else encoded.indices
    return _text_column(codes.to_numpy(), encoded.dictionary.to_pylist(), name)


def _text_column(codes: np.ndarray, levels: list[str], name: str) -> Column:
    if not levels:
        return Column(np.full(len(codes), np.nan), INTEGER, name)
    return Column(codes.astype(np.int32), ColumnType("factor", tuple(map(str, levels)), is_text=True), name)


def _from_polars(series: polars.Series, name: str) -> Any:
    import polars as pl

    dtype = series.dtype
    if dtype.is_numeric():
        is_padded = dtype.is_integer() and series.has_nulls()
        return Column(series.to_numpy().astype(np.float64), INTEGER, name) if is_padded else series.to_numpy()
    if isinstance(dtype, pl.Enum):
        return Column(_enum_codes(series), ColumnType("factor", tuple(dtype.categories.to_list())), name)
    if isinstance(dtype, pl.String | pl.Categorical):
        if len(series) < _POLARS_QUERY_ROWS:
            return np.array(series.to_list(), dtype=object)
        # Matching within polars is several times as fast as making a Python string for each row.
        distinct = series.unique(maintain_order=True).drop_nulls().cast(pl.String)
        return _text_column(_enum_codes(series.cast(pl.Enum(distinct))), distinct.to_list(), name)
    return series.to_numpy()


def _enum_codes(series: polars.Series) -> np.ndarray:
    codes = series.to_physical().to_numpy()
    return (np.nan_to_num(codes, nan=MISSING_CODE) if series.has_nulls() else codes).astype(np.int32)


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
    names = tuple(column_names(values) or ("",) * width)
    return Column(np.column_stack([part.values for part in parts]), NUMERIC._replace(names=names), name)


def _read_categorical(values: pd.Categorical, name: str) -> Column:
    dtype, codes = values.dtype, values.codes.astype(np.int32)
    categories = labels_in(dtype.categories)
    if set(map(type, categories)) <= {str}:
        return Column(codes, ColumnType("factor", tuple(categories), bool(dtype.ordered)), name)
    levels = tuple(map(level_label, categories))
    if len(set(levels)) < len(levels):
        repeated = next(level for level in levels if levels.count(level) > 1)
        raise ValueError(f"{name!r} has two categories that both read {repeated!r}")
    own = () if all(isinstance(category, str) for category in categories) else tuple(categories)
    return Column(codes, ColumnType("factor", levels, bool(dtype.ordered), own), name)


def _read_objects(values: Any, name: str) -> Column:
    try:
        codes, distinct = pd.factorize(values.astype(object) if values.dtype.kind in "UTSV" else values)
    except TypeError:
        raise TypeError(f"{name!r} holds lists or other containers; each cell must be one number or string") from None
    cells = distinct.tolist()
    types = set(map(type, cells))
    if types and all(issubclass(kind, str) for kind in types):
        return _text_column(codes, cells, name)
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
