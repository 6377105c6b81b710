import numpy as np
import pandas as pd
import pytest

from rflex import (
    data,
    meanvar,
    na_exclude,
    na_omit,
    na_rpart,
    path_rpart,
    predict,
    printcp,
    prune,
    residuals,
    rpart,
    rpart_control,
    runif,
    set_seed,
    snip_rpart,
    summary,
    xpred_rpart,
)


@pytest.fixture
def d():
    rng = np.random.default_rng(1)
    x, z = rng.normal(size=(2, 120))
    y = x + (z > 0) + rng.normal(size=120) / 3
    frame = pd.DataFrame({"y": y, "x": x, "z": z, "g": pd.Categorical(rng.choice(list("abc"), 120))})
    return frame.assign(k=pd.Categorical(np.where(y > 0.5, "hi", "lo")), n=rng.poisson(np.exp(x)), t=np.exp(z))


def with_first(value):
    return np.append(value, np.ones(119))


@pytest.mark.parametrize(
    "formula, arguments, words",
    [
        ("y ~ x * g", {}, "interaction term x:g"),
        ("y ~ 1", {}, "no predictors"),
        ("~ x", {}, "needs a response"),
        ("y ~ x", {"subset": "x > 99"}, "no rows"),
        ("log(n) ~ x", {}, r"log\(n\)"),
        ("I(y * 1e200) ~ x", {}, "resca"),
        ("g ~ x", {"method": "anova"}, "is a factor"),
        ("cbind(y, z) ~ x", {"method": "anova"}, "several columns"),
        ("y ~ x", {"method": "gini"}, "method must be one of"),
        ("y ~ x", {"method": {"split": len}}, "user-written"),
        ("y ~ x", {"method": "exp"}, "Surv"),
        ("k ~ x", {"subset": "k == 'hi'"}, "two classes"),
        ("k ~ x + offset(z)", {}, "offset"),
        ("y ~ x", {"method": "poisson"}, "events must be >= 0"),
        ("cbind(z, n) ~ x", {}, "time must be > 0"),
        ("cbind(t, n, n) ~ x", {}, "3 columns"),
        ("Surv(t, n < 0) ~ x", {}, "no events"),
        ("Surv(t, t + 1, n > 0) ~ x", {}, "start, stop"),
        ("y ~ x", {"weights": with_first(np.nan)}, "weights"),
        ("y ~ x", {"weights": with_first(np.inf)}, "weights"),
        ("y ~ x", {"weights": with_first(-1)}, "negative"),
        ("y ~ x", {"weights": np.zeros(120)}, "zero"),
        ("y ~ x", {"weights": [1, 2]}, "2 values"),
        ("y ~ x + z", {"cost": [1]}, "cost has 1"),
        ("y ~ x + z", {"cost": [1, 0]}, "positive"),
        ("y ~ x", {"maxdepth": 31}, "30"),
        ("y ~ x", {"minsplit": 2.5}, "whole"),
        ("y ~ x", {"cp": np.nan}, "cp"),
        ("y ~ x", {"wieghts": 1}, "weights"),
        ("y ~ x", {"control": {"minspl": 3}}, "minsplit"),
        ("y ~ x", {"control": {}, "cp": 0.1}, "control"),
        ("y ~ x", {"xval": [1, 2, 3]}, "xval has 3"),
        ("y ~ x", {"xval": np.arange(120) % 4}, "numbered 1 to 4"),
        ("y ~ x", {"n_jobs": 0}, "n_jobs"),
        ("k ~ x", {"parms": {"split": "entropy"}}, "information"),
        ("k ~ x", {"parms": {"prio": [0.2, 0.3, 0.5]}}, "prior has 3"),
        ("k ~ x", {"parms": {"prior": [0.5, 0.6]}}, "sum to 1"),
        ("k ~ x", {"parms": {"prior": [-1, 2]}}, "negative"),
        ("k ~ x", {"parms": {"loss": [[1, 1], [1, 0]]}}, "diagonal"),
        ("k ~ x", {"parms": {"loss": [0, 1]}}, "2 by 2"),
        ("k ~ x", {"parms": {"losses": 1}}, "loss"),
        ("cbind(t, n) ~ x", {"parms": {"shrink": -1}}, "shrink"),
    ],
)
def test_refusals_name_the_cause_and_leave_the_stream(d, formula, arguments, words, capsys):
    set_seed(1)
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=words):
        rpart(formula, d, **arguments)
    after = runif(1)
    set_seed(1)
    assert after == runif(1) and not capsys.readouterr().out


