"""Eliminating large random effects changes no result."""

import tracemalloc
import warnings

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import rflex
from rflex.additive.inference import significance
from rflex.additive.setup import elimination
from rflex.additive.smooths import structured

SMOOTH = "s(x, k=6, bs='cr')"
RE = f"{SMOOTH} + s(g, bs='re')"


def grouped(n=500, levels=25, seed=1):
    rng = np.random.default_rng(seed)
    g, h = rng.permutation(n) % levels, rng.integers(0, 6, n)
    d = pd.DataFrame({"x": rng.random(n), "z": rng.random(n), "g": pd.Categorical(g), "h": pd.Categorical(h)})
    d["k"], d["w"], d["of_g"] = pd.Categorical(rng.integers(0, 2, n)), rng.integers(0, 4, n), rng.random(levels)[g]
    effects = rng.normal(0, 0.4, (3, levels))[:, g]
    eta = np.sin(5 * d.x) + effects[0] + effects[1] * 2 * d.z + effects[2] * np.sin(6 * d.z) + h % 3 / 3
    d["y"], d["count"] = eta + rng.normal(0, 0.5, n), rng.poisson(np.exp(eta + rng.normal(0, 0.4, n)))
    d["positive"], d["year"] = rng.gamma(5, np.exp(eta) / 5), 1e5 + d.z
    return d


DATA = grouped()
CASES = {
    "GCV": ("gam", f"y ~ {RE}", {}),
    "REML": ("gam", f"y ~ of_g + s(g, bs='re') + {SMOOTH}", {"method": "REML", "weights": "w"}),
    "ML, slopes": ("gam", f"y ~ {RE} + s(z, g, bs='re')", {"method": "ML"}),
    "crossed": ("gam", f"y ~ s(h, bs='re') + {RE}", {"method": "REML", "select": True}),
    "curves": ("gam", f"y ~ {SMOOTH} + s(z, g, bs='fs', k=4)", {"method": "REML"}),
    "cells": ("gam", f"y ~ {RE} + s(k, g, bs='re')", {"method": "REML"}),
    "by": ("gam", f"y ~ {SMOOTH} + s(g, bs='re', by=k) + s(g, bs='re', by=z)", {"method": "REML"}),
    "given sp": ("gam", f"y ~ {RE}", {"sp": [0, 2]}),
    "far origin": ("gam", f"y ~ year + {RE}", {"method": "REML"}),
    "UBRE": ("gam", f"count ~ {RE}", {"family": "poisson"}),
    "Poisson": ("gam", f"count ~ {RE} + s(z, g, bs='re')", {"family": "poisson", "method": "REML"}),
    "nb": ("gam", f"count ~ {RE}", {"family": "nb", "method": "ML"}),
    "Gamma": ("gam", f"positive ~ {RE}", {"family": rflex.Gamma(link="log"), "method": "P-REML"}),
    "bam": ("bam", f"count ~ {RE}", {"family": "poisson", "chunk_size": 200}),
    "discrete": ("bam", "count ~ s(x, k=5) + s(z, g, bs='fs', k=4)", {"family": "poisson", "discrete": True}),
}


@pytest.fixture
def both(monkeypatch):
    def fit_both(function, formula, options):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "the model is rank deficient")
            whole = getattr(rflex, function)(formula, DATA, **options)
            monkeypatch.setattr(elimination, "LEAST_COLUMNS", 20)
            monkeypatch.setattr(elimination, "LEAST_RATIO", 0.1)
            return getattr(rflex, function)(formula, DATA, **options), whole

    return fit_both


def close(actual, wanted, tolerance=1e-6):
    wanted = np.asarray(wanted, float)
    assert_allclose(np.asarray(actual, float), wanted, rtol=tolerance, atol=tolerance * np.abs(wanted).max(initial=0))


@pytest.mark.parametrize("case", CASES)
def test_the_fit_is_that_of_the_whole_matrix(both, case):
    fit, whole = both(*CASES[case])
    assert fit.state.is_factored and not whole.state.is_factored
    for name in ("coefficients", "gcv_ubre", "edf", "edf1", "Vp", "Ve", "hat", "cmX", "iter", "aic"):
        close(getattr(fit, name), getattr(whole, name))
    close(rflex.AIC(fit), rflex.AIC(whole))
    close(rflex.vcov(fit, unconditional=True), rflex.vcov(whole, unconditional=True))
    for ours, theirs in zip(fit.summary().s_table.values.T, whole.summary().s_table.values.T):
        close(ours, theirs)
    for options in ({}, {"type": "terms"}, {"exclude": fit.smooth[-1].label}):
        ours, theirs = (rflex.predict(model, DATA[:40], se_fit=True, **options) for model in (fit, whole))
        close(ours["fit"], theirs["fit"])
        close(ours["se.fit"], theirs["se.fit"])


def test_an_aliased_column_changes_neither_the_fit_nor_the_test(both):
    fit, whole = both("gam", f"y ~ x + {RE}", {"sp": [3, 2]})
    assert fit.state.is_factored
    close(fit.coefficients, whole.coefficients)
    for model in (fit, whole):
        close(model.summary().s_table.iloc[1], rflex.gam(f"y ~ {RE}", DATA, sp=[3, 2]).summary().s_table.iloc[1])


