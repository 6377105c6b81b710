"""lm and glm, and what is computed from them."""

import dataclasses
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.row import Row, simulated
from rflex import anova, confint, cooks_distance, data, glm, lm, predict, summary

LIBRARIES: list[str] = []
Inputs = Callable[[], dict[str, pd.DataFrame]]


def ozone() -> dict[str, pd.DataFrame]:
    d = data("ozone").rename(columns={"upo3": "y"})
    return {"d": d, "one": d.iloc[:1]}


def large(n: int, p: int, response: str = "numeric") -> Inputs:
    return lambda: {"d": simulated(n, p, response)}


def with_factor() -> dict[str, pd.DataFrame]:
    groups = pd.Categorical.from_codes(
        np.random.default_rng(1).integers(20, size=200_000), list("abcdefghijklmnopqrst")
    )
    return {"d": simulated(200_000, 5).assign(g=groups)}


def fit_row(name: str, inputs: Inputs, family: str | None = None, formula: str = "y ~ .") -> Row:
    if family is None:
        return Row(f"lm, {name}", 2, inputs, lambda v: lm(formula, v.d), f"lm({formula}, d)")
    r = f"glm({formula}, {family}, d)"
    return Row(f"glm, {family}, {name}", 2, inputs, lambda v: glm(formula, v.d, family=family), r)


def with_levels() -> dict[str, pd.DataFrame]:
    d, rng = simulated(300_000, 4, "binary"), np.random.default_rng(1)
    codes = np.minimum(rng.integers(500, size=len(d)) + d.y.to_numpy() * rng.integers(2, size=len(d)), 499)
    return {"d": d.assign(g=pd.Categorical.from_codes(codes, [f"g{level:03}" for level in range(500)]))}


def beside_glum(name: str, inputs: Inputs) -> Row:
    def glum_fit(v: SimpleNamespace) -> object:
        from glum import GeneralizedLinearRegressor

        return GeneralizedLinearRegressor(family="binomial", alpha=0, drop_first=True).fit(v.d.drop(columns="y"), v.d.y)

    return dataclasses.replace(fit_row(name, inputs, "binomial"), peers={"glum": glum_fit})


def after_fit(name: str, inputs: Inputs, family: str | None, step: Callable[[Any, Any], Any], r: str) -> Row:
    """Each run gets a fresh copy of the fit, which has computed nothing yet."""
    fitting = fit_row(name, inputs, family)

    def setup(v: SimpleNamespace) -> None:
        v.fit = fitting.rflex(v)

    return Row(
        fitting.name, 2, inputs, lambda v: step(v.fit.__copy__(), v), r, setup=setup, r_setup=f"fit <- {fitting.r}"
    )


PRINTED = "capture.output(print({}(fit)))"
MILLION = large(1_000_000, 10)
ROWS = [
    fit_row("330 × 9", ozone),
    fit_row("1,000,000 × 10", MILLION),
    fit_row("10,000 × 300", large(10_000, 300)),
    fit_row("200,000 rows, a factor times 5 columns", with_factor, formula="y ~ g * ."),
    fit_row("330 × 9", ozone, "poisson"),
    fit_row("330 × 9", ozone, "Gamma"),
    fit_row("100 × 4", large(100, 4, "binary"), "binomial"),
    beside_glum("1,000,000 × 10", large(1_000_000, 10, "binary")),
    # R takes minutes.
    dataclasses.replace(beside_glum("300,000 × 4 and 500 levels", with_levels), r={}),
    fit_row("1,000,000 × 10", large(1_000_000, 10, "count"), "poisson"),
    after_fit("printed summary, 330 × 9", ozone, None, lambda fit, v: str(summary(fit)), PRINTED.format("summary")),
    after_fit("printed summary, 1,000,000", MILLION, None, lambda fit, v: str(summary(fit)), PRINTED.format("summary")),
    after_fit(
        "printed summary, 330 × 9", ozone, "poisson", lambda fit, v: str(summary(fit)), PRINTED.format("summary")
    ),
    after_fit("printed anova, 330 × 9", ozone, None, lambda fit, v: str(anova(fit)), PRINTED.format("anova")),
    after_fit("anova, 330 × 9", ozone, "poisson", lambda fit, v: anova(fit), "anova(fit)"),
    after_fit("confint, 330 × 9", ozone, "poisson", lambda fit, v: confint(fit), "suppressMessages(confint(fit))"),
    after_fit("predict one row", ozone, None, lambda fit, v: predict(fit, v.one), "predict(fit, one)"),
    after_fit("predict one row", ozone, "poisson", lambda fit, v: predict(fit, v.one), "predict(fit, one)"),
    after_fit("predict 1,000,000", MILLION, None, lambda fit, v: predict(fit, v.d), "predict(fit, d)"),
    after_fit(
        "predict 1,000,000 with intervals",
        MILLION,
        None,
        lambda fit, v: predict(fit, v.d, interval="prediction"),
        'predict(fit, d, interval = "prediction")',
    ),
    after_fit("cooks_distance, 1,000,000", MILLION, None, lambda fit, v: cooks_distance(fit), "cooks.distance(fit)"),
]
