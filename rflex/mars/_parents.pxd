cdef enum:
    MOST_TERMS = 1000


cdef class Term:
    cdef tuple factors
    cdef object parent
    cdef list free, prepared
    cdef Py_ssize_t row, cached_bytes, last_step

    cdef forget(self)


cdef class Queue:
    cdef double scores[MOST_TERMS]
    cdef Py_ssize_t touched[MOST_TERMS]
    cdef Py_ssize_t size, length
    cdef double ageing

    cdef append(self, Py_ssize_t count, Py_ssize_t step)
    cdef list front(self, Py_ssize_t last_step)


cdef class Scanner:
    cdef object search, settings
    cdef list cached
    cdef Py_ssize_t n, p, knot_bytes, spare_bytes, threads

    cdef list compete(self, list visits, Py_ssize_t step, Py_ssize_t n_columns)
    cdef tuple grid(self, Term term)
    cdef bint cache(self, Term term, list wanted) except -1
    cdef evict(self, Term term)
    cdef scan(self, list parents, Py_ssize_t n_columns)
