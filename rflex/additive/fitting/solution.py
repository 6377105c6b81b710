"""The coefficients that minimise the penalised deviance at given smoothing parameters."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

from rflex.additive.fitting.penalties import EPS, Penalty
from rflex.additive.fitting.row_terms import Rows
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.families.family import Family

MAX_HALVINGS = 100
# A Newton step that would gain less than this share of the objective changes nothing that is reported.
NEGLIGIBLE_GAIN = 1e-18
# Gains that fall by this factor from step to step show that Newton's method has reached its quadratic phase.
FAST_RATE = 1e-3


class FitFailure(ValueError):
    """There is no usable fit at these smoothing parameters."""


def cholesky(gram: np.ndarray, diagonal: np.ndarray) -> np.ndarray | None:
    """The upper factor of gram + diag(diagonal), if that is positive definite."""
    system = gram.copy()
    system.reshape(-1)[:: len(system) + 1] += diagonal
    factor, failure = lapack.dpotrf(system.T, overwrite_a=True)
    return None if failure or not np.isfinite(factor[-1, -1]) else factor


def required_cholesky(gram: np.ndarray, diagonal: np.ndarray) -> np.ndarray:
    factor = cholesky(gram, diagonal)
    if factor is None:
        raise FitFailure("the data do not determine all the coefficients; use a smaller k, a larger sp or fewer terms")
    return factor


def inverse_of(factor: np.ndarray) -> np.ndarray:
    root = lapack.dtrtri(factor)[0]
    return root @ root.T


@dataclass
class Solution:
    """In the coordinates of `penalty`: `gram` is X'WX with Newton's weights, and `factor` is the Cholesky factor of
    that plus the penalty. `rows`, `matrix` and `slope`, the gradient of half the deviance, are None for least squares.
    """

    penalty: Penalty
    beta: np.ndarray
    deviance: float
    gram: np.ndarray
    factor: np.ndarray
    rows: Any = None
    matrix: Any = None
    slope: Any = None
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
    def inverse(self) -> np.ndarray:
        return inverse_of(self.factor)

    @cached_property
    def fisher(self) -> tuple[np.ndarray, np.ndarray]:
        """X'WX with Fisher's weights, and the inverse of that plus the penalty."""
        if self.rows is None or self.rows.family.is_canonical:
            return self.gram, self.inverse
        gram = self.matrix.gram(self.rows.fisher_weights())
        return gram, inverse_of(required_cholesky(gram, self.penalty.diagonal))

    @cached_property
    def edf(self) -> float:
        return float(np.vdot(*self.fisher))

    def log_det_ratio(self, size: int | None = None) -> float:
        """log|X'WX + S| - log|S|, with the first on the leading `size` coordinates and the second on its range."""
        diagonal = self.penalty.diagonal
        return 2 * np.log(self.factor.diagonal()[:size]).sum() - np.log(diagonal[diagonal > 0]).sum()


@dataclass
class LeastSquares:
    """Weighted least squares, reduced to p x p. The sum of squares is expanded about a reference fit, so that it
    does not cancel; `slope` is X'W times that fit's residuals."""

    gram: np.ndarray
    reference: np.ndarray
    rss: float
    slope: np.ndarray

    @classmethod
    def about(
        cls, reference: np.ndarray, gram: np.ndarray, matrix: ModelMatrix, z: np.ndarray, weights: np.ndarray | None
    ) -> "LeastSquares":
        residuals = z - matrix.times(reference)
        weighted = residuals if weights is None else weights * residuals
        return cls(gram, reference, float(weighted @ residuals), matrix.transposed_times(weighted))

    @cached_property
    def target(self) -> np.ndarray:
        return self.gram @ self.reference + self.slope

    def gram_in(self, penalty: Penalty) -> np.ndarray:
        return self.gram if penalty.transform is None else penalty.transform.T @ self.gram @ penalty.transform

    def solve(self, penalty: Penalty, *_: Any) -> Solution:
        gram, target = (
            self.gram_in(penalty),
            self.target if penalty.transform is None else self.target @ penalty.transform,
        )
        factor = required_cholesky(gram, penalty.diagonal)
        solution = Solution(penalty, lapack.dpotrs(factor, target)[0], 0.0, gram, factor)
        change = solution.basis_beta - self.reference
        solution.deviance = max(self.rss + change @ (self.gram @ change - 2 * self.slope), 0.0)
        return solution


