# vectors: avx2 avx512 fma
"""GCV and UBRE for least squares (Wood 2004, JASA 99, 673), along R's own path and on p x p matrices alone."""

from libc.math cimport INFINITY, exp, fabs, sqrt
from libc.string cimport memcpy, memset
from scipy.linalg.cython_blas cimport dsyrk
from scipy.linalg.cython_lapack cimport dpstrf, dsyev

from rflex.additive.fitting._inverse cimport inversion_room, solve_and_invert
from rflex.additive.smooths._products cimport multiply
from rflex.numerics._runtime cimport check_interrupt
from rflex.numerics.portable cimport in_ptr, out_ptr

import numpy as np

cdef double MOST_CONDITION = 1e13  # of a term's equations, beyond which its weakest directions are fitted to rounding
cdef double HALF_EPS = 2.0**-53
cdef double MARKING_LEVEL = (2.0**-52)**0.8
cdef double START_SHARE = 0.4
cdef double LONGEST_STEP = 5.0
cdef double UNLIKE_UNITS = 1e6
cdef int MAX_ITERATIONS = 400


cdef inline double dot(const double* a, const double* b, int size) noexcept nogil:
    cdef double total = 0
    cdef int i
    for i in range(size):
        total += a[i] * b[i]
    return total


cdef inline void add_terms(
    out_ptr slope, out_ptr traces, in_ptr gram, double change, in_ptr inverse, Py_ssize_t size
) noexcept nogil:
    """What one row of X'WX and of the inverse adds to X'WX times the change, and to the diagonal of their product."""
    cdef Py_ssize_t j
    for j in range(size):
        slope[j] += change * gram[j]
        traces[j] += inverse[j] * gram[j]


def starting_values(const double[::1] diagonal, list penalties):
    """Log smoothing parameters that leave each coefficient about 0.4 of a degree of freedom; `diagonal` is X'WX's."""
    cdef Py_ssize_t p = diagonal.shape[0], i, j, start, size, count
    cdef const double[:, :] matrix
    cdef const double[:] own
    cdef double largest, row, information, stiffness, scale = 1
    result = np.empty(len(penalties))
    cdef double[::1] strengths = result
    cdef double[:, ::1] work = np.zeros((2, p))
    cdef double[::1] total = work[0], marked = work[1]
    for index, penalty in enumerate(penalties):
        own, start = penalty.matrix.diagonal(), penalty.columns.start
        # A penalty that is not an array is diagonal.
        matrix = penalty.matrix if isinstance(penalty.matrix, np.ndarray) else penalty.matrix.diagonal()[:, None]
        size = matrix.shape[0]
        largest = information = stiffness = 0
        for i in range(size):
            largest = max(largest, fabs(own[i]))
        for i in range(size):
            row = 0
            for j in range(matrix.shape[1]):
                row += fabs(matrix[i, j])
            if min(row / size, fabs(own[i])) > MARKING_LEVEL * largest:
                marked[start + i] = 1
                information += diagonal[start + i]
                stiffness += own[i]
        # A term that no weighted row reaches has nothing to be measured against.
        row = information / stiffness if information > 0 else 1
        strengths[index] = row
        for i in range(size):
            total[start + i] += row * own[i]
    count = 0
    for i in range(p):
        marked[i] = marked[i] and total[i] > 0 and diagonal[i] > 0
        count += marked[i] > 0
    if count:
        while free_share(diagonal, total, marked, scale) > START_SHARE * count:
            scale *= 10
        while free_share(diagonal, total, marked, scale) < START_SHARE * count:
            scale /= 10
    return np.log(result * scale)


cdef double free_share(const double[::1] diagonal, double[::1] total, double[::1] marked, double scale) noexcept:
    cdef double share = 0
    cdef Py_ssize_t i
    for i in range(diagonal.shape[0]):
        if marked[i]:
            share += diagonal[i] / (diagonal[i] + scale * total[i])
    return share


