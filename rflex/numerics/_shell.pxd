from libc.stdint cimport int32_t

from rflex.numerics._runtime cimport count_work


cdef inline int shell_sort(double* keys, int32_t* items, Py_ssize_t n) except -1 nogil:
    """Shell's sort with the gaps 1, 4, 13, ... It is not stable, and R's sums follow its order of equal keys."""
    cdef Py_ssize_t i, j, gap = 1, work = 0
    cdef double key
    cdef int32_t item
    while 9 * gap <= n:
        gap = 3 * gap + 1
    while gap:
        for i in range(gap, n):
            key, item, j = keys[i], items[i], i
            while j >= gap and keys[j - gap] > key:
                keys[j], items[j] = keys[j - gap], items[j - gap]
                j -= gap
            keys[j], items[j] = key, item
        count_work(&work, 4 * n)
        gap //= 3
    return 0
