# vectors: avx2 avx512
"""Grows trees, on R's stream or on a stream for each tree, and walks their out-of-bag and test rows."""

cimport cython
import numpy as np

from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from libc.math cimport NAN
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from rflex.base._stream cimport RandomStream
from rflex.trees.forest._classification cimport label_leaves, split_classification_node
from rflex.trees.forest._draws cimport index_among, own_draws, r_draws
from rflex.trees.forest._growth cimport MAX_LEVELS, Candidate, Growth, Keys, Member, Slot, Stretch, settle_cuts
from rflex.trees.forest._level_scores cimport Scorer, score_levels
from rflex.trees.forest._nodes cimport Cell, Node, Table, find_leaves, leaf_at, put_scores
from rflex.trees.forest._ordering cimport LANES, WORDS_PER_ROW, Keyed, find_positions
from rflex.trees.forest._permutation cimport Permuter, permute_variable, prepare_permutations
from rflex.trees.forest._regression cimport split_regression_node
from rflex.trees.forest._sampling cimport Sampler, draw_sample
from rflex.trees.forest._tally cimport Tally
from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport prefetch

from rflex.trees.forest.trees import NODE, Batch, Trees

cdef enum:
    MOST_ONE_CLASS_SAMPLES = 31


cdef void* address(array) except? NULL:
    cdef Py_buffer view
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &view, PyBUF_SIMPLE)
    cdef void* start = view.buf
    PyBuffer_Release(&view)
    return start


cdef Keys keys_of(array) except *:
    return Keys(<const uint8_t*>address(array), 0 if array is None else array.itemsize)


cdef void list_members(Growth* g) noexcept nogil:
    cdef Py_ssize_t i, row, m = 0
    cdef Member* members = g.members
    memset(g.times_drawn, 0, g.n_rows * sizeof(int32_t))
    for i in range(g.sample_size):
        g.times_drawn[g.sample[i]] += 1
    for row in range(g.n_rows):
        members[m].row = <int32_t>row
        members[m].tag = g.times_drawn[row]
        members[m].amount = g.response[row]
        m += g.times_drawn[row] > 0
    if g.n_classes:
        for i in range(m):
            members[i].tag, members[i].amount = <int32_t>members[i].amount, members[i].tag
    if g.n_classes and not g.has_unit_weights:
        # R adds the class weight once for each draw, which rounds otherwise than a product.
        for i in range(m):
            g.by_row[members[i].row] = <int32_t>i
            members[i].amount = 0
        for i in range(g.sample_size):
            row = g.by_row[g.sample[i]]
            members[row].amount += g.class_weights[members[row].tag]
    memcpy(g.drawn, g.sample, g.sample_size * sizeof(int32_t))
    g.stretches[0].start = g.stretches[0].drawn_start = 0
    g.stretches[0].n_members = <int32_t>m
    g.stretches[0].n_drawn = <int32_t>g.sample_size


cdef inline void prefetch_rows(const Growth* g, Stretch stretch) noexcept nogil:
    """Breadth first, a node's rows were last used a whole level ago, and small nodes would mostly wait for them."""
    cdef Py_ssize_t i, row, row_bytes = g.n_columns * g.row_keys.width
    for i in range(min(stretch.n_members, LANES) if stretch.n_members > 1 else 0):
        row = g.members[stretch.start + i].row
        prefetch(g.row_keys.bytes + row * row_bytes)
        prefetch(g.row_keys.bytes + (row + 1) * row_bytes - 1)
        prefetch(g.response + row)
        prefetch(<uint8_t*>g.by_row + row)


cdef Py_ssize_t grow_nodes(Growth* g, bint depth_first) except -1 nogil:
    cdef Py_ssize_t n_nodes = 1, head = 0, tail = 1, node
    cdef bint has_room, is_split
    g.pending[0] = g.n_unsettled = 0
    while head < tail:
        if depth_first:
            tail -= 1
            node = g.pending[tail]
        else:
            node = g.pending[head]
            head += 1
            if head < tail and g.row_keys.bytes != NULL:
                prefetch_rows(g, g.stretches[g.pending[head]])
        has_room = n_nodes + 2 <= g.max_nodes
        if g.n_classes:
            is_split = split_classification_node(g, node, n_nodes, has_room)
        else:
            is_split = split_regression_node(g, node, n_nodes, has_room)
        if is_split:
            g.pending[tail], g.pending[tail + 1] = <int32_t>n_nodes, <int32_t>n_nodes + 1
            tail += 2
            n_nodes += 2
        else:
            g.nodes[node] = leaf_at(node)
    settle_cuts(g)
    return n_nodes


