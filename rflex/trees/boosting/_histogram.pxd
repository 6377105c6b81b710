# Histograms of a leaf's rows, in integers. They are exact, so a child's is its parent's less its siblings', and they do
# not depend on the order of the rows or on the number of threads.

from libc.math cimport copysign
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.stdlib cimport abs
from libc.string cimport memset

from rflex.trees.boosting._predictor cimport GROUP, Predictor


cdef struct Cell:
    # Sums over rows. A predictor has a cell of zeros, one for each bin and one for missing values, all cumulative.
    int32_t total
    int32_t size  # of the absolute values
    int32_t weight
    int32_t count


cdef struct Units:
    # How rows become integers, and how far that can move a sum.
    double per_wz
    const int32_t* weights  # of each row; NULL if all are 1
    double blur  # the most that rounding moves a weight
    double noise  # the most that R's own rounding moves a sum
    double least_weight  # of one side of a cut
    double gain  # what a gain of 1 in these units is


cdef inline Cell plus(Cell a, Cell b) noexcept nogil:
    return Cell(a.total + b.total, a.size + b.size, a.weight + b.weight, a.count + b.count)


cdef inline Cell minus(Cell a, Cell b) noexcept nogil:
    return Cell(a.total - b.total, a.size - b.size, a.weight - b.weight, a.count - b.count)


cdef inline Cell cell_of(const Units* units, const double* wz, int32_t row) noexcept nogil:
    cdef double scaled = wz[row] * units.per_wz
    cdef int32_t total = <int32_t>(scaled + copysign(0.5, scaled))
    return Cell(total, abs(total), units.weights[row] if units.weights != NULL else 1, 1)


cdef inline void count_row(Cell** histograms, uint32_t bins, Cell cell) noexcept nogil:
    cdef Cell* target
    cdef int j
    for j in range(GROUP):
        target = histograms[j] + (<uint8_t*>&bins)[j]
        target[0] = plus(target[0], cell)


cdef inline void count_group(
    const Predictor* group, const int32_t* rows, const Cell* row_cells, Py_ssize_t n, Cell* cells
) noexcept nogil:
    """The histograms of GROUP predictors, which stay in the first cache together."""
    cdef (Cell*)[GROUP] own
    cdef const uint32_t* all_bins = <const uint32_t*>group.bins
    cdef uint32_t a, b, c, d
    cdef Cell cell
    cdef Py_ssize_t i = 0, j
    for j in range(GROUP):
        own[j] = cells + group[j].first_cell + 1
        memset(own[j] - 1, 0, (group[j].n_bins + 2) * sizeof(Cell))
    while i + 4 <= n:  # the bins of four rows are fetched before any store can hold them up
        a, b, c, d = all_bins[rows[i]], all_bins[rows[i + 1]], all_bins[rows[i + 2]], all_bins[rows[i + 3]]
        count_row(own, a, row_cells[i])
        count_row(own, b, row_cells[i + 1])
        count_row(own, c, row_cells[i + 2])
        count_row(own, d, row_cells[i + 3])
        i += 4
    for i in range(i, n):
        count_row(own, all_bins[rows[i]], row_cells[i])
    for j in range(GROUP):
        cell = Cell(0, 0, 0, 0)
        for i in range(group[j].n_bins + 1):
            cell = plus(cell, own[j][i])
            own[j][i] = cell


cdef inline void subtract_cells(Cell* parent, const Cell* child, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(4 * n):
        (<int32_t*>parent)[i] -= (<const int32_t*>child)[i]
