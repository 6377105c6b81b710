import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from rflex import data, ksmooth, lowess, smooth_spline, supsmu

SMOOTHERS = [supsmu, lowess, ksmooth, smooth_spline]
CARS = data("cars")


@given(st.integers(0, 999), st.integers(1, 60), st.sampled_from([supsmu, lowess]))
def test_a_line_is_kept(seed, n, smoother):
    x = np.random.default_rng(seed).permutation(n) / 7
    smooth = smoother(x, 3 - 2 * x)
    np.testing.assert_array_equal(smooth.x, np.sort(x))
    np.testing.assert_allclose(smooth.y, 3 - 2 * smooth.x, atol=1e-9)


@given(st.integers(0, 999), st.sampled_from(SMOOTHERS))
def test_the_order_of_the_points_is_immaterial(seed, smoother):
    shuffled = CARS.sample(frac=1, random_state=seed)
    np.testing.assert_allclose(smoother(shuffled.speed, shuffled.dist).y, smoother(CARS.speed, CARS.dist).y, rtol=1e-6)


@given(st.integers(0, 999), st.integers(1, 1500), st.floats(0.01, 5), st.sampled_from(["box", "normal"]))
def test_ksmooth_is_a_weighted_mean(seed, n, bandwidth, kernel):
    x, y = np.random.default_rng(seed).normal(size=(2, n))
    smooth = ksmooth(x, y, kernel, bandwidth, n_points=9)
    distance = np.abs(x - smooth.x[:, None])
    z = distance / (0.3706506 * bandwidth)
    weights = distance <= bandwidth / 2 if kernel == "box" else np.exp(-(z**2) / 2) * (z <= 4)
    with np.errstate(invalid="ignore"):
        np.testing.assert_allclose(smooth.y, weights @ y / weights.sum(axis=1), atol=1e-13)


def test_a_huge_value_stays_in_its_window():
    assert ksmooth([1, 2, 3], [1e30, 0.1, 0.2], x_points=[2, 3]).y.tolist() == [0.1, 0.2]


def test_lowess_ignores_an_outlier():
    x = np.arange(40.0)
    y = np.sin(x) / 10 + np.where(x == 20, 100, 0)
    assert np.abs(lowess(x, y).y).max() < 0.1 < lowess(x, y, iter=0).y.max()


def test_supsmu_drops_missing_points():
    with pytest.warns(UserWarning, match="2 observations"):
        smooth = supsmu([*CARS.speed, None, 5], [*CARS.dist, 1, np.inf])
    np.testing.assert_array_equal(smooth.y, supsmu(CARS.speed, CARS.dist).y)


@pytest.mark.parametrize("points", [CARS, CARS.to_numpy(), {"x": CARS.speed, "y": CARS.dist}, CARS.astype("Int64")])
def test_x_alone_may_hold_both(points):
    np.testing.assert_array_equal(lowess(points).y, lowess(CARS.speed, CARS.dist).y)


@pytest.mark.parametrize("smoother", SMOOTHERS)
@pytest.mark.parametrize(
    ("x", "y", "error", "cause"),
    [
        (CARS.speed, CARS.dist[:9].to_numpy(), ValueError, "50 values but y has 9"),
        (CARS.speed, CARS.dist[::-1], ValueError, "another index"),
        (CARS.speed.astype(str), CARS.dist, TypeError, "x must be numeric"),
        ("speed", "dist", TypeError, "x must be numbers"),
        (CARS, CARS.dist, ValueError, "2 columns"),
        ([], [], ValueError, "no values"),
        (CARS.speed, CARS.dist * np.nan, ValueError, "missing"),
        (CARS.speed * 1e200, CARS.dist, ValueError, "rescale"),
        (pd.date_range("2020", periods=50), CARS.dist, TypeError, "dates"),
    ],
)
def test_bad_points(smoother, x, y, error, cause):
    with pytest.raises(error, match=cause):
        smoother(x, y)


@pytest.mark.parametrize(
    ("smoother", "arguments", "error"),
    [
        (supsmu, {"span": "gcv"}, ValueError),
        (supsmu, {"span": -0.1}, ValueError),
        (supsmu, {"wt": [1, 2]}, ValueError),
        (supsmu, {"periodic": True}, ValueError),
        (supsmu, {"trace": True}, NotImplementedError),
        (lowess, {"f": 0}, ValueError),
        (lowess, {"iter": -1}, ValueError),
        (lowess, {"delta": -1}, ValueError),
        (lowess, {"frac": 0.5}, TypeError),
        (ksmooth, {"kernel": "triangle"}, ValueError),
        (ksmooth, {"bandwidth": 0}, ValueError),
        (ksmooth, {"range_x": [3, 1]}, ValueError),
        (ksmooth, {"x_points": [1, np.nan]}, ValueError),
        (ksmooth, {"n_points": 10**13}, MemoryError),
    ],
)
def test_bad_arguments_are_named(smoother, arguments, error):
    with pytest.raises(error, match=next(iter(arguments))):
        smoother(CARS.speed, CARS.dist, **arguments)
