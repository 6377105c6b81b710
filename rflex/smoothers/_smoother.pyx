"""What projection pursuit asks of a smoother."""


cdef class SortedSmoother:
    """A smoother of `n` points with its own work space. `df` is that of the last smooth, where it has one."""

    cdef int smooth_sorted(self, const double* x, const double* y, const double* w, double* fit) except -1 nogil:
        """Smooth y against ascending x. Returns whether it succeeded."""
        with gil:
            raise NotImplementedError
