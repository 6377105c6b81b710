"""Newton's method on the likelihood. Only the optimum matters, so it does not follow nlme's path."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from rflex.additive.mixed.likelihood import Likelihood, Point, Slopes

_MOST_ITERATIONS = 200
_LONGEST_STEP = 2.0
_REACH = 30.0  # from the default start
_LAST_STEP = 2e-5  # the error after it is about its square
_FLAT = 1e-8
# With less curvature than this, a parameter has run to the end of its range.
_UNDETERMINED = 1e-4
# Another start is followed if its -2 log-likelihood is within this of the optimum's.
_PROMISING = 12.0


class Optimum(NamedTuple):
    point: Point
    slopes: Slopes
    iterations: int
    converged: bool

    @property
    def is_undetermined(self) -> np.ndarray:
        return np.abs(self.slopes.hessian.diagonal()) < _UNDETERMINED


def minimise(likelihood: Likelihood, start: np.ndarray | None = None) -> Optimum:
    """From `start`, and again from the best of the covariance's other starts."""
    point = None if start is None else likelihood.at(start)
    if (point := point or likelihood.at(likelihood.start)) is None:
        raise ValueError(
            "the likelihood cannot be computed at the starting values: the correlation matrix is singular there, or "
            "the response is fitted exactly"
        )
    if (found := _descend(likelihood, point)) is None:
        raise ValueError("the correlation matrix is nearly singular at the starting values; give a smaller value")
    rho, free = np.split(found.point.parameters, [likelihood.n_smoothing])
    others = (likelihood.at(np.append(rho, other)) for other in likelihood.covariance.other_starts(free))
    best = min(filter(None, others), key=lambda other: other.value, default=None)
    again = _descend(likelihood, best) if best and best.value < found.point.value + _PROMISING else None
    return again if again and again.converged and again.point.value < found.point.value - 1e-4 else found


def _descend(likelihood: Likelihood, point: Point) -> Optimum | None:
    """None if there are no derivatives at the first point."""
    count, lower, upper = likelihood.n_smoothing, likelihood.start - _REACH, likelihood.start + _REACH
    curvatures, slopes, n_idle = [float(likelihood.n_rows)] * (len(lower) - count), None, 0
    for iteration in range(1, _MOST_ITERATIONS + 1):
        # This step balances rounding against truncation.
        spacing = [min(0.1, 2 * (point.noise / (abs(curvature) or _FLAT)) ** (1 / 3)) for curvature in curvatures]
        latest = likelihood.slopes(point, spacing)
        if not math.isfinite(latest.hessian.sum()):
            break
        slopes, curvatures = latest, latest.hessian.diagonal()[count:].tolist()
        tolerances = [_FLAT] * count + [max(_FLAT, 4 * point.noise / step) for step in spacing]
        step, length = _newton_step(slopes, tolerances, (point.parameters - likelihood.start).tolist())
        if length < _LAST_STEP:
            return Optimum(likelihood.at(point.parameters + step) or point, slopes, iteration, True)
        is_settled = -float(step @ slopes.gradient) < max(1e-5, 100 * point.noise)
        for _ in range(20):
            trial = likelihood.at(np.minimum(np.maximum(point.parameters + step, lower), upper))
            if trial and trial.value <= point.value + 4 * point.noise:
                break
            step /= 2
        else:
            return Optimum(point, slopes, iteration, is_settled)
        n_idle = n_idle + 1 if point.value - trial.value < max(1e-11, point.noise) else 0
        point = trial
        if n_idle == 3:
            return Optimum(point, slopes, iteration, is_settled)
    return slopes and Optimum(point, slopes, iteration, False)


def _newton_step(slopes: Slopes, tolerances: list[float], travelled: list[float]) -> tuple[np.ndarray, float]:
    """A step downhill, and its longest element. Parameters that have run out of slope or of range stay."""
    gradient, curvatures = slopes.gradient.tolist(), slopes.hessian.diagonal().tolist()
    moving = [
        i
        for i, (slope, curvature, tolerance, way) in enumerate(zip(gradient, curvatures, tolerances, travelled))
        if (abs(slope) > tolerance or abs(curvature) > 10 * tolerance) and (abs(way) < _REACH - 1e-9 or slope * way > 0)
    ]
    step = np.zeros(len(gradient))
    if not moving:
        return step, 0.0
    is_all = len(moving) == len(step)
    values, vectors, _ = lapack.dsyev(slopes.hessian if is_all else slopes.hessian[moving][:, moving])
    values = np.abs(values)
    along = (slopes.gradient if is_all else slopes.gradient[moving]) @ vectors
    moves = (vectors @ (along / -np.maximum(values, 1e-14 * values.max() + 1e-12))).tolist()
    shrinkage = min(1.0, _LONGEST_STEP / (max(map(abs, moves)) or 1.0))
    for i, move in zip(moving, moves):
        # Towards an asymptote exp(-x), every Newton step is 1.
        step[i] = move * (6 if abs(gradient[i]) < 1e-3 and abs(abs(move) - 1) < 0.02 else shrinkage)
    return step, max(map(abs, moves))
