"""The triangular factor of a coded matrix from its cross-products, where that keeps the digits of a QR factorisation.

The error is about 1e-16 times the condition number of the products, after centring and scaling (Higham, 2002, 20.4).
"""

from __future__ import annotations

import functools
from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rflex.design.coded import CodedMatrix
from rflex.numerics.kernels import load_kernel
from rflex.numerics.threads import row_blocks, single_threaded_blas

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_CONDITION = 2e6
SMALLEST_PIVOT = 1e-10  # as a share of the column's sum of squares; a smaller one may be all rounding
PANEL_ROWS = 32


@functools.cache
def kernel() -> ModuleType:
    return load_kernel("rflex.linear._householder")


class Columns(NamedTuple):
    """Columns Z C, whose products are to be factored.

    Column j takes the value numbered `value_of[j]`, and without it would be column `margin_of[j]`. The last is y.
    """

    contrasts: csr_array
    value_of: np.ndarray
    margin_of: np.ndarray


class Factor(NamedTuple):
    """`triangle` is right if Z times `probe` is only rounding, which shows that the columns `aliased` truly are."""

    triangle: np.ndarray
    aliased: set[int]
    probe: np.ndarray


def usable_centres(x: CodedMatrix, by_cells: bool) -> np.ndarray:
    """Those of the values, and 1 if y may have one. In X, centring must only take earlier columns from later ones."""
    centres, layout = x.centres(), x.layout
    if not by_cells:
        centres[layout.value_of[layout.margin_of < 0]] = 0
    return np.append(centres, by_cells or (layout.coding.has_intercept and 0 in layout.chosen[:1]))


def factor_products(x: CodedMatrix, sums: list[np.ndarray], centres: np.ndarray, by_cells: bool) -> Factor | None:
    """R of [X, y] from the `products` of all rows; None if they are too ill-conditioned. `x` is any of the rows.

    The contrasts alone can be at fault, as when the first level has almost no weight. `by_cells` then factors Z, and
    applies them by QR, which takes a few times as long.
    """
    from scipy import sparse

    layout = x.layout
    with single_threaded_blas(), np.errstate(all="ignore"):
        products = x.assembled(sums)
        if not by_cells:
            columns = Columns(layout.contrasts, np.append(layout.value_of, -1), np.append(layout.margin_of, 0))
            return _factor(products, columns, centres)
        plain = np.concatenate([np.tile(group.places[0], group.n_values) for group in layout.groups])
        counts = [group.n_cells for group in layout.groups for _ in range(group.n_values)]
        # The lightest cells first, so that the columns which others determine are the best determined.
        order = np.argsort(products.diagonal()[plain], kind="stable")
        value_of, margin_of = np.repeat(np.arange(len(counts)), counts)[order], np.argsort(order)[[*plain[order], 0]]
        shuffle = sparse.eye_array(layout.size, format="csr")[:, order]
        if not (found := _factor(products, Columns(shuffle, np.append(value_of, -1), margin_of), centres)):
            return None
        rows, triangle = found.triangle[found.triangle.diagonal() != 0], np.zeros((x.shape[1] + 1,) * 2)
        upper = np.linalg.qr(np.column_stack([rows[:, :-1] @ layout.contrasts[order], rows[:, -1]]), mode="r")
        triangle[: len(upper)] = upper
        return Factor(triangle, {-1 - order[j] for j in found.aliased}, found.probe)


def _factor(products: np.ndarray, columns: Columns, centres: np.ndarray) -> Factor | None:
    from scipy.linalg import solve_triangular

    half = columns.contrasts.T @ products[:-1]
    triangle = np.empty((len(half) + 1, len(half) + 1))
    triangle[:-1, :-1] = columns.contrasts.T @ half.T[:-1]
    triangle[-1] = triangle[:, -1] = np.append(half[:, -1], products[-1, -1])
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

    shifts, aliased = centres[columns.value_of], np.flatnonzero(~is_kept & (squares > 0))
    moved, probe = np.flatnonzero(shifts), np.zeros(len(triangle))
    if len(aliased):
        own = triangle[:, aliased]
        sizes = np.linalg.norm(own + triangle[:, columns.margin_of[aliased]] * shifts[aliased], axis=0)
        probe[aliased] = uneven_numbers(len(aliased)) / sizes
        probe[is_kept] = -solve_triangular(kept, own[is_kept] @ probe[aliased], check_finite=False)
        np.subtract.at(probe, columns.margin_of[moved], (shifts * probe)[moved])
    triangle[:, moved] += triangle[:, columns.margin_of[moved]] * shifts[moved]
    return Factor(triangle, set(aliased.tolist()), columns.contrasts @ probe[:-1])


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
