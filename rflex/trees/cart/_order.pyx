"""Each predictor's rows in ascending order, with equal values in the order that R's quicksort leaves them.

That order fixes the rounding of every running sum, and rounding decides between tied splits.
"""

from libc.math cimport NAN, isfinite
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free

from rflex.trees.cart._records cimport resized
from rflex.numerics._runtime cimport count_work
from rflex.numerics._sort cimport order_doubles

cdef enum:
    SHORT_RANGE = 11
    PROBED_ROWS = 256


cdef struct Entry:
    double value
    int32_t row


cdef struct Stops:
    int32_t* lower
    int32_t* upper
    Py_ssize_t work


cdef inline void sort_short(Entry* entries, int n) noexcept nogil:
    """A stable sort by counting each entry's predecessors, which has no branch to mispredict."""
    cdef Entry unsorted[SHORT_RANGE]
    cdef double values[SHORT_RANGE]
    cdef int i, k, position
    cdef unsigned taken = 0
    for i in range(SHORT_RANGE):
        unsorted[i] = entries[i]
        values[i] = entries[i].value if i < n else NAN
    for i in range(n):
        position = 0
        for k in range(SHORT_RANGE):
            position += values[k] < values[i]
        while taken >> position & 1:
            position += 1
        taken |= 1u << position
        entries[position] = unsorted[i]


cdef int quicksort(Entry* entries, int n, Stops* stops) except -1 nogil:
    """Hoare's partition without branches: list where each cursor would halt, then exchange the pairs."""
    cdef int i, n_lower, n_upper, pairs, low, high
    cdef int32_t* lower = stops.lower
    cdef int32_t* upper = stops.upper
    cdef double first, last, pivot
    cdef Entry held
    while n > SHORT_RANGE:
        count_work(&stops.work, n)
        first, last = entries[0].value, entries[n - 1].value
        pivot = max(min(first, last), min(max(first, last), entries[(n - 1) // 2].value))
        n_lower = n_upper = 0
        for i in range(n):
            lower[n_lower] = i
            upper[n_upper] = i
            n_lower += entries[i].value >= pivot
            n_upper += entries[i].value <= pivot
        pairs = 0
        while pairs < min(n_lower, n_upper) and lower[pairs] < upper[n_upper - 1 - pairs]:
            low, high = lower[pairs], upper[n_upper - 1 - pairs]
            high = high if entries[low].value != entries[high].value else low
            held = entries[low]
            entries[low] = entries[high]
            entries[high] = held
            pairs += 1
        low = lower[pairs] if pairs < n_lower else n
        high = upper[n_upper - 1 - pairs] if pairs < n_upper else -1
        if pairs:
            low, high = min(low, upper[n_upper - pairs]), max(high, lower[pairs - 1])
        while low > 0 and entries[low - 1].value >= pivot:
            low -= 1
        high += 1
        while high < n and entries[high].value <= pivot:
            high += 1
        if low < n - high:
            quicksort(entries, low, stops)
            entries, n = entries + high, n - high
        else:
            quicksort(entries + high, n - high, stops)
            n = low
    if n > 1:
        sort_short(entries, n)
    return 0


cdef bint order_if_distinct(const double* x, int n, double* room, int32_t* order) except -1 nogil:
    cdef int i
    for i in range(n):
        room[i] = x[i] if x[i] == x[i] else 0
    order_doubles(room, n, order, room)
    for i in range(1, n):
        if room[i] == room[i - 1]:
            return False
    return True


def order_rows(
    double[:, ::1] x, const int32_t[::1] n_levels, int32_t[:, ::1] order, uint8_t[::1] incomplete, int start, int stop
):
    """Order predictors `start` to `stop`. Infinite values become NaN, which sorts as 0 and sets `incomplete`."""
    cdef int i, j, n = x.shape[1]
    cdef Stops stops
    cdef Entry* entries = <Entry*>resized(NULL, (<Py_ssize_t>n + SHORT_RANGE) * (sizeof(Entry) + 2 * sizeof(int32_t)))
    stops.lower = <int32_t*>(entries + n + SHORT_RANGE)
    stops.upper = stops.lower + n + 1
    stops.work = 0
    try:
        with nogil:
            for j in range(start, stop):
                count_work(&stops.work, n)
                for i in range(n):
                    if not isfinite(x[j, i]):
                        x[j, i], incomplete[j] = NAN, True
                # Distinct values have only one order, which a faster sort can find. Most ties show in the first rows.
                if (
                    n > 4 * PROBED_ROWS
                    and n_levels[j] == 0
                    and order_if_distinct(&x[j, 0], PROBED_ROWS, <double*>entries, &order[j, 0])
                    and order_if_distinct(&x[j, 0], n, <double*>entries, &order[j, 0])
                ):
                    continue
                for i in range(n):
                    entries[i] = Entry(x[j, i] if x[j, i] == x[j, i] else 0, i)
                if n_levels[j] == 0:
                    quicksort(entries, n, &stops)
                for i in range(n):
                    order[j, i] = entries[i].row
    finally:
        free(entries)
