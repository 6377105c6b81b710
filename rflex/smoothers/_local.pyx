# vectors: avx2 fma
"""Loess's local fit: tricube-weighted least squares of a polynomial about a centre, as a linear map of the response."""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport copysign, fabs, sqrt
from libc.string cimport memcpy, memset

from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport in_ptr, out_ptr
from rflex.smoothers._loops cimport LANES, dot, ranked_value

cdef enum:
    MAX_TERMS = 15
    MAX_SWEEPS = 60

cpdef enum Trouble:
    SINGULAR = 1
    NO_WEIGHT = 2

ctypedef double Square[MAX_TERMS][MAX_TERMS]


cdef inline void add_multiple(out_ptr target, double factor, in_ptr source, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        target[i] += factor * source[i]


cdef void orthogonalise(double* columns, Py_ssize_t padded, int k, Square r, double* norms) noexcept nogil:
    """Gram-Schmidt in place. `r` is the triangular factor of the columns scaled to unit length."""
    cdef int j, earlier, _
    cdef Py_ssize_t i
    cdef double* column
    cdef double before, length, overlap, scale
    memset(r, 0, k * MAX_TERMS * sizeof(double))
    for j in range(k):
        column = columns + j * padded
        length = sqrt(dot(column, column, padded))
        norms[j] = length if length > 0 else 1
        for _ in range(3 if j else 0):
            for earlier in range(j):
                overlap = dot(columns + earlier * padded, column, padded)
                add_multiple(column, -overlap, columns + earlier * padded, padded)
                r[earlier][j] += overlap / norms[j]
            before, length = length, sqrt(dot(column, column, padded))
            # After heavy cancellation the column is not yet orthogonal.
            if length >= 0.01 * before:
                break
        r[j][j], scale = length / norms[j], 1 / length if length > DBL_EPSILON * DBL_EPSILON * norms[j] else 0
        for i in range(padded):
            column[i] *= scale


cdef bint invert_triangle(Square r, int k, Square inverse) noexcept nogil:
    """Returns False if the matrix may be singular."""
    cdef int row, column, j
    cdef double total, squares = 0
    for column in range(k):
        for row in range(k - 1, -1, -1):
            total = row == column
            for j in range(row + 1, column + 1):
                total -= r[row][j] * inverse[j][column]
            inverse[row][column] = total / r[row][row] if row <= column else 0
            squares += inverse[row][column] * inverse[row][column]
    return squares < 1e20


cdef bint pseudo_invert(Square r, int k, Square inverse) noexcept nogil:
    """By the one-sided Jacobi SVD, which overwrites `r`. Returns whether a singular value was dropped."""
    cdef Square v
    cdef double squares[MAX_TERMS]
    cdef int a, b, i, _
    cdef double aa, bb, ab, zeta, tangent, c, s, largest = 0
    cdef bint rotated, dropped = False
    for a in range(k):
        for b in range(k):
            v[a][b], inverse[a][b] = a == b, 0
    for _ in range(MAX_SWEEPS):
        rotated = False
        for a in range(k):
            for b in range(a + 1, k):
                aa = bb = ab = 0
                for i in range(k):
                    aa, bb, ab = aa + r[i][a] * r[i][a], bb + r[i][b] * r[i][b], ab + r[i][a] * r[i][b]
                if fabs(ab) <= DBL_EPSILON * sqrt(aa * bb) or min(aa, bb) < 1e-60:
                    continue
                rotated, zeta = True, (bb - aa) / (2 * ab)
                tangent = copysign(1, zeta) / (fabs(zeta) + sqrt(1 + zeta * zeta))
                c = 1 / sqrt(1 + tangent * tangent)
                s = c * tangent
                for i in range(k):
                    r[i][a], r[i][b] = c * r[i][a] - s * r[i][b], s * r[i][a] + c * r[i][b]
                    v[i][a], v[i][b] = c * v[i][a] - s * v[i][b], s * v[i][a] + c * v[i][b]
        if not rotated:
            break
    for a in range(k):
        squares[a] = 0
        for i in range(k):
            squares[a] += r[i][a] * r[i][a]
        largest = max(largest, squares[a])
    for a in range(k):
        if sqrt(squares[a]) <= 100 * DBL_EPSILON * sqrt(largest):
            dropped = True
            continue
        for b in range(k):
            for i in range(k):
                inverse[b][i] += v[b][a] * r[i][a] / squares[a]
    return dropped


cdef Py_ssize_t find_neighbours(
    const double[:, ::1] x, const double* w, const double* centre, int n_distance_axes, Py_ssize_t q, double inflation,
    double* distances, int* neighbours, double* root_weights,
) noexcept nogil:
    """The points inside the radius, and the roots of their weights. `distances` has room for three values a point."""
    cdef Py_ssize_t i, n = x.shape[1], count = 0
    cdef int axis
    cdef double radius, ratio, taper
    memset(distances, 0, n * sizeof(double))
    for axis in range(n_distance_axes):
        for i in range(n):
            distances[i] += (x[axis, i] - centre[axis]) * (x[axis, i] - centre[axis])
    memcpy(distances + n, distances, n * sizeof(double))
    radius = ranked_value(distances + n, distances + 2 * n, n, q - 1) * inflation
    for i in range(n):
        neighbours[count], distances[count], root_weights[count] = i, distances[i], w[i]
        count += distances[i] < radius
        if count == q:
            break
    for i in range(count):
        ratio = distances[i] / radius
        taper = 1 - ratio * sqrt(ratio)
        root_weights[i] = sqrt(root_weights[i] * taper * taper * taper)
    return count


def local_operators(
    const double[:, ::1] x, const double[::1] w, const double[:, ::1] centres, const double[::1] units,
    const int[:, ::1] products, int n_linear, int n_distance_axes, Py_ssize_t q, double inflation, int n_rows,
):
    """The local fit at each centre, from its `q` nearest of the points `x` (one row per variable).

    The polynomial has a constant, `n_linear` linear terms (none or all) and the `products` of pairs of variables. The
    variables are multiplied by `units`, so that their powers stay in range, and the squared radius by `inflation`.
    Returns `neighbours` and `rows`, such that rows[c] @ y[neighbours[c]] is the value at centre c followed by
    `n_rows` - 1 slopes, and each centre's `Trouble`.
    """
    cdef Py_ssize_t n = x.shape[1], room = (q + LANES - 1) // LANES * LANES, fit, count, padded, i, work = 0
    cdef int k = 1 + n_linear + products.shape[0], j, row
    cdef Square r, inverse
    cdef double scale
    cdef double norms[MAX_TERMS]
    cdef double* column
    cdef const double* first
    cdef const double* second
    if not (
        1 <= q <= n == w.shape[0] and k <= MAX_TERMS and n_linear in (0, x.shape[0])
        and 1 <= n_distance_axes <= x.shape[0] == centres.shape[1] == units.shape[0] and n_rows >= 1
    ):
        raise ValueError("the points and settings of this local regression do not belong together")
    neighbour_array = np.zeros((centres.shape[0], q), dtype=np.intc)
    row_array, trouble_array = np.zeros((centres.shape[0], n_rows, q)), np.zeros(centres.shape[0], dtype=np.uint8)
    cdef int[:, ::1] neighbours = neighbour_array
    cdef double[:, :, ::1] rows = row_array
    cdef unsigned char[::1] trouble = trouble_array
    cdef double[::1] scratch = np.empty(max(3 * n, k * room)), root_weights = np.empty(q)
    cdef double* columns = &scratch[0]
    with nogil:
        for fit in range(centres.shape[0]):
            count_work(&work, 4 * n + q * k * k)
            count = find_neighbours(
                x, &w[0], &centres[fit, 0], n_distance_axes, q, inflation, columns, &neighbours[fit, 0],
                &root_weights[0],
            )
            padded = (count + LANES - 1) // LANES * LANES
            for j in range(n_linear):
                column = columns + (1 + j) * padded
                for i in range(count):
                    column[i] = (x[j, neighbours[fit, i]] - centres[fit, j]) * units[j]
            for j in range(products.shape[0]):
                column = columns + (1 + n_linear + j) * padded
                first, second = columns + (1 + products[j, 0]) * padded, columns + (1 + products[j, 1]) * padded
                for i in range(count):
                    column[i] = first[i] * second[i]
            for j in range(k):
                column = columns + j * padded
                for i in range(count):
                    column[i] = column[i] * root_weights[i] if j else root_weights[i]
                memset(column + count, 0, (padded - count) * sizeof(double))
            orthogonalise(columns, padded, k, r, norms)
            if not invert_triangle(r, k, inverse):
                trouble[fit] = NO_WEIGHT if r[0][0] == 0 else 0
                trouble[fit] |= SINGULAR if pseudo_invert(r, k, inverse) else 0
            for row in range(min(n_rows, 1 + n_linear)):
                column, scale = &rows[fit, row, 0], (units[row - 1] if row else 1) / norms[row]
                for j in range(k):
                    add_multiple(column, inverse[row][j] * scale, columns + j * padded, count)
                for i in range(count):
                    column[i] *= root_weights[i]
    return neighbour_array, row_array, trouble_array


def apply_operators(const int[:, ::1] neighbours, const double[:, :, ::1] rows, const double[::1] y):
    """rows[c] @ y[neighbours[c]] for each centre c."""
    cdef Py_ssize_t q = neighbours.shape[1], fit, row, i
    result = np.empty((rows.shape[0], rows.shape[1]))
    cdef double[:, ::1] out = result
    cdef double[::1] near = np.empty(q)
    with nogil:
        for fit in range(rows.shape[0]):
            for i in range(q):
                near[i] = y[neighbours[fit, i]]
            for row in range(rows.shape[1]):
                out[fit, row] = dot(&rows[fit, row, 0], &near[0], q)
    return result


def spread_operators(const int[:, ::1] neighbours, const double[:, :, ::1] rows, Py_ssize_t n):
    """The rows with a column for each of the `n` points."""
    cdef Py_ssize_t fit, row, i
    result = np.zeros((rows.shape[0], rows.shape[1], n))
    cdef double[:, :, ::1] out = result
    with nogil:
        for fit in range(rows.shape[0]):
            for row in range(rows.shape[1]):
                for i in range(neighbours.shape[1]):
                    out[fit, row, neighbours[fit, i]] += rows[fit, row, i]
    return result
