"""gam with other kinds of smooth, and predictions and checks from a fit."""

import contextlib
import io
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.row import Row, simulated
from benchmarks.rows.gam import COURSE, CUBIC, TENSOR, THIN_PLATE, Inputs, fit_row, large, ozone
from rflex import bam, concurvity, gam, gamSim, k_check, predict

LIBRARIES = ["mgcv"]


def grouped(n: int, levels: int) -> Inputs:
    def inputs() -> dict[str, pd.DataFrame]:
        rng, frame = np.random.default_rng(2), simulated(n, 4)
        codes = rng.integers(levels, size=n)
        return {"d": frame.assign(g=pd.Categorical([f"g{code}" for code in codes]), y=frame.y + np.sin(codes))}

    return inputs


def with_new(n: int, n_new: int) -> Inputs:
    return lambda: {"d": simulated(n, 4), "new": simulated(n_new, 4, seed=2)}


def using(name: str, inputs: Inputs, formula: str, step: Callable[[SimpleNamespace], Any], r: str) -> Row:
    def setup(v: SimpleNamespace) -> None:
        v.fit = gam(formula, v.d)

    return Row(name, 2, inputs, step, r, setup=setup, r_setup=f"fit <- gam({formula}, data = d)")


def predicting(name: str, formula: str, n_new: int, **arguments: Any) -> Row:
    shown = "".join(f", {key.replace('_', '.')} = {'TRUE' if x is True else repr(x)}" for key, x in arguments.items())
    title, r = f"predict from gam, {name}, {n_new:,} row{'s' * (n_new > 1)}", f"predict(fit, new{shown})"
    return using(title, with_new(1000, n_new), formula, lambda v: predict(v.fit, v.new, **arguments), r)


def simulate(_: SimpleNamespace) -> Any:
    with contextlib.redirect_stdout(io.StringIO()):
        return gamSim(1, n=10_000)


ROWS = [
    fit_row("s(x, z), 500 rows", 2, large(500), "y ~ s(x1, x2)"),
    fit_row("s(x, z), 2,000 rows", 2, large(2000), "y ~ s(x1, x2)"),
    fit_row("s(x, z), 20,000 rows", 2, large(20_000), "y ~ s(x1, x2)"),
    fit_row("gp and ds, 1,000 rows", 2, large(1000), "y ~ s(x1, bs='gp') + s(x2, bs='ds')"),
    fit_row("ps and cc, 330 rows", 2, large(330), "y ~ s(x1, bs='ps') + s(x2, bs='cc')"),
    fit_row("s + s + te, 330 rows", 2, large(330), "y ~ s(x1) + s(x2) + te(x1, x2)"),
    fit_row("t2, 2,000 rows", 2, large(2000), "y ~ t2(x1, x2)"),
    fit_row("by 8 levels, REML, 5,000 rows", 2, grouped(5000, 8), "y ~ g + s(x1, by=g)", method="REML"),
    fit_row("fs of 20 levels, REML, 2,000 rows", 2, grouped(2000, 20), "y ~ s(x1, g, bs='fs', k=6)", method="REML"),
    fit_row("re of 200 levels, REML, 3,000 rows", 2, grouped(3000, 200), "y ~ s(x1) + s(g, bs='re')", method="REML"),
    fit_row("discrete, s + te + s, 300,000 rows", 2, large(300_000), TENSOR, bam, discrete=True),
    fit_row("discrete, re, 200,000 rows", 2, grouped(200_000, 300), "y ~ s(x1) + s(g, bs='re')", bam, discrete=True),
    predicting("four default smooths", THIN_PLATE, 1),
    predicting("standard errors", THIN_PLATE, 1, se_fit=True),
    predicting("four default smooths", THIN_PLATE, 100_000),
    predicting("four cr smooths", CUBIC, 1_000_000),
    predicting("standard errors", CUBIC, 200_000, se_fit=True),
    predicting("terms with standard errors", CUBIC, 100_000, type="terms", se_fit=True),
    predicting("lpmatrix", CUBIC, 100_000, type="lpmatrix"),
    predicting("te", "y ~ te(x1, x2)", 200_000),
    predicting("s(x, z)", "y ~ s(x1, x2)", 20_000),
    using("k_check, 330 × 4", ozone, COURSE, lambda v: k_check(v.fit), "k.check(fit)"),
    using("k_check, s + te + s, 10,000 × 4", large(10_000), TENSOR, lambda v: k_check(v.fit), "k.check(fit)"),
    using("concurvity, 330 × 4", ozone, COURSE, lambda v: concurvity(v.fit), "concurvity(fit)"),
    using("concurvity, 20,000 × 4", large(20_000), CUBIC, lambda v: concurvity(v.fit), "concurvity(fit)"),
    Row("gamSim, 10,000 rows", 2, dict, simulate, "gamSim(1, n = 10000, verbose = FALSE)"),
]
