"""Filters a list of rows by each row's side, keeping their order. No branch depends on a side."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memcpy

from rflex.trees.cart._records cimport LEFT, RIGHT_SHIFT, RowList

cdef enum:
    SPARE_SLOT = 1  # every row is written, kept or not, and so one may land past the end of a list
    AT_ONCE = 4     # rows that are read before any is written, so that their loads overlap


cdef inline RowList keep(RowList rows, const uint8_t* side, int shift, int32_t* kept) noexcept nogil:
    """The rows whose side has the bit `shift`. `kept` may be the list itself."""
    cdef Py_ssize_t i, n = 0
    cdef int32_t row
    for i in range(rows.n):
        row = rows.at[i]
        kept[n] = row
        n += (side[row] >> shift) & 1
    return RowList(kept, n)


cdef inline void deal(const int32_t* rows, int n, const uint8_t* side, int32_t** left, int32_t** right) noexcept nogil:
    cdef int32_t read[AT_ONCE]
    cdef size_t goes[AT_ONCE]
    cdef int i
    for i in range(n):
        read[i] = rows[i]
        goes[i] = side[rows[i]]
    for i in range(n):
        left[0][0] = right[0][0] = read[i]
        left[0] += goes[i] & LEFT
        right[0] += goes[i] >> RIGHT_SHIFT


cdef inline void divide(
    RowList rows, const uint8_t* side, int32_t* spare, RowList* left, RowList* right
) noexcept nogil:
    """Both sides' rows, in the place of the list."""
    cdef Py_ssize_t i = 0
    cdef int32_t* left_end = rows.at
    cdef int32_t* right_end = spare
    while i + AT_ONCE <= rows.n:
        deal(rows.at + i, AT_ONCE, side, &left_end, &right_end)
        i += AT_ONCE
    for i in range(i, rows.n):
        deal(rows.at + i, 1, side, &left_end, &right_end)
    memcpy(left_end, spare, (right_end - spare) * sizeof(int32_t))
    left[0], right[0] = RowList(rows.at, left_end - rows.at), RowList(left_end, right_end - spare)
