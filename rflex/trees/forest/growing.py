"""Grows a forest in batches: in turn on R's stream, or on streams of their own in threads or on joblib's workers.

The batches depend on the data alone and are gathered in order, so the result is the same wherever they were grown.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.base.random import borrowed_stream
from rflex.numerics.kernels import load_kernel
from rflex.numerics.progress import Progress
from rflex.numerics.threads import parallel_map
from rflex.numerics.workers import has_workers, map_on_workers
from rflex.trees.forest.problem import Problem
from rflex.trees.forest.trees import Batch, Trees

if TYPE_CHECKING:
    from rflex.trees.forest._grower import Grower
    from rflex.trees.forest._tally import Tally

BATCH_ROWS = 2**14
MOST_TREES_IN_A_BATCH = 64
BATCH_ROWS_IN_TURN = 2**18


class Harvest:
    """The sums over the trees so far. `after_batch` is told the numbers, from 0, of each batch's trees."""

    def __init__(self, problem: Problem, tally: Tally, keeps_trees: bool, after_batch: Callable[[range], None]) -> None:
        n_rows, n_columns = problem.cells.shape
        self.tally = tally
        self.gains = np.zeros(n_columns)
        self.effects, self.squared_effects = np.zeros((2, n_columns, len(problem.class_weights) + 1))
        self.local_effects = np.zeros((n_columns, n_rows)) if problem.has_local_importance else None
        self.inbag = np.empty((len(tally.errors) * problem.keeps_inbag, n_rows), np.int32)
        self._parts: list[Trees] | None = [] if keeps_trees else None
        self._after_batch = after_batch
        self._centre = problem.centre if problem.is_regression else None

    def add(self, batch: Batch, seed: int | None) -> None:
        if seed is not None:
            self.tally.add_trees(batch.predictions, seed)
        numbers = range(self.tally.n_trees - len(batch.trees), self.tally.n_trees)
        self.gains += batch.gains
        if len(batch.effects):
            self.effects += batch.effects.sum(axis=0)
            self.squared_effects += np.square(batch.effects).sum(axis=0)
        if self.local_effects is not None and batch.local_effects is not None:
            self.local_effects += batch.local_effects
        self.inbag[numbers.start : numbers.stop] = batch.inbag
        if self._parts is not None:
            self._parts.append(batch.trees)
        self._after_batch(numbers)

    def importance(self, has_shuffles: bool) -> tuple[np.ndarray, np.ndarray | None]:
        """The mean effects of shuffling and the mean gains, and the standard errors of the former."""
        n_trees = self.tally.n_trees
        gains = (self.gains / n_trees)[:, None]
        if not has_shuffles:
            return gains, None
        means = self.effects / n_trees
        return np.hstack([means, gains]), np.sqrt(np.maximum(self.squared_effects / n_trees - means**2, 0) / n_trees)

    def take_trees(self) -> Trees | None:
        """The trees, in the units of the response."""
        parts, self._parts = self._parts, None
        if parts is None:
            return None
        trees = Trees.joined(parts)
        if self._centre is not None:
            np.add(trees.values, self._centre, out=trees.values)
        return trees


def grow_forest(
    problem: Problem,
    tally: Tally,
    keeps_trees: bool,
    seed: int | None,
    n_jobs: int | None,
    trace: Callable[[range], None],
) -> Harvest:
    """Grow as many trees as the tally has room for. A `seed` of None means R's stream."""
    ntree = len(tally.errors)
    step = _batch_size(problem, seed is None)
    spans = [range(first, min(first + step, ntree)) for first in range(0, ntree, step)]
    with Progress(ntree, "randomForest", unit="tree") as progress:

        def after_batch(numbers: range) -> None:
            trace(numbers)
            progress.advance(len(numbers))

        harvest = Harvest(problem, tally, keeps_trees, after_batch)
        if seed is None:
            grower = _new_grower(problem)
            with borrowed_stream() as stream:
                for span in spans:
                    harvest.add(grower.grow(span.start, len(span), stream, 0, tally), None)
        elif has_workers():
            for batch in map_on_workers(_grow_spans, spans, {"seed": seed, **vars(problem)}, n_jobs):
                harvest.add(batch, seed)
        else:
            _grow_in_threads(problem, spans, seed, n_jobs, harvest)
    return harvest


def _batch_size(problem: Problem, in_turn: bool) -> int:
    """Small enough to share among threads. Trees that grow in turn need batches only to report their progress."""
    n_rows = len(problem.cells) + len(problem.test_cells)
    if in_turn:
        n_effects = len(problem.ranks) * (len(problem.class_weights) + 1)
        return max(BATCH_ROWS_IN_TURN // max(n_rows, n_effects), 1)
    return min(max(BATCH_ROWS // n_rows, 1), MOST_TREES_IN_A_BATCH)


def _new_grower(problem: Problem) -> Grower:
    return load_kernel("rflex.trees.forest._grower").Grower(problem)


def _grow_in_threads(problem: Problem, spans: list[range], seed: int, n_jobs: int | None, harvest: Harvest) -> None:
    growers: dict[int, Grower] = {}
    waiting: dict[int, Batch] = {}
    lock = threading.Lock()

    def grow(span: range) -> None:
        if (thread := threading.get_ident()) not in growers:
            growers[thread] = _new_grower(problem)
        waiting[span.start] = growers[thread].grow(span.start, len(span), None, seed, None)
        with lock:
            while harvest.tally.n_trees in waiting:
                harvest.add(waiting.pop(harvest.tally.n_trees), seed)

    parallel_map(grow, spans, n_jobs)


def _grow_spans(spans: Sequence[range], seed: int, **fields: Any) -> list[Batch]:
    """A worker's task. The problem comes field by field, so that each large array is sent once."""
    grower = _new_grower(Problem(**fields))
    return [grower.grow(span.start, len(span), None, seed, None) for span in spans]
