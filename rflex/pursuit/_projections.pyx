"""Ridge functions along sorted projections: the order of ties, slopes, and interpolation."""

import numpy as np

from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc

from rflex.smoothers._smoother cimport single, spread

cdef enum:
    INSERTION_LIMIT = 11
    BATCH = 64

# Pooled points. A run of ties that was never merged still has its own first and last weights.
cdef struct Group:
    Py_ssize_t stop
    double z, f, first_weight, last_weight


cdef inline void swap(double* values, int32_t* order, Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    values[a], values[b] = values[b], values[a]
    order[a], order[b] = order[b], order[a]


cdef inline (Py_ssize_t, Py_ssize_t) swap_by_batches(
    double* values, int32_t* order, double pivot, Py_ssize_t up, Py_ssize_t down
) noexcept nogil:
    """The very swaps of a partition's two scans until they nearly meet, without branches on the data.

    After Edelkamp and Weiss (2016). Returns where the scans have got to.
    """
    cdef Py_ssize_t large[BATCH]
    cdef Py_ssize_t small[BATCH]
    cdef Py_ssize_t size, i, n_large, n_small, pairs
    while down - up > INSERTION_LIMIT:
        size, n_large, n_small = min(<Py_ssize_t>BATCH, (down - up - 1) // 2), 0, 0
        for i in range(1, size + 1):
            large[n_large], small[n_small] = up + i, down - i
            n_large += not values[up + i] < pivot
            n_small += not values[down - i] > pivot
        pairs = min(n_large, n_small)
        for i in range(pairs):
            swap(values, order, large[i], small[i])
        up = large[pairs] - 1 if n_large > pairs else up + size
        down = small[pairs] + 1 if n_small > pairs else down - size
    return up, down


cdef void sort_segment(double* values, int32_t* order, Py_ssize_t low, Py_ssize_t high) noexcept nogil:
    cdef Py_ssize_t middle, up, down
    cdef double pivot
    cdef int32_t row
    while high - low >= (INSERTION_LIMIT if low else 1):
        middle = (low + high) // 2
        if values[low] > values[middle]:
            swap(values, order, low, middle)
        if values[high] < values[middle]:
            swap(values, order, high, middle)
            if values[low] > values[middle]:
                swap(values, order, low, middle)
        pivot = values[middle]
        up, down = swap_by_batches(values, order, pivot, low, high)
        while True:
            up, down = up + 1, down - 1
            while values[down] > pivot:
                down -= 1
            while values[up] < pivot:
                up += 1
            if up > down:
                break
            swap(values, order, up, down)
        if down - low < high - up:
            sort_segment(values, order, low, down)
            low = up
        else:
            sort_segment(values, order, up, high)
            high = down
    for up in range(low + 1, high + 1):
        pivot, row, down = values[up], order[up], up
        while down > low and values[down - 1] > pivot:
            values[down], order[down] = values[down - 1], order[down - 1]
            down -= 1
        values[down], order[down] = pivot, row


cdef void singleton_sort(double* values, int32_t* order, Py_ssize_t n) noexcept nogil:
    """Singleton's quicksort (CACM algorithm 347), in place. The order in which it leaves ties shapes R's fits."""
    cdef Py_ssize_t i
    for i in range(n):
        order[i] = i
    sort_segment(values, order, 0, n - 1)


def singleton_order(values):
    """The permutation by which Singleton's quicksort sorts `values`."""
    cdef double[::1] copy = np.array(values, dtype=np.float64)
    result = np.empty(copy.shape[0], dtype=np.int32)
    cdef int32_t[::1] order = result
    singleton_sort(&copy[0], &order[0], copy.shape[0])
    return result


cdef inline Group run_from(
    const double* z, const double* f, const double* w, Py_ssize_t n, Py_ssize_t start
) noexcept nogil:
    cdef Py_ssize_t stop = start + 1
    while stop < n and z[stop] == z[start]:
        stop += 1
    return Group(stop, z[start], f[start], w[start], w[stop - 1])


cdef inline Group merged(Group left, Group right) noexcept nogil:
    cdef double a = left.first_weight, b = right.last_weight
    return Group(right.stop, (left.z * a + right.z * b) / (a + b), (left.f * a + right.f * b) / (a + b), a + b, a + b)


cdef Py_ssize_t pooled_slopes(
    const double* z, const double* f, const double* w, const int32_t* order, Py_ssize_t n, double* slopes
) except -1 nogil:
    """Slopes of the smooth `f` between pooled groups of the sorted `z`, in data order. Counts the groups."""
    cdef double least_gap = single(0.02) * spread(z, n) * 2, gap, slope
    cdef Py_ssize_t count = 0, start = 0, group, i
    cdef Group current, following
    cdef Group* groups = <Group*>malloc(n * sizeof(Group))
    if groups == NULL:
        raise MemoryError("no memory is left for the slopes")
    while start < n:
        current = run_from(z, f, w, n, start)
        if current.stop < n and z[current.stop] - current.z < least_gap:
            following = run_from(z, f, w, n, current.stop)
            gap = following.z - current.z
            if following.stop < n and z[following.stop] - following.z < gap:
                groups[count], count, start = current, count + 1, current.stop
                continue
            current = merged(current, following)
        while count and current.z - groups[count - 1].z < least_gap:
            count -= 1
            current = merged(groups[count], current)
        groups[count], count, start = current, count + 1, current.stop
    start = 0
    for group in range(count):
        current, following = groups[max(group - 1, 0)], groups[min(group + 1, count - 1)]
        slope = (following.f - current.f) / (following.z - current.z) if count > 1 else 0
        for i in range(start, groups[group].stop):
            slopes[order[i]] = slope
        start = groups[group].stop
    free(groups)
    return count


def ridge_values(
    const double[:, ::1] x, const double[:, ::1] directions, const double[:, ::1] knots, const double[:, ::1] values
):
    """Each term's function at the points `x`, which has a row for each predictor. Missing values give NaN.

    A function is linear between its ascending `knots`, and constant beyond them.
    """
    cdef Py_ssize_t n = x.shape[1], p = x.shape[0], m = knots.shape[1], term, start = 0, size, i, j, span
    cdef double z[BATCH]
    cdef Py_ssize_t below[BATCH]
    cdef const double* t
    cdef const double* f
    if not (
        directions.shape[1] == p and directions.shape[0] == knots.shape[0] == values.shape[0]
        and m == values.shape[1] > 0
    ):
        raise ValueError("the directions and ridge functions of this fit have been altered")
    result = np.empty((directions.shape[0], n))
    cdef double[:, ::1] out = result
    with nogil:
        for term in range(directions.shape[0]):
            t, f, start = &knots[term, 0], &values[term, 0], 0
            while start < n:
                size, span = min(<Py_ssize_t>BATCH, n - start), m
                for i in range(size):
                    z[i], below[i] = 0, 0
                for j in range(p):
                    for i in range(size):
                        z[i] += directions[term, j] * x[j, start + i]
                # The searches of a batch go in step, so that their loads overlap.
                while span > 1:
                    for i in range(size):
                        below[i] += span // 2 * (t[below[i] + span // 2] <= z[i])
                    span -= span // 2
                for i in range(size):
                    j = below[i]
                    if z[i] > t[j] and j < m - 1:
                        out[term, start + i] = f[j] + (f[j + 1] - f[j]) * (z[i] - t[j]) / (t[j + 1] - t[j])
                    else:
                        out[term, start + i] = f[j] if z[i] == z[i] else z[i]
                start += size
    return result
