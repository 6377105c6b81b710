# vectors: avx2 avx512
"""The distributions whose loss is a sum over rows. Below, r = y - offset - f, eta = f + offset and s = 2y - 1."""

from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int32_t, uint8_t

from rflex.base._stream cimport Stream
from rflex.numerics._elementary cimport exp, log
from rflex.numerics._sort cimport order_doubles
from rflex.numerics.portable cimport out_ptr
from rflex.trees.boosting._quick cimport quick_exp, quick_log
from rflex.trees.boosting._loss cimport MOST_LEAVES, OUT_OF_BAG, Leaf, Loss, draw_rows, quotient

import numpy as np


cdef enum:
    BLOCK = 128


cdef class Pointwise(Loss):
    cdef double* losses  # of each row, at the current fit
    cdef double share  # of the fall in the loss that R reports as the improvement

    def __init__(self, sample):
        Loss.__init__(self, sample)
        self.losses, self.share = self.scratch(self.n_rows), 1

    def start_from(self, fit):
        Loss.start_from(self, fit)
        self.evaluate(0, self.n_rows, self.losses)

    def mean_loss(self):
        return np.average(<double[:self.n_rows]>self.losses, weights=self.arrays[1])

    cdef void evaluate(self, Py_ssize_t start, Py_ssize_t count, out_ptr out) noexcept nogil:
        """The losses of `count` rows from `start` on."""

    cdef Py_ssize_t draw_bag(self, Stream* stream, double fraction, uint8_t* tags, int32_t* rows) except -1 nogil:
        # As in the base class, but compiled for this module's vectors.
        return draw_rows(stream, self.n_train, <Py_ssize_t>(fraction * self.n_train), tags, rows)

    cdef int advance(self, Py_ssize_t k, const uint8_t* tags, const double* steps, Stream* stream) except -1 nogil:
        cdef double unused
        self.scores.train = self.move(0, self.n_train, tags, steps, &self.scores.improvement)
        self.scores.valid = self.move(self.n_train, self.n_rows, tags, steps, &unused)
        return 0

    cdef double move(
        self, Py_ssize_t start, Py_ssize_t stop, const uint8_t* tags, const double* steps, double* improvement
    ) noexcept nogil:
        """Step a range of rows, and return their mean loss. With a sum for each place in a block, loops vectorise."""
        cdef double[BLOCK] now, loss, weight, fall, weight_out
        cdef Py_ssize_t i, count, used = min(stop - start, BLOCK)
        cdef double* f = self.f
        cdef double* losses = self.losses
        cdef const double* w = self.w
        cdef double own, own_out
        cdef bint is_weighted = self.is_weighted
        if not used:
            return NAN
        for i in range(used):
            loss[i] = weight[i] = fall[i] = weight_out[i] = 0
        while start < stop:
            count = min(stop - start, BLOCK)
            for i in range(start, start + count):
                f[i] += steps[tags[i]]
            self.evaluate(start, count, now)
            for i in range(count):
                own = w[start + i] if is_weighted else 1.0
                own_out = own * (tags[start + i] >> 7)
                loss[i] += own * now[i]
                weight[i] += own
                fall[i] += own_out * (losses[start + i] - now[i])
                weight_out[i] += own_out
                losses[start + i] = now[i]
            start += count
        improvement[0] = self.share * total(fall, used) / total(weight_out, used)
        return total(loss, used) / total(weight, used)


cdef inline double total(const double* values, Py_ssize_t n) noexcept nogil:
    cdef double result = 0
    cdef Py_ssize_t i
    for i in range(n):
        result += values[i]
    return result


cdef class OfResiduals(Pointwise):
    """A loss of r. The initial value is that of a leaf of all the training rows, while the fit is still 0."""

    cdef const double* target

    def __init__(self, sample):
        Pointwise.__init__(self, sample)
        cdef double* target = self.scratch(self.n_rows)
        cdef Py_ssize_t i
        for i in range(self.n_rows):
            target[i] = self.y[i] - self.offset[i]
        self.target = target

    def initial_value(self):
        cdef int32_t[::1] rows = np.arange(self.n_train, dtype=np.int32)
        cdef Leaf everything = Leaf(&rows[0], self.n_train, [0, 0, self.n_train], 0)
        cdef Py_ssize_t i
        for i in range(self.n_train):
            everything.sums.total += self.w[i] * self.target[i]
            everything.sums.weight += self.w[i]
        return self.leaf_value(&everything)


cdef class Gaussian(OfResiduals):
    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_train):
            self.z[i] = self.target[i] - self.f[i]

    cdef void evaluate(self, Py_ssize_t start, Py_ssize_t count, out_ptr out) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(start, start + count):
            out[i - start] = (self.target[i] - self.f[i]) * (self.target[i] - self.f[i])


