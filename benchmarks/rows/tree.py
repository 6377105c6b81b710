"""The trees of `tree`: fitting with cross-validation, predicting, pruning and their text."""

from collections.abc import Callable
from types import SimpleNamespace

from benchmarks.row import Row, simulated
from benchmarks.rows.rpart import Inputs, all_factors, awkward, large, many_levels, printed
from rflex import cv_tree, na_pass, predict, prune_misclass, prune_tree, summary, tree

LIBRARIES = ["tree"]
DEEP = {"mindev": 0, "minsize": 4}


def validated(name: str, goal: float, inputs: Inputs, r_options: str = "", **options: object) -> Row:
    r = f"cv.tree(tree(y ~ ., d{r_options}))"
    return Row(f"tree and cv_tree, {name}", goal, inputs, lambda v: cv_tree(tree("y ~ .", v.d, **options)), r)


def fit_row(name: str, inputs: Inputs, r_options: str = "", **options: object) -> Row:
    return Row(f"tree, {name}", 2, inputs, lambda v: tree("y ~ .", v.d, **options), f"tree(y ~ ., d{r_options})")


def use_row(name: str, inputs: Inputs, step: Callable[[SimpleNamespace], object], r: str, mindev: float = 0.01) -> Row:
    def setup(v: SimpleNamespace) -> None:
        v.fit, v.one = tree("y ~ .", v.d.iloc[:20_000], mindev=mindev), v.d.iloc[[0]]

    r_setup = f"fit <- tree(y ~ ., head(d, 20000), mindev = {mindev}); one <- d[1, ]"
    return Row(f"tree, {name}", 2, inputs, step, r, setup=setup, r_setup=r_setup)


ROWS = [
    validated("500 × 13", 10, large(500, 13)),
    validated("50,000 × 20", 25, large(50_000, 20)),
    validated("3 classes, 500 × 13", 10, large(500, 13, "class")),
    validated("3 classes, 50,000 × 20", 25, large(50_000, 20, "class")),
    validated("factors and missing values, 500 × 10", 10, lambda: {"d": awkward()["d"][:500]}),
    validated("factors and missing values, 20,000 × 10", 25, awkward),
    validated("missing values kept, 20,000 × 10", 25, awkward, ", na.action = na.pass", na_action=na_pass),
    validated("only factors, 20,000 × 10", 10, all_factors),
    validated("heavily tied, 20,000 × 10", 10, lambda: {"d": simulated(20_000, 10).round()}),
    Row(
        "tree and cv_tree by misclassification, 20,000 × 10",
        25,
        large(20_000, 10, "class"),
        lambda v: cv_tree(tree("y ~ .", v.d), FUN=prune_misclass),
        "cv.tree(tree(y ~ ., d), FUN = prune.misclass)",
    ),
    fit_row("500 × 13", large(500, 13)),
    fit_row("50,000 × 20", large(50_000, 20)),
    fit_row("400 × 500", large(400, 500)),
    fit_row("grown out, 1,000 × 10", large(1000, 10), ", mindev = 0, minsize = 4", **DEEP),
    fit_row(
        "weights, 3 classes, 20,000 × 10",
        large(20_000, 10, "class"),
        ", weights = 0 * x2 + 1.5",
        weights="0 * x2 + 1.5",
    ),
    fit_row("3 classes, a factor of 22 levels", many_levels),
    use_row("predict of one row", large(500, 13), lambda v: predict(v.fit, v.one), "predict(fit, one)"),
    use_row("predict, 1,000,000 × 10", large(10**6, 10), lambda v: predict(v.fit, v.d), "predict(fit, d)", 1e-4),
    use_row("prune_tree", large(5000, 10), lambda v: prune_tree(v.fit, best=9), "prune.tree(fit, best = 9)", 1e-4),
    use_row("print", large(500, 13), lambda v: printed(v.fit), "capture.output(print(fit))"),
    use_row("summary", large(500, 13), lambda v: printed(summary(v.fit)), "capture.output(print(summary(fit)))"),
]
