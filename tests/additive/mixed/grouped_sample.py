import numpy as np
import pandas as pd


def grouped(groups=16, size=10, seed=1):
    """A curve, random intercepts and slopes in sites of four groups, and AR(1) errors."""
    rng, n = np.random.default_rng(seed), groups * size
    errors = rng.normal(size=(groups, size))
    for t in range(1, size):
        errors[:, t] = 0.6 * errors[:, t - 1] + 0.8 * errors[:, t]
    member, effects = np.arange(groups).repeat(size), rng.normal(size=(groups, 3))
    d = pd.DataFrame({"id": pd.Categorical(member), "site": member // 4, "t": np.arange(n) % size})
    d["x"], d["z"], d["u"] = rng.random((3, n))
    d["v"], d["k"], d["time"] = 1 + 2 * rng.random(n), rng.choice(["a", "b"], n), d.t + 0.7 * rng.random(n)
    d["effect"] = effects[member, 0] + effects[member, 1] * d.u + effects[member // 4, 2]
    d["noise"] = errors.ravel() * 0.4
    d["y"] = np.sin(6 * d.x) + np.cos(4 * d.z) * d.x + d.effect + d.noise
    d["count"] = rng.poisson(np.exp(1 + np.sin(6 * d.x) + d.effect / 3))
    return d
