from libc.stdint cimport int32_t, uint8_t

from rflex.trees.cart._records cimport Data, RowList, Split

cdef enum:
    # The search for a surrogate skips blocks that cannot win. A block's sides are summed in one integer, so it must
    # have fewer than RIGHT rows.
    BLOCK_ROWS = 16


cdef struct Mimic:
    const Data* data
    const uint8_t* side      # by row: where the primary split sends it
    double sent_left, sent_right
    bint among_present       # R's surrogatestyle
    double* sums             # room for 2 numbers for each level
    int32_t* counts          # room for 2 numbers for each level, or one for each block of rows


cdef bint find_surrogate(const Mimic* mimic, RowList rows, Split* split, uint8_t* sides) noexcept nogil
