"""backfit beside gam of R's package gam."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import pandas as pd

from benchmarks.row import Row, simulated
from rflex import backfit, data, predict, step_Gam, summary

LIBRARIES = ["gam"]
Inputs = Callable[[], dict[str, pd.DataFrame]]

OZONE = "upo3 ~ s(vdht) + s(wdsp) + s(hmdt) + s(sbtp)"
SPLINES = "y ~ s(x1) + s(x2) + s(x3) + s(x4)"
SCOPE = [f"~ 1 + {x} + s({x}, 4)" for x in ("vdht", "wdsp", "hmdt", "sbtp")]


def ozone() -> dict[str, pd.DataFrame]:
    return {"d": data("ozone"), "new": data("ozone").iloc[:1]}


def large(n: int, response: str = "numeric", n_new: int = 1) -> Inputs:
    return lambda: {"d": simulated(n, 4, response), "new": simulated(n_new, 4, seed=2)}


def fit_row(name: str, goal: float, inputs: Inputs, formula: str, family: str = "gaussian") -> Row:
    r = f"gam::gam({formula}, {family}, d)"
    return Row(f"backfit, {name}", goal, inputs, lambda v: backfit(formula, v.d, family=family), r)


def after_fit(name: str, inputs: Inputs, formula: str, step: Callable[[Any, Any], Any], r: str) -> Row:
    """Each run gets a fresh copy of the fit, which has computed nothing yet."""
    fitting = fit_row(name, 2, inputs, formula)

    def setup(v: SimpleNamespace) -> None:
        v.fit = fitting.rflex(v)

    return Row(fitting.name, 2, inputs, lambda v: step(v.fit.__copy__(), v), r, {}, setup, f"fit <- {fitting.r}")


ROWS = [
    fit_row("four splines, 330 rows", 2, ozone, OZONE),
    fit_row("four splines, Poisson, 330 rows", 2, ozone, OZONE, "poisson"),
    fit_row("four lo, 330 rows", 2, ozone, OZONE.replace("s(", "lo(")),
    fit_row("four splines, 20,000 rows", 5, large(20_000), SPLINES),
    fit_row("four splines, binomial, 20,000 rows", 5, large(20_000, "binary"), SPLINES, "binomial"),
    fit_row("four lo, 20,000 rows", 5, large(20_000), SPLINES.replace("s(", "lo(")),
    fit_row("splines and lo, 20,000 rows", 5, large(20_000), "y ~ s(x1) + s(x2) + lo(x3) + lo(x4)"),
    fit_row("a surface, 5,000 rows", 2, large(5_000), "y ~ lo(x1, x4) + lo(x2)"),
    after_fit(
        "printed summary, 330 rows", ozone, OZONE, lambda fit, v: str(summary(fit)), "capture.output(summary(fit))"
    ),
    after_fit("predict one row", ozone, OZONE, lambda fit, v: predict(fit, v.new), "predict(fit, new)"),
    after_fit(
        "predict 1,000,000",
        large(2_000, n_new=1_000_000),
        SPLINES,
        lambda fit, v: predict(fit, v.new),
        "predict(fit, new)",
    ),
    after_fit(
        "step_Gam, 330 rows",
        ozone,
        "upo3 ~ vdht + wdsp + hmdt + sbtp",
        lambda fit, v: step_Gam(fit, SCOPE, trace=False),
        f"step.Gam(fit, list({', '.join(SCOPE)}), trace = FALSE)",
    ),
]
