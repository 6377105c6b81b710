"""Cox's partial likelihood. The rows are in order of decreasing time, so a row's risk set is all rows up to it."""

from libc.math cimport isfinite
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from rflex.base._stream cimport Stream
from rflex.numerics._elementary cimport exp, log
from rflex.trees.boosting._loss cimport MOST_LEAVES, OUT_OF_BAG, Leaf, Loss

ctypedef double[MOST_LEAVES] Row


cdef void invert(Row* a, Row* lower, Row* upper, int n) noexcept nogil:
    """Replace `a` by U^-1 L^-1, from Crout's factorisation without pivoting. Another solver would break R's ties."""
    cdef int i, j, k
    cdef double inner
    for j in range(n):
        for i in range(j, n):
            inner = 0
            for k in range(j):
                inner += a[i][k] * a[k][j]
            a[i][j] -= inner
        for i in range(j + 1, n):
            inner = 0
            for k in range(j):
                inner += a[j][k] * a[k][i]
            a[j][i] = (a[j][i] - inner) / a[j][j]
    for j in range(n):
        lower[j][j], upper[j][j] = 1 / a[j][j], 1
        for i in range(j + 1, n):
            inner = 0
            for k in range(j, i):
                inner += a[i][k] * lower[k][j]
            lower[i][j] = -inner / a[i][i]
            inner = 0
            for k in range(j, i):
                inner += upper[j][k] * a[k][i]
            upper[j][i] = -inner
    for i in range(n):
        for j in range(n):
            inner = 0
            for k in range(max(i, j), n):
                inner += upper[i][k] * lower[k][j]
            a[i][j] = inner


cdef class Cox(Loss):
    """`y` is 1 for an event."""

    cdef double* risks  # exp(f + offset)
    cdef Row* matrices

    def __init__(self, sample):
        Loss.__init__(self, sample)
        self.risks = self.scratch(self.n_rows)
        self.matrices = <Row*>self.scratch(3 * MOST_LEAVES * MOST_LEAVES)

    def start_from(self, fit):
        Loss.start_from(self, fit)
        self.deviance(0, self.n_rows)

    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil:
        cdef double at_risk = 0, hazard = 0
        cdef Py_ssize_t i, row
        for i in range(n):
            at_risk += self.w[rows[i]] * self.risks[rows[i]]
            self.z[rows[i]] = at_risk
        for i in range(n - 1, -1, -1):
            row = rows[i]
            if self.y[row] and self.w[row]:
                hazard += self.w[row] / self.z[row]
            self.z[row] = self.y[row] - self.risks[row] * hazard

    cdef int fit_leaves(self, Leaf* leaves, int n_leaves, const uint8_t* tags, Py_ssize_t least) except -1 nogil:
        """One joint Newton step for the leaves of `least` rows or more, of which the last is the reference."""
        cdef int[256] place_of
        cdef int[MOST_LEAVES] leaf_at
        cdef Row parts, gradient
        cdef Row* hessian = self.matrices
        cdef double at_risk = 0, w, share, cross
        cdef int j, k, place, n = 0
        cdef Py_ssize_t i
        memset(place_of, -1, sizeof(place_of))
        for k in range(n_leaves):
            leaves[k].value = 0
            if leaves[k].sums.count >= least:
                place_of[k], leaf_at[n], parts[n], gradient[n] = n, k, 0, 0
                memset(hessian[n], 0, n_leaves * sizeof(double))
                n += 1
        n -= 1
        for i in range(self.n_train):
            place, w = place_of[tags[i]], self.w[i]
            if place < 0:
                continue
            parts[place] += w * self.risks[i]
            at_risk += w * self.risks[i]
            if self.y[i] and w:
                for k in range(n):
                    share, cross = parts[k] / at_risk, w * parts[k] / at_risk
                    gradient[k] += w * ((place == k) - share)
                    hessian[k][k] -= cross * (1 - share)
                    for j in range(k):
                        hessian[k][j] += cross * parts[j] / at_risk
        for k in range(n):
            for j in range(k):
                hessian[j][k] = hessian[k][j]
        invert(hessian, hessian + MOST_LEAVES, hessian + 2 * MOST_LEAVES, n)
        for k in range(n):
            for j in range(n):
                if not isfinite(hessian[j][k]):
                    leaves[leaf_at[j]].value = 0
                    break
                leaves[leaf_at[j]].value -= hessian[j][k] * gradient[k]
        return 0

    cdef double deviance(self, Py_ssize_t start, Py_ssize_t stop) noexcept nogil:
        """That of a range of rows by themselves. It brings their risks up to date."""
        cdef double at_risk = 0, total = 0, weight = 0
        cdef Py_ssize_t i
        for i in range(start, stop):
            self.risks[i] = exp(self.f[i] + self.offset[i])
            at_risk += self.w[i] * self.risks[i]
            if self.y[i] and self.w[i]:
                total += self.w[i] * (self.f[i] + self.offset[i] - log(at_risk))
                weight += self.w[i]
        return -2 * total / weight

    cdef int advance(self, Py_ssize_t k, const uint8_t* tags, const double* steps, Stream* stream) except -1 nogil:
        cdef double[OUT_OF_BAG] factors
        cdef double before = 0, after = 0, total = 0, weight = 0
        cdef Py_ssize_t i
        for i in range(OUT_OF_BAG):
            factors[i] = exp(steps[i]) if steps[i] else 1
        # R's improvement takes no account of the fit so far.
        for i in range(self.n_train):
            if tags[i] & OUT_OF_BAG:
                before += self.w[i]
                after += self.w[i] * factors[tags[i] - OUT_OF_BAG]
                if self.y[i] and self.w[i]:
                    total += self.w[i] * (steps[tags[i]] - log(after / before))
                    weight += self.w[i]
        for i in range(self.n_rows):
            self.f[i] += steps[tags[i]]
        self.scores.improvement = total / weight
        self.scores.train, self.scores.valid = self.deviance(0, self.n_train), self.deviance(self.n_train, self.n_rows)
        return 0
