"""`combine` and `grow`: forests made of the trees of several."""

import contextlib
import dataclasses
from collections.abc import Sequence

import numpy as np

from rflex.arguments import as_count, public
from rflex.base._choice import largest_columns
from rflex.base._stream import RandomStream
from rflex.base.random import borrowed_stream
from rflex.columns.source import same_labels
from rflex.hints import Data, Vector
from rflex.state import Absent, Part, present
from rflex.trees.forest.model import RandomForest
from rflex.trees.forest.state import ForestState, HeldOutRows, Outcome, forest_state
from rflex.trees.forest.trees import Trees


def _of_all(parts: Sequence[Part | Absent | None]) -> list[Part]:
    """The part of every forest, or of none unless all have it."""
    found = [present(part) for part in parts if part is not None]
    return found if len(found) == len(parts) else []


def _average(parts: Sequence[np.ndarray], sizes: Sequence[int]) -> np.ndarray:
    """Weighted by the numbers of trees."""
    return np.asarray(sum(part * size for part, size in zip(parts, sizes))) / sum(sizes)


def _check_alike(first: ForestState, other: ForestState) -> None:
    def kinds(state: ForestState) -> list[object]:
        types = (state.spec.types[variable.expr] for variable in state.spec.predictors)
        return [(kind.kind, kind.levels, kind.ordered) for kind in types]

    if (first.kind, first.response.levels) != (other.kind, other.response.levels):
        raise ValueError("the forests to combine must be of one type, with the same classes")
    if first.columns.names != other.columns.names or kinds(first) != kinds(other):
        raise ValueError(
            "the forests to combine must have the same predictors, in the same order and of the same levels"
        )
    if (first.trees is None) != (other.trees is None):
        raise ValueError("either all of the forests to combine or none must have been fitted with keep_forest=True")
    if other.rows.n_kept != first.rows.n_kept:
        raise ValueError(
            f"the forests to combine were fitted to {first.rows.n_kept} and {other.rows.n_kept} rows, "
            "so their out-of-bag results cannot be joined"
        )
    if not _same_rows(first.oob_rows, other.oob_rows):
        raise ValueError(
            "the forests to combine were fitted to different responses, or to rows in another order, "
            "so their out-of-bag results cannot be joined"
        )


def _pooled(means: Sequence[np.ndarray], counts: Sequence[np.ndarray]) -> np.ndarray:
    """The mean over all the trees, from each forest's mean over `counts` of its own. It is NaN without any."""
    total = sum(counts)
    sums = sum(np.where(count > 0, mean, 0) * count for mean, count in zip(means, counts))
    return sums / np.where(total > 0, total, np.nan)


def _same_rows(one: HeldOutRows, other: HeldOutRows) -> bool:
    if one.truth is None or other.truth is None:
        if len(one.times) != len(other.times):
            return False
        return not (one.rows.has_labels and other.rows.has_labels) or same_labels(one.rows.index, other.rows.index)
    return np.array_equal(one.truth, other.truth)


def _pooled_importance(states: Sequence[ForestState], sizes: Sequence[int]) -> tuple[np.ndarray, np.ndarray | None]:
    """The means over all the trees, and R's errors for them: the root mean square of the forests' own."""
    if not (errors := _of_all([state.importance_errors for state in states])):
        return _average([state.importance[:, -1:] for state in states], sizes), None
    return _average([s.importance for s in states], sizes), np.sqrt(_average([error**2 for error in errors], sizes))


