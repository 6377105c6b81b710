# A stored tree, and the walk from its root to its leaves.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from rflex.numerics.portable cimport prefetch


cdef enum:
    WALK_ROWS = 512
    LINE_CELLS = 8
    MOST_PREFETCHED_CELLS = 48


cdef union Cell:
    # A predictor's value or a cut point; for an unordered factor, the bit of one level or those of the left levels.
    double number
    uint64_t levels


cdef struct Node:
    # A leaf is its own left child, and its split has every bit set. As a number that is NaN, so all rows go left.
    Cell split
    int32_t left  # the right child follows it
    int32_t variable


cdef struct Step:
    int32_t row
    int32_t node


cdef struct Table:
    const Cell* cells  # row by row
    Py_ssize_t n_columns
    const uint8_t* is_factor  # NULL if no column is


cdef inline Node leaf_at(Py_ssize_t number) noexcept nogil:
    cdef Node leaf
    leaf.split.levels = ~<uint64_t>0
    leaf.left = <int32_t>number
    leaf.variable = 0
    return leaf


cdef inline void put_scores(
    const int64_t* level_starts, const double* scores, Table coded, Py_ssize_t n_rows, Cell* cells
) noexcept nogil:
    """In `cells`, a copy of the table, replace the codes of the scored factors, from 1, by one tree's scores."""
    cdef Py_ssize_t column, row, at
    for column in range(coded.n_columns):
        if level_starts[column + 1] > level_starts[column]:
            for row in range(n_rows):
                at = row * coded.n_columns + column
                cells[at].number = scores[level_starts[column] + <Py_ssize_t>coded.cells[at].number - 1]


cdef inline Py_ssize_t descend(
    const Node* nodes, Table table, Step* steps, Py_ssize_t n_steps, int32_t* leaves, bint has_factors
) noexcept nogil:
    """Move each row down one level, and keep those that were not at a leaf. No branch depends on the data."""
    cdef Py_ssize_t i, n_kept = 0
    cdef Step step
    cdef const Node* node
    cdef const Cell* cell
    cdef int32_t goes_right, left, is_factor
    for i in range(n_steps):
        step = steps[i]
        node = nodes + step.node
        left = node.left
        cell = table.cells + step.row * table.n_columns + node.variable
        goes_right = cell.number > node.split.number
        if has_factors:
            is_factor = table.is_factor[node.variable]
            goes_right = (goes_right & ~is_factor) | (((cell.levels & node.split.levels) == 0) & is_factor)
        leaves[step.row] = left
        steps[n_kept].row = step.row
        steps[n_kept].node = left + goes_right
        n_kept += left != step.node
    return n_kept


cdef inline void find_leaves(
    const Node* nodes, Table table, const int32_t* rows, Py_ssize_t n_rows, int32_t* leaves
) noexcept nogil:
    """Set `leaves[row]` for the listed rows, or for the first `n_rows` if `rows` is NULL."""
    cdef Step[WALK_ROWS] steps
    cdef Py_ssize_t start = 0, n_steps, i, line
    # The processor does not foresee listed rows, and a walk meets most cache lines of a short one.
    cdef bint prefetches = rows != NULL and table.n_columns <= MOST_PREFETCHED_CELLS
    while start < n_rows:
        n_steps = min(n_rows - start, WALK_ROWS)
        for i in range(n_steps):
            steps[i].row = <int32_t>(start + i) if rows == NULL else rows[start + i]
            steps[i].node = 0
            for line in range(table.n_columns // LINE_CELLS + 1 if prefetches else 0):
                prefetch(table.cells + steps[i].row * table.n_columns + line * LINE_CELLS)
        start += n_steps
        while n_steps:
            if table.is_factor == NULL:
                n_steps = descend(nodes, table, steps, n_steps, leaves, False)
            else:
                n_steps = descend(nodes, table, steps, n_steps, leaves, True)
