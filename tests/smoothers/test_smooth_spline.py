import pickle
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, strategies as st
from scipy.interpolate import BSpline, make_smoothing_spline

from rflex import data, fitted, hatvalues, plot, plotmo, predict, residuals, smooth_spline, update
from rflex.smoothers import splines

CARS = data("cars")


def points(seed, n=30):
    rng = np.random.default_rng(seed)
    u = np.cumsum(rng.uniform(0.2, 1, n))
    return (u - u[0]) / (u[-1] - u[0]), rng.normal(size=n), rng.uniform(0.5, 2, n)


@given(st.integers(0, 999), st.floats(1e-6, 1))
def test_with_a_true_third_it_is_the_textbook_spline(seed, lambda_):
    u, y, w = points(seed)
    spline = splines.spline_smoother(u, splines.knot_sequence(u), third=1 / 3)
    spline.set_weights(w)
    assert spline.set_lambda(lambda_)
    np.testing.assert_allclose(spline.fit(y)[1], make_smoothing_spline(u, y, w, lambda_)(u), atol=1e-7)
    np.testing.assert_allclose(spline.leverages(), np.diag([spline.fit(row)[1] for row in np.eye(len(u))]), atol=1e-7)


@given(st.integers(0, 999), st.integers(0, 3))
def test_derivatives(seed, order):
    x, y, w = points(seed)
    fit = smooth_spline(5 * x, y, w, df=8)
    at = np.linspace(0, 1, 57)
    expected = BSpline(fit.fit.knot, fit.fit.coef, 3)(at, order) / 5**order
    np.testing.assert_allclose(predict(fit, 5 * at, deriv=order).y, expected, atol=1e-9)
    assert fit.df == pytest.approx(8, abs=0.01)


@pytest.mark.parametrize(("distinct", "knots"), [(49, 49), (50, 49), (200, 99), (800, 140), (3200, 200), (10**6, 215)])
def test_knot_counts(distinct, knots):
    assert splines.default_knot_count(distinct) == knots


def test_merged_points_get_their_groups_fit():
    x = CARS.speed + np.linspace(0, 1e-9, 50)
    fit = smooth_spline(x, CARS.dist, df=4)
    np.testing.assert_allclose(fitted(fit), fitted(smooth_spline(CARS, df=4)), rtol=1e-6)
    assert (fitted(fit) + residuals(fit)).round(9).equals(CARS.dist.astype(float))
    assert hatvalues(fit).index.equals(CARS.index)


def test_prediction_of_missing_none_and_many():
    fit = smooth_spline(CARS)
    for order in range(4):
        assert np.isnan(predict(fit, [5, np.nan], deriv=order).y).tolist() == [False, True]
    assert predict(fit, []).y.size == 0
    np.testing.assert_allclose(predict(fit, np.tile(fit.x, 8000)).y, np.tile(fit.y, 8000))


def test_saving_updating_and_plotting():
    fit = smooth_spline(CARS.speed, CARS.dist, df=5)
    loaded = pickle.loads(pickle.dumps(fit))
    assert str(loaded) == str(fit)
    assert loaded["lambda"] == fit.lambda_
    assert update(fit, df=3).df == pytest.approx(3, abs=0.01)
    np.testing.assert_array_equal(plot(loaded, type="l").lines[0].get_ydata(), fit.y)
    fit.fit.coef = fit.fit.coef[:5]
    assert predict(fit, [10]).y == predict(loaded, [10]).y
    damaged = replace(fit.state, curve=replace(fit.state.curve, coefficients=fit.fit.coef))
    with pytest.raises(ValueError, match="belong together"):
        predict(type(fit)(damaged), [10])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"df": 40}, "invalid df"), ({"df": 1}, "invalid df"), ({"cv": True}, "non-unique")],
)
def test_warnings(arguments, message):
    with pytest.warns(UserWarning, match=message):
        smooth_spline(CARS, **arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"w": 10 - CARS.speed}, "negative"),
        ({"w": 0 * CARS.speed}, "zero"),
        ({"w": CARS.speed == 4}, "four or more"),
        ({"nknots": 3}, "nknots"),
        ({"nknots": 20}, "19 distinct"),
        ({"all_knots": [0.1, 0.3, 0.5, 1]}, "cover"),
        ({"cv": np.nan}, "needs spar or lambda_"),
        ({"spar": 50}, "singular"),
        ({"tol": 10}, "four distinct"),
        ({"control_spar": {"low": 2}}, "low below high"),
    ],
)
def test_refusals(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        smooth_spline(CARS, **arguments)


def test_mostly_tied_x_needs_a_tolerance():
    x, y = [0] * 20 + [1, 2, 3, 4], np.arange(24)
    with pytest.raises(ValueError, match="give a small positive tol"):
        smooth_spline(x, y)
    assert len(smooth_spline(x, y, tol=1e-6).x) == 5


def test_residuals_need_the_data():
    with pytest.raises(ValueError, match="keep_data"):
        residuals(smooth_spline(CARS, keep_data=False))


def test_plotmo_of_a_spline_points_to_plot():
    with pytest.raises(TypeError, match="draw it with plot"):
        plotmo(smooth_spline(CARS.speed, CARS.dist))
