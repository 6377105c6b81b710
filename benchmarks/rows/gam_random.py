"""gam and bam with random effects of many levels."""

import numpy as np
import pandas as pd

from benchmarks.row import Row
from benchmarks.rows.gam import Inputs, fit_row
from rflex import bam

LIBRARIES = ["mgcv"]
SMOOTHS = "s(x1) + s(x2)"
INTERCEPTS = f"{SMOOTHS} + s(g, bs='re')"


def grouped(n: int, levels: int) -> Inputs:
    def inputs() -> dict[str, pd.DataFrame]:
        rng = np.random.default_rng(1)
        (x1, x2), g, h = rng.random((2, n)), rng.integers(levels, size=n), rng.integers(50, size=n)
        intercepts, slopes = rng.normal(0, 0.5, (2, levels))[:, g]
        mean = np.sin(6 * x1) + 4 * (x2 - 0.5) ** 2 + intercepts
        columns = {"x1": x1, "x2": x2, "g": pd.Categorical(g), "h": pd.Categorical(h), "y": mean + rng.normal(size=n)}
        columns |= {"count": rng.poisson(np.exp(mean)), "sloped": columns["y"] + slopes * x1 + np.sin(h)}
        return {"d": pd.DataFrame(columns)}

    return inputs


def beside_bam(name: str, goal: float, inputs: Inputs, formula: str, family: str = "gaussian") -> Row:
    """R's gam would take hours, so the peer is its discrete bam."""
    row = fit_row(name, goal, inputs, formula, method="REML", family=family)
    return Row(row.name, goal, inputs, row.rflex, f"bam({formula}, data = d, family = {family}, discrete = TRUE)")


def beyond_r(response: str, family: str, n: int) -> Row:
    """R would need a matrix of levels by levels."""
    name = f"re of {n // 20:,} levels, {family}, REML, {n:,} rows"
    row = fit_row(name, 2, grouped(n, n // 20), f"{response} ~ {INTERCEPTS}", method="REML", family=family)
    return Row(row.name, row.goal, row.inputs, row.rflex, {})


ROWS = [
    beside_bam("re of 1,000 levels, REML, 20,000 rows", 30, grouped(20_000, 1000), f"y ~ {INTERCEPTS}"),
    beside_bam(
        "re of 1,000 levels, Poisson, 20,000 rows", 2, grouped(20_000, 1000), f"count ~ {INTERCEPTS}", "poisson"
    ),
    beside_bam(
        "slopes of 500 levels, crossed with 50, 20,000 rows",
        2,
        grouped(20_000, 500),
        f"sloped ~ {INTERCEPTS} + s(x1, g, bs='re') + s(h, bs='re')",
    ),
    fit_row(
        "discrete, fs of 200 levels, 20,000 rows",
        2,
        grouped(20_000, 200),
        "sloped ~ s(x2) + s(x1, g, bs='fs', k=5)",
        bam,
        discrete=True,
    ),
    *(beyond_r(*kind, n) for kind in (("y", "gaussian"), ("count", "poisson")) for n in (100_000, 1_000_000)),
]
