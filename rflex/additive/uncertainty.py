"""What the uncertainty of the smoothing parameters adds to the covariance of the coefficients."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import lapack

from rflex.additive.fitting.penalties import eigen
from rflex.additive.smooths.arrow import Arrow, by_block
from rflex.additive.smooths.structured import Factored, Matrix, Structured, block_diagonal, diagonal_blocks, placed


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
        change = _upper_half(inverse.T @ pulled)
        total += change @ change.T
    return inverse @ total @ inverse.T


def grouped_factor_variation(
    gram: Matrix, penalties: Sequence[tuple[slice, Matrix]], owners: np.ndarray, root: np.ndarray
) -> Matrix:
    """The same with the eliminated columns first, level by level, so that U is an `ArrowFactor`."""
    size = len(gram)
    system = gram + placed(penalties, size)
    assert isinstance(system, Structured)
    is_eliminated = np.zeros(size, bool)
    for columns, matrix in penalties:
        is_eliminated[columns] = isinstance(matrix, Structured)
    order, arrow = Arrow.of(system, is_eliminated)
    (count, width, _), split = arrow.blocks.shape, len(arrow.border)
    factor = arrow.cholesky(arrow.diagonal() == 0)
    if factor is None:
        return Factored.of_diagonal(np.zeros(size))
    inner, side = factor.roots.transpose(0, 2, 1), factor.inverse().left  # the columns of U^-1
    # Turned so that only the first few directions move the levels' penalties; the others add up in the corner.
    shares = np.vstack([root, np.zeros(root.shape[1])])[owners]
    is_grouped = [isinstance(S, Structured) for _, S in penalties]
    directions = (shares @ np.linalg.qr(shares[is_grouped].T, mode="complete")[0]).T
    blocks, borders, corner = np.zeros_like(inner), [], np.zeros_like(arrow.corner)
    for number, direction in enumerate(directions):
        pieces = [(span, share * matrix) for (span, matrix), share in zip(penalties, direction)]
        moves = placed(pieces, size).between(order, order.T)
        if number >= sum(is_grouped):
            change = _upper_half(side[split:].T @ (moves[split:, split:] @ side[split:]))
            corner += change @ change.T
            continue
        own = inner @ _upper_half(factor.roots @ diagonal_blocks(moves, count, width) @ inner)
        blocks += own @ own.transpose(0, 2, 1)
        pulled = moves @ side
        borders.append(side @ _upper_half(side.T @ pulled))
        borders[-1][:split] += by_block(inner @ factor.roots, pulled[:split])
    sides = order.T @ np.hstack([*borders, side @ semidefinite_root(corner).T])
    return Factored.of((order.T @ block_diagonal(blocks, len(side)) @ order).tocsr(), sides, sides)


def _upper_half(matrices: np.ndarray) -> np.ndarray:
    """The upper triangular T for which T + T' is a symmetric matrix, or each of a stack."""
    upper, places = np.triu(matrices), np.arange(matrices.shape[-1])
    upper[..., places, places] /= 2
    return upper
