"""`randomForest`: from its arguments to a problem for the grower, and from the harvest to a model."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_count, as_flag, warn
from rflex.base.distributions import runif
from rflex.base.random import is_seeded
from rflex.columns.column import Column, ColumnType
from rflex.design.build import formula_or_xy
from rflex.design.frame import ModelFrame
from rflex.hints import Data, NaAction, RowArgument, Subset, Vector
from rflex.language.call import Call, fitting_function
from rflex.numerics.memory import require_memory
from rflex.numerics.sums import r_mean
from rflex.numerics.threads import thread_count
from rflex.state import present
from rflex.trees.forest import settings
from rflex.trees.forest.growing import grow_forest
from rflex.trees.forest.model import RandomForest
from rflex.trees.forest.prediction import walk
from rflex.trees.forest.problem import Problem, Sampling, add_key_copies, add_positions, rank_cells
from rflex.trees.forest.proximity import shared_leaves
from rflex.trees.forest.reading import complete_frame, read_strata, read_test_set
from rflex.trees.forest.report import tracer
from rflex.trees.forest.settings import PerLevel, RandomState, SampleSize
from rflex.trees.forest.state import ForestKind, ForestState, HeldOutRows, Outcome
from rflex.trees.forest.trees import MAX_LEVELS, NODE, SplitColumns, encode

if TYPE_CHECKING:
    from rflex.trees.forest._tally import Tally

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
    formula: str | Data | None = None,
    data: Data | None = None,
    *,
    x: Data | None = None,
    y: Vector | None = None,
    xtest: Data | None = None,
    ytest: Vector | None = None,
    ntree: int = 500,
    mtry: float | None = None,
    weights: RowArgument | None = None,
    replace: bool = True,
    classwt: PerLevel | None = None,
    cutoff: PerLevel | None = None,
    strata: RowArgument | None = None,
    sampsize: SampleSize | None = None,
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
    subset: Subset | None = None,
    na_action: NaAction | None = None,
    random_state: RandomState | None = None,
    n_jobs: int | None = None,
) -> RandomForest:
    """Grow a random forest: classification for a factor, regression for numbers, or unsupervised.

    After `set_seed` it is the forest that R grows. Otherwise each tree has a stream of its own, and all cores work.
    R refuses a factor of more than 53 levels. Here each tree orders such levels by the response in its own sample.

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

    Returns
    -------
    RandomForest
        The forest, with R's components, such as the out-of-bag `predicted`, and `mse` or `err_rate`.

    References
    ----------
    Breiman (2001), Random forests, Machine Learning 45.

    Liaw and Wiener (2002), Classification and regression by randomForest, R News 2(3).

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
    given: dict[str, object] = {
        "classwt": classwt,
        "cutoff": cutoff,
        "strata": strata,
        "xtest": xtest,
        "weights": weights,
    }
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
    sampling = _sampling(call, frame, response, sampsize, strata, as_flag(replace, "replace"), first, second)

    columns = _split_columns(frame, is_unsupervised)
    mtry = settings.checked_mtry(mtry, len(columns.names), is_regression)
    seed = _seed(random_state, columns)
    class_weights = np.empty(0) if is_regression else settings.class_weights(classwt, response, seed is None)
    shares = np.empty(0) if is_regression else settings.checked_cutoff(cutoff, response.levels)
    max_nodes = settings.node_limit(maxnodes, sampling.size, is_regression)
    cells = encode(frame.predictors, len(columns.names))
    ranks, n_ranks, midpoints_part = rank_cells(cells, columns, n_jobs)
    if not is_regression and not any(column.min() < column.max() for column in ranks):
        raise ValueError("no predictor varies, so no classification tree can be grown")
    centre = r_mean(response.values) if is_regression else 0.0
    problem = Problem(
        cells=np.vstack([cells, cells]) if is_unsupervised else cells,
        test_cells=cells[:0] if test is None else encode(test.predictors, len(columns.names)),
        is_factor=columns.is_factor,
        level_starts=columns.level_starts,
        ranks=np.hstack([ranks, ranks]) if is_unsupervised else ranks,
        n_ranks=n_ranks,
        midpoints_part=midpoints_part,
        positions={},
        response=response.values - centre,
        centre=centre,
        class_weights=class_weights,
        is_unsupervised=is_unsupervised,
        sampling=sampling,
        mtry=mtry,
        nodesize=min(nodesize, len(response)),
        max_nodes=max_nodes,
        n_shuffles=0 if not importance else nPerm if is_regression else 1,
        has_local_importance=bool(localImp),
        keeps_inbag=keep_inbag or (proximity and oob_prox),
    )
    _check_memory(problem, ntree, keep_forest or proximity, proximity)
    add_positions(problem, n_jobs)
    add_key_copies(problem)

    tally = _new_tally(problem, test, ntree, shares, bool(corr_bias))
    harvest = grow_forest(
        problem, tally, keep_forest or proximity, seed, n_jobs, _tracer(tally, problem, test, do_trace)
    )
    out_of_bag = _outcome(tally, problem, frame, False, norm_votes)
    measures, errors = harvest.importance(importance)
    local, times = harvest.local_effects, present(out_of_bag.per_row).times
    inbag = harvest.inbag[:, : frame.n_rows].T
    state = ForestState(
        call=call,
        spec=frame.spec,
        rows=frame.rows,
        kind=kind,
        response=response.type,
        n_trees=ntree,
        mtry=mtry,
        seed=seed,
        class_weights=class_weights,
        cutoff=shares,
        trees=harvest.take_trees(),
        bias_line=np.array([tally.intercept, tally.slope]) if corr_bias else None,
        importance=measures,
        importance_errors=errors,
        out_of_bag=out_of_bag,
        test=None if test is None else _outcome(tally, problem, test, True, norm_votes),
        local_importance=None if local is None else local / np.where(times > 0, times, np.nan),
        inbag=inbag if keep_inbag else None,
    )
    if proximity:
        state = _with_proximities(state, cells, problem.test_cells, inbag == 0 if oob_prox else None, n_jobs)
    return RandomForest(state if keep_forest else dataclasses.replace(state, trees=None))


