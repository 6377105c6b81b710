"""The arguments of gam and bam that set a start, add penalties or split the fit in two."""

import numpy as np
import pytest

from rflex import bam, data, gam, summary, update

OZONE = data("ozone")
FORMULA = "upo3 ~ s(sbtp, bs='cr', k=6) + s(dgpg, bs='cr', k=5)"


@pytest.mark.parametrize("fitter", [gam, bam])
def test_a_search_that_starts_at_the_optimum_stays_there(fitter):
    fit = fitter(FORMULA, OZONE, method="REML")
    again = fitter(FORMULA, OZONE, method="REML", in_out={"sp": fit.sp, "scale": fit.reml_scale})
    assert again.outer_info.iter == 1 < fit.outer_info.iter
    np.testing.assert_allclose(again.sp, fit.sp, rtol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"in_out": {"sp": [1, 1]}}, "both sp and scale"),
        ({"in_out": {"sp": [1], "scale": 1}}, "each of the 2 free"),
        ({"in_out": {"sp": [1, 0], "scale": 1}}, "greater than 0"),
        ({"min_sp": [1]}, "each of the 2 penalties"),
        ({"min_sp": [1, -1]}, "negative"),
        ({"H": np.eye(3)}, "10 x 10"),
        ({"H": -np.eye(10)}, "no negative eigenvalue"),
        ({"paraPen": {"sbtp": [np.eye(1)]}}, "no parametric term"),
        ({"drop_intercept": [True, False]}, "one value"),
        ({"nei": {}}, "needs method"),
        ({"method": "NCV", "nei": {"a": [0], "ma": [1]}}, "from 1 to 330"),
        ({"method": "NCV", "nei": {"a": [1, 2], "ma": [2]}}, "1 folds"),
        ({"method": "NCV", "nei": {"a": range(1, 331), "ma": [330], "d": [1], "md": [1]}}, "every row"),
    ],
)
def test_bad_options_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gam(FORMULA, OZONE, **arguments)


def test_a_ridge_on_indicators_is_a_random_effect():
    d = OZONE.assign(g=(OZONE["wdsp"] % 5).astype("category"), h=(OZONE["hmdt"] % 4).astype("category"))
    Z = np.eye(5)[(OZONE["wdsp"] % 5).astype(int)]  # noqa: F841
    given = gam("upo3 ~ Z + s(sbtp) + s(h, bs='re')", d, paraPen={"Z": [np.eye(5)]}, method="REML")
    built = gam("upo3 ~ s(g, bs='re') + s(sbtp) + s(h, bs='re')", d, method="REML")
    np.testing.assert_allclose(given.fitted_values, built.fitted_values, rtol=1e-4)
    np.testing.assert_allclose(summary(given).edf, summary(built).edf[1:], atol=1e-2)


@pytest.mark.parametrize("method", ["GCV.Cp", "REML"])
def test_a_fixed_penalty_across_terms_solves_the_normal_equations(method):
    root = np.random.default_rng(1).normal(size=(3, 10))
    fit = gam(FORMULA, OZONE, H=root.T @ root, min_sp=[2, 0], method=method)
    X, total = fit.model_matrix().to_numpy(), root.T @ root
    for smooth, strength in zip(fit.smooth, fit.sp + [2, 0]):
        total[smooth.columns, smooth.columns] += strength * smooth.S[0]
    np.testing.assert_allclose(fit.coefficients, np.linalg.solve(X.T @ X + total, X.T @ fit.y), rtol=1e-7)


@pytest.mark.parametrize("fitter", [gam, bam])
def test_a_set_up_is_fitted_as_it_was_altered(fitter):
    G = fitter(FORMULA, OZONE, fit=False)
    whole = fitter(G=G, method="ML")
    np.testing.assert_allclose(update(whole).coefficients, whole.coefficients)
    G.y, G.X[:, 1:] = G.y + 3, 2 * G.X[:, 1:]
    G.S[0] = 8 * G.S[0]
    altered = fitter(G=G, sp=whole.sp * [0.5, 4])
    np.testing.assert_allclose(altered.fitted_values, whole.fitted_values + 3)
    np.testing.assert_allclose(altered.hat, whole.hat)
    with pytest.raises(AttributeError, match="may change"):
        G.off = [1, 2]
    with pytest.raises(ValueError, match="family belongs in the call that makes G"):
        fitter(G=G, family="poisson")


def test_cross_validation_is_that_of_refits_with_offsets_weights_and_gaps():
    d = OZONE[:60].assign(w=np.arange(60) % 3, dgpg=OZONE["dgpg"].where(OZONE.index != 8))
    nei = {"a": range(1, 61), "ma": [3, 10, 35, 60], "d": range(1, 61), "md": [3, 10, 35, 60]}
    fit = gam(f"{FORMULA} + offset(hmdt / 9)", d, weights="w", method="NCV", nei=nei, sp=[5, 9])
    X, w, total = fit.model_matrix().to_numpy(), fit.prior_weights.to_numpy(), np.zeros((10, 10))
    for smooth, strength in zip(fit.smooth, [5, 9]):
        total[smooth.columns, smooth.columns] = strength * smooth.S[0]
    y, folds, score = (fit.y - fit.offset).to_numpy(), np.delete(np.repeat(range(4), [3, 7, 25, 25]), 7), 0
    for is_out in folds == np.arange(4)[:, None]:
        beta = np.linalg.solve((X.T * w * ~is_out) @ X + total, X.T @ (w * ~is_out * y))
        score += (w * is_out) @ (y - X @ beta) ** 2
    assert fit.gcv_ubre == pytest.approx(score)


@pytest.mark.parametrize("method", ["NCV", "GACV.Cp", "P-REML"])
@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_units_of_the_response_change_no_criterion(method, unit):
    usual, scaled = (gam(FORMULA, OZONE.assign(upo3=OZONE["upo3"] * size), method=method) for size in (1, unit))
    np.testing.assert_allclose(scaled.edf.sum(), usual.edf.sum(), rtol=1e-2)
    assert usual.hat.sum() == pytest.approx(usual.edf.sum())


@pytest.mark.parametrize(("name", "value"), [("cluster", 2), ("samfrac", 0.1), ("coef", np.zeros(10)), ("nei", {})])
def test_bam_names_the_argument_that_it_does_not_implement(name, value):
    with pytest.raises(NotImplementedError, match=f"supports only {name}="):
        bam(FORMULA, OZONE, **{name: value})


def test_a_fixed_penalty_shrinks_an_intercept_that_is_far_from_zero():
    d = OZONE.assign(upo3=OZONE.upo3 + 1e8)
    fit = gam("upo3 ~ sbtp", d, H=np.eye(2))
    x = fit.model_matrix().to_numpy()
    np.testing.assert_allclose(fit.coefficients, np.linalg.solve(x.T @ x + np.eye(2), x.T @ d.upo3))


def test_the_starts_of_series_stay_with_the_set_up():
    starts = np.arange(len(OZONE)) % 30 == 0
    G = bam(FORMULA, OZONE, AR_start=starts, fit=False)
    assert bam(G=G, rho=0.5).gcv_ubre == pytest.approx(bam(FORMULA, OZONE, rho=0.5, AR_start=starts).gcv_ubre)
    other = np.roll(starts, 7)
    replaced = bam(G=G, rho=0.5, AR_start=other)
    assert replaced.gcv_ubre == pytest.approx(bam(FORMULA, OZONE, rho=0.5, AR_start=other).gcv_ubre)
