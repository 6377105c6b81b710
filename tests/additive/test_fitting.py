"""Properties of gam's fits, and its answers to bad and awkward input."""

import pickle
import time
import warnings

import numpy as np
import pandas as pd
import pytest

from rflex import (
    AIC,
    Gamma,
    Tweedie,
    anova,
    bam,
    bam_update,
    betar,
    binomial,
    gam,
    gam_control,
    gam_vcomp,
    glm,
    influence,
    lm,
    nb,
    predict,
    residuals,
    scat,
    summary,
    tw,
    vcov,
)  # fmt: skip


@pytest.fixture
def d():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame({"x": rng.uniform(size=200), "z": rng.normal(size=200), "g": rng.choice(list("abcd"), 200)})
    signal = np.sin(5 * frame.x) + 0.3 * frame.z
    return frame.assign(
        y=signal + rng.normal(0, 0.4, 200),
        count=rng.negative_binomial(3, 3 / (3 + np.exp(1 + signal))),
        hit=rng.binomial(1, 1 / (1 + np.exp(-signal))),
        amount=rng.gamma(4, np.exp(signal) / 4),
    )


@pytest.mark.parametrize(
    ("response", "family"), [("y", "gaussian"), ("hit", binomial("probit")), ("amount", Gamma("log"))]
)
def test_without_smooths_it_is_glm(d, response, family):
    ours = gam(f"{response} ~ x + z + g", d, family=family)
    theirs = glm(f"{response} ~ x + z + g", d, family=family, control={"epsilon": 1e-14})
    np.testing.assert_allclose(ours.coefficients, theirs.coefficients, atol=1e-6)
    assert ours.null_deviance == pytest.approx(theirs.null_deviance)


@pytest.mark.parametrize("method", ["GCV.Cp", "REML", "ML"])
@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("count", "poisson")])
def test_fit_solves_its_penalised_equations(d, method, response, family):
    fit = gam(f"{response} ~ te(x, z) + s(g, bs='re')", d, family=family, method=method)
    x, penalty = fit.model_matrix().to_numpy(), np.zeros_like(fit.Vp)
    for (columns, matrix), sp in zip([(s.columns, m) for s in fit.smooth for m in s.S], fit.sp):
        penalty[columns, columns] += sp * matrix
    rounding = 1e-15 * (np.abs(penalty) @ np.abs(fit.state.coefficients)).max()
    np.testing.assert_allclose(x.T @ residuals(fit, "response"), penalty @ fit.state.coefficients, atol=1e-6 + rounding)
    np.testing.assert_allclose(fit.R.T @ fit.R, x.T @ (x * fit.weights.to_numpy()[:, None]), atol=1e-7)
    assert influence(fit).sum() == pytest.approx(fit.edf.sum())
    again = gam(f"{response} ~ te(x, z) + s(g, bs='re')", d, family=family, method=method, sp=fit.sp)
    np.testing.assert_allclose(again.fitted_values, fit.fitted_values, atol=1e-6)


@pytest.mark.parametrize("fitter", [gam, bam])
@pytest.mark.parametrize("arguments", [{}, {"method": "REML"}, {"family": "poisson"}])
def test_a_predictor_far_from_zero_costs_no_rank(d, fitter, arguments):
    near = fitter("count ~ z + s(x) + s(g, bs='re')", d, **arguments)
    far = fitter("count ~ z + s(x) + s(g, bs='re')", d.assign(z=1.7e9 + 1000 * d.z), **arguments)
    assert far.rank == near.rank
    np.testing.assert_allclose(far.fitted_values, near.fitted_values, rtol=1e-3)
    np.testing.assert_allclose(summary(far).p_t["z"], summary(near).p_t["z"], rtol=1e-3)
    np.testing.assert_allclose(summary(far).chi_sq, summary(near).chi_sq, rtol=1e-2, atol=1e-2)


def test_identical_columns_share_a_coefficient_with_a_warning(d):
    with pytest.warns(UserWarning, match="rank deficient: only 11 of its 12"):
        fit = gam("y ~ z + copy + s(x)", d.assign(copy=d.z))
    np.testing.assert_allclose(fit.coefficients[["z", "copy"]], gam("y ~ z + s(x)", d).coefficients["z"] / 2, rtol=1e-5)


def test_a_constant_predictor_shares_the_intercept(d):
    with pytest.warns(UserWarning, match="rank deficient"):
        fit = gam("y ~ one + s(x)", d.assign(one=1.0))
    np.testing.assert_allclose(fit.coefficients[:2], d.y.mean() / 2)


