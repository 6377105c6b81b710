"""earth on random data and arguments: the same terms and knots, the same subsets, and the same text."""

import re
from dataclasses import replace

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments
from tests.compare.evidence import ROUNDING, ZERO_WEIGHTS
from tests.compare.live import record
from tests.compare.trial import Trial
from tests.parity.checker import run_steps

LIBRARIES = ["earth"]
FORWARD = {
    "nk": [3, 8, 15, 31, 45], "thresh": [0, 0.0001, 0.01], "minspan": [1, 3, 10, -2, -5], "endspan": [1, 4, 12],
    "Adjust.endspan": [0, 1, 3.5], "fast.k": [0, 3, 7], "fast.beta": [0, 0.5, 3], "penalty": [-1, 0, 1.5, 5],
    "linpreds": [1, '"x2"', -1, "c(TRUE, FALSE)"], "Auto.linpreds": [False], "nprune": [2, 5, 9], "Scale.y": [False],
}  # fmt: skip
FAMILIES = {
    "binary": ["binomial", 'binomial(link = "probit")', "quasibinomial"],
    "class": ["binomial"],
    "count": ["poisson", "quasipoisson"],
    "positive": ['Gamma(link = "log")', "gaussian"],
}
TERMS = ["value(fit$dirs, 0)", "value(fit$cuts, 1e-12)", "value(fit$termcond, 0)"]


def draw(rng):
    n = pick(rng, 25, 60, 120, 120, 250, 400)
    data = random_predictors(
        rng, n, rng.integers(2, 7), pick(rng, 0, 0, 1, 2), max_levels=4, kinds=("factor", "logical")
    )
    if rng.random() < 0.2:
        data["x1"] = np.minimum(data.x1, data.x1.quantile(0.8))
    terms = list(data)
    kind = pick(rng, *["numeric"] * 6, "several", "class", "binary", "count", "positive", "pair")
    arguments = some_arguments(rng, 0.15, FORWARD) | some_arguments(rng, 0.6, {"degree": [2, 2, 3]})
    response = add_response(rng, data, kind, arguments)
    is_single = kind not in ("several", "class")
    if rng.random() < 0.2:
        data["w"], arguments["weights"] = random_weights(rng, n), "w"
    elif kind != "pair":
        arguments |= some_arguments(rng, 0.15, {"newvar.penalty": [0.02, 0.3]})
    if is_single:
        methods = ['"forward"', '"seqrep"', '"exhaustive"'] + ['"none"'] * ("nprune" not in arguments)
        arguments |= some_arguments(rng, 0.3, {"pmethod": methods})
    if n < 120 and "pmethod" not in arguments:
        arguments |= some_arguments(rng, 0.3, {"trace": [1, 2, 3]})
    checks = [*TERMS, "value(fit$rss.per.subset, 1e-6)", "value(fit$gcv, 1e-6)", "value(predict(fit, new), 1e-6)"]
    if n >= 120 and rng.random() < 0.3:
        checks += add_validation(rng, kind, arguments)
    if arguments.get("pmethod") in ('"seqrep"', '"exhaustive"'):
        # R lists the terms of these subsets in an order left over from its search, which can swap lines.
        checks.append("fit")
    else:
        style = pick(rng, "", "", "details = TRUE", 'style = "pmax"', 'style = "bf"', "digits = 4", 'decomp = "none"')
        checks += ["value(fit$prune.terms, 0)", f"summary(fit{style and ', '}{style})"]
    return Trial("earth", data, response, terms, arguments, [*checks, "evimp(fit)"], seed=int(rng.integers(1000)))


def add_response(rng, data, kind, arguments):
    predictors = data.copy()
    if kind == "several":
        data["y"], data["z"] = random_response(rng, predictors), random_response(rng, predictors)
        arguments |= some_arguments(rng, 0.5, pick(rng, {"wp": ["c(1, 6)"]}, {"Scale.y": [True]}))
        return "cbind(y, z)"
    if kind == "pair":
        totals = rng.integers(2, 15, len(data))
        data["y"] = rng.binomial(totals, random_response(rng, predictors, "proportion"))
        data["z"], arguments["glm"] = totals - data.y, "list(family = binomial)"
        return "cbind(y, z)"
    data["y"] = random_response(rng, predictors, kind, classes=3)
    # Few rows and free terms separate the classes, and the GLM's estimates are then noise.
    if kind in FAMILIES and kind != "class" and len(data) >= 120 and rng.random() < 0.7:
        arguments["glm"] = f"list(family = {pick(rng, *FAMILIES[kind])})"
    return "y"


