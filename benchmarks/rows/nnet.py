"""nnet and multinom."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.row import Row, simulated
from rflex import data, multinom, nnet, predict, scale, set_seed, summary

LIBRARIES = ["nnet"]
Inputs = Callable[[], dict[str, pd.DataFrame]]
REGRESSION: dict[str, Any] = {"size": 10, "linout": True, "decay": 0.01}


def course() -> dict[str, pd.DataFrame]:
    ozone = data("ozone")
    return {"d": scale(ozone.drop(columns="upo3")).assign(y=np.log(ozone.upo3))}


def table_of(n: int, p: int, response: str = "numeric", n_new: int = 1) -> Inputs:
    return lambda: {"d": simulated(n, p, response), "new": simulated(n_new, p, seed=2)}


def calls(function: Any, **arguments: Any) -> tuple[Callable[[SimpleNamespace], Any], str]:
    def fit(v: SimpleNamespace) -> None:
        set_seed(22)
        v.fit = function("y ~ .", v.d, trace=False, **arguments)

    written = "".join(f", {name} = {str(value).upper()}" for name, value in arguments.items())
    return fit, f"set.seed(22); fit <- {function.__name__}(y ~ ., d, trace = FALSE{written})"


def fit_row(name: str, inputs: Inputs, function: Any = nnet, goal: float = 5, **arguments: Any) -> Row:
    return Row(f"{function.__name__}, {name}", goal, inputs, *calls(function, **arguments))


def use_row(name: str, inputs: Inputs, step: Any, r: str, function: Any = nnet, **arguments: Any) -> Row:
    setup, r_setup = calls(function, **arguments)
    return Row(f"{function.__name__}, {name}", 2, inputs, step, r, setup=setup, r_setup=r_setup)


def predicted(v: SimpleNamespace) -> Any:
    return predict(v.fit, v.new)


def summarised(v: SimpleNamespace) -> str:
    return str(summary(v.fit))


SUMMARY = "capture.output(summary(fit))"
ROWS = [
    fit_row("9-3-1 with skip layer, 330 rows", course, goal=10, size=3, decay=4e-4, linout=True, skip=True, maxit=500),
    fit_row("20-10-1, 20,000 rows", table_of(20_000, 20), goal=15, **REGRESSION),
    fit_row("20-10-3 softmax, 10,000 rows", table_of(10_000, 20, "class"), goal=10, size=10, decay=0.01),
    fit_row("4-2-3 softmax, 150 rows", table_of(150, 4, "class"), size=2, decay=0.01),
    fit_row("8-5-1 entropy, 5,000 rows", table_of(5000, 8, "binary"), size=5, entropy=True),
    fit_row("20-40-1, 500 rows", table_of(500, 20), size=40, linout=True, decay=0.1),
    fit_row("with Hessian, 2,000 rows", table_of(2000, 10), goal=2, Hess=True, maxit=10, **REGRESSION),
    use_row("predict, 1 row", table_of(500, 10), predicted, "predict(fit, new)", **REGRESSION),
    use_row("predict, 1,000,000 rows", table_of(500, 10, n_new=10**6), predicted, "predict(fit, new)", **REGRESSION),
    use_row("summary", table_of(500, 10), summarised, SUMMARY, **REGRESSION),
    fit_row("150 × 4", table_of(150, 4, "class"), multinom, goal=2),
    fit_row("50,000 × 20", table_of(50_000, 20, "class"), multinom, goal=2),
    use_row("summary, 150 × 4", table_of(150, 4, "class"), summarised, SUMMARY, multinom),
    use_row("predict, 1 row", table_of(500, 10, "class"), predicted, "predict(fit, new)", multinom),
    use_row("predict, 1,000,000 rows", table_of(500, 10, "class", 10**6), predicted, "predict(fit, new)", multinom),
]
