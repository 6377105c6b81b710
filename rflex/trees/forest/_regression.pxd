# Splits one node of a regression tree.
#
# R's draws depend on comparisons between rounded gains. Gains are estimated the fast way, from integer sums over the
# distinct rows. Only where two of them are closer than rounding can explain are they computed again in R's order.

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from rflex.trees.forest._draws cimport Contest, new_contest, skip, takes_lead
from rflex.trees.forest._growth cimport (
    MAX_LEVELS,
    Candidate,
    Growth,
    Lead,
    Member,
    Slot,
    Stretch,
    add_children,
    cut_between,
    divide_members,
    draw_variable,
    find_gap,
    find_lead,
    keep_trial,
    midpoint,
    place_members,
    return_variables,
    small_to_double,
    sum_by_place,
    whole_vectors,
)
from rflex.trees.forest._nodes cimport Cell
from rflex.trees.forest._ordering cimport Keyed, sort_as_r
from rflex.numerics.portable cimport out_ptr


cdef struct Search:
    Member* members
    Py_ssize_t n_members
    int32_t* drawn
    Py_ssize_t size  # with duplicates
    double mean
    bint has_r_mean
    # Estimates count y - origin in whole units, in the bits of a word that a count of rows leaves free.
    double origin
    double unit
    uint64_t count_bits
    double tolerance  # gains that differ by more compare as R's do
    double r_tolerance  # the part of it that is for R's own rounding
    double stale_cut  # the cut point of the gap that led last
    int32_t last_variable


cdef inline double r_mean(const Growth* g, Search* search) noexcept nogil:
    """R's running mean over the node's rows in the order drawn."""
    cdef double mean = 0
    cdef Py_ssize_t i
    if not search.has_r_mean:
        for i in range(search.size):
            mean = (i * mean + g.response[search.drawn[i]]) / (i + 1)
        search.mean = mean
        search.has_r_mean = True
    return search.mean


cdef inline bint survey_node(Growth* g, Search* search) noexcept nogil:
    """Find the node's size, mean, unit and tolerance. Returns whether its response varies."""
    cdef const Member* members = search.members
    cdef double total = 0, magnitude = 0, lowest = INFINITY, highest = -INFINITY, y
    cdef Py_ssize_t i, size = 0
    for i in range(search.n_members):
        y = members[i].amount
        size += members[i].tag
        total += members[i].tag * y
        magnitude += members[i].tag * fabs(y)
        lowest = min(lowest, y)
        highest = max(highest, y)
    search.size = size
    search.mean = total / size
    search.origin = min(max(search.mean, lowest), highest)
    search.count_bits = 12  # so that the other bits fit a mantissa
    while size >> search.count_bits:
        search.count_bits += 1
    # Both terms bound sum|y - origin|, which may take half of the range. Here and below, 1e-290 covers underflow.
    cdef double spread = min(size * (highest - lowest), magnitude + fabs(total)) + 1e-290
    search.unit = spread * (<int64_t>1 << search.count_bits) * 2.0**-62
    # R's sum of m terms is off by at most m 2^-53 sum|y|, and a gain by under 32 max|y| times as much. An estimated
    # sum is off by under 2 m units more, and its gain by 4 max|y| times as much. Either of two gains may be off.
    search.r_tolerance = 64 * 2.0**-53 * size * magnitude * max(-lowest, highest) + 1e-290
    search.tolerance = search.r_tolerance + 16 * size * search.unit * max(-lowest, highest)
    return lowest < highest


cdef inline bint is_in_doubt(const Search* search, double distance, double gain) noexcept nogil:
    """Whether R might order two gains otherwise, which lie `distance` apart and do not exceed `gain`.

    In large nodes the units are coarse, and a closer bound pays: a sum is off by at most 3 min(n_left, n_right) units,
    so the root of a gain by 3 sqrt(m) units.
    """
    if distance > search.tolerance:
        return False
    cdef double root_error = 3 * sqrt(search.size) * search.unit
    return not distance > search.r_tolerance + 2 * root_error * (2 * sqrt(gain) + root_error)


