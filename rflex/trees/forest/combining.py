"""`combine` and `grow`: forests made of the trees of several."""

import contextlib
import copy
import dataclasses
from collections.abc import Sequence
from typing import Any

import numpy as np

from rflex.arguments import as_count, public
from rflex.base._choice import largest_columns
from rflex.base._stream import RandomStream
from rflex.base.random import borrowed_stream
from rflex.trees.forest.model import RandomForest, as_forest
from rflex.trees.forest.outcome import Outcome
from rflex.trees.forest.trees import Trees


def _average(parts: Sequence[np.ndarray | None], sizes: Sequence[int]) -> Any:
    """Weighted by the numbers of trees; None unless every forest has the part."""
    weighted = [part * size for part, size in zip(parts, sizes) if part is not None]
    return sum(weighted) / sum(sizes) if len(weighted) == len(parts) else None


def _check_alike(first: RandomForest, other: RandomForest) -> None:
    def kinds(model: RandomForest) -> list[Any]:
        types = (model.spec.types[variable.expr] for variable in model.spec.predictors)
        return [(kind.kind, kind.levels, kind.ordered) for kind in types]

    if (first.type, first._response.levels) != (other.type, other._response.levels):
        raise ValueError("the forests to combine must be of one type, with the same classes")
    if first._predictors.names != other._predictors.names or kinds(first) != kinds(other):
        raise ValueError(
            "the forests to combine must have the same predictors, in the same order and of the same levels"
        )
    if (first._trees is None) != (other._trees is None):
        raise ValueError("either all of the forests to combine or none must have been fitted with keep_forest=True")


def _pooled(means: Sequence[np.ndarray], counts: Sequence[np.ndarray]) -> np.ndarray:
    """The mean over all the trees, from each forest's mean over `counts` of its own. It is NaN without any."""
    total = sum(counts)
    sums = sum(np.where(count > 0, mean, 0) * count for mean, count in zip(means, counts))
    return sums / np.where(total > 0, total, np.nan)


def _same_rows(one: Outcome, other: Outcome) -> bool:
    if one.truth is None or other.truth is None:
        return len(one.times) == len(other.times)
    return np.array_equal(one.truth, other.truth)


def _pool_proximities(joined: Outcome, parts: Sequence[Outcome], sizes: Sequence[int]) -> None:
    marks = [part.proximity_trees for part in parts if part.proximity_trees is not None]
    if len(marks) < len(parts):
        joined.proximity, joined.proximity_trees = _average([part.proximity for part in parts], sizes), None
        return
    shared, total = np.zeros((2, len(joined.times), len(joined.times)))
    for part, own in zip(parts, marks):
        counts = own.astype(np.float64) @ own.T
        shared += counts * part.proximity
        total += counts
    joined.proximity, joined.proximity_trees = shared / np.maximum(total, 1), np.hstack(marks)
    np.fill_diagonal(joined.proximity, 1)


def _combined_outcome(
    parts: Sequence[Outcome], sizes: Sequence[int], cutoff: np.ndarray, is_test: bool, stream: RandomStream
) -> Outcome:
    """Each tree that predicted a row has the same say in it."""
    times = [part.times for part in parts]
    joined = dataclasses.replace(parts[0], errors=None, times=np.sum(times, axis=0))
    _pool_proximities(joined, parts, sizes)
    if parts[0].votes is None:
        joined.predicted = _pooled([part.predicted for part in parts], times)
        return joined
    held = [np.nan_to_num(np.asarray(part.votes)) for part in parts]
    counts = np.sum([np.rint(v * p.times[:, None]) if p.has_shares else v for v, p in zip(held, parts)], axis=0)
    joined.has_shares &= not is_test
    joined.votes = counts / np.where(joined.times > 0, joined.times, np.nan)[:, None] if joined.has_shares else counts
    # R draws for the ties in this other sum. Doing so too keeps the stream in step, and settles most real ties.
    drawn = largest_columns(np.sum([v * size for v, size in zip(held, sizes)] if is_test else held, axis=0), stream)
    scores = counts / cutoff
    is_leader = scores[np.arange(len(scores)), drawn] == scores.max(axis=1)
    joined.predicted = np.where(joined.times > 0, np.where(is_leader, drawn, scores.argmax(axis=1)), -1).astype(
        np.int32
    )
    return joined


