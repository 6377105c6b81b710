"""A fit to a Dask frame is the fit to its rows in memory."""

import functools
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import rflex
from rflex import anova, bam, fitted, glm, lm, predict, residuals, summary
from rflex.additive.setup import spread as spread_setup
from rflex.additive.spread import task as spread_task
from rflex.partitions import frame, statistics
from tests.partitions.trips import assert_close, assert_same_rows, split, table

FAR, NEAR = split(table())
KNOTS = [1, 2]


def squared(values):
    return values**2


def both(function, formula, tables=(FAR, NEAR), **options):
    far, near = (function(formula, data, **options) for data in tables)
    for name in "coefficients", "deviance", "df_residual":
        assert_close(far[name], near[name])
    assert_close(rflex.AIC(far), rflex.AIC(near))
    assert str(summary(far)) == str(summary(near))
    assert_same_rows(residuals(far), residuals(near))
    return far, near


@pytest.mark.parametrize(
    "formula, options",
    [
        ("y ~ x * g + kind", {"contrasts": {"kind": "contr.sum"}}),
        ("y ~ poly(x, z, degree = 2) + ns(t, df = 3) + scale(hour)", {"weights": "w"}),
        ("y ~ I(x - mean(x)) + I(z / sd(z)) + I(t > median(t)) + cut(x, 3)", {"subset": "g != 'b' & x < max(x)"}),
        ("y ~ relevel(factor(hour), '3') + as.numeric(factor(g)) + interaction(g, kind)", {"offset": "t"}),
        ("log(size) ~ bs(x, knots = KNOTS) + squared(z) + ifelse(x > 2.9, 'far', 'near')", {}),
        ("y ~ . - gappy - size", {}),
    ],
)
def test_lm(formula, options):
    far, near = both(lm, formula, **options)
    assert str(anova(far)) == str(anova(near))
    assert_close(predict(far, NEAR[-5:], type="terms"), predict(near, NEAR[-5:], type="terms"))


@pytest.mark.parametrize(
    "formula, options",
    [
        ("event ~ x * g + I(2 * x)", {"family": "binomial"}),
        ("cbind(count, hour) ~ x + g", {"family": "binomial", "weights": "w + 1"}),
        ("count ~ x + gappy + offset(log(t))", {"family": "poisson"}),
        ("size ~ x + g", {"family": rflex.Gamma(link="log"), "weights": "t"}),
    ],
)
def test_glm(formula, options):
    far, near = both(glm, formula, **options)
    assert str(anova(far)) == str(anova(near))
    assert_same_rows(rflex.hatvalues(far), rflex.hatvalues(near))


@pytest.mark.parametrize("discrete", [False, True])
@pytest.mark.parametrize(
    "formula, options",
    [
        ("y ~ s(x) + s(hour, bs = 'cc') + s(g, bs = 're') + poly(z, 2)", {}),
        ("event ~ s(x, by = kind) + kind + te(gappy, t, k = 3)", {"family": "binomial", "weights": "w"}),
        ("size ~ s(x, z, k = 10)", {"family": rflex.Gamma(link="log"), "weights": "w", "subset": "hour > 2"}),
        ("count ~ s(x, bs = 'cr') + offset(log(t))", {"family": rflex.nb}),
    ],
)
def test_bam(formula, options, discrete, monkeypatch):
    monkeypatch.setattr(spread_task, "_BLOCK_ROWS", 200)
    far, near = both(bam, formula, discrete=discrete, chunk_size=300, **options)
    for name in "sp", "edf", "Vp", "gcv_ubre", "null_deviance":
        assert_close(far[name], near[name])


@pytest.mark.filterwarnings("ignore:the model is rank deficient")
def test_bam_with_a_level_without_events():
    tables = split(table().assign(count=lambda d: d["count"].where(d.g != "b", 0)))
    far, near = (bam("count ~ s(x, bs = 'cr') + g", data, family="quasipoisson") for data in tables)
    assert_close(far.sig2, near.sig2)
    assert_close(far.df_residual, near.df_residual)


