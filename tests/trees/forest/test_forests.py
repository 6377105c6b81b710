"""Properties that every forest has, whichever stream it grew on."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rflex import (
    combine,
    data,
    getTree,
    grow,
    importance,
    margin,
    na_roughfix,
    partialPlot,
    predict,
    randomForest,
    rfImpute,
    runif,
    set_seed,
    summary,
    update,
)  # fmt: skip
from rflex.formatting.printing import r_text

STREAMS = pytest.mark.parametrize("state", [None, 3])


def mixed(n, classes=0, seed=1):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"x": rng.normal(size=n), "tied": rng.integers(0, 9, n), "g": rng.choice(list("abcde"), n)})
    frame["many"] = pd.Categorical(rng.integers(0, 14, n))
    y = frame.x + np.sin(frame.tied) + (frame.g > "b") + rng.normal(size=n)
    return frame.assign(y=pd.qcut(y, classes, False).astype("category") if classes else y)


def leaves_by_table(table, fit, frame):
    """Walk a tree from `getTree` as its documentation says."""
    codes = frame.assign(g=pd.Categorical(frame.g).codes, many=frame.many.cat.codes).drop(columns="y").to_numpy(float)
    left, right, variable, point, status, _ = table.to_numpy().T
    leaves = []
    for row in codes:
        node = 0
        while status[node] != -1:
            j = int(variable[node]) - 1
            goes_left = int(point[node]) >> int(row[j]) & 1 if fit.forest.ncat.iloc[j] > 1 else row[j] <= point[node]
            node = int(left[node] if goes_left else right[node]) - 1
        leaves.append(node + 1)
    return np.array(leaves)


@STREAMS
@pytest.mark.parametrize("classes", [0, 2, 5, 12])
def test_leaves_summarise_their_sampled_rows(state, classes):
    frame = mixed(600, classes)
    set_seed(1)
    fit = randomForest("y ~ .", frame, ntree=2, nodesize=8, keep_inbag=True, random_state=state)
    table, times = getTree(fit, 2), fit.inbag[2].to_numpy()
    leaves = leaves_by_table(table, fit, frame)
    np.testing.assert_array_equal(predict(fit, frame, nodes=True).attrs["nodes"][2], leaves)
    for leaf in np.unique(leaves[times > 0]):
        y, weights = np.asarray(frame.y)[leaves == leaf], times[leaves == leaf]
        if classes:
            counts = np.bincount(y, weights, classes)
            assert counts[int(table.prediction[leaf]) - 1] == counts.max()
        else:
            assert table.prediction[leaf] == pytest.approx(np.average(y, weights=weights))


@STREAMS
@pytest.mark.parametrize("classes", [0, 3])
def test_small_nodes_of_many_rows_take_the_best_cut(state, classes):
    """With so many distinct values, small nodes order their rows through the two-level bitmap."""
    frame = mixed(20_000, classes)[["x", "y"]]
    set_seed(1)
    fit = randomForest("y ~ x", frame, ntree=1, nodesize=30, replace=False, sampsize=len(frame), random_state=state)
    table = getTree(fit).to_numpy()
    frame = frame.sort_values("x")
    x, y = frame.x.to_numpy(), pd.get_dummies(frame.y).to_numpy(float) if classes else frame[["y"]].to_numpy()
    spans = {0: (0, len(x))}
    for node in np.flatnonzero(table[:, 4] != -1):
        start, stop = spans[node]
        cut = start + np.searchsorted(x[start:stop], table[node, 3])
        sums = (y[start:stop] - y[start:stop].mean(axis=0)).cumsum(axis=0)[:-1]
        sizes = np.arange(1, stop - start)
        gains = (sums**2).sum(axis=1) / (sizes * sizes[::-1])
        assert gains[cut - start - 1] == pytest.approx(gains.max(), rel=1e-9)
        spans[table[node, 0] - 1], spans[table[node, 1] - 1] = (start, cut), (cut, stop)


@STREAMS
def test_out_of_bag_results_follow_from_the_trees(state):
    frame = mixed(80)
    set_seed(1)
    fit = randomForest("y ~ .", frame, ntree=40, keep_inbag=True, proximity=True, random_state=state)
    each, unseen = predict(fit, frame, predict_all=True, nodes=True), fit.inbag.to_numpy() == 0
    np.testing.assert_allclose(fit.predicted, each.individual.where(unseen).mean(axis=1), atol=1e-12)
    assert fit.mse[-1] == pytest.approx(((fit.predicted - frame.y) ** 2).mean())
    leaves, both = each.aggregate.attrs["nodes"].to_numpy(), unseen[:, None] & unseen
    shared = ((leaves[:, None] == leaves) & both).sum(axis=2) / np.maximum(both.sum(axis=2), 1)
    np.testing.assert_allclose(fit.proximity, shared)


@STREAMS
def test_neighbouring_and_extreme_values_can_be_split(state):
    x = np.repeat([-1.7e308, -1e200, 0, 1e-200, 1, 1 + 2**-52, 1 + 2**-51, 1.6e308, 1.7e308], 10)
    y = np.repeat(np.arange(9.0), 10)
    set_seed(1)
    fit = randomForest(x, y, ntree=30, random_state=state)
    # On R's stream a cut between neighbours can round onto the upper one, as in R.
    np.testing.assert_allclose(
        predict(fit, x)[: 40 if state is None else None], y[: 40 if state is None else None], atol=0.1
    )


def test_predict_gives_the_same_in_blocks_and_row_by_row():
    frame, new = mixed(200, 3), mixed(20_000, 3, seed=2)
    fit = randomForest("y ~ .", frame, ntree=10, random_state=1)
    whole = predict(fit, new, type="prob")
    assert whole.equals(predict(fit, new, type="prob", n_jobs=1))
    for row in (0, 8191, 19_999):
        assert predict(fit, new.iloc[[row]], type="prob").iloc[0].tolist() == whole.iloc[row].tolist()
    assert list(whole) == [0, 1, 2]
    assert len(predict(fit, new.iloc[:0])) == len(predict(fit, new.iloc[:0], predict_all=True).individual) == 0


def test_factors_of_new_data_are_matched_by_label():
    frame = mixed(120).astype({"tied": pd.CategoricalDtype(range(9), ordered=True)})
    fit = randomForest("y ~ .", frame, ntree=20, random_state=1)
    few = frame[frame.tied > 4].head(3)
    changed = few.assign(tied=few.tied.cat.remove_unused_categories(), many=few.many.astype(int)).iloc[:, ::-1]
    assert predict(fit, changed).equals(predict(fit, frame)[few.index])


def test_terms_that_r_refuses_work():
    cars = data("mtcars").rename(columns={"wt": "the weight"})
    fit = randomForest("mpg ~ log(hp) + `the weight` + factor(cyl) + poly(disp, 2)", cars, ntree=50, random_state=1)
    assert len(importance(fit)) == 5
    curve = partialPlot(fit, cars, "hp", plot=False)
    assert curve.y[0] == pytest.approx(predict(fit, cars.assign(hp=cars.hp.min())).mean())
    assert curve.y[0] > curve.y[-1]
    by_level = partialPlot(randomForest("mpg ~ factor(carb)", cars, ntree=5), cars, "carb", plot=False)
    assert by_level.x.tolist() == [1, 2, 3, 4, 6, 8]


def test_strata_follow_subset():
    iris = data("iris").assign(wide=lambda d: d["Sepal.Width"] > 3)
    options = {"subset": "Petal.Width > 0.2", "sampsize": {True: 5, False: 20}, "ntree": 3, "keep_inbag": True}
    for strata in ("wide", iris.wide, iris.wide[iris["Petal.Width"] > 0.2].to_numpy()):
        fit = randomForest("Species ~ .", iris, strata=strata, **options)
        assert fit.inbag[iris.wide[fit.inbag.index]].sum().tolist() == [5, 5, 5]


def test_test_proximities_of_a_regression_are_shares():
    cars = data("mtcars")
    fit = randomForest("mpg ~ .", cars, xtest=cars.iloc[:3, ::-1], ntree=10, proximity=True, oob_prox=False)
    np.testing.assert_array_equal(fit.test.proximity, np.hstack([fit.proximity.iloc[:3, :3], fit.proximity[:3]]))


def test_a_saved_forest_predicts_prints_and_grows():
    iris = data("iris")
    fit = randomForest("Species ~ .", iris, ntree=10, importance=True, random_state=1)
    expected = predict(fit, iris)
    loaded = pickle.loads(pickle.dumps(fit))
    assert predict(loaded, iris).equals(expected)
    assert str(loaded) == str(fit)
    with pytest.raises(ValueError, match="data="):
        grow(loaded, 5)
    assert grow(loaded, 10, data=iris).ntree == 20
    assert update(fit, mtry=4).mtry == 4


def test_combined_forests_predict_the_weighted_mean():
    cars = data("mtcars")
    a, b = (randomForest("mpg ~ .", cars, ntree=k, importance=k == 10, random_state=k) for k in (10, 30))
    np.testing.assert_allclose(predict(combine(a, b), cars), (predict(a, cars) + 3 * predict(b, cars)) / 4)
    assert list(importance(combine(a, b))) == ["IncNodePurity"]


def test_filling_keeps_known_values_and_the_callers_data():
    frame = mixed(60)
    gaps = frame.assign(x=frame.x.mask(frame.index < 5), g=frame.g.mask(frame.index > 55))
    before = gaps.copy()
    for result in (na_roughfix(gaps), rfImpute("y ~ .", gaps, iter=1, ntree=20, do_trace=False)):
        assert not result.isna().any().any()
        assert result.x[5:].equals(frame.x[5:]) and result.g[:56].tolist() == frame.g[:56].tolist()
    assert gaps.equals(before)


def test_classed_results_print_as_in_r():
    iris = data("iris")
    fit = randomForest("Species ~ .", iris, ntree=30, random_state=1)
    assert r_text(fit.votes).endswith('attr(,"class")\n[1] "matrix" "array"  "votes" ')
    assert "attr" not in r_text(fit.votes.head())
    assert r_text(margin(fit)).endswith('[1] "margin"')
    assert "predicted       150    factor numeric" in str(summary(fit))


@STREAMS
def test_ctrl_c_stops_a_fit_and_leaves_the_stream(state, ctrl_c):
    frame = mixed(20_000)
    set_seed(1)
    with ctrl_c():
        randomForest("y ~ .", frame, ntree=100_000, keep_forest=False, random_state=state)
    assert runif(1)[0] == pytest.approx(0.2655087)
    assert randomForest("y ~ .", frame, ntree=2, random_state=state).ntree == 2


def test_rfimpute_gives_the_median_to_a_row_with_no_near_neighbour():
    air = data("airquality").drop(columns="Solar.R")
    x, gaps = air.drop(columns="Temp"), air.Ozone.isna()
    set_seed(1)
    proximity = randomForest(na_roughfix(x), air.Temp, ntree=1, proximity=True).proximity
    is_alone = gaps & (proximity.loc[:, ~gaps].sum(axis=1) == 0)
    set_seed(1)
    ozone = rfImpute(x, air.Temp, iter=1, ntree=1, do_trace=False).Ozone
    assert is_alone.any() and (ozone[is_alone] == air.Ozone.median()).all()
    assert (ozone[gaps & ~is_alone] != air.Ozone.median()).any()


def test_rfimpute_gives_the_most_frequent_level_to_a_row_with_no_near_neighbour():
    air = data("airquality")
    gaps = air.Ozone.isna()
    x = air[["Wind", "Day"]].assign(high=pd.Categorical(np.where(air.Ozone > 15, "yes", "no")))
    x.loc[gaps, "high"] = None
    proximity = randomForest(na_roughfix(x), air.Temp, ntree=1, proximity=True, random_state=1).proximity
    is_alone = gaps & (proximity.loc[:, ~gaps].sum(axis=1) == 0)
    high = rfImpute(x, air.Temp, iter=1, ntree=1, do_trace=False, random_state=1).high
    assert is_alone.any() and (high[is_alone] == "yes").all()


def test_rfimpute_returns_a_table_like_its_data():
    air = pl.from_pandas(data("airquality"))
    assert isinstance(rfImpute("Temp ~ .", data=air, iter=1, ntree=5, do_trace=False), pl.DataFrame)


@pytest.mark.parametrize("table", [dict, pd.DataFrame, pl.DataFrame])
def test_filling_keeps_all_digits_of_complete_integers(table):
    ids = [2**60 + 1, 2**60 + 2, 3]
    result = na_roughfix(table({"id": ids, "x": [1.0, None, 3.0]}))
    assert list(map(int, result["id"])) == ids and list(result["x"]) == [1, 2, 3]
    assert na_roughfix(np.array(ids)).tolist() == ids


@pytest.mark.parametrize("unit", [2.0**-26, 2.0**-40])
def test_scaled_importance_does_not_depend_on_the_unit_of_the_response(unit):
    cars = data("mtcars")
    x = cars[["wt", "hp", "am", "gear"]].assign(unused=1)
    usual, small = (randomForest(x, cars.mpg * k, ntree=50, importance=True, random_state=1) for k in (1, unit))
    np.testing.assert_allclose(importance(small, type=1), importance(usual, type=1))
    assert importance(small, type=1).loc["unused"].item() == 0


@pytest.mark.parametrize("ordered", [False, True])
def test_partial_dependence_takes_a_factors_levels_as_numbers(ordered):
    cars = data("mtcars")
    frame = cars.assign(cyl=pd.Categorical(cars.cyl, ordered=ordered))
    fit, large = randomForest("mpg ~ cyl + wt", frame, ntree=20, random_state=1), cars.cyl > 4
    as_numbers, as_levels = (partialPlot(fit, d[large], "cyl", plot=False) for d in (cars, frame))
    assert as_numbers.x.tolist() == as_levels.x.tolist() and as_numbers.y.tolist() == as_levels.y.tolist()


def test_strata_follow_subset_without_data():
    iris = data("iris")
    width, species = iris["Petal.Width"].to_numpy(), iris.Species.array  # noqa: F841
    chosen = np.random.default_rng(1).permutation(150)[:120]
    for strata in (species, species[chosen]):
        fit = randomForest("species ~ width", subset=chosen, strata=strata, sampsize=[5, 6, 7], keep_inbag=True)
        assert np.bincount(species.codes[chosen], fit.inbag[:, 0]).tolist() == [5, 6, 7]


@pytest.mark.parametrize("ntree", [1, 30])
def test_margins_are_the_same_from_counts_and_shares(ntree):
    counted, shared = (
        randomForest("Species ~ .", data("iris"), ntree=ntree, norm_votes=norm, random_state=1)
        for norm in (False, True)
    )
    assert margin(counted).equals(margin(shared)) and margin(shared).equals(margin(shared.votes, shared.y))
    assert margin(counted).isna().tolist() == (counted.oob_times == 0).tolist()
