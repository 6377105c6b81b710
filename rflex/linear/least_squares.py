"""Weighted least squares on arrays, with R's rule for aliased columns."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from rflex.design.coded import BLOCK_ROWS, CodedMatrix, Matrix, squared_norms
from rflex.families.family import Response
from rflex.linear.blocks import Block, Blocks, HeldBlocks, cut
from rflex.linear.cross_products import factor_products, kernel, usable_centres
from rflex.numerics.threads import parallel_map, row_blocks
from rflex.state import Absent, present

ALIASING_TOLERANCE = 1e-7
ROUNDING_TOLERANCE = 1e-11
MOST_UNBLOCKED = 600  # beyond this rank LAPACK is quicker, even with its import
DENSE_CELLS = 2**22  # of a coded matrix's columns, at one time

Problem: TypeAlias = Callable[[Block], tuple[np.ndarray, np.ndarray]]  # a block's response and weights


@dataclass(frozen=True, eq=False)
class Solution:
    """The least-squares coefficients, and the QR factorisation of the kept columns as far as inference needs it."""

    coefficients: np.ndarray  # NaN where a column is aliased
    kept: np.ndarray  # the other columns' positions
    triangle: np.ndarray  # its first `rank` rows hold R of all columns, and then Q'y; each row's sign is arbitrary
    lacking: Absent | None = None  # why `triangle` is empty, in a model that was stripped in R

    @property
    def rank(self) -> int:
        return len(self.kept)

    @property
    def effects(self) -> np.ndarray:
        """Q'y: each square is what a kept column explains after those before it."""
        present(self.lacking)
        return self.triangle[: self.rank, -1]

    @property
    def residual_squares(self) -> float:
        return float((self.triangle[self.rank :, -1] ** 2).sum())

    @functools.cached_property
    def inverse_root(self) -> np.ndarray:
        """R^-1, with rows of zeros for aliased columns. sqrt(w) X times it is Q."""
        present(self.lacking)
        if self.rank <= MOST_UNBLOCKED:
            return kernel().invert_triangle(self.triangle, self.kept)
        from scipy.linalg import lapack

        inverse = np.zeros((len(self.coefficients), self.rank))
        inverse[self.kept] = np.triu(lapack.dtrtri(self.triangle[: self.rank, self.kept])[0])
        return inverse

    def covariance(self) -> np.ndarray:
        """(X'WX)^-1, with zeros for aliased columns."""
        return self.inverse_root @ self.inverse_root.T

    def variances(self, x: Matrix, columns: slice = slice(None), means: np.ndarray | None = None) -> np.ndarray:
        """x_i' (X'WX)^-1 x_i for each row less the `means`, where `x` holds the `columns` alone."""
        is_kept = ~np.isnan(self.coefficients[columns])
        kept = slice(None) if is_kept.all() else is_kept
        root, means = self.inverse_root[columns][kept], None if means is None else means[kept]
        return squared_norms(x if is_kept.all() else x[:, is_kept], root, means)

    def null_space(self) -> np.ndarray:
        """Orthonormal columns spanning the combinations of coefficients that the data do not determine."""
        aliased = np.flatnonzero(np.isnan(self.coefficients))
        basis = -self.inverse_root @ self.triangle[: self.rank, aliased]
        basis[aliased, np.arange(len(aliased))] = 1
        return np.linalg.qr(basis)[0]

    @functools.cached_property
    def _smaller_space(self) -> np.ndarray:
        """The null space, or orthonormal columns that span the fitted rows if those are fewer."""
        if 2 * self.rank < len(self.coefficients):
            return np.linalg.qr(self.triangle[: self.rank, :-1].T)[0]
        return self.null_space()

    def undetermined(self, x: np.ndarray) -> np.ndarray:
        """The part of each row that lies outside the span of the fitted rows."""
        inside = x @ self._smaller_space @ self._smaller_space.T
        return x - inside if 2 * self.rank < len(self.coefficients) else inside


