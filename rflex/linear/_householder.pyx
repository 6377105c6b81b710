# vectors: avx2 avx512 fma
"""Least squares by Householder QR of one cache-sized block of rows at a time, so that the matrix is read only once."""

import numpy as np

from rflex.numerics.memory import require_memory

from libc.math cimport NAN, copysign, fabs, hypot, sqrt
from libc.string cimport memset

from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport in_ptr, out_ptr

cdef enum:
    BLOCK = 128

cdef double ROUNDING = 1e-14  # of a sum of columns, as a share of their norms
cdef double DOUBTFUL = 1e-3  # columns that are kept down to 1e-11 of their norms magnify that rounding up to here


cdef inline double dot_of_four(in_ptr a, in_ptr b) noexcept nogil:
    return a[0] * b[0] + a[16] * b[16] + a[32] * b[32] + a[48] * b[48]


cdef inline double block_dot(in_ptr a, in_ptr b) noexcept nogil:
    # Separate partial sums let the compiler use vectors without reordering any addition.
    cdef double sums[16]
    cdef int i, lane
    for lane in range(16):
        sums[lane] = dot_of_four(a + lane, b + lane) + dot_of_four(a + lane + 64, b + lane + 64)
    for i in range(8):
        sums[i] += sums[i + 8]
    for i in range(4):
        sums[i] += sums[i + 4]
    return (sums[0] + sums[2]) + (sums[1] + sums[3])


cdef inline void add_multiple(out_ptr target, in_ptr source, double factor, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] += factor * source[i]


