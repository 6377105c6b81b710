"""Rows without weight, and the units and origins of the data, change no multinom, and spoil no nnet."""

import numpy as np
import pandas as pd
import pytest

from rflex import anova, coef, data, fitted, multinom, nnet, predict, residuals, set_seed, summary

RNG = np.random.default_rng(2)
DATA = pd.DataFrame({"x": RNG.uniform(0, 3, 300), "z": RNG.normal(size=300), "w": 1.0})
DATA["y"] = np.sin(2 * DATA.x) + DATA.x + DATA.z / 2 + RNG.normal(0, 0.3, 300)
DATA["g"] = pd.qcut(DATA.y + RNG.normal(size=300), 3, labels=False)
DATA[["a", "b", "c"]] = np.maximum(np.eye(3)[DATA.g], RNG.random((300, 3)) < 0.1)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("origin", "unit"), [(2010, 3), (1.7e9, 1e6), (1.7e9, 20), (0, 1e6), (0, 1e-6)])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("g ~ x + z", {}),
        ("a ~ x + z + offset(z)", {}),
        ("cbind(a, b, c) ~ x + z", {}),
        ("cbind(a, b, c) ~ x + z", {"censored": True}),
    ],
)
def test_multinom_in_any_unit_of_a_predictor(formula, options, origin, unit):
    fit, right = (multinom(formula, d, trace=False, **options) for d in (DATA.assign(x=origin + unit * DATA.x), DATA))
    assert fit.deviance == pytest.approx(right.deviance, rel=1e-4)
    np.testing.assert_allclose(coef(fit)["x"] * unit, coef(right)["x"], rtol=0.01)
    np.testing.assert_allclose(summary(fit).standard_errors["x"] * unit, summary(right).standard_errors["x"], rtol=0.01)


@pytest.mark.parametrize("unit", [1e-12, 1e-6, 1e6])
def test_multinom_in_any_unit_of_the_weights(unit):
    fit, right = (multinom("g ~ x + z", DATA, weights=DATA.w * u, decay=0.1 * u, trace=False) for u in (unit, 1))
    np.testing.assert_allclose(coef(fit), coef(right), rtol=0.01)
    assert fit.deviance / unit == pytest.approx(right.deviance, rel=1e-4)


def test_multinom_ignores_rows_without_counts():
    padded = pd.concat([DATA, DATA.assign(a=0.0, b=0.0, c=0.0)], ignore_index=True)
    tables = [
        anova(*(multinom(f"cbind(a, b, c) ~ {terms}", d, trace=False) for terms in ("x", "x + z")))
        for d in (padded, DATA)
    ]
    pd.testing.assert_frame_equal(*tables)


def test_multinom_of_iris_is_rs():
    with pytest.warns(UserWarning, match="separated"):
        shown = summary(multinom("Species ~ .", data("iris"), trace=False))
    assert shown.deviance == pytest.approx(11.89973, rel=1e-3)
    assert shown.standard_errors.iloc[0, 0] == pytest.approx(34.97116, rel=0.01)


def network(table):
    set_seed(1)
    return nnet("y ~ x + z", table, weights="w", size=4, linout=True, trace=False)


@pytest.mark.parametrize(("origin", "unit", "weight"), [(0, 1e6, 1), (0, 1e-6, 1), (1e6, 1, 1), (0, 1, 1e-9)])
def test_nnet_finds_the_signal_in_any_unit(origin, unit, weight):
    table = DATA.assign(y=origin + unit * DATA.y, w=weight)
    fit = network(table)
    assert residuals(fit).std() / unit < 0.33
    assert fit.value == pytest.approx(weight * (residuals(fit) ** 2).sum(), rel=1e-6, abs=0)
    np.testing.assert_allclose(predict(fit, table), fitted(fit))


def test_nnet_keeps_rs_trace_where_rs_fit_is_as_good(capsys):
    table, options = DATA.assign(y=10 + DATA.y / 30), {"size": 0, "skip": True, "linout": True}
    set_seed(1)
    start = nnet("y ~ x + z", table, maxit=0, trace=False, **options).wts
    # Given starting weights, the response is never standardised.
    plain = nnet("y ~ x + z", table, Wts=start, **options)
    trace = capsys.readouterr().out
    set_seed(1)
    np.testing.assert_array_equal(nnet("y ~ x + z", table, **options).wts, plain.wts)
    assert capsys.readouterr().out == trace
