cdef class Basis:
    cdef readonly Py_ssize_t n_rows, size, capacity
    cdef readonly object projections
    cdef double[:, ::1] residual_rows, projection_rows
    cdef double** columns
    cdef list owners

    cdef double project_off(self, double* vector, double* coordinates) except -1 nogil
    cdef bint extend(self, double* values, double* coordinates, double tolerance) except -1 nogil
    cdef bint add(self, double[::1] column, double* coordinates, double tolerance) except -1
    cdef double residual_squares(self, Py_ssize_t response) noexcept nogil


cdef inline double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef double lanes[8]
    cdef Py_ssize_t i, lane, whole = n - n % 8
    for lane in range(8):
        lanes[lane] = 0
    for i in range(0, whole, 8):
        for lane in range(8):
            lanes[lane] += a[i + lane] * b[i + lane]
    for i in range(whole, n):
        lanes[0] += a[i] * b[i]
    return ((lanes[0] + lanes[4]) + (lanes[1] + lanes[5])) + ((lanes[2] + lanes[6]) + (lanes[3] + lanes[7]))
