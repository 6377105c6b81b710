from rflex.trees.forest._draws cimport Draws


cdef class Tally:
    cdef readonly Py_ssize_t n_trees
    cdef Py_ssize_t max_trees
    cdef Py_ssize_t n_rows
    cdef int add_tree(self, const double* predictions, Draws* draws) except -1 nogil
    cdef void count(self, const double* predictions, Draws* draws) noexcept nogil
