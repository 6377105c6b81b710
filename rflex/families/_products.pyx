# vectors: avx2 avx512 fma
"""Weighted sums of products of rows, which is all the arithmetic of truncated series."""

import numpy as np

from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.string cimport memset

from rflex.numerics.portable cimport in_ptr, out_ptr

cdef enum:
    BATCH = 128


cdef inline void add_product(out_ptr out, in_ptr left, in_ptr right, double weight, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i] += weight * left[i] * right[i]


cdef class Program:
    """Steps `target += weight * first * second` on registers, for each column of two matrices.

    The registers are numbered in this order: the rows of the left matrix, those of the right, a row of ones, the
    results and the scratch rows. The last two kinds start at zero.
    """

    cdef Py_ssize_t n_left, n_right, n_results, n_scratch
    cdef Py_ssize_t[:, ::1] registers
    cdef double[::1] weights

    def __init__(self, steps, Py_ssize_t n_left, Py_ssize_t n_right, Py_ssize_t n_results, Py_ssize_t n_scratch=0):
        cdef Py_ssize_t n_given = n_left + n_right + 1, count = n_given + n_results + n_scratch
        for target, first, second, _ in steps:
            if not (n_given <= target < count and 0 <= first < count and 0 <= second < count):
                raise ValueError("a step names a register that does not exist")
        self.n_left, self.n_right, self.n_results, self.n_scratch = n_left, n_right, n_results, n_scratch
        self.registers = np.array([step[:3] for step in steps], dtype=np.intp).reshape(-1, 3)
        self.weights = np.array([step[3] for step in steps], dtype=float)

    def __call__(self, const double[:, ::1] left, const double[:, ::1] right):
        cdef Py_ssize_t n = left.shape[1], one = self.n_left + self.n_right, first_scratch = one + 1 + self.n_results
        cdef Py_ssize_t start = 0, count, k
        if left.shape[0] != self.n_left or right.shape[0] != self.n_right or right.shape[1] != n:
            raise ValueError("the operands of a series differ in shape")
        result = np.empty((self.n_results, n))
        cdef double[:, ::1] out = result
        cdef double* work = <double*>PyMem_Malloc((1 + self.n_scratch) * BATCH * sizeof(double))
        cdef double** row = <double**>PyMem_Malloc((first_scratch + self.n_scratch) * sizeof(double*))
        try:
            if work == NULL or row == NULL:
                raise MemoryError
            with nogil:
                for k in range(BATCH):
                    work[k] = 1
                row[one] = work
                for k in range(self.n_scratch):
                    row[first_scratch + k] = work + (1 + k) * BATCH
                while start < n:
                    count = min(<Py_ssize_t>BATCH, n - start)
                    for k in range(self.n_left):
                        row[k] = <double*>&left[k, start]
                    for k in range(self.n_right):
                        row[self.n_left + k] = <double*>&right[k, start]
                    for k in range(self.n_results):
                        row[one + 1 + k] = &out[k, start]
                        memset(&out[k, start], 0, count * sizeof(double))
                    memset(work + BATCH, 0, self.n_scratch * BATCH * sizeof(double))
                    for k in range(self.weights.shape[0]):
                        add_product(row[self.registers[k, 0]], row[self.registers[k, 1]], row[self.registers[k, 2]],
                                    self.weights[k], count)
                    start += count
        finally:
            PyMem_Free(work)
            PyMem_Free(row)
        return result
