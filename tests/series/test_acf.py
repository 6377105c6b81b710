import numpy as np
import pytest
from numpy.testing import assert_allclose

from rflex import acf, pacf, plot

X = np.random.default_rng(1).normal(size=1200).cumsum()


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_and_origins_change_nothing(unit):
    assert_allclose(pacf((X + 1e4) * unit, plot=False).acf, pacf(X, plot=False).acf, atol=1e-9)


def test_many_lags_begin_as_few_do():
    assert_allclose(acf(X, 1000, plot=False).acf[:31], acf(X, plot=False).acf)


def test_the_plot_has_the_limits_of_white_noise():
    panel = plot(acf(X, plot=False), ci=0.9)
    limits = [line.get_ydata()[0] for line in panel.lines if line.get_linestyle() == "--"]
    assert_allclose(limits, np.array([1, -1]) * 1.6448536 / 1200**0.5)
    assert panel.get_ylim()[0] < limits[1]


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        ([1.0], {}, "two values"),
        ([0.1] * 7, {}, "constant"),
        ([1, np.inf, 3], {}, "infinite"),
        (["a", "b"], {}, "numeric"),
        (np.eye(3), {}, "columns"),
        (X, {"lag_max": -1}, "lag_max"),
        (X, {"lagmax": 3}, "lagmax"),
    ],
)
def test_bad_input_names_the_cause(x, options, message):
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=message):
        acf(x, plot=False, **options)
