# The state of a growing tree, and the steps that regression and classification share.

from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint64_t

from rflex.trees.forest._draws cimport Draws, index_among
from rflex.trees.forest._nodes cimport Cell, Node
from rflex.trees.forest._ordering cimport LANES, Bitmap, Keyed, find_places
from rflex.numerics._runtime cimport count_work


cdef enum:
    MAX_LEVELS = 53
    SPARSE_NODE = 16  # with fewer rows than one in so many, a node uses one rank in each cache line of a column


cdef struct Member:
    # A distinct row of the sample.
    int32_t row
    int32_t tag  # regression: the times that it was drawn; classification: its class
    double amount  # regression: its response; classification: its weight


cdef struct Stretch:
    # A node's part of `members`, and in R's regression of `drawn`.
    int32_t start
    int32_t n_members
    int32_t drawn_start
    int32_t n_drawn


cdef struct Slot:
    double total
    double count


cdef struct Candidate:
    # A variable that is tried at a node. Members whose place is at most `slot` go left.
    int32_t variable
    int32_t* places
    Py_ssize_t n_slots
    Py_ssize_t slot
    double score
    bint is_exact  # whether a regression score has R's last bits
    double* level_means  # of a factor in regression
    uint64_t left_levels  # of a factor in classification
    Member* ordered  # the members by place, where classification has ordered them
    bint is_ordered


cdef struct Lead:
    # What a variable's estimated scores would do in a contest.
    double leader
    Py_ssize_t slot  # of the last to take the lead, or -1
    Py_ssize_t n_leaders
    double closest  # that any came to the leader before it


cdef struct Keys:
    # A copy of the ranks, in few bytes so that it stays in cache.
    const uint8_t* bytes  # NULL without such a copy
    Py_ssize_t width


cdef struct Growth:
    Py_ssize_t n_rows
    Py_ssize_t n_columns
    Py_ssize_t n_classes  # 0 in regression
    Cell* cells  # row by row
    int32_t* ranks  # column by column, from 0, equal for equal values; a factor's codes
    int32_t* n_ranks
    int32_t** positions  # for each column, the rows' positions in sorted order
    Keys row_keys  # row by row
    Keys column_keys  # right for the columns whose keys fit its width
    bint midpoints_part  # whether the midpoint of any two values of a column lies below the upper one
    const uint8_t* is_factor
    const double* response  # centred, or the classes
    const double* class_weights
    bint has_unit_weights
    bint has_nearly_unit_weights  # but for their last bits
    double decimal_scale  # turns a response into 11 digits before the point
    double centre
    Py_ssize_t mtry
    Py_ssize_t nodesize
    Py_ssize_t max_nodes

    Draws draws
    bint follows_r
    int32_t* sample  # in the order drawn
    Py_ssize_t sample_size
    int32_t* times_drawn
    Member* members
    int32_t* drawn  # the sample, divided among the nodes
    Node* nodes
    double* values
    Stretch* stretches
    int32_t* pending
    int32_t* unsettled  # the nodes that wait for their cut points
    Py_ssize_t n_unsettled
    double* gains  # by variable
    Py_ssize_t work  # for noticing Ctrl-C
    Py_ssize_t level_work  # the most that a factor adds to the work on one candidate

    # Scratch for one node.
    Candidate* trial
    Candidate* best
    int32_t* variable_pool
    int32_t* pool_holes
    int32_t* node_ranks
    int32_t* by_row
    int32_t* offsets
    Member* spare_members
    Keyed* keyed
    Bitmap bitmap
    Slot* slots  # zero between uses
    uint64_t* packed_slots  # zero between uses
    uint64_t* packed_members
    uint64_t* packed_sums
    double* columns[4]
    double* scores
    double* class_totals
    double* class_left
    double* class_right
    double* level_table
    int64_t* class_counts
    int32_t* class_shifts


cdef inline Py_ssize_t whole_vectors(Py_ssize_t n) noexcept nogil:
    return (n + 7) & ~<Py_ssize_t>7


