"""The inner fit of any family but least squares."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rflex.additive.fitting.penalties import EPS, Penalty
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.solution import (
    Factor,
    FitFailure,
    PenalisedFit,
    cholesky,
    inverse_of,
    required_cholesky,
    solved,
)
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.additive.smooths.structured import Matrix
from rflex.families.family import Family, first_column

MAX_HALVINGS = 100
# A Newton step that would gain less than this share of the objective changes nothing that is reported.
NEGLIGIBLE_GAIN = 1e-18
# Gains that fall by this factor from step to step show that Newton's method has reached its quadratic phase.
FAST_RATE = 1e-3


@dataclass(kw_only=True)
class ReweightedFit(PenalisedFit):
    """`slope` is the gradient of half the deviance. If `is_ahead`, `beta` and `rows` are a step ahead of the rest."""

    rows: FittedRows
    matrix: ModelMatrix
    slope: np.ndarray
    is_ahead: bool = False

    @cached_property
    def fisher(self) -> tuple[np.ndarray, Matrix]:
        if self.rows.family.is_canonical:
            return self.gram, self.inverse
        gram = self.matrix.gram(self.rows.fisher_weights())
        return gram, inverse_of(required_cholesky(gram, self.penalty.diagonal))


@dataclass
class Pirls:
    """Penalised iteratively reweighted least squares, by Newton's method. `start` holds the starting means.

    R's tolerances take a deviance of 1 to be small. `unit` replaces that 1 where the data's units make it large.
    """

    matrix: ModelMatrix
    offset: np.ndarray | None
    start: FittedRows
    epsilon: float
    maxit: int
    unit: float = 1.0
    negligible_gain: float = NEGLIGIBLE_GAIN

    def solve(self, penalty: Penalty, family: Family, previous: PenalisedFit | None, scale: float) -> ReweightedFit:
        """The fit, from the `previous` one if there is one. `scale` is the yardstick of a deviance near zero.

        The stopping rules are R's. They show only where convergence is slow, as when coefficients diverge.
        """
        matrix = self.matrix if penalty.transform is None else self.matrix.transformed(penalty.transform)
        if not isinstance(previous, ReweightedFit):
            fit = self._first_step(matrix, penalty, self.start._replace(family=family))
        else:
            fit = self._resumed(matrix, penalty, family, previous)
        change, floor = np.inf, 0.1 * self.unit if family.prefers_observed_information else scale
        for steps in range(1, self.maxit + 1):
            objective, gradient = fit.penalised_deviance, fit.slope + penalty.diagonal * fit.beta
            step = -solved(fit.factor, gradient)
            gain, tolerance = -step @ gradient, self.epsilon * (abs(objective) + floor)
            fit.steps = steps - (previous is not None)
            if gain <= self.negligible_gain * abs(objective) or gain < FAST_RATE * change < FAST_RATE * tolerance:
                return fit
            has_settled = max(change, 2 * np.abs(gradient).max()) < tolerance
            if has_settled and family.prefers_observed_information:
                return fit
            beta, rows, deviance = self._descend(matrix, penalty, fit.rows, fit.beta, step, objective)
            if has_settled:
                # R reports one more step than it has weighted for.
                return replace(fit, beta=beta, rows=rows, is_ahead=True)
            fit = self._linearised(matrix, penalty, beta, rows, deviance)
            # R measures its first step against the constant fit, so it always takes a second.
            change = abs(fit.penalised_deviance - objective) if steps > 1 or previous is None else np.inf
        return replace(fit, steps=self.maxit, converged=False)

    def _resumed(self, matrix: ModelMatrix, penalty: Penalty, family: Family, previous: ReweightedFit) -> ReweightedFit:
        """The previous coefficients under a new penalty and family, with no pass over the rows if none is needed."""
        if penalty.transform is None and previous.rows.family is family and not previous.is_ahead:
            factor = cholesky(previous.gram, penalty.diagonal)
            if factor is not None:
                return replace(previous, penalty=penalty, factor=factor, converged=True)
        beta, rows = penalty.own_coordinates(previous.basis_beta), previous.rows._replace(family=family)
        return self._linearised(matrix, penalty, beta, rows, rows.deviance())

    def _rows_at(self, matrix: ModelMatrix, rows: FittedRows, beta: np.ndarray) -> FittedRows:
        eta = matrix.times(beta)
        return rows.at(eta if self.offset is None else np.add(eta, self.offset, out=eta))

    def _first_step(self, matrix: ModelMatrix, penalty: Penalty, rows: FittedRows) -> ReweightedFit:
        eta = rows.unmasked().eta
        linear = eta if self.offset is None else eta - self.offset
        gram, target, factor, weights = self._newton_system(matrix, penalty, rows, linear)
        constant, free = np.zeros(len(target)), penalty.diagonal == 0
        if free.any():
            level, ones = rows.family.linkfun(first_column(rows.y).mean()), matrix.transposed_times(weights)
            constant[free] = np.nan_to_num(level * np.linalg.lstsq(gram[np.ix_(free, free)], ones[free], rcond=None)[0])
        step = -solved(factor, target) - constant
        flat = self._rows_at(matrix, rows, constant)
        objective = flat.deviance() if flat.is_valid() else np.inf
        return self._linearised(matrix, penalty, *self._descend(matrix, penalty, rows, constant, step, objective))

    def _descend(
        self,
        matrix: ModelMatrix,
        penalty: Penalty,
        rows: FittedRows,
        beta: np.ndarray,
        step: np.ndarray,
        objective: float,
    ) -> tuple[np.ndarray, FittedRows, float]:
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
        self, matrix: ModelMatrix, penalty: Penalty, beta: np.ndarray, rows: FittedRows, deviance: float
    ) -> ReweightedFit:
        gram, slope, factor, _ = self._newton_system(matrix, penalty, rows, None)
        return ReweightedFit(penalty, beta, deviance, gram, factor, rows=rows, matrix=matrix, slope=slope)

    def _newton_system(
        self, matrix: ModelMatrix, penalty: Penalty, rows: FittedRows, linear: np.ndarray | None
    ) -> tuple[np.ndarray, np.ndarray, Factor, np.ndarray]:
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
