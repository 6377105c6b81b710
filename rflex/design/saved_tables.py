"""What a saved file leaves in a table beside its data: row numbers, titles, repeated headers and totals."""

import functools
import math
import re
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from rflex.columns.column import Column
from rflex.columns.misread_text import refuse_repeated_header
from rflex.columns.rows import Rows
from rflex.columns.source import Source
from rflex.design.terms import Terms

# What pandas, polars, pyarrow and readr call a column without a heading.
_NO_HEADING = re.compile(r"|Unnamed: \d+(\.\d+)?|_duplicated_\d+|__index_level_\d+__|\.\.\.\d+")
_INDEX_NAMES = frozenset({"index", "level_0", "X", "X.1", "rownames", "row.names", "row_names", "row_nr"})
_SUMMARY_LABEL = re.compile(r"\W*(grand |overall )?(totals?|sum|mean|average|all)\W*", re.IGNORECASE)
_TITLE_ROWS = 20
_FEWEST_ROWS = 5
_ROUNDING = 1e-3

Sums = Mapping[str, tuple[float, int]]


def refuse_row_numbers(source: Source, terms: Terms, named: Iterable[str]) -> None:
    """Among the predictors that were taken wholesale, and not `named` in the formula."""
    # Each saving and reading adds one in front, and Arrow puts its own last.
    for name in _suspect_names(source.names[:3] + source.names[-1:]):
        has_no_heading = name not in _INDEX_NAMES
        predictors = {terms.variables[position].name for term in terms.terms for position in term}
        if name not in predictors or name in (named := set(named)):
            continue
        column = source.column(name, copy=False)
        values = column.values
        if has_no_heading:
            is_index = column.type.is_text or (column.type.kind == "numeric" and (values % 1 == 0).all())
            is_index = is_index and 2 * len(np.unique(values)) > min(len(values), 2 * _TITLE_ROWS)
        else:
            is_index = name == source.names[0] and len(predictors) > 1 and _counts_rows(column, name)
        if is_index:
            raise ValueError(
                f"the column {name!r} holds the row numbers or names that were saved with the file, and would be a "
                "predictor; read the file with index_col=0, drop the column, or name it in the formula to insist"
            )


@functools.lru_cache(maxsize=128)
def _suspect_names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name in names if name in _INDEX_NAMES or _NO_HEADING.fullmatch(name))


def _counts_rows(column: Column, name: str) -> bool:
    values = column.values
    if not column.type.is_integer or len(values) < _TITLE_ROWS:
        return False
    # An honest predictor may well be called X, so that one must be R's 1, 2, 3 and so on.
    return np.array_equal(values, np.arange(len(values)) + 1) if name == "X" else len(np.unique(values)) == len(values)


def refuse_title_rows(source: Source, wanted: Iterable[str]) -> None:
    """A line above the header was read as the header, if a name that the formula wants is in a cell below it."""
    names = source.names
    if not names or (len(names) > 1 and not _NO_HEADING.fullmatch(names[-1])):
        return
    absent = set(wanted) - source.positions.keys()
    if not absent:
        return
    columns = [np.asarray(source.fetch(j)[:_TITLE_ROWS], dtype=object).tolist() for j in range(len(names))]
    if isinstance(source.index, pd.MultiIndex):  # where pandas puts the cells that a short first line has no name for
        columns += map(list, zip(*source.index[:_TITLE_ROWS]))
    for row, cells in enumerate(zip(*columns)):
        if found := [cell for cell in cells if isinstance(cell, str) and cell in absent]:
            raise ValueError(
                f"{found[0]!r} is not a column's name but a cell in row {row + 1} of the data, so the file has a title "
                "above its header; skip those lines with skiprows= when reading it"
            )


