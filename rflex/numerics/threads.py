"""The one thread pool, for kernels that release the GIL."""

import functools
import os
from collections.abc import Callable, Iterable
from concurrent import futures
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from rflex.language.arguments import as_count
from rflex.numerics._runtime import this_thread

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None = None) -> int:
    """The threads that `n_jobs` asks for: all cores for None or -1, all but one for -2, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    if n_jobs is None:
        return cores
    wanted = as_count(n_jobs, "n_jobs", minimum=None)
    if wanted == 0:
        raise ValueError("n_jobs must be a positive number of threads, or -1 or None for all cores; got 0")
    return min(wanted, cores) if wanted > 0 else max(1, cores + 1 + wanted)


@functools.cache
def _pool() -> "futures.ThreadPoolExecutor":
    return futures.ThreadPoolExecutor(os.cpu_count(), thread_name_prefix="rflex")


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.cache_clear)


def parallel_map(task: Callable[[Item], Result], items: Iterable[Item], n_jobs: int | None = None) -> list[Result]:
    """`[task(item) for item in items]`, with each thread taking the next item when it is free.

    The caller works too, so nested calls cannot deadlock. After an exception or Ctrl-C, running kernels stop at their
    next `check_interrupt`, and the first exception is raised once they all have.
    """
    work = list(items)
    threads = min(len(work), thread_count(n_jobs))
    if threads <= 1:
        return [task(item) for item in work]
    results: list[Any] = [None] * len(work)
    positions = iter(range(len(work)))
    failures: list[BaseException] = []

    def drain() -> None:
        try:
            for position in positions:
                if failures:
                    return
                results[position] = task(work[position])
        except BaseException as error:
            failures.append(error)

    def assist() -> None:
        this_thread.failures = failures
        drain()
        this_thread.failures = None

    assistants = [_pool().submit(assist) for _ in range(threads - 1)]
    drain()
    for assistant in assistants:
        while not (assistant.cancel() or assistant.done()):
            try:
                assistant.result()
            except KeyboardInterrupt as interrupt:
                failures.insert(0, interrupt)
    if failures:
        raise failures[0]
    return results


def row_blocks(n_rows: int, block_rows: int) -> list[slice]:
    """Consecutive slices of at most `block_rows` rows."""
    return [slice(start, min(start + block_rows, n_rows)) for start in range(0, n_rows, block_rows)]


@functools.cache
def _blas_controller() -> Any:
    import scipy.linalg  # noqa: F401  (its BLAS is not numpy's, and only loaded libraries are found)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


def single_threaded_blas() -> AbstractContextManager[Any]:
    """Keep BLAS on the calling thread, where its own threads would cost more than they save or fight the pool's."""
    return _blas_controller().limit(limits=1)
