"""The model matrix X as the fitters use it: through products, a block of rows at a time."""

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

from rflex.additive.smooths.algebra import upper_factor
from rflex.additive.smooths.bands import Bands, bands_kernel
from rflex.additive.smooths.structured import Matrix
from rflex.numerics.gram import weighted_gram
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import parallel_map, row_blocks, single_threaded_blas

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Block: TypeAlias = np.ndarray | Bands
Transform: TypeAlias = "np.ndarray | csr_array | None"
Result = TypeVar("Result")

# Sums are split into a fixed number of parts, so that their rounding does not depend on the number of threads.
_PARTS = 8
_ROWS_PER_PART = 8192
_FEWEST_SHARED_ROWS = 4 * _ROWS_PER_PART


class ModelMatrix:
    """An n x p matrix X = R T, of which R is made, or held, a block of rows at a time.

    `make_block(rows)` gives those rows of R, as a C-ordered array or as `Bands`. T is `transform`, or the identity
    if that is None. Vectors that are passed in are contiguous doubles.
    """

    def __init__(
        self,
        n_rows: int,
        n_columns: int,
        make_block: Callable[[slice], Block],
        block_rows: int,
        transform: Transform = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_rows, self.n_columns = n_rows, n_columns
        self.transform = transform
        self.n_jobs = n_jobs
        self._make_block = make_block
        self._block_rows = block_rows
        self.n_raw_columns = n_columns if transform is None else transform.shape[0]
        self._slices = row_blocks(n_rows, block_rows)

    @classmethod
    def of(cls, array: np.ndarray) -> "ModelMatrix":
        return cls(len(array), array.shape[1], np.ascontiguousarray(array).__getitem__, _ROWS_PER_PART)

    def held(self) -> "ModelMatrix":
        """The same matrix with every block made once and kept."""
        parts = self._in_parts(lambda slices: [self._make_block(rows) for rows in slices])
        blocks, step = [block for part in parts for block in part], self._block_rows

        def held_block(rows: slice) -> Block:
            position, first = divmod(rows.start, step)
            block, count = blocks[position], rows.stop - rows.start
            return block if count == block.shape[0] else block[first : first + count]

        return self._with(held_block, self.n_columns, self.transform)

    def transformed(self, matrix: np.ndarray) -> "ModelMatrix":
        """X times `matrix`, sharing this one's rows."""
        transform = matrix if self.transform is None else self.transform @ matrix
        return self._with(self._make_block, matrix.shape[1], transform)

    def masked(self, mask: np.ndarray) -> "ModelMatrix":
        """With zeros in the columns where `mask` has them."""
        return self.transformed(np.diag(mask))

    def recombined(self, matrix: np.ndarray) -> "ModelMatrix":
        """As `transformed`, but each block is multiplied before any sum, which is slower and loses less precision."""
        return self._with(lambda rows: self._expanded(self._make_block(rows)) @ matrix, matrix.shape[1], None)

    def scaled(self, factors: Callable[[slice], np.ndarray]) -> "ModelMatrix":
        """X times, entry by entry, the matrix whose rows `factors` gives."""
        return self._with(lambda rows: self._expanded(self._make_block(rows)) * factors(rows), self.n_columns, None)

    def lagged(self, own: np.ndarray, previous: np.ndarray) -> "ModelMatrix":
        """The matrix whose row i is `own[i]` times row i of X plus `previous[i]` times row i - 1; previous[0] is 0."""

        def make_block(rows: slice) -> Block:
            block = self._make_block(rows)
            last = block[:1] if rows.start == 0 else self._make_block(slice(rows.start - 1, rows.start))
            if isinstance(block, np.ndarray) and isinstance(last, np.ndarray):
                return block * own[rows, None] + np.concatenate([last, block[:-1]]) * previous[rows, None]
            assert isinstance(block, Bands) and isinstance(last, Bands)
            starts = np.concatenate([last.starts, block.starts[:, :-1]], axis=1)
            values = np.concatenate([last.values, block.values[:, :-1]], axis=1) * previous[rows, None]
            both = np.concatenate([block.starts, starts]), np.concatenate([block.scaled(own[rows]).values, values])
            return Bands(*both, block.size)

        return self._with(make_block, self.n_columns, self.transform)

    def _with(self, make_block: Callable[[slice], Block], n_columns: int, transform: Transform) -> "ModelMatrix":
        return ModelMatrix(self.n_rows, n_columns, make_block, self._block_rows, transform, self.n_jobs)

    def gram(self, weights: np.ndarray | None = None) -> np.ndarray:
        """X' diag(weights) X. Weights may be negative."""
        return self.normal_equations(weights, None)[0]

    def normal_equations(self, weights: np.ndarray | None, vector: np.ndarray | None) -> tuple[np.ndarray, Any]:
        """X' diag(weights) X and X' vector, in one pass. `vector` is not multiplied by the weights."""
        size = self.n_raw_columns

        def add_up(slices: list[slice]) -> tuple[np.ndarray, np.ndarray]:
            gram, cells, product = np.zeros((size, size)), None, np.zeros(size)
            for rows in slices:
                block = self._make_block(rows)
                if isinstance(block, Bands):
                    cells = _aligned_cells(size) if cells is None else cells
                    part = None if weights is None else weights[rows]
                    bands_kernel().add_products(block.starts, block.values, part, cells)
                else:
                    gram += block.T @ block if weights is None else weighted_gram(block, weights[rows])
                if vector is not None:
                    product += vector[rows] @ block
            if cells is not None:
                bands_kernel().fold_products(cells, gram)
            return gram, product

        (gram, product), *others = self._in_parts(add_up)
        for other_gram, other_product in others:
            gram += other_gram
            product += other_product
        if self.transform is not None:
            gram, product = self.transform.T @ (self.transform.T @ gram).T, self.transform.T @ product
        return (gram + gram.T) * 0.5, None if vector is None else product

    def times(self, coefficients: np.ndarray) -> np.ndarray:
        """X times a vector of length p, or times a p x m matrix."""
        raw = np.ascontiguousarray(coefficients if self.transform is None else self.transform @ coefficients)
        return self._by_row(lambda block: block @ raw, raw.shape[1:])

    def transposed_times(self, vector: np.ndarray) -> np.ndarray:
        """X' times a vector of length n."""

        def add_up(slices: list[slice]) -> np.ndarray:
            return sum((vector[rows] @ self._make_block(rows) for rows in slices), np.zeros(self.n_raw_columns))

        first, *others = self._in_parts(add_up)
        product = sum(others, first)
        return product if self.transform is None else self.transform.T @ product

    def row_quadratic(self, matrix: Matrix) -> np.ndarray:
        """The diagonal of X M X' for a symmetric p x p matrix M: leverages, or variances of predictions."""
        raw = np.asarray(matrix)
        raw = raw if self.transform is None else np.ascontiguousarray(self.transform @ (self.transform @ raw).T)

        def diagonal(block: Block) -> np.ndarray:
            if isinstance(block, Bands):
                return bands_kernel().row_quadratic(block.starts, block.values, raw)
            return np.einsum("ij,ij->i", block @ raw, block)

        return self._by_row(diagonal, ())

    @cached_property
    def column_means(self) -> np.ndarray:
        return self.transposed_times(np.full(self.n_rows, 1 / self.n_rows))

    def blocks(self) -> Iterator[tuple[slice, np.ndarray]]:
        """Consecutive rows of X as arrays, each with its slice. They must not be written to."""
        for rows in self._slices:
            yield rows, self.rows(rows)

    def rows(self, rows: slice) -> np.ndarray:
        """They are made a block at a time, since that is how they may be held."""
        step = self._block_rows
        ends = [rows.start, *range(rows.start - rows.start % step + step, rows.stop, step), rows.stop]
        parts = [self._expanded(self._make_block(slice(start, stop))) for start, stop in pairwise(ends)]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def raw_blocks(self) -> Iterator[tuple[slice, Block]]:
        """Consecutive rows of R."""
        return ((rows, self._make_block(rows)) for rows in self._slices)

    def triangular_factor(self) -> np.ndarray:
        """R with R'R = X'X, by QR, which keeps the precision that the cross-product would lose."""
        root = np.empty((0, self.n_columns))
        for _, block in self.blocks():
            root = upper_factor(np.concatenate([root, block]))
        return root

    def dense(self) -> np.ndarray:
        """All of X. It must not be written to."""
        require_memory(8 * self.n_rows * self.n_columns, "the whole model matrix")
        return self._by_row(self._expanded, (self.n_columns,))

    def _expanded(self, block: Block) -> np.ndarray:
        if isinstance(block, Bands):
            return block @ self.transform if isinstance(self.transform, np.ndarray) else block.dense() @ self.transform
        return block if self.transform is None else block @ self.transform

    def for_each(self, product: Callable[[int], Result], count: int) -> list[Result]:
        """Several products. Where the rows are too few to share among threads, the products are shared instead."""
        shares = _ROWS_PER_PART // 2 <= self.n_rows < _FEWEST_SHARED_ROWS
        return parallel_map(product, range(count), self.n_jobs if shares else 1)

    def _in_parts(self, task: Callable[[list[slice]], Result]) -> list[Result]:
        slices = self._slices
        # Each part has its own accumulator, which must be small beside the rows that it sums.
        count = min(_PARTS, len(slices), self.n_rows // max(_ROWS_PER_PART, self.n_raw_columns**2 // 4))
        if count <= 1 or self.n_rows < _FEWEST_SHARED_ROWS:
            return [task(slices)]
        parts = [slices[len(slices) * part // count : len(slices) * (part + 1) // count] for part in range(count)]
        with single_threaded_blas():
            return parallel_map(task, parts, self.n_jobs)

    def _by_row(self, task: Callable[[Block], np.ndarray], trailing: tuple[int, ...]) -> np.ndarray:
        if len(self._slices) == 1:
            return task(self._make_block(self._slices[0]))
        result = np.empty((self.n_rows, *trailing))

        def fill(slices: list[slice]) -> None:
            for rows in slices:
                result[rows] = task(self._make_block(rows))

        self._in_parts(fill)
        return result


def _aligned_cells(size: int) -> np.ndarray:
    """Zeros that begin on a cache line, since a sum that straddles two takes twice as long."""
    spare = np.zeros(4 * size * size + 8)
    skipped = -spare.__array_interface__["data"][0] % 64 // 8
    return spare[skipped : skipped + 4 * size * size].reshape(size, size, 4)
