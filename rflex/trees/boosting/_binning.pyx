"""Orders a numeric predictor, and cuts the order into bins of whole runs of equal values."""

from libc.math cimport M_PI, cos, isnan
from libc.stdint cimport int32_t, uint16_t

from rflex.numerics._sort cimport order_doubles
from rflex.trees.boosting._predictor cimport MOST_BINS

import numpy as np

BIN_LIMIT = MOST_BINS


cdef inline double edge(Py_ssize_t number, Py_ssize_t n_bins, Py_ssize_t n) noexcept nogil:
    """Bins are narrow in the tails, where the bounds on their gains are loosest."""
    return n * (1 - cos(M_PI * number / n_bins)) / 2 if number < n_bins else n


cdef int cut_runs(const double* values, Py_ssize_t n, int most, int32_t* edges) noexcept nogil:
    """Write where the bins of ascending values end, and return their number."""
    cdef Py_ssize_t i, run_start = 0, n_runs = 0
    cdef int n_bins = 0, target = 1, passed
    cdef double due = edge(1, most, n)
    for i in range(1, n):
        n_runs += values[i] != values[i - 1]
    for i in range(1, n + 1):
        if i < n and values[i] == values[i - 1]:
            continue
        passed = 0
        while target <= most and i >= due:
            target += 1
            passed += 1
            due = edge(target, most, n)
        if n_runs >= most and passed > 1 and run_start > edges[n_bins]:  # a long run has a bin to itself
            n_bins += 1
            edges[n_bins] = run_start
        if n_runs < most or passed:
            n_bins += 1
            edges[n_bins] = i
        run_start = i
    return n_bins


def bin_numbers(const double[::1] x, int most, int32_t[::1] order, uint16_t[::1] bins, int32_t[::1] edges,
                int32_t[::1] is_mixed):
    """Fill the arrays of a `Predictor`, and return the number of bins, padded with empty ones to a multiple of 8."""
    cdef double[::1] values = np.empty(len(x))
    cdef Py_ssize_t i, n = len(x), n_present = n
    cdef int b, n_bins, n_padded
    with nogil:
        order_doubles(&x[0], n, &order[0], &values[0])
        while n_present and isnan(values[n_present - 1]):
            n_present -= 1
        edges[0] = 0
        n_bins = cut_runs(&values[0], n_present, most, &edges[0])
        n_padded = (n_bins + 7) // 8 * 8
        for b in range(n_bins):
            is_mixed[b] = values[edges[b]] != values[edges[b + 1] - 1]
            for i in range(edges[b], edges[b + 1]):
                bins[order[i]] = b
        for b in range(n_bins, n_padded):
            is_mixed[b], edges[b + 1] = False, n_present
        for i in range(n_present, n):
            bins[order[i]] = n_padded
    return n_padded
