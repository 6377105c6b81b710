"""The multinomial deviance: an iteration grows a tree for each class, all from the probabilities at its start."""

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int32_t, uint8_t

from rflex.base._stream cimport Stream
from rflex.numerics._elementary cimport exp, log
from rflex.trees.boosting._quick cimport quick_exp
from rflex.trees.boosting._loss cimport OUT_OF_BAG, Leaf, Loss


cdef class Multinomial(Loss):
    """`y` holds the classes' numbers, from 0. As in R, the errors are those from before the iteration."""

    cdef double* probabilities  # class by class, like the fit
    cdef double* losses
    cdef double* moved_total  # of each row's probabilities times exp(step)
    cdef double* own_step  # of each row's true class

    def __init__(self, sample, n_classes):
        Loss.__init__(self, sample, n_classes)
        if not 0 <= self.arrays[0].min() <= self.arrays[0].max() < n_classes:
            raise ValueError("the classes of this model are damaged")
        self.probabilities, self.losses = self.scratch(n_classes * self.n_rows), self.scratch(self.n_rows)
        self.moved_total, self.own_step = self.scratch(self.n_train), self.scratch(self.n_train)

    cdef inline double set_odds(self, Py_ssize_t row, double origin) noexcept nogil:
        """A row's probabilities before their division by the total, which is returned."""
        cdef Py_ssize_t k, n = self.n_rows
        cdef double total = 0
        for k in range(self.n_classes):
            # The weight cancels, but not in R's last bits.
            self.probabilities[k * n + row] = (self.w[row] or 1) * exp(self.f[k * n + row] - origin)
            total += self.probabilities[k * n + row]
        return total

    cdef void set_probabilities(self) noexcept nogil:
        cdef Py_ssize_t i, k, n = self.n_rows
        cdef double total, top
        for i in range(n):
            total = self.set_odds(i, 0)
            if total < DBL_MIN:  # once the classes are told apart, all their fits drift down together
                top = -INFINITY
                for k in range(self.n_classes):
                    top = max(top, self.f[k * n + i])
                total = self.set_odds(i, top)
            for k in range(self.n_classes):
                self.probabilities[k * n + i] /= total
            self.losses[i] = -log(self.probabilities[<Py_ssize_t>self.y[i] * n + i])
        self.scores.train, self.scores.valid = self.mean_loss(0, self.n_train), self.mean_loss(self.n_train, n)

    cdef double mean_loss(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        cdef double total = 0, weight = 0
        cdef Py_ssize_t i
        for i in range(start, stop):
            total += self.w[i] * self.losses[i]
            weight += self.w[i]
        return total / weight

    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        if k == 0:
            self.set_probabilities()
        for i in range(self.n_train):
            self.z[i] = (self.y[i] == k) - self.probabilities[k * self.n_rows + i]

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        cdef double above = 0, below = 0, z
        cdef Py_ssize_t i
        for i in range(leaf.n_rows):
            z = self.z[leaf.rows[i]]
            above += self.w[leaf.rows[i]] * z
            below += self.w[leaf.rows[i]] * fabs(z) * (1 - fabs(z))
        return above / (below if below > 0 else 1e-8)

    cdef int advance(self, Py_ssize_t k, const uint8_t* tags, const double* steps, Stream* stream) except -1 nogil:
        cdef double[OUT_OF_BAG] factors
        cdef bint is_last = k == self.n_classes - 1
        cdef double times = 1 if is_last else 2  # R's improvement takes the steps of the other classes twice
        cdef double total = 0, weight = 0
        cdef Py_ssize_t i, first = k * self.n_rows
        for i in range(OUT_OF_BAG):
            factors[i] = quick_exp(times * steps[i]) if steps[i] else 1
        for i in range(self.n_rows):
            self.f[first + i] += steps[tags[i]]
        for i in range(self.n_train):
            self.moved_total[i] = (self.moved_total[i] if k else 0) + (
                self.probabilities[first + i] * factors[tags[i] & ~OUT_OF_BAG]
            )
            self.own_step[i] = (self.own_step[i] if k else 0) + (self.y[i] == k) * times * steps[tags[i]]
        if is_last:
            for i in range(self.n_train):
                if tags[i] & OUT_OF_BAG:
                    total += self.w[i] * (self.own_step[i] - log(self.moved_total[i]))
                    weight += self.w[i]
            self.scores.improvement = total / weight
        return 0
