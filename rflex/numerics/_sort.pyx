"""A stable order of doubles, by distribution into buckets rather than by comparison."""

import numpy as np

from libc.math cimport INFINITY, NAN
from libc.stdint cimport INT32_MAX, int32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

cdef enum:
    INSERTION_LIMIT = 24
    MAX_BUCKETS = 4096
    # Equal steps in value suit most data. Deeper levels step through the bit patterns, which bounds the depth for
    # any data: each of them uses up at least five of the 64 bits.
    VALUE_LEVELS = 3
    MAX_LEVELS = VALUE_LEVELS + 13


cdef struct Items:
    double* values
    int32_t* positions


cdef inline Items items_from(Items items, Py_ssize_t start) noexcept nogil:
    return Items(items.values + start, items.positions + start)


cdef inline uint64_t ordered_bits(double value) noexcept nogil:
    cdef uint64_t bits
    value += 0.0  # -0.0 becomes 0.0
    memcpy(&bits, &value, 8)
    return bits ^ ((0 - (bits >> 63)) | (<uint64_t>1 << 63))


cdef inline void insert_all(Items source, Items target, Py_ssize_t n) noexcept nogil:
    """Insertion sort from `source` into `target`, which may be the same."""
    cdef Py_ssize_t i, j
    cdef double value
    cdef int32_t position
    for i in range(n):
        value = source.values[i]
        position = source.positions[i]
        j = i
        while j > 0 and target.values[j - 1] > value:
            target.values[j] = target.values[j - 1]
            target.positions[j] = target.positions[j - 1]
            j -= 1
        target.values[j] = value
        target.positions[j] = position


cdef inline void find_range(const double* values, Py_ssize_t n, double* lowest, double* highest) noexcept nogil:
    cdef double low = values[0], high = values[0], other_low = values[n - 1], other_high = values[n - 1]
    cdef Py_ssize_t i
    for i in range(n // 2):
        low = min(low, values[2 * i])
        high = max(high, values[2 * i])
        other_low = min(other_low, values[2 * i + 1])
        other_high = max(other_high, values[2 * i + 1])
    lowest[0] = min(low, other_low)
    highest[0] = max(high, other_high)


cdef void distribute(Items items, Items spare, int32_t* buckets, int32_t* ends, Py_ssize_t n, int level) noexcept nogil:
    """Sort `items` in place. `spare` and `buckets` are scratch of the same length, and `ends` is a stack."""
    cdef double low, high
    find_range(items.values, n, &low, &high)
    if low == high:
        return
    cdef Py_ssize_t n_buckets = min(2 * n, MAX_BUCKETS), i
    cdef double scale = (n_buckets - 1) / (high - low)
    cdef uint64_t low_bits = ordered_bits(low), span = ordered_bits(high) - low_bits
    cdef int shift = 0
    if level < VALUE_LEVELS and 0 < scale < INFINITY:
        for i in range(n):
            buckets[i] = <int32_t>((items.values[i] - low) * scale)
    else:
        while span >> shift >= <uint64_t>n_buckets:
            shift += 1
        for i in range(n):
            buckets[i] = <int32_t>((ordered_bits(items.values[i]) - low_bits) >> shift)

    cdef int32_t start = 0, size, largest = 0, place
    memset(ends, 0, n_buckets * sizeof(int32_t))
    for i in range(n):
        ends[buckets[i]] += 1
    for i in range(n_buckets):
        size = ends[i]
        largest = max(largest, size)
        ends[i] = start
        start += size
    for i in range(n):
        place = ends[buckets[i]]
        ends[buckets[i]] = place + 1
        spare.values[place] = items.values[i]
        spare.positions[place] = items.positions[i]

    if largest > INSERTION_LIMIT:
        start = 0
        for i in range(n_buckets):
            size = ends[i] - start
            if size > INSERTION_LIMIT:
                distribute(items_from(spare, start), items, buckets, ends + n_buckets, size, level + 1)
            start = ends[i]
    insert_all(spare, items, n)


cdef int order_doubles(const double* values, Py_ssize_t n, int32_t* order, double* in_order) except -1 nogil:
    if n > INT32_MAX:
        raise ValueError("cannot order more than 2,147,483,647 values")
    cdef Py_ssize_t n_doubles = 2 * n if in_order == NULL else n
    cdef Py_ssize_t n_integers = 2 * n + MAX_LEVELS * min(2 * n, MAX_BUCKETS)
    cdef double* memory = <double*>malloc(n_doubles * sizeof(double) + (n_integers + 1) * sizeof(int32_t))
    if memory == NULL:
        raise MemoryError("no memory is left for sorting")
    if in_order == NULL:
        in_order = memory + n
    cdef Items items = Items(in_order, order)
    cdef Items spare = Items(memory, <int32_t*>(memory + n_doubles))
    cdef Py_ssize_t i, n_numbers = 0
    cdef double value
    for i in range(n):
        value = values[i]
        if value == value:
            items.values[n_numbers] = value
            order[n_numbers] = <int32_t>i
            n_numbers += 1
        else:
            spare.positions[i - n_numbers] = <int32_t>i
    for i in range(n_numbers, n):
        items.values[i] = NAN
        order[i] = spare.positions[i - n_numbers]
    if n_numbers > INSERTION_LIMIT:
        distribute(items, spare, spare.positions + n, spare.positions + 2 * n, n_numbers, 0)
    else:
        insert_all(items, items, n_numbers)
    free(memory)
    return 0


def stable_order(values):
    """`numpy.argsort(values, kind="stable")` of a vector of doubles, as int32, with the GIL released."""
    cdef const double[::1] source = np.ascontiguousarray(values, dtype=np.float64)
    order = np.empty(source.shape[0], dtype=np.int32)
    cdef int32_t[::1] target = order
    if source.shape[0]:
        with nogil:
            order_doubles(&source[0], source.shape[0], &target[0], NULL)
    return order
