"""The plain records that the kernels of a tree share. `Node` and `Split` match the dtypes in tree.py."""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.stdlib cimport realloc


cdef enum:
    ANOVA, GINI, INFORMATION, POISSON

# A sum of up to 127 sides holds the count of each.
cdef enum:
    NEITHER = 0
    LEFT = 1
    RIGHT = 128
    RIGHT_SHIFT = 7

cdef enum:
    FEW_CLASSES = 8  # whose counts fit in one word


cdef struct Node:
    double weight, risk, value, complexity
    int32_t number, parent, right, depth, size, first_split, n_competitors, n_surrogates


cdef struct Split:
    double improve, cut, adj
    int32_t predictor, count
    int32_t direction    # -1 if values below the cut go left, 1 if they go right, 0 for an unordered factor
    int32_t first_level  # where an unordered factor's sides begin in the tree's `level_sides`


cdef struct RowList:
    int32_t* at
    int n


cdef struct Data:
    int rule, n_rows, n_predictors
    int width                   # the number of classes, or 1
    int minbucket
    const double* x             # one predictor after another; NaN is missing, and levels count from 1
    const int32_t* n_levels     # 0 unless the predictor is an unordered factor
    const double* y             # the response, or the events
    const double* exposure
    const int32_t* classes
    const double* weight
    const double* mass          # what a row adds to a side's denominator: w, a_y w or t w
    const double* amount        # and to its numerator: y w, w or d w
    const uint8_t* lane         # 8 times the class where counts can be packed into one word, or else NULL
    const double* class_mass    # a_k, the altered prior of a unit of weight
    const double* class_scale   # q_k, the prior of a unit of weight
    const int32_t* class_number  # in a node's own view of many classes, where each stands among all; or else NULL
    const double* loss
    bint unit_weights, zero_weights
    bint unit_loss              # every wrong class costs 1


cdef inline bint has_classes(const Data* data) noexcept nogil:
    return data.rule == GINI or data.rule == INFORMATION


cdef inline const double* column_of(const Data* data, int predictor) noexcept nogil:
    return data.x + <Py_ssize_t>predictor * data.n_rows


cdef inline uint8_t side_of(const Split* split, const uint8_t* level_sides, double value) noexcept nogil:
    if value != value:
        return NEITHER
    if split.direction == 0:
        return level_sides[split.first_level + <int>value - 1]
    return LEFT + (RIGHT - LEFT) * ((value < split.cut) != (split.direction < 0))


cdef inline uint64_t packed_counts(const uint8_t* lane, const int32_t* rows, int n) noexcept nogil:
    """One byte for each class's count, among at most 255 rows."""
    cdef uint64_t packed = 0, one = 1
    cdef Py_ssize_t i = 0
    while i + 4 <= n:
        packed += (one << lane[rows[i]]) + (one << lane[rows[i + 1]])
        packed += (one << lane[rows[i + 2]]) + (one << lane[rows[i + 3]])
        i += 4
    for i in range(i, n):
        packed += one << lane[rows[i]]
    return packed


cdef inline void tally(const Data* data, const int32_t* rows, int n, double sign, double* sums) noexcept nogil:
    """Add `sign` times each row's weight to the sum of its class."""
    cdef int i, k, start = 0
    cdef uint64_t packed
    cdef const uint8_t* lane = data.lane
    if lane == NULL or n < 4:
        for i in range(n):
            sums[data.classes[rows[i]]] += sign * data.weight[rows[i]]
        return
    while start < n:
        packed = packed_counts(lane, rows + start, min(255, n - start))
        for k in range(data.width):
            sums[k] += sign * <int>((packed >> (8 * k)) & 255)
        start += 255


cdef inline int insert_ranked(Split* ranked, int n, int places, const Split* entry) noexcept nogil:
    """Enter a split behind all that are at least as good, and return the list's new length."""
    cdef int i, position = 0
    while position < n and not entry.improve > ranked[position].improve:
        position += 1
    if position >= places:
        return n
    # In R a full list of two loses both entries to a new first.
    n = 1 if places == 2 and n == 2 and position == 0 else min(n + 1, places)
    for i in range(n - 1, position, -1):
        ranked[i] = ranked[i - 1]
    ranked[position] = entry[0]
    return n


cdef inline void* resized(void* block, Py_ssize_t n_bytes) except NULL nogil:
    cdef void* moved = realloc(block, n_bytes + 8)
    if moved == NULL:
        with gil:
            raise MemoryError(f"no memory for another {n_bytes:,} bytes while growing a tree")
    return moved
