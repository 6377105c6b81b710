"""Grows one tree, depth first, on lists of rows that stay sorted by each predictor as they are divided.

Each node has one list for each predictor, without the rows that miss it; one with all its rows in the first
predictor's order, in which R sums a node's statistics; and one with the held-out rows that reach it.
"""

from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock, PyThread_release_lock,
    PyThread_type_lock,
)
from libc.math cimport INFINITY, fabs, log, sqrt
from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from rflex.trees.cart._lists cimport SPARE_SLOT, divide, keep
from rflex.trees.cart._nodes cimport RatePrior, describe_node, rate_prior
from rflex.trees.cart._problem cimport Problem
from rflex.trees.cart._records cimport (
    ANOVA, FEW_CLASSES, LEFT, NEITHER, POISSON, RIGHT, RIGHT_SHIFT, Data, Node, RowList, Split,
    column_of, insert_ranked, resized, side_of,
)
from rflex.trees.cart._screen cimport Promise, Screen, prepare_small_node, screen_cuts, screen_room
from rflex.trees.cart._search cimport Search, search_factor, search_number
from rflex.trees.cart._surrogates cimport BLOCK_ROWS, Mimic, find_surrogate
from rflex.numerics._runtime cimport count_work

cimport cython
import numpy as np

cdef enum:
    LEVEL_SUMS = 2    # what a search sums for each level, beside the `width` of the response
    LEVEL_COUNTS = 3  # the integers that a search keeps for each level; a surrogate's two fit in the same room
    END_MARGIN = 8    # bytes, which keep `candidate_sides` inside the block when there is no factor
    CALL_WORK = 16    # the fixed cost of a search, and the cost of scoring one cut, in rows read


cdef struct Summary:
    double risk
    int n_splits


def root_risk(Problem problem):
    """The risk of all rows, as the root of their tree will have it."""
    cdef int32_t[::1] every = np.arange(problem.data.n_rows, dtype=np.int32)
    cdef double[::1] tallies = np.empty(2 * problem.n_tallies + 1)
    cdef RowList rows = RowList(&every[0], problem.data.n_rows)
    cdef Node root
    describe_node(&problem.data, rows, rate_prior(&problem.data, rows, problem.shrink), &root, &tallies[0])
    return root.risk


@cython.final
cdef class Batch:
    """The trees without each fold from `first` on, where fold 0 stands for the tree of all rows.

    Each has its `alpha`, which is cp times a risk. Without `folds` there is one tree, which uses up `order` in place.
    """

    cdef readonly list trees
    cdef Problem problem
    cdef const int32_t[::1] folds
    cdef Growth** growths
    cdef int n_trees, n_taken
    cdef PyThread_type_lock lock

    def __cinit__(self, Problem problem, const int32_t[::1] folds, int first, list alphas, double largest):
        cdef Grown grown
        cdef int k
        self.problem, self.folds, self.n_trees, self.trees = problem, folds, len(alphas), []
        self.growths, self.lock = <Growth**>resized(NULL, self.n_trees * sizeof(Growth*)), PyThread_allocate_lock()
        if self.lock == NULL:
            raise MemoryError
        for k in range(self.n_trees):
            grown = Grown.__new__(Grown)
            grown.problem, self.growths[k] = problem, &grown.growth
            grown.growth.fold, grown.growth.alpha, grown.growth.largest = first + k, alphas[k], largest
            self.trees.append(grown)

    def __dealloc__(self):
        free(self.growths)
        if self.lock != NULL:
            PyThread_free_lock(self.lock)

    cdef Growth* take(self, bint is_over) noexcept nogil:
        cdef Growth* tree = NULL
        PyThread_acquire_lock(self.lock, WAIT_LOCK)
        if is_over:
            self.n_taken = self.n_trees
        elif self.n_taken < self.n_trees:
            tree = self.growths[self.n_taken]
            self.n_taken += 1
        PyThread_release_lock(self.lock)
        return tree

    def work(self):
        """Grow trees until none is left, or the tree of all rows has no split. Several threads may do so at once."""
        cdef Grower grower = Grower(self.problem, self.folds is None)
        cdef const int32_t* folds = NULL
        cdef Growth* tree
        if self.folds is not None:
            folds = &self.folds[0]
        with nogil:
            tree = self.take(False)
            while tree != NULL:
                grower.grow(tree, folds)
                tree = self.take(tree.fold == 0 and tree.n_splits == 0)