cdef inline void place_levels(Growth* g, Search* search, Candidate* candidate) noexcept nogil:
    """Order a factor's levels by their mean response. An absent level has the mean 0."""
    cdef const int32_t* codes = g.ranks + candidate.variable * g.n_rows
    cdef Py_ssize_t n_levels = g.n_ranks[candidate.variable], n_present = 0, i, j
    cdef double* means = candidate.level_means
    cdef int32_t[MAX_LEVELS] counts, present, level_places
    cdef double[MAX_LEVELS] present_means
    cdef int32_t level, smaller
    memset(counts, 0, n_levels * sizeof(int32_t))
    memset(means, 0, n_levels * sizeof(double))
    if g.follows_r:
        for i in range(search.size):
            level = codes[search.drawn[i]]
            means[level] += g.response[search.drawn[i]]
            counts[level] += 1
    else:
        for i in range(search.n_members):
            level = codes[search.members[i].row]
            means[level] += search.members[i].tag * search.members[i].amount
            counts[level] += search.members[i].tag
    for level in range(n_levels):
        present[n_present] = level
        n_present += counts[level] > 0
    for i in range(n_present):
        means[present[i]] /= counts[present[i]]
        present_means[i] = means[present[i]]
    for i in range(n_present):
        smaller = 0
        for j in range(n_present):
            smaller += present_means[j] < present_means[i]
        level_places[present[i]] = smaller
    for i in range(search.n_members):
        candidate.places[i] = level_places[codes[search.members[i].row]]
    candidate.n_slots = n_present


cdef inline void place_candidate(Growth* g, Search* search, Candidate* candidate, Py_ssize_t variable) noexcept nogil:
    candidate.variable = <int32_t>variable
    if g.is_factor[variable]:
        place_levels(g, search, candidate)
    else:
        place_members(g, candidate, search.members, search.n_members, False)


cdef inline double key_of(const Growth* g, const Candidate* candidate, Py_ssize_t row) noexcept nogil:
    if g.is_factor[candidate.variable]:
        return candidate.level_means[g.ranks[candidate.variable * g.n_rows + row]]
    return g.cells[row * g.n_columns + candidate.variable].number


cdef inline double cut_point(Growth* g, Search* search, const Candidate* candidate, bint* parts) noexcept nogil:
    """The middle of the candidate's gap, and whether it does part the two sides."""
    cdef Py_ssize_t below, above
    find_gap(candidate, search.n_members, &below, &above)
    cdef double lower = key_of(g, candidate, search.members[below].row)
    cdef double upper = key_of(g, candidate, search.members[above].row)
    cdef double cut = midpoint(g, lower, upper)
    parts[0] = lower <= cut < upper
    return cut


cdef inline void pack_deviations(Growth* g, Search* search) noexcept nogil:
    """One word for each member: its sum of y - mean in whole units, above its count.

    It is the running total that is rounded, so that the errors cancel over the node.
    """
    cdef const Member* members = search.members
    cdef uint64_t* packed = g.packed_members
    cdef uint64_t count_bits = search.count_bits
    cdef double mean = search.origin, scale = 1 / search.unit, total = 0
    cdef int64_t units, before = 0
    cdef Py_ssize_t i
    for i in range(search.n_members):
        total += members[i].tag * (members[i].amount - mean)
        units = <int64_t>(total * scale)
        packed[i] = (<uint64_t>(units - before) << count_bits) + members[i].tag
        before = units


cdef inline void gains_of_sums(const Search* search, const uint64_t* sums, Py_ssize_t n, out_ptr gains) noexcept nogil:
    """m D^2 / (n_left n_right), for the left sums D of y - mean; -inf after an empty slot and after the last row."""
    cdef Py_ssize_t i
    cdef uint64_t count_bits = search.count_bits, mask = (<uint64_t>1 << count_bits) - 1, sign = <uint64_t>1 << 63
    cdef double size = search.size, unit = search.unit, zero = small_to_double(sign >> count_bits), gain, left, total
    for i in range(n):
        left = small_to_double(sums[i + 1] & mask)
        total = (small_to_double((sums[i + 1] ^ sign) >> count_bits) - zero) * unit
        gain = size * total * total / (left * (size - left))
        gains[i] = gain if (sums[i + 1] != sums[i]) & (left < size) else -INFINITY


