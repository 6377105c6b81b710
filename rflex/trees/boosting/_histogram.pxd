# Histograms of a leaf's rows, in integers. They are exact, so a child's is its parent's less its siblings', and they do
# not depend on the order of the rows or on the number of threads.

from libc.math cimport copysign
from libc.stdint cimport int32_t, uint16_t
from libc.stdlib cimport abs
from libc.string cimport memset

from rflex.trees.boosting._predictor cimport Predictor


cdef enum:
    GROUP = 5  # the most predictors that are counted in one pass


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


cdef inline void count_rows(
    const Predictor* group, const int width, const int32_t* rows, const Cell* row_cells, Py_ssize_t n, Cell* cells
) noexcept nogil:
    cdef (Cell*)[GROUP] own
    cdef (const uint16_t*)[GROUP] bins
    cdef Cell cell
    cdef Cell* target
    cdef Py_ssize_t i, j, row
    for j in range(width):
        own[j], bins[j] = cells + group[j].first_cell + 1, group[j].bins
    for i in range(n):
        row, cell = rows[i], row_cells[i]
        for j in range(width):
            target = own[j] + bins[j][row]
            target[0] = plus(target[0], cell)


cdef inline void count_group(
    const Predictor* group, int width, const int32_t* rows, const Cell* row_cells, Py_ssize_t n, Cell* cells
) noexcept nogil:
    """The histograms of a few predictors, which stay in the first cache together."""
    cdef Cell cell
    cdef Cell* own
    cdef Py_ssize_t i, j
    for j in range(width):
        memset(cells + group[j].first_cell, 0, (group[j].n_bins + 2) * sizeof(Cell))
    # The width is spelt out so that each call is compiled for its own.
    if width == 5:
        count_rows(group, 5, rows, row_cells, n, cells)
    elif width == 4:
        count_rows(group, 4, rows, row_cells, n, cells)
    elif width == 3:
        count_rows(group, 3, rows, row_cells, n, cells)
    else:
        for j in range(width):
            count_rows(group + j, 1, rows, row_cells, n, cells)
    for j in range(width):
        cell, own = Cell(0, 0, 0, 0), cells + group[j].first_cell + 1
        for i in range(group[j].n_bins + 1):
            cell = plus(cell, own[i])
            own[i] = cell


cdef inline void subtract_cells(Cell* parent, const Cell* child, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(4 * n):
        (<int32_t*>parent)[i] -= (<const int32_t*>child)[i]
