"""A model matrix that keeps its factors as codes, and the products that a fit needs of it. See `layout` for Z and T."""

import itertools
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from types import ModuleType
from typing import NamedTuple, TypeAlias

import numpy as np

from rflex.columns.column import Column
from rflex.design.frame import ModelFrame
from rflex.design.layout import FEWEST_CODED, Group, Layout, coded_width
from rflex.design.matrix import Coding, term_columns
from rflex.language.expression import Expr
from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks

BLOCK_ROWS = 16_384
MOST_DENSE_CELLS = 2**20
MOST_CANCELLATION = 1e5
_MISSING = np.array([np.nan])  # what the cell -1 finds
_ONES = np.ones(BLOCK_ROWS)
_ONES.flags.writeable = False


def _kernel() -> ModuleType:
    return load_kernel("rflex.design._products")


class Entries(NamedTuple):
    """One group's part of some rows of Z. A row with a missing level has the cell -1."""

    group: Group
    cells: np.ndarray
    values: list[np.ndarray]


class CodedMatrix:
    """`x[rows]` and `x[:, ascending columns]` are further ones, and `np.asarray` builds the columns."""

    def __init__(self, layout: Layout, variables: Mapping[Expr, Column], n_rows: int) -> None:
        self.layout, self.variables, self.shape = layout, variables, (n_rows, len(layout.chosen))

    @classmethod
    def of(cls, coding: Coding, frame: ModelFrame, columns: np.ndarray | None = None) -> "CodedMatrix":
        columns = np.arange(len(coding.names)) if columns is None else columns
        variables = {part.expr: frame.columns[part.expr] for parts in coding.parts for part in parts}
        types = {expr: frame.spec.types[expr] for expr in variables}
        return cls(Layout(coding, types, columns), variables, frame.n_rows)

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def has_codes(self) -> bool:
        return len(self.layout.groups) > 1

    def __getitem__(self, key: slice | np.ndarray | tuple[slice, slice | np.ndarray]) -> "CodedMatrix":
        layout = self.layout
        if isinstance(key, tuple):
            return CodedMatrix(layout.of_columns(key[1]), self.variables, len(self))
        rows = np.flatnonzero(key) if isinstance(key, np.ndarray) and key.dtype == bool else key
        n_rows = len(range(len(self))[rows] if isinstance(rows, slice) else rows)
        return CodedMatrix(layout, {expr: self.variables[expr].take(rows) for expr in layout.variables}, n_rows)

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        chosen = self.layout.chosen
        require_memory(8 * len(self) * len(chosen), f"a model matrix of {len(self):,} by {len(chosen):,}")
        columns = np.ones((len(chosen), len(self)))
        for parts, first, places in self.layout.terms:
            if parts:
                block = np.atleast_2d(term_columns(self.variables, parts))
                columns[places] = block if len(block) == places.stop - places.start else block[chosen[places] - first]
        return columns.T

    @cached_property
    def entries(self) -> list[Entries]:
        found, ones = [], _ONES[: len(self)] if len(self) <= BLOCK_ROWS else np.ones(len(self))
        for group in self.layout.groups:
            cells = np.empty(0, dtype=np.int32)
            for place, (expr, count) in enumerate(reversed(group.factors.items())):
                codes = self.variables[expr].codes
                cells = np.where((cells < 0) | (codes < 0), -1, cells * count + codes) if place else codes
            blocks = (np.atleast_2d(term_columns(self.variables, parts)) for parts in group.sources)
            values = [np.ascontiguousarray(value) for block in blocks for value in block]
            found.append(Entries(group, np.ascontiguousarray(cells), [ones, *values]))
        return found

    def add_times(self, coefficients: np.ndarray, out: np.ndarray) -> None:
        """Add X b to `out`, where NaN in b counts as 0."""
        is_aliased = np.isnan(coefficients)
        spread = self.layout.contrasts @ np.where(is_aliased, 0.0, coefficients)
        self.add_spread(spread, out, set(self.layout.value_of[is_aliased].tolist()))

    def add_spread(self, spread: np.ndarray, out: np.ndarray, skipped: Collection[int] = ()) -> None:
        """Add Z times `spread` to `out`, without the first group's values `skipped`, which may be missing."""
        dense, *coded = self.entries
        used = [j for j in range(len(dense.values)) if j not in skipped]
        _kernel().add_columns([dense.values[j] for j in used], spread[used], out)
        for group, cells, values in coded:
            for place, (effects, value) in enumerate(zip(spread[group.span].reshape(len(values), -1), values)):
                gathered = np.concatenate((effects, _MISSING)).take(cells, mode="wrap")
                out += gathered * value if place else gathered

    def sums(self) -> np.ndarray:
        dense, *coded = self.entries
        sums = [np.array([value.sum() for value in dense.values])]
        sums += [np.bincount(cells, value, group.n_cells) for group, cells, values in coded for value in values]
        return np.concatenate(sums) @ self.layout.contrasts

    def centres(self) -> np.ndarray:
        """A typical number for each value, and 0 for each group's first."""
        few = self[:: max(1, len(self) // 64)]
        values = np.array([value for entries in few.entries for value in entries.values])
        centres = np.median(np.nan_to_num(values), axis=1)
        centres[self.layout.value_starts[:-1]] = 0
        return centres

    def products(self, y: np.ndarray, weights: np.ndarray, centres: np.ndarray) -> list[np.ndarray]:
        """The sums in [Z, y]'W[Z, y] that need not be zero, with the values and then y less their `centres`."""
        entries, shifts = list(self.entries), self.layout.by_group(centres)
        entries[0] = entries[0]._replace(values=[*entries[0].values, np.ascontiguousarray(y)])
        shifts[0], weights = np.concatenate((shifts[0], centres[-1:])), np.ascontiguousarray(weights)
        sums = [_kernel().all_products(entries[0].values, shifts[0], weights)]
        for a, b, cells, n_cells in _pairs(entries):
            sides = entries[a].values, shifts[a], entries[b].values, shifts[b]
            sums.append(_kernel().cell_products(cells, n_cells, *sides, weights))
        return sums

    def assembled(self, sums: list[np.ndarray]) -> np.ndarray:
        """[Z, y]'W[Z, y], with centred values, from the `products` of any rows."""
        groups, size = self.layout.groups, self.layout.size
        require_memory(24 * size * size, f"a least-squares fit of {self.shape[1]:,} columns")
        whole = np.zeros((size + 1, size + 1))
        places = [group.places for group in groups]
        places[0] = np.append(places[0], size)[:, None]
        whole[places[0], places[0].T] = sums[0]
        for (a, b), part in zip(_group_pairs(len(groups)), sums[1:]):
            rows, columns = _positions(places[a], places[b], a == b)
            whole[rows, columns] = whole[columns, rows] = part.reshape(np.broadcast_shapes(rows.shape, columns.shape))
        return whole

    def squared_norms(self, root: np.ndarray, means: np.ndarray | None = None) -> np.ndarray:
        """|(x - means) root|^2 for each row x, as a quadratic form in its few entries of Z."""
        layout, result = self.layout, np.empty(len(self))
        shifts = layout.by_group(self.centres())
        spread, origin = layout.contrasts @ root, 0.0 if means is None else means @ root
        spread[0] -= origin
        places = [group.places for group in layout.groups]
        for own, shift in zip(places, shifts):
            spread[own[0]] += np.tensordot(shift, spread[own], 1)
        for own in places[1:]:
            # Measured from a well-determined cell, the others do not cancel against a poorly determined first level.
            best = spread[own[0, np.linalg.norm(spread[own[0]] + spread[0], axis=1).argmin()]].copy()
            spread[own[0]] -= best
            spread[0] += best
        form = spread @ spread.T
        tables = [
            form[_positions(places[a], places[b], a == b)].reshape(len(places[a]), len(places[b]), -1)
            for a, b in _group_pairs(len(places))
        ]
        dense_form = form[layout.groups[0].span, layout.groups[0].span]
        for rows in row_blocks(len(self), BLOCK_ROWS):
            block = self[rows]
            values = [np.array(own.values) - shift[:, None] for own, shift in zip(block.entries, shifts)]
            total = np.einsum("ji,ji->i", dense_form @ values[0], values[0])
            size = dense_form.diagonal() @ values[0] ** 2
            for (a, b, cells, _), table in zip(_pairs(block.entries), tables):
                gathered = table.take(cells, axis=2, mode="clip")
                total += np.einsum("abi,ai,bi->i", gathered, values[a], values[b]) * (1 if a == b else 2)
                if a == b:
                    size += np.einsum("aai,ai,ai->i", gathered, values[a], values[a])
                    total[cells < 0] = np.nan
            if len(doubtful := np.flatnonzero(size > MOST_CANCELLATION * total)):
                total[doubtful] = _summed_rows(block[doubtful].entries, shifts, spread)
            result[rows] = total
        return result


Matrix: TypeAlias = np.ndarray | CodedMatrix


def compact_matrix(coding: Coding, frame: ModelFrame) -> Matrix:
    """The model matrix: an array if that is cheap, and otherwise coded."""
    is_large = frame.n_rows > BLOCK_ROWS or (
        frame.n_rows * len(coding.names) > MOST_DENSE_CELLS
        and any(coded_width(parts, frame.spec.types) >= FEWEST_CODED for parts in coding.parts)
    )
    return CodedMatrix.of(coding, frame) if is_large else coding.matrix(frame)


def column_sums(x: Matrix) -> np.ndarray:
    if isinstance(x, np.ndarray):
        return x.sum(axis=0)
    return np.sum([x[rows].sums() for rows in row_blocks(len(x), BLOCK_ROWS)], axis=0)


def squared_norms(x: Matrix, root: np.ndarray, means: np.ndarray | None = None) -> np.ndarray:
    """|(x - means) root|^2 for each row x."""
    if isinstance(x, CodedMatrix) and x.has_codes:
        return x.squared_norms(root, means)
    if len(root) < root.shape[1]:
        root = np.linalg.qr(root.T)[1].T if len(root) > 1 else np.sqrt(root @ root.T)
    result = np.empty(len(x))
    for rows in row_blocks(len(x), BLOCK_ROWS):
        block = np.asarray(x[rows]).T
        scores = root.T @ (block if means is None else block - means[:, None])
        np.einsum("ji,ji->i", scores, scores, out=result[rows])
    return result


def _summed_rows(entries: list[Entries], shifts: list[np.ndarray], spread: np.ndarray) -> np.ndarray:
    """|z spread|^2 for each row z, which is slower than the quadratic form but keeps twice the digits."""
    from scipy.sparse import csr_array

    values = np.vstack([np.array(own.values) - shift[:, None] for own, shift in zip(entries, shifts)])
    only = np.zeros(values.shape[1], dtype=np.intp)
    places = np.vstack([group.places[:, cells if group.factors else only] for group, cells, _ in entries])
    starts = np.arange(0, values.size + 1, len(values))
    z = csr_array((values.T.ravel(), places.T.ravel(), starts), (values.shape[1], len(spread)))
    return np.concatenate([np.square(z[rows] @ spread).sum(axis=1) for rows in row_blocks(values.shape[1], 256)])


def _group_pairs(n_groups: int) -> list[tuple[int, int]]:
    """All but that of the first group with itself."""
    return list(itertools.combinations_with_replacement(range(n_groups), 2))[1:]


def _pairs(entries: list[Entries]) -> Iterator[tuple[int, int, np.ndarray, int]]:
    """Two groups, each row's cell in their table, and its number of cells."""
    for a, b in _group_pairs(len(entries)):
        count = entries[b].group.n_cells
        if a in (0, b):
            yield a, b, entries[b].cells, count
        else:
            yield a, b, entries[a].cells * count + entries[b].cells, entries[a].group.n_cells * count


def _positions(left: np.ndarray, right: np.ndarray, is_same: bool) -> tuple[np.ndarray, np.ndarray]:
    """Where two groups' table lies in Z'Z, from their places in Z by value and cell."""
    return (left[:, None], right[None]) if is_same else (left[:, None, :, None], right[None, :, None, :])
