"""Sums in long double and in row order, as R makes them: the last bit can decide a later fit."""

from libc.math cimport isfinite, sqrt

import numpy as np


cdef inline long double add_up(const double[:] x) noexcept nogil:
    cdef long double total = 0
    cdef Py_ssize_t i
    for i in range(x.shape[0]):
        total += x[i]
    return total


cdef inline double refined_mean(const double[:] x) noexcept nogil:
    cdef long double first = add_up(x) / x.shape[0], residue = 0
    cdef Py_ssize_t i
    if not isfinite(<double>first):
        return <double>first
    for i in range(x.shape[0]):
        residue += x[i] - first
    return <double>(first + residue / x.shape[0])


def total(const double[:] x):
    return <double>add_up(x)


def mean(const double[:] x):
    return refined_mean(x)


def variance(const double[:] x):
    cdef long double centre = refined_mean(x), squares = 0
    cdef Py_ssize_t i
    for i in range(x.shape[0]):
        squares += (x[i] - centre) * (x[i] - centre)
    return <double>(squares / (x.shape[0] - 1)) if x.shape[0] > 1 else np.nan


def running_total(const double[:] x):
    result = np.empty(x.shape[0])
    cdef double[::1] out = result
    cdef long double so_far = 0
    cdef Py_ssize_t i
    for i in range(x.shape[0]):
        so_far += x[i]
        out[i] = <double>so_far
    return result


def column_totals(const double[:, :] x, bint average, bint skip_missing):
    result = np.empty(x.shape[1])
    cdef double[::1] out = result
    cdef long double so_far
    cdef Py_ssize_t i, j, count
    with nogil:
        for j in range(x.shape[1]):
            so_far, count = 0, 0
            for i in range(x.shape[0]):
                if not (skip_missing and x[i, j] != x[i, j]):
                    so_far += x[i, j]
                    count += 1
            out[j] = <double>(so_far / count if average else so_far)
    return result


def column_spreads(const double[:, :] x, const double[::1] centres):
    """Each column's root mean square about its centre, over one less than its known values. Squares are doubles."""
    if centres.shape[0] != x.shape[1]:
        raise ValueError("there must be one centre for each column")
    result = np.empty(x.shape[1])
    cdef double[::1] out = result
    cdef long double squares
    cdef double square
    cdef Py_ssize_t i, j, count
    with nogil:
        for j in range(x.shape[1]):
            squares, count = 0, 0
            for i in range(x.shape[0]):
                square = (x[i, j] - centres[j]) * (x[i, j] - centres[j])
                if square == square:
                    squares += square
                    count += 1
            out[j] = sqrt(<double>squares / max(1, count - 1))
    return result
