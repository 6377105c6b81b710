"""mgcv's helper functions, and splines on the sphere."""

import numpy as np
import pandas as pd
import pytest

import rflex as r

RNG = np.random.default_rng(1)
D = pd.DataFrame({"x": RNG.uniform(1, 80, 120), "z": RNG.uniform(-180, 180, 120), "g": list("abc") * 40})
D["y"] = np.sin(D.x / 20) + np.cos(np.radians(D.z)) + RNG.normal(0, 0.3, 120)


def test_a_fitted_smooth_gives_its_columns_of_the_model_matrix():
    fit = r.gam("y ~ g + s(log(x), by=g, k=4) + te(x, z, k=3) + s(g, z, bs='re')", D)
    new = D.iloc[[2, 1]].assign(x=[5, 9])
    whole = fit.model_matrix(new).to_numpy()
    np.testing.assert_allclose(np.hstack([r.PredictMat(s, new) for s in fit.smooth]), whole[:, fit.nsdf :], atol=1e-12)
    assert np.isnan(r.PredictMat(fit.smooth[3], {"x": [1, np.nan], "z": [0, 0]})).all(axis=1).tolist() == [False, True]


@pytest.mark.parametrize("term", ["s(x, k=size)", "s(x, pc=3)", "t2(x, z)", "s(x, g, bs='sz')", "s(x, z, bs='sos')"])
def test_the_reported_constraint_leaves_the_absorbed_basis(term):
    size = 6  # noqa: F841
    (raw,), (absorbed,) = r.smoothCon(term, D), r.smoothCon(term, D, absorb_cons=True)
    assert raw.df - len(raw.C) == absorbed.df
    combination = np.linalg.lstsq(raw.X, absorbed.X)[0]
    np.testing.assert_allclose(raw.C @ combination, 0, atol=1e-7)


def test_an_update_is_the_fit_to_all_rows_on_the_same_basis():
    formula, knots = "y ~ g + s(x, bs='cr', k=5) + offset(z / 500)", {"x": np.linspace(1, 80, 5)}
    options = {"knots": knots, "weights": "1 + (z > 0)", "gamma": 1.2, "rho": 0.2, "AR_start": "z > 150"}
    updated, whole = r.bam_update(r.bam(formula, D[:70], **options), D[70:]), r.bam(formula, D, **options)
    pd.testing.assert_series_equal(r.fitted(updated), r.fitted(whole), rtol=1e-4, atol=1e-4)


def test_a_globe_is_tipped_from_the_north_pole():
    fit = r.gam("y ~ s(x, z, bs='sos', k=20)", D)
    data = r.plot(fit, theta=0, phi=45, n2=21, too_far=0).plot_data
    expected = r.predict(fit, {"x": [45, 135 - np.degrees(np.arcsin(22 / 31))], "z": [0, 180]}, type="terms")[:, 0]
    assert data.fit[31, 31] == pytest.approx(expected[0])
    assert data.fit[31, 53] == pytest.approx(expected[1])
    from_the_west = r.plot(fit, theta=60, phi=0, n2=21, too_far=0).plot_data
    assert from_the_west.fit[31, 31] == pytest.approx(r.predict(fit, {"x": [30], "z": [-90]}, type="terms")[0, 0])
    assert r.plot(fit, scheme=2).plot_data.kind == "surface"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: r.smoothCon("s(x) + s(z)", D), "one term"),
        (lambda: r.smoothCon("s(x)", D.assign(x=D.x.where(D.x > 10))), "missing"),
        (lambda: r.PredictMat(r.smoothCon("s(x)", D), D), "one smooth"),
        (lambda: r.rmvn(2, [0, 0], [[1, 2], [2, 1]]), "negative eigenvalue"),
        (lambda: r.rmvn(2, [0, 0, 0], np.eye(2)), "3 x 3"),
        (lambda: r.rTweedie([-1]), "negative"),
        (lambda: r.in_out([[0, 0, 1]], [0, 0]), "two columns"),
        (lambda: r.exclude_too_far([1, 2], [1], [1], [1], 0.1), "same length"),
        (lambda: r.bam_update(r.gam("y ~ x", D), D), "from bam"),
        (lambda: r.bam_update(r.bam("y ~ x", D, weights=D.x), D), "column 'weights'"),
        (lambda: r.gam("y ~ s(z, x, bs='sos')", D), "latitude"),
        (lambda: r.gam("y ~ s(x, bs='so')", D), "no basis"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_labelled_mean_follows_the_columns_of_the_covariance():
    V = pd.DataFrame(np.diag([1e-8, 4e-8]), ["a", "b"], ["a", "b"])
    np.testing.assert_allclose(r.rmvn(1, pd.Series({"b": 100.0, "a": 1.0}), V), [1, 100], atol=0.01)
