"""R's `sample`."""

import numbers
from collections.abc import Mapping, Set
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, as_number, public
from rflex.base._sample import alias_positions, uniform_positions, weighted_positions
from rflex.base._stream import RandomStream
from rflex.base.random import borrowed_stream
from rflex.columns.source import is_frame, is_reordered
from rflex.columns.vectors import read_numbers
from rflex.hints import Vector
from rflex.numerics.memory import require_memory

_HASHED_POPULATION = 10**7
_LARGEST_POPULATION = 4.5e15
_ALIAS_ITEMS = 200


def sample_positions(
    stream: RandomStream, n: int, size: int | None = None, replace: bool = False, prob: np.ndarray | None = None
) -> np.ndarray:
    """R's `sample.int(n, size, replace, prob) - 1`, from the given stream."""
    size = n if size is None else size
    if size > n and not replace:
        raise ValueError(f"cannot take a sample of {size} from {n} values unless replace=True")
    if size and not n:
        raise ValueError("x is empty, so there is nothing to sample")
    require_memory(24 * size, f"size={size}")
    if prob is not None:
        shares = _shares(prob, n, 1 if replace else max(1, size))
        if replace and n > _ALIAS_ITEMS and np.count_nonzero(n * shares > 0.1) > _ALIAS_ITEMS:
            return alias_positions(stream, shares, size)
        return weighted_positions(stream, shares, size, replace)
    if replace or n <= _HASHED_POPULATION or size > n / 2:
        return uniform_positions(stream, n, size, replace)
    # R discards repeats here. Drawing only as many as are missing never goes past where it stops.
    chosen = np.empty(0, dtype=np.int64)
    while len(chosen) < size:
        chosen = pd.unique(np.concatenate([chosen, uniform_positions(stream, n, size - len(chosen), True)]))
    return chosen


def _shares(prob: np.ndarray, n: int, n_needed: int) -> np.ndarray:
    if len(prob) != n:
        raise ValueError(f"prob must have one entry for each of the {n} values; got {len(prob)}")
    valid = (prob >= 0) & (prob < np.inf)
    if not valid.all():
        raise ValueError(f"prob must be finite and not negative or missing; got {prob[~valid][0]}")
    if (n_positive := np.count_nonzero(prob)) < n_needed:
        raise ValueError(f"prob has {n_positive} positive entries, and the sample needs {n_needed}")
    # In order and in double, as R adds them.
    return prob / prob.cumsum()[-1]


def _population(x: Any) -> np.ndarray | pd.Categorical | range:
    if type(x) is range:
        return x
    if isinstance(x, pd.RangeIndex):
        return range(x.start, x.stop, x.step)
    if isinstance(x, pd.Categorical):
        return x
    if isinstance(x, numbers.Number):
        raise TypeError(
            f"sample() takes the values to draw from, not the bare number {x}: "
            f"use sample(d.index) for rows of a frame, or sample(range(1, {x} + 1)) for R's numbers from 1"
        )
    if isinstance(x, Mapping | Set) or is_frame(x):
        advice = "use sample(d.index) for its rows" if hasattr(x, "columns") else "make it a list first"
        raise TypeError(f"x must be a vector, not a {type(x).__name__}; {advice}")
    if isinstance(getattr(x, "dtype", None), pd.CategoricalDtype):
        return x.array
    if isinstance(x, list | tuple) and not all(isinstance(item, numbers.Number | np.bool_) for item in x):
        return np.fromiter(x, dtype=object, count=len(x))
    return np.asarray(x).ravel(order="F")


def _is_misaligned(x: Vector, labels: pd.Index) -> bool:
    if isinstance(x, pd.Series):
        return not x.index.equals(labels)
    if isinstance(x, pd.Index):
        return is_reordered(x, labels)
    # Row numbers say nothing of plain values, but the labels that `value_counts` gives do.
    has_row_numbers = labels.name is None and labels.dtype.kind in "iu"
    return not (has_row_numbers or isinstance(x, range)) and is_reordered(pd.Index(pd.Series(_population(x))), labels)


@public
def sample(
    x: Vector, size: float | None = None, replace: bool = False, prob: Vector | None = None
) -> np.ndarray | pd.Categorical:
    """Draw values as R does, from R's stream.

    Parameters
    ----------
    x : vector, range or Index
        `range(1, 11)` is R's `sample(10)`, and `d.index` gives the rows of R's `sample(nrow(d))`.
    size : int, optional
        By default the length of `x`. A fraction is dropped.
    replace : bool
    prob : vector, optional
        A weight for each value.

    Returns
    -------
    An array, or a Categorical if `x` is categorical.

    Examples
    --------
    >>> set_seed(1)
    >>> rprint(sample(range(1, 11), 4))
    [1] 9 4 7 1
    """
    population = _population(x)
    if len(population) > _LARGEST_POPULATION:
        raise ValueError(f"x has {len(population)} values, and R samples from at most {_LARGEST_POPULATION:g}")
    count = None if size is None else int(as_number(size, "size", minimum=0))
    weights = None if prob is None else read_numbers(prob, "prob").ravel(order="F")
    if isinstance(prob, pd.Series) and len(population) == len(prob) and _is_misaligned(x, prob.index):
        raise ValueError(
            "prob has another index than x; match by position with .to_numpy(), or by label with .reindex()"
        )
    with borrowed_stream() as stream:
        positions = sample_positions(stream, len(population), count, as_flag(replace, "replace"), weights)
    if not isinstance(population, range):
        return population[positions]
    if population.step != 1:
        positions *= population.step
    positions += population.start
    return positions
