"""Experiments in live R that tell whether a difference in a fit is an accident of R's."""

import os
import subprocess
from dataclasses import replace

from tests.compare.__main__ import grades

# Equal values stay equal, so that the knots and the discretisation are as they were.
SHAKEN = """
fits <- c(list(fit), lapply(1:12, function(seed) {
  set.seed(seed)
  covariates <- grep("^[xz]", names(d))
  d[covariates] <- lapply(d[covariates], function(x) x * (1 + 2^-52 * sample(-1:1, length(x), TRUE))[match(x, x)])
  refit(d)
}))
spread <- function(values) max(dist(do.call(rbind, values), "maximum")) / max(abs(values[[1]]))
c(spread(lapply(fits, fitted)), spread(lapply(fits, `[[`, "gcv.ubre")))
"""
# Below this, a spread is the ordinary rounding of a stable fit.
UNSTABLE = 1e-7


def measured(trial, code):
    """The numbers that `code` gives in R. It sees the trial's `fit`, and `refit(d, ...)`."""
    script = (
        "library(mgcv); given <- function(code) eval.parent(substitute(code))\n"
        f"{replace(trial, checks=[]).case('evidence')}\n"
        f"refit <- function(d, ...) {{ set.seed({trial.seed}); {trial.call()[:-1]}, ...) }}\n"
        f"cat(as.numeric(local({{ {code} }})))\n"
    )
    done = subprocess.run([os.environ.get("RSCRIPT", "Rscript"), "-"], input=script, capture_output=True, text=True)
    return [float(word) for word in done.stdout.replace("NA", "nan").split()]


def holds(trial, condition):
    return measured(trial, condition) == [1]


def passes(trial, checks):
    """Whether rflex agrees with R on these checks instead."""

    class Model:
        LIBRARIES = ("mgcv",)

    return next(grades(Model, [replace(trial, checks=checks)]))[0] in ("exact", "close")


def is_within_rounding(trial):
    """Whether R's fit moves when the data's last bits do, and at least as far as rflex's lies from it."""
    spreads = measured(trial, SHAKEN)
    if not spreads or max(spreads) < UNSTABLE:
        return False
    # rflex's fit may be the very one that lies furthest, so the limit must not be a tie.
    fitted, score = (max(1.01 * spread, UNSTABLE) for spread in spreads)
    return passes(trial, [f"value(fitted(fit), {fitted})", f"value(as.numeric(fit$gcv.ubre), {score})"])
