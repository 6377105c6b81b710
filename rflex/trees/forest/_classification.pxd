# Splits one node of a classification tree, by the Gini score sum(L^2) / sum(L) + sum(R^2) / sum(R) of the class totals.
#
# With class weights of exactly 1 every sum is a whole number, so any order of summation gives R's scores. With other
# weights the sums below keep R's order. R's defaults are often one bit off 1: larger nodes then estimate their scores
# from whole numbers, and follow R's order only where two are closer than rounding can explain.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from rflex.base._stream cimport BLOCK_WORDS, Stream, draw_word
from rflex.trees.forest._draws cimport Contest, elect, new_contest, own_word, scramble, skip, takes_lead
from rflex.trees.forest._growth cimport (
    MAX_LEVELS,
    Candidate,
    Growth,
    Lead,
    Member,
    Stretch,
    add_children,
    cut_between,
    divide_members,
    draw_variable,
    find_gap,
    find_lead,
    keep_trial,
    place_members,
    reaches,
    return_variables,
    small_to_double,
    sum_by_place,
    whole_vectors,
)
from rflex.trees.forest._ordering cimport LANES, Keyed, sort_as_r
from rflex.numerics.portable cimport in_ptr, out_ptr, trailing_zeros


cdef enum:
    MOST_PACKED_CLASSES = 8
    FEW_CLASSES = 4
    FEWEST_ESTIMATED_MEMBERS = 32
    MOST_ENUMERATED_LEVELS = 10
    RANDOM_SUBSETS = 512


cdef struct Mixture:
    # A node's members, with the sum and the sum of squares of its class totals.
    Py_ssize_t node
    Member* members
    Py_ssize_t n_members
    double weight
    double squares
    bint is_exact  # whether the totals have R's last bits
    # Where the counts of all its classes fit side by side in one word: their number, else 0; their bits and totals.
    Py_ssize_t n_fields
    uint64_t width
    double totals[MOST_PACKED_CLASSES]


cdef inline void total_classes(Growth* g, Py_ssize_t node) noexcept nogil:
    cdef const Member* members = g.members + g.stretches[node].start
    cdef double* totals = g.class_totals
    cdef Py_ssize_t i, k
    for k in range(g.n_classes):
        totals[k] = 0
    if node == 0:
        for i in range(g.sample_size):
            k = <Py_ssize_t>g.response[g.sample[i]]
            totals[k] += g.class_weights[k]
    else:
        for i in range(g.stretches[node].n_members):
            totals[members[i].tag] += members[i].amount


cdef inline double sum_totals(const Growth* g, Mixture* mixture) noexcept nogil:
    """Returns the largest."""
    cdef double weight = 0, squares = 0, largest = 0
    cdef Py_ssize_t k
    for k in range(g.n_classes):
        weight += g.class_totals[k]
        squares += g.class_totals[k] * g.class_totals[k]
        largest = max(largest, g.class_totals[k])
    mixture.weight, mixture.squares = weight, squares
    return largest


cdef inline void weigh_as_r(Growth* g, Mixture* mixture) noexcept nogil:
    if not mixture.is_exact:
        total_classes(g, mixture.node)
        sum_totals(g, mixture)
        mixture.is_exact = True


cdef inline uint64_t times_of(Member member) noexcept nogil:
    return <int64_t>(member.amount + 0.5)


cdef inline void pack_all_classes(Growth* g, Mixture* mixture, uint64_t width) noexcept nogil:
    """With a field for every class, packing counts them too."""
    cdef const Member* members = mixture.members
    cdef uint64_t* packed = g.packed_members
    cdef uint64_t word, total = 0
    cdef Py_ssize_t i, k
    for i in range(mixture.n_members):
        packed[i] = word = times_of(members[i]) << (members[i].tag * width)
        total += word
    for k in range(g.n_classes):
        mixture.totals[k] = g.class_totals[k] = <int64_t>((total >> (k * width)) & ((<uint64_t>1 << width) - 1))
    mixture.n_fields, mixture.width = g.n_classes, width


