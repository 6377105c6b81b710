"""Random Gaussian gam and bam models over every kind of smooth, with their predictions and checks."""

import re
from dataclasses import replace

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.evidence import ROUNDING, ROW_ORDER
from tests.compare.live import holds
from tests.compare.trial import Trial
from tests.compare.variants import after, mended, with_arguments

LIBRARIES = ["mgcv"]
CURVES = {
    "tp": ["1", "3", "c(2, 0)"],
    "ts": ["1"],
    "cr": [],
    "cs": [],
    "cc": [],
    "ps": ["1", "c(2, 1)", "c(3, 2)", "0", "c(1, 3)"],
    "cp": ["1", "c(2, 1)"],
    "bs": ["c(2, 1)", "c(3, 2, 1)", "c(4, 2)", "c(1, 1)"],
    "ds": ["c(1, 0)", "c(1, 0.5)"],
    "gp": ["1", "4", "5", "-3", "c(2, -1, 1.5)"],
}
NEIGHBOURS = "list(a = 'b', b = c('a', 'c', 'd'), c = c('b', 'e'), d = c('b', 'e'), e = c('c', 'd', 'f'), f = 'e')"

DROPS_SOUND_COLUMNS = """
X <- model.matrix(fit)
fit$method == "GCV" && fit$rank < ncol(X) && kappa(scale(X, FALSE, sqrt(colSums(X^2))), exact = TRUE) < 1e5
"""
# Fits the response in a unit that makes the score large, with every sound column, and restates it in the data's.
LARGE_RESPONSE = """
stopifnot(fit$gcv.ubre < 0.05)
unit <- 1e6; call$data <- transform(d, y = y * unit); call$control <- list(rank.tol = 1e-13)
fit <- eval.parent(call)
for (part in c("coefficients", "fitted.values", "linear.predictors", "residuals", "y"))
  fit[[part]] <- fit[[part]] / unit
for (part in c("Vp", "Ve", "sig2", "gcv.ubre")) fit[[part]] <- fit[[part]] / unit^2
"""
# The three measures from their definitions, on a matrix that must have dependent columns.
PROJECTED = """concurvity <- function(fit) {
  span <- function(X) with(svd(scale(X, FALSE, sqrt(colSums(X^2)) + 1e-300)), u[, d > 1e-11, drop = FALSE])
  X <- model.matrix(fit)
  stopifnot(ncol(span(X)) < ncol(X))
  shares <- mgcv::concurvity(fit)
  shares[] <- sapply(c(1, lapply(fit$smooth, function(term) term$first.para:term$last.para)), function(j) {
    own <- X[, j, drop = FALSE]; others <- t(span(X[, -j, drop = FALSE])); values <- own %*% coef(fit)[j]
    share <- function(part) sum((others %*% part)^2) / sum(part^2)
    c(norm(others %*% span(own), "2")^2, share(values), share(own))
  })
  shares
}"""


def term(function, covariates, arguments):
    return f"{function}({', '.join([*covariates, *(f'{name} = {value}' for name, value in arguments.items())])})"


def curve(rng, data, x):
    bs = pick(rng, "tp", "tp", "cr", *CURVES)
    arguments = {"bs": repr(bs), "k": pick(rng, 6, 7, 8, 10, 12)}
    if CURVES[bs] and rng.random() < 0.4:
        arguments["m"] = pick(rng, *CURVES[bs])
    options = {"by": ["f1", "f2", "z"], "pc": [round(data[x].median(), 2)], "fx": [True], "id": [1]}
    return term("s", [x], arguments | some_arguments(rng, 0.12, options))


def product(rng, x, w):
    function = pick(rng, "te", "te", "ti", "t2")
    options = {"bs": ["'tp'", "'ps'", "c('cr', 'cc')", "c('ts', 'bs')"], "k": [4, "c(6, 4)", "c(4, 5)"]}
    extras = {
        "te": {"np": [False], "by": ["z", "f1"], "fx": ["c(TRUE, FALSE)"]},
        "ti": {"mc": ["c(TRUE, FALSE)"], "by": ["z"]},
        "t2": {"full": [True], "ord": ["c(1, 2)"]},
    }
    return term(function, [x, w], some_arguments(rng, 0.5, options) | some_arguments(rng, 0.15, extras[function]))


def special(rng, x, w):
    return pick(
        rng,
        f"s({x}, {w}, k = {pick(rng, 12, 20, 30)})",
        f"s({x}, {w}, k = 15, bs = {pick(rng, 'ts', 'ds', 'gp')!r})",
        f"s({x}, {w}, k = 15, xt = list(max.knots = 60))",
        f"s({x}, {w}, z, k = 25)",
        f"te({x}, {w}, z, d = c(2, 1), k = c(8, 4))",
        f"te({x}, g, bs = c('cr', 're'))",
        f"s({x}, g, bs = 'fs', k = 5, {pick(rng, 'm = 1', 'm = 2', 'xt = ' + repr('cr'))})",
        f"s(f1, {x}, bs = 'sz', k = 6{pick(rng, '', ', id = 7')})",
        f"s({x}, bs = 'ad', k = 14, m = {pick(rng, 1, 2, 3, 4)})",
        "s(g, bs = 're')",
        "s(g, z, bs = 're')",
        "s(f1, g, bs = 're')",
        f"s(g, bs = 'mrf', xt = list(nb = {NEIGHBOURS}){pick(rng, '', ', k = 4')})",
    )


