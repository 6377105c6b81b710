"""A grown tree at each complexity: its final shape, its cp table, and the errors of held-out rows."""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from rflex.numerics._elementary cimport log
from rflex.trees.cart._grow cimport Grown, Growth
from rflex.trees.cart._records cimport ANOVA, POISSON, Data, Node, Split, resized
from rflex.numerics._runtime cimport count_work
from rflex.numerics._sort cimport order_doubles

import numpy as np

cdef enum:  # the rows of a cp table
    CP, N_SPLITS, RISK, HELD_OUT_RISK, SPREAD


cdef int copy_subtree(const Growth* tree, int index, int parent, Node* copies, int32_t* position, int n) noexcept nogil:
    """Copy nodes to `copies[n:]` in depth-first order, capping complexities from the top. Returns the new length."""
    cdef Node* copy = &copies[n]
    cdef int right = tree.nodes[index].right
    copy[0], position[index] = tree.nodes[index], n
    copy.parent = parent
    if parent >= 0:
        copy.complexity = min(copy.complexity, copies[parent].complexity)
    if right < 0:
        return n + 1
    copy.right = copy_subtree(tree, right - 1, n, copies, position, n + 1)
    return copy_subtree(tree, right, n, copies, position, copy.right)


cdef class PrunedNodes:
    """The nodes that stay, in depth-first order, and for each the first threshold at which rows pass below it."""

    cdef Node* nodes
    cdef int32_t* position  # of each grown node, or of the leaf that replaced it
    cdef int32_t* source    # the grown node at each position
    cdef int32_t* passed
    cdef int n

    def __cinit__(self, Grown grown):
        cdef const Growth* tree = &grown.growth
        cdef int i
        self.nodes = <Node*>resized(NULL, tree.n_nodes * (sizeof(Node) + 3 * sizeof(int32_t)))
        self.position = <int32_t*>(self.nodes + tree.n_nodes)
        self.source = self.position + tree.n_nodes
        self.passed = self.source + tree.n_nodes
        for i in range(tree.n_nodes):
            self.position[i] = -1
        self.n = copy_subtree(tree, 0, -1, self.nodes, self.position, 0)
        for i in range(tree.n_nodes):
            if self.position[i] < 0:
                self.position[i] = self.position[tree.nodes[i].parent]
            else:
                self.source[self.position[i]] = i

    def __dealloc__(self):
        free(self.nodes)

    cdef inline int reached(self, int node) noexcept nogil:
        return 0 if node == 0 else self.passed[self.nodes[node].parent]

    cdef int apply(self, const double* thresholds, int n_thresholds) except -1 nogil:
        cdef int i, k
        cdef Py_ssize_t work = 0
        for i in range(self.n):
            k = self.reached(i) if self.nodes[i].right >= 0 else n_thresholds
            while k < n_thresholds and not thresholds[k] < self.nodes[i].complexity:
                k += 1
            self.passed[i] = k
            count_work(&work, k)
        return 0


def finish(Grown grown, node_type, split_type, int n_columns):
    """The tree's nodes, tallies, splits, sides of levels and rows' ends, and its cp table, whose errors are 0.

    Risks and complexities are not yet relative to the root's risk.
    """
    cdef const Growth* tree = &grown.growth
    cdef PrunedNodes shape = PrunedNodes(grown)
    cdef Py_ssize_t i, k, n_rows = 0, width = grown.problem.n_tallies, work = 0
    tallies_array, ends_array = np.empty((shape.n, width)), np.empty(tree.n_rows, np.int32)
    table_array = np.zeros((n_columns, shape.n))
    cdef double[:, ::1] tallies = tallies_array, table = table_array
    cdef int32_t[::1] ends = ends_array
    cdef double* cp = &table[CP, 0]
    for i in range(tree.n_rows):
        ends[i] = shape.position[tree.ends[i]]
    for i in range(shape.n):
        for k in range(width):
            tallies[i, k] = tree.tallies[shape.source[i] * width + k]
        cp[i] = -(shape.nodes[i].complexity if shape.n == 1 else max(shape.nodes[i].complexity, tree.alpha))
    order_doubles(cp, shape.n, shape.passed, cp)
    for i in range(shape.n):
        if i == 0 or -cp[i] != cp[n_rows - 1]:
            cp[n_rows] = -cp[i]
            n_rows += 1
    shape.apply(cp, n_rows)
    for i in range(shape.n):
        for k in range(shape.reached(i), shape.passed[i]):
            table[RISK, k] += shape.nodes[i].risk
        for k in range(shape.passed[i], n_rows):
            table[N_SPLITS, k] += 1
        count_work(&work, n_rows)
    return (
        copied(shape.nodes, shape.n * sizeof(Node), node_type),
        tallies_array,
        copied(tree.splits, tree.n_splits * sizeof(Split), split_type),
        copied(tree.level_sides, tree.n_level_sides, np.uint8),
        ends_array,
        table_array[:, :n_rows].copy(),
    )


def relate_to_root(nodes_array, double[:, ::1] table):
    """Multiplying by the reciprocal of the root's risk gives R's bits, which pruning at a tabled cp relies on."""
    cdef double[:] complexities = nodes_array["complexity"]
    cdef double scale = 1 / <double>nodes_array["risk"][0]
    cdef Py_ssize_t i, k
    for i in range(complexities.shape[0]):
        complexities[i] *= scale
    for i in range(table.shape[0]):
        for k in range(table.shape[1] if i != N_SPLITS else 0):
            table[i, k] *= scale


