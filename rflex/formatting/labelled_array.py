"""R's array with its `dimnames` and attributes, where a pandas object would invent row labels or lack dimensions."""

from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from rflex.formatting.numbers import as_character
from rflex.formatting.printing import array_text, matrix_text, r_text
from rflex.hints import RowResult
from rflex.numerics.aligned import aligned


class LabelledArray(np.ndarray):
    """An array that prints as in R, with a list of labels, or None, for each dimension in `dimnames`.

    In a matrix, `p["yes"]` is a column, and a choice of rows keeps the column names. All else that is computed or cut
    from it is a plain array.
    """

    dimnames: list[list[str] | None] | None = None
    attrs: Mapping[str, object] = MappingProxyType({})

    @classmethod
    def of(cls, values: np.ndarray, dimnames: Sequence[Sequence[str] | None]) -> Self:
        array = aligned(values).view(cls)  # now, since a later copy would lose the labels
        array.dimnames = [None if names is None else list(names) for names in dimnames]
        return array

    def stored_fields(self) -> dict[str, object]:
        return {"values": np.asarray(self), "dimnames": self.dimnames or [None] * self.ndim, "attrs": dict(self.attrs)}

    @classmethod
    def from_stored(cls, values: np.ndarray, dimnames: list[list[str] | None], attrs: dict[str, object]) -> np.ndarray:
        return with_attributes(cls.of(values, dimnames), attrs)

    def __getitem__(self, key: Any) -> Any:
        names = column_names(self)
        part = np.asarray(self)[self._by_position(key)]
        is_rows = names and not isinstance(key, tuple) and not _is_names(key) and np.ndim(part) == 2
        return LabelledArray.of(part, [None, names]) if is_rows else part

    def __setitem__(self, key: Any, value: Any) -> None:
        np.asarray(self)[self._by_position(key)] = value

    def _by_position(self, key: Any) -> Any:
        rows, wanted = key if isinstance(key, tuple) and len(key) == 2 else (slice(None), key)
        if not _is_names(wanted):
            return key
        names = column_names(self) or []
        for name in [wanted] if isinstance(wanted, str) else wanted:
            if name not in names:
                raise KeyError(f"no column {name!r}; the column names are {names}")
        return rows, names.index(wanted) if isinstance(wanted, str) else list(map(names.index, wanted))

    def __array_wrap__(self, array: np.ndarray, context: object = None, return_scalar: bool = False) -> Any:
        return np.asarray(array)[()]

    def copy(self, order: Literal["K", "A", "C", "F"] | None = "C") -> Self:
        duplicate = super().copy(order)
        vars(duplicate).update(vars(self))
        return duplicate

    def __copy__(self) -> Self:
        return self.copy("K")

    def __deepcopy__(self, memo: object) -> Self:
        return self.copy("K")

    def __reduce__(self) -> tuple[object, ...]:
        if self.dimnames is None:
            return np.array, (np.asarray(self),)
        return type(self).of, (np.asarray(self), self.dimnames), vars(self)

    def __setstate__(self, state: Any) -> None:
        vars(self).update(state)

    def r_text(self, digits: int = 7) -> str:
        values = np.asarray(self)
        if not self.dimnames or self.ndim < 2:
            return r_text(values, digits)
        if self.ndim == 2:
            return matrix_text(values, self.dimnames[0], self.dimnames[1], digits=digits)
        return array_text(values, self.dimnames, digits=digits)

    def __repr__(self) -> str:
        return self.r_text()

    def __str__(self) -> str:
        return self.r_text()


def _is_names(key: object) -> bool:
    return isinstance(key, str) or (isinstance(key, list) and bool(key) and isinstance(key[0], str))


def with_column_names(values: np.ndarray, columns: Iterable[object] | None) -> np.ndarray:
    """A matrix whose rows have no labels. Columns that are merely numbered need none either."""
    if columns is None or isinstance(columns, range):
        return values
    return LabelledArray.of(values, [None, [name if type(name) is str else as_character(name) for name in columns]])


def column_names(matrix: object) -> list[str] | None:
    """Those of a DataFrame or of a labelled matrix."""
    if isinstance(matrix, LabelledArray):
        return matrix.dimnames[1] if matrix.dimnames and matrix.ndim == 2 else None
    return list(map(str, matrix.columns)) if isinstance(matrix, pd.DataFrame) else None


def is_named_matrix(x: object) -> bool:
    return isinstance(x, LabelledArray) and column_names(x) is not None


def with_attributes(result: Any, attributes: Mapping[str, object]) -> RowResult:
    """R's attributes, in `attrs`. What is not a Series or a DataFrame has each as a plain attribute too."""
    if isinstance(result, pd.Series | pd.DataFrame):
        result.attrs.update(attributes)
        return result
    if type(result) is np.ndarray:
        result = LabelledArray.of(result, [None] * result.ndim)
    result.attrs = {**getattr(result, "attrs", {}), **attributes}
    for name, value in attributes.items():
        setattr(result, name.replace(".", "_").replace(":", "_"), value)
    return result
