"""Solves a positive definite system and inverts its matrix.

On a small matrix LAPACK makes a call to BLAS for each short column, and takes four times as long as the loops here.
"""

from libc.math cimport sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_lapack cimport dpotrf, dpotri, dpotrs

from rflex.numerics.portable cimport LANES, broadcast, lanes

cdef enum:
    MOST_ROWS = 96
    # Room for a row to end in a whole step of `add_rows`, and for the next to begin on a cache line.
    PADDING = 32


cdef inline Py_ssize_t inversion_room(int size) noexcept nogil:
    """The doubles of work space that `solve_and_invert` needs."""
    return (size + 2) * (2 * size + 16 + PADDING) if size <= MOST_ROWS else 0


cdef inline bint solve_and_invert(double* matrix, double* vector, int size, double* work) noexcept nogil:
    """Replace both, from the upper triangle of `matrix` in C order. False if that is not positive definite."""
    cdef int one = 1, failure, i, j
    if size <= MOST_ROWS:
        return eliminate(matrix, vector, size, work + (64 - <size_t>work % 64) % 64 // 8)
    dpotrf("L", &size, matrix, &size, &failure)
    if failure:
        return False
    dpotrs("L", &size, &one, matrix, &size, vector, &size, &failure)
    dpotri("L", &size, matrix, &size, &failure)
    for i in range(size):
        for j in range(i):
            matrix[i * size + j] = matrix[j * size + i]
    return True


cdef inline bint eliminate(double* matrix, double* vector, int size, double* rows) noexcept nogil:
    """Cholesky's elimination turns the rows of [A, b, I] into [U, W b, W], where U'U = A and W'W is its inverse."""
    cdef int half = (size + 8) // 8 * 8, stride = 2 * half + PADDING, first, i, j
    cdef double* row
    cdef double factor
    for i in range(size):
        row, first = rows + i * stride, i - i % LANES
        memset(row + first, 0, (stride - first) * sizeof(double))
        for j in range(i, size):
            row[j] = -matrix[i * size + j]
        row[size], row[half + i] = -vector[i], -1
        add_rows(row + first, rows + i, rows + first, stride, i, half + i - first)
        if not row[i] < 0:
            return False
        factor = -1 / sqrt(-row[i])
        for j in range(first, half + i + 1):
            row[j] *= factor
    row = rows + size * stride
    for i in range(size):
        memset(row, 0, half * sizeof(double))
        add_rows(row, rows + i * stride + half + i, rows + i * stride + half, stride, size - i, size)
        memcpy(matrix + i * size, row, size * sizeof(double))
    memset(row, 0, half * sizeof(double))
    add_rows(row, rows + size, rows + half, stride, size, size)
    memcpy(vector, row, size * sizeof(double))
    return True


cdef inline void add_rows(
    double* out, const double* factors, const double* rows, int stride, int count, int width
) noexcept nogil:
    """Add `count` rows, each times its entry in the column `factors`. It may run past `width`."""
    cdef lanes[3] sums
    cdef int first = 0, row, k
    while first < width:
        for k in range(3):
            sums[k] = (<lanes*>&out[first])[k]
        for row in range(count):
            for k in range(3):
                sums[k] += broadcast(factors[row * stride]) * (<lanes*>&rows[row * stride + first])[k]
        for k in range(3):
            (<lanes*>&out[first])[k] = sums[k]
        first += 3 * LANES