def test_a_factor_that_is_fixed_too_has_nothing_left_to_test(both):
    fit, whole = both("gam", f"y ~ g + {RE}", {"method": "REML"})
    assert fit.state.is_factored
    assert_allclose(fit.summary().s_table.iloc[1, 1:3], whole.summary().s_table.iloc[1, 1:3], atol=1e-6)


@pytest.mark.parametrize("terms", ["s(g, bs='re')", "s(z, g, bs='fs', k=4)", "s(g, bs='re', by=k) + s(h, bs='re')"])
def test_a_large_fit_makes_both_corrections_for_the_choice_of_smoothness(monkeypatch, terms):
    d = grouped(800, 50 if "fs" in terms else 200)
    d["y"] = d.y / 3 + np.random.default_rng(2).normal(size=len(d))
    exact, large = (rflex.gam(f"y ~ {SMOOTH} + {terms}", d, method="REML") for _ in range(2))
    aic, errors = rflex.AIC(exact), np.sqrt(exact.Vc.diagonal())
    monkeypatch.setattr(structured, "FORMED_COLUMNS", 0)
    assert not isinstance(large.state.corrected_covariance, np.ndarray)
    assert abs(rflex.AIC(large) - aic) < 0.3
    assert_allclose(np.sqrt(large.Vc.diagonal()), errors, rtol=0.03)


def test_large_crossed_factors_of_like_size_are_refused():
    d = grouped(12_000, 6000).assign(h=pd.Categorical(np.arange(12_000) // 2))
    with pytest.raises(ValueError, match=r"12,000 coefficients of s\(g\), s\(h\) cannot be eliminated.*10,000"):
        rflex.gam(f"y ~ {RE} + s(h, bs='re')", d)


def test_a_fit_is_read_and_saved_alike(both, tmp_path):
    fit, whole = both(*CASES["crossed"])
    rflex.save_model(fit, tmp_path / "fit")
    new = DATA[:9].assign(g=pd.Categorical([0, 1, 99] * 3))

    def unseen(model):
        with pytest.warns(UserWarning, match="their random effects are 0"):
            return rflex.predict(model, new, se_fit=True)["se.fit"]

    def drawn(model):
        axes = rflex.plot(model, select=2, seWithMean=True, unconditional=True)
        plt.close("all")
        return np.concatenate([line.get_ydata() for line in axes.lines])

    readers = [
        unseen,
        lambda model: rflex.predict(model, DATA[:9], type="iterms", se_fit=True)["se.fit"],
        lambda model: rflex.predict(model, DATA[:9], type="lpmatrix"),
        lambda model: rflex.fitted_values(model, DATA[:9], exclude="s(g)").se,
        lambda model: rflex.smooth_estimates(model).se,
        lambda model: rflex.derivatives(model).se,
        lambda model: rflex.fitted_samples(model, 3, DATA[:9]),
        lambda model: rflex.gam_mh(model, 20, burn=5)["bs"],
        lambda model: rflex.vcov(model, sandwich=True),
        lambda model: model.smooth[-1].S[0],
        lambda model: model.R.T @ model.R,
        drawn,
        rflex.concurvity,
        rflex.pen_edf,
    ]
    for read in readers:
        rflex.set_seed(1)
        wanted = read(whole)
        for model in (fit, rflex.load_model(tmp_path / "fit")):
            rflex.set_seed(1)
            close(read(model), wanted)


@pytest.mark.parametrize("method", ["GCV.Cp", "REML"])
def test_four_moments_give_the_p_value(monkeypatch, method):
    d = grouped(1500, 300).assign(y=lambda d: d.y / 12 + np.random.default_rng(2).normal(size=len(d)))
    d = d[np.random.default_rng(3).random(len(d)) < 0.7]
    fit = rflex.gam(f"y ~ {RE}", d, method=method, sp=[-1, 50])
    exact = fit.summary().s_pv[1]
    monkeypatch.setattr(significance, "MOST_EIGENVALUES", 0)
    assert 1e-3 < exact < 0.999
    assert fit.summary().s_pv[1] == pytest.approx(exact, abs=5e-5)


@pytest.mark.parametrize("options", [{"optimizer": "efs"}, {"min_sp": [0.1, 0.1]}, {"sp": [1, 0]}])
def test_what_needs_the_whole_matrix_still_has_it(both, options):
    fit, whole = both("gam", f"y ~ {RE}", {"method": "REML"} | options)
    assert not fit.state.is_factored
    close(fit.fitted_values, whole.fitted_values)


def test_nothing_of_levels_by_levels_is_formed(tmp_path):
    d = grouped(24_000, 8000)
    tracemalloc.start()
    try:
        fit = rflex.gam(f"y ~ {RE}", d, method="REML")
        assert fit.summary().s_table["Ref.df"].iloc[1] == 7999
        rflex.predict(fit, d[:10], type="terms", se_fit=True), rflex.AIC(fit), rflex.smooth_estimates(fit)
        rflex.fitted_values(fit, d[:10], exclude="s(g)"), rflex.save_model(fit, tmp_path / "fit"), fit.smooth
        assert tracemalloc.get_traced_memory()[1] < 8000**2 * 8 / 5
    finally:
        tracemalloc.stop()
