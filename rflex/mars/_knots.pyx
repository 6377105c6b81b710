# vectors: avx2
"""The search for the best knot, from statistics that are kept from step to step.

For a parent b and a predictor x let l = b x, and let h = b (x - t)+ for each candidate knot t. Off the current model,
D = h.h, C = h.l and s = l.l; with r the residual, N = h.r and rho = l.r. Adding l and h lowers the residual sum of
squares by

    rho^2 / s + (N - C rho / s)^2 / (D - C^2 / s).

A new orthonormal column q, with c = q.y, changes the statistics by

    D -= (q.h)^2    C -= (q.l)(q.h)    N -= c (q.h)    s -= (q.l)^2    rho -= c (q.l),

and q.h for all knots comes from one pass over the parent's non-zero rows, however large the model is.
"""

cimport cython
from libc.math cimport fabs
from libc.stdint cimport int32_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy, memset

from rflex.mars._basis cimport Basis, dot
from rflex.mars._statistics cimport (
    CACHED_ROWS, Candidates, Moments, TopRun, absorb, add_row, has_spread, hinge_products, move_origin,
)
from rflex.numerics._runtime cimport count_work
from rflex.numerics._sort cimport order_doubles
from rflex.numerics.portable cimport in_ptr, out_ptr, prefetch

import numpy as np

# Equal gains are common, and the earliest must win whatever the rounding.
cdef double BEATS = 1 + 1e-11
# R's absolute limits on a linear candidate's sum of squares and, with weights, on a knot's improvement.
cdef double LEAST_LINEAR_SQUARES = 0.01, LEAST_WEIGHTED_GAIN = 1e-10

cdef enum:
    # With so few knots, successive rows would wait for the same sum; each interval then gets several.
    FEW_KNOTS = 48
    COPIES = 4
    AHEAD = 48
    # In doubles.
    SMALL_ARRAY = 8192
    BLOCK = 1 << 20


@cython.final
cdef class Scratch:
    """One thread's working memory, kept from scan to scan."""

    cdef double[::1] memory
    cdef Py_ssize_t size


@cython.final
cdef class Search:
    """What all parents share: the predictors, the basis, this step's limits and its leading candidate."""

    cdef Basis basis
    cdef const double[:, ::1] x
    cdef double[:, ::1] sorted_x
    cdef int32_t[:, ::1] order
    cdef Py_ssize_t[::1] n_distinct
    cdef double[::1] block
    cdef double[:, ::1] coordinate_rows
    cdef list scratches
    cdef const unsigned char[::1] linear_only
    cdef double[::1] discounts
    cdef Py_ssize_t n, n_responses
    cdef bint is_weighted, is_short_of_memory
    cdef double cap, usable_share, dependent
    cdef readonly object coordinates
    cdef readonly double gain, knot
    cdef readonly Py_ssize_t predictor, n_terms
    cdef readonly bint is_linear, is_open, last_knot_was_open

    def __init__(self, x, Basis basis, Py_ssize_t n_responses, settings, bint is_weighted, double dependent):
        """`x` has a row for each predictor. A term needs over `dependent` of its norm off the basis to join it."""
        self.x, self.basis, self.n, self.n_responses = x, basis, basis.n_rows, n_responses
        self.linear_only, self.is_weighted, self.dependent = settings.linear_only.view(np.uint8), is_weighted, dependent
        self.sorted_x, self.order = np.empty(x.shape), np.empty(x.shape, np.int32)
        self.n_distinct, self.block, self.scratches = np.empty(len(x), np.intp), np.empty(SMALL_ARRAY), []
        self.coordinate_rows = self.coordinates = np.zeros((settings.nk, basis.capacity))
        # These divide the gains.
        self.discounts = self.reserve(len(x))
        self.discounts[:] = 1 + settings.newvar_penalty

    cdef double[::1] reserve(self, Py_ssize_t count):
        """Doubles cut from a block. That spares a small fit its allocations, and gives a large one numpy's huge pages,
        without which page faults would take a third of its time."""
        cdef double[::1] taken
        if self.is_short_of_memory or count >= BLOCK // 2:
            return np.empty(count)
        if self.block.shape[0] < count:
            self.block = np.empty(BLOCK if count > SMALL_ARRAY else SMALL_ARRAY)
        taken = self.block[:count]
        self.block = self.block[count:]
        return taken

    cdef Scratch take_scratch(self, Py_ssize_t count):
        cdef Scratch scratch = self.scratches.pop() if self.scratches else Scratch()
        if scratch.size < count:
            scratch.memory, scratch.size = np.empty(count), count
        return scratch

    cpdef Parent add_term(self, double[::1] column, bint is_parent):
        """Offer a term's column to the basis, and note its next row of `coordinates`. Returns its Parent, if wanted."""
        if column.shape[0] != self.n or self.n_terms == self.coordinate_rows.shape[0]:
            raise ValueError("the term does not fit the search")
        cdef Parent parent = Parent(self, column) if is_parent else None
        self.basis.add(column, &self.coordinate_rows[self.n_terms, 0], self.dependent)
        self.n_terms += 1
        return parent

    def keep_leader(self):
        """The leader's predictor is now in the model, and pays no more penalty."""
        self.discounts[self.predictor] = 1

    def sort(self, Py_ssize_t predictor):
        cdef double* x = &self.sorted_x[predictor, 0]
        cdef Py_ssize_t i, count = 1
        with nogil:
            order_doubles(&self.x[predictor, 0], self.n, &self.order[predictor, 0], x)
            for i in range(1, self.n):
                count += x[i] != x[i - 1]
        self.n_distinct[predictor] = count

    def begin_step(self, double cap, double usable_share):
        """Knots must gain less than `cap`, and have more than `usable_share` of their squares off the model."""
        self.cap, self.usable_share = cap, usable_share
        self.gain, self.predictor, self.last_knot_was_open = 0, -1, False

    def compare(self, Parent parent):
        """Let a searched parent's candidates compete, in R's order. Returns its best gain, and whether it now leads."""
        cdef Py_ssize_t position
        cdef Candidates* c
        cdef double best = -1
        cdef bint leads = False
        for position in range(parent.n_predictors):
            c = &parent.candidates[position]
            best = max(best, c.linear_gain, c.knot_gain)
            if c.linear_gain > self.gain * BEATS:
                self.gain, self.is_linear, leads = c.linear_gain, True, True
                self.predictor = parent.predictors[position]
                self.knot = self.sorted_x[self.predictor, 0]
            if c.knot_gain > self.gain * BEATS:
                self.gain, self.knot, self.is_linear, leads = c.knot_gain, c.knot, False, True
                self.predictor = parent.predictors[position]
                self.is_open = self.last_knot_was_open = c.is_open
        if leads:
            self.gain *= self.discounts[self.predictor]
        parent.columns_seen = self.basis.size
        return best, leads


