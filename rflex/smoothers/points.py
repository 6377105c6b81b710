"""The x, y and weights of a scatterplot smoother, as checked arrays."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.columns import checks
from rflex.columns._columns import is_clean
from rflex.columns.column import Column
from rflex.columns.reading import numeric_vector, read_column
from rflex.columns.rows import Rows
from rflex.hints import Data, Vector


class Points(NamedTuple):
    """`labels` is the index of the Series among the arguments, if any."""

    x: np.ndarray
    y: np.ndarray
    w: np.ndarray | None
    labels: pd.Index | None

    @property
    def rows(self) -> Rows:
        return Rows.of(self.labels, len(self.x))


def read_points(
    x: Data, y: Data | None, w: Vector | None = None, *, weights_name: str = "w", drops_non_finite: bool = False
) -> Points:
    """As in R, `x` alone may be two columns, a dict with x and y, or a series to smooth against 1, 2, ..."""
    if y is None:
        x, y = _split(x)
    given = {"x": x, "y": y} | ({} if w is None else {weights_name: w})
    vectors = {name: numeric_vector(values, name) for name, values in given.items()}
    n = len(vectors["x"])
    for name, vector in vectors.items():
        if len(vector) != n:
            raise ValueError(f"x has {n} values but {name} has {len(vector)}")
    if not n:
        raise ValueError("x and y have no values")
    points = Points(vectors["x"], vectors["y"], vectors.get(weights_name), _common_index(given))
    for name, vector in vectors.items():
        if not is_clean(vector):
            checks.refuse_extreme(Column(vector, name=name))
            if not drops_non_finite and (bad := ~np.isfinite(vector)).any():
                raise ValueError(
                    f"{name} has {bad.sum()} missing or infinite values, the first in row "
                    f"{checks.row_label(points.rows, bad)}; drop such rows"
                )
    if points.w is not None:
        finite = np.where(np.isinf(points.w), np.nan, points.w)
        checks.refuse_bad_weights(Column(finite, name=weights_name), points.rows)
    return points


def _split(table: Data) -> tuple[Data, Data]:
    if isinstance(table, Mapping):
        if not {"x", "y"} <= table.keys():
            raise ValueError("without y, a dict given as x needs the keys 'x' and 'y'")
        return table["x"], table["y"]
    if isinstance(table, pd.DataFrame) and table.shape[1] > 1:
        return table.iloc[:, 0], table.iloc[:, 1]
    if isinstance(table, str) or (column := read_column(table, "x", copy=False)).values.ndim == 1:
        return np.arange(1.0, len(numeric_vector(table, "x")) + 1), table
    return column.values[:, 0], column.values[:, 1]


def _common_index(given: Mapping[str, Data]) -> pd.Index | None:
    indexes = [(name, values.index) for name, values in given.items() if isinstance(values, pd.Series)]
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise ValueError(
                f"{name} has another index than {indexes[0][0]}, so position and label disagree; "
                "use .to_numpy() to pair them by position, or .reindex() to pair them by label"
            )
    return indexes[0][1] if indexes else None


def ascending(x: np.ndarray) -> np.ndarray:
    """R's `order`."""
    from rflex.numerics._sort import stable_order

    return stable_order(x)


def run_starts(ordered: np.ndarray) -> np.ndarray:
    """Whether each of some sorted values differs from the one before."""
    starts = np.empty(len(ordered), dtype=bool)
    starts[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=starts[1:])
    return starts
