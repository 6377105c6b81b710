"""The one random stream that `set_seed` starts and every draw and fit shares."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from rflex.base._stream import RandomStream


class _SharedStream:
    def __init__(self) -> None:
        self.stream = RandomStream()
        self.seeded = False
        self.start_process()

    def start_process(self) -> None:
        # A forked child may inherit a lock that another thread held, and must not repeat its parent's unseeded draws.
        self.lock = threading.RLock()
        if not self.seeded:
            self.stream.seed(int.from_bytes(os.urandom(4)))


_shared = _SharedStream()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_shared.start_process)


@contextmanager
def borrowed_stream() -> Iterator[RandomStream]:
    """Lend R's stream to this thread alone. If the block raises, the stream goes back to where it was."""
    with _shared.lock:
        before = _shared.stream.copy()
        try:
            yield _shared.stream
        except BaseException:
            _shared.stream.assign(before)
            raise


def is_seeded() -> bool:
    """Whether `set_seed` has started the stream."""
    return _shared.seeded


def set_seed(seed: int) -> None:
    """Start R's random stream."""
    with borrowed_stream() as stream:
        stream.seed(seed)
        _shared.seeded = True
