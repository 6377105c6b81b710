"""Random forests under R's seed: the same trees, results and text, and the stream left at the same place."""

import numpy as np

from tests.compare.draws import pick, random_predictors, random_response, random_weights, some_arguments, with_missing
from tests.compare.trial import Trial
from tests.compare.variants import after, with_arguments

LIBRARIES = ["randomForest"]
TREES = [f"value(fit$forest${part}, 0)" for part in ("ndbigtree", "bestvar", "xbestsplit", "nodestatus")]
SHARED = [
    "value(fit$forest$nodepred, 1e-12)", "value(fit$oob.times, 0)", "value(fit$importance, 1e-10)",
    "value(runif(1), 0)", "fit", "getTree(fit, 1)", "getTree(fit, 1, labelVar = TRUE)", "value(varUsed(fit))",
]  # fmt: skip
# The out-of-bag results, worked out afresh from each tree's predictions and sample.
POOLED = """combine <- function(one, other) {
  fit <- randomForest::combine(one, other)
  out <- cbind(one$inbag, other$inbag) == 0
  seed <- .Random.seed
  trees <- lapply(list(one, other), predict, d, predict.all = TRUE, nodes = TRUE)
  assign(".Random.seed", seed, globalenv())
  says <- do.call(cbind, lapply(trees, `[[`, "individual"))
  leaves <- do.call(cbind, lapply(trees, attr, "nodes"))
  fit$oob.times[] <- rowSums(out)
  if (fit$type == "regression") fit$predicted[] <- rowSums(says * out) / rowSums(out)
  else fit$votes[] <- sapply(fit$classes, function(class) rowSums((says == class) * out)) / rowSums(out)
  shared <- lapply(seq_len(ncol(out)), function(k) outer(leaves[, k], leaves[, k], "==") * tcrossprod(out[, k]))
  fit$proximity[] <- Reduce(`+`, shared) / pmax(tcrossprod(out), 1)
  diag(fit$proximity) <- 1
  fit
}
grow <- function(fit, count) combine(fit, update(fit, ntree = count))"""


def r_numbers(values):
    return f"c({', '.join(map(str, values))})"


def draw_response(rng, predictors, is_regression):
    if not is_regression:
        return random_response(rng, predictors, "class", pick(rng, 2, 2, 2, 3, 3, 4, 6, 11)).remove_unused_categories()
    y = random_response(rng, predictors, pick(rng, "numeric", "numeric", "count", "binary", "positive"))
    return np.round(y, 1) if rng.random() < 0.3 else y