cdef inline void load(out_ptr target, const char* source, Py_ssize_t stride, in_ptr roots, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    if stride == sizeof(double):
        for i in range(n):
            target[i] = (<const double*> source)[i] * roots[i]
    else:
        for i in range(n):
            target[i] = (<const double*> (source + i * stride))[0] * roots[i]
    memset(target + n, 0, (BLOCK - n) * sizeof(double))


cdef void absorb(double* triangle, double* block, double* products, Py_ssize_t m) noexcept nogil:
    """Reflect a block of rows, stored by column, into the m by m triangle, stored by row."""
    cdef Py_ssize_t j, k, first, last
    cdef double squares, norm, head, scale
    cdef double* row
    cdef double* column
    for j in range(m):
        row, column = triangle + j * m, block + j * BLOCK
        squares = block_dot(column, column)
        if squares < 1e-305:
            continue
        norm = -copysign(sqrt(row[j] * row[j] + squares), row[j])
        head = row[j] - norm
        scale = 1 / (norm * head)
        row[j] = norm
        # A few products at a time, so that their sums overlap and their columns are still in the nearest cache.
        for first in range(j + 1, m, 8):
            last = min(first + 8, m)
            for k in range(first, last):
                products[k] = (head * row[k] + block_dot(column, block + k * BLOCK)) * scale
            for k in range(first, last):
                row[k] += products[k] * head
                add_multiple(block + k * BLOCK, column, products[k], BLOCK)


def triangle_of(const double[:, :] x, const double[:] y, const double[:] weights):
    """The triangular factor R of [x, y], with the rows times the roots of `weights`, which may be None."""
    cdef Py_ssize_t n = x.shape[0], p = x.shape[1], m = p + 1, start = 0, size, i, j, work = 0
    cdef bint is_weighted = weights is not None
    if y.shape[0] != n or (is_weighted and weights.shape[0] != n):
        raise ValueError("the matrix, the response and the weights must have the same number of rows")
    require_memory(8 * int(m) * int(m), f"a least-squares fit of {p:,} columns")
    result = np.zeros((m, m))
    cdef double[:, ::1] triangle = result
    cdef double[::1] space = np.empty((m + 1) * BLOCK + m + 8)
    cdef double* roots = <double*> ((<size_t> &space[0] + 63) & ~(<size_t> 63))
    cdef double* block = roots + BLOCK
    with nogil:
        while start < n:
            size = min(<Py_ssize_t> BLOCK, n - start)
            for i in range(size):
                roots[i] = weights[start + i] if is_weighted else 1.0
            if is_weighted:
                for i in range(size):
                    roots[i] = sqrt(roots[i])
            for j in range(p):
                load(block + j * BLOCK, <const char*> &x[start, j], x.strides[0], roots, size)
            load(block + p * BLOCK, <const char*> &y[start], y.strides[0], roots, size)
            absorb(&triangle[0, 0], block, block + m * BLOCK, m)
            count_work(&work, 16 * m * m)
            start += size
    return result


cdef inline void rotate(out_ptr upper, out_ptr lower, Py_ssize_t n) noexcept nogil:
    """The Givens rotation of two rows that makes the first entry of the lower one zero."""
    cdef double norm = hypot(upper[0], lower[0]), cosine = upper[0] / norm, sine = lower[0] / norm, kept
    cdef Py_ssize_t k
    for k in range(n):
        kept = upper[k]
        upper[k] = cosine * kept + sine * lower[k]
        lower[k] = cosine * lower[k] - sine * kept
    lower[0] = 0


cdef void back_substitute(
    const double* triangle, Py_ssize_t m, Py_ssize_t column, const Py_ssize_t* kept, Py_ssize_t rank, double* out
) noexcept nogil:
    """Put the coefficients of `column` on the kept columns in their places in `out`."""
    cdef Py_ssize_t i, j
    cdef double total
    for i in range(rank - 1, -1, -1):
        total = triangle[i * m + column]
        for j in range(i + 1, rank):
            total -= triangle[i * m + kept[j]] * out[kept[j]]
        out[kept[i]] = total / triangle[i * m + kept[i]]


def solve_triangle(double[:, ::1] triangle, double tolerance, Py_ssize_t most, const double[::1] own=None):
    """Keep columns in order, up to `most`, unless what earlier ones leave of them is below `tolerance` of their norm.

    Returns the coefficients, NaN where aliased, and the kept columns. `triangle` becomes the factor of those columns.
    `own` gives each column a tolerance in place of the common one. A column that is a small difference of large ones,
    as a duration is of two times, is left with their rounding errors, so it is measured against their norms too.
    """
    cdef Py_ssize_t m = triangle.shape[0], p = m - 1, rank = 0, i, j, work = 0
    cdef bint has_own = own is not None
    if m < 1 or triangle.shape[1] != m or (has_own and own.shape[0] != p):
        raise ValueError("the triangle must be square, with a tolerance for each column")
    solution, columns = np.empty(p), np.empty(p, dtype=np.intp)
    cdef double[::1] coefficients = solution
    cdef Py_ssize_t[::1] kept = columns
    cdef double[::1] norms = np.empty(m)
    cdef double explained, left, cancelled
    with nogil:
        for j in range(p):
            coefficients[j] = NAN
            explained = left = 0
            if has_own:
                tolerance = own[j]
            for i in range(rank):
                explained += triangle[i, j] * triangle[i, j]
            for i in range(rank, j + 1):
                left += triangle[i, j] * triangle[i, j]
            if rank == most or left == 0 or left < tolerance * tolerance * (explained + left):
                continue
            norms[j] = sqrt(explained + left)
            if sqrt(left) < DOUBTFUL * norms[j]:
                back_substitute(&triangle[0, 0], m, j, &kept[0], rank, &coefficients[0])
                count_work(&work, rank * rank)
                cancelled = 0
                for i in range(rank):
                    cancelled += fabs(coefficients[kept[i]]) * norms[kept[i]]
                if sqrt(left) < min(ROUNDING, tolerance) * cancelled:
                    continue
            for i in range(j, rank, -1):
                if triangle[i, j] != 0:
                    rotate(&triangle[i - 1, j], &triangle[i, j], m - j)
            count_work(&work, (j - rank) * m)
            kept[rank] = j
            rank += 1
        if rank:
            back_substitute(&triangle[0, 0], m, p, &kept[0], rank, &coefficients[0])
    return solution, columns[:rank]


def factor_rows(double[:, ::1] products, Py_ssize_t first, Py_ssize_t last, const double[::1] floors):
    """Cholesky's steps for some rows, once the rows above are taken out. A pivot at its floor leaves a row of zeros."""
    cdef Py_ssize_t m = products.shape[0], i, j
    cdef double scale
    if products.shape[1] != m or floors.shape[0] != m or not 0 <= first <= last <= m:
        raise ValueError("the products must be square, with a floor for each row")
    with nogil:
        for j in range(first, last):
            scale = 1 / sqrt(products[j, j]) if products[j, j] > floors[j] else 0
            memset(&products[j, 0], 0, j * sizeof(double))
            for i in range(j, m):
                products[j, i] *= scale
            for i in range(j + 1, last):
                add_multiple(&products[i, i], &products[j, i], -products[j, i], m - i)


def combine(const double[:, :] x, const double[::1] coefficients, double[::1] out):
    """Add x times the coefficients to `out`. The column of a NaN coefficient is left out."""
    cdef Py_ssize_t n = x.shape[0], p = x.shape[1], start = 0, size, i, j
    cdef double coefficient
    if coefficients.shape[0] != p or out.shape[0] != n:
        raise ValueError(f"the model has {p} columns but {coefficients.shape[0]} coefficients")
    with nogil:
        while start < n:
            size = min(2048, n - start)
            for j in range(p):
                coefficient = coefficients[j]
                if coefficient != coefficient:
                    continue
                if x.strides[0] == sizeof(double):
                    add_multiple(&out[start], &x[start, j], coefficient, size)
                else:
                    for i in range(start, start + size):
                        out[i] += coefficient * x[i, j]
            start += size


def invert_triangle(const double[:, ::1] triangle, const Py_ssize_t[::1] kept):
    """The inverse of the factor that `solve_triangle` leaves, with a row of zeros for each aliased column."""
    cdef Py_ssize_t p = triangle.shape[1] - 1, rank = kept.shape[0], i, j, work = 0
    cdef double* row
    for i in range(rank):
        if not i <= kept[i] < min(p, triangle.shape[0]) or (i and kept[i] <= kept[i - 1]):
            raise ValueError("the kept columns must be ascending positions in the triangle")
    result = np.zeros((p, rank))
    cdef double[:, ::1] inverse = result
    with nogil:
        for i in range(rank - 1, -1, -1):
            row = &inverse[kept[i], 0]
            row[i] = 1
            for j in range(i + 1, rank):
                add_multiple(row + j, &inverse[kept[j], j], -triangle[i, kept[j]], rank - j)
            for j in range(i, rank):
                row[j] /= triangle[i, kept[i]]
            count_work(&work, (rank - i) * (rank - i) // 8)
    return result
