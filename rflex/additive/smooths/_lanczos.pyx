"""The leading eigenpairs of a kernel matrix, and thin plate splines of one covariate without that matrix.

For sorted knots u and an odd degree, the sum of q[j] |x - u[j]|^degree is one polynomial from the knots on the left
plus one from those on the right. A sweep carries the Taylor coefficients of each from knot to knot.
"""

import numpy as np

from libc.math cimport fabs, sqrt
from libc.string cimport memcpy
from scipy.linalg.cython_blas cimport daxpy, ddot, dgemv, dscal, dsymv
from scipy.linalg.cython_lapack cimport dstedc

from rflex.additive.smooths._products cimport multiply
from rflex.numerics._runtime cimport count_work

cdef enum:
    MAX_ORDER = 8

MAX_DEGREE = MAX_ORDER - 1


cdef inline void move_origin(double* taylor, double gap, int degree) noexcept nogil:
    cdef int done, power
    for done in range(degree):
        for power in range(degree - 1, done - 1, -1):
            taylor[power] += gap * taylor[power + 1]


cdef inline void sweep_product(const double* knots, int n, int degree, const double* q, double* out) noexcept nogil:
    cdef double left[MAX_ORDER]
    cdef double right[MAX_ORDER]
    cdef int i
    for i in range(degree + 1):
        left[i] = right[i] = 0
    for i in range(n):
        out[i] = 0
    for i in range(1, n):
        left[degree] += q[i - 1]
        move_origin(left, knots[i] - knots[i - 1], degree)
        out[i] += left[0]
        right[degree] += q[n - i]
        move_origin(right, knots[n - i] - knots[n - i - 1], degree)
        out[n - i - 1] += right[0]


cdef inline void sweep_table(const double* knots, int n, int degree, const double* q, Py_ssize_t q_step,
                             double* table, Py_ssize_t width) noexcept nogil:
    cdef double taylor[MAX_ORDER]
    cdef Py_ssize_t i, piece = (degree + 1) * width
    cdef int power
    for power in range(degree + 1):
        taylor[power] = 0
    for i in range(n):
        if i:
            move_origin(taylor, knots[i] - knots[i - 1], degree)
        taylor[degree] += q[i * q_step]
        for power in range(degree + 1):
            table[(i + 1) * piece + power * width] = taylor[power]
    for power in range(degree + 1):
        taylor[power] = 0
    for i in range(n - 1, -1, -1):
        taylor[degree] -= q[i * q_step]
        if i:
            move_origin(taylor, knots[i - 1] - knots[i], degree)
        for power in range(degree + 1):
            table[i * piece + power * width] += taylor[power]


def polynomial_table(const double[::1] knots, const double[:, ::1] weights, int order):
    """A thin plate basis as pieces for `evaluate_pieces`.

    Column c is the sum of weights[j, c] |x - knots[j]|^(2 order - 1), and `order` powers of x follow. The weights
    must be orthogonal to those powers, which makes the two outer pieces polynomials of a degree below `order`.
    """
    cdef int n = knots.shape[0], degree = 2 * order - 1, power, lower
    cdef Py_ssize_t count = weights.shape[1], width = count + order, column, piece
    cdef double origin
    if n == 0 or weights.shape[0] != n or not 0 < degree < MAX_ORDER:
        raise ValueError("the weights do not fit the knots")
    result = np.zeros((n + 1, degree + 1, width))
    cdef double[:, :, ::1] table = result
    with nogil:
        for column in range(count):
            if degree == 3:
                sweep_table(&knots[0], n, 3, &weights[0, column], count, &table[0, 0, column], width)
            else:
                sweep_table(&knots[0], n, degree, &weights[0, column], count, &table[0, 0, column], width)
            for power in range(order, degree + 1):
                table[0, power, column] = table[n, power, column] = 0
        for piece in range(n + 1):
            origin = knots[max(piece - 1, 0)]
            table[piece, 0, count] = 1
            for power in range(1, order):
                for lower in range(power + 1):
                    table[piece, lower, count + power] = origin * table[piece, lower, count + power - 1] + (
                        table[piece, lower - 1, count + power - 1] if lower else 0.0
                    )
    return result


cdef int find_ritz_pairs(const double* diagonal, const double* off_diagonal, int size, double* out) except -1:
    """Increasing eigenvalues, and then eigenvectors as rows. R's signs are those that dstedc gives."""
    cdef int n_work = 1 + 4 * size + size * size, n_integers = 3 + 5 * size, info = 0
    cdef double* below = out + size * (size + 1)
    cdef double* work = below + size
    cdef int* integers = <int*>(work + n_work)
    memcpy(out, diagonal, size * sizeof(double))
    memcpy(below, off_diagonal, size * sizeof(double))
    with nogil:
        dstedc("I", &size, out, below, out + size, &size, work, &n_work, integers, &n_integers, &info)
    if info:
        raise np.linalg.LinAlgError("the eigenvalues of a smooth's kernel did not converge")
    return 0


