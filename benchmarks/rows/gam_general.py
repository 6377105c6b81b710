"""gam with general families."""

import numpy as np
import pandas as pd

from benchmarks.row import Row, simulated
from rflex import cox_ph, gam, gaulss, multinom

LIBRARIES = ["mgcv"]
MEAN, SPREAD = "y ~ s(x1) + s(x2) + s(x3)", "~ s(x4)"
HAZARD = "time ~ s(x1) + s(x2) + s(x3) + s(x4)"


def uneven(n: int) -> pd.DataFrame:
    frame = simulated(n, 4)
    return frame.assign(y=frame.y + np.exp(np.sin(2 * frame.x4) / 2) * np.random.default_rng(2).normal(size=n))


def lifetimes(n: int) -> pd.DataFrame:
    frame, rng = simulated(n, 4), np.random.default_rng(2)
    return frame.assign(time=rng.exponential(np.exp(-frame.y / 2)), event=rng.binomial(1, 0.7, n))


def location_and_scale(n: int, goal: float) -> Row:
    return Row(
        f"gam, gaulss, three smooths and one, {n:,} rows",
        goal,
        lambda: {"d": uneven(n)},
        lambda v: gam([MEAN, SPREAD], v.d, family=gaulss()),
        f"gam(list({MEAN}, {SPREAD}), data = d, family = gaulss())",
    )


ROWS = [
    location_and_scale(400, 10),
    location_and_scale(20_000, 20),
    Row(
        "gam, cox.ph, four smooths, 10,000 rows",
        10,
        lambda: {"d": lifetimes(10_000)},
        lambda v: gam(HAZARD, v.d, family=cox_ph(), weights="event"),
        f"gam({HAZARD}, data = d, family = cox.ph(), weights = event)",
    ),
    Row(
        "gam, multinom, three classes, 2,000 rows",
        10,
        lambda: {"d": simulated(2000, 4, "class").astype({"y": int})},
        lambda v: gam([MEAN, MEAN[2:]], v.d, family=multinom(K=2)),
        f"gam(list({MEAN}, {MEAN[2:]}), data = d, family = multinom(K = 2))",
    ),
]
