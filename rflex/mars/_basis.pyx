"""An orthonormal basis that grows by one column at a time, and the residuals of the responses off it."""

from libc.math cimport sqrt
from libc.stdlib cimport calloc, free

from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport in_ptr, out_ptr

import numpy as np

cdef enum:
    BLOCK_ROWS = 512


cdef inline void subtract(out_ptr target, in_ptr column, double factor, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] -= factor * column[i]


cdef inline void subtract_four(
    out_ptr target, in_ptr a, in_ptr b, in_ptr c, in_ptr d, in_ptr factors, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        target[i] = target[i] - factors[0] * a[i] - factors[1] * b[i] - factors[2] * c[i] - factors[3] * d[i]


cdef void subtract_all(
    double* vector, double** columns, const double* factors, Py_ssize_t size, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    """From `n` rows. Four columns at a time give the bits of one by one, with fewer loads and stores."""
    cdef Py_ssize_t k
    cdef double** four
    for k in range(size // 4):
        four = columns + 4 * k
        subtract_four(
            vector + start, four[0] + start, four[1] + start, four[2] + start, four[3] + start, factors + 4 * k, n
        )
    for k in range(size - size % 4, size):
        subtract(vector + start, columns[k] + start, factors[k], n)


cdef class Basis:
    """Gram-Schmidt with reorthogonalisation.

    `residuals` has a row for each response and is updated in place. Row k of `projections` holds the responses' inner
    products with column k.
    """

    def __cinit__(self, residuals, Py_ssize_t capacity):
        self.residual_rows = residuals
        self.projection_rows = self.projections = np.zeros((capacity, len(residuals)))
        self.n_rows, self.capacity, self.owners = self.residual_rows.shape[1], capacity, []
        self.columns = <double**> calloc(capacity + 1, sizeof(double*))
        if not self.columns:
            raise MemoryError

    def __dealloc__(self):
        free(self.columns)

    cdef double project_off(self, double* vector, double* coordinates) except -1 nogil:
        """Leave in `vector` its part off the basis, add the rest to `coordinates`, and return what is left, squared."""
        cdef Py_ssize_t k, block, start, length, work = 0, size = self.size
        cdef double left = 0, before = 0, taken
        cdef double* first = <double*> calloc(2 * size + 1, sizeof(double))
        cdef double* second = first + size
        cdef Py_ssize_t n_blocks = (self.n_rows + BLOCK_ROWS - 1) // BLOCK_ROWS
        if not first:
            raise MemoryError
        try:
            for block in range(n_blocks):
                start = block * BLOCK_ROWS
                length = min(<Py_ssize_t> BLOCK_ROWS, self.n_rows - start)
                before += dot(vector + start, vector + start, length)
                for k in range(size):
                    first[k] += dot(self.columns[k] + start, vector + start, length)
                count_work(&work, size * length)
            taken = dot(first, first, size)
            for block in range(n_blocks):
                start = block * BLOCK_ROWS
                length = min(<Py_ssize_t> BLOCK_ROWS, self.n_rows - start)
                subtract_all(vector, self.columns, first, size, start, length)
                # A second round is needed once most of the norm is lost; its products are taken while in cache.
                if taken > 0.75 * before:
                    for k in range(size):
                        second[k] += dot(self.columns[k] + start, vector + start, length)
                count_work(&work, size * length)
            for block in range(n_blocks):
                start = block * BLOCK_ROWS
                length = min(<Py_ssize_t> BLOCK_ROWS, self.n_rows - start)
                if taken > 0.75 * before:
                    subtract_all(vector, self.columns, second, size, start, length)
                left += dot(vector + start, vector + start, length)
                count_work(&work, size * length)
            if coordinates:
                for k in range(size):
                    coordinates[k] += first[k] + second[k]
        finally:
            free(first)
        return left

    cdef bint extend(self, double* values, double* coordinates, double tolerance) except -1 nogil:
        """Take over a column unless its norm off the basis is within `tolerance` of its own, and say whether it did.

        `coordinates`, zero on entry, receives the column in terms of the basis. `values` must outlive the basis.
        """
        cdef Py_ssize_t i, response, n = self.n_rows
        cdef double scale, product, left = self.project_off(values, coordinates)
        if self.size == self.capacity:
            return False
        if not left > tolerance * tolerance * (left + dot(coordinates, coordinates, self.size)):
            return False
        coordinates[self.size] = sqrt(left)
        scale = 1 / sqrt(left)
        for i in range(n):
            values[i] *= scale
        for response in range(self.residual_rows.shape[0]):
            product = dot(values, &self.residual_rows[response, 0], n)
            subtract(&self.residual_rows[response, 0], values, product, n)
            self.projection_rows[self.size, response] = product
        self.columns[self.size] = values
        self.size += 1
        return True

    cdef bint add(self, double[::1] column, double* coordinates, double tolerance) except -1:
        """`extend`, for a column that nothing else keeps alive."""
        cdef bint is_taken
        with nogil:
            is_taken = self.extend(&column[0], coordinates, tolerance)
        if is_taken:
            self.owners.append(column)
        return is_taken

    cdef double residual_squares(self, Py_ssize_t response) noexcept nogil:
        return dot(&self.residual_rows[response, 0], &self.residual_rows[response, 0], self.n_rows)


def triangulate(double[:, ::1] columns, responses, double tolerance):
    """The QR decomposition of the rows of `columns`, leaving out those that depend on earlier ones.

    Returns the positions kept, the transposed triangle, and the basis. Both arguments are overwritten.
    """
    cdef Py_ssize_t position, capacity = min(columns.shape[0], columns.shape[1])
    cdef Basis basis = Basis(responses, capacity)
    triangle = np.zeros((capacity + 1, capacity))
    cdef double[:, ::1] rows = triangle
    cdef bint is_taken
    kept, basis.owners = [], [columns]
    for position in range(columns.shape[0]):
        rows[basis.size, :] = 0
        with nogil:
            is_taken = basis.extend(&columns[position, 0], &rows[basis.size, 0], tolerance)
        if is_taken:
            kept.append(position)
    return kept, triangle[: basis.size, : basis.size], basis
