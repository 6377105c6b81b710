# Scores the levels of a factor that has too many for subsets, so that a tree can split it as a number (Wright and
# König 2019). Each tree scores them on its own sample: scores from all rows would leak into the out-of-bag error.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memset

from rflex.numerics._runtime cimport count_work
from rflex.numerics._sort cimport order_doubles
from rflex.trees.forest._draws cimport uniform
from rflex.trees.forest._growth cimport Growth, Member
from rflex.trees.forest._ordering cimport find_positions


cdef enum:
    MOST_POWER_STEPS = 50


cdef struct Scorer:
    const int64_t* starts  # where each column's levels begin among a tree's scores; most columns have none
    const int32_t* codes  # column by column
    # Scratch, by level.
    double* weights
    double* sorted_scores
    int32_t* order
    int32_t* ranks


cdef inline double average_by_level(
    Growth* g, Scorer* scorer, const int32_t* codes, Py_ssize_t n_levels, const double* class_values, double* scores
) noexcept nogil:
    """Each level's mean of the response, or of its classes' values. An absent level gets the overall mean, returned."""
    cdef double total = 0, total_weight = 0, weight
    cdef Py_ssize_t i
    cdef Member member
    memset(scores, 0, n_levels * sizeof(double))
    memset(scorer.weights, 0, n_levels * sizeof(double))
    for i in range(g.stretches[0].n_members):
        member = g.members[i]
        weight = member.amount if g.n_classes else member.tag
        scores[codes[member.row]] += weight * (class_values[member.tag] if g.n_classes else member.amount)
        scorer.weights[codes[member.row]] += weight
    for i in range(n_levels):
        total += scores[i]
        total_weight += scorer.weights[i]
    for i in range(n_levels):
        scores[i] = g.centre + (scores[i] / scorer.weights[i] if scorer.weights[i] > 0 else total / total_weight)
    return g.centre + total / total_weight


cdef inline int find_principal_axis(
    Growth* g, Scorer* scorer, const int32_t* codes, Py_ssize_t n_levels, double* axis, double* scores
) except -1 nogil:
    """The first eigenvector of the weighted covariance of the levels' class shares, by the power method.

    It converges slowly only where a second axis spreads the levels about as well, and then a mixture serves.
    """
    cdef double* product = g.class_right
    cdef double mean, length, before = 0
    cdef Py_ssize_t i, k, m = g.stretches[0].n_members
    for k in range(g.n_classes):
        axis[k] = (uniform(&g.draws) - 0.5) / g.n_classes
    for _ in range(MOST_POWER_STEPS):
        mean = average_by_level(g, scorer, codes, n_levels, axis, scores)
        memset(product, 0, g.n_classes * sizeof(double))
        for i in range(m):
            product[g.members[i].tag] += g.members[i].amount * (scores[codes[g.members[i].row]] - mean)
        length = 0
        for k in range(g.n_classes):
            length += product[k] * product[k]
        length = sqrt(length)
        if length <= before * (1 + 1e-5):
            break
        for k in range(g.n_classes):
            axis[k] = product[k] / length
        before = length
        count_work(&g.work, 4 * (m + n_levels))
    return 0


cdef inline int rank_by_scores(
    Growth* g, Scorer* scorer, Py_ssize_t column, Py_ssize_t n_levels, const double* scores
) except -1 nogil:
    """Renew all that the grower reads of the column's order. Only the ranks of the sample's rows matter."""
    cdef const int32_t* codes = scorer.codes + column * g.n_rows
    cdef int32_t* ranks = g.ranks + column * g.n_rows
    cdef Py_ssize_t i, level, n_ranks = 0
    cdef double last = 0
    order_doubles(scores, n_levels, scorer.order, scorer.sorted_scores)
    for i in range(n_levels):
        level = scorer.order[i]
        if scorer.weights[level] > 0 and (n_ranks == 0 or scorer.sorted_scores[i] != last):
            last = scorer.sorted_scores[i]
            n_ranks += 1
        scorer.ranks[level] = <int32_t>max(n_ranks - 1, 0)
    g.n_ranks[column] = <int32_t>n_ranks
    for i in range(g.n_rows):
        ranks[i] = scorer.ranks[codes[i]]
    if g.positions[column] != ranks:
        find_positions(ranks, g.n_rows, g.keyed, g.positions[column])
    return 0


cdef inline int score_levels(Growth* g, Scorer* scorer, double* tree_scores) except -1 nogil:
    """By mean response; by the second of two classes' share; or by the first principal component of more shares."""
    cdef double* class_values = g.class_left
    cdef Py_ssize_t column, n_levels
    cdef const int32_t* codes
    cdef double* scores
    for column in range(g.n_columns):
        n_levels = scorer.starts[column + 1] - scorer.starts[column]
        if n_levels:
            codes, scores = scorer.codes + column * g.n_rows, tree_scores + scorer.starts[column]
            if g.n_classes == 2:
                class_values[0], class_values[1] = 0, 1
            elif g.n_classes:
                find_principal_axis(g, scorer, codes, n_levels, class_values, scores)
            average_by_level(g, scorer, codes, n_levels, class_values, scores)
            rank_by_scores(g, scorer, column, n_levels, scores)
            count_work(&g.work, 8 * (g.n_rows + n_levels))
    return 0
