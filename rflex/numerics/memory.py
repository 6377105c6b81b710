"""Refuses sizes that cannot fit, before the system kills the process for them."""

import os
import sys

from rflex.numerics.container import container_bytes

SMALL_BYTES = 2**26


def _usable_bytes() -> float:
    if sys.platform == "win32":
        # Windows does not overcommit, so the allocation itself fails cleanly.
        return sys.maxsize
    import resource

    physical = min(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), container_bytes())
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return physical if limit == resource.RLIM_INFINITY else min(physical, limit)


def require_memory(n_bytes: int, cause: str) -> None:
    """Raise MemoryError if `n_bytes`, a Python integer, exceeds this machine. `cause` names the argument."""
    if n_bytes > SMALL_BYTES and n_bytes > (usable := _usable_bytes()):
        raise MemoryError(f"{cause} needs {n_bytes / 1e9:,.1f} GB of memory, and there are {usable / 1e9:,.1f} GB")