@dataclass
class Pirls:
    """Penalised iteratively reweighted least squares, by Newton's method. `start` holds the starting means.

    R's tolerances take a deviance of 1 to be small. `unit` replaces that 1 where the data's units make it large.
    """

    matrix: ModelMatrix
    offset: np.ndarray | None
    start: Rows
    epsilon: float
    maxit: int
    unit: float = 1.0

    def solve(self, penalty: Penalty, family: Family, previous: Solution | None, scale: float) -> Solution:
        """The fit, from the `previous` one if there is one. `scale` is the yardstick of a deviance near zero.

        The stopping rules are R's. They show only where convergence is slow, as when coefficients diverge.
        """
        matrix = self.matrix if penalty.transform is None else self.matrix.transformed(penalty.transform)
        if previous is None:
            fit = self._first_step(matrix, penalty, self.start._replace(family=family))
        else:
            fit = self._resumed(matrix, penalty, family, previous)
        change, floor = np.inf, 0.1 * self.unit if family.prefers_observed_information else scale
        for steps in range(1, self.maxit + 1):
            objective, gradient = fit.penalised_deviance, fit.slope + penalty.diagonal * fit.beta
            step = -lapack.dpotrs(fit.factor, gradient)[0]
            gain, tolerance = -step @ gradient, self.epsilon * (abs(objective) + floor)
            fit.steps = steps - (previous is not None)
            if gain <= NEGLIGIBLE_GAIN * abs(objective) or gain < FAST_RATE * change < FAST_RATE * tolerance:
                return fit
            has_settled = max(change, 2 * np.abs(gradient).max()) < tolerance
            if has_settled and family.prefers_observed_information:
                return fit
            beta, rows, deviance = self._descend(matrix, penalty, fit.rows, fit.beta, step, objective)
            if has_settled:
                # R reports one more step than it has weighted for.
                return replace(fit, beta=beta, rows=rows, slope=None)
            fit = self._linearised(matrix, penalty, beta, rows, deviance)
            # R measures its first step against the constant fit, so it always takes a second.
            change = abs(fit.penalised_deviance - objective) if steps > 1 or previous is None else np.inf
        return replace(fit, steps=self.maxit, converged=False)

    def _resumed(self, matrix: ModelMatrix, penalty: Penalty, family: Family, previous: Solution) -> Solution:
        """The previous coefficients under a new penalty and family, with no pass over the rows if none is needed."""
        if penalty.transform is None and previous.rows.family is family and previous.slope is not None:
            factor = cholesky(previous.gram, penalty.diagonal)
            if factor is not None:
                return replace(previous, penalty=penalty, factor=factor, converged=True)
        beta, rows = penalty.own_coordinates(previous.basis_beta), previous.rows._replace(family=family)
        return self._linearised(matrix, penalty, beta, rows, rows.deviance())

    def _rows_at(self, matrix: ModelMatrix, rows: Rows, beta: np.ndarray) -> Rows:
        eta = matrix.times(beta)
        return rows.at(eta if self.offset is None else np.add(eta, self.offset, out=eta))

    def _first_step(self, matrix: ModelMatrix, penalty: Penalty, rows: Rows) -> Solution:
        eta = rows.unmasked().eta
        linear = eta if self.offset is None else eta - self.offset
        gram, target, factor, weights = self._newton_system(matrix, penalty, rows, linear)
        constant, free = np.zeros(len(target)), penalty.diagonal == 0
        if free.any():
            level, ones = rows.family.linkfun(rows.y.mean()), matrix.transposed_times(weights)
            constant[free] = np.nan_to_num(level * np.linalg.lstsq(gram[free][:, free], ones[free], rcond=None)[0])
        step = -lapack.dpotrs(factor, target)[0] - constant
        flat = self._rows_at(matrix, rows, constant)
        objective = flat.deviance() if flat.is_valid() else np.inf
        return self._linearised(matrix, penalty, *self._descend(matrix, penalty, rows, constant, step, objective))

    def _descend(
        self, matrix: ModelMatrix, penalty: Penalty, rows: Rows, beta: np.ndarray, step: np.ndarray, objective: float
    ) -> tuple[np.ndarray, Rows, float]:
        """The step, halved until it stays in the family's range and does not raise the objective."""
        ceiling = objective + 10 * np.sqrt(EPS) * (0.1 * self.unit + abs(objective))
        for _ in range(MAX_HALVINGS):
            trial = beta + step
            rows = self._rows_at(matrix, rows, trial)
            deviance = rows.deviance() if rows.is_valid() else np.inf
            if deviance < np.inf and deviance + trial @ (penalty.diagonal * trial) <= ceiling:
                return trial, rows, deviance
            step = step / 2
        raise FitFailure(
            f"no coefficients were found that keep the means in the range of the {rows.family.family} family; "
            f"try another link than {rows.family.link}"
        )

    def _linearised(
        self, matrix: ModelMatrix, penalty: Penalty, beta: np.ndarray, rows: Rows, deviance: float
    ) -> Solution:
        gram, slope, factor, _ = self._newton_system(matrix, penalty, rows, None)
        return Solution(penalty, beta, deviance, gram, factor, rows, matrix, slope)

    def _newton_system(
        self, matrix: ModelMatrix, penalty: Penalty, rows: Rows, linear: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """X'WX, X'(h' - W linear), the factor and W. Negative weights are given up if they spoil the factor."""
        slopes, weights = rows.derivatives(2)
        gram, slope = matrix.normal_equations(weights, slopes if linear is None else slopes - weights * linear)
        factor = cholesky(gram, penalty.diagonal)
        if factor is None:
            weights = np.maximum(weights, 0) if rows.family.prefers_observed_information else rows.fisher_weights()
            gram, slope = matrix.normal_equations(weights, slopes if linear is None else slopes - weights * linear)
            # Weights that vanish, as under separation, leave directions that only a ridge can hold.
            factor = cholesky(gram, penalty.diagonal)
            if factor is None:
                factor = required_cholesky(gram, penalty.diagonal + 1e-12 * gram.diagonal() + 1e-30)
        return gram, slope, factor, weights
