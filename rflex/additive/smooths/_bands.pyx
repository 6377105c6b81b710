# vectors: avx2 avx512 fma
"""Passes over the rows of a basis: products with `Bands`, piecewise polynomials, distances and sizes."""

import numpy as np

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memset

from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport in_ptr, out_ptr

cdef enum:
    BATCH = 128


cdef int check_bands(const int32_t[:, :] starts, const double[:, :, :] values, Py_ssize_t size) except -1:
    cdef Py_ssize_t band, row, n_rows = starts.shape[1]
    cdef const int32_t* first
    cdef unsigned int largest = 0
    if values.shape[0] != starts.shape[0] or values.shape[1] != n_rows or values.shape[2] != 4:
        raise ValueError("the starts and values of bands differ in shape")
    if n_rows == 0 or starts.shape[0] == 0:
        return 0
    if values.strides[2] != 8 or (n_rows > 1 and (values.strides[1] != 32 or starts.strides[1] != 4)):
        raise ValueError("the rows of a band must be contiguous")
    for band in range(starts.shape[0]):
        first = &starts[band, 0]
        for row in range(n_rows):
            largest = max(largest, <unsigned int>first[row])
    if <Py_ssize_t>largest + 4 > size:
        raise ValueError("a band lies outside its matrix")
    return 0


cdef inline void add_cell(out_ptr cell, in_ptr left, in_ptr right) noexcept nogil:
    cdef int column, row
    for column in range(4):
        for row in range(4):
            cell[4 * column + row] += left[row] * right[column]


