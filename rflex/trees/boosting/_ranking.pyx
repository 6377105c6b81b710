"""LambdaMART (Burges 2010): boosting of a measure of how well the rows of each group are ranked.

A group's rows are consecutive, in order of decreasing y. Every ranking breaks ties with draws from the stream, as in R.
"""

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from rflex.base._stream cimport Stream, draw_uniform
from rflex.numerics._elementary cimport exp, log
from rflex.numerics._runtime cimport count_work
from rflex.numerics._sort cimport order_doubles
from rflex.trees.boosting._loss cimport OUT_OF_BAG, Leaf, Loss, quotient

import numpy as np


cdef class Pairwise(Loss):
    """A subclass gives the measure of the group last ranked, and the cost of swapping two of its rows."""

    cdef const Py_ssize_t[::1] starts
    cdef Py_ssize_t n_groups, n_train_groups, cutoff, work
    cdef double* best  # each group's measure in the order of y; 0 for a group with nothing to rank
    cdef double* curvature
    # The group last ranked. Rows count from its first, and ranks from 0.
    cdef Py_ssize_t size
    cdef const double* grades
    cdef double* keys
    cdef int32_t* row_at
    cdef int32_t* rank_of

    def __init__(self, sample, Py_ssize_t max_rank):
        Loss.__init__(self, sample)
        starts = np.flatnonzero(np.diff(sample.groups, prepend=-1, append=-1))
        if starts[0] != 0 or starts[len(starts) - 1] != self.n_rows or self.n_train not in starts:
            raise ValueError("the groups of this model are damaged")
        self.starts, self.n_groups, self.n_train_groups = starts, len(starts) - 1, starts.searchsorted(self.n_train)
        self.bags_groups, self.cutoff = True, max_rank or self.n_rows
        largest = np.diff(starts).max()
        self.best, self.curvature = self.scratch(self.n_groups), self.scratch(self.n_train)
        self.keys = self.scratch(largest)
        self.row_at, self.rank_of = <int32_t*>self.scratch(largest), <int32_t*>self.scratch(largest)
        self.prepare(largest)
        cdef Py_ssize_t group, i
        for group in range(self.n_groups):
            self.choose(group)
            for i in range(self.size):
                self.row_at[i] = self.rank_of[i] = i
            self.best[group] = self.measure() if self.grades[0] != self.grades[self.size - 1] else 0

    cdef int prepare(self, Py_ssize_t largest) except -1:
        return 0

    cdef double measure(self) noexcept nogil:
        return 0

    cdef double swap_cost(self, Py_ssize_t better, Py_ssize_t worse) noexcept nogil:
        return 0

    cdef void choose(self, Py_ssize_t group) noexcept nogil:
        self.size, self.grades = self.starts[group + 1] - self.starts[group], self.y + self.starts[group]

    cdef int rank(self, Py_ssize_t group, Stream* stream) except -1 nogil:
        cdef Py_ssize_t i, first = self.starts[group]
        self.choose(group)
        for i in range(self.size):
            self.keys[i] = -(self.f[first + i] + self.offset[first + i] + 1e-10 * (draw_uniform(stream) - 0.5))
        return self.sort()

    cdef int sort(self) except -1 nogil:
        cdef Py_ssize_t i
        order_doubles(self.keys, self.size, self.row_at, NULL)
        for i in range(self.size):
            self.rank_of[self.row_at[i]] = i
        return 0

    cdef Py_ssize_t draw_bag(self, Stream* stream, double fraction, uint8_t* tags, int32_t* rows) except -1 nogil:
        """A bag of whole groups, which stops drawing once it is full. Ranking draws too, so z is found here."""
        cdef Py_ssize_t free = max(1, <Py_ssize_t>(fraction * self.n_train_groups)), group, i, n = 0
        memset(tags, OUT_OF_BAG, self.n_train)
        for group in range(self.n_train_groups):
            if free and draw_uniform(stream) * (self.n_train_groups - group) < free:
                free -= 1
                for i in range(self.starts[group], self.starts[group + 1]):
                    tags[i], rows[n], self.z[i], self.curvature[i] = 0, i, 0, 0
                    n += 1
        for group in range(self.n_train_groups):
            if not tags[self.starts[group]] and self.best[group] > 0 and self.w[self.starts[group]] > 0:
                self.rank(group, stream)
                self.add_lambdas(self.starts[group], self.best[group])
        return n

    cdef int add_lambdas(self, Py_ssize_t first, double best) except -1 nogil:
        cdef Py_ssize_t i, j, n_pairs = 0
        cdef double cost, q, scale
        cdef double* z = self.z + first
        cdef double* curvature = self.curvature + first
        for i in range(self.size):
            self.keys[i] = self.f[first + i] + self.offset[first + i]
        self.measure()
        for j in range(self.size):
            count_work(&self.work, 20 * j)
            for i in range(j):
                if self.grades[i] == self.grades[j]:
                    break
                cost = fabs(self.swap_cost(i, j))
                if cost > 0:
                    q = 1 / (1 + exp(self.keys[i] - self.keys[j]))
                    z[i] += cost * q
                    z[j] -= cost * q
                    curvature[i] += cost * q * (1 - q)
                    curvature[j] += cost * q * (1 - q)
                    n_pairs += 1
        if n_pairs:
            scale = 1 / (best * n_pairs)
            for i in range(self.size):
                z[i] *= scale
                curvature[i] *= scale
        return 0

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        cdef double above = 0, below = 0
        cdef Py_ssize_t i
        for i in range(leaf.n_rows):
            above += self.w[leaf.rows[i]] * self.z[leaf.rows[i]]
            below += self.w[leaf.rows[i]] * self.curvature[leaf.rows[i]]
        return quotient(above, below)

    cdef double error(self, Py_ssize_t start, Py_ssize_t stop, Stream* stream) except? -1 nogil:
        cdef double total = 0, weight = 0
        cdef Py_ssize_t group
        for group in range(start, stop):
            if self.best[group] > 0:
                self.rank(group, stream)
                total += self.w[self.starts[group]] * self.measure() / self.best[group]
                weight += self.w[self.starts[group]]
        return 1 - total / weight if stop > start else 0

    cdef int advance(self, Py_ssize_t k, const uint8_t* tags, const double* steps, Stream* stream) except -1 nogil:
        cdef double total = 0, weight = 0, before
        cdef Py_ssize_t group, first, i
        for group in range(self.n_train_groups):
            first = self.starts[group]
            if tags[first] & OUT_OF_BAG and self.best[group] > 0:
                self.rank(group, stream)
                before = self.measure()
                for i in range(self.size):
                    self.keys[i] -= steps[tags[first + i]]
                self.sort()
                total += self.w[first] * (self.measure() - before) / self.best[group]
                weight += self.w[first]
        for i in range(self.n_rows):
            self.f[i] += steps[tags[i]]
        self.scores.improvement = total / weight
        self.scores.train = self.error(0, self.n_train_groups, stream)
        self.scores.valid = self.error(self.n_train_groups, self.n_groups, stream)
        return 0


