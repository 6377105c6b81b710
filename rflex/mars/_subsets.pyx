"""Subsets of terms, on the triangular factor of the basis: their fits, and searches for the best of each size.

A factor of k terms is stored by rows, `stride` apart, with the rotated responses in the columns from `first_response`
on. Each search fills `subsets` (1-based terms, padded with zeros) and `rss`, with a row for each size.
"""

from libc.math cimport hypot
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memmove

from rflex.mars._basis cimport Basis, dot
from rflex.numerics._runtime cimport count_work

import numpy as np

from rflex.mars._basis import triangulate


cdef struct Table:
    Py_ssize_t n_terms, n_responses, stride, largest, work
    int64_t* subsets
    double* rss


cdef inline void rotate(double* upper, double* lower, Py_ssize_t n, double cosine, double sine) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        upper[i], lower[i] = cosine * upper[i] + sine * lower[i], cosine * lower[i] - sine * upper[i]


cdef inline double row_squares(Table* table, const double* factor, Py_ssize_t row) noexcept nogil:
    cdef const double* responses = factor + row * table.stride + table.n_terms
    return dot(responses, responses, table.n_responses)


cdef double drop_term(
    Table* table, double* factor, int64_t* terms, Py_ssize_t size, Py_ssize_t dropped, Py_ssize_t first_row,
    double* inverse,
) noexcept nogil:
    """Remove a column by Givens rotations, and return the rise in RSS. `inverse`, transposed, follows unless NULL."""
    cdef Py_ssize_t row, n = table.n_terms, moved = size - 1 - dropped
    cdef double norm, cosine, sine
    cdef double* upper
    cdef double* lower
    memmove(terms + dropped, terms + dropped + 1, moved * sizeof(int64_t))
    for row in range(first_row, size):
        upper = factor + row * table.stride + dropped
        memmove(upper, upper + 1, moved * sizeof(double))
        if inverse:
            memmove(inverse + row * n + dropped, inverse + row * n + dropped + 1, moved * sizeof(double))
    for row in range(dropped, size - 1):
        upper = factor + row * table.stride
        lower = upper + table.stride
        norm = hypot(upper[row], lower[row])
        cosine, sine = upper[row] / norm, lower[row] / norm
        rotate(upper + row, lower + row, size - 1 - row, cosine, sine)
        rotate(upper + n, lower + n, table.n_responses, cosine, sine)
        if inverse:
            rotate(inverse + row * n, inverse + (row + 1) * n, row + 1, cosine, sine)
    return row_squares(table, factor, size - 1)