def _kind_of_forest(
    frame: ModelFrame, given: Mapping[str, object], sampsize: SampleSize | None, ytest: Vector | None
) -> ForestKind:
    """Refuse the arguments that this kind of forest would have to ignore."""
    response = frame.response
    kind: ForestKind = "unsupervised"
    if response is not None:
        kind = "classification" if response.is_factor else "regression"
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


def _split_columns(frame: ModelFrame, is_unsupervised: bool) -> SplitColumns:
    columns = SplitColumns.of(frame.spec)
    if is_unsupervised and columns.is_scored.any():
        raise ValueError(
            f"{columns.names[columns.n_levels.argmax()]!r} has {columns.n_levels.max()} levels. More than {MAX_LEVELS} "
            "are ordered by the response, and an unsupervised forest has none; drop unused levels, merge some, or make "
            "the factor ordered"
        )
    for column in frame.predictors if columns.is_scored.any() else ():
        count = len(column.used_levels()) if column.is_factor and not column.type.ordered else 0
        if count > MAX_LEVELS and frame.n_rows <= 2 * count:
            raise ValueError(
                f"{column.name!r} has {count} levels in {frame.n_rows} rows, like an identifier. Their scores would be "
                "the response itself, and crowd out the other predictors; leave it out, or merge levels"
            )
    return columns


def _seed(random_state: RandomState | None, columns: SplitColumns) -> int | None:
    """The seed of the trees' own streams, or None for R's stream."""
    if random_state is not None or not is_seeded():
        return settings.own_seed(random_state)
    if not columns.is_scored.any():
        return None
    # R has no such forest to follow, so its stream gives only the seed, and all cores can work.
    return settings.own_seed(int(runif(1)[0] * 2**32))


def _sampling(
    call: Call,
    frame: ModelFrame,
    response: Column,
    sampsize: SampleSize | None,
    strata: RowArgument | None,
    replace: bool,
    first: str | Data,
    second: Data | None,
) -> Sampling:
    weights = settings.checked_weights(frame.weights)
    if not settings.is_stratified(sampsize):
        return settings.plain_sampling(sampsize, len(response), replace, weights)
    if strata is not None:
        table, y = (first, second) if frame.spec.is_xy else (second, None)
        response = read_strata(strata, frame, call.scope, table, y)
    return settings.stratified_sampling(sampsize, response, replace, weights)


