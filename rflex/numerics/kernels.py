"""Picks the build of a kernel that suits this processor."""

import functools
import importlib
import importlib.util
import os
from types import ModuleType

from rflex.numerics._runtime import VECTOR_LEVEL

LEVELS = ("baseline", "avx2", "avx512")


@functools.cache
def load_kernel(name: str) -> ModuleType:
    """Import the widest build of a kernel module that runs here. RFLEX_VECTORS names a narrower limit."""
    limit = min(VECTOR_LEVEL, LEVELS.index(os.environ.get("RFLEX_VECTORS", LEVELS[-1])))
    builds = (f"{name}_{vectors}" for vectors in LEVELS[limit:0:-1])
    return importlib.import_module(next(filter(importlib.util.find_spec, builds), name))
