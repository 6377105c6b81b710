"""Random boosted models. Rounding decides their ties, so the fit must have R's very bits."""

from dataclasses import replace
from unittest import mock

import numpy as np

from rflex.trees.boosting import growing
from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.evidence import outcomes
from tests.compare.trial import Trial
from tests.compare.variants import with_arguments

LIBRARIES = ["gbm", "survival"]
RESPONSES = {
    "gaussian": "numeric", "laplace": "numeric", "quantile": "numeric", "tdist": "numeric", "bernoulli": "binary",
    "adaboost": "binary", "huberized": "binary", "poisson": "count", "coxph": "positive", "multinomial": "class",
    "pairwise": "count",
}  # fmt: skip
# R forgets to put the offset, and the rows that cv.fitted predicts, in the order that it draws for the groups.
IN_ORDER_OF_GROUPS = "set.seed(1); d <- d[order(match(d$query, sample(sort(unique(as.character(d$query))))), -d$y), ]"


def _distribution(rng, name, data):
    if name == "quantile":
        return f'list(name = "quantile", alpha = {pick(rng, 0.1, 0.5, 0.75, 0.95)})'
    if name == "tdist":
        return pick(rng, '"tdist"', 'list(name = "tdist", df = 2.5)')
    if name != "pairwise":
        return f'"{name}"'
    metric = pick(rng, "ndcg", "conc", "mrr", "map")
    data["query"] = rng.integers(len(data) // pick(rng, 4, 8), size=len(data))
    data["y"] = (data.y > data.y.median()).astype(int) if metric in ("mrr", "map") else data.y
    cutoff = ", max.rank = 3" if metric in ("ndcg", "mrr") and rng.random() < 0.5 else ""
    return f'list(name = "pairwise", group = "query", metric = "{metric}"{cutoff})'


def draw(rng):
    name, n = pick(rng, "gaussian", "bernoulli", *RESPONSES), pick(rng, 70, 100, 150, 300, 900)
    kinds = ("factor", "factor", "ordered")
    data = random_predictors(
        rng, n, int(rng.integers(1, 6)), pick(rng, 0, 1, 3), max_levels=pick(rng, 5, 24), kinds=kinds
    )
    terms, y = list(data.columns), random_response(rng, data, RESPONSES[name], pick(rng, 2, 3, 4))
    data = (with_missing(rng, data, pick(rng, 0.03, 0.3)) if rng.random() < 0.5 else data).assign(y=y)
    count, depth = pick(rng, 4, 15, 40), pick(rng, 1, 2, 3, 6, 12)
    arguments = {"distribution": _distribution(rng, name, data), "n.trees": str(count), "interaction.depth": str(depth)}
    arguments["n.minobsinnode"] = str(pick(rng, 2, 4, 7) if name == "coxph" else pick(rng, 1, 2, 4, 7))
    options = {"shrinkage": (0.005, 0.3), "bag.fraction": (0.65, 0.9, 1), "train.fraction": (0.75, 0.9)}
    arguments |= some_arguments(rng, 0.4, options)
    # R gives the weights of a fold to the wrong rows, constrains adaboost and huberized backwards, and fits the leaves
    # of huberized without the offset.
    has_folds = rng.random() < 0.2
    if has_folds:
        arguments |= {"cv.folds": str(pick(rng, 3, 4)), "n.cores": "1"}
    elif name != "quantile" and rng.random() < 0.35:
        w = random_weights(rng, n) * (rng.random(n) > (0.15 if name == "gaussian" and rng.random() < 0.4 else 0))
        data["w"], arguments["weights"] = w[data["query"]] if name == "pairwise" else w, "w"
    if name not in ("adaboost", "huberized") and rng.random() < 0.2:
        arguments["var.monotone"] = f"c({', '.join(str(pick(rng, 0, 0, 1, -1)) for _ in terms)})"
    grid = f"c({', '.join(map(str, 1 + rng.permutation(len(terms))[:2]))})"
    if name not in ("coxph", "multinomial", "huberized") and not has_folds and rng.random() < 0.25:
        data["o"], terms = rng.normal(0, 0.3, n).round(2), [*terms, "offset(o)"]
    if name == "coxph":
        data["y"], data["status"] = np.round(data.y, 1), rng.binomial(1, 0.75, n)
    checks = [
        "value(runif(1), 0)",
        "fit",
        "summary(fit, plotit = FALSE)",
        "value(pretty.gbm.tree(fit, fit$n.trees), 0)",
    ]
    checks += [f"value(fit${curve}, 1e-9)" for curve in ("train.error", "valid.error", "oobag.improve")]
    checks += [f"value(predict(fit, {rows}, n.trees = fit$n.trees), 0)" for rows in ("d", "new")]
    if name != "multinomial":  # R leaves these rows in its internal order, and the grid's classes in a matrix
        checks += [
            "value(fit$fit, 0)",
            f"value(plot(fit, {grid}, continuous.resolution = 4, return.grid = TRUE), 1e-10)",
        ]
    if has_folds:
        checks += ["value(fit$cv.error, 1e-9)", "value(as.numeric(fit$cv.fitted), 1e-12)"]
    given = [IN_ORDER_OF_GROUPS] if name == "pairwise" and (has_folds or "o" in data) else []
    return Trial("gbm", data, "Surv(y, status)" if name == "coxph" else "y", terms, arguments, checks, given)


def _iterations_before_a_bare_root(trial):
    """In rflex's model and all its folds; None if every tree has a split."""
    with mock.patch.object(growing, "Grown", wraps=growing.Grown) as spy:
        outcomes(replace(trial, checks=[]))
    runs = ((np.diff(call.args[1].starts) == 1, len(call.args[3])) for call in spy.call_args_list)
    return min((int(is_bare.argmax()) // n_classes for is_bare, n_classes in runs if is_bare.any()), default=None)


def has_a_bare_root(difference):
    """The fit has a tree without a split, and the difference goes when it stops short of the first."""
    trial = difference.trial
    if not any(name in trial.arguments["distribution"] for name in ("laplace", "quantile", "tdist", "multinomial")):
        return False
    if _iterations_before_a_bare_root(trial) == 0 and "quantile" in trial.arguments["distribution"]:
        # The first bag has no row beyond an extreme quantile.
        trial = with_arguments(trial, distribution='list(name = "quantile", alpha = 0.5)')
    while count := _iterations_before_a_bare_root(trial):
        trial = with_arguments(trial, **{"n.trees": str(count)})
    return count is None and trial is not difference.trial and difference.vanishes_on(trial)


EXCUSES = {"R does not fit the value of a tree without a split": has_a_bare_root}
