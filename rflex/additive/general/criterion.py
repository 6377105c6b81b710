"""The inner fit and the REML criterion of a general likelihood (Wood, Pya and Saefken 2016, JASA 111, 1548).

The deviance of the other families is here -2 l, and their X'WX is the observed information H.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from rflex.additive.fitting.criteria import MarginalLikelihood, Point, Slopes
from rflex.additive.fitting.penalties import EPS, Penalty
from rflex.additive.fitting.solution import FitFailure, PenalisedFit, cholesky
from rflex.additive.general.separation import Anchored, runaway_precision
from rflex.arguments import warn
from rflex.families.general.likelihood import Expansion, Likelihood

# Twice the gain of a Newton step is its squared length in standard errors. The fit stops at the first of these, and
# below the second the objective's rounding may hide a gain.
NEGLIGIBLE, TINY = 1e-13, 1e-6
MAX_TRIALS = 25


@dataclass(kw_only=True)
class GeneralFit(PenalisedFit):
    """`spread` takes the penalty's coordinates to those of the likelihood, which `expansion` is in."""

    spread: np.ndarray
    expansion: Expansion


@dataclass
class PenalisedLikelihood:
    """Newton's method for the maximum of l - beta'S beta / 2. `start()` gives the first coefficients, in the basis."""

    likelihood: Likelihood
    spread: np.ndarray
    start: Callable[[], np.ndarray]
    shift: float
    maxit: int
    n_rows: int
    negligible_gain: float = NEGLIGIBLE

    def solve(self, penalty: Penalty, _: object, previous: PenalisedFit | None, __: float) -> GeneralFit:
        if isinstance(previous, GeneralFit):
            fit, is_maximum = self._climb(penalty, previous.basis_beta, previous.expansion)
        else:
            fit, is_maximum = self._first_fit(penalty)
        if not is_maximum:
            raise FitFailure("the penalised likelihood has no maximum that the data determine; try a simpler model")
        return fit

    def _first_fit(self, penalty: Penalty) -> tuple[GeneralFit, bool]:
        beta = self.start()
        if (first := self.likelihood.expansion(self.spread @ beta)) is None:
            raise FitFailure("the likelihood is not finite at the starting values; check the links and the offsets")
        fit, is_maximum = self._climb(penalty, beta, first)
        null = self.spread[:, penalty.diagonal == 0]
        precision = runaway_precision(first.information, fit.expansion.information, null, self.n_rows)
        if precision is None:
            return fit, is_maximum
        warn("some coefficients are infinite or undetermined, as under separation; their estimates mean nothing")
        self.likelihood = Anchored(self.likelihood, self.spread @ beta, precision)
        return self._climb(penalty, beta, first._replace(information=first.information + precision))

    def _climb(self, penalty: Penalty, basis_beta: np.ndarray, here: Expansion) -> tuple[GeneralFit, bool]:
        """The last point, and whether H + S is positive definite there."""
        spread = self.spread if penalty.transform is None else self.spread @ penalty.transform
        beta, weights, before, steps = penalty.own_coordinates(basis_beta), penalty.diagonal, np.inf, 0
        while True:
            gram, gradient = spread.T @ here.information @ spread, here.gradient @ spread - weights * beta
            exact = cholesky(gram, weights)
            factor = _mended(gram, weights) if exact is None else exact
            step = lapack.dpotrs(factor, gradient)[0]
            gain = step @ gradient
            if gain < self.negligible_gain or before / 2 < gain < TINY or steps == self.maxit:
                break
            floor = here.value - beta @ (weights * beta) / 2 if gain > TINY or exact is None else -np.inf
            if (moved := self._ascend(spread, weights, beta, step, floor)) is None:
                break
            (beta, here), before, steps = moved, gain, steps + 1
        deviance = -2 * (here.value + self.shift)
        fit = GeneralFit(penalty, beta, deviance, gram, factor, steps, gain < 1e-4, spread=spread, expansion=here)
        return fit, exact is not None

    def _ascend(
        self, spread: np.ndarray, weights: np.ndarray, beta: np.ndarray, step: np.ndarray, floor: float
    ) -> tuple[np.ndarray, Expansion] | None:
        """The step, shortened until the objective is finite and not below `floor`."""
        for trial in range(MAX_TRIALS):
            moved = beta + step
            if (there := self.likelihood.expansion(spread @ moved, floor + moved @ (weights * moved) / 2)) is not None:
                return moved, there
            step = step / (2 if trial < 6 else 5)
        return None


def _mended(gram: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The factor of an indefinite H + S, with the least of a series of ridges that will do."""
    sizes = np.abs(gram.diagonal()) + weights
    sizes[sizes == 0] = 1
    for ridge in np.sqrt(EPS) * 100.0 ** np.arange(12):
        if (factor := cholesky(gram, weights + ridge * sizes)) is not None:
            return np.asarray(factor)
    raise FitFailure("the likelihood's curvature is not finite; rescale the response")


@dataclass
class GeneralMarginal(MarginalLikelihood):
    """`shared_once` stands for the problem's `spread` on one side of P in the Hessian, as in R, or is None."""

    problem: PenalisedLikelihood  # type: ignore[assignment]
    shared_once: np.ndarray | None

    def complexity(self, solution: PenalisedFit, scale: float) -> float:
        """R counts gamma once, and not for each unpenalised coefficient."""
        return super().complexity(solution, scale) + (1 - self.null_dimension) * np.log(self.gamma) / 2

    def slopes(self, point: Point) -> Slopes:
        """Those for a fixed H, plus half the rest of the derivatives of log|H + S|.

        With P = (H + S)^-1, H_j the change of H along beta_j, v and F the gradient and the Hessian of tr(P H) at a
        fixed P, and z = P v, these are tr(P H_j) and

            F_jk - tr(P H_j P H_k) - tr(P H_j P S_k) - tr(P S_j P H_k) + v' beta_jk,
            where v' beta_jk = -z'(H_j beta_k + S_j beta_k + S_k beta_j + [j = k] S_j beta).
        """
        fit, (gradient, hessian, beta_1) = point.solution, super().slopes(point)
        assert isinstance(fit, GeneralFit)
        S, P, spread, other = fit.penalty, fit.inverse, fit.spread, self.shared_once
        if other is not None and S.transform is not None:
            other = other @ S.transform
        inverse = spread @ P @ (spread if other is None else other).T
        changes, v, F = self.problem.likelihood.bending(spread @ fit.beta, beta_1 @ spread.T, (inverse + inverse.T) / 2)
        H_1, z = spread.T @ changes @ spread, P @ (v @ spread)
        PH_1, S_z = P @ H_1, S.times(z)
        cross = S.traces(PH_1 @ P) + S_z @ beta_1.T
        pairs = PH_1.reshape(len(PH_1), -1) @ PH_1.transpose(0, 2, 1).reshape(len(PH_1), -1).T
        rest = F - pairs - cross - cross.T - H_1 @ z @ beta_1.T - np.diag(S_z @ fit.beta)
        if not np.isfinite(hessian + rest).all():
            raise FitFailure("the derivatives of the likelihood overflow; rescale the response")
        return Slopes(gradient + PH_1.trace(0, 1, 2) / 2, hessian + (rest + rest.T) / 4, beta_1)
