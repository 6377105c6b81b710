"""Integers that doubles cannot tell apart, such as identifiers of 18 digits."""

import numpy as np
import pandas as pd

from rflex.columns.column import EXACT_LIMIT, Column
from rflex.columns.reading import read_column


def is_large(values: np.ndarray) -> bool:
    return bool(((np.abs(values) >= EXACT_LIMIT) & np.isfinite(values)).any())


def has_large_integers(column: Column) -> bool:
    return column.type.is_integer and column.values.ndim == 1 and is_large(column.values)


def read_identifiers(values: object, rounded: Column) -> Column:
    """A factor of the exact integers, of which `rounded` is the reading as numbers."""
    listed = getattr(values, "to_pylist", None) or getattr(values, "to_list", None)
    cells = listed() if listed else np.array(values, dtype=object).ravel("F")
    exact = [None if is_missing else int(cell) for cell, is_missing in zip(cells, rounded.missing())]
    categories = sorted({cell for cell in exact if cell is not None})
    codes = {cell: code for code, cell in enumerate(categories)}
    factor = pd.Categorical.from_codes([-1 if cell is None else codes[cell] for cell in exact], pd.Index(categories))
    return read_column(factor, rounded.name)
