"""`predict` for a forest."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, match_choice, warn
from rflex.base.random import shadow_stream
from rflex.columns.checks import describe_missing
from rflex.columns.column import categorical
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.design.unseen import unseen_are_missing
from rflex.formatting.labelled_array import with_attributes
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, RowResult
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import parallel_map, row_blocks, thread_count
from rflex.trees.forest import tables
from rflex.trees.forest._walker import decide_votes, hash_rows
from rflex.trees.forest.proximity import shared_leaves
from rflex.trees.forest.settings import PerLevel, checked_cutoff
from rflex.trees.forest.state import ForestState
from rflex.trees.forest.trees import BLOCK_ROWS, encode_block

TYPES = ("response", "prob", "vote", "class")
THREADED_WALKS = 50_000


def walk(
    state: ForestState, cells_of: Callable[[slice], np.ndarray], n_rows: int, with_leaves: bool, n_jobs: int | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's sum over the trees, or its votes; a hash of its cells; and, if wanted, its leaf in each tree."""
    walker = state.walker
    totals, hashes = np.zeros((n_rows, max(len(state.cutoff), 1))), np.zeros(n_rows, np.uint64)
    leaves = np.empty((n_rows, state.n_trees * with_leaves), np.int32)
    threads = thread_count(n_jobs) if n_jobs is not None or n_rows * state.n_trees > THREADED_WALKS else 1

    def walk_block(block: slice) -> None:
        cells = cells_of(block)
        walker.walk(cells, totals[block], leaves[block] if with_leaves else None)
        if state.seed is not None and state.is_classification:
            hashes[block] = hash_rows(cells.view(np.uint64), state.seed)

    n_blocks = threads * max(-(-n_rows // (threads * BLOCK_ROWS)), 1)
    parallel_map(walk_block, row_blocks(n_rows, max(-(-n_rows // n_blocks), 64)), threads)
    return totals, hashes, leaves


def decide(state: ForestState, votes: np.ndarray, hashes: np.ndarray, cutoff: np.ndarray) -> np.ndarray:
    """The classes from 0. A forest with streams of its own breaks a row's tie the same way every time."""
    if state.seed is not None:
        return decide_votes(votes, state.n_trees, cutoff, None, hashes)
    with shadow_stream() as stream:
        return decide_votes(votes, state.n_trees, cutoff, stream, hashes)


def regression_means(state: ForestState, totals: np.ndarray) -> np.ndarray:
    means = totals[:, 0] / state.n_trees
    if state.bias_line is None:
        return means
    warn(
        "as in R, the line of corr_bias was fitted to centred values and is applied to uncentred ones, "
        "which shifts every prediction by (slope - 1) * mean(y)"
    )
    return state.bias_line[0] + state.bias_line[1] * means


def complete_rows(state: ForestState, newdata: Data) -> ModelFrame:
    frame = state.spec.new_frame(newdata, by_position=True)
    if frame.incomplete is not None and state.spec.is_xy and not unseen_are_missing():
        raise ValueError(f"missing values in newdata: {describe_missing(frame.predictors)}")
    return frame.complete()


def predict_forest(
    state: ForestState,
    newdata: Data | None,
    type: str,
    norm_votes: bool,
    predict_all: bool,
    proximity: bool,
    nodes: bool,
    cutoff: PerLevel | None,
    n_jobs: int | None,
) -> RowResult | NamedList:
    if state.is_unsupervised:
        raise ValueError("an unsupervised forest cannot predict; its results are votes, importance and proximity")
    kind = match_choice(type.lower() if isinstance(type, str) else type, TYPES, "type")
    if state.is_regression and (kind in ("prob", "vote") or cutoff is not None):
        request = "cutoff" if cutoff is not None else f"type={kind!r}"
        raise ValueError(f"{request} needs a classification forest; this one is a regression, whose type is 'response'")
    as_shares = as_flag(norm_votes, "norm_votes") or kind == "prob"
    predict_all, nodes = as_flag(predict_all, "predict_all"), as_flag(nodes, "nodes")
    proximity = as_flag(proximity, "proximity")
    if newdata is None:
        for name, is_given in {"cutoff": cutoff is not None, "predict_all": predict_all, "nodes": nodes}.items():
            if is_given:
                raise ValueError(f"{name} needs newdata; without it, predict gives the stored out-of-bag results")
        return _out_of_bag(state, kind, as_shares, proximity)

    shares = state.cutoff if cutoff is None else checked_cutoff(cutoff, state.response.levels)
    frame = complete_rows(state, newdata)
    columns, n_rows, rows = frame.predictors, frame.n_rows, frame.rows
    with_leaves = predict_all or proximity or nodes
    require_memory(8 * n_rows**2 * proximity, f"proximity for {n_rows:,} rows")
    require_memory(20 * n_rows * state.n_trees * with_leaves, f"a result for each of {n_rows:,} rows and each tree")
    totals, hashes, leaves = walk(state, lambda block: encode_block(columns, block), n_rows, with_leaves, n_jobs)
    if state.is_regression:
        result = rows.pad(regression_means(state, totals))
    else:
        # R draws for the vote whatever the type.
        classes = decide(state, totals, hashes, shares)
        if kind in ("prob", "vote"):
            result = tables.label_votes(state, totals / state.n_trees if as_shares else totals, rows)
        else:
            result = rows.pad(categorical(classes, state.response))
    return _with_details(state, result, leaves, rows, predict_all, proximity, nodes, n_jobs) if with_leaves else result


def _with_details(
    state: ForestState,
    result: RowResult,
    leaves: np.ndarray,
    rows: Rows,
    predict_all: bool,
    proximity: bool,
    nodes: bool,
    n_jobs: int | None,
) -> RowResult | NamedList:
    trees, numbers = state.kept_trees(), range(1, state.n_trees + 1)
    if nodes:
        result = with_attributes(result, {"nodes": rows.pad(leaves + 1, numbers)})
    if predict_all:
        values = trees.values[leaves + trees.starts[:-1]]
        if state.is_classification:
            values = np.array(state.class_labels, dtype=object)[values.astype(np.intp)]
        result = NamedList(aggregate=result, individual=_as_given(values, rows, numbers))
    if proximity:
        shared = rows.label(shared_leaves(trees, leaves, n_jobs), rows.as_columns)
        result = NamedList(predicted=result, proximity=shared)
    return result


def _as_given(values: np.ndarray, rows: Rows, columns: range) -> pd.DataFrame | np.ndarray:
    """`rows.pad`, but as one block of the array's own dtype: pandas would look at each tree's labels in turn."""
    padded = values
    if rows.kept is not None:
        padded = np.full((len(rows.kept), len(columns)), np.nan, values.dtype)
        padded[rows.kept] = values
    return pd.DataFrame(padded, rows.selected, columns, dtype=values.dtype, copy=False) if rows.has_labels else padded


def _out_of_bag(state: ForestState, kind: str, as_shares: bool, proximity: bool) -> RowResult | NamedList:
    votes = state.oob_rows.votes
    if votes is None or kind not in ("prob", "vote"):
        result = state.rows.pad(state.as_response(state.oob_rows.predicted))
    else:
        with np.errstate(invalid="ignore"):
            result = tables.label_votes(
                state, votes / votes.sum(axis=1, keepdims=True) if as_shares else votes, state.rows
            )
    if not proximity:
        return result
    if (shared := tables.proximity(state)) is None:
        raise ValueError("proximity needs newdata, or a forest that was fitted with proximity=True")
    return NamedList(pred=result, proximity=shared)
