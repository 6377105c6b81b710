"""Random multinomial regressions."""

import pandas as pd

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.evidence import moves_with_last_bits, rflex_result
from tests.compare.live import holds
from tests.compare.trial import Trial, r_vector
from tests.compare.variants import mended

LIBRARIES = ["nnet", "MASS"]
OPTIONS = {"decay": [0.001, 0.3], "maxit": [5, 400], "weights": ["w"], "Hess": [True], "reltol": [1e-12]}
HAS_IMPOSSIBLE_CORRELATION = "max(abs(cov2cor(vcov(fit)))) > 1 + 1e-4"
DROPS_DIRECTIONS = "kappa(nnet:::multinomHess(fit), exact = TRUE) > 2^26"
# R's fit at the weights `found`, provided that they beat its own and that it cannot improve on them.
AT_THE_MAXIMUM = """
call$Wts <- found; call$trace <- FALSE; call$maxit <- 0
there <- eval.parent(call)
call$maxit <- 1000
stopifnot(there$value < fit$value, eval.parent(call)$value > there$value - 1e-4)
cat(sprintf("Newton's method went on to value %f\\n", there$value))
there$call <- fit$call
fit <- there
"""


def draw(rng):
    n = pick(rng, 120, 300, 700)
    kinds = ("factor", "logical", "string")
    data = random_predictors(rng, n, rng.integers(1, 5), rng.integers(0, 3), max_levels=3, kinds=kinds)
    numeric = [name for name in data if name.startswith("x")]
    data[numeric] = (data[numeric] - data[numeric].mean()) / data[numeric].std()
    terms, arguments = list(data.columns), some_arguments(rng, 0.3, OPTIONS)
    if rng.random() < 0.25:
        responses = {f"y{k + 1}": random_response(rng, data, "count") + (k == 0) for k in range(rng.integers(2, 5))}
    else:
        responses = {"y": random_response(rng, data.assign(noise=rng.normal(size=n)), "class", int(rng.integers(2, 6)))}
    if rng.random() < 0.2:
        data = with_missing(rng, data, 0.03).assign(x1=data.x1)
    data = data.assign(**responses, w=random_weights(rng, n))
    checks = [
        "value(fit$wts, 0)",
        "fit",
        "summary(fit, digits = 4, Wald.ratios = TRUE, correlation = TRUE)",
        "value(vcov(fit), 1e-6)",
        "print(confint(fit), digits = 4)",
        "logLik(fit)",
        "value(BIC(fit))",
        "value(residuals(fit), 0)",
        "value(predict(fit, new, type = 'probs'), 0)",
        "value(predict(fit, d))",
        "anova(fit, update(fit, . ~ . + I(x1^2)))",
        "value(runif(1), 0)",
    ]
    return Trial(
        "multinom", data, f"cbind({', '.join(responses)})" if len(responses) > 1 else "y", terms, arguments, checks
    )


def has_noise_for_errors(difference):
    return (
        difference.is_in("summary", "vcov", "confint")
        and holds(difference.trial, HAS_IMPOSSIBLE_CORRELATION)
        and moves_with_last_bits(difference)
    )


def drops_directions(difference):
    return difference.is_in("summary", "vcov", "confint") and holds(difference.trial, DROPS_DIRECTIONS)


def stops_short(difference):
    found = rflex_result(difference.trial, "value(fit$wts, 0)")
    return found is not None and difference.is_r_result_on(
        mended(difference.trial, f"found <- {r_vector(pd.Series(found))}{AT_THE_MAXIMUM}")
    )


EXCUSES = {
    "R stops short of the maximum": stops_short,
    "a standard error is rounding noise": has_noise_for_errors,
    "R's standard errors leave out directions": drops_directions,
}
