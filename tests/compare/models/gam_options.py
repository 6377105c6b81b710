"""gam's given penalties, starts and rarer criteria."""

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, some_arguments
from tests.compare.evidence import ROUNDING, ROW_ORDER, rflex_result
from tests.compare.live import holds
from tests.compare.trial import Trial
from tests.compare.variants import mended, with_arguments

LIBRARIES = ["mgcv"]
FAMILIES = {
    "numeric": ["gaussian"],
    "positive": ["Gamma(link = 'log')", "gaussian(link = 'log')"],
    "count": ["poisson", "quasipoisson", "nb()"],
    "binary": ["binomial"],
}
METHODS = "GCV.Cp", "REML", "REML", "ML", "GACV.Cp", "P-REML", "P-ML", "NCV", "NCV", "QNCV"
OWN_FITTED = "fit$fitted.values <- fit$family$linkinv(fit$linear.predictors)"
EXACT_FITS = "list(epsilon = 1e-12)"
FOLDS = (
    """near <- lapply(1:nrow(d), function(i) max(1, i - 2):min(nrow(d), i + 2))
    nei <- list(a = unlist(near), ma = cumsum(lengths(near)), d = 1:nrow(d), md = 1:nrow(d))""",
    "ends <- round(1:5 * nrow(d) / 5); nei <- list(a = 1:nrow(d), ma = ends, d = 1:nrow(d), md = ends)",
)
CHECKS = [
    "value(fit$linear.predictors, 1e-5)",
    "fit",
    "summary(fit)",
    "value(predict(fit, new, se.fit = TRUE), 1e-5)",
    "value(c(logLik(fit), AIC(fit)), 1e-5)",
]


def draw(rng):
    n, count = pick(rng, 120, 250), int(rng.integers(1, 3))
    data = random_predictors(rng, n, count, 1, ties=0, kinds=("factor",))
    kind = pick(rng, "numeric", "numeric", "positive", "count", "binary")
    data["y"], data["w"] = random_response(rng, data, kind), rng.integers(1, 4, n).astype(float)
    data["w"] /= data["w"].mean() if kind == "positive" else 1
    data["y"] *= 3 if kind == "count" else 1  # overdispersed, so that theta stays finite
    data["f1"] = data["f1"].cat.remove_unused_categories()
    terms = ["f1", *(f"s(x{j + 1}, bs = '{pick(rng, 'tp', 'cr')}', k = 7)" for j in range(count))]
    arguments = {"family": pick(rng, *FAMILIES[kind]), "method": repr(pick(rng, *METHODS))}
    arguments |= some_arguments(rng, 0.15, {"weights": ["w"], "drop.intercept": [True]})
    width = len(data["f1"].cat.categories) - 1
    size = width + 6 * count + ("drop.intercept" not in arguments)
    given = [f"ridge <- diag({width})", f"level <- diag({size}) * {pick(rng, 0.1, 2)}"]
    given.append(f"across <- crossprod(matrix(sin((1:{3 * size})^2), 3))")
    if rng.random() < 0.35:
        arguments["paraPen"], count = "list(f1 = list(ridge))", count + 1
    floors, starts = (f"c({', '.join(map(str, np.round(np.exp(rng.normal(m, 1, count)), 3)))})" for m in (-3, 0))
    options = {"min.sp": [floors], "H": ["level", "across"], "in.out": [f"list(sp = {starts}, scale = 0.5)"]}
    if "NCV" in arguments["method"]:  # R stops on fixed penalties
        del options["min.sp"], options["H"]
    if "NCV" in arguments["method"] and rng.random() < 0.4:
        given.append(pick(rng, *FOLDS))
        arguments["nei"] = "nei"
    return Trial("gam", data, "y", terms, arguments | some_arguments(rng, 0.25, options), CHECKS, given)


def overwrites_fitted_values(difference):
    return "nei" in difference.trial.arguments and difference.is_r_result_on(mended(difference.trial, OWN_FITTED))


def magnifies_inner_tolerance(difference):
    """R's first Hessian, from differences, moves its first step. Both end at one score, and agree with exact fits."""
    trial = difference.trial
    if "NCV" not in trial.arguments["method"]:
        return False
    score = float(rflex_result(trial, "value(fit$gcv.ubre)"))
    condition = f"""first <- function(fit) fit$outer.info$score.hist[2]
    abs(first(refit(d, control = {EXACT_FITS})) / first(fit) - 1) > 1e-8 && abs({score} / fit$gcv.ubre - 1) < 1e-6"""
    return holds(trial, condition) and difference.vanishes_on(with_arguments(trial, control=EXACT_FITS))


EXCUSES = {
    "R reports cross-validated fitted values": overwrites_fitted_values,
    "R's path depends on the tolerance of its inner fits": magnifies_inner_tolerance,
    **ROUNDING,
    **ROW_ORDER,
}
