"""Sends rows down the trees of a finished forest, and counts what they share."""

cimport cython
import numpy as np

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from rflex.base._stream cimport RandomStream
from rflex.trees.forest._draws cimport Draws, elect, own_draws, r_draws, score_votes, scramble
from rflex.trees.forest._nodes cimport WALK_ROWS, Cell, Node, Table, find_leaves, leaf_at, put_scores
from rflex.numerics._runtime cimport count_work


@cython.final
cdef class Walker:
    """Checks its `Trees` once, so that no walk can leave their arrays or go round in circles."""

    cdef const uint8_t[::1] node_bytes, is_factor
    cdef const double[::1] values
    cdef const double[:, ::1] level_scores
    cdef const int64_t[::1] starts, level_starts
    cdef const Node* nodes
    cdef Py_ssize_t n_trees, n_classes
    cdef bint has_factors

    def __init__(self, trees, columns, Py_ssize_t n_classes):
        self.node_bytes, self.values, self.starts = trees.nodes.view(np.uint8), trees.values, trees.starts
        self.is_factor, self.has_factors = columns.is_factor.view(np.uint8), columns.is_factor.any()
        self.level_starts = columns.level_starts
        self.level_scores = np.empty((len(trees), 0)) if trees.level_scores is None else trees.level_scores
        self.nodes, self.n_trees, self.n_classes = <const Node*>&self.node_bytes[0], len(trees), n_classes
        if not self.is_sound():
            raise ValueError("the forest's trees are damaged; fit it again")

    cdef bint is_sound(self) noexcept:
        cdef Py_ssize_t tree, i, start, size, n_nodes = self.values.shape[0]
        cdef bint sound = self.node_bytes.shape[0] == n_nodes * <Py_ssize_t>sizeof(Node)
        sound &= self.level_scores.shape[0] == self.n_trees
        sound &= self.level_scores.shape[1] == self.level_starts[self.is_factor.shape[0]]
        cdef Node node
        cdef double value
        for tree in range(self.n_trees):
            start, size = self.starts[tree], self.starts[tree + 1] - self.starts[tree]
            if not (sound and 0 <= start and 0 < size <= n_nodes - start):
                return False
            for i in range(size):
                node, value = self.nodes[start + i], self.values[start + i]
                sound &= ((i < node.left) & (node.left < size - 1)) | (
                    (node.left == i) & (node.split.levels == leaf_at(i).split.levels)
                )
                sound &= (0 <= node.variable) & (node.variable < self.is_factor.shape[0])
                sound &= (self.n_classes == 0) | ((0 <= value) & (value < self.n_classes))
        return sound

    def walk(self, const double[:, ::1] cells, double[:, ::1] totals, int32_t[:, ::1] leaves=None):
        """Add each row's leaf values, or its votes, to `totals`. `leaves`, row by tree, gets the leaves from 0."""
        cdef Py_ssize_t n_rows = cells.shape[0], start = 0, n, tree, i, work = 0
        cdef bint keeps_leaves = leaves is not None
        if (cells.shape[1], totals.shape[0], totals.shape[1]) != (len(self.is_factor), n_rows, max(self.n_classes, 1)):
            raise ValueError("the rows do not suit the forest")
        if keeps_leaves and (leaves.shape[0], leaves.shape[1]) != (n_rows, self.n_trees):
            raise ValueError("the array for the leaves does not suit the forest")
        cdef int32_t[16 * WALK_ROWS] found
        cdef const double* values
        cdef double* sums
        cdef bint has_scores = self.level_scores.shape[1] > 0
        cdef double[:, ::1] scored = np.array(cells) if has_scores else None
        cdef Table table, coded
        table.n_columns = cells.shape[1]
        table.is_factor = &self.is_factor[0] if self.has_factors else NULL
        with nogil:
            while start < n_rows:
                n = min(n_rows - start, 16 * WALK_ROWS)
                table.cells = <const Cell*>&cells[start, 0]
                coded = table
                if has_scores:
                    table.cells = <const Cell*>&scored[start, 0]
                sums = &totals[start, 0]
                for tree in range(self.n_trees):
                    if has_scores:
                        put_scores(&self.level_starts[0], &self.level_scores[tree, 0], coded, n, <Cell*>table.cells)
                    find_leaves(self.nodes + self.starts[tree], table, NULL, n, found)
                    values = &self.values[self.starts[tree]]
                    if self.n_classes:
                        for i in range(n):
                            sums[i * self.n_classes + <Py_ssize_t>values[found[i]]] += 1
                    else:
                        for i in range(n):
                            sums[i] += values[found[i]]
                    if keeps_leaves:
                        for i in range(n):
                            leaves[start + i, tree] = found[i]
                    count_work(&work, 16 * n)
                start += n


