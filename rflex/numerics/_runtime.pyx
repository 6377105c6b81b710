"""What a running kernel asks of its surroundings: whether to stop, and how wide the processor's vectors are."""

import threading

from cpython.exc cimport PyErr_CheckSignals

from rflex.numerics.portable cimport vector_level

VECTOR_LEVEL = vector_level()

# In a worker thread, `failures` lists the exceptions of the job that it serves.
this_thread = threading.local()


class Abandoned(BaseException):
    """Ends a worker's kernel once another part of its job has failed or been interrupted."""


cdef int check_interrupt() except -1 nogil:
    with gil:
        PyErr_CheckSignals()
        if getattr(this_thread, "failures", None):
            raise Abandoned
    return 0
