"""One variable as the models see it."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.columns._columns import count_codes, look_up_codes
from rflex.formatting.collation import sort_key
from rflex.formatting.numbers import as_category, as_character as level_label
from rflex.hints import RowChoice

MISSING_CODE = -1
UNSEEN_CODE = -2
_FEW_CATEGORIES = 256
EXACT_LIMIT = 2.0**53  # from here on, doubles skip integers


class ColumnType(NamedTuple):
    """What is known of a variable apart from its rows."""

    kind: str  # "numeric", "logical" or "factor"
    levels: tuple[str, ...] = ()
    ordered: bool = False
    categories: tuple[object, ...] = ()  # the user's own values of the levels, where they are not strings
    names: tuple[str, ...] = ()  # of a matrix's columns; "" for one without a name
    is_text: bool = False  # a factor that came as plain strings
    is_integer: bool = False

    def column_names(self, name: str, separator: str = "") -> list[str]:
        """R's names for the columns of a matrix called `name`; for a vector, just `name`."""
        return [f"{name}{separator}{own or j + 1}" for j, own in enumerate(self.names)] or [name]


NUMERIC = ColumnType("numeric")
INTEGER = ColumnType("numeric", is_integer=True)
ORDINAL = ColumnType("numeric", ordered=True)  # numbers, or the codes of levels that a file of R's does not list
LOGICAL = ColumnType("logical", ("FALSE", "TRUE"))


class Column:
    """A named variable. Its `values` may be read-only.

    | kind    | values                                                                    |
    |---------|---------------------------------------------------------------------------|
    | numeric | contiguous float64 with NaN for NA; n by k for a matrix such as `cbind()` |
    | logical | float64 0, 1 and NaN                                                      |
    | factor  | int32 codes from 0, with -1 for NA                                        |
    """

    __slots__ = ("name", "type", "values")

    def __init__(self, values: np.ndarray, type: ColumnType = NUMERIC, name: str = "") -> None:
        self.values = values
        self.type = type
        self.name = name

    def stored_fields(self) -> dict[str, object]:
        return {"values": self.values, "type": self.type, "name": self.name}

    def __len__(self) -> int:
        return len(self.values)

    @property
    def is_factor(self) -> bool:
        return self.type.kind == "factor"

    @property
    def levels(self) -> tuple[str, ...]:
        return self.type.levels

    @property
    def codes(self) -> np.ndarray:
        """The int32 codes of a factor or a logical."""
        return self.values if self.is_factor else np.nan_to_num(self.values, nan=MISSING_CODE).astype(np.int32)

    def numbers(self) -> np.ndarray:
        """R's `as.numeric`: a factor gives its codes from 1, and NA is NaN."""
        return np.where(self.values < 0, np.nan, self.values + 1.0) if self.is_factor else self.values

    def missing(self) -> np.ndarray:
        """Whether each row holds an NA."""
        if self.is_factor:
            return self.values == MISSING_CODE
        return np.isnan(self.values) if self.values.ndim == 1 else np.isnan(self.values).any(axis=1)

    def take(self, rows: RowChoice) -> "Column":
        return Column(self.values[rows], self.type, self.name)

    def to_pandas(self) -> np.ndarray | pd.api.extensions.ExtensionArray:
        """The values as a user would hold them: a Categorical for a factor, and otherwise an array."""
        if self.is_factor:
            return categorical(self.values, self.type)
        if self.type.kind == "logical":
            return pd.array(self.values).astype("boolean") if self.missing().any() else self.values.astype(bool)
        return self.values.astype(np.int64) if self.type.is_integer and np.isfinite(self.values).all() else self.values

    def as_factor(self) -> "Column":
        """R's `as.factor`: a factor stays as it is, and anything else gets its sorted distinct values as levels."""
        if self.is_factor:
            return self.with_levels(sorted(self.used_levels(), key=sort_key)) if self.type.is_text else self
        if self.values.ndim > 1:
            raise ValueError("a matrix cannot be made a factor")
        codes, distinct = pd.factorize(self.values, sort=True)
        if self.type.is_integer and (np.abs(distinct) >= EXACT_LIMIT).any():
            raise ValueError(f"{self.name!r} has integers too large to be exact as numbers; use astype('category')")
        as_given: Callable[[float], object] = (
            bool if self.type.kind == "logical" else int if self.type.is_integer else as_category
        )
        values = [as_given(value) if math.isfinite(value) else value for value in distinct.tolist()]
        # Numbers that agree to 15 digits share a level.
        labels = list(map(level_label, values))
        categories = dict(zip(labels, values))
        kind = ColumnType("factor", tuple(categories), categories=tuple(categories.values()))
        codes = recode(codes, labels, kind.levels) if len(categories) < len(labels) else codes.astype(np.int32)
        return Column(codes, kind, self.name)

    def used_levels(self) -> list[str]:
        counts = count_codes(self.values, len(self.levels))
        return [level for level, count in zip(self.levels, counts.tolist()) if count]

    def with_levels(self, levels: Sequence[str]) -> "Column":
        """The factor on other levels, matched by label. Values that are not among them become NA."""
        if tuple(levels) == self.levels:
            return self
        category_of = dict(zip(self.levels, self.type.categories))
        categories = tuple(map(category_of.get, levels)) if category_of.keys() >= set(levels) else ()
        kind = self.type._replace(levels=tuple(levels), categories=categories)
        return Column(recode(self.values, self.levels, levels), kind, self.name)