cdef class DiscountedGain(Pairwise):
    cdef double* discounts

    cdef int prepare(self, Py_ssize_t largest) except -1:
        cdef Py_ssize_t rank
        self.discounts = self.scratch(largest)
        for rank in range(min(largest, self.cutoff)):
            self.discounts[rank] = log(2) / log(rank + 2)
        return 0

    cdef double measure(self) noexcept nogil:
        cdef double total = 0
        cdef Py_ssize_t i
        for i in range(self.size):
            total += self.grades[i] * self.discounts[self.rank_of[i]]
        return total

    cdef double swap_cost(self, Py_ssize_t better, Py_ssize_t worse) noexcept nogil:
        cdef double gap = self.discounts[self.rank_of[better]] - self.discounts[self.rank_of[worse]]
        return gap * (self.grades[better] - self.grades[worse])


cdef class Concordance(Pairwise):
    cdef double measure(self) noexcept nogil:
        cdef Py_ssize_t i, j, count = 0
        for j in range(self.size):
            for i in range(j):
                count += (self.grades[i] > self.grades[j]) & (self.rank_of[i] < self.rank_of[j])
        return count

    cdef double swap_cost(self, Py_ssize_t better, Py_ssize_t worse) noexcept nogil:
        cdef Py_ssize_t rank, a = self.rank_of[better], b = self.rank_of[worse], change = 1
        cdef double grade, high = self.grades[better], low = self.grades[worse]
        for rank in range(min(a, b) + 1, max(a, b)):
            grade = self.grades[self.row_at[rank]]
            change += (low <= grade < high) + (low < grade <= high)
        return change


cdef class ReciprocalRank(Pairwise):
    cdef Py_ssize_t top

    cdef double worth(self, Py_ssize_t rank) noexcept nogil:
        return 1.0 / (rank + 1) if rank < self.cutoff else 0

    cdef double measure(self) noexcept nogil:
        self.top = 0
        while self.top < self.size - 1 and not self.grades[self.row_at[self.top]]:
            self.top += 1
        return self.worth(self.top)

    cdef double swap_cost(self, Py_ssize_t better, Py_ssize_t worse) noexcept nogil:
        if self.rank_of[worse] < self.top or self.rank_of[better] == self.top:
            return self.worth(self.rank_of[worse]) - self.worth(self.top)
        return 0


cdef class AveragePrecision(Pairwise):
    cdef double* ones  # how many there are up to each rank, itself included

    cdef int prepare(self, Py_ssize_t largest) except -1:
        self.ones = self.scratch(largest)
        return 0

    cdef double measure(self) noexcept nogil:
        cdef double total = 0, count = 0
        cdef Py_ssize_t rank
        for rank in range(self.size):
            if self.grades[self.row_at[rank]]:
                count += 1
                total += count / (rank + 1)
            self.ones[rank] = count
        return total / count

    cdef double swap_cost(self, Py_ssize_t better, Py_ssize_t worse) noexcept nogil:
        cdef Py_ssize_t rank, old = self.rank_of[better], new = self.rank_of[worse]
        cdef double sign = 1 if new < old else -1
        cdef double change = (self.ones[new] + (new < old)) / (new + 1) - self.ones[old] / (old + 1)
        for rank in range(min(old, new) + 1, max(old, new)):
            if self.grades[self.row_at[rank]]:
                change += sign / (rank + 1)
        return change / self.ones[self.size - 1]
