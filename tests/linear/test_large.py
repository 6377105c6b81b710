"""Large data: factors as codes, cross-products in place of QR, and blocks of rows that come from elsewhere."""

import functools
import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from rflex import (
    add1,
    anova,
    binomial,
    confint,
    drop1,
    gaussian,
    glm,
    glm_nb,
    hatvalues,
    lm,
    predict,
    save_model,
    summary,
    vcov,
)
from rflex.design.coded import CodedMatrix
from rflex.families.family import Response
from rflex.linear.blocks import Block, Blocks, held_blocks
from rflex.linear.irls import score
from rflex.linear.points import Point
from rflex.linear.totals import lm_state, summed_state
from rflex.numerics.merging import add

N = 1500


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(1)
    g, h, x, z = rng.integers(12, size=N), rng.integers(5, size=N), rng.normal(size=N), rng.exponential(size=N)
    eta = np.sin(g) / 2 + h / 10 + x / 3
    trials = np.where(np.arange(N) < N / 2, 1, 4)
    successes = rng.binomial(trials, 1 / (1 + np.exp(-eta)))
    return pd.DataFrame({
        "g": pd.Categorical(g), "h": pd.Categorical(h), "o": pd.Categorical(h, ordered=True),
        "region": pd.Categorical(g // 2), "flag": rng.random(N) < 0.4, "x": x, "z": z, "stamp": 1.7e9 + 100 * z,
        "near": x + 1e-6 * rng.normal(size=N), "nearer": x + 1e-9 * rng.normal(size=N),
        "w": rng.exponential(size=N) * (rng.random(N) < 0.9), "y": eta + rng.normal(size=N),
        "b": rng.binomial(1, 1 / (1 + np.exp(-eta))), "k": rng.poisson(np.exp(eta) * rng.gamma(3, 1 / 3, N)),
        "p": rng.gamma(3, np.exp(eta)), "yes": successes, "no": trials - successes,
    })  # fmt: skip


@pytest.fixture
def large(monkeypatch):
    """Calls a function as if its data were large."""

    def call(function):
        with monkeypatch.context() as patch:
            for module in ("design.coded", "linear.blocks", "linear.least_squares"):
                patch.setattr(f"rflex.{module}.BLOCK_ROWS", 400)
            return function()

    return call


def results(fit, d):
    new = d.iloc[:900].assign(g=d.g.iloc[:900].mask(lambda g: g.index == 3), x=d.x.iloc[:900].mask(d.x > 2))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        means, terms = predict(fit, new, se_fit=True), predict(fit, type="terms", se_fit=True)
    return [fit.coefficients, vcov(fit), hatvalues(fit), anova(fit), means.fit, means.se_fit, terms.fit, terms.se_fit]


def assert_same(found, expected, tolerance=1e-9):
    for a, b in zip(found, expected, strict=True):
        a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
        assert_allclose(a, b, rtol=100 * tolerance, atol=tolerance * np.nanmax(np.abs(b), initial=0))


FORMULAS = [
    "x + z", "x + g", "0 + g + x", "g * x + h", "g * h", "g + g:x", "poly(x, 2) * g + flag", "x:g:z + o",
    "g * flag + o:x", "region + g + x", "g + region + x + I(2 * x)", "z + g * I(z + 2000)",
]  # fmt: skip


@pytest.mark.parametrize("terms", FORMULAS)
def test_the_codes_give_what_the_columns_do(d, large, terms):
    for fit in (lambda: lm(f"y ~ {terms}", d, weights="w"), lambda: glm(f"b ~ {terms}", d, family="binomial")):
        assert_same(large(lambda fit=fit: results(fit(), d)), results(fit(), d), 1e-8)


@pytest.mark.parametrize("contrast", ["contr.sum", "contr.helmert", "contr.SAS"])
def test_any_contrasts_are_kept_as_codes(d, large, contrast):
    def run():
        return results(glm("k ~ g * x + h", d, family="poisson", offset="z / 9", contrasts={"g": contrast}), d)

    assert_same(large(run), run())


@pytest.mark.parametrize("terms", ["g + x + near", "g + x + nearer", "g + stamp", "0 + g + stamp", "g + g:stamp"])
def test_ill_conditioned_columns_keep_their_digits_and_their_aliasing(d, large, terms):
    for fit in (lambda: lm(f"y ~ {terms}", d), lambda: glm(f"b ~ {terms}", d, family="binomial")):
        found, expected = large(fit), fit()
        assert found.rank == expected.rank
        assert_same(
            [found.fitted_values, np.diag(vcov(found))], [expected.fitted_values, np.diag(vcov(expected))], 1e-5
        )


def test_an_exact_fit_leaves_only_rounding(d, large):
    fit = large(lambda: lm("I(as.numeric(g) + x) ~ g + x", d))
    assert np.abs(fit.residuals).max() < 1e-12


def test_refits_of_other_columns_agree(d, large):
    def run():
        linear, counts = lm("y ~ g + x + h", d), glm("k ~ x + g", d, family="poisson", weights="w")
        tables = [
            drop1(linear),
            add1(linear, "~ . + region + z + g:x"),
            drop1(counts, test="Rao"),
            add1(counts, "~ . + h"),
        ]
        return [*tables, confint(counts, [2, 3]), glm_nb("k ~ x + g", d).coefficients, linear.effects]

    assert_same(large(run), run(), 1e-8)


def test_no_dummy_column_is_built(d, large, monkeypatch, tmp_path):
    def run():
        for fit in (
            lm("y ~ region + g * x + h + stamp", d),
            glm("b ~ region + g * x + h + stamp", d, family="binomial"),
        ):
            assert "not defined because of singularities" in str(summary(fit))
            results(fit, d)
            save_model(fit, tmp_path / "fit", rows=False)

    monkeypatch.setattr(
        "rflex.design.matrix._expand",
        lambda column, part, rows: column.values[rows].T if not column.is_factor else pytest.fail(column.name),
    )
    large(run)


class Elsewhere(Blocks):
    """Partitions that get their tasks, and return their results, as bytes."""

    def __init__(self, fit, family):
        parts = [fit.state.frame.take(rows) for rows in np.split(np.arange(N), [1, 1, 300, 700])]
        self.rows = [
            Block(CodedMatrix.of(fit.state.coding, part), family.prepare(part.response, part.weights), part.offset)
            for part in parts if part.n_rows
        ]  # fmt: skip
        self.sample, self.passes = held_blocks(self.rows[1]).sample, 0

    def total(self, task):
        self.passes += 1
        sent = pickle.dumps(task)
        found = (held_blocks(part.take(slice(None))).total(pickle.loads(sent)) for part in self.rows)
        return functools.reduce(add, (pickle.loads(pickle.dumps(result)) for result in found))


def described(fit):
    return {name: getattr(fit.state, name) for name in ("call", "spec", "rows", "coding")}


@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("y ~ g + x", "gaussian"), ("cbind(yes, no) ~ region + g + x", "binomial"), ("k ~ 0 + g + x", "poisson"),
        ("k ~ g + offset(z / 9)", "poisson"), ("p ~ h + z", "Gamma"), ("k ~ g + x + near", "quasipoisson"),
    ],
)  # fmt: skip
def test_a_glm_from_totals_alone(d, formula, family):
    fit = glm(formula, d, family=family, weights="w")
    blocks = Elsewhere(fit, fit.family)
    state = summed_state(blocks, score(blocks, fit.family), fit.state.control, has_weights=True, **described(fit))
    for name in ("deviance", "null_deviance", "aic", "iterations", "dispersion", "n_used", "log_weights"):
        assert_allclose(getattr(state, name), getattr(fit.state, name), rtol=1e-9, err_msg=name)
    assert_same([state.solution.coefficients, vcov(type(fit)(state))], [fit.coefficients, vcov(fit)], 1e-8)