def refuse_shifted_columns(source: Source) -> None:
    """If the rows end in a separator and the header does not, pandas moves each column under the name before it."""
    index = source.index
    if index is None or index.dtype.kind in "iuM" or index.nlevels > 1 or index.name is not None or not source.names:
        return
    last = source.fetch(len(source.names) - 1)
    is_empty = (
        isinstance(last, np.ndarray) and last.dtype.kind == "f" and np.isnan(last[:1]).all() and np.isnan(last).all()
    )
    if is_empty and len(index) > 1 and (index.dtype.kind == "f" or 2 * index.nunique() <= len(index)):
        raise ValueError(
            f"the last column, {source.names[-1]!r}, is empty and the index holds data, as when each row of a file "
            "ends in a separator and the columns shift; read the file with index_col=False, or drop that column"
        )


def refuse_header_rows(columns: Collection[Column]) -> None:
    """Beside numbers, a repeated header is refused as text. Among factors alone it would add a level to each."""
    if len(columns) > 1 and all(column.type.is_text and column.name in column.levels for column in columns):
        is_header = np.all([column.values == column.levels.index(column.name) for column in columns], axis=0)
        if 0 < is_header.sum() < len(is_header) / _FEWEST_ROWS:
            refuse_repeated_header(next(iter(columns)).name)


def refuse_total_row(
    source: Source, used: Iterable[Column], rows: Rows, positions: np.ndarray | None, sums: Sums
) -> None:
    """A first or last row in use that sums up the others. `positions` are those in `source` of the selected rows.

    `sums` has the `sum_and_count` of each column, where `source` holds only some of the rows.
    """
    numeric = (column for column in used if column.type.kind == "numeric" and column.values.ndim == 1)
    if rows.n_kept < _FEWEST_ROWS or (first := next(numeric, None)) is None:
        return
    if rows.kept is not None:
        positions = np.flatnonzero(rows.kept) if positions is None else positions[rows.kept]
    total, count = sums.get(first.name) or sum_and_count(first.values)
    others: list[Column] = []
    for row in (len(first) - 1, 0) if positions is None else (int(positions.max()), int(positions.min())):
        value = float(first.values[row])
        is_sum = _agree(value, total - value)
        if not (is_sum or _agree(value * count, total)):
            continue
        others += numeric if is_sum else ()
        if _is_called_total(source, row) or (is_sum and _are_all_sums([first, *others], row, sums)):
            label = row if source.index is None else source.index[row : row + 1].tolist()[0]
            raise ValueError(
                f"row {label!r} holds the {'totals' if is_sum else 'means'} of the other rows, and would be fitted "
                "as one of them; drop it, or read the file with skipfooter=1"
            )


def sum_and_count(values: np.ndarray) -> tuple[float, int]:
    with np.errstate(invalid="ignore"):  # censored responses hold both infinities
        if math.isfinite(total := float(np.add.reduce(values))):
            return total, len(values)
    known = values[np.isfinite(values)]
    return float(known.sum()), len(known)


def _agree(value: float, expected: float) -> bool:
    return abs(value - expected) < _ROUNDING * abs(value)


def _are_all_sums(columns: list[Column], row: int, sums: Sums) -> bool:
    """One column can add up by chance, and so can sparse counts."""
    given = [(column, value) for column in columns if math.isfinite(value := column.values[row]) and value]
    return sum(1 for column, _ in given if np.count_nonzero(column.values) >= _FEWEST_ROWS) > 1 and all(
        _agree(value, (sums.get(column.name) or sum_and_count(column.values))[0] - value) for column, value in given
    )


def _is_called_total(source: Source, row: int) -> bool:
    """By a label that no other row has, in the index or in one of the first columns."""
    labels = [source.fetch(j) for j in range(min(len(source.names), _FEWEST_ROWS))]
    for column in labels if source.index is None else [source.index, *labels]:
        cell = np.asarray(getattr(column, "iloc", column)[row : row + 1], dtype=object).flat[0]
        if isinstance(cell, str) and _SUMMARY_LABEL.fullmatch(cell):
            return np.asarray(column, dtype=object).tolist().count(cell) == 1
    return False
