"""Chooses the random effects that are eliminated level by level. Only they keep penalties that are not arrays."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.structured import Factored
from rflex.columns.column import Column
from rflex.language.expression import Expr

# A term of fewer columns is as quick with the rest.
LEAST_COLUMNS = 200
# Nor is anything gained unless the eliminated columns are this many times the others.
LEAST_RATIO = 2.0
_WIDEST_BLOCK = 100
# The time grows with the cube of the columns of random effects that stay.
MOST_KEPT_COLUMNS = 10_000


def diagonal_penalty(values: np.ndarray) -> np.ndarray:
    """A large one stands in for an array through the set-up, which only scales it."""
    return np.diag(values) if len(values) < LEAST_COLUMNS else cast(np.ndarray, Factored.of_diagonal(values))


def eliminated_terms(smooths: Sequence[Smooth], n_columns: int, columns: Mapping[Expr, Column]) -> set[int]:
    """The numbers of the terms that share the grouping which takes most columns out of the model."""
    factors = [
        (smooth, frozenset(expr for expr in smooth.covariates if columns[expr].type.kind != "numeric"))
        for smooth in smooths
        if smooth.is_eliminated and all(columns[expr].values.ndim == 1 for expr in smooth.covariates)
    ]
    groupings = [own for _, own in factors if own]
    groupings += [frozenset([expr]) for smooth, own in factors for expr in smooth.covariates if expr in own]
    most, chosen = 0, set()
    for grouping in groupings:
        members = [smooth for smooth, own in factors if grouping <= own]
        size, n_levels = sum(smooth.df for smooth in members), math.prod(len(columns[e].levels) for e in grouping)
        if most < size <= _WIDEST_BLOCK * n_levels:
            most, chosen = size, {smooth.term_number for smooth in members}
    return chosen if 0 < LEAST_RATIO * (n_columns - most) <= most else set()


def refuse_too_many_kept(kept: Sequence[Smooth]) -> None:
    large = [smooth for smooth in kept if smooth.is_eliminated]
    if (size := sum(smooth.df for smooth in large)) > MOST_KEPT_COLUMNS:
        raise ValueError(
            f"{size:,} coefficients of {', '.join(smooth.label for smooth in large)} cannot be eliminated level by "
            f"level, and the limit for such random effects is {MOST_KEPT_COLUMNS:,}. One factor is eliminated if the "
            f"model has other columns and it has at least {LEAST_RATIO:g} times as many, so pool the levels of a "
            "crossed factor. None is with a Dask frame, NCV, another optimizer, rho, min_sp, H, fit=False, t2 or ad"
        )


def with_whole_penalties(smooths: Sequence[Smooth]) -> list[Smooth]:
    return [replace(one, S=list(map(np.asarray, one.S))) if one.is_eliminated else one for one in smooths]