def _check_memory(problem: Problem, ntree: int, keeps_trees: bool, proximity: bool) -> None:
    n_rows, n_classes = len(problem.cells), len(problem.class_weights)
    # A regression tree's size is known closely; a classification tree may be a stump.
    n_nodes = 3 if n_classes else min(problem.max_nodes, problem.sampling.size // max(problem.nodesize, 1))
    per_tree = 16 * (n_classes + 2) + 4 * n_rows * problem.keeps_inbag + 2 * (NODE.itemsize + 8) * n_nodes * keeps_trees
    per_tree += 16 * int(problem.level_starts[-1]) * keeps_trees
    require_memory(ntree * per_tree, f"ntree={ntree:,}")
    require_memory(8 * n_rows * n_classes, f"a response of {n_classes:,} classes")
    if proximity:
        n_real, n_test = n_rows // (1 + problem.is_unsupervised), len(problem.test_cells)
        require_memory(8 * (n_real**2 + n_test * (n_real + n_test)), f"proximity for {n_real + n_test:,} rows")


def _test_truth(problem: Problem, test: ModelFrame | None) -> np.ndarray | None:
    return None if test is None or test.response is None else test.response.values - problem.centre


def _new_tally(problem: Problem, test: ModelFrame | None, ntree: int, cutoff: np.ndarray, corr_bias: bool) -> Tally:
    from rflex.trees.forest._tally import RegressionTally, VoteTally

    test_truth = _test_truth(problem, test)
    truth = np.concatenate([problem.response, np.zeros(len(problem.test_cells)) if test_truth is None else test_truth])
    if problem.is_regression:
        return RegressionTally(truth, len(problem.cells), ntree, corr_bias)
    return VoteTally(truth.astype(np.int32), len(problem.cells), ntree, cutoff)


def _tracer(tally: Tally, problem: Problem, test: ModelFrame | None, every: int) -> Callable[[range], None]:
    if not 0 < every <= len(tally.errors):
        return lambda numbers: None
    return tracer(np.asarray(tally.errors), every, problem.response, _test_truth(problem, test), test is not None)


def _outcome(tally: Tally, problem: Problem, frame: ModelFrame, is_test: bool, norm_votes: bool) -> Outcome:
    rows = slice(len(problem.cells), None) if is_test else slice(frame.n_rows)
    times = np.asarray(tally.times)[rows].astype(np.int64)
    truth = None if frame.response is None else frame.response.values.copy()
    errors = None if truth is None else np.asarray(tally.errors)[:, int(is_test)].copy()
    if problem.is_regression:
        means = tally.intercept + tally.slope * np.asarray(tally.means)[rows] + problem.centre
        return Outcome(errors, HeldOutRows(frame.rows, truth, np.where(times > 0, means, np.nan), times))
    votes, classes = np.asarray(tally.votes)[rows], np.asarray(tally.decisions)[rows].copy()
    votes = votes / np.where(times > 0, times, np.nan)[:, None] if norm_votes else votes.copy()
    return Outcome(errors, HeldOutRows(frame.rows, truth, classes, times, votes, norm_votes))


def _with_proximities(
    state: ForestState, cells: np.ndarray, test_cells: np.ndarray, counted: np.ndarray | None, n_jobs: int | None
) -> ForestState:
    """Those of the training rows, in the `counted` trees or all, and those of the test rows to all rows."""

    def extended(outcome: Outcome, shares: np.ndarray, marks: np.ndarray | None = None) -> Outcome:
        per_row = dataclasses.replace(present(outcome.per_row), proximity=shares, proximity_trees=marks)
        return Outcome(outcome.errors, per_row)

    both, trees, n_test = np.vstack([test_cells, cells]), state.kept_trees(), len(test_cells)
    leaves = walk(state, both.__getitem__, len(both), True, n_jobs)[2]
    out_of_bag = extended(state.out_of_bag, shared_leaves(trees, leaves[n_test:], n_jobs, counted), counted)
    test = state.test and extended(state.test, shared_leaves(trees, leaves, n_jobs, n_rows=n_test))
    return dataclasses.replace(state, out_of_bag=out_of_bag, test=test)