cdef class Term:
    """The penalties on one term's coefficients, in R's parametrisation, where R cuts off their weakest directions."""

    cdef const double[:, :, ::1] matrices
    cdef const double[:, ::1] directions
    cdef list penalties
    cdef int size, rank, start
    cdef bint is_diagonal
    cdef double least_pivot
    cdef double[::1] work
    cdef int[::1] order

    def __init__(self, block):
        self.matrices, self.directions, self.penalties = block.matrices, block.directions, block.penalties
        self.start, self.is_diagonal = block.start, block.roots is None
        self.size, self.rank = self.directions.shape[0], self.directions.shape[1]
        self.work = np.empty(3 * self.size * (self.size + 1))
        self.order = np.empty(self.size, np.intc)
        self.least_pivot = 0
        if len(self.penalties) == 1:
            memcpy(&self.work[0], &self.matrices[0, 0, 0], self.size * self.size * sizeof(double))
            if self.factorise(0) >= self.rank:
                self.least_pivot = self.work[(self.rank - 1) * (self.size + 1)] ** 2

    cdef int factorise(self, double threshold) noexcept:
        cdef int kept, info
        dpstrf(
            "L", &self.size, &self.work[0], &self.size, &self.order[0], &kept, &threshold,
            &self.work[self.size * self.size], &info,
        )
        return kept

    cdef double largest_diagonal(self, const double* strengths):
        cdef int i, j
        cdef double largest = 0, strength
        memset(&self.work[0], 0, self.size * sizeof(double))
        for j in range(len(self.penalties)):
            strength = strengths[<int>self.penalties[j]]
            for i in range(self.size):
                self.work[i] += strength * self.matrices[j, i, i]
                largest = max(largest, self.work[i])
        return largest

    cdef int add_to(
        self, double* system, int width, const double* strengths, const double* whole, double cut
    ) except -1:
        """Add this term's penalty, less its Cholesky pivots up to `cut`. `whole` is the diagonal of the uncut one."""
        cdef int size = self.size, rank = self.rank, kept = rank, i, j
        cdef double strength, one = 1
        cdef double* factor = &self.work[0]
        cdef double* gathered = factor + size * size
        cdef double* root = gathered + size * size
        if strengths[<int>self.penalties[0]] * self.least_pivot <= cut:
            if self.largest_diagonal(strengths) <= cut:
                return 0
            memset(factor, 0, size * size * sizeof(double))
            for j in range(len(self.penalties)):
                strength = strengths[<int>self.penalties[j]]
                for i in range(size * size):
                    factor[i] += strength * (&self.matrices[j, 0, 0])[i]
            kept = min(self.factorise(cut), rank)
        system += self.start * (width + 1)
        if kept == rank and self.is_diagonal:
            for i in range(rank):
                system[i * (width + 1)] += whole[self.start + i]
            return 0
        for i in range(size):
            memset(factor + i * size, 0, i * sizeof(double))
            memcpy(gathered + i * rank, &self.directions[self.order[i] - 1, 0], rank * sizeof(double))
        multiply(factor, False, gathered, False, root, kept, size, rank)
        dsyrk("L", "N", &rank, &kept, &one, root, &rank, &one, system, &width)
        return 0


