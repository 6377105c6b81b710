"""Trials that pose the same problem as a given one, for R alone to run. `new` stays as it was."""

import re
from dataclasses import replace

# Equal values stay equal, so that the knots and the discretisation are as they were.
SHAKE = """set.seed({seed})
  measured <- vapply(d, is.double, TRUE) & names(d) != "w"
  d[measured] <- lapply(d[measured], function(x) x * (1 + 2^-52 * sample(-1:1, length(x), TRUE))[match(x, x)])"""


def after(trial, code):
    """The trial once `code` has changed its data."""
    return replace(trial, given=[*trial.given, code])


def shaken(trial, count=12):
    """Trials whose data differ in the last bit."""
    return [after(trial, SHAKE.format(seed=seed)) for seed in range(count)]


def reversed_rows(trial):
    """Fitted values come back in the first order. Of the other checks, only those free of the order are comparable."""
    checks = [re.sub(r"\bfitted\(fit\)", r"rev(\g<0>)", check) for check in trial.checks]
    return replace(after(trial, "d <- d[nrow(d):1, ]"), checks=checks)


def with_arguments(trial, **arguments):
    return replace(trial, arguments=trial.arguments | arguments)


def mended(trial, code):
    """The trial with `code` run on `fit`, to put right one part that R computes wrongly."""
    body = f"call <- match.call(); call[[1]] <- quote({trial.function}); fit <- eval.parent(call)\n{code}\nfit"
    return replace(after(trial, f"mended <- function(...) {{ {body} }}"), function="mended")
