"""Predictions: the initial value plus the trees, added in order, so that they have the bits of the fit."""

from collections.abc import Sequence

import numpy as np

from rflex.arguments import warn
from rflex.columns.column import UNSEEN_CODE, Column
from rflex.columns.rows import Rows
from rflex.design.unseen import unseen_are_chosen
from rflex.formatting.labelled_array import LabelledArray
from rflex.hints import Data, RowMatrix, RowVector
from rflex.numerics.threads import row_blocks
from rflex.state import present
from rflex.trees.boosting.reading import predictor_matrix
from rflex.trees.boosting.state import GbmState

_BLOCK_CELLS = 2**20


def link_values(state: GbmState, x: np.ndarray, counts: Sequence[int], is_single: bool = False) -> np.ndarray:
    """Classes by counts by rows: the fit after each count of iterations, or just the step of that iteration."""
    values = np.zeros((state.n_classes, len(counts), len(x)))
    for k, own in enumerate(values):
        done, running = 0, np.full(len(x), state.initial_value)
        for place in sorted(range(len(counts)), key=counts.__getitem__):
            count = counts[place]
            if is_single:
                state.trees.add_to(own[place], state.tree_numbers(k, count, count - 1), x)
            else:
                state.trees.add_to(running, state.tree_numbers(k, count, done), x)
                done, own[place] = count, running
    return values


def new_columns(state: GbmState, newdata: Data, among: Sequence[int] | None = None) -> tuple[list[Column], Rows]:
    """All predictors, or some. As in R, a level that the fit has not seen counts as missing."""
    spec = state.spec
    wanted = [variable.expr for variable in (spec.predictors if among is None else [spec.predictors[j] for j in among])]
    only = None if among is None else wanted
    open_levels = () if unseen_are_chosen() else set(wanted)
    frame = spec.new_frame(newdata, allow_infinite=True, with_offset=False, only=only, open_levels=open_levels)
    columns = [frame.columns[expr] for expr in wanted]
    for column in columns:
        if column.is_factor and (count := np.count_nonzero(column.values == UNSEEN_CODE)):
            warn(f"factor {column.name!r} has new levels in {count} rows, which are treated as missing")
    return columns, frame.rows


def predict_rows(
    state: GbmState, newdata: Data | None, counts: Sequence[int], is_single: bool, is_response: bool
) -> RowVector | RowMatrix:
    if newdata is None:
        values, rows = link_values(state, present(state.sample).x, counts, is_single), state.rows
    else:
        columns, rows = new_columns(state, newdata)
        values = np.empty((state.n_classes, len(counts), rows.n_kept))
        for block in row_blocks(rows.n_kept, max(_BLOCK_CELLS // len(columns), 4096)):
            values[:, :, block] = link_values(state, predictor_matrix(columns, block), counts, is_single)
    if is_response:
        values = state.distribution.response_scale(values)
    labels = list(map(str, counts))
    if state.classes:
        return LabelledArray.of(values.transpose(2, 0, 1), [None, state.classes, labels])
    return rows.label(values[0, 0]) if len(counts) == 1 else rows.label(values[0].T, labels)
