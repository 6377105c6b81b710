"""The trained steps that prepare new rows for a wrapped model. Each works on one column."""

import math
from dataclasses import dataclass

import numpy as np

from rflex.columns.column import Column, recode
from rflex.design.operators import numbers_of


@dataclass(frozen=True, eq=False)
class Step:
    name: str

    def apply(self, column: Column) -> dict[str, Column]:
        """The columns that it adds or replaces."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Rescale(Step):
    """(x - centre) / spread + start, held within `limits`."""

    centre: float = 0.0
    spread: float = 1.0
    start: float = 0.0
    limits: tuple[float, float] = (-math.inf, math.inf)

    def apply(self, column: Column) -> dict[str, Column]:
        return {self.name: Column(np.clip((numbers_of(column) - self.centre) / self.spread + self.start, *self.limits))}


@dataclass(frozen=True, eq=False)
class Logarithm(Step):
    base: float
    offset: float

    def apply(self, column: Column) -> dict[str, Column]:
        return {self.name: Column(np.log(numbers_of(column) + self.offset) / np.log(self.base))}


@dataclass(frozen=True, eq=False)
class Fill(Step):
    """Puts a number or a level in the place of NA."""

    value: float | str

    def apply(self, column: Column) -> dict[str, Column]:
        value = column.levels.index(self.value) if isinstance(self.value, str) else self.value
        return {self.name: Column(np.where(column.missing(), value, column.values), column.type)}


@dataclass(frozen=True, eq=False)
class Dummies(Step):
    """`table` has a row for each of the `levels`, and a column for each of the `names`."""

    levels: tuple[str, ...]
    names: tuple[str, ...]
    table: np.ndarray

    def apply(self, column: Column) -> dict[str, Column]:
        codes = recode(column.codes, column.levels, self.levels)
        return {name: Column(np.append(values, np.nan)[codes]) for name, values in zip(self.names, self.table.T)}
