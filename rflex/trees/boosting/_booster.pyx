# vectors: avx2 avx512
"""Stochastic gradient boosting (Friedman 2001, 2002), with R's trees to the last bit.

A tree grows best first. Each leaf has, for each predictor, a ceiling on its gains. The highest ceiling of all is
lowered step by step, from a bound on whole bins to one on single cuts to R's own scan, until a scanned gain is above
every ceiling.

Threads share the histograms and the bounds, which only decide what is scanned, and draw the next bag. Every sum that
reaches the model is made by one thread in one order.
"""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int8_t, int32_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from rflex.base._stream cimport RandomStream, Stream
from rflex.numerics._runtime cimport count_work
from rflex.trees.boosting._crew cimport MOST_HANDS, Crew
from rflex.trees.boosting._histogram cimport GROUP, Cell, Units, cell_of, count_group, subtract_cells
from rflex.trees.boosting._loss cimport MOST_LEAVES, OUT_OF_BAG, Leaf, Loss, Sums
from rflex.trees.boosting._predictor cimport Bag, Predictor, Split
from rflex.trees.boosting._routing cimport divide_rows, route_by_level, route_by_number
from rflex.trees.boosting._scan cimport Levels, scan_factor, scan_number
from rflex.trees.boosting._screen cimport Candidates, bound_predictor, refine

import numpy as np


cdef enum:
    MOST_NODES = 148
    LARGEST_SUM = 2147483000


cdef struct Search:
    # Of one leaf.
    Cell* cells
    Candidates* candidates
    Py_ssize_t next_variable  # the one with the highest ceiling
    double floor
    Split best
    int node


cdef struct Survey:
    # What new leaves need.
    int n_counted, n_bounded
    int[3] counted, bounded
    int heir  # the leaf whose histograms are its parent's less the counted ones; -1 at the root


cdef struct Hand:
    # What a thread keeps to itself while it opens bins.
    int32_t* spare
    double floor


cdef struct Draw:
    uint8_t* tags
    int32_t* rows
    Py_ssize_t n_rows


cdef struct Node:
    Split split  # its variable is -1 in a leaf
    int first_child
    int leaf
    Sums sums
    double value


cdef packed struct Record:
    int32_t variable
    int32_t[3] children
    double cut
    double gain
    double weight
    double value


RECORD = np.dtype(
    [("variable", "i4"), ("children", "i4", 3), ("cut", "f8"), ("gain", "f8"), ("weight", "f8"), ("value", "f8")]
)


cdef void* address(array) except? NULL:
    return <void*><size_t>array.ctypes.data


cdef void draw_task(void* booster, Py_ssize_t _item, int _hand) noexcept nogil:
    (<Booster>booster).draw_next_bag()


cdef void survey_task(void* booster, Py_ssize_t group, int _hand) noexcept nogil:
    (<Booster>booster).survey_group(group)


cdef void refine_task(void* booster, Py_ssize_t item, int hand) noexcept nogil:
    (<Booster>booster).refine_listed(item, hand)