cdef inline void lead_by_highest(Growth* g, Candidate* candidate, uint64_t count_bits) noexcept nogil:
    """Without R's draws, only the best gap matters. Positive doubles compare as integers do, which vectorises, and
    their last bits can carry the slot.
    """
    cdef int64_t mask = (<int64_t>1 << count_bits) - 1, highest = 0, i
    cdef Cell gain
    for i in range(whole_vectors(candidate.n_slots)):
        gain.number = g.scores[i]
        highest = max(highest, (<int64_t>gain.levels | mask) - i)
    candidate.slot = mask - (highest & mask) if highest > mask else -1
    candidate.score = g.scores[max(candidate.slot, 0)]


cdef inline bint lead_by_estimates(Growth* g, Search* search, Candidate* candidate) noexcept nogil:
    """Find the best gap, or the slot -1 if there is none. Returns False, with no draw made, if R's rounding matters."""
    cdef Lead lead = find_lead(g.scores, candidate.n_slots - 1, 0, search.tolerance)
    if is_in_doubt(search, lead.closest, lead.leader):
        return False
    skip(&g.draws, lead.n_leaders)
    candidate.slot = lead.slot
    candidate.score = lead.leader
    candidate.is_exact = False
    return True


cdef inline void sort_drawn(Growth* g, Search* search, const Candidate* candidate) noexcept nogil:
    """Put the positions of the node's drawn rows into `keyed`, in R's order of the candidate's places."""
    cdef Keyed* keyed = g.keyed
    cdef Py_ssize_t i
    for i in range(search.n_members):
        g.by_row[search.members[i].row] = candidate.places[i]
    for i in range(search.size):
        keyed[i].key = g.by_row[search.drawn[i]]
        keyed[i].item = i
    sort_as_r(keyed, search.size)


cdef inline const double* order_responses(Growth* g, Search* search, const Candidate* candidate) noexcept nogil:
    """The node's responses in R's order. `offsets[slot + 1]` becomes the number of rows up to the end of each slot."""
    cdef const Member* members = search.members
    cdef const int32_t* places = candidate.places
    cdef int32_t* offsets = g.offsets
    cdef Slot* slots = g.slots
    cdef double* ordered = g.columns[0]
    cdef Py_ssize_t i, k, count, total = 0
    cdef Slot slot
    cdef bint order_matters = False
    for i in range(search.n_members):
        slot = slots[places[i]]
        order_matters |= (slot.count > 0) & (slot.total != members[i].amount)
        slots[places[i]] = Slot(members[i].amount, slot.count + members[i].tag)
    offsets[0] = 0
    for i in range(candidate.n_slots):
        slot = slots[i]
        slots[i] = Slot(0, 0)
        count = <Py_ssize_t>slot.count
        # Few rows are drawn more than four times, and later slots overwrite what is too much.
        for k in range(4):
            ordered[total + k] = slot.total
        for k in range(4, count):
            ordered[total + k] = slot.total
        total += count
        offsets[i + 1] = <int32_t>total
    if order_matters:
        sort_drawn(g, search, candidate)
        for i in range(search.size):
            ordered[i] = g.response[search.drawn[g.keyed[i].item]]
    return ordered


cdef inline double r_gain(double left, double right, Py_ssize_t n_left, Py_ssize_t size, double total) noexcept nogil:
    return (left * left / n_left + right * right / (size - n_left)) - total * total / size


cdef inline void make_exact(Growth* g, Search* search, Candidate* candidate) noexcept nogil:
    """Give the candidate's score R's last bits."""
    if candidate.is_exact:
        return
    cdef double total = search.size * r_mean(g, search), left = 0, right = total
    cdef const double* ordered = order_responses(g, search, candidate)
    cdef Py_ssize_t i, n_left = g.offsets[candidate.slot + 1]
    for i in range(n_left):
        left += ordered[i]
        right -= ordered[i]
    candidate.score = r_gain(left, right, n_left, search.size, total)
    candidate.is_exact = True


