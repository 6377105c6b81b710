"""What holds of every tree, and the right answers where R's are wrong."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import rflex as r
from tests.models.catalogue import frame

DEEP = {"mincut": 1, "minsize": 2, "mindev": 0.003}


def sample(kind, n=150, seed=1):
    d = frame(n, seed)
    return d.assign(y=pd.qcut(d.y, kind, labels=list("pqr")[:kind]).cat.as_unordered()) if kind else d


def assert_same_tree(first, second):
    assert r.labels(first, pretty=0).tolist() == r.labels(second, pretty=0).tolist()
    assert_allclose(first.frame[["n", "dev"]], second.frame[["n", "dev"]], atol=1e-9)


def deviance_of(y, w):
    if y.dtype.kind == "f":
        return np.sum(w * (y - np.average(y, weights=w)) ** 2)
    sums = np.bincount(y, w)
    return -2 * np.sum(sums[sums > 0] * np.log(sums[sums > 0] / w.sum()))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("weights", ["unit", "whole", "fractional"])
@pytest.mark.parametrize("kind", [0, 2, 3])
def test_the_first_split_is_the_best_of_all(kind, weights, seed):
    d, rng = sample(kind, 400, seed).round({"z": 1}), np.random.default_rng(seed)
    w = {"unit": np.ones(400), "whole": rng.integers(1, 9, 400) * 1.0, "fractional": rng.uniform(0.1, 4, 400)}[weights]
    y = d.y.cat.codes.to_numpy() if kind else d.y.to_numpy()
    sides = [x <= cut for x in (d.x.to_numpy(), d.z.to_numpy()) for cut in np.unique(x)]
    least = min(deviance_of(y[s], w[s]) + deviance_of(y[~s], w[~s]) for s in sides if 5 <= s.sum() <= 395)
    assert r.tree("y ~ x + z", d, weights=w).frame.dev[[2, 3]].sum() == pytest.approx(least)


@pytest.mark.parametrize("kind", [0, 2, 3])
def test_weights_count_as_repeated_rows_in_folds_too(kind):
    d = sample(kind, 300).assign(w=np.random.default_rng(0).integers(1, 4, 300), fold=np.arange(300) % 4)
    d["x"] = pd.qcut(d.x, 8)  # for a factor, mincut is a weight too
    repeated = d.loc[d.index.repeat(d.w)]
    weighted, plain = r.tree("y ~ x + g", d, weights="w"), r.tree("y ~ x + g", repeated)
    assert_same_tree(weighted, plain)
    assert_allclose(r.cv_tree(weighted, d.fold, k=[0, 5, 50]).dev, r.cv_tree(plain, repeated.fold, k=[0, 5, 50]).dev)


@pytest.mark.parametrize("kind", [0, 3])
def test_rows_without_weight_or_response_count_for_nothing(kind):
    d, kept = sample(kind), np.arange(150) % 4 > 0
    expected = r.tree("y ~ .", d[kept])
    for fit in r.tree("y ~ .", d, weights=1 * kept), r.tree("y ~ .", d.assign(y=d.y.where(kept)), na_action=r.na_pass):
        assert str(fit) == str(expected)
        assert str(r.summary(fit)).split("\n")[3:] == str(r.summary(expected)).split("\n")[3:]
        assert r.nobs(fit) == kept.sum()
        folds = np.arange(150) % 3
        assert_allclose(r.cv_tree(fit, folds).dev, r.cv_tree(expected, folds[kept]).dev)


@pytest.mark.parametrize(("scale", "origin"), [(1e-6, 0), (1e8, 0), (1, 1e9)])
def test_units_and_origins_change_nothing(scale, origin):
    d = sample(0)
    moved = d.assign(y=d.y * scale + origin, x=d.x * scale + origin)
    fit, expected = r.tree("y ~ .", moved), r.tree("y ~ .", d)
    assert_array_equal(r.predict(fit, moved, type="where"), expected.where)
    assert_allclose((r.predict(fit) - origin) / scale, r.predict(expected), atol=1e-5)
    assert_array_equal(r.prune_tree(fit).size, r.prune_tree(expected).size)


def test_a_constant_response_is_not_split():
    assert len(r.tree("y ~ .", sample(0).assign(y=0.1), **DEEP).frame) == 1


def test_a_factor_is_ordered_by_its_own_type():
    g = pd.Categorical(list("abcd") * 10)
    d = pd.DataFrame({"y": 1.0 * g.isin(["b", "d"]), "o": g.as_ordered(), "u": g})
    assert r.labels(r.tree("y ~ o", d), pretty=0)[1] == "o: a"
    assert r.labels(r.tree("y ~ o + u", d), pretty=0).tolist() == ["root", "u: a,c", "u: b,d"]


def test_all_32_levels_are_matched_by_label():
    d = pd.DataFrame({"g": pd.Categorical([f"l{k:02}" for k in range(32)] * 5)})
    d["y"] = 1.0 * (d.g.cat.codes % 2)
    fit = r.tree("y ~ g", d)
    assert fit.frame["splits.cutright"][1].endswith("z135")
    assert_array_equal(r.predict(fit, d.assign(g=d.g.cat.reorder_categories(d.g.cat.categories[::-1]))), d.y)


def test_missing_values_as_a_level():
    d = sample(0)
    d["g"] = d.g.mask(d.y > 2)
    fit = r.tree("y ~ .", d, na_action=r.na_tree_replace)
    assert_same_tree(fit, r.tree("y ~ .", r.na_tree_replace(d)))
    assert "g: NA" in r.labels(fit, pretty=0)
    assert_array_equal(r.predict(fit, d), r.predict(fit))
    with pytest.warns(UserWarning, match="1 rows were left out"):
        assert len(r.tree("y ~ .", d.assign(y=d.y.mask(d.index == 3)), na_action="na.tree.replace").where) == 149


def test_a_row_that_lacks_everything_gets_the_mean_of_the_leaves():
    d = sample(0)
    blank = {"x": np.nan, "z": np.nan, "g": None}
    assert r.predict(r.tree("y ~ .", d), blank, split=True)[0] == pytest.approx(d.y.mean())


def test_a_lone_root_is_an_ordinary_tree_and_scores_in_a_fold():
    d = sample(0)
    root = r.prune_tree(r.tree("y ~ .", d), best=1)
    assert_allclose(r.predict(root, d), d.y.mean())
    assert r.summary(root).size == 1
    spike = pd.DataFrame({"x": np.arange(40.0), "y": 1.0 * (np.arange(40) >= 35)})
    assert r.cv_tree(r.tree("y ~ x", spike), rand=spike.y).dev.tolist() == [40, 40]


def test_offsets_are_subtracted_from_new_responses_too():
    d = sample(0)
    fit = r.tree("y ~ x + g + offset(z)", d)
    assert_allclose(r.prune_tree(fit, newdata=d).dev, r.prune_tree(fit).dev)
    assert r.deviance(r.predict(fit, d, type="tree")) == pytest.approx(r.deviance(fit))


def test_new_rows_without_a_response_are_counted_and_not_scored():
    d = sample(3)
    fit = r.tree("y ~ .", d)
    counted = r.predict(fit, d.drop(columns="y"), type="tree").frame
    assert_array_equal(counted.n, fit.frame.n)
    assert counted.dev.isna().all()


def test_threads_change_nothing():
    d, folds = sample(3, 20_000), np.arange(20_000) % 3
    one, two = (r.tree("y ~ .", d, n_jobs=n_jobs) for n_jobs in (1, 2))
    assert str(one) == str(two)
    assert_array_equal(r.cv_tree(one, folds, n_jobs=1).dev, r.cv_tree(one, folds, n_jobs=2).dev)


def test_a_tree_without_its_rows_prints_and_predicts(tmp_path):
    d = sample(0)
    fit = r.prune_tree(r.tree("y ~ .", d), best=4)
    r.save_model(fit, tmp_path / "fit", rows=False)
    light = r.load_model(tmp_path / "fit")
    assert str(r.summary(light)) == str(r.summary(fit))
    assert_array_equal(r.predict(light, d), r.predict(fit))
    with pytest.raises(ValueError, match="rows=False"):
        r.cv_tree(light)
