"""A model matrix whose large random effects are held as each row's level and a few values."""

from collections.abc import Callable, Iterator
from copy import copy
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING, Self

import numpy as np

from rflex.additive.smooths.arrow import Arrow
from rflex.additive.smooths.bands import Bands
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.structured import Matrix, diagonal_blocks
from rflex.numerics.kernels import load_kernel

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_BLOCK_ENTRIES = 2**21


class GroupedMatrix(ModelMatrix):
    """X = [Z, `rest`], where row i of Z holds `values[i]` in the k columns of level `codes[i]`.

    `positions`, if given, has the place in X of each of those columns. `whole` makes X as an ordinary matrix.
    """

    def __init__(
        self,
        codes: np.ndarray,
        values: np.ndarray,
        n_levels: int,
        rest: ModelMatrix,
        positions: np.ndarray | None,
        whole: Callable[[], ModelMatrix] | None = None,
    ) -> None:
        self.codes, self.values, self.n_levels, self.rest = codes, values, n_levels, rest
        self.positions, self._whole, self.split = positions, whole, n_levels * values.shape[1]
        self.n_rows, self.n_columns, self.n_jobs = rest.n_rows, self.split + rest.n_columns, rest.n_jobs

    def whole(self) -> ModelMatrix:
        return self._by_rows() if self._whole is None else self._whole()

    def beside(self, rest: ModelMatrix) -> "GroupedMatrix":
        """[Z, rest], in that order."""
        return GroupedMatrix(self.codes, self.values, self.n_levels, rest, None)

    def held(self) -> "GroupedMatrix":
        return GroupedMatrix(self.codes, self.values, self.n_levels, self.rest.held(), self.positions, self._whole)

    def masked(self, mask: np.ndarray) -> Self:
        own, made = self._gathered(mask), copy(self)
        vars(made).pop("_indicators", None)
        made.values = self.values * own[: self.split].reshape(self.n_levels, -1)[self.codes]
        made.rest, made._whole = self.rest.masked(own[self.split :]), None
        return made

    def transformed(self, matrix: np.ndarray) -> ModelMatrix:
        return ModelMatrix.of(self.times(matrix))

    def scaled(self, factors: Callable[[slice], np.ndarray]) -> ModelMatrix:
        return self._by_rows().scaled(factors)

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        return self._by_rows().blocks()

    def dense(self) -> np.ndarray:
        return self._by_rows().dense()

    def normal_equations(self, weights: np.ndarray | None, vector: np.ndarray | None) -> tuple[Matrix, np.ndarray]:  # type: ignore[override]
        (corner, product), width = self.rest.normal_equations(weights, vector), self.values.shape[1]
        weighted = self.values if weights is None else self.values * weights[:, None]
        blocks, table = (np.zeros((self.n_levels, width, size)) for size in (width, self.rest.n_raw_columns))
        _kernel().add_by_level(self.codes, weighted, *_runs(self.values), blocks)
        for rows, block in self.rest.raw_blocks():
            _kernel().add_by_level(self.codes[rows], weighted[rows], *_runs(block), table)
        border = table.reshape(self.split, -1)
        gram = Arrow(blocks, border if self.rest.transform is None else border @ self.rest.transform, corner)
        if vector is not None:
            product = self._placed(np.append(vector @ self._indicators, product))
        if self.positions is None:
            return gram, product
        order = np.argsort(self.positions)
        return gram[order, order], product

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        own = self._gathered(coefficients)
        product = self.rest.times(own[self.split :])
        product += self._indicators @ own[: self.split]
        return product

    def transposed_times(self, vector: np.ndarray) -> np.ndarray:
        return self._placed(np.append(vector @ self._indicators, self.rest.transposed_times(vector)))

    def row_quadratic(self, matrix: Matrix) -> np.ndarray:
        """A row meets only its level's block of M, that block's border and the corner."""
        own = matrix if self.positions is None else matrix[np.ix_(self.positions, self.positions)]
        split, width = self.split, self.values.shape[1]
        edge = np.asarray(own[:, split:])
        forms = self.rest.row_quadratic((edge[split:] + edge[split:].T) / 2)
        blocks = np.ascontiguousarray(diagonal_blocks(own, self.n_levels, width))
        forms += _kernel().forms_by_level(self.codes, self.values, *_runs(self.values), blocks)
        border = 2 * edge[:split] if self.rest.transform is None else edge[:split] @ (2 * self.rest.transform.T)
        table = np.ascontiguousarray(border).reshape(self.n_levels, width, border.shape[1])
        for rows, block in self.rest.raw_blocks():
            forms[rows] += _kernel().forms_by_level(self.codes[rows], self.values[rows], *_runs(block), table)
        return forms

    @cached_property
    def _indicators(self) -> "csr_array":
        """Z."""
        from scipy.sparse import csr_array

        width = self.values.shape[1]
        columns = self.codes[:, None] * np.int32(width) + np.arange(width, dtype=np.int32)
        pointers = np.arange(0, columns.size + 1, width, dtype=np.int32 if columns.size < 2**31 else np.int64)
        return csr_array((self.values.ravel(), columns.ravel(), pointers), shape=(self.n_rows, self.split))

    def _gathered(self, values: np.ndarray) -> np.ndarray:
        return values if self.positions is None else values[self.positions]

    def _placed(self, values: np.ndarray) -> np.ndarray:
        return values if self.positions is None else np.bincount(self.positions, values)

    def _by_rows(self) -> ModelMatrix:
        """With every zero written out, a few rows at a time."""
        places = np.arange(self.n_columns) if self.positions is None else self.positions
        levels = places[: self.split].reshape(self.n_levels, -1)

        def make_block(rows: slice) -> np.ndarray:
            block = np.zeros((rows.stop - rows.start, self.n_columns))
            block[:, places[self.split :]] = self.rest.rows(rows)
            np.put_along_axis(block, levels[self.codes[rows]], self.values[rows], axis=1)
            return block

        return ModelMatrix(self.n_rows, self.n_columns, make_block, max(_BLOCK_ENTRIES // self.n_columns, 64))


def _runs(block: np.ndarray | Bands) -> tuple[np.ndarray, np.ndarray]:
    if isinstance(block, Bands):
        return block.starts, block.values
    return np.broadcast_to(np.int32(0), (1, len(block))), block[None]


def _kernel() -> ModuleType:
    return load_kernel("rflex.additive.smooths._groups")
