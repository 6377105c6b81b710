"""The one thread pool, for kernels that release the GIL."""

import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent import futures
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

from rflex.arguments import as_count
from rflex.numerics._runtime import this_thread
from rflex.numerics.container import container_cores

if TYPE_CHECKING:
    from threadpoolctl import LibController

Item = TypeVar("Item")
Result = TypeVar("Result")


def thread_count(n_jobs: int | None = None) -> int:
    """The threads that `n_jobs` asks for: all cores for None or -1, all but one for -2, and so on."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    cores = int(min(cores, container_cores()))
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


class _BlasLimit:
    """Counts the callers that want one BLAS thread. The first sets the process's limit, and the last lifts it."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.holders: set[object] = set()
        self.earlier: list[tuple[LibController, int]] = []

    def release(self, holder: object) -> None:
        with self.lock:
            self.holders.discard(holder)
            if not self.holders:
                _restore(self.earlier)

    def reset_in_child(self) -> None:
        _restore(self.earlier)
        self.lock, self.holders = threading.Lock(), set()


_limit = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_limit.reset_in_child)


def _set_threads(library: "LibController", count: int) -> None:
    # Later versions of threadpoolctl ignore all threads but the first to call, which need not be the last to leave.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


def _lower(libraries: list["LibController"], earlier: list[tuple["LibController", int]]) -> None:
    for library in libraries:
        if (count := library.get_num_threads() or 1) > 1:
            earlier.append((library, count))
            _set_threads(library, 1)


def _restore(earlier: list[tuple["LibController", int]]) -> None:
    while earlier:
        _set_threads(*earlier.pop())


def _is_shared(library: "LibController") -> bool:
    """Whether one thread's limit binds the others, which depends on the library and on threadpoolctl's version."""
    count = library.get_num_threads() or 1
    trial = 1 if count > 1 else 2
    seen: list[int | None] = []
    reader = threading.Thread(target=lambda: seen.append(library.get_num_threads()))
    try:
        _set_threads(library, trial)
        reader.start()
        reader.join()
    finally:
        _set_threads(library, count)
    return seen == [trial]


@functools.cache
def _blas_libraries() -> tuple[list["LibController"], list["LibController"]]:
    """Those with one limit for the process, and those with one for each thread."""
    import scipy.linalg  # noqa: F401  (its BLAS is not numpy's, and only loaded libraries are found)
    from threadpoolctl import ThreadpoolController

    libraries = ThreadpoolController().select(user_api="blas").lib_controllers
    shared = [library for library in libraries if _is_shared(library)]
    return shared, [library for library in libraries if library not in shared]


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Keep BLAS on the calling thread, where its own threads would cost more than they save or fight the pool's."""
    holder = object()
    earlier: list[tuple[LibController, int]] = []
    try:
        with _limit.lock:
            shared, own = _blas_libraries()
            if not _limit.holders:
                _lower(shared, _limit.earlier)
            _limit.holders.add(holder)
        _lower(own, earlier)
        yield
    finally:
        _restore(earlier)
        _limit.release(holder)
