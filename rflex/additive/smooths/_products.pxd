"""BLAS's matrix product, in C order."""

from scipy.linalg.cython_blas cimport dgemm


cdef inline void multiply(
    const double* a, bint a_turned, const double* b, bint b_turned, double* out, int rows, int inner, int columns,
    int margin=0,
) noexcept nogil:
    """out = op(a) op(b). Each row of `out` has `margin` more entries, which stay as they are."""
    cdef double one = 1, zero = 0
    cdef int a_stride = rows if a_turned else inner, b_stride = inner if b_turned else columns
    cdef int stride = columns + margin
    cdef char a_flag = c'T' if a_turned else c'N', b_flag = c'T' if b_turned else c'N'
    dgemm(
        &b_flag, &a_flag, &columns, &rows, &inner, &one, <double*>b, &b_stride, <double*>a, &a_stride,
        &zero, out, &stride,
    )
