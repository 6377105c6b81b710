"""One pass over the partitions of a Dask frame, on whichever scheduler Dask has been given."""

import contextlib
import functools
import pickle
import re
import uuid
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, TypeVar

import cloudpickle
import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.delayed import Delayed, delayed

from rflex.arguments import held_warnings, warn
from rflex.numerics.merging import add
from rflex.numerics.progress import Progress
from rflex.numerics.threads import single_threaded_blas
from rflex.partitions.allocator import reused_memory

Value = TypeVar("Value")
Notes = dict[str, str]  # warnings, each under its text less the numbers, which vary among partitions

_FAN_IN = 8
# Partitions are kept between passes if they take no more than this share of the workers' memory.
_KEPT_SHARE = 0.25
_KEPT_LOCALLY = 2**29  # bytes, without a cluster


class Parcel(Generic[Value]):
    """A value that travels as plain bytes, so that Dask does not look inside it and its arrays arrive aligned."""

    def __init__(self, value: Value) -> None:
        self.value = value

    def __getstate__(self) -> dict[str, bytes]:
        return {"packed": vars(self).get("packed") or cloudpickle.dumps(self.value, protocol=4)}

    @functools.cached_property
    def value(self) -> Value:
        return pickle.loads(vars(self)["packed"])


def shared(value: object) -> Delayed:
    """One node of the graph, which each worker fetches once. Unlike scattered data, it outlives a worker."""
    return delayed(Parcel(value), name=f"model-{uuid.uuid4().hex}", traverse=False)


@contextlib.contextmanager
def in_partition(number: int) -> Iterator[list[str]]:
    """Say where an error arose, and collect the warnings."""
    try:
        with held_warnings() as messages, reused_memory():
            yield messages
    except (ValueError, TypeError, NotImplementedError) as error:
        error.args = (f"{error} (in partition {number} of the Dask frame)",)
        raise


class Partitions:
    """The partitions of a frame, in order. `label` names the progress bar, and `warned` what has been said before."""

    def __init__(self, table: dd.DataFrame, label: str, warned: set[str]) -> None:
        self.label, self.warned = label, warned
        # Dask would join partitions of which few columns are read, and errors would name the wrong one.
        with dask.config.set({"optimization.tune.active": False}):
            self.parts: list[Delayed] = table.to_delayed()

    def total(
        self,
        task: Callable[[pd.DataFrame, int], Value],
        merge: Callable[[Value, Value], Value] = add,
    ) -> Value:
        """The results of `task(partition, its number)`, merged on the workers in a fixed order."""
        job = shared((task, merge))
        leaves = level = [delayed(_partition_sums)(job, part, number) for number, part in enumerate(self.parts)]
        while len(level) > 1:
            level = [delayed(_merge)(job, *level[first : first + _FAN_IN]) for first in range(0, len(level), _FAN_IN)]
        with Progress(len(leaves), self.label, unit="partition") as progress:
            result, notes = _computed(level[0], leaves, progress).value
        for key, message in notes.items():
            if key not in self.warned:
                self.warned.add(key)
                warn(message)
        return result

    def keep_if_small(self, n_bytes: int) -> None:
        """Spare the later passes their reading. Dask computes again what a lost worker held."""
        room: float = _KEPT_LOCALLY
        if client := _client():
            limits = client.run(lambda dask_worker: dask_worker.memory_manager.memory_limit or 0, on_error="ignore")
            room = _KEPT_SHARE * sum(limits.values())
        if n_bytes <= room:
            self.parts = list(dask.persist(*self.parts))


def _partition_sums(job: Parcel, partition: pd.DataFrame, number: int) -> Parcel:
    with in_partition(number) as messages, np.errstate(all="ignore"), single_threaded_blas():
        result = job.value[0](partition, number)
    return Parcel((result, {re.sub(r"[\d.]+( rows?)?", "", text): _placed(text, number) for text in messages}))


def _placed(message: str, number: int) -> str:
    return f"{message} (in partition {number} of the Dask frame, and perhaps in others)"


def _merge(job: Parcel, *parcels: Parcel) -> Parcel:
    results, notes = zip(*(parcel.value for parcel in parcels))
    earliest: Notes = {key: message for some in reversed(notes) for key, message in some.items()}
    return Parcel((functools.reduce(job.value[1], results), earliest))


def _client() -> "dask.distributed.Client | None":
    return getattr(dask.base.get_scheduler(), "__self__", None)


def _computed(root: Delayed, leaves: Sequence[Delayed], progress: Progress) -> Parcel:
    client = _client()
    if client is None:
        keys = {leaf.key for leaf in leaves}
        # The fourth callback runs after each task.
        return root.compute(callbacks=[(None, None, None, lambda key, *_: progress.advance(key in keys), None)])
    from dask.distributed import as_completed

    # A future of a leaf itself would keep its result in memory.
    result, *marks = client.compute([root, *(delayed(bool)(leaf) for leaf in leaves)])
    try:
        for mark in as_completed(marks, loop=client.loop):
            if mark.status == "error":
                mark.result()
            progress.advance()
        return result.result()
    finally:
        for future in result, *marks:
            future.release()