@pytest.mark.parametrize("method", ["GCV.Cp", "ML"])
def test_bam_with_aliased_columns_and_a_far_origin(method):
    both(bam, "I(y + 1e7) ~ s(x, bs = 'cr') + z + I(2 * z)", method=method, offset="t")


def test_a_level_that_the_shuffle_misses_is_still_in_the_sample(monkeypatch):
    monkeypatch.setattr(spread_setup, "_SHUFFLED_ROWS", 2)
    rules = rflex.linear.fit.LM_RULES
    spread = frame.spread_frame(rules, lm("y ~ x", NEAR).call, "y ~ x + factor(hour)", FAR)
    sample = spread_setup.spread_sample(spread, 30)
    assert len(sample["factor(hour)"].used_levels()) == 24
    assert np.ptp(sample["x"].values) == np.ptp(NEAR.x)


def test_rows_that_were_left_out_come_back_under_na_exclude():
    far, near = both(lm, "y ~ x + gappy", na_action="na.exclude", weights="w")
    for function in fitted, predict, rflex.hatvalues, rflex.rstudent, rflex.cooks_distance:
        assert_same_rows(function(far), function(near))
    assert_same_rows(far.fitted_values, near.fitted_values)
    assert_close(FAR.assign(mu=fitted(far)).compute().mu, fitted(near))


def test_dask_series_serve_as_weights_subset_and_offset():
    far, near = (lm("y ~ .", d[["y", "x"]], weights=d.w, subset=d.z > 0, offset=d.t) for d in (FAR, NEAR))
    assert_close(far.coefficients, near.coefficients)


def test_parquet_files_with_their_own_categories_and_row_numbers(tmp_path):
    for number, (_, part) in enumerate(NEAR.groupby("g")):
        part.astype({"g": "category"}).to_parquet(tmp_path / f"{number}.parquet", index=False)
    far = dd.read_parquet(tmp_path)
    fit, _ = both(lm, "y ~ x + g", (far, far.compute()))
    far["expected"] = predict(fit, far)
    assert_close(far.compute().expected, predict(fit, far.compute()))


@pytest.mark.parametrize("seed", range(4))
def test_quantiles_are_exact(seed, monkeypatch):
    monkeypatch.setattr(statistics, "_SKETCH_POINTS", 8)
    rng = np.random.default_rng(seed)
    values = np.append(rng.normal(size=700).round(seed), np.nan)
    parts, shares = np.split(np.sort(values) if seed % 2 else values, [0, 1, 90, 400]), np.linspace(0, 1, 12)

    def spread(task):
        return functools.reduce(frame.add, map(task, parts))

    np.testing.assert_allclose(statistics.quantiles(spread, shares), np.nanquantile(values, shares), atol=1e-12)


@pytest.mark.parametrize("function, formula", [(lm, "y ~ x + g"), (bam, "y ~ s(x) + z")])
def test_a_model_is_saved_and_updated_and_drawn(function, formula, tmp_path, monkeypatch):
    monkeypatch.setattr(frame, "SAMPLED_ROWS", 100)
    fit = function(formula, FAR, **{"discrete": True} if function is bam else {})
    rflex.save_model(fit, tmp_path / "fit.rflex")
    for opened in rflex.load_model(tmp_path / "fit.rflex"), pickle.loads(pickle.dumps(fit)):
        assert str(summary(opened)) == str(summary(fit))
        pd.testing.assert_series_equal(predict(opened, NEAR), predict(fit, NEAR))
        with pytest.raises(ValueError, match="a saved fit to a Dask frame"):
            fitted(opened)
    assert len(rflex.update(fit, ". ~ . + t").coefficients) == len(fit.coefficients) + 1
    low, high = np.ravel(rflex.plot(fit))[0].dataLim.intervalx
    assert high - low > (0.999 * np.ptp(NEAR.x) if function is bam else 0)
    for draw in rflex.termplot, *[rflex.vis_gam] * (function is bam):
        assert np.ravel(draw(fit))[0].has_data()
    with pytest.raises(ValueError, match="they are in a Dask frame"):
        rflex.simulate(fit)
