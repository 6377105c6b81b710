"""What makes a column unfit for a model. Each error names the column, the value or row, and the cure."""

import math
import re
import unicodedata

import numpy as np
import pandas as pd

from rflex.design._columns import count_codes, has_negative, is_ordinary, sum_of_squares
from rflex.design.column import Column
from rflex.design.rows import Rows

# With separators, signs and units as spreadsheets save them: 1,25 and $1,200 and 12%.
_NUMBER_AS_TEXT = r"\s*[-+−(]?[$€£]?\s?(?:\d[\d,.' \xa0\u202f]*|[.,]\d+)(?:[eE][-+]?\d+)?\s?[%$€£)]?\s*"
_MOST_TEXT_LEVELS = 53


def looks_clean(column: Column) -> bool:
    """True if a column has no missing, infinite or extreme value. Nearly every column stops at this one pass."""
    if column.type.kind == "factor":
        return not has_negative(column.values)
    return is_ordinary(column.values.ravel("K"))


def row_label(rows: Rows, marked: np.ndarray) -> str:
    """The label of the first marked row."""
    first = int(np.argmax(marked.reshape(len(marked), -1).any(axis=1)))
    return repr(rows.index[first : first + 1].tolist()[0])


def refuse_infinite(column: Column, rows: Rows, role: str = "") -> None:
    if not column.is_factor and (infinite := np.isinf(column.values)).any():
        raise ValueError(
            f"{role}{column.name!r} is infinite in row {row_label(rows, infinite)}; drop or mend such rows"
        )


def refuse_extreme(column: Column) -> None:
    if column.is_factor:
        return
    finite = column.values[np.isfinite(column.values)]
    squares = sum_of_squares(finite)
    if squares == math.inf or (squares == 0 and finite.any()):
        raise ValueError(
            f"{column.name!r} has values near {np.abs(finite).max():.0e}, whose squares cannot be computed; rescale it"
        )


def refuse_misread_text(column: Column) -> None:
    """Strings that are really numbers, an identifier, or one label in two spellings would silently add levels."""
    if len(column.levels) > 10:
        _refuse_many_levels(column)
    seen: dict[str, str] = {}
    for level in column.levels:
        twin = seen.setdefault(unicodedata.normalize("NFKC", level).strip(), level)
        if twin != level:
            raise ValueError(
                f"{column.name!r} holds {twin!a} and {level!a}, which look alike but would be two levels; "
                "merge them with .str.strip().str.normalize('NFKC'), or use astype('category') to keep them apart"
            )


def _refuse_many_levels(column: Column) -> None:
    name, counts = column.name, count_codes(column.values, len(column.levels))
    distinct = np.count_nonzero(counts)
    is_number = np.array([re.fullmatch(_NUMBER_AS_TEXT, level) is not None for level in column.levels])
    if distinct > 10 and counts[is_number].sum() >= 0.9 * counts.sum():
        unread = np.isnan(pd.to_numeric(np.array(column.levels, dtype=object), errors="coerce")) & (counts > 0)
        example = f"{column.levels[unread.argmax()]!r} does not parse as one" if unread.any() else "all parse"
        raise ValueError(
            f"{name!r} holds numbers as text ({example}); convert it with pd.to_numeric(..., errors='coerce'), "
            "read the file with the right decimal= or na_values=, or use astype('category') if it is a factor"
        )
    if distinct > _MOST_TEXT_LEVELS and distinct > len(column) / 2:
        raise ValueError(
            f"{name!r} has {distinct} distinct strings in {len(column)} rows, like an identifier; "
            f"leave it out with '- {name}' in the formula, or use astype('category') to insist"
        )


def refuse_bad_weights(weights: Column, rows: Rows) -> None:
    refuse_infinite(weights, rows)
    if (negative := weights.values < 0).any():
        value = weights.values[negative][0]
        raise ValueError(f"weights must not be negative; row {row_label(rows, negative)} has {value:g}")
    if (weights.values == 0).all():
        raise ValueError("all the weights are zero")


def describe_missing(columns: list[Column]) -> str:
    counts = [(column.name, int(column.missing().sum())) for column in columns]
    worst = sorted((pair for pair in counts if pair[1]), key=lambda pair: -pair[1])
    listed = ", ".join(f"{name!r} has {count}" for name, count in worst[:5])
    return listed + (f", and {len(worst) - 5} more columns have some" if len(worst) > 5 else "")