cdef inline void lead_as_r(Growth* g, Search* search, Candidate* candidate) noexcept nogil:
    """Hold the contest among a variable's gaps with R's own gains."""
    cdef double total = search.size * r_mean(g, search), left = 0, right = total
    cdef const double* ordered = order_responses(g, search, candidate)
    cdef Contest contest = new_contest(0.0)
    cdef Py_ssize_t slot, i, n_left
    cdef bint parts
    candidate.slot = -1
    for slot in range(candidate.n_slots):
        n_left = g.offsets[slot + 1]
        if g.offsets[slot] < n_left < search.size:
            for i in range(g.offsets[slot], n_left):
                left += ordered[i]
                right -= ordered[i]
            if takes_lead(&contest, r_gain(left, right, n_left, search.size, total), &g.draws):
                candidate.slot = slot
    candidate.score = contest.leader
    candidate.is_exact = True
    if candidate.score == 0 and candidate.slot >= 0:
        search.stale_cut = cut_point(g, search, candidate, &parts)


cdef inline bint varies(const Candidate* candidate, Py_ssize_t m) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, m):
        if candidate.places[i] != candidate.places[0]:
            return True
    return False


cdef inline bint choose_split(Growth* g, Search* search, bint response_varies, double* cut) except -1 nogil:
    """Try `mtry` variables, and leave the winner, if there is one, in `g.best`."""
    cdef Contest contest = new_contest(0.0)
    cdef Py_ssize_t turn
    cdef bint found = False
    cdef double score
    pack_deviations(g, search)
    for turn in range(g.mtry):
        search.last_variable = draw_variable(g, turn, search.n_members)
        place_candidate(g, search, g.trial, search.last_variable)
        if response_varies:
            gains_of_sums(search, g.packed_sums, sum_by_place(g, g.trial, search.n_members), g.scores)
        if not g.follows_r:
            lead_by_highest(g, g.trial, search.count_bits)
        if not g.follows_r or (response_varies and lead_by_estimates(g, search, g.trial)):
            if g.trial.slot < 0:
                continue
        elif varies(g.trial, search.n_members):
            lead_as_r(g, search, g.trial)
        else:
            continue
        score = g.trial.score
        if g.follows_r and found and is_in_doubt(search, fabs(score - contest.leader), max(score, contest.leader)):
            make_exact(g, search, g.trial)
            make_exact(g, search, g.best)
            contest.leader = g.best.score
        if takes_lead(&contest, g.trial.score, &g.draws):
            keep_trial(g)
            found = True
            # A variable none of whose gaps led can still win a tie at 0. R then cuts it at another one's cut point.
            cut[0] = search.stale_cut
    return_variables(g)
    return found


cdef inline uint64_t levels_below(const Growth* g, const Candidate* candidate, double cut) noexcept nogil:
    cdef uint64_t levels = 0
    cdef Py_ssize_t level
    cdef double mean
    for level in range(g.n_ranks[candidate.variable]):
        mean = candidate.level_means[level]
        # R stores the levels strictly below the cut point, although it sends the rows at the cut point left.
        levels |= <uint64_t>(mean < cut if g.follows_r else mean <= cut) << level
    return levels


cdef inline Py_ssize_t divide_drawn(Growth* g, Search* search, const Candidate* candidate) noexcept nogil:
    cdef int32_t* drawn = search.drawn
    cdef int32_t* right = g.offsets
    cdef uint8_t* goes_left = <uint8_t*>g.by_row
    cdef const Member* members = search.members
    cdef const int32_t* places = candidate.places
    cdef Py_ssize_t i, n_left = 0, slot = candidate.slot, size = search.size
    cdef int32_t row
    for i in range(search.n_members):
        goes_left[members[i].row] = places[i] <= slot
    for i in range(size):
        row = drawn[i]
        drawn[n_left] = row
        right[i - n_left] = row
        n_left += goes_left[row]
    for i in range(size - n_left):
        drawn[n_left + i] = right[i]
    return n_left


