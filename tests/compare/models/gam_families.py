"""gam's and bam's families, links, methods and arguments, on plain smooths."""

import numpy as np
import pandas as pd

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments
from tests.compare.evidence import ROUNDING, ROW_ORDER, rflex_result
from tests.compare.live import holds
from tests.compare.trial import Trial, r_vector
from tests.compare.variants import after, mended, with_arguments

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

LEAST_NULL_DEVIANCE = """
shift <- if (is.null(fit$offset)) 0 else fit$offset
at <- function(constant) sum(fit$family$dev.resids(fit$y, constant + shift + 0 * fit$y, fit$prior.weights))
grid <- quantile(fit$y - shift, 0:500 / 500)
best <- which.min(sapply(grid, at))
fit$null.deviance <- optimize(at, grid[c(max(best - 1, 1), min(best + 1, 501))], tol = 1e-10)$objective
"""
WEIGHTED_SCAT = """scat <- function() {
  family <- mgcv::scat()
  plain <- family$Dd
  family$Dd <- function(y, mu, theta, wt, ...) within(plain(y, mu, theta, wt, ...), EDmu2 <- EDmu2 * wt)
  family
}"""
TRUE_FACTOR = "fit$R <- qr.R(qr(model.matrix(fit) * sqrt(fit$weights), tol = 0))"
MEAN_WEIGHT_ONE = "call$weights <- quote(w / mean(w)); fit$aic <- eval.parent(call)$aic"
# No test of a random effect has more degrees of freedom than its columns add to the parametric ones.
POSSIBLE_RANKS = """
registerS3method("summary", "ranked", function(object) {
  result <- summary.gam(object); table <- result$s.table
  X <- model.matrix(object); P <- X[, seq_len(object$nsdf), drop = FALSE]
  for (term in Filter(function(term) inherits(term, "random.effect"), object$smooth)) {
    rank <- min(qr(cbind(P, X[, term$first.para:term$last.para]))$rank - qr(P)$rank, table[term$label, 2])
    if (colnames(table)[3] == "F") table[term$label, 3] <- table[term$label, 3] * table[term$label, 2] / rank
    table[term$label, 2] <- rank
  }
  result$s.table <- table
  result
})
class(fit) <- c("ranked", class(fit))
"""
CYCLES = """
before <- refit(d, control = list(maxit = 199))
fit$iter == 200 && max(abs(fitted(fit) - fitted(before))) > 1e-3 * max(abs(fitted(fit)))
"""
# A step that was halved is traced twice.
HALVES = """
traced <- capture.output(invisible(refit(d, control = list(trace = TRUE, maxit = 10))), type = "message")
anyDuplicated(sub(".*Iterations", "", grep("Iterations", traced, value = TRUE))) > 0
"""
# Where X'WX + S becomes singular, its log determinant and so the criterion fall without limit.
AT_A_FOLD = """
info <- fit$outer.info; mu <- {fitted}; X <- model.matrix(fit)
lost <- crossprod(X, fit$prior.weights * (d$y - mu) * mu * X) / fit$sig2
curvatures <- 1 - Re(eigen(fit$Vp %*% lost)$values)
info$conv == "step failed" && max(abs(info$grad)) > nrow(d) && min(abs(curvatures)) < 0.05 &&
  max(abs(info$score.hist[1:3] / {history}[1:3] - 1)) < 1e-8
"""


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


def misses_null_minimum(difference):
    trial = difference.trial
    return trial.arguments.get("family") == "scat()" and difference.is_r_result_on(mended(trial, LEAST_NULL_DEVIANCE))


def drops_weights_of_scat(difference):
    """R's expected weights lack the prior ones. `bam` fits with them, and `gam` counts its degrees of freedom."""
    trial = difference.trial
    if trial.arguments.get("family") != "scat()" or "weights" not in trial.arguments:
        return False
    return difference.is_near_r_result_on(mended(after(trial, WEIGHTED_SCAT), LEAST_NULL_DEVIANCE))


def has_wrong_factor(difference):
    return difference.is_in("summary") and difference.is_r_result_on(mended(difference.trial, TRUE_FACTOR))


def depends_on_unit_of_weights(difference):
    trial = difference.trial
    return (
        difference.is_in("logLik")
        and "weights" in trial.arguments
        and trial.arguments.get("family", "").startswith(("Gamma", "inverse.gaussian"))
        and difference.is_r_result_on(mended(trial, MEAN_WEIGHT_ONE))
    )


def counts_impossible_rank(difference):
    trial = difference.trial
    return (
        difference.is_in("summary")
        and "'re'" in trial.call()
        and difference.is_r_result_on(mended(trial, POSSIBLE_RANKS))
    )


def cycles(difference):
    """Neither converges, and they agree before the cycle has magnified their rounding."""
    trial = difference.trial
    return (
        trial.function == "bam"
        and "method" in trial.arguments
        and holds(trial, CYCLES)
        and rflex_result(trial, "value(fit$iter)") == 200
        and difference.vanishes_on(with_arguments(trial, control="list(maxit = 8)"))
    )


def halves_sound_steps(difference):
    """R so ends short of its own fixed point. Started at rflex's coefficients, it stays there."""
    trial = difference.trial
    if trial.function != "bam" or {"method", "discrete"} & set(trial.arguments) or "select" not in trial.arguments:
        return False
    start = r_vector(rflex_result(trial, "value(coef(fit))"))
    restarted = with_arguments(after(trial, f"start <- {start}"), coef="start")
    return difference.is_near_r_result_on(restarted) and holds(trial, HALVES)


def ends_at_a_fold(difference):
    """Both take one path to a place where a maximum of the likelihood vanishes, and fail somewhere on its slope."""
    trial = difference.trial
    if trial.function != "gam" or trial.arguments.get("family") != "gaussian(link = 'log')":
        return False
    if "ML" not in trial.arguments["method"] or rflex_result(trial, "value(fit$outer.info$conv)") != "step failed":
        return False
    fitted, history = (
        r_vector(pd.Series(rflex_result(trial, f"value({part})")))
        for part in ("fitted(fit)", "fit$outer.info$score.hist")
    )
    return holds(trial, AT_A_FOLD.format(fitted=fitted, history=history))


EXCUSES = {
    "R's null deviance is not the least": misses_null_minimum,
    "R's likelihood depends on the unit of the weights": depends_on_unit_of_weights,
    "R's Ref.df exceeds the rank of a random effect": counts_impossible_rank,
    "R leaves the weights out of scat's": drops_weights_of_scat,
    "R's factor of X'WX is wrong": has_wrong_factor,
    "GCV cycles without converging, in R too": cycles,
    "R's bam halves steps that improve the fit": halves_sound_steps,
    "The search fails where a maximum vanishes, in R too": ends_at_a_fold,
    **ROUNDING,
    **ROW_ORDER,
}
