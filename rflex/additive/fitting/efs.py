"""The extended Fellner-Schall search for smoothness (Wood and Fasiolo 2017, Biometrics 73, 1071). Its rules are R's.

With P = (H + S)^-1, each smoothing parameter is multiplied by phi (tr(S^- S_j) - tr(P S_j)) / beta'S_j beta.
"""

from dataclasses import dataclass

import numpy as np

from rflex.additive.fitting.criteria import MarginalLikelihood, Point
from rflex.additive.fitting.newton import CONVERGED, LIMIT_REACHED, MAX_ITERATIONS
from rflex.additive.fitting.reweighting import ReweightedFit
from rflex.additive.fitting.task import Task
from rflex.additive.fitting.theta import with_best_theta
from rflex.formatting.named_list import NamedList

HEAD_START = 2.5
LARGEST_RHO = 15.0
SMALL_MOVE = 0.05


@dataclass
class FellnerSchall:
    """`floor` is the least numerator and denominator, and `bold_limit` any other limit on rho in a doubled step."""

    task: Task
    criterion: MarginalLikelihood
    floor: float = 0.0
    bold_limit: float | None = None

    def search(self, first: Point) -> tuple[Point, NamedList | None]:
        """The last point, with R's `outer.info`. `first` is where the other searches start."""
        basis, rho = self.criterion.basis, self.criterion.rho
        if basis.n_free and basis.n_free != len(basis.penalties):
            raise ValueError("the efs optimizer cannot have smoothing parameters that are fixed by sp or linked by id")
        start = first.parameters.copy()
        rho(start)[:] += HEAD_START
        # R's limits take no account of units, which move the start.
        excess, largest = np.maximum(rho(start) - 10, 0), self.task.control["efs_lspmax"]
        point, multiplier, history = self._settled(self.criterion.at(start, first)), 1.0, []
        if not basis.n_free:
            return point, None
        status = LIMIT_REACHED
        for iteration in range(1, MAX_ITERATIONS + 1):
            direction = self._direction(point)
            trial = self._moved(point, multiplier * direction, largest + excess)
            move = np.abs(rho(trial.parameters) - rho(point.parameters)).max()
            if trial.score <= point.score and move < SMALL_MOVE:
                bolder = self._moved(point, 2 * multiplier * direction, (self.bold_limit or largest) + excess)
                if bolder.score < trial.score:
                    trial, multiplier = bolder, 2 * multiplier
            while (trial.score > point.score and multiplier > 1) or (trial.score == np.inf and multiplier > 1e-6):
                multiplier /= 2
                trial = self._moved(point, multiplier * direction, largest + excess)
            if trial.score == np.inf:
                break
            before, point, multiplier = point.solution.deviance, trial, max(multiplier, 1.0)
            history.append(point.score)
            gains = np.abs(np.diff(history[-4:]))
            is_level = iteration > 3 and move < SMALL_MOVE and gains.max() < self.task.control["efs_tol"]
            tolerance = 100 * self.task.control["epsilon"] * abs(point.solution.deviance)
            if is_level or (iteration > 1 and abs(point.solution.deviance - before) < tolerance):
                status = CONVERGED
                break
        return point, NamedList(iter=len(history), score_hist=np.array(history), conv=status)

    def scale_of(self, point: Point) -> float:
        if self.task.scale or not self.criterion.family.needs_likelihood:
            return self.task.scale or self.criterion.estimated_scale(point.solution)
        return point.scale * self.task.n / (self.task.n - point.solution.edf)

    def _direction(self, point: Point) -> np.ndarray:
        fit, strengths = point.solution, np.exp(self.criterion.rho(point.parameters))
        penalty = fit.penalty
        inverse = np.divide(1, penalty.diagonal, out=np.zeros(len(fit.beta)), where=penalty.diagonal > 0)
        freedom = penalty.traces(np.diag(inverse) - fit.fisher[1]) / strengths
        roughness = penalty.times(fit.beta) @ fit.beta / strengths
        floor = self.floor / np.maximum(strengths / np.exp(LARGEST_RHO), 1)
        ratio = self.scale_of(point) * np.maximum(freedom, floor) / np.maximum(roughness, floor)
        return np.log(np.where(np.isfinite(ratio) & (ratio > 0), ratio, 1e6))

    def _moved(self, point: Point, step: np.ndarray, limit: np.ndarray) -> Point:
        parameters = point.parameters.copy()
        rho = self.criterion.rho(parameters)
        rho[:] = np.minimum(rho + step, limit)
        if not self.task.scale and not self.criterion.family.needs_likelihood:
            parameters[-1] = np.log(self.scale_of(point))
        return self._settled(self.criterion.at(parameters, point))

    def _settled(self, point: Point) -> Point:
        """With the family's own parameters, and any scale of its own, at the maximum of the penalised likelihood."""
        count = self.criterion.n_theta
        for _ in range(MAX_ITERATIONS):
            if not count or point.score == np.inf or not isinstance(point.solution, ReweightedFit):
                break
            rows, log_scale = with_best_theta(self.task, point.solution.rows, point.scale, passes=1)
            parameters = point.parameters.copy()
            parameters[:count] = rows.family.theta
            parameters[-1] = parameters[-1] if log_scale is None else log_scale
            if np.abs(parameters - point.parameters).max() < 1e-6:
                break
            point = self.criterion.at(parameters, point)
        return point