cdef inline void force_children(
    Growth* g, Search* search, Py_ssize_t node, Py_ssize_t left, bint all_go_left
) noexcept nogil:
    """R's children of a split that has all rows on one side. The child of one row gets no members."""
    cdef Py_ssize_t i, n_members = 0, size = search.size
    cdef int32_t last_row = search.drawn[size - 1], foreign_row
    if not all_go_left:
        # R takes a position in its sorted list for a position in the sample, and so brings in an unrelated row.
        place_candidate(g, search, g.trial, search.last_variable)
        sort_drawn(g, search, g.trial)
        foreign_row = g.sample[g.stretches[node].drawn_start + g.keyed[0].item]
        for i in range(size - 1, 0, -1):
            search.drawn[i] = search.drawn[i - 1]
        search.drawn[0] = foreign_row
    for i in range(search.n_members):
        search.members[n_members] = search.members[i]
        search.members[n_members].tag -= search.members[i].row == last_row
        n_members += search.members[n_members].tag > 0
    g.stretches[node].n_members = <int32_t>n_members
    if all_go_left:
        add_children(g, node, left, n_members, size - 1)
    else:
        add_children(g, node, left, 0, 1)


cdef inline void split_at(Growth* g, Search* search, Py_ssize_t node, Py_ssize_t left, double cut) noexcept nogil:
    """Split by `g.best`: at its gap, or at `cut` if none of its gaps led."""
    cdef Candidate* best = g.best
    cdef Py_ssize_t i, lower, upper, drawn_left = 0
    g.gains[best.variable] += best.score
    cdef bint parts = best.score > 0
    # R needs the cut point at once only if rounding it can move rows.
    if parts and not g.is_factor[best.variable] and (g.midpoints_part or not g.follows_r):
        find_gap(best, search.n_members, &lower, &upper)
        cut_between(g, node, search.members[lower], search.members[upper])
    else:
        if parts:
            cut = cut_point(g, search, best, &parts)
        if g.is_factor[best.variable]:
            g.nodes[node].split.levels = levels_below(g, best, cut)
        else:
            g.nodes[node].split.number = cut
    if not parts:
        best.slot = 0
        for i in range(search.n_members):
            best.places[i] = key_of(g, best, search.members[i].row) > cut
    if g.follows_r:
        drawn_left = divide_drawn(g, search, best)
        if drawn_left == 0 or drawn_left == search.size:
            force_children(g, search, node, left, drawn_left > 0)
            return
    add_children(g, node, left, divide_members(g, search.members, search.n_members, best), drawn_left)


cdef inline bint is_short_decimal(const Growth* g, double mean) noexcept nogil:
    cdef double digits = fabs(mean + g.centre) * g.decimal_scale + 1e-3
    return digits - <int64_t>digits < 2e-3


cdef inline bint split_regression_node(Growth* g, Py_ssize_t node, Py_ssize_t left, bint has_room) except -1 nogil:
    """Set the node's value. Returns whether it now has the children `left` and `left + 1`."""
    cdef Stretch stretch = g.stretches[node]
    cdef Search search
    search.members = g.members + stretch.start
    search.n_members = stretch.n_members
    search.drawn = g.drawn + stretch.drawn_start
    search.size = stretch.n_drawn
    search.has_r_mean = False
    search.stale_cut = 0
    cdef bint response_varies = False, is_split = False
    cdef double cut = 0
    if not g.follows_r or (has_room and (node == 0 or search.size > g.nodesize)):
        if search.n_members > 0:
            response_varies = survey_node(g, &search)
        if search.n_members <= 1:
            skip(&g.draws, g.mtry)
        elif has_room and (node == 0 or search.size > g.nodesize) and (response_varies or g.follows_r):
            is_split = choose_split(g, &search, response_varies, &cut)
    # An inner node's last bits show only where its mean lies halfway between two printed values.
    if g.follows_r and (not is_split or is_short_decimal(g, search.mean)):
        r_mean(g, &search)
    g.values[node] = search.mean
    if is_split:
        split_at(g, &search, node, left, cut)
    return is_split
