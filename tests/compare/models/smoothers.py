"""Random calls of the five smoothers."""

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments
from tests.compare.evidence import holds, passes
from tests.compare.trial import Trial

LIBRARIES = []
POINTS = ["d$x1", "d$y"]
LOSES_MERGED_POINTS = "anyNA(hatvalues(fit)) && all(is.na(hatvalues(fit)) == !d$x1 %in% fit$x)"
CONTRADICTS_FITTED_VALUES = "max(abs(predict(fit, d) - fitted(fit))) > 1e-7 * max(abs(fitted(fit)))"


def supsmu(rng, data):
    arguments = some_arguments(rng, 0.3, {"span": (0.05, 0.3, 1), "bass": (1, 6, 10), "wt": ("d$w",)})
    if rng.random() < 0.2:
        data["x1"], arguments["periodic"] = data.x1 % 1, "TRUE"
    return Trial("supsmu", data, None, POINTS, arguments, ["value(fit, 0)"])


def lowess(rng, data):
    arguments = some_arguments(rng, 0.5, {"f": (0.1, 0.25, 0.5, 1.5), "iter": (0, 1, 6), "delta": (0, 0.5)})
    return Trial("lowess", data, None, POINTS, arguments, ["value(fit, 1e-9)"])


def ksmooth(rng, data):
    width = f"{data.x1.std() * pick(rng, 0.1, 0.5, 3):.4g}"
    arguments = some_arguments(rng, 0.4, {"kernel": ('"normal"',), "n.points": (7, 150), "x.points": ("new$x1",)})
    return Trial("ksmooth", data, None, POINTS, arguments | {"bandwidth": width}, ["value(fit, 1e-12)"])


def smooth_spline(rng, data):
    arguments = pick(rng, {}, {}, {"df": "4"}, {"df": "7.5"}, {"spar": "0.6"}, {"lambda": "0.001"}, {"cv": "TRUE"})
    options = {"w": ("d$w",), "all.knots": (True,), "nknots": (5, 8), "penalty": (1.4,), "df.offset": (1,)}
    checks = ["fit", "value(fit$y, 1e-12)", "value(fit$lev, 1e-12)", "value(fit$crit, 1e-12)", "value(hatvalues(fit))"]
    checks += [f"value(predict(fit, new$x1, deriv = {pick(rng, 0, 1, 2, 3)}), 1e-6)", 'value(resid(fit, "pearson"))']
    return Trial("smooth.spline", data, None, POINTS, arguments | some_arguments(rng, 0.2, options), checks)


def loess(rng, data):
    terms = [f"x{j + 1}" for j in range(pick(rng, 1, 1, 2, 2, 3, 4) if len(data) > 80 else pick(rng, 1, 1, 2))]
    options = {
        "span": (0.25, 0.5, 1, 2) if len(data) > 80 else (0.6, 1.5),
        "degree": (0, 1, 1),
        "weights": ("w",),
        "family": ('"symmetric"',),
        "surface": ('"direct"',),
        "statistics": ('"exact"',),
        "trace.hat": ('"approximate"',),
        "normalize": (False,),
        "cell": (0.1, 0.4),
    }
    arguments = some_arguments(rng, 0.25, options)
    if len(terms) > 1:
        arguments |= some_arguments(rng, 0.15, {"parametric": ('"x1"', 2)})
        arguments |= some_arguments(rng, 0.15 * ("degree" not in arguments), {"drop.square": ('"x1"', 2)})
    checks = ["summary(fit)", "value(fitted(fit))", "value(fit$two.delta)", "value(predict(fit, new))"]
    checks += ["value(predict(fit, new, se = TRUE)$se.fit)", "anova(fit, update(fit, span = 0.9))"]
    return Trial("loess", data, "y", terms, arguments, checks)


def draw(rng):
    n = pick(rng, 30, 49, 50, 90, 200, 450)
    data = random_predictors(rng, n, 4)
    data = data.assign(y=random_response(rng, data[["x1", pick(rng, "x2", "x3")]]), w=random_weights(rng, n))
    return pick(rng, supsmu, lowess, ksmooth, smooth_spline, smooth_spline, loess, loess, loess)(rng, data)


def explain(trial, detail):
    def passes_without(*words):
        return passes(trial, [check for check in trial.checks if not any(word in check for word in words)])

    if detail.startswith("hatvalues(fit)\nmissing") and holds(trial, LOSES_MERGED_POINTS):
        return "R has NA for a merged x" if passes_without("hatvalues", "resid") else None
    if detail.startswith("predict(fit, new)\n") and len(trial.terms) == 4 and holds(trial, CONTRADICTS_FITTED_VALUES):
        return "R's predict contradicts its fitted values" if passes_without("predict") else None
    return None
