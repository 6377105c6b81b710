cdef class SortedSmoother:
    cdef readonly double df
    cdef readonly Py_ssize_t n
    cdef int smooth_sorted(self, const double* x, const double* y, const double* w, double* fit) except -1 nogil


cdef inline double single(double constant) noexcept nogil:
    """Friedman's constants are in single precision, and ppr amplifies the difference."""
    return <double><float>constant


cdef inline double spread(const double* x, Py_ssize_t n) noexcept nogil:
    """The interquartile range of sorted values that are not all equal, widened until it is positive."""
    cdef Py_ssize_t low = n // 4 - 1, high = 3 * (n // 4) - 1
    if n < 4:
        return x[n - 1] - x[0]
    while not x[high] > x[low] and (low > 0 or high < n - 1):
        high = min(high + 1, n - 1)
        low = max(low - 1, 0)
    return x[high] - x[low]


cdef inline void fill_with_mean(const double* y, const double* w, Py_ssize_t n, double* fit) noexcept nogil:
    """Set `fit`, which may be `y`, to the weighted mean of `y`, or to 0 if there is no weight."""
    cdef double total = 0, weight = 0
    cdef Py_ssize_t i
    for i in range(n):
        total += w[i] * y[i]
        weight += w[i]
    total = total / weight if weight > 0 else 0
    for i in range(n):
        fit[i] = total
