"""Joins what was summed over separate blocks of rows."""

from typing import Any, TypeVar

Total = TypeVar("Total")


def add(first: Total, second: Total) -> Total:
    """The sum. Tuples and lists are added item by item and dicts by key, and None stands for a block without rows."""
    return _added(first, second)


def _added(first: Any, second: Any) -> Any:
    if first is None or second is None:
        return second if first is None else first
    if isinstance(first, tuple):
        return tuple.__new__(type(first), map(_added, first, second))
    if isinstance(first, list):
        return list(map(_added, first, second))
    if isinstance(first, dict):
        return {key: _added(first.get(key), second.get(key)) for key in first | second}
    return first + second
