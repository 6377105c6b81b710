"""The nested groups of the rows: their order, the random effects of each level, and the series of the correlation."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rflex.additive.mixed.columns import START_SHARE, orthonormalising
from rflex.additive.mixed.correlations import Correlation, Series
from rflex.additive.mixed.forms import RandomTerms
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.design.matrix import Coding
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, symbol


@dataclass(frozen=True)
class Grouping:
    """One entry of `random`, on the sorted rows.

    `columns` are R's times `scaling`, so that units and origins cannot affect the search. The covariance of their
    effects is root root'. The free parameters are the logarithms of the squares of root's diagonal and, unless that is
    all, the inverse hyperbolic sines of its lower triangle.
    """

    name: str
    terms: RandomTerms
    bounds: np.ndarray
    parents: np.ndarray  # for each group, its number in the level outside
    labels: list[str]
    column_names: list[str]
    columns: np.ndarray
    scaling: np.ndarray

    @property
    def size(self) -> int:
        return len(self.column_names)

    @cached_property
    def pairs(self) -> list[tuple[int, int]]:
        """The places of the correlations, column by column."""
        return [] if self.terms.is_diagonal else [(i, j) for j in range(self.size) for i in range(j + 1, self.size)]

    @cached_property
    def first_children(self) -> np.ndarray:
        return np.flatnonzero(np.diff(self.parents, prepend=-1))

    def start(self) -> list[float]:
        return [-math.log(START_SHARE * len(self.columns) / len(self.labels))] * self.size + [0.0] * len(self.pairs)

    def root(self, free: Sequence[float]) -> np.ndarray:
        root = np.zeros((self.size, self.size))
        for i in range(self.size):
            root[i, i] = math.exp(free[i] / 2)
        for place, value in zip(self.pairs, free[self.size :]):
            root[place] = math.sinh(value)
        return root


class Layout(NamedTuple):
    """`order` sorts the rows by group, then by time. `by_group` lists those in R's order, without time."""

    order: np.ndarray
    by_group: np.ndarray
    groupings: list[Grouping]
    series: Series | None
    series_names: list[str]  # the groups of the correlation that `random` lacks


def variables_of(random: dict[str, RandomTerms]) -> list[Expr]:
    return [*map(symbol, random), *(variable.expr for terms in random.values() for variable in terms.terms.variables)]


def lay_out(frame: ModelFrame, random: dict[str, RandomTerms], correlation: Correlation | None) -> Layout:
    outer = [symbol(name) for name in random]
    inner = [expr for expr in correlation.parsed.groups if expr not in outer] if correlation else []
    factors = [frame.columns[expr].as_factor() for expr in outer + inner]
    order = np.lexsort([factor.values for factor in reversed(factors)]) if factors else np.arange(frame.n_rows)
    starts_group = np.zeros(frame.n_rows + 1, bool)
    starts_group[[0, -1]] = True
    bounds = [np.array([0, frame.n_rows], np.intp)]
    for factor in factors:
        codes = factor.values[order]
        starts_group[1:-1] |= codes[1:] != codes[:-1]
        bounds.append(np.flatnonzero(starts_group))

    by_group, series = np.arange(frame.n_rows), None
    if correlation:
        if len(bounds[-1]) > frame.n_rows:
            raise ValueError("every group of the correlation has just one row, so there is no correlation to fit")
        places = _places(frame, correlation, order)
        if correlation.is_filtered and (~starts_group[1:-1] & (places[1:, 0] < places[:-1, 0])).any():
            by_time = np.lexsort([places[:, 0], starts_group[:-1].cumsum()])
            order, places, by_group = order[by_time], places[by_time], by_time.argsort()
        series = correlation.series(bounds[-1], places)

    groupings = []
    for (name, terms), factor, outside, own in zip(random.items(), factors, bounds, bounds[1:]):
        labels = [factor.levels[code] for code in factor.values[order[own[:-1]]].tolist()]
        parents = outside.searchsorted(own[:-1], "right") - 1
        groupings.append(Grouping(name, terms, own, parents, labels, *_random_columns(frame, name, terms, order)))
    return Layout(order, by_group, groupings, series, [deparse(expr) for expr in inner])


def _places(frame: ModelFrame, correlation: Correlation, order: np.ndarray) -> np.ndarray:
    columns = [frame.columns[expr] for expr in correlation.parsed.covariates if correlation.has_time]
    for column in columns:
        if column.is_factor or column.values.ndim > 1:
            raise TypeError(f"the covariate {column.name} of {correlation.name} must be one column of numbers")
    return np.column_stack([column.values[order] for column in columns] or [np.arange(frame.n_rows, dtype=float)])


def _random_columns(
    frame: ModelFrame, name: str, random: RandomTerms, order: np.ndarray
) -> tuple[list[str], np.ndarray, np.ndarray]:
    terms = random.terms
    if terms.intercept and not terms.variables:
        return ["(Intercept)"], np.ones((len(order), 1)), np.ones((1, 1))
    coding = Coding.of(FrameSpec(terms, terms.variables, (), frame.spec.types))
    if not coding.names or terms.offsets:
        raise ValueError(f"the random effects of {name} need at least one column, and no offset")
    columns = coding.matrix(frame)[order]
    if random.is_diagonal and columns.any(axis=0).all():
        scaling = np.diag(1 / np.linalg.norm(columns, axis=0))
    else:
        scaling = orthonormalising(columns, coding.names, f"the random effects of {name}")
    scaling *= math.sqrt(len(order))
    return coding.names, columns @ scaling, scaling