def hash_rows(const uint64_t[:, ::1] cells, uint64_t seed):
    cdef uint64_t[::1] hashes = np.full(cells.shape[0], seed, np.uint64)
    cdef Py_ssize_t row, column
    with nogil:
        for row in range(cells.shape[0]):
            for column in range(cells.shape[1]):
                hashes[row] += scramble(cells[row, column] + <uint64_t>column)
    return np.asarray(hashes)


def decide_votes(
    const double[:, ::1] votes, double ntree, const double[::1] cutoff, RandomStream stream, const uint64_t[::1] hashes
):
    """Each row's class from 0. Without R's `stream`, each row draws from a stream that starts at its hash."""
    cdef Py_ssize_t row, n_classes = votes.shape[1]
    if cutoff.shape[0] != n_classes or hashes.shape[0] != votes.shape[0]:
        raise ValueError("the votes do not suit the forest")
    cdef int32_t[::1] classes = np.empty(votes.shape[0], np.int32)
    cdef double[::1] scores = np.empty(n_classes)
    cdef Draws draws = own_draws(0, 0) if stream is None else r_draws(stream)
    with nogil:
        for row in range(votes.shape[0]):
            draws.state = hashes[row]
            score_votes(&votes[row, 0], ntree, &cutoff[0], n_classes, &scores[0])
            classes[row] = elect(&scores[0], n_classes, &draws)
    return np.asarray(classes)


def count_shared_leaves(
    const int64_t[:, ::1] leaves, const int64_t[::1] leaf_starts, const int32_t[::1] residents, double[:, ::1] counts
):
    """Add 1 to `counts[row, other]` for each leaf of the row, -1 aside, and each other row that is resident there."""
    cdef Py_ssize_t row, tree, i, leaf, work = 0
    cdef double* out
    with nogil:
        for row in range(leaves.shape[0]):
            out = &counts[row, 0]
            for tree in range(leaves.shape[1]):
                leaf = leaves[row, tree]
                if leaf >= 0:
                    for i in range(leaf_starts[leaf], leaf_starts[leaf + 1]):
                        out[residents[i]] += 1
                    count_work(&work, 8 + leaf_starts[leaf + 1] - leaf_starts[leaf])


def group_by_leaf(const int64_t[:, ::1] leaves, Py_ssize_t n_nodes):
    """The rows, leaf by leaf, and where each leaf's rows start. `leaves` numbers nodes across trees; -1 is none."""
    cdef int64_t[::1] starts = np.zeros(n_nodes + 2, np.int64)
    cdef Py_ssize_t row, tree, leaf
    with nogil:
        for row in range(leaves.shape[0]):
            for tree in range(leaves.shape[1]):
                starts[leaves[row, tree] + 2] += leaves[row, tree] >= 0
        for leaf in range(1, n_nodes + 2):
            starts[leaf] += starts[leaf - 1]
    cdef int32_t[::1] residents = np.empty(starts[n_nodes + 1], np.int32)
    with nogil:
        for row in range(leaves.shape[0]):
            for tree in range(leaves.shape[1]):
                leaf = leaves[row, tree]
                if leaf >= 0:
                    residents[starts[leaf + 1]] = <int32_t>row
                    starts[leaf + 1] += 1
    return np.asarray(starts), np.asarray(residents)
