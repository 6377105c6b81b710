# vectors: avx2 fma
"""The passes over rows and groups that give W' Omega^-1 W and log|Omega|.

Each returns its part of the log-determinant, which is NaN where a matrix is not positive definite.
"""

from libc.math cimport NAN, log, sqrt
from scipy.linalg.cython_blas cimport dtrsm
from scipy.linalg.cython_lapack cimport dpotrf

from rflex.numerics._runtime cimport count_work

import numpy as np


cdef struct Sum:
    double total
    double lost


cdef inline void add(Sum* running, double term) noexcept nogil:
    """Kahan's sum, since the log-determinant is differenced."""
    cdef double corrected = term - running.lost
    cdef double total = running.total + corrected
    running.lost = (total - running.total) - corrected
    running.total = total


cdef inline void add_multiple(double* target, double factor, const double* source, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        target[i] += factor * source[i]


cdef inline void set_multiple(double* target, double factor, const double* source, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        target[i] = factor * source[i]


cdef inline void multiply(
    double* target, const double* left, const double* right, Py_ssize_t order, Py_ssize_t width
) noexcept nogil:
    """A square matrix times one of `width` columns."""
    cdef Py_ssize_t i, j
    for i in range(order):
        set_multiple(target + i * width, left[i * order], right, width)
        for j in range(1, order):
            if left[i * order + j] != 0:
                add_multiple(target + i * width, left[i * order + j], right + j * width, width)


def filter_rows(
    const double[:, ::1] values,
    const Py_ssize_t[::1] steps,
    const double[:, :, ::1] transitions,
    const double[:, ::1] stationary,
    double nugget,
    double[:, ::1] out,
):
    """Kalman's filter on every column at once; `out`, which may be `values`, gets the scaled innovations.

    A row is the first element of a state, plus noise of variance `nugget`. The state comes to row i by the matrix
    `transitions[steps[i]]`, which is zero where a series starts.
    """
    cdef Py_ssize_t width = values.shape[1], order = stationary.shape[0], row, i, j, k, done = 0
    cdef double[:, :, ::1] states = np.zeros((2, order, width)), squares = np.zeros((3, order, order))
    cdef double* state = &states[0, 0, 0]
    cdef double* ahead = &states[1, 0, 0]
    cdef double* known = &squares[0, 0, 0]  # the state's covariance less the stationary one
    cdef double* half = &squares[1, 0, 0]
    cdef double* link = &squares[2, 0, 0]
    cdef const double* move
    cdef const double* source
    cdef double* target
    cdef double variance, last = 1, last_log = 0, scale = 1, total
    cdef Sum log_det = Sum(0, 0)
    if steps.shape[0] != values.shape[0] or np.min(steps) < 0 or np.max(steps) >= transitions.shape[0]:
        raise ValueError("the steps of the series do not match their rows")
    with nogil:
        for row in range(values.shape[0]):
            move, source, target = &transitions[steps[row], 0, 0], &values[row, 0], &out[row, 0]
            multiply(ahead, move, state, order, width)
            state, ahead = ahead, state
            multiply(half, move, known, order, order)
            for i in range(order):
                for j in range(i + 1):
                    total = 0
                    for k in range(order):
                        total += half[i * order + k] * move[j * order + k]
                    known[i * order + j] = known[j * order + i] = total
                link[i] = known[i * order] + stationary[i, 0]
            variance = link[0] + nugget
            if not variance > 0:
                log_det.total = NAN
                break
            if variance != last:
                last, last_log, scale = variance, log(variance), 1 / sqrt(variance)
            add(&log_det, last_log)
            for k in range(width):
                target[k] = (source[k] - state[k]) * scale
            for i in range(order):
                add_multiple(state + i * width, link[i] * scale, target, width)
                add_multiple(known + i * order, -link[i] / variance, link, order)
            count_work(&done, order * order * width)
    return log_det.total


def solve_blocks(double[::1] matrices, const Py_ssize_t[::1] bounds, double[:, ::1] values):
    """Multiply each series of `values` by the inverse Cholesky factor of its matrix. Both are overwritten."""
    cdef int size, width = values.shape[1], failure = 0
    cdef Py_ssize_t group, i, first = 0, done = 0
    cdef double one = 1
    cdef Sum log_det = Sum(0, 0)
    sizes = np.diff(bounds)
    if bounds[0] or sizes.min() < 1 or sizes.sum() != values.shape[0] or sizes @ sizes != matrices.shape[0]:
        raise ValueError("the series do not match their rows")
    with nogil:
        for group in range(bounds.shape[0] - 1):
            size = <int>(bounds[group + 1] - bounds[group])
            dpotrf("L", &size, &matrices[first], &size, &failure)
            if failure:
                break
            dtrsm("R", "L", "T", "N", &width, &size, &one, &matrices[first], &size, &values[bounds[group], 0], &width)
            for i in range(size):
                add(&log_det, 2 * log(matrices[first + i * (size + 1)]))
            first += <Py_ssize_t>size * size
            count_work(&done, <Py_ssize_t>size * size * size)
    return NAN if failure else log_det.total


def sum_by_group(const double[:, ::1] values, const Py_ssize_t[::1] bounds, double[:, :, ::1] out):
    """Add to `out[g]` the products, over the rows of group g, of the leading columns with all the columns."""
    cdef Py_ssize_t group, row, i
    with nogil:
        for group in range(out.shape[0]):
            for row in range(bounds[group], bounds[group + 1]):
                for i in range(out.shape[1]):
                    add_multiple(&out[group, i, 0], values[row, i], &values[row, 0], values.shape[1])


def eliminate(const double[:, :, ::1] products, const double[:, ::1] root, double[:, :, ::1] out):
    """Take the leading q random columns, of covariance root root', out of each group's products [Z'Z Z'W].

    `out[g]` gets [U F], where U'U = I + root' Z'Z root, U is upper triangular and U'F = root' Z'W.
    """
    cdef Py_ssize_t size = root.shape[0], width = products.shape[2], group, i, j, k
    cdef double[::1] turned = np.empty(size)
    cdef double* row
    cdef double pivot
    cdef Sum log_det = Sum(0, 0)
    with nogil:
        for group in range(products.shape[0]):
            for i in range(size):
                row = &out[group, i, 0]
                set_multiple(row, root[0, i], &products[group, 0, 0], width)
                for j in range(1, size):
                    add_multiple(row, root[j, i], &products[group, j, 0], width)
                for j in range(i, size):
                    turned[j] = i == j
                    for k in range(size):
                        turned[j] += row[k] * root[k, j]
                for j in range(size):
                    row[j] = turned[j] if j >= i else 0
                for j in range(i):
                    add_multiple(row + i, -out[group, j, i], &out[group, j, i], width - i)
                pivot = row[i]
                add(&log_det, log(pivot))
                set_multiple(row + i, 1 / sqrt(pivot), row + i, width - i)
    return log_det.total
