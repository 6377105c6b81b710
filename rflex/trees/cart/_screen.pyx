"""Finds, by branch and bound, the few cuts of a numeric predictor that deserve the exact search.

Let V1 and V2 be the masses on the two sides of a cut, and S_k the excess of side 1 over its share of the response or
of class k. Anova and Gini improve by sum(S_k^2) (1/V1 + 1/V2), and a like sum bounds the two log-likelihood rules.
Over a block of rows S_k strays no further than the block's absolute sum allows, so most blocks need only be summed.
In a small node of plain anova, scoring every cut is quicker.
"""

from libc.math cimport fabs, log, sqrt
from libc.stdint cimport int32_t, uint64_t

from rflex.trees.cart._records cimport (
    ANOVA, FEW_CLASSES, GINI, INFORMATION, POISSON, Data, RowList, column_of, has_classes, packed_counts, tally
)
from rflex.numerics.portable cimport out_ptr

cdef enum:
    LONGEST_BLOCK = 128
    SMALL_NODE = 400


cdef struct Blocks:
    int n, length
    Py_ssize_t stride
    double total_mass
    double* mass     # V1 where each block begins
    double* excess   # side 1's sums there, one k after another
    double* travel   # the absolute sum of the block before
    double* bound
    double* share    # side 1's expected sum k for each unit of mass
    double* factor   # the weight of S_k^2
    double* running


cdef inline Py_ssize_t most_blocks(int n_rows) noexcept nogil:
    return n_rows // LONGEST_BLOCK + 4 * <int>sqrt(n_rows) + 8


cdef Py_ssize_t screen_room(const Data* data) noexcept nogil:
    return 2 * SMALL_NODE + most_blocks(data.n_rows) * (data.width + 3) + 3 * data.width


cdef inline int rows_before(const Data* data, RowList rows, const Blocks* blocks, int block) noexcept nogil:
    return rows.n if block > blocks.n else min(data.minbucket + block * blocks.length, rows.n - data.minbucket)


cdef inline void sum_residuals(const Screen* screen, RowList rows, Blocks* blocks) noexcept nogil:
    """Entry i of `mass` and `excess` sums the rows before block i, and one more entry sums them all."""
    cdef const Data* data = screen.data
    cdef const double* residual = screen.residual
    cdef const int32_t* at = rows.at
    cdef Py_ssize_t block, i = 0, first, stop
    cdef double a, b, c, d, travel, mass = 0, total = 0, origin = screen.origin
    for block in range(blocks.n + 2):
        stop = rows_before(data, rows, blocks, block)
        first, travel = i, 0
        while i + 4 <= stop:
            a, b, c, d = residual[at[i]], residual[at[i + 1]], residual[at[i + 2]], residual[at[i + 3]]
            a, b, c, d = a - origin, b - origin, c - origin, d - origin
            total += (a + b) + (c + d)
            travel += (fabs(a) + fabs(b)) + (fabs(c) + fabs(d))
            i += 4
        while i < stop:
            total += residual[at[i]] - origin
            travel += fabs(residual[at[i]] - origin)
            i += 1
        if data.unit_weights and data.rule == ANOVA:
            mass = stop
        else:
            for first in range(first, stop):
                mass += data.mass[at[first]]
        blocks.mass[block], blocks.excess[block], blocks.travel[block] = mass, total, travel


cdef inline void sum_classes(const Data* data, RowList rows, Blocks* blocks) noexcept nogil:
    cdef int block, k, count, start = 0, stop, n_sums = blocks.n + 2
    cdef uint64_t* packed = <uint64_t*>blocks.travel
    cdef double* sums
    cdef double class_mass
    cdef bint packs = data.lane != NULL and data.minbucket <= 255
    for k in range(data.width):
        blocks.running[k] = 0
    for block in range(n_sums):
        stop = rows_before(data, rows, blocks, block)
        if packs:
            packed[block] = packed_counts(data.lane, rows.at + start, stop - start)
        else:
            tally(data, rows.at + start, stop - start, 1, blocks.running)
            for k in range(data.width):
                blocks.excess[k * blocks.stride + block] = blocks.running[k]
        start, blocks.mass[block] = stop, 0
    for k in range(data.width):
        sums, class_mass, count = blocks.excess + k * blocks.stride, data.class_mass[k], 0
        for block in range(n_sums):
            if packs:
                count += (packed[block] >> (8 * k)) & 255
            sums[block] = class_mass * (count if packs else sums[block])
            blocks.mass[block] += sums[block]


