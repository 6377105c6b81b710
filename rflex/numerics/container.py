"""The limits that a Linux container sets on this process. The system's own counts are of the whole machine."""

import functools
import math
from pathlib import Path

CONTROL_GROUP = Path("/sys/fs/cgroup")


def _limits(*names: str) -> list[int]:
    """The numbers in the group's files. No limit is "max" or -1, and gives none."""
    try:
        words = [word for name in names for word in (CONTROL_GROUP / name).read_text(encoding="ascii").split()]
    except OSError:
        return []
    return list(map(int, words)) if all(map(str.isdigit, words)) else []


@functools.cache
def container_cores() -> float:
    quota = _limits("cpu.max") or _limits("cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us")
    return math.ceil(quota[0] / quota[1]) if quota else math.inf


def container_bytes() -> float:
    return min(_limits("memory.max") or _limits("memory/memory.limit_in_bytes"), default=math.inf)