def classification_arguments(rng, y, given):
    counts = y.value_counts().to_numpy()
    cutoff = np.floor(rng.dirichlet(np.full(len(counts), 9.0)) * 999) / 1000
    options = {
        "classwt": [r_numbers(rng.integers(1, 4, len(counts))), r_numbers(rng.uniform(0.1, 1, len(counts)).round(2))],
        "cutoff": [r_numbers(cutoff)],
        "sampsize": [r_numbers(rng.integers(1, counts + 1))],
        "norm.votes": [False],
    }
    arguments = some_arguments(rng, 0.2, options)
    if "sampsize" in arguments and rng.random() < 0.4:
        given.append("s <- factor(seq_len(nrow(d)) %% 2)")
        arguments |= {"strata": "s", "sampsize": r_numbers([len(y) // 3, len(y) // 4])}
    return arguments


def companion_checks(rng, data, is_regression, given):
    """The functions around a forest, on complete data and a fit with proximities."""
    given += ['x <- d[names(d) != "y"]', "y <- d$y", "gaps <- d", "gaps[c(2, 5, 7), 1] <- NA"]
    parts = "predicted" if is_regression else "votes", "oob.times", "proximity"
    pooled = ["both <- combine(more, fit)", *(f"value({name}${part})" for name in ("more", "both") for part in parts)]
    choices = [
        [f'value(partialPlot(fit, d, "{pick(rng, *data)}", plot = FALSE))'],
        ["more <- grow(fit, 3)", "more", "value(predict(more, d))", "value(importance(more))", *pooled],
        ["res <- tuneRF(x, y, ntreeTry = 8, stepFactor = 1.5, plot = FALSE)", "res"],
    ]
    if data.shape[1] > 1:
        choices.append(
            [f"value(rfcv(x, y, cv.fold = 3, ntree = 4, recursive = {pick(rng, 'TRUE', 'FALSE')})$error.cv)"]
        )
    if not any(column.dtype.kind == "b" for _, column in data.items()):
        choices.append(["filled <- rfImpute(y ~ ., data = gaps, iter = 2, ntree = 15)", "value(filled)"])
    if not is_regression:
        choices.append(["value(margin(fit))", "value(outlier(fit))"])
        if all(column.dtype.kind == "f" for _, column in data.items()):
            choices.append(["value(classCenter(x, y, fit$proximity, 5))"])
    return [*pick(rng, *choices), "value(runif(1), 0)"]


# Each forest that rfImpute grows gets the median where the last round left 0 in the first column.
MEDIAN_FOR_ZERO = """trace("randomForest.default", where = asNamespace("randomForest"), print = FALSE, quote({
  holes <- which(is.na(gaps[[1]]))
  if (nrow(x) == nrow(gaps)) x[holes[x[holes, 1] == 0], 1] <- median(gaps[[1]], na.rm = TRUE)
}))"""


def draw(rng):
    n = int(pick(rng, 12, 30, 60, 100, 150, 300, 700, 2500) * rng.uniform(1, 1.4))
    kind = pick(rng, *["regression"] * 5, *["classification"] * 5, "unsupervised")
    numeric, factors = pick(rng, (1, 0), (4, 0), (9, 0), (2, 1), (3, 3), (6, 2), (0, 3), (1, 2))
    data = random_predictors(rng, n, numeric, factors, ties=pick(rng, 0, 0.5, 1), max_levels=pick(rng, 4, 10, 14, 53))
    terms, p, given = list(data), data.shape[1], []
    options = {
        "mtry": [1, p, max(p // 2, 1)],
        "nodesize": [0, 1, 2, 3, 10, 40],
        "maxnodes": [2, 5, 6],
        "replace": [False],
        "sampsize": [n // 2, n * 4 // 5],
        "importance": [True],
        "keep.inbag": [True],
        "do.trace": [True, 2],
    }
    options |= {"proximity": [True], "oob.prox": [False]} if n < 200 else {}
    arguments = {"ntree": str(pick(rng, 1, 2, 4, 9, 20 if n < 500 else 3)), "keep.forest": "TRUE"}
    arguments |= some_arguments(rng, 0.2, options)
    checks = [*TREES, *SHARED]
    if kind == "unsupervised":
        arguments |= some_arguments(rng, 0.3, {"classwt": ["c(1, 2)", "c(0.3, 0.7)"]})
        arguments["proximity"] = "TRUE" if n < 200 else "FALSE"
        checks += ["value(fit$votes)"] + ["value(fit$proximity)"] * (n < 200)
        return Trial("randomForest", data, None, ["d"], arguments, checks, seed=int(rng.integers(10**6)))

    y = draw_response(rng, data, kind == "regression")
    if 50 < n < 200 and rng.random() < 0.4:
        arguments = {"ntree": "40", "proximity": "TRUE", "importance": "TRUE"}
        checks = ["summary(fit)", *companion_checks(rng, data, kind == "regression", given)]
        return Trial("randomForest", data.assign(y=y), "y", terms, arguments, checks, given, int(rng.integers(10**6)))
    arguments |= some_arguments(rng, 0.15, {"localImp": [True], "weights": ["w"]})
    if kind == "regression":
        arguments |= some_arguments(rng, 0.15, {"nPerm": [2, 3], "corr.bias": [True]})
        checks += ["value(fit$mse, 1e-10)", "value(fit$rsq)", "value(predict(fit, new, predict.all = TRUE), 1e-12)"]
    else:
        arguments |= classification_arguments(rng, y, given)
        checks += ["value(fit$err.rate)", "value(fit$votes)", "value(predict(fit, new))", "value(predict(fit, new))"]
        checks += ['predict(fit, new, type = "prob")', 'value(predict(fit, type = "vote"))']
    if "weights" in arguments:
        given.append(f"w <- {r_numbers(random_weights(rng, n))}")
    # R cannot take an ordered factor in xtest, and its test proximities in regression are wrong.
    if rng.random() < 0.2 and not any(getattr(column.dtype, "ordered", False) for _, column in data.items()):
        given += ['xt <- new[names(new) != "y"]', "yt <- new$y"]
        arguments |= {"xtest": "xt", "ytest": "yt"}
        checks += ["value(fit$test$predicted)", f"value(fit$test${'mse' if kind == 'regression' else 'err.rate'})"]
        checks += ["value(fit$test$proximity)"] * ("proximity" in arguments and kind == "classification")
    elif rng.random() < 0.15 and n > 50 and not arguments.keys() & {"weights", "sampsize"}:
        data = with_missing(rng, data, 0.03)
        arguments["na.action"] = pick(rng, "na.omit", "na.exclude", "na.roughfix")
    checks += ["value(fit$predicted, 1e-10)", "value(predict(fit), 1e-10)", "value(runif(1), 0)"]
    kept = {
        "localImp": "localImportance",
        "proximity": "proximity",
        "keep.inbag": "inbag",
        "importance": "importanceSD",
    }
    checks += [f"value(fit${part})" for name, part in kept.items() if name in arguments]
    return Trial("randomForest", data.assign(y=y), "y", terms, arguments, checks, given, int(rng.integers(10**6)))


def averages_forests(difference):
    tidy = after(with_arguments(difference.trial, **{"keep.inbag": "TRUE"}), POOLED)
    # Combining a combined forest draws for the ties among its votes, so other votes move the stream too.
    follows_pooling = difference.is_in("more$", "both$", "runif") and "more <- grow(fit, 3)" in difference.trial.checks
    return follows_pooling and difference.is_r_result_on(tidy)


def imputes_zero(difference):
    follows_imputing = difference.is_in("filled", "runif") and "value(filled)" in difference.trial.checks
    return follows_imputing and difference.is_r_result_on(after(difference.trial, MEDIAN_FOR_ZERO))


EXCUSES = {
    "R's combine does not pool the trees that left a row out": averages_forests,
    "R imputes 0 for a row that is near no complete row": imputes_zero,
}
