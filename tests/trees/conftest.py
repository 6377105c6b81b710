import contextlib

import joblib
import pytest


@pytest.fixture
def dask_client():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "threads_per_worker": 1}
    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=2, processes=True, scheduler_kwargs=scheduler, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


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
