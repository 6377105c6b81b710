from libc.stdint cimport int32_t

cdef void singleton_sort(double* values, int32_t* order, Py_ssize_t n) noexcept nogil
cdef Py_ssize_t pooled_slopes(
    const double* z, const double* f, const double* w, const int32_t* order, Py_ssize_t n, double* slopes
) except -1 nogil
