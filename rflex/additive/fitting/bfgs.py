"""The quasi-Newton search for smoothness, which needs only the criterion's gradient. Its rules are R's.

The line search is Algorithms 3.5 and 3.6 of Nocedal and Wright (2006), Numerical Optimization.
"""

from typing import NamedTuple

import numpy as np

from rflex.additive.fitting.criteria import Criterion, MarginalLikelihood, Point, Slopes
from rflex.additive.fitting.newton import CONVERGED, LIMIT_REACHED, MAX_ITERATIONS, STEP_FAILED, Optimum
from rflex.additive.fitting.penalties import eigen
from rflex.formatting.named_list import NamedList

DIFFERENCE = 1e-4
# The first Hessian is from differences, which magnify any error of the inner fit.
TIGHTER_INNER_FIT = 1e-6
DECREASE, CURVATURE = 1e-4, 0.9


class _Trial(NamedTuple):
    length: float
    point: Point
    slopes: Slopes


def minimise_by_bfgs(criterion: Criterion, point: Point, options: NamedList) -> Optimum:
    """`options` is the `newton` part of `gam_control`."""
    start, slopes, history = point.parameters, criterion.slopes(point), [point.score]
    inverse = _first_inverse(criterion, point, slopes.gradient)
    active, has_rolled_back, status = np.ones(len(start), bool), False, LIMIT_REACHED
    for iteration in range(1, MAX_ITERATIONS + 1):
        gradient = slopes.gradient * active
        direction = -(inverse @ gradient) * active
        if direction @ gradient >= 0:
            direction = -inverse.diagonal() * gradient
        found = _line_search(criterion, _Trial(0.0, point, slopes), direction, options["maxNstep"])
        gain = 0.0
        if found is not None:
            step, change = found.length * direction, found.slopes.gradient - slopes.gradient
            if (product := step @ change) > 0:
                turn = np.eye(len(step)) - np.outer(step, change) / product
                inverse = turn @ inverse @ turn.T * (found.length if iteration == 1 else 1)
                inverse += np.outer(step, step) / product
            gain, point, slopes = point.score - found.point.score, found.point, found.slopes
            history.append(point.score)
        size = 1 + abs(point.score) if isinstance(criterion, MarginalLikelihood) else criterion.size(point)
        tolerance = options["conv_tol"] * size
        is_level = np.abs(slopes.gradient).max() <= tolerance
        if found is not None and not (is_level and gain <= tolerance):
            active = _live(criterion, point, slopes, tolerance / 10)
            active |= not active.any()
            continue
        flat = ~_live(criterion, point, slopes, tolerance / 10)
        if has_rolled_back or not flat.any():
            status = CONVERGED if is_level else STEP_FAILED
            break
        # A parameter that has run to where nothing depends on it is brought back, in case that was too far.
        for _ in range(5):
            moved = criterion.at(point.parameters + (start - point.parameters) * flat / 5, point)
            if moved.score < np.inf:
                point, slopes = moved, criterion.slopes(moved)
                flat &= ~_live(criterion, point, slopes, 20 * tolerance)
            if not flat.any():
                break
        active[:], has_rolled_back = True, True
    return Optimum(point, slopes._replace(hessian=np.linalg.inv(inverse)), status, iteration, history)


def _first_inverse(criterion: Criterion, point: Point, gradient: np.ndarray) -> np.ndarray:
    moved = (criterion.at(point.parameters + step, point) for step in DIFFERENCE * np.eye(len(gradient)))
    hessian = np.array([criterion.slopes(there).gradient - gradient for there in moved]) / DIFFERENCE
    values, vectors = eigen((hessian + hessian.T) / 2)
    return vectors / np.maximum(np.abs(values), max(1e-4 * np.abs(values).max(), 1e-300)) @ vectors.T


def _live(criterion: Criterion, point: Point, slopes: Slopes, level: float) -> np.ndarray:
    """The parameters on which the criterion or the fit still depends."""
    live, rho = np.abs(slopes.gradient) > level, slice(criterion.n_theta, len(slopes.jacobian))
    live[rho] |= np.square(slopes.jacobian[rho] @ np.asarray(point.solution.factor).T).sum(axis=1) > level
    return live


def _line_search(criterion: Criterion, origin: _Trial, direction: np.ndarray, longest_step: float) -> _Trial | None:
    size, descent = np.abs(direction).max(), origin.slopes.gradient @ direction
    if not descent < 0:
        return None
    length = min(1.0, longest_step / size)
    longest = 1.05 * length if length < 1 else min(2.0, longest_step / size)
    low, high, bisections = origin, None, 0
    while bisections <= 40:
        point = criterion.at(origin.point.parameters + length * direction, low.point)
        if point.score > origin.point.score + DECREASE * length * descent or point.score >= low.point.score:
            high = length
        else:
            trial = _Trial(length, point, criterion.slopes(point))
            slope = trial.slopes.gradient @ direction
            if abs(slope) <= -CURVATURE * descent or (high is None and slope < 0 and length == longest):
                return trial
            if slope * (1 if high is None else high - low.length) >= 0:
                high = low.length
            low = trial
        length = min(1.3 * length, longest) if high is None else (low.length + high) / 2
        bisections += high is not None
    return None
