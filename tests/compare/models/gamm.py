"""Random gamm fits. The tolerances are those to which nlme's default search finds its optimum."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pandas as pd

from tests.compare.draws import pick, random_weights
from tests.compare.evidence import moves_with_last_bits, rflex_result
from tests.compare.trial import Trial
from tests.compare.variants import after, mended, with_arguments

LIBRARIES = ["mgcv"]
TIGHT = "rel.tol = 1e-14, sing.tol = 1e-20, x.tol = 1e-12, msMaxIter = 500, msMaxEval = 2000, returnObject = TRUE"
OTHER_SEARCHES = [f"list({TIGHT}, niterEM = {steps})" for steps in (0, 3, 25)]
ROOT_OF_REPORTED = """
used <- transform(d[rownames(fit$gam$model), ], stand_in = 0)
fit$gam$R <- fit$gam$R %*% solve(gam(update(fit$gam$formula, stand_in ~ .), data = used, fit = FALSE)$P)
"""
# The same model, with the coefficients of its one smooth in another order.
REORDERED = """
p <- seq_along(fit$gam$coefficients)
own <- fit$gam$smooth[[1]]$first.para:fit$gam$smooth[[1]]$last.para
p[own] <- own[(seq_along(own) + {shift}) %% length(own) + 1]
fit$gam[c("coefficients", "edf", "Vp", "R")] <- with(fit$gam, list(coefficients[p], edf[p], Vp[p, p], R[, p]))
"""
REQUIRE_MAXIMUM = """
values <- eval(call$correlation[[2]])
for (k in seq_along(values)) for (factor in c(0.98, 1.02)) {
  call$correlation[[2]] <- replace(values, k, values[k] * factor)
  stopifnot(eval.parent(call)$lme$logLik < fit$lme$logLik)
}
"""
# R's optimiser starts with one of the smooths nearly straight.
STRAIGHT_START = """local({{
  imports <- parent.env(asNamespace("nlme"))
  unlockBinding("nlminb", imports)
  imports$nlminb <- function(start, ...) stats::nlminb(start + 8 * (names(start) == "reStruct.{level}"), ...)
}})"""
SMOOTHS = (
    "s(x1, k = 6)", "s(x1, bs = 'cr', k = 7)", "s(x1, bs = 'ps', k = 8)", "s(x1, bs = 'cc', k = 6)",
    "s(x1, bs = 'ts', k = 6)", "s(x1, k = 5) + s(x2, bs = 'cr', k = 5)", "f + s(x1, by = f, k = 5)",
    "te(x1, x2, k = 4)", "t2(x1, x2, k = 4)", "s(x1, x2, k = 12)", "s(x1, k = 5) + s(x2, k = 4, fx = TRUE)",
    "s(x1, k = 5) + s(h, bs = 're')", "s(x1, k = 5) + ti(x1, x2, k = 4)", "s(x1, k = 5) + s(x2, by = v, k = 5)",
)  # fmt: skip
RANDOM = {
    None: (0, 0, 0),
    "list(id = ~1)": (1, 0, 0),
    "list(id = ~u)": (1, 1, 0),
    "list(id = pdDiag(~u))": (1, 1, 0),
    "list(site = ~1, id = ~1)": (1, 0, 1),
    "list(site = ~1, id = ~u)": (1, 1, 1),
}
CORRELATIONS = (
    "corAR1(form = ~ 1 | id)", "corAR1(form = ~ t | id)", "corARMA(form = ~ t | id, p = 2)",
    "corARMA(c(0.3, 0.1), form = ~ t | id, p = 1, q = 1)", "corARMA(form = ~ t | id, q = 2)",
    "corCAR1(form = ~ time | id)", "corExp(1, form = ~ time | id)",
    "corExp(c(2, 0.2), form = ~ time | id, nugget = TRUE)",
    "corGaus(c(1, 0.2), form = ~ time | id, nugget = TRUE)", "corExp(1, form = ~ time + u | id, metric = 'manhattan')",
    "corAR1(0.4, form = ~ t | id, fixed = TRUE)", "corCompSymm(form = ~ 1 | id)",
)  # fmt: skip
VARIANCES = (
    "varIdent(form = ~ 1 | f)", "varPower(form = ~v)", "varExp(form = ~v)", "varFixed(~v)", "varPower()",
    "varPower(form = ~v, fixed = 0.7)",
)  # fmt: skip
FAMILIES = ("poisson", "quasipoisson", "binomial", "Gamma(link = 'log')", "negbin(5)", "quasibinomial")


def draw(rng):
    groups, size = pick(rng, 12, 18, 24), pick(rng, 6, 9, 12)
    n, member = groups * size, np.arange(groups).repeat(size)
    data = pd.DataFrame(dict(zip(("x1", "x2", "u"), rng.random((3, n)))))
    data["id"], data["site"] = pd.Categorical([f"i{k}" for k in member]), member // 3
    data["f"], data["h"] = pd.Categorical(rng.choice(["a", "b"], n)), pd.Categorical(rng.choice(list("pqrstu"), n))
    data["t"], data["v"], data["z"] = np.arange(n) % size, rng.uniform(1, 3, n), rng.normal(size=groups)[member]
    data["time"] = data.t + rng.uniform(0, 0.7, n)
    random, family = pick(rng, *RANDOM), pick(rng, *FAMILIES) if rng.random() < 0.3 else None
    correlation = pick(rng, *CORRELATIONS[: -1 if random else None]) if rng.random() < 0.55 else None
    variance = pick(rng, *VARIANCES) if not family and rng.random() < 0.35 else None

    errors = rng.normal(size=(groups, size))
    for t in range(1, size if correlation else 0):
        errors[:, t] = 0.55 * errors[:, t - 1] + 0.83 * errors[:, t]
    errors = (errors.ravel() + 0.3 * rng.normal(size=n)) * (data.v / 2 if variance else 1)
    drawn = RANDOM[random] * rng.normal(size=(groups, 3))
    effects = drawn[member, 0] * 0.7 + drawn[member, 1] * data.u * 1.5 + drawn[member // 3, 2]
    smooths = pick(rng, *SMOOTHS)
    mean = np.sin(6 * data.x1) + effects + ("x2" in smooths) * np.cos(5 * data.x2) * (1 + np.sin(4 * data.x1) / 2)
    mean += ("'re'" in smooths) * rng.normal(size=6)[data.h.cat.codes]
    response, eta = "y", (mean + bool(correlation) * errors / 2) * 0.6
    if family is None:
        data["y"] = 8 + mean + errors * 0.4
    elif "binomial" in family:
        data["y"], response = rng.binomial(12, 1 / (1 + np.exp(-eta))), "cbind(y, 12 - y)"
    else:
        data["y"] = rng.gamma(8, np.exp(eta) / 8) if "Gamma" in family else rng.poisson(np.exp(1.5 + eta))

    terms = [smooths, *(term for term in ("u", "z") if rng.random() < 0.4)]
    given = {"random": random, "correlation": correlation, "weights": variance, "family": family}
    arguments = {name: value for name, value in given.items() if value} | {"verbosePQL": "FALSE"}
    if not variance and rng.random() < 0.15:
        data["w"], arguments["weights"] = random_weights(rng, n), "w"
    if not variance and rng.random() < 0.1:
        terms.append("offset(v / 10)")
    if rng.random() < 0.4:
        arguments["method"] = '"REML"'
    if rng.random() < 0.25:
        data.loc[rng.random(n) < 0.06, pick(rng, "y", "x1", "t", "id")] = np.nan
    data = data.sort_values(["site", "id"] if "site" in (random or "") else "id", kind="stable")

    checks = [
        "value(fit$lme$logLik, 1e-5)",
        "value(as.numeric(fitted(fit$lme)), 1e-4)",
        "value(as.numeric(fitted(fit$gam)), 1e-4)",
        "value(as.numeric(resid(fit$lme, type = 'normalized')), 1e-3)",
        "value(fit$lme$sigma, 1e-4)",
        "value(fit$lme$fixDF$X, 0)",
        "value(sum(fit$gam$edf), 1e-3)",
        "value(summary(fit$gam)$p.table[, 2], 1e-3)",
        "value(summary(fit$gam)$chi.sq, 2e-3)",
        "value(summary(fit$gam)$r.sq, 1e-3)",
        "value(as.numeric(predict(fit$gam, se.fit = TRUE)$se.fit), 1e-3)",
    ]
    return Trial("gamm", data.reset_index(drop=True), response, terms, arguments, checks)


def other_searches(trial):
    return [with_arguments(trial, control=control) for control in OTHER_SEARCHES]


def stops_short(difference):
    return any(difference.is_r_result_on(trial) for trial in other_searches(difference.trial))


def tests_t2_in_another_basis(difference):
    """Once mended, R shows one of two statistics, by the order of the coefficients, and rflex their mean."""
    if "t2(" not in difference.trial.call() or not difference.is_in("chi.sq"):
        return False
    tidy = mended(difference.trial, ROOT_OF_REPORTED)
    turned = [tidy, *(mended(difference.trial, ROOT_OF_REPORTED + REORDERED.format(shift=k)) for k in range(12))]
    return any(replace(difference, step=step).is_within_spread_of(turned) for step in difference.steps_on([tidy]))


def ends_at_another_correlation(difference):
    """R stays at rflex's correlation if it starts there; or, if held there, finds lower likelihoods all round."""
    trial = difference.trial
    if "correlation" not in trial.arguments:
        return False
    values = rflex_result(trial, "value(coef(fit$lme$modelStruct$corStruct, unconstrained = FALSE))")
    start = f"(c({', '.join(map(str, values))}), form"
    started = with_arguments(trial, correlation=re.sub(r"\(.*form", start, trial.arguments["correlation"]))
    held = with_arguments(started, correlation=started.arguments["correlation"][:-1] + ", fixed = TRUE)")
    return any(map(difference.is_r_result_on, (started, other_searches(started)[0], mended(held, REQUIRE_MAXIMUM))))


