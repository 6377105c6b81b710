"""Factors of more than 53 levels, which each tree orders on its own sample."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import rflex
from rflex import getTree, predict, randomForest, set_seed
from rflex.trees.forest.model import RandomForest

KINDS = [0, 2, 3, 12]  # numbers of classes; 0 is a regression
EFFECTS = pd.Series(np.random.default_rng(0).normal(size=500), [f"t{k:03d}" for k in range(500)])


def towns(n_classes=0, n=900, n_levels=60, strength=2.0, seed=1):
    rng = np.random.default_rng(seed)
    effects = EFFECTS[:n_levels]
    town = pd.Categorical.from_codes(rng.integers(n_levels, size=n), effects.index)
    d = pd.DataFrame({"x": rng.normal(size=n), "town": town, "few": pd.Categorical(rng.choice(list("abc"), n))})
    y = strength * effects.to_numpy()[town.codes] + rng.normal(size=n) + 10
    return d.assign(y=pd.Categorical(pd.qcut(y, n_classes, labels=False)) if n_classes else y)


def grown(d, **options):
    return randomForest("y ~ .", d, **{"ntree": 30, "random_state": 1} | options)


def error(fit):
    return fit.err_rate.OOB.iloc[-1] if fit.mse is None else fit.mse[-1]


def sampled_shares(d, times):
    counts = pd.get_dummies(d.y).mul(times, axis=0).groupby(d.town, observed=True).sum()
    return counts.div(counts.sum(axis=1), axis=0), counts.sum(axis=1)


def test_scores_are_the_means_of_each_trees_sample_and_the_overall_mean_for_absent_levels():
    d = towns(n=150)
    d["town"] = d.town.cat.add_categories("unused")
    fit = grown(d, keep_inbag=True, weights=np.arange(1, 151))
    for k in (1, 30):
        sample = d.loc[d.index.repeat(fit.inbag[k])]
        means = sample.groupby("town", observed=False).y.mean().fillna(sample.y.mean())
        np.testing.assert_allclose(fit.forest.level_scores["town"][k], means, rtol=1e-12)


def test_two_classes_are_scored_by_the_weighted_share_of_the_second():
    d = towns(2)
    fit = grown(d, keep_inbag=True, classwt=[1, 3])
    shares, _ = sampled_shares(d, fit.inbag[2] * fit.forest.pid[d.y.cat.codes])
    np.testing.assert_allclose(fit.forest.level_scores["town"][2], shares[1], atol=1e-12)


@pytest.mark.parametrize("n_classes", [3, 4])
def test_more_classes_are_scored_by_the_first_principal_component(n_classes):
    d = towns(n_classes, strength=1)
    fit = grown(d, keep_inbag=True)
    for k in (1, 2, 3):
        shares, sizes = sampled_shares(d, fit.inbag[k])
        axis = np.linalg.eigh(np.cov(shares.T, aweights=sizes))[1][:, -1]
        assert abs(np.corrcoef(shares @ axis, fit.forest.level_scores["town"][k])[0, 1]) > 0.9999


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_factor_of_noise_explains_nothing_out_of_bag(n_classes):
    d = towns(n_classes, n=1500, n_levels=500, strength=0)
    fit = grown(d, ntree=60)
    assert error(fit) > (1 - 1 / n_classes - 0.04 if n_classes else d.y.var())


@pytest.mark.parametrize("n_classes", KINDS)
def test_the_out_of_bag_error_is_that_of_new_rows(n_classes):
    d, new = towns(n_classes, n=4000).pipe(lambda both: (both[:2000], both[2000:]))
    fit = grown(d, ntree=60, importance=True)
    losses = predict(fit, new) != new.y if n_classes else (predict(fit, new) - new.y) ** 2
    assert error(fit) == pytest.approx(losses.mean(), abs=4 * losses.std() * np.sqrt(2 / 2000))
    assert error(fit) < 0.9 * error(grown(d.drop(columns="town")))
    assert rflex.importance(fit, type=1).iloc[:, 0].idxmax() == "town"


@pytest.mark.parametrize("n_classes", KINDS)
def test_predict_agrees_with_xtest_and_the_out_of_bag_trees_whatever_the_order_of_levels(n_classes):
    d = towns(n_classes)
    new = d.drop(columns="y")
    new["town"] = new.town.cat.reorder_categories(new.town.cat.categories[::-1])
    fit = grown(d, xtest=new, keep_forest=True, keep_inbag=True)
    each = predict(fit, new.astype({"town": str}), predict_all=True).individual.astype(float)
    if n_classes:
        np.testing.assert_allclose((each == 1).mean(axis=1), fit.test.votes[1])
        each, out_of_bag = (each == 1).astype(float), fit.votes[1]
    else:
        np.testing.assert_allclose(each.mean(axis=1), fit.test.predicted)
        out_of_bag = fit.predicted
    np.testing.assert_allclose(each.where(fit.inbag == 0).mean(axis=1), out_of_bag)


@pytest.mark.parametrize("options", [{}, {"classwt": [1, 2, 3]}])
def test_the_splits_on_scores_part_the_sample_into_pure_leaves(options):
    d = towns(3)
    fit = grown(d, keep_inbag=True, mtry=3, **options)
    each = predict(fit, d, predict_all=True).individual
    assert (each.eq(d.y.astype(object), axis=0) | (fit.inbag == 0)).all(axis=None)


def test_gettree_cuts_the_scores():
    d = towns()[["town", "y"]]
    fit = grown(d, maxnodes=2)
    tree = getTree(fit, 4)
    goes_left = fit.forest.level_scores["town"][4][d.town] <= tree["split point"][1]
    expected = np.where(goes_left, tree.prediction[2], tree.prediction[3])
    np.testing.assert_array_equal(predict(fit, d, predict_all=True).individual[4], expected)


@pytest.mark.parametrize(("n_classes", "options"), [(0, {}), (3, {}), (3, {"classwt": [1, 2, 3]})])
def test_threads_change_nothing(n_classes, options):
    d = towns(n_classes).assign(other=towns(n_levels=200, seed=2).town)
    one = grown(d, ntree=60, n_jobs=1, **options)
    np.testing.assert_array_equal(grown(d, ntree=60, **options).forest.xbestsplit, one.forest.xbestsplit)


def test_set_seed_repeats_the_forest_and_grow_adds_other_trees():
    d = towns()
    set_seed(1)
    first = randomForest("y ~ .", d, ntree=5)
    more = rflex.grow(first, 5)
    set_seed(1)
    again, second = (randomForest("y ~ .", d, ntree=5) for _ in range(2))
    assert again.mse[-1] == first.mse[-1] != second.mse[-1]
    np.testing.assert_allclose(predict(more, d), (predict(first, d) + predict(second, d)) / 2)


def test_a_factor_like_an_identifier_raises():
    with pytest.raises(ValueError, match="'town' has .* like an identifier"):
        grown(towns(n=120).assign(town=pd.Categorical(np.arange(120) % 60)))


def test_a_new_level_raises():
    d = towns()
    with pytest.raises(ValueError, match="new level 'Atlantis'"):
        predict(grown(d), d[:1].assign(town="Atlantis"))


def test_partial_dependence_is_the_mean_prediction_at_each_level():
    d = towns(n=300)
    fit = grown(d)
    shown = rflex.partialPlot(fit, d, "town", plot=False)
    assert shown.y[57] == pytest.approx(predict(fit, d.assign(town=shown.x[57])).mean())


def test_rfimpute_finds_towns_of_a_like_effect():
    d = towns()
    gaps = d.index % 10 == 0
    filled = rflex.rfImpute("y ~ .", d.assign(town=d.town.mask(gaps)), iter=2, ntree=50, random_state=1)
    assert filled.town.notna().all()
    assert filled.town[~gaps].equals(d.town[~gaps])


def test_the_scores_are_saved_and_checked(tmp_path):
    d = towns(3)
    fit = grown(d)
    rflex.save_model(fit, tmp_path / "forest.rflex", rows=False)
    assert predict(rflex.load_model(tmp_path / "forest.rflex"), d, type="prob").equals(predict(fit, d, type="prob"))
    trees = dataclasses.replace(fit.state.trees, level_scores=None)
    with pytest.raises(ValueError, match="damaged"):
        predict(RandomForest(dataclasses.replace(fit.state, trees=trees)), d)