cdef class Search:
    """The search for the smoothing parameters of one least-squares problem, in the coordinates of a `PenaltyBasis`.

    The residual sum of squares is expanded about a reference fit, which `refer_to` sets, so that it does not cancel.
    """

    cdef const double[:, ::1] gram, shares, roots
    cdef const double[::1] target, log_offset, reference, reference_slope
    cdef const Py_ssize_t[::1] owner
    cdef list terms
    cdef double[::1] sizes, peaks  # of each term: its columns' mean square, and its penalty's largest diagonal entry
    cdef int width, n_penalties, n_free, n_roots, n_columns
    cdef double n, gamma, scale, reference_rss
    cdef object memory
    cdef double *system
    cdef double *beta
    cdef double *slope
    cdef double *strengths
    cdef double *whole
    cdef double *gradient
    cdef double *hessian
    cdef double *scratch
    cdef readonly double rss, edf
    cdef readonly int score_calls

    def __init__(self, basis, gram, target, double n, double gamma, double scale):
        """`scale` is the known scale of UBRE, or 0 for GCV."""
        self.gram, self.target, self.n, self.gamma, self.scale = gram, target, n, gamma, scale
        self.shares, self.roots, self.owner, self.log_offset = basis.shares, basis.roots, basis.owner, basis.log_offset
        self.terms = [Term(block) for block in basis.blocks]
        self.sizes, self.peaks = np.zeros(len(self.terms)), np.empty(len(self.terms))
        cdef const double[::1] lengths = np.einsum("ij,ij->i", basis.backward, basis.backward)
        cdef Term term
        cdef Py_ssize_t i, j
        for i, term in enumerate(self.terms):
            for j in range(term.start, term.start + term.rank):
                self.sizes[i] += self.gram[j, j] * lengths[j] / term.rank
            self.sizes[i] = self.sizes[i] or 1
        self.width, self.n_columns, self.n_free = len(target), len(basis.forward), basis.n_free
        self.n_penalties, self.n_roots = self.shares.shape[0], self.shares.shape[1]
        cdef Py_ssize_t r = self.width, c = self.n_roots, m = self.n_penalties
        cdef Py_ssize_t room = max(2 * c * (r + c), inversion_room(r))
        self.memory = np.zeros(r * r + 4 * r + c + (m + 4) * (2 * m + 2 * c + 40) + room)
        cdef double[::1] memory = self.memory
        self.system = &memory[0]
        self.beta = self.system + r * r
        self.slope = self.beta + r
        self.strengths = self.slope + r
        self.whole = self.strengths + m
        self.gradient = self.whole + c
        self.hessian = self.gradient + m
        self.scratch = self.hessian + m * m

    def refer_to(self, coefficients, double rss, slope):
        """The reference fit: its coefficients, its residual sum of squares and X'W times its residuals."""
        self.reference, self.reference_rss, self.reference_slope = coefficients, rss, slope

    @property
    def coefficients(self):
        return self.memory[self.width * self.width : self.width * (self.width + 1)].copy()

    @property
    def inverse(self):
        """(X'WX + S)^-1 at the last point scored."""
        return self.memory[: self.width * self.width].reshape(self.width, self.width)

    cdef int penalise(self, const double* rho, bint cuts_off) except -1:
        """Set `system` to X'WX + S."""
        cdef int r = self.width, i, j
        cdef double largest = 0
        cdef Term term
        check_interrupt()
        memset(self.whole, 0, self.n_roots * sizeof(double))
        for j in range(self.n_penalties):
            self.strengths[j] = exp(self.log_offset[j] + (rho[self.owner[j]] if self.owner[j] >= 0 else 0))
            for i in range(self.n_roots):
                self.whole[i] += self.strengths[j] * self.shares[j, i]
        memcpy(self.system, &self.gram[0, 0], <size_t>r * r * sizeof(double))
        # R's pivoted Cholesky root of the whole penalty stops at this pivot; the jumps that follow steer its search.
        for i, term in enumerate(self.terms):
            self.peaks[i] = term.largest_diagonal(self.strengths)
        for i, term in enumerate(self.terms):
            largest = 0
            for j in range(self.peaks.shape[0]):
                # A term in huge units, as from a `by`, has a huge penalty too, which must not cut off the others'.
                largest = max(largest, self.peaks[j] * min(1.0, UNLIKE_UNITS * self.sizes[i] / self.sizes[j]))
            term.add_to(self.system, r, self.strengths, self.whole, self.n_columns * HALF_EPS * largest * cuts_off)
        return 0

    cdef bint solve(self, const double* rho, bint cuts_off) except -1:
        cdef int r = self.width
        self.penalise(rho, cuts_off)
        memcpy(self.beta, &self.target[0], r * sizeof(double))
        with nogil:
            return solve_and_invert(self.system, self.beta, r, self.scratch)

    cdef bint is_nearly_singular(self) except -1:
        cdef int i
        cdef double variance, square
        cdef Term term
        for term in self.terms:
            variance = square = 0
            for i in range(term.start, term.start + term.rank):
                variance, square = max(variance, self.system[i * (self.width + 1)]), max(square, self.gram[i, i])
            if variance * square > MOST_CONDITION:
                return True
        return False

    cdef double score(self, const double* rho) except? -1:
        cdef int r = self.width, i
        cdef double* change = self.scratch
        cdef double* traces = change + r
        cdef double* inverse = self.system
        cdef double* slope = self.slope
        # The cut can leave a direction that neither the penalty nor the data determine. The whole penalty then serves.
        if (not self.solve(rho, True) or self.is_nearly_singular()) and not self.solve(rho, False):
            return INFINITY
        with nogil:
            for i in range(r):
                change[i] = self.beta[i] - self.reference[i]
                slope[i] = -self.reference_slope[i]
                traces[i] = 0
            for i in range(r):
                add_terms(slope, traces, &self.gram[i, 0], change[i], inverse + i * r, r)
        self.rss = max(self.reference_rss + (dot(change, self.slope, r) - dot(change, &self.reference_slope[0], r)), 0)
        self.edf = 0
        for i in range(r):
            self.edf += traces[i]
        if self.scale > 0:
            return self.rss / self.n + 2 * self.gamma * self.edf * self.scale / self.n - self.scale
        # A fit that interpolates has a score of rounding over rounding, which is not a failure to solve.
        return self.n * self.rss / max(fabs(self.n - self.gamma * self.edf), self.n * HALF_EPS) ** 2

    cdef void differentiate(self) noexcept nogil:
        """The gradient and Hessian at the last point scored, with each penalty as a weighted sum over `roots`."""
        cdef int r = self.width, c = self.n_roots, m = self.n_free, i, j, a, b
        cdef double* reach = self.scratch  # roots P
        cdef double* weighted = reach + c * r
        cdef double* sandwich = weighted + c * r  # roots P A P roots'
        cdef double* inverse = sandwich + c * c  # roots P roots'
        cdef double* weights = inverse + c * c
        cdef double* half = weights + m * c
        cdef double* beta = half + m * c
        cdef double* pull = beta + c
        cdef double* rss_slope = pull + c
        cdef double* edf_slope = rss_slope + m
        cdef double spare = self.n - self.gamma * self.edf, by_rss, by_edf, by_both = 0, by_edf_twice = 0
        if self.scale > 0:
            by_rss, by_edf = 1 / self.n, 2 * self.gamma * self.scale / self.n
        else:
            by_rss = self.n / (spare * spare)
            by_both = 2 * self.gamma * by_rss / spare
            by_edf = by_both * self.rss
            by_edf_twice = 3 * self.gamma * by_edf / spare
        if self.roots is None:
            reach, beta = self.system, self.beta
            for a in range(c):
                memcpy(inverse + a * c, reach + a * r, c * sizeof(double))
        else:
            multiply(&self.roots[0, 0], False, self.system, False, reach, c, r, r)
            multiply(reach, False, &self.roots[0, 0], True, inverse, c, r, c)
            multiply(&self.roots[0, 0], False, self.beta, False, beta, c, r, 1)
        multiply(reach, False, &self.gram[0, 0], False, weighted, c, r, r)
        multiply(weighted, False, reach, True, sandwich, c, r, c)
        multiply(reach, False, self.slope, False, pull, c, r, 1)
        memset(weights, 0, m * c * sizeof(double))
        for j in range(self.n_penalties):
            if self.owner[j] >= 0:
                for a in range(c):
                    weights[self.owner[j] * c + a] += self.strengths[j] * self.shares[j, a]
        for j in range(m):
            rss_slope[j] = edf_slope[j] = 0
            for a in range(c):
                rss_slope[j] -= 2 * weights[j * c + a] * pull[a] * beta[a]
                edf_slope[j] -= weights[j * c + a] * sandwich[a * c + a]
            self.gradient[j] = by_rss * rss_slope[j] + by_edf * edf_slope[j]
        for a in range(c):
            for b in range(c):
                sandwich[a * c + b] = 2 * (
                    sandwich[a * c + b] * (by_rss * beta[a] * beta[b] + by_edf * inverse[a * c + b])
                    + by_rss * inverse[a * c + b] * (pull[a] * beta[b] + beta[a] * pull[b])
                )
        multiply(weights, False, sandwich, False, half, m, c, c)
        multiply(half, False, weights, True, self.hessian, m, c, m)
        for i in range(m):
            self.hessian[i * m + i] += self.gradient[i]
            for j in range(m):
                self.hessian[i * m + j] += (
                    by_both * (rss_slope[i] * edf_slope[j] + edf_slope[i] * rss_slope[j])
                    + by_edf_twice * edf_slope[i] * edf_slope[j]
                )

    cdef int renew_slopes(self) except -1:
        with nogil:
            self.differentiate()
        return 0

    cdef bint find_directions(self, double* newton, double* descent) except -1:
        """Whether there is a Newton step, which needs a Hessian with no negative eigenvalue."""
        cdef int m = self.n_free, room = 34 * m, info, i, j
        cdef double* values = self.scratch
        cdef double largest = 0, along
        self.renew_slopes()
        for i in range(m):
            largest = max(largest, fabs(self.gradient[i]))
        for i in range(m):
            descent[i] = -self.gradient[i] / largest if largest > 0 else 0
            newton[i] = 0
        dsyev("V", "L", &m, self.hessian, &m, values, values + m, &room, &info)
        if info or not values[0] >= 0:
            return False
        for j in range(m):
            along = dot(self.hessian + j * m, self.gradient, m) / values[j] if values[j] > 0 else 0
            for i in range(m):
                newton[i] -= along * self.hessian[j * m + i]
        largest = LONGEST_STEP
        for i in range(m):
            largest = max(largest, fabs(newton[i]))
        for i in range(m):
            newton[i] *= LONGEST_STEP / largest
        return True

    def minimise(self, double[::1] rho, double tolerance, int max_trials, double unit):
        """Move `rho` to R's estimate. Gives the score, iterations, r.m.s. gradient, success and positive curvature.

        The tolerance is relative to `unit` plus the score.
        """
        cdef int m = self.n_free, iteration = 1, trial, i
        cdef double best = self.score(&rho[0] if m else NULL), value, gain, length, norm = 0
        cdef bint has_newton = True, failed = False, done = False
        if m == 0:
            return best, 0, 0.0, True, True
        cdef double[:, ::1] rows = np.empty((3, m))
        cdef double[::1] newton = rows[0], descent = rows[1], point = rows[2], direction
        self.score_calls = 1
        has_newton = self.find_directions(&newton[0], &descent[0])
        while not done:
            iteration += 1
            if iteration > MAX_ITERATIONS:
                raise RuntimeError(f"the GCV/UBRE search did not converge in {MAX_ITERATIONS} iterations")
            direction, length, failed, gain = newton if has_newton else descent, 1, True, 0
            for trial in range(max_trials):
                if trial == 3 and has_newton:
                    direction, length = descent, 1
                for i in range(m):
                    point[i] = rho[i] + length * direction[i]
                value = self.score(&point[0])
                self.score_calls += 1
                if value < best:
                    gain, best, failed = best - value, value, False
                    rho[:] = point
                    break
                length /= 2
            norm = sqrt(dot(self.gradient, self.gradient, m))
            done = iteration >= 4 and (
                failed or (gain <= tolerance * (unit + best) and norm <= tolerance ** (1.0 / 3) * (unit + fabs(best)))
            )
            if not failed:
                has_newton = self.find_directions(&newton[0], &descent[0])
        # The last push lets the smoothing parameters of straight terms run on towards infinity.
        for i in range(m):
            point[:] = rho
            for _ in range(5):
                point[i] += 2 if self.gradient[i] < 0 else -2
                value = self.score(&point[0])
                if not value < best:
                    break
                best, rho[i] = value, point[i]
        return self.score(&rho[0]), iteration, norm / sqrt(m), not failed, has_newton


cdef class SearchOf(Search):
    """The same search on a criterion that is computed elsewhere.

    `evaluate(rho)` gives the score, and `slopes()` the gradient and Hessian at the last point scored.
    """

    cdef object evaluate, slopes

    def __init__(self, int n_free, evaluate, slopes):
        self.n_free, self.evaluate, self.slopes = n_free, evaluate, slopes
        self.memory = np.zeros(n_free * (n_free + 36) + 1)
        cdef double[::1] memory = self.memory
        self.gradient = &memory[0]
        self.hessian = self.gradient + n_free
        self.scratch = self.hessian + n_free * n_free

    cdef double score(self, const double* rho) except? -1:
        return self.evaluate(np.array([rho[j] for j in range(self.n_free)]))

    cdef int renew_slopes(self) except -1:
        gradient, hessian = self.slopes()
        self.memory[: self.n_free * (self.n_free + 1)] = np.append(gradient, hessian)
        return 0
