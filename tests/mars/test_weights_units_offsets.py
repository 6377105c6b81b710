"""Rows without weight, units, origins and offsets must not change a model."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rflex import earth, hatvalues, nobs, predict, set_seed, summary

FOLDS = {"nfold": 3, "ncross": 3}


def frame(n=200):
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"x": rng.uniform(0, 3, n), "z": rng.normal(size=n), "w": rng.uniform(0.5, 2, n)})
    d["y"] = np.sin(2 * d.x) + d.z / 2 + d.x * d.z / 2 + rng.normal(0, 0.3, n)
    return d.assign(o=rng.normal(0, 5, n), k=rng.poisson(np.exp(d.y / 3)), m=rng.poisson(2, n) + 1, equal=3.0)


def fit(formula, d, **options):
    set_seed(1)
    return earth(formula, d, **options)


@pytest.mark.parametrize("weights", ["w", "equal"])
@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("y", {"degree": 2}),
        ("y", {"pmethod": "cv", "nfold": 3}),
        ("y", {"varmod_method": "lm", **FOLDS}),
        ("k", {"glm": {"family": "poisson"}, "nfold": 3}),
    ],
)
def test_rows_without_weight_count_for_nothing(weights, response, options):
    d = frame()
    used = d.index % 3 > 0
    d.loc[~used, [weights, "y", "x"]] = 0, 1e3, 50
    whole, part = (fit(f"{response} ~ x + z", rows, weights=weights, **options) for rows in (d, d[used]))
    assert_allclose([whole.gcv, whole.grsq, nobs(whole)], [part.gcv, part.grsq, used.sum()])
    assert_allclose(predict(whole), predict(part, d))
    assert_allclose(hatvalues(whole)[used], hatvalues(part))
    assert str(summary(whole)).split("Number of terms")[1] == str(summary(part)).split("Number of terms")[1]


def test_binomial_rows_without_trials_count_for_nothing():
    d = frame()
    d.loc[:79, ["k", "m"]] = 0
    whole, part = (fit("cbind(k, m) ~ x + z", rows, glm={"family": "binomial"}, nfold=3) for rows in (d, d[80:]))
    assert_allclose(whole.glm_stats, part.glm_stats)
    assert_allclose(whole.cv_deviance_tab, part.cv_deviance_tab)
    assert_allclose(summary(whole, newdata=d).newrsq, summary(whole, newdata=d[80:]).newrsq)


@pytest.mark.parametrize("options", [{}, {"weights": "w"}, {"linpreds": True}, {"pmethod": "exhaustive"}])
@pytest.mark.parametrize(
    ("name", "scale", "origin"), [("x", 1e-6, 0), ("z", 1e-3, 0), ("x", 1, 1.7e9), ("x", 1e9, 1.7e18), ("w", 1e-6, 0)]
)
def test_units_and_origins_change_nothing(options, name, scale, origin):
    d = frame()
    moved = d.assign(**{name: d[name] * scale + origin})
    got, want = (fit("y ~ x + z", rows, **options) for rows in (moved, d))
    assert_allclose(predict(got, moved), predict(want), atol=1e-5)
    assert_allclose(got.grsq, want.grsq, rtol=1e-6)
    assert got.dirs.index.is_unique


def test_folds_and_intervals_use_the_offset():
    d, options = frame(), {"varmod_method": "const", "keepxy": True, **FOLDS}
    got, want = fit("I(y + o) ~ x + z + offset(o)", d, **options), fit("y ~ x + z", d, **options)
    for name in ("cv_rsq_tab", "cv_maxerr_tab", "cv_oof_rsq_tab"):
        assert_allclose(getattr(got, name), getattr(want, name))
    assert_allclose(got.cv_oof_fit_tab.sub(d.o, axis=0), want.cv_oof_fit_tab)
    assert_allclose(predict(got, d, interval="se"), predict(want, d, interval="se"))
    assert_allclose(got.cv_list[0].residuals, want.cv_list[0].residuals, atol=1e-9)


def test_the_glm_of_a_fold_uses_the_offset():
    d, formula = frame(), "k ~ x + z + offset(log(m))"
    model = fit(formula, d, glm={"family": "poisson"}, nfold=3)
    is_out = (model.cv_groups.fold == 1).to_numpy()
    expected = predict(fit(formula, d[~is_out], glm={"family": "poisson"}), d[is_out], type="response")
    assert_allclose(model.cv_cor_tab.iloc[0, 0], np.corrcoef(d.k[is_out], expected)[0, 1])


@pytest.mark.parametrize("lower", [1, -3])
def test_the_folds_classify_alike_however_two_classes_are_numbered(lower):
    d = frame().assign(c=lambda rows: 1 * (rows.y > 0))
    plain, moved = (fit("c ~ x + z", d.assign(c=d.c + shift), nfold=3, stratify=False) for shift in (0, lower))
    assert 0.6 < plain.cv_class_rate_tab.iloc[-1, -1] < 0.95
    assert_allclose(moved.cv_class_rate_tab, plain.cv_class_rate_tab)


def test_the_response_of_new_rows_is_on_the_scale_of_the_fit():
    d = frame()
    plain, scaled = (summary(earth(f"{y} ~ x + z", d), newdata=d[d.y > 0]).newrsq for y in ("y", "scale(y)"))
    assert scaled == pytest.approx(plain)


def test_new_rows_of_an_unknown_class_are_not_scored():
    d = frame().assign(c=lambda rows: np.where(rows.y > 0, "high", "low"))
    with pytest.raises(ValueError, match="'c'.*other"):
        summary(earth("c ~ x + z", d), newdata=d.assign(c=d.c.where(d.x > 1, "other")))
    with pytest.raises(ValueError, match="missing"):
        summary(earth("y ~ x + z", d), newdata=d.assign(y=d.y.where(d.x > 1)))


@pytest.mark.parametrize("response", ["rare_event", "rare_class", "unused_level"])
def test_a_fold_with_a_constant_response_does_not_leave_the_intercept_alone(response):
    d = frame()
    halves = np.where(d.x > 1.5, "high", "low")
    d["rare_event"] = 1 * (d.x.rank() > 196)
    d["rare_class"] = np.where(d.index < 3, "rare", halves)
    d["unused_level"] = pd.Categorical(halves, ["high", "low", "unused"])
    assert fit(f"{response} ~ x + z", d, pmethod="cv", nfold=10).rsq > 0.7


def test_a_single_held_out_row_is_scored_by_the_variance_of_the_others():
    d = frame(40)
    model = fit("y ~ x + z", d, pmethod="cv", nfold=40)
    is_out = (model.cv_groups.fold == 1).to_numpy()
    rest = earth("y ~ x + z", d[~is_out])
    error = (d.y[is_out] - predict(rest, d[is_out])).item()
    assert_allclose(model.cv_oof_rsq_tab.iloc[0, len(rest.selected_terms) - 1], 1 - error**2 / d.y[~is_out].var(ddof=0))
    assert model.rsq > 0.7


@pytest.mark.parametrize("nprune", [None, 1])
@pytest.mark.parametrize(("left", "family"), [("k", "poisson"), ("cbind(k, m)", "binomial")])
def test_a_predictor_named_response_stays_a_predictor_in_glm_list(left, family, nprune):
    d = frame().rename(columns={"z": "response"})
    model = earth(f"{left} ~ x + response", d, glm={"family": family}, linpreds="response", nprune=nprune, weights="m")
    assert ("response" in model.bx) == (nprune is None)
    assert_allclose(model.glm_list[0].coefficients, model.glm_coefficients)


def test_an_offset_of_several_columns_must_suit_the_model():
    with pytest.raises(ValueError, match="offset has 2 columns and the response has 1"):
        earth("y ~ x + offset(cbind(o, z))", frame())
    with pytest.raises(ValueError, match="glm= takes an offset of one column"):
        earth("cbind(k, m) ~ x + offset(cbind(o, z))", frame(), glm={"family": "poisson"})


@pytest.mark.parametrize("scales", [{"x": 1e100}, {"x": 1e45, "z": 1e45}, {"w": 1e200}])
def test_huge_units_do_not_overflow_the_search(scales):
    d, options = frame(), {"degree": 2, "weights": "w" if "w" in scales else None}
    moved = d.assign(**{name: d[name] * scale for name, scale in scales.items()})
    assert_allclose(predict(earth("y ~ x + z", moved, **options)), predict(earth("y ~ x + z", d, **options)), atol=1e-9)


@pytest.mark.parametrize("scale", [1e-100, 1e100])
def test_products_that_cannot_be_squared_are_refused(scale):
    d = frame()
    with pytest.raises(ValueError, match="products of the predictors.*rescale"):
        earth("y ~ x + z", d.assign(x=d.x * scale, z=d.z * scale), degree=2)
