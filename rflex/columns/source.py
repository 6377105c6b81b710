"""A user's table, in whatever form, as columns by name."""

import hashlib
import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rflex.columns.column import Column
from rflex.columns.reading import labels_in, library_of, read_column, refuse_partitioned
from rflex.formatting.labelled_array import is_named_matrix
from rflex.hints import Table, Vector

ACCEPTED = "a pandas, polars or pyarrow data frame, a dict of columns or a list of dicts"

# The public way builds a Series for each column, which would be most of a small fit's time.
_column_at = getattr(pd.DataFrame, "_get_column_array", lambda frame, position: frame.iloc[:, position])


class Source:
    """Columns that are read when they are first asked for. `index` is None until something supplies row labels."""

    def __init__(
        self,
        names: Iterable[str] = (),
        fetch: Callable[[int], Any] = [].__getitem__,
        n_rows: int | None = None,
        index: pd.Index | None = None,
    ) -> None:
        self.names = tuple(names)
        self.positions = dict(zip(self.names, range(len(self.names))))
        self.has_repeats = len(self.positions) < len(self.names)
        self.fetch = fetch
        self.n_rows = n_rows
        self.index = index
        self.has_names = True
        self.is_given = True
        self.is_numbered = False  # a frame whose column labels are integers

    def raw(self, name: str) -> Any:
        if self.has_repeats and self.names.count(name) > 1:
            raise ValueError(f"the data has {self.names.count(name)} columns named {name!r}; rename or drop the copies")
        return self.fetch(self.positions[name])

    def column(self, name: str, copy: bool) -> Column:
        return read_column(self.raw(name) if self.has_repeats else self.fetch(self.positions[name]), name, copy)

    def fingerprint(self, names: Iterable[str]) -> bytes:
        """It is the same for two tables only if their rows have the same labels and values in these columns."""
        digest = hashlib.blake2b(digest_size=16)
        if self.index is not None:
            digest.update(pd.util.hash_pandas_object(self.index).to_numpy().tobytes())
        for name in names:
            column = self.column(name, copy=False)
            digest.update(repr((name, column.levels)).encode() + column.values.tobytes())
        return digest.digest()

    def renamed(self, names: Sequence[str]) -> "Source":
        return Source(names, self.fetch, self.n_rows, self.index)

    def align(self, values: object, name: str) -> None:
        """Refuse a Series with one value for each row but other labels, since position and label would disagree."""
        if not isinstance(values, pd.Series | pd.DataFrame) or self.n_rows not in (None, len(values)):
            return
        if self.index is None:
            self.index = values.index
        elif len(values) == len(self.index) and not same_labels(values.index, self.index):
            raise ValueError(
                f"{name!r} has another index than the data; "
                "match rows by position with .to_numpy(), or by label with .reindex(data.index)"
            )


def same_labels(first: pd.Index, second: pd.Index) -> bool:
    """Row names are text in R, so the labels 1 and "1" are one."""
    return first.equals(second) or (
        first.dtype != second.dtype and all(map(str.__eq__, map(str, first), map(str, second)))
    )


def is_reordered(first: pd.Index, second: pd.Index) -> bool:
    """Whether they hold the same labels in different orders. Unrelated labels leave position as the only reading."""
    return not first.equals(second) and bool(first.isin(second).all() and second.isin(first).all())


def read_table(data: Any, argument: str = "data") -> Source:
    """A table with named columns. A Series or a dict of scalars is one row."""
    if data is None:
        source = Source()
        source.is_given = False
        return source
    if isinstance(data, pd.DataFrame):
        labels, index = labels_in(data.columns), data.index
        kinds = set(map(type, labels))
        source = Source(labels if kinds == {str} else map(str, labels), partial(_column_at, data), len(index), index)
        source.is_numbered = kinds <= {int}
        source.has_names = not source.is_numbered or labels != list(range(len(labels)))
        return source
    if isinstance(data, pd.Series):
        cells = data.tolist()
        index = None if data.name is None else pd.Index([data.name])
        return Source(list(map(str, data.index)), lambda j: [cells[j]], 1, index)
    if isinstance(data, Mapping):
        return _read_mapping(data, argument)
    if _is_rows(data):
        return _read_rows(data, argument)
    if is_named_matrix(data):
        return Source(data.dimnames[1], np.asarray(data).T.__getitem__, len(data))
    if isinstance(data, np.ndarray) and data.dtype.names:
        fields = data.dtype.names
        return Source(fields, lambda j: data[fields[j]], len(data))
    if library_of(data) == "polars" and hasattr(data, "to_series"):
        return Source(data.columns, data.to_series, len(data))
    refuse_partitioned(data, argument)
    if not isinstance(data, np.ndarray | str | list | tuple):
        import narwhals

        frame = narwhals.from_native(data, eager_only=True, pass_through=True)
        if isinstance(frame, narwhals.DataFrame):
            if library_of(data) != "pyarrow":
                return read_table(frame.to_pandas())
            names = frame.columns
            return Source(names, lambda j: frame.get_column(names[j]).to_native(), len(frame))
    advice = "; read the file first, with pandas.read_csv or the like" if isinstance(data, str) else ""
    advice = "; call .collect() first" if hasattr(data, "collect") else advice
    raise TypeError(f"{argument} must be {ACCEPTED}; got a {type(data).__name__}{advice}")


