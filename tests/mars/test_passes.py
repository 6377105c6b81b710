"""The two passes against brute force, and what must not change a model."""

import itertools

import numpy as np
import pandas as pd
import pytest

from rflex import data, earth, predict, set_seed
from rflex.mars import _parents, validation

OZONE = data("ozone")


def simulated(seed, n=150, p=4):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, p)), columns=[f"x{j + 1}" for j in range(p)])
    frame["x2"] = frame.x2.round(1)
    return frame.assign(y=np.abs(frame.x1) + frame.x2 * np.maximum(frame.x3, 0) + rng.normal(0, 0.3, n))


def rss_of(columns, y, weights=1.0):
    root = np.sqrt(weights) * np.ones(len(y))
    x, y = np.asarray(columns) * root[:, None], np.asarray(y) * root
    return ((y - x @ np.linalg.lstsq(x, y, rcond=None)[0]) ** 2).sum()


def all_terms(fit):
    return fit.model_matrix(which_terms=range(1, len(fit.dirs) + 1)).to_numpy()


def assert_same_terms(one, other):
    pd.testing.assert_frame_equal(one.cuts, other.cuts)
    assert one.selected_terms.tolist() == other.selected_terms.tolist()


@pytest.mark.parametrize("seed", range(4))
def test_with_weights_each_step_takes_the_best_of_all_knots(seed):
    d, weights = simulated(seed, n=40, p=3), np.random.default_rng(seed).uniform(0.5, 2, 40)
    options = {"weights": weights, "minspan": 1, "endspan": 1, "thresh": 0, "pmethod": "none"}
    before, after = earth("y ~ .", d, nk=3, **options), earth("y ~ .", d, nk=5, **options)
    candidates = [
        rss_of(np.column_stack([before.bx, d[name], np.maximum(d[name] - knot, 0)]), d.y, weights)
        for name in ("x1", "x2", "x3")
        for knot in np.sort(d[name])[1:-1]
    ]
    assert after.rss == pytest.approx(min(candidates), rel=1e-10)


@pytest.mark.parametrize("pmethod", ["backward", "forward", "seqrep", "exhaustive"])
@pytest.mark.parametrize("seed", range(3))
def test_the_pruning_table_holds_the_rss_of_its_subsets(pmethod, seed):
    d = simulated(seed)
    fit = earth("y ~ .", d, degree=2, pmethod=pmethod)
    columns = all_terms(fit)
    direct = [rss_of(columns[:, row[row > 0] - 1], d.y) for row in fit.prune_terms]
    np.testing.assert_allclose(fit.rss_per_subset, direct, rtol=1e-10)
    assert fit.gcv == pytest.approx(fit.gcv_per_subset.min())
    assert (fit.residuals**2).sum() == pytest.approx(fit.rss)
    assert fit.leverages.sum() == pytest.approx(len(fit.selected_terms))


@pytest.mark.parametrize("seed", range(3))
def test_exhaustive_pruning_finds_the_best_subsets(seed):
    d = simulated(seed, n=60)
    fit = earth("y ~ .", d, degree=2, nk=11, thresh=0, pmethod="exhaustive")
    columns = all_terms(fit)
    for size, rss in enumerate(fit.rss_per_subset):
        subsets = itertools.combinations(range(1, columns.shape[1]), size)
        assert rss == pytest.approx(min(rss_of(columns[:, [0, *subset]], d.y) for subset in subsets), rel=1e-10)


def test_threads_do_not_change_a_bit(monkeypatch):
    def fit(n_jobs):
        set_seed(1)
        return earth("upo3 ~ .", OZONE, degree=2, nfold=3, n_jobs=n_jobs)

    alone = fit(1)
    monkeypatch.setattr(_parents, "THREADED_WORK", 1)
    monkeypatch.setattr(validation, "THREADED_SIZE", 1)
    together = fit(None)
    assert alone.coefficients.equals(together.coefficients)
    assert alone.cv_rsq_tab.equals(together.cv_rsq_tab)


