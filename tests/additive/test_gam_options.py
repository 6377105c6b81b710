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
