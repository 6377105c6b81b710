"""What the uncertainty of the smoothing parameters adds to the covariance of the coefficients."""

import numpy as np
from scipy.linalg import lapack

from rflex.additive.fitting.penalties import eigen


def semidefinite_root(matrix: np.ndarray) -> np.ndarray:
    """A square B with B'B equal to a positive semi-definite matrix, as accurate in small columns as in large."""
    lengths = np.sqrt(np.maximum(matrix.diagonal(), 1e-300))
    factor, pivots, rank, _ = lapack.dpstrf(matrix / lengths / lengths[:, None])
    root = np.zeros_like(matrix)
    root[:rank, pivots - 1] = np.triu(factor[:rank])
    return root * lengths


def mean_variation(jacobian: np.ndarray, hessian: np.ndarray, precision: float) -> tuple[np.ndarray, np.ndarray]:
    """Roots of the variance that theta and rho bring about in the coefficients, and of their own under a prior."""
    values, vectors = eigen(hessian)
    values, vectors = np.maximum(values, 0), vectors[: len(jacobian)]
    spread = jacobian.T @ (vectors[:, values > 0] / np.sqrt(values[values > 0]))
    return spread, vectors / np.sqrt(values + precision)


def factor_variation(
    information_root: np.ndarray, penalties: list[tuple[slice, np.ndarray]], owners: np.ndarray, root: np.ndarray
) -> np.ndarray:
    """The variance of U^-1, where U'U = X'WX + S, that rho brings about if its covariance is root root'."""
    system = information_root.T @ information_root
    for columns, matrix in penalties:
        system[columns, columns] += np.asarray(matrix)
    factor, failure = lapack.dpotrf(system)
    total = np.zeros_like(system)
    if failure:
        return total
    inverse = lapack.dtrtri(factor)[0]
    for direction in root.T:
        pulled = np.zeros_like(system)
        for (columns, matrix), owner in zip(penalties, owners):
            if owner >= 0:
                pulled[columns] += direction[owner] * matrix @ inverse[columns]
        change = np.triu(inverse.T @ pulled)
        change.reshape(-1)[:: len(change) + 1] /= 2
        total += change @ change.T
    return inverse @ total @ inverse.T
