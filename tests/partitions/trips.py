"""A sorted table in five partitions: one is empty, one has no complete row, and most levels are in one or two."""

import dask.dataframe as dd
import numpy as np
import pandas as pd


def table(n=1500):
    rng = np.random.default_rng(1)
    x, z, t = np.sort(rng.uniform(0, 3, n)), rng.normal(size=n), rng.uniform(1, 2, n)
    g = np.sort(rng.choice(list("dcbaE"), n))
    eta = np.sin(2 * x) + z / 3 + (g == "a") / 2
    return pd.DataFrame(
        {
            "y": eta + rng.normal(size=n),
            "event": rng.logistic(size=n) < eta,
            "count": rng.poisson(np.exp(eta) * t * rng.gamma(3, 1 / 3, n)),
            "size": rng.gamma(3, np.exp(eta) / 3),
            "x": x,
            "z": z,
            "t": t,
            "g": g,
            "hour": rng.integers(0, 24, n),
            "kind": pd.Categorical(rng.choice(["u", "v", "w"], n), ["w", "unused", "u", "v"]),
            "w": rng.integers(0, 4, n) * 1.0,
            "gappy": np.where((np.arange(n) < n // 4) | (rng.uniform(size=n) < 0.1), np.nan, z),
        }
    )


def split(whole):
    """The Dask frame, and the same rows in memory."""
    parts = [whole.iloc[rows] for rows in np.array_split(np.arange(len(whole)), 4)]
    far = dd.from_map(lambda part: part, [*parts[:2], whole.iloc[:0], *parts[2:]], meta=whole.iloc[:0])
    return far, far.compute()


def assert_close(found, expected):
    found, expected = np.asarray(found, float), np.asarray(expected, float)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-8 * np.nanmax(np.abs(expected), initial=0))


def assert_same_rows(lazy, expected):
    assert isinstance(lazy, dd.Series | dd.DataFrame)
    found = lazy.compute()
    assert found.index.equals(expected.index)
    assert_close(found, expected)
