"""The values of terms on rows of data. `x` has a row for each predictor; `dirs` and `cuts` have one for each term."""

from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport in_ptr, out_ptr

import numpy as np

cdef enum:
    BLOCK_ROWS = 512


cdef inline void multiply(out_ptr values, in_ptr x, int direction, double knot, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    cdef double u
    if direction == 2:
        for i in range(n):
            values[i] *= x[i]
    else:
        # A product, not a maximum: NA stays NA, and an infinite value on the flat side gives NaN, as in R.
        for i in range(n):
            u = direction * (x[i] - knot)
            values[i] *= u * (1.0 if u > 0 else 0.0) + 0.0


cdef inline void term_values(
    double* values, const double[:, ::1] x, const signed char* dirs, const double* cuts, Py_ssize_t start, Py_ssize_t n
) noexcept nogil:
    cdef Py_ssize_t i, predictor
    for i in range(n):
        values[i] = 1
    for predictor in range(x.shape[0]):
        if dirs[predictor]:
            multiply(values, &x[predictor, start], dirs[predictor], cuts[predictor], n)


cdef int check_shapes(const double[:, ::1] x, const signed char[:, ::1] dirs, const double[:, ::1] cuts) except -1:
    if not (x.shape[0] == dirs.shape[1] == cuts.shape[1] > 0 and dirs.shape[0] == cuts.shape[0]):
        raise ValueError("the model's dirs and cuts do not fit its predictors")
    return 0


def evaluate(const double[:, ::1] x, const signed char[:, ::1] dirs, const double[:, ::1] cuts):
    """A row for each term."""
    check_shapes(x, dirs, cuts)
    result = np.empty((dirs.shape[0], x.shape[1]))
    cdef double[:, ::1] out = result
    cdef Py_ssize_t term, work = 0
    with nogil:
        for term in range(dirs.shape[0] if x.shape[1] else 0):
            term_values(&out[term, 0], x, &dirs[term, 0], &cuts[term, 0], 0, x.shape[1])
            count_work(&work, x.shape[1])
    return result


def combine(
    const double[:, ::1] x, const signed char[:, ::1] dirs, const double[:, ::1] cuts, const double[:, :] coefficients
):
    """The terms times their coefficients, summed: a row for each column of `coefficients`."""
    check_shapes(x, dirs, cuts)
    if coefficients.shape[0] != dirs.shape[0]:
        raise ValueError("the model's coefficients do not fit its terms")
    result = np.zeros((coefficients.shape[1], x.shape[1]))
    cdef double[:, ::1] out = result
    cdef double values[BLOCK_ROWS]
    cdef double coefficient
    cdef out_ptr sums
    cdef Py_ssize_t block, start, length, term, response, i, work = 0
    with nogil:
        for block in range((x.shape[1] + BLOCK_ROWS - 1) // BLOCK_ROWS):
            start = block * BLOCK_ROWS
            length = min(<Py_ssize_t> BLOCK_ROWS, x.shape[1] - start)
            for term in range(dirs.shape[0]):
                term_values(values, x, &dirs[term, 0], &cuts[term, 0], start, length)
                for response in range(coefficients.shape[1]):
                    sums, coefficient = &out[response, start], coefficients[term, response]
                    for i in range(length):
                        sums[i] += coefficient * values[i]
            count_work(&work, length * dirs.shape[0])
    return result
