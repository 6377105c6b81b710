"""Predictions of a wrapped model, from the new data that `prepared` gives."""

import numpy as np
import pandas as pd

from rflex.columns.column import categorical, recode
from rflex.columns.reading import read_column
from rflex.formatting.labelled_array import column_names
from rflex.hints import Data
from rflex.rfiles.wrapped.state import WrappedState


def means(state: WrappedState, data: Data) -> np.ndarray:
    return np.asarray(state.inner.predict(data, **state.arguments), dtype=np.float64)


def probabilities(state: WrappedState, data: Data) -> np.ndarray:
    """A column for each class. One that the inner model never saw has 0."""
    assert state.classes is not None
    found, levels = state.inner.predict(data, **state.arguments), state.classes.levels
    values = np.asarray(found, dtype=np.float64)
    if values.ndim == 1:
        return np.column_stack([1 - values, values] if state.event else [values, 1 - values])
    table = np.zeros((len(values), len(levels)))
    table[:, [levels.index(name) for name in column_names(found) or levels]] = values
    return table / table.sum(axis=1, keepdims=True)


def classes(state: WrappedState, data: Data) -> pd.Categorical:
    assert state.classes is not None
    if state.class_type:
        found = read_column(state.inner.predict(data, type=state.class_type), "class")
        return categorical(recode(found.values, found.levels, state.classes.levels), state.classes)
    table = probabilities(state, data)
    return categorical(np.where(np.isnan(table).any(axis=1), -1, table.argmax(axis=1)), state.classes)
