"""Random `lm` and `glm` fits, with their printed text and everything that is computed from them."""

from dataclasses import replace

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.evidence import ZERO_WEIGHTS, rflex_result
from tests.compare.live import holds
from tests.compare.trial import Trial
from tests.compare.variants import after, mended, with_arguments

LIBRARIES = ["splines"]
FAMILIES = {
    "numeric": ["gaussian", "quasi"],
    "positive": [
        "Gamma", 'Gamma(link = "log")', 'gaussian(link = "log")', 'inverse.gaussian(link = "log")',
        'quasi(link = power(1/3), variance = "mu^2")', 'gaussian("inverse")',
    ],
    "count": ["poisson", "quasipoisson", '"poisson"', 'quasi(link = "log", variance = "mu")', 'poisson("sqrt")'],
    "binary": ["binomial", 'binomial("probit")', 'binomial("cloglog")', 'binomial("cauchit")', "quasibinomial"],
    "pair": ["binomial", 'binomial("probit")', "quasibinomial"],
    "proportion": ["quasibinomial", 'quasi(link = "logit", variance = "mu(1-mu)")'],
}  # fmt: skip
SHARED_CHECKS = [
    "fit", "summary(fit)", "anova(fit)", "anova(fit, larger)", "logLik(fit)", "value(coef(fit))", "value(vcov(fit))",
    "value(fitted(fit))", "value(residuals(fit))", 'value(residuals(fit, "pearson"))',
    'value(residuals(fit, "partial"))', "value(predict(fit, new, se.fit = TRUE))", "value(hatvalues(fit))",
    'value(predict(fit, new, type = "terms", se.fit = TRUE))', "value(cooks.distance(fit))", "value(rstandard(fit))",
    "value(rstudent(fit))", "value(influence(fit))", "value(c(nobs(fit), deviance(fit), df.residual(fit)))",
    "print(summary(fit, correlation = TRUE), digits = 6, signif.stars = FALSE)",
]  # fmt: skip
WITHOUT_WEIGHTLESS_ROWS = """
prior <- if (inherits(fit, "glm")) fit$prior.weights else fit$weights
call$data <- d[!rownames(d) %in% names(fit$residuals)[prior == 0], ]
fit <- eval.parent(call)
"""
STAYS_LOWER = """
again <- update(fit, etastart = lower)
again$converged && deviance(again) < 0.99 * deviance(fit) &&
  isTRUE(all.equal(again$linear.predictors, d[names(fit$y), "lower"], 1e-4, check.attributes = FALSE))
"""
# `anova` fits its smaller models by the fit's method. This one also starts from the mean, and keeps the better.
TWO_STARTS = """
two_starts <- function(x, y, weights = NULL, ..., mustart = NULL) {
  own <- glm.fit(x, y, weights, ..., mustart = mustart)
  level <- rep(weighted.mean(own$y, own$prior.weights), NROW(y))
  other <- glm.fit(x, y, weights, ..., mustart = level)
  if (other$converged && other$deviance < 0.99 * own$deviance) other else own
}
"""


def draw(rng):
    kind = pick(rng, "lm", "lm", "lm", *FAMILIES)
    n = int(pick(rng, 12, 40, 150, 400) if kind == "lm" else pick(rng, 150, 400))
    data = random_predictors(rng, n, 3, 2, max_levels=3 if n < 50 else 5)
    y = random_response(rng, data, {"lm": "numeric", "pair": "proportion"}.get(kind, kind))
    terms = ["x1", "x2", "f1", "x3", "f2", "I(2 * x1)", "x1:f1", "poly(x3, 2, raw = TRUE)", "offset(o)", "0"]
    terms = ["x1"] + [term for term in terms[1:] if rng.random() < (0.15 if n < 20 or term == "0" else 0.35)]
    if rng.random() < 0.3:
        data = with_missing(rng, data, 0.04)
    weights = random_weights(rng, n) * (rng.random(n) > pick(rng, 0, 0, 0.1 * (kind == "lm")))
    data = data.assign(y=y, o=rng.uniform(0, 0.02, n), w=np.ceil(weights) if kind == "binary" else weights)
    arguments = some_arguments(rng, 0.3, {"weights": ["w"], "subset": ["o > 0.002"], "na.action": ["na.exclude"]})
    checks = ["larger <- update(fit, . ~ . + sin(1000 * o))", *SHARED_CHECKS]
    if kind == "lm":
        interval = pick(rng, "confidence", "prediction")
        checks += ["confint(fit, level = 0.9)", f'value(predict(fit, new, interval = "{interval}"))', "value(BIC(fit))"]
        return Trial("lm", data, "y", terms, arguments, [*checks, "logLik(fit, REML = TRUE)", "value(fit$effects)"])
    response = "y"
    if kind == "pair":
        totals = rng.integers(0, 15, n)
        successes = rng.binomial(totals, y)
        data, response = data.assign(y=successes, z=totals - successes), "cbind(y, z)"
    arguments |= {"family": pick(rng, *FAMILIES[kind])} | some_arguments(rng, 0.1, {"maxit": [2], "epsilon": [1e-4]})
    test = pick(rng, "Rao", "Cp", "F", "LRT")
    checks += [f'anova(fit, test = "{test}")', 'value(predict(fit, new, type = "response", se.fit = TRUE))']
    if not arguments.keys() & {"maxit", "epsilon"}:
        checks.append("value(confint(fit), 1e-6)")
    return Trial("glm", data, response, terms, arguments, [*checks, "value(fit$weights)", "value(fit$null.deviance)"])


def misplaces_excluded_rows(difference):
    """R drops the rows of weight 0 from these results, and then pads them at positions that count those rows."""
    return (
        difference.trial.arguments.get("na.action") == "na.exclude"
        and difference.is_in("hatvalues", "cooks.distance", "rstandard", "rstudent", "influence")
        and difference.is_r_result_on(mended(difference.trial, WITHOUT_WEIGHTLESS_ROWS))
    )


def counts_rows_without_trials(difference):
    trial = difference.trial
    return trial.response == "cbind(y, z)" and difference.is_r_result_on(after(trial, "d <- d[d$y + d$z > 0, ]"))


def strays(difference):
    """From rflex's fit R converges on the spot, below its own deviance, and the two agree when both start there."""
    trial = difference.trial
    if trial.function != "glm":
        return False
    started = replace(trial, data=trial.data.assign(lower=np.asarray(rflex_result(trial, "value(predict(fit, d))"))))
    return holds(started, STAYS_LOWER) and difference.vanishes_on(with_arguments(started, etastart="d$lower"))


def strays_in_a_smaller_model(difference):
    """In R's table a term raises the deviance, which no minimum allows. With a second start R gives rflex's table."""
    trial = difference.trial
    return (
        trial.function == "glm"
        and difference.is_in("anova")
        and holds(trial, 'any(diff(anova(fit)[["Resid. Dev"]]) > 1e-3 * deviance(fit))')
        and difference.is_r_result_on(with_arguments(after(trial, TWO_STARTS), method="two_starts"))
    )


EXCUSES = {
    "R misplaces excluded rows among those of positive weight": misplaces_excluded_rows,
    "R counts rows without trials": counts_rows_without_trials,
    **ZERO_WEIGHTS,
    "R's steps stray from a lower deviance": strays,
    "R's steps stray in a smaller model of its anova": strays_in_a_smaller_model,
}
