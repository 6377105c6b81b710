"""Projection pursuit regression."""

from types import SimpleNamespace

import numpy as np
import pandas as pd

from benchmarks.row import Row, simulated
from rflex import data, ppr, predict, summary

LIBRARIES: list[str] = []


def ozone() -> dict[str, pd.DataFrame]:
    return {"d": data("ozone").rename(columns={"upo3": "y"})}


def bootstrap() -> dict[str, pd.DataFrame]:
    return {"d": simulated(5_000, 10).sample(frac=1, replace=True, random_state=1).reset_index(drop=True)}


def weighted() -> dict[str, pd.DataFrame]:
    return {"d": simulated(5_000, 10).assign(w=np.random.default_rng(1).uniform(0.5, 2, 5_000))}


def leave_one_out(v: SimpleNamespace) -> None:
    for i in range(40):
        predict(ppr("y ~ .", v.d.drop(v.d.index[i]), nterms=3), v.d.iloc[[i]])


def fit_first(v: SimpleNamespace) -> None:
    v.fit = ppr("y ~ .", v.d, nterms=3)


def simulated_row(name: str, goal: float, n: int, p: int, method: str = "supsmu") -> Row:
    return Row(
        f"ppr, 3 terms, {name}{n:,} × {p}",
        goal,
        lambda: {"d": simulated(n, p)},
        lambda v: ppr("y ~ .", v.d, nterms=3, sm_method=method),
        f"ppr(y ~ ., data = d, nterms = 3, sm.method = '{method}')",
    )


def predict_row(n: int) -> Row:
    return Row(
        f"predict of ppr, {n:,} × 10",
        2,
        lambda: {"d": simulated(2_000, 10), "new": simulated(n, 10, seed=2)},
        lambda v: predict(v.fit, v.new),
        "predict(fit, new)",
        setup=fit_first,
        r_setup=R_FIT,
    )


R_FIT = "fit <- ppr(y ~ ., data = d, nterms = 3)"
ROWS = [
    Row(
        "ppr, 3 of 5 terms, 330 × 9",
        4,
        ozone,
        lambda v: ppr("y ~ .", v.d, nterms=3, max_terms=5),
        "ppr(y ~ ., data = d, nterms = 3, max.terms = 5)",
    ),
    Row(
        "ppr, 3 terms, leave-one-out",
        3.5,
        ozone,
        leave_one_out,
        "for (i in 1:40) predict(ppr(y ~ ., data = d[-i, ], nterms = 3), d[i, ])",
    ),
    simulated_row("", 6, 30_000, 10),
    simulated_row("", 2, 2_000, 60),
    simulated_row("splines, ", 10, 2_000, 10, "spline"),
    simulated_row("GCV splines, ", 6, 2_000, 10, "gcvspline"),
    Row("ppr, 3 terms, repeated rows, 5,000 × 10", 2, bootstrap, fit_first, R_FIT),
    Row(
        "ppr, 3 terms, weights, 5,000 × 10",
        2,
        weighted,
        lambda v: ppr("y ~ . - w", v.d, nterms=3, weights="w"),
        "ppr(y ~ . - w, data = d, nterms = 3, weights = w)",
    ),
    predict_row(1),
    predict_row(1_000_000),
    Row(
        "summary of ppr, as text",
        2,
        ozone,
        lambda v: str(summary(v.fit)),
        "capture.output(summary(fit))",
        setup=fit_first,
        r_setup=R_FIT,
    ),
]
