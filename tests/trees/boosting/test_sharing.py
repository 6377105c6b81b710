"""Threads and clusters share the work of a boosted model, and change no bit of it."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from numpy.testing import assert_array_equal

import rflex as r
from rflex.trees.boosting import growing
from tests.trees.boosting.test_boosting import MODELS, D, fit

ROWS = D.sample(4000, replace=True, random_state=1, ignore_index=True).assign(
    query=lambda d: d.index % 400, **{f"u{j}": lambda d, j=j: (d.index * (j + 0.37) ** 2) % 1 for j in range(10)}
)
ROWS["x"] = ROWS.x.mask(ROWS.u0 < 0.1)
TERMS = " + ".join(["x", "z", "g", *ROWS.filter(regex=r"u\d")])


@pytest.fixture
def threads_for_all(monkeypatch):
    monkeypatch.setattr(growing, "_CELLS_FOR_A_THREAD", 1)


@pytest.mark.usefixtures("threads_for_all")
@pytest.mark.parametrize(("response", "distribution"), MODELS)
def test_threads_leave_the_model_and_the_stream_as_they_are(response, distribution):
    outcomes = []
    for n_jobs in (1, None):
        model = fit(response, distribution, ROWS, TERMS, n_trees=40, train_fraction=0.8, n_jobs=n_jobs)
        state = model.state
        outcomes.append([model.fit, state.train_error, state.valid_error, state.improvement, r.runif(1)])
    for alone, shared in zip(*outcomes):
        assert_array_equal(shared, alone)


@pytest.mark.usefixtures("threads_for_all")
def test_fits_that_compete_for_the_pool_all_finish():
    def fitted(n_jobs):
        return r.gbm(f"y ~ {TERMS}", ROWS, distribution="gaussian", bag_fraction=1, n_jobs=n_jobs).fit

    with ThreadPoolExecutor(6) as pool:
        for shared in pool.map(fitted, [None] * 6):
            assert_array_equal(shared, fitted(1))


@pytest.mark.usefixtures("threads_for_all")
def test_ctrl_c_ends_a_fit_in_threads(ctrl_c):
    expected = fit(data=ROWS, terms=TERMS).fit
    with ctrl_c():
        fit(data=ROWS, terms=TERMS, n_trees=200_000)
    assert_array_equal(fit(data=ROWS, terms=TERMS).fit, expected)


def test_folds_on_a_dask_cluster_give_the_local_model(on_dask_cluster):
    def outcome(response, distribution):
        model = fit(response, distribution, cv_folds=3, weights="w")
        return [model.fit, model.cv_error, model.cv_fitted, r.runif(1)]

    for case in (("y", "gaussian"), ("three", "multinomial")):
        local = outcome(*case)
        with on_dask_cluster():
            remote = outcome(*case)
        for here, there in zip(local, remote):
            assert_array_equal(there, here)
