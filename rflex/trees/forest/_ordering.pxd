# Two ways to order the rows of a node: from their ranks without comparisons, and as R's unstable sort does.

from libc.stdint cimport INT32_MAX, int32_t, uint64_t
from libc.string cimport memset

from rflex.numerics.portable cimport LANES as REGISTER_DOUBLES, popcount


cdef enum:
    LANES = 16  # every buffer has this much slack, so that loops can run over whole vectors
    FEW_ROWS_PER_LANE = 12  # up to so many rows for each double of a register, comparing all pairs beats a bitmap
    WORDS_PER_ROW = 4


cdef struct Bitmap:
    # For m rows: WORDS_PER_ROW * m words and counts, and 5 * m of `spare`.
    uint64_t* words
    int32_t* counts
    int32_t* spare


cdef struct Keyed:
    double key
    Py_ssize_t item


cdef inline void count_smaller(int32_t* ranks, Py_ssize_t m, int32_t* places) noexcept nogil:
    cdef int32_t[LANES] own, smaller
    cdef Py_ssize_t start = 0, block, i, lane
    for i in range(8):
        ranks[m + i] = INT32_MAX
    while start < m:
        for lane in range(LANES):
            own[lane] = ranks[start + lane]
            smaller[lane] = 0
        # With one comparison in its body, GCC would unroll the loop over the lanes and vectorise the wrong one.
        for block in range((m + 7) >> 3):
            for lane in range(LANES):
                for i in range(8):
                    smaller[lane] += ranks[8 * block + i] < own[lane]
        for lane in range(LANES):
            places[start + lane] = smaller[lane]
        start += LANES


cdef inline Py_ssize_t close_ranks(
    const int32_t* ranks, Py_ssize_t m, Py_ssize_t n_ranks, int32_t* places, Bitmap* bitmap, int32_t* spare
) noexcept nogil:
    """Renumber ranks from 0 without holes, by counting the lower bits of a bitmap. Returns how many differ."""
    cdef Py_ssize_t i, n_words = (n_ranks + 63) >> 6
    cdef uint64_t* words = bitmap.words
    cdef int32_t* counts = bitmap.counts
    cdef int32_t rank, total = 0
    if n_words > WORDS_PER_ROW * m:
        # Most words would be empty, so the same method first closes the holes between the others.
        for i in range(m):
            spare[i] = ranks[i] >> 6
        n_words = close_ranks(spare, m, n_words, spare, bitmap, spare + m)
        for i in range(m):
            spare[i] = (spare[i] << 6) | (ranks[i] & 63)
        ranks = spare
    memset(words, 0, n_words * sizeof(uint64_t))
    for i in range(m):
        rank = ranks[i]
        words[rank >> 6] |= <uint64_t>1 << (rank & 63)
    for i in range(n_words):
        counts[i] = total - 1
        total += popcount(words[i])
    for i in range(m):
        rank = ranks[i]
        places[i] = counts[rank >> 6] + popcount(words[rank >> 6] << (~rank & 63))
    return total


cdef inline Py_ssize_t find_places(
    int32_t* ranks, Py_ssize_t m, Py_ssize_t n_ranks, int32_t* places, Bitmap* bitmap
) noexcept nogil:
    """Give m ranks below `n_ranks` their slots, in the same order and with the same ties. Returns the slots' number.

    It is at most m. Only where ranks tie can slots stay empty.
    """
    cdef Py_ssize_t i
    if n_ranks <= m:
        for i in range(m):
            places[i] = ranks[i]
        return n_ranks
    if m <= max(FEW_ROWS_PER_LANE * REGISTER_DOUBLES, 32):
        count_smaller(ranks, m, places)
        return m
    return close_ranks(ranks, m, n_ranks, places, bitmap, bitmap.spare)


cdef inline void exchange(Keyed* a, Keyed* b) noexcept nogil:
    a[0], b[0] = b[0], a[0]


cdef inline void insertion_sort(Keyed* items, Py_ssize_t low, Py_ssize_t high) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef Keyed moving
    for i in range(low + 1, high + 1):
        moving = items[i]
        j = i
        while j > low and items[j - 1].key > moving.key:
            items[j] = items[j - 1]
            j -= 1
        items[j] = moving


cdef inline void sort_as_r(Keyed* items, Py_ssize_t n) noexcept nogil:
    """Singleton's quicksort (CACM Algorithm 347) with R's pivots. Its order among ties fixes how R's sums round."""
    cdef Py_ssize_t[64] waiting_low, waiting_high
    cdef Py_ssize_t low = 0, high = n - 1, n_waiting = 0, middle, up, down
    cdef double fraction = 0.375, pivot
    cdef bint is_first = True
    while True:
        if high - low < (11 if low else 1):
            insertion_sort(items, low, high)
            if n_waiting == 0:
                return
            n_waiting -= 1
            low, high = waiting_low[n_waiting], waiting_high[n_waiting]
            continue
        if is_first or high - low < 11:
            fraction += 0.0390625 if fraction < 0.5898437 else -0.21875
            is_first = False
        middle = low + <Py_ssize_t>((high - low) * fraction)
        if items[low].key > items[middle].key:
            exchange(items + low, items + middle)
        if items[high].key < items[middle].key:
            exchange(items + high, items + middle)
            if items[low].key > items[middle].key:
                exchange(items + low, items + middle)
        pivot = items[middle].key
        up, down = low, high
        while True:
            down -= 1
            while items[down].key > pivot:
                down -= 1
            up += 1
            while items[up].key < pivot:
                up += 1
            if up > down:
                break
            exchange(items + up, items + down)
        if down - low <= high - up:
            waiting_low[n_waiting], waiting_high[n_waiting] = up, high
            high = down
        else:
            waiting_low[n_waiting], waiting_high[n_waiting] = low, down
            low = up
        n_waiting += 1


cdef inline void find_positions(const int32_t* ranks, Py_ssize_t n, Keyed* keyed, int32_t* positions) noexcept nogil:
    """Each row's position after R's sort of a whole column."""
    cdef Py_ssize_t i
    for i in range(n):
        keyed[i].key = ranks[i]
        keyed[i].item = i
    sort_as_r(keyed, n)
    for i in range(n):
        positions[keyed[i].item] = <int32_t>i
