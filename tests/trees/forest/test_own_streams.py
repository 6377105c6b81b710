"""Forests whose trees have streams of their own: as good as R's, and the same wherever they are grown."""

import pickle
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest

from rflex import data, getTree, grow, predict, randomForest, rfcv, runif, set_seed
from rflex.numerics.kernels import load_kernel
from rflex.trees.forest import growing, problem

SPREAD = pd.read_csv(Path(__file__).with_name("spread.csv"), index_col="data")
EVERYTHING = {"ntree": 200, "localImp": True, "proximity": True, "keep_inbag": True, "random_state": 7}
FORMULAS = {"ozone": "upo3 ~ .", "days": "Month ~ ."}


def dataset(name):
    if name == "days":
        complete = data("airquality").dropna()
        return complete.assign(Day=complete.Day % 12).astype({"Month": "category", "Day": "category"})
    if name == "geared":
        return data("mtcars").astype(dict.fromkeys(["cyl", "gear", "carb"], "category"))
    return data(name)


def assert_same_forest(a, b):
    for name in ("predicted", "mse", "err_rate", "votes", "importance", "localImportance", "proximity", "inbag"):
        assert pickle.dumps(a[name]) == pickle.dumps(b[name]), name
    for name in ("xbestsplit", "bestvar", "nodepred"):
        np.testing.assert_array_equal(a.forest[name], b.forest[name])


@pytest.mark.parametrize("name", SPREAD.index)
def test_out_of_bag_error_is_distributed_as_rs(name):
    recorded, frame = SPREAD.loc[name], dataset(name)
    fits = [randomForest(recorded.formula, frame, ntree=50, na_action="na.omit", random_state=k) for k in range(60)]
    errors = np.array([fit.err_rate.OOB.iloc[-1] if fit.mse is None else fit.mse[-1] for fit in fits])
    assert abs(errors.mean() - recorded["mean"]) < 3.5 * recorded.sd * np.sqrt(1 / len(errors) + 1 / recorded.seeds)
    assert 0.6 < errors.std(ddof=1) / recorded.sd < 1.6


@pytest.mark.parametrize("name", FORMULAS)
def test_threads_change_nothing(name):
    one, all_cores = (randomForest(FORMULAS[name], dataset(name), n_jobs=k, **EVERYTHING) for k in (1, -1))
    assert_same_forest(one, all_cores)


def test_a_dask_cluster_grows_the_local_forest(monkeypatch, on_dask_cluster):
    local = {name: randomForest(formula, dataset(name), **EVERYTHING) for name, formula in FORMULAS.items()}
    monkeypatch.setattr(growing, "_grow_in_threads", None)
    with on_dask_cluster():
        for name, formula in FORMULAS.items():
            assert_same_forest(randomForest(formula, dataset(name), **EVERYTHING), local[name])
        set_seed(1)
        assert randomForest("upo3 ~ .", data("ozone"), ntree=3).mse[-1] == pytest.approx(29.3342413)


def test_joblib_alone_sends_nothing_to_other_processes(monkeypatch):
    monkeypatch.setattr(growing, "map_on_workers", None)
    with joblib.parallel_config(n_jobs=2):
        assert randomForest("mpg ~ .", data("mtcars"), ntree=5, random_state=1).ntree == 5


def test_rs_stream_is_left_alone():
    iris = data("iris")
    set_seed(1)
    fit = grow(randomForest("Species ~ .", iris, ntree=2, random_state=1), 2)
    predict(fit, iris)
    errors = [rfcv(iris.iloc[:, :4], iris.Species, ntree=5, random_state=1).error_cv.tolist() for _ in range(2)]
    assert runif(1)[0] == pytest.approx(0.2655087)
    assert errors[0] == errors[1]
    assert not getTree(fit, 1).equals(getTree(fit, 3))


def test_unseeded_forests_differ():
    set_seed(None)
    a, b = (randomForest("mpg ~ .", data("mtcars"), ntree=5) for _ in range(2))
    assert a.mse[-1] != b.mse[-1]


def test_a_tied_vote_depends_on_the_row_alone():
    kyphosis = data("kyphosis")
    fit = randomForest("Kyphosis ~ .", kyphosis, ntree=2, random_state=1)
    assert (predict(fit, kyphosis, type="prob").absent == 0.5).sum() > 5
    assert predict(fit, kyphosis).equals(predict(fit, kyphosis[::-1])[::-1])


def forests_on_both_streams():
    fits = []
    for state in (None, 1):
        set_seed(1)
        for name, options in (("ozone", {}), ("days", {}), ("days", {"classwt": [1, 2, 3, 2, 1]})):
            fits.append(randomForest(FORMULAS[name], dataset(name), ntree=20, random_state=state, **options))
    return fits


@pytest.mark.parametrize("vectors", ["baseline", "avx2"])
def test_every_instruction_set_grows_the_same_forests(monkeypatch, vectors):
    widest = forests_on_both_streams()
    monkeypatch.setenv("RFLEX_VECTORS", vectors)
    monkeypatch.setattr(growing, "load_kernel", load_kernel.__wrapped__)
    for a, b in zip(widest, forests_on_both_streams()):
        assert_same_forest(a, b)


def test_the_layout_for_large_data_grows_the_same_forests(monkeypatch):
    by_column = forests_on_both_streams()
    monkeypatch.setattr(problem, "CACHED_ROWS", 0)
    monkeypatch.setattr(problem, "CACHED_BYTES", 0)
    for a, b in zip(by_column, forests_on_both_streams()):
        assert_same_forest(a, b)


@pytest.mark.parametrize("n_rows", [1000, 70_000])
@pytest.mark.parametrize("classwt", [None, [1, 2]])
def test_keys_of_two_and_four_bytes_grow_the_same_forests(monkeypatch, n_rows, classwt):
    x = np.random.default_rng(1).normal(size=(n_rows, 4))
    x[:, 1:3] = x[:, 1:3].round(3)
    y = x.sum(axis=1) if classwt is None else pd.Categorical(x.sum(axis=1) > 0)
    cuts = []
    for cached_rows in (0, 10**6):
        monkeypatch.setattr(problem, "CACHED_ROWS", cached_rows)
        cuts.append(randomForest(x, y, ntree=1, classwt=classwt, random_state=1).forest.xbestsplit)
    np.testing.assert_array_equal(*cuts)


@pytest.mark.parametrize("n_rows", [30, 5000])
@pytest.mark.parametrize("outlier", [0, 1e6])
def test_a_stump_takes_the_cut_of_least_squares(n_rows, outlier):
    rng = np.random.default_rng(n_rows)
    x = np.arange(n_rows, dtype=float)
    y = rng.exponential(size=n_rows) + outlier * (x == 7)
    fit = randomForest(x[:, None], y, ntree=1, replace=False, sampsize=n_rows, maxnodes=2, random_state=1)
    gains = n_rows * (y - y.mean()).cumsum()[:-1] ** 2 / (x[1:] * (n_rows - x[1:]))
    assert getTree(fit)["split point"][1] == gains.argmax() + 0.5
    assert fit.importance.IncNodePurity.iloc[0] == pytest.approx(gains.max(), rel=1e-8)
