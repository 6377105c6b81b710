"""The formula layer alone."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from benchmarks.row import Row, simulated
from rflex import data, model_matrix

LIBRARIES = ["splines"]


def with_strings(n: int) -> dict[str, pd.DataFrame]:
    return {"d": simulated(n, 10).assign(g=np.random.default_rng(1).choice(list("abcdef"), n))}


def matrix_row(name: str, formula: str, inputs: Callable[[], dict[str, pd.DataFrame]]) -> Row:
    return Row(f"model_matrix, {name}", 2, inputs, lambda v: model_matrix(formula, v.d), f"model.matrix({formula}, d)")


ROWS = [
    matrix_row("330 × 9", "upo3 ~ .", lambda: {"d": data("ozone")}),
    matrix_row("200 × 500", "y ~ .", lambda: {"d": simulated(200, 500)}),
    matrix_row("100,000 × 10 and strings", "y ~ .", lambda: with_strings(100_000)),
    matrix_row(
        "100,000 rows, splines", "y ~ g * x1 + log(x2) + poly(x4, 3) + ns(x5, 4)", lambda: with_strings(100_000)
    ),
]
