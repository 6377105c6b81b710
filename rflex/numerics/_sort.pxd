from libc.stdint cimport int32_t

# Writes to `order` the 0-based positions of `values` from smallest to largest. Equal values (-0.0 equals 0.0) keep
# their order, and NaN comes last. `in_order`, unless NULL, receives the sorted values; it may be `values` itself.
cdef int order_doubles(const double* values, Py_ssize_t n, int32_t* order, double* in_order) except -1 nogil