cdef inline Py_ssize_t lanczos_room(Py_ssize_t n, Py_ssize_t steps) noexcept:
    """For the tridiagonal matrix and a vector, the directions, and all that `find_ritz_pairs` writes."""
    return 3 * n + (steps + 1) * n + 2 * steps * steps + 11 * steps + 4


def leading_eigenpairs(int k, double tolerance, const double[:, ::1] matrix, const double[::1] knots=None,
                       int degree=0, double multiple=1):
    """U and D: eigenvectors as columns, and along a diagonal the k eigenvalues of largest magnitude, decreasing.

    The matrix is the lower triangle of `matrix`, or else `multiple` |u[i] - u[j]|^degree for the sorted `knots`.
    The start and the steps at which convergence is examined are R's, because they decide the signs.
    """
    cdef bint is_dense = matrix is not None
    cdef int n = matrix.shape[0] if is_dense else knots.shape[0]
    if not 0 < k <= n or (matrix.shape[1] != n if is_dense else not 0 < degree < MAX_ORDER):
        raise ValueError("more eigenpairs were asked for than there are knots")
    cdef int period = min(max(k // 2, 10), max(n // 10, 1)), most = min(n, 2 * k + 2 * period)
    cdef int step = 0, size = 0, i, top = 0, one = 1
    cdef long state = 1
    cdef Py_ssize_t done = 0
    cdef double factor, unit = 1, minus = -1, zero = 0, limit
    cdef double[::1] memory = np.empty(lanczos_room(n, most))
    cdef double *diagonal
    cdef double *off_diagonal
    cdef double *overlaps
    cdef double *q = &memory[3 * n]
    cdef double *last
    cdef double *fresh
    cdef double *d = NULL
    for i in range(n):
        state = (106 * state + 1283) % 6075
        q[i] = state / 6075.0 - 0.5
    factor = 1 / sqrt(ddot(&n, q, &one, q, &one))
    dscal(&n, &factor, q, &one)
    for step in range(n):
        if step == most:
            most *= 2
            memory = np.append(memory, np.empty(lanczos_room(n, most) - memory.shape[0]))
        diagonal, off_diagonal, overlaps, q = &memory[0], &memory[n], &memory[2 * n], &memory[3 * n]
        size, last = step + 1, q + <Py_ssize_t>step * n
        fresh = last + n
        with nogil:
            if is_dense:
                dsymv("U", &n, &unit, <double*>&matrix[0, 0], &n, last, &one, &zero, fresh, &one)
            elif degree == 3:
                sweep_product(&knots[0], n, 3, last, fresh)
            else:
                sweep_product(&knots[0], n, degree, last, fresh)
            dscal(&n, &multiple, fresh, &one)
            diagonal[step] = ddot(&n, fresh, &one, last, &one)
            factor = -diagonal[step]
            daxpy(&n, &factor, last, &one, fresh, &one)
            if step:
                factor = -off_diagonal[step - 1]
                daxpy(&n, &factor, last - n, &one, fresh, &one)
            for _ in range(2):
                dgemv("T", &n, &size, &unit, q, &n, fresh, &one, &zero, overlaps, &one)
                dgemv("N", &n, &size, &minus, q, &n, overlaps, &one, &unit, fresh, &one)
            off_diagonal[step] = sqrt(ddot(&n, fresh, &one, fresh, &one))
            factor = 1 / off_diagonal[step] if off_diagonal[step] > 0 else 0
            dscal(&n, &factor, fresh, &one)
            count_work(&done, <Py_ssize_t>n * (n if is_dense else 4 * step))
        if step == n - 1 or (step >= k and step % period == 0):
            d = fresh + n
            find_ritz_pairs(diagonal, off_diagonal, size, d)
            top = 0
            for i in range(k):
                top += fabs(d[step - top]) >= fabs(d[i - top])
            limit = tolerance * max(fabs(d[0]), fabs(d[step]))
            for i in range(max(top, k - top)):
                if fabs(off_diagonal[step] * d[(size - i) * size + step]) > limit:
                    break
            else:
                break
    vectors, values = np.empty((n, k)), np.zeros((k, k))
    cdef double[:, ::1] kept_vectors = vectors, kept_values = values
    cdef double* chosen = d + size * (size + 1)
    for i in range(k):
        step = size - 1 - i if i < top else k - 1 - i
        kept_values[i, i] = d[step]
        memcpy(chosen + i * size, d + (step + 1) * size, size * sizeof(double))
    multiply(q, True, chosen, True, &kept_vectors[0, 0], n, size, k)
    return vectors, values
