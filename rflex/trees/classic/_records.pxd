# The records that the kernels of `tree` share.

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t

from rflex.numerics._elementary cimport log

cdef enum:
    MOST_LEVELS = 32
    STAYS = 0
    RIGHT = 2  # and the left is 1


cdef struct Node:  # NODE of nodes.py, which explains the fields
    double weight
    double deviance
    double value
    double cut
    int32_t number
    int32_t parent
    int32_t right
    int32_t depth
    int32_t predictor
    uint32_t left_levels
    uint32_t right_levels
    uint32_t padding


cdef struct Data:
    Py_ssize_t n_classes  # 0 in regression
    const double* y  # less its origin, if that would swamp the sums of squares
    const int32_t* classes
    const double* weights
    bint has_unit_weights
    bint has_whole_weights  # sums of them are then exact in any order
    bint is_gini
    double mincut
    const double* phi_table  # φ at the whole numbers, or NULL
    # Each row's weight, shifted into its class's lane of one word; NULL if they do not fit.
    const uint64_t* packed
    int lane_bits
    Py_ssize_t packed_rows  # how many of them may be added up


cdef struct Summary:  # of the rows of one node
    Py_ssize_t start
    Py_ssize_t size
    double weight
    double mean
    double deviance
    double total  # of w y
    double squares  # and of w y y
    double* sums  # the weight of each class
    double* logs  # and the logarithm of its share


cdef struct Offer:  # the best split on one predictor. A score is the deviance that would remain.
    double score
    double runner_up
    double lower
    double upper
    uint32_t left_levels
    uint32_t right_levels


cdef inline double phi(const Data* data, double t) noexcept nogil:
    """t ln t"""
    if data.phi_table != NULL:
        return data.phi_table[<Py_ssize_t>t]
    return t * log(t) if t > 0 else 0


cdef inline double class_score(
    const Data* data, const double* left, const double* right, double left_weight, double right_weight
) noexcept nogil:
    """The deviance of two sides, in R's order of operations."""
    cdef const double* table = data.phi_table
    cdef Py_ssize_t k
    cdef double score = phi(data, left_weight) + phi(data, right_weight)
    if table != NULL:  # apart, since a loop that may call log keeps nothing in registers
        for k in range(data.n_classes):
            score -= table[<Py_ssize_t>left[k]] + table[<Py_ssize_t>right[k]]
        return 2 * score
    for k in range(data.n_classes):
        score -= phi(data, left[k]) + phi(data, right[k])
    return 2 * score


cdef inline double mean_score(
    double squares, double total, double left_total, double left_weight, double right_weight
) noexcept nogil:
    """The sum of squares about the means of two sides. It is not centred, since R's rounding decides near-ties."""
    cdef double right_total = total - left_total
    return (squares - left_total * left_total / left_weight) - right_total * right_total / right_weight


cdef inline double purity(const Data* data, const double* sums, double weight) noexcept nogil:
    cdef double share, total = 0
    cdef Py_ssize_t k
    for k in range(data.n_classes):
        share = sums[k] / weight
        total += share * share
    return total


cdef inline double own_deviance(const Data* data, const Summary* node, int32_t row) noexcept nogil:
    """A row's term of its node's deviance."""
    if data.n_classes:
        return -2 * data.weights[row] * node.logs[data.classes[row]]
    return data.weights[row] * (data.y[row] - node.mean) * (data.y[row] - node.mean)


cdef inline uint8_t side_of(const Node* node, double value) noexcept nogil:
    """Levels count from 1."""
    cdef int level
    if not node.left_levels:
        return (value < node.cut) + RIGHT * (value >= node.cut)
    if not 1 <= value <= MOST_LEVELS:
        return STAYS
    level = <int>value - 1
    return (node.left_levels >> level & 1) + RIGHT * (node.right_levels >> level & 1)
