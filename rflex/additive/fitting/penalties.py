"""The coordinates in which the fit is made: those in which the total penalty is diagonal.

A Cholesky factor of X'WX + S is then accurate however large the smoothing parameters become, and every trace in the
derivatives of a criterion is a sum over elementwise products.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from rflex.additive.fitting._gcv import starting_values
from rflex.additive.setup.links import Links, Penalty as TermPenalty
from rflex.additive.smooths.structured import Matrix, Stack, Structured, product_diagonal, weighted_pair_traces

EPS = 2.0**-52
NULL_LEVEL = EPS**0.66
OFF_DIAGONAL_LEVEL = 1e-8


class Block(NamedTuple):
    """The penalties that share one term's columns."""

    penalties: list[int]
    matrices: np.ndarray  # in R's parametrisation
    directions: np.ndarray  # the penalised coordinates, as columns in that parametrisation
    start: int  # the first of those coordinates
    roots: list[np.ndarray] | None  # B with B'B = S in those coordinates, if no coordinates make them all diagonal


class Penalty(NamedTuple):
    """The penalty at given smoothing parameters. The share of free parameter j is roots' diag(weights[j]) roots."""

    diagonal: np.ndarray
    weights: np.ndarray
    roots: np.ndarray | None  # None stands for the penalised coordinates themselves
    transform: np.ndarray | None  # from the coordinates that `diagonal` needs to those of the basis

    def own_coordinates(self, basis_beta: np.ndarray) -> np.ndarray:
        return basis_beta if self.transform is None else np.linalg.solve(self.transform, basis_beta)

    def roughness(self, basis_beta: np.ndarray) -> float:
        return self.diagonal @ np.square(self.own_coordinates(basis_beta))

    def along_roots(self, matrix: np.ndarray) -> np.ndarray:
        """roots M roots', for one matrix or a stack."""
        size = self.weights.shape[1]
        return matrix[..., :size, :size] if self.roots is None else self.roots @ matrix @ self.roots.T

    def times(self, vector: np.ndarray) -> np.ndarray:
        """S_j v, a row for each free parameter."""
        if self.roots is not None:
            return (self.weights * (self.roots @ vector)) @ self.roots
        count, size = self.weights.shape
        products = np.zeros((count, len(vector)))
        products[:, :size] = self.weights * vector[:size]
        return products

    def traces(self, matrix: Matrix) -> np.ndarray:
        """tr(M S_j), with j last for a stack of M."""
        if not isinstance(matrix, np.ndarray):
            return self.weights @ matrix.diagonal()[: self.weights.shape[1]]
        return self.along_roots(matrix).diagonal(0, -2, -1) @ self.weights.T

    def product_traces(self, stack: Stack, matrix: Matrix) -> np.ndarray:
        """tr(M_k M S_j), with j last."""
        if isinstance(stack, np.ndarray):
            return self.traces(stack @ matrix)
        return np.array([self.weights @ product_diagonal(one, matrix)[: self.weights.shape[1]] for one in stack])

    def pair_traces(self, left: Matrix, right: Matrix) -> np.ndarray:
        """tr(S_j L S_k R) for symmetric L and R."""
        if isinstance(left, Structured) and isinstance(right, Structured):
            return weighted_pair_traces(self.weights, left, right)
        left, right = np.asarray(left), np.asarray(right)
        return self.weights @ (self.along_roots(left) * self.along_roots(right)) @ self.weights.T