cdef inline int32_t draw_variable(Growth* g, Py_ssize_t turn, Py_ssize_t n_members) except -1 nogil:
    count_work(&g.work, 4 * (n_members + g.level_work))
    cdef Py_ssize_t n_left = g.n_columns - turn
    cdef int32_t hole = index_among(&g.draws, n_left), variable = g.variable_pool[hole]
    g.variable_pool[hole] = g.variable_pool[n_left - 1]
    g.pool_holes[turn] = hole
    return variable


cdef inline void return_variables(Growth* g) noexcept nogil:
    cdef Py_ssize_t turn
    for turn in range(g.mtry):
        g.variable_pool[g.pool_holes[turn]] = g.pool_holes[turn]


cdef inline void keep_trial(Growth* g) noexcept nogil:
    g.best, g.trial = g.trial, g.best


cdef inline void fetch_keys(
    Keys keys, Py_ssize_t first, Py_ssize_t stride, const Member* members, Py_ssize_t m, int32_t* fetched
) noexcept nogil:
    cdef const uint8_t* start = keys.bytes + first * keys.width
    cdef Py_ssize_t i
    if keys.width == 1:
        for i in range(m):
            fetched[i] = start[members[i].row * stride]
    elif keys.width == 2:
        for i in range(m):
            fetched[i] = (<const uint16_t*>start)[members[i].row * stride]
    else:
        for i in range(m):
            fetched[i] = (<const int32_t*>start)[members[i].row * stride]


cdef inline void place_members(
    Growth* g, Candidate* candidate, const Member* members, Py_ssize_t m, bint by_position
) noexcept nogil:
    """Order the members by a numeric variable: by rank, or by position so that none tie."""
    cdef Py_ssize_t variable = candidate.variable, first = 0, stride = 1
    cdef Py_ssize_t n_ranks = g.n_rows if by_position else g.n_ranks[variable]
    cdef Keys keys = Keys(<const uint8_t*>(g.positions[variable] if by_position else g.ranks + variable * g.n_rows), 4)
    if n_ranks == g.n_ranks[variable]:
        if g.row_keys.bytes != NULL and SPARSE_NODE * m < g.n_rows:
            keys, first, stride = g.row_keys, variable, g.n_columns
        elif g.column_keys.bytes != NULL and n_ranks <= 1 << 8 * g.column_keys.width:
            keys, first = g.column_keys, variable * g.n_rows
    fetch_keys(keys, first, stride, members, m, g.node_ranks)
    candidate.n_slots = find_places(g.node_ranks, m, n_ranks, candidate.places, &g.bitmap)


cdef inline Py_ssize_t sum_by_place(Growth* g, const Candidate* candidate, Py_ssize_t m) noexcept nogil:
    """Make `packed_sums[slot + 1]` the sum of `packed_members` up to each slot. Returns how many slots it filled."""
    cdef uint64_t* slots = g.packed_slots
    cdef uint64_t* sums = g.packed_sums
    cdef const uint64_t* packed = g.packed_members
    cdef const int32_t* places = candidate.places
    cdef Py_ssize_t i, block, n_slots = whole_vectors(candidate.n_slots)
    cdef uint64_t total = 0
    for i in range(m):
        slots[places[i]] += packed[i]
    for block in range(n_slots >> 3):
        for i in range(8):
            total += slots[8 * block + i]
            sums[8 * block + i + 1] = total
        for i in range(8):
            slots[8 * block + i] = 0
    return n_slots


cdef inline double small_to_double(uint64_t count) noexcept nogil:
    """A conversion that vectorises on every processor: below 2^52, a count is the mantissa of 2^52 + count."""
    cdef Cell cell
    cell.levels = count | 0x4330000000000000ULL
    return cell.number - 4503599627370496.0


cdef inline bint reaches(const double* scores, double level) noexcept nogil:
    """Whether any of the next LANES scores is at least `level`."""
    cdef Py_ssize_t lane
    cdef int64_t found = 0
    for lane in range(LANES):
        found += scores[lane] >= level
    return found != 0