def test_a_constant_response_of_known_scale(d):
    fit = gam("y ~ s(x)", d.assign(y=3.0), family="poisson")
    np.testing.assert_allclose(fit.fitted_values, 3)
    assert summary(fit).s_pv[0] > 0.99


@pytest.mark.parametrize("method", ["GCV.Cp", "REML"])
def test_complete_separation_fits_without_overflow(d, method):
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        warnings.simplefilter("ignore", UserWarning)
        fit = gam("I(x > 0.5) ~ s(x)", d, family=binomial, method=method)
        assert "Deviance explained =  100%" in str(summary(fit))
    assert np.abs(fit.linear_predictors).max() > 100


def test_more_coefficients_than_rows_have_a_true_factor(d):
    fit = gam("y ~ s(x, k=15) + s(z, k=15)", d[:20], method="REML")
    x = fit.model_matrix().to_numpy()
    np.testing.assert_allclose(fit.R.T @ fit.R, x.T @ x, atol=1e-8)


@pytest.mark.parametrize(
    ("formula", "arguments", "error", "words"),
    [
        ("y ~ s(x)", {"family": binomial}, ValueError, "y must be from 0 to 1 for the binomial"),
        ("y ~ s(x)", {"family": nb}, ValueError, "y must not be negative"),
        ("y ~ s(x)", {"family": tw}, ValueError, "y must not be negative for the Tweedie"),
        ("count ~ s(x)", {"family": betar}, ValueError, "count must be from 0 to 1"),
        ("count ~ s(x)", {"family": Gamma}, ValueError, "count must be positive"),
        ("g ~ s(x)", {}, ValueError, "family=binomial"),
        ("amount ~ s(x)", {"family": "poisson", "method": "REML"}, ValueError, "whole counts"),
        ("count ~ s(x)", {"family": "poisson", "method": "ML", "scale": -1}, ValueError, "quasipoisson"),
        ("y ~ s(x)", {"method": "NCV", "optimizer": "efs"}, NotImplementedError, "NCV"),
        ("y ~ s(x)", {"optimizer": ("outer", "nlm")}, NotImplementedError, "optimizer"),
        ("y ~ s(x)", {"control": {"edge.correct": True}}, NotImplementedError, "edge_correct"),
        ("y ~ s(x)", {"control": {"bf_maxit": 3}}, NotImplementedError, "bf_maxit"),
        ("y ~ s(x)", {"control": {"epsilom": 1}}, TypeError, "epsilon"),
        ("y ~ s(x)", {"wieghts": "x"}, TypeError, "weights"),
        ("y ~ s(x)", {"gamma": 0}, ValueError, "gamma"),
        ("y ~ s(x)", {"scale": "1"}, TypeError, "scale"),
        ("y ~ 1", {"subset": [0]}, ValueError, "one row"),
    ],
)
def test_refusals(d, formula, arguments, error, words):
    with pytest.raises(error, match=words):
        gam(formula, d, **arguments)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Tweedie(), "p must be greater than 1"),
        (lambda: tw(theta=2.5), "between 1.01 and 1.99"),
        (lambda: nb(link="logit"), "link of nb"),
        (lambda: scat(theta=4), "two numbers"),
        (lambda: gam_control(newton={"conv_tol": -1}), "conv_tol"),
    ],
)
def test_bad_families_and_options(make, words):
    with pytest.raises(ValueError, match=words):
        make()


def test_doubtful_results_warn(d):
    with pytest.warns(UserWarning, match="did not converge"):
        gam("hit ~ s(x)", d, family=binomial, sp=[1], control={"maxit": 1})


def test_a_family_is_not_changed_by_a_fit(d):
    family = nb()
    assert gam("count ~ s(x) + z", d, family=family).family.getTheta(True) == pytest.approx(3, rel=0.4)
    assert family == nb()


def test_anova_takes_a_linear_model_too(d):
    smooth, straight = gam("y ~ s(x)", d), lm("y ~ x", d)
    np.testing.assert_allclose(anova(smooth, straight), anova(smooth, gam("y ~ x", d)))


def test_variance_components_need_estimated_smoothness(d):
    assert gam_vcomp(gam("y ~ s(x, sp=1)", d)) is None


