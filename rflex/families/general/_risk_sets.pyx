# vectors: avx2 avx512 fma
"""Running sums over risk sets.

Rows are sorted by stratum and then from the latest time. Risk set t holds the rows from `firsts[t]` up to `ends[t]`,
and each is within the next unless that starts a new stratum.
"""

import numpy as np

from libc.string cimport memcpy

from rflex.numerics.portable cimport in_ptr, out_ptr


cdef inline void add_multiple(out_ptr out, in_ptr values, double factor, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(count):
        out[k] += factor * values[k]


cdef int check_sets(const Py_ssize_t[::1] firsts, const Py_ssize_t[::1] ends, Py_ssize_t n_rows) except -1:
    cdef Py_ssize_t t
    if firsts.shape[0] != ends.shape[0]:
        raise ValueError("the starts and ends of the risk sets differ in number")
    for t in range(ends.shape[0]):
        if not 0 <= firsts[t] < ends[t] <= n_rows:
            raise ValueError("a risk set lies outside the rows")
    return 0


def over_rows(const Py_ssize_t[::1] firsts, const Py_ssize_t[::1] ends, const double[:, ::1] values,
              const double[::1] weights, const double[::1] factors):
    """For each set, its factor times the weighted sum of its rows of `values`."""
    cdef Py_ssize_t width = values.shape[1], t, row = 0, k
    check_sets(firsts, ends, min(values.shape[0], weights.shape[0]))
    if factors.shape[0] != ends.shape[0]:
        raise ValueError("each risk set needs a factor")
    result = np.empty((ends.shape[0], width))
    cdef double[:, ::1] out = result
    cdef double[::1] total = np.zeros(width + 1)
    with nogil:
        for t in range(ends.shape[0] if width else 0):
            if t == 0 or firsts[t] != firsts[t - 1]:
                row = firsts[t]
                total[:] = 0
            while row < ends[t]:
                add_multiple(&total[0], &values[row, 0], weights[row], width)
                row += 1
            for k in range(width):
                out[t, k] = factors[t] * total[k]
    return result


def over_sets(const Py_ssize_t[::1] firsts, const Py_ssize_t[::1] ends, const double[:, ::1] values,
              const double[::1] factors, Py_ssize_t n_rows):
    """For each row, the sum of `values` times `factors` over the sets that hold it."""
    cdef Py_ssize_t width = values.shape[1], count = ends.shape[0], t, row
    check_sets(firsts, ends, n_rows)
    if factors.shape[0] != count or values.shape[0] != count:
        raise ValueError("each risk set needs a factor and a row of values")
    result = np.zeros((n_rows, width))
    cdef double[:, ::1] out = result
    cdef double[::1] total = np.zeros(width + 1)
    with nogil:
        for t in range(count - 1 if width else -1, -1, -1):
            if t == count - 1 or firsts[t] != firsts[t + 1]:
                total[:] = 0
            add_multiple(&total[0], &values[t, 0], factors[t], width)
            for row in range(ends[t - 1] if t and firsts[t - 1] == firsts[t] else firsts[t], ends[t]):
                memcpy(&out[row, 0], &total[0], width * sizeof(double))
    return result
