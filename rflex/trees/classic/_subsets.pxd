# The best split of a factor's levels, with R's rounding. `rows` are a node's, in the order of the data.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from rflex.numerics._runtime cimport count_work
from rflex.trees.classic._records cimport (
    MOST_LEVELS, Data, Offer, Summary, class_score, mean_score, own_deviance, phi, purity
)


cdef struct Levels:  # those that occur in a node
    int count
    int codes[MOST_LEVELS]
    double weights[MOST_LEVELS]
    double* sums  # for each level, the sum of w y or the weight of each class
    Py_ssize_t width
    double total
    double squares
    double missing  # the deviance of the rows that lack the factor
    double node_weight
    double* sides  # the same sums for the left and the right
    double side_weights[2]


cdef inline void sum_without_missing(
    const Data* data, const Summary* node, const uint8_t* codes, const int32_t* rows, Levels* levels
) noexcept nogil:
    cdef double missing = 0, total = 0, squares = 0, term
    cdef Py_ssize_t i
    for i in range(node.size):
        if not codes[rows[i]]:
            missing += own_deviance(data, node, rows[i])
        elif not data.n_classes:
            term = data.weights[rows[i]] * data.y[rows[i]]
            total += term
            squares += term * data.y[rows[i]]
    levels.total, levels.squares, levels.missing = total, squares, missing


cdef inline void sum_levels(
    const Data* data, const Summary* node, const uint8_t* codes, const int32_t* rows, int n_levels, Levels* levels
) noexcept nogil:
    """The rows that lack the factor, whose code is 0, are summed like a level so that the loops have no branch."""
    cdef Py_ssize_t i, k, code, width = levels.width, size = node.size
    cdef const double* y = data.y
    cdef const double* weights = data.weights
    cdef const int32_t* classes = data.classes
    cdef double* sums = levels.sums
    cdef double level_weights[MOST_LEVELS + 1]
    cdef int32_t counts[MOST_LEVELS + 1]
    memset(level_weights, 0, (n_levels + 1) * sizeof(double))
    memset(counts, 0, (n_levels + 1) * sizeof(int32_t))
    memset(sums, 0, (n_levels + 1) * width * sizeof(double))
    if data.n_classes:
        for i in range(size):
            code = codes[rows[i]]
            level_weights[code] += weights[rows[i]]
            sums[code * width + classes[rows[i]]] += weights[rows[i]]
    elif data.has_unit_weights:
        for i in range(size):
            code = codes[rows[i]]
            counts[code] += 1
            sums[code] += y[rows[i]]
        for code in range(n_levels + 1):
            level_weights[code] = counts[code]
    else:
        for i in range(size):
            code = codes[rows[i]]
            level_weights[code] += weights[rows[i]]
            sums[code] += weights[rows[i]] * y[rows[i]]
    levels.total, levels.squares, levels.missing, levels.count = node.total, node.squares, 0, 0
    if level_weights[0]:
        sum_without_missing(data, node, codes, rows, levels)
    for code in range(1, n_levels + 1):
        if level_weights[code] > 0:
            levels.codes[levels.count], levels.weights[levels.count] = code - 1, level_weights[code]
            for k in range(width):
                sums[levels.count * width + k] = sums[code * width + k]
            levels.count += 1


cdef inline void add_level(Levels* levels, int level, int side, double sign) noexcept nogil:
    cdef Py_ssize_t k
    levels.side_weights[side] += sign * levels.weights[level]
    for k in range(levels.width):
        levels.sides[side * levels.width + k] += sign * levels.sums[level * levels.width + k]


cdef inline void sum_sides(Levels* levels, uint32_t goes_left) noexcept nogil:
    cdef int level
    levels.side_weights[0] = levels.side_weights[1] = 0
    memset(levels.sides, 0, 2 * levels.width * sizeof(double))
    for level in range(levels.count):
        add_level(levels, level, 1 - (goes_left >> level & 1), 1)