@dataclass
class PenaltyBasis:
    """R's coefficients are `forward` times these, and X = (X forward) `backward`. Penalised coordinates come first.

    Penalty j is roots' diag(shares[j]) roots, times exp(rho[owner[j]] + log_offset[j]); a fixed one has owner -1.
    The `fixed` penalties, which have no smoothing parameter, are numbered after the others.
    """

    penalties: list[TermPenalty]
    forward: np.ndarray
    backward: np.ndarray
    n_penalised: int
    blocks: list[Block]
    shares: np.ndarray
    roots: np.ndarray | None
    owner: np.ndarray
    log_offset: np.ndarray
    n_free: int
    fixed: Sequence[TermPenalty] = ()
    log_det_offset: float = 0.0  # what rescaling the unpenalised coordinates took from log|X'WX + S|

    @classmethod
    def of(
        cls, penalties: list[TermPenalty], links: Links, n_columns: int, fixed: Sequence[TermPenalty] = ()
    ) -> "PenaltyBasis":
        every = [*penalties, *fixed]
        forward, backward = np.zeros((2, n_columns, n_columns))
        shares = np.zeros((len(every), n_columns))
        blocks, start, column = [], 0, 0
        unpenalised: list[tuple[int, int, np.ndarray | None]] = []
        for columns, indices in _overlapping(every):
            matrices = np.zeros((len(indices), columns.stop - columns.start, columns.stop - columns.start))
            for matrix, index in zip(matrices, indices):
                span = slice(every[index].columns.start - columns.start, every[index].columns.stop - columns.start)
                matrix[span, span] = every[index].matrix
            directions, duals, null, values, roots = _diagonalise(matrices, [every[i].rank for i in indices])
            stop = start + directions.shape[1]
            forward[columns, start:stop], backward[start:stop, columns] = directions, duals
            for index, row in zip(indices, values):
                shares[index, start:stop] = row
            blocks.append(Block(indices, matrices, np.ascontiguousarray(directions), start, roots))
            unpenalised += [(column, columns.start, None), (columns.start, columns.stop, null)]
            start, column = stop, columns.stop
        position = start
        for first, last, given in [*unpenalised, (column, n_columns, None)]:
            if last > first:
                null = np.eye(last - first) if given is None else given
                forward[first:last, position : position + null.shape[1]] = null
                position += null.shape[1]
        backward[start:] = forward[:, start:].T
        owner, n_free = ownership(links, len(penalties))
        shares, all_roots = _with_dense_roots(blocks, shares[:, :start].copy(), n_columns)
        log_offset = links.log_offset
        if fixed:
            owner, log_offset = np.append(owner, [-1] * len(fixed)), np.append(log_offset, np.zeros(len(fixed)))
        return cls(penalties, forward, backward, start, blocks, shares, all_roots, owner, log_offset, n_free, fixed)

    @property
    def null_dimension(self) -> int:
        """That of the penalty, whether or not the data identify it all."""
        return self.forward.shape[0] - self.n_penalised

    @cached_property
    def membership(self) -> np.ndarray:
        """A row for each free parameter, with 1 for the penalties that it multiplies."""
        return (self.owner == np.arange(self.n_free)[:, None]).astype(np.float64)

    def strengths(self, rho: np.ndarray) -> np.ndarray:
        """One smoothing parameter for each penalty."""
        return np.exp(rho @ self.membership + self.log_offset)

    @property
    def spans(self) -> list[slice | np.ndarray]:
        """The penalised coordinates of each term."""
        return [slice(block.start, block.start + block.directions.shape[1]) for block in self.blocks]

    def column_squares(self, gram: Matrix) -> np.ndarray:
        """The diagonal of X'WX in R's parametrisation."""
        return np.add.reduce((gram @ self.backward) * self.backward)

    def starting_point(self, gram: Matrix) -> np.ndarray:
        """R's first rho, from X'WX in these coordinates."""
        return self.free_parameters(starting_values(self.column_squares(gram), self.penalties))

    def free_parameters(self, log_strengths: np.ndarray) -> np.ndarray:
        """The rho that comes nearest to a strength for each penalty."""
        count = len(self.penalties)
        wanted, owner = log_strengths - self.log_offset[:count], self.owner[:count]
        if self.n_free == len(wanted):
            return wanted
        return np.bincount(owner + 1, wanted)[1:] / np.bincount(owner + 1)[1:]

    def at(self, rho: np.ndarray) -> Penalty:
        strengths, width = self.strengths(rho), self.forward.shape[1]
        weights = (strengths * self.membership) @ self.shares
        diagonal = np.zeros(width)
        diagonal[: self.n_penalised] = strengths @ self.shares[:, : self.n_penalised]
        if self.roots is None:
            return Penalty(diagonal, weights, None, None)
        roots, transform, row = self.roots.copy(), np.eye(width), self.n_penalised
        for block in self.blocks:
            if block.roots is not None:
                # Coordinates that turn the block's total into the identity, graded so that no term swamps another.
                span = slice(block.start, block.start + block.directions.shape[1])
                sizes = np.repeat(np.sqrt(strengths[block.penalties]), [len(root) for root in block.roots])[:, None]
                stacked = np.vstack(block.roots) * sizes
                by_size = np.argsort(-np.abs(stacked).max(axis=1))
                orthonormal, triangle, pivots = qr(stacked[by_size], mode="economic", pivoting=True)
                transform[block.start + pivots, span] = solve_triangular(triangle, np.eye(len(triangle)))
                roots[row + by_size, span] = orthonormal / sizes[by_size]
                diagonal[span], row = 1.0, row + len(stacked)
        return Penalty(diagonal, weights, roots, transform)


