"""REML, ML, GCV and UBRE with their exact first and second derivatives (Wood 2011, JRSS B 73, 3).

The parameters are the family's theta, the log smoothing parameters rho, and the log scale if REML or ML estimates it.
With h half the deviance and H = X'WX + S, the coefficients solve X'h' + S beta = 0, which gives their derivatives.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rflex.additive.fitting.penalties import PenaltyBasis
from rflex.additive.fitting.solution import FitFailure, LeastSquares, Pirls, Solution, inverse_of
from rflex.families.calculus import Term, in_eta
from rflex.families.family import Family, Likelihood, Saturated

FAR_LOG_SCALE = 8.0


class Point(NamedTuple):
    """A criterion's value. Where no fit could be made the score is infinite and `solution` is None."""

    parameters: np.ndarray
    score: float
    solution: Any = None
    family: Any = None
    scale: float = 1.0
    saturated: Saturated | None = None


class Slopes(NamedTuple):
    gradient: np.ndarray
    hessian: np.ndarray
    jacobian: np.ndarray  # of the coefficients, with a row for each of theta and rho


class Variation:
    """How a solution moves with theta and rho."""

    def __init__(self, solution: Solution, n_theta: int) -> None:
        self.solution, self.n_theta, rows = solution, n_theta, solution.rows
        self.pulls = solution.penalty.times(solution.beta)
        self.forces = self.pulls  # the derivatives of X'h' + S beta at a fixed beta
        if n_theta:
            mean = rows.family.mean_derivatives(rows.eta, rows.mu, 3)

            def by_eta(terms: Sequence[Term]) -> list[np.ndarray]:
                return [rows.weighted(term) for term in (terms[0], *in_eta(terms[1:], mean))]

            first, second = rows.family.theta_derivatives(rows.y, rows.mu)
            self.by_theta = [by_eta(terms) for terms in first]
            self.by_theta_twice = [[by_eta(terms) for terms in row] for row in second]
            self.forces = np.vstack([*(solution.matrix.transposed_times(h[1]) for h in self.by_theta), self.pulls])
        self.jacobian = -self.forces @ solution.inverse

    @cached_property
    def etas(self) -> np.ndarray:
        return np.array([self.solution.matrix.times(row) for row in self.jacobian])

    @cached_property
    def higher(self) -> list[np.ndarray]:
        """The third and fourth derivatives of h in eta."""
        return self.solution.rows.derivatives(4, first=3)

    def grams(self, weight_slope: np.ndarray) -> np.ndarray:
        """The derivatives of X'WX, where W has `weight_slope` in eta."""
        changes = (weight_slope * eta for eta in self.etas)
        return np.array([
            self.solution.matrix.gram(change + self.by_theta[j][2] if j < self.n_theta else change)
            for j, change in enumerate(changes)
        ])  # fmt: skip

    def bends(self, along: np.ndarray, leverages: Any = None, weight_bend: Any = None) -> np.ndarray:
        """The second derivatives of beta, times `along`; plus the leverages times those of W at a fixed second
        derivative of eta, where W has the second derivative `weight_bend` in eta."""
        solution, split = self.solution, self.n_theta
        dual = solution.inverse @ along
        half = np.zeros((len(self.jacobian),) * 2)
        half[split:] = -solution.penalty.times(dual) @ self.jacobian.T
        half[split:, split:] -= np.diag(self.pulls @ dual) / 2
        if solution.rows is not None:
            response = solution.matrix.times(dual)
            half += (self.etas * (leverages * weight_bend - response * self.higher[0])) @ self.etas.T / 2
            for j in range(split):
                half[j] += self.etas @ (leverages * self.by_theta[j][3] - response * self.by_theta[j][2])
                half[j, :split] += [(leverages @ h[2] - response @ h[1]) / 2 for h in self.by_theta_twice[j]]
        return half + half.T


