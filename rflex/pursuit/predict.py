"""Fitted values, residuals and predictions of a projection pursuit regression."""

import numpy as np

from rflex.hints import Data, RowMatrix, RowVector
from rflex.numerics.threads import parallel_map, row_blocks
from rflex.pursuit.state import PprState, Ridges
from rflex.state import present

_BLOCK_VALUES = 2**17


def _responses(ridges: Ridges, values: np.ndarray) -> np.ndarray:
    predictions = ridges.combine(values)
    return predictions[:, 0] if len(ridges.means) == 1 else predictions


def fitted_values(state: PprState) -> np.ndarray:
    present(state.per_row)
    return _responses(state.ridges, state.ridges.values)


def residual_values(state: PprState) -> np.ndarray:
    fitted = fitted_values(state)
    return present(state.per_row).response.reshape(fitted.shape) - fitted


def predict_rows(state: PprState, newdata: Data) -> RowVector | RowMatrix:
    from rflex.pursuit._projections import ridge_values

    frame, ridges, curves = state.spec.new_frame(newdata), state.ridges, state.ridges.curves
    n_responses = len(ridges.means)
    predictions = np.empty(frame.n_rows if n_responses == 1 else (frame.n_rows, n_responses))

    def fill(rows: slice) -> None:
        x = state.coding.matrix(frame, rows).T
        predictions[rows] = _responses(ridges, ridge_values(x, ridges.directions, *curves))

    parallel_map(fill, row_blocks(frame.n_rows, 64 + _BLOCK_VALUES // (len(state.coding.names) + state.n_terms)))
    if frame.incomplete is not None:
        predictions[frame.incomplete] = np.nan
    return frame.rows.label(predictions, state.response_names)
