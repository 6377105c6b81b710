"""`gbm` beside R and LightGBM, and the functions around it. LightGBM's splits are approximate; rflex's are R's."""

import functools
from collections.abc import Callable
from types import SimpleNamespace

import numpy as np
import pandas as pd

import rflex
from benchmarks.row import Row, simulated

LIBRARIES = ["gbm"]
OBJECTIVES = {"gaussian": "l2", "bernoulli": "binary"}
Inputs = Callable[[], dict[str, pd.DataFrame]]


def rows_of(n: int, p: int, response: str = "numeric") -> Inputs:
    return lambda: {"d": simulated(n, p, response)}


def with_factors_and_gaps(n: int, p: int) -> Inputs:
    def inputs() -> dict[str, pd.DataFrame]:
        d, rng = simulated(n, p), np.random.default_rng(0)
        for name, count in {"x1": 4, "x2": 8, "x4": 20, "x9": 12}.items():
            d[name] = pd.Categorical(rng.permutation(count)[pd.qcut(d[name], count, False)].astype(str))
        return {"d": d.assign(**{x: d[x].mask(rng.random(n) < 0.1) for x in ("x2", "x3", "x5", "x6", "x10")})}

    return inputs


def boosted(v: SimpleNamespace, n_trees: int, distribution: str = "gaussian", cv_folds: int = 0) -> object:
    return rflex.gbm("y ~ .", v.d, distribution=distribution, n_trees=n_trees, interaction_depth=4, cv_folds=cv_folds)


def r_fit(n_trees: int, distribution: str = "gaussian", extra: str = "") -> str:
    return f'gbm(y ~ ., "{distribution}", d, n.trees = {n_trees}, interaction.depth = 4{extra})'


def fit(name: str, goal: float, inputs: Inputs, n_trees: int, distribution: str = "gaussian") -> Row:
    def light(v: SimpleNamespace, share: float) -> object:
        import lightgbm

        options = {"objective": OBJECTIVES[distribution], "num_leaves": 5, "min_data_in_leaf": 10, "verbose": -1}
        bag = {"bagging_fraction": share, "bagging_freq": int(share < 1)}
        return lightgbm.train(options | bag, lightgbm.Dataset(v.d.drop(columns="y"), v.d.y), n_trees)

    peers = {"LightGBM": functools.partial(light, share=0.5), "LightGBM, no bag": functools.partial(light, share=1)}
    own = functools.partial(boosted, n_trees=n_trees, distribution=distribution)
    return Row(f"gbm, {n_trees:,} trees, {name}", goal, inputs, own, r_fit(n_trees, distribution), peers)


def use(name: str, own: Callable[[SimpleNamespace], object], r: str) -> Row:
    def setup(v: SimpleNamespace) -> None:
        v.fit = boosted(v, 500)

    return Row(
        f"{name}, 500 trees, 5,000 × 20", 2, rows_of(5000, 20), own, r, setup=setup, r_setup=f"fit <- {r_fit(500)}"
    )


ROWS = [
    fit("500 × 13", 3, rows_of(500, 13), 5000),
    fit("500 × 13 with factors and gaps", 3, with_factors_and_gaps(500, 13), 5000),
    fit("50,000 × 20", 2, rows_of(50_000, 20), 500),
    fit("50,000 × 20 with factors and gaps", 2, with_factors_and_gaps(50_000, 20), 500),
    fit("bernoulli, 50,000 × 20", 2, rows_of(50_000, 20, "binary"), 500, "bernoulli"),
    Row(
        "gbm, 5 folds, 500 trees, 2,000 × 20",
        10,
        rows_of(2000, 20),
        functools.partial(boosted, n_trees=500, cv_folds=5),
        r_fit(500, extra=", cv.folds = 5, n.cores = 2"),
    ),
    use("predict of gbm", lambda v: v.fit.predict(v.d, 500), "predict(fit, d, 500)"),
    use("gbm's grid of two", lambda v: v.fit.plot([1, 2], return_grid=True), "plot(fit, 1:2, return.grid = TRUE)"),
    use("interact_gbm", lambda v: rflex.interact_gbm(v.fit, v.d, [1, 4]), "interact.gbm(fit, d, c(1, 4))"),
    use("permutation_test_gbm", lambda v: rflex.permutation_test_gbm(v.fit, 500), "permutation.test.gbm(fit, 500)"),
]
