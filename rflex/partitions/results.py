"""Values for each row as lazy Dask collections, each partition of which comes from the code for rows in memory."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Protocol, TypeAlias

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta

from rflex.arguments import warn
from rflex.base.random import seeded_stream
from rflex.columns.rows import Rows
from rflex.design.frame import ModelFrame
from rflex.design.unseen import unseen_are_chosen, unseen_are_missing
from rflex.formatting.named_list import NamedList
from rflex.partitions.frame import SpreadFrame
from rflex.partitions.passes import Parcel, in_partition, shared
from rflex.partitions.reader import Reader

Labelled: TypeAlias = pd.Series | pd.DataFrame
_GUEST_ROWS = 32


class Predicting(Protocol):
    def predict(self, newdata: object, /, *args: object, **kwargs: object) -> object: ...


def lazy_prediction(
    model: Predicting, newdata: dd.DataFrame | dd.Series, args: Sequence[object], options: dict[str, object]
) -> object:
    """Predicting for no rows checks the arguments and the columns at once, and shows the shape of the result."""
    if unseen_are_chosen():
        options = options | {"unseen": "missing" if unseen_are_missing() else "error"}
    predict = partial(_predicted, model, args, options)
    return _lazy(newdata, predict, predict(make_meta(newdata)))


def _predicted(model: Predicting, args: Sequence[object], options: Mapping[str, object], table: Labelled) -> object:
    found = model.predict(table, *args, **options)
    if not isinstance(found, Mapping):
        return found
    # The smoothers give plain vectors.
    is_vector = {key: isinstance(value, np.ndarray) and value.shape == (len(table),) for key, value in found.items()}
    return {key: pd.Series(value, table.index) if is_vector[key] else value for key, value in found.items()}


def lazy_member(
    frame: SpreadFrame,
    face: Callable[..., object],
    on_rows: Callable[[ModelFrame], object],
    name: str,
    args: Sequence[object],
    options: Mapping[str, object],
) -> object:
    """A component or a method of a model, on the rows that it was fitted to."""

    def member(rows: ModelFrame) -> object:
        model = face(on_rows(rows))
        found = getattr(model, name)
        return found if isinstance(getattr(type(model), name), property) else found(*args, **options)

    guests = frame.some.take(slice(_GUEST_ROWS))
    return _lazy(frame.table, partial(_on_own_rows, frame.reader, member, guests), member(guests))


def _on_own_rows(
    reader: Reader, member: Callable[[ModelFrame], object], guests: ModelFrame, table: pd.DataFrame
) -> object:
    frame = reader.frame(table)
    if frame.n_rows:
        return member(frame)
    # A model needs some rows, and beside the guests it shows what it gives for those that were left out.
    own = frame.rows
    kept = np.arange(guests.n_rows + len(own.selected)) < guests.n_rows
    found = member(replace(guests, rows=Rows(pd.RangeIndex(-guests.n_rows, len(own.selected)), kept, own.pads)))

    def without_guests(value: object) -> object:
        if not isinstance(value, Labelled):
            return value
        return (padded := value[value.index >= 0]).set_axis(own.selected[padded.index])

    return (
        {key: without_guests(part) for key, part in found.items()}
        if isinstance(found, Mapping)
        else without_guests(found)
    )


def _lazy(table: dd.DataFrame | dd.Series, compute: Callable[[Labelled], object], example: object) -> object:
    """The structure of `example`, with a lazy collection for each of its parts that has a value for each row."""
    job, index = shared(compute), make_meta(table).index

    def part(value: object, key: str | None) -> object:
        # A table with a column for each row, such as proximities, has no columns here.
        if isinstance(value, Labelled) and value.shape[1:] != (0,):
            blank = _plain(value).iloc[:0].set_axis(index)
            return table.map_partitions(_partition_values, job, key, shared(blank), meta=blank, enforce_metadata=False)
        if getattr(value, "ndim", 0):
            raise TypeError(
                "this result is not a vector or a table with a row for each row of the data, so it cannot be lazy; "
                "ask for less at a time, or collect the rows with .compute()"
            )
        return value

    if isinstance(example, Mapping):
        return NamedList({key: part(value, key) for key, value in example.items()})
    return part(example, None)


def _plain(value: Labelled) -> Labelled:
    return pd.Series(value) if value.ndim == 1 else pd.DataFrame(value)


def _partition_values(
    table: Labelled,
    job: Parcel,
    key: str | None,
    blank: Parcel[Labelled],
    partition_info: Mapping[str, int] | None = None,
) -> Labelled:
    number, empty = partition_info["number"] if partition_info else 0, blank.value
    if not len(table):
        return empty
    # Ties between classes are broken at random, and a partition that is computed again must break them alike.
    has_classes = isinstance(getattr(empty, "dtype", None), pd.CategoricalDtype)
    with in_partition(number) as messages, seeded_stream(number) if has_classes else contextlib.nullcontext():
        found = job.value(table)
    for message in messages:
        warn(message)
    return _plain(found if key is None else found[key])
