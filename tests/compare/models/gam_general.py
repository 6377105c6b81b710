"""gam's general families, with lists of formulas.

R's own start depends on rounding, so most trials give one with in.out and compare everything. The rest compare the
minimum that each finds.
"""

import numpy as np
from scipy import special, stats

from tests.compare.draws import pick, random_predictors, random_signal, some_arguments
from tests.compare.evidence import ROUNDING, ROW_ORDER
from tests.compare.trial import Trial

LIBRARIES = ["mgcv"]
PATH = [
    "value(fit$gcv.ubre, 1e-6)",
    "value(fitted(fit), 1e-4)",
    "fit",
    "summary(fit)",
    "value(predict(fit, new, se.fit = TRUE), 1e-4)",
    "value(predict(fit, new, type = 'response'), 1e-4)",
]
MINIMUM = ["value(fit$gcv.ubre, 1e-4)", "value(predict(fit, new), 2e-2)"]
# R's logLik of multinom and residuals of shash are wrong, as docs/gam-general.md says.
LIKELIHOOD, RESIDUALS = "value(c(logLik(fit), AIC(fit)), 1e-4)", "value(residuals(fit), 1e-4)"


def _hurdle(rng, first, second):
    rate = np.exp(1 + first / 2)
    positive = stats.poisson.ppf(rng.uniform(np.exp(-rate), 1), rate)
    return positive * (rng.random(len(rate)) < -np.expm1(-np.exp(second / 2)))


def _tweedie(rng, first, second):
    return rng.gamma(1.5 * rng.poisson(2 * np.exp(first / 3)), np.exp(first / 5 + second / 6))


def _classes(rng, *signals):
    cumulative = special.softmax([np.zeros_like(signals[0]), *signals], axis=0).cumsum(axis=0)
    return (cumulative < rng.random(len(signals[0]))).sum(axis=0).astype(float)


def _scaled(noise):
    return lambda rng, first, second: 4 * np.exp(0.4) + first + np.exp(second / 3 - 0.7) * noise(rng, len(first))


# The families, each with its number of predictors and a response from two signals.
FAMILIES = [
    ("gaulss()", 2, _scaled(lambda rng, n: rng.normal(size=n))),
    ("gaulss(link = list('log', 'logb'), b = 0.05)", 2, _scaled(lambda rng, n: rng.normal(size=n))),
    ("gumbls()", 2, _scaled(lambda rng, n: rng.gumbel(size=n))),
    ("gevlss()", 3, _scaled(lambda rng, n: stats.genextreme.rvs(-0.1, size=n, random_state=rng))),
    ("shash()", 4, _scaled(lambda rng, n: np.sinh((np.arcsinh(rng.normal(size=n)) + 0.3) / 0.9))),
    ("gammals()", 2, lambda rng, a, b: rng.gamma(np.exp(1.5 + b / 2), np.exp(a / 2 - b / 2))),
    ("ziplss()", 2, _hurdle),
    ("twlss()", 3, _tweedie),
    ("multinom(K = 2)", 2, _classes),
    ("multinom(K = 3)", 3, lambda rng, a, b: _classes(rng, a, b, (a - b) / 2)),
    ("mvn(d = 2)", 2, lambda rng, a, b: a + rng.normal(size=len(a))),
    ("cox.ph()", 1, lambda rng, a, b: np.round(rng.exponential(np.exp(a / 1.5)), pick(rng, 1, 8)) + 0.1),
    ("cox.ph()", 1, lambda rng, a, b: rng.weibull(2, len(a)) * np.exp(a / 2)),
]


def draw(rng):
    n = pick(rng, 150, 250, 400)
    data = random_predictors(rng, n, int(rng.integers(2, 4)), int(rng.integers(2)), ties=0, kinds=("factor",))
    names, (family, count, response) = list(data), FAMILIES[rng.integers(len(FAMILIES))]
    signals = [np.clip(random_signal(rng, data), -2.5, 2.5) for _ in range(2)]
    data["y"], data["o"] = response(rng, *signals), rng.normal(0, 0.1, n)
    sides = [[_term(rng, name) for name in names if rng.random() < (0.8, 0.5, 0, 0)[i]] for i in range(count)]
    sides[0] = sides[0] if any("s(" in term for term in sides[0]) else [f"s({names[0]}, k = 6)"]
    if family.startswith("twlss"):
        sides[1:] = sides[:0:-1]
    if family.startswith(("gaulss", "gammals", "ziplss", "multinom")) and rng.random() < 0.2:
        pick(rng, *sides).append("offset(o)")
    lefts, arguments = ["y", *[""] * (count - 1)], {"data": "d", "family": family}
    if family.startswith("mvn"):
        data["y2"], lefts[1] = signals[1] + data.y / 2 + rng.normal(size=n), "y2"
    if family.startswith("cox"):
        data["event"], arguments["weights"] = rng.binomial(1, 0.75, n), "event"
    if family.startswith("multinom") and rng.random() < 0.3:
        data["u"] = rng.random(n)
        lefts, sides = [*lefts, "1 + 2"], [*sides, ["s(u, k = 5) - 1"]]
    formulas = [f"{left} ~ {' + '.join(side) or 1}" for left, side in zip(lefts, sides)]
    arguments |= some_arguments(rng, 0.1, {"gamma": [1.4], "optimizer": ["'efs'"]})
    checks = PATH + [LIKELIHOOD] * (not family.startswith("multinom")) + [RESIDUALS] * (not family.startswith("shash"))
    if rng.random() < 0.75 or "optimizer" in arguments or family.startswith("twlss"):
        n_sp = sum(term.startswith("s(") for side in sides for term in side)
        arguments["in.out"] = f"list(sp = c({', '.join([str(pick(rng, 0.1, 1, 10))] * n_sp)}), scale = 1)"
    else:
        checks = MINIMUM
    return Trial("gam", data, None, [f"list({', '.join(formulas)})" if count > 1 else formulas[0]], arguments, checks)


def _term(rng, name):
    if name.startswith("f"):
        return name
    return pick(rng, f"s({name}, k = 6)", f"s({name}, bs = 'cr', k = 7)", f"s({name}, bs = 'ps', k = 7)", name)


EXCUSES = {**ROUNDING, **ROW_ORDER}