@cython.final
cdef class Booster:
    """Grows trees on `Binned` predictors, and moves the fit of the `loss`."""

    cdef Loss loss
    cdef Crew crew
    cdef int n_hands
    cdef Hand[MOST_HANDS] hands
    cdef Stream* stream
    cdef Draw drawn, next_drawn
    cdef Survey fresh
    cdef int32_t* listed  # predictors whose bins are to be opened, in the leaf `opened`
    cdef list arrays
    cdef Predictor* predictors
    cdef Py_ssize_t n_predictors, n_groups, n_cells, n_splits, most_levels, work
    cdef double shrinkage, bag_fraction, per_weight
    cdef bint may_screen, screens
    cdef Bag bag
    cdef Units units
    cdef Levels levels
    cdef int32_t* bag_rows
    cdef double* products
    cdef Cell* row_cells
    cdef int8_t* node_directions
    cdef int n_leaves, n_nodes, opened
    cdef Leaf[MOST_LEAVES] leaves
    cdef Search[MOST_LEAVES] searches
    cdef Node[MOST_NODES] nodes
    cdef double[256] steps
    # Where the next finished node, and the next directions of a factor, are written.
    cdef Record* record
    cdef int8_t* directions

    def __init__(self, binned, Loss loss not None, settings, monotone, int n_threads, bint screens=True):
        self.loss, self.n_hands, self.arrays = loss, min(max(n_threads, 1), MOST_HANDS), [binned]
        self.n_splits, self.shrinkage, self.bag_fraction = settings.n_splits, settings.shrinkage, settings.bag_fraction
        if not (0 < self.n_splits <= MOST_LEAVES // 2 and 0 < self.bag_fraction <= 1 and settings.least_rows > 0):
            raise ValueError("the settings of this model are damaged")
        if binned.x.shape != (loss.n_rows, len(monotone)) or binned.bins.shape[1] != loss.n_train:
            raise ValueError("the rows of this model are damaged")
        self.may_screen = screens and not loss.bags_groups
        self.read_predictors(binned, monotone)
        cdef Py_ssize_t k, n = loss.n_train
        self.crew = Crew(self.n_hands, 2000 + n // 8)
        for k in range(self.n_hands):
            self.hands[k].spare = <int32_t*>self.room(4 * n + 4)
        self.bag = Bag(NULL, loss.z, loss.w, loss.is_weighted, n, settings.least_rows, self.hands[0].spare)
        self.drawn = self.next_drawn = self.room_for_a_bag()
        if self.n_hands > 1:
            self.next_drawn = self.room_for_a_bag()
        if loss.n_classes > 1:
            self.bag_rows = <int32_t*>self.room(4 * n + 4)
        self.row_cells, self.listed = <Cell*>self.room(n * sizeof(Cell)), <int32_t*>self.room(4 * self.n_predictors)
        self.units = Units(0, NULL, 0, 2 + 2e-6 * n, settings.least_rows, 0)
        self.per_weight = 1
        if loss.is_weighted:
            self.bag.wz = self.products = <double*>self.room(8 * n)
            self.round_weights(np.asarray(<double[:n]><double*>loss.w))
        k = self.most_levels + 1
        self.levels = Levels(<Sums*>self.room(k * sizeof(Sums)), <double*>self.room(8 * k), <int32_t*>self.room(4 * k))
        self.node_directions = <int8_t*>self.room(self.n_splits * self.most_levels)
        for k in range(2 * self.n_splits + 1):
            self.searches[k].cells = <Cell*>self.room(self.n_cells * sizeof(Cell))
            self.searches[k].candidates = <Candidates*>self.room(self.n_predictors * sizeof(Candidates))
            self.searches[k].best.directions = <int8_t*>self.room(self.most_levels)

    cdef void* room(self, Py_ssize_t n_bytes) except NULL:
        """Memory that lives as long as the booster, and starts on a cache line."""
        memory = np.empty(n_bytes + 64, np.uint8)
        self.arrays.append(memory)
        return <void*>((<size_t>address(memory) + 63) // 64 * 64)

    cdef Draw room_for_a_bag(self):
        return Draw(<uint8_t*>self.room(self.loss.n_rows), <int32_t*>self.room(4 * self.loss.n_train + 4), 0)

    cdef int read_predictors(self, binned, monotone) except -1:
        cdef const double[::1, :] x = binned.x
        cdef const int32_t[:, ::1] order = binned.order, edges = binned.edges, is_mixed = binned.is_mixed
        cdef const uint16_t[:, ::1] bins = binned.bins
        cdef Py_ssize_t j
        self.n_predictors, self.most_levels = x.shape[1], binned.n_levels.max()
        self.n_groups = min(self.n_hands * ((self.n_predictors - 1) // (self.n_hands * GROUP) + 1), self.n_predictors)
        self.predictors = <Predictor*>self.room(self.n_predictors * sizeof(Predictor))
        for j in range(self.n_predictors):
            self.predictors[j].first_cell, self.predictors[j].n_bins = self.n_cells, binned.n_bins[j]
            self.n_cells += self.predictors[j].n_bins + 2
            self.predictors[j].x, self.predictors[j].order = &x[0, j], &order[j, 0]
            self.predictors[j].bins = &bins[j, 0]
            self.predictors[j].edges, self.predictors[j].is_mixed = &edges[j, 0], &is_mixed[j, 0]
            self.predictors[j].n_levels, self.predictors[j].monotone = binned.n_levels[j], monotone[j]
        return 0

    cdef int round_weights(self, weights) except -1:
        self.per_weight = (LARGEST_SUM - len(weights)) / weights.sum()
        rounded = np.maximum(np.rint(weights * self.per_weight), weights > 0).astype(np.int32)
        self.arrays.append(rounded)
        self.units.weights, self.units.blur = <int32_t*>address(rounded), 1
        self.units.least_weight = max(0, 0.9999 * self.bag.least * weights.min() * self.per_weight - self.units.noise)
        return 0

    def boost(self, Py_ssize_t n_iterations, RandomStream stream not None):
        """The new trees' nodes, the number in each tree, their factors' directions, and each iteration's scores."""
        self.stream = &stream.state
        return self.crew.lead(lambda: self.iterate(n_iterations))

    cdef tuple iterate(self, Py_ssize_t n_iterations):
        cdef Py_ssize_t i, k, n_classes = self.loss.n_classes, n_trees = n_iterations * n_classes
        records = np.empty(n_trees * (3 * self.n_splits + 1), RECORD)
        directions = np.empty(n_trees * self.n_splits * self.most_levels, np.int8)
        cdef int32_t[::1] sizes = np.empty(n_trees, np.int32)
        cdef double[:, ::1] scores = np.empty((3, n_iterations))
        # A bag of groups takes its draws between those of the errors, and depends on the fit.
        cdef bint draws_ahead = self.n_hands > 1 and not self.loss.bags_groups
        self.record, self.directions = <Record*>address(records), <int8_t*>address(directions)
        with nogil:
            for i in range(n_iterations):
                if i and draws_ahead:
                    self.crew.finish()
                else:
                    self.draw_next_bag()
                self.drawn, self.next_drawn = self.next_drawn, self.drawn
                self.bag.tags = self.drawn.tags
                for k in range(n_classes):
                    self.return_to_root()
                    self.grow_tree(k, self.drawn.n_rows)
                    if draws_ahead and k + 1 == n_classes and i + 1 < n_iterations:
                        self.crew.start(draw_task, <void*>self, 1)
                    self.add_tree(k)
                    sizes[i * n_classes + k] = self.n_nodes
                scores[0, i], scores[1, i] = self.loss.scores.train, self.loss.scores.valid
                scores[2, i] = self.loss.scores.improvement
        records = records[:self.record - <Record*>address(records)]
        directions = directions[:self.directions - <int8_t*>address(directions)].copy()
        return records, np.asarray(sizes), directions, np.asarray(scores)

    cdef int draw_next_bag(self) except -1 nogil:
        cdef Draw* draw = &self.next_drawn
        draw.n_rows = self.loss.draw_bag(self.stream, self.bag_fraction, draw.tags, draw.rows)
        memset(draw.tags + self.bag.n_train, OUT_OF_BAG, self.loss.n_rows - self.bag.n_train)
        return 0

    cdef void return_to_root(self) noexcept nogil:
        """A tree rearranges the bag's rows, so each of several classes gets a copy."""
        cdef uint8_t* tags = self.bag.tags
        cdef Py_ssize_t i
        if self.loss.n_classes == 1:
            self.bag_rows = self.drawn.rows
            return
        memcpy(self.bag_rows, self.drawn.rows, self.drawn.n_rows * sizeof(int32_t))
        for i in range(self.loss.n_rows):
            tags[i] &= OUT_OF_BAG

    cdef int grow_tree(self, Py_ssize_t k, Py_ssize_t n_bagged) except -1 nogil:
        cdef int i, chosen
        self.loss.set_working_response(k, self.bag_rows, n_bagged)
        self.plant(n_bagged)
        for i in range(self.n_splits):
            chosen = self.choose_leaf()
            if chosen < 0:
                break
            self.split(chosen, i)
            if i + 1 < self.n_splits:
                self.survey_children(chosen)
        return 0

    cdef int add_tree(self, Py_ssize_t k) except -1 nogil:
        self.loss.fit_leaves(self.leaves, self.n_leaves, self.bag.tags, self.bag.least)
        self.settle_values()
        self.write(0, self.record)
        return self.loss.advance(k, self.bag.tags, self.steps, self.stream)

    cdef int plant(self, Py_ssize_t n) except -1 nogil:
        # R counts this many rows at the root even where a bag of groups holds another number.
        cdef Sums sums = Sums(0, 0, <Py_ssize_t>(self.bag_fraction * self.bag.n_train))
        cdef const int32_t* rows = self.bag_rows
        cdef const double* wz = self.bag.wz
        cdef double size = 0
        cdef Py_ssize_t i
        if self.bag.is_weighted:
            for i in range(n):
                self.products[rows[i]] = self.bag.w[rows[i]] * self.loss.z[rows[i]]
                sums.weight += self.bag.w[rows[i]]
        else:
            sums.weight = n
        for i in range(n):
            sums.total += wz[rows[i]]
            size += fabs(wz[rows[i]])
        self.screens = self.may_screen and 1e-100 < size < 1e100
        self.units.per_wz = (LARGEST_SUM - n) / size
        self.units.gain = self.per_weight / self.units.per_wz / self.units.per_wz
        self.n_leaves, self.n_nodes = 1, 0
        self.leaves[0] = Leaf(self.bag_rows, n, sums, 0)
        self.add_node(0)
        self.fresh.n_counted, self.fresh.n_bounded, self.fresh.heir = 0, 0, -1
        if self.screens:
            self.list_for_counting(0)
        self.begin_search(0)
        return self.survey()

    cdef void add_node(self, int leaf) noexcept nogil:
        cdef Node* node = &self.nodes[self.n_nodes]
        node.split.variable, node.leaf, node.sums = -1, leaf, self.leaves[leaf].sums
        self.searches[leaf].node = self.n_nodes
        self.n_nodes += 1

    cdef Cell* row_cells_of(self, const Leaf* leaf) noexcept nogil:
        return self.row_cells + (leaf.rows - self.bag_rows)

    cdef void list_for_counting(self, int leaf) noexcept nogil:
        cdef Py_ssize_t i, n = self.leaves[leaf].n_rows
        cdef const int32_t* rows = self.leaves[leaf].rows
        cdef Units units = self.units
        cdef Cell* row_cells = self.row_cells_of(&self.leaves[leaf])
        cdef const double* wz = self.bag.wz
        for i in range(n):
            row_cells[i] = cell_of(&units, wz, rows[i])
        self.fresh.counted[self.fresh.n_counted] = leaf
        self.fresh.n_counted += 1
        self.work += n * self.n_predictors

    cdef void begin_search(self, int leaf) noexcept nogil:
        cdef Search* search = &self.searches[leaf]
        cdef Py_ssize_t j, n = self.leaves[leaf].n_rows
        search.floor, search.best.gain, search.best.variable, search.next_variable = 0, 0, -1, 0
        if n <= self.bag.least or (self.screens and n < 2 * self.bag.least):
            search.candidates[0].ceiling = 0
        elif self.screens:
            self.fresh.bounded[self.fresh.n_bounded] = leaf
            self.fresh.n_bounded += 1
        else:
            for j in range(self.n_predictors):
                search.candidates[j] = Candidates(INFINITY, 1, self.bag.n_train)

    cdef int survey(self) except -1 nogil:
        """Give the new leaves their histograms and first ceilings."""
        cdef int k
        if self.fresh.n_bounded:
            self.crew.run(survey_task, <void*>self, self.n_groups)
        for k in range(self.fresh.n_bounded):
            self.find_next_variable(&self.searches[self.fresh.bounded[k]])
        return count_work(&self.work, self.loss.n_rows)

    cdef void survey_group(self, Py_ssize_t group) noexcept nogil:
        cdef Py_ssize_t j, start = group * self.n_predictors // self.n_groups
        cdef Py_ssize_t width = (group + 1) * self.n_predictors // self.n_groups - start
        cdef const Predictor* members = self.predictors + start
        cdef Py_ssize_t first = members.first_cell
        cdef Py_ssize_t n_cells = members[width - 1].first_cell + members[width - 1].n_bins + 2 - first
        cdef Search* search
        cdef Leaf* leaf
        cdef int k
        for k in range(self.fresh.n_counted):
            leaf, search = &self.leaves[self.fresh.counted[k]], &self.searches[self.fresh.counted[k]]
            count_group(members, width, leaf.rows, self.row_cells_of(leaf), leaf.n_rows, search.cells)
            if self.fresh.heir >= 0:
                subtract_cells(self.searches[self.fresh.heir].cells + first, search.cells + first, n_cells)
        for k in range(self.fresh.n_bounded):
            search = &self.searches[self.fresh.bounded[k]]
            for j in range(start, start + width):
                search.candidates[j] = bound_predictor(&self.predictors[j], search.cells, &self.bag, &self.units)

    cdef int survey_children(self, int left) except -1 nogil:
        """The largest child takes over its parent's histograms, less those of the others."""
        cdef int k, right = self.n_leaves - 2, largest = left
        for k in range(right, right + 2):
            if self.leaves[k].n_rows > self.leaves[largest].n_rows:
                largest = k
        self.fresh.n_counted, self.fresh.n_bounded, self.fresh.heir = 0, 0, largest
        if self.screens and self.leaves[largest].n_rows >= 2 * self.bag.least:
            self.searches[left].cells, self.searches[largest].cells = (
                self.searches[largest].cells, self.searches[left].cells
            )
            for k in range(self.n_leaves):
                if (k == left or k >= right) and k != largest and self.leaves[k].n_rows:
                    self.list_for_counting(k)
        self.begin_search(left)
        self.begin_search(right)
        self.begin_search(right + 1)
        return self.survey()

    cdef void find_next_variable(self, Search* search) noexcept nogil:
        cdef Py_ssize_t j, top = 0
        cdef double highest = 0
        for j in range(self.n_predictors):
            if search.candidates[j].ceiling > highest:
                top, highest = j, search.candidates[j].ceiling
        search.next_variable = top

    cdef int choose_leaf(self) except -2 nogil:
        """The first leaf with the largest gain, or -1 if none has a split."""
        cdef int k, best, doubtful
        cdef double gain, ceiling
        cdef Search* search
        while True:
            best, doubtful, gain, ceiling = -1, -1, 0, 0
            for k in range(self.n_leaves):
                search = &self.searches[k]
                if search.best.gain > gain:
                    best, gain = k, search.best.gain
                if search.candidates[search.next_variable].ceiling > ceiling:
                    doubtful, ceiling = k, search.candidates[search.next_variable].ceiling
            if doubtful < 0 or ceiling < gain:
                return best
            self.lower_ceiling(doubtful)

    cdef int lower_ceiling(self, int leaf) except -1 nogil:
        cdef Search* search = &self.searches[leaf]
        cdef Py_ssize_t j = search.next_variable
        cdef Predictor* predictor = &self.predictors[j]
        cdef Candidates* cuts = &search.candidates[j]
        if not cuts.first:
            self.refine_leaf(leaf)
        else:
            if predictor.n_levels:
                scan_factor(predictor, j, &self.bag, &self.leaves[leaf], &self.levels, &search.best)
            else:
                scan_number(predictor, j, &self.bag, &self.leaves[leaf], leaf, cuts.first, cuts.last, &search.best)
            cuts.ceiling, search.floor = 0, max(search.floor, search.best.gain)
        self.find_next_variable(search)
        return count_work(&self.work, self.bag.n_train + self.n_predictors)

    cdef void refine_leaf(self, int leaf) noexcept nogil:
        """Open the bins of the most promising predictor. Once that has set a floor, threads open all its rivals'."""
        cdef Search* search = &self.searches[leaf]
        cdef Py_ssize_t j, n_listed = 1
        cdef double bar = 0
        cdef int k
        self.opened, self.listed[0] = leaf, search.next_variable
        if self.n_hands > 1 and search.floor > 0:
            for k in range(self.n_leaves):
                bar = max(bar, self.searches[k].floor)
            for j in range(self.n_predictors):
                if j != search.next_variable and not search.candidates[j].first and search.candidates[j].ceiling > bar:
                    self.listed[n_listed] = j
                    n_listed += 1
        for k in range(self.n_hands):
            self.hands[k].floor = search.floor
        if n_listed == 1:
            self.refine_listed(0, 0)
        else:
            self.crew.run(refine_task, <void*>self, n_listed)
        for k in range(self.n_hands):
            search.floor = max(search.floor, self.hands[k].floor)
        self.work += (n_listed - 1) * self.bag.n_train

    cdef void refine_listed(self, Py_ssize_t item, int hand) noexcept nogil:
        cdef Search* search = &self.searches[self.opened]
        cdef Py_ssize_t j = self.listed[item]
        cdef Bag bag = self.bag
        bag.spare = self.hands[hand].spare
        search.candidates[j] = refine(
            &self.predictors[j], search.cells, &bag, &self.units, self.opened, &self.hands[hand].floor
        )

    cdef void split(self, int left, int number) noexcept nogil:
        """The left child takes its parent's place among the leaves, and the other two are appended."""
        cdef Node* node = &self.nodes[self.searches[left].node]
        cdef Split* split = &node.split
        cdef int k, right = self.n_leaves
        cdef int child
        cdef Leaf* leaves = self.leaves
        split[0], node.first_child = self.searches[left].best, self.n_nodes
        cdef Predictor* predictor = &self.predictors[split.variable]
        if predictor.n_levels:
            split.directions = <int8_t*>memcpy(
                self.node_directions + number * self.most_levels, split.directions, predictor.n_levels
            )
            route_by_level(predictor, split.directions, self.bag.tags, self.loss.n_rows, left, right)
        else:
            route_by_number(predictor, split.cut, self.bag.tags, self.bag.n_train, self.loss.n_rows, left, right)
        divide_rows(&leaves[left], &leaves[right], self.bag.tags, left, self.bag.spare)
        leaves[right + 1].n_rows = 0
        if split.children[2].count:
            divide_rows(&leaves[right], &leaves[right + 1], self.bag.tags, right, self.bag.spare)
        else:
            split.children[2] = Sums(node.sums.total, node.sums.weight, 0)
        # A cut between adjacent doubles can equal one of them. The inherited sums then are not those of the rows.
        self.screens &= leaves[left].n_rows == split.children[0].count
        self.n_leaves += 2
        for k in range(3):
            child = right + k - 1 if k else left
            leaves[child].sums = split.children[k]
            self.add_node(child)

    cdef void settle_values(self) noexcept nogil:
        """An inner node has its children's mean. A small or weightless leaf of missing values just takes that mean."""
        cdef Node* node
        cdef Node* child
        cdef double total, weight
        cdef int k
        for k in range(self.n_nodes - 1, -1, -1):
            node = &self.nodes[k]
            if node.split.variable < 0:
                node.value = self.leaves[node.leaf].value
                continue
            child = &self.nodes[node.first_child]
            total = child[0].sums.weight * child[0].value + child[1].sums.weight * child[1].value
            weight = child[0].sums.weight + child[1].sums.weight
            if child[2].split.variable < 0 and (child[2].sums.count < self.bag.least or not child[2].sums.weight):
                node.value = child[2].value = total / weight
            else:
                node.value = (total + child[2].sums.weight * child[2].value) / (weight + child[2].sums.weight)

    cdef void write(self, int number, const Record* root) noexcept nogil:
        """Record a node and then its three branches, and set the steps of their leaves."""
        cdef Node* node = &self.nodes[number]
        cdef Record* record = self.record
        cdef int k, n_levels
        self.record += 1
        record.variable, record.weight = node.split.variable, node.sums.weight
        record.value = self.shrinkage * node.value
        if node.split.variable < 0:
            record.children[0] = record.children[1] = record.children[2] = -1
            record.cut, record.gain = record.value, 0
            self.steps[node.leaf] = self.steps[node.leaf + OUT_OF_BAG] = record.value
            return
        record.cut, record.gain = node.split.cut, node.split.gain
        n_levels = self.predictors[node.split.variable].n_levels
        memcpy(self.directions, node.split.directions, n_levels)
        self.directions += n_levels
        for k in range(3):
            record.children[k] = self.record - root
            self.write(node.first_child + k, root)
