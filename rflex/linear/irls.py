"""Iteratively reweighted least squares on arrays.

R stops early and takes standard errors from the weights of the last solve, so its digits need its very steps.
"""

import contextlib
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from rflex.arguments import warn
from rflex.design.coded import Matrix
from rflex.families.family import Family, Response
from rflex.formatting.numbers import number_text
from rflex.linear.blocks import Block, Blocks, HeldBlocks, held_blocks
from rflex.linear.control import Control
from rflex.linear.least_squares import ALIASING_TOLERANCE, Reduced, Solution, Solver
from rflex.linear.points import Baseline, Point, Range
from rflex.numerics.threads import parallel_map

DEFAULT_CONTROL = Control()


@dataclass(eq=False)
class Scored:
    """`solution` is that of the last solve, at the means of `solved_at`. The rest is at its result, `point`."""

    solution: Solution
    point: Point
    solved_at: Point
    deviance: float
    iterations: int
    converged: bool
    boundary: bool  # the last step had to be shortened
    rose: bool  # some step raised the deviance

    @property
    def coefficients(self) -> np.ndarray:
        return self.solution.coefficients


@dataclass(eq=False)
class GlmFit(Scored):
    """With the values of each row. The working ones are those of the last solve."""

    working_response: np.ndarray
    working_weights: np.ndarray
    eta: np.ndarray
    mu: np.ndarray


class _Scoring:
    """The current point, and the two passes of each iteration. They are one where reading the rows is the cost."""

    point: Point

    def __init__(self, blocks: Blocks[Block], family: Family, control: Control) -> None:
        self.blocks, self.family = blocks, family
        self.solver = Solver(blocks, min(ALIASING_TOLERANCE, control.epsilon / 1000))
        self.deviance, self.is_valid = math.nan, False
        self.reduced: Reduced | None = None

    def move_to(self, point: Point, may_be_last: bool = True) -> None:
        self.point = point
        is_apart = self.blocks.is_held and (may_be_last or self.solver.centres is None)
        reduce = None if is_apart else self.solver.task(point.working)
        (self.deviance, n_invalid), self.reduced = self.blocks.total(partial(_evaluate, point, reduce))
        self.is_valid = not n_invalid

    def solve(self) -> tuple[Solution, Point]:
        return self.solver.solve(self.point.working, self.reduced), self.point


def _evaluate(
    point: Point, reduce: Callable[[Block], Reduced] | None, block: Block
) -> tuple[tuple[float, int], Reduced | None]:
    return point.deviance(block), None if reduce is None else reduce(block)


def irls(
    x: Matrix,
    response: Response,
    family: Family,
    offset: np.ndarray | None = None,
    control: Control = DEFAULT_CONTROL,
    *,
    start: np.ndarray | None = None,
    etastart: np.ndarray | None = None,
    warns: bool = True,
) -> GlmFit:
    """R's `glm.fit`. `response` comes from `family.prepare`, and `x` holds the intercept's column if there is one."""
    rows = Block(x, response, offset, etastart)
    blocks = held_blocks(rows)
    return with_rows(score(blocks, family, control, start, warns), rows, blocks)


def with_rows(fit: Scored, rows: Block, blocks: HeldBlocks) -> GlmFit:
    """The fit to the `held_blocks` of `rows`. Those without weight are only predicted."""
    found = [[*fit.solved_at.working(block), *fit.point.means(block)] for block in blocks.blocks]
    values = found[0] if len(found) == 1 else parallel_map(np.concatenate, zip(*found))
    if len(values[0]) < len(rows.x):
        working = np.zeros((2, len(rows.x)))
        working[:, rows.response.weights != 0] = values[:2]
        values = [*working, *fit.point.means(rows)]
    return GlmFit(*vars(fit).values(), *values)  # type: ignore[call-arg]


def score(
    blocks: Blocks[Block],
    family: Family,
    control: Control = DEFAULT_CONTROL,
    start: np.ndarray | None = None,
    warns: bool = True,
) -> Scored:
    """R's steps, from the blocks' `etastart`, the coefficients `start` or their `mustart`, and again if they stray."""
    null, has_eta = Baseline(blocks, family), blocks.sample.etastart is not None
    if not blocks.sample.x.shape[1]:
        start, has_eta = np.empty(0), False
    fit = _iterate(blocks, null, control, Point(family, None if has_eta else start), start, warns)
    if start is None and not has_eta and control.maxit >= DEFAULT_CONTROL.maxit and (fit.rose or not fit.converged):
        with contextlib.suppress(ValueError):
            again = _iterate(blocks, null, control, null.cautious_start(), None, warns=False, descends=True)
            fit = again if null.is_better(again.deviance, fit.deviance) else fit
        if null.is_better(null.deviance, fit.deviance):
            with contextlib.suppress(ValueError):
                # The coefficients nearest to one mean. A first step from other means can cross a link's pole.
                level = partial(_flat_problem, family.linkfun(null.mean))
                flat = Solver(blocks, ALIASING_TOLERANCE).solve(level).coefficients
                again = _iterate(blocks, null, control, Point(family, flat), flat, warns=False, descends=True)
                fit = again if null.is_better(again.deviance, fit.deviance) else fit
    if warns:
        _warn_of_trouble(fit, blocks.total(fit.point.range))
    return fit