cdef class OfOrderedResiduals(OfResiduals):
    """A loss whose leaves take their values from the order of their residuals."""

    cdef double* residuals
    cdef double* weights
    cdef double* ascending
    cdef int32_t* order

    def __init__(self, sample):
        OfResiduals.__init__(self, sample)
        self.residuals, self.weights = self.scratch(self.n_train), self.scratch(self.n_train)
        self.ascending, self.order = self.scratch(self.n_train), <int32_t*>self.scratch(self.n_train)

    cdef void gather(self, const Leaf* leaf) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(leaf.n_rows):
            self.residuals[i] = self.target[leaf.rows[i]] - self.f[leaf.rows[i]]
            self.weights[i] = self.w[leaf.rows[i]]

    cdef double median(self, const double* values, Py_ssize_t n) except? -1 nogil:
        """The first value at which the running weight reaches half; at exactly half, the middle of the next gap."""
        cdef double half = 0.5 * total(self.weights, n), running = 0
        cdef Py_ssize_t at = 0, later
        order_doubles(values, n, self.order, self.ascending)
        for at in range(n):
            running += self.weights[self.order[at]]
            if running >= half:
                break
        if running == half:
            for later in range(at + 1, n):
                if self.weights[self.order[later]] > 0:
                    return 0.5 * (self.ascending[at] + self.ascending[later])
        return self.ascending[at]


cdef class Laplace(OfOrderedResiduals):
    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.n_train):
            self.z[i] = 1 if self.target[i] - self.f[i] > 0 else -1

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        self.gather(leaf)
        return self.median(self.residuals, leaf.n_rows) if total(self.weights, leaf.n_rows) else 0

    cdef void evaluate(self, Py_ssize_t start, Py_ssize_t count, out_ptr out) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(start, start + count):
            out[i - start] = fabs(self.target[i] - self.f[i])


cdef class Quantile(OfOrderedResiduals):
    cdef double alpha

    def __init__(self, sample, double alpha):
        OfOrderedResiduals.__init__(self, sample)
        self.alpha = min(max(0, alpha), 1)

    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        cdef double alpha = self.alpha
        for i in range(self.n_train):
            self.z[i] = alpha if self.y[i] > self.f[i] + self.offset[i] else -(1 - alpha)

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        self.gather(leaf)
        order_doubles(self.residuals, leaf.n_rows, self.order, self.ascending)
        return self.ascending[min(<Py_ssize_t>(leaf.n_rows * self.alpha), leaf.n_rows - 1)]

    cdef void evaluate(self, Py_ssize_t start, Py_ssize_t count, out_ptr out) noexcept nogil:
        cdef Py_ssize_t i
        cdef double r
        for i in range(start, start + count):
            r = self.target[i] - self.f[i]
            out[i - start] = max(self.alpha * r, (self.alpha - 1) * r)


cdef class StudentT(OfOrderedResiduals):
    cdef double df
    cdef double* terms

    def __init__(self, sample, double df):
        OfOrderedResiduals.__init__(self, sample)
        self.df, self.terms = df, self.scratch(self.n_train)

    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        cdef double r, df = self.df
        for i in range(self.n_train):
            r = self.target[i] - self.f[i]
            self.z[i] = 2 * r / (df + r * r)

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        """An M-estimate of location, by reweighting from the median, with the scale fixed at the MAD."""
        cdef Py_ssize_t i, n = leaf.n_rows
        cdef double location, scale, t, above, below, moved, change, df = self.df
        self.gather(leaf)
        if not total(self.weights, n):
            return 0
        location = self.median(self.residuals, n)
        for i in range(n):
            self.terms[i] = fabs(self.residuals[i] - location)
        scale = max(1.4826 * self.median(self.terms, n), 1e-8)
        for _ in range(50):
            for i in range(n):
                t = max(fabs(self.residuals[i] - location) / scale, 1e-8)
                self.terms[i] = self.weights[i] * (t / (df + t * t)) / t
            above = below = 0
            for i in range(n):
                above += self.terms[i] * self.residuals[i]
                below += self.terms[i]
            moved = above / below if below > 0 else location
            change = fabs(moved - location)
            if change > 1e-8:
                change /= fabs(location)
            location = moved
            if change < 1e-8:
                break
        return location

    cdef void evaluate(self, Py_ssize_t start, Py_ssize_t count, out_ptr out) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(start, start + count):
            out[i - start] = quick_log(self.df + (self.target[i] - self.f[i]) * (self.target[i] - self.f[i]))