@pytest.mark.parametrize("budget", [0, 60_000])
def test_a_small_cache_gives_the_same_model(monkeypatch, budget):
    options = {"degree": 3, "nk": 41, "fast_k": 8}
    roomy = earth("upo3 ~ .", OZONE, **options)
    monkeypatch.setattr(_parents, "cache_budget", lambda *_: budget)
    assert_same_terms(roomy, earth("upo3 ~ .", OZONE, **options))


def test_predictors_in_large_units_give_the_same_terms():
    d = simulated(1, n=500)
    plain, large = (earth("y ~ .", d.assign(x3=d.x3 * unit + 50 * unit), degree=2) for unit in (1, 2.0**25))
    assert (plain.dirs.to_numpy() == large.dirs.to_numpy()).all()
    np.testing.assert_allclose(plain.fitted_values, large.fitted_values, atol=1e-9)


@pytest.mark.parametrize("formula", ["y ~ x1 + x2 + x3", "cbind(y, z) ~ x1 + x2 + x3"])
def test_a_response_in_tiny_units_is_not_taken_for_a_constant(formula):
    d = simulated(2).assign(z=lambda frame: frame.y + frame.x4)
    plain, tiny = earth(formula, d), earth(formula, d.assign(y=d.y * 1e-9, z=d.z * 1e-9))
    assert_same_terms(plain, tiny)
    assert tiny.rsq == pytest.approx(plain.rsq)


def test_tiny_weights_are_not_taken_for_equal_ones():
    d, weights = simulated(3), np.random.default_rng(3).uniform(1, 9, 150) * 1e-10
    fit = earth("y ~ .", d, weights=weights)
    assert fit.rss == pytest.approx(rss_of(fit.bx, d.y, weights), rel=1e-9)
    assert fit.rsq > 0.3
    assert earth("y ~ .", d, weights=np.full(150, 3.0)).weights is None


def test_values_equal_but_for_rounding_get_no_hinge_between_them():
    d = simulated(4)
    d["x1"] = np.where(d.x4 > 0, 0.1 + 0.2, 0.3)
    d["y"] += 5 * (d.x4 > 0)
    for weights in (None, np.linspace(1, 2, len(d))):
        fit = earth("y ~ x1 + x2", d, degree=2, weights=weights, minspan=1)
        assert not fit.dirs.x1.any()


def test_of_two_equal_columns_the_first_is_used_and_a_constant_never():
    trees = data("trees")
    fit = earth("Volume ~ one + Girth + twin", trees.assign(one=1.0, twin=trees.Girth))
    assert fit.dirs.any().to_dict() == {"one": False, "Girth": True, "twin": False}


def test_allowed_sees_what_r_shows_it():
    calls = []

    def allowed(degree, pred, parents, namesx, first):
        calls.append((degree, np.count_nonzero(parents), first))
        return degree < 2 or (namesx[pred - 1] != "sbtp" and not parents[namesx.index("sbtp")])

    fit = earth("upo3 ~ .", OZONE, degree=2, allowed=allowed)
    interactions = fit.dirs[(fit.dirs != 0).sum(axis=1) == 2]
    assert len(interactions)
    assert not interactions.sbtp.any()
    assert [first for *_, first in calls] == [True] + [False] * (len(calls) - 1)
    assert all(degree == factors + 1 for degree, factors, _ in calls)
    assert_same_terms(
        earth("upo3 ~ .", OZONE, degree=2, allowed=lambda d, p, b: True), earth("upo3 ~ .", OZONE, degree=2)
    )


def test_many_rows_are_predicted_in_blocks():
    fit = earth("upo3 ~ .", OZONE, degree=2)
    many = OZONE.iloc[np.arange(40_000) % 330]
    np.testing.assert_array_equal(predict(fit, many), np.resize(fit.fitted_values.to_numpy(), 40_000))
    np.testing.assert_array_equal(fit.model_matrix(many)[-5:], fit.model_matrix(many[-5:]))


def test_more_even_knots_than_rows_are_every_row():
    assert_same_terms(earth("upo3 ~ .", OZONE, minspan=-(2**63)), earth("upo3 ~ .", OZONE, minspan=-329))
