# vectors: avx2 avx512 fma
"""X' diag(w) X for a narrow X. BLAS has no routine for it, so would scale a copy and then compute both triangles."""

import numpy as np

from rflex.numerics.portable cimport LANES, broadcast, in_ptr, lanes, out_ptr

cdef enum:
    BATCH = 48

N_LANES = LANES


cdef inline void add_tile(out_ptr out, in_ptr left, in_ptr right, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
    """Four columns of `left` against two vectors of `right`, with the sums held in registers."""
    cdef lanes[4] first, second
    cdef lanes factor
    cdef Py_ssize_t row, k
    for k in range(4):
        first[k], second[k] = (<lanes*>&out[k * stride])[0], (<lanes*>&out[k * stride])[1]
    for row in range(count):
        for k in range(4):
            factor = broadcast(left[row * stride + k])
            first[k] += factor * (<lanes*>&right[row * stride])[0]
            second[k] += factor * (<lanes*>&right[row * stride])[1]
    for k in range(4):
        (<lanes*>&out[k * stride])[0], (<lanes*>&out[k * stride])[1] = first[k], second[k]


cdef inline void copy_row(out_ptr out, in_ptr values, double factor, Py_ssize_t width) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(width):
        out[k] = factor * values[k]


def weighted_gram(const double[:, ::1] x, const double[::1] weights, const double[:, ::1] other=None):
    cdef bint is_symmetric = other is None
    cdef const double[:, ::1] z = x if is_symmetric else other
    cdef Py_ssize_t n = x.shape[0], height = x.shape[1], width = z.shape[1], start = 0, count, i, j
    cdef Py_ssize_t stride = (max(height, width) + 15) // 8 * 8
    if weights.shape[0] != n or z.shape[0] != n:
        raise ValueError("the factors of a cross-product differ in their rows")
    result = np.empty((height, width))
    cdef double[:, ::1] out = result
    cdef double[::1] work = np.zeros((2 * BATCH + stride) * stride + 8)
    cdef double* left = &work[(64 - <size_t>&work[0] % 64) % 64 // 8]
    cdef double* right = left + BATCH * stride
    cdef double* sums = right + BATCH * stride
    with nogil:
        while start < n and height and width:
            count = min(<Py_ssize_t>BATCH, n - start)
            for i in range(count):
                copy_row(left + i * stride, &x[start + i, 0], weights[start + i], height)
                copy_row(right + i * stride, &z[start + i, 0], 1, width)
            for i in range(0, height, 4):
                j = i - i % LANES if is_symmetric else 0
                while j < width:
                    add_tile(sums + i * stride + j, left + i, right + j, stride, count)
                    j += 2 * LANES
            start += count
        for i in range(height):
            for j in range(width):
                out[i, j] = sums[j * stride + i] if is_symmetric and j < i else sums[i * stride + j]
    return result
