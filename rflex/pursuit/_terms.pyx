# vectors: avx2
"""Fits and backfits ridge terms, as in Friedman's SMART (1984).

The fit is chaotic: one unit in the last place can change its first digit. So every sum runs in R's order, the
thresholds are R's single-precision ones, and loops vectorise only across separate sums.
"""

import numpy as np

from libc.math cimport INFINITY, isfinite, sqrt
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from rflex.numerics._runtime cimport count_work
from rflex.numerics._sort cimport order_doubles
from rflex.numerics.portable cimport LANES, in_ptr, lanes, out_ptr
from rflex.pursuit._projections cimport pooled_slopes, singleton_sort
from rflex.smoothers._smoother cimport SortedSmoother, single

# How hard a term's direction is searched for; the values are those of optlevel.
cpdef enum Search:
    SMOOTH_ONLY = 1
    ONE_STEP = 2
    FULL = 3

cdef enum:
    MAX_STEPS = 20
    MAX_ROUNDS = 21
    ROWS_AT_ONCE = 8
    ROWS_IN_CACHE = 256

cdef double BIG = single(1e20), LEAST_GAIN = single(0.005)

cdef struct Term:
    double* direction
    double* coefficients
    double* projections
    double* values
    int32_t* order  # of the projections


cpdef inline bint is_converged(double old_error, double new_error) noexcept nogil:
    return not new_error > 0 or (old_error - new_error) / old_error < LEAST_GAIN


cdef inline bint normalise(double* a, Py_ssize_t p) noexcept nogil:
    """Returns whether there was a direction to normalise."""
    cdef Py_ssize_t j
    cdef double squares = 0
    for j in range(p):
        squares += a[j] * a[j]
    cdef double scale = 1 / sqrt(squares)
    for j in range(p):
        a[j] *= scale
    return squares > 0 and isfinite(squares)