cdef inline double pair_score(const Data* data, const Levels* levels) noexcept nogil:
    """R rounds differently where there are just two levels."""
    cdef const double* sums = levels.sums
    cdef const double* weights = &levels.weights[0]
    cdef double score = 0
    cdef Py_ssize_t k, level
    if not data.n_classes:
        return levels.squares - (sums[0] * sums[0] / weights[0] + sums[1] * sums[1] / weights[1])
    for level in range(2):
        if data.is_gini:
            score += weights[level] * (1 - purity(data, sums + level * data.n_classes, weights[level]))
        else:
            for k in range(data.n_classes):
                score -= phi(data, sums[level * data.n_classes + k])
            score += phi(data, weights[level])
    return 2 * score


cdef inline void consider_sides(const Data* data, const Levels* levels, uint32_t goes_left, Offer* best) noexcept nogil:
    cdef const double* left = levels.sides
    cdef const double* right = levels.sides + levels.width
    cdef double left_weight = levels.side_weights[0], right_weight = levels.side_weights[1], score
    cdef Py_ssize_t k
    if min(left_weight, right_weight) < data.mincut:
        return
    if levels.count == 2:
        score = pair_score(data, levels)
    elif not data.n_classes:
        score = mean_score(levels.squares, levels.total, left[0], left_weight, right_weight)
    elif data.is_gini:
        score = levels.node_weight
        for k in range(data.n_classes):
            score -= left[k] * left[k] / left_weight + right[k] * right[k] / right_weight
        score *= 2
    else:
        score = class_score(data, left, right, left_weight, right_weight)
    if score < best.score:
        best.score, best.left_levels = score, goes_left


cdef inline void try_in_order(const Data* data, Levels* levels, bint is_ordered, Offer* best) noexcept nogil:
    """Order the levels by their mean, by their share of the second class, or as they are declared."""
    cdef double keys[MOST_LEVELS]
    cdef double lowest
    cdef uint32_t goes_left = 0, everything = <uint32_t>-1 >> (MOST_LEVELS - levels.count)
    cdef int level
    for level in range(levels.count):
        keys[level] = level if is_ordered else levels.sums[(level + 1) * levels.width - 1] / levels.weights[level]
    while True:
        lowest = INFINITY
        for level in range(levels.count):
            if not goes_left >> level & 1:
                lowest = min(lowest, keys[level])
        for level in range(levels.count):
            goes_left |= <uint32_t>(not keys[level] > lowest) << level
        if goes_left == everything:
            return
        sum_sides(levels, goes_left)
        consider_sides(data, levels, goes_left, best)


cdef inline int try_all(const Data* data, Levels* levels, Offer* best) except -1 nogil:
    """The first level stays on the left, and the others count up in binary."""
    cdef uint32_t goes_left = 1, everything = <uint32_t>-1 >> (MOST_LEVELS - levels.count)
    cdef Py_ssize_t work = 0
    cdef int level
    sum_sides(levels, goes_left)
    while goes_left != everything:
        count_work(&work, 4 * levels.width)
        consider_sides(data, levels, goes_left, best)
        if data.has_whole_weights:
            level = 1
            while goes_left >> level & 1:
                add_level(levels, level, 0, -1)
                add_level(levels, level, 1, 1)
                level += 1
            add_level(levels, level, 0, 1)
            add_level(levels, level, 1, -1)
        else:
            sum_sides(levels, goes_left + 2)
        goes_left += 2
    return 0


cdef inline int search_levels(
    const Data* data, const Summary* node, const uint8_t* codes, const int32_t* rows, int n_levels, bint is_ordered,
    double* room, Offer* offer
) except -1 nogil:
    cdef Levels levels
    cdef Offer best = offer[0]
    cdef int level
    levels.width, levels.node_weight = max(1, data.n_classes), node.weight
    levels.sides, levels.sums = room, room + 2 * levels.width
    sum_levels(data, node, codes, rows, n_levels, &levels)
    if levels.count < 2:
        return 0
    if levels.count == 2 or is_ordered or data.n_classes <= 2:
        try_in_order(data, &levels, levels.count == 2 or is_ordered, &best)
    else:
        try_all(data, &levels, &best)
    offer.score = best.score + levels.missing
    for level in range(levels.count):
        if best.left_levels >> level & 1:
            offer.left_levels |= <uint32_t>1 << levels.codes[level]
        else:
            offer.right_levels |= <uint32_t>1 << levels.codes[level]
    return 0