@public
def combine(*forests: RandomForest) -> RandomForest:
    """One forest with the trees of several that were fitted to the same rows.

    The first gives the call and the settings. A row's out-of-bag results are those of all the trees that left it out.
    Errors and the confusion matrix are dropped, as in R.

    Parameters
    ----------
    *forests : RandomForest

    Examples
    --------
    >>> parts = [randomForest("mpg ~ .", data("mtcars"), ntree=20, random_state=k) for k in range(3)]
    >>> combine(*parts).ntree
    60
    """
    if not forests:
        raise TypeError("combine() needs at least one forest")
    first = as_forest(forests[0], "combine")
    for other in forests[1:]:
        _check_alike(first, as_forest(other, "combine"))
        if len(other._oob.times) != len(first._oob.times):
            raise ValueError(
                f"the forests to combine were fitted to {len(first._oob.times)} and {len(other._oob.times)} rows, "
                "so their out-of-bag results cannot be joined"
            )
        if not _same_rows(first._oob, other._oob):
            raise ValueError(
                "the forests to combine were fitted to different responses, or to rows in another order, "
                "so their out-of-bag results cannot be joined"
            )
    sizes = [forest.ntree for forest in forests]
    joined = copy.copy(first)
    joined.ntree = sum(sizes)
    if first._trees is not None:
        joined._trees = Trees.joined([forest.kept_trees() for forest in forests])
    samples = [forest._inbag for forest in forests if forest._inbag is not None]
    joined._inbag = np.hstack(samples) if len(samples) == len(forests) else None
    variances = _average([None if f._importance_sd is None else f._importance_sd**2 for f in forests], sizes)
    joined._importance_sd = None if variances is None else np.sqrt(variances)
    joined._importance = _average([f._importance[:, -1 if variances is None else 0 :] for f in forests], sizes)
    local = [forest._local_importance for forest in forests if forest._local_importance is not None]
    joined._local_importance = _pooled(local, [f._oob.times for f in forests]) if len(local) == len(forests) else None
    tests = [forest._test for forest in forests if forest._test is not None]
    has_tests = len(tests) == len(forests) and all(_same_rows(tests[0], test) for test in tests)
    on_r_stream = first._seed is None and first.type != "regression"
    with borrowed_stream() if on_r_stream else contextlib.nullcontext(RandomStream(first._seed or 0)) as stream:
        joined._oob = _combined_outcome([forest._oob for forest in forests], sizes, first._cutoff, False, stream)
        joined._test = _combined_outcome(tests, sizes, first._cutoff, True, stream) if has_tests else None
    return joined


@public
def grow(x: RandomForest, how_many: int, *, data: Any = None) -> RandomForest:
    """Add trees to a forest, by running its call again and combining the two.

    Parameters
    ----------
    x : RandomForest
    how_many : int
    data : DataFrame, optional
        The data of the fit, or its `(x, y)`, for a forest that was saved without them.

    Examples
    --------
    >>> grow(randomForest("mpg ~ .", data("mtcars"), ntree=20), 30).ntree
    50
    """
    model = as_forest(x, "grow")
    changes: dict[str, Any] = {"ntree": as_count(how_many, "how_many", minimum=1)}
    if data is not None and model.spec.is_xy:
        changes |= dict(zip("xy", data if isinstance(data, tuple) else [data]))
    elif data is not None:
        changes["data"] = data
    if model._seed is not None and "random_state" in model.call.expressions:
        # The same state would give the same trees again.
        changes["random_state"] = model._seed + (model.ntree << 64)
    return combine(model, model.call.changed(changes).run())