cdef class Bernoulli(Pointwise):
    def __init__(self, sample):
        Pointwise.__init__(self, sample)
        self.share = 0.5

    def initial_value(self):
        cdef double value = 0, above = 0, below = 0, p
        cdef Py_ssize_t i
        for i in range(self.n_train):
            above += self.w[i] * self.y[i]
            below += self.w[i]
        cdef double odds = above / (below - above)
        if not self.has_offset:
            return log(odds)
        for _ in range(50):
            above = below = 0
            for i in range(self.n_train):
                p = 1 / (1 + exp(-(self.offset[i] + value)))
                above += self.w[i] * (self.y[i] - p)
                below += self.w[i] * p * (1 - p)
            value += above / below
            if fabs(above / below) <= 1e-4:
                return value
        return self.bisected_start(log(odds))

    def bisected_start(self, double log_odds):
        """Newton's steps from 0, which R takes, run away under an offset that is far from 0."""
        y, w, offset = [values[:self.n_train] for values in self.arrays[:3]]
        low, high = log_odds - offset.max(), log_odds - offset.min()
        for _ in range(100):
            middle = 0.5 * (low + high)
            is_low = w @ (y - 0.5 - 0.5 * np.tanh(0.5 * (offset + middle))) > 0
            low, high = (middle, high) if is_low else (low, middle)
        return float(low)

    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(n):
            self.z[rows[i]] = exp(-(self.f[rows[i]] + self.offset[rows[i]] if self.has_offset else self.f[rows[i]]))
        for i in range(n):
            self.z[rows[i]] = self.y[rows[i]] - 1 / (1 + self.z[rows[i]])

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        cdef double above = 0, below = 0, w
        cdef Py_ssize_t i, row
        for i in range(leaf.n_rows):
            row = leaf.rows[i]
            w = self.w[row] if self.is_weighted else 1.0
            above += w * self.z[row]
            below += w * (self.y[row] - self.z[row]) * (1 - self.y[row] + self.z[row])
        return quotient(above, below)

    cdef void evaluate(self, Py_ssize_t start, Py_ssize_t count, out_ptr out) noexcept nogil:
        cdef Py_ssize_t i
        cdef double[BLOCK] margins
        cdef Py_ssize_t stop = start + count
        cdef bint has_offset = self.has_offset
        while start < stop:
            # Short loops keep more rows in flight than one long chain of operations does.
            count = min(stop - start, BLOCK)
            for i in range(start, start + count):
                margins[i - start] = (1 - 2 * self.y[i]) * (self.f[i] + self.offset[i] if has_offset else self.f[i])
            for i in range(count):
                out[i] = 1 + quick_exp(-fabs(margins[i]))
            for i in range(count):
                out[i] = 2 * (max(margins[i], 0.0) + quick_log(out[i]))
            start += count
            out += count


cdef class AdaBoost(Pointwise):
    def initial_value(self):
        cdef double ones = 0, zeros = 0
        cdef Py_ssize_t i
        for i in range(self.n_train):
            if self.y[i] == 1:
                ones += self.w[i] * exp(-self.offset[i])
            else:
                zeros += self.w[i] * exp(self.offset[i])
        return 0.5 * log(ones / zeros)

    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        # The gradient, not its negative: R's sign decides the order of a factor's levels.
        cdef Py_ssize_t i
        cdef double s
        for i in range(n):
            s = 2 * self.y[rows[i]] - 1
            self.z[rows[i]] = -s * exp(-s * (self.f[rows[i]] + self.offset[rows[i]]))

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        cdef double above = 0, below = 0
        cdef Py_ssize_t i
        for i in range(leaf.n_rows):
            above -= self.w[leaf.rows[i]] * self.z[leaf.rows[i]]
            below += self.w[leaf.rows[i]] * fabs(self.z[leaf.rows[i]])
        return quotient(above, below)

    cdef void evaluate(self, Py_ssize_t start, Py_ssize_t count, out_ptr out) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(start, start + count):
            out[i - start] = quick_exp((1 - 2 * self.y[i]) * (self.f[i] + self.offset[i]))


