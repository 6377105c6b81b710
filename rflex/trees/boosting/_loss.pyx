"""What the booster asks of a distribution: a bag, a working response, the leaves' values, and the errors after a step.

The trees depend on the last bits of the working response and of the leaves' values, so these keep R's order of
operations and the bits of its `exp`. The errors feed nothing back, and are computed in any order.
"""

from libc.stdint cimport int32_t, uint8_t

from rflex.base._stream cimport Stream

import numpy as np


cdef const double* first_of(const double[::1] values):
    return &values[0]


cdef class Loss:
    """The training rows of `sample` come first. `fit` has a row for each class, and leaves out the offset."""

    def __init__(self, sample, n_classes=1):
        self.n_rows, self.n_train, self.n_classes = len(sample.y), sample.n_train, n_classes
        self.has_offset = sample.offset is not None
        self.is_weighted = sample.weights is not None
        weights = sample.weights if self.is_weighted else np.ones(self.n_rows)
        offset = sample.offset if self.has_offset else np.zeros(self.n_rows)
        self.arrays = [np.ascontiguousarray(values, dtype=float) for values in (sample.y, weights, offset)]
        if not 0 < self.n_train <= self.n_rows or any(values.shape != (self.n_rows,) for values in self.arrays):
            raise ValueError("the rows of this model are damaged")
        self.y, self.w, self.offset = first_of(self.arrays[0]), first_of(self.arrays[1]), first_of(self.arrays[2])
        self.f = self.scratch(self.n_classes * self.n_rows)
        self.fit = self.arrays[3].reshape(self.n_classes, self.n_rows)
        self.z = self.scratch(self.n_train)

    cdef double* scratch(self, Py_ssize_t size) except NULL:
        """Zeros that live as long as the loss."""
        values = np.zeros(size)
        self.arrays.append(values)
        return <double*>first_of(values)

    def initial_value(self):
        return 0.0

    def start_from(self, fit):
        self.fit[:] = fit

    cdef Py_ssize_t draw_bag(self, Stream* stream, double fraction, uint8_t* tags, int32_t* rows) except -1 nogil:
        """Tag the training rows, list those in the bag, and return their number."""
        return draw_rows(stream, self.n_train, <Py_ssize_t>(fraction * self.n_train), tags, rows)

    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        """Fill `z` at the rows of the bag, for the tree of class k."""

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        return quotient(leaf.sums.total, leaf.sums.weight)

    cdef int fit_leaves(self, Leaf* leaves, int n_leaves, const uint8_t* tags, Py_ssize_t least) except -1 nogil:
        cdef int k
        for k in range(n_leaves):
            leaves[k].value = self.leaf_value(&leaves[k]) if leaves[k].n_rows else 0
        return 0

    cdef int advance(self, Py_ssize_t k, const uint8_t* tags, const double* steps, Stream* stream) except -1 nogil:
        """Add `steps[tag]` to each row's fit for class k. After the last class, `scores` is up to date."""
        return 0