cdef inline void bound_blocks(const Screen* screen, Blocks* blocks) noexcept nogil:
    """Bound the improvement of any cut in each block."""
    cdef Py_ssize_t i, k, n = blocks.n
    cdef int rule = screen.data.rule
    cdef double* mass = blocks.mass
    cdef out_ptr bound = blocks.bound
    cdef const double* absolute_sums = blocks.travel + 1
    cdef double* excess
    cdef double share, rate, factor, step, travel, reach, total = blocks.total_mass
    cdef bint by_class = has_classes(screen.data), is_likelihood = rule == INFORMATION or rule == POISSON
    for i in range(n):
        bound[i] = 0
    for k in range(screen.data.width):
        excess = blocks.excess + k * blocks.stride
        share = excess[n + 1] / total
        rate, factor = share + screen.centre, 1
        if is_likelihood:
            factor = (2 if rule == POISSON else 1) / rate if rate > 0 else 0
        blocks.share[k], blocks.factor[k] = share, factor
        if rule == INFORMATION and share == 0:
            continue
        for i in range(n):
            travel = (excess[i + 1] - excess[i]) * (1 - 2 * share) if by_class else absolute_sums[i]
            travel += fabs(share) * (mass[i + 1] - mass[i])
            reach = 0.5 * (fabs(excess[i] + excess[i + 1] - share * (mass[i] + mass[i + 1])) + travel)
            if is_likelihood:
                # (1 + u) log(1 + u) - u is at most u^2 / (2 - min(1, |u|)).
                step = fabs(rate) * min(mass[i], total - mass[i + 1]) + 1e-300
                bound[i] += factor * reach * reach / (2 - min(1.0, reach / step))
            else:
                bound[i] += reach * reach
    for i in range(n):
        bound[i] *= total / min(mass[i] * (total - mass[i]), mass[i + 1] * (total - mass[i + 1]))


cdef inline double log_ratio_term(double expected, double excess) noexcept nogil:
    return (expected + excess) * log(1 + excess / expected) if expected + excess > 1e-14 * expected > 0 else 0


cdef double log_likelihood_gain(const Screen* screen, const Blocks* blocks, double mass, double added) noexcept nogil:
    cdef double rate, excess, total = 0
    cdef int k
    for k in range(screen.data.width):
        rate, excess = blocks.share[k] + screen.centre, blocks.running[k] - blocks.share[k] * added
        total += log_ratio_term(rate * mass, excess) + log_ratio_term(rate * (blocks.total_mass - mass), -excess)
    return 2 * total if screen.data.rule == POISSON else total


cdef inline double mass_log(double mass) noexcept nogil:
    return mass * log(mass) if mass > 0 else 0


cdef void refine_information(
    const Data* data, const Blocks* blocks, int block, const double* x, RowList rows, double tolerance, Promise* promise
) noexcept nogil:
    """The information is a sum of m log m over the masses of classes and of sides. A row changes only four of them."""
    cdef double mass = blocks.mass[block], total = blocks.total_mass, terms = mass_log(total), whole, below, step
    cdef int k, row, cut
    for k in range(data.width):
        whole = blocks.excess[k * blocks.stride + blocks.n + 1]
        blocks.running[k] = below = blocks.excess[k * blocks.stride + block]
        terms += mass_log(below) + mass_log(whole - below) - mass_log(whole)
    for cut in range(rows_before(data, rows, blocks, block), rows_before(data, rows, blocks, block + 1) + 1):
        row = rows.at[cut]
        if x[rows.at[cut - 1]] != x[row]:
            admit(promise, cut, terms - mass_log(mass) - mass_log(total - mass), tolerance)
        k, step = data.classes[row], data.mass[row]
        whole, below = blocks.excess[k * blocks.stride + blocks.n + 1], blocks.running[k]
        terms += mass_log(below + step) - mass_log(below) + mass_log(whole - below - step) - mass_log(whole - below)
        blocks.running[k], mass = below + step, mass + step


