"""Random networks, whose weights must be R's bit for bit."""

from dataclasses import replace

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.evidence import ZERO_WEIGHTS
from tests.compare.trial import Trial
from tests.compare.variants import after

LIBRARIES = ["nnet"]
CONTROLS = {
    "decay": [1e-4, 0.01, 0.5],
    "maxit": [0, 1, 7, 30, 250, 600],
    "rang": [0, 0.1, 2.5],
    "abstol": [0, 1, 20],
    "reltol": [0, 1e-12, 1e-4],
    "skip": [True],
}
# Fits the standardised response, provided that this beats R's own fit, and states the result in the units of the data.
STANDARDISED = """standardised <- function(...) {
  call <- match.call(); call[[1]] <- quote(nnet); seed <- .Random.seed
  capture.output(plain <- eval.parent(call)); assign(".Random.seed", seed, globalenv())
  names <- all.vars(call[[2]][[2]])
  used <- d[rownames(plain$fitted.values), ]
  y <- as.matrix(used[if (is.null(call$weights)) TRUE else used$w > 0, names])
  centre <- colMeans(y); spread <- sqrt(max(colMeans(sweep(y, 2, centre)^2)))
  call$data <- d; call$data[names] <- sweep(as.matrix(d[names]), 2, centre) / spread
  trace <- capture.output(fit <- eval.parent(call))
  last_seed <- .Random.seed
  stopifnot(plain$value > 1.01 * fit$value * spread^2)
  # Six decimals are too few to rescale, so each value of the trace comes from a fit that stops there.
  # No fit stops at the second line of one iteration.
  is_repeated <- duplicated(substr(trace, 1, 8))
  for (i in grep("value", trace)) {
    assign(".Random.seed", seed, globalenv())
    call$maxit <- switch(substr(trace[i], 1, 4), init = 0, iter = as.integer(substr(trace[i], 5, 8)), NULL)
    capture.output(value <- if (is.null(call$maxit)) fit$value else eval.parent(call)$value)
    if (is_repeated[i]) value <- as.numeric(sub(".*value", "", trace[i]))
    trace[i] <- sub("[0-9]+[.][0-9]+", sprintf("%f", value * spread^2), trace[i])
  }
  assign(".Random.seed", last_seed, globalenv())
  writeLines(trace)
  last <- seq_along(fit$wts) > fit$n[2] * (1 + fit$n[1])
  fit$wts[last] <- fit$wts[last] * spread
  fit$wts[last & fit$conn == 0] <- fit$wts[last & fit$conn == 0] + centre
  fit$fitted.values[] <- predict(fit, used); fit$residuals[] <- as.matrix(used[names]) - fit$fitted.values
  fit$value <- fit$value * spread^2; fit$call <- plain$call
  if (!is.null(fit$Hessian)) fit$Hessian <- fit$Hessian * tcrossprod(ifelse(last, 1, spread))
  fit
}"""


def draw(rng):
    n = pick(rng, 9, 33, 64, 150, 400)
    data = random_predictors(rng, n, rng.integers(1, 9), rng.integers(0, 3) if n > 50 else 0, max_levels=4)
    numeric = [name for name in data if name.startswith("x")]
    if rng.random() < 0.8:
        data[numeric] = (data[numeric] - data[numeric].mean()) / (data[numeric].std() + 0.01)
    terms = list(data.columns) + pick(rng, [], [], [], ["x1:x1"], ["I(x1^2)"], ["log(abs(x1) + 1)"], ["-1"])
    arguments = {"size": str(pick(rng, 0, 1, 2, 3, 5, 7, 12))} | some_arguments(rng, 0.4, CONTROLS)
    if arguments["size"] == "0":
        arguments["skip"] = "TRUE"
    kind = pick(rng, "linear", "linear", "logistic", "entropy", "classes", "classes", "several", "counts", "censored")
    responses, options = _responses(rng, data, kind)
    if rng.random() < 0.2 and n > 50:
        data = with_missing(rng, data, 0.03)
        arguments["na.action"] = pick(rng, "na.omit", "na.exclude")
    data = data.assign(**responses, w=random_weights(rng, n) * (rng.random(n) > 0.05))
    arguments |= options | some_arguments(rng, 0.25, {"weights": ["w"], "Hess": [True]})
    checks = ["value(fit$wts, 0)", "value(fit$value, 0)", "value(fit$convergence)", "fit", "summary(fit)", "fit$call"]
    checks += ["value(residuals(fit), 0)", "value(predict(fit, new), 0)", "value(fit$conn)", "value(fit$nconn)"]
    checks += ["value(fit$Hessian, 1e-7)"] * ("Hess" in arguments and kind != "censored")
    checks += ["value(predict(fit, d, type = 'class'))"] * (kind in ("classes", "counts", "entropy"))
    response = f"cbind({', '.join(responses)})" if len(responses) > 1 else "y"
    return Trial("nnet", data, response, terms, arguments, [*checks, "value(runif(1), 0)"], seed=rng.integers(10_000))


def _responses(rng, data, kind):
    def several(make):
        return {f"y{k + 1}": make() for k in range(rng.integers(2, 6))}

    if kind == "linear":
        return {"y": random_response(rng, data)}, {"linout": "TRUE"}
    if kind == "several":
        return several(lambda: random_response(rng, data)), {"linout": "TRUE"}
    if kind == "classes":
        return {"y": random_response(rng, data, "class", int(rng.integers(2, 7 if len(data) > 50 else 4)))}, {}
    if kind == "counts":
        return several(lambda: random_response(rng, data, "count")), {"softmax": "TRUE"}
    if kind == "censored":
        columns = several(lambda: random_response(rng, data, "binary"))
        columns["y1"] = np.where(sum(columns.values()) == 0, 1, columns["y1"])
        return columns, {"censored": "TRUE"}
    y = random_response(rng, data, pick(rng, "binary", "proportion"))
    return {"y": y}, {"entropy": "TRUE"} if kind == "entropy" else {}


def stalls_on_the_response(difference):
    trial = difference.trial
    if "linout" not in trial.arguments or "decay" in trial.arguments:
        return False
    variant = replace(after(trial, STANDARDISED), function="standardised")
    is_trace = difference.is_in("<- nnet(")  # whose rescaled values may lack their last digits
    return difference.is_r_result_on(variant) or (is_trace and difference.is_near_r_result_on(variant))


EXCUSES = ZERO_WEIGHTS | {"R stalls on a response far from size 1": stalls_on_the_response}
