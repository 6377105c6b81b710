# vectors: avx2 avx512 fma
"""Sums of products of columns that lie apart in memory, over all rows or within each level of a factor."""

import numpy as np

from libc.math cimport sqrt
from libc.string cimport memset

from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport LANES, broadcast, in_ptr, lanes, out_ptr

cdef enum:
    BLOCK = 256
    TILE = 3  # also the step of the loops over tiles, which must be a literal


cdef size_t[::1] addresses(list columns, Py_ssize_t n):
    cdef size_t[::1] found = np.zeros(len(columns), dtype=np.uintp)
    cdef const double[::1] column
    cdef Py_ssize_t j
    for j in range(len(columns)):
        column = columns[j]
        if column.shape[0] != n:
            raise ValueError("the columns must have the same number of rows")
        if n:
            found[j] = <size_t> &column[0]
    return found


cdef inline void load(out_ptr target, in_ptr source, double centre, in_ptr roots, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] = (source[i] - centre) * roots[i]
    memset(target + n, 0, (BLOCK - n) * sizeof(double))


cdef inline void add_tile(double* out, Py_ssize_t stride, const lanes* left, const lanes* right) noexcept nogil:
    """The products of TILE columns with TILE others, whose sums all stay in registers."""
    cdef lanes sums[TILE * TILE]
    cdef int i, a, b, length = BLOCK // LANES
    cdef double total
    for a in range(TILE * TILE):
        sums[a] = broadcast(0)
    for i in range(length):
        for a in range(TILE):
            for b in range(TILE):
                sums[a * TILE + b] += left[a * length + i] * right[b * length + i]
    for a in range(TILE):
        for b in range(TILE):
            total = 0
            for i in range(LANES):
                total += (<double*> &sums[a * TILE + b])[i]
            out[a * stride + b] += total


def all_products(list columns, const double[::1] centres, const double[::1] weights):
    """sum(w (a - centre) (b - centre)) for every two columns a and b."""
    cdef Py_ssize_t n = weights.shape[0], k = len(columns), m = (k + TILE - 1) // TILE * TILE
    cdef Py_ssize_t start = 0, size, i, a, b, work = 0
    if centres.shape[0] != k:
        raise ValueError("each column must have a centre")
    cdef size_t[::1] places = addresses(columns, n)
    result = np.zeros((m, m))
    cdef double[:, ::1] out = result
    cdef double[::1] space = np.zeros((m + 1) * BLOCK + 8)
    cdef double* roots = <double*> ((<size_t> &space[0] + 63) & ~(<size_t> 63))
    cdef double* block = roots + BLOCK
    with nogil:
        while start < n:
            size = min(<Py_ssize_t> BLOCK, n - start)
            for i in range(size):
                roots[i] = sqrt(weights[start + i])
            for a in range(k):
                load(block + a * BLOCK, <const double*> places[a] + start, centres[a], roots, size)
            for a in range(0, m, 3):
                for b in range(a, m, 3):
                    add_tile(&out[a, b], m, <lanes*> (block + a * BLOCK), <lanes*> (block + b * BLOCK))
            count_work(&work, 8 * m * m)
            start += size
        for a in range(k):
            for b in range(a):
                out[a, b] = out[b, a]
    return result[:k, :k]


cdef _narrow_products(
    const int[::1] cells, Py_ssize_t n_cells, size_t[::1] lefts, const double[::1] left_centres, size_t[::1] rights,
    const double[::1] right_centres, const double[::1] weights
):
    result = np.zeros((lefts.shape[0], rights.shape[0], n_cells))
    cdef double[:, :, ::1] out = result
    cdef const double* first
    cdef const double* second
    cdef double* sums
    cdef double first_centre, second_centre
    cdef Py_ssize_t a, b, i
    with nogil:
        for a in range(lefts.shape[0]):
            for b in range(rights.shape[0]):
                first, second, sums = <const double*> lefts[a], <const double*> rights[b], &out[a, b, 0]
                first_centre, second_centre = left_centres[a], right_centres[b]
                for i in range(weights.shape[0]):
                    sums[cells[i]] += weights[i] * (first[i] - first_centre) * (second[i] - second_centre)
    return result


def cell_products(
    const int[::1] cells, Py_ssize_t n_cells, list left, const double[::1] left_centres, list right,
    const double[::1] right_centres, const double[::1] weights
):
    """The same sums for each column on the left, each on the right, and the rows of each cell."""
    cdef Py_ssize_t n = weights.shape[0], n_left = len(left), n_right = len(right), i, a, b, work = 0
    cdef unsigned int largest = 0
    if cells.shape[0] != n or left_centres.shape[0] != n_left or right_centres.shape[0] != n_right:
        raise ValueError("each row must have a cell, and each column a centre")
    for i in range(n):
        largest = max(largest, <unsigned int> cells[i])
    if largest >= min(n_cells, 2147483647):
        raise ValueError("a factor has a missing value, or a code beyond its levels")
    cdef size_t[::1] lefts = addresses(left, n), rights = addresses(right, n)
    if n_left < 3:
        return _narrow_products(cells, n_cells, lefts, left_centres, rights, right_centres, weights)
    # A cell's sums for the left lie side by side in whole vectors, so that a row adds to them at once.
    cdef Py_ssize_t width = (n_left + LANES - 1) // LANES, start = 0, size
    cdef double[::1] space = np.zeros((n_right * n_cells + BLOCK) * width * LANES + 8)
    cdef Py_ssize_t first = (-(<size_t> &space[0]) & 63) // sizeof(double)
    cdef lanes* sums = <lanes*> &space[first]
    cdef lanes* rows = sums + n_right * n_cells * width
    cdef lanes* cell
    cdef const double* column
    cdef double factor, centre
    with nogil:
        while start < n:
            size = min(<Py_ssize_t> BLOCK, n - start)
            for a in range(n_left):
                column, centre = <const double*> lefts[a] + start, left_centres[a]
                for i in range(size):
                    (<double*> rows)[i * width * LANES + a] = column[i] - centre
            for b in range(n_right):
                column, centre = <const double*> rights[b] + start, right_centres[b]
                for a in range(width):
                    cell = sums + b * n_cells * width + a
                    for i in range(size):
                        factor = weights[start + i] * (column[i] - centre)
                        cell[cells[start + i] * width] += rows[i * width + a] * broadcast(factor)
            count_work(&work, size * n_left * n_right)
            start += size
    found = np.asarray(space)[first : first + n_right * n_cells * width * LANES].reshape(n_right, n_cells, -1)
    return found[:, :, :n_left].transpose(2, 0, 1)


cdef inline void add_multiple(out_ptr target, in_ptr source, double factor, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] += factor * source[i]


def add_columns(list columns, const double[::1] factors, double[::1] out):
    """Add each column times its factor to `out`."""
    cdef Py_ssize_t n = out.shape[0], k = len(columns), start = 0, size, j
    if factors.shape[0] != k:
        raise ValueError("each column must have a factor")
    cdef size_t[::1] places = addresses(columns, n)
    with nogil:
        while start < n:
            size = min(2048, n - start)
            for j in range(k):
                add_multiple(&out[start], <const double*> places[j] + start, factors[j], size)
            start += size
