# vectors: avx2
"""The values of trees on blocks of rows, from the leaves up. A split is a comparison and a choice, with no branch."""

from libc.math cimport NAN
from libc.stdint cimport int8_t, int32_t, int64_t

from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport in_ptr, out_ptr

import numpy as np


cdef enum:
    BLOCK = 256
    MOST_NODES = 148


cdef struct Values:
    double* rows  # NULL if all rows have the constant
    double constant


cdef inline void choose(out_ptr out, in_ptr x, double cut, const Values* children, Py_ssize_t n) noexcept nogil:
    cdef double left = children[0].constant, right = children[1].constant, missing = children[2].constant, own, other
    cdef in_ptr rows
    cdef Py_ssize_t i
    for i in range(n):
        other = right if x[i] >= cut else missing
        out[i] = left if x[i] < cut else other
    if (rows := children[0].rows) != NULL:
        for i in range(n):
            own, other = rows[i], out[i]
            out[i] = own if x[i] < cut else other
    if (rows := children[1].rows) != NULL:
        for i in range(n):
            own, other = rows[i], out[i]
            out[i] = own if x[i] >= cut else other
    if (rows := children[2].rows) != NULL:
        for i in range(n):
            own, other = rows[i], out[i]
            out[i] = own if x[i] != x[i] else other


cdef inline void add(out_ptr out, Values values, double share, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    if values.rows == NULL:
        for i in range(n):
            out[i] += share * values.constant
    else:
        for i in range(n):
            out[i] += share * values.rows[i]


cdef class Walker:
    """Checks the `Trees` once. It is not changed by use, so threads may share it."""

    cdef const int64_t[::1] starts, direction_starts
    cdef const int32_t[::1] variable
    cdef const int32_t[:, ::1] children
    cdef const double[::1] cut, weight, value
    cdef const int8_t[::1] directions
    cdef const int32_t[::1] n_levels

    def __init__(self, trees):
        self.starts, self.variable, self.children = trees.starts, trees.variable, trees.children
        self.cut, self.weight, self.value = trees.cut, trees.weight, trees.value
        self.directions, self.direction_starts, self.n_levels = trees.directions, trees.direction_starts, trees.n_levels
        if not self.is_sound():
            raise ValueError("the trees of this model are damaged")

    cdef bint is_sound(self):
        cdef Py_ssize_t tree, k, j, size, node, first, n = len(self.variable)
        if not n == len(self.cut) == len(self.weight) == len(self.value) == len(self.children):
            return False
        for tree in range(len(self.starts) - 1):
            first, size = self.starts[tree], self.starts[tree + 1] - self.starts[tree]
            if not (0 <= first and 0 < size <= MOST_NODES and first + size <= n and self.children.shape[1] == 3):
                return False
            for k in range(size):
                node = first + k
                if self.variable[node] < 0:
                    continue
                if self.variable[node] >= len(self.n_levels):
                    return False
                for j in range(3):
                    if not k < self.children[node, j] < size:
                        return False
                if self.n_levels[self.variable[node]]:
                    if not 0 <= self.cut[node] < len(self.direction_starts):
                        return False
                    j = self.direction_starts[<Py_ssize_t>self.cut[node]]
                    if not 0 <= j <= len(self.directions) - self.n_levels[self.variable[node]]:
                        return False
        return True

    def add_trees(
        self, const int64_t[::1] numbers, const double[::1, :] x, const int64_t[::1] columns, double[::1] out
    ):
        """Add the trees of these `numbers`, in order, to `out`. Predictor j is in the column `columns[j]` of x.

        Where that is -1, a split gives the mean of its left and right branches by their weights, as partial dependence
        asks (Friedman 2001, section 8.2).
        """
        cdef double[:, ::1] buffers = np.empty((MOST_NODES + 1, BLOCK))
        cdef Py_ssize_t i, start = 0, n, work = 0
        if len(columns) != len(self.n_levels) or len(out) != x.shape[0] or np.max(columns) >= x.shape[1]:
            raise ValueError("the predictors do not match the trees")
        if len(numbers) and not 0 <= np.min(numbers) <= np.max(numbers) < len(self.starts) - 1:
            raise ValueError("the model has no such tree")
        with nogil:
            while start < x.shape[0]:
                n = min(x.shape[0] - start, BLOCK)
                for i in range(numbers.shape[0]):
                    add(&out[start], self.tree_values(numbers[i], x, start, n, &columns[0], &buffers[0, 0]), 1, n)
                    count_work(&work, 4 * n)
                start += n

    cdef inline Values tree_values(
        self, Py_ssize_t tree, const double[::1, :] x, Py_ssize_t start, Py_ssize_t n, const int64_t* columns,
        double* buffers,
    ) noexcept nogil:
        cdef Values[MOST_NODES] values
        cdef Values[3] branches
        cdef Py_ssize_t i, k, node, variable, first = self.starts[tree]
        cdef double* out = buffers
        cdef const double* column
        cdef double share
        for k in range(self.starts[tree + 1] - first - 1, -1, -1):
            node = first + k
            variable = self.variable[node]
            if variable < 0:
                values[k] = Values(NULL, self.value[node])
                continue
            for i in range(3):
                branches[i] = values[self.children[node, i]]
            out += BLOCK
            values[k] = Values(out, 0)
            if columns[variable] >= 0:
                column = &x[start, columns[variable]]
                if self.n_levels[variable]:
                    self.look_up_directions(node, column, n, buffers)
                    choose(out, buffers, 0, branches, n)
                else:
                    choose(out, column, self.cut[node], branches, n)
                continue
            share = self.weight[first + self.children[node, 0]]
            share /= share + self.weight[first + self.children[node, 1]]
            if branches[0].rows == NULL and branches[1].rows == NULL:
                values[k] = Values(NULL, share * branches[0].constant + (1 - share) * branches[1].constant)
            else:
                for i in range(n):
                    out[i] = 0
                add(out, branches[0], share, n)
                add(out, branches[1], 1 - share, n)
        return values[0]

    cdef inline void look_up_directions(
        self, Py_ssize_t node, const double* levels, Py_ssize_t n, double* out
    ) noexcept nogil:
        cdef const int8_t* directions = &self.directions[self.direction_starts[<Py_ssize_t>self.cut[node]]]
        cdef double n_levels = self.n_levels[self.variable[node]]
        cdef Py_ssize_t i
        for i in range(n):
            out[i] = directions[<Py_ssize_t>levels[i]] if 0 <= levels[i] < n_levels else NAN
