"""Random fits of R's `gam::gam`, with splines, local regressions or both."""

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.trial import Trial

LIBRARIES = ["gam"]
SPLINES = ["s({x})", "s({x}, 2.5)", "s({x}, df = 6)", "s({x}, spar = 0.8)", "s(I(-{x}), 3)"]
# R writes past an array with degree 2, which can crash it.
LOCAL = ["lo({x})", "lo({x}, span = 0.7)", "lo({x}, span = 1.2)"]
FAMILIES = {
    "numeric": ["gaussian"],
    "positive": ['Gamma(link = "log")', "gaussian"],
    "count": ["poisson", "quasipoisson"],
    "binary": ["binomial", 'binomial("probit")'],
}


def draw(rng):
    kind = pick(rng, "numeric", "numeric", *FAMILIES)
    n = int(pick(rng, 60, 150, 400, 1000) if kind != "binary" else pick(rng, 400, 1000))
    data = random_predictors(rng, n, 4, 1)
    data = data.assign(y=random_response(rng, data, kind))
    shapes = pick(rng, SPLINES, SPLINES, LOCAL, SPLINES + LOCAL)
    terms = [pick(rng, *shapes).format(x=x) for x in ("x1", "x2", "x3")[: rng.integers(1, 4)]]
    terms += pick(rng, [], [], ["f1"], ["x4", "f1"], ["offset(o)"], ["x4:f1"])
    if shapes is LOCAL and len(terms) == 1:
        terms.append("lo(x2, x3, span = 0.6)")
    if rng.random() < 0.2:
        data = with_missing(rng, data, 0.03)
    data = data.assign(o=rng.uniform(0, 0.3, n), w=random_weights(rng, n))
    options = {"subset": ["o > 0.03"], "bf.maxit": [3], "epsilon": [1e-3]}
    if kind != "binary":
        options["weights"] = ["w"]
    arguments = {"family": pick(rng, *FAMILIES[kind])} | some_arguments(rng, 0.2, options)
    checks = [
        "fit", "summary(fit)", "value(coef(fit), 1e-6)", "value(fitted(fit), 1e-6)", "value(fit$nl.df, 1e-6)",
        "value(fit$nl.chisq, 1e-6)", "value(residuals(fit), 1e-6)", "value(predict(fit, new), 1e-5)",
        'value(predict(fit, type = "terms", se.fit = TRUE), 1e-6)', 'anova(update(fit, . ~ . + o), fit, test = "F")',
        'value(predict(fit, type = "response", se.fit = TRUE), 1e-6)', 'value(predict(fit, new, type = "terms"), 1e-5)',
    ]  # fmt: skip
    return Trial("gam", data, "y", terms, arguments, checks, given=["new <- na.omit(new)"])
