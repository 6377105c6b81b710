"""The model matrix as a mixed model has it: each smooth split into fixed and random columns.

Wood (2006), Biometrics 62, 1025.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rflex.additive.setup.terms import Setup
from rflex.additive.smooths.smooth import Smooth
from rflex.numerics.memory import require_memory

# R starts each precision at this share of its column's sum of squares.
START_SHARE = 0.375**2
_ALIASED = 1e-10
_ROUNDING = 1e-9


class Block(NamedTuple):
    """Random columns with their own smoothing parameters.

    A tensor product's are rotated so that two penalties are both diagonal, with exact zeros, which keeps their
    determinant accurate however far the parameters part. `rotation` leads back to R's coefficients.
    """

    columns: slice
    parameters: slice
    rotation: np.ndarray | None


class Columns(NamedTuple):
    """The model matrix times `forward`, on the sorted rows: the random columns, and then the fixed ones.

    The fixed ones are orthonormal, and are R's, `fixed`, times `scaling`.
    """

    values: np.ndarray
    forward: np.ndarray
    blocks: list[Block]
    penalties: np.ndarray  # a p x p matrix for each smoothing parameter
    start: np.ndarray  # their logarithms
    fixed: np.ndarray
    fixed_names: list[str]
    scaling: np.ndarray

    @property
    def n_random(self) -> int:
        return len(self.forward) - len(self.fixed_names)


def orthonormalising(columns: np.ndarray, names: Sequence[str], owner: str) -> np.ndarray:
    """The upper triangular matrix that makes the columns orthonormal."""
    if len(columns) <= len(names):
        raise ValueError(f"{owner} have {len(names)} columns, which {len(columns)} rows are too few to estimate")
    if not names:
        return np.empty((0, 0))
    factor = np.triu(lapack.dgeqrf(columns)[0][: len(names)])
    is_aliased = np.abs(factor.diagonal()) <= _ALIASED * np.linalg.norm(factor, axis=0)
    if is_aliased.any():
        raise ValueError(
            f"{owner} are aliased: {names[is_aliased.argmax()]} is a combination of the columns before it, so remove a "
            "term. A smooth has its own straight line, as in x + s(x)"
        )
    return np.asarray(lapack.dtrtri(factor)[0])


class _Part(NamedTuple):
    vectors: np.ndarray
    penalties: list[np.ndarray]
    rotation: np.ndarray | None = None
    start: np.ndarray | float = 1.0  # the smoothing parameters at which the penalties add up to the identity


def _split(smooth: Smooth) -> tuple[list[_Part], np.ndarray]:
    """The coefficients of a smooth's random columns, block by block, and those of its fixed columns."""
    if not smooth.S:
        return [], np.eye(smooth.df)
    if smooth.is_split:
        unit, diagonals = np.eye(smooth.df), [penalty.diagonal() for penalty in smooth.S]
        blocks = [unit[:, diagonal > 0] / np.sqrt(diagonal[diagonal > 0]) for diagonal in diagonals]
        return [_Part(part, [np.eye(part.shape[1])]) for part in blocks], unit[:, np.sum(diagonals, axis=0) == 0]
    if smooth.has_random_curves:
        raise NotImplementedError(f"gamm does not implement bs='fs'; fit {smooth.label} with gam or bam")
    if "margin" not in smooth.components:
        if len(smooth.S) > 1:
            raise ValueError(f"{smooth.label} has several penalties, which gamm takes only in a tensor product")
        values, vectors = np.linalg.eigh(smooth.S[0])
        values, vectors, rank = values[::-1], vectors[:, ::-1], min(smooth.rank[0], smooth.df)
        return [_Part(vectors[:, :rank] / np.sqrt(values[:rank]), [np.eye(rank)])], vectors[:, rank:]
    weights = np.array([1 / np.abs(penalty).mean() for penalty in smooth.S])
    values, vectors = np.linalg.eigh(np.tensordot(weights, smooth.S, 1))
    values, vectors, rank = values[::-1], vectors[:, ::-1], smooth.df - smooth.null_space_dim
    rank = min(rank, int(np.count_nonzero(values > 1e-13 * values[0])))
    whitened = vectors[:, :rank] / np.sqrt(values[:rank])
    turn = np.linalg.eigh(whitened.T @ smooth.S[0] @ whitened)[1]
    random = whitened @ turn
    penalties = [random.T @ penalty @ random for penalty in smooth.S]
    if len(penalties) < 3:
        penalties = [
            np.diag(S.diagonal() * (S.diagonal() * weight > _ROUNDING)) for S, weight in zip(penalties, weights)
        ]
    return [_Part(random, penalties, turn / np.sqrt(values[:rank, None]), weights)], vectors[:, rank:]


def split_columns(setup: Setup, order: np.ndarray) -> Columns:
    terms, width, count = setup.terms, setup.matrix.n_columns, len(setup.penalties)
    require_memory(8 * width * (4 * len(order) + (3 * count + 12) * width), "the model's size")
    splits = [_split(smooth) for smooth in terms.smooths]
    forward, penalties, start = np.zeros((width, width)), np.zeros((count, width, width)), np.ones(count)
    blocks, column, parameter = [], 0, 0
    for smooth, (parts, _) in zip(terms.smooths, splits):
        for part in parts:
            span, own = slice(column, column + part.vectors.shape[1]), slice(parameter, parameter + len(part.penalties))
            forward[smooth.columns, span], penalties[own, span, span], start[own] = (
                part.vectors,
                part.penalties,
                part.start,
            )
            blocks.append(Block(span, own, part.rotation))
            column, parameter = span.stop, own.stop
    n_random, names, spans = column, list(terms.coding.names), []
    forward[: len(names), column : column + len(names)] = np.eye(len(names))
    for smooth, (_, vectors) in zip(terms.smooths, splits):
        spans.append(slice(len(names), len(names) + vectors.shape[1]))
        forward[smooth.columns, n_random:][:, spans[-1]] = vectors
        names += [f"{smooth.label}Fx{j + 1}" for j in range(vectors.shape[1])]

    values = setup.matrix.times(forward)
    signs = np.ones(len(names))
    for smooth, span in zip(terms.smooths, spans):
        # An eigenvector's sign is an accident, so each fixed column is made to rise with the first covariate.
        covariate = setup.frame.columns[smooth.covariates[0]].values
        if smooth.S and covariate.ndim == 1:
            signs[span] = np.where((covariate - covariate.mean()) @ values[:, n_random:][:, span] < 0, -1, 1)
    if (order[1:] < order[:-1]).any():
        values = values.take(order, axis=0)
    fixed = values[:, n_random:] * signs
    scaling = orthonormalising(fixed, names, "the fixed effects")
    values[:, n_random:] = fixed @ scaling
    forward[:, n_random:] = (forward[:, n_random:] * signs) @ scaling
    squares = np.einsum("ij,ij->j", values, values)
    for block in blocks:
        start[block.parameters] *= START_SHARE * squares[block.columns].mean() or 1.0
    return Columns(values, forward, blocks, penalties, np.log(start), fixed, names, scaling)
