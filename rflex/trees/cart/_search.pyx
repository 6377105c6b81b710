"""The best split on one predictor (Therneau and Atkinson 1997, sections 3, 6 and 8).

Tied splits are common and rounding picks the winner, so every sum and product here keeps R's order of operations.
`improve` comes back on the scale of the risk, and is 0 if there is no split.
"""

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memset

from rflex.numerics._elementary cimport log
from rflex.trees.cart._records cimport (
    ANOVA, GINI, LEFT, NEITHER, POISSON, RIGHT, Data, RowList, Split, column_of, has_classes, tally
)
from rflex.numerics._runtime cimport count_work
from rflex.numerics._sort cimport order_doubles
from rflex.numerics.portable cimport trailing_zeros


cdef inline double impurity(int rule, double share) noexcept nogil:
    if rule == GINI:
        return share * (1 - share)
    return 0 if share == 0 else -share * log(share)


cdef inline double rate_term(double events, double time) noexcept nogil:
    cdef double rate = events / time
    return events * log(rate) if rate > 0 else 0


cdef double begin(Search* search, RowList rows) noexcept nogil:
    """Put all rows on side 2, and return the merit of not splitting."""
    cdef const Data* data = search.data
    cdef double mass = 0, amount = 0, start = 0
    cdef int i, k
    for k in range(data.width):
        search.sums1[k] = search.sums2[k] = 0
    if has_classes(data):
        for i in range(rows.n):
            mass += data.mass[rows.at[i]]
        tally(data, rows.at, rows.n, 1, search.sums2)
        for k in range(data.width):
            start += mass * impurity(data.rule, data.class_mass[k] * search.sums2[k] / mass)
        start = -start
    elif data.rule == ANOVA and data.unit_weights:
        for i in range(rows.n):
            amount += data.y[rows.at[i]]
        mass = rows.n
    else:
        for i in range(rows.n):
            mass += data.mass[rows.at[i]]
            amount += data.amount[rows.at[i]]
        if data.rule == POISSON:
            search.sums2[0] = amount
            start = rate_term(amount, mass)
    search.mass1, search.mass2, search.mean = 0, mass, amount / mass
    return start


cdef inline double amount_of(const Search* search, int row) noexcept nogil:
    if search.data.rule == ANOVA:
        return (search.data.y[row] - search.mean) * search.data.weight[row]
    return search.data.amount[row]


cdef inline void move_rows(Search* search, const int32_t* rows, int n) noexcept nogil:
    cdef const Data* data = search.data
    cdef double mass1 = search.mass1, mass2 = search.mass2, sum1 = search.sums1[0], sum2 = search.sums2[0], amount
    cdef int i
    if has_classes(data):
        for i in range(n):
            mass1 += data.mass[rows[i]]
            mass2 -= data.mass[rows[i]]
        tally(data, rows, n, 1, search.sums1)
        tally(data, rows, n, -1, search.sums2)
    elif data.rule == ANOVA and data.unit_weights:
        for i in range(n):
            sum1 += data.y[rows[i]] - search.mean
        search.sums1[0], mass1, mass2 = sum1, mass1 + n, mass2 - n
    else:
        for i in range(n):
            amount = amount_of(search, rows[i])
            sum1, sum2 = sum1 + amount, sum2 - amount
            mass1, mass2 = mass1 + data.mass[rows[i]], mass2 - data.mass[rows[i]]
        search.sums1[0], search.sums2[0] = sum1, sum2
    search.mass1, search.mass2 = mass1, mass2


cdef inline void move_level(Search* search, int level, double sign) noexcept nogil:
    cdef int k, width = search.data.width
    cdef const double* sums = search.level_sums + <Py_ssize_t>level * (width + 1)
    for k in range(width):
        search.sums1[k] += sign * sums[k]
        search.sums2[k] -= sign * sums[k]
    search.mass1 += sign * sums[width]
    search.mass2 -= sign * sums[width]


