"""gam and bam with random effects that are large enough to be eliminated."""

import numpy as np
import pandas as pd

from tests.compare.draws import pick, some_arguments
from tests.compare.evidence import ROUNDING, ROW_ORDER
from tests.compare.models.gam_families import counts_impossible_rank, has_wrong_factor
from tests.compare.trial import Trial

LIBRARIES = ["mgcv"]
INTERCEPT = "s(g, bs = 're')"
# The terms, and the fewest levels at which they are eliminated.
EFFECTS = [
    ([INTERCEPT], 200),
    ([INTERCEPT, "s(x2, g, bs = 're')"], 200),
    ([INTERCEPT, "s(h, bs = 're')"], 200),
    (["s(x2, g, bs = 'fs', k = 4, xt = 'cr')"], 50),
]
CHECKS = [
    "value(fit$linear.predictors, 1e-5)",
    "fit",
    "summary(fit)",
    "value(predict(fit, new, se.fit = TRUE), 1e-5)",
    "value(c(logLik(fit), AIC(fit)), 1e-5)",
]


def draw(rng):
    effects, least = EFFECTS[rng.integers(len(EFFECTS))]
    levels, n = least + int(rng.integers(10)), int(rng.integers(650, 800))
    (x1, x2), g, h = rng.random((2, n)), rng.permutation(n) % levels, rng.integers(8, size=n)
    own = rng.normal(0, 0.5, (3, levels))[:, g]
    mean = np.sin(5 * x1) + own[0] + 3 * own[1] * (x2 - 0.5) + own[2] * np.sin(6 * x2) + rng.normal(0, 0.4, 8)[h]
    data = pd.DataFrame({"x1": x1, "x2": x2, "w": rng.integers(1, 4, n).astype(float)})
    data["g"], data["h"] = (pd.Categorical([f"l{code:03}" for code in codes]) for codes in (g, h))
    family = pick(rng, "gaussian", "gaussian", "gaussian", "poisson")
    data["y"] = rng.poisson(np.exp(1 + mean / 2)).astype(float) if family == "poisson" else mean + rng.normal(0, 0.5, n)
    function = pick(rng, "gam", "bam")
    if function == "gam":
        arguments = {"method": repr(pick(rng, "GCV.Cp", "REML", "ML"))}
    else:
        arguments = some_arguments(rng, 0.5, {"discrete": [True]})
    arguments |= {"family": family} | some_arguments(rng, 0.2, {"weights": ["w"]})
    terms = [f"s(x1, bs = '{pick(rng, 'tp', 'cr')}', k = 7)", *effects]
    return Trial(function, data, "y", [terms[i] for i in rng.permutation(len(terms))], arguments, CHECKS)


EXCUSES = {
    "R's Ref.df exceeds the rank of a random effect": counts_impossible_rank,
    "R's factor of X'WX is wrong": has_wrong_factor,
    **ROUNDING,
    **ROW_ORDER,
}