def _read_mapping(data: Mapping[str, Any], argument: str) -> Source:
    columns = [[value] if _is_scalar(value) else value for value in data.values()]
    lengths = {str(name): len(column) for name, column in zip(data, columns)}
    n_rows = next((length for length in lengths.values() if length != 1), 1 if columns else 0)
    if odd := [name for name, length in lengths.items() if length not in (1, n_rows)]:
        raise ValueError(f"{argument} must be {ACCEPTED} of one length; {odd[0]!r} has {lengths[odd[0]]}, not {n_rows}")
    source = Source(list(map(str, data)), lambda j: _repeated(columns[j], n_rows), n_rows)
    for name, column in zip(source.names, columns):
        source.align(column, name)
    return source


def _is_rows(data: object) -> bool:
    return isinstance(data, list | tuple) and len(data) > 0 and isinstance(data[0], Mapping)


def _read_rows(rows: Sequence[Mapping[str, object]], argument: str) -> Source:
    """A dict for each row, as JSON has them. A key that only some rows have is NA in the others."""
    if not all(issubclass(kind, Mapping) for kind in set(map(type, rows))):
        raise TypeError(f"{argument} starts with a dict, so each of its items must be a dict, which is one row")
    keys = list(dict.fromkeys(itertools.chain.from_iterable(rows)))

    def fetch(j: int) -> np.ndarray:
        key = keys[j]
        return np.fromiter([row.get(key) for row in rows], dtype=object, count=len(rows))

    return Source(list(map(str, keys)), fetch, len(rows))


def _is_scalar(value: object) -> bool:
    return isinstance(value, str) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0


def _repeated(column: Vector, n_rows: int) -> Vector:
    return column if len(column) == n_rows else read_column(column, "").take(np.zeros(n_rows, dtype=int)).to_pandas()


def is_frame(data: object) -> bool:
    return isinstance(data, Mapping) or hasattr(type(data), "columns")


def is_table(data: object) -> bool:
    is_records = (isinstance(data, np.ndarray) and bool(data.dtype.names)) or _is_rows(data)
    return is_records or is_named_matrix(data) or is_frame(data)


def table_like(original: object, columns: Mapping[str, np.ndarray | pd.Categorical]) -> Table:
    """Arrays and Categoricals as a table without row labels: of polars or pyarrow if `original` is, or else a dict."""
    if library_of(original) == "pyarrow":
        import pyarrow as pa

        return pa.table({name: pa.array(values, from_pandas=True) for name, values in columns.items()})
    if library_of(original) != "polars":
        return dict(columns)
    import polars as pl

    def series(values: np.ndarray | pd.Categorical) -> pl.Series:
        if not isinstance(values, pd.Categorical):
            return pl.Series(values if values.dtype.kind in "fiub" and type(values) is np.ndarray else _cells(values))
        factor = read_column(values, "")
        return pl.Series(_cells(values.rename_categories(factor.levels)), dtype=pl.Enum(factor.levels))

    return pl.DataFrame({name: series(values) for name, values in columns.items()})


def _cells(values: np.ndarray | pd.Categorical) -> list[object]:
    return np.where(pd.isna(values), np.array(None), np.asarray(values, dtype=object)).tolist()


def read_matrix(x: Any, argument: str = "x") -> Source:
    """A table, a matrix or one vector. The columns of an array are numbered from 1, and `has_names` is false."""
    if is_table(x):
        return read_table(x, argument)
    if library_of(x) == "scipy" or _is_scalar(x) and not isinstance(x, int | float):
        raise TypeError(f"{argument} must be a dense matrix, a vector, or {ACCEPTED}; got a {type(x).__name__}")
    if isinstance(x, list | tuple | int | float):
        x = np.array(x, dtype=object, ndmin=1)
    if getattr(x, "ndim", 1) > 2:
        raise TypeError(f"{argument} must be a dense matrix, a vector, or {ACCEPTED}; got {x.ndim} dimensions")
    if getattr(x, "ndim", 1) == 1:
        name = getattr(x, "name", None)
        source = Source(
            [str(name) if name else "1"], lambda j: x, len(x), x.index if isinstance(x, pd.Series) else None
        )
        source.has_names = bool(name)
        return source
    columns = x.T if isinstance(x, np.ma.MaskedArray) else np.asarray(x).T
    source = Source([str(j + 1) for j in range(len(columns))], columns.__getitem__, len(x))
    source.has_names = False
    return source