cdef inline double merit(const Search* search) noexcept nogil:
    cdef const Data* data = search.data
    cdef double total = 0
    cdef int k
    if data.rule == ANOVA:
        total = search.sums1[0] * search.sums1[0]
        return total / search.mass1 + total / search.mass2
    if data.rule == POISSON:
        return rate_term(search.sums1[0], search.mass1) + rate_term(search.sums2[0], search.mass2)
    for k in range(data.width):
        total += search.mass1 * impurity(data.rule, data.class_mass[k] * search.sums1[k] / search.mass1)
        total += search.mass2 * impurity(data.rule, data.class_mass[k] * search.sums2[k] / search.mass2)
    return -total


cdef bint side1_is_left(const Search* search) noexcept nogil:
    """The left child has the lower mean, rate or mean class."""
    cdef const Data* data = search.data
    cdef double mean1 = 0, mean2 = 0
    cdef int k, number
    if data.rule == ANOVA:
        return search.sums1[0] < 0
    if data.rule == POISSON:
        return search.sums1[0] / search.mass1 < search.sums2[0] / search.mass2
    for k in range(data.width):
        number = k if data.class_number == NULL else data.class_number[k]
        mean1 += data.class_mass[k] * search.sums1[k] / search.mass1 * number
        mean2 += data.class_mass[k] * search.sums2[k] / search.mass2 * number
    return mean1 < mean2


cdef inline double improvement(const Data* data, double best, double start) noexcept nogil:
    return 0 if not best > start else (2 if data.rule == POISSON else 1) * (best - start)


cdef void search_number(Search* search, RowList rows, int first_cut, int last_cut, Split* split) noexcept nogil:
    """Try the cuts that leave from `first_cut` to `last_cut` rows below them."""
    cdef const double* x = column_of(search.data, split.predictor)
    cdef double start = begin(search, rows), best = start, score
    cdef int cut, moved = 0
    for cut in range(first_cut, last_cut + 1):
        if x[rows.at[cut - 1]] == x[rows.at[cut]]:
            continue
        move_rows(search, rows.at + moved, cut - moved)
        moved = cut
        score = merit(search)
        search.met_nan |= score != score
        if score > best:
            best = score
            split.cut = (x[rows.at[cut - 1]] + x[rows.at[cut]]) / 2
            split.direction = -1 if side1_is_left(search) else 1
    split.improve = improvement(search.data, best, start)


cdef double best_prefix(
    Search* search, int n, const int32_t* present, int n_present, double best, uint8_t* sides
) except? -1 nogil:
    """Move the levels in the order of their means, among which the best split is known to lie."""
    cdef const Data* data = search.data
    cdef int i, level, n1 = 0, last_moved = -1, stride = data.width + 1
    cdef int32_t* order = <int32_t*>present + n_present
    cdef double* keys = search.level_sums + <Py_ssize_t>(present[n_present - 1] + 1) * stride
    cdef double score, sign = -1 if data.rule == POISSON else 1
    cdef bint is_left = False
    for i in range(n_present):
        keys[i] = sign * search.level_sums[present[i] * stride] / search.level_sums[present[i] * stride + data.width]
    order_doubles(keys, n_present, order, NULL)
    for i in range(n_present - 1):
        level = present[order[i]]
        move_level(search, level, 1)
        n1 += search.level_counts[level]
        if min(n1, n - n1) >= data.minbucket:
            score = merit(search)
            if score > best:
                best, last_moved, is_left = score, i, side1_is_left(search)
    for i in range(n_present):
        sides[present[order[i]]] = LEFT if (i <= last_moved) == is_left else RIGHT
    return best


cdef inline bint gini_may_exceed(const Search* search, double best) noexcept nogil:
    """The Gini merit is sum(c^2) / W - sum(c) on each side. Comparing it this way needs no division."""
    cdef double total = 0, squares1 = 0, squares2 = 0, count1, count2
    cdef int k
    for k in range(search.data.width):
        count1, count2 = search.data.class_mass[k] * search.sums1[k], search.data.class_mass[k] * search.sums2[k]
        total += count1 + count2
        squares1 += count1 * count1
        squares2 += count2 * count2
    return min(search.mass1, search.mass2) <= 0 or (
        squares1 * search.mass2 + squares2 * search.mass1 >= (best + total * (1 - 1e-9)) * search.mass1 * search.mass2
    )


