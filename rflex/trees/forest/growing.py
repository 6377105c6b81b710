"""Grows a forest in batches: in turn on R's stream, or on streams of their own in threads or on joblib's workers.

The batches depend on the data alone and are gathered in order, so the result is the same wherever they were grown.
"""

import itertools
import sys
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from rflex.base.random import borrowed_stream
from rflex.numerics.aligned import realigned
from rflex.numerics.kernels import load_kernel
from rflex.numerics.progress import Progress
from rflex.numerics.threads import parallel_map
from rflex.trees.forest.problem import Problem
from rflex.trees.forest.trees import Batch, Trees

BATCH_ROWS = 2**14
MOST_TREES_IN_A_BATCH = 64
MOST_BATCHES_IN_A_TASK = 16


class Harvest:
    """The sums over the trees so far. `after_batch` is told the numbers, from 0, of each batch's trees."""

    def __init__(self, problem: Problem, tally: Any, keeps_trees: bool, after_batch: Callable[[range], None]) -> None:
        n_rows, n_columns = problem.cells.shape
        self.tally = tally
        self.gains = np.zeros(n_columns)
        self.effects, self.squared_effects = np.zeros((2, n_columns, len(problem.class_weights) + 1))
        self.local_effects = np.zeros((n_columns, n_rows)) if problem.has_local_importance else None
        self.inbag = np.empty((len(tally.errors) * problem.keeps_inbag, n_rows), np.int32)
        self._parts: list[Trees] | None = [] if keeps_trees else None
        self._after_batch = after_batch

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

    def take_trees(self) -> Trees | None:
        parts, self._parts = self._parts, None
        return None if parts is None else Trees.joined(parts)


def grow_forest(
    problem: Problem,
    tally: Any,
    keeps_trees: bool,
    seed: int | None,
    n_jobs: int | None,
    trace: Callable[[range], None],
) -> Harvest:
    """Grow as many trees as the tally has room for. A `seed` of None means R's stream."""
    ntree = len(tally.errors)
    step = min(max(BATCH_ROWS // (len(problem.cells) + len(problem.test_cells)), 1), MOST_TREES_IN_A_BATCH)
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
        elif _has_joblib_workers():
            _grow_on_workers(problem, spans, seed, n_jobs, harvest)
        else:
            _grow_in_threads(problem, spans, seed, n_jobs, harvest)
    return harvest


def _new_grower(problem: Problem) -> Any:
    return load_kernel("rflex.trees.forest._grower").Grower(problem)


def _grow_in_threads(problem: Problem, spans: list[range], seed: int, n_jobs: int | None, harvest: Harvest) -> None:
    growers: dict[int, Any] = {}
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


def _has_joblib_workers() -> bool:
    """Whether the caller is inside `joblib.parallel_config` with a backend of other processes."""
    if (joblib := sys.modules.get("joblib")) is None:
        return False
    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    return not getattr(backend, "supports_sharedmem", False)


def grow_spans(spans: Sequence[range], seed: int, **fields: Any) -> list[Batch]:
    """A worker's task. The problem comes field by field, so that Dask sends each large array to a worker once."""
    grower = _new_grower(Problem(**realigned(fields)))
    return [grower.grow(span.start, len(span), None, seed, None) for span in spans]


def _grow_on_workers(problem: Problem, spans: list[range], seed: int, n_jobs: int | None, harvest: Harvest) -> None:
    import joblib

    backend, configured_jobs = joblib.parallel.get_active_backend()
    n_jobs = n_jobs or configured_jobs or -1
    step = min(max(len(spans) // (4 * joblib.effective_n_jobs(n_jobs)), 1), MOST_BATCHES_IN_A_TASK)
    tasks = (
        joblib.delayed(grow_spans)(spans[start : start + step], seed, **vars(problem))
        for start in range(0, len(spans), step)
    )
    results = joblib.Parallel(n_jobs, return_as="generator" if backend.supports_return_generator else "list")(tasks)
    for batch in itertools.chain.from_iterable(results):
        harvest.add(realigned(batch), seed)
