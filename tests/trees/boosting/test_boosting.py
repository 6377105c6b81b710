"""What holds of every boosted model, and where rflex puts R right."""

import copy
import pickle
from dataclasses import replace

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rflex.base._stream import RandomStream

import rflex as r
from rflex.numerics.kernels import load_kernel
from rflex.sklearn import GbmClassifier, GbmRegressor
from rflex.trees.boosting.binning import bin_predictors
from tests.compare.draws import pick, random_predictors, random_response, with_missing
from tests.models.catalogue import frame

D = frame(200).assign(
    event=lambda d: (d.y > 1).astype(int),
    count=lambda d: d.y.abs().round(),
    three=lambda d: pd.qcut(d.y, 3, ["low", "mid", "high"]),
    query=lambda d: d.index % 25,
    w=lambda d: 1 + d.index % 5,
)
RANKS = {"name": "pairwise", "group": "query", "metric": "ndcg"}
MODELS = [
    ("y", "gaussian"), ("y", "laplace"), ("y", "tdist"), ("y", {"name": "quantile", "alpha": 0.8}),
    ("event", "bernoulli"), ("event", "adaboost"), ("event", "huberized"), ("count", "poisson"),
    ("Surv(exp(y), event)", "coxph"), ("three", "multinomial"), ("count", RANKS),
]  # fmt: skip


def fit(response="y", distribution="gaussian", data=D, terms="x + z + g", **arguments):
    r.set_seed(1)
    arguments = {"n_trees": 12, "interaction_depth": 3, "n_minobsinnode": 5} | arguments
    return r.gbm(f"{response} ~ {terms}", data, distribution=distribution, **arguments)


def nodes_of(state, screens, n_threads=1):
    sample = state.sample.with_mean_weight_one()
    loss = state.distribution.loss(sample, 1)
    loss.start_from(loss.initial_value())
    binned = bin_predictors(sample.x, sample.n_train, state.trees.n_levels, 1)
    kind = load_kernel("rflex.trees.boosting._booster").Booster
    return kind(binned, loss, state.settings, state.settings.monotone, n_threads, screens).boost(25, RandomStream())


@pytest.mark.filterwarnings("ignore:the predictor")
@pytest.mark.parametrize("seed", range(60))
def test_the_bounds_leave_the_splits_of_a_scan_of_every_cut(seed):
    rng = np.random.default_rng(seed)
    n = pick(rng, 80, 400, 3000) if seed else 60_000  # which has over 256 bins
    d = random_predictors(rng, n, 4, pick(rng, 0, 2), max_levels=pick(rng, 4, 30, 400))
    kind, name = pick(
        rng, ("numeric", "gaussian"), ("numeric", "laplace"), ("binary", "bernoulli"), ("count", "poisson")
    )
    y = random_response(rng, d, kind) * (pick(rng, 1, 1e-30, rng.standard_cauchy(n) ** 3) if kind == "numeric" else 1)
    d["twin"], d["close"] = -d.x1, 1 + rng.integers(4, size=n) * 2.0**-52
    weights = pick(rng, None, None, rng.uniform(size=n), rng.poisson(1, n), np.exp(rng.normal(0, 8, n)))
    rows = with_missing(rng, d, pick(rng, 0, 0.02, 0.4)).assign(y=y)
    model = r.gbm(
        "y ~ .", rows, distribution=name, weights=weights, n_trees=1,
        interaction_depth=pick(rng, 2, 5, 20), n_minobsinnode=pick(rng, 1, 3, 10), train_fraction=pick(rng, 1, 0.8),
        var_monotone=rng.integers(-1, 2, d.shape[1]) * pick(rng, 0, 1), shrinkage=pick(rng, 0.01, 0.5),
    )  # fmt: skip
    for screened, scanned in zip(nodes_of(model.state, True, 1 + seed % 3), nodes_of(model.state, False)):
        if screened.dtype.names:
            is_factor = np.append(model.var_type, 0)[scanned["variable"]] > 0
            screened["cut"][is_factor] = scanned["cut"][is_factor] = 0
        assert screened.tobytes() == scanned.tobytes()


@pytest.mark.parametrize(("response", "distribution"), MODELS)
def test_more_trees_equal_one_longer_fit_and_predict_has_its_bits(response, distribution):
    whole = fit(response, distribution, train_fraction=0.8)
    for more in (
        r.gbm_more(fit(response, distribution, n_trees=5, train_fraction=0.8), 7),
        r.gbm_more(fit(response, distribution, n_trees=5, train_fraction=0.8, keep_data=False), 7, D),
    ):
        assert_array_equal(more.fit, whole.fit)
        assert_allclose(more.valid_error, whole.valid_error, rtol=1e-12)
        assert_array_equal(np.squeeze(r.predict(more, D, 12)), whole.fit)
    assert_array_equal(np.squeeze(r.predict(whole, n_trees=12)), whole.fit)
    steps = np.asarray(r.predict(whole, D, range(1, 13), single_tree=True))
    assert_allclose(whole.initF + steps.sum(axis=-1), whole.fit, atol=1e-12)


