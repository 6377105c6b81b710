"""Grows the trees of `tree`.

Each predictor is sorted once, for a fit and all its folds. A node owns a stretch of every sorted list, and of one list
in the order of the data, and a split divides them stably. Only where cuts are within R's rounding of one another are
they scored again as R scores them.
"""

import numpy as np

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport strtod
from libc.string cimport memcpy

from rflex.numerics._elementary cimport log
from rflex.numerics._runtime cimport count_work
from rflex.numerics._shell cimport shell_sort
from rflex.numerics._sort cimport order_doubles
from rflex.trees.classic._cuts cimport scan_classes, scan_means, screen_counts, screen_means, tally
from rflex.trees.classic._records cimport (
    MOST_LEVELS, Data, Node, Offer, Summary, own_deviance, purity, side_of
)
from rflex.trees.classic._subsets cimport search_levels

from rflex.trees.classic.nodes import NODE

cdef enum:
    DEEPEST = 30  # node numbers are 32-bit integers
    LARGEST_TABLE = 4_000_000
    SMALL_NODE = 400

cdef double ROUNDOFF = 2.0**-53
cdef double LEAST_WEIGHT = 1e-4
cdef double LEAST_TARGET = 1e-6  # as a share of the root's deviance
cdef Offer NO_OFFER = Offer(INFINITY, INFINITY, 0, 0, 0, 0)


