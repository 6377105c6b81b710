"""The outputs and the classes that a network predicts."""

import functools

import numpy as np
import pandas as pd

from rflex.columns.column import ColumnType, categorical
from rflex.columns.rows import Rows
from rflex.hints import Data, RowResult
from rflex.neural.classes import chosen_classes
from rflex.neural.layout import outputs_of
from rflex.neural.state import MultinomState, NetworkState, NnetState, inputs_of
from rflex.state import present


def labelled_outputs(state: NetworkState, outputs: np.ndarray, rows: Rows) -> RowResult:
    if outputs.shape[1] == 1:
        return rows.label(outputs[:, 0])
    return rows.label(outputs, state.output_names if any(state.output_names) else None)


def _outputs(state: NetworkState, newdata: Data | None, n_jobs: int | None) -> tuple[np.ndarray, Rows]:
    """A row of outputs for each row of the result, with NaN where an input is missing."""
    if newdata is None:
        fitted, rows = present(state.per_row).fitted, state.rows
        if not rows.pads or rows.kept is None:
            return fitted.copy(order="F"), rows
        return np.array(rows.pad(fitted)), rows.padded()
    frame = state.spec.new_frame(newdata)
    inputs = functools.partial(inputs_of, state.coding, frame)
    outputs = outputs_of(state.layout, state.weights, frame.n_rows, inputs, n_jobs)
    if frame.incomplete is not None:
        outputs[frame.incomplete] = np.nan
    return outputs, frame.rows


def _class_codes(outputs: np.ndarray, classes: ColumnType) -> np.ndarray:
    if len(set(classes.levels)) < len(classes.levels):
        raise ValueError("classes need a name each; name the response's columns, as in cbind(a, b = n - a - c, c)")
    return chosen_classes(outputs)


def predict_nnet(state: NnetState, newdata: Data | None, wants_classes: bool, n_jobs: int | None) -> RowResult:
    classes = state.classes
    if wants_classes and (classes is None or (state.layout.loss == "entropy" and state.layout.n_outputs > 1)):
        raise ValueError(
            "inappropriate fit for class: it needs a factor response, entropy=True with one output, "
            "or softmax=True with named columns"
        )
    outputs, rows = _outputs(state, newdata, n_jobs)
    if not wants_classes or classes is None:
        return labelled_outputs(state, outputs, rows)
    codes = _class_codes(outputs, classes)
    # As objects, since beside NaN the integer labels would become floats.
    labels = pd.Index(classes.categories or classes.levels, object if (codes < 0).any() else None)
    return rows.label(labels.array.take(codes, allow_fill=True))


def predict_multinom(state: MultinomState, newdata: Data | None, wants_classes: bool, n_jobs: int | None) -> RowResult:
    outputs, rows = _outputs(state, newdata, n_jobs)
    if wants_classes:
        return rows.label(categorical(_class_codes(outputs, state.classes), state.classes))
    if len(outputs) == 1 and not state.is_binomial:
        return pd.Series(outputs[0], state.output_names, name=rows.index[0])
    return labelled_outputs(state, outputs, rows)