def add_validation(rng, kind, arguments):
    arguments |= {"nfold": str(pick(rng, 2, 3, 5))} | some_arguments(rng, 0.3, {"ncross": [2], "stratify": [False]})
    purpose = pick(rng, "scores", "curves", "selection", "variance")
    if purpose == "selection":
        arguments["pmethod"] = '"cv"'
        return ["value(fit$cv.oof.rsq.tab, 1e-6)"]
    if purpose == "curves" and "pmethod" not in arguments:
        arguments["keepxy"] = "TRUE"
        # R's in-fold table is wrong for a pair of counts.
        return ["value(fit$cv.oof.rsq.tab, 1e-6)", *["value(fit$cv.infold.rsq.tab, 1e-6)"] * (kind != "pair")]
    if purpose == "variance" and kind not in ("several", "class", "pair"):
        arguments |= {"ncross": "3", "varmod.method": pick(rng, '"const"', '"lm"', '"earth"', '"x.lm"', '"x.earth"')}
        return ['value(predict(fit, new, type = "earth", interval = "pint"), 1e-6)']
    return ["value(fit$cv.rsq.tab, 1e-6)", "value(runif(1))"]


def garbles_bf_style(difference):
    """Only lines differ in which R has put a basis function's name inside a hinge, and another style agrees."""
    if not difference.is_in('style = "bf"'):
        return False
    trial, ours, theirs = difference.trial, difference.outcome.result, difference.step["text"]
    return (
        len(ours) == len(theirs)
        and all(a.split() == b.split() or re.search(r"h\([^)]*bf\d", b) for a, b in zip(ours, theirs))
        and difference.vanishes_on(replace(trial, checks=[check.replace('"bf"', '"pmax"') for check in trial.checks]))
    )


def follows_a_tie(difference):
    """Find the fit or fold whose terms differ, and refit it with 1, 2, ... steps of the forward pass.

    It is a tie if, at the first step that differs, the other term gives the same RSS.
    """
    trial = difference.trial
    # The folds are drawn before any tie, and only cross-validation passes a fold's tie on to the terms.
    if difference.is_in("runif"):
        return False
    is_of_terms = (
        difference.is_in("dirs", "cuts", "termcond", "per.subset") and trial.arguments.get("pmethod") != '"cv"'
    )
    later = {"nfold", "ncross", "stratify", "keepxy", "varmod.method", "pmethod", "trace"}
    later |= set() if trial.response == "cbind(y, z)" else {"glm"}
    plain = replace(trial, arguments={name: value for name, value in trial.arguments.items() if name not in later})
    fits = [replace(plain, checks=TERMS, given=given) for given in ([], *(() if is_of_terms else fold_rows(trial)))]
    if (differing := first_failure(fits)[0]) is None:
        return False
    checks = ["value(min(fit$rss.per.subset), 1e-10)", *TERMS]
    sizes = range(3, int(trial.arguments.get("nk", 27)) + 1, 2)
    shorter = [replace(differing, arguments=plain.arguments | {"nk": str(nk)}, checks=checks) for nk in sizes]
    return first_failure(shorter)[1].startswith(("fit.dirs", "fit.cuts"))


def fold_rows(trial):
    """For each fold, the R lines that cut the data down to its rows."""
    drawing = replace(trial, arguments={name: value for name, value in trial.arguments.items() if name != "pmethod"})
    groups = f"{{set.seed({trial.seed}); as.data.frame({drawing.call()}$cv.groups)}}"
    for cross in range(1, int(trial.arguments.get("ncross", 1)) + 1):
        for fold in range(1, int(trial.arguments.get("nfold", 0)) + 1):
            yield [f"d <- d[with({groups}, fold[cross == {cross}] != {fold}), ]"]


def first_failure(trials):
    """The first trial that differs, and the line at which it does. An exception is no such line."""
    for trial, case in zip(trials, record(trials)):
        for outcome in () if isinstance(case, str) else run_steps(case):
            if outcome.grade in ("failed", "raised"):
                return trial, outcome.line if outcome.grade == "failed" else ""
    return None, ""


EXCUSES = {"R garbles the bf style": garbles_bf_style, "exact ties": follows_a_tie, **ROUNDING, **ZERO_WEIGHTS}