cdef void store_tree(Growth* g, Py_ssize_t n_nodes, Node* nodes, double* values) noexcept nogil:
    """Copy the tree, numbered breadth first."""
    cdef int32_t* order = g.pending
    cdef Py_ssize_t i, n_listed = 1
    cdef Node node
    cdef bint is_inner
    order[0] = 0
    for i in range(n_nodes):
        node = g.nodes[order[i]]
        is_inner = node.left != order[i]
        values[i] = g.values[order[i]]
        order[n_listed], order[n_listed + 1] = node.left, node.left + 1
        node.left = <int32_t>(i + is_inner * (n_listed - i))
        nodes[i] = node
        n_listed += 2 * is_inner


cdef bint has_two_classes(const Growth* g) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(1, g.sample_size):
        if g.response[g.sample[i]] != g.response[g.sample[0]]:
            return True
    return False


cdef void renew_synthetic_rows(Growth* g) noexcept nogil:
    """Each cell of the second half copies its column from a random row of the first."""
    cdef Py_ssize_t n_real = g.n_rows // 2, row, column, source
    for row in range(n_real, g.n_rows):
        for column in range(g.n_columns):
            source = index_among(&g.draws, n_real)
            g.cells[row * g.n_columns + column] = g.cells[source * g.n_columns + column]
            g.ranks[column * g.n_rows + row] = g.ranks[column * g.n_rows + source]
    if not g.has_unit_weights:
        for column in range(g.n_columns):
            if not g.is_factor[column]:
                find_positions(g.ranks + column * g.n_rows, g.n_rows, g.keyed, g.positions[column])


