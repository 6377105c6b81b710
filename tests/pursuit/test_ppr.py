import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st
from rflex.pursuit._projections import singleton_order

from rflex import data, fitted, na_exclude, plot, ppr, predict, residuals, summary, update
from rflex.numerics.kernels import LEVELS, load_kernel

METHODS = ["supsmu", "spline", "gcvspline"]


def ridge_data(n=120, seed=1):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    return d.assign(y=np.tanh(0.6 * d.a + 0.8 * d.b) + rng.normal(0, 0.05, n), w=rng.uniform(0.5, 2, n))


@pytest.mark.parametrize("method", METHODS)
def test_finds_a_ridge(method):
    fit = ppr("y ~ a + b + c", ridge_data(), nterms=1, sm_method=method)
    np.testing.assert_allclose(fit.alpha, [0.6, 0.8, 0], atol=0.03)


@given(st.integers(0, 999), st.sampled_from(METHODS), st.integers(0, 3), st.booleans())
def test_components_agree(seed, method, optlevel, two_responses):
    d = ridge_data(40, seed)
    formula = f"{'cbind(y, a * c)' if two_responses else 'y'} ~ a + b + c"
    fit = ppr(formula, d, weights="w", nterms=2, sm_method=method, optlevel=optlevel)
    np.testing.assert_allclose((fit.alpha**2).sum(), 1)
    np.testing.assert_array_equal(predict(fit, d), fitted(fit))
    np.testing.assert_allclose(np.average(residuals(fit), axis=0, weights=d.w), 0, atol=1e-10)
    assert np.sum(np.average(residuals(fit) ** 2, axis=0, weights=d.w)) < fit.ys**2


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("weights", [None, "w"])
def test_every_build_gives_the_same_bits(monkeypatch, method, weights):
    directions = []
    for level in LEVELS:
        monkeypatch.setenv("RFLEX_VECTORS", level)
        load_kernel.cache_clear()
        fit = ppr("y ~ a + b + c", ridge_data(), weights=weights, nterms=2, max_terms=4, sm_method=method)
        directions.append(fit.alpha.to_numpy().tolist())
    load_kernel.cache_clear()
    assert directions[0] == directions[1] == directions[2]


@given(st.lists(st.integers(0, 6), min_size=1, max_size=80))
def test_singleton_sorts(values):
    order = singleton_order(values)
    assert sorted(order) == list(range(len(values)))
    assert [values[i] for i in order] == sorted(values)


def test_x_and_y_match_the_formula_and_predict_by_name():
    d = ridge_data()
    by_formula, by_table = ppr("y ~ a + b + c", d, nterms=2), ppr(d[["a", "b", "c"]], d.y, nterms=2)
    pd.testing.assert_frame_equal(by_table.alpha, by_formula.alpha)
    pd.testing.assert_series_equal(predict(by_table, d[["y", "c", "b", "a"]]), fitted(by_formula))
    assert update(by_table, nterms=1).alpha.index.tolist() == ["a", "b", "c"]


def test_new_rows():
    d = ridge_data()
    fit = ppr("y ~ a + b + c", d, nterms=1)
    far = predict(fit, {"a": [50, 500, np.nan], "b": [50, 500, 1], "c": [0, 0, 0]})
    assert far[0] == far[1] == fitted(fit).iloc[np.argmax(d[["a", "b", "c"]] @ fit.alpha)]
    assert np.isnan(far[2])
    assert predict(fit, d[:0]).empty
    many = pd.concat([d] * 400, ignore_index=True)
    np.testing.assert_array_equal(predict(fit, many), np.tile(fitted(fit), 400))


def test_missing_rows_are_padded():
    air = data("airquality")
    fit = ppr("cbind(Ozone, Solar.R) ~ Wind + Temp", air, nterms=1, na_action=na_exclude, model=True)
    assert residuals(fit).isna().any(axis=1).equals(air.isna().any(axis=1))
    assert len(fit.model) == len(fit.residuals) == 111


def test_a_saved_fit_is_whole_and_independent_of_its_data():
    d = ridge_data()
    fit = ppr("y ~ a + b + c", d, nterms=2, sm_method="spline")
    before, new = residuals(fit), d.copy()
    d.loc[:, "y"] = 0.0
    loaded = pickle.loads(pickle.dumps(fit))
    assert str(summary(loaded)) == str(summary(fit))
    assert residuals(loaded).equals(before)
    assert predict(loaded, new).equals(fitted(fit))
    assert summary(fit).alpha.equals(fit.alpha)


def test_an_altered_fit_is_refused():
    d = ridge_data()
    fit = ppr("y ~ a + b + c", d, nterms=1)
    ridges = replace(fit.state.ridges, directions=fit.state.ridges.directions[:, :2].copy())
    fit = type(fit)(replace(fit.state, ridges=ridges))
    with pytest.raises(ValueError, match="altered"):
        predict(fit, d)