def test_an_lm_from_totals_alone_takes_two_passes(d):
    fit = lm("y ~ g * x + I(z + 2000) + offset(z)", d)
    blocks = Elsewhere(fit, gaussian())
    found = type(fit)(lm_state(blocks, tolerance=1e-7, has_weights=False, **described(fit)))
    assert blocks.passes == 2
    assert_same([summary(found).coefficients, anova(found)], [summary(fit).coefficients, anova(fit)], 1e-8)
    assert_allclose(found.state.column_means, fit.state.column_means)


def test_the_logistic_kernel_has_the_bits_of_the_family():
    rng, family = np.random.default_rng(2), binomial()
    eta = np.append(rng.normal(0, 15, 200), [-800, -30, 30, 800])
    y, prior, offset = rng.random((3, len(eta)))
    block, point = Block(np.empty((len(y), 0)), Response(y, prior, prior, y), offset, eta), Point(family)
    mu, slope = family.linkinv(eta), family.mu_eta(eta)
    expected = [eta, mu, eta - offset + (y - mu) / slope, prior * slope * slope / family.variance(mu)]
    np.testing.assert_array_equal([*point.means(block), *point.working(block)], expected)


@pytest.mark.parametrize("terms", ["g + x + h", "g + g:stamp", "0 + g + stamp", "g * x + region", "g * h"])
def test_a_weightless_first_level_or_an_uncentred_slope_needs_no_columns(d, large, monkeypatch, terms):
    light = d.assign(w=np.where((d.g == 0) | (d.h == 0), 1e-9, 1), stamp=1e4 + d.z)

    def run(data):
        fit = glm(f"k ~ {terms}", data, family="poisson", weights="w")
        return fit.linear_predictors, hatvalues(fit), fit.rank

    # The same model, in a form that QR solves to full accuracy.
    turned = {name: d[name].cat.reorder_categories(d[name].cat.categories[::-1]) for name in ("g", "h", "region")}
    expected = run(light.assign(stamp=d.z, **turned))
    monkeypatch.setattr("rflex.linear.least_squares.dense_rows", None)
    assert_same(large(lambda: run(light)), expected, 1e-6)


def test_a_wide_triangle_is_inverted_alike(d, monkeypatch):
    expected = vcov(lm("y ~ region + g * x", d))
    monkeypatch.setattr("rflex.linear.least_squares.MOST_UNBLOCKED", 0)
    assert_same([vcov(lm("y ~ region + g * x", d))], [expected], 1e-12)


@pytest.mark.parametrize("n_columns", [8, 30])
def test_rows_outside_the_fitted_span_are_not_estimable(n_columns):
    rng = np.random.default_rng(3)
    x = rng.normal(size=(6, n_columns))
    fit = lm("y ~ 0 + .", pd.DataFrame(x).add_prefix("x").assign(y=rng.normal(size=6)))
    new = pd.DataFrame([x[0] + x[1], x[2] + 1e-3, x[3]]).add_prefix("x")
    assert predict(fit, new, rankdeficient="NA").isna().tolist() == [False, True, False]


def test_a_new_row_in_an_empty_cell_is_not_estimable(d, large):
    fit = lm("y ~ g * h + x", d[(d.g != 2) | (d.h != 3)])
    assert large(lambda: predict(fit, d, rankdeficient="NA")).isna().equals((d.g == 2) & (d.h == 3))


def test_leverages_that_cancel_are_summed_again(d, large, monkeypatch):
    fit = lm("y ~ g * x + h", d)
    monkeypatch.setattr("rflex.design.coded.MOST_CANCELLATION", 0)
    assert_same(large(lambda: results(fit, d)), results(fit, d))