def stops_short_of_a_line(difference):
    """rflex's intercepts and slopes lie on a line, and R gives its result with that line as the one random column."""
    trial = difference.trial
    if "id = ~u" not in trial.arguments.get("random", ""):
        return False
    effects = rflex_result(trial, "value(ranef(fit$lme)$id)").to_numpy()
    _, sizes, (line, _) = np.linalg.svd(effects, full_matrices=False)
    random = trial.arguments["random"].replace("~u", f"~ I({line[0]} + {line[1]} * u) - 1")
    return sizes[1] < 1e-6 * sizes[0] and difference.is_r_result_on(with_arguments(trial, random=random))


def stops_at_another_pass(difference):
    """PQL's rule to stop is loose. From where rflex's last pass began, R stops at its result or has that maximum."""
    trial = difference.trial
    if "family" not in trial.arguments:
        return False
    passes = (rflex_result(with_arguments(trial, niterPQL=str(k)), "value(fitted(fit$lme))") for k in range(1, 22))
    eta = next((before for (before, last), (_, again) in pairwise(pairwise(passes)) if last.equals(again)), None)
    if eta is None:
        return False
    used = trial.data.iloc[eta.index - 1].reset_index(drop=True)
    odds = np.exp(eta.to_numpy() + ("offset" in trial.call()) * used.v / 10)
    data = used.assign(mu=odds / (1 + odds) if "binomial" in trial.arguments["family"] else odds)
    started = with_arguments(replace(trial, data=data), mustart="d$mu")
    straight = [after(started, STRAIGHT_START.format(level=level)) for level in ("g", "g.0")]
    return any(map(difference.is_r_result_on, (started, other_searches(started)[0], *straight)))


EXCUSES = {
    "R tests a t2 term with X'X in another basis": tests_t2_in_another_basis,
    "R gives this result when it searches harder": stops_short,
    "PQL stops at another point": stops_at_another_pass,
    "R stops short of a correlation of 1": stops_short_of_a_line,
    "R has this maximum too, and finds another": ends_at_another_correlation,
    "R's search moves as far with the last bit of the data": moves_with_last_bits,
}
