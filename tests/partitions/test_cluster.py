"""On two worker processes, one of which is killed at a time."""

import os

import joblib
import numpy as np
import pytest

from rflex import bam, lm, predict
from rflex.numerics.workers import map_on_workers
from tests.partitions.trips import assert_close, assert_same_rows, split, table


def killer(path):
    """A function that ends its worker's process, but only the first time that it is called anywhere."""
    caller = os.getpid()

    def kill_once():
        if os.getpid() != caller and not os.path.exists(path):
            open(path, "w").close()
            os._exit(1)

    return kill_once


def test_a_cluster_gives_the_same_results_though_workers_die(dask_client, tmp_path):
    far, near = split(table())
    armed, kill_once = str(tmp_path / "armed"), killer(str(tmp_path / "fit"))

    def fragile(x):
        # The partitions are in the workers' memory by the time that a worker has seen them a few times.
        with open(f"{armed}-{os.getpid()}", "a") as calls:
            if calls.write("x") and calls.tell() > 12:
                kill_once()
        return x

    formula = "event ~ s(fragile(x), bs = 'cr') + g"
    fit = bam(formula, far, family="binomial", discrete=True)
    assert (tmp_path / "fit").exists()
    assert_close(fit.coefficients, bam(formula, near, family="binomial", discrete=True).coefficients)
    assert_same_rows(predict(fit, far), predict(fit, near, discrete=False))
    with pytest.raises(ValueError, match=r"'log\(w\)' is infinite in row \d+.*partition \d"):
        lm("y ~ log(w)", far)

    # As forests and gbm share out their work. The first task's worker holds the only copy of the array.
    kill_once = killer(str(tmp_path / "forest"))

    def task(items, values):
        kill_once()
        return [values[item] for item in items]

    with joblib.parallel_config(backend="dask"):
        assert list(map_on_workers(task, [7], {"values": np.arange(10_000)}, 2)) == [7]
    assert (tmp_path / "forest").exists()
