"""Newton's method on a smoothness criterion.

R stops early, so its printed digits belong to its last iterate and not to the optimum. Every step, retry and stopping
rule here is therefore R's. Its tolerances depend on the units of the data, so a search that they may have cut short is
taken further, and R's iterate stands only if that changes little.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rflex.additive.fitting.criteria import Criterion, MarginalLikelihood, Point, Slopes
from rflex.additive.fitting.penalties import EPS, PenaltyBasis, eigen
from rflex.additive.smooths.structured import product_diagonal
from rflex.arguments import warn
from rflex.formatting.named_list import NamedList
from rflex.numerics.progress import Progress

MAX_ITERATIONS = 200
ROOT_EPS = EPS**0.5
CONVERGED, STEP_FAILED, LIMIT_REACHED = "full convergence", "step failed", "iteration limit reached"
# A yardstick of more than this for each row comes from the units of the data.
LARGEST_SIZE = 6.0
AGREEMENT = 0.01


class Optimum(NamedTuple):
    point: Point
    slopes: Slopes
    status: str
    iterations: int
    history: list[float]

    @property
    def info(self) -> NamedList:
        """R's `outer.info`."""
        gradient, hessian, _ = self.slopes
        return NamedList(
            conv=self.status, iter=self.iterations, grad=gradient, hess=hessian, score_hist=np.array(self.history)
        )


def newton_step(
    gradient: np.ndarray, hessian: np.ndarray, active: np.ndarray, floor: float, longest: float
) -> tuple[np.ndarray, np.ndarray]:
    """The step of the active parameters, with their Hessian's eigenvalues, which are used by magnitude and raised to
    `floor` times the largest."""
    values, vectors = eigen(hessian[active][:, active])
    sizes = np.abs(values)
    step = np.zeros(len(active))
    step[active] = -vectors @ (gradient[active] @ vectors / np.maximum(sizes, max(floor * sizes.max(), 1e-300)))
    return step * (longest / max(np.abs(step).max(), longest)), values


def moving(slopes: Slopes, tolerance: float) -> np.ndarray:
    return (np.abs(slopes.gradient) > tolerance) | (np.abs(slopes.hessian.diagonal()) > tolerance)


def agree(basis: PenaltyBasis, first: np.ndarray, second: np.ndarray) -> bool:
    """Whether two fits, given by the degrees of freedom of each coordinate, are equally smooth in every term."""
    return all(abs((first - second)[span].sum()) <= AGREEMENT * (1 + second[span].sum()) for span in basis.spans)


def _in_any_units(criterion: Criterion, found: Optimum, size: float, resume: Callable[[], Optimum]) -> Optimum:
    """`found`, unless its yardstick `size` was inflated and the search, when resumed with one of n, ends elsewhere."""
    if not isinstance(criterion, MarginalLikelihood) or size <= LARGEST_SIZE * criterion.n:
        return found
    further = resume()
    freedoms = (product_diagonal(*end.point.solution.fisher) for end in (found, further))
    if agree(criterion.basis, *freedoms) and abs(further.point.scale / found.point.scale - 1) <= AGREEMENT:
        return found
    return further._replace(iterations=found.iterations + further.iterations, history=found.history + further.history)


def minimise(criterion: Criterion, point: Point, options: NamedList) -> Optimum:
    """gam's search. `options` is the `newton` part of `gam_control`."""
    found = _minimise(criterion, point, criterion.slopes(point), options, np.inf)
    if np.abs(found.slopes.gradient).max() > 5 * options["conv_tol"] * criterion.n:
        size, (point, slopes, *_) = criterion.size(found.point), found
        found = _in_any_units(criterion, found, size, lambda: _minimise(criterion, point, slopes, options, criterion.n))
    return found


def warn_if_unfinished(info: NamedList | None, counts_failed_step: bool) -> None:
    """`info` is R's `outer.info`."""
    status = info and info.get("conv")
    if status == STEP_FAILED and counts_failed_step:
        warn("Fitting terminated with step failure - check results carefully")
    if status == LIMIT_REACHED:
        warn("Iteration limit reached without full convergence - check carefully")


