"""Neighbourhood cross-validation (Wood 2024, arXiv 2404.16490), with its gradient.

Leaving out the rows a moves beta by one Newton step, delta = B^-1 X_a' h'_a, where B is X'WX + S without those rows.
The score sums a loss over the rows d that each fold predicts. The other symbols are those of variation.py.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rflex.additive.fitting.criteria import Criterion, Point, Slopes
from rflex.additive.fitting.folds import Downdate, Folds, along
from rflex.additive.fitting.penalties import eigen
from rflex.additive.fitting.reweighting import Pirls, ReweightedFit
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.solution import PenalisedFit
from rflex.additive.fitting.variation import ReweightedVariation, theta_terms
from rflex.families.family import Likelihood


class Jackknife(NamedTuple):
    """Covariances of the coefficients from their changes as rows are left out. `widened` is None for single rows."""

    plain: np.ndarray
    widened: np.ndarray | None

    def covariance(self, forward: np.ndarray, bayesian: np.ndarray, frequentist: np.ndarray) -> np.ndarray:
        """With the smoothing bias, Vp - Ve, scaled to match. `forward` leads to the coordinates of those two."""
        plain = forward @ self.plain @ forward.T
        ratio = np.maximum(eigen(plain)[0], 0).sum() / frequentist.trace()
        if self.widened is None:
            return plain + ratio * (bayesian - frequentist)
        values, vectors = eigen(forward @ self.widened @ forward.T + max(ratio, 1) * (bayesian - frequentist))
        return (vectors * np.maximum(values, 0)) @ vectors.T


class _Steps(NamedTuple):
    """`shifts` are the changes of eta in the predicted rows, which `own` and `moved` hold before and after."""

    fit: ReweightedFit
    X: np.ndarray
    Z: np.ndarray
    downdates: list[Downdate]
    deltas: list[np.ndarray]
    shifts: np.ndarray
    own: FittedRows
    moved: FittedRows


@dataclass
class NeighbourhoodError(Criterion):
    """The loss is the deviance, or -l for a family that has the `saturated` likelihood of the predicted rows."""

    problem: Pirls
    folds: Sequence[Folds]
    is_quadratic: bool
    saturated: Likelihood | None
    _last: _Steps | None = field(default=None, init=False)

    @property
    def label(self) -> str:
        return "QNCV" if self.is_quadratic else "NCV"

    @property
    def searches_scale(self) -> bool:
        return self.saturated is not None and not self.scale

    @cached_property
    def predicted(self) -> np.ndarray:
        return predicted_rows(self.folds)

    @cached_property
    def dense(self) -> np.ndarray:
        return self.problem.matrix.dense()

    def size(self, point: Point) -> float:
        return abs(point.score) + (point.scale if self.saturated else abs(self.estimated_scale(point.solution)))

    def _steps(self, fit: PenalisedFit) -> _Steps:
        assert isinstance(fit, ReweightedFit)
        if self._last is not None and self._last.fit is fit:
            return self._last
        X = self.dense if fit.penalty.transform is None else self.dense @ fit.penalty.transform
        Z, rows, (slopes, weights) = X @ fit.inverse, fit.rows, fit.rows.derivatives(2)
        downdates = [Downdate(X, Z, weights, folds.dropped) for folds in self.folds]
        deltas = [downdate.step(slopes) for downdate in downdates]
        shifts = np.concatenate([along(X[folds.predicted], d).ravel() for folds, d in zip(self.folds, deltas)])
        own = FittedRows(rows.family, *(v[self.predicted] for v in (rows.y, rows.weighted(1.0), rows.eta, rows.mu)))
        moved = own.at(own.eta + (own.weighted(1.0) > 0) * shifts * (1 if self.saturated else self.gamma))
        self._last = _Steps(fit, X, Z, downdates, deltas, shifts, own, moved)
        return self._last

    def _loss(self, own: Sequence[np.ndarray], moved: np.ndarray, shifts: np.ndarray) -> np.ndarray:
        """Each prediction's, from h and its two derivatives and from h after the move. It is linear in those."""
        if self.is_quadratic:
            return own[0] + self.gamma * shifts * (own[1] + shifts * own[2] / 2)
        return self.gamma * moved + (1 - self.gamma) * own[0] if self.saturated else moved

    def _misfit(self, steps: _Steps) -> float:
        def halves(rows: FittedRows) -> np.ndarray:
            return rows.weighted(rows.family.fitting_deviance(rows.y, rows.mu)) / 2

        if not (self.is_quadratic or steps.moved.is_valid()):
            return np.inf
        own = [halves(steps.own), *(steps.own.derivatives(2) if self.is_quadratic else ())]
        return float(self._loss(own, halves(steps.moved), steps.shifts).sum())

    def _evaluate(self, parameters: np.ndarray, previous: PenalisedFit | None) -> Point:
        family = self.family.at(parameters[: self.n_theta])
        scale = float(np.exp(parameters[-1])) if self.searches_scale else self.scale or 1.0
        solution = self.problem.solve(
            self.basis.at(self.rho(parameters)), family, previous, min(scale, self.problem.unit)
        )
        misfit = self._misfit(self._steps(solution))
        if self.saturated is None:
            return Point(parameters, 2 * misfit, solution)
        saturated = self.saturated(family.theta, scale)
        return Point(parameters, misfit / scale - saturated.value, solution, scale, saturated)

    def slopes(self, point: Point) -> Slopes:
        """Backwards: with c the slope of the loss in the shifts and lambda = B^-1 X_d' c, a fold's steps change it by
        lambda' (X_a' dh'_a - dB delta). There is no Hessian.

        Like R's, it is exact only where no weight is negative."""
        steps = self._steps(point.solution)
        fit, X, n_rows = steps.fit, steps.X, len(steps.X)
        variation, own, moved = ReweightedVariation(fit), steps.own.derivatives(3), steps.moved.derivatives(1)[0]
        pulls = self.gamma * (own[0] + steps.shifts * own[1] if self.is_quadratic else moved)
        parts = np.split(pulls, np.cumsum([folds.predicted.size for folds in self.folds]))
        M, by_slope, by_weight = np.zeros_like(fit.gram), [], []
        for folds, downdate, delta, part in zip(self.folds, steps.downdates, steps.deltas, parts):
            adjoint, left_out = downdate.solved(folds.predicted, part.reshape(folds.predicted.shape)), X[folds.dropped]
            M += adjoint.T @ delta
            by_slope.append(along(left_out, adjoint))
            by_weight.append(by_slope[-1] * along(left_out, delta))
        M, dropped = (M + M.T) / 2, np.concatenate([folds.dropped.ravel() for folds in self.folds])
        r, s = (np.bincount(dropped, np.concatenate(terms, axis=None), n_rows) for terms in (by_slope, by_weight))
        weights, third = fit.rows.derivatives(3, first=2)
        if third.any() or self.n_theta:
            s -= fit.matrix.row_quadratic(M)
        by_eta = np.bincount(self.predicted, self._loss(own, moved, steps.shifts), n_rows) + r * weights + s * third
        gradient = variation.beta_1 @ (by_eta @ X)
        gradient[self.n_theta :] -= fit.penalty.traces(M)
        for j, (h, after) in enumerate(zip(variation.h_1, theta_terms(steps.moved)[0])):
            direct = self._loss([term[self.predicted] for term in h[:3]], after[0], steps.shifts)
            gradient[j] += direct.sum() + r @ h[1] + s @ h[2]
        if self.saturated is None:
            return Slopes(2 * gradient, np.empty((0, 0)), variation.beta_1)
        gradient = np.append(gradient / point.scale, -point.score - point.saturated.value)
        gradient[[*range(self.n_theta), -1]] -= point.saturated.gradient[[*range(self.n_theta), -1]]
        return Slopes(gradient[: len(point.parameters)], np.empty((0, 0)), variation.beta_1)

    def jackknife(self, fit: PenalisedFit) -> Jackknife | None:
        """None unless every row is predicted once and alone."""
        steps = self._steps(fit)
        n_rows, is_alone = len(steps.X), all(folds.predicted.shape[1] == 1 for folds in self.folds)
        if not is_alone or not np.array_equal(np.sort(self.predicted), np.arange(n_rows)):
            return None
        slopes, weights = steps.fit.rows.derivatives(2)
        changes = Downdate(steps.X, steps.Z, weights, np.arange(n_rows)[:, None]).step(slopes)
        changes *= (1 - 1 / self.n) ** (0.5 if self.saturated else 0.4)
        if all(np.array_equal(*folds) for folds in self.folds):
            return Jackknife(changes.T @ changes, None)
        before, after = (
            rows.family.residuals("deviance", rows.y, rows.mu, rows.eta) for rows in (steps.own, steps.moved)
        )
        ratios = np.empty(n_rows)
        ratios[self.predicted] = np.divide(after, before, out=np.ones(n_rows), where=before != 0)

        def among_neighbours(changes: np.ndarray) -> np.ndarray:
            total = sum(changes[d[:, 0]].T @ changes[a].sum(axis=1) for a, d in self.folds)
            return (total + np.transpose(total)) / 2 * self.n / (self.n - fit.edf)

        return Jackknife(among_neighbours(changes), among_neighbours(changes * ratios[:, None]))


def predicted_rows(folds: Sequence[Folds]) -> np.ndarray:
    return np.concatenate([batch.predicted.ravel() for batch in folds])
