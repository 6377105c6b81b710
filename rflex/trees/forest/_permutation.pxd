# One tree's part in the permutation importances.

from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from rflex.trees.forest._draws cimport Draws, index_among
from rflex.trees.forest._nodes cimport Cell, Node, Table, find_leaves


cdef struct Permuter:
    Py_ssize_t n_shuffles
    Py_ssize_t n_classes  # 0 in regression
    Py_ssize_t n_rows
    const double* response
    double* local  # variable by row, or NULL

    # One tree, its m out-of-bag rows, and the leaf of each of all rows.
    const Node* nodes
    const double* values
    const int32_t* rows
    Py_ssize_t m
    const int32_t* leaves

    # Scratch. All but the first three are indexed by position among the out-of-bag rows.
    uint64_t* paths  # by node: bit (variable mod 64) for each split above it
    uint8_t* is_used
    double* class_sizes
    Cell* cells
    Cell* shuffled
    uint64_t* row_paths
    int32_t* affected
    int32_t* new_leaves


cdef inline void trace_paths(Permuter* p, Py_ssize_t n_nodes, Py_ssize_t n_columns) noexcept nogil:
    cdef Py_ssize_t node, left
    memset(p.is_used, 0, n_columns)
    p.paths[0] = 0
    for node in range(n_nodes):
        left = p.nodes[node].left
        if left != node:
            p.is_used[p.nodes[node].variable] = True
            p.paths[left] = p.paths[left + 1] = p.paths[node] | (<uint64_t>1 << (p.nodes[node].variable & 63))


cdef inline void add_losses(Permuter* p, Py_ssize_t variable, Py_ssize_t n_affected, double* effect) noexcept nogil:
    cdef Py_ssize_t i, row
    cdef double before, after, truth, loss, local_loss
    for i in range(n_affected):
        row = p.rows[p.affected[i]]
        before, after, truth = p.values[p.leaves[row]], p.values[p.new_leaves[p.affected[i]]], p.response[row]
        if p.n_classes:
            loss = <int>(before == truth) - <int>(after == truth)
            effect[<Py_ssize_t>truth] += loss
            # R counts a change from one wrong class to another as a local loss too.
            local_loss = <int>(after != before) * (1 - 2 * <int>(after == truth))
        else:
            loss = (after - truth) * (after - truth) - (before - truth) * (before - truth)
            local_loss = loss / p.n_shuffles
        effect[p.n_classes] += loss
        if p.local != NULL:
            p.local[variable * p.n_rows + row] += local_loss


cdef inline void permute_variable(
    Permuter* p, Table own, Py_ssize_t variable, Draws* draws, double* effect
) noexcept nogil:
    """Only the rows whose path meets the variable can reach another leaf."""
    cdef Py_ssize_t i, j, n_affected = 0, stride = own.n_columns
    cdef Cell* column = p.cells + variable
    cdef Cell* shuffled = p.shuffled
    cdef Cell* original = p.shuffled + p.m
    for i in range(p.m):
        original[i] = shuffled[i] = column[i * stride]
        p.affected[n_affected] = <int32_t>i
        n_affected += (p.row_paths[i] >> (variable & 63)) & 1
    for _ in range(p.n_shuffles):
        for i in range(p.m, 0, -1):
            j = index_among(draws, i)
            shuffled[i - 1], shuffled[j] = shuffled[j], shuffled[i - 1]
        for i in range(n_affected):
            column[p.affected[i] * stride] = shuffled[p.affected[i]]
        find_leaves(p.nodes, own, p.affected, n_affected, p.new_leaves)
        add_losses(p, variable, n_affected, effect)
    for i in range(n_affected):
        column[p.affected[i] * stride] = original[p.affected[i]]
    for i in range(p.n_classes):
        effect[i] /= max(p.class_sizes[i], 1.0)
    effect[p.n_classes] /= p.n_shuffles * (max(p.m, 1) if p.n_classes else p.m)


cdef inline Table prepare_permutations(Permuter* p, Table table, Py_ssize_t n_nodes) noexcept nogil:
    """Returns a copy of the out-of-bag rows, in which columns can be shuffled."""
    cdef Py_ssize_t i, row
    trace_paths(p, n_nodes, table.n_columns)
    memset(p.class_sizes, 0, p.n_classes * sizeof(double))
    for i in range(p.m):
        row = p.rows[i]
        memcpy(p.cells + i * table.n_columns, table.cells + row * table.n_columns, table.n_columns * sizeof(Cell))
        p.row_paths[i] = p.paths[p.leaves[row]]
        if p.n_classes:
            p.class_sizes[<Py_ssize_t>p.response[row]] += 1
    table.cells = p.cells
    return table
