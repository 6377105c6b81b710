import contextlib

import joblib
import pytest


@pytest.fixture
def on_dask_cluster(dask_client):
    """`with on_dask_cluster():` offers its block two workers on loopback, and requires that it uses them."""

    def n_executed():
        return sum(dask_client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    @contextlib.contextmanager
    def offered():
        before = n_executed()
        with joblib.parallel_config(backend="dask"):
            yield
        assert n_executed() > before

    return offered