cdef class Poisson(Pointwise):
    cdef double* means
    cdef double ceiling  # on the fit: R's 19, unless a count lies above that

    def __init__(self, sample):
        Pointwise.__init__(self, sample)
        self.share, self.means = 0.5, self.scratch(self.n_train)
        y, w = [values[:self.n_train] for values in self.arrays[:2]]
        self.ceiling = 19 if y.max(initial=0, where=w > 0) <= exp(19) else INFINITY

    def initial_value(self):
        cdef double above = 0, below = 0
        cdef Py_ssize_t i
        for i in range(self.n_train):
            above += self.w[i] * self.y[i]
            below += self.w[i] * exp(self.offset[i])
        return log(above / below)

    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(n):
            self.means[rows[i]] = exp(self.f[rows[i]] + self.offset[rows[i]])
            self.z[rows[i]] = self.y[rows[i]] - self.means[rows[i]]

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        cdef double above = 0, below = 0
        cdef Py_ssize_t i
        for i in range(leaf.n_rows):
            above += self.w[leaf.rows[i]] * self.y[leaf.rows[i]]
            below += self.w[leaf.rows[i]] * self.means[leaf.rows[i]]
        return 0 if below == 0 else -19 if above == 0 else log(above / below)

    cdef int fit_leaves(self, Leaf* leaves, int n_leaves, const uint8_t* tags, Py_ssize_t least) except -1 nogil:
        """Without an offset, no training row's fit may fall below -19, or rise above the ceiling."""
        cdef double[MOST_LEAVES] lowest, highest
        cdef Py_ssize_t i, k
        Loss.fit_leaves(self, leaves, n_leaves, tags, least)
        if self.has_offset:
            return 0
        for k in range(n_leaves):
            lowest[k], highest[k] = INFINITY, -INFINITY
        for i in range(self.n_train):
            k = tags[i] & ~OUT_OF_BAG
            if self.f[i] < lowest[k] or self.f[i] > highest[k]:
                lowest[k], highest[k] = min(lowest[k], self.f[i]), max(highest[k], self.f[i])
        for k in range(n_leaves):
            leaves[k].value = max(min(leaves[k].value, self.ceiling - highest[k]), -19 - lowest[k])
        return 0

    cdef void evaluate(self, Py_ssize_t start, Py_ssize_t count, out_ptr out) noexcept nogil:
        cdef Py_ssize_t i
        cdef double eta
        for i in range(start, start + count):
            eta = self.f[i] + self.offset[i]
            out[i - start] = -2 * (self.y[i] * eta - quick_exp(eta))


cdef class Huberized(Pointwise):
    """The huberized hinge loss, with R's starting value, leaves and improvement, which here all heed the offset."""

    def initial_value(self):
        cdef double ones = 0, zeros = 0, offsets = 0
        cdef Py_ssize_t i
        for i in range(self.n_train):
            ones += self.w[i] * self.y[i]
            zeros += self.w[i] * (1 - self.y[i])
            offsets += self.w[i] * self.offset[i]
        return ones / zeros - offsets / (ones + zeros)

    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        cdef Py_ssize_t i
        cdef double s, margin
        for i in range(self.n_train):
            s = 2 * self.y[i] - 1
            margin = s * (self.f[i] + self.offset[i])
            self.z[i] = -4 * s if margin < -1 else 0 if margin > 1 else -2 * s * (1 - margin)

    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil:
        cdef double above = 0, below = 0, s, t
        cdef Py_ssize_t i, row
        for i in range(leaf.n_rows):
            row = leaf.rows[i]
            s = 2 * self.y[row] - 1
            t = s * (self.f[row] + self.offset[row])
            if t < -1:
                above += self.w[row] * 4 * s
                below += -self.w[row] * 4 * s * (self.f[row] + self.offset[row])
            elif t <= 1:
                above += self.w[row] * 2 * s * (1 - t)
                below += self.w[row] * (1 - t) * (1 - t)
        return quotient(above, below)

    cdef void evaluate(self, Py_ssize_t start, Py_ssize_t count, out_ptr out) noexcept nogil:
        cdef Py_ssize_t i
        cdef double s, margin
        for i in range(start, start + count):
            s = 2 * self.y[i] - 1
            margin = s * (self.f[i] + self.offset[i])
            out[i - start] = -4 * margin if margin < -1 else 0 if margin > 1 else (1 - margin) * (1 - margin)

    cdef int advance(self, Py_ssize_t k, const uint8_t* tags, const double* steps, Stream* stream) except -1 nogil:
        cdef double above = 0, below = 0, s, before, after
        cdef Py_ssize_t i
        for i in range(self.n_train):
            if tags[i] & OUT_OF_BAG:
                s = 2 * self.y[i] - 1
                before = s * (self.f[i] + self.offset[i])
                after = before + s * steps[tags[i]]
                if before < -1:
                    above += self.w[i] * 4 * (after - before)
                elif before <= 1:
                    above += self.w[i] * ((1 - before) * (1 - before) - (1 - after) * (1 - after))
                below += self.w[i] * (fabs(before) > 1)
        Pointwise.advance(self, k, tags, steps, stream)
        self.scores.improvement = above / below
        return 0