cdef object copied(const void* items, Py_ssize_t n_bytes, item_type):
    cdef bytearray buffer = bytearray(n_bytes)
    if n_bytes:
        memcpy(<uint8_t*><char*>buffer, items, n_bytes)
    return np.frombuffer(buffer, item_type)


def fold_scalings(const double[::1] weights, const int32_t[::1] folds):
    """Each fold's training weight over that of the fold before. R rescales its thresholds by each in turn."""
    cdef double previous = 1, total
    cdef Py_ssize_t i, work = 0
    cdef int fold, n_folds = 0
    for i in range(folds.shape[0]):
        n_folds = max(n_folds, folds[i])
    scalings = []
    for fold in range(n_folds + 1):
        total = 0
        for i in range(weights.shape[0]):
            total += weights[i] * (folds[i] != fold)
        scalings.append(total / previous)
        previous = total
        count_work(&work, weights.shape[0])
    return scalings[1:]


cdef inline double error_of(const Data* data, int row, double value, bint on_root_scale) noexcept nogil:
    cdef double y, expected
    cdef int true
    if data.rule == ANOVA:
        return (data.y[row] - value) * (data.y[row] - value)
    if data.rule != POISSON:
        # R reads the loss matrix transposed here.
        true = data.classes[row]
        return data.class_scale[true] * data.loss[(<Py_ssize_t>value - 1) * data.width + true]
    y, expected = data.y[row], value * data.exposure[row]
    if on_root_scale:
        return (sqrt(y) - sqrt(expected)) * (sqrt(y) - sqrt(expected))
    return -2 * (y - expected + y * log(expected / y) if y > 0 else y - expected)


cdef class HeldOut:
    """Takes the folds' trees in order, and judges or predicts their held-out rows at each threshold."""

    cdef readonly bint charged_stale_errors
    cdef double[:, ::1] state  # the thresholds, the last row's errors, and the sums of errors and of their squares
    cdef int n

    def __init__(self, const double[::1] thresholds):
        cdef int k
        self.n = thresholds.shape[0]
        self.state = np.zeros((4, self.n))
        for k in range(self.n):
            self.state[0, k] = thresholds[k]

    @staticmethod
    def between(const double[:, ::1] table):
        """At the geometric means of a cp table's neighbouring complexities."""
        cdef HeldOut held_out = HeldOut(table[CP])
        cdef int k
        held_out.state[0, 0] *= 10
        for k in range(1, held_out.n):
            held_out.state[0, k] = sqrt(table[CP, k - 1] * table[CP, k])
        return held_out

    def complete(self, double[:, ::1] table, double weight, double weight_of_one_case):
        """Write the sums of the errors, and their standard errors, to that table."""
        cdef int k
        cdef double total
        for k in range(self.n):
            table[HELD_OUT_RISK, k] = total = self.state[2, k]
            table[SPREAD, k] = sqrt((self.state[3, k] - total * total / weight) * weight_of_one_case)

    cdef PrunedNodes next_fold(self, Grown grown, double scaling):
        cdef PrunedNodes shape = PrunedNodes(grown)
        cdef int k
        for k in range(self.n):
            self.state[0, k] *= scaling
        shape.apply(&self.state[0, 0], self.n)
        return shape

    def add_errors(self, Grown grown, double scaling, bint on_root_scale):
        """Sums run fold by fold and in data order, as in R."""
        cdef PrunedNodes shape = self.next_fold(grown, scaling)
        cdef const Data* data = &grown.problem.data
        cdef double* errors = &self.state[1, 0]
        cdef double* sums = &self.state[2, 0]
        cdef double* squares = &self.state[3, 0]
        cdef double error, weight
        cdef int i, k, row, node, first, n = self.n
        cdef Py_ssize_t work = 0
        for i in range(grown.growth.n_rows):
            row, node = grown.growth.rows[i], shape.position[grown.growth.ends[i]]
            # A row that stops at an inner node keeps an earlier row's errors beyond it, as in R.
            self.charged_stale_errors |= shape.passed[node] < n
            while node >= 0:
                first = shape.reached(node)
                if first < shape.passed[node]:
                    error = error_of(data, row, shape.nodes[node].value, on_root_scale)
                    for k in range(first, shape.passed[node]):
                        errors[k] = error
                node = shape.nodes[node].parent
            weight = data.weight[row]
            for k in range(n if weight else 0):  # without weight, even an infinite error is nothing
                sums[k] += errors[k] * weight
                squares[k] += errors[k] * errors[k] * weight
            count_work(&work, n)

    def predict(self, Grown grown, double scaling, double[:, :, ::1] out):
        """Write the value, and as many tallies as there is room for, to `out[row, threshold]`."""
        cdef PrunedNodes shape = self.next_fold(grown, scaling)
        cdef const double* tallies
        cdef int i, k, column, row, node, stop
        cdef Py_ssize_t work = 0
        for i in range(grown.growth.n_rows):
            row, node, stop = grown.growth.rows[i], shape.position[grown.growth.ends[i]], self.n
            while node >= 0:
                tallies = grown.growth.tallies + <Py_ssize_t>shape.source[node] * grown.problem.n_tallies
                for k in range(shape.reached(node), stop):
                    out[row, k, 0] = shape.nodes[node].value
                    for column in range(1, out.shape[2]):
                        out[row, k, column] = tallies[column - 1]
                stop, node = shape.reached(node), shape.nodes[node].parent
            count_work(&work, self.n)
