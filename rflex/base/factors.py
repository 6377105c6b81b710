"""R's `factor` and `cut`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_digits, as_flag, public
from rflex.base.intervals import cut_breaks, cut_codes, cut_labels
from rflex.columns.column import categorical_of
from rflex.columns.labelled import in_label_order
from rflex.columns.large_integers import has_large_integers, read_identifiers
from rflex.columns.vectors import per_row, read_numbers, read_vector
from rflex.formatting.numbers import as_category, as_character
from rflex.hints import Data, Numbers, RowClasses, RowVector, Vector


def listed(values: object) -> list[object]:
    """One value or several, as a list of Python objects."""
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        return [values]
    return [value.item() if isinstance(value, np.generic) else value for value in values]


def in_given_order(values: object, name: str) -> list[object]:
    """`listed`, for an argument whose order matters."""
    if isinstance(values, set | frozenset):
        raise TypeError(f"{name} is a set, which has no order; give a list")
    return listed(values)


def match_key(value: Any) -> str:
    """Values match by their text, in which 100000 and 1e+05 are one."""
    is_exact_integer = type(value) is int and abs(value) < 10**15
    return as_character(float(value) if is_exact_integer else value)


def coded(x: Data, name: str, keep_unused: bool, exclude: object = ()) -> tuple[np.ndarray, list[object], bool]:
    """The codes of a vector from 0, with -1 for NA; its categories in R's order; and whether they are ordered."""
    column = read_vector(x, name)
    column = read_identifiers(x, column) if has_large_integers(column) else column
    was_factor = column.is_factor and not column.type.is_text
    column = column.as_factor()
    if was_factor and not keep_unused:
        column = column.with_levels(column.used_levels())
    categories = list(column.type.categories or column.levels)
    codes = column.values
    if excluded := set(map(match_key, listed(exclude))):
        codes, categories = _matched(codes, categories, [c for c in categories if match_key(c) not in excluded])
    return codes, categories, column.type.ordered


def _matched(codes: np.ndarray, categories: Sequence[object], levels: list[object]) -> tuple[np.ndarray, list[object]]:
    positions = {match_key(level): position for position, level in enumerate(levels)}
    if len(positions) < len(levels):
        repeated = next(level for position, level in enumerate(levels) if positions[match_key(level)] != position)
        raise ValueError(f"levels must be distinct; {repeated!r} is repeated")
    lookup = np.array([*(positions.get(match_key(category), -1) for category in categories), -1], dtype=np.int32)
    return lookup[codes], levels


def _labels_for(levels: list[object], labels: object) -> list[object]:
    """A dict, or a Series indexed by text, says which level each label is for."""
    if isinstance(labels, Mapping):
        by_key = {match_key(as_category(key)): label for key, label in labels.items()}
        if missing := [level for level in levels if match_key(level) not in by_key]:
            raise ValueError(f"labels has no value for {missing[0]!r}")
        labels = [by_key[match_key(level)] for level in levels]
    elif isinstance(labels, pd.Series) and labels.index.inferred_type == "string":
        labels = in_label_order(labels, levels, "labels")
    return [as_category(label) for label in in_given_order(labels, "labels")]


def _categorical(codes: np.ndarray, labels: Sequence[object], ordered: bool) -> pd.Categorical:
    """Levels with the same label are merged, and those labelled NA become missing."""
    distinct = [label for label in dict.fromkeys(labels) if type(label) is str or not pd.isna(label)]
    if len(distinct) < len(labels):
        positions = {label: position for position, label in enumerate(distinct)}
        codes = np.array([*(positions.get(label, -1) for label in labels), -1], dtype=np.int32)[codes]
    return categorical_of(codes, distinct, ordered)


@public
def factor(
    x: Vector,
    levels: Iterable[object] | None = None,
    labels: Iterable[object] | str | bool | None = None,
    exclude: object = (),
    ordered: bool | None = None,
) -> RowClasses:
    """A factor with R's levels: the values that occur, sorted as R sorts them.

    A Series gives a categorical Series, and anything else a Categorical.

    Parameters
    ----------
    x : vector
    levels : vector, optional
        The values to keep, in order. Others become missing.
    labels : vector, dict or str, optional
        New names for the levels, in order or by level; equal names merge levels. One string is numbered, as `L1`, `L2`.
    exclude : vector
        Values to leave out of the levels. A missing value is never a level.
    ordered : bool, optional
        By default, whether `x` is ordered.

    Returns
    -------
    Series or Categorical

    Examples
    --------
    >>> rprint(factor(["b", "A", "a", "b"]))
    [1] b A a b
    Levels: a A b
    """
    if exclude is None:
        raise NotImplementedError("exclude=None would make NA a level, which pandas cannot hold; use fillna() first")
    codes, categories, was_ordered = coded(x, "x", keep_unused=False, exclude=exclude)
    if levels is not None:
        excluded = {match_key(value) for value in listed(exclude)}
        wanted = [as_category(level) for level in in_given_order(levels, "levels") if not pd.isna(level)]
        codes, categories = _matched(codes, categories, [c for c in wanted if match_key(c) not in excluded])
    if labels is not None:
        names = _labels_for(categories, labels)
        if len(names) == 1 != len(categories):
            names = [f"{as_character(names[0])}{position}" for position in range(1, len(categories) + 1)]
        if len(names) != len(categories):
            raise ValueError(f"labels must have length 1 or {len(categories)}, the number of levels; got {len(names)}")
        categories = names
    return per_row(_categorical(codes, categories, was_ordered if ordered is None else as_flag(ordered, "ordered")), x)


@public
def cut(
    x: Vector,
    breaks: Numbers,
    labels: Iterable[object] | str | bool | None = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> RowClasses | RowVector:
    """The interval that each number lies in, as a factor with R's labels.

    A Series gives a categorical Series, and anything else a Categorical.

    Parameters
    ----------
    x : vector of numbers
    breaks : int or vector
        A number of equal intervals, or the cut points. Values outside them become missing.
    labels : vector or False, optional
        Names for the intervals. False gives their numbers, from 1, instead of a factor.
    include_lowest : bool
        Close the one open outer end.
    right : bool
        Close the intervals on the right, as `(a,b]`, or else on the left.
    dig_lab : int
        The least number of digits in the default labels.
    ordered_result : bool

    Returns
    -------
    Series or Categorical
        With `labels=False`, the intervals' numbers.

    Examples
    --------
    >>> rprint(cut([1, 5, 9], [0, 5, 10]))
    [1] (0,5]  (0,5]  (5,10]
    Levels: (0,5] (5,10]
    """
    values = read_numbers(x, "x").ravel(order="F")
    edges = cut_breaks(values, read_numbers(breaks, "breaks"))
    ends = as_flag(right, "right"), as_flag(include_lowest, "include_lowest")
    codes = cut_codes(values, edges, *ends)
    if labels is False:
        return per_row(np.where(codes < 0, np.nan, codes + 1.0) if (codes < 0).any() else codes.astype(np.int64) + 1, x)
    digits = as_digits(dig_lab, "dig_lab")
    names: Sequence[object]
    if labels is None:
        names = cut_labels(edges, *ends, digits)
    else:
        names = [as_category(label) for label in in_given_order(labels, "labels")]
    if len(names) != len(edges) - 1:
        raise ValueError(f"labels must have one entry for each of the {len(edges) - 1} intervals; got {len(names)}")
    return per_row(_categorical(codes, names, as_flag(ordered_result, "ordered_result")), x)