def side_by_side(columns: Sequence[Column], n_rows: int) -> np.ndarray:
    """Their `numbers` as a new matrix, in Fortran order."""
    vectors: list[np.ndarray] = []
    for column in columns:
        numbers = column.values if column.type.kind == "numeric" else column.numbers()
        vectors.extend(numbers.T if numbers.ndim > 1 else [numbers])
    return np.array(vectors).reshape(len(vectors), n_rows).T


def categorical(codes: np.ndarray, kind: ColumnType) -> pd.Categorical:
    """Codes from 0 as a Categorical of the user's own categories, so that predicted classes compare with the data."""
    return categorical_of(codes, kind.categories or kind.levels, kind.ordered)


def ordinal_numbers(column: Column, name: str) -> Column:
    """New values of an `ORDINAL` variable."""
    if column.is_factor and not column.type.ordered:
        raise TypeError(
            f"R's file does not hold the levels of {name!r}, and the model goes by their positions; give numbers, or "
            "an ordered Categorical with all the levels of the fit in their order"
        )
    return Column(column.numbers(), ORDINAL, name)


def recode(codes: np.ndarray, labels: Sequence[str], levels: Sequence[str], absent: int = MISSING_CODE) -> np.ndarray:
    """Codes into `labels` as codes into `levels`."""
    position = {level: code for code, level in enumerate(levels)}
    table = np.array([position.get(label, absent) for label in labels] + [MISSING_CODE], dtype=np.int32)
    return look_up_codes(codes.astype(np.int32, copy=False), table)


def categorical_of(codes: np.ndarray, categories: Sequence[object], ordered: bool) -> pd.Categorical:
    """Codes from 0, with -1 for NA, as a Categorical."""
    make = _remembered_dtype if len(categories) <= _FEW_CATEGORIES else _dtype
    return pd.Categorical.from_codes(codes, dtype=make(ordered, *categories))


def _dtype(ordered: bool, *categories: object) -> pd.CategoricalDtype:
    kinds = set(map(type, categories))
    is_mixed = len(kinds) > 1 and kinds != {int, float}
    return pd.CategoricalDtype(pd.Index(categories, dtype=object) if is_mixed else list(categories), ordered)


# Making the dtype is most of the time of a small factor or of one predicted class.
_remembered_dtype = functools.lru_cache(maxsize=64, typed=True)(_dtype)
