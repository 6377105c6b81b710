"""R's data as Python's: vectors, factors, dates, matrices, data frames and lists."""

import functools
import zoneinfo
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
import pandas as pd

from rflex.design.terms import Formula
from rflex.formatting.labelled_array import LabelledArray
from rflex.formatting.named_list import NamedList
from rflex.language.deparse import deparse
from rflex.rfiles.expressions import expression
from rflex.rfiles.objects import NA_INTEGER, NUMBER_KINDS, Malformed, RObject
from rflex.state import Absent

Cells: TypeAlias = np.ndarray | pd.api.extensions.ExtensionArray
Converter: TypeAlias = Callable[[RObject], object]
_VECTOR_KINDS = (*NUMBER_KINDS, "complex", "raw", "character")
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_MOST_SECONDS = 9e12  # of a time in microseconds
_PLAIN_LISTS = ("list", "AsIs", "listof", "vctrs_list_of")


def is_classed_list(found: RObject) -> bool:
    return (
        found.kind == "list"
        and bool(found.classes)
        and "data.frame" not in found.classes
        and found.classes[0] not in _PLAIN_LISTS
    )


def python_value(found: RObject, convert: Converter) -> object:
    """`convert` gives the items of a list. What has no counterpart, such as a function, is `Absent`."""
    if found.kind == "NULL":
        return None
    if found.kind in _VECTOR_KINDS:
        return _array(found) if len(found.shape) > 1 else _vector(found)
    if found.kind in ("call", "symbol"):
        return (Formula if "formula" in found.classes else str)(deparse(expression(found)))
    if found.kind not in ("list", "pairlist"):
        what = f"class {found.classes[0]!r}" if found.classes else f"type {found.kind!r}"
        return Absent(f"only R can use its object of {what}; in R, save a vector, a list or a data frame of its values")
    if "data.frame" in found.classes:
        return _frame(found, convert)
    items = [convert(item) for item in found.items]
    if not any(found.names):
        return items
    keys = [name or str(position + 1) for position, name in enumerate(found.names)]
    return NamedList(zip(keys, items)) if len(set(keys)) == len(items) else pd.Series(items, found.names, object)


def cells(found: RObject) -> Cells:
    """The elements of a vector or an array, in R's order."""
    classes = found.classes
    if "factor" in classes:
        levels = pd.Index(found.attribute("levels").strings())
        return pd.Categorical.from_codes(found.codes(), levels, ordered="ordered" in classes)
    if found.kind == "character":
        return np.array(found.texts(), dtype=object)
    if found.kind not in NUMBER_KINDS:
        return found.stored().astype(found.stored().dtype.newbyteorder("="))
    if "integer64" in classes:
        whole = found.stored().view(">i8").astype(np.int64)
        return pd.arrays.IntegerArray(whole, missing) if (missing := whole == -(2**63)).any() else whole
    if "difftime" in classes:
        return _microseconds(found, _SECONDS[found.attribute("units").string()]).view("m8[us]")
    if "Date" in classes:
        return _microseconds(found, _SECONDS["days"]).view("M8[us]")
    if "POSIXct" in classes:
        zone = [*found.attribute("tzone").strings(), ""][0]
        zone = zone if zone and zone != "UTC" and zone in _time_zones() else "UTC"
        return pd.DatetimeIndex(_microseconds(found, 1).view("M8[us]"), tz="UTC").tz_convert(zone).array
    if found.kind == "double":
        return found.numbers(-1)
    values = found.integers(-1)
    missing = values == NA_INTEGER
    if found.kind == "logical":
        return pd.arrays.BooleanArray(values != 0, missing) if missing.any() else values != 0
    return found.numbers(-1) if missing.any() else values.astype(np.int64)


@functools.cache
def _time_zones() -> set[str]:
    """pandas opens the file of a zone's name, so only these names are passed on."""
    return zoneinfo.available_timezones()


def _microseconds(found: RObject, unit_seconds: int) -> np.ndarray:
    seconds = found.numbers(-1) * unit_seconds
    return np.where(np.abs(seconds) < _MOST_SECONDS, np.round(seconds * 1e6), -(2.0**63)).astype(np.int64)


def row_index(labels: RObject) -> pd.Index:
    """Row names. Those that are whole numbers come as integers, as in the frames of `data()`."""
    source = labels.content if isinstance(labels.content, RObject) else labels
    if isinstance(source.content, range):
        return pd.RangeIndex(source.content)
    if source.kind == "integer":
        numbers = source.integers(-1)
        if len(numbers) == 2 and numbers[0] == NA_INTEGER:
            return pd.RangeIndex(1, abs(int(numbers[1])) + 1)
        return pd.Index(numbers.astype(np.int64))
    names = labels.strings()
    if names and all(name.isascii() and name.isdigit() and name[0] != "0" and len(name) < 10 for name in names):
        return pd.Index(np.array(list(map(int, names))))
    return pd.Index(names)


def _vector(found: RObject) -> object:
    values, names = cells(found), found.labels(0)
    if names:
        return pd.Series(values, names.strings(), copy=False)
    if isinstance(values, np.ndarray) and values.dtype.kind not in "mM":
        return values.tolist()[0] if len(values) == 1 else values
    return pd.Series(values, pd.RangeIndex(1, len(values) + 1), copy=False)


def _array(found: RObject) -> object:
    values = cells(found)
    values = found.numbers() if isinstance(values, pd.arrays.BooleanArray) else np.asarray(values)
    values = values.reshape(found.shape, order="F")
    names = [found.labels(axis).strings() or None for axis in range(values.ndim)]
    if not any(names):
        return values
    if values.ndim > 2:
        return LabelledArray.of(values, names)
    index = row_index(found.labels(0)) if names[0] else pd.RangeIndex(1, len(values) + 1)
    return pd.DataFrame(values, index, names[1], copy=False)


def _frame(found: RObject, convert: Converter) -> pd.DataFrame:
    index = row_index(found.attribute("row.names")) if found.attribute("row.names") else pd.RangeIndex(1, 1)
    columns = list(_columns(found, "", len(index), convert))
    frame = pd.DataFrame({j: values for j, (_, values) in enumerate(columns)}, index, copy=False)
    frame.columns = pd.Index([name for name, _ in columns])
    return frame


def _columns(frame: RObject, prefix: str, n_rows: int, convert: Converter) -> Iterator[tuple[str, Cells]]:
    """A matrix or a frame within the frame is spread, as R prints it."""
    if len(frame.names) != len(frame.items):
        raise Malformed("a data frame has columns without names")
    for name, column in frame.pairs():
        if "data.frame" in column.classes:
            yield from _columns(column, f"{prefix}{name}.", n_rows, convert)
            continue
        if "POSIXlt" in column.classes:
            raise ValueError(f"the column {name!r} is a POSIXlt; in R, convert it with as.POSIXct()")
        if column.shape[0] != n_rows or (not n_rows and np.prod(column.shape[1:]) > 10_000):
            raise Malformed(f"the column {name!r} has {column.shape[0]} values for {n_rows} rows")
        if column.kind == "list":
            values: Cells = np.fromiter(map(convert, column.items), dtype=object, count=len(column))
        else:
            values = cells(column)
        if len(values) == n_rows:
            yield prefix + name, values
            continue
        parts = column.labels(1).strings() if len(column.shape) == 2 else []
        for j in range(len(values) // n_rows):
            yield f"{prefix}{name}.{parts[j] if parts and parts[j] else j + 1}", values[j * n_rows : (j + 1) * n_rows]