cdef class Grown:
    """A tree as the grower leaves it."""

    def __dealloc__(self):
        free(self.growth.nodes)
        free(self.growth.tallies)
        free(self.growth.splits)
        free(self.growth.level_sides)
        free(self.growth.rows)

    @property
    def largest_improvement(self):
        return self.growth.largest

    def stands_beside(self, double largest):
        """Whether all its splits would have qualified, had that improvement been seen before."""
        return qualifies(self.growth.smallest, largest) or self.growth.smallest == INFINITY


cdef inline bint qualifies(double improve, double largest) noexcept nogil:
    return improve > largest * 1e-10


@cython.final
cdef class Grower:
    cdef Problem problem
    cdef const Data* data
    cdef Data view             # what the searches read
    cdef Growth* tree
    cdef uint8_t[::1] memory
    cdef Search search
    cdef Screen screen
    cdef Mimic mimic
    cdef bint is_fold, in_place
    cdef int p, n_lists
    cdef RatePrior prior
    cdef RowList* lists        # those of the two children at each depth
    cdef int32_t* room         # for the rows of the lists
    cdef int32_t* spare
    cdef int32_t* favourites  # predictors, the latest winners first: they set a high bar for the rest
    cdef int32_t* end       # by row
    cdef uint8_t* side      # by row
    cdef double* residual   # by row
    cdef double* leaders
    cdef Promise* promises
    cdef Split* candidates
    cdef Split* ranked
    cdef uint8_t* candidate_sides
    cdef int32_t[::1] renumbering  # for a view of many classes: by row, then to the view and from it
    cdef double[::1] class_mass

    def __init__(self, Problem problem, bint in_place):
        self.problem, self.data, self.in_place = problem, &problem.data, in_place
        self.p, self.n_lists = self.data.n_predictors, self.data.n_predictors + 2
        self.view, self.mimic.data = problem.data, self.data
        self.search.data = self.screen.data = &self.view
        self.mimic.among_present = problem.surrogatestyle
        cdef Py_ssize_t n = self.data.n_rows, width = self.data.width
        self.room = self.allocate(n + SPARE_SLOT + (0 if in_place else self.p * n))
        if width > FEW_CLASSES:
            self.renumbering, self.class_mass = np.zeros(n + 2 * width, np.int32), np.empty(width)
            self.view.classes, self.view.class_number = &self.renumbering[0], &self.renumbering[n + width]
            self.view.class_mass = &self.class_mass[0]

    cdef int32_t* allocate(self, Py_ssize_t n_listed) except NULL:
        """Carve all working arrays from one block, widest types first, and return the room for the lists."""
        cdef Py_ssize_t n = self.data.n_rows, p = self.p, width = self.data.width, levels = self.problem.most_levels
        cdef Py_ssize_t n_doubles = n + p + 2 * width + levels * (width + LEVEL_SUMS) + screen_room(self.data)
        # Each depth holds the lists of two siblings.
        cdef Py_ssize_t n_heads = 2 * (self.problem.maxdepth + 1) * self.n_lists
        cdef Py_ssize_t n_blocks = n // BLOCK_ROWS + 1
        # In turn: `end`, `favourites`, `spare`, the counts of a search or a surrogate, and the lists.
        cdef Py_ssize_t n_ints = n + p + (n + SPARE_SLOT) + (LEVEL_COUNTS * levels + n_blocks) + n_listed
        # Through numpy a large block gets huge pages, which spares both page faults and misses on scattered rows.
        self.memory = np.empty(
            n_doubles * sizeof(double) + n_heads * sizeof(RowList) + p * (sizeof(Promise) + 2 * sizeof(Split))
            + n_ints * sizeof(int32_t) + n + self.problem.first_level[p] + END_MARGIN,
            np.uint8,
        )
        self.screen.residual = self.residual = <double*>&self.memory[0]
        self.leaders = self.residual + n
        self.search.sums1 = self.leaders + p
        self.search.sums2 = self.search.sums1 + width
        self.mimic.sums = self.search.level_sums = self.search.sums2 + width
        self.screen.room = self.search.level_sums + levels * (width + LEVEL_SUMS)
        self.lists = <RowList*>(self.residual + n_doubles)
        self.promises = <Promise*>(self.lists + n_heads)
        self.candidates = <Split*>(self.promises + p)
        self.ranked = self.candidates + p
        self.end = <int32_t*>(self.ranked + p)
        self.favourites = self.end + n
        self.spare = self.favourites + p
        self.mimic.counts = self.search.level_counts = self.spare + n + SPARE_SLOT
        self.mimic.side = self.side = <uint8_t*>(self.end + n_ints)
        self.candidate_sides = self.side + n
        return self.end + n_ints - n_listed

    cdef int grow(self, Growth* tree, const int32_t* folds) except -1 nogil:
        """Only the tree of all rows has competitors. That of a fold follows the held-out rows to their ends."""
        cdef Summary summary
        cdef int i
        self.tree, self.is_fold, tree.smallest = tree, tree.fold > 0, INFINITY
        self.plant(folds, tree.fold)
        self.grow_node(0, self.lists, tree.nodes[0].risk, &summary)
        for i in range(tree.n_rows):
            tree.ends[i] = self.end[tree.rows[i]]
        return 0

    cdef int plant(self, const int32_t* folds, int fold) except -1 nogil:
        """Make the root and its lists."""
        cdef const Data* data = self.data
        cdef int i, j, n = data.n_rows, n_held = 0
        cdef const double* x
        cdef int32_t* room = self.room
        cdef RowList training
        for i in range(n if self.is_fold else 0):
            n_held += folds[i] == fold
        self.tree.n_rows = n_held if self.is_fold else n
        self.tree.rows = <int32_t*>resized(NULL, 2 * <Py_ssize_t>self.tree.n_rows * sizeof(int32_t))
        self.tree.ends = self.tree.rows + self.tree.n_rows
        for i in range(n):
            self.spare[i] = i
            self.side[i] = RIGHT if self.is_fold and folds[i] == fold else LEFT
        keep(RowList(self.spare, n), self.side, RIGHT_SHIFT if self.is_fold else 0, self.tree.rows)
        training = keep(RowList(self.spare, n), self.side, 0, self.spare)
        for j in range(self.p + 1):
            self.lists[j] = RowList(self.problem.order + <Py_ssize_t>(j % self.p) * n, n)
            if j == self.p or not self.in_place:
                self.lists[j] = keep(self.lists[j], self.side, 0, room)
                room += training.n
            count_work(&self.search.work, n)
        self.lists[self.p + 1] = RowList(room, n_held)
        memcpy(room, self.tree.rows, n_held * sizeof(int32_t))
        for j in range(self.p):
            self.favourites[j] = j
            if self.problem.incomplete[j]:
                x = column_of(data, j)
                for i in range(n):
                    self.side[i] = x[i] == x[i]
                self.lists[j] = keep(self.lists[j], self.side, 0, self.lists[j].at)
        self.prior = rate_prior(data, training, self.problem.shrink)
        self.add_node(training, 1, -1, 0)
        return 0

    cdef int add_node(self, RowList rows, int number, int parent, int depth) except -1 nogil:
        cdef Growth* tree = self.tree
        cdef Py_ssize_t n_tallies = self.problem.n_tallies
        if tree.n_nodes == tree.node_room:
            tree.node_room = 2 * tree.node_room + 64
            tree.nodes = <Node*>resized(tree.nodes, tree.node_room * sizeof(Node))
            tree.tallies = <double*>resized(tree.tallies, (tree.node_room + 1) * n_tallies * sizeof(double))
        cdef Node* node = &tree.nodes[tree.n_nodes]
        node[0] = Node(0, 0, 0, 0, number, parent, -1, depth, rows.n, -1, 0, 0)
        describe_node(self.data, rows, self.prior, node, tree.tallies + tree.n_nodes * n_tallies)
        tree.n_nodes += 1
        return tree.n_nodes - 1

    cdef int add_splits(self, int n) except -1 nogil:
        """Move the first `n` ranked splits into the tree."""
        cdef Growth* tree = self.tree
        cdef int i, n_levels
        cdef Split* split
        if tree.n_splits + n > tree.split_room:
            tree.split_room = 2 * tree.split_room + n + 64
            tree.splits = <Split*>resized(tree.splits, tree.split_room * sizeof(Split))
        for i in range(n):
            split = &tree.splits[tree.n_splits]
            split[0] = self.ranked[i]
            tree.n_splits += 1
            n_levels = self.data.n_levels[split.predictor]
            if tree.n_level_sides + n_levels > tree.level_room:
                tree.level_room = 2 * tree.level_room + n_levels + 256
                tree.level_sides = <uint8_t*>resized(tree.level_sides, tree.level_room)
            if n_levels:
                memcpy(tree.level_sides + tree.n_level_sides, self.sides_for(split.predictor), n_levels)
                split.first_level = tree.n_level_sides
                tree.n_level_sides += n_levels
        return 0

    cdef inline uint8_t* sides_for(self, int predictor) noexcept nogil:
        return self.candidate_sides + self.problem.first_level[predictor]

    cdef inline RowList weighty(self, RowList rows) noexcept nogil:
        """Rows of zero weight take no part in a search."""
        cdef int i, n = 0
        if not self.data.zero_weights:
            return rows
        for i in range(rows.n):
            self.spare[n] = rows.at[i]
            n += self.data.weight[rows.at[i]] > 0
        return RowList(self.spare, n)

    cdef void view_classes(self, const double* tallies, RowList rows) noexcept nogil:
        """Show the searches only the classes of this node, since the others add 0 to every sum."""
        cdef int32_t* classes = &self.renumbering[0]
        cdef int32_t* position = classes + self.data.n_rows
        cdef int32_t* number = position + self.data.width
        cdef int i, k, width = 0
        for k in range(self.data.width):
            if tallies[k] > 0 or k < 3:  # with fewer than three, a factor would be searched in another way
                position[k], number[width], self.class_mass[width] = width, k, self.data.class_mass[k]
                width += 1
        self.view.width = width
        for i in range(rows.n):
            classes[rows.at[i]] = position[self.data.classes[rows.at[i]]]

    cdef void prepare_screen(self, const Node* node, RowList rows) noexcept nogil:
        cdef const Data* data = self.data
        cdef double scale = 0, mean = node.value
        cdef const double* tallies = self.tree.tallies + (node - self.tree.nodes) * self.problem.n_tallies
        cdef int i, row
        prepare_small_node(&self.screen, rows.n)
        if data.rule == ANOVA:
            if data.unit_weights:  # all threads then read the one array, which stays in cache longer
                self.screen.residual, self.screen.origin = data.y, mean
            for i in range(0 if data.unit_weights else rows.n):
                row = rows.at[i]
                self.residual[row] = (data.y[row] - mean) * data.weight[row]
            # The second term is the effect of rounding in the mean.
            self.screen.tolerance = self.problem.slack * node.risk + (
                1e-13 * node.weight * fabs(mean) * sqrt(node.risk / self.problem.least_mass)
            )
        elif data.rule == POISSON:
            for i in range(rows.n):
                row = rows.at[i]
                self.residual[row] = data.amount[row] - mean * data.mass[row]
                scale += data.amount[row]
            self.screen.centre = mean
            self.screen.tolerance = self.problem.slack * (node.risk + scale * (1 + fabs(log(mean))))
        else:
            for i in range(data.width):
                scale += data.class_mass[i] * tallies[i]
            self.screen.tolerance = self.problem.slack * scale
            if data.width > FEW_CLASSES:
                self.view_classes(tallies, rows)

    cdef inline double raise_bar(self, double improve, int places) noexcept nogil:
        """Note one more predictor's improvement, and return the least that can still take a place."""
        cdef int i = places - 1
        if improve > self.leaders[i]:
            while i > 0 and improve > self.leaders[i - 1]:
                self.leaders[i] = self.leaders[i - 1]
                i -= 1
            self.leaders[i] = improve
        return self.leaders[places - 1]

    cdef int rank_splits(self, const Node* node, const RowList* lists, bint screens) except -1 nogil:
        """Fill `ranked` with the primary split and its competitors, and return their number."""
        cdef const Data* data = self.data
        cdef int j, n_ranked = 0, places = 1 if self.is_fold else self.problem.maxcompete + 1
        cdef double bar = 0
        cdef RowList rows
        cdef Split* split
        cdef Promise* promise
        # With costs, or with a list of two, even a predictor that takes no place can change the result.
        cdef bint eliminates = screens and places <= self.p and places != 2 and not self.problem.has_costs
        memset(self.leaders, 0, self.p * sizeof(double))
        for j in self.favourites[:self.p]:
            rows, split, promise = self.weighty(lists[j]), &self.candidates[j], &self.promises[j]
            split[0] = Split(0, 0, 0, j, rows.n, 0, 0)
            promise[0] = Promise(0, data.minbucket, rows.n - data.minbucket)
            count_work(&self.search.work, rows.n + CALL_WORK)
            if promise.first_cut > promise.last_cut:
                continue
            if data.n_levels[j]:
                search_factor(&self.search, rows, split, self.sides_for(j))
                promise[0] = Promise(split.improve, 1, 0)
            elif screens:
                promise[0] = screen_cuts(&self.screen, j, rows, bar)
            if eliminates:
                bar = self.raise_bar(promise.improve, places)
        for j in range(self.p):
            split, promise = &self.candidates[j], &self.promises[j]
            if promise.first_cut <= promise.last_cut and not promise.improve < bar - self.screen.tolerance:
                search_number(&self.search, self.weighty(lists[j]), promise.first_cut, promise.last_cut, split)
                count_work(
                    &self.search.work, split.count + <Py_ssize_t>(promise.last_cut - promise.first_cut) * CALL_WORK
                )
            if not split.improve > 0:
                continue
            if data.rule == ANOVA:
                split.improve /= node.risk
            self.tree.largest = max(self.tree.largest, split.improve)
            if qualifies(split.improve, self.tree.largest):
                self.tree.smallest = min(self.tree.smallest, split.improve)
                split.improve /= self.problem.cost[j]
                n_ranked = insert_ranked(self.ranked, n_ranked, places, split)
        return n_ranked

    cdef inline void favour(self, int32_t winner) noexcept nogil:
        cdef int i = 0
        cdef int32_t displaced = winner
        while i == 0 or displaced != winner:
            displaced, self.favourites[i] = self.favourites[i], displaced
            i += 1

    cdef bint apply_primary(self, const Split* primary, const RowList* lists) noexcept nogil:
        """Give each row its side, and return whether any row still needs one."""
        cdef const double* x = column_of(self.data, primary.predictor)
        cdef RowList rows = lists[primary.predictor], every = lists[self.p], held_out = lists[self.p + 1]
        cdef uint8_t* side = self.side
        cdef uint8_t below = LEFT if primary.direction < 0 else RIGHT
        cdef int i, low = 0, high = rows.n
        cdef bint unplaced = rows.n < every.n
        if unplaced:
            for i in range(every.n):
                side[every.at[i]] = NEITHER
        if primary.direction == 0:
            for i in range(rows.n):
                side[rows.at[i]] = side_of(primary, self.tree.level_sides, x[rows.at[i]])
            unplaced |= self.data.zero_weights
        else:
            while low < high:
                i = low + (high - low) // 2
                if x[rows.at[i]] < primary.cut:
                    low = i + 1
                else:
                    high = i
            for i in range(low):
                side[rows.at[i]] = below
            for i in range(low, rows.n):
                side[rows.at[i]] = below ^ (LEFT | RIGHT)
        for i in range(held_out.n):
            side[held_out.at[i]] = side_of(primary, self.tree.level_sides, x[held_out.at[i]])
            unplaced |= side[held_out.at[i]] == NEITHER
        return unplaced

    cdef int rank_surrogates(self, int primary, const RowList* lists) except -1 nogil:
        cdef RowList rows = lists[primary]
        cdef double weight, left = 0, right = 0
        cdef int i, j, n_ranked = 0
        cdef Split split
        for i in range(rows.n):
            weight = 1 if self.data.unit_weights else self.data.weight[rows.at[i]]
            left += weight * (self.side[rows.at[i]] & LEFT)
            right += weight * (self.side[rows.at[i]] >> RIGHT_SHIFT)
        self.mimic.sent_left, self.mimic.sent_right = left, right
        for j in range(self.p):
            split = Split(0, 0, 0, j, 0, 0, 0)
            if j != primary and find_surrogate(&self.mimic, lists[j], &split, self.sides_for(j)):
                n_ranked = insert_ranked(self.ranked, n_ranked, self.problem.maxsurrogate, &split)
            count_work(&self.search.work, lists[j].n)
        return n_ranked

    cdef void place_rest(self, int index, RowList rows, bint are_held_out) noexcept nogil:
        """Send on the rows that the primary split left without a side. Those that still have none end here."""
        cdef const Node* node = &self.tree.nodes[index]
        cdef Split* primary = &self.tree.splits[node.first_split]
        cdef Split* surrogate
        cdef const double* x = column_of(self.data, primary.predictor)
        cdef uint8_t side, majority = NEITHER
        cdef int i, k, row
        if self.problem.usesurrogate == 2:
            if self.mimic.sent_left > self.mimic.sent_right:
                majority = LEFT
            elif self.mimic.sent_left < self.mimic.sent_right or are_held_out:
                majority = RIGHT
        for i in range(rows.n):
            row = rows.at[i]
            if self.side[row] != NEITHER:
                continue
            self.end[row] = index
            # A training row whose level has no side stays.
            if self.problem.usesurrogate == 0 or (x[row] == x[row] and not are_held_out):
                continue
            self.side[row] = majority
            for k in range(node.n_surrogates):
                surrogate = primary + 1 + node.n_competitors + k
                side = side_of(surrogate, self.tree.level_sides, column_of(self.data, surrogate.predictor)[row])
                if side != NEITHER:
                    self.side[row] = side
                    surrogate.count += 1
                    break

    cdef bint split_node(self, int index, const RowList* lists) except -1 nogil:
        """Choose the node's splits and each row's side; False if no split qualifies."""
        cdef Node* node = &self.tree.nodes[index]
        self.prepare_screen(node, lists[self.p])
        # Weights of wildly different sizes leave the result to rounding, and only the exact search can follow that.
        cdef bint screens = self.problem.slack < 1e-3 and self.screen.tolerance < INFINITY
        self.search.met_nan = False
        cdef int n_ranked = self.rank_splits(node, lists, screens)
        if screens and self.search.met_nan:
            # R passes over a cut where rounding has left a class a negative weight, so a lesser one may win.
            n_ranked = self.rank_splits(node, lists, False)
        if n_ranked == 0:
            return False
        node.first_split, node.n_competitors = self.tree.n_splits, n_ranked - 1
        self.add_splits(n_ranked)
        self.favour(self.ranked[0].predictor)
        cdef bint unplaced = self.apply_primary(&self.tree.splits[node.first_split], lists)
        if self.problem.maxsurrogate and (not self.is_fold or (unplaced and self.problem.usesurrogate)):
            node.n_surrogates = self.rank_surrogates(self.tree.splits[node.first_split].predictor, lists)
            self.add_splits(node.n_surrogates)
        if unplaced:
            self.place_rest(index, lists[self.p], False)
            self.place_rest(index, lists[self.p + 1], True)
        return True

    cdef inline bint may_split(self, int index, double ceiling) noexcept nogil:
        cdef const Node* node = &self.tree.nodes[index]
        return not (
            node.size < self.problem.minsplit
            or node.depth >= self.problem.maxdepth
            or min(node.risk, ceiling) <= self.tree.alpha
        )

    cdef int add_children(
        self, int index, const RowList* lists, RowList* left, RowList* right, double ceiling
    ) except -1 nogil:
        """Make both children, with lists for those that may split. Returns the left one."""
        cdef int j, child, number = self.tree.nodes[index].number, depth = self.tree.nodes[index].depth + 1
        for j in range(self.p, self.n_lists):
            divide(lists[j], self.side, self.spare, &left[j], &right[j])
        child = self.add_node(left[self.p], 2 * number, index, depth)
        self.add_node(right[self.p], 2 * number + 1, index, depth)
        cdef bint needs_left = self.may_split(child, min(self.tree.nodes[index].risk, ceiling) - self.tree.alpha)
        cdef bint needs_right = self.may_split(child + 1, ceiling - self.tree.alpha)
        for j in range(self.p):
            if needs_left and needs_right:
                divide(lists[j], self.side, self.spare, &left[j], &right[j])
            elif needs_left:
                left[j] = keep(lists[j], self.side, 0, lists[j].at)
            elif needs_right:
                right[j] = keep(lists[j], self.side, RIGHT_SHIFT, lists[j].at)
        return child

    cdef int grow_node(self, int index, const RowList* lists, double ceiling, Summary* summary) except -1 nogil:
        """Grow a subtree and find its complexity, by R's approximation to weakest-link pruning."""
        cdef Growth* tree = self.tree
        cdef double risk = tree.nodes[index].risk, alpha = tree.alpha, complexity, room
        cdef Py_ssize_t n_splits = tree.n_splits, n_level_sides = tree.n_level_sides
        cdef RowList ending = lists[self.p + self.is_fold]
        cdef Summary below[2]
        cdef int i, weaker
        summary[0], tree.nodes[index].complexity = Summary(risk, 0), alpha
        if not (self.may_split(index, ceiling) and self.split_node(index, lists)):
            for i in range(ending.n):
                self.end[ending.at[i]] = index
            return 0

        cdef RowList* left = self.lists + 2 * (tree.nodes[index].depth + 1) * self.n_lists
        cdef int child = self.add_children(index, lists, left, left + self.n_lists, ceiling)
        self.grow_node(child, left, min(risk, ceiling) - alpha, &below[0])
        room = max((risk - below[0].risk) / (below[0].n_splits + 1), risk - tree.nodes[child].risk)
        self.grow_node(child + 1, left + self.n_lists, min(ceiling, room) - alpha, &below[1])

        complexity = gain_per_split(risk, below)
        weaker = not tree.nodes[child + 1].complexity > tree.nodes[child].complexity
        for i in range(2):
            if not complexity > tree.nodes[child + (weaker ^ i)].complexity:
                break
            below[weaker ^ i] = Summary(tree.nodes[child + (weaker ^ i)].risk, 0)
            complexity = gain_per_split(risk, below)
        cdef Node* node = &tree.nodes[index]
        node.complexity = complexity
        if complexity <= alpha:
            node.first_split, node.n_competitors, node.n_surrogates = -1, 0, 0
            tree.n_splits, tree.n_level_sides = n_splits, n_level_sides
        else:
            node.right = child + 1
            summary[0] = Summary(below[0].risk + below[1].risk, below[0].n_splits + below[1].n_splits + 1)
        return 0


cdef inline double gain_per_split(double risk, const Summary* below) noexcept nogil:
    return (risk - (below[0].risk + below[1].risk)) / (below[0].n_splits + below[1].n_splits + 1)