def test_missing_and_infinite_predictors_are_kept(d):
    spoilt = d.assign(x=d.x.mask(d.index < 10), empty=np.nan)
    fit = rpart("y ~ x + z + empty", spoilt, na_action=na_rpart)
    assert fit.frame.n[1] == 120 and "empty" not in fit.splits.index
    assert rpart("y ~ x + z", spoilt.fillna({"x": -np.inf})).splits.equals(fit.splits)
    assert rpart("y ~ x + z", spoilt, na_action=na_omit).frame.n[1] == 110
    assert residuals(rpart("y ~ x + z", spoilt, na_action=na_exclude)).isna().sum() == 10
    assert len(predict(fit, spoilt.assign(empty=1), na_action=na_omit)) == 110
    with pytest.raises(ValueError, match="must not be missing"):
        rpart("x ~ z", spoilt, na_action="na.pass")


@pytest.mark.parametrize("scale", [1e200, 1e-200])
def test_a_predictors_size_does_not_matter(d, scale):
    assert rpart("y ~ x", d.assign(x=d.x * scale)).where.equals(rpart("y ~ x", d).where)


def test_degenerate_fits_are_a_root(d):
    fits = [rpart("y ~ x", d.iloc[:1]), rpart("y ~ x", d.iloc[:4]), rpart("y ~ x", d, minsplit=10**12)]
    fits += [rpart("y ~ x + g", d.assign(x=1, g="a")), rpart("y ~ x", d.assign(y=2))]
    for fit in fits:
        assert len(fit.frame) == 1 and fit.splits is None and fit.variable_importance is None
        assert "Node number 1" in str(summary(fit)) and len(prune(fit, "1se").frame) == 1
        assert predict(fit, d.assign(g="a")).eq(fit.frame.yval[1]).all()


def test_extreme_controls_fit(d):
    assert len(rpart("y ~ x", d, cp=-1, minsplit=2).frame) == 239
    set_seed(1)
    many = rpart("y ~ x", d, xval=10**12, maxcompete=10**12, maxsurrogate=10**12).cptable
    np.testing.assert_allclose(many, rpart("y ~ x", d, xval=np.arange(120) + 1).cptable)


@pytest.mark.parametrize(
    "name, value, used", [("maxcompete", -1, 0), ("xval", -2, 0), ("usesurrogate", 3, 2), ("surrogatestyle", 2, 0)]
)
def test_controls_out_of_range_warn(name, value, used):
    with pytest.warns(UserWarning, match=name):
        assert rpart_control(**{name: value})[name] == used


def test_minbucket_zero_is_one(d):
    with pytest.warns(UserWarning, match="minbucket"):
        fit = rpart("y ~ x", d, minsplit=0)
    assert fit.frame.equals(rpart("y ~ x", d, minsplit=2).frame)


def test_misleading_errors_warn(d):
    with pytest.warns(UserWarning, match="transpose"):
        rpart("k ~ x", d, parms={"loss": [[0, 1], [4, 0]]})
    with pytest.warns(UserWarning, match="usesurrogate"):
        rpart("y ~ x + z", d.assign(x=d.x.mask(d.index < 10)), usesurrogate=0)
    with pytest.warns(UserWarning, match="parms has no effect"):
        rpart("y ~ x", d, parms={"split": "gini"})


def test_weights_that_sum_to_one_keep_the_probabilities(d):
    with pytest.warns(UserWarning, match="total weight below 1"):
        fit = rpart("k ~ x", d, weights=np.full(120, 1 / 128))
    np.testing.assert_allclose(predict(fit), predict(rpart("k ~ x", d)))


def test_priors_may_be_rounded_or_named(d):
    assert rpart("g ~ x", d, parms={"prior": [0.01, 0.29, 0.7]}).frame.yval[1] == 3
    fit = rpart("k ~ x + z", d, parms={"prior": {"lo": 0.9, "hi": 0.1}}, cost={"z": 1, "x": 1e6})
    assert fit.parms.prior.tolist() == [0.1, 0.9] and fit.splits.index[0] == "z"
    assert rpart("k ~ x + z", d, parms=fit.parms, control=fit.control).parms.prior.tolist() == [0.1, 0.9]


def test_an_unused_last_class_has_probability_zero(d):
    fit = rpart("k ~ x", d.assign(k=d.k.cat.add_categories("never")))
    assert predict(fit, d).never.eq(0).all() and "never" in predict(fit, type="class").cat.categories


