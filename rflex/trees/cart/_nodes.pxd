"""The value and risk of a node, summed in R's order."""

from libc.math cimport INFINITY

from rflex.numerics._elementary cimport log
from rflex.trees.cart._records cimport ANOVA, FEW_CLASSES, POISSON, Data, Node, RowList, tally


cdef struct RatePrior:
    double events, time


cdef inline RatePrior rate_prior(const Data* data, RowList rows, double shrink) noexcept nogil:
    """The gamma prior with the overall rate as its mean and `shrink` as its coefficient of variation."""
    cdef double events = 0, time = 0
    cdef int i
    if data.rule != POISSON or shrink == 0:
        return RatePrior(0, 0)
    for i in range(rows.n):
        events += data.amount[rows.at[i]]
        time += data.mass[rows.at[i]]
    return RatePrior(1 / (shrink * shrink), 1 / (shrink * shrink) / (events / time))


cdef inline void describe_mean(const Data* data, RowList rows, Node* node) noexcept nogil:
    cdef double total = 0, squares = 0, mean, departure
    cdef int i
    for i in range(rows.n):
        total += data.amount[rows.at[i]]
    mean = total / node.weight
    for i in range(rows.n):
        departure = data.y[rows.at[i]] - mean
        squares += departure * departure * (1 if data.unit_weights else data.weight[rows.at[i]])
    node.value, node.risk = mean, squares


cdef inline void describe_rate(
    const Data* data, RowList rows, RatePrior prior, Node* node, double* tallies
) noexcept nogil:
    cdef double events = 0, time = 0, total = 0, rate, expected
    cdef int i, row
    for i in range(rows.n):
        events += data.amount[rows.at[i]]
        time += data.mass[rows.at[i]]
    rate = (events + prior.events) / (time + prior.time)
    for i in range(rows.n):
        row = rows.at[i]
        expected = rate * data.exposure[row]
        total -= (expected - data.y[row]) * data.weight[row]
        if data.y[row] > 0 and data.weight[row] > 0:  # where the rate is 0, a row without weight would give NaN
            total += data.y[row] * log(expected / data.y[row]) * data.weight[row]
    node.value, node.risk, tallies[0] = rate, -2 * total, events


cdef inline void sum_risks(const Data* data, const double* tallies, double* risks) noexcept nogil:
    cdef int k, predicted
    cdef const double* loss
    for predicted in range(data.width):
        risks[predicted] = 0
    for k in range(data.width):
        loss = data.loss + <Py_ssize_t>k * data.width
        for predicted in range(data.width if tallies[k] else 0):
            risks[predicted] += tallies[k] * loss[predicted] * data.class_scale[k]


cdef inline void sum_unit_risks(const Data* data, const double* tallies, double* risks) noexcept nogil:
    """Under unit losses only the heaviest classes can have the least risk. The others are given an infinite one."""
    cdef int k, i, n_heavy = 0
    cdef double heavy = 0, total = 0, before = 0, term
    for k in range(data.width):
        term = tallies[k] * data.class_scale[k]
        heavy, total = max(heavy, term), total + term
    heavy -= 1e-9 * total
    for k in range(data.width):
        term = tallies[k] * data.class_scale[k]
        for i in range(n_heavy if term else 0):
            risks[i] += term
        risks[n_heavy] = before
        n_heavy += not term < heavy
        before += term
    for k in range(data.width - 1, -1, -1):
        if tallies[k] * data.class_scale[k] < heavy:
            risks[k] = INFINITY
        else:
            n_heavy -= 1
            risks[k] = risks[n_heavy]


cdef inline void describe_classes(const Data* data, RowList rows, Node* node, double* tallies) noexcept nogil:
    """`tallies` is followed by room for a risk for each class."""
    cdef int i, k
    cdef double prior_mass = 0
    cdef double* risks = tallies + data.width + 1
    for k in range(data.width):
        tallies[k] = 0
    tally(data, rows.at, rows.n, 1, tallies)
    for i in range(rows.n):
        prior_mass += (1 if data.unit_weights else data.weight[rows.at[i]]) * data.class_scale[data.classes[rows.at[i]]]
    tallies[data.width] = prior_mass
    if data.unit_loss and data.width > FEW_CLASSES:
        sum_unit_risks(data, tallies, risks)
    else:
        sum_risks(data, tallies, risks)
    for k in range(data.width):
        if k == 0 or risks[k] < node.risk:
            node.value, node.risk = k + 1, risks[k]


cdef inline void describe_node(
    const Data* data, RowList rows, RatePrior prior, Node* node, double* tallies
) noexcept nogil:
    cdef double weight = rows.n if data.unit_weights else 0
    cdef int i
    if not data.unit_weights:
        for i in range(rows.n):
            weight += data.weight[rows.at[i]]
    node.weight = weight
    if data.rule == ANOVA:
        describe_mean(data, rows, node)
    elif data.rule == POISSON:
        describe_rate(data, rows, prior, node, tallies)
    else:
        describe_classes(data, rows, node, tallies)