class Triangle:
    """R of [X, y] for some rows. The sum of two is that of the rows of both."""

    def __init__(self, factor: np.ndarray) -> None:
        self.factor = factor

    def __add__(self, other: "Triangle") -> "Triangle":
        stacked = np.concatenate([self.factor, other.factor])
        return Triangle(kernel().triangle_of(stacked[:, :-1], stacked[:, -1], None))


Reduced: TypeAlias = tuple[int, Triangle | list[np.ndarray]]  # with the number of rows of positive weight


def dense_rows(x: Matrix) -> list[slice]:
    return row_blocks(len(x), max(8 * x.shape[1], DENSE_CELLS // (x.shape[1] + 1)))


def _reduce(problem: Problem, centres: np.ndarray | None, block: Block) -> Reduced:
    x, (y, weights), n_used = block.x, problem(block), int(np.count_nonzero(block.response.weights))
    if isinstance(x, np.ndarray):
        return n_used, Triangle(kernel().triangle_of(x, y, weights))
    if centres is not None:
        return n_used, x.products(y, weights, centres)
    parts = (Triangle(kernel().triangle_of(np.asarray(x[rows]), y[rows], weights[rows])) for rows in dense_rows(x))
    return n_used, functools.reduce(Triangle.__add__, parts)


def _squares(problem: Problem, probe: np.ndarray, block: Block) -> float:
    assert isinstance(block.x, CodedMatrix)
    block.x.add_spread(probe, left := np.zeros(len(block.x)))
    return float(problem(block)[1] @ left**2)


class Solver:
    """Factors problems on the same rows, by the quickest way that has not failed on them.

    For a coded matrix those are the cross-products of its columns, those of its cells, and QR; for an array, QR.
    """

    def __init__(self, blocks: Blocks[Block], tolerance: float) -> None:
        self.blocks, self.tolerance, x = blocks, tolerance, blocks.sample.x
        self.centres = usable_centres(x, by_cells=False) if isinstance(x, CodedMatrix) else None
        self.by_cells = False
        self.aliased: set[int] = set()

    def task(self, problem: Problem) -> Callable[[Block], Reduced]:
        return functools.partial(_reduce, problem, self._centres(problem))

    def _centres(self, problem: Problem) -> np.ndarray | None:
        if self.centres is None or not self.centres[-1]:
            return self.centres
        y = problem(self.blocks.sample)[0]
        few = np.sort(y[:: max(1, len(y) // 64)])
        return np.append(self.centres[:-1], few[len(few) // 2])

    def triangle(self, problem: Problem, total: Reduced | None = None) -> tuple[np.ndarray, int]:
        """R of [X, y], and the number of rows. `total` is that of `task`, if the caller has made the pass."""
        n_used, reduced = total or self.blocks.total(self.task(problem))
        if isinstance(reduced, Triangle):
            return reduced.factor, n_used
        x, centres = self.blocks.sample.x, self._centres(problem)
        assert isinstance(x, CodedMatrix) and centres is not None
        found = factor_products(x, reduced, centres, self.by_cells)
        if found and found.aliased - self.aliased:
            left = self.blocks.total(functools.partial(_squares, problem, found.probe))
            found = found if left <= min(self.tolerance, ROUNDING_TOLERANCE) ** 2 else None
        if found:
            self.aliased |= found.aliased
            return found.triangle, n_used
        self.by_cells = x.has_codes and not self.by_cells
        self.centres = usable_centres(x, by_cells=True) if self.by_cells else None
        return self.triangle(problem)

    def solve(self, problem: Problem, total: Reduced | None = None) -> Solution:
        triangle, n_used = self.triangle(problem, total)
        return _solved(triangle, self.tolerance, n_used)


def _solved(triangle: np.ndarray, tolerance: float, n_used: int, own: np.ndarray | None = None) -> Solution:
    coefficients, kept = kernel().solve_triangle(triangle, tolerance, n_used, own)
    return Solution(coefficients, kept, triangle)


def _linear_problem(block: Block) -> tuple[np.ndarray, np.ndarray]:
    y = block.response.y
    return y if block.offset is None else y - block.offset, block.response.weights


def solve_linear(blocks: Blocks[Block], tolerance: float = ALIASING_TOLERANCE) -> Solution:
    """Minimise sum(w (y - offset - X b)^2).

    As in R, columns are taken from left to right, and one is aliased when the norm of what the kept ones leave of it is
    below `tolerance` times its own. That norm says little about a column far from zero, such as a time stamp, so by
    default such a column is aliased only when no more than rounding is left.
    """
    triangle, n_used = Solver(blocks, tolerance).triangle(_linear_problem)
    solution = _solved(triangle.copy(), tolerance, n_used)
    if tolerance != ALIASING_TOLERANCE or solution.rank == min(n_used, len(solution.coefficients)):
        return solution
    lenient = _solved(triangle.copy(), ROUNDING_TOLERANCE, n_used)
    if np.array_equal(lenient.kept, solution.kept):
        return solution
    is_exact = np.isnan(lenient.coefficients) & (triangle.diagonal()[:-1] == 0)
    doubtful = np.flatnonzero(np.isnan(solution.coefficients) & ~is_exact)
    sizes, own = blocks.total(functools.partial(_Sizes.of, doubtful)), np.full(len(triangle) - 1, tolerance)
    own[doubtful[(0.9 * sizes.high < sizes.low) & (sizes.low < sizes.high)]] = ROUNDING_TOLERANCE
    return _solved(triangle, tolerance, n_used, own)


@dataclass
class _Sizes:
    """The range of each column's sizes. Zeros, as in an interaction with a factor, are skipped."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, columns: np.ndarray, block: Block) -> "_Sizes":
        x, found = block.x[:, columns], cls(np.full(len(columns), np.inf), np.zeros(len(columns)))
        for rows in dense_rows(x):
            sizes = np.abs(np.asarray(x[rows])[block.response.weights[rows] > 0])
            found += cls(sizes.min(axis=0, where=sizes > 0, initial=np.inf), sizes.max(axis=0, initial=0))
        return found

    def __add__(self, other: "_Sizes") -> "_Sizes":
        return _Sizes(np.minimum(self.low, other.low), np.maximum(self.high, other.high))


def least_squares(
    x: Matrix, y: np.ndarray, weights: np.ndarray | None = None, tolerance: float = ALIASING_TOLERANCE
) -> Solution:
    """`solve_linear` for float64 arrays in any memory order."""
    weights = np.ones(len(y)) if weights is None else weights
    return solve_linear(HeldBlocks(cut(Block(x, Response(y, weights, weights, y)))), tolerance)


def spans_constant(x: Matrix, tolerance: float) -> bool:
    """Whether some combination of the columns is within `tolerance` of 1 in every row."""
    if isinstance(x, CodedMatrix) and x.layout.has_all_levels:
        return True
    ones = np.ones(len(x))
    return bool(np.abs(linear_predictor(x, least_squares(x, ones).coefficients) - 1).max() < tolerance)


def linear_predictor(x: Matrix, coefficients: np.ndarray, offset: np.ndarray | None = None) -> np.ndarray:
    """X b + offset, where an aliased coefficient counts as 0."""
    result = np.zeros(len(x)) if offset is None else offset.copy()
    if len(x) <= BLOCK_ROWS:
        _add_times(x, coefficients, result)
    else:
        parallel_map(lambda rows: _add_times(x[rows], coefficients, result[rows]), row_blocks(len(x), BLOCK_ROWS))
    return result


def _add_times(x: Matrix, coefficients: np.ndarray, out: np.ndarray) -> None:
    if isinstance(x, CodedMatrix):
        x.add_times(coefficients, out)
    else:
        kernel().combine(x, coefficients, out)