@pytest.mark.parametrize(("fitter", "family"), [(gam, "gaussian"), (gam, tw), (bam, nb)])
def test_a_pickled_model_is_whole(d, fitter, family):
    fit = fitter("count ~ s(x) + g", d, family=family, method="REML")
    loaded = pickle.loads(pickle.dumps(fit))
    assert str(summary(loaded)) == str(summary(fit))
    assert AIC(loaded) == AIC(fit)
    pd.testing.assert_frame_equal(vcov(loaded, unconditional=True), vcov(fit, unconditional=True))
    pd.testing.assert_series_equal(predict(loaded, d[:3]), predict(fit, d[:3]))


def test_bam_agrees_with_gam_for_least_squares(d):
    expected = gam("y ~ s(x) + z", d, method="REML").fitted_values
    for discrete in (False, True):
        np.testing.assert_allclose(bam("y ~ s(x) + z", d, discrete=discrete).fitted_values, expected, atol=1e-4)


def test_ar_errors_are_generalized_least_squares(d):
    d = d.assign(first=np.arange(200) % 50 == 0)
    fit = bam("y ~ x + z", d, rho=0.6, AR_start="first", subset=np.arange(200) < 150)
    lags = np.abs(np.subtract.outer(np.arange(50), np.arange(50)))
    precision, x = np.kron(np.eye(3), np.linalg.inv(0.6**lags)), fit.model_matrix().to_numpy()
    np.testing.assert_allclose(fit.coefficients, np.linalg.solve(x.T @ precision @ x, x.T @ precision @ d.y[:150]))


def test_a_series_that_loses_its_first_row_starts_at_its_next(d):
    d = d.assign(time=np.arange(200) % 10)
    expected = bam("y ~ x + z", d[d.time > 0], rho=0.6, AR_start="time == 1")
    for rows, subset in (d, "time > 0"), (d.assign(y=d.y.where(d.time > 0)), None):
        fit = bam("y ~ x + z", rows, rho=0.6, AR_start="time == 0", subset=subset)
        np.testing.assert_allclose([*fit.coefficients, fit.sig2], [*expected.coefficients, expected.sig2])


def test_a_series_that_loses_its_first_row_in_bam_update_starts_at_its_next(d):
    d = d.assign(first=np.arange(200) % 10 == 0)
    fit, new = bam("y ~ x + z", d[:100], rho=0.6, AR_start="first"), d[100:]
    expected = bam_update(fit, new.assign(first=np.roll(new["first"], 1))[~new["first"]])
    updated = bam_update(fit, new.assign(y=new.y.mask(new["first"])))
    np.testing.assert_allclose([*updated.coefficients, updated.sig2], [*expected.coefficients, expected.sig2])


def test_the_starts_of_series_follow_rows_that_subset_sorts(d):
    d = d.assign(time=np.arange(200) % 10)
    expected = bam("y ~ x + z", d, rho=0.6, AR_start="time == 0")
    fit = bam("y ~ x + z", d.sample(frac=1, random_state=1), rho=0.6, AR_start="time == 0", subset=d.index)
    np.testing.assert_allclose(fit.coefficients, expected.coefficients)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"rho": 1}, "between -1 and 1"),
        ({"rho": 0.5, "family": "poisson"}, "discrete=True"),
        ({"rho": 0.5, "AR_start": [True]}, "AR_start has 1 values"),
        ({"rho": 0.5, "AR_start": "x"}, "AR_start must be True"),
        ({"discrete": True, "method": "ML"}, "fREML"),
        ({"chunk_size": 0}, "chunk_size"),
    ],
)
def test_bam_refusals(d, arguments, words):
    with pytest.raises(ValueError, match=words):
        bam("count ~ s(x)", d, **arguments)


def test_many_rows_do_not_depend_on_threads(d):
    large = d.sample(40_000, replace=True, random_state=1)
    one, many = (bam("count ~ s(x, bs='cr')", large, family="poisson", discrete=True, n_jobs=k) for k in (1, None))
    np.testing.assert_array_equal(one.state.coefficients, many.state.coefficients)
    assert residuals(one, "response").mean() == pytest.approx(0, abs=1e-6)


def test_ctrl_c_stops_a_long_search(d, ctrl_c):
    large = d.sample(3000, replace=True, random_state=1).assign(site=np.arange(3000) % 600).astype({"site": "category"})
    deadline = time.monotonic() + 30
    with ctrl_c():
        while time.monotonic() < deadline:
            gam("y ~ s(x) + s(site, bs='re')", large)
    assert gam("y ~ s(x)", d).converged