cdef void refine(
    const Screen* screen, const Blocks* blocks, int block, const double* x, RowList rows, double bar, Promise* promise
) noexcept nogil:
    """Score each cut of one block.

    S_k is `running[k] - share[k] * added`, so for classes the sum of squares is a quadratic in the mass added since the
    block began. A row changes its coefficients in constant time.
    """
    cdef const Data* data = screen.data
    cdef int k, row, cut, first = rows_before(data, rows, blocks, block)
    cdef int last = rows_before(data, rows, blocks, block + 1)
    cdef double start = blocks.mass[block], total = blocks.total_mass, added = 0
    cdef double constant = 0, linear = 0, quadratic = 0
    cdef double mass, step, squares, improve, least = max(bar, promise.improve) - screen.tolerance
    cdef bint by_class = has_classes(data), counts_rows = data.unit_weights and data.rule == ANOVA
    if x[rows.at[first - 1]] == x[rows.at[last]]:
        return
    if data.rule == INFORMATION and data.width > FEW_CLASSES:
        refine_information(data, blocks, block, x, rows, screen.tolerance, promise)
        return
    for k in range(data.width):
        blocks.running[k] = blocks.excess[k * blocks.stride + block] - blocks.share[k] * start
        constant += blocks.factor[k] * blocks.running[k] * blocks.running[k]
        linear -= 2 * blocks.factor[k] * blocks.running[k] * blocks.share[k]
        quadratic += blocks.factor[k] * blocks.share[k] * blocks.share[k]
    cdef double running = blocks.running[0], share = blocks.share[0], factor = blocks.factor[0]
    for cut in range(first, last + 1):
        row, mass = rows.at[cut], start + added
        if by_class:
            squares = constant + added * (linear + added * quadratic)
        else:
            squares = factor * (running - share * added) * (running - share * added)
        if squares * total >= least * mass * (total - mass) and x[rows.at[cut - 1]] != x[row]:
            if data.rule == ANOVA or data.rule == GINI:
                improve = squares * total / (mass * (total - mass))
            else:
                if not by_class:
                    blocks.running[0] = running
                improve = log_likelihood_gain(screen, blocks, mass, added)
            admit(promise, cut, improve, screen.tolerance)
            least = max(least, improve - screen.tolerance)
        if by_class:
            k = data.classes[row]
            step = data.class_mass[k] if data.unit_weights else data.mass[row]
            constant += blocks.factor[k] * step * (2 * blocks.running[k] + step)
            linear -= 2 * blocks.factor[k] * step * blocks.share[k]
            blocks.running[k] += step
            added += step
        else:
            running += screen.residual[row] - screen.origin
            added += 1 if counts_rows else data.mass[row]


cdef inline void admit(Promise* promise, int cut, double improve, double tolerance) noexcept nogil:
    if improve > promise.improve + tolerance:
        promise.first_cut = promise.last_cut = cut
    if improve >= promise.improve - tolerance:
        promise.first_cut, promise.last_cut = min(promise.first_cut, cut), max(promise.last_cut, cut)
        promise.improve = max(promise.improve, improve)


