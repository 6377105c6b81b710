"""The limit on BLAS's threads holds while any thread wants it, and no longer."""

import os
import threading

import pytest
import scipy.linalg  # noqa: F401
from threadpoolctl import threadpool_info, threadpool_limits

from rflex.numerics.threads import single_threaded_blas


def counts():
    return {library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2, "blas"):
        if counts() != {2}:
            pytest.skip("BLAS has no threads to limit")
        yield


@pytest.fixture
def holder():
    """Another thread, which once started stays inside the limit until it is let go."""
    inside, leave, seen = threading.Event(), threading.Event(), []

    def hold():
        with single_threaded_blas():
            inside.set()
            leave.wait(30)
            seen.append(counts())

    def start():
        thread.start()
        assert inside.wait(30)

    def finish():
        leave.set()
        thread.join()
        return seen

    thread = threading.Thread(target=hold)
    yield start, finish
    leave.set()


def test_the_first_to_enter_may_be_the_first_to_leave(holder):
    start, finish = holder
    with single_threaded_blas():
        start()
    assert finish() == [{1}]
    assert counts() == {2}


def test_a_thread_that_leaves_does_not_lift_the_limit_of_another(holder):
    start, finish = holder
    start()
    with single_threaded_blas():
        assert finish() == [{1}]
        assert counts() == {1}
    assert counts() == {2}


def test_an_error_lifts_nested_limits():
    with pytest.raises(KeyboardInterrupt), single_threaded_blas(), single_threaded_blas():
        raise KeyboardInterrupt
    assert counts() == {2}


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_child_does_not_inherit_the_limit(holder):
    start, finish = holder
    start()
    if not (child := os.fork()):
        os._exit(int(counts() != {2}))
    finish()
    assert os.waitpid(child, 0)[1] == 0