def _pooled_proximity(
    parts: Sequence[HeldOutRows], sizes: Sequence[int]
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """The proximities, and the trees that count for each row."""
    if not (proximities := _of_all([part.proximity for part in parts])):
        return None, None
    if not (marks := _of_all([part.proximity_trees for part in parts])):
        return _average(proximities, sizes), None
    shared, total = np.zeros((2, *proximities[0].shape))
    for proximity, own in zip(proximities, marks):
        counts = own.astype(np.float64) @ own.T
        shared += counts * proximity
        total += counts
    pooled = shared / np.maximum(total, 1)
    np.fill_diagonal(pooled, 1)
    return pooled, np.hstack(marks)


def _combined_outcome(
    parts: Sequence[HeldOutRows], sizes: Sequence[int], cutoff: np.ndarray, is_test: bool, stream: RandomStream
) -> Outcome:
    """Each tree that predicted a row has the same say in it."""
    first, times = parts[0], np.sum([part.times for part in parts], axis=0)
    votes, has_shares = None, first.has_shares and not is_test
    if held := [np.nan_to_num(own) for own in _of_all([part.votes for part in parts])]:
        counts = np.sum([np.rint(v * p.times[:, None]) if p.has_shares else v for v, p in zip(held, parts)], axis=0)
        votes = counts / np.where(times > 0, times, np.nan)[:, None] if has_shares else counts
        # R draws for the ties in this other sum. Doing so too keeps the stream in step, and settles most real ties.
        drawn = largest_columns(np.sum([v * n for v, n in zip(held, sizes)] if is_test else held, axis=0), stream)
        scores = counts / cutoff
        is_leader = scores[np.arange(len(scores)), drawn] == scores.max(axis=1)
        predicted = np.where(times > 0, np.where(is_leader, drawn, scores.argmax(axis=1)), -1).astype(np.int32)
    else:
        predicted = _pooled([part.predicted for part in parts], [part.times for part in parts])
    proximity = _pooled_proximity(parts, sizes)
    return Outcome(None, HeldOutRows(first.rows, first.truth, predicted, times, votes, has_shares, *proximity))


@public
def combine(*forests: RandomForest) -> RandomForest:
    """One forest with the trees of several that were fitted to the same rows.

    The first gives the call and the settings. A row's out-of-bag results are those of all the trees that left it out.
    Errors and the confusion matrix are dropped, as in R.

    Parameters
    ----------
    *forests : RandomForest

    Returns
    -------
    RandomForest
        A new forest with all the trees.

    Examples
    --------
    >>> parts = [randomForest("mpg ~ .", data("mtcars"), ntree=20, random_state=k) for k in range(3)]
    >>> combine(*parts).ntree
    60
    """
    if not forests:
        raise TypeError("combine() needs at least one forest")
    states = [forest_state(forest, "combine") for forest in forests]
    first, sizes = states[0], [state.n_trees for state in states]
    for other in states[1:]:
        _check_alike(first, other)
    held = [state.oob_rows for state in states]
    tests = _of_all([None if state.test is None else state.test.per_row for state in states])
    has_tests = tests and all(_same_rows(tests[0], test) for test in tests)
    on_r_stream = first.seed is None and not first.is_regression
    with borrowed_stream() if on_r_stream else contextlib.nullcontext(RandomStream(first.seed or 0)) as stream:
        out_of_bag = _combined_outcome(held, sizes, first.cutoff, False, stream)
        test = _combined_outcome(tests, sizes, first.cutoff, True, stream) if has_tests else None
    importance, errors = _pooled_importance(states, sizes)
    samples, local = _of_all([state.inbag for state in states]), _of_all([state.local_importance for state in states])
    joined = dataclasses.replace(
        first,
        n_trees=sum(sizes),
        trees=None if first.trees is None else Trees.joined([state.kept_trees() for state in states]),
        importance=importance,
        importance_errors=errors,
        out_of_bag=out_of_bag,
        test=test,
        local_importance=_pooled(local, [part.times for part in held]) if local else None,
        inbag=np.hstack(samples) if samples else None,
    )
    return RandomForest(joined)


@public
def grow(x: RandomForest, how_many: int, *, data: Data | tuple[Data, Vector] | None = None) -> RandomForest:
    """Add trees to a forest, by running its call again and combining the two.

    Parameters
    ----------
    x : RandomForest
    how_many : int
    data : DataFrame, optional
        The data of the fit, or its `(x, y)`, for a forest that was saved without them.

    Returns
    -------
    RandomForest
        A new forest with all the trees.

    Examples
    --------
    >>> grow(randomForest("mpg ~ .", data("mtcars"), ntree=20), 30).ntree
    50
    """
    state = forest_state(x, "grow")
    changes: dict[str, object] = {"ntree": as_count(how_many, "how_many", minimum=1)}
    if data is not None and state.spec.is_xy:
        changes |= dict(zip("xy", data if isinstance(data, tuple) else [data]))
    elif data is not None:
        changes["data"] = data
    if state.seed is not None and "random_state" in state.call.expressions:
        # The same state would give the same trees again.
        changes["random_state"] = state.seed + (state.n_trees << 64)
    return combine(x, state.call.changed(changes).run())