def _minimise(criterion: Criterion, point: Point, slopes: Slopes, options: NamedList, largest_size: float) -> Optimum:
    size = min(criterion.size(point), largest_size)
    active = np.abs(slopes.gradient) > options["conv_tol"] * size
    active |= not active.any()
    history: list[float] = []
    with Progress(None, "gam", unit="iteration") as progress:
        for iteration in range(1, MAX_ITERATIONS + 1):
            if not active.any():
                active[np.abs(slopes.gradient).argmax()] = True
            step, values = newton_step(*slopes[:2], active, EPS**0.7, options["maxNstep"])
            is_clean = values[0] >= EPS**0.7 * np.abs(values).max()
            is_indefinite = values[0] < -ROOT_EPS * (abs(values[-1]) if len(values) > 1 else size)
            search = _LineSearch(criterion, point, slopes, options["conv_tol"] * size)
            better = search.best(step, is_clean, iteration < 10, options)
            if better is None:
                return Optimum(point, slopes, STEP_FAILED, iteration, [*history, point.score])
            gain, point = point.score - better.score, better
            slopes, size = criterion.slopes(point), min(criterion.size(point), largest_size)
            history.append(point.score)
            tolerance = options["conv_tol"] * size
            active = moving(slopes, tolerance / 10)
            if not is_indefinite and np.abs(slopes.gradient).max() <= 5 * tolerance:
                if abs(gain) <= tolerance:
                    return Optimum(point, slopes, CONVERGED, iteration, history)
                active[:] = True
            progress.advance()
    return Optimum(point, slopes, LIMIT_REACHED, MAX_ITERATIONS, history)


class _LineSearch(NamedTuple):
    criterion: Criterion
    origin: Point
    slopes: Slopes
    tolerance: float

    def best(self, step: np.ndarray, is_clean: bool, may_turn: bool, options: NamedList) -> Point | None:
        """The Newton step or a part of it; or a step down the gradient, if those fail or the Hessian was mended."""
        gradient, has_turned = self.slopes.gradient, False
        for retry in range(options["maxHalf"] + 1):
            if retry == 4 and may_turn:
                length = min(np.linalg.norm(step), options["maxSstep"])
                step, has_turned = -gradient * (length / np.linalg.norm(gradient)), True
            elif retry:
                step = step / 2
            point, is_predicted = self.trial(step)
            if point.score < self.origin.score and (is_predicted or retry >= 6):
                break
        else:
            return None
        if is_clean or has_turned:
            return point
        rival = self.steepest()
        return rival if rival.score < point.score else point

    def steepest(self) -> Point:
        step = -self.slopes.gradient / np.abs(self.slopes.gradient).max()
        incumbent = self.trial(step)[0]
        for _ in range(39):
            step = step / 2
            point, is_predicted = self.trial(step)
            if point.score <= incumbent.score and is_predicted:
                incumbent = point
            if incumbent.score < min(point.score, self.origin.score):
                break
        return incumbent

    def trial(self, step: np.ndarray) -> tuple[Point, bool]:
        """The point, and whether the quadratic model predicted its score well."""
        point = self.criterion.at(self.origin.parameters + step, self.origin)
        actual, expected = (
            point.score - self.origin.score,
            step @ (self.slopes.gradient + self.slopes.hessian @ step / 2),
        )
        return point, abs(actual - expected) < 0.8 * (max(abs(actual), abs(expected)) + self.tolerance)


def minimise_plainly(criterion: Criterion, point: Point) -> Optimum:
    """bam's search of the REML of a working model, which only halves its steps."""
    found = _minimise_plainly(criterion, point, criterion.slopes(point), np.inf)
    # Any yardstick that the score alone gives is fine enough here.
    size = found.point.solution.deviance / criterion.n / 100
    return _in_any_units(criterion, found, size, lambda: _minimise_plainly(criterion, *found[:2], criterion.n))


def _minimise_plainly(criterion: Criterion, point: Point, slopes: Slopes, largest_size: float) -> Optimum:
    def tolerance_at(point: Point) -> float:
        return ROOT_EPS * min(abs(point.score) + point.solution.deviance / criterion.n, largest_size)

    active = np.abs(slopes.gradient) > tolerance_at(point)
    history: list[float] = []
    for iteration in range(1, MAX_ITERATIONS + 1):
        tolerance = tolerance_at(point)
        active |= not active.any()
        step, stalls = newton_step(*slopes[:2], active, ROOT_EPS, 5.0)[0], 0
        for halvings in range(26):
            trial = criterion.at(point.parameters + step / 2**halvings, point)
            stalls = stalls + 1 if trial.score - point.score < tolerance else 0
            if trial.score <= point.score or stalls > 3:
                break
        if trial.score > point.score:
            return Optimum(point, slopes, STEP_FAILED, iteration, history)
        gain, point, slopes = point.score - trial.score, trial, criterion.slopes(trial)
        history.append(point.score)
        active = moving(slopes, tolerance / 10)
        if np.abs(slopes.gradient).max() <= tolerance:
            if gain <= tolerance:
                return Optimum(point, slopes, CONVERGED, iteration, history)
            active[:] = True
    return Optimum(point, slopes, LIMIT_REACHED, MAX_ITERATIONS, history)