cdef inline double serial_dot(in_ptr a, in_ptr b, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t j
    cdef double total = 0
    for j in range(count):
        total += a[j] * b[j]
    return total


cdef inline void add_rows(
    lanes* sums, const double* factors, Py_ssize_t stride, const lanes* rows, Py_ssize_t n_vectors, Py_ssize_t count
) noexcept nogil:
    """Add factors[r * stride + k] * rows[r * n_vectors] to sums[k * n_vectors] for each k < count, row after row."""
    cdef Py_ssize_t k, r
    cdef lanes total
    cdef lanes[ROWS_AT_ONCE] held
    for r in range(ROWS_AT_ONCE):
        held[r] = rows[r * n_vectors]
    for k in range(count):
        total = sums[k * n_vectors]
        for r in range(ROWS_AT_ONCE):
            total += factors[r * stride + k] * held[r]
        sums[k * n_vectors] = total


cdef void conjugate_gradients(
    double* gram, Py_ssize_t width, Py_ssize_t p, double* diagonal, double* heading, double* image, double* step
) noexcept nogil:
    """Exactly p iterations on the upper triangle `gram`, whose last row is the right-hand side.

    R's fit depends on how far from the solution that stops. Each sum of a product starts with its diagonal term.
    """
    cdef Py_ssize_t i, j, _
    cdef double* residual = gram + p * width
    cdef double squares = serial_dot(residual, residual, p), earlier, ratio = 0, length
    for j in range(p):
        step[j] = heading[j] = 0
        diagonal[j], gram[j * width + j] = gram[j * width + j], 0
        for i in range(j):
            gram[j * width + i] = gram[i * width + j]
    for _ in range(p):
        if not squares > 0:
            break
        for j in range(p):
            heading[j] = ratio * heading[j] + residual[j]
            image[j] = diagonal[j] * heading[j]
        for i in range(p):
            for j in range(width // LANES):
                (<lanes*>image)[j] += (<lanes*>(gram + i * width))[j] * heading[i]
        length = squares / serial_dot(heading, image, p)
        for j in range(p):
            step[j] += length * heading[j]
            residual[j] -= length * image[j]
        earlier, squares = squares, serial_dot(residual, residual, p)
        ratio = squares / earlier


cdef class TermFitter:
    """The terms and the residuals of one fit, with a row for each term or response.

    The last row of each array of terms is a spare, for the refit that a backfit may keep.
    """

    cdef readonly object directions, coefficients, projections, values, residuals, edf
    cdef double[:, ::1] _directions, _coefficients, _projections, _values, _residuals
    cdef double[::1] _edf
    cdef int32_t[:, ::1] orders
    cdef const double[::1] ww
    cdef const double[::1, :] columns
    cdef SortedSmoother smoother
    cdef Py_ssize_t n, p, q, width, spare, first_varying, work
    cdef double total_weight
    cdef bint has_equal_weights, ties_matter
    # These have rows, and columns where needed, padded with zeros to whole blocks.
    cdef double[:, ::1] x, gram, centred, weighted
    cdef double[::1] w, response, slopes, misfit
    cdef double[::1] trial_projections, sorted_z, sorted_y, sorted_w, smooth
    cdef double[::1] means, step, trial_direction, diagonal, heading, image
    cdef int32_t[::1] order

    def __init__(self, x, residuals, w, ww, double total_weight, Py_ssize_t max_terms, SortedSmoother smoother,
                 Py_ssize_t first_varying):
        n, p, q = self.n, self.p, self.q = len(w), x.shape[1], len(ww)
        if not (n == len(x) == smoother.n and residuals.shape == (q, n) and 0 <= first_varying < p):
            raise ValueError("the predictors, responses and weights do not belong together")
        padded, self.width = (n + ROWS_AT_ONCE - 1) // ROWS_AT_ONCE * ROWS_AT_ONCE, (p + LANES - 1) // LANES * LANES
        self.ww, self.total_weight, self.smoother = ww, total_weight, smoother
        self.spare, self.first_varying = max_terms, first_varying
        self._residuals = self.residuals = residuals
        self._directions = self.directions = np.zeros((max_terms + 1, p))
        self._coefficients = self.coefficients = np.zeros((max_terms + 1, q))
        self._projections = self.projections = np.zeros((max_terms + 1, n))
        self._values = self.values = np.zeros((max_terms + 1, n))
        self._edf = self.edf = np.zeros(max_terms)
        by_row, per_row = np.zeros((padded, self.width)), np.zeros((9, padded))
        by_row[:n, :p], per_row[0, :n] = x, w
        per_row[1] = max(w[0], 1 / BIG)
        self.x, self.has_equal_weights = by_row, (w == w[0]).all()
        self.w, self.sorted_w, self.response, self.slopes, self.misfit = per_row[:5]
        self.trial_projections, self.sorted_z, self.sorted_y, self.smooth = per_row[5:]
        self.means, self.step, self.trial_direction, self.diagonal, self.heading, self.image = np.zeros((6, self.width))
        self.gram, self.columns = np.zeros((p + 1, self.width)), np.asfortranarray(x)
        self.centred, self.weighted = np.zeros((2, ROWS_AT_ONCE, self.width))
        self.order, self.orders = np.arange(n, dtype=np.int32), np.zeros((max_terms + 1, n), dtype=np.int32)

    def add_term(self, Py_ssize_t position):
        """Fit a new term from the coefficients at `position`, take it off the residuals, and return the error.

        That is infinite, and nothing is taken off, if the smoother fails on the term's first direction.
        """
        cdef double error
        cdef Term term = self.term_at(position)
        with nogil:
            error = self.fit_term(term, True, FULL, &self._edf[0])
            if error < INFINITY:
                self.add_to_residuals(term, -1)
        return error

    def backfit(self, Py_ssize_t n_terms, Search search, double error):
        """Refit the first terms in sweeps, starting from `error`, and return the running error."""
        cdef Py_ssize_t position, _
        cdef Term term, refit = self.term_at(self.spare)
        cdef double at_start
        with nogil:
            for _ in range(MAX_ROUNDS):
                at_start = error
                for position in range(n_terms):
                    term = self.term_at(position)
                    self.add_to_residuals(term, 1)
                    memcpy(refit.direction, term.direction, self.p * sizeof(double))
                    memcpy(refit.coefficients, term.coefficients, self.q * sizeof(double))
                    memcpy(&self.order[0], term.order, self.n * sizeof(int32_t))
                    error = self.fit_term(refit, False, search, &self._edf[position])
                    if error < at_start:
                        self.copy_term(self.spare, position)
                    else:
                        error = at_start
                    self.add_to_residuals(term, -1)
                if is_converged(at_start, error):
                    break
        return error

    def drop_term(self, Py_ssize_t position, Py_ssize_t last):
        """Give a term back to the residuals, and move the `last` one into its place."""
        self.add_to_residuals(self.term_at(position), 1)
        if position != last:
            self.copy_term(last, position)

    cdef inline Term term_at(self, Py_ssize_t k) noexcept nogil:
        return Term(
            &self._directions[k, 0], &self._coefficients[k, 0], &self._projections[k, 0], &self._values[k, 0],
            &self.orders[k, 0]
        )

    cdef void copy_term(self, Py_ssize_t source, Py_ssize_t target) noexcept nogil:
        cdef Term old = self.term_at(target), new = self.term_at(source)
        memcpy(old.direction, new.direction, self.p * sizeof(double))
        memcpy(old.coefficients, new.coefficients, self.q * sizeof(double))
        memcpy(old.projections, new.projections, self.n * sizeof(double))
        memcpy(old.values, new.values, self.n * sizeof(double))
        memcpy(old.order, new.order, self.n * sizeof(int32_t))

    cdef void add_to_residuals(self, Term term, double sign) noexcept nogil:
        cdef Py_ssize_t k, i
        cdef double factor
        cdef double* residuals
        for k in range(self.q):
            factor, residuals = sign * term.coefficients[k], &self._residuals[k, 0]
            for i in range(self.n):
                residuals[i] += factor * term.values[i]

    cdef double fit_term(self, Term term, bint is_new, Search search, double* edf) except? -1 nogil:
        """Alternate between the ridge function and its coefficients for the responses."""
        cdef Py_ssize_t i, k, round, n = self.n
        cdef double error = BIG, earlier, total, b
        cdef const double* w = &self.w[0]
        cdef const double* residuals
        cdef double* response = &self.response[0]
        for round in range(MAX_ROUNDS):
            memset(response, 0, n * sizeof(double))
            for k in range(self.q):
                b, residuals = self.ww[k] * term.coefficients[k], &self._residuals[k, 0]
                for i in range(n):
                    response[i] += b * residuals[i]
            if is_new and round == 0:
                self.start_direction(term.direction)
            if not self.fit_ridge(term, search, edf):
                return INFINITY
            self.standardise(term.values)
            earlier, error = error, 0
            for k in range(self.q):
                total, residuals = 0, &self._residuals[k, 0]
                for i in range(n):
                    total += w[i] * residuals[i] * term.values[i]
                term.coefficients[k] = b = total / self.total_weight
                total = 0
                for i in range(n):
                    total += w[i] * ((residuals[i] - b * term.values[i]) * (residuals[i] - b * term.values[i]))
                error += self.ww[k] * total / self.total_weight
            if self.q == 1 or is_converged(earlier, error):
                break
        return error

    cdef void start_direction(self, double* direction) noexcept nogil:
        """That of a linear regression."""
        cdef Py_ssize_t i
        for i in range(self.n):
            self.slopes[i] = 1
        self.find_step(&self.response[0])
        memcpy(direction, &self.step[0], self.p * sizeof(double))
        # A symmetric design can leave no linear trend at all.
        if not normalise(&self.step[0], self.p):
            for i in range(self.p):
                direction[i] = i == self.first_varying

    cdef int fit_ridge(self, Term term, Search search, double* edf) except -1 nogil:
        """Gauss-Newton steps for the direction, with a smooth of the working response along each.

        Returns whether there is a smooth along the first.
        """
        cdef Py_ssize_t i, steps = 0, max_steps = MAX_STEPS if search == FULL else search == ONE_STEP
        cdef double best = BIG, error, cut = 1
        normalise(term.direction, self.p)
        memset(&self.step[0], 0, self.p * sizeof(double))
        while True:
            error = self.try_step(term.direction)
            if best == BIG and not error < best:
                return 0
            edf[0] = self.smoother.df
            if not error < best:
                cut *= 0.5
                if search != FULL or cut < 0.1:
                    return 1
                for i in range(self.p):
                    self.step[i] *= cut
                continue
            memcpy(term.direction, &self.trial_direction[0], self.p * sizeof(double))
            memcpy(term.projections, &self.trial_projections[0], self.n * sizeof(double))
            memcpy(term.order, &self.order[0], self.n * sizeof(int32_t))
            for i in range(self.n):
                term.values[self.order[i]] = self.smooth[i]
            if is_converged(best, error) or self.p == 1 or steps == max_steps:
                return 1
            best, cut, steps = error, 1, steps + 1
            if pooled_slopes(
                &self.sorted_z[0], &self.smooth[0], &self.sorted_w[0], &self.order[0], self.n, &self.slopes[0]
            ) == 2:
                raise ValueError(
                    "ppr cannot search for a direction, since the rows project onto only two distinct values; "
                    "there are too few rows, or too few distinct values of the predictors"
                )
            for i in range(self.n):
                self.misfit[i] = self.response[i] - term.values[i]
            self.find_step(&self.misfit[0])

    cdef double try_step(self, const double* direction) except? -1 nogil:
        """The error of the smooth along direction + step, or BIG if there is none."""
        cdef Py_ssize_t i, j, n = self.n
        cdef double total = 0
        cdef double* a = &self.trial_direction[0]
        cdef double* y = &self.sorted_y[0]
        cdef double* w = &self.sorted_w[0]
        cdef double* smooth = &self.smooth[0]
        count_work(&self.work, n * (100 + self.p))
        for j in range(self.p):
            a[j] = direction[j] + self.step[j]
        if not normalise(a, self.p):
            return BIG
        project(&self.columns[0, 0], a, n, self.p, &self.trial_projections[0])
        self.sort_rows()
        if not self.smoother.smooth_sorted(&self.sorted_z[0], y, w, smooth):
            return BIG
        for i in range(n):
            total += w[i] * ((y[i] - smooth[i]) * (y[i] - smooth[i]))
        return total / self.total_weight

    cdef int sort_rows(self) except -1 nogil:
        """Any sort will do unless the order of some ties matters. Where it did once, it usually does again."""
        if not self.ties_matter:
            if not self.is_still_in_order():
                order_doubles(&self.trial_projections[0], self.n, &self.order[0], &self.sorted_z[0])
            if not self.gather_rows():
                return 0
        memcpy(&self.sorted_z[0], &self.trial_projections[0], self.n * sizeof(double))
        singleton_sort(&self.sorted_z[0], &self.order[0], self.n)
        self.ties_matter = self.gather_rows()
        return 0

    cdef bint is_still_in_order(self) noexcept nogil:
        """A refit starts within rounding of the term's own direction, so its order nearly always serves again."""
        cdef Py_ssize_t i
        cdef double last = -INFINITY, value
        for i in range(self.n):
            value = self.trial_projections[self.order[i]]
            if value < last:
                return False
            self.sorted_z[i] = last = value
        return True

    cdef bint gather_rows(self) noexcept nogil:
        """Put the response and the weights in order. Returns whether they differ between rows with tied projections."""
        cdef Py_ssize_t i, count = 0
        cdef const int32_t* order = &self.order[0]
        cdef const double* response = &self.response[0]
        cdef const double* z = &self.sorted_z[0]
        cdef double* y = &self.sorted_y[0]
        cdef double* w = &self.sorted_w[0]
        for i in range(self.n):
            y[i] = response[order[i]]
        for i in range(0 if self.has_equal_weights else self.n):
            w[i] = max(self.w[order[i]], 1 / BIG)
        for i in range(1, self.n):
            count += (z[i] == z[i - 1]) & ((y[i] != y[i - 1]) | (w[i] != w[i - 1]))
        return count > 0

    cdef void standardise(self, double* f) noexcept nogil:
        cdef Py_ssize_t i
        cdef double mean = serial_dot(&self.w[0], f, self.n) / self.total_weight, squares = 0, scale
        for i in range(self.n):
            f[i] -= mean
            squares += self.w[i] * (f[i] * f[i])
        scale = 1 / sqrt(squares / self.total_weight) if squares > 0 else 1
        for i in range(self.n):
            f[i] *= scale

    cdef void find_step(self, const double* misfit) noexcept nogil:
        """Regress `misfit` on the predictors times the slopes."""
        cdef Py_ssize_t block, first, r, j, v, p = self.p, width = self.width, n_vectors = width // LANES
        cdef double factors[ROWS_AT_ONCE]
        cdef const double* w = &self.w[0]
        cdef const double* slopes = &self.slopes[0]
        cdef const lanes* x = <const lanes*>&self.x[0, 0]
        cdef double* gram = &self.gram[0, 0]
        cdef lanes* means = <lanes*>&self.means[0]
        cdef lanes* centred = <lanes*>&self.centred[0, 0]
        cdef lanes* weighted = <lanes*>&self.weighted[0, 0]
        cdef lanes value
        memset(means, 0, width * sizeof(double))
        memset(gram, 0, (p + 1) * width * sizeof(double))
        for block in range(self.x.shape[0] // ROWS_AT_ONCE):
            first = ROWS_AT_ONCE * block
            for r in range(ROWS_AT_ONCE):
                factors[r] = w[first + r] * slopes[first + r]
            for v in range(n_vectors):
                add_rows(means + v, factors, 1, x + first * n_vectors + v, n_vectors, 1)
        for j in range(p):
            self.means[j] /= self.total_weight
        for block in range(self.x.shape[0] // ROWS_AT_ONCE):
            first = ROWS_AT_ONCE * block
            for r in range(ROWS_AT_ONCE):
                factors[r] = w[first + r] * misfit[first + r]
            for v in range(n_vectors):
                for r in range(ROWS_AT_ONCE):
                    value = slopes[first + r] * x[(first + r) * n_vectors + v] - means[v]
                    centred[r * n_vectors + v], weighted[r * n_vectors + v] = value, w[first + r] * value
                add_rows(<lanes*>gram + p * n_vectors + v, factors, 1, centred + v, n_vectors, 1)
                add_rows(<lanes*>gram + v, <double*>weighted, width, centred + v, n_vectors, min(p, (v + 1) * LANES))
        for j in range((p + 1) * width):
            gram[j] /= self.total_weight
        conjugate_gradients(gram, width, p, &self.diagonal[0], &self.heading[0], &self.image[0], &self.step[0])


cdef void project(in_ptr columns, in_ptr direction, Py_ssize_t n, Py_ssize_t p, out_ptr projections) noexcept nogil:
    cdef Py_ssize_t block, i, j
    memset(projections, 0, n * sizeof(double))
    for block in range(n // ROWS_IN_CACHE + 1):
        for j in range(p):
            for i in range(block * ROWS_IN_CACHE, min(n, (block + 1) * ROWS_IN_CACHE)):
                projections[i] += direction[j] * columns[j * n + i]