def test_results_do_not_depend_on_threads_or_workers():
    local = fit(cv_folds=3, n_jobs=1)
    with joblib.parallel_config(backend="loky", n_jobs=2):
        remote = fit(cv_folds=3)
    for other in (fit(cv_folds=3), remote):
        for name in ("fit", "cv_error", "cv_fitted"):
            assert_array_equal(other[name], local[name])
    x = np.random.default_rng(1).normal(size=(8000, 200))
    fits = []
    for n_jobs in (1, None):
        r.set_seed(1)
        fits.append(
            r.gbm_fit(x, x[:, 7], distribution="gaussian", n_trees=2, bag_fraction=1, verbose=False, n_jobs=n_jobs)
        )
    assert_array_equal(fits[0].fit, fits[1].fit)
    assert r.pretty_gbm_tree(fits[1]).SplitVar[0] == 7


def test_folds_keep_each_rows_weight():
    weights = (D.index % 4 > 0).astype(float)
    spoilt = D.assign(y=D.y.where(weights > 0, 1e4))
    assert_array_equal(
        fit(data=spoilt, weights=weights, cv_folds=3).cv_error, fit(weights=weights, cv_folds=3).cv_error
    )


@pytest.mark.parametrize("distribution", ["bernoulli", "adaboost", "huberized"])
def test_a_constraint_has_the_direction_asked_for(distribution):
    curve = fit("event", distribution, terms="z", var_monotone=[1], interaction_depth=1).plot(return_grid=True).y
    assert curve.is_monotonic_increasing
    assert curve.iloc[-1] > curve.iloc[0] + 0.3


@pytest.mark.parametrize("distribution", ["bernoulli", "adaboost", "huberized"])
def test_a_far_offset_only_moves_the_start(distribution):
    near, far = (fit("event", distribution, D.assign(o=D.z / 3 + shift), "x + offset(o)") for shift in (0, 12))
    assert_allclose(far.fit + 12, near.fit, atol=1e-6)
    assert_allclose(far.train_error, near.train_error, atol=1e-6)


@pytest.mark.parametrize("shift", [-1000, 1000])
def test_the_origin_of_an_offset_cancels_in_a_cox_model(shift):
    near, far = (fit("Surv(exp(y), event)", "coxph", D.assign(o=D.z / 3 + s), "x + offset(o)") for s in (0, shift))
    assert_allclose(far.fit, near.fit, atol=1e-9)
    assert_allclose(far.train_error, near.train_error)


def test_counts_above_the_exponential_of_19_are_fitted():
    small, large = (fit("count", "poisson", D.assign(count=(1 + D["count"]) * unit), "x") for unit in (1, 2**33))
    assert_allclose(large.fit, small.fit + 33 * np.log(2))


@pytest.mark.parametrize(
    ("name", "key", "value"), [("quantile", "alpha", np.float64(0.8)), ("tdist", "df", np.int64(3))]
)
def test_a_distribution_takes_numpys_numbers(name, key, value):
    given, plain = (fit("y", {"name": name, key: number}) for number in (value, value.item()))
    assert_array_equal(given.fit, plain.fit)


def test_classes_stay_apart_when_all_their_fits_drift_below_the_range_of_exp():
    iris = r.data("iris")
    model = fit("Species", "multinomial", iris, ".", n_trees=11_000, n_minobsinnode=10)
    assert model.fit.max(axis=1).min() < -750
    assert model.estimator.idxmax(axis=1).tolist() == iris.Species.tolist()
    assert model.train_error[-1] < 1e-10


def test_a_summary_matches_influences_by_name():
    model = fit(terms="g + z + x")
    table = r.summary(model, plotit=False, method=lambda own, n: r.relative_influence(own, n).sort_values())
    assert table.equals(r.summary(model, plotit=False))


@pytest.mark.parametrize(("response", "distribution"), [("y", "gaussian"), ("count", "poisson")])
def test_missing_values_without_weight_leave_the_missing_branch_its_parents_value(response, distribution):
    has_weight = D.index % 4 > 0
    model = fit(response, distribution, D.assign(x=D.x.where(has_weight)), "x", weights=has_weight, interaction_depth=1)
    for tree in range(1, 13):
        table = r.pretty_gbm_tree(model, tree)
        assert table.Prediction[table.MissingNode[0]] == table.Prediction[0]


