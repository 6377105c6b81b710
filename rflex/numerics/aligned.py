"""Kernels need their numbers at aligned addresses, which numpy does not promise.

A field of packed records may lie anywhere, and so may an array that Dask or joblib has laid over the bytes it received.
"""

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
