"""earth and its methods."""

import contextlib
import io
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.row import Row, simulated
from rflex import binomial, data, earth, evimp, predict, summary

LIBRARIES = ["earth"]
Inputs = Callable[[], dict[str, pd.DataFrame]]


def ozone() -> dict[str, pd.DataFrame]:
    return {"d": data("ozone").rename(columns={"upo3": "y"})}


def rows_of(n: int, p: int, response: str = "numeric") -> Inputs:
    return lambda: {"d": simulated(n, p, response)}


def weighted(n: int) -> Inputs:
    return lambda: {"d": simulated(n, 10).assign(w=np.random.default_rng(2).uniform(0.2, 3, n))}


def with_factors() -> dict[str, pd.DataFrame]:
    d = simulated(50_000, 10)
    levels = {name: pd.qcut(d[name], 4, labels=list("abcd")).cat.as_unordered() for name in ("x4", "x5", "x6")}
    return {"d": d.assign(x1=d.x1.round(), x2=d.x2.round(), **levels)}


def leave_one_out(v: SimpleNamespace) -> list[Any]:
    everyone = np.arange(len(v.d))
    return [predict(earth("y ~ .", v.d[everyone != i], degree=2), v.d.iloc[i : i + 1]) for i in range(40)]


def fit_row(
    name: str, goal: float, inputs: Inputs, r_arguments: str = "", formula: str = "y ~ .", **options: Any
) -> Row:
    r = f"earth({formula}, data = d{r_arguments and ', '}{r_arguments})"
    return Row(f"earth, {name}", goal, inputs, lambda v: earth(formula, v.d, **options), r)


def method_row(name: str, step: Callable[[SimpleNamespace], Any], r: str, new_rows: int = 1) -> Row:
    def fit(v: SimpleNamespace) -> None:
        v.fit = earth("y ~ .", v.d, degree=2)

    def inputs() -> dict[str, pd.DataFrame]:
        return {"d": simulated(2000, 10), "new": simulated(new_rows, 10, seed=2)}

    return Row(f"earth, {name}", 2, inputs, step, r, setup=fit, r_setup="fit <- earth(y ~ ., data = d, degree = 2)")


def printed(value: Any) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        print(value)


ROWS = [
    fit_row("degree 2, 330 × 9", 12, ozone, "degree = 2", degree=2),
    Row(
        "earth, degree 2, leave-one-out",
        8,
        ozone,
        leave_one_out,
        "for (i in 1:40) predict(earth(y ~ ., data = d[-i, ], degree = 2), d[i, ])",
    ),
    fit_row("additive, 50,000 × 10", 20, rows_of(50_000, 10)),
    fit_row("degree 2, 50,000 × 10", 40, rows_of(50_000, 10), "degree = 2", degree=2),
    fit_row("degree 2, 50,000 rows, factors and ties", 15, with_factors, "degree = 2", degree=2),
    fit_row("additive, 330 × 9", 4, ozone),
    fit_row("degree 3, nk = 61, 5,000 × 30", 15, rows_of(5000, 30), "degree = 3", degree=3),
    fit_row("additive, 400 × 200", 2, rows_of(400, 200)),
    fit_row("weights, 1,000 × 10", 15, weighted(1000), "weights = w", "y ~ . - w", weights="w"),
    fit_row("three classes, 10,000 × 10", 2, rows_of(10_000, 10, "class"), "degree = 2", degree=2),
    fit_row(
        "binomial, 10,000 × 10",
        2,
        rows_of(10_000, 10, "binary"),
        "glm = list(family = binomial)",
        glm={"family": binomial},
    ),
    fit_row("10 folds, 330 × 9", 2, ozone, "nfold = 10", nfold=10),
    fit_row("pruned by 10 folds, 330 × 9", 2, ozone, 'nfold = 10, pmethod = "cv"', nfold=10, pmethod="cv"),
    fit_row(
        "variance model, 330 × 9",
        2,
        ozone,
        'nfold = 5, ncross = 3, varmod.method = "lm"',
        nfold=5,
        ncross=3,
        varmod_method="lm",
    ),
    *(
        fit_row(f"{method} pruning, 330 × 9", 2, ozone, f'pmethod = "{method}"', pmethod=method)
        for method in ("forward", "seqrep", "exhaustive")
    ),
    method_row("predict one row", lambda v: predict(v.fit, v.new), "predict(fit, new)"),
    method_row("predict 1,000,000 rows", lambda v: predict(v.fit, v.new), "predict(fit, new)", 1_000_000),
    method_row("summary", lambda v: printed(summary(v.fit)), "capture.output(summary(fit))"),
    method_row("evimp", lambda v: printed(evimp(v.fit)), "capture.output(evimp(fit))"),
]
