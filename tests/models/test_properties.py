"""What holds for every model on any data."""

import inspect

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings, strategies as st

import rflex
from rflex import predict, summary
from tests.models.catalogue import EVERY_MODEL, assert_same_predictions, fit, frame

pytestmark = pytest.mark.filterwarnings("ignore")
every_model = pytest.mark.parametrize("model", EVERY_MODEL)
few = settings(max_examples=8)


@st.composite
def frames(draw):
    """Some with tied values."""
    data = frame(draw(st.integers(60, 200)), draw(st.integers(0, 2**32)))
    return data.round({"x": 1, "z": 1}) if draw(st.booleans()) else data


@every_model
@few
@given(data=frames(), order=st.permutations(["y", "x", "z", "g", "junk", "when"]))
def test_column_order_and_unused_columns_do_not_matter(model, data, order):
    cluttered = data.assign(junk=np.nan, when=pd.Timestamp("2020"))[order]
    assert_same_predictions(predict(fit(model, cluttered), cluttered), predict(fit(model, data), data))


@every_model
@few
@given(data=frames(), chosen=st.lists(st.integers(0, 59), min_size=1, max_size=9))
def test_a_rows_prediction_does_not_depend_on_the_other_rows(model, data, chosen):
    fitted = fit(model, data)
    some, whole = predict(fitted, data.iloc[chosen]), predict(fitted, data).iloc[chosen]
    assert some.index.equals(whole.index)
    np.testing.assert_allclose(some, whole, rtol=0, atol=1e-11)


@every_model
@few
@given(data=frames(), convert=st.sampled_from([pl.from_pandas, pa.table, lambda data: data.to_dict("list")]))
def test_pandas_polars_and_pyarrow_agree(model, data, convert):
    ours, theirs = fit(model, data), fit(model, convert(data))
    assert_same_predictions(predict(theirs, convert(data)), predict(ours, data))
    assert str(theirs) == str(ours)


@every_model
@few
@given(data=frames())
def test_the_callers_data_is_never_changed_and_changing_it_does_not_change_the_fit(model, data):
    columns = {name: data[name].to_numpy(copy=True) for name in data}
    weights = np.linspace(1, 2, len(data))
    fitted, twin = fit(model, columns, weights=weights), fit(model, data.astype({"g": str}), weights=weights.copy())
    predict(fitted, columns)
    np.testing.assert_array_equal(weights, np.linspace(1, 2, len(data)))
    for name in ("y", "x", "z"):
        np.testing.assert_array_equal(columns[name], data[name])
        columns[name][:] = 0
    weights[:] = 0
    assert_same_predictions(predict(fitted), predict(twin))
    assert_same_predictions(predict(fitted, data), predict(twin, data))
    assert str(summary(fitted)) == str(summary(twin))


@every_model
def test_editing_a_result_does_not_change_the_model(model):
    fitted = fit(model, frame())
    first = predict(fitted)
    expected = first.copy()
    first.iloc[:] = 0
    assert_same_predictions(predict(fitted), expected)


THREADED = [name for name in EVERY_MODEL if "n_jobs" in inspect.signature(getattr(rflex, name)).parameters]


@pytest.mark.parametrize("model", THREADED)
@settings(max_examples=2)
@given(seed=st.integers(0, 2**32))
def test_results_do_not_depend_on_n_jobs(model, seed):
    data = frame(40_000, seed)
    one, two = (predict(fit(model, data, n_jobs=n_jobs), data) for n_jobs in (1, 2))
    assert_same_predictions(one, two)
