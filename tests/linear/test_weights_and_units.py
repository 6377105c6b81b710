"""Rows without weight, and the units and origins of the data, change no lm or glm."""

import numpy as np
import pandas as pd
import pytest

from rflex import AIC, BIC, Gamma, binomial, coef, confint, fitted, gaussian, glm, inverse_gaussian, lm, quasipoisson

pytestmark = pytest.mark.filterwarnings("ignore:non-integer")
RNG = np.random.default_rng(1)
DATA = pd.DataFrame({"x": RNG.uniform(0, 3, 200), "g": RNG.choice(list("abc"), 200), "w": RNG.uniform(0.5, 2, 200)})
DATA["y"] = np.exp(DATA.x / 2 + RNG.normal(0, 0.3, 200))
DATA["yes"] = 1.0 * (DATA.x + RNG.normal(size=200) > 1.5)


@pytest.mark.parametrize("family", [gaussian, Gamma, Gamma("identity"), inverse_gaussian("log")])
def test_rows_without_weight_count_for_nothing(family):
    table = pd.concat([DATA, DATA.assign(x=40 * DATA.x - 60, w=0.0)], ignore_index=True)
    fit, right = (glm("y ~ x", rows, family=family, weights="w") for rows in (table, DATA))
    for measure in (coef, AIC, BIC, confint):
        np.testing.assert_allclose(measure(fit), measure(right))


def test_rows_without_trials_count_for_nothing():
    table = DATA.assign(no=1 - DATA.yes)
    padded = pd.concat([table, table.assign(yes=0.0, no=0.0)], ignore_index=True)
    fit, right = (glm("cbind(yes, no) ~ x", rows, family=binomial) for rows in (padded, table))
    assert BIC(fit) == pytest.approx(BIC(right))


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1e3, 1e6])
@pytest.mark.parametrize(("formula", "family"), [("yes ~ x", binomial), ("y ~ x", Gamma("log"))])
def test_the_unit_of_the_weights_changes_nothing(formula, family, unit):
    fit, right = (glm(formula, DATA, family=family, weights=DATA.w * factor) for factor in (unit, 1))
    np.testing.assert_allclose(coef(fit), coef(right), atol=1e-3)


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1e9])
@pytest.mark.parametrize("family", [gaussian("log"), quasipoisson, inverse_gaussian("log")])
def test_the_unit_of_the_response_changes_nothing(family, unit):
    fit, right = (glm("y ~ x", DATA.assign(y=DATA.y * factor), family=family) for factor in (unit, 1))
    np.testing.assert_allclose(fitted(fit) / unit, fitted(right), rtol=1e-3)


@pytest.mark.parametrize(
    ("terms", "origin", "unit"),
    [("x", 1.7e9, 20), ("x * g", 1.7e9, 20), ("0 + g + x", 1.7e9, 20), ("x + I(x^2) + I(x^3)", 2010, 4)],
)
def test_a_column_far_from_zero_is_not_aliased(terms, origin, unit):
    fit = lm(f"y ~ {terms}", DATA.assign(x=origin + unit * DATA.x))
    np.testing.assert_allclose(fitted(fit), fitted(lm(f"y ~ {terms}", DATA)), atol=1e-4)


def test_a_copy_of_such_a_column_still_is():
    fit = lm("y ~ x + I(x / 60 + 7)", DATA.assign(x=1.7e9 + 20 * DATA.x))
    assert coef(fit).isna().tolist() == [False, False, True]


@pytest.mark.parametrize("family", [gaussian, binomial, quasipoisson])
def test_a_small_difference_of_large_columns_is_aliased(family):
    table = DATA.assign(start=1.7e9 + 1e7 * DATA.w, end=lambda d: d.start + d.x)
    fit, right = (glm(f"yes ~ start + end{more}", table, family=family) for more in (" + x", ""))
    assert np.isnan(coef(fit)["x"])
    np.testing.assert_allclose(fitted(fit), fitted(right))


def test_a_level_is_aliased_however_heavy_the_others_are():
    table = DATA.assign(is_a=1.0 * (DATA.g == "a"), w=np.where(DATA.g == "a", 1, 1e12))
    assert np.isnan(coef(glm("y ~ x + g + is_a", table, family=Gamma, weights="w"))["is_a"])


@pytest.mark.parametrize("fitter", [lm, glm])
def test_cp_does_not_count_rows_without_weight(fitter):
    d = DATA.assign(w=DATA.w * (DATA.index % 3))

    def criteria(rows):
        small, large = (fitter(formula, rows, weights="w") for formula in ("y ~ x", "y ~ x + g"))
        return [*small.anova(large, test="Cp")["Cp"], *(large.anova(test="Cp")["Cp"] if fitter is glm else [])]

    assert criteria(d) == pytest.approx(criteria(d[d.w > 0]))