cdef inline void pack_classes_present(Growth* g, Mixture* mixture) noexcept nogil:
    cdef const Member* members = mixture.members
    cdef int64_t* counts = g.class_counts
    cdef Py_ssize_t i, k, n_fields = 0
    cdef uint64_t width, shift = 0
    cdef double largest = 0
    # Two tallies, so that a run of one class does not wait on one counter.
    for i in range(mixture.n_members):
        counts[2 * members[i].tag + (i & 1)] += times_of(members[i])
    for k in range(g.n_classes):
        g.class_totals[k] = counts[2 * k] + counts[2 * k + 1]
        counts[2 * k] = counts[2 * k + 1] = 0
        largest = max(largest, g.class_totals[k])
        n_fields += g.class_totals[k] > 0
    if n_fields > MOST_PACKED_CLASSES or (n_fields == 1 and mixture.node > 0):
        return
    width = min(64 // n_fields, 32)
    if <uint64_t>largest >> width:
        return
    for k in range(g.n_classes):
        if g.class_totals[k] > 0:
            g.class_shifts[k] = <int32_t>shift
            mixture.totals[mixture.n_fields] = g.class_totals[k]
            mixture.n_fields += 1
            shift += width
    for k in range(n_fields, MOST_PACKED_CLASSES):
        mixture.totals[k] = 0
    mixture.width = width
    for i in range(mixture.n_members):
        g.packed_members[i] = times_of(members[i]) << g.class_shifts[members[i].tag]


cdef inline bint survey_classes(Growth* g, Mixture* mixture) noexcept nogil:
    """Total the classes, and pack the members where their counts can give the scores. Returns whether classes mix."""
    cdef uint64_t width = 64 // g.n_classes
    mixture.n_fields = mixture.width = 0
    mixture.is_exact = g.has_unit_weights
    if not (g.has_unit_weights or (g.has_nearly_unit_weights and mixture.n_members >= FEWEST_ESTIMATED_MEMBERS)):
        total_classes(g, mixture.node)
        mixture.is_exact = True
    elif g.n_classes <= FEW_CLASSES and g.sample_size >> width == 0:
        pack_all_classes(g, mixture, width)
    else:
        pack_classes_present(g, mixture)
    return sum_totals(g, mixture) != mixture.weight


cdef inline void score_fields(
    const Mixture* mixture, Py_ssize_t n_fields, const uint64_t* sums, Py_ssize_t n, out_ptr scores
) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef uint64_t width = mixture.width, mask = (<uint64_t>1 << width) - 1, word
    cdef double[MOST_PACKED_CLASSES] totals
    cdef double weight = 0, count, left, left_squares, right_squares, score
    for k in range(n_fields):
        totals[k] = mixture.totals[k]
        weight += totals[k]
    for i in range(n):
        word = sums[i + 1]
        left = left_squares = right_squares = 0
        for k in range(n_fields):
            count = small_to_double(word & mask)
            word >>= width
            left += count
            left_squares += count * count
            right_squares += (totals[k] - count) * (totals[k] - count)
        score = left_squares / left + right_squares / (weight - left)
        scores[i] = score if (sums[i + 1] != sums[i]) & (left < weight) else -INFINITY


cdef inline void score_packed(Growth* g, const Mixture* mixture, Candidate* candidate) noexcept nogil:
    """Score the gaps of a numeric variable, counting all classes in one addition."""
    place_members(g, candidate, mixture.members, mixture.n_members, False)
    cdef Py_ssize_t n_slots = sum_by_place(g, candidate, mixture.n_members)
    cdef const uint64_t* sums = g.packed_sums
    # A constant number of fields lets the compiler vectorise over the gaps.
    if mixture.n_fields <= 2:
        score_fields(mixture, 2, sums, n_slots, g.scores)
    elif mixture.n_fields == 3:
        score_fields(mixture, 3, sums, n_slots, g.scores)
    elif mixture.n_fields == 4:
        score_fields(mixture, 4, sums, n_slots, g.scores)
    else:
        score_fields(mixture, MOST_PACKED_CLASSES, sums, n_slots, g.scores)
    candidate.is_ordered = False


cdef inline void score_sides(
    in_ptr left_squares, in_ptr left, in_ptr right_squares, in_ptr right, Py_ssize_t n, out_ptr scores
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double score
    for i in range(n):
        score = left_squares[i] / left[i] + right_squares[i] / right[i]
        scores[i] = score if (left[i] > 1e-5) & (right[i] > 1e-5) else -INFINITY


cdef inline void order_members(Growth* g, const Mixture* mixture, Candidate* candidate, bint is_placed) noexcept nogil:
    """List the members in R's order of a numeric variable. If it `is_placed` by rank, its slot keeps its gap."""
    cdef Py_ssize_t i, n_left = 0, m = mixture.n_members
    cdef const Member* members = mixture.members
    cdef Member* ordered = candidate.ordered
    cdef const int32_t* places = candidate.places
    cdef bint has_ties = g.n_ranks[candidate.variable] < g.n_rows
    if is_placed and has_ties:
        for i in range(m):
            n_left += places[i] <= candidate.slot
        candidate.slot = n_left - 1
    if has_ties or not is_placed:
        place_members(g, candidate, members, m, True)
    for i in range(m):
        ordered[places[i]] = members[i]
    candidate.is_ordered = True


cdef inline void score_in_order(Growth* g, Mixture* mixture, Candidate* candidate, bint is_placed) noexcept nogil:
    """Score the gaps of a numeric variable by moving one row at a time, in R's order and with R's updates."""
    cdef Py_ssize_t i, k, variable = candidate.variable, m = mixture.n_members
    cdef const Member* ordered = candidate.ordered
    weigh_as_r(g, mixture)
    order_members(g, mixture, candidate, is_placed)
    cdef double* class_left = g.class_left
    cdef double* class_right = g.class_right
    for k in range(g.n_classes):
        class_left[k] = 0
        class_right[k] = g.class_totals[k]
    cdef double left_squares = 0, left = 0, right_squares = mixture.squares, right = mixture.weight
    cdef double weight, on_left, on_right
    cdef double* columns[4]
    columns[:] = g.columns
    for i in range(m):
        k, weight = ordered[i].tag, ordered[i].amount
        on_left, on_right = class_left[k], class_right[k]
        class_left[k], class_right[k] = on_left + weight, on_right - weight
        left_squares += weight * (2 * on_left + weight)
        right_squares += weight * (weight - 2 * on_right)
        left += weight
        right -= weight
        columns[0][i], columns[1][i], columns[2][i], columns[3][i] = left_squares, left, right_squares, right
    score_sides(columns[0], columns[1], columns[2], columns[3], whole_vectors(m), g.scores)
    cdef const int32_t* ranks = g.ranks + variable * g.n_rows
    cdef double[2] penalty = [0, -INFINITY]
    if g.n_ranks[variable] < g.n_rows:
        for i in range(m - 1):
            g.scores[i] += penalty[ranks[ordered[i].row] == ranks[ordered[i + 1].row]]


cdef inline bint gap_takes_lead(Growth* g, Contest* contest, Candidate* candidate) noexcept nogil:
    """Enter a numeric variable's scores in the node's contest. Only exact ties need the value of a draw."""
    cdef const double* scores = g.scores
    cdef Py_ssize_t n_gaps = candidate.n_slots - 1, start = 0, stop, i, n_leaders = 0, slot = -1
    cdef Py_ssize_t last_tie = -1
    cdef double leader = contest.leader, score
    while start < n_gaps:
        stop = min(start + LANES, n_gaps)
        if stop == n_gaps or reaches(scores + start, leader):
            for i in range(start, stop):
                score = scores[i]
                n_leaders += score >= leader
                slot = max(slot, (i + 1) * (score > leader) - 1)
                last_tie = max(last_tie, (i + 1) * (score >= leader) - 1)
                leader = max(leader, score)
        start = stop
    if last_tie > slot:
        contest.ties = 1
        slot = -1
        for i in range(n_gaps):
            if takes_lead(contest, scores[i], &g.draws):
                slot = i
    else:
        skip(&g.draws, n_leaders)
        contest.leader = leader
    candidate.slot = slot
    return slot >= 0


cdef inline double score_subset(Growth* g, const Mixture* mixture, uint64_t levels) noexcept nogil:
    cdef Py_ssize_t k
    cdef double left = 0, left_squares = 0, right_squares = 0, total
    cdef const double* by_level
    cdef uint64_t rest
    for k in range(g.n_classes):
        if g.class_totals[k] > 0:
            by_level = g.level_table + k * MAX_LEVELS
            total = 0
            rest = levels
            while rest:
                total += by_level[trailing_zeros(rest)]
                rest &= rest - 1
            left += total
            left_squares += total * total
            right_squares += (g.class_totals[k] - total) * (g.class_totals[k] - total)
    if left <= 1e-8 or mixture.weight - left <= 1e-5:
        return -INFINITY
    return left_squares / left + right_squares / (mixture.weight - left)


cdef inline void offer_subset(Candidate* candidate, double score, uint64_t levels) noexcept nogil:
    if score > candidate.score:
        candidate.score = score
        candidate.left_levels = levels


cdef inline uint64_t random_subset(Growth* g, Py_ssize_t n_levels) noexcept nogil:
    cdef uint64_t levels = 0
    cdef Py_ssize_t level
    if not g.follows_r:
        return own_word(&g.draws) >> (64 - n_levels)
    cdef Stream* stream = g.draws.stream
    cdef const uint32_t* words = &stream.words[0] + stream.position
    # A level goes left if its uniform exceeds 1/2.
    if stream.position + n_levels <= BLOCK_WORDS:
        for level in range(n_levels):
            levels |= <uint64_t>(words[level] > 0x80000000U) << level
        stream.position += n_levels
    else:
        for level in range(n_levels):
            levels |= <uint64_t>(draw_word(stream) > 0x80000000U) << level
    return levels


cdef inline void try_random_subsets(
    Growth* g, const Mixture* mixture, Candidate* candidate, uint64_t present
) noexcept nogil:
    # Where few levels are present most subsets repeat, and a repeat cannot lead.
    cdef uint64_t[RANDOM_SUBSETS] seen
    cdef uint64_t levels, place
    memset(seen, 0, sizeof(seen))
    for _ in range(RANDOM_SUBSETS):
        levels = random_subset(g, g.n_ranks[candidate.variable])
        place = scramble(levels & present) % RANDOM_SUBSETS
        if seen[place] != levels & present:
            seen[place] = levels & present
            offer_subset(candidate, score_subset(g, mixture, levels & present), levels)


cdef inline void try_levels_by_share(Growth* g, const Mixture* mixture, Candidate* candidate) noexcept nogil:
    """With two classes, the best subset is a cut in the order of the first class's share."""
    cdef const double* first = g.level_table
    cdef const double* second = g.level_table + MAX_LEVELS
    cdef Py_ssize_t i, level, n_levels = g.n_ranks[candidate.variable]
    cdef Keyed[MAX_LEVELS] shares
    for level in range(n_levels):
        shares[level].key = first[level] / (first[level] + second[level]) if first[level] > 0 else 0
        shares[level].item = level
    sort_as_r(shares, n_levels)
    cdef double first_left = 0, second_left = 0, first_right = g.class_totals[0], second_right = g.class_totals[1]
    cdef double left = 0, right = mixture.weight, score, cut = 0
    for i in range(n_levels - 1):
        level = shares[i].item
        first_left += first[level]
        first_right -= first[level]
        second_left += second[level]
        second_right -= second[level]
        left += first[level] + second[level]
        right -= first[level] + second[level]
        if shares[i].key < shares[i + 1].key and left > 1e-5 and right > 1e-5:
            score = (first_left * first_left + second_left * second_left) / left
            score += (first_right * first_right + second_right * second_right) / right
            if score > candidate.score:
                candidate.score = score
                cut = (shares[i].key + shares[i + 1].key) / 2 if g.follows_r else shares[i + 1].key
    candidate.left_levels = 0
    for i in range(n_levels):
        candidate.left_levels |= <uint64_t>(shares[i].key < cut) << shares[i].item


cdef inline void score_factor(Growth* g, const Mixture* mixture, Candidate* candidate) noexcept nogil:
    cdef const int32_t* codes = g.ranks + candidate.variable * g.n_rows
    cdef const Member* members = mixture.members
    cdef Py_ssize_t i, k, n_levels = g.n_ranks[candidate.variable]
    cdef uint64_t present = 0, levels
    cdef int32_t code
    for k in range(g.n_classes):
        memset(g.level_table + k * MAX_LEVELS, 0, n_levels * sizeof(double))
    for i in range(mixture.n_members):
        code = codes[members[i].row]
        g.level_table[members[i].tag * MAX_LEVELS + code] += members[i].amount
        present |= <uint64_t>1 << code
    candidate.score = -INFINITY
    candidate.is_ordered = False
    if present & (present - 1) == 0:
        return
    if n_levels <= MOST_ENUMERATED_LEVELS:
        # The subsets of the levels present, in increasing order; the last declared level always goes right.
        present &= (<uint64_t>1 << (n_levels - 1)) - 1
        levels = (0 - present) & present
        while levels:
            offer_subset(candidate, score_subset(g, mixture, levels), levels)
            levels = (levels - present) & present
    elif g.n_classes == 2:
        try_levels_by_share(g, mixture, candidate)
    else:
        try_random_subsets(g, mixture, candidate, present)


cdef inline Py_ssize_t divide_by_best(Growth* g, const Mixture* mixture, Py_ssize_t node) noexcept nogil:
    cdef Candidate* best = g.best
    cdef Member* members = mixture.members
    cdef const int32_t* codes = g.ranks + best.variable * g.n_rows
    cdef Py_ssize_t i, lower, upper, m = mixture.n_members
    if g.is_factor[best.variable]:
        g.nodes[node].split.levels = best.left_levels
        best.slot = 0
        for i in range(m):
            best.places[i] = (~best.left_levels >> codes[members[i].row]) & 1
        return divide_members(g, members, m, best)
    if not (best.is_ordered or g.has_unit_weights):
        order_members(g, mixture, best, True)
    if best.is_ordered:
        memcpy(members, best.ordered, m * sizeof(Member))
        lower, upper = best.slot, best.slot + 1
    else:
        find_gap(best, m, &lower, &upper)
    cut_between(g, node, members[lower], members[upper])
    return upper if best.is_ordered else divide_members(g, members, m, best)


cdef inline double no_score() noexcept nogil:
    return -1e25


cdef inline double tolerance_near(const Mixture* mixture, double leader) noexcept nogil:
    """Scores near the leader that differ by more compare as R's do.

    R's sum(R^2) is off by under 16 W^3 2^-53. It is divided by sum(R), which is at least 1 and half the split's gain.
    """
    cdef double weight = mixture.weight, most = 64 * 2.0**-53 * weight * weight * weight
    return most / max(1.0, (leader - mixture.squares / weight - most) / 2)


cdef inline void make_leader_exact(Growth* g, Mixture* mixture, Contest* contest) noexcept nogil:
    if contest.leader > no_score() and not (g.best.is_ordered or g.is_factor[g.best.variable]):
        score_in_order(g, mixture, g.best, True)
        contest.leader = g.scores[g.best.slot]


cdef inline bint factor_takes_lead(Growth* g, Mixture* mixture, Contest* contest) noexcept nogil:
    weigh_as_r(g, mixture)
    score_factor(g, mixture, g.trial)
    if not g.has_unit_weights and fabs(g.trial.score - contest.leader) <= tolerance_near(mixture, contest.leader):
        make_leader_exact(g, mixture, contest)
    cdef bint leads = g.trial.score > contest.leader
    contest.leader = max(contest.leader, g.trial.score)
    return leads


cdef inline bint number_takes_lead(Growth* g, Mixture* mixture, Contest* contest) noexcept nogil:
    cdef double tolerance = 0 if g.has_unit_weights or not mixture.n_fields else tolerance_near(mixture, contest.leader)
    cdef bint is_packed = mixture.n_fields and tolerance < 1e-3  # beyond that, some score is mostly in doubt
    cdef Lead lead
    if is_packed:
        score_packed(g, mixture, g.trial)
    if is_packed and tolerance:
        lead = find_lead(g.scores, g.trial.n_slots - 1, contest.leader, tolerance)
        if lead.closest > tolerance:
            skip(&g.draws, lead.n_leaders)
            contest.leader, g.trial.slot = lead.leader, lead.slot
            return lead.slot >= 0
    if tolerance or not is_packed:
        make_leader_exact(g, mixture, contest)
        score_in_order(g, mixture, g.trial, is_packed)
    return gap_takes_lead(g, contest, g.trial)


cdef inline bint split_classification_node(Growth* g, Py_ssize_t node, Py_ssize_t left, bint has_room) except -1 nogil:
    """Returns whether the node now has the children `left` and `left + 1`."""
    cdef Stretch stretch = g.stretches[node]
    g.values[node] = 0
    if not has_room or (node > 0 and stretch.n_members <= g.nodesize):
        return False
    cdef Mixture mixture
    cdef Py_ssize_t turn
    mixture.node, mixture.members, mixture.n_members = node, g.members + stretch.start, stretch.n_members
    if not survey_classes(g, &mixture) and node > 0:
        return False

    cdef Contest contest = new_contest(no_score())
    cdef bint found = False, leads
    for turn in range(g.mtry):
        g.trial.variable = draw_variable(g, turn, mixture.n_members)
        if g.is_factor[g.trial.variable]:
            leads = factor_takes_lead(g, &mixture, &contest)
        else:
            leads = number_takes_lead(g, &mixture, &contest)
        if leads:
            keep_trial(g)
            found = True
    return_variables(g)
    if found:
        g.gains[g.best.variable] += max(contest.leader - mixture.squares / mixture.weight, 0.0)
        add_children(g, node, left, divide_by_best(g, &mixture, node), 0)
    return found


cdef inline void label_leaves(Growth* g, Py_ssize_t n_nodes) noexcept nogil:
    """R labels the leaves only when the tree is complete, and each label costs draws."""
    cdef Py_ssize_t node
    for node in range(n_nodes):
        if g.nodes[node].left == node:
            total_classes(g, node)
            g.values[node] = elect(g.class_totals, g.n_classes, &g.draws)