@cython.final
cdef class Grower:
    """The working memory for growing the trees of a `problem.Problem`, in one thread at a time."""

    cdef object problem
    cdef list arrays
    cdef Growth growth
    cdef Sampler sampler
    cdef Permuter permuter
    cdef Scorer scorer
    cdef Candidate[2] candidates
    cdef Table training, test
    cdef Table coded_training, coded_test  # as given, before a tree's scores replace the codes of levels
    cdef Py_ssize_t n_test, n_scores, most_dropped_trees
    cdef bint is_unsupervised, is_stratified, limits_leaves
    cdef int32_t* out_of_bag
    cdef int32_t* leaves

    def __init__(self, problem):
        self.problem = problem
        self.arrays = []
        self.read_data()
        self.allocate_tree()
        self.allocate_scratch()
        self.prepare_sampler()
        if self.n_scores:
            self.prepare_scorer()
        if problem.n_shuffles:
            self.prepare_permuter()

    cdef void* hold(self, array) except? NULL:
        self.arrays.append(array)
        return address(array)

    cdef void* working(self, array) except? NULL:
        """The problem's array, or a copy if each tree rewrites part of it."""
        return self.hold(array.copy() if self.is_unsupervised or self.n_scores else array)

    cdef void* allocate(self, Py_ssize_t count, Py_ssize_t size) except NULL:
        """Zeros, aligned to a cache line and with slack at the end."""
        return <void*>((<size_t>self.hold(np.zeros((count + 2 * LANES) * size + 64, np.uint8)) + 63) & ~<size_t>63)

    cdef int read_data(self) except -1:
        problem = self.problem
        cdef Growth* g = &self.growth
        g.n_rows, g.n_columns = problem.cells.shape
        g.n_classes = len(problem.class_weights)
        self.is_unsupervised = problem.is_unsupervised
        self.n_scores = problem.level_starts[g.n_columns]
        g.cells = <Cell*>self.working(problem.cells)
        g.ranks = <int32_t*>self.working(problem.ranks)
        g.n_ranks = <int32_t*>self.working(problem.n_ranks)
        g.positions = <int32_t**>self.allocate(g.n_columns, sizeof(int32_t*))
        cdef Py_ssize_t column
        for column in range(g.n_columns):
            g.positions[column] = g.ranks + column * g.n_rows
        for column, positions in problem.positions.items():
            g.positions[column] = <int32_t*>self.working(positions)
        g.row_keys, g.column_keys = keys_of(problem.row_keys), keys_of(problem.column_keys)
        g.midpoints_part = problem.midpoints_part
        g.is_factor = <const uint8_t*>address(problem.is_factor)
        g.response = <const double*>address(problem.response)
        g.class_weights = <const double*>address(problem.class_weights)
        g.has_unit_weights = problem.has_unit_weights
        g.has_nearly_unit_weights = (abs(problem.class_weights - 1) < 1e-15).all()
        g.centre, g.decimal_scale = problem.centre, problem.decimal_scale
        g.mtry, g.nodesize, g.max_nodes = problem.mtry, problem.nodesize, problem.max_nodes
        g.sample_size = problem.sampling.size
        cdef bint has_factors = problem.is_factor.any()
        g.level_work = 512 * g.n_classes if has_factors else 0
        self.limits_leaves = g.max_nodes < 2 * g.sample_size - 1
        self.most_dropped_trees = 1000 + 100 * g.n_columns // g.mtry
        self.training.cells, self.training.n_columns = g.cells, g.n_columns
        self.training.is_factor = g.is_factor if has_factors else NULL
        self.test = self.training
        self.test.cells = <const Cell*>self.working(problem.test_cells)
        self.n_test = len(problem.test_cells)
        return 0

    cdef int allocate_tree(self) except -1:
        cdef Growth* g = &self.growth
        g.sample = <int32_t*>self.allocate(g.sample_size, sizeof(int32_t))
        g.drawn = <int32_t*>self.allocate(g.sample_size, sizeof(int32_t))
        g.times_drawn = <int32_t*>self.allocate(g.n_rows, sizeof(int32_t))
        g.members = <Member*>self.allocate(g.sample_size, sizeof(Member))
        g.nodes = <Node*>self.allocate(g.max_nodes, sizeof(Node))
        g.values = <double*>self.allocate(g.max_nodes, sizeof(double))
        g.stretches = <Stretch*>self.allocate(g.max_nodes, sizeof(Stretch))
        g.pending = <int32_t*>self.allocate(g.max_nodes, sizeof(int32_t))
        g.unsettled = <int32_t*>self.allocate(g.max_nodes, sizeof(int32_t))
        self.out_of_bag = <int32_t*>self.allocate(g.n_rows, sizeof(int32_t))
        self.leaves = <int32_t*>self.allocate(max(g.n_rows, self.n_test), sizeof(int32_t))
        return 0

    cdef int allocate_scratch(self) except -1:
        # Pages that a kind of forest never touches cost no memory.
        cdef Growth* g = &self.growth
        cdef Py_ssize_t i, m = g.sample_size
        for i in range(2):
            self.candidates[i].places = <int32_t*>self.allocate(m, sizeof(int32_t))
            self.candidates[i].ordered = <Member*>self.allocate(m, sizeof(Member))
            self.candidates[i].level_means = <double*>self.allocate(MAX_LEVELS, sizeof(double))
        g.trial, g.best = &self.candidates[0], &self.candidates[1]
        g.variable_pool = <int32_t*>self.hold(np.arange(g.n_columns, dtype=np.int32))
        g.pool_holes = <int32_t*>self.allocate(g.mtry, sizeof(int32_t))
        g.node_ranks = <int32_t*>self.allocate(m, sizeof(int32_t))
        g.by_row = <int32_t*>self.allocate(g.n_rows, sizeof(int32_t))
        g.offsets = <int32_t*>self.allocate(m, sizeof(int32_t))
        g.spare_members = <Member*>self.allocate(m, sizeof(Member))
        g.keyed = <Keyed*>self.allocate(g.n_rows, sizeof(Keyed))
        g.bitmap.words = <uint64_t*>self.allocate(WORDS_PER_ROW * m, sizeof(uint64_t))
        g.bitmap.counts = <int32_t*>self.allocate(WORDS_PER_ROW * m, sizeof(int32_t))
        g.bitmap.spare = <int32_t*>self.allocate(5 * m, sizeof(int32_t))
        g.slots = <Slot*>self.allocate(m, sizeof(Slot))
        g.packed_slots = <uint64_t*>self.allocate(m, sizeof(uint64_t))
        g.packed_members = <uint64_t*>self.allocate(m, sizeof(uint64_t))
        g.packed_sums = <uint64_t*>self.allocate(m, sizeof(uint64_t))
        for i in range(4):
            g.columns[i] = <double*>self.allocate(m, sizeof(double))
        g.scores = <double*>self.allocate(m, sizeof(double))
        g.class_totals = <double*>self.allocate(g.n_classes, sizeof(double))
        g.class_left = <double*>self.allocate(g.n_classes, sizeof(double))
        g.class_right = <double*>self.allocate(g.n_classes, sizeof(double))
        g.level_table = <double*>self.allocate(g.n_classes * MAX_LEVELS, sizeof(double))
        g.class_counts = <int64_t*>self.allocate(2 * g.n_classes, sizeof(int64_t))
        g.class_shifts = <int32_t*>self.allocate(g.n_classes, sizeof(int32_t))
        return 0

    cdef int prepare_sampler(self) except -1:
        sampling = self.problem.sampling
        self.sampler.n_strata = len(sampling.sizes)
        self.is_stratified = self.sampler.n_strata > 1
        self.sampler.rows = <const int32_t*>address(sampling.rows)
        self.sampler.populations = <const int32_t*>address(sampling.populations)
        self.sampler.sizes = <const int32_t*>address(sampling.sizes)
        self.sampler.weights = <const double*>address(sampling.weights)
        self.sampler.replace = sampling.replace
        self.sampler.pool = self.growth.by_row
        if sampling.weights is not None:
            self.sampler.sums = <double*>self.allocate(4 * self.growth.n_rows, sizeof(double))
        return 0

    cdef int prepare_scorer(self) except -1:
        problem = self.problem
        self.scorer.starts = <const int64_t*>address(problem.level_starts)
        self.scorer.codes = <const int32_t*>address(problem.ranks)
        self.scorer.weights = <double*>self.allocate(self.n_scores, sizeof(double))
        self.scorer.sorted_scores = <double*>self.allocate(self.n_scores, sizeof(double))
        self.scorer.order = <int32_t*>self.allocate(self.n_scores, sizeof(int32_t))
        self.scorer.ranks = <int32_t*>self.allocate(self.n_scores, sizeof(int32_t))
        self.coded_training = self.coded_test = self.training
        self.coded_training.cells = <const Cell*>address(problem.cells)
        self.coded_test.cells = <const Cell*>address(problem.test_cells)
        return 0

    cdef int prepare_permuter(self) except -1:
        cdef Growth* g = &self.growth
        cdef Permuter* p = &self.permuter
        p.n_shuffles, p.n_classes, p.n_rows, p.response = self.problem.n_shuffles, g.n_classes, g.n_rows, g.response
        p.rows, p.leaves = self.out_of_bag, self.leaves
        p.paths = <uint64_t*>self.allocate(g.max_nodes, sizeof(uint64_t))
        p.is_used = <uint8_t*>self.allocate(g.n_columns, 1)
        p.class_sizes = <double*>self.allocate(g.n_classes, sizeof(double))
        p.cells = <Cell*>self.allocate(g.n_rows * g.n_columns, sizeof(Cell))
        p.shuffled = <Cell*>self.allocate(2 * g.n_rows, sizeof(Cell))
        p.row_paths = <uint64_t*>self.allocate(g.n_rows, sizeof(uint64_t))
        p.affected = <int32_t*>self.allocate(g.n_rows, sizeof(int32_t))
        p.new_leaves = <int32_t*>self.allocate(g.n_rows, sizeof(int32_t))
        return 0

    cdef int choose_rows(self) except -1 nogil:
        cdef Growth* g = &self.growth
        for _ in range(MOST_ONE_CLASS_SAMPLES):
            draw_sample(&self.sampler, &g.draws, g.sample)
            count_work(&g.work, g.n_rows)
            if g.n_classes == 0 or self.is_stratified or has_two_classes(g):
                list_members(g)
                return 0
        raise ValueError("31 samples in a row held one class only; raise sampsize, or give it a size for each class")

    cdef Py_ssize_t grow_tree(self, double* level_scores) except -1 nogil:
        cdef Growth* g = &self.growth
        cdef Py_ssize_t n_nodes
        if self.is_unsupervised:
            renew_synthetic_rows(g)
        for _ in range(self.most_dropped_trees):
            self.choose_rows()
            if self.n_scores:
                score_levels(g, &self.scorer, level_scores)
                put_scores(self.scorer.starts, level_scores, self.coded_training, g.n_rows, g.cells)
                put_scores(self.scorer.starts, level_scores, self.coded_test, self.n_test, <Cell*>self.test.cells)
            # Depth first keeps a branch's rows in cache, but R's draws and `maxnodes` go level by level.
            n_nodes = grow_nodes(g, not (g.follows_r or self.limits_leaves))
            if g.n_classes:
                label_leaves(g, n_nodes)
            if n_nodes > 1 or g.n_classes == 0:
                return n_nodes
        raise ValueError("no predictor could split the root in a thousand samples; check sampsize and classwt")

    cdef Py_ssize_t predict_unseen(self, const Node* nodes, const double* values, double* predictions) noexcept nogil:
        """Predict the test rows and the out-of-bag rows, and return how many of the latter there are."""
        cdef Py_ssize_t i, m = 0, n_rows = self.growth.n_rows
        find_leaves(nodes, self.test, NULL, self.n_test, self.leaves)
        for i in range(self.n_test):
            predictions[n_rows + i] = values[self.leaves[i]]
        for i in range(n_rows):
            predictions[i] = NAN
            self.out_of_bag[m] = <int32_t>i
            m += self.growth.times_drawn[i] == 0
        find_leaves(nodes, self.training, self.out_of_bag, m, self.leaves)
        for i in range(m):
            predictions[self.out_of_bag[i]] = values[self.leaves[self.out_of_bag[i]]]
        return m

    cdef int permute(self, Py_ssize_t n_nodes, double* effects) except -1 nogil:
        cdef Permuter* p = &self.permuter
        cdef Table own = prepare_permutations(p, self.training, n_nodes)
        cdef Py_ssize_t variable
        for variable in range(own.n_columns):
            if p.is_used[variable]:
                permute_variable(p, own, variable, &self.growth.draws, effects + variable * (p.n_classes + 1))
                count_work(&self.growth.work, 16 * p.m * p.n_shuffles)
        return 0

    def grow(self, Py_ssize_t first, Py_ssize_t n_trees, RandomStream stream, uint64_t seed, Tally tally):
        """Grow the trees from number `first` on, as a `Batch`.

        With R's `stream`, each tree goes straight into the `tally`, whose votes draw between one tree and the next.
        With None for both, each tree has a stream of its own from `seed`, and the batch holds its predictions.
        """
        problem = self.problem
        cdef Growth* g = &self.growth
        cdef Permuter* p = &self.permuter
        g.follows_r = stream is not None
        if g.follows_r:
            g.draws = r_draws(stream)
        nodes, values = np.empty(n_trees * g.max_nodes, NODE), np.empty(n_trees * g.max_nodes)
        cdef Node* node_memory = <Node*>address(nodes)
        cdef double* value_memory = <double*>address(values)
        level_scores = np.empty((n_trees, self.n_scores)) if self.n_scores else None
        cdef double* score_memory = <double*>address(level_scores)
        cdef int64_t[::1] starts = np.zeros(n_trees + 1, np.int64)
        cdef double[:, ::1] predictions = np.empty((1 if g.follows_r else n_trees, g.n_rows + self.n_test))
        cdef double[:, :, ::1] effects = np.zeros((n_trees if p.n_shuffles else 0, g.n_columns, g.n_classes + 1))
        cdef int32_t[:, ::1] inbag = np.empty((n_trees if problem.keeps_inbag else 0, g.n_rows), np.int32)
        gains = np.zeros(g.n_columns)
        local = np.zeros((g.n_columns, g.n_rows)) if problem.has_local_importance else None
        g.gains, p.local = <double*>address(gains), <double*>address(local)
        cdef Py_ssize_t tree, n_nodes, used = 0
        with nogil:
            for tree in range(n_trees):
                if not g.follows_r:
                    g.draws = own_draws(seed, first + tree)
                n_nodes = self.grow_tree(score_memory + tree * self.n_scores if self.n_scores else NULL)
                store_tree(g, n_nodes, node_memory + used, value_memory + used)
                p.nodes, p.values = node_memory + used, value_memory + used
                p.m = self.predict_unseen(p.nodes, p.values, &predictions[0 if g.follows_r else tree, 0])
                if g.follows_r:
                    tally.add_tree(&predictions[0, 0], &g.draws)
                if p.n_shuffles:
                    self.permute(n_nodes, &effects[tree, 0, 0])
                if inbag.shape[0]:
                    memcpy(&inbag[tree, 0], g.times_drawn, g.n_rows * sizeof(int32_t))
                used += n_nodes
                starts[tree + 1] = used
                count_work(&g.work, 16 * (p.m + self.n_test))
        nodes.resize(used, refcheck=False)
        values.resize(used, refcheck=False)
        trees = Trees(nodes, values, np.asarray(starts), level_scores)
        return Batch(trees, np.asarray(predictions), gains, np.asarray(effects), local, np.asarray(inbag))
