"""Matrices with a row for each level of a large factor, which are never formed: M = D + L R' with a sparse D.

Such matrices are closed under sums and products, and each operation costs the rows times the square of the columns of
L. They take the operators of an array, so that the criteria, tests and predictions are written once for both.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, TypeAlias, overload

import numpy as np

from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Index: TypeAlias = slice | np.ndarray

# Up to this size a result that needs the whole of a matrix, and that R gives, is worth the seconds that it takes.
FORMED_COLUMNS = 3000
_BLOCK_ROWS = 2048


class Structured:
    """`sparse` + `left` `right`'. Times a vector, `*` scales the columns, as it does those of an array."""

    __array_ufunc__ = None  # makes an array on the left call the reflected methods
    left: np.ndarray
    right: np.ndarray

    @property
    def sparse(self) -> csr_array:
        raise NotImplementedError

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.left), len(self.right)

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: object = None, copy: object = None) -> np.ndarray:
        rows, columns = self.shape
        require_memory(32 * rows * columns, f"a matrix for {rows:,} by {columns:,} coefficients")
        whole = self.sparse.toarray()
        return whole + self.left @ self.right.T if self.left.size else whole

    @property
    def T(self) -> Structured:
        return Factored.of(self.sparse.T.tocsr(), self.right, self.left)

    def diagonal(self) -> np.ndarray:
        return self.sparse.diagonal() + np.einsum("ij,ij->i", self.left, self.right)

    def trace_with(self, other: Structured) -> float:
        """tr(other M)."""
        pairs = (other, self), (self, other)
        mixed = sum(np.vdot(one.sparse @ two.left, two.right) for one, two in pairs if one.sparse.nnz)
        inner = np.vdot(other.right.T @ self.left, other.left.T @ self.right)
        return float((other.sparse @ self.sparse).diagonal().sum() + mixed + inner)

    def sides_after(self, sparse: csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Those of the matrix `sparse` L R'."""
        return _without_zeros(sparse @ self.left, self.right)

    def __getitem__(self, index: tuple[Index, ...]) -> Structured:
        """By two slices, or by the result of `np.ix_`."""
        rows, columns = (part if isinstance(part, slice) else part.ravel() for part in index)
        return Factored.of(self.sparse[rows][:, columns], *_without_zeros(self.left[rows], self.right[columns]))

    def between(self, before: csr_array, after: csr_array) -> Structured:
        """before M after."""
        return Factored.of((before @ self.sparse @ after).tocsr(), before @ self.left, after.T @ self.right)

    def __add__(self, other: Matrix) -> Matrix:
        if isinstance(other, np.ndarray):
            return np.asarray(self) + other
        sides = np.hstack([self.left, other.left]), np.hstack([self.right, other.right])
        return Factored.of(self.sparse + other.sparse, *sides)

    __radd__ = __add__

    def __sub__(self, other: Matrix) -> Matrix:
        return self + other * -1.0

    def __mul__(self, factors: float | np.ndarray) -> Structured:
        sparse = self.sparse.copy()
        sparse.data *= factors[sparse.indices] if isinstance(factors, np.ndarray) else factors
        return Factored.of(sparse, self.left, self.right * np.reshape(factors, (-1, 1)))

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> Structured:
        sparse = self.sparse.copy()
        sparse.data /= divisor
        return Factored.of(sparse, self.left, self.right / divisor)

    @overload
    def __matmul__(self, other: np.ndarray) -> np.ndarray: ...
    @overload
    def __matmul__(self, other: Structured) -> Structured: ...
    def __matmul__(self, other: Matrix) -> Matrix:
        if isinstance(other, np.ndarray):
            return _plus_product(self.sparse @ other, self.left, self.right.T @ other)
        left, right = other.sides_after(self.sparse)
        sides = np.hstack([self.left, left]), np.hstack([(self.right.T @ other).T, right])
        return Factored.of(self.sparse @ other.sparse, *sides)

    def __rmatmul__(self, other: np.ndarray) -> np.ndarray:
        return _plus_product(self.sparse.T @ other.T, self.right, self.left.T @ other.T).T


Matrix: TypeAlias = np.ndarray | Structured
Stack: TypeAlias = np.ndarray | list[Matrix]


@dataclass(frozen=True, eq=False, repr=False)
class Factored(Structured):
    """The form that is stored, with the sparse part in compressed rows."""

    values: np.ndarray
    columns: np.ndarray
    pointers: np.ndarray
    left: np.ndarray
    right: np.ndarray

    @classmethod
    def of(cls, sparse: csr_array, left: np.ndarray, right: np.ndarray) -> Factored:
        made = cls(sparse.data, sparse.indices, sparse.indptr, left, right)
        vars(made)["sparse"] = sparse
        return made

    @classmethod
    def of_diagonal(cls, values: np.ndarray) -> Factored:
        size, used = len(values), np.flatnonzero(values)
        return cls(values[used], used, np.append(0, np.cumsum(values != 0)), *np.empty((2, size, 0)))

    @classmethod
    def of_sides(cls, left: np.ndarray, right: np.ndarray) -> Factored:
        return cls(np.empty(0), np.empty(0, np.intp), np.zeros(len(left) + 1, np.intp), left, right)

    @cached_property
    def sparse(self) -> csr_array:
        from scipy.sparse import csr_array

        made = csr_array((self.values, self.columns, self.pointers), shape=self.shape)
        made.check_format()  # it may come from a file
        return made

    def __repr__(self) -> str:
        return "<{:,} x {:,} matrix in factors; np.asarray() forms it>".format(*self.shape)


def _plus_product(total: np.ndarray, tall: np.ndarray, small: np.ndarray) -> np.ndarray:
    """Added in place, by blocks that stay in the cache."""
    for rows in row_blocks(len(total), _BLOCK_ROWS):
        total[rows] += tall[rows] @ small
    return total


def _without_zeros(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    used = left.any(axis=0) & right.any(axis=0)
    return (left, right) if used.all() else (left[:, used], right[:, used])


def block_diagonal(blocks: np.ndarray, size: int) -> csr_array:
    """The square matrix of `size` rows that begins with a stack of blocks along its diagonal, and is otherwise 0."""
    from scipy.sparse import csr_array

    count, width, _ = blocks.shape
    columns = np.broadcast_to(np.arange(count * width).reshape(count, 1, width), blocks.shape)
    pointers = np.minimum(np.arange(size + 1), count * width) * width
    return csr_array((blocks.ravel(), columns.ravel(), pointers), shape=(size, size))


def placed(pieces: Sequence[tuple[slice, Matrix]], size: int) -> Factored:
    """The sum of sparse matrices and arrays, each at its place along the diagonal."""
    from scipy.sparse import coo_array, csr_array

    total = csr_array((size, size))
    for span, piece in pieces:
        own = coo_array(piece if isinstance(piece, np.ndarray) else piece.sparse)
        total += csr_array((own.data, (own.row + span.start, own.col + span.start)), shape=(size, size))
    return Factored.of(total, *np.empty((2, size, 0)))


def diagonal_blocks(matrix: Matrix, count: int, size: int) -> np.ndarray:
    """The first `count` blocks along the diagonal."""
    stop = count * size
    if isinstance(matrix, np.ndarray):
        places = np.arange(stop).reshape(count, size)
        return matrix[places[:, :, None], places[:, None]]
    if size == 1:
        return matrix.diagonal()[:stop, None, None]
    left, right = (side[:stop].reshape(count, size, side.shape[1]) for side in (matrix.left, matrix.right))
    blocks, entries = left @ right.transpose(0, 2, 1), matrix.sparse.tocoo()
    inside = (entries.row < stop) & (entries.row // size == entries.col // size)
    blocks.reshape(stop, size)[entries.row[inside], entries.col[inside] % size] += entries.data[inside]
    return blocks


def diagonal_like(matrix: Matrix, values: np.ndarray) -> Matrix:
    return np.diag(values) if isinstance(matrix, np.ndarray) else Factored.of_diagonal(values)


def product_diagonal(first: Matrix, second: Matrix) -> np.ndarray:
    """The diagonal of a product."""
    if isinstance(first, np.ndarray) or isinstance(second, np.ndarray):
        return np.einsum("ij,ji->i", first, second)
    return (
        (first.sparse @ second.sparse).diagonal()
        + np.einsum("ij,ij->i", first @ second.left, second.right)
        + np.einsum("ij,ij->i", first.left, second.sparse.T @ first.right)
    )


def product_trace(first: Matrix, second: Matrix) -> float:
    """tr(first second), where `second` is symmetric if both are arrays."""
    if isinstance(first, np.ndarray) and isinstance(second, np.ndarray):
        return float(np.vdot(first, second))
    if isinstance(first, Structured) and isinstance(second, Structured):
        return first.trace_with(second)
    return float(product_diagonal(first, second).sum())


def stacked(matrices: list[Matrix]) -> Stack:
    return np.array(matrices) if not matrices or isinstance(matrices[0], np.ndarray) else matrices


def each_times(matrix: Matrix, stack: Stack) -> Stack:
    """M M_j."""
    return matrix @ stack if isinstance(stack, np.ndarray) else [matrix @ one for one in stack]


def each_trace(stack: Stack) -> np.ndarray:
    return stack.trace(0, 1, 2) if isinstance(stack, np.ndarray) else np.array([one.diagonal().sum() for one in stack])


def stack_traces(left: Stack, right: Stack) -> np.ndarray:
    """tr(L_j R_k), where that is symmetric in j and k."""
    if isinstance(left, np.ndarray) and isinstance(right, np.ndarray):
        return left.reshape(len(left), -1) @ right.transpose(0, 2, 1).reshape(len(right), -1).T
    traces = np.empty((len(left), len(right)))
    for j, k in zip(*np.triu_indices(len(left))):
        traces[j, k] = traces[k, j] = product_trace(left[j], right[k])
    return traces


def weighted_pair_traces(weights: np.ndarray, first: Structured, second: Structured) -> np.ndarray:
    """tr(S_j first S_k second) for symmetric matrices, where S_j has row j of `weights` on its diagonal."""
    count, size = weights.shape
    cross = first.sparse.multiply(second.sparse)[:size, :size]
    traces = weights @ (cross @ weights.T)
    for one, other in ((first, second), (second, first)):
        for k in range(count if other.left.size else 0):
            scaled = np.zeros_like(other.left)
            np.multiply(other.left[:size], weights[k, :, None], out=scaled[:size])
            traces[:, k] += weights @ np.einsum("ij,ij->i", one.sparse @ scaled, other.right)[:size]
    inner, outer = np.empty((2, count, first.left.shape[1] * second.left.shape[1]))
    for j, row in enumerate(weights):
        used = np.flatnonzero(row)
        span = slice(used[0], used[-1] + 1) if len(used) else slice(0)
        inner[j] = ((first.left[span].T * row[span]) @ second.right[span]).ravel()
        outer[j] = ((first.right[span].T * row[span]) @ second.left[span]).ravel()
    return traces + inner @ outer.T
