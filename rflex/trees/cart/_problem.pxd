from libc.stdint cimport int32_t, uint8_t

from rflex.trees.cart._records cimport Data


cdef class Problem:
    cdef Data data
    cdef object arrays
    cdef int32_t* order
    cdef const uint8_t* incomplete
    cdef const double* cost
    cdef Py_ssize_t* first_level
    cdef uint8_t* lane
    cdef int minsplit, maxcompete, maxsurrogate, usesurrogate, surrogatestyle, maxdepth, n_tallies, most_levels
    cdef double shrink, least_mass, slack
    cdef bint has_costs
