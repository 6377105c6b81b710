cdef int check_interrupt() except -1 nogil


cdef inline int count_work(Py_ssize_t* done, Py_ssize_t steps) except -1 nogil:
    """Add `steps` inner-loop steps to a counter that starts at 0, and notice Ctrl-C once in every few million."""
    done[0] += steps
    if done[0] > 8_000_000:
        done[0] = 0
        check_interrupt()
    return 0