def test_terms_that_gain_nothing_are_zeros():
    with pytest.warns(UserWarning, match="of 50 terms"):
        fit = ppr("y ~ a + b", ridge_data(), nterms=50, span=1)
    assert fit.alpha.shape == (2, 50)
    assert fit.beta["term 50"] == fit.gofn[-1] == 0


@pytest.mark.parametrize("value", [0.0, 0.1, 3.0])
def test_a_constant_response_is_fitted(value):
    d = ridge_data().assign(y=value)
    np.testing.assert_allclose(predict(ppr("y ~ a + b", d, nterms=1), d), value)


def test_no_predictors_give_the_mean():
    d = ridge_data()
    np.testing.assert_allclose(predict(ppr("y ~ 1", d, nterms=1), d), d.y.mean())


def test_a_design_without_a_linear_trend():
    x = np.arange(-8.0, 9)
    assert np.corrcoef(fitted(ppr(x, x**2, nterms=1)), x**2)[0, 1] > 0.99


@pytest.mark.parametrize(
    ("formula", "arguments", "error", "cause"),
    [
        ("y ~ a", {"nterms": None}, TypeError, "nterms"),
        ("y ~ a", {"nterms": 0}, ValueError, "nterms"),
        ("y ~ a", {"nterms": 1.5}, ValueError, "nterms"),
        ("y ~ a", {"nterms": 3, "max_terms": 2}, ValueError, "max_terms"),
        ("y ~ a", {"max_terms": 2, "optlevel": 0}, ValueError, "optlevel"),
        ("y ~ a", {"max_terms": 10**12}, MemoryError, "max_terms"),
        ("y ~ a", {"span": 1.5}, ValueError, "span"),
        ("y ~ a", {"weights": "a"}, ValueError, "negative"),
        ("y ~ a", {"ww": [1, 2]}, ValueError, "ww"),
        ("y ~ a", {"ww": [-1]}, ValueError, "ww"),
        ("y ~ a", {"trace": True}, NotImplementedError, "trace"),
        ("y ~ a", {"max_term": 2}, TypeError, "max_terms"),
        ("y ~ a + offset(b)", {}, ValueError, "offset"),
        ("y ~ I(a * 1e90) + I(b * 1e90)", {}, ValueError, "rescale"),
        ("y > 0 ~ a", {}, TypeError, "numeric"),
        ("y ~ I(0 * a) + I(0 * b + 1)", {}, ValueError, "no predictor varies"),
        ("y ~ a + b", {"subset": [0, 1]}, ValueError, "too few rows"),
        ("y ~ a + b", {"subset": range(5), "sm_method": "spline"}, ValueError, "supsmu"),
        ("y ~ pmax(a, 0)", {"sm_method": "gcvspline"}, ValueError, "spline failed"),
        ("y ~ I(ifelse(a > 0, a, NA))", {"na_action": "na.pass"}, ValueError, "missing"),
    ],
)
def test_refusals(formula, arguments, error, cause):
    with pytest.raises(error, match=cause):
        ppr(formula, ridge_data(), **{"nterms": 1} | arguments)


def test_refusals_of_x_and_y():
    d = ridge_data()
    with pytest.raises(ValueError, match="120 rows but y has 5"):
        ppr(d[["a"]], d.y[:5], nterms=1)
    with pytest.raises(ValueError, match="'b' has"):
        ppr(d[["a", "b"]].assign(b=d.b.where(d.b > 0)), d.y, nterms=1)
    with pytest.raises(TypeError, match="'g' is not"):
        ppr(d[["a"]].assign(g=np.where(d.b > 0, "p", "q")), d.y, nterms=1)
    with pytest.raises(TypeError, match="both x and y"):
        ppr(d[["a"]], nterms=1)


def test_plot_draws_each_ridge_function():
    d = ridge_data()
    fit = ppr("y ~ a + b + c", d, nterms=2)
    axes = plot(fit, col="red")
    z, f = axes[1].lines[0].get_data()
    np.testing.assert_allclose(z, np.sort(d[["a", "b", "c"]] @ fit.alpha["term 2"]))
    assert f.std() == pytest.approx(1)
    assert axes[0].get_title().endswith(f"= {fit.beta['term 1']:.3g}")
    assert plot(fit, main="mine")[0].get_title() == "mine"


def test_a_later_term_on_which_the_spline_fails_leaves_the_earlier_ones():
    d = pd.DataFrame(np.random.default_rng(22).integers(0, 4, size=(20, 4)), columns=["y", "a", "b", "c"])
    with pytest.warns(UserWarning, match="stopped at 2 of 3"):
        fit = ppr("y ~ .", d, nterms=3, sm_method="gcvspline")
    assert np.square(residuals(fit)).sum() == pytest.approx(fit.gof)
    assert fit.gof < np.square(d.y - d.y.mean()).sum()
    np.testing.assert_allclose(predict(fit, d), fitted(fit), atol=1e-9)
