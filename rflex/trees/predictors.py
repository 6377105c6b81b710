"""The columns that a single tree may split, and their values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from rflex.columns.column import Column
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
        found = cls([], [], [])
        for column in columns:
            is_matrix = len(column.type.names) > 1
            for name in column.type.column_names(column.name, separator) if is_matrix else [column.name]:
                found.names.append(name)
                found.levels.append(column.levels if column.is_factor else ())
                found.kinds.append("ordered" if column.type.ordered else column.type.kind)
        return found

    def unordered_levels(self) -> list[int]:
        """How many levels each predictor has if it is an unordered factor, and otherwise 0."""
        return [len(levels) if kind == "factor" else 0 for levels, kind in zip(self.levels, self.kinds)]


def vectors_of(columns: Sequence[Column]) -> list[np.ndarray]:
    """The values of each predictor, with levels counted from 1."""
    numbers = (column.numbers() for column in columns)
    return [vector for values in numbers for vector in ((values,) if values.ndim == 1 else values.T)]


def refuse_interactions(terms: Terms) -> None:
    for term, label in zip(terms.terms, terms.labels):
        if len(term) > 1:
            raise ValueError(f"a tree finds interactions itself, so it cannot take the interaction term {label}")
