"""Loops over one column."""

import numpy as np

from cpython.buffer cimport PyBUF_RECORDS_RO, PyBuffer_IsContiguous, PyBuffer_Release, PyObject_GetBuffer
from libc cimport math
from libc.stdint cimport int32_t, int64_t
from libc.string cimport strcmp

cdef object _DOUBLE = np.dtype(np.float64)


cdef double _sum_of_squares(const double* values, Py_ssize_t n) noexcept:
    """One pass that finds every kind of trouble: NaN for a missing value, infinity for an infinite or huge one."""
    cdef Py_ssize_t i, lane
    cdef double[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    for i in range(n // 8):
        for lane in range(8):
            sums[lane] += values[8 * i + lane] * values[8 * i + lane]
    for i in range(n - n % 8, n):
        sums[0] += values[i] * values[i]
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7]


def sum_of_squares(const double[::1] values):
    return _sum_of_squares(&values[0], values.shape[0]) if values.shape[0] else 0.0


cdef bint _is_ordinary(const double* values, Py_ssize_t n) noexcept:
    cdef double squares = _sum_of_squares(values, n)
    cdef Py_ssize_t i
    for i in range(n if squares == 0 else 0):
        if values[i] != 0:
            return False
    return squares < math.INFINITY


def is_clean(values):
    """Whether no code is negative, or no double is missing, infinite, or too large or small to be squared."""
    cdef Py_buffer view  # a memoryview would cost more than the pass over a short column
    PyObject_GetBuffer(values, &view, PyBUF_RECORDS_RO)
    try:
        if strcmp(view.format, "d"):
            return not has_negative(values)
        if PyBuffer_IsContiguous(&view, b"A"):
            return _is_ordinary(<const double*>view.buf, view.len // sizeof(double))
    finally:
        PyBuffer_Release(&view)
    return is_clean(values.copy())


def vector_of_doubles(values, bint copy):
    """An array that is one, contiguous and aligned; None for any other."""
    if values.ndim != 1 or values.dtype != _DOUBLE:
        return None
    if copy:
        return values.copy()
    flags = values.flags
    return values if flags.c_contiguous and flags.aligned else values.copy()


def has_negative(const int32_t[:] codes):
    cdef int32_t bits = 0
    cdef Py_ssize_t i
    for i in range(codes.shape[0]):
        bits |= codes[i]
    return bits < 0


def count_codes(const int32_t[:] codes, Py_ssize_t n_levels):
    """How often each level occurs. Negative codes are not counted."""
    result = np.zeros(n_levels, dtype=np.int64)
    cdef int64_t[::1] counts = result
    cdef Py_ssize_t i
    for i in range(codes.shape[0]):
        if <size_t>codes[i] < <size_t>n_levels:
            counts[codes[i]] += 1
    return result


def look_up_codes(const int32_t[:] codes, const int32_t[::1] table):
    """`table[codes]`, where a negative code gives the last entry. numpy would first widen all the codes."""
    result = np.empty(codes.shape[0], dtype=np.int32)
    cdef int32_t[::1] found = result
    cdef size_t last = table.shape[0] - 1
    cdef Py_ssize_t i
    for i in range(codes.shape[0]):
        found[i] = table[min(<size_t>codes[i], last)]
    return result
