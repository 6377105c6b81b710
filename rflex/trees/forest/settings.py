"""Checks the arguments of `randomForest`, and fills in R's defaults."""

from __future__ import annotations

import math
import numbers
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_number, warn
from rflex.columns.column import Column, level_label
from rflex.hints import Vector
from rflex.numerics.sums import r_sum
from rflex.trees.forest.problem import Sampling

PerLevel: TypeAlias = Vector | Mapping[Any, float]  # a number for each class or stratum, in their order or by label
SampleSize: TypeAlias = float | PerLevel
RandomState: TypeAlias = "int | np.random.Generator | np.random.RandomState"


def per_level(given: SampleSize | None, levels: Sequence[str], name: str, what: str = "class") -> np.ndarray:
    """One positive number for each level: in their order, or by name from a dict or a Series."""
    if isinstance(given, pd.Series) and not isinstance(given.index, pd.RangeIndex):
        given = given.to_dict()
    if isinstance(given, Mapping):
        named = {level_label(key): value for key, value in given.items()}
        if named.keys() != set(levels):
            raise ValueError(f"the names of {name} must be the levels {list(levels)}; got {list(named)}")
        given = [named[level] for level in levels]
    values = [as_number(value, f"each value of {name}", above=0) for value in np.ravel(np.array(given, dtype=object))]
    if len(values) != len(levels):
        raise ValueError(f"{name} needs one value for each {what}, so {len(levels)}; got {len(values)}")
    return np.array(values)


def checked_cutoff(cutoff: PerLevel | None, classes: Sequence[str]) -> np.ndarray:
    if cutoff is None:
        return np.full(len(classes), 1 / len(classes))
    shares = per_level(cutoff, classes, "cutoff")
    if r_sum(shares) > 1 + 1e-12:
        raise ValueError(f"cutoff must sum to at most 1; got {shares.tolist()}")
    return shares


def class_weights(classwt: PerLevel | None, response: Column, follows_r: bool) -> np.ndarray:
    """The weight of one row of each class."""
    counts = np.bincount(response.values, minlength=len(response.levels))
    if not counts.all():
        raise ValueError(
            f"can't have empty classes in y, and {response.levels[counts.argmin()]!r} has no rows; "
            "drop such classes with .cat.remove_unused_categories()"
        )
    if len(counts) < 2:
        raise ValueError(f"classification needs at least two classes, and {response.name!r} has one")
    if classwt is None:
        # R's default weights are 1 only up to rounding, and the last bit changes its trees.
        priors = counts / len(response)
        return priors * len(response) / counts if follows_r else np.ones(len(counts))
    given = per_level(classwt, response.levels, "classwt")
    return given / given.cumsum()[-1] * len(response) / counts


def checked_mtry(mtry: float | None, n_columns: int, is_regression: bool) -> int:
    if mtry is None:
        return max(n_columns // 3, 1) if is_regression else math.isqrt(n_columns)
    wanted = as_number(mtry, "mtry")
    if not 1 <= wanted <= n_columns:
        warn(f"invalid mtry: reset to within valid range, which is 1 to {n_columns}")
    return min(max(round(wanted), 1), n_columns)


def node_limit(maxnodes: int | None, sample_size: int, is_regression: bool) -> int:
    """The most nodes, inner ones included, that a tree may have."""
    if maxnodes is None:
        return 2 * sample_size + 1
    leaves = as_count(maxnodes, "maxnodes", minimum=1 if is_regression else 2)
    if leaves > sample_size + 1:
        warn(f"maxnodes exceeds its max value, which is {sample_size + 1}")
    return 2 * min(leaves, sample_size + 1) - 1


def is_stratified(sampsize: SampleSize | None) -> bool:
    return isinstance(sampsize, Mapping) or np.asarray(sampsize, dtype=object).size > 1


def plain_sampling(sampsize: SampleSize | None, n_rows: int, replace: bool, weights: np.ndarray | None) -> Sampling:
    if sampsize is None:
        size = n_rows if replace else math.ceil(0.632 * n_rows)
    else:
        # R drops a fraction, as in `sampsize = 0.7 * nrow(d)`.
        size = int(as_number(sampsize, "sampsize, a number of rows,", minimum=1))
        if size > n_rows:
            raise ValueError(f"sampsize too large: it is {size}, and there are {n_rows} rows")
    rows = np.arange(n_rows, dtype=np.int32)
    return Sampling(rows, np.array([n_rows], np.int32), np.array([size], np.int32), weights, replace)


def stratified_sampling(
    sampsize: SampleSize | None, strata: Column, replace: bool, weights: np.ndarray | None
) -> Sampling:
    if strata.missing().any():
        raise ValueError("strata has missing values")
    strata = strata.as_factor()
    sizes = per_level(sampsize, strata.levels, "sampsize", "stratum") // 1
    populations = np.bincount(strata.values, minlength=len(sizes))
    for level, size, population in zip(strata.levels, sizes, populations):
        if not 1 <= size <= population:
            raise ValueError(f"sampsize for {level!r} must be from 1 to its {population} rows; got {size:g}")
    rows = np.argsort(strata.values, kind="stable").astype(np.int32)
    return Sampling(rows, populations.astype(np.int32), sizes.astype(np.int32), weights, replace)


def checked_weights(weights: np.ndarray | None) -> np.ndarray | None:
    if weights is None:
        return None
    if not (weights > 0).all():
        raise ValueError(f"all weights must be positive; got {weights[~(weights > 0)][0]:g}")
    # Scaled by a power of two, so that their sum cannot overflow and no bit changes.
    return np.maximum(np.ldexp(weights, -np.frexp(weights.max())[1]), np.finfo(float).tiny)


def own_seed(random_state: RandomState | None) -> int:
    """The 64 bits from which every tree's stream starts; at random for None."""
    if isinstance(random_state, np.random.Generator | np.random.RandomState):
        return int.from_bytes(random_state.bytes(8))
    if random_state is not None and not (isinstance(random_state, numbers.Integral) and int(random_state) >= 0):
        random_state = as_count(random_state, "random_state")
    return int(np.random.SeedSequence(random_state).generate_state(1, np.uint64)[0])
