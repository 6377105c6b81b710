"""Loops over one column."""

import numpy as np

from libc cimport math

ctypedef double (*unary)(double) noexcept nogil


def sum_of_squares(const double[::1] values):
    """One pass that finds every kind of trouble: NaN for a missing value, infinity for an infinite or huge one."""
    cdef Py_ssize_t i, lane, n = values.shape[0]
    cdef double[8] sums = [0, 0, 0, 0, 0, 0, 0, 0]
    for i in range(n // 8):
        for lane in range(8):
            sums[lane] += values[8 * i + lane] * values[8 * i + lane]
    for i in range(n - n % 8, n):
        sums[0] += values[i] * values[i]
    return sums[0] + sums[1] + sums[2] + sums[3] + sums[4] + sums[5] + sums[6] + sums[7]


LIBM_FUNCTIONS = (
    "log", "log2", "log10", "log1p", "exp", "expm1", "sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh"
)


cdef unary libm_function(int position) noexcept:
    cdef unary* functions = [
        math.log, math.log2, math.log10, math.log1p, math.exp, math.expm1, math.sin, math.cos, math.tan,
        math.asin, math.acos, math.atan, math.sinh, math.cosh, math.tanh,
    ]
    return functions[position]


def libm(str name, values):
    """The C library's function, as in R. numpy's own differ in the last bit, which nnet and ppr amplify."""
    result = np.array(values, dtype=np.float64, order="C")
    cdef double[::1] cells = result.reshape(-1)
    cdef unary function = libm_function(LIBM_FUNCTIONS.index(name))
    cdef Py_ssize_t i
    with nogil:
        for i in range(cells.shape[0]):
            cells[i] = function(cells[i])
    return result


def power(bases, exponents):
    """R's `^`: a square is one multiplication, and the rest is the C library's."""
    bases, exponents = np.broadcast_arrays(bases, exponents)
    result = np.array(bases, dtype=np.float64, order="C")
    cdef double[::1] cells = result.reshape(-1)
    cdef const double[:] raised = exponents.reshape(-1)
    cdef Py_ssize_t i
    with nogil:
        for i in range(cells.shape[0]):
            cells[i] = cells[i] * cells[i] if raised[i] == 2 else math.pow(cells[i], raised[i])
    return result