def test_rows_that_give_no_error_do_not_choose_the_number_of_trees():
    errors = fit(weights=D.index < 30, cv_folds=25, n_trees=2).cv_error
    assert np.isfinite(errors).all()
    with pytest.raises(ValueError, match="validation rows give no error"):
        r.gbm_perf(fit(weights=D.index < 100, train_fraction=0.8))


def test_a_baseline_hazard_refuses_series_in_different_orders():
    with pytest.raises(ValueError, match="'f_x' has another index"):
        r.basehaz_gbm(D.x, D.event, D.z[::-1])


def test_a_tree_without_a_split_takes_the_value_of_a_leaf():
    with pytest.warns(UserWarning, match="'one' has no variation"):
        model = fit("y", "laplace", D.assign(one=1.0), "one", n_trees=1, shrinkage=1)
    r.set_seed(1)
    free, bag = 100, []
    for row, u in enumerate(r.runif(200)):
        bag.append(u * (200 - row) < free)
        free -= bag[-1]
    assert_allclose(model.fit, D.y[bag].median())


def test_strings_and_logicals_are_taken_and_new_levels_are_missing():
    model = fit("I(y > 1)", "bernoulli", D.assign(g=D.g.astype(str), flag=D.z > 0), "x + flag + g")
    assert_array_equal(model.fit, fit("event", "bernoulli", D.assign(flag=(D.z > 0) * 1), "x + flag + g").fit)
    new = {"g": ["new", None], "x": [1, 1], "flag": [True, True]}
    with pytest.warns(UserWarning, match="'g' has new levels in 1 rows"):
        assert np.ptp(r.predict(model, new, 12)) == 0
    with pytest.raises(ValueError, match="new level 'new'"):
        r.predict(model, new, 12, unseen="error")
    assert len(r.predict(model, pd.DataFrame(new)[:0], 12)) == 0


def test_copies_predict_alike_and_damaged_trees_are_refused():
    model = fit()
    expected = r.predict(model, D, 12)
    for twin in (copy.deepcopy(model), pickle.loads(pickle.dumps(model)), model.without_rows()):
        assert_array_equal(r.predict(twin, D, 12), expected)
    trees = model.state.trees
    for damage in (
        {"children": trees.children + 9},
        {"directions": trees.directions[:1]},
        {"starts": trees.starts * 2},
    ):
        with pytest.raises(ValueError, match="damaged"):
            r.predict(type(model)(replace(model.state, trees=replace(trees, **damage))), D, 12)


def test_estimators_give_the_model_of_the_seed():
    options = {"n_trees": 12, "interaction_depth": 3, "n_minobsinnode": 5, "random_state": 1}
    X = D[["x", "z", "g"]]
    regressor, model = GbmRegressor(**options).fit(X, D.y), fit()
    assert_array_equal(regressor.predict(X), model.fit)
    assert_allclose(100 * regressor.feature_importances_, r.summary(model, plotit=False, order=False)["rel.inf"])
    two = GbmClassifier(**options).fit(X, np.where(D.event, "yes", "no"))
    assert_allclose(two.predict_proba(X)[:, 1], r.predict(fit("event", "bernoulli"), D, 12, "response"))
    assert GbmClassifier(**options).fit(X.assign(x=X.x.mask(X.index < 9)), D.three).score(X, D.three) > 0.7
    with pytest.raises(ValueError, match="distribution must be one of 'multinomial'"):
        GbmClassifier(distribution="adaboost").fit(X, D.three)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"response": "three"}, "is a factor or text"),
        ({"response": "cbind(y, x)", "terms": "z"}, "one response"),
        ({"distribution": "coxph"}, "Surv"),
        ({"response": "I(y > 99)", "distribution": "bernoulli"}, "one class"),
        ({"response": "I(0 * y)", "distribution": "poisson"}, "positive count"),
        ({"response": "three", "distribution": "multinomial", "terms": "x + offset(z)"}, "offset"),
        ({"distribution": {"name": "tdist", "fd": 3}}, "no argument 'fd'"),
        ({"distribution": {"name": "quantile", "alpha": 0.5}, "weights": "w"}, "unequal weights"),
        ({"response": "count", "distribution": RANKS | {"group": "nope"}}, "columns of data"),
        ({"response": "count", "distribution": RANKS, "weights": "x"}, "equal weights within"),
        ({"response": "count", "distribution": RANKS | {"metric": "map"}}, "0 or 1"),
        ({"terms": "x * z"}, "interaction term x:z"),
        ({"terms": "poly(x, 2)"}, "is a matrix"),
        ({"data": D.assign(x=np.nan)}, "'x' is missing in all rows"),
        ({"data": D.assign(x=np.inf)}, "'x' is infinite"),
        ({"weights": D.w.mask(D.index == 3)}, "weights is missing in 1 rows, first in row 3"),
        ({"weights": (D.index > 150) * 1, "train_fraction": 0.5}, "training rows are zero"),
        ({"bag_fraction": 1.5}, "bag_fraction must be at most 1"),
        ({"interaction_depth": 50}, "at most 49"),
        ({"cv_folds": 201}, "only 200"),
        ({"cv_folds": 2, "n_minobsinnode": 30, "n_cores": 1}, "fold's training set"),
        ({"n_trees": 1e12}, "n_trees=1000000000000 needs"),
        ({"ntrees": 5}, "did you mean 'n_trees'"),
    ],
)
def test_bad_input_is_named_and_leaves_no_trace(arguments, message, capsys):
    with pytest.raises((TypeError, ValueError, MemoryError), match=message):
        fit(**arguments)
    assert r.runif(1)[0] == pytest.approx(0.2655087)
    assert not capsys.readouterr().out