@dataclass
class Criterion:
    """`scale` is 0 if it is unknown, and `n` counts the rows that have weight."""

    problem: LeastSquares | Pirls
    basis: PenaltyBasis
    family: Family
    n: int
    gamma: float
    scale: float
    scale_estimator: str

    @property
    def n_theta(self) -> int:
        return self.family.n_theta

    def rho(self, parameters: np.ndarray) -> np.ndarray:
        return parameters[self.n_theta : self.n_theta + self.basis.n_free]

    def at(self, parameters: np.ndarray, previous: Point | None = None) -> Point:
        """The value, with the inner fit started from that of `previous`. Only the first point must succeed."""
        try:
            point = self._evaluate(parameters, None if previous is None else previous.solution)
            if not np.isfinite(point.score):
                raise FitFailure("the smoothness criterion is not finite at its starting values")
        except FitFailure:
            if previous is None:
                raise
            return Point(parameters, np.inf)
        return point

    def first(self, start: np.ndarray) -> Point:
        """The point that a search starts from."""
        return self.at(start)

    def _evaluate(self, parameters: np.ndarray, previous: Solution | None) -> Point:
        raise NotImplementedError

    def slopes(self, point: Point) -> Slopes:
        raise NotImplementedError

    def size(self, point: Point) -> float:
        """What the tolerances of the search are relative to."""
        raise NotImplementedError

    def estimated_scale(self, solution: Solution) -> float:
        """Pearson's estimate, by default with the correction of Fletcher (2012, Biometrika 99, 230)."""
        rows, spare = solution.rows, self.n - solution.edf
        if rows is None or self.scale_estimator == "deviance":
            return solution.deviance / spare
        # Rows that are held at the edge of the family's range have no residual, but count in the correction.
        held = 0 if rows.idle is None else np.count_nonzero(rows.idle.stiffness)
        precision, slope = rows.family.precision_derivatives(rows.mu, 2)
        residuals = rows.y - rows.mu
        pearson = rows.weighted(residuals * precision) @ residuals / spare
        if self.scale_estimator == "pearson":
            return pearson
        skews = -residuals * slope / precision
        if rows.idle:
            skews[rows.idle.positions] = 0
        return pearson / (1 + max(-0.9, (skews.sum() - held * rows.family.variance_power) / self.n))


class PredictionError(Criterion):
    """GCV, n D / (n - gamma edf)^2, or with a known scale UBRE, D / n + (2 gamma edf / n - 1) scale."""

    def _evaluate(self, parameters: np.ndarray, previous: Solution | None) -> Point:
        yardstick = min(self.scale or 1.0, getattr(self.problem, "unit", 1.0))
        solution = self.problem.solve(self.basis.at(parameters), self.family, previous, yardstick)
        if self.scale:
            score = solution.deviance / self.n + (2 * self.gamma * solution.edf / self.n - 1) * self.scale
        else:
            score = self.n * solution.deviance / np.square(self.n - self.gamma * solution.edf)
        return Point(parameters, score, solution, self.family)

    def size(self, point: Point) -> float:
        return abs(point.score) + abs(self.estimated_scale(point.solution))

    def slopes(self, point: Point) -> Slopes:
        solution, penalty = point.solution, point.solution.penalty
        spare = self.n - self.gamma * solution.edf
        if self.scale:
            by_deviance, by_edf, by_both, by_edf_twice = 1 / self.n, 2 * self.gamma * self.scale / self.n, 0.0, 0.0
        else:
            by_deviance, by_edf = self.n / spare**2, 2 * self.gamma * point.score / spare
            by_both, by_edf_twice = 2 * self.gamma * by_deviance / spare, 3 * self.gamma * by_edf / spare
        variation = Variation(solution, 0)
        jacobian, (gram, inverse) = variation.jacobian, solution.fisher
        free, held = inverse @ gram @ inverse, (inverse * penalty.diagonal) @ inverse
        weight_slope, weight_bend = map(
            solution.rows.weighted, self.family.fisher_derivatives(solution.rows.eta, solution.rows.mu)
        )
        grams = variation.grams(weight_slope)
        shrinkage, moved = -penalty.traces(free), inverse @ grams
        edf_slope = shrinkage + grams.reshape(len(grams), -1) @ held.ravel()
        mixed = penalty.traces(moved @ (free - held))
        edf_bend = np.diag(shrinkage) + 2 * penalty.pair_traces(inverse, free) + mixed + mixed.T
        edf_bend -= 2 * _pair_traces(moved, held @ grams)
        pull = -2 * penalty.diagonal * solution.beta
        deviance_slope = jacobian @ pull
        leverages = by_edf * solution.matrix.row_quadratic(held)
        along = by_deviance * pull + solution.matrix.transposed_times(leverages * weight_slope)
        cross = by_both * np.outer(deviance_slope, edf_slope)
        hessian = variation.bends(along, leverages, weight_bend) + by_edf * edf_bend + cross + cross.T
        hessian += 2 * by_deviance * jacobian @ solution.gram @ jacobian.T + by_edf_twice * np.outer(
            edf_slope, edf_slope
        )
        return Slopes(by_deviance * deviance_slope + by_edf * edf_slope, hessian, jacobian)


