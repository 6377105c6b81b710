"""Runs work on the processes or the cluster that the caller chose with `joblib.parallel_config`."""

import itertools
import pickle
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np

from rflex.numerics.aligned import aligned

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Result = TypeVar("Result")

TASKS_FOR_A_WORKER = 4
MOST_ITEMS_IN_A_TASK = 16


def has_workers() -> bool:
    """Whether the caller is inside `joblib.parallel_config` with a backend of other processes."""
    if (joblib := sys.modules.get("joblib")) is None:
        return False
    backend, _ = joblib.parallel.get_active_backend(prefer="threads")
    return not getattr(backend, "supports_sharedmem", False)


def map_on_workers(
    task: Callable[..., list[Result]], items: Sequence[Item], shared: Mapping[str, object], n_jobs: int | None
) -> Iterator[Result]:
    """The result for each item, in order. `task(some_items, **shared)` gives those of some, and must be importable.

    Dask sends `shared` to each worker once. Arrays in tuples, lists and dicts arrive aligned.
    """
    import joblib

    backend, configured_jobs = joblib.parallel.get_active_backend()
    n_jobs = n_jobs or configured_jobs or -1
    step = min(max(len(items) // (TASKS_FOR_A_WORKER * joblib.effective_n_jobs(n_jobs)), 1), MOST_ITEMS_IN_A_TASK)
    sent = _kept_by_scheduler(backend.client, shared) if hasattr(backend, "client") else shared
    tasks = (joblib.delayed(_run)(task, items[start : start + step], sent) for start in range(0, len(items), step))
    results = joblib.Parallel(n_jobs, return_as="generator" if backend.supports_return_generator else "list")(tasks)
    return map(_realigned, itertools.chain.from_iterable(results))


def _kept_by_scheduler(client: "Client", shared: Mapping[str, object]) -> "Future":
    """joblib would scatter the arrays, and Dask cancels all that needs scattered data if its only worker dies."""
    import cloudpickle
    import dask

    with dask.config.set({"distributed.admin.large-graph-warning-threshold": sys.maxsize}):
        return client.submit(pickle.loads, cloudpickle.dumps(dict(shared)), pure=False)


def _run(task: Callable[..., list[Result]], items: Sequence[Item], shared: Mapping[str, object]) -> list[Result]:
    return task(_realigned(items), **_realigned(dict(shared)))


def _realigned(received: Any) -> Any:
    """Dask and joblib lay arrays over the bytes that they received, wherever those start."""
    if isinstance(received, np.ndarray):
        return aligned(received)
    if isinstance(received, tuple):
        return tuple.__new__(type(received), map(_realigned, received))
    if type(received) is dict:
        return {key: _realigned(value) for key, value in received.items()}
    return list(map(_realigned, received)) if type(received) is list else received
