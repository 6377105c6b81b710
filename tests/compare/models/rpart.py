"""Random trees of all four methods, on data with ties, factors, missing values and weights."""

import re

import numpy as np

from tests.compare.draws import (
    pick,
    random_predictors,
    random_response,
    random_weights,
    some_arguments,
    with_missing,
)
from tests.compare.evidence import ZERO_WEIGHTS
from tests.compare.live import holds
from tests.compare.trial import Trial
from tests.compare.variants import after

LIBRARIES = ["rpart", "rpart.plot"]
# R's summary prints as it goes, and survival need not be installed.
GIVEN = [
    'registerS3method("summary", "rpart", function(object, ...) '
    'structure(capture.output(rpart:::summary.rpart(object, ...)), class = "tree_text"))',
    'registerS3method("print", "tree_text", function(x, ...) writeLines(x))',
    'if (!exists("Surv")) attach(list(Surv = function(time, status) '
    'structure(cbind(time, status), type = "right", class = "Surv")))',
]
CONTROLS = {
    "cp": [0, 0, 0.001, 0.003, 0.03, -1],
    "minsplit": [2, 4, 7, 10, 40],
    "minbucket": [1, 2, 5],
    "maxcompete": [0, 1, 2, 9],
    "maxsurrogate": [0, 1, 2, 9],
    "usesurrogate": [0, 1],
    "surrogatestyle": [1],
    "maxdepth": [1, 3, 6],
    "xval": [0, 2, 5, 23],
}


def r_numbers(values):
    return f"c({', '.join(map(str, values))})"


def class_parms(rng, n_classes):
    loss = rng.integers(1, 5, (n_classes, n_classes)) * (1 - np.eye(n_classes, dtype=int))
    prior = (1 + rng.multinomial(32 - n_classes, np.full(n_classes, 1 / n_classes))) / 32
    options = {"split": ['"information"'], "prior": [r_numbers(prior)], "loss": [r_numbers(loss.ravel())]}
    return some_arguments(rng, 0.35, options)


def draw(rng):
    n, method = pick(rng, 16, 25, 60, 150, 400, 1500), pick(rng, *["anova", "class"] * 3, "poisson", "exp")
    kinds = ("factor", "factor", "ordered", "logical", "string")
    data = random_predictors(
        rng, n, rng.integers(1, 8), rng.integers(0, 4), ties=pick(rng, 0, 0.5, 1), max_levels=9, kinds=kinds
    )
    terms, response, parms = list(data), "y", {}
    if method == "class":
        y = random_response(rng, data, "class", pick(rng, 2, 2, 3, 4, 10)).remove_unused_categories()
        parms = class_parms(rng, len(y.categories))
    else:
        y = random_response(rng, data, pick(rng, "numeric", "count", "binary") if method == "anova" else "count")
    if method in ("poisson", "exp"):
        parms = some_arguments(rng, 0.3, {"shrink": [0.3, 2], "method": ['"sqrt"']})
        data["t"] = np.round(rng.exponential(size=n) * 20 / (1 + y), pick(rng, 0, 6)) + 0.5
        response = "Surv(t, y)" if method == "exp" else pick(rng, "y", "cbind(t, y)")
        y = rng.binomial(1, 0.8, n) if method == "exp" else y
    if rng.random() < 0.5:
        data[terms] = with_missing(rng, data[terms], pick(rng, 0.03, 0.3))
    arguments = {"method": f'"{method}"'} | some_arguments(rng, 0.3, CONTROLS)
    if parms:
        arguments["parms"] = f"list({', '.join(f'{name} = {value}' for name, value in parms.items())})"
    if rng.random() < 0.35:
        # R lets rows without weight change the time scale of "exp", but counts them in n as rflex does.
        data["w"] = (1 + random_weights(rng, n)) * ((rng.random(n) > pick(rng, 0, 0.15)) | (method == "exp"))
        arguments["weights"] = "w"
    if rng.random() < 0.12:
        arguments["cost"] = r_numbers(rng.choice([0.5, 1, 3], len(terms)))
    if method != "class" and rng.random() < 0.15:
        data["o"] = rng.normal(0, 0.3, n)
        terms.append("offset(o)")
    checks = [
        "value(fit$frame[, 1:8], 0)",
        "value(fit$cptable, 0)",
        "value(fit$where, 0)",
        "fit",
        "summary(fit)",
        "value(predict(fit, new), 0)",
        "value(residuals(fit))",
        f"printcp(prune(fit, cp = {pick(rng, 0.005, 0.02, 0.05)}))",
        "value(labels(fit, minlength = 2))",
    ]
    if arguments.get("maxsurrogate") != "0" and rng.random() < 0.3:
        checks.append("value(as.numeric(xpred.rpart(fit, xval = 4)), 0)")
    # R's rules are wrong where a path splits an ordered factor twice.
    if not any(getattr(kind, "ordered", False) for kind in data.dtypes) and rng.random() < 0.7:
        options = {"style": ['"tall"'], "cover": [True], "nn": [True], "digits": [3, 4], "roundint": [False]}
        shown = "".join(f", {name} = {value}" for name, value in some_arguments(rng, 0.3, options).items())
        checks.append(f"rpart.rules(fit{shown})")
    return Trial("rpart", data.assign(y=y), response, terms, arguments, checks, GIVEN, int(rng.integers(1000)))


def shows_zero_as_tiny(difference):
    """R's rules show a cut of 0 as 1e-10, and its other cuts with an exponent. They agree once that cut is moved."""
    trial = difference.trial
    if not (difference.is_in("rpart.rules") and re.search(r"\de-\d\d", "".join(difference.step["text"]))):
        return False
    shifted = after(trial, 'x <- grep("^x", names(d)); d[x] <- d[x] + 1 / 3')
    # The rules round a cut among whole numbers up, so one just below 0 counts too.
    return holds(trial, 'any(fit$splits[, "index"] > -1 & fit$splits[, "index"] < 1e-9)') and difference.vanishes_on(
        shifted
    )


EXCUSES = {"R's rules show a cut of 0 as 1e-10": shows_zero_as_tiny, **ZERO_WEIGHTS}
