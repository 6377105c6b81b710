"""Classes as indicator columns, and back."""

import numpy as np
import pandas as pd

from rflex.arguments import public
from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.columns.column import MISSING_CODE
from rflex.columns.rows import labelled
from rflex.columns.vectors import read_numbers, read_vector
from rflex.hints import RowMatrix, Vector
from rflex.numerics.memory import require_memory


def indicators(codes: np.ndarray, n_levels: int) -> np.ndarray:
    require_memory(9 * len(codes) * n_levels, f"the indicators of {n_levels:,} classes on {len(codes):,} rows")
    return (codes == np.arange(n_levels, dtype=np.int32)[:, None]).astype(np.float64).T


def chosen_classes(outputs: np.ndarray) -> np.ndarray:
    """Codes from 0, with -1 for a missing row. Several outputs go through R's `max.col`, which draws for near ties."""
    from rflex.base._choice import largest_columns

    if outputs.shape[1] == 1:
        return np.where(np.isnan(outputs[:, 0]), MISSING_CODE, outputs[:, 0] > 0.5).astype(np.int32)
    with borrowed_stream() as stream:
        return largest_columns(outputs, stream)


@public
def class_ind(cl: Vector) -> RowMatrix:
    """The indicator matrix of a factor, with a column for each level. A missing value gives a row of zeros.

    Parameters
    ----------
    cl : vector

    Returns
    -------
    DataFrame or ndarray

    Examples
    --------
    >>> class_ind(["b", "a", "b"])["b"].tolist()
    [1.0, 0.0, 1.0]
    """
    factor = read_vector(cl, "cl").as_factor()
    index = cl.index if isinstance(cl, pd.Series) else None
    return labelled(indicators(factor.values, len(factor.levels)), index, list(factor.levels))


@public
def which_is_max(x: Vector) -> int:
    """The position of the largest value, counted from 1 as in R. A tie is broken by a draw from R's stream.

    Parameters
    ----------
    x : vector of numbers

    Returns
    -------
    int

    Examples
    --------
    >>> which_is_max([2, 7, 1])
    2
    """
    values = read_numbers(x, "x").ravel(order="F")
    if not len(values) or np.isnan(values).any():
        raise ValueError("x must have at least one value, and no missing values")
    largest = np.flatnonzero(values == values.max())
    if len(largest) > 1:
        with borrowed_stream() as stream:
            largest = largest[sample_positions(stream, len(largest), 1)]
    return int(largest[0]) + 1
