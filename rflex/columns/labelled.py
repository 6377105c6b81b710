"""Arguments with a value for each column or class, which a dict or a pandas object may label in another order."""

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from rflex.columns.column import level_label


def in_label_order(given: Any, labels: Iterable[object], name: str) -> Any:
    """The values for the `labels`. As in R they go by position if they have no labels, or none of these."""
    if isinstance(given, pd.DataFrame):
        rows, columns = (_positions(axis, labels, name) for axis in given.axes)
        return given.to_numpy()[rows][:, columns]
    if isinstance(given, Mapping | pd.Series):
        values = [value for _, value in given.items()]
        return [values[i] for i in _positions(given.keys(), labels, name)]
    return given


def _positions(keys: Iterable[object], labels: Iterable[object], name: str) -> list[int]:
    own, wanted = list(map(level_label, keys)), list(map(level_label, labels))
    position = {key: i for i, key in enumerate(own)}
    is_numbered = isinstance(keys, pd.RangeIndex) and (keys.start, keys.step) == (0, 1) and len(own) == len(wanted)
    if own == wanted or is_numbered or position.keys().isdisjoint(wanted):
        return list(range(len(own)))
    if missing := [label for label in wanted if label not in position]:
        raise ValueError(f"{name} has no value for {missing[0]!r}")
    return [position[label] for label in wanted]
