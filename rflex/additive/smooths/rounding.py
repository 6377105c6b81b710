"""The rounding of covariates in a discrete fit, and the smooths on rounded rows."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.additive.smooths.bands import Bands
from rflex.additive.smooths.basis import Basis, Covariates
from rflex.additive.smooths.columns import TermRows, term_rows
from rflex.additive.smooths.distinct import distinct_values, sorted_distinct_rows
from rflex.additive.smooths.smooth import Smooth
from rflex.columns.column import Column
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.language.expression import Expr
from rflex.numerics.threads import parallel_map

Group = tuple[Expr, ...]


class Rounded(NamedTuple):
    """The distinct rounded rows of a group of variables, and which of them each row of the data is."""

    distinct: list[Column]
    positions: np.ndarray


def round_groups(frame: ModelFrame, groups: Sequence[Group], grid: int | None) -> dict[Group, Rounded]:
    def round_group(group: Group) -> Rounded:
        return round_columns(group_columns(frame, group), grid)

    return dict(zip(groups, parallel_map(round_group, groups, None if frame.n_rows > 50_000 else 1)))


def group_columns(frame: ModelFrame, group: Group) -> list[Column]:
    columns = [frame.columns[expr] for expr in group]
    return columns if columns[0].values.ndim == 1 else list(map(Column, columns[0].values.T))


def round_columns(columns: list[Column], grid: int | None) -> Rounded:
    return distinct_rows(columns) if is_coarse(columns, most_distinct(columns, grid)) else on_grid(columns, grid)


def _axis_length(dim: int, grid: int | None) -> int:
    return (1000, 100, 25)[min(dim, 3) - 1] if grid is None else grid if dim == 1 else round(grid ** (1 / dim)) + 1


def most_distinct(columns: list[Column], grid: int | None) -> int:
    """With no more distinct rows than this, the variables need no rounding."""
    return math.prod(_n_codes(column) if column.is_factor else _axis_length(len(columns), grid) for column in columns)


def is_coarse(columns: list[Column], limit: int) -> bool:
    n_rows = len(columns[0])
    if n_rows <= limit or (len(columns) == 1 and columns[0].is_factor):
        return True
    # The first rows nearly always show that there are too many distinct ones, which saves sorting them all.
    return all(_n_distinct(columns, rows) <= limit for rows in (2 * limit, n_rows))


def distinct_rows(columns: list[Column]) -> Rounded:
    if len(columns) == 1:
        index, values = pd.factorize(columns[0].values, sort=True)
        return Rounded([Column(values, columns[0].type)], index.astype(np.int32))
    first, index = sorted_distinct_rows([column.values for column in columns])
    return Rounded([column.take(first) for column in columns], index.astype(np.int32))


def on_grid(columns: list[Column], grid: int | None, ends: Sequence[tuple[float, float]] | None = None) -> Rounded:
    """By default each axis spans its variable."""
    dim, n_rows = len(columns), len(columns[0])
    ends = ends or [(column.values.min(), column.values.max()) for column in columns]
    axes, codes = zip(*(_on_axis(column, _axis_length(dim, grid), *own) for column, own in zip(columns, ends)))
    shape = [len(axis) for axis in axes]
    if math.prod(shape) > max(n_rows, 2**16):
        first, index = sorted_distinct_rows(codes)
        places = [code[first] for code in codes]
    else:
        cells = np.asarray(codes[0] if dim == 1 else np.ravel_multi_index(codes, shape))
        is_used = np.zeros(math.prod(shape), dtype=bool)
        is_used[cells] = True
        index = cells if is_used.all() else (np.cumsum(is_used, dtype=np.int32) - 1).take(cells)
        places = list(np.unravel_index(np.flatnonzero(is_used), shape))
    distinct = [Column(axis[place], column.type) for axis, place, column in zip(axes, places, columns)]
    return Rounded(distinct, index.astype(np.int32, copy=False))


def _n_codes(factor: Column) -> int:
    """The levels in use. On new rows, those that the fit has not seen count as one more."""
    return len(factor.used_levels()) + bool(factor.values.min() < 0)


def _n_distinct(columns: list[Column], n_rows: int) -> int:
    keys = [column.values[:n_rows] for column in columns]
    return len(distinct_values(keys[0]) if len(keys) == 1 else sorted_distinct_rows(keys)[0])


def _on_axis(column: Column, count: int, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    if column.type.kind != "numeric":
        return np.arange(len(column.levels), dtype=column.values.dtype), column.codes
    axis = np.linspace(low, high, count)
    steps = column.values - axis[0]
    steps /= axis[1] - axis[0] or 1.0
    return axis, np.rint(steps, out=steps).astype(np.int32)


class Tabulated(Basis):
    """A basis evaluated once at some distinct rows. Its one covariate holds positions among them."""

    def __init__(self, inner: Basis, distinct: Covariates) -> None:
        self.inner, self.size = inner, inner.size
        self._rows = inner.evaluate(distinct)
        self._bands = inner.bands(distinct) if inner.is_local else Bands.of_runs(self._rows)

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        return self._rows.take(covariates[0].values, axis=0)

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        return (self._rows @ matrix).take(covariates[0].values, axis=0)

    @property
    def is_local(self) -> bool:
        return True

    @property
    def n_bands(self) -> int:
        return self.inner.n_bands

    @property
    def band_size(self) -> int:
        return self.inner.band_size

    def bands(self, covariates: Covariates) -> Bands:
        return self._bands.take(covariates[0].values)

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        return self.inner.band_map(matrix)

    def band_constant(self) -> np.ndarray | None:
        return self.inner.band_constant()


def rounded_terms(
    smooths: Sequence[Smooth], coding: Coding, frame: ModelFrame, rounded: dict[Group, Rounded]
) -> tuple[ModelFrame, list[TermRows]]:
    """The frame with its parametric variables rounded, and the smooth terms on rounded variables."""
    homes = {expr: (group, position) for group in rounded for position, expr in enumerate(group)}

    def column(expr: Expr) -> Column:
        if expr not in homes or frame.columns[expr].type.kind != "numeric":
            return frame.columns[expr]
        group, position = homes[expr]
        distinct, positions = rounded[group]
        if frame.columns[expr].values.ndim > 1:
            return Column(np.column_stack([part.values for part in distinct])[positions], frame.columns[expr].type)
        return distinct[position].take(positions)

    def tabulate(basis: Basis, exprs: Group) -> tuple[Basis, list[Column]]:
        if exprs in rounded and frame.columns[exprs[0]].type.kind == "numeric":
            return Tabulated(basis, rounded[exprs].distinct), [Column(rounded[exprs].positions)]
        if parts := [tabulate(inner, tuple(own)) for inner, own in basis.inner_bases(exprs)]:
            whole = basis.with_inner_bases([inner for inner, _ in parts], [len(own) for _, own in parts])
            return whole, [covariate for _, own in parts for covariate in own]
        return basis, [column(expr) for expr in exprs]

    terms = []
    for term in term_rows(smooths, frame.columns):
        first = term.smooths[0]
        if term.basis is first.basis:
            basis, covariates = tabulate(first.basis, first.covariates)
            by = None if first.by_variable is None else column(first.by_variable)
            term = TermRows(term.smooths, basis, covariates, by)
        terms.append(term)
    parametric = {part.expr: column(part.expr) for parts in coding.parts for part in parts if part.expr in homes}
    return replace(frame, columns=frame.columns | parametric), terms
