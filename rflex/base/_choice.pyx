"""R's `max.col`, which breaks near ties at random and so moves the stream."""

from libc.math cimport fabs, isfinite

import numpy as np

from rflex.base._stream cimport RandomStream, draw_uniform


def largest_columns(const double[:, :] values, RandomStream source not None):
    """Each row's largest column from 0, or -1 for a row with NaN."""
    result = np.full(values.shape[0], -1, dtype=np.int32)
    cdef int[::1] out = result
    cdef Py_ssize_t i, k, choice, ties
    cdef double size, reference, tolerance
    cdef bint missing
    with nogil:
        for i in range(values.shape[0] if values.shape[1] else 0):
            size, missing = 0, False
            for k in range(values.shape[1]):
                missing |= values[i, k] != values[i, k]
                size = max(size, fabs(values[i, k]) if isfinite(values[i, k]) else 0)
            if missing:
                continue
            reference, tolerance, choice, ties = values[i, 0], 1e-5 * size, 0, 1
            for k in range(1, values.shape[1]):
                if values[i, k] > reference + tolerance:
                    reference, choice, ties = values[i, k], k, 1
                elif values[i, k] >= reference - tolerance:
                    ties += 1
                    if ties * draw_uniform(&source.state) < 1:
                        choice = k
            out[i] = choice
    return result
