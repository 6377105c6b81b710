"""Columns that neither the data nor a penalty determines. Numbers that are written out are R's."""

import numpy as np
import pandas as pd
import pytest

from rflex import AIC, bam, fitted, gam, predict, rbinom, rnorm, rpois, runif, set_seed


@pytest.fixture(scope="module")
def lagged():
    set_seed(1)
    x, z, _, e = runif(200), runif(200), runif(200), rnorm(200)
    y = np.sin(6 * x) + z + 0.3 * e
    rpois(200, np.exp(y)), rbinom(200, 1, 1 / (1 + np.exp(1 - 2 * y)))
    exposure = rnorm(200)
    A = np.column_stack([np.roll(exposure, lag) for lag in range(6)])
    B = np.tile(np.arange(6.0), (200, 1))
    weights = {"U": 6 - B, "V": A[:, ::-1], "W": np.minimum(B + 1, 6 - B), "Z": A - A.mean(axis=1, keepdims=True)}
    return {"y": A @ np.exp(-B[0]) + y, "A": A, "B": B, **weights}


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(1)
    x, z = rng.random((2, 100))
    return pd.DataFrame({"x": x, "z": z, "g": list("abcd") * 25, "y": np.sin(6 * x) + rng.normal(0, 0.3, 100)})


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("right", "size", "score", "aic"),
    [
        ("te(A, B)", 24, 254.3129, 508.2550),
        ("te(B, A)", 24, 254.3129, 508.3440),
        ("te(A, B, bs='ps')", 24, 254.2536, 508.0012),
        ("te(A, B, by=V)", 25, 258.8640, 512.5279),
        ("te(round(A, 1), B)", 24, 254.0481, 507.8523),
        ("te(A, B, by=W)", 24, 261.0413, 515.0634),
        ("s(round(A, 1))", 10, 336.1023, 671.4295),
        ("ti(A, B)", 17, 284.5679, 567.0437),
        ("s(A, B)", 29, 272.3593, 523.8405),
        ("s(A) + te(A, B)", 32, 256.5948, 508.1811),
    ],
)
def test_a_distributed_lag_loses_what_its_sum_cancels(lagged, right, size, score, aic):
    fit = gam(f"y ~ {right}", lagged, method="REML")
    assert len(fit.state.coefficients) == fit.rank == size
    np.testing.assert_allclose([fit.gcv_ubre, AIC(fit)], [score, aic], atol=2e-4)
    np.testing.assert_allclose(predict(fit, lagged), fitted(fit), atol=1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("right", ["t2(A, B)", "te(A, B, fx=c(FALSE, TRUE))", "te(A, B, by=U)", "s(B, k=5, by=Z)"])
@pytest.mark.parametrize(("fitter", "options"), [(gam, {}), (bam, {}), (bam, {"discrete": True})])
def test_other_sums_are_of_full_rank(lagged, right, fitter, options):
    fit = fitter(f"y ~ {right}", lagged, **options)
    assert len(fit.state.coefficients) == fit.rank


def test_t2_of_a_distributed_lag_keeps_every_function_that_its_sum_leaves(lagged):
    y = (lagged["A"] * (1 + lagged["B"])).sum(axis=1) + lagged["y"] / 1000
    fit = gam("y ~ t2(A, B)", {**lagged, "y": y}, method="REML")
    np.testing.assert_allclose(fitted(fit), y, atol=0.01)
    np.testing.assert_allclose(fit.state.coefficients[0], y.mean())


def test_t2_of_matrices_is_fitted_under_the_constraint_of_r():
    set_seed(2)
    A, B = runif(800).reshape(4, 200).T, runif(800).reshape(4, 200).T
    fit = gam("y ~ t2(A, B)", {"y": (np.sin(4 * A) * B).sum(axis=1) + 0.3 * rnorm(200), "A": A, "B": B}, method="ML")
    np.testing.assert_allclose([fit.gcv_ubre, fit.edf.sum()], [53.9011, 10.7747], atol=2e-4)


def test_a_sum_that_cancels_everything_is_refused(lagged):
    with pytest.raises(ValueError, match="same sum in every row"):
        gam("y ~ s(B, k=5, fx=TRUE, by=W)", {**lagged, "W": np.zeros((200, 6))})


@pytest.mark.filterwarnings("ignore:the model is rank deficient", "ignore:.*step failure")
@pytest.mark.parametrize("sp", [0, 1e-30])
@pytest.mark.parametrize("term", ["x, k=100", "x, bs='ps', k=90", "g, bs='re'"])
@pytest.mark.parametrize(("fitter", "options"), [(gam, {}), (gam, {"method": "REML"}), (bam, {})])
def test_a_penalty_of_zero_is_no_penalty(d, term, sp, fitter, options):
    found, wanted = fitter(f"y ~ s({term})", d, sp=[sp], **options), fitter(f"y ~ s({term}, fx=TRUE)", d, **options)
    np.testing.assert_allclose(fitted(found), fitted(wanted), atol=1e-6)


@pytest.mark.parametrize(
    ("right", "options", "message"),
    [
        ("s(x) + s(z)", {"sp": [1]}, "each of the 2 smoothing parameters"),
        ("s(x) + s(z)", {"sp": [1, np.nan]}, "with -1"),
        ("s(x)", {"knots": {"x": np.linspace(0, 1, 101)}}, "more knots than data"),
        ("s(x, z, bs='fs')", {}, r"factor\(\)"),
    ],
)
def test_no_other_model_is_fitted_in_place_of_the_one_asked_for(d, right, options, message):
    with pytest.raises(ValueError, match=message):
        gam(f"y ~ {right}", d, **options)
