"""Random calls of the five smoothers."""

from dataclasses import replace

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments
from tests.compare.evidence import rflex_result
from tests.compare.live import holds, record
from tests.compare.trial import Trial
from tests.compare.variants import mended
from tests.parity.checker import grade_result

LIBRARIES = []
POINTS = ["d$x1", "d$y"]
LOSES_MERGED_POINTS = "anyNA(hatvalues(fit)) && all(is.na(hatvalues(fit)) == !d$x1 %in% fit$x)"
CONTRADICTS_FITTED_VALUES = "max(abs(predict(fit, d) - fitted(fit))) > 1e-7 * max(abs(fitted(fit)))"
# While spar ends at its upper limit, R searches the next stretch. That must bring it nearer to its goal.
BEYOND_THE_LIMIT = """
first <- fit; high <- 1.5
while (fit$spar > high - 0.01 && fit$df > 1.01 * max(call$df, 2)) {
  call$control.spar <- list(low = high - 0.05, high = high <- high + 0.25)
  fit <- eval.parent(call)
}
stopifnot(fit$crit < first$crit)
fit$call <- first$call
"""
# Each window's line by least squares. R must agree until the window first wraps at both ends.
WHOLE_CIRCLE = """
rows <- d[order(d$x1, d$y), ]; n <- nrow(rows); half <- (n + 1) %/% 2
w <- if (is.null(call$wt)) rep(1, n) else rows$w
lines <- sapply(1:n, function(j) {
  at <- setdiff(j + -half:half, (n - half):half) - 1; i <- at %% n + 1
  lm.wfit(cbind(1, rows$x1[i] + at %/% n - rows$x1[j]), rows$y[i], w[i])$coefficients[1]
})
lines <- as.vector(rowsum(w * lines, match(rows$x1, fit$x)) / rowsum(w, match(rows$x1, fit$x)))
early <- fit$x < rows$x1[n - half + 1]
stopifnot(all.equal(fit$y[early], lines[early], 1e-10))
fit$y <- lines
"""


def supsmu(rng, data):
    arguments = some_arguments(rng, 0.3, {"span": (0.05, 0.3, 1), "bass": (1, 6, 10), "wt": ("d$w",)})
    if rng.random() < 0.2:
        data["x1"], arguments["periodic"] = data.x1 % 1, "TRUE"
    return Trial("supsmu", data, None, POINTS, arguments, ["value(fit, 0)"])


def lowess(rng, data):
    arguments = some_arguments(rng, 0.5, {"f": (0.1, 0.25, 0.5, 1.5), "iter": (0, 1, 6), "delta": (0, 0.5)})
    return Trial("lowess", data, None, POINTS, arguments, ["value(fit, 1e-9)"])


def ksmooth(rng, data):
    width = f"{data.x1.std() * pick(rng, 0.1, 0.5, 3):.4g}"
    arguments = some_arguments(rng, 0.4, {"kernel": ('"normal"',), "n.points": (7, 150), "x.points": ("new$x1",)})
    return Trial("ksmooth", data, None, POINTS, arguments | {"bandwidth": width}, ["value(fit, 1e-12)"])


def smooth_spline(rng, data):
    arguments = pick(rng, {}, {}, {"df": "4"}, {"df": "7.5"}, {"spar": "0.6"}, {"lambda": "0.001"}, {"cv": "TRUE"})
    options = {"w": ("d$w",), "all.knots": (True,), "nknots": (5, 8), "penalty": (1.4,), "df.offset": (1,)}
    checks = ["fit", "value(fit$y, 1e-12)", "value(fit$lev, 1e-12)", "value(fit$crit, 1e-12)", "value(hatvalues(fit))"]
    checks += [f"value(predict(fit, new$x1, deriv = {pick(rng, 0, 1, 2, 3)}), 1e-6)", 'value(resid(fit, "pearson"))']
    return Trial("smooth.spline", data, None, POINTS, arguments | some_arguments(rng, 0.2, options), checks)


def loess(rng, data):
    terms = [f"x{j + 1}" for j in range(pick(rng, 1, 1, 2, 2, 3, 4) if len(data) > 80 else pick(rng, 1, 1, 2))]
    options = {
        "span": (0.25, 0.5, 1, 2) if len(data) > 80 else (0.6, 1.5),
        "degree": (0, 1, 1),
        "weights": ("w",),
        "family": ('"symmetric"',),
        "surface": ('"direct"',),
        "statistics": ('"exact"',),
        "trace.hat": ('"approximate"',),
        "normalize": (False,),
        "cell": (0.1, 0.4),
    }
    arguments = some_arguments(rng, 0.25, options)
    if len(terms) > 1:
        arguments |= some_arguments(rng, 0.15, {"parametric": ('"x1"', 2)})
        arguments |= some_arguments(rng, 0.15 * ("degree" not in arguments), {"drop.square": ('"x1"', 2)})
    checks = ["summary(fit)", "value(fitted(fit))", "value(fit$two.delta)", "value(predict(fit, new))"]
    checks += ["value(predict(fit, new, se = TRUE)$se.fit)", "anova(fit, update(fit, span = 0.9))"]
    return Trial("loess", data, "y", terms, arguments, checks)


def draw(rng):
    n = pick(rng, 30, 49, 50, 90, 200, 450)
    data = random_predictors(rng, n, 4)
    data = data.assign(y=random_response(rng, data[["x1", pick(rng, "x2", "x3")]]), w=random_weights(rng, n))
    return pick(rng, supsmu, lowess, ksmooth, smooth_spline, smooth_spline, loess, loess, loess)(rng, data)


def loses_merged_points(difference):
    """R has NA just where it merged an x with its neighbour, and rflex's result elsewhere."""
    if not (difference.trial.function == "smooth.spline" and difference.is_in("hatvalues", "resid")):
        return False
    theirs = np.array(difference.step["value"]["data"], dtype=float)
    ours = difference.outcome.result
    return (
        np.shape(ours) == theirs.shape
        and grade_result(difference.step, ours + 0 * theirs)[0] == "exact"
        and holds(difference.trial, LOSES_MERGED_POINTS)
    )


def contradicts_fitted_values(difference):
    """At the data, R's predictions are not its fitted values, and rflex's are."""
    trial = difference.trial
    if not (len(trial.terms) == 4 and difference.is_in("predict") and holds(trial, CONTRADICTS_FITTED_VALUES)):
        return False
    (case,) = record([replace(trial, checks=["value(fitted(fit))"])])
    return grade_result(case["steps"][-1], rflex_result(trial, "value(predict(fit, d))"))[0] == "exact"


def stops_at_its_limit(difference):
    trial = difference.trial
    return trial.function == "smooth.spline" and difference.is_r_result_on(mended(trial, BEYOND_THE_LIMIT))


def loses_a_point_of_the_circle(difference):
    trial = difference.trial
    if not ("periodic" in trial.arguments and trial.arguments.get("span") == "1"):
        return False
    # These lines are not running sums, so their last bits differ.
    return difference.is_r_result_on(replace(mended(trial, WHOLE_CIRCLE), checks=["value(fit, 1e-10)"]))


EXCUSES = {
    "R's search ends at its limit on spar": stops_at_its_limit,
    "R loses a point of a window that is the whole circle": loses_a_point_of_the_circle,
    "R has NA for a merged x": loses_merged_points,
    "R's predict contradicts its fitted values": contradicts_fitted_values,
}
