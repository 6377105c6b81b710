from cpython.pythread cimport PyThread_type_lock

# `hand` numbers the thread that does the item; the leader is 0.
ctypedef void (*Task)(void* context, Py_ssize_t item, int hand) noexcept nogil


cdef enum:
    MOST_HANDS = 16


cdef class Crew:
    cdef int n_hands, n_called
    cdef Py_ssize_t patience, front, back, jobs_alone, rest
    cdef bint is_dismissed, is_awaited, is_crowded
    cdef Task task
    cdef void* context
    cdef PyThread_type_lock claiming
    cdef PyThread_type_lock[MOST_HANDS] called, finished

    cdef void start(self, Task task, void* context, Py_ssize_t n_items) noexcept nogil
    cdef void run(self, Task task, void* context, Py_ssize_t n_items) noexcept nogil
    cdef void finish(self) noexcept nogil
    cdef void work(self, int hand) noexcept nogil
    cdef void dismiss(self) noexcept
