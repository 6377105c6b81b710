"""The values of Python, numpy and pandas as records of plainer ones, so that a file needs no library's own layout."""

import datetime
import struct
import sys
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

Record = tuple[str, dict[str, object]]


def describe(value: Any) -> Record | None:
    """The tag and the fields from which `BUILDERS` makes the value again; None for a kind that is not stored."""
    match value:
        case np.generic() if value.dtype.kind in "biuU" or value.dtype.char in "efd":
            return "scalar", {"value": value.item(), "dtype": value.dtype.str}
        case float():  # JSON has no NaN, and the bits tell R's NaN from its NA
            return "float", {"bits": struct.pack(">d", value).hex()}
        case tuple() | set() | frozenset() if type(value) in (tuple, set, frozenset):
            return type(value).__name__, {"items": list(value)}
        case dict():
            return "dict", {"keys": list(value), "values": list(value.values())}
        case range() | pd.RangeIndex():
            bounds: dict[str, object] = {"start": value.start, "stop": value.stop, "step": value.step}
            return ("range", bounds) if isinstance(value, range) else ("index.range", bounds | {"name": value.name})
        case np.ndarray() if value.dtype == object:
            return "objects", {"items": value.ravel().tolist(), "shape": list(value.shape)}
        case pd.Index() | pd.Series() | pd.DataFrame() | pd.api.extensions.ExtensionArray():
            return _describe_pandas(value)
    return _describe_label(value) or _describe_function(value)


def _describe_pandas(value: Any) -> Record:
    match value:
        # An index remembers the labels of rows that were cut from it, and those must not be saved.
        case pd.MultiIndex():
            return "index.multi", {"levels": [value.get_level_values(k) for k in range(value.nlevels)]}
        case pd.CategoricalIndex():
            return "index", {"values": value.array.remove_unused_categories(), "name": value.name}
        case pd.Index():
            return "index", {"values": _values_of(value), "name": value.name}
        case pd.Series():
            fields = {"values": _values_of(value), "name": value.name}
            return "series", fields | {"index": value.index, "attrs": value.attrs}
        case pd.DataFrame():
            fields = {"values": [_values_of(column) for _, column in value.items()], "columns": value.columns}
            return "table", fields | {"index": value.index, "attrs": value.attrs}
        case pd.Categorical():
            return "categorical", {"codes": value.codes, "categories": value.categories, "ordered": bool(value.ordered)}
        case pd.arrays.DatetimeArray() if value.tz is not None:
            return "times", {"utc": value.tz_convert(None).to_numpy(), "zone": _zone_name(value.tz)}
    if pd.api.types.is_string_dtype(value.dtype):
        return "strings", {"items": value.to_numpy(object, na_value=None).tolist()}
    return "nullable", {"items": value.to_numpy(object).tolist()}


def _values_of(column: pd.Index | pd.Series) -> object:
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _describe_label(value: Any) -> Record | None:
    """What else people use as a row label or a category."""
    if value is pd.NA or value is pd.NaT:
        return "missing", {"is_time": value is pd.NaT}
    match value:
        case datetime.datetime():
            return "time", {"text": value.isoformat(), "zone": value.tzinfo and _zone_name(value.tzinfo)}
        case datetime.date():
            return "date", {"text": value.isoformat()}
        case datetime.time():
            return "time_of_day", {"text": value.isoformat()}
        case datetime.timedelta():
            return "duration", {"nanoseconds": pd.Timedelta(value).value}
        case pd.Period():
            return "period", {"ordinal": value.ordinal, "freq": value.freqstr}
        case pd.Interval():
            return "interval", {"left": value.left, "right": value.right, "closed": value.closed}
        case Decimal():
            return "decimal", {"text": str(value)}
        case bytes():
            return "bytes", {"text": value.hex()}
    return None


def _zone_name(zone: datetime.tzinfo) -> str:
    """A zone without a portable name is stored as UTC, which keeps the instants."""
    fixed = datetime.timezone(zone.utcoffset(None)) if isinstance(zone, datetime.timezone) else datetime.UTC
    return getattr(zone, "key", None) or getattr(zone, "zone", None) or str(fixed)


def _describe_function(value: object) -> Record | None:
    name = getattr(value, "__name__", "")
    return ("function", {"name": name}) if _is_option(name) and _option_function(name) is value else None


def _is_option(name: str) -> bool:
    """Whether an export serves as a value of `family=` or `na_action=`. A file can name no other function."""
    package = sys.modules["rflex"]
    return name in package.__all__ and (
        name.startswith("na_") or getattr(package, name).__module__.startswith("rflex.families.")
    )


def _option_function(name: str) -> object:
    if not _is_option(name):
        raise KeyError(name)
    return getattr(sys.modules["rflex"], name)


def _objects(items: list[object], shape: list[int]) -> np.ndarray:
    return np.fromiter(items, object, len(items)).reshape(shape)


def _series(values: Any, name: object, index: pd.Index, attrs: dict[str, object]) -> pd.Series:
    series = pd.Series(values, index, name=name, copy=False)
    series.attrs = attrs
    return series


def _table(values: list[object], columns: pd.Index, index: pd.Index, attrs: dict[str, object]) -> pd.DataFrame:
    table = pd.DataFrame(dict(enumerate(values)), pd.RangeIndex(len(index)))
    table.index, table.columns, table.attrs = index, columns, attrs
    return table


BUILDERS: dict[str, Callable[..., object]] = {
    "scalar": lambda value, dtype: np.dtype(dtype).type(value),
    "float": lambda bits: struct.unpack(">d", bytes.fromhex(bits))[0],
    "tuple": lambda items: tuple(items),
    "set": lambda items: set(items),
    "frozenset": lambda items: frozenset(items),
    "dict": lambda keys, values: dict(zip(keys, values, strict=True)),
    "range": lambda start, stop, step: range(start, stop, step),
    "objects": _objects,
    "index": lambda values, name: pd.Index(values, values.dtype, name=name, tupleize_cols=False),
    "index.range": lambda start, stop, step, name: pd.RangeIndex(start, stop, step, name=name),
    "index.multi": lambda levels: pd.MultiIndex.from_arrays(levels),
    "series": _series,
    "table": _table,
    "categorical": lambda codes, categories, ordered: pd.Categorical.from_codes(codes, categories, ordered),
    "times": lambda utc, zone: pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).array,
    "strings": lambda items: pd.Series(items).values,
    "nullable": lambda items: pd.array(items),
    "missing": lambda is_time: pd.NaT if is_time else pd.NA,
    "time": lambda text, zone: pd.Timestamp(text).tz_convert(zone) if zone else pd.Timestamp(text),
    "date": lambda text: datetime.date.fromisoformat(text),
    "time_of_day": lambda text: datetime.time.fromisoformat(text),
    "duration": lambda nanoseconds: pd.Timedelta(nanoseconds),
    "period": lambda ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    "interval": lambda left, right, closed: pd.Interval(left, right, closed),
    "decimal": lambda text: Decimal(text),
    "bytes": lambda text: bytes.fromhex(text),
    "function": _option_function,
}