cdef inline void scale_runs(out_ptr out, in_ptr runs, in_ptr factors, double common, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t row, r
    for row in range(count):
        for r in range(4):
            out[4 * row + r] = runs[4 * row + r] * (factors[row] * common)


def add_products(const int32_t[:, :] starts, const double[:, :, :] values, const double[::1] weights,
                 double[:, :, ::1] cells):
    """Add half of R'WR to `cells`, whose entry [s, j, r] stands for row s + r and column j.

    In this layout the product of two runs is 16 adjacent numbers.
    """
    cdef Py_ssize_t n_bands = starts.shape[0], n_rows = starts.shape[1], size = cells.shape[0]
    cdef Py_ssize_t batch, first, count, row, a, b, done = 0
    cdef bint weighted = weights is not None
    cdef double ones[BATCH]
    cdef double left[4 * BATCH]
    cdef double half[4 * BATCH]
    cdef double* strip
    check_bands(starts, values, size)
    if cells.shape[1] != size or cells.shape[2] != 4 or (weighted and weights.shape[0] != n_rows):
        raise ValueError("the weights or cells do not fit the bands")
    with nogil:
        for row in range(BATCH):
            ones[row] = 1
        for batch in range((n_rows + BATCH - 1) // BATCH):
            first = batch * BATCH
            count = min(<Py_ssize_t>BATCH, n_rows - first)
            for a in range(n_bands):
                scale_runs(left, &values[a, first, 0], &weights[first] if weighted else &ones[0], 1.0, count)
                scale_runs(half, left, ones, 0.5, count)
                for row in range(count):
                    strip = &cells[0, 0, 0] + 4 * size * starts[a, first + row]
                    add_cell(strip + 4 * <Py_ssize_t>starts[a, first + row], half + 4 * row, &values[a, first + row, 0])
                    for b in range(a + 1, n_bands):
                        add_cell(strip + 4 * <Py_ssize_t>starts[b, first + row], left + 4 * row,
                                 &values[b, first + row, 0])
            count_work(&done, count * n_bands * n_bands)


def fold_products(const double[:, :, ::1] cells, double[:, ::1] gram):
    """Add the whole of the product that `add_products` has left in `cells` to `gram`."""
    cdef Py_ssize_t size = gram.shape[0], start, column, r
    cdef double value
    if not (gram.shape[1] == cells.shape[0] == cells.shape[1] == size and cells.shape[2] == 4):
        raise ValueError("the cells do not fit the matrix")
    with nogil:
        for start in range(size - 3):
            for column in range(size):
                for r in range(4):
                    value = cells[start, column, r]
                    if value != 0:
                        gram[start + r, column] += value
                        gram[column, start + r] += value


cdef inline void add_four(out_ptr total, in_ptr first, in_ptr second) noexcept nogil:
    cdef int r
    for r in range(4):
        total[r] += first[r] * second[r]


cdef inline void add_multiple(out_ptr total, double factor, in_ptr run, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t r
    for r in range(length):
        total[r] += factor * run[r]


cdef inline void add_pair(out_ptr total, in_ptr left, in_ptr right, in_ptr corner, Py_ssize_t size) noexcept nogil:
    cdef int r
    for r in range(4):
        total[r] += left[r] * (
            right[0] * corner[r] + right[1] * corner[size + r]
            + right[2] * corner[2 * size + r] + right[3] * corner[3 * size + r]
        )


cdef inline void sum_runs(out_ptr out, out_ptr totals, double factor, Py_ssize_t count) noexcept nogil:
    """Add `factor` times the sum of each run, and clear the runs."""
    cdef Py_ssize_t row
    for row in range(count):
        out[row] += factor * ((totals[4 * row] + totals[4 * row + 1]) + (totals[4 * row + 2] + totals[4 * row + 3]))
    for row in range(4 * count):
        totals[row] = 0


def row_quadratic(const int32_t[:, :] starts, const double[:, :, :] values, const double[:, ::1] matrix):
    """The diagonal of R M R' for a symmetric M."""
    cdef Py_ssize_t n_bands = starts.shape[0], n_rows = starts.shape[1], size = matrix.shape[1]
    cdef Py_ssize_t batch, first, count, row, a, gap, done = 0
    cdef double totals[4 * BATCH]
    cdef const double* left
    cdef const double* right
    cdef const int32_t* columns
    cdef const int32_t* rows
    check_bands(starts, values, min(size, matrix.shape[0]))
    result = np.zeros(n_rows)
    cdef double[::1] out = result
    with nogil:
        memset(totals, 0, sizeof(totals))
        for batch in range((n_rows + BATCH - 1) // BATCH):
            first = batch * BATCH
            count = min(<Py_ssize_t>BATCH, n_rows - first)
            for gap in range(n_bands):
                for a in range(n_bands - gap):
                    left, columns = &values[a, first, 0], &starts[a, first]
                    right, rows = &values[a + gap, first, 0], &starts[a + gap, first]
                    for row in range(count):
                        add_pair(totals + 4 * row, left + 4 * row, right + 4 * row,
                                 &matrix[0, 0] + size * rows[row] + columns[row], size)
                if gap == 0 or gap == n_bands - 1:
                    sum_runs(&out[first], totals, 2.0 if gap else 1.0, count)
            count_work(&done, count * n_bands * n_bands)
    return result


def times_vector(const int32_t[:, :] starts, const double[:, :, :] values, const double[::1] vector):
    cdef Py_ssize_t n_rows = starts.shape[1], batch, first, count, row, band
    cdef double totals[4 * BATCH]
    cdef const double* runs
    cdef const int32_t* columns
    check_bands(starts, values, vector.shape[0])
    result = np.zeros(n_rows)
    cdef double[::1] out = result
    with nogil:
        memset(totals, 0, sizeof(totals))
        for batch in range((n_rows + BATCH - 1) // BATCH):
            first = batch * BATCH
            count = min(<Py_ssize_t>BATCH, n_rows - first)
            for band in range(starts.shape[0]):
                runs, columns = &values[band, first, 0], &starts[band, first]
                for row in range(count):
                    add_four(totals + 4 * row, runs + 4 * row, &vector[0] + columns[row])
            sum_runs(&out[first], totals, 1.0, count)
    return result


cdef inline void add_combination(out_ptr total, in_ptr run, in_ptr rows, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(width):
        total[j] += (
            run[0] * rows[j] + run[1] * rows[width + j] + run[2] * rows[2 * width + j] + run[3] * rows[3 * width + j]
        )


def times_matrix(const int32_t[:, :] starts, const double[:, :, :] values, const double[:, ::1] matrix):
    cdef Py_ssize_t row, band, width = matrix.shape[1], done = 0
    check_bands(starts, values, matrix.shape[0])
    result = np.zeros((starts.shape[1], width))
    cdef double[:, ::1] out = result
    if width == 0:
        return result
    with nogil:
        for row in range(starts.shape[1]):
            for band in range(starts.shape[0]):
                add_combination(&out[row, 0], &values[band, row, 0], &matrix[starts[band, row], 0], width)
            count_work(&done, starts.shape[0] * width)
    return result


def transposed_times(const int32_t[:, :] starts, const double[:, :, :] values, const double[::1] vector,
                     Py_ssize_t size):
    cdef Py_ssize_t row, band, r
    cdef double factors[4]
    check_bands(starts, values, size)
    if vector.shape[0] != starts.shape[1]:
        raise ValueError("the vector does not fit the bands")
    # A sum for each start, since stores that overlap in part stall the loads that follow them.
    cdef double[:, ::1] sums = np.zeros((size, 4))
    result = np.zeros(size)
    cdef double[::1] out = result
    with nogil:
        for row in range(starts.shape[1]):
            for r in range(4):
                factors[r] = vector[row]
            for band in range(starts.shape[0]):
                add_four(&sums[0, 0] + 4 * <Py_ssize_t>starts[band, row], factors, &values[band, row, 0])
        for row in range(size - 3):
            for r in range(4):
                out[row + r] += sums[row, r]
    return result


def expand(const int32_t[:, :] starts, const double[:, :, :] values, Py_ssize_t size):
    cdef Py_ssize_t row, band
    check_bands(starts, values, size)
    result = np.zeros((starts.shape[1], size))
    cdef double[:, ::1] out = result
    with nogil:
        for row in range(starts.shape[1]):
            for band in range(starts.shape[0]):
                add_multiple(&out[row, starts[band, row]], 1.0, &values[band, row, 0], 4)
    return result


cdef inline void locate(in_ptr x, Py_ssize_t count, in_ptr breaks, Py_ssize_t n_breaks, int32_t* piece) noexcept nogil:
    """How many breaks are at most each x. The searches advance together, so that none waits for a branch."""
    cdef Py_ssize_t i, j, half, length = n_breaks
    for i in range(count):
        piece[i] = 0
    if n_breaks <= 24:
        for j in range(n_breaks):
            for i in range(count):
                piece[i] += breaks[j] <= x[i]
        return
    while length > 1:
        half = length // 2
        for i in range(count):
            piece[i] += <int32_t>half & -<int32_t>(breaks[piece[i] + half - 1] <= x[i])
        length -= half
    for i in range(count):
        piece[i] += breaks[piece[i]] <= x[i]


cdef inline void horner(out_ptr out, in_ptr table, double t, Py_ssize_t order, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t j, power
    if order == 4:
        for j in range(width):
            out[j] = table[j] + t * (table[width + j] + t * (table[2 * width + j] + t * table[3 * width + j]))
        return
    for j in range(width):
        out[j] = table[(order - 1) * width + j]
    for power in range(order - 2, -1, -1):
        for j in range(width):
            out[j] = table[power * width + j] + t * out[j]


def evaluate_pieces(const double[::1] x, const double[::1] breaks, const double[:, :, ::1] table):
    """The values of piecewise polynomials at x, and the piece that holds each x.

    Piece i begins at `breaks[i - 1]`, and `table[i, power, column]` is in powers of the distance from there. Piece 0
    lies left of all breaks and is in powers of the distance from the first.
    """
    cdef Py_ssize_t n_rows = x.shape[0], order = table.shape[1], width = table.shape[2]
    cdef Py_ssize_t batch, row, first, count, piece, done = 0
    cdef double t
    if breaks.shape[0] == 0 or table.shape[0] != breaks.shape[0] + 1 or order == 0:
        raise ValueError("the table of polynomials does not fit its breaks")
    values, found = np.empty((n_rows, width)), np.empty(n_rows, np.int32)
    cdef double[:, ::1] out = values
    cdef int32_t[::1] pieces = found
    if width == 0:
        return values, found
    with nogil:
        for batch in range((n_rows + BATCH - 1) // BATCH):
            first = batch * BATCH
            count = min(<Py_ssize_t>BATCH, n_rows - first)
            locate(&x[first], count, &breaks[0], breaks.shape[0], &pieces[first])
            for row in range(first, first + count):
                piece = pieces[row]
                t = x[row] - breaks[piece - (piece > 0)]
                # Constant widths let the compiler drop the loops for predictions and for local cubics.
                if width == 1:
                    horner(&out[row, 0], &table[piece, 0, 0], t, order, 1)
                elif width == 4:
                    horner(&out[row, 0], &table[piece, 0, 0], t, order, 4)
                else:
                    horner(&out[row, 0], &table[piece, 0, 0], t, order, width)
            count_work(&done, count * width)
    return values, found


def drop_repeats(double[::1] ordered):
    """Move the distinct values to the front, and count them."""
    cdef Py_ssize_t count = 0, i
    for i in range(1, ordered.shape[0]):
        count += ordered[i] != ordered[count]
        ordered[count] = ordered[i]
    return min(count + 1, ordered.shape[0])


def places(const double[::1] x, const double[::1] knots):
    """The position of each x among the sorted knots, which hold it."""
    cdef Py_ssize_t batch, first, n_rows = x.shape[0]
    result = np.zeros(n_rows, np.int32)
    cdef int32_t[::1] out = result
    if knots.shape[0] > 1:
        with nogil:
            for batch in range((n_rows + BATCH - 1) // BATCH):
                first = batch * BATCH
                locate(&x[first], min(<Py_ssize_t>BATCH, n_rows - first), &knots[1], knots.shape[0] - 1, &out[first])
    return result


def standardise(double[:, ::1] rows, double[:, ::1] penalty):
    """Give each column a mean square of 1, and change the penalty to match.

    The result is the diagonal matrix that does so, or None if a column is zero or overflows.
    """
    cdef Py_ssize_t n_rows = rows.shape[0], width = rows.shape[1], i, j
    if not 0 < width == penalty.shape[0] == penalty.shape[1]:
        raise ValueError("the penalty does not fit the rows")
    result = np.zeros((width + 1, width))
    cdef double[:, ::1] scaling = result
    cdef double* factors = &scaling[width, 0]
    for i in range(n_rows):
        for j in range(width):
            factors[j] += rows[i, j] * rows[i, j]
    for j in range(width):
        if not 0 < factors[j] < INFINITY:
            return None
        scaling[j, j] = factors[j] = 1 / sqrt(factors[j] / n_rows)
    for i in range(n_rows):
        for j in range(width):
            rows[i, j] *= factors[j]
    for i in range(width):
        for j in range(i + 1):
            penalty[j, i] = penalty[i, j] = penalty[i, j] * factors[i] * factors[j]
    return result[:width]


def summarise(const double[:, ::1] rows):
    """The column sums, and the largest sum of magnitudes in a row."""
    cdef Py_ssize_t row, j, width = rows.shape[1]
    cdef double largest = 0, total
    result = np.zeros(width)
    cdef double[::1] sums = result
    if width == 0:
        return result, largest
    with nogil:
        for row in range(rows.shape[0]):
            total = 0
            for j in range(width):
                sums[j] += rows[row, j]
                total += fabs(rows[row, j])
            largest = total if total > largest else largest
    return result, largest


def monomials(const double[:, :] points, const Py_ssize_t[:, :] powers):
    """A row for each point, and a column for each row of `powers`. `points` holds one coordinate in each row."""
    cdef Py_ssize_t i, j, axis
    if points.shape[0] != powers.shape[1]:
        raise ValueError("points and powers differ in dimension")
    result = np.empty((points.shape[1], powers.shape[0]))
    cdef double[:, ::1] out = result
    with nogil:
        for i in range(points.shape[1]):
            for j in range(powers.shape[0]):
                out[i, j] = 1
                for axis in range(points.shape[0]):
                    if powers[j, axis]:
                        out[i, j] *= points[axis, i] if powers[j, axis] == 1 else points[axis, i] ** powers[j, axis]
    return result


def squared_distances(const double[:, ::1] points, const double[:, ::1] knots):
    """From each point to each knot. Both hold one coordinate in each row."""
    cdef Py_ssize_t n_knots = knots.shape[1], i, j, axis
    cdef double gap, coordinate
    cdef double* line
    cdef const double* others
    if points.shape[0] != knots.shape[0] or points.shape[0] == 0 or n_knots == 0:
        raise ValueError("points and knots differ in dimension")
    result = np.empty((points.shape[1], n_knots))
    cdef double[:, ::1] out = result
    with nogil:
        for i in range(points.shape[1]):
            line = &out[i, 0]
            for axis in range(points.shape[0]):
                coordinate, others = points[axis, i], &knots[axis, 0]
                for j in range(n_knots):
                    gap = coordinate - others[j]
                    line[j] = gap * gap + (line[j] if axis else 0.0)
    return result
