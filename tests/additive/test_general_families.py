"""Properties, bad input and plots of gam's general families, and the places where R is wrong."""

import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rflex as r
from tests.additive.general_samples import MODELS, examples, fit_of

PLAIN = [name for name in MODELS if "-" not in name]
TWO = ["y ~ s(x)", "~ s(z)"]


@pytest.fixture(scope="module")
def d():
    return examples()


def edf(fit):
    return r.summary(fit).edf


@pytest.mark.parametrize("name", PLAIN)
def test_the_order_of_rows_changes_nothing(d, name):
    fit = fit_of(name, d)
    start = {"sp": 3 * fit.sp.to_numpy(), "scale": 1}
    first, second = (fit_of(name, rows, in_out=start) for rows in (d, d.sample(frac=1, random_state=1)))
    for output in r.fitted, r.residuals:
        np.testing.assert_allclose(output(second).loc[d.index], output(first), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("name", PLAIN)
def test_standard_errors_are_by_the_delta_method(d, name):
    fit, new = fit_of(name, d), d[:5]
    found = r.predict(fit, new, type="response", se_fit=True)
    if name == "cox":
        np.testing.assert_allclose(found.fit, r.fitted(fit)[:5])
        return
    x = r.predict(fit, new, type="lpmatrix")

    def response(beta):
        eta = [x.to_numpy()[:, own - 1] @ beta[own - 1] for own in x.attrs["lpi"]]
        return np.column_stack(fit.family.predictions(*eta))

    beta = r.coef(fit).to_numpy()
    slopes = np.array([response(beta + step) - response(beta - step) for step in 1e-6 * np.eye(len(beta))]) / 2e-6
    expected = np.sqrt(np.einsum("aij,ab,bij->ij", slopes, fit.Vp, slopes))
    np.testing.assert_allclose(found.se_fit, expected.squeeze(), rtol=1e-5)


@pytest.mark.parametrize(
    ("name", "response"), [("gaulss", "y"), ("gammals", "y"), ("gevlss", "peak"), ("twlss", "amount"), ("mvn", "y")]
)
def test_the_units_of_the_response_change_no_smoothness(d, name, response):
    larger = fit_of(name, d.assign(**{response: d[response] * 1e6}))
    np.testing.assert_allclose(edf(larger), edf(fit_of(name, d)), atol=0.1)


def test_origins_change_nothing(d):
    fit, moved = fit_of("gaulss", d), fit_of("gaulss", d.assign(y=d.y + 1e8, u=d.u + 1e6))
    np.testing.assert_allclose(r.fitted(moved) - [1e8, 0], r.fitted(fit), atol=1e-4)


def test_two_classes_are_logistic_regression(d):
    fit, logistic = r.gam(["event ~ x + g"], d, family=r.multinom), r.glm("event ~ x + g", d, family=r.binomial)
    np.testing.assert_allclose(r.coef(fit), r.coef(logistic), atol=1e-7)
    assert r.AIC(fit) == pytest.approx(r.AIC(logistic))


def test_each_stratum_has_its_own_hazard(d):
    fit = fit_of("cox", d)
    np.testing.assert_allclose(r.residuals(fit, type="martingale").groupby(d.stratum).sum(), 0, atol=1e-9)
    assert r.residuals(fit, type="schoenfeld")["u"].sum() == pytest.approx(0, abs=1e-6)
    before = r.predict(fit, d[:3].assign(time=0), type="response", se_fit=True)
    assert (before.fit == 1).all() and (before.se_fit == 0).all()
    with pytest.raises(ValueError, match="stratum 7"):
        r.predict(fit, d.assign(stratum=7), type="response")
    with pytest.raises(ValueError, match="lacks the column 'time'"):
        r.predict(fit, d.drop(columns="time"), type="response", exclude="s(z)")


def test_the_mean_of_shash_is_that_of_its_quantiles():
    family, eta, n = r.shash(), np.array([[1.0], [0.2], [-0.6], [0.3]]), 20_000
    fitted = np.repeat(family.fitted_values(None, eta.T), n, axis=0)
    quantiles = family.quantile_function((np.arange(n) + 0.5) / n, fitted, None, 1)(np.arange(n))
    assert family.mean(*eta)[0] == pytest.approx(quantiles.mean(), abs=1e-3)


def test_deviance_residuals_of_shash_are_free_of_units():
    def residuals(y, unit, skewness, log_kurtosis):
        eta = np.tile([unit, np.log(2 * unit), skewness, log_kurtosis], (len(y), 1))
        return r.shash(b=1e-12).residuals("deviance", y * unit, eta, eta)

    y = np.linspace(-9, 9, 3601)
    np.testing.assert_allclose(residuals(y, 1, 0, 0), (y - 1) / 2, atol=1e-7)
    for shape in (-0.6, 0.3), (1.2, -0.5):
        usual = residuals(y, 1, *shape)
        np.testing.assert_allclose(residuals(y, 1e-3, *shape), usual, atol=1e-6)
        assert (np.diff(usual) > 0).all() and np.abs(usual).min() < 0.005


def test_pearson_residuals_keep_their_sign_under_a_negative_shape(d):
    fit = r.gam(["y ~ s(x)", "~ 1", "~ 1"], d, family=r.gevlss)
    assert r.fitted(fit).iloc[0, 2] < 0
    assert (r.residuals(fit, type="pearson") * r.residuals(fit, type="response") > 0).all()


def test_the_deviance_counts_the_fitted_rows(d):
    holes = d.assign(z=d.z.where(d.index > 4))
    fit = fit_of("gaulss", holes, na_action=r.na_exclude)
    assert fit.deviance == pytest.approx(fit_of("gaulss", d[5:]).deviance)
    assert r.fitted(fit).isna().sum().tolist() == [5, 5]


def test_separation_leaves_the_other_rows_alone(d):
    with pytest.warns(match="separation"):
        fit = r.gam("time ~ s(x) + g", d.assign(event=d.event * (d.g != "b")), family=r.cox_ph, weights="event")
    without = r.gam("time ~ s(x) + g", d[d.g != "b"], family=r.cox_ph, weights="event")
    assert fit.outer_info.conv == "full convergence"
    assert r.coef(fit)["gc"] == pytest.approx(r.coef(without)["gc"], abs=0.01)


def test_an_aliased_column_is_dropped(d):
    with pytest.warns(match="rank deficient"):
        fit = r.gam(["y ~ x + s(x)", "~ s(z)"], d, family=r.gaulss)
    np.testing.assert_allclose(r.fitted(fit), r.fitted(r.gam(TWO, d, family=r.gaulss)), rtol=1e-3)


def test_an_empty_predictor_is_its_offset(d):
    fit = r.gam(["y ~ x", "~ -1 + offset(log(u + 1))"], d, family=r.gaulss(b=0))
    np.testing.assert_allclose(r.coef(fit), r.coef(r.lm("y ~ x", d, weights="(u + 1)^-2")))


def test_update_takes_a_list_and_a_pickle_keeps_one(d):
    fit = pickle.loads(pickle.dumps(r.gam(TWO, d, family=r.gaulss)))
    assert r.update(fit, data=d).formula == ["y ~ s(x)", "~s(z)"]
    assert r.update(fit, ["y ~ x", "~ 1"], data=d).nsdf.tolist() == [2, 1]


def test_rows_without_labels_give_arrays(d):
    fit = r.gam(TWO, {name: d[name].to_numpy() for name in "xyz"}, family="gaulss")
    assert isinstance(r.fitted(fit), np.ndarray)
    assert r.predict(fit, d[:0], se_fit=True).se_fit.shape == (0, 2)


@pytest.mark.parametrize("name", ["gaulss", "shash", "ziplss", "mvn", "cox"])
def test_checks_and_plots(d, name, capsys):
    fit = fit_of(name, d)
    r.set_seed(1)
    assert all(ax.has_data() for ax in r.gam_check(fit, k_rep=5))
    assert "full convergence" in capsys.readouterr().out
    assert len(r.plot(fit, all_terms=True, seWithMean=True, residuals=True)) == 3


@pytest.mark.parametrize(
    ("formula", "arguments", "words"),
    [
        ("y ~ s(x)", {}, "gaulss family needs a list of 2"),
        (TWO, {"family": r.poisson}, "poisson family takes one formula"),
        (["y ~ x", "y ~ z"], {}, "formula 2 .* must have nothing on its left"),
        (["y ~ x", "~ z"], {"family": r.mvn}, "formula 2 .* needs a response"),
        (["y ~ x", "~ y"], {}, "response y is in another place"),
        ([*TWO, "1 + 2 ~ u"], {}, "add - 1"),
        ([*TWO, "1 + 3 ~ u - 1"], {}, "predictor 3"),
        ([*TWO, "1 + 2 ~ offset(u) - 1"], {}, "cannot have an offset"),
        (TWO, {"weights": "u"}, "weights"),
        (TWO, {"offset": "u"}, "offset"),
        (TWO, {"min_sp": [1, 1]}, "min_sp"),
        (TWO, {"knots": {"w": [0, 1]}}, "knots names 'w'"),
        (TWO, {"sp": [1]}, "sp needs"),
        (TWO, {"sp": [1, -1], "optimizer": "efs"}, "efs"),
        (["I(y / 1e4) ~ s(x)", "~ 1"], {}, "lower limit of gaulss"),
        (["I(0 * y) ~ s(x)", "~ 1"], {}, "constant"),
        (["g ~ x", "~ x"], {"family": r.multinom(K=2)}, "g is a factor"),
        (["kind ~ x"], {"family": r.multinom}, "kind must be a whole number from 0 to K = 1"),
        (["kind ~ x", "~ x", "~ x"], {"family": r.multinom(3)}, "no row of class 3"),
        (["count ~ x", "~ x"], {"family": r.gammals}, "count must be positive"),
        (["y ~ x", "~ x"], {"family": r.ziplss}, "y must be whole"),
        (["I(y - 3) ~ x", "~ 1", "~ 1"], {"family": r.twlss}, "must not be negative"),
        (["y ~ offset(u)", "other ~ z"], {"family": r.mvn}, "cannot use an offset"),
        (["y ~ x", "I(2 * y) ~ z"], {"family": r.mvn}, "linearly dependent"),
        ("time ~ x", {"family": r.cox_ph, "weights": "event + 1"}, "must be 0 or 1"),
        ("Surv(time, event) ~ x", {"family": r.cox_ph}, "as weights="),
    ],
)
@pytest.mark.filterwarnings("ignore:some coefficients are infinite")
def test_refusals(d, formula, arguments, words):
    with pytest.raises(ValueError, match=words):
        r.gam(formula, d, **{"family": r.gaulss} | arguments)


def test_other_refusals(d):
    with pytest.raises(ValueError, match="link 2 of gaulss must be 'logb'"):
        r.gaulss(link=["identity", "log"])
    with pytest.raises(ValueError, match="bam cannot fit"):
        r.bam(TWO, d, family=r.gaulss)
    with pytest.raises(TypeError, match="K alone"):
        r.multinom("g ~ x", d, K=2)
    with pytest.warns(match="second column is the stratum"):
        r.gam("cbind(time, event) ~ x", d, family=r.cox_ph)


@pytest.mark.parametrize("name", ["gumbls", "gevlss", "twlss", "ziplss", "multinom"])
def test_a_constant_offset_only_moves_the_intercept(d, name):
    (formulas, family), plain = MODELS[name], fit_of(name, d)
    moved = r.gam([f"{formula} + offset(o)" for formula in formulas], d.assign(o=-14), family=family)
    np.testing.assert_allclose(moved.linear_predictors, plain.linear_predictors, atol=1e-6)


def test_the_deviance_that_twlss_explains_does_not_follow_the_units(d):
    small, large = (r.summary(fit_of("twlss", d.assign(amount=d.amount * unit))).dev_expl for unit in (1e-4, 1e6))
    assert 0.1 < small == pytest.approx(large, abs=0.002)


def test_a_dot_leaves_out_every_response(d):
    fit = r.gam(["log(y) ~ .", "~ ."], d[["y", "x"]], family=r.gaulss())
    assert list(map(str, fit.formula)) == ["log(y) ~ x", "~x"]
    fit = r.gam(["y ~ .", "other ~ ."], d[["y", "other", "x"]], family=r.mvn())
    assert list(map(str, fit.formula)) == ["y ~ x", "other ~ x"]


def test_the_search_passes_the_place_where_a_maximum_vanishes():
    formulas = ["y ~ s(x1, bs='ps', k=7) + s(x2, bs='ps', k=7) + f1", "~ x1 + s(x2, k=6) + x3", "~ 1", "~ 1"]
    data = pd.read_csv(Path(__file__).with_name("two_maxima.csv"))
    fit = r.gam(formulas, data, family=r.shash(), in_out={"sp": [10] * 3, "scale": 1})
    assert fit.outer_info.conv == "full convergence"
    assert fit.gcv_ubre == pytest.approx(173.782638, rel=1e-6)  # R's


@pytest.mark.parametrize("name", ["gaulss", "mvn"])
def test_concurvity_is_that_of_the_terms_of_all_formulas(d, name):
    joint, single = r.concurvity(fit_of(name, d)), r.concurvity(r.gam("y ~ s(x, k=6) + u + s(z, k=5)", d))
    assert list(joint.columns) == ["para", "s(x)", "s.1(z)"]
    np.testing.assert_allclose(joint.iloc[[0, 2], 1:], single.iloc[[0, 2], 1:])


@pytest.mark.parametrize(("type", "lp"), [("link", 2), ("response", 3)])
def test_a_view_shows_one_column_of_the_predictions(d, type, lp):
    fit = fit_of("multinom", d)
    shown = r.vis_gam(fit, ["x", "z"], {"u": 0.5}, n_grid=4, se=1, type=type, lp=lp).plot_data
    expected = r.predict(fit, {"x": shown.x, "z": shown.y, "u": [0.5] * 4}, type=type, se_fit=True)
    np.testing.assert_allclose(shown.fit.diagonal(), expected["fit"][:, lp - 1])
    np.testing.assert_allclose(shown.se.diagonal(), expected["se.fit"][:, lp - 1])
    with pytest.raises(ValueError, match="lp"):
        r.vis_gam(fit, type=type, lp=lp + 1)


def test_the_documented_family_is_the_negative_binomial():
    page = (Path(__file__).parents[2] / "docs" / "gam-general.md").read_text(encoding="utf-8")
    names = {}
    for code in re.findall(r"```python\n(.*?)```", page, re.DOTALL):
        exec(code, names)
    assert "Family: counts" in str(r.summary(names["fit"]))
    own = r.gam(["upo3 ~ sbtp", "~ 1"], r.data("ozone"), family=names["family"])
    built_in = r.gam("upo3 ~ sbtp", r.data("ozone"), family=r.nb(r.fitted(own).iloc[0, 1]))
    np.testing.assert_allclose(r.residuals(own, type="pearson"), r.residuals(built_in, type="pearson"), atol=1e-6)
    assert r.logLik(own) == pytest.approx(r.logLik(built_in))


@pytest.mark.parametrize(
    "sp",
    [
        {"s.1(z)": 3, "s(z)": 2, "s(x)": 1},
        pd.Series({"s(z)": 2, "s.1(z)": 3, "s(x)": 1}),
        pd.Series([1, 2, 3]),
        {"c": 1, "b": 2, "a": 3},
        {"s(u)": 1, "s(v)": 2, "s.1(w)": 3},
    ],
)
def test_smoothing_parameters_go_by_their_labels_or_else_in_order(d, sp):
    fit = r.gam(["y ~ s(x, k=5) + s(z, k=5)", "~ s(z, k=5)"], d, family=r.gaulss, sp=sp)
    assert fit.full_sp.to_dict() == pytest.approx({"s(x)": 1, "s(z)": 2, "s.1(z)": 3})
