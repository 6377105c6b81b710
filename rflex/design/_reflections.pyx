"""Householder steps with the bits of OpenBLAS on x86-64 for up to 31 values, whatever the platform's BLAS."""

from libc.math cimport fma, sqrt

from rflex.numerics._extended cimport Extended, narrowed, pair, plus, rounded, squared

cdef enum:
    PACKED = 16  # leading values that OpenBLAS takes in four vectors of four, if there are so many


def norm(const double[::1] x):
    """In extended precision. x is not all zeros."""
    cdef Extended total = pair(0, 0)
    cdef Py_ssize_t i
    for i in range(x.shape[0]):
        total = plus(total, squared(pair(x[i], 0)))
    cdef double root = sqrt(total.high)
    return narrowed(rounded(root, (fma(-root, root, total.high) + total.low) / (2 * root)))


cdef inline double lane(const double* x, const double* y) noexcept:
    return (x[0] * y[0] + x[2] * y[2]) + (x[4] * y[4] + x[6] * y[6])


def reflect(const double[::1] reflector, double[::1] column):
    """Both have the same length, which is not 0."""
    cdef const double* x = &reflector[0]
    cdef double* y = &column[0]
    cdef double product = 0, factor
    cdef Py_ssize_t i, n = column.shape[0], packed = PACKED if n >= PACKED else 0
    if packed:
        product = (lane(x, y) + lane(x + 8, y + 8)) + (lane(x + 1, y + 1) + lane(x + 9, y + 9))
    for i in range(packed, n):
        product += x[i] * y[i]
    factor = -product / x[0]
    for i in range(n):
        y[i] = fma(factor, x[i], y[i]) if i < packed else factor * x[i] + y[i]
