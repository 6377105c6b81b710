"""Base R: draws, factors, tables and text."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.row import Row, simulated
from rflex import cut, factor, rbinom, rexp, rgamma, rnorm, rpois, runif, sample, scale, summary, table
from rflex.formatting.printing import r_text

LIBRARIES: list[str] = []
N = 10**6


def mixed(n: int) -> Callable[[], dict[str, pd.DataFrame]]:
    def inputs() -> dict[str, pd.DataFrame]:
        numbers = simulated(n, 5)
        words = np.random.default_rng(1).choice([f"level {k}" for k in range(20)], n)
        return {"x": numbers, "d": numbers.assign(g=words, f=simulated(n, 1, "class").y)}

    return inputs


def draws(r: str, step: Callable[[], Any]) -> Row:
    return Row(r, 2, dict, lambda v: step(), r)


def on_data(n: int) -> list[Row]:
    steps: dict[str, Any] = {
        "scale(x)": lambda v: scale(v.x),
        "factor(d$g)": lambda v: factor(v.d["g"]),
        "cut(d$x1, 5)": lambda v: cut(v.d["x1"], 5),
        "table(d$g, d$f)": lambda v: table(v.d["g"], v.d["f"]),
        "capture.output(summary(d))": lambda v: str(summary(v.d)),
    }
    return [Row(f"{r}, {n:,} rows", 2, mixed(n), step, r) for r, step in steps.items()]


ROWS = [
    draws("runif(1e6)", lambda: runif(N)),
    draws("rnorm(1e6)", lambda: rnorm(N)),
    draws("rexp(1e6)", lambda: rexp(N)),
    draws("rgamma(1e6, 2)", lambda: rgamma(N, 2)),
    draws("rpois(1e6, 4)", lambda: rpois(N, 4)),
    draws("rbinom(1e6, 1, 0.3)", lambda: rbinom(N, 1, 0.3)),
    draws("rbinom(1e6, 20, 0.3)", lambda: rbinom(N, 20, 0.3)),
    draws("sample(1e6)", lambda: sample(range(1, N + 1))),
    draws("for (i in 1:1000) rnorm(100)", lambda: [rnorm(100) for _ in range(1000)]),
    draws("for (i in 1:1000) sample(330, 100)", lambda: [sample(range(1, 331), 100) for _ in range(1000)]),
    *on_data(330),
    *on_data(N),
    Row("print a frame, 330 rows", 2, mixed(330), lambda v: r_text(v.d), "capture.output(d)"),
]
