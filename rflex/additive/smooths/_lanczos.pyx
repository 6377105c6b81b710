"""The leading eigenpairs of a kernel matrix, and thin plate splines of one covariate without that matrix.

For sorted knots u and an odd degree, the sum of q[j] |x - u[j]|^degree is one polynomial from the knots on the left
plus one from those on the right. A sweep carries the Taylor coefficients of each from knot to knot.
"""

import numpy as np

from libc.math cimport fabs, sqrt
from scipy.linalg.cython_blas cimport daxpy, ddot, dscal, dsymv
from scipy.linalg.cython_lapack cimport dstedc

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


cdef tuple ritz_pairs(const double[::1] diagonal, const double[::1] off_diagonal, int size):
    """Increasing eigenvalues, and eigenvectors as rows. R's signs are those that dstedc gives."""
    cdef int n_work = 1 + 4 * size + size * size, n_integers = 3 + 5 * size, info = 0
    values, vectors = np.array(diagonal[:size]), np.empty((size, size))
    cdef double[::1] d = values, e = np.array(off_diagonal[:size]), work = np.empty(n_work)
    cdef double[:, ::1] z = vectors
    cdef int[::1] integers = np.empty(n_integers, np.intc)
    with nogil:
        dstedc("I", &size, &d[0], &e[0], &z[0, 0], &size, &work[0], &n_work, &integers[0], &n_integers, &info)
    if info:
        raise np.linalg.LinAlgError("the eigenvalues of a smooth's kernel did not converge")
    return values, vectors


def leading_eigenpairs(int k, double tolerance, const double[:, ::1] matrix, const double[::1] knots=None,
                       int degree=0, double multiple=1):
    """The k eigenvalues of largest magnitude, in decreasing order, and their eigenvectors as columns.

    The matrix is the lower triangle of `matrix`, or else `multiple` |u[i] - u[j]|^degree for the sorted `knots`.
    The start and the steps at which convergence is examined are R's, because they decide the signs.
    """
    cdef bint is_dense = matrix is not None
    cdef int n = matrix.shape[0] if is_dense else knots.shape[0]
    if not 0 < k <= n or (matrix.shape[1] != n if is_dense else not 0 < degree < MAX_ORDER):
        raise ValueError("more eigenpairs were asked for than there are knots")
    cdef int period = min(max(k // 2, 10), max(n // 10, 1)), step = 0, i, top = 0, bottom, one = 1
    cdef long state = 1
    cdef Py_ssize_t done = 0
    cdef double factor, unit = 1, zero = 0, limit
    cdef double* fresh
    cdef double[::1] diagonal = np.empty(n), off_diagonal = np.empty(n), d
    cdef double[:, ::1] z
    directions = np.empty((min(n, 2 * k + 2 * period) + 1, n))
    cdef double[:, ::1] q = directions
    for i in range(n):
        state = (106 * state + 1283) % 6075
        q[0, i] = state / 6075.0 - 0.5
    factor = 1 / sqrt(ddot(&n, &q[0, 0], &one, &q[0, 0], &one))
    dscal(&n, &factor, &q[0, 0], &one)
    for step in range(n):
        if step + 1 == q.shape[0]:
            directions = np.concatenate([directions, np.empty_like(directions)])
            q = directions
        with nogil:
            fresh = &q[step + 1, 0]
            if is_dense:
                dsymv("U", &n, &unit, <double*>&matrix[0, 0], &n, &q[step, 0], &one, &zero, fresh, &one)
            elif degree == 3:
                sweep_product(&knots[0], n, 3, &q[step, 0], fresh)
            else:
                sweep_product(&knots[0], n, degree, &q[step, 0], fresh)
            dscal(&n, &multiple, fresh, &one)
            diagonal[step] = ddot(&n, fresh, &one, &q[step, 0], &one)
            factor = -diagonal[step]
            daxpy(&n, &factor, &q[step, 0], &one, fresh, &one)
            if step:
                factor = -off_diagonal[step - 1]
                daxpy(&n, &factor, &q[step - 1, 0], &one, fresh, &one)
            for i in range(2 * (step + 1)):
                factor = -ddot(&n, fresh, &one, &q[i % (step + 1), 0], &one)
                daxpy(&n, &factor, &q[i % (step + 1), 0], &one, fresh, &one)
            off_diagonal[step] = sqrt(ddot(&n, fresh, &one, fresh, &one))
            factor = 1 / off_diagonal[step] if off_diagonal[step] > 0 else 0
            dscal(&n, &factor, fresh, &one)
            count_work(&done, <Py_ssize_t>n * (n if is_dense else 4 * step))
        if step == n - 1 or (step >= k and step % period == 0):
            values, vectors = ritz_pairs(diagonal, off_diagonal, step + 1)
            d, z = values, vectors
            top = 0
            for i in range(k):
                top += fabs(d[step - top]) >= fabs(d[i - top])
            bottom = k - top
            limit = tolerance * max(fabs(d[0]), fabs(d[step]))
            for i in range(max(top, bottom)):
                if fabs(off_diagonal[step] * z[step - i, step]) > limit:
                    break
            else:
                break
    kept = [*range(step, step - top, -1), *range(k - top - 1, -1, -1)]
    return values[kept], directions[: step + 1].T @ vectors[kept].T


def null_basis(const double[:, :] constraints, bint trailing=False):
    """The k - M orthonormal columns that a Householder QR leaves orthogonal to k x M `constraints`.

    Column i is reflected onto position i, or with `trailing` onto the i-th from the end. These choices fix R's signs.
    """
    cdef Py_ssize_t k = constraints.shape[0], count = constraints.shape[1], i, j, row
    cdef double norm, total
    if count > k:
        raise ValueError("there are more constraints than columns")
    reflections = np.array(np.asarray(constraints).T[:, ::-1] if trailing else np.asarray(constraints).T, order="C")
    result = np.zeros((k, k - count))
    cdef double[:, ::1] u = reflections, basis = result
    cdef double[::1] sums = np.empty(k)
    for i in range(count):
        norm = 0
        for row in range(i, k):
            norm += u[i, row] * u[i, row]
        norm = sqrt(norm)
        if norm == 0:
            continue
        # A trailing pivot that is rounding noise, as with symmetric knots, counts as positive on every machine.
        u[i, i] += norm if u[i, i] >= (-1e-9 * norm if trailing else 0.0) else -norm
        total = sqrt(norm * fabs(u[i, i]))
        for row in range(i, k):
            u[i, row] /= total
        for j in range(i + 1, count):
            total = 0
            for row in range(i, k):
                total += u[i, row] * u[j, row]
            for row in range(i, k):
                u[j, row] -= total * u[i, row]
    for j in range(k - count):
        basis[count + j, j] = 1
    for i in range(count - 1, -1, -1):
        sums[:] = 0
        for row in range(i, k):
            for j in range(k - count):
                sums[j] += u[i, row] * basis[row, j]
        for row in range(i, k):
            for j in range(k - count):
                basis[row, j] -= u[i, row] * sums[j]
    return np.ascontiguousarray(result[::-1, ::-1]) if trailing else result