cdef void offer_leading_parts(
    Table* table, const double* factor, const int64_t* terms, Py_ssize_t size, Py_ssize_t smallest, double rss
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(size, smallest - 1, -1):
        if rss < table.rss[k - 1]:
            table.rss[k - 1] = rss
            memcpy(table.subsets + (k - 1) * table.n_terms, terms, k * sizeof(int64_t))
        rss += row_squares(table, factor, k - 1)


cdef Table table_of(double[:, ::1] factor, int64_t[:, ::1] subsets, double[::1] rss):
    cdef Py_ssize_t n = factor.shape[0]
    return Table(n, factor.shape[1] - n, factor.shape[1], n, 0, &subsets[0, 0], &rss[0])


def backward(double[:, ::1] factor, double full_rss, bint nested):
    """Delete the term that matters least, again and again. Unless `nested`, each leading part of what is left competes
    for the row of its size. `factor` is overwritten. Also returns the terms from the most to the least important."""
    cdef Py_ssize_t n = factor.shape[0], size, row, term, response, weakest, smallest
    subsets, rss, ranking = np.zeros((n, n), np.int64), np.full(n, np.inf), np.arange(1, n + 1, dtype=np.int64)
    cdef Table table = table_of(factor, subsets, rss)
    cdef int64_t[::1] terms = ranking
    cdef int64_t dropped
    cdef double[:, ::1] scratch = np.zeros((n + 3, n))
    cdef double* inverse = &scratch[0, 0]
    cdef double* norms = &scratch[n, 0]
    cdef double* losses = &scratch[n + 1, 0]
    cdef double* coefficients = &scratch[n + 2, 0]
    with nogil:
        for row in range(n):
            inverse[row * n + row] = 1 / factor[row, row]
            for term in range(row - 1, -1, -1):
                inverse[row * n + term] = (
                    -dot(&factor[term, term + 1], inverse + row * n + term + 1, row - term) / factor[term, term]
                )
        offer_leading_parts(&table, &factor[0, 0], &terms[0], n, n if nested else 1, full_rss)
        for size in range(n, 1, -1):
            for term in range(size):
                norms[term] = losses[term] = 0
            for row in range(size):
                for term in range(row + 1):
                    norms[term] += inverse[row * n + term] * inverse[row * n + term]
            for response in range(table.n_responses):
                for term in range(size):
                    coefficients[term] = 0
                for row in range(size):
                    for term in range(row + 1):
                        coefficients[term] += inverse[row * n + term] * factor[row, n + response]
                for term in range(size):
                    losses[term] += coefficients[term] * coefficients[term] / norms[term]
            weakest = 1
            for term in range(2, size):
                if losses[term] < losses[weakest] * (1 - 1e-11):
                    weakest = term
            dropped = terms[weakest]
            full_rss += drop_term(&table, &factor[0, 0], &terms[0], size, weakest, 0, inverse)
            terms[size - 1] = dropped
            smallest = size - 1 if nested else weakest + 1
            offer_leading_parts(&table, &factor[0, 0], &terms[0], size - 1, smallest, full_rss)
            count_work(&table.work, size * size * (2 + table.n_responses))
    return subsets, rss, ranking


cdef int branch(
    Table* table, const double* factor, const int64_t* terms, Py_ssize_t size, Py_ssize_t fixed, double rss
) except -1 nogil:
    """Visit the subsets of `terms` that keep the first `fixed` (Gatu and Kontoghiorghes, 2006)."""
    cdef Py_ssize_t dropped, stride = table.stride
    cdef double child_rss
    cdef double* child = <double*> malloc(size * stride * sizeof(double) + size * sizeof(int64_t))
    if not child:
        raise MemoryError
    cdef int64_t* child_terms = <int64_t*> (child + size * stride)
    try:
        for dropped in range(min(size - 1, table.largest) - 1, fixed - 1, -1):
            if rss >= table.rss[dropped]:
                continue
            memcpy(child + dropped * stride, factor + dropped * stride, (size - dropped) * stride * sizeof(double))
            memcpy(child_terms, terms, size * sizeof(int64_t))
            child_rss = rss + drop_term(table, child, child_terms, size, dropped, dropped, NULL)
            count_work(&table.work, (size - dropped) * stride)
            if child_rss < table.rss[dropped]:
                offer_leading_parts(table, child, child_terms, size - 1, dropped + 1, child_rss)
                branch(table, child, child_terms, size - 1, dropped, child_rss)
    finally:
        free(child)
    return 0


def exhaustive(
    double[:, ::1] factor, const int64_t[::1] terms, double full_rss, int64_t[:, ::1] subsets, double[::1] rss,
    Py_ssize_t largest,
):
    """Improve a table to the true best subsets of up to `largest` terms. It is fastest with important terms first."""
    cdef Table table = table_of(factor, subsets, rss)
    table.largest = largest
    with nogil:
        offer_leading_parts(&table, &factor[0, 0], &terms[0], table.n_terms, 1, full_rss)
        branch(&table, &factor[0, 0], &terms[0], table.n_terms, 1, full_rss)


cpdef back_substitute(const double[:, :] lower, double[:, ::1] values):
    """Overwrite each column of `values` with the solution of `lower.T @ solution = column`."""
    cdef Py_ssize_t row, later, column
    if not lower.shape[0] == lower.shape[1] == values.shape[0]:
        raise ValueError("the model's terms are not independent")
    for row in range(lower.shape[0] - 1, -1, -1):
        for later in range(row + 1, lower.shape[0]):
            for column in range(values.shape[1]):
                values[row, column] -= lower[later, row] * values[later, column]
        for column in range(values.shape[1]):
            values[row, column] /= lower[row, row]


cpdef tuple reduced(const double[:, :] factor, terms):
    """The problem on these terms in this order: the transposed triangle, and the basis with Q'y and what is left."""
    cdef Py_ssize_t row, place, column, n = factor.shape[0]
    cdef list chosen = terms.tolist()
    if not (chosen and 0 <= min(chosen) and max(chosen) < n < factor.shape[1]):
        raise ValueError("the model's subset does not fit its terms")
    columns = np.empty((len(chosen) + factor.shape[1] - n, n))
    cdef double[:, ::1] values = columns
    for place, column in enumerate([*chosen, *range(n, factor.shape[1])]):
        for row in range(n):
            values[place, row] = factor[row, column]
    return triangulate(columns[: len(chosen)], columns[len(chosen) :], 0)[1:]


def solved(factor, const double[:] full_rss, const double[:] scales, terms):
    """Least squares on some terms: the coefficients, each response's RSS, and the transposed triangle."""
    cdef Basis basis
    cdef Py_ssize_t row, response
    lower, basis = reduced(factor, terms)
    if not basis.residual_rows.shape[0] == full_rss.shape[0] == scales.shape[0]:
        raise ValueError("the model's factor does not fit its responses")
    back_substitute(lower, basis.projection_rows)
    rss = np.empty(scales.shape[0])
    for response in range(scales.shape[0]):
        for row in range(basis.size):
            basis.projection_rows[row, response] /= scales[response]
        rss[response] = (basis.residual_squares(response) + full_rss[response]) / (scales[response] * scales[response])
    return basis.projections, rss, lower