def test_more_trees_need_the_rows_of_the_fit():
    model = fit(keep_data=False, weights="w")
    for arguments, message in [
        ({}, "keep_data"),
        ({"data": D}, "weights"),
        ({"data": D[::-1], "weights": "w"}, "very rows"),
        ({"data": D.assign(y=-D.y), "weights": "w"}, "these differ"),
        ({"data": D, "weights": "6 - w"}, "these differ"),
    ]:
        with pytest.raises(ValueError, match=message):
            r.gbm_more(model, **arguments)
    tiny = D.assign(y=D.y * 1e-10)
    with pytest.raises(ValueError, match="very rows"):
        r.gbm_more(fit(data=tiny, keep_data=False), data=tiny[::-1])


@pytest.mark.parametrize(("response", "distribution"), MODELS)
def test_more_trees_from_the_data_given_again_equal_one_longer_fit(response, distribution):
    longer = fit(response, distribution, n_trees=15)
    assert_array_equal(r.gbm_more(fit(response, distribution, keep_data=False), 3, D).fit, longer.fit)


@pytest.mark.parametrize("count", [-1, 5000])
def test_a_damaged_count_of_levels_reaches_no_kernel(count):
    model = fit()
    trees = replace(model.state.trees, n_levels=np.array([0, 0, count], np.int32))
    with pytest.raises(ValueError, match="damaged"):
        r.gbm_more(type(model)(replace(model.state, trees=trees)))


def test_plots_draw_the_grid_and_the_errors():
    import matplotlib.pyplot as plt

    model = fit(cv_folds=2, terms="x + z + g + w")
    assert_array_equal(r.plot(model, i="x").lines[0].get_ydata(), r.plot(model, "x", return_grid=True).y)
    assert [panel.get_title() for panel in r.plot(model, ["g", "x"])] == ["g: a", "g: b", "g: c"]
    assert len(r.plot(model, ["x", "z", "w"], continuous_resolution=8, number=3)) == 3
    _, (bars, errors) = plt.subplots(2)
    table = r.summary(model, cBars=2, ax=bars)
    assert [bar.get_width() for bar in bars.patches] == table["rel.inf"].tolist()[:2]
    assert r.gbm_perf(model, ax=errors) == errors.lines[-1].get_xdata()[0]
    assert_array_equal(errors.lines[1].get_ydata(), model.cv_error)
    assert len(r.plot(fit("three", "multinomial")).lines) == 3
    plt.close("all")


def test_plotmo_draws_all_trees_in_silence(capsys):
    import matplotlib.pyplot as plt

    model = r.gbm_more(fit("event", "bernoulli", terms="x + z", train_fraction=0.8), 30)
    x, y = np.ravel(r.plotmo(model, degree1="x", degree2=False))[0].lines[0].get_data()
    assert_allclose(y, r.predict(model, {"x": x, "z": np.full(len(x), D.z[:160].median())}, 42, "response"))
    y = np.ravel(r.plotmo(fit("three", "multinomial"), nresponse=3, degree2=False))[0].lines[0].get_ydata()
    assert 0 < y.min() < y.max() < 1
    assert not capsys.readouterr().err
    plt.close("all")


def test_labelled_constraints_go_by_name():
    d = r.data("Boston")
    fits = []
    for given in ([1, 0], {"lstat": 0, "rm": 1}, pd.Series({"lstat": 0, "rm": 1})):
        r.set_seed(1)
        fits.append(r.gbm("medv ~ rm + lstat", d, distribution="gaussian", var_monotone=given).fit)
    assert_array_equal(fits[1:], [fits[0]] * 2)
