"""What must hold of gamm whatever R says."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import rflex as r
from rflex.additive.mixed import search
from tests.additive.mixed.grouped_sample import grouped

SMOOTH = "y ~ s(x, k=6)"
INTERCEPT = {"id": "~1"}
STRUCTURES = {
    "intercept and AR(1)": {"random": INTERCEPT, "correlation": r.corAR1(form="~t")},
    "nested slope and ARMA": {"random": {"site": "~1", "id": "~u"}, "correlation": r.corARMA(form="~t", p=1, q=1)},
    "continuous and strata": {"correlation": r.corCAR1(form="~time|id"), "weights": r.varIdent(form="~1|k")},
    "spatial and power": {"correlation": r.corExp(1, "~time + u|id", nugget=True), "weights": r.varPower(form="~v")},
}


@pytest.mark.parametrize("method", ["ML", "REML"])
@pytest.mark.parametrize("terms", ["s(x, k=6) + z", "te(x, z, k=4)", "te(x, z, u, k=3)"])
def test_a_random_intercept_is_a_random_effect_smooth(terms, method):
    d = grouped()
    mixed = r.gamm(f"y ~ {terms}", d, random=INTERCEPT, method=method)
    plain = r.gam(f"y ~ {terms} + s(id, bs='re')", d, method=method)
    assert mixed.lme.logLik == pytest.approx(-plain.gcv_ubre, abs=2e-3)
    assert_allclose(r.fitted(mixed.lme), r.fitted(plain), atol=2e-3)


def test_the_likelihood_is_that_of_the_dense_covariance():
    from scipy.stats import multivariate_normal
    from statsmodels.tsa.arima_process import arma_acf

    d = grouped(12, 12).sample(frac=0.8, random_state=1)
    correlation = r.corARMA(form="~t", p=2, q=1)
    lme = r.gamm("y ~ x", d, random={"id": "~u"}, correlation=correlation, weights=r.varExp(form="~v")).lme
    *ar, ma = r.coef(lme.modelStruct.corStruct, unconstrained=False)
    first, second, between = r.intervals(lme).reStruct.id["est."]
    psi = np.array([[first**2, first * second * between], [first * second * between, second**2]])
    spread = lme.sigma * np.exp(r.coef(lme.modelStruct.varStruct).iloc[0] * d.v.to_numpy())
    t, codes, columns = d.t.to_numpy(), d.id.cat.codes.to_numpy(), np.column_stack([np.ones(len(d)), d.u])
    serial = arma_acf([1, -ar[0], -ar[1]], [1, ma], 12)[np.abs(t - t[:, None])] * np.outer(spread, spread)
    covariance = (codes == codes[:, None]) * (serial + columns @ psi @ columns.T)
    assert lme.logLik == pytest.approx(multivariate_normal(r.fitted(lme, level=0), covariance).logpdf(d.y), abs=1e-7)


@pytest.mark.parametrize("name", STRUCTURES)
def test_the_order_of_the_groups_and_rows_changes_nothing(name):
    d = grouped()
    fit = r.gamm(SMOOTH, d, **STRUCTURES[name])
    shuffled = r.gamm(SMOOTH, d.sample(frac=1, random_state=2), **STRUCTURES[name])
    assert_allclose(r.fitted(shuffled.lme).sort_index(), r.fitted(fit.lme), atol=1e-6)
    assert_allclose(*(r.predict(one.gam, d, se_fit=True).se_fit for one in (fit, shuffled)), rtol=1e-5)
    interleaved = r.gamm(SMOOTH, d.sort_values("t", kind="stable"), **STRUCTURES[name])
    assert_allclose(*(r.resid(one.lme, type="normalized").sort_index() for one in (fit, interleaved)), atol=1e-5)


@pytest.mark.parametrize("name", STRUCTURES)
@pytest.mark.parametrize("unit", [1e-12, 1e9])
def test_units_and_origins_change_nothing(name, unit):
    d = grouped()
    fit = r.gamm(f"{SMOOTH} + z", d, **STRUCTURES[name])
    moved = d.assign(y=(d.y + 1e5) * unit, z=d.z * 1e3 + 1e9, u=d.u + 2000, v=d.v * unit, t=d.t + 10**9)
    other = r.gamm(f"{SMOOTH} + z", moved, **STRUCTURES[name])
    assert_allclose(r.fitted(other.lme) / unit - 1e5, r.fitted(fit.lme), atol=1e-6)
    assert other.lme.logLik + len(d) * np.log(unit) == pytest.approx(fit.lme.logLik, abs=1e-6)
    assert_allclose(other.gam.edf.sum(), fit.gam.edf.sum(), rtol=1e-6)


@pytest.mark.parametrize(
    ("kind", "unit"), [(r.corCAR1, 3600), (r.corCAR1, 1e-4), (r.corAR1, 7), (r.corAR1, 3600), (r.corExp, 1e6)]
)
def test_the_unit_of_time_changes_nothing(kind, unit):
    d = grouped()
    fit, other = (r.gamm(SMOOTH, d.assign(t=d.t * scale), correlation=kind(form="~t|id")) for scale in (1, unit))
    assert other.lme.logLik == pytest.approx(fit.lme.logLik, abs=1e-7)


@pytest.mark.parametrize(("kind", "seed"), [(r.corExp, 114), (r.corGaus, 115)])
def test_a_spatial_range_does_not_stay_below_the_least_distance(kind, seed):
    rng = np.random.default_rng(seed)
    e, n, x = rng.random((3, 70))
    covariance = 0.6 * np.exp(-np.hypot(e - e[:, None], n - n[:, None]) / 0.2) + 0.4 * np.eye(70)
    d = {"e": e, "n": n, "x": x, "y": np.sin(6 * x) + np.linalg.cholesky(covariance) @ rng.normal(size=70)}
    plain, guided = (r.gamm(SMOOTH, d, correlation=kind(value, "~e + n", True)).lme for value in (None, [0.2, 0.4]))
    assert plain.logLik == pytest.approx(guided.logLik, abs=1e-6)


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_the_unit_of_the_weights_changes_nothing(unit):
    d = grouped()
    fit, other = (r.gamm(SMOOTH, d, random=INTERCEPT, weights=d.v * scale, verbosePQL=False) for scale in (1, unit))
    assert_allclose(other.gam.Vp, fit.gam.Vp, rtol=1e-6, atol=1e-12)
    assert r.sigma(other.lme) == pytest.approx(fit.lme.sigma * unit**0.5)


def far_apart(ratio):
    d = grouped()
    return d.assign(y=np.sin(6 * d.x) + d.noise + ratio * np.random.default_rng(3).normal(size=16)[d.id.cat.codes])


@pytest.mark.parametrize("ratio", [1e4, 1e6, 1e9])
def test_groups_too_far_apart_for_the_digits_are_refused(ratio):
    with pytest.raises(ValueError, match="rounding would decide"):
        r.gamm(SMOOTH, far_apart(ratio), random=INTERCEPT)


@pytest.mark.parametrize("ratio", [1e2, 1e3])
def test_groups_that_differ_far_more_than_their_rows(ratio):
    d = far_apart(ratio)
    fit = r.gamm(SMOOTH, d, random=INTERCEPT, method="REML")
    within = r.gam(f"{SMOOTH} + id", d, method="REML")
    assert fit.lme.sigma == pytest.approx(within.sig2**0.5, rel=1e-5)
    assert r.intervals(fit.lme).reStruct.id["est."].iloc[0] == pytest.approx(d.groupby("id").y.mean().std(), rel=5e-3)


def test_a_parameter_at_the_end_of_its_range_has_no_limits_and_the_others_have():
    d = grouped().assign(y=lambda d: 2 * d.x + d.effect)
    d["y"] += d.noise - r.fitted(r.gam("noise ~ s(x, k=6, fx=TRUE) + id", d))
    d["y"] -= d.effect - d.groupby("id").effect.transform("mean")
    limits = r.intervals(r.gamm(SMOOTH, d, random=INTERCEPT).lme)
    assert limits.reStruct.g[["lower", "upper"]].isna().all(axis=None)
    assert np.isfinite(limits.reStruct.id).all(axis=None) and np.isfinite(limits.sigma).all()


def test_a_tensor_product_has_limits_round_its_smoothing_parameters():
    fit = r.gamm("y ~ te(x, z, k=4)", grouped(), random=INTERCEPT)
    limits = r.intervals(fit.lme).reStruct.g
    assert_allclose(limits["est."], fit.gam.sp)
    assert (limits.lower < limits["est."]).all() and (limits["est."] < limits.upper).all()


def test_na_exclude_pads_both_parts_once():
    d = grouped()
    d.loc[3, "id"], d.loc[7, "time"] = np.nan, np.nan
    fit = r.gamm(SMOOTH, d, random=INTERCEPT, correlation=r.corCAR1(form="~time"), na_action=r.na_exclude)
    for values in (r.fitted(fit.gam), r.fitted(fit.lme), r.resid(fit.lme, type="normalized")):
        assert values.index.equals(d.index) and values.index[values.isna()].tolist() == [3, 7]
    assert len(r.predict(fit.gam, {"x": [0.5]})) == 1


def test_a_variance_function_may_be_spelt_in_r():
    d = grouped()
    spelt, called = (r.gamm(SMOOTH, d, weights=w) for w in ("varPower(0.5, form = ~v)", r.varPower(0.5, "~v")))
    assert str(spelt) == str(called)


def test_update_and_pickle():
    d = grouped()
    fit = r.gamm(SMOOTH, d, random=INTERCEPT)
    again = pickle.loads(pickle.dumps(r.update(fit, ". ~ . + z", correlation=r.corAR1())))
    assert str(again) == str(r.gamm(f"{SMOOTH} + z", d, random=INTERCEPT, correlation=r.corAR1()))


def test_comparisons_that_mean_nothing_warn():
    d = grouped()
    a, b = (r.gamm(formula, d, random=INTERCEPT, method="REML") for formula in (SMOOTH, f"{SMOOTH} + z"))
    with pytest.warns(UserWarning, match="different fixed effects"):
        r.anova(a.lme, b.lme)
    with pytest.warns(UserWarning, match="working response"):
        r.AIC(r.gamm("count ~ s(x, k=6)", d, family=r.poisson, verbosePQL=False).lme)


def test_a_fit_that_does_not_converge_says_so(monkeypatch):
    with pytest.warns(UserWarning, match="niterPQL"):
        assert not r.gamm("count ~ s(x)", grouped(), family=r.poisson, niterPQL=2, verbosePQL=False).lme.converged
    monkeypatch.setattr(search, "_MOST_ITERATIONS", 2)
    with pytest.warns(UserWarning, match="did not converge"):
        assert not r.gamm(SMOOTH, grouped(), random=INTERCEPT).gam.converged


def test_the_plot_shows_pearson_residuals_against_fitted_values():
    lme = r.gamm(SMOOTH, grouped(), random=INTERCEPT, weights=r.varFixed("~v")).lme
    x, y = r.plot(lme).lines[0].get_data()
    assert_allclose(np.sort(x), np.sort(r.fitted(lme)))
    assert_allclose(np.sort(y), np.sort(r.resid(lme, type="pearson")))


def test_residuals_and_draws_count_the_trials_of_a_response_in_two_columns():
    d = grouped().eval("trials = count + t + 1").eval("share = count / trials")
    options = {"random": INTERCEPT, "family": r.binomial, "verbosePQL": False}
    pair = r.gamm("cbind(count, trials - count) ~ s(x, k=6)", d, **options)
    weighted = r.gamm("share ~ s(x, k=6)", d, weights="trials", **options)
    for kind in "deviance", "pearson", "response":
        assert_allclose(r.residuals(pair.gam, type=kind), r.residuals(weighted.gam, type=kind), atol=1e-5)
    draws = []
    for fit in pair, weighted:
        r.set_seed(1)
        draws.append(r.posterior_samples(fit.gam, 2))
    assert_allclose(*draws)
