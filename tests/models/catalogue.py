"""The six models and their companions on one small frame, for tests that every model must pass."""

import numpy as np
import pandas as pd

import rflex

SIX = ("gam", "earth", "nnet", "ppr", "rpart", "randomForest")
COMPANIONS = ("lm", "glm", "bam", "backfit")
EVERY_MODEL = (*SIX, *COMPANIONS, "tree")
ARGUMENTS = {
    "nnet": {"size": 2, "linout": True, "maxit": 30, "trace": False},
    "ppr": {"nterms": 1},
    "randomForest": {"ntree": 20},
}
N = 120


def frame(n=N, seed=1):
    rng = np.random.default_rng(seed)
    x, z, g = rng.uniform(0, 3, n), rng.normal(size=n), rng.integers(0, 3, n)
    y = np.sin(2 * x) + z / 2 + g + rng.normal(0, 0.3, n)
    return pd.DataFrame({"y": y, "x": x, "z": z, "g": pd.Categorical.from_codes(g, ["a", "b", "c"])})


def fit(model, data, formula="y ~ X + z + g", **arguments):
    """`X` stands for the model's own way to use x. The seed is the same each time. None removes a usual argument."""
    formula = formula.replace("X", "s(x)" if model in ("gam", "bam", "backfit") else "x")
    arguments = {name: value for name, value in (ARGUMENTS.get(model, {}) | arguments).items() if value is not None}
    rflex.set_seed(1)
    return getattr(rflex, model)(formula, data, **arguments)


def fit_xy(model, x, y, **arguments):
    rflex.set_seed(1)
    return getattr(rflex, model)(x, y, **ARGUMENTS.get(model, {}), **arguments)


def changed(data, column, value, rows=(4,)):
    """A copy with some cells replaced."""
    data = data.astype({column: object} if isinstance(value, str) or value is None else {}).copy()
    data.iloc[list(rows), data.columns.get_loc(column)] = value
    return data


def assert_same_predictions(first, second):
    np.testing.assert_array_equal(np.asarray(first), np.asarray(second))
