"""Threads that share jobs of a few microseconds, too short for the pool to hand out.

The leader can do any job alone, and waits only for items that a helper has begun. A thread that waits tries its lock a
bounded number of times, and then sleeps. If that happens within a job, the other thread has lost its core, and the
leader works alone for a while: twice as long each time, while the machine stays busy.
"""

from cpython.pythread cimport PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock, PyThread_type_lock

from rflex.numerics._runtime cimport check_interrupt

import threading

from rflex.numerics.threads import parallel_map


cdef extern from "pythread.h" nogil:
    int acquire "PyThread_acquire_lock_timed" (PyThread_type_lock lock, long long microseconds, int interruptible)


cdef enum:
    NAP = 50000  # microseconds
    FOREVER = -1
    LEAST_REST = 50  # jobs
    MOST_REST = 5000


cdef PyThread_type_lock held_lock() except NULL:
    cdef PyThread_type_lock lock = PyThread_allocate_lock()
    if lock == NULL:
        raise MemoryError
    acquire(lock, 0, False)
    return lock


cdef bint spin_for(PyThread_type_lock lock, Py_ssize_t patience) noexcept nogil:
    cdef Py_ssize_t _
    for _ in range(patience):
        if acquire(lock, 0, False):
            return True
    return False


cdef bint wait_for(PyThread_type_lock lock, Py_ssize_t patience) noexcept nogil:
    """Take a lock, and return whether that needed sleep."""
    return not spin_for(lock, patience) and acquire(lock, FOREVER, False)


cdef class Crew:
    """`patience` is the number of tries of a lock, which should outlast any item."""

    def __init__(self, int n_hands, Py_ssize_t patience):
        cdef int hand
        self.n_hands, self.patience = min(n_hands, MOST_HANDS), patience
        self.claiming = held_lock()
        PyThread_release_lock(self.claiming)
        for hand in range(1, self.n_hands):
            self.called[hand] = held_lock()
            self.finished[hand] = held_lock()

    def __dealloc__(self):
        cdef int hand
        if self.claiming != NULL:
            PyThread_free_lock(self.claiming)
        for hand in range(1, self.n_hands):
            if self.called[hand] != NULL:
                PyThread_free_lock(self.called[hand])
            if self.finished[hand] != NULL:
                PyThread_free_lock(self.finished[hand])

    def lead(self, action):
        """Return `action()`, run on this thread so that it hears Ctrl-C, while the pool helps with its jobs."""
        cdef int hand
        for hand in range(1, self.n_hands):
            acquire(self.called[hand], 0, False)  # the last dismissal, if no thread came to hear it
        self.is_dismissed = False
        leader, hands, results = threading.get_ident(), iter(range(1, self.n_hands)), []

        def take_part(_):
            if self.is_dismissed:
                return
            if threading.get_ident() != leader:
                return self.serve(next(hands))
            try:
                results.append(action())
            finally:
                self.dismiss()

        try:
            parallel_map(take_part, range(self.n_hands), self.n_hands)
        finally:
            self.dismiss()
        return results[0]

    def serve(self, int hand):
        with nogil:
            while True:
                if not spin_for(self.called[hand], self.patience):
                    if self.is_awaited:  # only a hint, so it needs no lock
                        self.is_crowded = True
                    while not acquire(self.called[hand], NAP, False):
                        check_interrupt()
                if self.is_dismissed:
                    break
                self.work(hand)
                PyThread_release_lock(self.finished[hand])

    cdef void dismiss(self) noexcept:
        cdef int hand
        if not self.is_dismissed:
            with nogil:
                self.finish()
            self.is_dismissed = True
            for hand in range(1, self.n_hands):
                PyThread_release_lock(self.called[hand])

    cdef void start(self, Task task, void* context, Py_ssize_t n_items) noexcept nogil:
        """Offer a job to the helpers. It is done once `finish` returns, which must come before the next `start`."""
        cdef int hand
        self.task, self.context, self.front, self.back = task, context, 0, n_items
        if self.jobs_alone:
            self.jobs_alone -= 1
            return
        self.n_called = min(self.n_hands - 1, n_items)
        for hand in range(1, self.n_called + 1):
            PyThread_release_lock(self.called[hand])

    cdef void run(self, Task task, void* context, Py_ssize_t n_items) noexcept nogil:
        self.is_awaited = not self.jobs_alone
        self.start(task, context, n_items)
        self.finish()
        self.is_awaited = False

    cdef void finish(self) noexcept nogil:
        cdef int hand
        self.work(0)
        for hand in range(1, self.n_called + 1):
            if not acquire(self.called[hand], 0, False):  # else the call is taken back unheard
                if wait_for(self.finished[hand], self.patience):
                    self.is_crowded = True
        if self.is_crowded:
            self.jobs_alone = self.rest = min(2 * self.rest + LEAST_REST, MOST_REST)
            self.is_crowded = False
        elif self.n_called:
            self.rest -= (self.rest + 63) // 64
        self.n_called = 0

    cdef void work(self, int hand) noexcept nogil:
        """The leader and the helpers start from opposite ends, so an item tends to find its data in the same cache."""
        cdef Py_ssize_t item
        cdef bint is_shared = self.n_called
        while True:
            if is_shared:
                wait_for(self.claiming, self.patience)
            if self.front == self.back:
                item = -1
            elif hand:
                item = self.back = self.back - 1
            else:
                item, self.front = self.front, self.front + 1
            if is_shared:
                PyThread_release_lock(self.claiming)
            if item < 0:
                return
            self.task(self.context, item, hand)
