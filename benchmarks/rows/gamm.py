"""gamm, on grouped and serial data."""

from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
import pandas as pd

from benchmarks.row import Row
from rflex import corAR1, corARMA, corCAR1, corGaus, gamm, poisson, varPower

LIBRARIES = ["mgcv"]
SMOOTHS = "y ~ s(x1, bs='cr') + s(x2, bs='cr')"


def grouped(n_groups: int, size: int) -> Callable[[], dict[str, pd.DataFrame]]:
    """Two curves, a random intercept and slope, and AR(1) errors."""

    def inputs() -> dict[str, pd.DataFrame]:
        rng, n = np.random.default_rng(1), n_groups * size
        errors = rng.normal(size=(n_groups, size))
        for t in range(1, size):
            errors[:, t] = 0.5 * errors[:, t - 1] + 0.87 * errors[:, t]
        x1, x2, x3 = rng.random((3, n))
        intercepts, slopes = rng.normal(size=(2, n_groups)).repeat(size, axis=1)
        mean = np.sin(6 * x1) + np.cos(5 * x2) + intercepts * 0.7
        columns = {"id": pd.Categorical(np.arange(n) // size), "t": np.arange(n) % size, "x1": x1, "x2": x2, "x3": x3}
        columns |= {"y": mean + errors.ravel() / 2, "sloped": mean + slopes * x3 + errors.ravel() * (1 + x3) / 2}
        columns |= {"count": rng.poisson(np.exp(mean / 2)), "day": columns["t"] + rng.random(n) * 0.8}
        return {"d": pd.DataFrame(columns)}

    return inputs


def row(name: str, goal: float, shape: tuple[int, int], r: str, response: str = "y", **arguments: object) -> Row:
    formula = SMOOTHS.replace("y", response, 1)

    def fit(v: SimpleNamespace) -> object:
        return gamm(formula, v.d, **arguments)  # type: ignore[arg-type]

    size = f"{shape[0] * shape[1]:,} rows in {shape[0]:,} group{'s' * (shape[0] > 1)}"
    return Row(f"gamm, {name}, {size}", goal, grouped(*shape), fit, f"gamm({formula}, data = d, {r})")


INTERCEPT, R_INTERCEPT = {"id": "~1"}, "random = list(id = ~1)"
SERIAL, R_SERIAL = corAR1(form="~ t | id"), f"{R_INTERCEPT}, correlation = corAR1(form = ~ t | id)"

ROWS = [
    row("random intercept and AR(1)", 15, (30, 15), R_SERIAL, random=INTERCEPT, correlation=SERIAL),
    row(
        "random intercept and AR(1), REML",
        100,
        (500, 20),
        f"{R_SERIAL}, method = 'REML'",
        random=INTERCEPT,
        correlation=SERIAL,
        method="REML",
    ),
    row("ARMA(1, 1)", 10, (1, 400), "correlation = corARMA(p = 1, q = 1)", correlation=corARMA(p=1, q=1)),
    row(
        "irregular times",
        10,
        (200, 10),
        f"{R_INTERCEPT}, correlation = corCAR1(form = ~ day)",
        random=INTERCEPT,
        correlation=corCAR1(form="~ day"),
    ),
    row(
        "random slope and varPower",
        10,
        (100, 20),
        "random = list(id = ~x3), weights = varPower(form = ~ I(1 + x3))",
        "sloped",
        random={"id": "~x3"},
        weights=varPower(form="~ I(1 + x3)"),
    ),
    row(
        "Poisson",
        10,
        (200, 25),
        f"{R_INTERCEPT}, family = poisson, verbosePQL = FALSE",
        "count",
        random=INTERCEPT,
        family=poisson,
        verbosePQL=False,
    ),
    row(
        "corGaus",
        2,
        (4, 100),
        "correlation = corGaus(form = ~ day | id, nugget = TRUE)",
        correlation=corGaus(form="~ day | id", nugget=True),
    ),
]
