from rflex.numerics.portable cimport in_ptr

cdef enum:
    LANES = 16


cdef inline double dot(in_ptr a, in_ptr b, Py_ssize_t count) noexcept nogil:
    """Separate sums for the lanes vectorise. It is fastest where `count` is a multiple of LANES."""
    cdef double sums[LANES]
    cdef double rest = 0
    cdef Py_ssize_t block, lane
    for lane in range(LANES):
        sums[lane] = 0
    for block in range(count // LANES):
        for lane in range(LANES):
            sums[lane] += a[LANES * block + lane] * b[LANES * block + lane]
    for lane in range(count // LANES * LANES, count):
        rest += a[lane] * b[lane]
    for lane in range(4):
        sums[lane] = (sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12])
    return (sums[0] + sums[1]) + (sums[2] + sums[3]) + rest


cdef inline double ranked_value(double* values, double* spare, Py_ssize_t count, Py_ssize_t rank) noexcept nogil:
    """Quickselect without branches on the data. It overwrites both arrays, and `rank` counts from 0."""
    cdef Py_ssize_t i, n_below, n_above
    cdef double a, b, value, pivot
    cdef size_t state = 1
    while True:
        state = state * 1103515245 + 12345
        a, b = values[(state >> 8) % count], values[count // 2]
        pivot = max(min(a, b), min(max(a, b), values[rank]))
        n_below = n_above = 0
        for i in range(count):
            value = values[i]
            values[n_below] = spare[n_above] = value
            n_below += value < pivot
            n_above += value > pivot
        if rank < n_below:
            count = n_below
        elif rank < count - n_above:
            return pivot
        else:
            values, spare, rank, count = spare, values, rank - (count - n_above), n_above