@cython.final
cdef class Parent:
    """A term that others may be built on, with the statistics of its candidates."""

    cdef Search search
    cdef double[::1] column_memory, statistics_memory
    cdef int32_t* rows
    cdef int32_t* predictors
    cdef double* values
    cdef Candidates* candidates
    cdef Py_ssize_t end_span, spacing, first_count
    cdef readonly Py_ssize_t n_rows, n_positive, n_predictors, columns_seen

    def __cinit__(self, Search search, const double[::1] column):
        cdef Py_ssize_t i, m = 0, positive = 0
        self.search = search
        for i in range(search.n):
            m += column[i] != 0
            positive += column[i] > 0
        self.n_rows, self.n_positive = m, positive
        self.column_memory = search.reserve(m + m // 2 + 2)
        self.values = &self.column_memory[0]
        self.rows = <int32_t*> (self.values + m + 1)
        self.predictors = <int32_t*> malloc(search.x.shape[0] * sizeof(int32_t))
        self.candidates = <Candidates*> calloc(search.x.shape[0], sizeof(Candidates))
        if not (self.predictors and self.candidates):
            raise MemoryError
        m = 0
        for i in range(search.n):
            self.rows[m], self.values[m] = i, column[i]
            m += column[i] != 0

    def __dealloc__(self):
        free(self.predictors)
        free(self.candidates)

    def forget(self):
        """Free the statistics."""
        if self.n_predictors:
            # A block would outlive the statistics cut from it.
            self.search.is_short_of_memory = True
        memset(self.candidates, 0, self.n_predictors * sizeof(Candidates))
        self.statistics_memory = None
        self.n_predictors = self.columns_seen = 0

    def prepare(self, list predictors, Py_ssize_t end_span, Py_ssize_t spacing, Py_ssize_t first_count):
        """Start afresh on these predictors and this grid of knots."""
        cdef Py_ssize_t position, total = 1
        self.forget()
        self.end_span, self.spacing, self.first_count = end_span, spacing, first_count
        self.n_predictors = len(predictors)
        for position in range(self.n_predictors):
            self.predictors[position] = predictors[position]
            total += self.room_for(position)
        self.statistics_memory = self.search.reserve(total)
        cdef double* memory = &self.statistics_memory[0]
        for position in range(self.n_predictors):
            self.candidates[position].intervals = <int32_t*> memory
            self.candidates[position].knots = memory + self.n_rows // 2 + 1
            memory += self.room_for(position)

    cdef Py_ssize_t room_for(self, Py_ssize_t position) noexcept:
        """The doubles that one predictor's intervals and statistics can need."""
        cdef Py_ssize_t n_distinct = self.search.n_distinct[self.predictors[position]]
        cdef Py_ssize_t knots = min(self.n_positive // self.spacing + 1, n_distinct)
        return self.n_rows // 2 + 1 + (4 + self.search.n_responses) * (knots + 1)

    def add_child(self, Py_ssize_t predictor, int direction, double knot, bint is_parent):
        """`add_term` of this term times a hinge (direction 1 or -1) or the predictor itself (2)."""
        cdef double[::1] out = self.search.reserve(self.search.n)
        cdef const double* x = &self.search.x[predictor, 0]
        cdef Py_ssize_t i
        cdef double u
        memset(&out[0], 0, self.search.n * sizeof(double))
        if direction == 2:
            for i in range(self.n_rows):
                out[self.rows[i]] = self.values[i] * x[self.rows[i]]
        else:
            for i in range(self.n_rows):
                u = direction * (x[self.rows[i]] - knot)
                out[self.rows[i]] = self.values[i] * (0.5 * (u + fabs(u)))
        return self.search.add_term(out, is_parent)

    def scan(self, Py_ssize_t start, Py_ssize_t stop):
        """Find the best candidates of this range of the prepared predictors. Ranges may run in several threads."""
        cdef Py_ssize_t position, n = self.search.n, m = self.n_rows
        cdef Py_ssize_t room = max(m // self.spacing + 2, <Py_ssize_t> (FEW_KNOTS + 1) * COPIES)
        cdef Py_ssize_t needed = 12 * room + max(4 * m, m + n // 2) + 4 * self.search.n_responses + 16
        cdef Scratch scratch = self.search.take_scratch(needed)
        cdef double* sums = &scratch.memory[0]
        # Each interval's sums lie within one cache line.
        cdef double* aligned = sums + (8 - <size_t> sums // 8 % 8)
        cdef double* products = aligned + 8 * room
        cdef double* packed = products + 4 * room
        with nogil:
            if self.columns_seen == 0:
                self.list_knots(start, stop, aligned, room, <int32_t*> packed)
            self.catch_up(start, stop, aligned, products, packed, packed + 4 * m)
            for position in range(start, stop):
                self.settle_linear(position, aligned, products, packed, n)
                self.find_best(position, products, aligned)
        self.search.scratches.append(scratch)

    cdef inline double centre(self, Py_ssize_t position) noexcept nogil:
        # The parent is in the model, so shifting x changes no gain; it saves digits.
        return self.search.sorted_x[self.predictors[position], self.search.n // 2]

    cdef int list_knots(
        self, Py_ssize_t start, Py_ssize_t stop, double* scratch, Py_ssize_t room, int32_t* member_of_row
    ) except -1 nogil:
        cdef Py_ssize_t position, i, m, work = 0, n = self.search.n
        cdef const int32_t* order
        cdef int32_t member
        cdef int32_t* members = member_of_row + n
        cdef int32_t* ranks = members + self.n_rows + 1
        memset(member_of_row, 255, n * sizeof(int32_t))
        for i in range(self.n_rows):
            member_of_row[self.rows[i]] = i
        for position in range(start, stop):
            order, m = &self.search.order[self.predictors[position], 0], 0
            for i in range(n - 1, -1, -1):
                member = member_of_row[order[i]]
                members[m], ranks[m] = member, i
                m += member >= 0
            self.walk_down(position, members, ranks, scratch, room)
            count_work(&work, 8 * n)
        return 0

    cdef Py_ssize_t rows_to_first_knot(
        self, Py_ssize_t position, const int32_t* members, const int32_t* ranks
    ) noexcept nogil:
        """The positive rows down to the first knot that lies below the ties at the top, where a hinge is all zero."""
        cdef const double* x = &self.search.sorted_x[self.predictors[position], 0]
        cdef Py_ssize_t i, rank, between, passed = 0, countdown = self.first_count, n = self.search.n
        cdef TopRun run = TopRun(0, 0, 0, 0, 0, 0)
        cdef double b, top = x[ranks[0]] if self.n_rows else 0
        cdef double near_top = top - 1e-11 * max(fabs(top), fabs(self.centre(position)))
        for i in range(self.n_rows):
            rank, b = ranks[i], self.values[members[i]]
            if rank == 0 or x[rank - 1] < near_top:
                break
            for between in range(ranks[i - 1] - 1 if i else rank, rank, -1):
                has_spread(&run, 0, x[between], x[between - 1], n)
            passed += b > 0
            if (has_spread(&run, b, x[rank], x[rank - 1], n) or self.search.is_weighted) and b > 0:
                countdown = countdown - 1 if countdown > 1 else self.spacing
        return passed + countdown

    cdef void walk_down(
        self, Py_ssize_t position, const int32_t* members, const int32_t* ranks, double* scratch, Py_ssize_t room
    ) noexcept nogil:
        """Go down the non-zero rows by falling x: pick the knots, and give each row its interval."""
        cdef Candidates* c = &self.candidates[position]
        cdef Py_ssize_t n = self.search.n, m = self.n_rows, n_responses = self.search.n_responses
        cdef const double* x = &self.search.sorted_x[self.predictors[position], 0]
        cdef const double* values = self.values
        cdef Py_ssize_t lowest = n if self.search.linear_only[self.predictors[position]] else self.end_span + 1
        cdef Py_ssize_t i = 0, count = 0, countdown = self.rows_to_first_knot(position, members, ranks)
        cdef double centre = self.centre(position), knot = x[ranks[0]] if m else 0, t
        cdef Moments sums = Moments(0, 0, 0, 0, 0)
        cdef bint is_large = m > CACHED_ROWS
        cdef int32_t* intervals = c.intervals
        while i < m:
            while countdown and i < m:
                if is_large and i + AHEAD < m:
                    prefetch(values + members[i + AHEAD])
                    prefetch(intervals + members[i + AHEAD])
                add_row(&sums, values[members[i]], x[ranks[i]] - knot)
                countdown -= values[members[i]] > 0
                intervals[members[i]] = count
                i += 1
            if not countdown and ranks[i - 1] >= lowest and x[ranks[i - 1] - 1] < knot:
                t = x[ranks[i - 1] - 1]
                move_origin(&sums, knot - t)
                scratch[count] = knot = t
                scratch[room + count] = sums.W2 if self.search.is_weighted else sums.W2 - sums.B1 * sums.B1 / n
                scratch[2 * room + count] = sums.W2
                scratch[3 * room + count] = sums.W2 + (t - centre) * sums.W1
                count += 1
            countdown = self.spacing
        move_origin(&sums, knot - centre)
        c.s = c.exact_s = sums.W2
        move_origin(&sums, centre)
        c.least_s = 1e-16 * sums.W2 if self.search.is_weighted else LEAST_LINEAR_SQUARES
        c.n_knots, c.is_open, c.copies = count, True, COPIES if count <= FEW_KNOTS else 1
        if count <= FEW_KNOTS:
            for i in range(m):
                intervals[i] = COPIES * intervals[i] + (i & (COPIES - 1))
        c.own_squares = c.knots + count + 1
        c.D = c.own_squares + count
        c.C = c.D + count
        c.N = c.C + count
        c.rho = c.N + n_responses * count
        memset(c.N, 0, n_responses * (count + 1) * sizeof(double))
        memcpy(c.knots, scratch, count * sizeof(double))
        c.knots[count] = centre
        for i in range(3):
            memcpy(c.own_squares + i * count, scratch + (i + 1) * room, count * sizeof(double))

    cdef int catch_up(
        self, Py_ssize_t start, Py_ssize_t stop, double* sums, double* products, double* packed, double* factors
    ) except -1 nogil:
        """Account for the basis columns not yet seen, four or two at a time.

        On a first visit the residuals go through as further columns, which sets N and rho, each for its own
        response alone.
        """
        cdef Py_ssize_t n_responses = self.search.n_responses, size = self.search.basis.size, m = self.n_rows
        cdef bint is_first = self.columns_seen == 0
        cdef Py_ssize_t column = self.columns_seen, end = size + is_first * n_responses
        cdef Py_ssize_t position, lane, response, first, last, work = 0
        cdef const double* sources[4]
        cdef double in_basis[4]
        cdef const double* x
        cdef Candidates* c
        cdef int width
        while column < end and start < stop:
            width = 4 if end - column > 2 else 2
            first, last = 0, n_responses
            if is_first:
                first, last = max(0, column - size), min(max(0, column + width - size), n_responses)
            memset(factors + 4 * first, 0, 4 * (last - first) * sizeof(double))
            for lane in range(width):
                in_basis[lane] = column < size
                if column < size:
                    sources[lane] = self.search.basis.columns[column]
                    for response in range(0 if is_first else n_responses):
                        factors[4 * response + lane] = self.search.basis.projection_rows[column, response]
                elif column < end:
                    sources[lane] = &self.search.basis.residual_rows[column - size, 0]
                    factors[4 * (column - size) + lane] = -1
                else:
                    sources[lane] = sources[0]
                column += 1
            # The width is spelt out so that each call is compiled for its own.
            if width == 4:
                self.pack(packed, sources, 4)
            else:
                self.pack(packed, sources, 2)
            for position in range(start, stop):
                c, x = &self.candidates[position], &self.search.x[self.predictors[position], 0]
                if width == 4:
                    hinge_products(c, products, sums, packed, x, self.centre(position), self.rows, m, 4)
                    absorb(c, products, in_basis, factors, first, last, 4)
                else:
                    hinge_products(c, products, sums, packed, x, self.centre(position), self.rows, m, 2)
                    absorb(c, products, in_basis, factors, first, last, 2)
                count_work(&work, 4 * m)
        return 0

    cdef inline void pack(self, out_ptr packed, const double** sources, const int width) noexcept nogil:
        cdef Py_ssize_t i, lane
        for i in range(self.n_rows):
            for lane in range(width):
                packed[width * i + lane] = self.values[i] * sources[lane][self.rows[i]]

    cdef int settle_linear(
        self, Py_ssize_t position, double* sums, double* products, double* packed, Py_ssize_t n
    ) except -1 nogil:
        """Close the linear candidate if too little of it is off the model. Where subtraction has left too few digits
        to tell, take its statistics again from an explicit vector."""
        cdef Candidates* c = &self.candidates[position]
        cdef double noise = 1e-13 * c.exact_s, centre = self.centre(position)
        cdef double least = max(c.least_s, noise * (2 if self.search.is_weighted else 1e-7))
        cdef const double* x = &self.search.x[self.predictors[position], 0]
        cdef const double* sources[2]
        cdef double* linear
        cdef Py_ssize_t i
        if c.is_open and c.s < 1e-6 * c.exact_s and c.s + noise > least:
            linear = <double*> calloc(n, sizeof(double))
            if not linear:
                raise MemoryError
            try:
                for i in range(self.n_rows):
                    linear[self.rows[i]] = self.values[i] * (x[self.rows[i]] - centre)
                c.s = c.exact_s = self.search.basis.project_off(linear, NULL)
                for i in range(self.search.n_responses):
                    c.rho[i] = dot(linear, &self.search.basis.residual_rows[i, 0], n)
                sources[0] = sources[1] = linear
                self.pack(packed, sources, 2)
            finally:
                free(linear)
            hinge_products(c, products, sums, packed, x, centre, self.rows, self.n_rows, 2)
            for i in range(c.n_knots):
                c.C[i] = products[2 * i]
        c.is_open &= c.s > least
        return 0

    cdef void find_best(self, Py_ssize_t position, out_ptr gains, out_ptr squares) noexcept nogil:
        cdef Candidates* c = &self.candidates[position]
        cdef Py_ssize_t k, response, n = c.n_knots
        cdef double inverse = 1 / c.s if c.is_open else 0, linear = 0, slope, left, bar, gain, highest = 0
        cdef double share = self.search.usable_share, cap = self.search.cap
        cdef double scale = 1 / self.search.discounts[self.predictors[position]]
        cdef double margin = LEAST_WEIGHTED_GAIN if self.search.is_weighted else 0
        cdef in_ptr C = c.C
        cdef in_ptr D = c.D
        cdef in_ptr own_squares = c.own_squares
        cdef in_ptr N
        memset(squares, 0, n * sizeof(double))
        for response in range(self.search.n_responses):
            slope, N = c.rho[response] * inverse, c.N + response * n
            linear += c.rho[response] * slope
            for k in range(n):
                squares[k] += (N[k] - C[k] * slope) * (N[k] - C[k] * slope)
        for k in range(n):
            left = D[k] - C[k] * C[k] * inverse
            gain = (linear + squares[k] / left) * scale
            gains[k] = gain if (left > share * own_squares[k]) & (gain < cap) else 0
        c.linear_gain, c.knot_gain = linear * scale, 0
        for k in range(n):
            highest = max(highest, gains[k])
        # Knots well below the highest cannot win, and passing over them spares the branch its mispredictions.
        bar = max(c.linear_gain * BEATS + margin, 0.999 * highest - n * margin)
        for k in range(n):
            if gains[k] > bar:
                c.knot_gain, c.knot = gains[k], c.knots[k]
                bar = gains[k] * BEATS + margin
