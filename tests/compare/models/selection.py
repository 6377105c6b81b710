"""Random searches, single-term tables, cross-validations and checks of `lm`, `glm` and `glm.nb` fits."""

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments
from tests.compare.trial import Trial

LIBRARIES = ["MASS", "boot"]
FAMILIES = {
    "numeric": ["gaussian"],
    "positive": ['Gamma(link = "log")'],
    "count": ["poisson", "negative.binomial(3)"],
    "binary": ["binomial", 'binomial("probit")'],
}


def draw(rng):
    kind, n = pick(rng, "lm", "lm", "nb", *FAMILIES), int(pick(rng, 80, 200))
    data = random_predictors(rng, n, 3, 2, max_levels=3)
    y = random_response(rng, data, {"lm": "numeric", "nb": "count"}.get(kind, kind))
    y = rng.negative_binomial(2, 2 / (3 + np.asarray(y))) if kind == "nb" else y
    data = data.assign(y=y, o=rng.uniform(0, 0.2, n), w=np.ceil(random_weights(rng, n)))
    others = ["x2", "f1", "x3", "f2", "x1:f1", "I(x1^2)", "offset(o)"]
    terms = ["x1"] + [term for term in others if rng.random() < 0.4]
    arguments = some_arguments(rng, 0.3, {"weights": ["w"]})
    test, upper = pick(rng, "Chisq", "Chisq" if kind == "nb" else "F"), "~ . + f1 * x2 + sin(100 * o)"
    search = f'{pick(rng, "step", "stepAIC")}(fit, {upper}, direction = "{pick(rng, "both", "backward", "forward")}"'
    # R's dropterm gives every term of an lm the p-value 0 in this test.
    dropper = "drop1" if (kind, test) == ("lm", "Chisq") else pick(rng, "drop1", "dropterm")
    checks = [
        f'{dropper}(fit, test = "{test}")',
        f'{pick(rng, "add1", "addterm")}(fit, {upper}, test = "{test}")',
        f"best <- {search}, k = {pick(rng, 2, 4.5)})",
        "best$anova", "value(coef(best))", "value(extractAIC(fit))", "value(influence.measures(fit)$infmat)",
        "value(studres(fit))", "value(sigma(fit))",
    ]  # fmt: skip
    if kind == "lm":
        return Trial("lm", data, "y", terms, arguments, [*checks, "value(simulate(fit, 2))"])
    checks.append(f"value(cv.glm(d, fit, K = {pick(rng, 5, 7, n if kind != 'nb' else 4)})$delta)")
    if kind == "nb":
        return Trial("glm.nb", data, "y", terms, arguments, ["summary(fit)", *checks])
    return Trial("glm", data, "y", terms, arguments | {"family": pick(rng, *FAMILIES[kind])}, checks)
