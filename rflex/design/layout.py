"""A model matrix as X = Z T, where a row of Z has few entries and T holds the contrasts.

The terms that share their factors make a group. Z has a column for each of the group's cells, which are the
combinations of levels, times each of its values: 1, and the products of each term's other variables. The first group
has no factors, and so one cell.
"""

import bisect
import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from rflex.columns.column import ColumnType
from rflex.design.matrix import Coding, Part
from rflex.language.expression import Expr

FEWEST_CODED = 4  # a term's factors with fewer columns cost less as columns


@dataclass(eq=False)
class Group:
    factors: dict[Expr, int]  # with their numbers of levels
    sources: list[tuple[Part, ...]] = field(default_factory=list)  # of the values after the first
    n_values: int = 1
    start: int = 0  # in Z

    @property
    def n_cells(self) -> int:
        return math.prod(self.factors.values())

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.n_values * self.n_cells)

    @property
    def places(self) -> np.ndarray:
        """Its columns of Z, by value and cell."""
        return np.arange(self.start, self.span.stop).reshape(self.n_values, -1)


def coded_width(parts: tuple[Part, ...], types: Mapping[Expr, ColumnType]) -> int:
    """The number of columns that a term's factors alone would have."""
    return math.prod(part.width for part in parts if types[part.expr].kind != "numeric")


def _coded_places(parts: tuple[Part, ...], types: Mapping[Expr, ColumnType]) -> list[int]:
    """The places of a term's factors, if they are worth keeping as codes."""
    is_coded = coded_width(parts, types) >= FEWEST_CODED
    return [i for i, part in enumerate(parts) if is_coded and types[part.expr].kind != "numeric"]


class Layout:
    """Z's `groups` and the sparse `contrasts` T, for the columns `chosen` of a coding, in ascending order.

    Column j of X takes its value number `value_of[j]`, counted through all groups. Without that value it would be the
    earlier column `margin_of[j]`; that is -1 if there is none.
    """

    def __init__(self, coding: Coding, types: Mapping[Expr, ColumnType], chosen: np.ndarray) -> None:
        from scipy import sparse

        self.coding, self.types, self.chosen = coding, types, chosen
        self._latest: Layout | None = None
        groups: dict[tuple[Expr, ...], Group] = {(): Group({})}
        plain: dict[tuple[object, ...], np.ndarray] = {}
        self.terms: list[tuple[tuple[Part, ...], int, slice]] = []  # parts, first column, places among the chosen
        pieces = []
        for term in dict.fromkeys(coding.assign[j] for j in chosen.tolist()):
            parts = coding.parts[term - 1] if term else ()
            places = _coded_places(parts, types)
            factors = {parts[i].expr: len(types[parts[i].expr].levels) for i in places}
            group = groups.setdefault(tuple(factors), Group(factors))
            first = bisect.bisect_left(coding.assign, term)
            columns = _by_value(parts, places) + first
            self.terms.append((parts, first, slice(*np.searchsorted(chosen, [first, first + columns.size]))))
            style = tuple((parts[i].expr, parts[i].width, parts[i].first_level) for i in places)
            if others := tuple(part for i, part in enumerate(parts) if i not in places):
                values = group.n_values + np.arange(len(columns))
                group.sources.append(others)
                group.n_values += len(columns)
            else:
                values, plain[style] = np.zeros(1, dtype=np.intp), columns[0]
            table = _cell_table([parts[i] for i in places], list(factors.values()))
            pieces.append((group, values[:, None], columns, table, plain.get(style, -1) if others else -1))
        self.groups = list(groups.values())
        self.variables = {part.expr for parts, _, _ in self.terms for part in parts}
        for before, group in zip(self.groups, self.groups[1:]):
            group.start = before.span.stop
        self.size = self.groups[-1].span.stop
        spans = [group.span.stop - group.start for group in self.groups[1:]]
        self.n_sums = sum(a * b for a, b in itertools.combinations(spans, 2))  # in the tables of crossed groups
        self.value_starts = np.cumsum([0, *(group.n_values for group in self.groups)])

        # The last place stands for a column that is absent or not chosen.
        place_of = np.full(len(coding.names) + 1, -1)
        place_of[chosen] = np.arange(len(chosen))
        value_of, margin_of = np.zeros((2, len(coding.names)), dtype=np.intp)
        entries = [np.empty((3, 0))]
        for group, values, columns, (cells, own, numbers), margins in pieces:
            value_of[columns] = self.value_starts[self.groups.index(group)] + values
            margin_of[columns] = place_of[margins]
            rows = group.start + values * group.n_cells + cells
            entries.append(np.array(np.broadcast_arrays(rows, place_of[columns[:, own]], numbers)).reshape(3, -1))
        found = np.hstack(entries)
        found = found[:, found[1] >= 0]
        self.contrasts = sparse.csr_array((found[2], tuple(found[:2].astype(np.intp))), (self.size, len(chosen)))
        self.value_of, self.margin_of = value_of[chosen], margin_of[chosen]

    @property
    def has_all_levels(self) -> bool:
        """Whether some factor has the indicator of each of its levels among the columns."""
        return any(
            len(parts) == 1 and parts[0].table is None and own.stop - own.start == len(self.types[parts[0].expr].levels)
            for parts, _, own in self.terms
        )

    def of_columns(self, columns: slice | np.ndarray) -> "Layout":
        """The latest is kept, since each block of rows asks for the same."""
        chosen, found = self.chosen[columns], self._latest
        if found is None or not np.array_equal(found.chosen, chosen):
            found = self._latest = Layout(self.coding, self.types, chosen)
        return found

    def by_group(self, numbers: np.ndarray) -> list[np.ndarray]:
        """A number for each value, cut into those of each group."""
        return [numbers[start:stop] for start, stop in itertools.pairwise(self.value_starts)]


def _by_value(parts: tuple[Part, ...], places: list[int]) -> np.ndarray:
    """The positions of a term's columns, with a row for each product of the parts that are not at `places`."""
    widths = [part.width for part in parts]
    grid = np.arange(math.prod(widths)).reshape(widths, order="F")
    grid = grid.transpose([*(i for i in range(len(parts)) if i not in places), *places])
    return grid.reshape((-1, math.prod(widths[i] for i in places)), order="F")


def _cell_table(parts: list[Part], counts: list[int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The entries that are not zero in the factors' columns: each one's cell, column and number."""
    cells, columns, numbers = np.zeros(1, dtype=np.intp), np.zeros(1, dtype=np.intp), np.ones(1)
    for part, count in zip(parts[::-1], counts[::-1]):
        if part.table is None:
            own = np.arange(part.width)
            levels, entries = own + part.first_level, np.ones(part.width)
        else:
            levels, own = np.nonzero(part.table)
            entries = part.table[levels, own]
        cells, columns = np.add.outer(cells * count, levels), np.add.outer(columns * part.width, own)
        numbers = np.multiply.outer(numbers, entries)
    return cells.ravel(), columns.ravel(), numbers.ravel()
