import _thread
import contextlib
import gc
import os
import signal
import sys
import threading

import pytest
from hypothesis import settings

os.environ.setdefault("MPLBACKEND", "Agg")
os.environ.setdefault("RFLEX_TRACEBACK", "full")
# A shell starts background jobs with SIGINT ignored, and the tests of Ctrl-C would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def close_figures():
    yield
    if "matplotlib.pyplot" in sys.modules:
        sys.modules["matplotlib.pyplot"].close("all")


@pytest.fixture
def ctrl_c():
    """`with ctrl_c():` presses Ctrl-C soon after its block starts, and requires that this ends the block."""

    @contextlib.contextmanager
    def pressed():
        timer = threading.Timer(0.2, _thread.interrupt_main)
        # Python would swallow an interrupt that arrived in the garbage collector's callback, which hypothesis sets.
        gc.disable()
        try:
            with pytest.raises(KeyboardInterrupt):
                timer.start()
                yield
        finally:
            timer.cancel()
            gc.enable()

    return pressed


@pytest.fixture
def dask_client():
    from distributed import Client, LocalCluster

    options = {"host": "127.0.0.1", "scheduler_port": 0, "dashboard_address": None, "threads_per_worker": 1}
    scheduler = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    with (
        LocalCluster(n_workers=2, processes=True, scheduler_kwargs=scheduler, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client
