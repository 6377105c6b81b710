"""Points without weight, and the units and origins of the data, change no smooth."""

import numpy as np
import pandas as pd
import pytest

from rflex import fitted, loess, predict, smooth_spline, supsmu

RNG = np.random.default_rng(1)
DATA = pd.DataFrame({"x": RNG.uniform(0, 3, 200), "z": RNG.normal(size=200), "w": RNG.uniform(0.5, 2, 200)})
DATA["y"] = np.sin(4 * DATA.x) + RNG.normal(0, 0.3, 200)
IDLE = pd.DataFrame({"x": RNG.uniform(-1, 5, 2000), "z": RNG.normal(size=2000), "w": 0.0, "y": 50.0})
PADDED = pd.concat([DATA, IDLE], ignore_index=True)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + z"])
@pytest.mark.parametrize("options", [{}, {"family": "symmetric"}, {"surface": "direct"}])
def test_loess_ignores_rows_without_weight(formula, options):
    fit, right = (loess(formula, rows, weights="w", **options) for rows in (PADDED, DATA))
    assert (fit.n, fit.s, fit.enp) == pytest.approx((right.n, right.s, right.enp))
    np.testing.assert_allclose(fitted(fit), predict(right, PADDED))
    np.testing.assert_allclose(predict(fit, se=True).se_fit, predict(right, PADDED, se=True).se_fit)


@pytest.mark.parametrize("options", [{}, {"cv": True}, {"df": 6}, {"spar": 0.7}])
def test_a_spline_ignores_points_without_weight(options):
    fit, right = (smooth_spline(d.x, d.y, d.w, **options) for d in (PADDED, DATA))
    assert (fit.df, fit.cv_crit) == pytest.approx((right.df, right.cv_crit), rel=0.015)
    np.testing.assert_allclose(fitted(fit), predict(right, PADDED.x).y, atol=0.01)


def test_supsmu_ignores_points_without_weight():
    curve, right = (supsmu(d.x, d.y, d.w) for d in (PADDED, DATA))
    np.testing.assert_allclose(np.interp(right.x, curve.x, curve.y), right.y)


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1e6])
def test_supsmu_in_any_unit_of_the_weights(unit):
    np.testing.assert_allclose(supsmu(DATA.x, DATA.y, DATA.w * unit).y, supsmu(DATA.x, DATA.y, DATA.w).y, atol=1e-9)


@pytest.mark.parametrize("digits", [1, 9])
def test_a_spline_of_a_response_far_from_zero(digits):
    fit, right = (smooth_spline(DATA.x.round(digits), DATA.y + origin) for origin in (1e9, 0))
    assert fit.df == pytest.approx(right.df, rel=1e-3)
    np.testing.assert_allclose(fit.y - 1e9, right.y, atol=1e-3)


def test_a_spline_reaches_its_df_on_uneven_x():
    assert smooth_spline(np.exp(2 * DATA.z), DATA.y, df=4).df == pytest.approx(4, rel=0.01)


@pytest.mark.parametrize("options", [{}, {"df": 6}, {"spar": 1}])
def test_a_spline_lost_to_rounding_is_refused(options):
    with pytest.raises(ValueError, match="far from the others"):
        smooth_spline(np.r_[DATA.x[1:], 1e8], DATA.y, **options)
