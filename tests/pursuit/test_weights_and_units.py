"""Rows without weight, and the units and origins of the data, do not spoil a projection pursuit."""

import numpy as np
import pandas as pd
import pytest

from rflex import fitted, ppr, predict

pytestmark = pytest.mark.parametrize("method", ["supsmu", "spline", "gcvspline"])
RNG = np.random.default_rng(3)
DATA = pd.DataFrame(RNG.uniform(0, 3, (200, 3)), columns=list("abc")).assign(w=1.0)
DATA["y"] = np.sin(2 * DATA.a - DATA.b) + DATA.a + RNG.normal(0, 0.2, 200)


def fit_of(table, method):
    return ppr("y ~ a + b + c", table, weights="w", nterms=1, sm_method=method)


def distance(values, expected):
    return np.sqrt(np.mean((np.asarray(values) - np.asarray(expected)) ** 2)) / DATA.y.std()


def test_rows_without_weight_count_for_nothing(method):
    idle = pd.concat([DATA] * 4).assign(a=RNG.uniform(-2, 9, 800), y=50.0, w=0.0)
    table = pd.concat([DATA, idle], ignore_index=True)
    fit = fit_of(table, method)
    assert distance(fitted(fit), predict(fit_of(DATA, method), table)) < 0.01
    np.testing.assert_allclose(predict(fit, table), fitted(fit))


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1e6])
def test_the_unit_of_the_weights_changes_nothing(method, unit):
    assert distance(fitted(fit_of(DATA.assign(w=unit), method)), fitted(fit_of(DATA, method))) < 0.01


@pytest.mark.parametrize(("origin", "unit"), [(2010, 1), (1.7e9, 2e4), (1.7e9, 20), (0, 1e9), (0, 1e-9)])
def test_a_predictor_in_any_unit_fits_as_well(method, origin, unit):
    table = DATA.assign(a=origin + unit * DATA.a)
    fit, standardised = (
        fit_of(table, method),
        {name: (DATA[name] - DATA[name].mean()) / DATA[name].std() for name in "abc"},
    )
    assert fit.gof < 1.011 * fit_of(DATA.assign(**standardised), method).gof
    assert distance(predict(fit, table), fitted(fit)) < 1e-6
    assert np.linalg.norm(fit.alpha) == pytest.approx(1)


@pytest.mark.parametrize("unit", [4.0**-25, 4.0**25, 4.0**50])
def test_the_unit_of_the_response_weights_changes_nothing(method, unit):
    rng = np.random.default_rng(1)
    x = rng.uniform(size=(200, 3))
    y = np.column_stack([np.sin(4 * x[:, 0]), x[:, 1] ** 2]) + rng.normal(0, 0.1, (200, 2))
    got, want = (ppr(x, y, nterms=2, sm_method=method, ww=[size, 2 * size]) for size in (unit, 1))
    np.testing.assert_allclose(got.fitted_values, want.fitted_values)
    np.testing.assert_allclose(got.beta, want.beta)
    np.testing.assert_allclose([got.gof, got.ys**2], [want.gof * unit, want.ys**2 * unit])
