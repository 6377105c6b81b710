"""The steps of bam's set-up that need all the rows, where those stay in the partitions of a Dask frame."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np

from rflex.additive.setup.discretising import Needed, needed_rows, row_arguments, sample_rows, short_frame
from rflex.additive.smooths.columns import TermRows, model_matrix
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.rounding import (
    Group,
    Rounded,
    distinct_rows,
    group_columns,
    is_coarse,
    most_distinct,
    on_grid,
    round_groups,
    rounded_terms,
)
from rflex.additive.smooths.terms import AdditiveTerms
from rflex.columns.column import Column
from rflex.design.frame import ModelFrame
from rflex.partitions.frame import SpreadFrame

# A level that none of so many rows of R's shuffle has is represented by its first row.
_SHUFFLED_ROWS = 2**19
_HELD_BYTES = 2**27

Ends = list[tuple[float, float]]  # of each variable's grid


def spread_sample(spread: SpreadFrame, size: int) -> ModelFrame:
    def needed(shuffled: np.ndarray) -> Needed:
        return spread.placed_total(partial(needed_rows, shuffled=shuffled), _earlier)

    chosen = sample_rows(spread.some, spread.n_rows, size, needed, _SHUFFLED_ROWS)
    return spread.take(np.arange(spread.n_rows) if chosen is None else chosen)


def _earlier(first: Needed, second: Needed) -> Needed:
    return first | {key: min(row, first.get(key, row)) for key, row in second.items()}


@dataclass
class _Distinct:
    """The distinct rows of a group as they are, unless there are more than `limit`, and on the grid."""

    limit: int
    exact: list[Column] | None
    gridded: list[Column]

    @classmethod
    def of(cls, columns: list[Column], grid: int | None, ends: Ends, limit: int) -> "_Distinct":
        if not is_coarse(columns, limit):
            return cls(limit, None, on_grid(columns, grid, ends).distinct)
        exact = distinct_rows(columns).distinct
        return cls(limit, exact, on_grid(exact, grid, ends).distinct)

    def __add__(self, other: "_Distinct") -> "_Distinct":
        exact = _union(self.exact, other.exact) if self.exact and other.exact else None
        exact = exact if exact and len(exact[0]) <= self.limit else None
        return _Distinct(self.limit, exact, _union(self.gridded, other.gridded))


def _union(first: list[Column], second: list[Column]) -> list[Column]:
    return distinct_rows([Column(np.append(a.values, b.values), a.type) for a, b in zip(first, second)]).distinct


def spread_short_frame(
    spread: SpreadFrame, groups: Sequence[Group], grid: int | None, sample: ModelFrame | None
) -> tuple[ModelFrame, dict[Group, Ends | None]]:
    """The short frame of a discrete fit, and the grid of each group: None where it has too few values to need one."""

    def variables(frame: ModelFrame) -> list[list[Column]]:
        return [group_columns(frame, group) for group in groups] + [[column] for column in row_arguments(frame)]

    shown = variables(spread.some)
    ends = [[(column.values.min(), column.values.max()) for column in columns] for columns in shown]
    limits = [most_distinct(columns, grid) for columns in shown]
    found = spread.total(lambda frame: list(map(_Distinct.of, variables(frame), [grid] * len(ends), ends, limits)))
    grids = {group: None if rows.exact else own for group, rows, own in zip(groups, found, ends)}
    rounded = [Rounded(rows.exact or rows.gridded, np.empty(0, np.int32)) for rows in found]
    length = max((len(rows.distinct[0]) for rows in rounded), default=1)
    if length == spread.n_rows:  # then R keeps the order of the rows
        whole = spread.take(np.arange(length))
        return short_frame(whole, round_groups(whole, groups, grid), grid, sample), grids
    has_matrices = any(column.values.ndim > 1 for column in spread.some.columns.values())
    first = spread.take(np.arange(length)) if has_matrices else spread.some.take(np.zeros(length, np.intp))
    return short_frame(
        replace(first, n_rows=spread.n_rows), dict(zip(groups, rounded)), grid, sample, rounded[len(groups) :]
    ), grids


@dataclass(frozen=True, eq=False)
class GriddedTerms(AdditiveTerms):
    """Terms that round any rows to the grids of the whole data."""

    grids: dict[Group, Ends | None] = field(default_factory=dict)

    def on(self, frame: ModelFrame, rounds: bool = True, grid: int | None = None) -> tuple[ModelFrame, list[TermRows]]:
        if self.groups is None or not rounds or frame.response is None:  # new rows have none
            return super().on(frame, rounds, grid)
        predictors = {variable.expr for variable in frame.spec.predictors}
        smoothed = {expr for smooth in self.smooths for expr in smooth.covariates}
        rounded = {}
        for group, ends in self.grids.items():
            if ends and group[0] in predictors:
                rounded[group] = on_grid(group_columns(frame, group), self.grid, ends)
            elif not ends and group[0] in smoothed and not frame.columns[group[0]].is_factor:
                rounded[group] = distinct_rows(group_columns(frame, group))
        return rounded_terms(self.smooths, self.coding, frame, rounded)


@dataclass(frozen=True)
class SpreadMatrix:
    """How to make X on any rows, with the steps that turn it into the basis of the search."""

    spread: SpreadFrame | None
    terms: GriddedTerms
    turn: np.ndarray | None = None
    is_delicate: bool = False

    @property
    def n_rows(self) -> int:
        assert self.spread is not None
        return self.spread.n_rows

    @property
    def n_columns(self) -> int:
        return self.terms.n_columns if self.turn is None else self.turn.shape[1]

    def transformed(self, matrix: np.ndarray) -> Self:
        return replace(self, turn=matrix)

    def recombined(self, matrix: np.ndarray) -> Self:
        return replace(self, turn=matrix, is_delicate=True)

    def held(self) -> Self:
        return self

    def for_workers(self) -> Self:
        return replace(self, spread=None)

    @property
    def is_costly(self) -> bool:
        """Whether rows that are used twice in a pass are better kept than made again."""
        return self.terms.groups is None and any(s.basis.is_costly and not s.basis.is_local for s in self.terms.smooths)

    def plain_on(self, parts: tuple[ModelFrame, list[TermRows]]) -> ModelMatrix:
        return model_matrix(self.terms.coding, *parts, self.terms.n_columns, _HELD_BYTES * self.is_costly, 1)

    def turned(self, plain: ModelMatrix) -> ModelMatrix:
        assert self.turn is not None
        return plain.recombined(self.turn) if self.is_delicate else plain.transformed(self.turn)

    def gram(self) -> np.ndarray:
        assert self.spread is not None
        sent = self.for_workers()
        return self.spread.total(lambda frame: sent.plain_on(sent.terms.on(frame)).gram())
