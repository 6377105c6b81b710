"""Absorbs linear constraints into a basis, by Householder reflections whose choices fix R's signs."""

import numpy as np

from libc.math cimport fabs, sqrt

from rflex.additive.smooths._products cimport multiply


cdef inline void reverse(double* values, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size // 2):
        values[i], values[size - 1 - i] = values[size - 1 - i], values[i]


cdef void fill_null_basis(
    double* constraints, Py_ssize_t count, Py_ssize_t k, bint trailing, double* basis
) noexcept nogil:
    """The k - `count` columns that a QR leaves orthogonal to the rows of `constraints`, which it overwrites.

    Row i is reflected onto position i, or with `trailing` onto the i-th from the end. `basis` starts as zeros.
    """
    cdef Py_ssize_t width = k - count, i, j, row
    cdef double norm, total
    cdef double* u
    for i in range(count if trailing else 0):
        reverse(constraints + i * k, k)
    for i in range(count):
        u, norm = constraints + i * k, 0
        for row in range(i, k):
            norm += u[row] * u[row]
        norm = sqrt(norm)
        if norm == 0:
            continue
        # A trailing pivot that is rounding noise, as with symmetric knots, counts as positive on every machine.
        u[i] += norm if u[i] >= (-1e-9 * norm if trailing else 0.0) else -norm
        total = sqrt(norm * fabs(u[i]))
        for row in range(i, k):
            u[row] /= total
        for j in range(i + 1, count):
            reflect(constraints + j * k + i, 1, u + i, k - i)
    for j in range(width):
        basis[(count + j) * width + j] = 1
        for i in range(count - 1, -1, -1):
            reflect(basis + i * width + j, width, constraints + i * k + i, k - i)
    if trailing:
        reverse(basis, k * width)


cdef inline void reflect(double* vector, Py_ssize_t step, const double* u, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total += u[i] * vector[i * step]
    for i in range(size):
        vector[i * step] -= total * u[i]


def null_basis(constraint):
    """Orthonormal columns that span all that is orthogonal to one vector."""
    cdef double[::1] row = np.array(constraint, np.float64)
    result = np.zeros((row.shape[0], row.shape[0] - 1))
    cdef double[:, ::1] basis = result
    if row.shape[0] > 1:
        fill_null_basis(&row[0], 1, row.shape[0], False, &basis[0, 0])
    return result


def constrained(
    const double[:, ::1] vectors, const double[:, ::1] reduced, const double[:, ::1] polynomials, bint trailing=False
):
    """A radial basis whose kernel between the knots is UDU', with weights orthogonal to the `polynomials` T there.

    With Z the null basis of U'T, it gives the weights UZ, the basis [UDZ, T] at the knots, and the penalty Z'DZ with
    zeros for T.
    """
    cdef int n = vectors.shape[0], k = vectors.shape[1], count = polynomials.shape[1], rank = k - count, i, j
    if not (0 < count < k and 0 < n == polynomials.shape[0] and reduced.shape[0] == reduced.shape[1] == k):
        raise ValueError("the polynomials do not fit the kernel")
    results = np.empty((n, rank)), np.empty((n, k)), np.zeros((k, k))
    cdef double[:, ::1] weights = results[0], at_knots = results[1], penalty = results[2], work = np.zeros((3 * k, k))
    cdef double* free = &work[k, 0]
    cdef double* bent = &work[2 * k, 0]
    with nogil:
        multiply(&polynomials[0, 0], True, &vectors[0, 0], False, &work[0, 0], count, n, k)
        fill_null_basis(&work[0, 0], count, k, trailing, free)
        multiply(&vectors[0, 0], False, free, False, &weights[0, 0], n, k, rank)
        multiply(&reduced[0, 0], False, free, False, bent, k, k, rank)
        multiply(&vectors[0, 0], False, bent, False, &at_knots[0, 0], n, k, rank, count)
        multiply(free, True, bent, False, &penalty[0, 0], rank, k, rank, count)
        for i in range(n):
            for j in range(count):
                at_knots[i, rank + j] = polynomials[i, j]
        for i in range(rank):
            for j in range(i):
                penalty[i, j] = penalty[j, i] = (penalty[i, j] + penalty[j, i]) / 2
    return results
