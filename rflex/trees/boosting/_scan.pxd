# R's own search of one predictor in one leaf. Ties between splits are common and rounding decides them, so every sum
# here is in R's order: the right side starts as the leaf's inherited sums, and rows are subtracted from it one by one.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from rflex.numerics._shell cimport shell_sort
from rflex.numerics.portable cimport prefetch
from rflex.trees.boosting._loss cimport Leaf, Sums
from rflex.trees.boosting._predictor cimport Bag, Predictor, Split


cdef enum:
    AHEAD = 64  # rows


cdef struct Levels:
    # Room for the largest factor.
    Sums* sums
    double* keys
    int32_t* order


cdef inline void move_sums(Sums* to, Sums* source, double total, double weight, Py_ssize_t count) noexcept nogil:
    to.total += total
    to.weight += weight
    to.count += count
    source.total -= total
    source.weight -= weight
    source.count -= count


cdef inline void move_rows(Sums* to, Sums* source, const Bag* bag, const int32_t* rows, Py_ssize_t n) noexcept nogil:
    cdef Sums gaining = to[0], losing = source[0]
    cdef Py_ssize_t i
    for i in range(n):
        if i + AHEAD < n:
            prefetch(bag.wz + rows[i + AHEAD])
        move_sums(&gaining, &losing, bag.wz[rows[i]], bag.w[rows[i]] if bag.is_weighted else 1.0, 1)
    to[0], source[0] = gaining, losing


cdef inline double gain_of(Sums left, Sums right, Sums missing) noexcept nogil:
    """The weighted sum of squares between the children."""
    cdef double d = left.total / left.weight - right.total / right.weight, e, g
    if missing.weight == 0:
        return left.weight * right.weight * d * d / (left.weight + right.weight)
    e = left.total / left.weight - missing.total / missing.weight
    g = right.total / right.weight - missing.total / missing.weight
    return (
        left.weight * right.weight * d * d
        + left.weight * missing.weight * e * e
        + right.weight * missing.weight * g * g
    ) / (left.weight + right.weight + missing.weight)


cdef inline bint offer(
    Split* best, Py_ssize_t variable, Sums left, Sums right, Sums missing, Py_ssize_t least
) noexcept nogil:
    """Whether a cut replaces the best so far. Predictors may come in any order, and the earlier one wins a tie."""
    # Under a bag of groups R's count on the right can fall below 0, and then passes.
    if left.count < least or 0 <= right.count < least:
        return False
    cdef double gain = gain_of(left, right, missing)
    if not (gain > best.gain or (gain == best.gain and variable < best.variable)):
        return False
    best.gain, best.variable = gain, variable
    best.children[0], best.children[1], best.children[2] = left, right, missing
    return True


cdef inline Py_ssize_t pick_rows(
    const int32_t* order, Py_ssize_t n, const uint8_t* tags, uint8_t tag, int32_t* picked, Py_ssize_t enough
) noexcept nogil:
    """List those of n rows that have the tag, stopping some time after there are `enough`."""
    cdef Py_ssize_t i, start = 0, count = 0
    cdef int32_t row
    while start + 16 <= n and count < enough:
        prefetch(order + min(start + 512, n - 1))
        for i in range(16):
            row = order[start + i]
            picked[count] = row
            count += tags[row] == tag
        start += 16
    for i in range(start, n if count < enough else start):
        picked[count] = order[i]
        count += tags[order[i]] == tag
    return count


cdef inline void scan_number(
    const Predictor* predictor, Py_ssize_t variable, const Bag* bag, const Leaf* leaf, uint8_t tag,
    Py_ssize_t first, Py_ssize_t last, Split* best,
) noexcept nogil:
    """Try the cuts that leave from `first` to `last` rows on the left."""
    cdef Sums left = Sums(0, 0, 0), missing = Sums(0, 0, 0), right = leaf.sums
    cdef Py_ssize_t i, n_present = predictor.edges[predictor.n_bins], n_missing = bag.n_train - n_present
    cdef int32_t* rows = bag.spare
    cdef Py_ssize_t n = pick_rows(predictor.order + n_present, n_missing, bag.tags, tag, rows, n_missing)
    cdef double lower, upper
    move_rows(&missing, &right, bag, rows, n)
    n = min(pick_rows(predictor.order, n_present, bag.tags, tag, rows, last + 1), last + 1)
    move_rows(&left, &right, bag, rows, min(first, n))
    for i in range(first, n):
        lower, upper = predictor.x[rows[i - 1]], predictor.x[rows[i]]
        if lower != upper and (
            not predictor.monotone or predictor.monotone * (right.total * left.weight - left.total * right.weight) > 0
        ):
            if offer(best, variable, left, right, missing, bag.least):
                best.cut = 0.5 * (lower + upper)
        move_rows(&left, &right, bag, rows + i, 1)


cdef inline void scan_factor(
    const Predictor* predictor, Py_ssize_t variable, const Bag* bag, const Leaf* leaf, Levels* levels, Split* best
) noexcept nogil:
    """Try the cuts between the levels in the order of their means. A level without weight goes right."""
    cdef Sums left = Sums(0, 0, 0), missing = Sums(0, 0, 0), right = leaf.sums
    cdef Py_ssize_t i, n_missing = 0, n_weighted = 0, n_left = 0, n_levels = predictor.n_levels
    cdef int32_t row, level
    cdef Sums* sums = levels.sums
    memset(sums, 0, (n_levels + 1) * sizeof(Sums))
    for i in range(leaf.n_rows):
        row = leaf.rows[i]
        level = predictor.order[row]
        sums[level].total += bag.wz[row]
        sums[level].weight += bag.w[row] if bag.is_weighted else 1.0
        sums[level].count += 1
    if sums[n_levels].count:
        for i in range(leaf.n_rows):
            if predictor.order[leaf.rows[i]] == n_levels:
                bag.spare[n_missing] = leaf.rows[i]
                n_missing += 1
    move_rows(&missing, &right, bag, bag.spare, n_missing)
    for i in range(n_levels):
        levels.order[i] = i
        levels.keys[i] = sums[i].total / sums[i].weight if sums[i].weight != 0 else INFINITY
        n_weighted += sums[i].weight != 0
    shell_sort(levels.keys, levels.order, n_levels)
    for i in range(n_weighted - 1):
        level = levels.order[i]
        move_sums(&left, &right, sums[level].total, sums[level].weight, sums[level].count)
        if offer(best, variable, left, right, missing, bag.least):
            n_left = i + 1
    if n_left:
        for i in range(n_levels):
            best.directions[levels.order[i]] = -1 if i < n_left else 1
