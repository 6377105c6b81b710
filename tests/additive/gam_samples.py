"""Responses of every family on the same covariates, and the ways to fit them."""

from functools import partial

import numpy as np
import pandas as pd

import rflex as rf

FITTERS = {
    "GCV": rf.gam,
    "REML": partial(rf.gam, method="REML"),
    "bam": rf.bam,
    "discrete": partial(rf.bam, discrete=True),
}
TERMS = " ~ s(x, bs='cr') + s(z, bs='cr') + g"


def sample(seed=1, n=200):
    rng = np.random.default_rng(seed)
    (x, z), g = rng.random((2, n)), np.arange(n) % 3
    f = np.sin(6 * x) + z + 0.2 * g
    return pd.DataFrame({
        "x": x,
        "z": z,
        "g": pd.Categorical.from_codes(g, list("abc")),
        "y": f + 0.3 * rng.normal(size=n),
        "size": np.exp(f / 2) * rng.gamma(8, 1 / 8, n),
        "count": rng.poisson(np.exp(f) * rng.gamma(5, 0.2, n)) * 1.0,
        "event": (rng.random(n) < 1 / (1 + np.exp(1.5 - 2 * f))) * 1.0,
        "amount": rng.gamma(rng.poisson(np.exp(f / 2)) * 2 + 1e-300, 0.5),
        "share": rng.beta(10 / (1 + np.exp(-f)), 10 / (1 + np.exp(f))),
        "w": rng.uniform(0.5, 1.5, n),
    })  # fmt: skip


def inference(fit):
    """What neither units nor rows without weight may change."""
    summary = rf.summary(fit)
    return np.r_[summary.edf, summary.p_t.iloc[1:], summary.residual_df, summary.n]
