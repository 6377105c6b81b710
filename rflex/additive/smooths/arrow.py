"""X'WX with a large random effect first: a small block for each level, a dense border, and a corner for the rest.

G = [N  B]     With D = N + S_1, E = D^-1 B and K = A + S_2 - B'E:   log|G + S| = log|D| + log|K|
    [B' A]     (G + S)^-1 = diag(D^-1, 0) + F K^-1 F',   where F = [-E; I]
"""

from __future__ import annotations

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.linalg import lapack

from rflex.additive.smooths.structured import Factored, Structured, block_diagonal, diagonal_blocks

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Arrow(Structured):
    """`blocks` is levels x k x k, and `border` has a row for each of their rows."""

    def __init__(self, blocks: np.ndarray, border: np.ndarray, corner: np.ndarray) -> None:
        self.blocks, self.border, self.corner = blocks, border, corner

    @classmethod
    def of(cls, matrix: Structured, is_eliminated: np.ndarray) -> tuple[csr_array, Arrow]:
        """P and P M P', where P puts those columns first, by level, and fills up the smaller blocks with zeros."""
        from scipy.sparse import csgraph, csr_array

        own, others = np.flatnonzero(is_eliminated), np.flatnonzero(~is_eliminated)
        count, levels = csgraph.connected_components(matrix.sparse[own][:, own], directed=False)
        own, levels = own[np.argsort(levels, kind="stable")], np.sort(levels)
        slots = np.arange(len(own)) - np.searchsorted(levels, levels)
        width = int(slots.max()) + 1
        places = np.append(levels * width + slots, count * width + np.arange(len(others)))
        shape = count * width + len(others), len(matrix)
        order = csr_array((np.ones(len(matrix)), (places, np.append(own, others))), shape=shape)
        border, corner = np.split(order @ np.asarray(matrix[:, others]), [count * width])
        return order, cls(diagonal_blocks(matrix.between(order, order.T), count, width), border, corner)

    @property
    def shape(self) -> tuple[int, int]:
        return (len(self.border) + len(self.corner),) * 2

    @cached_property
    def sparse(self) -> csr_array:
        return block_diagonal(self.blocks, len(self))

    @cached_property
    def left(self) -> np.ndarray:  # type: ignore[override]
        return np.block([[self.border, np.zeros_like(self.border)], [self.corner, np.eye(len(self.corner))]])

    @cached_property
    def right(self) -> np.ndarray:  # type: ignore[override]
        zeros = np.zeros_like(self.corner)
        return np.block([[np.zeros_like(self.border), self.border], [np.eye(len(self.corner)), zeros]])

    def diagonal(self) -> np.ndarray:
        return np.append(self.blocks.diagonal(0, 1, 2), self.corner.diagonal())

    def trace_with(self, other: Structured) -> float:
        blocks = diagonal_blocks(other, *self.blocks.shape[:2])
        split, across = len(self.border), other.sparse.tocoo()
        if (np.maximum(across.row, across.col) >= split).any():
            return super().trace_with(other)
        (left, left_end), (right, right_end) = (np.split(side, [split]) for side in (other.left, other.right))
        edges = np.vdot(self.border.T @ left + self.corner @ left_end, right_end)
        return float(np.vdot(blocks, self.blocks) + edges + np.vdot(self.border.T @ right, left_end))

    def __rmatmul__(self, other: np.ndarray) -> np.ndarray:
        head, tail = other.T[: len(self.border)], other.T[len(self.border) :]
        product = self.sparse.T @ other.T
        product[: len(head)] += self.border @ tail
        product[len(head) :] = self.border.T @ head + self.corner @ tail
        return product.T

    def sides_after(self, sparse: csr_array) -> tuple[np.ndarray, np.ndarray]:
        split, width = self.border.shape
        if (sparse.indices >= split).any():
            return super().sides_after(sparse)
        return sparse[:, :split] @ self.border, np.eye(len(self), width, -split)

    def cholesky(self, diagonal: np.ndarray) -> ArrowFactor | None:
        """The factor of this plus diag(diagonal), if that is positive definite."""
        (count, width, _), split = self.blocks.shape, len(self.border)
        blocks = self.blocks + diagonal[:split].reshape(count, width, 1) * np.eye(width)
        with suppress(np.linalg.LinAlgError), np.errstate(all="ignore"):
            lower = np.sqrt(blocks) if width == 1 else np.linalg.cholesky(blocks)
            roots = 1 / lower if width == 1 else np.linalg.inv(lower)
            border = by_block(roots, self.border)
            corner, failure = lapack.dpotrf(self.corner + np.diag(diagonal[split:]) - border.T @ border)
            if not failure and np.isfinite(roots).all() and np.isfinite(corner[-1, -1]):
                return ArrowFactor(roots, border, corner)
        return None


class ArrowFactor(NamedTuple):
    """The upper Cholesky factor [U, `border`; 0, `corner`], where `roots` holds the blocks of U'^-1."""

    roots: np.ndarray
    border: np.ndarray
    corner: np.ndarray

    def diagonal(self) -> np.ndarray:
        return np.append(1 / self.roots.diagonal(0, 1, 2), self.corner.diagonal())

    def solve(self, vector: np.ndarray) -> np.ndarray:
        head = by_block(self.roots, vector[: len(self.border)])
        tail = lapack.dpotrs(self.corner, vector[len(self.border) :] - head @ self.border)[0]
        return np.append(by_block(self.roots.transpose(0, 2, 1), head - self.border @ tail), tail)

    def inverse(self, size: int | None = None) -> Structured:
        """That of the leading `size` coordinates, which include every level's, padded with zeros."""
        (split, width), turned = self.border.shape, self.roots.transpose(0, 2, 1)
        kept = width if size is None else size - split
        side = np.zeros((split + width, kept))
        if kept:
            side[split : split + kept] = root = lapack.dtrtri(self.corner[:kept, :kept])[0]
            side[:split] = by_block(turned, self.border[:, :kept] @ -root)
        return Factored.of(block_diagonal(turned @ self.roots, len(side)), side, side)


def by_block(blocks: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The block diagonal matrix times a vector or a matrix."""
    stacked = values.reshape(*blocks.shape[:2], values.size // len(values))
    return (blocks * stacked if blocks.shape[1] == 1 else blocks @ stacked).reshape(values.shape)