def test_rate_residuals_follow_the_usual_formulas(d):
    fit = rpart("cbind(t, n) ~ x", d)
    np.testing.assert_allclose(residuals(fit, "pearson"), residuals(fit) / np.sqrt(predict(fit) * d.t))
    assert (residuals(fit, "deviance") ** 2).sum() == pytest.approx(fit.frame.dev[fit.frame["var"] == "<leaf>"].sum())


def test_awkward_new_data(d):
    fit = rpart("k ~ x + g", d)
    assert predict(fit, d.iloc[:0]).shape == (0, 2) and predict(fit, d.iloc[0], type="matrix").shape == (1, 6)
    assert np.array_equal(predict(fit, {"x": np.inf, "g": "a"}), predict(fit, {"x": 1e9, "g": "a"}))
    with pytest.raises(ValueError, match="'g' has new level 'q'"):
        predict(fit, {"x": 1, "g": "q"})
    with pytest.raises(ValueError, match="'vector', 'prob', 'class', 'matrix'"):
        predict(fit, type="response")
    with pytest.raises(ValueError, match="'vector' and 'matrix'"):
        predict(rpart("y ~ x", d), type="prob")
    with pytest.raises(TypeError, match="newdata"):
        predict(fit, data=d)


def test_tools_check_their_arguments(d):
    fit = rpart("y ~ x", d, xval=0)
    with pytest.raises(ValueError, match="cross-validation"):
        prune(fit, "1se")
    with pytest.raises(ValueError, match="'1se', 'min'"):
        prune(fit, "best")
    with pytest.raises(ValueError, match="two folds"):
        xpred_rpart(fit, 1)
    with pytest.raises(TypeError, match="needs a model from rpart"):
        printcp(d)
    with pytest.warns(UserWarning, match="no node 999"):
        assert snip_rpart(fit, 999).frame.equals(fit.frame)
    with pytest.warns(UserWarning, match="no node 999"):
        assert not path_rpart(fit, 999)


@pytest.mark.parametrize("table, field", [("nodes", "right"), ("nodes", "first_split"), ("splits", "predictor")])
def test_an_edited_tree_is_refused(d, table, field):
    fit = rpart("y ~ x + g", d)
    getattr(fit.state.tree, table)[field][0] = 10**6
    fit.state.predictor_values[1, 0] = 10**6
    with pytest.raises(ValueError, match="edited"):
        predict(fit, d)
    with pytest.raises(ValueError, match="edited"):
        xpred_rpart(fit)


def test_a_long_factor_search_warns_and_can_be_interrupted(ctrl_c):
    frame = {"g": pd.Categorical(np.arange(400) % 45), "k": pd.Categorical(np.arange(400) // 7 % 3)}
    with pytest.warns(UserWarning, match="'g' has 45 levels"), ctrl_c():
        rpart("k ~ g", frame)
    assert len(rpart("Species ~ .", data("iris")).frame) == 5


@pytest.mark.parametrize("kind", [bool, float])
def test_a_prior_from_value_counts_goes_by_class(d, kind):
    d = d.assign(event=(d.x > d.x.quantile(0.25)).astype(kind))
    fit = rpart("event ~ z", d, method="class", parms={"prior": d.event.value_counts(normalize=True)})
    assert fit.parms.prior.tolist() == [0.25, 0.75]


def test_a_labelled_loss_goes_by_class(d):
    loss = pd.DataFrame([[0, 5], [1, 0]], ["lo", "hi"], ["lo", "hi"])
    assert rpart("k ~ x", d, parms={"loss": loss}, xval=0).parms.loss.tolist() == [[0, 1], [5, 0]]


def test_a_misspelt_label_is_refused(d):
    with pytest.raises(ValueError, match="cost has no value for 'x'"):
        rpart("k ~ x + z", d, cost={"z": 1, "X": 1e6})


def test_xpred_says_that_it_leaves_out_costs(d):
    with pytest.warns(UserWarning, match="without the fit's cost"):
        xpred_rpart(rpart("k ~ x + z", d, cost=[1, 2]))


def test_meanvar_does_not_depend_on_the_unit_of_weights(d):
    plain, weighted = (meanvar(rpart("x ~ z", d, weights=w)).y for w in (None, np.full(len(d), 4)))
    np.testing.assert_allclose(weighted, plain)
