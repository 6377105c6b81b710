# The best cut of a numeric predictor. `rows` are those of a node that have the predictor, in its ascending order.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint64_t

from rflex.trees.classic._records cimport Data, Offer, class_score, mean_score, purity

cdef enum:
    MEAN_BLOCK = 16
    LEAST_BLOCK = 2
    PLAIN_BLOCK = 4


cdef inline void consider(Offer* offer, double score, double lower, double upper) noexcept nogil:
    if score < offer.score:
        offer.runner_up, offer.score, offer.lower, offer.upper = offer.score, score, lower, upper
    elif score < offer.runner_up:
        offer.runner_up = score


cdef struct Block:  # sums over consecutive rows, of w, of w (y - mean) and of its size
    double weight
    double centred
    double spread


cdef inline Block sum_block(const Data* data, const int32_t* rows, double mean) noexcept nogil:
    cdef double terms[MEAN_BLOCK]
    cdef Block block = Block(MEAN_BLOCK if data.has_unit_weights else 0, 0, 0)
    cdef int i
    for i in range(MEAN_BLOCK):
        terms[i] = data.y[rows[i]] - mean
    if not data.has_unit_weights:
        for i in range(MEAN_BLOCK):
            terms[i] *= data.weights[rows[i]]
            block.weight += data.weights[rows[i]]
    for i in range(MEAN_BLOCK // 2):
        block.centred += terms[i] + terms[i + MEAN_BLOCK // 2]
        block.spread += fabs(terms[i]) + fabs(terms[i + MEAN_BLOCK // 2])
    return block


cdef inline void screen_means(
    const Data* data, const double* x, const int32_t* rows, Py_ssize_t m, double weight, double mean, double deviance,
    double bar, double margin, double* room, Offer* offer
) noexcept nogil:
    """Score the cuts that come below `bar` and within `margin` of the best, more precisely than R does.

    With C the sum of w (y - mean) on the left, a cut lowers the deviance by W C² / (W_L W_R). The cuts between blocks
    of rows set a first bar. A block is then opened only if C could reach it with all its terms of one sign first.
    """
    cdef Block* blocks = <Block*>room
    cdef Py_ssize_t b, i, least = <Py_ssize_t>data.mincut, n_blocks = (m - least) // MEAN_BLOCK
    cdef double centred = 0, left = 0, needed = (deviance - bar) / weight, sides, reach, beyond, score
    for b in range(n_blocks):
        blocks[b] = sum_block(data, rows + b * MEAN_BLOCK, mean)
        left, centred, i = left + blocks[b].weight, centred + blocks[b].centred, (b + 1) * MEAN_BLOCK
        sides = left * (weight - left)
        if centred * centred > needed * sides and x[rows[i - 1]] != x[rows[i]] and i >= least and sides > 0:
            needed = max(needed, centred * centred / sides - margin / weight)
    left = centred = 0
    for b in range(n_blocks + 1):
        if b < n_blocks:
            reach, beyond = fabs(centred + blocks[b].centred / 2) + blocks[b].spread / 2, left + blocks[b].weight
            if reach * reach < needed * min(left * (weight - left), beyond * (weight - beyond)):
                left, centred = beyond, centred + blocks[b].centred
                continue
        for i in range(b * MEAN_BLOCK, min(m - least, (b + 1) * MEAN_BLOCK)):
            left += data.weights[rows[i]]
            centred += data.weights[rows[i]] * (data.y[rows[i]] - mean)
            sides = left * (weight - left)
            if centred * centred > needed * sides and x[rows[i]] != x[rows[i + 1]] and i + 1 >= least and sides > 0:
                score = deviance - weight * centred * centred / sides
                consider(offer, score, x[rows[i]], x[rows[i + 1]])
                needed = max(needed, (deviance - score - margin) / weight)


cdef inline void scan_means(
    const Data* data, const double* x, const int32_t* rows, Py_ssize_t m, double weight, Offer* offer
) noexcept nogil:
    """Score every cut with R's rounding."""
    cdef double total = 0, squares = 0, left_total = 0, left = 0, term
    cdef Py_ssize_t i, least = <Py_ssize_t>data.mincut
    for i in range(m):
        term = data.weights[rows[i]] * data.y[rows[i]]
        total += term
        squares += term * data.y[rows[i]]
    for i in range(m - least):
        left += data.weights[rows[i]]
        left_total += data.weights[rows[i]] * data.y[rows[i]]
        if i + 1 >= least and x[rows[i]] != x[rows[i + 1]] and left < weight:
            consider(offer, mean_score(squares, total, left_total, left, weight - left), x[rows[i]], x[rows[i + 1]])


cdef inline double tally(const Data* data, const int32_t* rows, Py_ssize_t m, double* sums) noexcept nogil:
    """Set the weight of each class among some rows, and return their total."""
    cdef Py_ssize_t i, k, start = 0
    cdef uint64_t packed, lane = (<uint64_t>1 << data.lane_bits) - 1
    cdef double total = 0
    for k in range(data.n_classes):
        sums[k] = 0
    if data.packed == NULL:
        for i in range(m):
            sums[data.classes[rows[i]]] += data.weights[rows[i]]
            total += data.weights[rows[i]]
        return total
    while start < m:
        packed = 0
        for i in range(start, min(m, start + data.packed_rows)):
            packed += data.packed[rows[i]]
        for k in range(data.n_classes):
            sums[k] += <Py_ssize_t>(packed >> (k * data.lane_bits) & lane)
        start += data.packed_rows
    for k in range(data.n_classes):
        total += sums[k]
    return total


cdef inline void screen_counts(
    const Data* data, const double* x, const int32_t* rows, Py_ssize_t m, const double* sums, double bar, double margin,
    double* estimates, double* room, Offer* offer
) noexcept nogil:
    """Score the cuts that come below `bar` and within `margin` of the best, where φ is in a table.

    A row changes only four terms of the deviance, so in a small node it is quickest to estimate every cut.
    """
    cdef const double* table = data.phi_table
    cdef Py_ssize_t* below = <Py_ssize_t*>(room + 2 * data.n_classes)
    cdef Py_ssize_t* whole = below + data.n_classes
    cdef Py_ssize_t i, k, w, on_left, on_right, left = 0, weight = 0, least = <Py_ssize_t>data.mincut
    cdef double terms = 0, lowest = INFINITY, left_weight
    for k in range(data.n_classes):
        below[k], whole[k] = 0, <Py_ssize_t>sums[k]
        weight += whole[k]
        terms += table[whole[k]]
    for i in range(m - least):
        k, w = data.classes[rows[i]], 1 if data.has_unit_weights else <Py_ssize_t>data.weights[rows[i]]
        on_left, on_right = below[k], whole[k] - below[k]
        terms += (table[on_left + w] - table[on_left]) + (table[on_right - w] - table[on_right])
        below[k], left = on_left + w, left + w
        estimates[i + 1] = 2 * (table[left] + table[weight - left] - terms)
    for i in range(least, m - least + 1):
        if estimates[i] <= bar and x[rows[i - 1]] != x[rows[i]]:
            lowest = min(lowest, estimates[i])
    for i in range(least, m - least + 1 if lowest <= bar else 0):
        if estimates[i] <= lowest + margin and x[rows[i - 1]] != x[rows[i]]:
            left_weight = tally(data, rows, i, room)
            for k in range(data.n_classes):
                room[data.n_classes + k] = sums[k] - room[k]
            consider(
                offer, class_score(data, room, room + data.n_classes, left_weight, weight - left_weight),
                x[rows[i - 1]], x[rows[i]]
            )


cdef inline void scan_classes(
    const Data* data, const double* x, const int32_t* rows, Py_ssize_t m, double weight, const double* sums,
    double bar, double margin, double* room, Offer* offer
) noexcept nogil:
    """Score the cuts, but skip blocks of them that cannot come below `bar` or within `margin` of the best.

    Adding rows never lowers a deviance, so the score without a block's rows bounds that of every cut inside it.
    `sums` has the weight of each class. If it is NULL, nothing is skipped, and all sums have R's rounding.
    """
    cdef Py_ssize_t k, i = <Py_ssize_t>data.mincut, last = m - i, size, stop, n_classes = data.n_classes
    cdef double* left = room
    cdef double* right = room + n_classes
    cdef double* block = room + 2 * n_classes
    cdef double* beyond = room + 3 * n_classes
    cdef double left_weight, right_weight, block_weight, score, w
    while i <= last and x[rows[i - 1]] == x[rows[i]]:
        i += 1
    if i > last:
        return
    left_weight = tally(data, rows, i, left)
    if sums == NULL:
        tally(data, rows + i, m - i, right)
    for k in range(n_classes if sums != NULL else 0):
        right[k] = sums[k] - left[k]
    if data.is_gini:  # R's score of the first cut is not Gini's, and its trees depend on that
        score = 2 * ((weight - left_weight) * purity(data, right, weight - left_weight))
    else:
        score = class_score(data, left, right, left_weight, weight - left_weight)
    consider(offer, score, x[rows[i - 1]], x[rows[i]])
    while i < last:
        size = 0
        if sums != NULL and not data.is_gini:
            bar = min(bar, offer.score + margin)
            score = class_score(data, left, right, left_weight, weight - left_weight)
            # A row takes about score / m with it, so a block of this size most likely stays above the bar.
            size = <Py_ssize_t>min(0.7 * m * (score - bar) / score, <double>(last - i)) if score > bar > 0 else 0
        if size >= LEAST_BLOCK:
            block_weight = tally(data, rows + i, size, block)
            for k in range(n_classes):
                beyond[k] = right[k] - block[k]
            if class_score(data, left, beyond, left_weight, weight - left_weight - block_weight) > bar:
                for k in range(n_classes):
                    left[k] += block[k]
                    right[k] = beyond[k]
                left_weight += block_weight
                i += size
                continue
        stop = min(last, i + max(size // 4, <Py_ssize_t>PLAIN_BLOCK))
        while i < stop:
            w, k = data.weights[rows[i]], data.classes[rows[i]]
            left_weight += w
            left[k] += w
            right[k] -= w
            i += 1
            if x[rows[i - 1]] == x[rows[i]]:
                continue
            right_weight = weight - left_weight
            if not data.is_gini:
                score = class_score(data, left, right, left_weight, right_weight)
            elif right_weight > 0:
                score = weight - left_weight * purity(data, left, left_weight)
                score = 2 * (score - right_weight * purity(data, right, right_weight))
            else:
                score = INFINITY
            consider(offer, score, x[rows[i - 1]], x[rows[i]])
