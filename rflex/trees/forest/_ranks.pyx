"""Ranks each predictor once for the whole forest."""

import numpy as np

from libc.stdint cimport int32_t

from rflex.trees.forest._ordering cimport Keyed, find_positions
from rflex.numerics._runtime cimport count_work
from rflex.numerics._sort cimport order_doubles


def rank_columns(
    const double[:, ::1] cells, const Py_ssize_t[::1] columns, int32_t[:, ::1] ranks, int32_t[::1] n_ranks
):
    """Fill in the ranks of these columns, from 0 and without holes, and how many there are.

    Returns whether the rounded midpoint of any two values parts them, as it does unless they are neighbouring doubles.
    """
    cdef Py_ssize_t n = cells.shape[0], i, j, column, work = 0
    cdef double[::1] values = np.empty(n)
    cdef int32_t[::1] order = np.empty(n, np.int32)
    cdef int32_t rank
    cdef double middle
    cdef bint midpoints_part = True
    with nogil:
        for j in range(columns.shape[0]):
            column = columns[j]
            for i in range(n):
                values[i] = cells[i, column]
            order_doubles(&values[0], n, &order[0], &values[0])
            rank = ranks[column, order[0]] = 0
            for i in range(1, n):
                rank += values[i] != values[i - 1]
                ranks[column, order[i]] = rank
                middle = (values[i - 1] + values[i]) / 2
                midpoints_part &= (middle == values[i - 1]) | ((values[i - 1] < middle) & (middle < values[i]))
            n_ranks[column] = rank + 1
            count_work(&work, 8 * n)
    return midpoints_part


def sorted_positions(const int32_t[::1] ranks):
    """Each row's position after R's sort of the column, which settles the order among ties."""
    cdef double[:, ::1] keyed = np.empty((ranks.shape[0], 2))
    cdef int32_t[::1] positions = np.empty(ranks.shape[0], np.int32)
    with nogil:
        find_positions(&ranks[0], ranks.shape[0], <Keyed*>&keyed[0, 0], &positions[0])
    return np.asarray(positions)
