"""Trees: fitting, predicting, pruning and their text."""

import contextlib
import io
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.row import Row, simulated
from rflex import data, predict, prune, rpart, rpart_rules, summary, xpred_rpart

LIBRARIES = ["rpart", "rpart.plot"]
Inputs = Callable[[], dict[str, pd.DataFrame]]


def ozone() -> dict[str, pd.DataFrame]:
    return {"d": data("ozone").rename(columns={"upo3": "y"})}


def large(n: int, p: int, response: str = "numeric") -> Inputs:
    return lambda: {"d": simulated(n, p, response)}


def awkward() -> dict[str, pd.DataFrame]:
    """A twentieth of the predictors' values are missing, and three predictors are factors."""
    d, rng = simulated(20_000, 10), np.random.default_rng(2)
    for name in ("x2", "x5", "x9"):
        d[name] = pd.qcut(d[name], 8, labels=list("caebhdgf")).cat.as_unordered()
    return {"d": d.assign(**{name: d[name].mask(rng.random(len(d)) < 0.05) for name in d.columns[:-1]})}


def all_factors() -> dict[str, pd.DataFrame]:
    d = simulated(20_000, 10)
    return {
        "d": d.assign(**{name: pd.qcut(d[name], 5, labels=list("caebd")).cat.as_unordered() for name in d.columns[:-1]})
    }


def many_levels() -> dict[str, pd.DataFrame]:
    codes = np.random.default_rng(3).integers(22, size=2000)
    return {"d": simulated(2000, 4, "class").assign(g=pd.Categorical([f"g{code}" for code in codes]))}


def many_classes() -> dict[str, pd.DataFrame]:
    d = simulated(3000, 4)
    return {"d": d.assign(y=pd.qcut(d.y, 300, labels=False).astype(str).astype("category"))}


def fit_row(name: str, goal: float, inputs: Inputs, r_options: str = "", **options: Any) -> Row:
    return Row(f"rpart, {name}", goal, inputs, lambda v: rpart("y ~ .", v.d, **options), f"rpart(y ~ ., d{r_options})")


def use_row(name: str, inputs: Inputs, step: Callable[[SimpleNamespace], Any], r: str, cp: float = 0.003) -> Row:
    def setup(v: SimpleNamespace) -> None:
        v.fit, v.one = rpart("y ~ .", v.d.iloc[:20_000], cp=cp), v.d.iloc[[0]]

    r_setup = f"fit <- rpart(y ~ ., head(d, 20000), cp = {cp}); one <- d[1, ]"
    return Row(name, 2, inputs, step, r, setup=setup, r_setup=r_setup)


def leave_one_out(v: SimpleNamespace) -> None:
    for i in range(40):
        predict(rpart("y ~ .", v.d.drop(v.d.index[i])), v.d.iloc[[i]])


def scikit_learn(v: SimpleNamespace) -> Any:
    from sklearn.tree import DecisionTreeRegressor

    tree = DecisionTreeRegressor(max_depth=12, min_samples_split=20, min_samples_leaf=7)
    return tree.fit(v.d.drop(columns="y"), v.d.y)


def printed(shown: Any) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        print(shown)


ROWS = [
    fit_row("10 folds, 330 × 9", 10, ozone),
    Row("rpart, leave-one-out", 6, ozone, leave_one_out, "for (i in 1:40) predict(rpart(y ~ ., d[-i, ]), d[i, ])"),
    fit_row("anova, 50,000 × 20", 15, large(50_000, 20), ", cp = 0.001", cp=0.001),
    fit_row("3 classes, 50,000 × 20", 20, large(50_000, 20, "class"), ", cp = 0.001", cp=0.001),
    Row(
        "rpart, bare, depth 12, 100,000 × 20",
        10,
        large(100_000, 20),
        lambda v: rpart("y ~ .", v.d, cp=0, maxdepth=12, xval=0, maxcompete=0, maxsurrogate=0),
        "rpart(y ~ ., d, cp = 0, maxdepth = 12, xval = 0, maxcompete = 0, maxsurrogate = 0)",
        {"scikit-learn": scikit_learn},
    ),
    fit_row("cp = 0, 5,000 × 10", 2, large(5000, 10), ", cp = 0, minsplit = 4", cp=0, minsplit=4),
    fit_row("factors and missing values, 20,000 × 10", 2, awkward, ", cp = 0.001", cp=0.001),
    fit_row("only factors, 20,000 × 10", 2, all_factors),
    fit_row("heavily tied, 3 classes, 20,000 × 10", 2, lambda: {"d": simulated(20_000, 10, "class").round()}),
    fit_row("400 × 500", 2, large(400, 500)),
    fit_row("weights, 20,000 × 10", 2, large(20_000, 10), ", weights = x2, cp = 0.001", weights="x2", cp=0.001),
    fit_row(
        "information, 20,000 × 10",
        2,
        large(20_000, 10, "class"),
        ', parms = list(split = "information")',
        parms={"split": "information"},
    ),
    fit_row("poisson, 20,000 × 10", 2, large(20_000, 10, "count"), ', method = "poisson"', method="poisson"),
    fit_row("3 classes, a factor of 22 levels", 2, many_levels, ", maxdepth = 2, xval = 0", maxdepth=2, xval=0),
    fit_row("300 classes, 3,000 × 4", 2, many_classes, ", cp = 0.002", cp=0.002),
    use_row("predict of a tree, one row", ozone, lambda v: predict(v.fit, v.one), "predict(fit, one)"),
    use_row(
        "predict of a tree, 1,000,000 × 10", large(10**6, 10), lambda v: predict(v.fit, v.d), "predict(fit, d)", 1e-4
    ),
    use_row("prune", ozone, lambda v: prune(v.fit, 0.02), "prune(fit, 0.02)"),
    use_row("xpred_rpart, 330 × 9", ozone, lambda v: xpred_rpart(v.fit), "xpred.rpart(fit)"),
    use_row("print of a tree", ozone, lambda v: printed(v.fit), "capture.output(print(fit))"),
    use_row("summary of a tree", ozone, lambda v: printed(summary(v.fit)), "capture.output(summary(fit))"),
    use_row("rpart_rules", ozone, lambda v: printed(rpart_rules(v.fit)), "capture.output(rpart.rules(fit))"),
]