def draw(rng):
    n = pick(rng, 200, 300, 450)
    data = random_predictors(rng, n, 4, 2, ties=0.15, max_levels=3, kinds=("factor", "factor", "ordered"))
    data["g"] = rng.choice(list("abcdef"), n)
    data = data.astype({"g": "category"}).assign(z=rng.normal(size=n))
    response = random_response(rng, data)
    a, b, c, e = rng.permutation(["x1", "x2", "x3", "x4"])
    terms = pick(rng, [], [curve(rng, data, a)], [curve(rng, data, a)], [curve(rng, data, a), curve(rng, data, e)])
    terms += pick(
        rng,
        [curve(rng, data, b)],
        [product(rng, b, c)],
        [special(rng, b, c)],
        [special(rng, b, c)],
        [f"s({b}, k = 6)", f"s({c}, bs = 'cr', k = 7)", pick(rng, f"te({b}, {c})", f"ti({b}, {c})")],
    )
    terms += [name for name in ("f1", "f2") if f"by = {name}" in "".join(terms) or rng.random() < 0.2]
    arguments = {"method": pick(rng, "'REML'", "'REML'", "'GCV.Cp'", "'ML'")}
    arguments |= some_arguments(rng, 0.12, {"select": [True], "weights": ["w"], "subset": ["z > -1.2"]})
    function = pick(rng, "gam", "gam", "gam", "bam")
    if function == "bam":
        arguments |= {"method": "'fREML'"} | pick(rng, {}, {"chunk.size": "150"}, {"discrete": pick(rng, "TRUE", "60")})
    if rng.random() < 0.1:
        data = with_missing(rng, data, 0.03)
    checks = [
        "value(names(coef(fit)))",
        "value(fitted(fit), 1e-5)",
        "value(predict(fit, new, se.fit = TRUE), 1e-4)",
        pick(
            rng,
            "fit",
            "value(predict(fit, new, type = 'terms', se.fit = TRUE), 1e-4)",
            "value(predict(fit, new, type = 'iterms', se.fit = TRUE), 1e-4)",
            "value(k.check(fit, n.rep = 20), 1e-4)",
            "value(concurvity(fit) + 1, 1e-4)",
        ),
    ]
    return Trial(function, data.assign(w=random_weights(rng, n), y=response), "y", terms, arguments, checks)


def drops_sound_columns(difference):
    trial = difference.trial
    return (
        trial.arguments.get("method") == "'GCV.Cp'"
        and holds(trial, DROPS_SOUND_COLUMNS)
        and difference.is_r_result_on(with_arguments(trial, control="list(rank.tol = 1e-13)"))
    )


def ignores_linked_pc(difference):
    """R's coefficients are the same without such a pc, and rflex then agrees with it."""
    trial = difference.trial
    later = [term for term in trial.terms if "id = 1" in term][1:]
    plain = replace(
        trial, terms=[re.sub(r", pc = [^,)]+", "", term) if term in later else term for term in trial.terms]
    )
    return (
        difference.is_in("predict")
        and plain.terms != trial.terms
        and holds(trial, f"all.equal(coef(fit), coef({plain.call()}))")
        and difference.vanishes_on(plain)
    )


def _in_tidy_units(trial):
    """The ds and gp bases are the same in any unit that all of a term's covariates share."""
    groups = [re.findall(r"x\d", term) for term in trial.terms if re.search("'(ds|gp)'", term)]
    units = {name: 2.0 ** np.round(np.log2(trial.data[names].std().max())) for names in groups for name in names}
    lines = [f"{frame}${name} <- {frame}${name} / {unit}" for frame in ("d", "new") for name, unit in units.items()]
    return after(trial, "; ".join(lines)) if units else trial


def depends_on_units(difference):
    tidy = _in_tidy_units(difference.trial)
    return tidy is not difference.trial and difference.is_r_result_on(tidy)


def stops_early_on_a_small_score(difference):
    trial = difference.trial
    is_gcv = trial.arguments.get("method") == "'GCV.Cp'"
    return is_gcv and difference.is_r_result_on(mended(_in_tidy_units(trial), LARGE_RESPONSE))


def projects_on_rounding(difference):
    return difference.is_in("concurvity") and difference.is_r_result_on(after(difference.trial, PROJECTED))


EXCUSES = {
    "R's concurvity takes a direction from dependent columns": projects_on_rounding,
    "R ignores the pc of a term that shares an earlier one's id": ignores_linked_pc,
    "R loses precision on a ds or gp covariate in large units": depends_on_units,
    "R's search stops early on a small GCV score": stops_early_on_a_small_score,
    "R drops columns of a well-conditioned matrix": drops_sound_columns,
    **ROUNDING,
    **ROW_ORDER,
}