cdef double best_subset(
    Search* search, int n, const int32_t* present, int n_present, int n_levels, double best, uint8_t* sides
) except? -1 nogil:
    """Visit all subsets in Gray code, so that each step moves one level. The last declared level stays."""
    cdef const Data* data = search.data
    cdef int i, step, n1 = 0, n_moving = n_present - (present[n_present - 1] == n_levels - 1)
    cdef int32_t* moved = <int32_t*>present + n_present
    cdef int lowest
    cdef uint64_t n_steps = 0
    cdef bint is_left
    cdef double score
    memset(moved, 0, n_present * sizeof(int32_t))
    while True:
        n_steps += 1
        lowest = trailing_zeros(n_steps)
        if lowest >= n_moving:
            return best
        step = 1 - 2 * moved[lowest]
        moved[lowest] += step
        n1 += step * search.level_counts[present[lowest]]
        move_level(search, present[lowest], step)
        count_work(&search.work, 4 * data.width)
        if min(n1, n - n1) < data.minbucket or (data.rule == GINI and not gini_may_exceed(search, best)):
            continue
        score = merit(search)
        if score > best:
            best, is_left = score, side1_is_left(search)
            for i in range(n_present):
                sides[present[i]] = LEFT if moved[i] == is_left else RIGHT


cdef void sum_levels(Search* search, RowList rows, const double* x, Py_ssize_t n_levels) noexcept nogil:
    """Each level's sums, mass and count. With unit weights the count follows from the others."""
    cdef const Data* data = search.data
    cdef Py_ssize_t i, k, row, level, width = data.width, stride = width + 1
    cdef double* sums = search.level_sums
    cdef double* cell
    cdef double amount, mean = search.mean
    cdef bint by_class = has_classes(data), counts_rows = data.unit_weights and data.rule != POISSON
    memset(sums, 0, n_levels * stride * sizeof(double))
    memset(search.level_counts, 0, n_levels * sizeof(int32_t))
    if counts_rows and not by_class:
        for i in range(rows.n):
            row = rows.at[i]
            cell, amount = sums + 2 * (<Py_ssize_t>x[row] - 1), data.y[row] - mean
            cell[0], cell[1] = cell[0] + amount, cell[1] + 1
        for level in range(n_levels):
            search.level_counts[level] = <int32_t>sums[2 * level + 1]
    elif counts_rows:
        for i in range(rows.n):
            row = rows.at[i]
            cell = sums + stride * (<Py_ssize_t>x[row] - 1)
            cell[data.classes[row]] += 1
            cell[width] += data.mass[row]
        for level in range(n_levels):
            for k in range(width):
                search.level_counts[level] += <int32_t>sums[level * stride + k]
    else:
        for i in range(rows.n):
            row = rows.at[i]
            level = <Py_ssize_t>x[row] - 1
            search.level_counts[level] += 1
            sums[level * stride + (data.classes[row] if by_class else 0)] += amount_of(search, row)
            sums[level * stride + width] += data.mass[row]


cdef int search_factor(Search* search, RowList rows, Split* split, uint8_t* sides) except -1 nogil:
    """Also give each level its side."""
    cdef const Data* data = search.data
    cdef int level, n_present = 0, n_levels = data.n_levels[split.predictor]
    cdef int32_t* present = search.level_counts + n_levels
    cdef double start = begin(search, rows), best = start
    memset(sides, NEITHER, n_levels)
    sum_levels(search, rows, column_of(data, split.predictor), n_levels)
    for level in range(n_levels):
        present[n_present] = level
        n_present += search.level_counts[level] > 0
    if n_present > 1 and data.width > 2:
        best = best_subset(search, rows.n, present, n_present, n_levels, start, sides)
    elif n_present > 1:
        best = best_prefix(search, rows.n, present, n_present, start, sides)
    split.direction, split.improve = 0, improvement(data, best, start)
    return 0
