"""The passes over the rows that a backfitting sweep makes. A term's `group` gives each row's point."""

import numpy as np


cdef bint are_positions(const int[::1] positions, Py_ssize_t count) noexcept:
    cdef Py_ssize_t i
    cdef bint is_outside = False
    for i in range(positions.shape[0]):
        is_outside |= not 0 <= positions[i] < count
    return positions.shape[0] > 0 and not is_outside


cdef class TermUpdater:
    """Moves one term's function between the rows and its points, for one set of weights.

    `basis` has a row for each polynomial of the term's linear part, orthonormal under `basis_weights`. `values` is the
    function at the points, and is changed in place.
    """

    cdef const int[::1] group
    cdef const double[::1] row_weights, point_weights, basis_weights
    cdef const double[:, ::1] basis
    cdef double[::1] values, sums, changes
    cdef object means
    cdef readonly double change, size  # weighted sums of squares of the last change, and of the function

    def __init__(self, group, row_weights, point_weights, basis_weights, basis, values):
        m = len(values)
        if len(group) != len(row_weights) or not are_positions(group, m):
            raise ValueError("each row must belong to one of the points")
        if not len(point_weights) == len(basis_weights) == basis.shape[1] == m:
            raise ValueError("each point must have one weight")
        self.group, self.row_weights, self.point_weights = group, row_weights, point_weights
        self.basis_weights, self.basis, self.values = basis_weights, basis, values
        self.means, self.changes = np.empty(m), np.empty(m)
        self.sums = self.means

    def partial_residuals(self, const double[::1] target, const double[::1] total):
        """The weighted mean at each point of `target` less all other terms. The array is reused by the next call."""
        cdef Py_ssize_t n = self.group.shape[0], i
        if target.shape[0] != n or total.shape[0] != n:
            raise ValueError("there must be one value for each row")
        cdef double* sums = &self.sums[0]
        cdef const double* weights = &self.point_weights[0]
        with nogil:
            for i in range(self.sums.shape[0]):
                sums[i] = 0
            for i in range(n):
                sums[self.group[i]] += self.row_weights[i] * (target[i] - total[i])
            for i in range(self.sums.shape[0]):
                sums[i] = sums[i] / weights[i] + self.values[i] if weights[i] > 0 else 0
        return self.means

    def replace(self, double[::1] smooth, double[::1] total):
        """Make `smooth`, less its polynomial part, the term's function, and update the sum of all terms."""
        cdef Py_ssize_t n = self.group.shape[0], m = self.values.shape[0], i, k
        cdef double share, change = 0, size = 0
        if smooth.shape[0] != m or total.shape[0] != n:
            raise ValueError("there must be one value for each point and for each row")
        cdef double* values = &self.values[0]
        cdef double* changes = &self.changes[0]
        cdef const double* weights = &self.point_weights[0]
        cdef const double* polynomial
        with nogil:
            for k in range(self.basis.shape[0]):
                polynomial = &self.basis[k, 0]
                share = weighted_dot(polynomial, &smooth[0], &self.basis_weights[0], m)
                for i in range(m):
                    smooth[i] -= share * polynomial[i]
            for i in range(m):
                changes[i] = smooth[i] - values[i]
                values[i] = smooth[i]
                change += weights[i] * changes[i] * changes[i]
                size += weights[i] * smooth[i] * smooth[i]
            for i in range(n):
                total[i] += changes[self.group[i]]
        self.change, self.size = change, size


cdef inline double weighted_dot(const double* a, const double* b, const double* w, Py_ssize_t n) noexcept nogil:
    cdef double sums[8]
    cdef double total = 0
    cdef Py_ssize_t i, lane, whole = n - n % 8
    for lane in range(8):
        sums[lane] = 0
    for i in range(0, whole, 8):
        for lane in range(8):
            sums[lane] += a[i + lane] * b[i + lane] * w[i + lane]
    for i in range(whole, n):
        total += a[i] * b[i] * w[i]
    for lane in range(8):
        total += sums[lane]
    return total


def group_sorted(const double[::1] rounded, const int[::1] order):
    """Each row's rank among the distinct values, and the last row with each value. `order` is their stable order."""
    cdef Py_ssize_t n = rounded.shape[0], i, count = 0
    if order.shape[0] != n or not are_positions(order, n):
        raise ValueError("the order must hold each row once")
    groups, last_rows = np.empty(n, dtype=np.intc), np.empty(n, dtype=np.intp)
    cdef int[::1] group = groups
    cdef Py_ssize_t[::1] last = last_rows
    with nogil:
        for i in range(n):
            count += i > 0 and rounded[order[i]] != rounded[order[i - 1]]
            group[order[i]], last[count] = count, order[i]
    return groups, last_rows[:count + 1]
