"""`randomForest` on R's stream and on streams of its own, and the functions around it."""

import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import pandas as pd

import rflex
from benchmarks.row import Row, Step, simulated
from rflex import data, randomForest, set_seed

LIBRARIES = ["randomForest", "ranger"]
Inputs = Callable[[], dict[str, pd.DataFrame]]


def ozone() -> dict[str, pd.DataFrame]:
    d = data("ozone").rename(columns={"upo3": "y"})
    return {"d": d, "one": d.iloc[:1], "gaps": d.assign(vdht=d.vdht.mask(d.index % 7 == 0))}


def rows_of(n: int, response: str = "numeric", p: int = 20) -> Inputs:
    return lambda: {"d": simulated(n, p, response)}


def tied(n: int, response: str) -> Inputs:
    return lambda: {"d": simulated(n, 20, response).round()}


def with_factors(response: str) -> Inputs:
    def inputs() -> dict[str, pd.DataFrame]:
        d = simulated(5000, 10, response)
        levels = {"x1": 4, "x2": 8, "x4": 20}
        return {"d": d.assign(**{x: pd.qcut(d[x], k, False).astype(str).astype("category") for x, k in levels.items()})}

    return inputs


def with_towns() -> dict[str, pd.DataFrame]:
    d = simulated(20_000, 10)
    towns = pd.qcut(d.x1, 500, False) * 211 % 500
    return {"d": d.assign(x1=towns.astype(str).astype("category"))}


def seeded(name: str, goal: float, inputs: Inputs, **options: Any) -> Row:
    def fit(v: SimpleNamespace) -> Any:
        set_seed(1)
        return randomForest("y ~ .", v.d, **options)

    arguments = "".join(f", {key} = {str(value).upper()}" for key, value in options.items())
    return Row(f"randomForest, seeded, {name}", goal, inputs, fit, f"set.seed(1); randomForest(y ~ ., d{arguments})")


def own_streams(name: str, response: str, inputs: Inputs) -> Row:
    mtry, nodesize = (6, 5) if response == "numeric" else (4, 1)

    def peer(package: str) -> Step:
        def fit(v: SimpleNamespace) -> Any:
            forests = importlib.import_module(f"{package}.ensemble")
            kind = forests.RandomForestRegressor if response == "numeric" else forests.RandomForestClassifier
            forest = kind(50, max_features=mtry, min_samples_split=nodesize + 1, n_jobs=-1)
            return forest.fit(v.d.drop(columns="y"), v.d.y)

        return fit

    return Row(
        f"randomForest, own streams, {name}, 50 trees, 20,000 × 20",
        3,
        inputs,
        lambda v: randomForest("y ~ .", v.d, ntree=50, random_state=1),
        {"ranger": f"ranger(y ~ ., d, num.trees = 50, mtry = {mtry}, min.node.size = {nodesize}, verbose = FALSE)"},
        {"scikit-learn": peer("sklearn"), "oneDAL": peer("sklearnex")},
    )


def after_fit(name: str, step: Step, r: str, inputs: Inputs = ozone, ntree: int = 500, proximity: bool = False) -> Row:
    def setup(v: SimpleNamespace) -> None:
        set_seed(1)
        v.fit = randomForest("y ~ .", v.d, ntree=ntree, proximity=proximity)

    fit = f"randomForest(y ~ ., d, ntree = {ntree}, proximity = {str(proximity).upper()})"
    return Row(f"forest {name}", 2, inputs, step, r, setup=setup, r_setup=f"set.seed(1); fit <- {fit}")


def to_predict(response: str) -> Inputs:
    return lambda: {"d": simulated(2000, 10, response), "new": simulated(1_000_000, 10, response, seed=2)}


def near(name: str, step: Step, r: str) -> Row:
    return after_fit(f"{name}, 1,000 rows", step, r, rows_of(1000, "class", 10), 100, proximity=True)


ROWS = [
    seeded("500 trees, 330 × 9", 10, ozone),
    seeded("regression, 50 trees, 10,000 × 20", 12, rows_of(10_000), ntree=50),
    seeded("3 classes, 50 trees, 10,000 × 20", 8, rows_of(10_000, "class"), ntree=50),
    own_streams("regression", "numeric", rows_of(20_000)),
    own_streams("3 classes", "class", rows_of(20_000, "class")),
    own_streams("3 classes, heavily tied", "class", tied(20_000, "class")),
    Row(
        "randomForest, a factor of 500 levels, 50 trees, 20,000 × 10",
        2,
        with_towns,
        lambda v: randomForest("y ~ .", v.d, ntree=50, random_state=1),
        {"ranger": 'ranger(y ~ ., d, num.trees = 50, mtry = 3, respect.unordered.factors = "order", verbose = FALSE)'},
    ),
    seeded("iris", 2, lambda: {"d": data("iris").rename(columns={"Species": "y"})}),
    seeded("importance, 330 × 9", 2, ozone, importance=True),
    seeded("proximity, 3 classes, 2,000 × 20", 2, rows_of(2000, "class"), ntree=100, proximity=True),
    seeded("factors, regression, 5,000 × 10", 2, with_factors("numeric"), ntree=20),
    seeded("factors, 3 classes, 5,000 × 10", 2, with_factors("class"), ntree=20),
    seeded("0/1 regression, 5,000 × 20", 2, rows_of(5000, "binary"), ntree=20),
    after_fit("predict, one row", lambda v: v.fit.predict(v.one), "predict(fit, one)"),
    *(
        after_fit(
            f"predict, {kind}, a million rows",
            lambda v: v.fit.predict(v.new),
            "predict(fit, new)",
            to_predict(kind),
            10,
        )
        for kind in ("numeric", "class")
    ),
    after_fit("print", lambda v: str(v.fit), "capture.output(print(fit))"),
    after_fit("getTree", lambda v: rflex.getTree(v.fit, 3, True), "getTree(fit, 3, TRUE)"),
    after_fit("varUsed", lambda v: rflex.varUsed(v.fit), "varUsed(fit)"),
    after_fit("grow", lambda v: rflex.grow(v.fit, 100), "grow(fit, 100)"),
    after_fit(
        "partialPlot",
        lambda v: rflex.partialPlot(v.fit, v.d, "sbtp", plot=False),
        'partialPlot(fit, d, "sbtp", plot = FALSE)',
    ),
    after_fit("na_roughfix", lambda v: rflex.na_roughfix(v.gaps), "na.roughfix(gaps)"),
    after_fit(
        "rfImpute",
        lambda v: rflex.rfImpute("y ~ .", v.gaps, iter=2, do_trace=False),
        "capture.output(rfImpute(y ~ ., gaps, iter = 2))",
    ),
    after_fit(
        "tuneRF",
        lambda v: rflex.tuneRF(v.d.iloc[:, 1:], v.d.y, plot=False),
        "capture.output(tuneRF(d[-1], d$y, plot = FALSE))",
    ),
    after_fit("rfcv", lambda v: rflex.rfcv(v.d.iloc[:, 1:], v.d.y, ntree=50), "rfcv(d[-1], d$y, ntree = 50)"),
    near("margin", lambda v: rflex.margin(v.fit), "margin(fit)"),
    near("outlier", lambda v: rflex.outlier(v.fit), "outlier(fit)"),
    near(
        "classCenter",
        lambda v: rflex.classCenter(v.d.iloc[:, :10], v.d.y, v.fit.proximity),
        "classCenter(d[1:10], d$y, fit$proximity)",
    ),
]
