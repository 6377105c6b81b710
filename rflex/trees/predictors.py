"""The columns that a single tree may split, and their values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rflex.columns.column import Column, ColumnType
from rflex.design.terms import Terms


@dataclass(frozen=True, eq=False)
class TreePredictors:
    """The columns that a tree may split. An ordered factor is split as the numbers 1, 2, ..."""

    names: list[str]
    levels: list[tuple[str, ...]]
    kinds: list[str]  # "numeric", "logical", "factor" or "ordered"

    @classmethod
    def of(cls, columns: Sequence[Column], separator: str = "") -> Self:
        """A matrix term gives one predictor for each of its columns, whose names follow the `separator`."""
        names: list[str] = []
        types: list[ColumnType] = []
        for column in columns:
            own = column.type.column_names(column.name, separator) if len(column.type.names) > 1 else [column.name]
            names += own
            types += [column.type] * len(own)
        levels = [type.levels if type.kind == "factor" else () for type in types]
        return cls(names, levels, ["ordered" if type.ordered else type.kind for type in types])

    def unordered_levels(self) -> list[int]:
        """How many levels each predictor has if it is an unordered factor, and otherwise 0."""
        return [len(levels) if kind == "factor" else 0 for levels, kind in zip(self.levels, self.kinds)]


def vectors_of(columns: Sequence[Column]) -> list[np.ndarray]:
    """The values of each predictor, with levels counted from 1."""
    vectors: list[np.ndarray] = []
    for column in columns:
        values = column.numbers()
        vectors += [values] if values.ndim == 1 else list(values.T)
    return vectors


def refuse_interactions(terms: Terms) -> None:
    for term, label in zip(terms.terms, terms.labels):
        if len(term) > 1:
            raise ValueError(f"a tree finds interactions itself, so it cannot take the interaction term {label}")
