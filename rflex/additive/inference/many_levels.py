"""What the test of a random effect needs of its eigenvalues, where they are too many to find."""

import numpy as np

from rflex.additive.fitting.penalties import NULL_LEVEL
from rflex.additive.smooths.arrow import by_block
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.structured import Matrix, diagonal_blocks, product_trace
from rflex.additive.state import GamState

_DEPENDENT = 1e-9


def matching_mixture(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Two weights with their degrees of freedom, whose first four power sums are those of the eigenvalues.

    They are the nodes of a Gaussian quadrature; Golub and Welsch (1969), Mathematics of Computation 23, 221.
    """
    square = matrix @ matrix
    total = matrix.diagonal().sum()
    mean, second, third = np.array(
        [square.diagonal().sum(), product_trace(square, matrix), product_trace(square, square)]
    ) / total  # fmt: skip
    variance = second - mean**2
    if not variance > 1e-8 * mean**2:
        return np.array([mean]), np.array([total / mean])
    shift = (third - 3 * mean * second + 2 * mean**3) / variance
    weights, vectors = np.linalg.eigh([[mean, variance**0.5], [variance**0.5, mean + shift]])
    return weights, total * vectors[0] ** 2 / weights


def free_rank(fit: GamState, term: Smooth) -> int:
    """The rank of the term's columns, once those that no penalty reaches are projected out.

    If nothing is left, as beside the same factor's fixed effect, it is that of the columns themselves.
    """
    gram, width = fit.gram, term.basis.copy_size
    others = np.ones(len(gram), bool)
    for smooth in fit.smooths:
        others[smooth.columns] = not smooth.is_eliminated
    places = np.cumsum(others) - 1
    total = np.zeros((others.sum(),) * 2)
    for span, penalty in fit.scaled_penalties():
        if isinstance(penalty, np.ndarray):
            total[np.ix_(places[span], places[span])] += penalty / np.linalg.norm(penalty)
    values, vectors = np.linalg.eigh(total)
    free = np.zeros((len(gram), np.count_nonzero(values <= NULL_LEVEL)))
    free[others] = vectors[:, : free.shape[1]]
    products = gram @ free
    corner = free.T @ products
    whitening = _whitening(diagonal_blocks(gram[term.columns, term.columns], term.df // width, width))
    shared = by_block(whitening, products[term.columns]) @ _whitening(corner[None])[0].T
    cosines = np.linalg.eigvalsh(shared.T @ shared)
    rank = int(np.count_nonzero(whitening.any(axis=2)))
    return rank - int(np.count_nonzero(cosines > 1 - _DEPENDENT)) or rank


def _whitening(blocks: np.ndarray) -> np.ndarray:
    """For each block B, an H with H B H' the identity but for a row of zeros for each dependent column."""
    lengths = np.sqrt(np.maximum(blocks.diagonal(0, 1, 2), 1e-150))[:, None]
    values, vectors = np.linalg.eigh(blocks / lengths / lengths.transpose(0, 2, 1))
    factors = np.where(values > 1e-12, np.maximum(values, 1e-12) ** -0.5, 0.0)
    return vectors.transpose(0, 2, 1) * factors[:, :, None] / lengths
