"""The data of the saved models. It follows pandas' current storage of strings."""

from functools import cache

import numpy as np
import pandas as pd

from tests.models.catalogue import frame

N = 40


def mixed():
    """A column for every type of response and predictor."""
    return _mixed(pd.get_option("mode.string_storage")).copy()


@cache
def _mixed(string_storage):
    d, rng = frame(N), np.random.default_rng(2)
    count = rng.negative_binomial(3, 3 / (3 + np.exp(1 + d.y / 2)))
    positive = np.round(2 + d.y / 2 + rng.gamma(4, 0.3, N), 3)
    wins = rng.binomial(6, 1 / (1 + np.exp(1 - d.y)))
    event = d.y + rng.normal(0, 1.5, N) > 1
    return d.assign(
        w=np.round(rng.uniform(0, 3, N), 3),
        wt=rng.integers(1, 4, N) / 2,
        count=count,
        positive=positive,
        amount=positive * (count > 1),
        wins=wins,
        losses=6 - wins,
        share=np.round((wins + rng.uniform(0.2, 0.8, N)) / 7, 3),
        event=event,
        two=pd.Categorical(np.where(event, "yes", "no")),
        three=pd.cut(d.y + rng.normal(0, 0.7, N), 3, labels=["low", "mid", "top"], ordered=False),
        grade=pd.Categorical.from_codes(rng.integers(0, 3, N), ["poor", "fair", "good"], ordered=True),
        town=rng.choice(["Århus", "bath", "Cork", "St Ives"], N),
        band=pd.cut(d.z, [-9, -0.5, 0.3, 9]),
        code=pd.Categorical(rng.choice([10, 2, 33], N)),
    )


def holes():
    d = mixed()
    d.loc[[2, 17], "x"], d.loc[9, "y"], d.loc[[4, 30], "g"] = np.nan, np.nan, np.nan
    return d


def nullable():
    return holes().convert_dtypes().rename(columns={"z": "z score"})


def matrices():
    d = mixed()
    return {"y": d.y.to_numpy(), "M": d[["x", "w", "positive"]].to_numpy(), "L": d[["z", "wt", "share"]].to_numpy()}


def polars():
    import polars as pl

    d = mixed()
    return pl.DataFrame({name: d[name].tolist() for name in "yxzg"}, schema_overrides={"g": pl.Enum(["c", "a", "b"])})


def columns(*names):
    return lambda: mixed()[list(names)]


def array():
    return mixed()[["x", "z", "w"]].to_numpy()


ROW_LABELS = {
    "strings": lambda: pd.Index([f"row {i}" for i in range(N)], name="case"),
    "arrow": lambda: pd.Index([f"row {i}" for i in range(N)], dtype=pd.StringDtype("pyarrow", na_value=np.nan)),
    "integers": lambda: pd.Index(np.arange(N)[::-1] * 3 + 100),
    "repeated": lambda: pd.Index(np.arange(N) // 2),
    "floats": lambda: pd.Index(np.arange(N) / 4),
    "objects": lambda: pd.Index([i if i % 2 else f"r{i}" for i in range(N)]),
    "dates": lambda: pd.date_range("2020-01-01", periods=N, name="day"),
    "zoned": lambda: pd.date_range("2020-03-28", periods=N, freq="h", tz="Europe/Paris"),
    "days": lambda: pd.Index(pd.date_range("2020-01-01", periods=N).date),
    "periods": lambda: pd.period_range("2020-01", periods=N, freq="M"),
    "durations": lambda: pd.to_timedelta(np.arange(N), unit="min"),
    "intervals": lambda: pd.interval_range(0, N),
    "categories": lambda: pd.CategoricalIndex([f"c{i}" for i in range(N)]),
    "levels": lambda: pd.MultiIndex.from_product([["p", "q"], range(N // 2)], names=["site", "visit"]),
}


def labelled(labels):
    return lambda: holes().set_axis(ROW_LABELS[labels]())


def numbers():
    return frame(60)


def many_groups():
    groups = np.arange(400) % 200
    return frame(400).assign(g=pd.Categorical(groups), y=lambda d: d.y + np.sin(groups))


def classes():
    return numbers().assign(y=lambda d: pd.cut(d.y, 3, labels=["low", "mid", "top"], ordered=False))


def counts():
    return numbers().assign(y=lambda d: np.round(np.exp(d.y)), w=frame(60, seed=3).x)
