"""What makes a column unfit for a model. Each error names the column, the value or row, and the cure."""

import math

import numpy as np

from rflex.columns._columns import sum_of_squares
from rflex.columns.column import Column
from rflex.columns.rows import Rows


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


def refuse_bad_weights(weights: Column, rows: Rows) -> None:
    refuse_infinite(weights, rows)
    if (negative := weights.values < 0).any():
        value = weights.values[negative][0]
        raise ValueError(f"weights must not be negative; row {row_label(rows, negative)} has {value:g}")
    if (weights.values == 0).all():
        raise ValueError("all the weights are zero")


def describe_missing(columns: list[Column]) -> str:
    return describe_counts([(column.name, int(column.missing().sum())) for column in columns])


def describe_counts(counts: list[tuple[str, int]]) -> str:
    worst = sorted((pair for pair in counts if pair[1]), key=lambda pair: -pair[1])
    listed = ", ".join(f"{name!r} has {count}" for name, count in worst[:5])
    return listed + (f", and {len(worst) - 5} more columns have some" if len(worst) > 5 else "")
