"""The state of a fit from sums over its blocks of rows, which it need not keep."""

from dataclasses import replace
from functools import partial
from typing import TypedDict, Unpack

import numpy as np

from rflex.columns.rows import Rows
from rflex.design.coded import column_sums
from rflex.design.frame import FrameSpec
from rflex.design.matrix import Coding
from rflex.families.exponential import gaussian
from rflex.language.call import Call
from rflex.linear.blocks import Block, Blocks
from rflex.linear.control import Control
from rflex.linear.irls import Scored, null_deviance_of
from rflex.linear.least_squares import solve_linear
from rflex.linear.points import Point, Range
from rflex.linear.state import GlmRows, GlmState, LmState, Totals
from rflex.state import NO_ROWS, Absent


class Description(TypedDict):
    call: Call
    spec: FrameSpec
    rows: Rows
    coding: Coding


def lm_state(
    blocks: Blocks[Block], *, tolerance: float, has_weights: bool, **description: Unpack[Description]
) -> LmState:
    solution = solve_linear(blocks, tolerance)
    point = Point(gaussian(), solution.coefficients)
    totals = _totals(blocks, point, point, has_weights, description["coding"])
    return LmState(**description, solution=solution, per_row=NO_ROWS, totals=totals)


def summed_state(
    blocks: Blocks[Block], fit: Scored, control: Control, *, has_weights: bool, **description: Unpack[Description]
) -> GlmState:
    totals = _totals(blocks, fit.point, fit.solved_at, has_weights, description["coding"])
    weight, n_with_trials = blocks.total(_sizes)
    likelihood = blocks.total(partial(_own_aic, fit.point, fit.deviance, totals.n_used, weight, n_with_trials > 0))
    return replace(scored_state(blocks, fit, control, likelihood, NO_ROWS, **description), totals=totals)


def scored_state(
    blocks: Blocks[Block],
    fit: Scored,
    control: Control,
    likelihood: float,
    per_row: GlmRows | Absent,
    **description: Unpack[Description],
) -> GlmState:
    """`likelihood` is the family's `aic`."""
    return GlmState(
        **description, solution=fit.solution, per_row=per_row, family=fit.point.family, control=control,
        deviance=fit.deviance, aic=likelihood + 2 * fit.solution.rank,
        null_deviance=null_deviance_of(blocks, fit.point, description["coding"].has_intercept, control),
        iterations=fit.iterations, converged=fit.converged, boundary=fit.boundary,
    )  # fmt: skip


def _sizes(block: Block) -> tuple[float, int]:
    return float(block.response.weights.sum()), int(block.response.trials.max() > 1)


def _own_aic(point: Point, deviance: float, n_used: int, weight: float, has_trials: bool, block: Block) -> float:
    """The block's part of the family's `aic`. The numbers are those of all rows."""
    response, mu = block.response, point.means(block)[1]
    if has_trials:
        # A binomial takes the weights for the totals unless some total is above 1, which may be in another block.
        response = response._replace(trials=np.nextafter(response.trials, np.inf))
    return point.family.aic_of_part(response, mu, deviance, deviance / weight, True, len(mu) / n_used, 1.0)


def _totals(blocks: Blocks[Block], point: Point, solved_at: Point, has_weights: bool, coding: Coding) -> Totals:
    n_used, squares, sums, log_weights, weights = blocks.total(partial(_sums, point, solved_at))
    return Totals(
        n_used=n_used, pearson_squares=squares, column_means=sums * coding.has_intercept / n_used,
        residual_quartiles=None, log_weights=log_weights if has_weights else 0.0, has_weights=has_weights,
        weights_vary=has_weights and bool(weights.low < weights.high),
    )  # fmt: skip


def _sums(point: Point, solved_at: Point, block: Block) -> tuple[int, float, np.ndarray, float, Range]:
    weights, (y, prior, trials, _) = solved_at.working(block)[1], block.response
    (eta, mu), given = point.means(block), prior / trials
    residuals = np.where(weights > 0, point.family.residuals("working", y, mu, eta), 0)
    return len(y), float(weights @ residuals**2), column_sums(block.x), float(np.log(given).sum()), Range.of(given)
