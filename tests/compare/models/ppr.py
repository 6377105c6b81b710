"""Random projection pursuit fits. They are chaotic, so their directions must have R's very bits."""

import numpy as np
import pandas as pd

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.trial import Trial
from tests.compare.variants import after, mended

LIBRARIES = []
# Fits the standardised model matrix, and states the result in the units of the data.
STANDARDISED = """
columns <- function(rows) model.matrix(delete.response(fit$terms), model.frame(delete.response(fit$terms), rows))
used <- d[rownames(model.frame(fit$terms, d)), ]
x <- scale(columns(used))
call <- call[-2]
call <- call[!names(call) %in% c("data", "na.action")]
call$x <- x
call$y <- model.response(model.frame(fit$terms, used))
tidy <- eval(call, used)
parts <- c("beta", "gof", "gofn", "edf", "yb")
fit[parts] <- tidy[parts]
fit$fitted.values[] <- tidy$fitted.values
alpha <- as.matrix(tidy$alpha) / attr(x, "scaled:scale")
fit$alpha[] <- sweep(alpha, 2, sqrt(colSums(alpha^2)), "/")
fit$at <- function(rows) predict(tidy, scale(columns(rows), attr(x, "scaled:center"), attr(x, "scaled:scale")))
registerS3method("predict", "standardised", function(object, rows) object$at(rows))
class(fit) <- c("standardised", class(fit))
"""
# R's spline fails on each term after the first and leaves it no coefficient. This pads the fit of the first alone.
FIRST_TERM = """
stopifnot(fit$q == 1, length(fit$beta) > 1, abs(fit$beta[-1]) < 1e-12 * abs(fit$beta[1]))
call$nterms <- call$max.terms <- 1
first <- eval.parent(call)
for (part in c("alpha", "beta", "gofn", "edf"))
  fit[[part]][] <- c(first[[part]], 0 * fit[[part]])[seq_along(fit[[part]])]
fit[c("fitted.values", "smod")] <- first[c("fitted.values", "smod")]
"""


def draw(rng):
    n, numeric, factors = pick(rng, 20, 45, 90, 200, 450), int(rng.integers(1, 9)), pick(rng, 0, 0, 0, 1, 2)
    # The polynomial contrasts of an ordered factor come from a QR factorisation, whose last bits are not R's.
    data = random_predictors(rng, n, numeric, factors, max_levels=4, kinds=("factor", "logical"))
    # Far from zero, rflex prefers the fit to standardised predictors.
    for name in data.columns[:numeric]:
        if abs(data[name].mean()) > 15 * np.ptp(data[name]):
            data[name] -= data[name].mean()
    terms, q = list(data.columns), pick(rng, 1, 1, 1, 2, 3)
    responses = {f"y{k + 1}": random_response(rng, data, pick(rng, "numeric", "numeric", "count")) for k in range(q)}
    data = data.assign(**responses)
    if rng.random() < 0.15:
        data = data.iloc[rng.integers(n, size=n)].reset_index(drop=True)
    nterms, method = int(rng.integers(1, 4)), pick(rng, "supsmu", "supsmu", "spline", "gcvspline")
    options = {
        "supsmu": {"bass": (2, 7, 10), "span": (0.1, 0.3, 1)},
        "spline": {"df": (3, 6, 9.5)},
        "gcvspline": {"gcvpen": (1.4, 2)},
    }
    arguments = {"nterms": str(nterms), "sm.method": f'"{method}"'} | some_arguments(rng, 0.3, options[method])
    arguments |= some_arguments(rng, 0.4, {"optlevel": (0, 1, 3, 3)})
    if arguments.get("optlevel") != "0":
        arguments |= some_arguments(rng, 0.6, {"max.terms": (nterms + 1, nterms + 3)})
    if q > 1 and rng.random() < 0.4:
        arguments["ww"] = f"c({', '.join(map(str, rng.uniform(0.5, 3, q).round(2)))})"
    if rng.random() < 0.3:
        data["w"], arguments["weights"] = random_weights(rng, n), "w"
    checks = ["summary(fit)", *(f"value(fit${name}, 0)" for name in ("alpha", "beta", "gofn", "edf"))]
    checks.append("value(fitted(fit), 1e-12)")
    if rng.random() < 0.1:
        data = pd.concat([with_missing(rng, data[terms], 0.03), data.drop(columns=terms)], axis=1)
        arguments |= some_arguments(rng, 0.5, {"na.action": ("na.exclude",)})
    if not np.any(data.isna()):
        checks.append("value(predict(fit, new), 1e-12)")
    return Trial("ppr", data, "y1" if q == 1 else f"cbind({', '.join(responses)})", terms, arguments, checks)


def _with_mean_weight_one(trial):
    is_misled = "gcvspline" in trial.call() and "weights" in trial.arguments and not 0.5 <= trial.data.w.mean() <= 2
    return after(trial, "d$w <- d$w / mean(d$w[complete.cases(d)])") if is_misled else trial


def takes_weight_for_rows(difference):
    tidy = _with_mean_weight_one(difference.trial)
    return tidy is not difference.trial and difference.is_near_r_result_on(tidy)


def stalls_far_from_zero(difference):
    x = difference.trial.data.filter(regex="^x")
    return (x.abs().max() > 20 * (x.max() - x.min())).any() and difference.is_near_r_result_on(
        mended(_with_mean_weight_one(difference.trial), STANDARDISED)
    )


def keeps_failed_terms(difference):
    return "spline" in difference.trial.call() and difference.is_r_result_on(mended(difference.trial, FIRST_TERM))


EXCUSES = {
    "R keeps terms on which its spline failed": keeps_failed_terms,
    "R's GCV takes the total weight for the number of rows": takes_weight_for_rows,
    "R's search stalls along a predictor far from zero": stalls_far_from_zero,
}