cdef class Problem:
    """The data and the settings. `x` has a row for each predictor, whose levels count from 1; classes count from 0."""

    cdef Data data
    cdef const double[:, ::1] x
    cdef const double[::1] y, scored_y, weights
    cdef const int32_t[::1] classes, n_levels
    cdef const uint8_t[::1] is_ordered
    cdef double[::1] phi_table
    cdef uint64_t[::1] packed
    cdef int32_t[::1] list_of  # each predictor's row of `order`, or for a factor of `codes`
    cdef uint8_t[:, ::1] codes  # 0 where it is missing
    cdef int32_t[:, ::1] order
    cdef double origin, minsize, mindev

    def __init__(self, x, n_levels, is_ordered, y, double origin, int n_classes, weights, growth):
        self.x, self.n_levels, self.is_ordered, self.y, self.weights = x, n_levels, is_ordered, y, weights
        cdef Py_ssize_t i, j, n = self.x.shape[1], n_lists = 0
        cdef double total = 0, heaviest = 1
        cdef bint is_whole = True, is_unit = True
        cdef bint is_sound = n == len(y) == len(weights) and len(x) == len(n_levels) == len(is_ordered)
        self.list_of = np.empty(len(x), dtype=np.int32)
        for j in range(self.x.shape[0] if is_sound else 0):
            self.list_of[j] = j - n_lists if self.n_levels[j] else n_lists
            n_lists += self.n_levels[j] == 0
            is_sound &= 0 <= self.n_levels[j] <= MOST_LEVELS
        for i in range(n if is_sound else 0):
            is_sound &= self.weights[i] == 0 or (self.weights[i] > 0 and (not n_classes or 0 <= self.y[i] < n_classes))
            total, heaviest = total + self.weights[i], max(heaviest, self.weights[i])
            is_whole = is_whole and total < 1 / ROUNDOFF and self.weights[i] == <Py_ssize_t>self.weights[i]
            is_unit &= self.weights[i] == 1 or self.weights[i] == 0
        if not is_sound:
            raise ValueError("the tree's rows do not fit together; were they edited?")
        self.order = np.empty((n_lists, n), dtype=np.int32)
        self.codes = np.empty((len(x) - n_lists, n), dtype=np.uint8)
        self.scored_y = y - origin if origin else y
        mincut, self.minsize, self.mindev, is_gini = growth
        self.origin = origin
        self.data = Data(
            n_classes, &self.scored_y[0], NULL, &self.weights[0], is_unit, is_whole, is_gini,
            min(max(mincut, 1), n + total), NULL, NULL, 0, 0
        )
        if n_classes:
            self.classes = np.where(weights > 0, y, 0).astype(np.int32)
            self.data.classes = &self.classes[0]
        if n_classes and is_whole:
            self.tabulate(total, heaviest)

    cdef int tabulate(self, double total, double heaviest) except -1:
        cdef Py_ssize_t i
        cdef int bits = min(32, 64 // self.data.n_classes)
        if total <= min(LARGEST_TABLE, 50 * self.y.shape[0]):
            self.phi_table = np.zeros(<Py_ssize_t>total + 1)
            for i in range(1, self.phi_table.shape[0]):
                self.phi_table[i] = i * log(i)
            self.data.phi_table = &self.phi_table[0]
        self.data.packed_rows = <Py_ssize_t>min(((<uint64_t>1 << bits) - 1) / heaviest, 1e9)
        if self.data.packed_rows >= 15:
            self.packed = np.empty(self.y.shape[0], dtype=np.uint64)
            for i in range(self.y.shape[0]):
                self.packed[i] = <uint64_t>self.weights[i] << (bits * self.classes[i])
            self.data.packed, self.data.lane_bits = &self.packed[0], bits
        return 0

    def prepare(self, Py_ssize_t j):
        """Sort a predictor, or code a factor. All must be prepared before a tree is grown."""
        cdef const double* x = &self.x[j, 0]
        cdef Py_ssize_t i, n = self.x.shape[1], place = self.list_of[j]
        cdef double n_levels = self.n_levels[j]
        with nogil:
            if n_levels:
                for i in range(n):
                    self.codes[place, i] = <uint8_t>(x[i] if 1 <= x[i] <= n_levels else 0)
            else:
                order_doubles(x, n, &self.order[place, 0], NULL)

    def grow(self, const uint8_t[::1] is_used):
        """The tree on the marked rows, which must have weight.

        Returns its nodes, their class probabilities, and the position where each row ends, which is 0 for the others.
        """
        cdef Grower grower = Grower(self, is_used)
        with nogil:
            grower.grow_root()
        count = grower.n_nodes
        return grower.nodes.base[:count].copy(), grower.chances.base[:count].copy(), grower.ends.base


cdef inline double cut_between(double lower, double upper) noexcept nogil:
    """R predicts from the midpoint's six printed digits. They serve only if they part the rows as the split did."""
    cdef char text[32]
    cdef double middle = 0.5 * lower + 0.5 * upper
    snprintf(text, sizeof(text), "%g", middle)
    cdef double printed = strtod(text, NULL)
    return printed if lower < printed <= upper else middle if lower < middle else upper


cdef inline Py_ssize_t divide(int32_t* rows, Py_ssize_t m, const uint8_t* sides, int32_t* spare, Py_ssize_t* n_right
                              ) noexcept nogil:
    """Put the rows that go left first and those that go right next, without branches. Returns how many go left."""
    cdef Py_ssize_t i, left = 0, right = 0
    cdef int32_t row
    cdef uint8_t side
    for i in range(m):
        row = rows[i]
        side = sides[row]
        rows[left] = row
        spare[right] = row
        left += side & 1
        right += side >> 1
    memcpy(rows + left, spare, right * sizeof(int32_t))
    n_right[0] = right
    return left


cdef class Grower:
    """The working memory of one tree."""

    cdef Problem problem
    cdef const Data* data
    cdef const uint8_t[::1] is_used
    cdef Node[::1] nodes
    cdef double[:, ::1] chances
    cdef Py_ssize_t n_nodes, n_predictors, work
    cdef double root_deviance
    cdef int32_t[::1] ends
    cdef int32_t[:, ::1] lists
    cdef int32_t* used_rows
    cdef int32_t* in_data_order
    cdef int32_t* spare
    cdef uint8_t[::1] sides
    cdef double[::1] memory
    cdef Offer* offers
    cdef double* keys
    cdef double* room
    cdef double* class_sums  # for both nodes of each depth

    def __init__(self, Problem problem, const uint8_t[::1] is_used):
        cdef Py_ssize_t n = problem.x.shape[1], n_lists = problem.order.shape[0], width = problem.data.n_classes + 1
        if is_used.shape[0] != n:
            raise ValueError("there must be a mark for each row")
        self.problem, self.data, self.is_used, self.n_predictors = problem, &problem.data, is_used, problem.x.shape[0]
        self.nodes, self.chances = np.zeros(128, dtype=NODE), np.empty((128, width - 1))
        self.lists, self.sides = np.empty((n_lists + 3, n + 1), dtype=np.int32), np.empty(n, dtype=np.uint8)
        self.ends = np.zeros(n, dtype=np.int32)
        self.used_rows, self.in_data_order = &self.lists[n_lists, 0], &self.lists[n_lists + 1, 0]
        self.spare = &self.lists[n_lists + 2, 0]
        cdef Py_ssize_t n_room = (MOST_LEVELS + 3) * width, n_sums = 4 * (DEEPEST + 2) * width
        self.memory = np.empty(n + n_room + n_sums + self.n_predictors * sizeof(Offer) // sizeof(double))
        self.keys = &self.memory[0]
        self.room = self.keys + n
        self.class_sums = self.room + n_room
        self.offers = <Offer*>(self.class_sums + n_sums)

    cdef int grow_root(self) except -1 nogil:
        cdef Py_ssize_t i, j, kept, size = 0, n = self.is_used.shape[0]
        cdef const uint8_t* is_used = &self.is_used[0]
        cdef const int32_t* order
        cdef int32_t* rows
        cdef Summary root
        for i in range(n):
            self.used_rows[size] = self.in_data_order[size] = i
            size += is_used[i] != 0
        for j in range(self.problem.order.shape[0]):
            order, rows, kept = &self.problem.order[j, 0], &self.lists[j, 0], 0
            for i in range(n):
                rows[kept] = order[i]
                kept += is_used[order[i]] != 0
        self.summarise(&root, 0, size, 0)
        self.root_deviance = root.deviance
        return self.grow_node(&root, 1, -1, size)

    cdef void summarise(self, Summary* node, Py_ssize_t start, Py_ssize_t size, int slot) noexcept nogil:
        """All sums run in the order of the data, as R's do."""
        cdef const Data* data = self.data
        cdef const int32_t* rows = self.in_data_order + start
        cdef double weight = 0, total = 0, squares = 0, deviance = 0, term
        cdef bint varies = False
        cdef Py_ssize_t i, k
        node.start, node.size = start, size
        node.sums = self.class_sums + 2 * slot * data.n_classes
        node.logs = node.sums + data.n_classes
        if data.n_classes:
            weight, varies = tally(data, rows, size, node.sums), True
            for k in range(data.n_classes):
                node.logs[k] = log(node.sums[k] / weight) if node.sums[k] > 0 else 0
        else:
            for i in range(size):
                term = data.weights[rows[i]] * data.y[rows[i]]
                weight += data.weights[rows[i]]
                total += term
                squares += term * data.y[rows[i]]
                varies |= data.y[rows[i]] != data.y[rows[0]]
        node.weight, node.mean, node.total, node.squares = weight, total / weight, total, squares
        for i in range(size if varies or slot else 0):  # a constant response has no deviance, however its mean rounds
            deviance += own_deviance(data, node, rows[i])
        node.deviance = deviance

    cdef double target(self, const Summary* node) noexcept nogil:
        """What a split must score less than, or NaN for a leaf."""
        cdef double target = node.deviance - self.problem.mindev * self.root_deviance
        if self.data.is_gini:
            target = node.weight * (1 - purity(self.data, node.sums, node.weight)) * 2
        return target if node.weight >= self.problem.minsize and target > LEAST_TARGET * self.root_deviance else NAN

    cdef int record(self, const Summary* node, int number, int parent, Py_ssize_t n_used) except -1 nogil:
        cdef const Data* data = self.data
        cdef Py_ssize_t k, chosen = 0
        cdef double value = node.mean + self.problem.origin
        if self.n_nodes == self.nodes.shape[0]:
            with gil:
                self.nodes = np.concatenate([self.nodes.base, np.zeros(self.n_nodes, dtype=NODE)], dtype=NODE)
                self.chances = np.concatenate([self.chances.base] * 2)
        if data.n_classes:
            # R gives a tie to the class of the row that stands where the parent stands among the nodes.
            if 0 <= parent < n_used:
                chosen = data.classes[self.used_rows[parent]]
            for k in range(data.n_classes):
                self.chances[self.n_nodes, k] = node.sums[k] / node.weight
                if node.sums[k] > node.sums[chosen]:
                    chosen = k
            value = chosen + 1
        cdef int depth = self.nodes[parent].depth + 1 if parent >= 0 else 0
        self.nodes[self.n_nodes] = Node(node.weight, node.deviance, value, 0, number, parent, -1, depth, -1, 0, 0, 0)
        self.n_nodes += 1
        return self.n_nodes - 1

    cdef int grow_node(self, const Summary* node, int number, int parent, Py_ssize_t n_used) except -1 nogil:
        cdef int position = self.record(node, number, parent, n_used), best = self.best_predictor(node)
        cdef int32_t* rows = self.in_data_order + node.start
        cdef int32_t* ends = &self.ends[0]
        cdef Py_ssize_t i, j, n_left, n_right
        for i in range(node.size):
            ends[rows[i]] = position
        if best < 0:
            return 0
        cdef Node* entry = &self.nodes[position]
        cdef const Offer* offer = &self.offers[best]
        if entry.depth >= DEEPEST:
            with gil:
                raise ValueError(f"maximum depth reached: a tree has {DEEPEST} levels at most; raise mincut or mindev")
        entry.predictor, entry.left_levels, entry.right_levels = best, offer.left_levels, offer.right_levels
        if not offer.left_levels:
            entry.cut = cut_between(offer.lower, offer.upper)
        cdef const double* x = &self.problem.x[best, 0]
        cdef uint8_t* sides = &self.sides[0]
        cdef Summary left, right
        for i in range(node.size):
            sides[rows[i]] = side_of(entry, x[rows[i]])
        n_left = divide(rows, node.size, sides, self.spare, &n_right)
        self.summarise(&left, node.start, n_left, 2 * entry.depth + 1)
        self.summarise(&right, node.start + n_left, n_right, 2 * entry.depth + 2)
        if self.target(&left) > 0 or self.target(&right) > 0:
            for j in range(self.problem.order.shape[0]):
                divide(&self.lists[j, node.start], node.size, sides, self.spare, &n_right)
        self.grow_node(&left, 2 * number, position, n_used)
        self.nodes[position].right = self.n_nodes
        return self.grow_node(&right, 2 * number + 1, position, n_used)

    cdef int best_predictor(self, const Summary* node) except -2 nogil:
        cdef const Data* data = self.data
        cdef double target = self.target(node), lowest = INFINITY
        if not target > 0:
            return -1
        # A generous bound on the rounding of R's scores, whose terms are as large as `scale`.
        cdef double scale = node.weight * (1 + abs(log(node.weight))) * 4 if data.n_classes else node.squares
        cdef double margin = 32 * (node.size + data.n_classes) * ROUNDOFF * scale
        cdef int j, best = -1, n_close = 0
        for j in range(self.n_predictors):
            count_work(&self.work, node.size + 100)
            self.offers[j] = NO_OFFER
            if self.problem.n_levels[j]:
                search_levels(
                    data, node, &self.problem.codes[self.problem.list_of[j], 0], self.in_data_order + node.start,
                    self.problem.n_levels[j], self.problem.is_ordered[j], self.room, &self.offers[j]
                )
            else:
                self.screen(node, j, min(lowest, target) + margin, margin)
            lowest = min(lowest, self.offers[j].score)
        cdef double bar = min(lowest, target) + margin
        for j in range(self.n_predictors):
            n_close += (self.offers[j].score <= bar) + (self.offers[j].runner_up <= bar)
        cdef bint is_clear = (n_close == 1 and lowest < target - margin) or (data.n_classes and data.has_whole_weights)
        for j in range(self.n_predictors):
            if self.offers[j].score <= bar:
                if not (is_clear or self.problem.n_levels[j]):
                    self.score_as_r(node, j)
                if self.offers[j].score < target:
                    best, target = j, self.offers[j].score
        return best

    cdef void screen(self, const Summary* node, int j, double bar, double margin) noexcept nogil:
        cdef const Data* data = self.data
        cdef const double* x = &self.problem.x[j, 0]
        cdef const int32_t* rows = &self.lists[self.problem.list_of[j], node.start]
        cdef Offer* offer = &self.offers[j]
        cdef double* sums = self.room + 4 * data.n_classes
        cdef double weight = node.weight, missing = 0, centred = 0, deviance, mean
        cdef Py_ssize_t i, k, m = node.size
        while m and x[rows[m - 1]] != x[rows[m - 1]]:
            m -= 1
        for k in range(data.n_classes):
            sums[k] = node.sums[k]
        for i in range(m, node.size):
            weight -= data.weights[rows[i]]
            if data.n_classes:
                missing += own_deviance(data, node, rows[i])
                sums[data.classes[rows[i]]] -= data.weights[rows[i]]
            else:
                centred -= data.weights[rows[i]] * (data.y[rows[i]] - node.mean)
        if weight < LEAST_WEIGHT or m < 2 * data.mincut:
            return
        if data.n_classes:
            if m <= SMALL_NODE and data.phi_table != NULL and not data.is_gini:
                screen_counts(data, x, rows, m, sums, bar - missing, margin, self.keys, self.room, offer)
            else:
                scan_classes(data, x, rows, m, weight, sums, bar - missing, margin, self.room, offer)
            offer.score, offer.runner_up = offer.score + missing, offer.runner_up + missing
        else:
            deviance = node.deviance - centred * centred / weight
            mean = node.mean + centred / weight
            screen_means(data, x, rows, m, weight, mean, deviance, bar, margin, self.keys, offer)

    cdef int score_as_r(self, const Summary* node, int j) except -1 nogil:
        cdef const double* x = &self.problem.x[j, 0]
        cdef const int32_t* rows = &self.lists[self.problem.list_of[j], node.start]
        cdef Offer* offer = &self.offers[j]
        cdef double weight = 0, missing = 0
        cdef Py_ssize_t i, m = 0
        cdef int32_t row
        for i in range(node.size):
            row = self.in_data_order[node.start + i]
            if x[row] == x[row]:
                self.keys[m], self.spare[m] = x[row], row
                weight, m = weight + self.data.weights[row], m + 1
            else:
                missing += own_deviance(self.data, node, row)
        for i in range(1, m):
            if x[rows[i - 1]] == x[rows[i]]:  # distinct values have only one order, which is known
                shell_sort(self.keys, self.spare, m)
                rows = self.spare
                break
        offer[0] = NO_OFFER
        if self.data.n_classes:
            scan_classes(self.data, x, rows, m, weight, NULL, INFINITY, 0, self.room, offer)
        else:
            scan_means(self.data, x, rows, m, weight, offer)
        offer.score += missing
        return 0