cdef void prepare_small_node(Screen* screen, int n_rows) noexcept nogil:
    """Begin `room` with 1/V1 + 1/V2 for each cut up to the middle."""
    cdef int cut
    cdef double* factors = screen.room
    screen.n_tabled = n_rows if n_rows <= SMALL_NODE and screen.data.rule == ANOVA and screen.data.unit_weights else 0
    for cut in range(1, screen.n_tabled // 2 + 1):
        factors[cut] = n_rows / <double>(cut * (n_rows - cut))


cdef inline double larger(double a, double b) noexcept nogil:
    return a if a > b else b


cdef inline void narrow(Promise* promise, const double* scores, double least) noexcept nogil:
    while scores[promise.first_cut] < least:
        promise.first_cut += 1
    while scores[promise.last_cut] < least:
        promise.last_cut -= 1


cdef inline Promise score_every_cut(const Screen* screen, const double* x, RowList rows, double bar) noexcept nogil:
    """`rows` are all those of the node. Their residuals sum to 0, so S can be summed from both ends at once."""
    cdef const double* residual = screen.residual
    cdef const double* factors = screen.room
    cdef double* scores = screen.room + SMALL_NODE
    cdef Py_ssize_t cut, n = rows.n, least_rows = screen.data.minbucket
    cdef double below = 0, above = 0, highest_below = 0, highest_above = 0, least = bar - screen.tolerance
    cdef double score_below = 0, score_above, value, previous, origin = screen.origin
    cdef Promise promise = Promise(0, least_rows, n - least_rows)
    for cut in range(1, least_rows):
        below, above = below + (residual[rows.at[cut - 1]] - origin), above + (residual[rows.at[n - cut]] - origin)
    for cut in range(least_rows, n // 2 + 1):
        below, above = below + (residual[rows.at[cut - 1]] - origin), above + (residual[rows.at[n - cut]] - origin)
        score_below, score_above = below * below * factors[cut], above * above * factors[cut]
        scores[cut], scores[n - cut] = score_below, score_above
        highest_below, highest_above = larger(highest_below, score_below), larger(highest_above, score_above)
    scores[n // 2] = larger(score_below, scores[n // 2])  # the middle cut may have been scored from both ends
    if larger(highest_below, highest_above) < least:
        return Promise(0, n, 0)
    # Only now are the values worth reading. A cut between equal ones gets the score at 0, which needs no branch.
    narrow(&promise, scores, least)
    scores[0], previous = 0, x[rows.at[promise.first_cut - 1]]
    for cut in range(promise.first_cut, promise.last_cut + 1):
        value = x[rows.at[cut]]
        scores[cut] = scores[cut * (value > previous)]
        promise.improve, previous = larger(promise.improve, scores[cut]), value
    if promise.improve < least:
        return Promise(0, n, 0)
    narrow(&promise, scores, promise.improve - screen.tolerance)
    return promise


cdef Promise screen_cuts(const Screen* screen, int predictor, RowList rows, double bar) noexcept nogil:
    """A range of cuts that holds the best one, if that comes within the tolerance of `bar`."""
    cdef const Data* data = screen.data
    cdef const double* x = column_of(data, predictor)
    cdef Promise promise = Promise(0, rows.n, 0)
    cdef Blocks blocks
    cdef int block, peak = 0
    cdef double highest = -1
    if rows.n == screen.n_tabled:
        return score_every_cut(screen, x, rows, bar)
    # Small nodes are the most common, and should not wait for a square root and a division.
    if rows.n < 144 and data.width <= FEW_CLASSES:
        blocks.length, blocks.n = 8, max(1, (rows.n - 2 * data.minbucket + 7) // 8)
    else:
        blocks.length = min(<int>LONGEST_BLOCK, 8 + 4 * <int>(sqrt(rows.n) / 12))
        blocks.length = max(blocks.length, data.width)  # a block costs a sum for each class
        blocks.n = max(1, (rows.n - 2 * data.minbucket + blocks.length - 1) // blocks.length)
    blocks.stride = blocks.n + 2
    blocks.share = screen.room + 2 * SMALL_NODE
    blocks.factor = blocks.share + data.width
    blocks.running = blocks.factor + data.width
    blocks.mass = blocks.running + data.width
    blocks.travel = blocks.mass + blocks.stride
    blocks.bound = blocks.travel + blocks.stride
    blocks.excess = blocks.bound + blocks.stride
    if has_classes(data):
        sum_classes(data, rows, &blocks)
    else:
        sum_residuals(screen, rows, &blocks)
    blocks.total_mass = blocks.mass[blocks.n + 1]
    bound_blocks(screen, &blocks)
    for block in range(blocks.n):
        highest = max(highest, blocks.bound[block])
    if highest < bar - screen.tolerance:
        return promise
    while peak < blocks.n - 1 and blocks.bound[peak] != highest:
        peak += 1
    refine(screen, &blocks, peak, x, rows, bar, &promise)
    for block in range(blocks.n):
        if blocks.bound[block] >= max(bar, promise.improve) - screen.tolerance and block != peak:
            refine(screen, &blocks, block, x, rows, bar, &promise)
    return promise