cdef inline Lead find_lead(const double* scores, Py_ssize_t n_gaps, double leader, double tolerance) noexcept nogil:
    cdef Py_ssize_t start = 0, stop, i, n_leaders = 0, slot = -1
    cdef double closest = INFINITY, score
    cdef bint leads
    while start < n_gaps:
        stop = min(start + LANES, n_gaps)
        if stop == n_gaps or reaches(scores + start, leader - tolerance):
            for i in range(start, stop):
                score = scores[i]
                leads = score > leader
                closest = min(closest, fabs(score - leader))
                n_leaders += leads
                slot = max(slot, (i + 1) * leads - 1)
                leader = max(leader, score)
        start = stop
    return Lead(leader, slot, n_leaders, closest)


cdef inline void find_gap(
    const Candidate* candidate, Py_ssize_t m, Py_ssize_t* lower, Py_ssize_t* upper
) noexcept nogil:
    """A member on each side of the gap after the candidate's slot."""
    cdef const int32_t* places = candidate.places
    cdef uint64_t below = ~<uint64_t>0, above = ~<uint64_t>0, key
    cdef uint64_t gap = <uint64_t>(candidate.slot + 1) << 32
    cdef Py_ssize_t i
    for i in range(m):
        # Unsigned distances from the gap wrap round on the wrong side of it.
        key = ((<uint64_t>places[i] << 32) | <uint64_t>i) - gap
        above = min(above, key)
        below = min(below, ~key)
    lower[0] = <Py_ssize_t>(~below & 0xffffffffU)
    upper[0] = <Py_ssize_t>(above & 0xffffffffU)


cdef inline double midpoint(Growth* g, double lower, double upper) noexcept nogil:
    cdef double cut = (lower + upper) / 2
    # Between neighbouring doubles, or by overflow, it can fail to part them. R uses it all the same.
    return cut if g.follows_r or lower <= cut < upper else lower


cdef inline void cut_between(Growth* g, Py_ssize_t node, Member lower, Member upper) noexcept nogil:
    """Note the rows until `settle_cuts`. Fetching their two values now would stall on two cache misses."""
    g.nodes[node].split.levels = (<uint64_t>lower.row << 32) | <uint64_t>upper.row
    g.unsettled[g.n_unsettled] = <int32_t>node
    g.n_unsettled += 1


cdef inline void settle_cuts(Growth* g) noexcept nogil:
    cdef Py_ssize_t i
    cdef Node* node
    cdef const Cell* column
    for i in range(g.n_unsettled):
        node = g.nodes + g.unsettled[i]
        column = g.cells + node.variable
        node.split.number = midpoint(
            g,
            column[(node.split.levels >> 32) * g.n_columns].number,
            column[(node.split.levels & 0xffffffffU) * g.n_columns].number,
        )


cdef inline Py_ssize_t divide_members(
    Growth* g, Member* members, Py_ssize_t m, const Candidate* candidate
) noexcept nogil:
    """A stable partition. Returns the size of the left side."""
    cdef Member* right = g.spare_members
    cdef const int32_t* places = candidate.places
    cdef Py_ssize_t i, n_left = 0, slot = candidate.slot
    cdef Member member
    for i in range(m):
        member = members[i]
        members[n_left] = member
        right[i - n_left] = member
        n_left += places[i] <= slot
    for i in range(m - n_left):
        members[n_left + i] = right[i]
    return n_left


cdef inline void add_children(
    Growth* g, Py_ssize_t node, Py_ssize_t left, Py_ssize_t members_left, Py_ssize_t drawn_left
) noexcept nogil:
    cdef Stretch parent = g.stretches[node]
    cdef Stretch* children = g.stretches + left
    g.nodes[node].left = <int32_t>left
    g.nodes[node].variable = g.best.variable
    children[0] = parent
    children[0].n_members = <int32_t>members_left
    children[0].n_drawn = <int32_t>drawn_left
    children[1].start = <int32_t>(parent.start + members_left)
    children[1].n_members = <int32_t>(parent.n_members - members_left)
    children[1].drawn_start = <int32_t>(parent.drawn_start + drawn_left)
    children[1].n_drawn = <int32_t>(parent.n_drawn - drawn_left)
