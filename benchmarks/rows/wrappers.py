"""The scikit-learn wrappers, with scikit-learn's checks of their input, beside R's own calls."""

from types import SimpleNamespace
from typing import Any

import pandas as pd

from benchmarks.row import Row, simulated

LIBRARIES = ["earth", "rpart"]


def rows_of(estimator: str, r_fit: str, n: int, response: str, n_new: int) -> list[Row]:
    def inputs() -> dict[str, pd.DataFrame]:
        return {"d": simulated(n, 9, response), "new": simulated(n_new, 9, seed=2).drop(columns="y")}

    def setup(v: SimpleNamespace) -> None:
        import rflex.sklearn

        v.x, v.y = v.d.drop(columns="y"), v.d["y"]
        v.model = getattr(rflex.sklearn, estimator)().fit(v.x, v.y)

    def row(name: str, step: Any, r: str) -> Row:
        return Row(f"{estimator}, {name}", 2, inputs, step, r, setup=setup, r_setup=f"fit <- {r_fit}")

    return [
        row(f"fit, {n:,} × 9", lambda v: v.model.fit(v.x, v.y), r_fit),
        row(f"predict, {n_new:,} × 9", lambda v: v.model.predict(v.new), "predict(fit, new)"),
    ]


ROWS = [
    *rows_of("EarthRegressor", "earth(y ~ ., d)", 330, "numeric", 1),
    *rows_of("RpartClassifier", "rpart(y ~ ., d, xval = 0)", 330, "class", 1),
    *rows_of("RpartClassifier", "rpart(y ~ ., d, xval = 0)", 100_000, "class", 100_000),
]
