"""Lets a worker reuse the memory of its temporary arrays.

Dask starts workers with MALLOC_TRIM_THRESHOLD_ set, under which glibc gets every array of over 128 kB from the system
afresh. Sums over blocks of rows then take three times as long.
"""

import contextlib
import ctypes
import os
import platform
import threading
from collections.abc import Iterator

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_LEAST_MAPPED, _MOST_REUSED = 2**17, 2**25  # where glibc's own threshold starts, and how far it rises by default
_TRIM = os.environ.get("MALLOC_TRIM_THRESHOLD_", "")
_IS_SLOWED = _TRIM.isdigit() and "MALLOC_MMAP_THRESHOLD_" not in os.environ and platform.libc_ver()[0] == "glibc"
_users: set[int] = set()


def _set_thresholds(mapped: int, trimmed: int) -> None:
    mallopt = ctypes.CDLL(None).mallopt
    mallopt(_M_MMAP_THRESHOLD, mapped)
    mallopt(_M_TRIM_THRESHOLD, trimmed)


@contextlib.contextmanager
def reused_memory() -> Iterator[None]:
    """glibc's usual thresholds, until the last thread has left."""
    if not _IS_SLOWED:
        yield
        return
    _users.add(threading.get_ident())
    _set_thresholds(_MOST_REUSED, 2 * _MOST_REUSED)
    try:
        yield
    finally:
        _users.discard(threading.get_ident())
        if not _users:
            _set_thresholds(_LEAST_MAPPED, int(_TRIM))
