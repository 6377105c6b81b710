"""Random networks, whose weights must be R's bit for bit."""

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.evidence import ZERO_WEIGHTS
from tests.compare.trial import Trial

LIBRARIES = ["nnet"]
CONTROLS = {
    "decay": [1e-4, 0.01, 0.5],
    "maxit": [0, 1, 7, 30, 250, 600],
    "rang": [0, 0.1, 2.5],
    "abstol": [0, 1, 20],
    "reltol": [0, 1e-12, 1e-4],
    "skip": [True],
}


def draw(rng):
    n = pick(rng, 9, 33, 64, 150, 400)
    data = random_predictors(rng, n, rng.integers(1, 9), rng.integers(0, 3) if n > 50 else 0, max_levels=4)
    numeric = [name for name in data if name.startswith("x")]
    if rng.random() < 0.8:
        data[numeric] = (data[numeric] - data[numeric].mean()) / (data[numeric].std() + 0.01)
    terms = list(data.columns) + pick(rng, [], [], [], ["x1:x1"], ["I(x1^2)"], ["log(abs(x1) + 1)"], ["-1"])
    arguments = {"size": str(pick(rng, 0, 1, 2, 3, 5, 7, 12))} | some_arguments(rng, 0.4, CONTROLS)
    if arguments["size"] == "0":
        arguments["skip"] = "TRUE"
    kind = pick(rng, "linear", "linear", "logistic", "entropy", "classes", "classes", "several", "counts", "censored")
    responses, options = _responses(rng, data, kind)
    if rng.random() < 0.2 and n > 50:
        data = with_missing(rng, data, 0.03)
        arguments["na.action"] = pick(rng, "na.omit", "na.exclude")
    data = data.assign(**responses, w=random_weights(rng, n) * (rng.random(n) > 0.05))
    arguments |= options | some_arguments(rng, 0.25, {"weights": ["w"], "Hess": [True]})
    checks = ["value(fit$wts, 0)", "value(fit$value, 0)", "value(fit$convergence)", "fit", "summary(fit)", "fit$call"]
    checks += ["value(residuals(fit), 0)", "value(predict(fit, new), 0)", "value(fit$conn)", "value(fit$nconn)"]
    checks += ["value(fit$Hessian, 1e-7)"] * ("Hess" in arguments and kind != "censored")
    checks += ["value(predict(fit, d, type = 'class'))"] * (kind in ("classes", "counts", "entropy"))
    response = f"cbind({', '.join(responses)})" if len(responses) > 1 else "y"
    return Trial("nnet", data, response, terms, arguments, [*checks, "value(runif(1), 0)"], seed=rng.integers(10_000))


def _responses(rng, data, kind):
    def several(make):
        return {f"y{k + 1}": make() for k in range(rng.integers(2, 6))}

    if kind == "linear":
        return {"y": random_response(rng, data)}, {"linout": "TRUE"}
    if kind == "several":
        return several(lambda: random_response(rng, data)), {"linout": "TRUE"}
    if kind == "classes":
        return {"y": random_response(rng, data, "class", int(rng.integers(2, 7 if len(data) > 50 else 4)))}, {}
    if kind == "counts":
        return several(lambda: random_response(rng, data, "count")), {"softmax": "TRUE"}
    if kind == "censored":
        columns = several(lambda: random_response(rng, data, "binary"))
        columns["y1"] = np.where(sum(columns.values()) == 0, 1, columns["y1"])
        return columns, {"censored": "TRUE"}
    y = random_response(rng, data, pick(rng, "binary", "proportion"))
    return {"y": y}, {"entropy": "TRUE"} if kind == "entropy" else {}


EXCUSES = ZERO_WEIGHTS
