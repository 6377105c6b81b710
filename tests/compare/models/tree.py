"""Random fits of `tree`, with their pruning and cross-validation, on data with ties, factors and missing values.

Unequal weights go with factors alone, since R's search of a numeric predictor takes them from the wrong rows.
"""

import re

import numpy as np
import pandas as pd

from tests.compare.draws import (
    pick,
    random_predictors,
    random_response,
    random_weights,
    some_arguments,
    with_missing,
)
from tests.compare.live import holds
from tests.compare.trial import Trial
from tests.compare.variants import after

LIBRARIES = ["tree"]
LIMITS = ["", ", mincut = 1", ", mincut = 1, minsize = 2", ", minsize = 4", ", mincut = 3", ", minsize = 25"]


def draw(rng):
    n, n_classes, weighting = pick(rng, 30, 60, 150, 400, 1200), pick(rng, 0, 0, 0, 2, 2, 3, 5), pick(rng, *"-----=w")
    n_numeric, n_factors = (0, rng.integers(2, 5)) if weighting == "w" else (rng.integers(1, 7), rng.integers(0, 4))
    kinds = ("factor", "factor", "ordered", *["logical"] * (weighting != "w"))
    data = random_predictors(rng, n, n_numeric, n_factors, ties=pick(rng, 0, 0.5, 1), max_levels=9, kinds=kinds)
    kind = "class" if n_classes else pick(rng, "numeric", "numeric", "count", "binary")
    y, arguments = random_response(rng, data, kind, n_classes), {}
    is_gini = bool(n_classes) and n < 400 and rng.random() < 0.2
    if is_gini:
        arguments["split"] = '"gini"'
    elif rng.random() < 0.4:
        data = with_missing(rng, data, pick(rng, 0.03, 0.15))
        arguments |= some_arguments(rng, 0.7, {"na.action": ["na.pass"]})
    # R takes a factor as ordered when the column before it is, so the ordered ones follow a constant one.
    ordered = [name for name in data if getattr(data[name].dtype, "ordered", False)]
    terms = [name for name in data if name not in ordered] + ["lead"] * bool(ordered) + ordered
    data["lead"] = pd.Categorical(["a"] * n, ordered=True)
    if rng.random() < 0.6:
        # A large nobs lifts R's limit on nodes.
        arguments["control"] = f"tree.control(1e+05{pick(rng, *LIMITS)}, mindev = {pick(rng, 0, 0.001, 0.003, 0.02)})"
    if weighting != "-":
        data["w"] = 1 + random_weights(rng, n) if weighting == "w" else np.full(n, pick(rng, 1.5, 2, 1.1))
        arguments["weights"] = "w"
    checks = [
        "value(fit$frame[, 1:4], 0)",
        "value(fit$where, 0)",
        "fit",
        "summary(fit)",
        "value(predict(fit, new), 0)",
        "value(residuals(fit))",
        "value(labels(fit, pretty = NULL))",
    ]
    method = pick(rng, "deviance", "misclass") if n_classes else "deviance"
    if n_classes:
        checks += ['value(predict(fit, d, type = "class"))', "value(misclass.tree(fit, detail = TRUE))"]
        checks += ["value(predict(fit, d, split = TRUE), 1e-12)"] * ("na.action" in arguments)
    if n > 30:
        checks += [
            f'prune.tree(fit, method = "{method}")',
            f'value(prune.tree(fit, newdata = held, method = "{method}")$dev, 1e-10)',
            f'summary(prune.tree(fit, best = {pick(rng, 2, 3, 6)}, method = "{method}"))',
        ]
    if n > 60 and weighting == "-":
        validation = f'cv.tree(fit, K = {pick(rng, 3, 10)}, method = "{method}")'
        checks += ["set.seed(5)", f"value({validation}$dev, 1e-10)", "value(runif(1), 0)"]
    given = ["held <- na.omit(new)"]
    return Trial("tree", data.assign(y=y), "y", terms, arguments, checks, given, int(rng.integers(1000)))


def misroutes_by_six_digits(difference):
    """R sends some of a tree's own rows the wrong way. The two agree on ranks, whose cuts print exactly."""
    trial, folds = difference.trial, re.search(r"K = (\d+)", difference.trial.statements()[difference.position])
    parts = f"lapply(1:{folds[1]}, function(k) rows[folds != k, ])" if folds else "list(rows)"
    regrown = "tree(formula(fit), part, na.action = na.pass)" if folds else "fit"
    misroutes = f"""{{
      rows <- d[names(fit$where), ]; set.seed(5); folds <- sample({folds[1] if folds else 2}, nrow(rows), TRUE)
      any(sapply({parts}, function(part) {{ grown <- {regrown}; any(predict(grown, part, "where") != grown$where) }}))
    }}"""
    on_ranks = (
        'x <- grep("^x", names(d)); d[x] <- lapply(d[x], function(v) match(v, sort(v))); new <- d[rownames(new), ]'
    )
    return holds(trial, misroutes) and difference.vanishes_on(after(trial, f"{on_ranks}; held <- na.omit(new)"))


EXCUSES = {"R predicts from cuts of six digits": misroutes_by_six_digits}
