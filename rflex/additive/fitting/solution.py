"""The coefficients that minimise the penalised deviance at given smoothing parameters, and those of least squares."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np
from scipy.linalg import lapack

from rflex.additive.fitting.penalties import Penalty
from rflex.additive.smooths.arrow import Arrow, ArrowFactor
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.structured import Matrix, product_trace

UNDETERMINED = "the data do not determine all the coefficients; use a smaller k, a larger sp or fewer terms"


class FitFailure(ValueError):
    """There is no usable fit at these smoothing parameters."""


Factor: TypeAlias = np.ndarray | ArrowFactor


def cholesky(gram: Matrix, diagonal: np.ndarray) -> Factor | None:
    """The upper factor of gram + diag(diagonal), if that is positive definite."""
    if isinstance(gram, Arrow):
        return gram.cholesky(diagonal)
    system = np.asarray(gram).copy()
    system.reshape(-1)[:: len(system) + 1] += diagonal
    factor, failure = lapack.dpotrf(system.T, overwrite_a=True)
    return None if failure or not np.isfinite(factor[-1, -1]) else factor


def required_cholesky(gram: Matrix, diagonal: np.ndarray) -> Factor:
    factor = cholesky(gram, diagonal)
    if factor is None:
        raise FitFailure(UNDETERMINED)
    return factor


def solved(factor: Factor, vector: np.ndarray) -> np.ndarray:
    return factor.solve(vector) if isinstance(factor, ArrowFactor) else lapack.dpotrs(factor, vector)[0]


def inverse_of(factor: Factor, size: int | None = None) -> Matrix:
    """The inverse of the matrix, or that of its leading `size` coordinates padded with zeros."""
    if isinstance(factor, ArrowFactor):
        return factor.inverse(size)
    if size is not None:
        padded = np.zeros(factor.shape)
        if size:
            padded[:size, :size] = inverse_of(factor[:size, :size])
        return padded
    root = lapack.dtrtri(factor)[0]
    return root @ root.T


@dataclass
class PenalisedFit:
    """In the coordinates of `penalty`: `gram` is X'WX with Newton's weights, and `factor` is the Cholesky factor of
    that plus the penalty."""

    penalty: Penalty
    beta: np.ndarray
    deviance: float
    gram: np.ndarray
    factor: Factor
    steps: int = 1
    converged: bool = True

    @cached_property
    def roughness(self) -> float:
        return self.beta @ (self.penalty.diagonal * self.beta)

    @property
    def penalised_deviance(self) -> float:
        return self.deviance + self.roughness

    @property
    def basis_beta(self) -> np.ndarray:
        return self.beta if self.penalty.transform is None else self.penalty.transform @ self.beta

    @cached_property
    def inverse(self) -> Matrix:
        return inverse_of(self.factor)

    @property
    def fisher(self) -> tuple[np.ndarray, Matrix]:
        """X'WX with Fisher's weights, and the inverse of that plus the penalty."""
        return self.gram, self.inverse

    @cached_property
    def edf(self) -> float:
        return product_trace(*self.fisher)

    def log_det_ratio(self, size: int | None = None) -> float:
        """log|X'WX + S| - log|S|, with the first on the leading `size` coordinates and the second on its range."""
        diagonal = self.penalty.diagonal
        return 2 * np.log(self.factor.diagonal()[:size]).sum() - np.log(diagonal[diagonal > 0]).sum()


def residual_sums(matrix: ModelMatrix, residuals: np.ndarray, weights: np.ndarray | None) -> tuple[float, np.ndarray]:
    """r'Wr and X'Wr."""
    weighted = residuals if weights is None else weights * residuals
    return float(weighted @ residuals), matrix.transposed_times(weighted)


@dataclass
class LeastSquares:
    """Weighted least squares, reduced to p x p. The sum of squares is expanded about a reference fit, so that it
    does not cancel; `slope` is X'W times that fit's residuals."""

    gram: np.ndarray
    reference: np.ndarray
    rss: float
    slope: np.ndarray

    @cached_property
    def target(self) -> np.ndarray:
        return self.gram @ self.reference + self.slope

    def gram_in(self, penalty: Penalty) -> np.ndarray:
        return self.gram if penalty.transform is None else penalty.transform.T @ self.gram @ penalty.transform

    def solve(self, penalty: Penalty, *_: object) -> PenalisedFit:
        gram, target = (
            self.gram_in(penalty),
            self.target if penalty.transform is None else self.target @ penalty.transform,
        )
        factor = required_cholesky(gram, penalty.diagonal)
        solution = PenalisedFit(penalty, solved(factor, target), 0.0, gram, factor)
        change = solution.basis_beta - self.reference
        solution.deviance = max(self.rss + change @ (self.gram @ change - 2 * self.slope), 0.0)
        return solution
