"""Sums over the rows of each level of a factor.

Row i is of level `codes[i]`, where it has the values `z[i]`. Its other columns x are runs, as in `Bands`, of any width.
`table[level]` has a row for each column of z, and a column for each of x.
"""

from libc.stdint cimport int32_t

from rflex.numerics.portable cimport prefetch

import numpy as np

# A large table is out of the cache, so each level is fetched this many rows before it is needed.
cdef Py_ssize_t AHEAD = 12


cdef int check(
    const int32_t[::1] codes, const double[:, ::1] z, const int32_t[:, :] starts, const double[:, :, :] values,
    const double[:, :, ::1] table,
) except -1:
    cdef Py_ssize_t n_rows = codes.shape[0], last = table.shape[2] - values.shape[2], row, band
    cdef bint is_outside = False
    if not (z.shape[0] == starts.shape[1] == values.shape[1] == n_rows and z.shape[1] == table.shape[1]):
        raise ValueError("the levels do not fit the rows")
    if starts.shape[0] != values.shape[0] or (values.shape[2] > 1 and values.strides[2] != sizeof(double)):
        raise ValueError("the runs do not fit their starts")
    for row in range(n_rows):
        is_outside |= (codes[row] < 0) | (codes[row] >= table.shape[0])
    for band in range(starts.shape[0]):
        for row in range(n_rows):
            is_outside |= (starts[band, row] < 0) | (starts[band, row] > last)
    if is_outside:
        raise ValueError("a level or a run lies outside the table")
    return 0


cdef inline void fetch(const double* first, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(0, min(length, 64) + 7, 8):
        prefetch(first + min(j, length - 1))


def add_by_level(
    const int32_t[::1] codes, const double[:, ::1] z, const int32_t[:, :] starts, const double[:, :, :] values,
    double[:, :, ::1] table,
):
    """Add each row's z x' to the table of its level."""
    cdef Py_ssize_t width = values.shape[2], row, column, band, j
    cdef double factor
    cdef double* total
    cdef const double* run
    check(codes, z, starts, values, table)
    with nogil:
        for row in range(codes.shape[0] if width else 0):
            if row + AHEAD < codes.shape[0]:
                fetch(&table[codes[row + AHEAD], 0, 0], table.shape[2])
            for column in range(z.shape[1]):
                factor = z[row, column]
                for band in range(starts.shape[0]):
                    total, run = &table[codes[row], column, starts[band, row]], &values[band, row, 0]
                    for j in range(width):
                        total[j] += factor * run[j]


def forms_by_level(
    const int32_t[::1] codes, const double[:, ::1] z, const int32_t[:, :] starts, const double[:, :, :] values,
    const double[:, :, ::1] table,
):
    """Each row's z' T x, where T is the table of its level."""
    cdef Py_ssize_t width = values.shape[2], row, column, band, j
    cdef double total
    cdef const double* entries
    cdef const double* run
    check(codes, z, starts, values, table)
    result = np.zeros(codes.shape[0])
    cdef double[::1] out = result
    with nogil:
        for row in range(codes.shape[0] if width else 0):
            if row + AHEAD < codes.shape[0]:
                fetch(&table[codes[row + AHEAD], 0, 0], table.shape[2])
            for column in range(z.shape[1]):
                total = 0
                for band in range(starts.shape[0]):
                    entries, run = &table[codes[row], column, starts[band, row]], &values[band, row, 0]
                    for j in range(width):
                        total += entries[j] * run[j]
                out[row] += z[row, column] * total
    return result
