from libc.stdint cimport int32_t, uint8_t

from rflex.trees.cart._records cimport Data, Rows, Split


cdef struct Mimic:
    const Data* data
    const uint8_t* side      # by row: where the primary split sends it
    double sent_left, sent_right
    bint among_present       # R's surrogatestyle
    double* sums             # room for 2 numbers for each level
    int32_t* counts          # room for 2 numbers for each level, or one for each 16 rows


cdef bint find_surrogate(const Mimic* mimic, Rows rows, Split* split, uint8_t* sides) noexcept nogil
