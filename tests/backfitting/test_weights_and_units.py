"""Rows without weight, and the units and origins of the data, change no backfit."""

import numpy as np
import pandas as pd
import pytest

from rflex import Gamma, backfit, binomial, fitted, gaussian, predict

pytestmark = pytest.mark.filterwarnings("ignore:non-integer", "ignore:.*extrapolated")
RNG = np.random.default_rng(1)
DATA = pd.DataFrame({"x": RNG.uniform(0, 3, 250), "z": RNG.normal(size=250), "w": RNG.uniform(0.5, 2, 250)})
DATA["y"] = 5 + np.sin(2 * DATA.x) + DATA.z / 2 + RNG.normal(0, 0.3, 250)
DATA["yes"] = 1.0 * (DATA.y + RNG.normal(size=250) > 5)
TERMS = ["s(x, 6) + z", "s(x, spar=0.7) + lo(z)", "lo(x, degree=2) + s(z)"]


@pytest.mark.parametrize("family", [gaussian, Gamma])
@pytest.mark.parametrize("terms", [*TERMS, "lo(x, z)"])
def test_rows_without_weight_count_for_nothing(terms, family):
    table = pd.concat([DATA, DATA.assign(x=3 * DATA.x, w=0.0)], ignore_index=True)
    fit, right = (backfit(f"y ~ {terms}", rows, family=family, weights="w") for rows in (table, DATA))
    assert (fit.deviance, fit.df_residual, fit.aic) == pytest.approx((right.deviance, right.df_residual, right.aic))
    np.testing.assert_allclose(fit.additive_predictors, predict(right, table), rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(("origin", "unit"), [(1e5, 1), (1.7e9, 2e4), (1.7e9, 20)])
@pytest.mark.parametrize("terms", TERMS)
def test_the_origin_of_a_variable_changes_nothing(terms, origin, unit):
    table = DATA.assign(x=origin + unit * DATA.x)
    fit = backfit(f"y ~ {terms}", table)
    assert fit.deviance == pytest.approx(backfit(f"y ~ {terms}", DATA).deviance, rel=0.01)
    np.testing.assert_allclose(predict(fit, table), fitted(fit), atol=1e-3)


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1e3, 1e12])
@pytest.mark.parametrize(("response", "family"), [("yes", binomial), ("y", Gamma("log")), ("y", gaussian)])
def test_the_unit_of_the_weights_changes_nothing(response, family, unit):
    fit, right = (backfit(f"{response} ~ s(x) + lo(z)", DATA, family=family, weights=DATA.w * u) for u in (unit, 1))
    np.testing.assert_allclose(fitted(fit), fitted(right), atol=1e-3)


def test_a_spline_lost_to_rounding_is_refused():
    with pytest.raises(ValueError, match="too uneven"):
        backfit("y ~ s(x)", DATA.assign(x=np.r_[DATA.x[1:], 1e8]))


@pytest.mark.parametrize("terms", ["s(x) * yes", "lo(x):yes", "s(x):s(z)"])
def test_a_smooth_in_an_interaction_is_refused(terms):
    with pytest.raises(ValueError, match="inside an interaction"):
        backfit(f"y ~ {terms}", DATA)
