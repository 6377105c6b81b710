"""Kernels need their numbers at aligned addresses, which numpy does not promise.

A field of packed records may lie anywhere, and so may an array that Dask or joblib has laid over the bytes it received.
"""

from typing import Any

import numpy as np

from rflex.hints import Values

_WIDEST_FIELD = 8


def aligned(array: np.ndarray) -> np.ndarray:
    """The array itself, or a copy if it is out of line."""
    # numpy calls packed records aligned wherever they start.
    is_aligned = array.ctypes.data % _WIDEST_FIELD == 0 if array.dtype.names else array.flags.aligned
    return array if is_aligned else array.copy(order="K")


def aligned_doubles(values: Values) -> np.ndarray:
    array = np.asarray(values, dtype=np.float64)
    return array if array.flags.aligned else array.copy(order="K")


def realigned(received: Any, seen: set[int] | None = None) -> Any:
    """What was just unpickled, with each array aligned. Lists, dicts and rflex's own objects are changed in place."""
    if isinstance(received, np.ndarray):
        return aligned(received)
    seen = set() if seen is None else seen
    module = type(received).__module__
    if module.startswith("rflex.language"):  # expressions hold no arrays, and may nest deeply
        return received
    if isinstance(received, tuple):
        items = [realigned(item, seen) for item in received]
        is_same = all(new is old for new, old in zip(items, received))
        return received if is_same else tuple.__new__(type(received), items)
    if id(received) in seen or not (isinstance(received, list | dict) or module.startswith("rflex.")):
        return received
    seen.add(id(received))
    if isinstance(received, list | dict):
        for key in received if isinstance(received, dict) else range(len(received)):
            received[key] = realigned(received[key], seen)
    else:
        for name in [*getattr(received, "__dict__", ()), *getattr(type(received), "__slots__", ())]:
            if (new := realigned(old := getattr(received, name, None), seen)) is not old:
                object.__setattr__(received, name, new)
    return received
