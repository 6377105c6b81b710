"""`lm` and `glm` on a Dask frame: the blocks of rows come from its partitions, and the model holds none."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

import numpy as np

from rflex.arguments import held_warnings
from rflex.design.coded import CodedMatrix, column_sums
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.families.exponential import gaussian
from rflex.families.family import Family
from rflex.language.call import Call
from rflex.linear.blocks import Block, Blocks, held_blocks
from rflex.linear.control import Control
from rflex.linear.irls import Scored, score
from rflex.linear.least_squares import linear_predictor
from rflex.linear.state import GlmRows, GlmState, LmState, RegressionRows, RegressionState
from rflex.linear.totals import lm_state, summed_state
from rflex.partitions.frame import SpreadFrame
from rflex.partitions.statistics import quantiles
from rflex.state import Elsewhere

Result = TypeVar("Result")
State = TypeVar("State", bound=RegressionState)


class SpreadBlocks(Blocks[Block]):
    def __init__(self, spread: SpreadFrame, coding: Coding, family: Family, has_start: bool = False) -> None:
        self.spread, self.block_of = spread, partial(_block, coding, family, has_start)
        with held_warnings():  # the partitions give them
            self.sample = held_blocks(self.block_of(spread.some)).sample

    def total(self, task: Callable[[Block], Result]) -> Result:
        return self.spread.total(partial(_on_partition, self.block_of, task))


def _block(coding: Coding, family: Family, has_start: bool, frame: ModelFrame) -> Block:
    assert frame.response is not None
    response = family.prepare(frame.response, frame.weights, has_start=has_start)
    return Block(CodedMatrix.of(coding, frame), response, frame.offset)


def _on_partition(
    block_of: Callable[[ModelFrame], Block], task: Callable[[Block], Result], frame: ModelFrame
) -> Result:
    return held_blocks(block_of(frame), n_jobs=1).total(task)


def spread_lm(call: Call, spread: SpreadFrame, coding: Coding, tolerance: float) -> LmState:
    state = lm_state(
        SpreadBlocks(spread, coding, gaussian()), tolerance=tolerance, has_weights=spread.some.weights is not None,
        call=call, spec=spread.spec, rows=spread.rows, coding=coding,
    )  # fmt: skip

    def residuals(task: Callable[[np.ndarray], Result]) -> Result:
        return spread.total(lambda frame: task(_lm_on_rows(state, frame).shown_residuals()))

    assert state.totals is not None
    totals = replace(state.totals, residual_quartiles=quantiles(residuals, np.linspace(0, 1, 5)))
    return _left_in(spread, replace(state, totals=totals), _lm_on_rows)


def spread_glm(
    call: Call, spread: SpreadFrame, coding: Coding, family: Family, control: Control, start: np.ndarray | None
) -> GlmState:
    blocks = SpreadBlocks(spread, coding, family, start is not None)
    fit = score(blocks, family, control, start)
    state = summed_state(
        blocks, fit, control, has_weights=spread.some.weights is not None,
        call=call, spec=spread.spec, rows=spread.rows, coding=coding,
    )  # fmt: skip
    return _left_in(spread, state, partial(_glm_on_rows, fit))


def nested_blocks(fit: GlmState, spread: SpreadFrame) -> Blocks[Block]:
    """For fits of some of the columns, with the start that R uses for them."""
    return SpreadBlocks(spread, fit.coding, fit.family, True).changed(
        partial(_restarted, fit.family, fit.solution.coefficients)
    )


def _restarted(family: Family, coefficients: np.ndarray, block: Block) -> Block:
    y, weights, _, _ = block.response
    start = family.starting_mean(y, weights)
    if not np.isfinite(family.linkfun(start)).all():
        start = family.linkinv(linear_predictor(block.x, coefficients, block.offset))
    return Block(block.x, block.response._replace(mustart=start), block.offset)


def _left_in(spread: SpreadFrame, state: State, on_rows: Callable[[State, ModelFrame], State]) -> State:
    coding, totals = state.coding, state.totals
    assert totals is not None
    if totals.n_used < spread.n_rows and coding.has_intercept:
        sums = spread.total(lambda frame: column_sums(CodedMatrix.of(coding, frame)))
        state = replace(state, totals=replace(totals, column_means=sums / spread.n_rows))
    return replace(state, per_row=Elsewhere(frame=spread.released(), on_rows=partial(on_rows, state)))


def _lm_on_rows(state: LmState, frame: ModelFrame) -> LmState:
    eta = linear_predictor(CodedMatrix.of(state.coding, frame), state.solution.coefficients, frame.offset)
    return replace(state, rows=frame.rows, per_row=RegressionRows(frame=frame, eta=eta))


def _glm_on_rows(fit: Scored, state: GlmState, frame: ModelFrame) -> GlmState:
    with held_warnings():
        block = _block(state.coding, state.family, True, frame)
    y, prior, _, _ = block.response
    response, weights = (np.where(prior > 0, values, 0.0) for values in fit.solved_at.working(block))
    per_row = GlmRows(
        frame=frame, eta=fit.point.means(block)[0], response=y, prior_weights=prior,
        working_weights=weights, working_response=response,
    )  # fmt: skip
    return replace(state, rows=frame.rows, per_row=per_row)
