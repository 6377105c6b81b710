"""Small pieces of linear algebra that several bases share."""

import numpy as np
from scipy import linalg

from rflex.additive.smooths._constraints import null_basis
from rflex.additive.smooths.bands import bands_kernel
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import row_blocks

EPSILON = 2.0**-52
_KEPT_ENTRIES = 2**21


def require_size(label: str, size: int, n_penalties: int = 1) -> None:
    require_memory(8 * size * size * (n_penalties + 3), f"{label}, with {size:,} coefficients,")


def rows_of(made: Construction, covariates: Covariates) -> np.ndarray:
    if made.rows is None:
        made.rows = made.basis.evaluate(covariates)
    return made.rows


def summarise(made: Construction, covariates: Covariates) -> tuple[np.ndarray, float]:
    """The column means of the raw rows, and their largest sum of magnitudes."""
    if made.column_means is not None and made.row_norm is not None:
        return made.column_means, made.row_norm
    kernel = bands_kernel()
    n_rows, size = len(covariates[0]), made.basis.size
    if made.rows is not None or n_rows * size <= _KEPT_ENTRIES // 16:
        sums, norm = kernel.summarise(rows_of(made, covariates))
    else:
        blocks = ([column.take(rows) for column in covariates] for rows in row_blocks(n_rows, 2**16 // size + 256))
        parts = [kernel.summarise(made.basis.evaluate(block)) for block in blocks]
        sums, norm = sum(part[0] for part in parts), max(part[1] for part in parts)
    return sums / n_rows if made.column_means is None else made.column_means, norm


def penalty_scale(penalty: np.ndarray, row_norm: float) -> float:
    """R's S.scale, which fixes the meaning of a smoothing parameter."""
    if not isinstance(penalty, np.ndarray):
        return float(penalty.diagonal().max()) / row_norm**2
    return bands_kernel().summarise(np.ascontiguousarray(penalty))[1] / row_norm**2


def fits_in_memory(n_rows: int, size: int) -> bool:
    """Whether rows are few enough to be kept between the steps of the set-up."""
    return n_rows * size <= _KEPT_ENTRIES


def constraint_basis(constraint: np.ndarray) -> np.ndarray:
    """Columns that span the coefficients orthogonal to `constraint`. Those where it is exactly 0 stay as they are."""
    if np.count_nonzero(constraint) == len(constraint):
        return null_basis(constraint)
    touched = np.flatnonzero(constraint)
    whole = np.eye(len(constraint))
    if not len(touched):
        return whole
    whole[np.ix_(touched, touched[:-1])] = null_basis(constraint[touched])
    return np.delete(whole, touched[-1], axis=1)


def congruent(penalty: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """M'SM, exactly symmetric."""
    product = matrix.T @ penalty @ matrix
    return (product + product.T) * 0.5


def remap(made: Construction, matrix: np.ndarray, offset: np.ndarray | None = None) -> None:
    """Replace the basis by itself times `matrix`, less `offset`."""
    made.basis = made.basis.mapped(matrix, offset)
    made.penalties = [congruent(penalty, matrix) for penalty in made.penalties]
    made.ranks = [min(rank, matrix.shape[1]) for rank in made.ranks]
    made.column_means = made.row_norm = None
    if made.rows is not None:
        made.rows = made.rows @ matrix if offset is None else made.rows @ matrix - offset


def numerical_rank(penalty: np.ndarray, tolerance: float) -> int:
    values = np.linalg.eigvalsh(penalty)
    return int((values > tolerance * values[-1]).sum())


def penalty_eigenpairs(penalty: np.ndarray, rank: int) -> tuple[np.ndarray, np.ndarray]:
    """Decreasing eigenvalues and their vectors, with a fixed choice among those of the null space.

    Unpenalised columns serve as they are. Otherwise the first null vector is the projection of the first axis, which
    is what LAPACK gives R, up to order and sign.
    """
    values, vectors = linalg.eigh(penalty, driver="evr", check_finite=False)
    values, vectors = values[::-1], vectors[:, ::-1].copy()
    null = vectors[:, rank:]
    free = np.flatnonzero(~penalty.any(axis=0))
    if len(free) == null.shape[1]:
        null[:] = np.eye(len(penalty))[:, free]
    elif null.shape[1] > 1:
        null[:] = null @ np.linalg.qr(null[: null.shape[1]].T)[0]
    return values, vectors


def natural_form(
    root: np.ndarray, n_rows: int, penalty: np.ndarray, rank: int, unit: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The change of basis that makes X'X = R'R and the penalty both diagonal, and the penalty's non-zero diagonal.

    With `unit` that diagonal is constant. The penalised block and the rest each get a mean square entry of 1.
    """
    inverse = linalg.solve_triangular(root, np.eye(len(root)), check_finite=False)
    whitened = congruent(penalty, inverse)
    values, vectors = penalty_eigenpairs(whitened, rank)
    lengths = np.ones(len(root))
    if unit:
        lengths[:rank] = values[:rank] ** -0.5
    lengths[:rank] *= np.sqrt(n_rows / np.mean(lengths[:rank] ** 2))
    lengths[rank:] = np.sqrt(n_rows)
    return inverse @ vectors * lengths, values[:rank] * lengths[:rank] ** 2
