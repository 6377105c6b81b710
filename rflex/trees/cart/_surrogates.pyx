"""The split on one predictor that best mimics a node's primary split. Weights are summed in R's order."""

from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from rflex.trees.cart._records cimport LEFT, NEITHER, RIGHT, RIGHT_SHIFT, Data, RowList, Split, column_of


cdef struct Agreement:
    double agreeing  # 0 if there is no surrogate
    double left, right


cdef Agreement mimic_counting(const Mimic* mimic, RowList rows, Split* split) noexcept nogil:
    """With unit weights, agreement follows the lead of left over right, and blocks that cannot win are skipped."""
    cdef const double* x = column_of(mimic.data, split.predictor)
    cdef const uint8_t* side = mimic.side
    cdef int i, block, packed, left = 0, right = 0, below_left = 0, below_right = 0, lead, best, n_blocks
    cdef int best_cut = 0
    n_blocks = (rows.n + BLOCK_ROWS - 1) // BLOCK_ROWS
    for block in range(n_blocks):
        packed = 0
        for i in range(block * BLOCK_ROWS, min(block * BLOCK_ROWS + BLOCK_ROWS, rows.n)):
            packed += side[rows.at[i]]
        mimic.counts[block] = packed
        left, right = left + (packed & (RIGHT - 1)), right + (packed >> RIGHT_SHIFT)
    best = max(left, right) if mimic.among_present else <int>max(mimic.sent_left, mimic.sent_right)
    for block in range(n_blocks):
        packed, lead = mimic.counts[block], below_left - below_right
        if max(right + lead + (packed & (RIGHT - 1)), left - lead + (packed >> RIGHT_SHIFT)) <= best:
            below_left, below_right = below_left + (packed & (RIGHT - 1)), below_right + (packed >> RIGHT_SHIFT)
            continue
        for i in range(block * BLOCK_ROWS, min(block * BLOCK_ROWS + BLOCK_ROWS, rows.n)):
            lead = below_left - below_right
            if (
                max(right + lead, left - lead) > best
                and 2 <= below_left + below_right <= left + right - 2
                and x[rows.at[i]] != x[rows.at[i - 1]]
            ):
                best, best_cut = max(right + lead, left - lead), i
                split.direction = -1 if best == right + lead else 1
            below_left += side[rows.at[i]] & LEFT
            below_right += side[rows.at[i]] >> RIGHT_SHIFT
    if best_cut:
        split.cut = (x[rows.at[best_cut]] + x[rows.at[best_cut - 1]]) / 2
    return Agreement(best if best_cut else 0, left, right)


cdef Agreement mimic_weighing(const Mimic* mimic, RowList rows, Split* split) noexcept nogil:
    cdef const double* x = column_of(mimic.data, split.predictor)
    cdef double weight, to_left, to_right, above_left = 0, above_right = 0, below_left = 0, below_right = 0, best
    cdef int i, n = 0, n_below = 0
    cdef uint8_t side
    for i in range(rows.n - 1, -1, -1):
        side, weight = mimic.side[rows.at[i]], mimic.data.weight[rows.at[i]]
        above_left += weight * (side & LEFT)
        above_right += weight * (side >> RIGHT_SHIFT)
        n += (side != NEITHER) & (weight > 0)
    cdef Agreement found = Agreement(0, above_left, above_right)
    best = max(above_left, above_right)
    for i in range(rows.n):
        if (
            max(below_left + above_right, below_right + above_left) > best
            and 2 <= n_below <= n - 2
            and x[rows.at[i]] != x[rows.at[i - 1]]
        ):
            split.direction = 1 if below_right + above_left > best else -1
            found.agreeing = best = below_right + above_left if split.direction > 0 else below_left + above_right
            split.cut = (x[rows.at[i]] + x[rows.at[i - 1]]) / 2
        side, weight = mimic.side[rows.at[i]], mimic.data.weight[rows.at[i]]
        to_left, to_right = weight * (side & LEFT), weight * (side >> RIGHT_SHIFT)
        below_left, below_right = below_left + to_left, below_right + to_right
        above_left, above_right = above_left - to_left, above_right - to_right
        n_below += (side != NEITHER) & (weight > 0)
    return found


cdef Agreement mimic_levels(const Mimic* mimic, RowList rows, Split* split, uint8_t* sides) noexcept nogil:
    cdef const Data* data = mimic.data
    cdef const double* x = column_of(data, split.predictor)
    cdef double* weights = mimic.sums
    cdef int32_t* counts = mimic.counts
    cdef int i, row, cell, level, n_agree = 0, n_disagree = 0, n_levels = data.n_levels[split.predictor]
    cdef bint goes_right
    cdef Agreement found = Agreement(0, 0, 0)
    memset(weights, 0, 2 * n_levels * sizeof(double))
    memset(counts, 0, 2 * n_levels * sizeof(int32_t))
    for i in range(rows.n):
        row = rows.at[i]
        if mimic.side[row] != NEITHER:
            cell = 2 * (<int>x[row] - 1) + (mimic.side[row] >> RIGHT_SHIFT)
            weights[cell] += data.weight[row]
            counts[cell] += data.weight[row] > 0
    for level in range(n_levels):
        found.left += weights[2 * level]
        found.right += weights[2 * level + 1]
    for level in range(n_levels):
        cell = 2 * level
        sides[level] = NEITHER
        if counts[cell] or counts[cell + 1]:
            goes_right = (
                found.left <= found.right if weights[cell] == weights[cell + 1] else weights[cell] < weights[cell + 1]
            )
            sides[level] = RIGHT if goes_right else LEFT
            found.agreeing += weights[cell + goes_right]
            n_agree += counts[cell + goes_right]
            n_disagree += counts[cell + 1 - goes_right]
    if n_agree < 2 or n_disagree < 2:
        found.agreeing = 0
    split.direction = 0
    return found


cdef bint find_surrogate(const Mimic* mimic, RowList rows, Split* split, uint8_t* sides) noexcept nogil:
    """Whether the predictor does better than sending every row with the majority. `improve` is its agreement."""
    cdef Agreement found
    cdef double total, baseline
    if mimic.data.n_levels[split.predictor]:
        found = mimic_levels(mimic, rows, split, sides)
    elif mimic.data.unit_weights:
        found = mimic_counting(mimic, rows, split)
    else:
        found = mimic_weighing(mimic, rows, split)
    if not mimic.among_present:
        found.left, found.right = mimic.sent_left, mimic.sent_right
    total = found.left + found.right
    baseline = max(found.left, found.right) / total
    split.improve = found.agreeing / total
    split.adj = (split.improve - baseline) / (1 - baseline)
    return found.agreeing > 0 and split.adj > 1e-10
