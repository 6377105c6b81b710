"""The triangular factor of a coded matrix from its cross-products, where that keeps the digits of a QR factorisation.

The error is about 1e-16 times the condition number of the products, after centring and scaling (Higham, 2002, 20.4).
"""

import functools
from types import ModuleType
from typing import NamedTuple

import numpy as np

from rflex.design.coded import CodedMatrix
from rflex.numerics.kernels import load_kernel
from rflex.numerics.threads import row_blocks, single_threaded_blas

MOST_CONDITION = 2e6
SMALLEST_PIVOT = 1e-10  # as a share of the column's sum of squares; a smaller one may be all rounding
PANEL_ROWS = 32


@functools.cache
def kernel() -> ModuleType:
    return load_kernel("rflex.linear._householder")


class Factor(NamedTuple):
    """`triangle` is right if X times `probe` is only rounding, which shows that the columns `aliased` truly are."""

    triangle: np.ndarray
    aliased: list[int]
    probe: np.ndarray


def usable_centres(x: CodedMatrix) -> np.ndarray:
    """Centring must only take earlier columns from later ones, so that it changes no span."""
    centres = x.centres()
    centres[x.layout.value_of[x.layout.margin_of < 0]] = 0
    return centres


def has_constant(x: CodedMatrix) -> bool:
    return x.layout.coding.has_intercept and 0 in x.layout.chosen[:1]


def factor_products(x: CodedMatrix, sums: list[np.ndarray], centres: np.ndarray) -> Factor | None:
    """R of [X, y] from the `products` of all rows; None if they are too ill-conditioned. `x` is any of the rows."""
    from scipy.linalg import solve_triangular

    with single_threaded_blas(), np.errstate(all="ignore"):
        triangle = x.assembled(sums)
        squares = triangle.diagonal().copy()
        if not np.isfinite(squares).all():
            return None
        floors = SMALLEST_PIVOT * squares
        for rows in row_blocks(len(triangle), PANEL_ROWS):
            above = triangle[: rows.start, rows.start :]
            triangle[rows, rows.start :] -= above[:, : rows.stop - rows.start].T @ above
            kernel().factor_rows(triangle, rows.start, rows.stop, floors)
        is_kept = triangle.diagonal() > 0
        kept = triangle if is_kept.all() else triangle[np.ix_(is_kept, is_kept)]
        if not (is_kept[-1] and _inverse_norm(kept, np.sqrt(squares[is_kept])) < MOST_CONDITION):
            return None

        shifts, margins = np.append(centres[x.layout.value_of], centres[-1]), np.append(x.layout.margin_of, 0)
        moved = np.flatnonzero(shifts)
        triangle[:, moved] += triangle[:, margins[moved]] * shifts[moved]
        aliased, probe = np.flatnonzero(~is_kept & (squares > 0)), np.zeros(len(triangle))
        if len(aliased):
            probe[aliased] = uneven_numbers(len(aliased)) / np.linalg.norm(triangle[:, aliased], axis=0)
            probe[is_kept] = -solve_triangular(triangle[np.ix_(is_kept, is_kept)], triangle[is_kept] @ probe)
    return Factor(triangle, aliased.tolist(), probe[:-1])


def uneven_numbers(count: int) -> np.ndarray:
    """Fixed numbers of size 1 to 2, whose combinations are as unlikely to vanish as those of random ones."""
    waves = np.sin(np.arange(1.0, count + 1) ** 2)
    return waves + np.sign(waves)


def _inverse_norm(triangle: np.ndarray, sizes: np.ndarray) -> float:
    """The largest eigenvalue of the inverse of the scaled products, by a few steps of the power method."""
    from scipy.linalg import cho_solve

    vector = uneven_numbers(len(sizes))
    for _ in range(3):
        vector = sizes * cho_solve((triangle.T, True), sizes * vector / np.linalg.norm(vector), check_finite=False)
    return float(np.linalg.norm(vector))
