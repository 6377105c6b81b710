import math
import sys

import pytest

from rflex.numerics import container
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import thread_count


@pytest.fixture
def limit(tmp_path, monkeypatch):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            (tmp_path / name).write_text(f"{text}\n")
        container.container_cores.cache_clear()

    monkeypatch.setattr(container, "CONTROL_GROUP", tmp_path)
    yield write
    container.container_cores.cache_clear()


@pytest.mark.skipif(sys.platform == "win32", reason="memory is not checked on Windows")
@pytest.mark.parametrize(
    "files",
    [
        {"cpu.max": "50000 100000", "memory.max": 10**8},
        {"cpu/cpu.cfs_quota_us": 50000, "cpu/cpu.cfs_period_us": 100000, "memory/memory.limit_in_bytes": 10**8},
    ],
)
def test_a_containers_limits_bind(limit, files):
    limit(files)
    assert thread_count() == thread_count(8) == 1
    with pytest.raises(MemoryError, match="there are 0.1 GB"):
        require_memory(2 * 10**8, "ntree")


def test_a_container_may_set_no_limits(limit):
    limit({"cpu.max": "max 100000", "memory.max": "max", "cpu/cpu.cfs_quota_us": -1, "cpu/cpu.cfs_period_us": 100000})
    assert container.container_cores() == container.container_bytes() == math.inf
