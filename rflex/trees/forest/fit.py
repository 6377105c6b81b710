"""`randomForest`: from its arguments to a problem for the grower, and from the harvest to a model."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rflex.arguments import as_count, as_flag, warn
from rflex.base.random import is_seeded
from rflex.columns.column import Column, ColumnType
from rflex.design.build import formula_or_xy
from rflex.design.frame import ModelFrame
from rflex.language.call import Call, fitting_function
from rflex.numerics.memory import require_memory
from rflex.numerics.sums import r_mean
from rflex.numerics.threads import thread_count
from rflex.trees.forest import settings
from rflex.trees.forest.growing import Harvest, grow_forest
from rflex.trees.forest.model import RandomForest
from rflex.trees.forest.outcome import Outcome
from rflex.trees.forest.problem import Problem, Sampling, add_positions, add_rank_copies, rank_cells
from rflex.trees.forest.reading import complete_frame, read_strata, read_test_set
from rflex.trees.forest.trees import NODE, Predictors, encode

XY_ORDER = (
    "x", "y", "xtest", "ytest", "ntree", "mtry", "weights", "replace", "classwt", "cutoff", "strata", "sampsize",
    "nodesize", "maxnodes", "importance", "localImp", "nPerm", "proximity", "oob_prox", "norm_votes", "do_trace",
    "keep_forest", "corr_bias", "keep_inbag",
)  # fmt: skip
REAL_OR_SYNTHETIC = ColumnType("factor", ("1", "2"))


@fitting_function("formula data ... subset na_action")
def randomForest(
    call: Call,
    /,
    formula: Any = None,
    data: Any = None,
    *,
    x: Any = None,
    y: Any = None,
    xtest: Any = None,
    ytest: Any = None,
    ntree: int = 500,
    mtry: float | None = None,
    weights: Any = None,
    replace: bool = True,
    classwt: Any = None,
    cutoff: Any = None,
    strata: Any = None,
    sampsize: Any = None,
    nodesize: int | None = None,
    maxnodes: int | None = None,
    importance: bool = False,
    localImp: bool = False,
    nPerm: int = 1,
    proximity: bool | None = None,
    oob_prox: bool | None = None,
    norm_votes: bool = True,
    do_trace: int = False,
    keep_forest: bool | None = None,
    corr_bias: bool = False,
    keep_inbag: bool = False,
    subset: Any = None,
    na_action: Any = None,
    random_state: Any = None,
    n_jobs: int | None = None,
) -> RandomForest:
    """Grow a random forest (Breiman 2001): classification for a factor, regression for numbers, or unsupervised.

    After `set_seed` it is the forest that R grows. Otherwise each tree has a stream of its own, and all cores work.

    Parameters
    ----------
    formula, data, x, y
        A formula and its data, or predictors and a response. Without a response the forest is unsupervised.
    xtest, ytest : optional
        A test set, which is predicted as the forest grows.
    ntree, mtry : int
        The number of trees, and of variables tried at a node: p/3 in regression and otherwise sqrt(p).
    weights, replace, sampsize, strata
        How each tree's rows are drawn. A `sampsize` with one size for each stratum, by default each class, stratifies.
    classwt, cutoff : sequence or dict, optional
        The classes' priors, and the shares by which their votes are divided.
    nodesize, maxnodes : int, optional
        Nodes of up to `nodesize` rows are not split (5 in regression, otherwise 1). `maxnodes` limits a tree's leaves.
    importance, localImp, nPerm
        Whether to measure permutation importance, overall and by row; the shuffles for each tree in regression.
    proximity, oob_prox : bool, optional
        Whether to count how often two rows share a leaf, and whether only in trees that used neither.
    norm_votes, keep_forest, keep_inbag : bool
        Whether `votes` holds shares; whether to keep the trees (by default not with `xtest`) and their samples.
    do_trace : bool or int
        Print the errors after every so many trees.
    corr_bias : bool
        Correct a regression by a line through the response and its out-of-bag predictions.
    subset, na_action : optional
        The rows to use, and `na_fail` (the default), `na_omit`, `na_exclude` or `na_roughfix`.
    random_state : int or numpy Generator, optional
        Gives the trees streams of their own, reproducibly, and leaves R's stream alone.
    n_jobs : int, optional
        The most threads; it never changes the result.

    Examples
    --------
    >>> set_seed(1)
    >>> randomForest("upo3 ~ .", data("ozone"), ntree=3).mse.round(4).tolist()
    [35.0537, 30.2937, 29.3342]
    """
    first, second = formula_or_xy(call, formula, data, x, y, XY_ORDER)
    ntree = as_count(ntree, "ntree", minimum=1)
    do_trace = as_count(do_trace, "do_trace")
    thread_count(n_jobs)
    frame = complete_frame(call.scope, first, second, na_action, weights=weights, subset=subset)
    given = {"classwt": classwt, "cutoff": cutoff, "strata": strata, "xtest": xtest, "weights": weights}
    given |= {"localImp": as_flag(localImp, "localImp") or None, "corr_bias": as_flag(corr_bias, "corr_bias") or None}
    kind = _kind_of_forest(frame, given, sampsize, ytest)
    is_regression, is_unsupervised = kind == "regression", kind == "unsupervised"
    test = None if xtest is None else read_test_set(frame, xtest, ytest)
    response = frame.response or Column(np.repeat(np.arange(2, dtype=np.int32), frame.n_rows), REAL_OR_SYNTHETIC)

    proximity = is_unsupervised if proximity is None else as_flag(proximity, "proximity")
    oob_prox = proximity if oob_prox is None else as_flag(oob_prox, "oob_prox")
    keep_forest = not is_unsupervised and test is None if keep_forest is None else as_flag(keep_forest, "keep_forest")
    keep_inbag, norm_votes = as_flag(keep_inbag, "keep_inbag"), as_flag(norm_votes, "norm_votes")
    nPerm, importance = as_count(nPerm, "nPerm", minimum=1), as_flag(importance, "importance") or localImp
    nodesize = (5 if is_regression else 1) if nodesize is None else as_count(nodesize, "nodesize")
    sampling = _sampling(call, frame, response, sampsize, strata, as_flag(replace, "replace"), first, second, subset)

    model = RandomForest(call, frame.spec, frame.rows, kind, ntree, Predictors.of(frame.spec), response.type)
    model.mtry = settings.checked_mtry(mtry, len(model._predictors.names), is_regression)
    model._seed = None if random_state is None and is_seeded() else settings.own_seed(random_state)
    if not is_regression:
        model._class_weights = settings.class_weights(classwt, response, model._seed is None)
        model._cutoff = settings.checked_cutoff(cutoff, response.levels)
    problem = _problem(model, frame, test, response, sampling, min(nodesize, len(response)), maxnodes, n_jobs)
    problem.n_shuffles = 0 if not importance else nPerm if is_regression else 1
    problem.has_local_importance = bool(localImp)
    problem.keeps_inbag = keep_inbag or (proximity and oob_prox)
    _check_memory(problem, ntree, keep_forest or proximity, proximity)

    tally = _new_tally(model, problem, test, bool(corr_bias))
    trace = _tracer(tally, problem, test, do_trace)
    harvest = grow_forest(problem, tally, keep_forest or proximity, model._seed, n_jobs, trace)
    _keep_outcomes(model, tally, problem.centre, frame, test, norm_votes)
    _keep_importance(model, harvest, problem)
    model._trees = harvest.take_trees()
    if is_regression and model._trees is not None:
        model._trees.values += problem.centre
    if corr_bias:
        model.coefs = np.array([tally.intercept, tally.slope])
    inbag = harvest.inbag[:, : frame.n_rows].T
    if proximity:
        from rflex.trees.forest.proximity import add_proximities

        add_proximities(model, problem.cells[: frame.n_rows], problem.test_cells, inbag if oob_prox else None, n_jobs)
    model._inbag = inbag if keep_inbag else None
    if not keep_forest:
        model.drop_trees()
    return model


def _kind_of_forest(frame: ModelFrame, given: dict[str, Any], sampsize: Any, ytest: Any) -> str:
    """Refuse the arguments that this kind of forest would have to ignore."""
    response = frame.response
    kind = "unsupervised" if response is None else "classification" if response.is_factor else "regression"
    unusable = {
        "regression": ("classwt", "cutoff", "strata"),
        "classification": ("corr_bias",),
        "unsupervised": ("xtest", "weights", "localImp", "strata", "corr_bias"),
    }[kind]
    named = [name for name in unusable if given[name] is not None]
    if kind != "classification" and settings.is_stratified(sampsize):
        named.append("a sampsize of several values")
    if named:
        advice = "; to classify, make the response a factor" * (kind == "regression")
        raise ValueError(f"{named[0]} cannot be used in {kind} forests{advice}")
    if given["strata"] is not None and not settings.is_stratified(sampsize):
        raise ValueError("strata needs a sampsize with one size for each stratum")
    if ytest is not None and given["xtest"] is None:
        raise ValueError("ytest needs xtest")
    if response is not None and kind == "regression" and _has_few_values(response.values):
        warn(
            "The response has five or fewer unique values.  Are you sure you want to do regression? "
            f"factor({response.name}) classifies."
        )
    return kind


def _has_few_values(values: np.ndarray) -> bool:
    return len(set(values[:50].tolist())) <= 5 and len(np.unique(values)) <= 5


def _sampling(
    call: Call,
    frame: ModelFrame,
    response: Column,
    sampsize: Any,
    strata: Any,
    replace: bool,
    first: Any,
    second: Any,
    subset: Any,
) -> Sampling:
    weights = settings.checked_weights(frame.weights)
    if not settings.is_stratified(sampsize):
        return settings.plain_sampling(sampsize, len(response), replace, weights)
    if strata is not None:
        table, y = (first, second) if frame.spec.is_xy else (second, None)
        response = read_strata(strata, frame, call.scope, table, y, subset)
    return settings.stratified_sampling(sampsize, response, replace, weights)


def _problem(
    model: RandomForest,
    frame: ModelFrame,
    test: ModelFrame | None,
    response: Column,
    sampling: Sampling,
    nodesize: int,
    maxnodes: Any,
    n_jobs: int | None,
) -> Problem:
    is_regression, is_unsupervised = model.type == "regression", model.type == "unsupervised"
    max_nodes = settings.node_limit(maxnodes, sampling.size, is_regression)
    n_columns = len(model._predictors.names)
    cells = encode(frame.predictors, n_columns)
    ranks, n_ranks = rank_cells(cells, model._predictors.n_levels, n_jobs)
    if not is_regression and not any(column.min() < column.max() for column in ranks):
        raise ValueError("no predictor varies, so no classification tree can be grown")
    centre = r_mean(response.values) if is_regression else 0.0
    problem = Problem(
        cells=np.vstack([cells, cells]) if is_unsupervised else cells,
        test_cells=cells[:0] if test is None else encode(test.predictors, n_columns),
        is_factor=model._predictors.is_factor,
        ranks=np.hstack([ranks, ranks]) if is_unsupervised else ranks,
        n_ranks=n_ranks,
        positions={},
        response=response.values - centre,
        centre=centre,
        class_weights=model._class_weights,
        is_unsupervised=is_unsupervised,
        sampling=sampling,
        mtry=model.mtry,
        nodesize=nodesize,
        max_nodes=max_nodes,
    )
    add_positions(problem, n_jobs)
    add_rank_copies(problem)
    return problem


def _check_memory(problem: Problem, ntree: int, keeps_trees: bool, proximity: bool) -> None:
    n_rows, n_classes = len(problem.cells), len(problem.class_weights)
    # A regression tree's size is known closely; a classification tree may be a stump.
    n_nodes = 3 if n_classes else min(problem.max_nodes, problem.sampling.size // max(problem.nodesize, 1))
    per_tree = 16 * (n_classes + 2) + 4 * n_rows * problem.keeps_inbag + 2 * (NODE.itemsize + 8) * n_nodes * keeps_trees
    require_memory(ntree * per_tree, f"ntree={ntree:,}")
    require_memory(8 * n_rows * n_classes, f"a response of {n_classes:,} classes")
    if proximity:
        n_real, n_test = n_rows // (1 + problem.is_unsupervised), len(problem.test_cells)
        require_memory(8 * (n_real**2 + n_test * (n_real + n_test)), f"proximity for {n_real + n_test:,} rows")


def _test_truth(problem: Problem, test: ModelFrame | None) -> np.ndarray | None:
    return None if test is None or test.response is None else test.response.values - problem.centre


def _new_tally(model: RandomForest, problem: Problem, test: ModelFrame | None, corr_bias: bool) -> Any:
    from rflex.trees.forest._tally import RegressionTally, VoteTally

    test_truth = _test_truth(problem, test)
    truth = np.concatenate([problem.response, np.zeros(len(problem.test_cells)) if test_truth is None else test_truth])
    if model.type == "regression":
        return RegressionTally(truth, len(problem.cells), model.ntree, corr_bias)
    return VoteTally(truth.astype(np.int32), len(problem.cells), model.ntree, model._cutoff)


def _tracer(tally: Any, problem: Problem, test: ModelFrame | None, every: int) -> Callable[[range], None]:
    if not 0 < every <= len(tally.errors):
        return lambda numbers: None
    from rflex.trees.forest.report import tracer

    return tracer(np.asarray(tally.errors), every, problem.response, _test_truth(problem, test), test is not None)


def _keep_outcomes(
    model: RandomForest, tally: Any, centre: float, frame: ModelFrame, test: ModelFrame | None, norm_votes: bool
) -> None:
    def outcome(part: ModelFrame, rows: slice, which: int) -> Outcome:
        times = np.asarray(tally.times)[rows].astype(np.int64)
        truth = None if part.response is None else part.response.values.copy()
        errors = None if truth is None else np.asarray(tally.errors)[:, which].copy()
        if model.type == "regression":
            corrected = tally.intercept + tally.slope * np.asarray(tally.means)[rows]
            return Outcome(part.rows, np.where(times > 0, corrected + centre, np.nan), times, truth, errors)
        votes = np.asarray(tally.votes)[rows]
        votes = votes / np.where(times > 0, times, np.nan)[:, None] if norm_votes else votes.copy()
        return Outcome(part.rows, np.asarray(tally.decisions)[rows].copy(), times, truth, errors, votes, norm_votes)

    model._oob = outcome(frame, slice(frame.n_rows), 0)
    model._test = None if test is None else outcome(test, slice(frame.n_rows, None), 1)


def _keep_importance(model: RandomForest, harvest: Harvest, problem: Problem) -> None:
    ntree = model.ntree
    model._importance = (harvest.gains / ntree)[:, None]
    if problem.n_shuffles:
        means = harvest.effects / ntree
        model._importance = np.hstack([means, model._importance])
        model._importance_sd = np.sqrt(np.maximum(harvest.squared_effects / ntree - means**2, 0) / ntree)
    if harvest.local_effects is not None:
        model._local_importance = harvest.local_effects / np.where(model._oob.times > 0, model._oob.times, np.nan)
