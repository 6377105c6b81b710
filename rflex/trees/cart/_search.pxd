from libc.stdint cimport int32_t, uint8_t

from rflex.trees.cart._records cimport Data, RowList, Split


cdef struct Search:
    const Data* data
    double mean, mass1, mass2  # side 1 grows from nothing while side 2 shrinks from the totals
    double* sums1
    double* sums2
    double* level_sums         # room for `width` + 2 numbers for each level
    int32_t* level_counts      # room for 3 numbers for each level
    bint met_nan               # a cut had no score
    Py_ssize_t work


cdef void search_number(Search* search, RowList rows, int first_cut, int last_cut, Split* split) noexcept nogil
cdef int search_factor(Search* search, RowList rows, Split* split, uint8_t* sides) except -1 nogil