def ownership(links: Links, n_penalties: int) -> tuple[np.ndarray, int]:
    """Each penalty's free parameter, or -1, and the number of those."""
    if links.matrix is None:
        return np.arange(n_penalties, dtype=np.intp), n_penalties
    n_free = links.matrix.shape[1]
    return (links.matrix @ np.arange(1, n_free + 1)).astype(np.intp) - 1, n_free


def _overlapping(penalties: list[TermPenalty]) -> list[tuple[slice, list[int]]]:
    """The runs of columns that penalties tie together, each with its penalties."""
    groups: list[tuple[slice, list[int]]] = []
    for index in sorted(range(len(penalties)), key=lambda index: penalties[index].columns.start):
        columns, indices = penalties[index].columns, [index]
        if groups and columns.start < groups[-1][0].stop:
            span, earlier = groups.pop()
            columns, indices = slice(span.start, max(span.stop, columns.stop)), [*earlier, index]
        groups.append((columns, indices))
    return groups


def eigen(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Increasing eigenvalues and their vectors, with less overhead than numpy's."""
    values, vectors, failure = lapack.dsyevd(matrix)
    if failure:
        raise np.linalg.LinAlgError("an eigen-decomposition failed; the model's numbers are not all finite")
    return values, vectors


def _diagonalise(
    matrices: np.ndarray, ranks: list[int]
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, list[np.ndarray] | None]:
    """The penalised directions, their duals, the null space, each penalty's diagonal, and roots if there are none."""
    count, size = matrices.shape[:2]
    diagonals = matrices.diagonal(0, 1, 2)
    if np.count_nonzero(matrices) == np.count_nonzero(diagonals):
        used, identity = diagonals.any(axis=0), np.eye(size)
        return identity[:, used], identity[used], identity[:, ~used], diagonals[:, used], None
    if count == 1:
        values, vectors = eigen(matrices[0])
        nulls = size - ranks[0]
        while values[nulls] <= 0:
            nulls += 1
        return vectors[:, nulls:], vectors[:, nulls:].T, vectors[:, :nulls], values[None, nulls:], None
    norms = np.sqrt(np.einsum("jab,jab->j", matrices, matrices))
    values, vectors = eigen(np.tensordot(1 / norms, matrices, 1))
    nulls = np.count_nonzero(values <= NULL_LEVEL * values[-1])
    sizes, span = np.sqrt(values[nulls:]), vectors[:, nulls:]
    whitened = (span / sizes).T @ matrices @ (span / sizes)
    # Any two penalties, and those of a tensor product, commute once their sum is the identity.
    turn = eigen(np.tensordot(np.sqrt(np.arange(count) * np.pi) / norms, whitened, 1))[1]
    turned = turn.T @ whitened @ turn
    diagonals = turned.diagonal(0, 1, 2).copy()
    frame = (span / sizes) @ turn, turn.T @ (span * sizes).T, vectors[:, :nulls]
    remainder = np.abs(turned - diagonals[:, None] * np.eye(len(turn))).max(axis=(1, 2))
    if (remainder < OFF_DIAGONAL_LEVEL * norms).all():
        for row, rank in zip(diagonals, ranks):
            row[np.argsort(row)[: max(len(row) - rank, 0)]] = 0
        return *frame, np.maximum(diagonals, 0), None
    roots = []
    for matrix, rank in zip(matrices, ranks):
        strengths, axes = eigen(matrix)
        roots.append((axes[:, -rank:] * np.sqrt(np.maximum(strengths[-rank:], 0))).T @ frame[0])
    return *frame, np.zeros_like(diagonals), roots


def _with_dense_roots(blocks: list[Block], shares: np.ndarray, width: int) -> tuple[np.ndarray, np.ndarray | None]:
    """The roots of all penalties, with each one's weights on them: unit vectors first, then those of dense blocks."""
    dense = [(block, *pair) for block in blocks if block.roots for pair in zip(block.penalties, block.roots)]
    if not dense:
        return shares, None
    rows, weights = [np.eye(shares.shape[1], width)], [shares]
    for block, index, root in dense:
        rows.append(np.pad(root, ((0, 0), (block.start, width - block.start - root.shape[1]))))
        weights.append(np.outer(np.arange(len(shares)) == index, np.ones(len(root))))
    return np.hstack(weights), np.vstack(rows)
