"""Arrays at odd addresses give the usual results. Under `make sanitize`, one that reaches a kernel ends the run."""

import pickle

import numpy as np
import pytest

from rflex import predict, randomForest, summary
from rflex.columns.reading import read_column
from tests.models.catalogue import EVERY_MODEL, assert_same_predictions, fit, frame

pytestmark = pytest.mark.filterwarnings("ignore")
every_model = pytest.mark.parametrize("model", EVERY_MODEL)


def at_odd_address(buffer):
    return memoryview(bytearray(b"\0" + bytes(buffer)))[1:]


def as_dask_sends(value):
    buffers = []
    header = pickle.dumps(value, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(header, buffers=[at_odd_address(buffer.raw()) for buffer in buffers])


def test_a_column_is_copied_only_if_it_is_out_of_line():
    values = np.arange(9.0)
    odd = as_dask_sends(values)
    assert not odd.flags.aligned
    assert read_column(odd, "x", copy=False).values.flags.aligned
    assert read_column(values, "x", copy=False).values is values


@every_model
def test_unaligned_data(model):
    data, weights = frame(), np.linspace(1, 2, 120)
    usual, odd = fit(model, data, weights=weights), fit(model, as_dask_sends(data), weights=as_dask_sends(weights))
    assert_same_predictions(predict(odd, as_dask_sends(data)), predict(usual, data))


@every_model
def test_a_model_loaded_from_unaligned_buffers(model):
    data = frame()
    fitted = fit(model, data)
    loaded = as_dask_sends(fitted)
    assert_same_predictions(predict(loaded, data), predict(fitted, data))
    assert_same_predictions(predict(loaded), predict(fitted))
    assert str(summary(loaded)) == str(summary(fitted))


def test_packed_records_are_aligned_too():
    trees = as_dask_sends(randomForest("y ~ x", frame(), ntree=3)).state.trees
    assert trees.nodes.ctypes.data % 8 == trees.values.ctypes.data % 8 == 0
