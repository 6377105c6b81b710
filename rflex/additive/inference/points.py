"""Where a smooth is read, and the rows of its basis or of their derivatives there."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rflex.additive.state import GamState
from rflex.columns.column import Column
from rflex.columns.source import read_table
from rflex.hints import Table
from rflex.language.expression import names_in
from rflex.numerics.memory import require_memory

if TYPE_CHECKING:
    from rflex.additive.smooths.matrix import ModelMatrix
    from rflex.additive.smooths.smooth import Smooth

_SLICES = 3  # values of each numeric covariate after the second
_BLOCK_ENTRIES = 2**17
# Shares of the covariate's range, near the cube root and the fourth root of the rounding error.
_STEPS = {1: 1e-5, 2: 1e-4}
_SETTLED, _MOST_SHRINKINGS = 1e-3, 8


class Points(NamedTuple):
    """The values of a smooth's covariates, and those of a numeric `by` variable that multiplies it."""

    covariates: list[Column]
    multiplier: Column | None = None

    @property
    def shown(self) -> list[Column]:
        return self.covariates if self.multiplier is None else [*self.covariates, self.multiplier]

    def matrix(self, n_columns: int, rows_at: Callable[[list[Column]], np.ndarray]) -> ModelMatrix:
        """The matrix whose rows `rows_at` gives, a block at a time."""
        from rflex.additive.smooths.matrix import ModelMatrix

        def block(rows: slice) -> np.ndarray:
            values = rows_at([column.take(rows) for column in self.covariates])
            return values if self.multiplier is None else values * self.multiplier.values[rows, None]

        return ModelMatrix(len(self.covariates[0]), n_columns, block, max(_BLOCK_ENTRIES // n_columns, 256))


def numeric_positions(fit: GamState, smooth: Smooth) -> list[int]:
    return [i for i, expr in enumerate(smooth.covariates) if fit.covariates[expr].type.kind == "numeric"]


def fitted_range(fit: GamState, smooth: Smooth, position: int) -> tuple[float, float]:
    """Of one covariate, on the rows that have weight."""
    values = fit.covariates[smooth.covariates[position]].values
    counted = values[fit.observed.counted] if fit.has_rows else values
    return float(counted.min()), float(counted.max())


def grid_points(fit: GamState, smooth: Smooth, n: int) -> Points:
    """`n` values of the first two numeric covariates and every level of the factors. The first varies fastest."""
    numeric, axes = numeric_positions(fit, smooth), []
    for position, (name, expr) in enumerate(zip(smooth.term, smooth.covariates)):
        column = fit.covariates[expr]
        if position in numeric:
            count = n if position in numeric[:2] else _SLICES
            require_memory(8 * count, f"n={n}")
            axes.append(Column(np.linspace(*fitted_range(fit, smooth, position), count), name=name))
        else:
            axes.append(Column(np.arange(len(column.levels), dtype=column.values.dtype), column.type, name))
    require_memory(16 * (len(axes) + 5) * math.prod(map(len, axes)), f"the grid of {smooth.label} with n={n}")
    grids = np.meshgrid(*(axis.values for axis in axes), indexing="ij")
    return Points([Column(grid.ravel("F"), axis.type, axis.name) for grid, axis in zip(grids, axes)])


def data_points(fit: GamState, smooth: Smooth, data: Table, by_level: bool = True) -> Points:
    """The complete rows of `data`. If it has the `by` variable, a number multiplies and a factor picks rows."""
    by = smooth.by_variable
    if by is not None:
        is_ignored = fit.covariates[by].values.ndim > 1 or (smooth.by_code is not None and not by_level)
        if is_ignored or not set(names_in(by)) & read_table(data, "data").positions.keys():
            by = None
    needed = [*smooth.covariates, *([] if by is None else [by])]
    frame = fit.spec.new_frame(data, only=needed, with_offset=False).complete()
    if by is not None and smooth.by_code is not None:
        frame, by = frame.take(frame[by].values == smooth.by_code), None
    covariates = [frame[expr] for expr in smooth.covariates]
    flat = [Column(c.values.ravel(), c.type._replace(names=()), name) for c, name in zip(covariates, smooth.term)]
    return Points(flat, None if by is None else frame[by])


def smooth_rows(smooth: Smooth, covariates: Sequence[Column]) -> np.ndarray:
    return smooth.own_columns(smooth.basis.evaluate(covariates))


def derivative_rows(smooth: Smooth, covariates: Sequence[Column], position: int, order: int, span: float) -> np.ndarray:
    """Central differences along the covariate at `position`, whose range in the fit is `span` wide."""

    def quotient(rows: np.ndarray, step: float) -> np.ndarray:
        def moved(distance: float) -> np.ndarray:
            taken = [column.take(rows) for column in covariates]
            taken[position] = Column(taken[position].values + distance)
            return smooth_rows(smooth, taken)

        if order == 1:
            return (moved(step) - moved(-step)) / (2 * step)
        return (moved(step) - 2 * moved(0) + moved(-step)) / step / step

    # A power of two adds exactly to a covariate that is far from its origin.
    step = 2.0 ** round(math.log2((span or 1) * _STEPS[order]))
    unsettled = np.arange(len(covariates[0]))
    coarse = quotient(unsettled, step)
    result, least = coarse.copy(), np.full(len(coarse), np.inf)
    # The knots of a skewed covariate can lie closer than the step, which then shrinks until the quotient settles.
    for _ in range(_MOST_SHRINKINGS):
        step /= 4
        fine = quotient(unsettled, step)
        size = np.abs(coarse).max(axis=1) + np.finfo(float).tiny
        gap = np.abs(fine - coarse).max(axis=1) / size
        # At the end of a natural spline the curvature is 0, and the quotient falls in proportion to the step.
        vanishes = np.abs(4 * fine - coarse).max(axis=1) <= _SETTLED * size
        gap[vanishes], coarse[vanishes] = 0, 0
        is_better = (gap < least[unsettled] / 2) & (vanishes | fine.any(axis=1))
        result[unsettled[is_better]], least[unsettled[is_better]] = coarse[is_better], gap[is_better]
        remains = least[unsettled] > _SETTLED
        if not remains.any():
            break
        unsettled, coarse = unsettled[remains], fine[remains]
    return result
