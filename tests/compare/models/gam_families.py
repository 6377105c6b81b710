"""gam's and bam's families, links, methods and arguments, on plain smooths."""

import re
from dataclasses import replace

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments
from tests.compare.evidence import holds, is_within_rounding, passes
from tests.compare.trial import Trial

LIBRARIES = ["mgcv"]
FAMILIES = {
    "numeric": ["gaussian", "gaussian", "gaussian", "scat()"],
    "positive": [
        "Gamma", "Gamma(link = 'log')", "inverse.gaussian(link = 'log')", "gaussian(link = 'log')", "tw()",
        "quasi(link = 'log', variance = 'mu^2')", "Gamma(link = 'identity')",
    ],
    "count": [
        "poisson", "poisson", "poisson(link = 'sqrt')", "quasipoisson", "nb()", "nb(theta = 4)", "negbin(3)", "tw()",
        "Tweedie(1.3)",
    ],
    "binary": [
        "binomial", "binomial", "binomial(link = 'probit')", "binomial(link = 'cloglog')", "quasibinomial",
        "binomial(link = 'cauchit')",
    ],
    "proportion": ["betar()", "betar(link = 'probit')", "quasibinomial"],
}  # fmt: skip
CHECKS = [
    "value(fitted(fit), 1e-5)",
    "fit",
    "summary(fit)",
    "value(predict(fit, new, se.fit = TRUE), 1e-5)",
    "value(c(logLik(fit), AIC(fit), fit$null.deviance), 1e-5)",
]

# Conditions in R, each of which shows one of its faults.
MISSES_NULL_MINIMUM = """
shift <- if (is.null(fit$offset)) 0 else fit$offset
at <- function(constant) sum(fit$family$dev.resids(fit$y, constant + shift + 0 * fit$y, fit$prior.weights))
min(sapply(quantile(fit$y - shift, 0:500 / 500), at)) < fit$null.deviance * (1 - 1e-5)
"""
HAS_WRONG_FACTOR = """
gram <- crossprod(model.matrix(fit) * sqrt(fit$weights))
mended <- replace(fit, "R", list(qr.R(qr(model.matrix(fit) * sqrt(fit$weights), tol = 0))))
qr(gram, 1e-13)$rank < ncol(gram) && max(abs(summary(mended)$s.table - summary(fit)$s.table)) > 1e-5
"""
CYCLES = """
before <- refit(d, control = list(maxit = 199))
fit$iter == 200 && max(abs(fitted(fit) - fitted(before))) > 1e-3 * max(abs(fitted(fit)))
"""
DROPS_RANK_MIDWAY = "any(sapply(2:6, function(passes) refit(d, control = list(maxit = passes))$rank) < fit$rank)"


def draw(rng):
    n = pick(rng, 120, 250, 400, 700)
    data = random_predictors(rng, n, int(rng.integers(1, 5)), int(rng.integers(2)), ties=0, kinds=("factor",))
    kind = pick(rng, "numeric", "numeric", "positive", "count", "count", "binary", "proportion")
    terms = [_term(rng, name, position) for position, name in enumerate(data)]
    data["y"] = random_response(rng, data, kind)
    data["w"], data["o"] = random_weights(rng, n), rng.normal(0, 0.1, n)
    if kind in ("binary", "count"):
        data["w"] = np.ceil(data["w"])
    function, family = pick(rng, "gam", "gam", "bam"), pick(rng, *FAMILIES[kind])
    arguments = {"family": family} | some_arguments(rng, 0.15, {"weights": ["w"], "gamma": [1.4], "select": [True]})
    if function == "gam":
        arguments["method"] = pick(rng, "'GCV.Cp'", "'REML'", "'REML'", "'ML'")
    else:
        arguments |= pick(rng, {}, {}, {"discrete": "TRUE"}, {"discrete": "TRUE"}, {"method": "'GCV.Cp'"})
        if "method" not in arguments and ("discrete" in arguments or family == "gaussian") and rng.random() < 0.15:
            arguments["rho"] = "0.3"
    if family != "Gamma" and rng.random() < 0.15:
        terms.append("offset(o)")
    return Trial(function, data, "y", terms, arguments, CHECKS)


def _term(rng, name, position):
    if name.startswith("f"):
        return pick(rng, name, name, f"s({name}, bs = 're')")
    smooths = f"s({name})", f"s({name}, bs = 'cr')", f"s({name}, k = 6)", f"s({name}, bs = 'ps')"
    return pick(rng, *smooths, *[name] * (position > 0))


def explain(trial, detail):
    changed = [line[1:].split() for line in detail.splitlines() if re.match(r"[-+]s\(", line)]
    if (
        len(changed) == 2
        and changed[0][1] == changed[1][1]
        and {row[2].partition(".")[2] for row in changed} <= {"", "000"}
    ):
        return "Ref.df of a fully penalised term counts rounding" if changed[0][2] != changed[1][2] else None
    if re.search(r"Negative Binomial\(\d{4}", detail):
        return "theta runs to infinity"
    family, is_discrete = trial.arguments["family"], "discrete" in trial.arguments
    about_null = re.search(r"null_deviance|\n-.*Deviance explained", detail)
    if family == "scat()" and about_null and holds(trial, MISSES_NULL_MINIMUM):
        rest = ["value(summary(fit)$s.table, 1e-4)", CHECKS[3], "value(c(logLik(fit), AIC(fit)), 1e-5)"]
        return "R's null deviance is not the least" if passes(trial, rest) else None
    if is_discrete and changed and "rho" not in trial.arguments and holds(trial, HAS_WRONG_FACTOR):
        return "R's factor of a singular X'WX is wrong" if passes(trial, CHECKS[3:]) else None
    if is_discrete and re.match("betar|scat", family) and holds(trial, DROPS_RANK_MIDWAY):
        return "R loses rank in an indefinite pass" if passes(trial, ["value(fitted(fit), 1e-4)"]) else None
    if trial.function == "bam" and "method" in trial.arguments and holds(trial, CYCLES):
        early = replace(trial, arguments=trial.arguments | {"control": "list(maxit = 8)"})
        if passes(early, CHECKS[:1]) and passes(trial, ["value(fit$iter)"]):
            return "GCV cycles without converging, in R too"
    if is_within_rounding(trial):
        return "R moves as far with the data's last bits"
    return None