def _flat_problem(level: float, block: Block) -> tuple[np.ndarray, np.ndarray]:
    return np.full(len(block.x), level) - (0.0 if block.offset is None else block.offset), block.response.weights


def _iterate(
    blocks: Blocks[Block],
    null: Baseline,
    control: Control,
    first: Point,
    start: np.ndarray | None,
    warns: bool,
    descends: bool = False,
) -> Scored:
    """R's steps; or if it `descends`, steps that are halved until they lower the deviance."""
    family = first.family
    state, rose = _Scoring(blocks, family, control), False
    state.move_to(first, may_be_last=False)
    if not state.is_valid or math.isnan(state.deviance):
        raise ValueError(f"cannot find valid starting values for {_described(family)}; give some with start=")
    (solution, solved_at), may_be_last = state.solve(), family.is_least_squares
    previous, iteration, converged, boundary = start, 0, not len(solution.coefficients), False
    while not converged and iteration < control.maxit:
        iteration += 1
        if iteration > 1 and not family.is_least_squares:
            solution, solved_at = state.solve()
        if not math.isfinite(solution.triangle.sum()):
            raise ValueError(f"the weights of {_described(family)} overflowed in iteration {iteration}; try start=")
        old_deviance = state.deviance
        if iteration == 1 or not family.is_least_squares:
            state.move_to(Point(family, solution.coefficients), may_be_last)
        if control.trace:
            print(f"Deviance = {number_text(state.deviance, 7)} Iterations - {iteration}")
        boundary = not (state.is_valid and math.isfinite(state.deviance))
        if boundary:
            _halve_step(state, solution.coefficients, previous, control, warns)
        ceiling = old_deviance * (1 + 1e-6) if iteration > 1 or descends and start is not None else math.inf
        rose |= state.deviance > ceiling
        for _ in range(control.maxit if descends and previous is not None else 0):
            if state.deviance <= ceiling:
                break
            _halve_step(state, solution.coefficients, previous, control, False)
        converged = null.has_settled(state.deviance, old_deviance, control.epsilon)
        previous = solution.coefficients
        # Newton's steps square the error.
        may_be_last = abs(state.deviance - old_deviance) < math.sqrt(control.epsilon) * state.deviance
    return Scored(solution, state.point, solved_at, state.deviance, iteration, converged, boundary, rose)


def _described(family: Family) -> str:
    return f"the {family.family} family with the {family.link} link"


def _halve_step(state: _Scoring, step: np.ndarray, previous: np.ndarray | None, control: Control, warns: bool) -> None:
    """Move the coefficients `step` back towards the previous ones until the means are valid."""
    if previous is None:
        raise ValueError(
            f"no valid set of coefficients has been found for {_described(state.family)}: "
            "please supply starting values with start="
        )
    if warns:
        warn("step size truncated" + (": out of bounds" if math.isfinite(state.deviance) else " due to divergence"))
    for _ in range(control.maxit):
        step[:] = (step + np.nan_to_num(previous)) / 2
        state.move_to(Point(state.family, step))
        if state.is_valid and math.isfinite(state.deviance):
            if control.trace:
                print(f"Step halved: new deviance = {number_text(state.deviance, 7)}")
            return
    raise ValueError(f"cannot correct the step size: no shorter step gives valid means for {_described(state.family)}")


def _warn_of_trouble(fit: Scored, means: Range) -> None:
    if not fit.converged:
        warn(f"glm.fit: algorithm did not converge in {fit.iterations} iterations")
    if fit.boundary:
        warn("glm.fit: algorithm stopped at boundary value")
    if remark := fit.point.family.boundary_warning(np.array([means.low, means.high])):
        warn(f"glm.fit: {remark}")


def null_deviance_of(blocks: Blocks[Block], full: Point, has_intercept: bool, control: Control) -> float:
    """The deviance with only the intercept and the offset. R starts that fit at the means of the `full` model."""
    family = full.family
    if not has_intercept:
        return blocks.total(Point(family, np.full(blocks.sample.x.shape[1], np.nan)).deviance)[0]
    if blocks.sample.offset is None:
        return Baseline(blocks, family).deviance
    constant = blocks.changed(partial(_constant_model, full))
    return score(constant, family, control._replace(trace=False), warns=False).deviance


def _constant_model(full: Point, block: Block) -> Block:
    return Block(np.ones((len(block.x), 1)), block.response._replace(mustart=full.means(block)[1]), block.offset)


def null_deviance(
    response: Response,
    family: Family,
    offset: np.ndarray | None = None,
    has_intercept: bool = True,
    control: Control = DEFAULT_CONTROL,
    mustart: np.ndarray | None = None,
) -> float:
    """The same for arrays, with the full model's means as `mustart`."""
    response = response if mustart is None else response._replace(mustart=mustart)
    blocks = held_blocks(Block(np.empty((len(response.y), 0)), response, offset))
    return null_deviance_of(blocks, Point(family), has_intercept, control)
