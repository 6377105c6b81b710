"""gam's and bam's families for ordered classes, zero-inflated counts and censored responses."""

from dataclasses import replace

import numpy as np

from tests.compare.draws import pick, random_predictors, random_signal, some_arguments
from tests.compare.evidence import ROUNDING, ROW_ORDER
from tests.compare.live import holds
from tests.compare.trial import Trial
from tests.compare.variants import after, mended

LIBRARIES = ["mgcv"]
CHECKS = [
    "value(fitted(fit), 1e-5)",
    "fit",
    "summary(fit)",
    "value(predict(fit, new, type = 'response', se.fit = TRUE), 1e-5)",
    "value(residuals(fit), 1e-4)",
    "value(c(logLik(fit), AIC(fit)), 1e-5)",
]

# R's own families, with the true likelihood, and for clog with its third derivative by differences.
TRUE_FAMILIES = """with_likelihood <- function(family, cdf, pdf) {
    family$aic <- function(y, mu, theta = NULL, wt, dev) {
      s <- exp(if (is.null(theta)) family$getTheta() else theta) / sqrt(wt); limit <- attr(y, "censor")
      -2 * sum(log(ifelse(y == limit, pdf(y, mu, s), abs(cdf(limit, mu, s) - cdf(y, mu, s)))))
    }
    family
  }
  cnorm <- function(...) with_likelihood(mgcv::cnorm(...), pnorm, dnorm)
  clog <- function(...) {
    family <- with_likelihood(mgcv::clog(...), plogis, dlogis); own <- family$Dd
    family$Dd <- function(y, mu, theta, wt, level = 0) {
      terms <- own(y, mu, theta, wt, level)
      if (level > 0) terms$Dmu3 <- (own(y, mu + 1e-5, theta, wt)$Dmu2 - own(y, mu - 1e-5, theta, wt)$Dmu2) / 2e-5
      terms
    }
    family
  }"""
LEAST_NULL_DEVIANCE = """
theta <- fit$family$getTheta()
at <- function(eta) sum(fit$family$dev.resids(fit$y, eta + 0 * fit$y, fit$prior.weights, theta))
added <- fit$deviance - sum(fit$family$dev.resids(fit$y, fit$linear.predictors, fit$prior.weights, theta))
fit$null.deviance <- optimize(at, c(-5, 5), tol = 1e-10)$objective + added
"""


def draw(rng):
    n = pick(rng, 120, 200, 350)
    data = random_predictors(rng, n, int(rng.integers(1, 4)), int(rng.integers(2)), ties=0, kinds=("factor",))
    terms = [_term(rng, name, position) for position, name in enumerate(data)]
    make = pick(rng, _ordered, _ordered, _zero_inflated, _censored, _censored, _censored_counts)
    response, arguments = make(rng, data, random_signal(rng, data))
    data["w"], data["o"] = rng.integers(1, 4, n).astype(float), rng.normal(0, 0.1, n)
    arguments |= some_arguments(rng, 0.15, {"gamma": [1.4], "select": [True]})
    if make in (_ordered, _censored):
        arguments |= some_arguments(rng, 0.25, {"weights": ["w"]})
    function = pick(rng, "gam", "gam", "gam", "bam")
    arguments |= some_arguments(rng, 0.3, {"method": ["'ML'"]} if function == "gam" else {"discrete": [True]})
    return Trial(function, data, response, terms + ["offset(o)"] * (rng.random() < 0.15), arguments, CHECKS)


def _term(rng, name, position):
    if name.startswith("f"):
        return pick(rng, name, name, f"s({name}, bs = 're')")
    return pick(rng, f"s({name})", f"s({name}, bs = 'cr')", f"s({name}, k = 6)", *[name] * (position > 0))


def _ordered(rng, data, signal):
    count, latent = pick(rng, 2, 3, 4, 6), 1.5 * signal + rng.logistic(size=len(signal))
    data["y"] = 1 + np.searchsorted(np.quantile(latent, np.cumsum(rng.dirichlet(np.full(count, 8.0)))[:-1]), latent)
    return "y", {"family": "ocat(theta = 1.5)" if count == 3 and rng.random() < 0.3 else f"ocat(R = {count})"}


def _zero_inflated(rng, data, signal):
    eta = 0.6 * np.clip(signal, -3, 3) + pick(rng, 0.5, 1, 2)
    is_present = rng.random(len(eta)) < -np.expm1(-np.exp(0.8 * (eta - eta.mean())))
    data["y"] = is_present * np.maximum(rng.poisson(np.exp(eta)), 1)
    return "y", {"family": pick(rng, "ziP()", "ziP()", "ziP(b = 0.2)", "ziP(theta = c(-1, 0))")}


def _limits(rng, data, values, rounded, half):
    """Some of left, right and interval censoring."""
    low, high = rounded(np.quantile(values, [0.15, 0.8])) + half
    y, limit = values.astype(float), values.astype(float)
    if rng.random() < 0.4:
        inner = rng.random(len(y)) < 0.3
        y[inner], limit[inner] = np.floor(values[inner]) - half, np.floor(values[inner]) + 1 + half
        y, limit = np.where(y < 0, values, [y, limit])
    for is_beyond, edge, side in (values < low, low, -np.inf), (values > high, high, np.inf):
        if rng.random() < 0.7:
            y[is_beyond], limit[is_beyond] = edge, side
    data["y"], data["limit"] = y, limit
    return "cbind(y, limit)"


def _censored(rng, data, signal):
    link, noise = pick(rng, "identity", "identity", "log", "sqrt"), rng.normal(size=len(signal))
    values = np.abs(np.clip(signal, -3, 3) + pick(rng, 0.4, 1) * noise + 7) * pick(rng, 1, 3)
    family = f"{pick(rng, 'cnorm', 'clog')}({pick(rng, '', '', '', 'theta = 1.2, ')}link = '{link}')"
    return _limits(rng, data, values, np.asarray, 0), {"family": family}


def _censored_counts(rng, data, signal):
    link = pick(rng, "log", "log", "sqrt")
    values = rng.poisson(np.exp(0.4 * np.clip(signal, -3, 3) + (pick(rng, 1, 2.5) if link == "log" else 2.5)))
    return _limits(rng, data, values, np.floor, 0.5), {"family": f"cpois(link = '{link}')"}


def has_wrong_family(difference):
    is_affected = difference.trial.arguments["family"].startswith(("cnorm", "clog"))
    return is_affected and difference.is_r_result_on(after(difference.trial, TRUE_FAMILIES))


def cancels_small_probabilities(difference):
    """R's own probabilities are at the level of rounding, and its linear predictors agree."""
    trial = difference.trial
    if "ocat" not in trial.arguments["family"] or not difference.is_in("predict"):
        return False
    on_link = replace(trial, checks=[check.replace("'response'", "'link'") for check in trial.checks])
    is_tiny = holds(trial, "min(apply(predict(fit, new, type = 'response'), 2, max)) < 1e-10")
    return is_tiny and difference.vanishes_on(on_link)


def misses_null_minimum(difference):
    trial = difference.trial
    return "ziP" in trial.arguments["family"] and difference.is_r_result_on(mended(trial, LEAST_NULL_DEVIANCE))


EXCUSES = {
    "R's likelihood of cnorm or clog, or a derivative of clog, is wrong": has_wrong_family,
    "R's smallest probabilities cancel": cancels_small_probabilities,
    "R's null deviance is not the least": misses_null_minimum,
    **ROUNDING,
    **ROW_ORDER,
}
