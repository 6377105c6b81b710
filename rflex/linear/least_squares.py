"""Weighted least squares on arrays, with R's rule for aliased columns."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from types import ModuleType
from typing import Protocol, TypeVar

import numpy as np

from rflex.numerics.kernels import load_kernel
from rflex.numerics.threads import parallel_map, row_blocks
from rflex.state import Absent, present

Result = TypeVar("Result")

ALIASING_TOLERANCE = 1e-7
ROUNDING_TOLERANCE = 1e-11
BLOCK_ROWS = 16_384


class Matrix(Protocol):
    """An array, or anything with a length that gives an array for a slice of its rows."""

    def __len__(self) -> int: ...

    def __getitem__(self, rows: slice, /) -> np.ndarray: ...


@functools.cache
def kernel() -> ModuleType:
    return load_kernel("rflex.linear._householder")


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

    @functools.cached_property
    def inverse_root(self) -> np.ndarray:
        """R^-1, with rows of zeros for aliased columns. sqrt(w) X times it is Q."""
        present(self.lacking)
        return kernel().invert_triangle(self.triangle, self.kept)

    def covariance(self) -> np.ndarray:
        """(X'WX)^-1, with zeros for aliased columns."""
        return self.inverse_root @ self.inverse_root.T

    def variances(self, x: Matrix, columns: slice = slice(None)) -> np.ndarray:
        """x_i' (X'WX)^-1 x_i for each row, where `x` holds the `columns` alone."""
        is_kept = ~np.isnan(self.coefficients[columns])
        kept = slice(None) if is_kept.all() else is_kept
        root = self.inverse_root[columns][kept]
        if len(root) < self.rank:
            root = np.linalg.qr(root.T)[1].T if len(root) > 1 else np.sqrt(root @ root.T)
        result = np.empty(len(x))
        for rows in row_blocks(len(x), BLOCK_ROWS):
            scores = root.T @ x[rows].T[kept]
            np.einsum("ji,ji->i", scores, scores, out=result[rows])
        return result

    def null_space(self) -> np.ndarray:
        """Orthonormal columns spanning the combinations of coefficients that the data do not determine."""
        aliased = np.flatnonzero(np.isnan(self.coefficients))
        basis = -self.inverse_root @ self.triangle[: self.rank, aliased]
        basis[aliased, np.arange(len(aliased))] = 1
        return np.linalg.qr(basis)[0]


def over_blocks(task: Callable[[slice], Result], n_rows: int) -> list[Result]:
    """Run `task` on consecutive slices of the rows, in threads. The slices do not depend on the number of threads."""
    if n_rows <= BLOCK_ROWS:
        return [task(slice(None))]
    return parallel_map(task, row_blocks(n_rows, BLOCK_ROWS))


def solve_blocks(triangles: list[np.ndarray], tolerance: float, n_used: int, own: np.ndarray | None = None) -> Solution:
    """The solution from the kernel's `triangle_of` each block of rows. `n_used` rows have a positive weight.

    `own` gives each column a tolerance in place of the common one.
    """
    triangle = triangles[0].copy()
    if len(triangles) > 1:
        stacked = np.concatenate(triangles)
        triangle = kernel().triangle_of(stacked[:, :-1], stacked[:, -1], None)
    coefficients, kept = kernel().solve_triangle(triangle, tolerance, n_used, own)
    return Solution(coefficients, kept, triangle)


def least_squares(
    x: Matrix, y: np.ndarray, weights: np.ndarray | None = None, tolerance: float = ALIASING_TOLERANCE
) -> Solution:
    """Minimise sum(w (y - X b)^2), for float64 arrays in any memory order.

    As in R, columns are taken from left to right, and one is aliased when the norm of what the kept ones leave of it is
    below `tolerance` times its own. That norm says little about a column far from zero, such as a time stamp, so by
    default such a column is aliased only when no more than rounding is left.
    """
    triangle_of = kernel().triangle_of
    triangles = over_blocks(
        lambda rows: triangle_of(x[rows], y[rows], None if weights is None else weights[rows]), len(x)
    )
    n_used = len(x) if weights is None else int(np.count_nonzero(weights))
    solution = solve_blocks(triangles, tolerance, n_used)
    if tolerance == ALIASING_TOLERANCE and solution.rank < min(n_used, len(solution.coefficients)):
        is_far = _far_from_zero(x, weights)
        if np.isnan(solution.coefficients[is_far]).any():
            return solve_blocks(triangles, tolerance, n_used, np.where(is_far, ROUNDING_TOLERANCE, tolerance))
    return solution


def _far_from_zero(x: Matrix, weights: np.ndarray | None) -> np.ndarray:
    """The columns whose sizes vary, but by under a tenth. Zeros, as in an interaction with a factor, are skipped."""

    def extremes(rows: slice) -> tuple[np.ndarray, np.ndarray]:
        sizes = np.abs(x[rows] if weights is None else x[rows][weights[rows] > 0])
        return sizes.min(axis=0, where=sizes > 0, initial=np.inf), sizes.max(axis=0, initial=0)

    lows, highs = zip(*over_blocks(extremes, len(x)))
    low, high = np.min(lows, axis=0), np.max(highs, axis=0)
    return (0.9 * high < low) & (low < high)


def linear_predictor(x: Matrix, coefficients: np.ndarray, offset: np.ndarray | None = None) -> np.ndarray:
    """X b + offset, where an aliased coefficient counts as 0."""
    result = np.zeros(len(x)) if offset is None else offset.copy()
    over_blocks(lambda rows: kernel().combine(x[rows], coefficients, result[rows]), len(x))
    return result
