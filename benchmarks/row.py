"""One workload, as rflex and its peers run it, and the data that most workloads use."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

Step = Callable[[SimpleNamespace], Any]


@dataclass
class Row:
    """`inputs()` gives frames by name. R sees them as variables, and each Python step as attributes of its argument.

    `r` is R code, or several named alternatives; `peers` are other Python packages. `setup` and `r_setup` run once,
    untimed, for instance to fit the model that a row predicts from. `goal` is the ratio of the fastest peer's time to
    rflex's that the project aims at.
    """

    name: str
    goal: float
    inputs: Callable[[], Mapping[str, pd.DataFrame]]
    rflex: Step
    r: str | Mapping[str, str]
    peers: Mapping[str, Step] = field(default_factory=dict)
    setup: Step | None = None
    r_setup: str = ""


def simulated(n: int, p: int, response: str = "numeric", seed: int = 1) -> pd.DataFrame:
    """Correlated predictors x1 ... xp, a third skewed and a quarter tied, and a non-linear response y.

    `response` is "numeric", "binary" (0 and 1), "count" or "class" (a factor of three levels).
    """
    rng = np.random.default_rng(seed)
    z = 0.6 * rng.normal(size=n) + 0.8 * rng.normal(size=(max(p, 4), n))
    signal = np.sin(2 * z[0]) + 0.5 * z[1] ** 2 + np.abs(z[2]) + 0.5 * z[0] * z[3]
    signal += np.tanh(z[4:10]).T @ (1 / np.arange(2, 2 + len(z[4:10])))
    signal -= signal.mean()
    noisy = signal + rng.normal(size=n) * 0.7
    skewed = [np.exp(x / 2) if j % 3 == 1 else x for j, x in enumerate(z[:p])]
    frame = pd.DataFrame({f"x{j + 1}": np.round(x, 1) if j % 4 == 2 else x for j, x in enumerate(skewed)})
    if response == "class":
        return frame.assign(y=pd.qcut(noisy, 3, labels=False)).astype({"y": str}).astype({"y": "category"})
    if response == "binary":
        return frame.assign(y=rng.binomial(1, 1 / (1 + np.exp(-signal))))
    return frame.assign(y=rng.poisson(np.exp(1 + np.tanh(signal / 2))) if response == "count" else noisy)
