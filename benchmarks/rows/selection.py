"""Stepwise search and cross-validation."""

import contextlib
import io
from collections.abc import Callable
from types import SimpleNamespace

from benchmarks.row import Row, simulated
from rflex import add1, cv_glm, drop1, glm, lm, step

LIBRARIES = ["boot", "splines"]


def after_fit(
    name: str, goal: float, size: tuple[int, int, str], formula: str, run: Callable[[SimpleNamespace], object], r: str
) -> Row:
    family = {"numeric": "gaussian", "binary": "binomial"}[size[2]]
    is_lm = " lm," in name

    def setup(v: SimpleNamespace) -> None:
        v.fit = lm(formula, v.d) if is_lm else glm(formula, v.d, family=family)

    fitting = f"fit <- lm({formula}, d)" if is_lm else f"fit <- glm({formula}, {family}, d)"
    return Row(name, goal, lambda: {"d": simulated(*size)}, run, r, setup=setup, r_setup=fitting)


def traced_step(v: SimpleNamespace) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        step(v.fit)


def leave_one_out(v: SimpleNamespace) -> object:
    return cv_glm(v.d, v.fit)


WIDE, CV = (2000, 30, "numeric"), "cv.glm(d, fit)"
UPPER = "~ " + " + ".join(f"x{j}" for j in range(1, 31))
ROWS = [
    after_fit("cv_glm, leave-one-out, gaussian, 400 × 4", 20, (400, 4, "numeric"), "y ~ .", leave_one_out, CV),
    after_fit("cv_glm, leave-one-out, poly, 400 rows", 20, (400, 4, "numeric"), "y ~ poly(x1, 3)", leave_one_out, CV),
    after_fit("cv_glm, leave-one-out, binomial, 400 × 4", 20, (400, 4, "binary"), "y ~ .", leave_one_out, CV),
    after_fit("cv_glm, leave-one-out, ns, 400 rows", 2, (400, 4, "numeric"), "y ~ ns(x1, 4)", leave_one_out, CV),
    after_fit(
        "cv_glm, 10 folds, binomial, 20,000 × 10", 2, (20_000, 10, "binary"), "y ~ .",
        lambda v: cv_glm(v.d, v.fit, K=10), "cv.glm(d, fit, K = 10)",
    ),
    after_fit("step of lm, 2,000 × 30", 10, WIDE, "y ~ .", lambda v: step(v.fit, trace=0), "step(fit, trace = 0)"),
    after_fit("step of lm, printed, 2,000 × 30", 10, WIDE, "y ~ .", traced_step, "capture.output(step(fit))"),
    after_fit(
        "step of lm, from no terms, 2,000 × 30", 2, WIDE, "y ~ 1",
        lambda v: step(v.fit, UPPER, trace=0), f"step(fit, {UPPER}, trace = 0)",
    ),
    after_fit(
        "step of glm, binomial, 2,000 × 15", 2, (2000, 15, "binary"), "y ~ .",
        lambda v: step(v.fit, trace=0), "step(fit, trace = 0)",
    ),
    after_fit("drop1 of lm, 2,000 × 30", 2, WIDE, "y ~ .", lambda v: drop1(v.fit), "drop1(fit)"),
    after_fit("add1 of lm, 2,000 × 30", 2, WIDE, "y ~ 1", lambda v: add1(v.fit, UPPER), f"add1(fit, {UPPER})"),
]  # fmt: skip
