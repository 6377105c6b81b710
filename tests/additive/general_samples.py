"""Data and models for the general families."""

import numpy as np
import pandas as pd

from rflex import cox_ph, gam, gammals, gaulss, gevlss, gumbls, multinom, mvn, shash, twlss, ziplss


def examples(n=200, seed=3):
    rng = np.random.default_rng(seed)
    x, z, u = rng.random((3, n))
    signal, spread = np.sin(5 * x), np.exp(np.cos(4 * z) / 2 - 1)
    y = 3 + signal + spread * rng.normal(size=n)
    return pd.DataFrame({
        "x": x, "z": z, "u": u, "g": pd.Categorical(rng.choice(list("abc"), n)), "y": y,
        "other": y / 2 + np.cos(4 * z) + rng.normal(size=n) / 2,
        "peak": 3 + signal + spread * rng.gumbel(size=n),
        "count": rng.poisson(np.exp(1 + signal)) * (rng.random(n) < 0.4 + z / 2),
        "amount": rng.gamma(2 * rng.poisson(2, n), np.exp(signal / 2)),
        "kind": np.argmax(np.array([0 * x, 2 * signal, 2 * np.cos(4 * z)]) + rng.gumbel(size=(3, n)), axis=0),
        "time": np.ceil(20 * rng.exponential(np.exp(signal))), "event": rng.binomial(1, 0.8, n),
        "stratum": rng.integers(3, size=n),
    })  # fmt: skip


MEAN, SPREAD = "~ s(x, k=6) + u", "~ s(z, k=5)"
MODELS = {
    "gaulss": ([f"y {MEAN}", SPREAD], gaulss()),
    "gaulss-log": ([f"y {MEAN}", SPREAD], gaulss(["log", "logb"])),
    "gaulss-inverse": ([f"y {MEAN}", SPREAD], gaulss(["inverse", "logb"])),
    "gaulss-sqrt": ([f"y {MEAN}", SPREAD], gaulss(["sqrt", "logb"])),
    "gaulss-tensor": (["y ~ te(x, u, k=3) + s(z, bs='ad', k=8, m=3)", SPREAD], gaulss()),
    "gammals": ([f"y {MEAN}", SPREAD], gammals()),
    "gumbls": ([f"peak {MEAN}", SPREAD], gumbls()),
    "gevlss": ([f"peak {MEAN}", SPREAD, "~ 1"], gevlss()),
    "shash": ([f"peak {MEAN}", SPREAD, "~ 1", "~ 1"], shash()),
    "twlss": ([f"amount {MEAN}", "~ 1", SPREAD], twlss()),
    "ziplss": ([f"count {MEAN}", SPREAD], ziplss()),
    "multinom": ([f"kind {MEAN}", SPREAD], multinom(K=2)),
    "mvn": ([f"y {MEAN}", f"other {SPREAD}"], mvn(2)),
    "cox": (f"cbind(time, stratum) {MEAN} + s(z, k=5) + offset(z / 3)", cox_ph()),
}


def fit_of(name, data=None, **arguments):
    formula, family = MODELS[name]
    arguments |= {"weights": "event"} if name == "cox" else {}
    return gam(formula, examples() if data is None else data, family=family, **arguments)
