"""Removes the directions that neither the data nor a penalty determines, and tames those that are nearly so."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.linalg import lapack, qr, solve_triangular

from rflex.additive.fitting.penalties import PenaltyBasis, eigen
from rflex.additive.smooths.algebra import last_dependent
from rflex.additive.smooths.matrix import ModelMatrix

# A column that the others explain to within this share of its squared length loses digits in a cross-product.
WELL_CONDITIONED = 1e-5
DELICATE = 1e-8
DEPENDENT = 1e-11

Aliasing = Literal["share", "drop"]


def is_well_conditioned(basis: PenaltyBasis, gram: np.ndarray) -> bool:
    block = gram[basis.n_penalised :, basis.n_penalised :]
    if not len(block):
        return True
    factor, failure = lapack.dpotrf(block)
    return not failure and (factor.diagonal() ** 2 > WELL_CONDITIONED * block.diagonal()).all()


@dataclass
class Triangle:
    """R of a QR decomposition. The sum of two is that of the rows of both."""

    factor: np.ndarray

    def __add__(self, other: "Triangle") -> "Triangle":
        return Triangle(np.asarray(np.linalg.qr(np.vstack([self.factor, other.factor]), mode="r")))


def triangle_of(matrix: ModelMatrix, weights: np.ndarray | None, directions: np.ndarray) -> Triangle:
    """That of the weighted rows of X times `directions`."""
    triangle = Triangle(np.zeros((directions.shape[1],) * 2))
    for rows, block in matrix.transformed(directions).blocks():
        triangle += Triangle(block if weights is None else block * np.sqrt(weights[rows, None]))
    return triangle


def identified(
    basis: PenaltyBasis, factor_along: Callable[[np.ndarray], Triangle], gram: np.ndarray, aliasing: Aliasing
) -> tuple[PenaltyBasis, bool]:
    """The basis whose unpenalised columns of X are orthonormal, and whether they were too nearly dependent to be
    made so after summing their cross-products. `factor_along` is `triangle_of` for X in R's parametrisation.

    Aliased columns "share" their coefficient as the solution of least norm, or some are dropped, as R's fitters do.
    """
    split = basis.n_penalised
    null = basis.forward[:, split:]
    size, triangle = null.shape[1], factor_along(np.ascontiguousarray(null)).factor
    lengths = np.linalg.norm(triangle, axis=0)
    # A smooth's straight part may be nothing but rounding, as under an empty level; a parametric column is as it is.
    typical = np.sqrt(np.square(np.abs(null.T) @ np.sqrt(basis.column_squares(gram))))
    lengths = np.where(typical > 0, np.maximum(lengths, typical), 1.0)
    _, values, axes = np.linalg.svd(triangle / lengths)
    lost = axes[values <= DEPENDENT * values[0]]
    lost = np.linalg.qr((np.where(np.abs(lost) > DEPENDENT, lost, 0) / lengths).T)[0]
    if not lost.size:
        kept = np.eye(size)
    elif aliasing == "share":
        kept = _complement(lost)
    else:
        kept = np.delete(np.eye(size), _dropped(basis, gram, lost), axis=1)
    orthonormal, factor = np.linalg.qr(triangle @ kept)
    whitening = solve_triangular(factor, np.eye(len(factor))) if len(factor) else factor
    width = split + len(factor)
    reduced = replace(
        basis,
        forward=np.hstack([basis.forward[:, :split], null @ (kept @ whitening)]),
        backward=np.vstack([basis.backward[:split], orthonormal.T @ triangle @ null.T]),
        roots=None if basis.roots is None else basis.roots[:, :width].copy(),
        log_det_offset=2 * np.log(np.abs(factor.diagonal())).sum(),
    )
    return reduced, bool((factor.diagonal() ** 2 < DELICATE * np.square(factor).sum(axis=0)).any())


def _complement(lost: np.ndarray) -> np.ndarray:
    """An orthonormal basis of all that is orthogonal to `lost`, which leaves the other coordinates unmixed."""
    involved = np.abs(lost).max(axis=1) > DEPENDENT
    mixed = np.zeros((len(lost), involved.sum() - lost.shape[1]))
    mixed[involved] = np.linalg.qr(lost[involved], mode="complete")[0][:, lost.shape[1] :]
    return np.hstack([np.eye(len(lost))[:, ~involved], mixed])


def _dropped(basis: PenaltyBasis, gram: np.ndarray, lost: np.ndarray) -> list[int]:
    """R's choice: the trailing pivots of X stacked on a balanced penalty, in the eigenvectors of that penalty."""
    split, size = basis.n_penalised, len(basis.forward)
    total = np.zeros((size, size))
    for penalty in (*basis.penalties, *basis.fixed):
        total[penalty.columns, penalty.columns] += penalty.matrix / np.linalg.norm(penalty.matrix)
    values, vectors = eigen(total)
    axes = basis.backward @ np.hstack([vectors[:, size - split :], basis.forward[:, split:]])
    information, directions = eigen(gram)
    root = (directions * np.sqrt(np.maximum(information, 0))).T @ axes
    stiffness = np.sqrt(values[size - split :] / max(values[size - split :].sum(), 1e-300))
    stacked = np.vstack([root / np.linalg.norm(root), np.eye(split, size) * stiffness[:, None]])
    # Columns of equal length are taken in order, whatever rounding says.
    stacked *= 1 - 1e-10 * np.arange(size)
    order = qr(stacked, mode="r", pivoting=True)[1]
    return last_dependent(order[order >= split] - split, lost)