@dataclass
class MarginalLikelihood(Criterion):
    """Laplace's approximation to minus the log marginal likelihood.

    REML is [(D + beta'S beta) / (2 scale) - saturated] / gamma + (log|H| - log|S|) / 2 - M log(2 pi scale / gamma) / 2.
    ML leaves out the M unpenalised coordinates.
    """

    saturated: Likelihood
    is_restricted: bool
    null_dimension: int

    def first(self, start: np.ndarray) -> Point:
        """R's starting scale ignores offsets, and in bam the weights and the family, so it can be in other units."""
        point = self.at(start)
        estimate = point.solution.penalised_deviance / self.n
        if self.scale or estimate <= 0 or abs(np.log(estimate / point.scale)) < FAR_LOG_SCALE:
            return point
        moved = self.at(np.append(start[:-1], np.log(estimate)), point)
        return moved if moved.score < point.score else point

    def _evaluate(self, parameters: np.ndarray, previous: Solution | None) -> Point:
        family = self.family.at(parameters[: self.n_theta])
        scale = self.scale or float(np.exp(parameters[-1]))
        solution = self.problem.solve(self.basis.at(self.rho(parameters)), family, previous, scale)
        saturated = self.saturated(family.theta, scale)
        score = (solution.penalised_deviance / (2 * scale) - saturated.value) / self.gamma
        return Point(parameters, score + self.complexity(solution, scale), solution, family, scale, saturated)

    def complexity(self, solution: Solution, scale: float) -> float:
        if not self.is_restricted:
            return solution.log_det_ratio(self.basis.n_penalised) / 2
        volume = self.null_dimension * np.log(2 * np.pi * scale / self.gamma)
        return (solution.log_det_ratio() + self.basis.log_det_offset - volume) / 2

    def size(self, point: Point) -> float:
        scale = point.scale if self.family.needs_likelihood else self.estimated_scale(point.solution)
        return abs(point.score) + abs(np.log(scale))

    def slopes(self, point: Point) -> Slopes:
        solution, split, count = point.solution, self.n_theta, self.n_theta + self.basis.n_free
        variation = Variation(solution, split)
        # Half the penalised deviance is stationary in beta, so only its second derivatives involve the Jacobian.
        misfit_slope = np.zeros(count)
        misfit_slope[split:] = variation.pulls @ solution.beta / 2
        misfit_bend = np.diag(misfit_slope) + variation.forces @ variation.jacobian.T
        for j in range(split):
            misfit_slope[j] = variation.by_theta[j][0].sum()
            misfit_bend[j, :split] += [h[0].sum() for h in variation.by_theta_twice[j]]
        det_slope, det_bend = self._log_det_slopes(variation)
        unit = 1 / (point.scale * self.gamma)
        gradient, hessian = np.empty(count + 1), np.empty((count + 1, count + 1))
        gradient[:count] = unit * misfit_slope + det_slope / 2
        hessian[:count, :count] = unit * misfit_bend + det_bend / 2
        hessian[count, :count] = hessian[:count, count] = -unit * misfit_slope
        hessian[count, count] = unit * solution.penalised_deviance / 2
        gradient[count] = -hessian[count, count] - self.is_restricted * self.null_dimension / 2
        own, theirs = np.array([*range(split), count]), np.array([*range(split), -1])
        gradient[own] -= point.saturated.gradient[theirs] / self.gamma
        hessian[own[:, None], own] -= point.saturated.hessian[theirs[:, None], theirs] / self.gamma
        size = len(point.parameters)
        return Slopes(gradient[:size], hessian[:size, :size], variation.jacobian)

    def _log_det_slopes(self, variation: Variation) -> tuple[np.ndarray, np.ndarray]:
        solution, penalty, split = variation.solution, variation.solution.penalty, self.n_theta
        inverse, size = solution.inverse, self.basis.n_penalised
        if not self.is_restricted:
            inverse = np.zeros_like(inverse)
            if size:
                inverse[:size, :size] = inverse_of(solution.factor[:size, :size])
        prior = np.zeros_like(inverse)
        prior.reshape(-1)[:: len(prior) + 1][:size] = 1 / penalty.diagonal[:size]
        slope = np.zeros(len(variation.jacobian))
        slope[split:] = penalty.traces(inverse - prior)
        bend = np.diag(slope)
        bend[split:, split:] += penalty.pair_traces(prior - inverse, prior + inverse)
        if solution.rows is not None and len(slope):
            third, fourth = variation.higher
            moved = inverse @ variation.grams(third)
            mixed = penalty.traces(moved @ inverse)
            slope += moved.trace(0, 1, 2)
            bend[:, split:] -= mixed
            bend[split:] -= mixed.T
            leverages = solution.matrix.row_quadratic(inverse)
            along = solution.matrix.transposed_times(leverages * third)
            bend += variation.bends(along, leverages, fourth) - _pair_traces(moved, moved)
        return slope, bend


def _pair_traces(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """tr(L_j R_k) for two stacks of matrices."""
    return left.reshape(len(left), -1) @ right.transpose(0, 2, 1).reshape(len(right), -1).T
