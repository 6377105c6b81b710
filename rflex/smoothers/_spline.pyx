# vectors: avx2
"""O'Sullivan's penalised cubic B-spline: (B'WB + lambda S) c = B'Wy, with a search for lambda.

ppr amplifies the last bit of these results, so every expression keeps R's order of operations. Loops over the points of
one knot interval vectorise; the sums stay serial.
"""

import numpy as np

from libc.math cimport NAN, copysign, fabs, isfinite, sqrt
from libc.string cimport memcpy, memset

from rflex.numerics._elementary cimport pow
from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport in_ptr, out_ptr
from rflex.smoothers._smoother cimport SortedSmoother, fill_with_mean, single

cpdef enum Criterion:
    MATCH_DF
    GCV
    LEAVE_ONE_OUT

cdef enum:
    BAND = 4  # a banded matrix holds entry (j, j + d) at [BAND * j + d]
    MAX_PROJECTION_COEFFICIENTS = 15

cdef double GOLDEN = 0.381966011250105151795
cdef double HUGE_CRITERION = 1e100

cdef struct Goal:
    Criterion criterion
    double df, offset, penalty, start

cdef struct Bracket:
    double low, high, tol, eps
    Py_ssize_t maxit


cdef void basis_values(
    in_ptr t, in_ptr u, Py_ssize_t count, out_ptr b0, out_ptr b1, out_ptr b2, out_ptr b3
) noexcept nogil:
    """The Cox-de Boor triangle for points in the interval from t[3] to t[4]."""
    cdef Py_ssize_t i
    cdef double left1, left2, left3, right1, right2, right3, q0, q1, q2
    for i in range(count):
        left1, left2, left3 = u[i] - t[3], u[i] - t[2], u[i] - t[1]
        right1, right2, right3 = t[4] - u[i], t[5] - u[i], t[6] - u[i]
        q0 = 1 / (right1 + left1)
        q0, q1 = right1 * q0 / (right1 + left2), left1 * q0 / (right2 + left1)
        q0, q1, q2 = (
            right1 * q0 / (right1 + left3),
            (left2 * q0 + right2 * q1) / (right2 + left2),
            left1 * q1 / (right3 + left1),
        )
        b0[i], b1[i], b2[i], b3[i] = right1 * q0, left3 * q0 + right2 * q1, left2 * q1 + right3 * q2, left1 * q2


cdef inline double between(double lower, double upper, double left, double right) noexcept nogil:
    return (upper * left + lower * right) / (left + right)


cdef void spline_values(in_ptr t, in_ptr c, in_ptr u, Py_ssize_t count, out_ptr value) noexcept nogil:
    """De Boor's recurrence for points in the interval from t[3] to t[4]."""
    cdef Py_ssize_t i
    cdef double left1, left2, right1, right2, c0, c1, c2
    for i in range(count):
        left1, left2, right1, right2 = u[i] - t[3], u[i] - t[2], t[4] - u[i], t[5] - u[i]
        c0 = between(c[0], c[1], u[i] - t[1], right1)
        c1 = between(c[1], c[2], left2, right2)
        c2 = between(c[2], c[3], left1, t[6] - u[i])
        value[i] = between(between(c0, c1, left2, right1), between(c1, c2, left1, right2), left1, right1)


cdef void point_leverages(
    in_ptr inverse, in_ptr b0, in_ptr b1, in_ptr b2, in_ptr b3, in_ptr weight, Py_ssize_t count, out_ptr leverage
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        leverage[i] = (
            inverse[0] * (b0[i] * b0[i]) + 2 * inverse[1] * b0[i] * b1[i]
            + 2 * inverse[2] * b0[i] * b2[i] + 2 * inverse[3] * b0[i] * b3[i]
            + inverse[4] * (b1[i] * b1[i]) + 2 * inverse[5] * b1[i] * b2[i] + 2 * inverse[6] * b1[i] * b3[i]
            + inverse[8] * (b2[i] * b2[i]) + 2 * inverse[9] * b2[i] * b3[i]
            + inverse[12] * (b3[i] * b3[i])
        ) * weight[i]


cdef inline void differentiate(const double* t, double* c, int degree) noexcept nogil:
    """Replace the coefficients of a spline on the interval from t[3] to t[4] by those of its derivative."""
    cdef int i
    for i in range(degree):
        c[i] = (c[i + 1] - c[i]) * (degree / (t[4 + i] - t[4 + i - degree]))


cdef inline Py_ssize_t find_interval(const double* knots, Py_ssize_t end, double x, Py_ssize_t previous) noexcept nogil:
    """An interval below knots[end] that holds x: doubling strides from the previous one, then bisection (de Boor).

    Rounding can put ppr's knots out of order. Several intervals then hold x, and this path leads to R's choice.
    """
    cdef Py_ssize_t low = previous + 3, high = low + 1, stride = 1, middle
    if x >= knots[end]:
        return end - 4
    while high < end and x >= knots[high]:
        low, high, stride = high, min(high + stride, end), 2 * stride
    while low > 0 and x < knots[low]:
        low, high, stride = max(low - stride, 0), low, 2 * stride
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if x >= knots[middle] else (low, middle)
    return max(low - 3, 0)


cdef void add_penalty(const double* t, double low, double high, double third, double* penalty) noexcept nogil:
    """The integral from `low` to `high` of the products of second derivatives, with `third` standing for 1/3.

    The cubics are those of the interval from t[3] to t[4].
    """
    cdef double width = high - low
    cdef double at_low = 1 / ((t[4] - low) + (low - t[3])), at_high = 1 / ((t[4] - high) + (high - t[3]))
    cdef double c[4]
    cdef double start[4]
    cdef double change[4]
    cdef int i, j
    for i in range(4):
        for j in range(4):
            c[j] = i == j
        differentiate(t, c, 3)
        differentiate(t, c, 2)
        start[i] = c[0] * ((t[4] - low) * at_low) + c[1] * ((low - t[3]) * at_low)
        change[i] = c[0] * ((t[4] - high) * at_high) + c[1] * ((high - t[3]) * at_high) - start[i]
    for i in range(4):
        for j in range(i, 4):
            penalty[BAND * i + j - i] += width * (
                start[i] * start[j] + (start[i] * change[j] + start[j] * change[i]) * 0.5
                + change[i] * change[j] * third
            )


cdef copy_of(const double* values, Py_ssize_t count):
    result = np.empty(count)
    cdef double[::1] out = result
    memcpy(&out[0], values, count * sizeof(double))
    return result


cdef class PenalisedSpline(SortedSmoother):
    """The smoother for fixed abscissae and knots. Only the coefficients and the fit depend on the response.

    Call `set_points`, `set_weights`, then one of `set_spar`, `set_lambda` and `search`, then `fit` for any number of
    responses. After `search` the smoother is that of the last spar tried (`last_spar`), as in R, and `spar` and
    `criterion` are the best ones.
    """

    cdef readonly Py_ssize_t n_coefficients, iterations
    cdef readonly double ratio, spar, last_spar, lambda_, criterion
    cdef double total_weight
    cdef Py_ssize_t work, first_at_end
    cdef double[:, ::1] per_point, bands, per_knot
    cdef Py_ssize_t[::1] first  # the first point of each knot interval
    cdef double *u
    cdef double *root_weight
    cdef double *weight
    cdef double *leverage
    cdef double *fitted
    cdef double *knots
    cdef double *coefficients
    cdef double *gram
    cdef double *penalty
    cdef double *factor
    cdef double *inverse
    cdef double *moments
    cdef double *basis[4]

    def __init__(self, Py_ssize_t n, Py_ssize_t n_coefficients):
        if n < 1 or n_coefficients < 4:
            raise ValueError("a cubic spline needs at least four coefficients")
        self.n, self.n_coefficients = n, n_coefficients
        self.per_point = np.zeros((9, n))
        self.bands = np.zeros((4, BAND * (n_coefficients + 3)))
        self.per_knot = np.zeros((3, n_coefficients + 4))
        self.first = np.zeros(n_coefficients - 2, dtype=np.intp)
        for row in range(4):
            self.basis[row] = &self.per_point[row, 0]
        self.u, self.root_weight, self.weight = &self.per_point[4, 0], &self.per_point[5, 0], &self.per_point[6, 0]
        self.leverage, self.fitted = &self.per_point[7, 0], &self.per_point[8, 0]
        self.knots, self.coefficients, self.moments = &self.per_knot[0, 0], &self.per_knot[1, 0], &self.per_knot[2, 0]
        self.gram, self.penalty = &self.bands[0, 0], &self.bands[1, 0]
        self.factor, self.inverse = &self.bands[2, 0], &self.bands[3, 0]

    def set_points(self, const double[::1] u, const double[::1] knots, double third=0.333):
        """Ascending abscissae, and a knot sequence with fourfold ends that covers them. R's 1/3 is `third`."""
        self.require_one_per_point(u)
        self.per_point[4, :] = u
        self.per_knot[0, :] = knots
        with nogil:
            self.place(third)

    def set_weights(self, const double[::1] w):
        self.require_one_per_point(w)
        with nogil:
            self.weigh(&w[0])

    def set_spar(self, double spar):
        """Returns whether the system could be factored."""
        self.spar = self.last_spar = spar
        return self.factorise(self.lambda_of(spar))

    def set_lambda(self, double lambda_):
        """Returns whether the system could be factored."""
        self.spar = self.last_spar = NAN
        return self.factorise(lambda_)

    def search(
        self, Criterion criterion, const double[::1] y=None, *, double df=0, double offset=0, double penalty=1,
        double start=0, double low=-1.5, double high=1.5, double tol=1e-4, double eps=2e-8, Py_ssize_t maxit=500,
    ):
        """Minimise a criterion over spar; MATCH_DF needs no `y`. Returns whether every system could be factored."""
        cdef const double* response = NULL
        cdef bint succeeded
        if criterion != MATCH_DF:
            self.require_one_per_point(y)
            response = &y[0]
        with nogil:
            if response != NULL:
                self.accumulate_response(response)
            succeeded = self.minimise(
                Goal(criterion, df, offset, penalty, start), Bracket(low, high, tol, eps, maxit), response
            )
        return succeeded

    def score(self, Criterion criterion, const double[::1] y, double df, double offset, double penalty, double start):
        """The criterion of the present smoother."""
        self.require_one_per_point(y)
        self.accumulate_response(&y[0])
        return self.evaluate(Goal(criterion, df, offset, penalty, start), &y[0])

    def fit(self, const double[::1] y):
        """The coefficients and the fitted values for one response."""
        self.require_one_per_point(y)
        fitted = np.empty(self.n)
        cdef double[::1] out = fitted
        with nogil:
            self.accumulate_response(&y[0])
            self.solve(&out[0])
        return copy_of(self.coefficients, self.n_coefficients), fitted

    def leverages(self):
        """The diagonal of the smoother matrix. This also sets `df`, its sum."""
        with nogil:
            self.find_leverages()
        return copy_of(self.leverage, self.n)

    cdef require_one_per_point(self, const double[::1] values):
        if values is None or values.shape[0] != self.n:
            raise ValueError(f"the spline needs one value for each of its {self.n} points")

    cdef void place(self, double third) noexcept nogil:
        cdef Py_ssize_t interval, start, stop = 0, last = self.n_coefficients - 4, occupied = 0, piece = 0
        cdef const double* t
        memset(self.penalty, 0, BAND * self.n_coefficients * sizeof(double))
        for interval in range(last + 1):
            t, start = self.knots + interval, stop
            if interval >= occupied:
                while stop < self.n and (interval == last or self.u[stop] < t[4]):
                    stop += 1
                if stop < self.n:
                    occupied = find_interval(self.knots, self.n_coefficients, self.u[stop], interval)
            self.first[interval + 1] = stop
            basis_values(
                t, self.u + start, stop - start,
                self.basis[0] + start, self.basis[1] + start, self.basis[2] + start, self.basis[3] + start,
            )
            # As in R, an interval of negative width counts too, and each takes the cubics found at its first knot.
            if t[4] != t[3]:
                piece = find_interval(self.knots, self.n_coefficients, t[3], piece)
                add_penalty(self.knots + piece, t[3], t[4], third, self.penalty + BAND * piece)
        while stop > self.first[last] and self.u[stop - 1] >= self.knots[self.n_coefficients]:
            stop -= 1
        self.first_at_end = stop

    cdef void weigh(self, in_ptr w) noexcept nogil:
        cdef Py_ssize_t interval, i, j, k
        cdef double total = 0, gram_trace = 0, penalty_trace = 0
        cdef double sums[16]
        cdef double b[4]
        for i in range(self.n):
            self.root_weight[i] = sqrt(w[i])
            self.weight[i] = self.root_weight[i] * self.root_weight[i]
        memset(self.gram, 0, BAND * self.n_coefficients * sizeof(double))
        for interval in range(self.n_coefficients - 3):
            for j in range(16):
                sums[j] = self.gram[BAND * interval + j]
            for i in range(self.first[interval], self.first[interval + 1]):
                total += self.weight[i]
                for j in range(4):
                    b[j] = self.basis[j][i]
                for j in range(4):
                    sums[BAND * j] += self.weight[i] * (b[j] * b[j])
                    for k in range(j + 1, 4):
                        sums[BAND * j + k - j] += self.weight[i] * b[j] * b[k]
            for j in range(16):
                self.gram[BAND * interval + j] = sums[j]
        for j in range(2, self.n_coefficients - 3):
            gram_trace += self.gram[BAND * j]
            penalty_trace += self.penalty[BAND * j]
        self.total_weight, self.ratio = total, gram_trace / penalty_trace

    cdef void accumulate_response(self, in_ptr y) noexcept nogil:
        cdef Py_ssize_t interval, i, j
        cdef double sums[4]
        memset(self.moments, 0, self.n_coefficients * sizeof(double))
        for interval in range(self.n_coefficients - 3):
            for j in range(4):
                sums[j] = self.moments[interval + j]
            for i in range(self.first[interval], self.first[interval + 1]):
                for j in range(4):
                    sums[j] += self.weight[i] * y[i] * self.basis[j][i]
            for j in range(4):
                self.moments[interval + j] = sums[j]

    cdef inline double lambda_of(self, double spar) noexcept nogil:
        return self.ratio * pow(16, spar * 6 - 2)

    cdef bint factorise(self, double lambda_) noexcept nogil:
        """The band Cholesky factor. Here and in `solve`, R's bits are those of a BLAS that fuses no operations."""
        cdef Py_ssize_t column, row, above, top, at
        cdef double* factor = self.factor
        cdef double squares, dot, pivot
        self.lambda_ = lambda_
        for column in range(self.n_coefficients):
            top, squares = max(column - 3, 0), 0
            for row in range(top, column):
                dot, at = 0, BAND * row + column - row
                for above in range(top, row):
                    dot += factor[BAND * above + row - above] * factor[BAND * above + column - above]
                factor[at] = (self.gram[at] + lambda_ * self.penalty[at] - dot) / factor[BAND * row]
                squares += factor[at] * factor[at]
            pivot = self.gram[BAND * column] + lambda_ * self.penalty[BAND * column] - squares
            if not pivot > 0:
                return False
            factor[BAND * column] = sqrt(pivot)
        return True

    cdef void solve(self, double* fitted) noexcept nogil:
        cdef Py_ssize_t column, row, start, count
        cdef double* c = self.coefficients
        cdef double dot
        for column in range(self.n_coefficients):
            dot = 0
            for row in range(max(column - 3, 0), column):
                dot += self.factor[BAND * row + column - row] * c[row]
            c[column] = (self.moments[column] - dot) / self.factor[BAND * column]
        for column in range(self.n_coefficients - 1, -1, -1):
            c[column] /= self.factor[BAND * column]
            for row in range(max(column - 3, 0), column):
                c[row] -= c[column] * self.factor[BAND * row + column - row]
        for column in range(self.n_coefficients - 3):
            start = self.first[column]
            count = self.first[column + 1] - start
            spline_values(self.knots + column, c + column, self.u + start, count, fitted + start)

    cdef void invert(self) noexcept nogil:
        """The band of the inverse (Hutchinson and de Hoog, 1985). Entries beyond the matrix are zeros."""
        cdef Py_ssize_t j
        cdef double rho, far, middle, near
        cdef double* v
        for j in range(self.n_coefficients - 1, -1, -1):
            v, rho = self.inverse + BAND * j, 1 / self.factor[BAND * j]
            near, middle = self.factor[BAND * j + 1] * rho, self.factor[BAND * j + 2] * rho
            far = self.factor[BAND * j + 3] * rho
            v[3] = -(far * v[12] + middle * v[9] + near * v[6])
            v[2] = -(far * v[9] + middle * v[8] + near * v[5])
            v[1] = -(far * v[6] + middle * v[5] + near * v[4])
            v[0] = (
                rho * rho + far * far * v[12] + 2 * far * middle * v[9] + 2 * far * near * v[6]
                + middle * middle * v[8] + 2 * middle * near * v[5] + near * near * v[4]
            )

    cdef void find_leverages(self) noexcept nogil:
        cdef Py_ssize_t interval, i, start, last = self.n_coefficients - 4
        cdef double total = 0, inside = self.knots[self.n_coefficients] - 1e-11
        cdef double b[4]
        self.invert()
        for interval in range(last + 1):
            start = self.first[interval]
            point_leverages(
                self.inverse + BAND * interval, self.basis[0] + start, self.basis[1] + start, self.basis[2] + start,
                self.basis[3] + start, self.weight + start, self.first[interval + 1] - start, self.leverage + start,
            )
        # R takes the leverage of a point on the last knot just inside it.
        basis_values(self.knots + last, &inside, 1, b, b + 1, b + 2, b + 3)
        for i in range(self.first_at_end, self.n):
            point_leverages(self.inverse + BAND * last, b, b + 1, b + 2, b + 3, self.weight + i, 1, self.leverage + i)
        for i in range(self.n):
            total += self.leverage[i]
        self.df = total

    cdef double evaluate(self, Goal goal, const double* y) noexcept nogil:
        cdef Py_ssize_t i
        cdef double error, total = 0, share
        self.find_leverages()
        if goal.criterion == MATCH_DF:
            # R's 3 rounds small differences away, which decides where the search stops.
            return 3 + (goal.df - self.df) * (goal.df - self.df)
        self.solve(self.fitted)
        if goal.criterion == LEAVE_ONE_OUT:
            for i in range(self.n):
                error = (y[i] - self.fitted[i]) * self.root_weight[i] / (1 - self.leverage[i])
                total += error * error
            return total / self.n
        total = goal.start
        for i in range(self.n):
            error = (y[i] - self.fitted[i]) * self.root_weight[i]
            total += error * error
        share = 1 - (goal.offset + goal.penalty * self.df) / self.total_weight
        return total / self.total_weight / (share * share)

    cdef int minimise(self, Goal goal, Bracket bracket, const double* y) except -1 nogil:
        """Brent's golden-section and parabolic search, in the form of Forsythe, Malcolm and Moler (1977)."""
        cdef double low = bracket.low, high = bracket.high, middle, tolerance, p, q, r, step = 0, earlier_step = 0
        cdef double best = low + GOLDEN * (high - low), second = best, third = best, trial
        cdef double at_best, at_second, at_third, at_trial
        cdef bint parabolic
        self.last_spar, self.iterations = best, 0
        if not self.factorise(self.lambda_of(best)):
            return False
        at_best = at_second = at_third = self.evaluate(goal, y)
        while True:
            middle, tolerance = (low + high) * 0.5, bracket.eps * fabs(best) + bracket.tol / 3
            self.iterations += 1
            if fabs(best - middle) <= 2 * tolerance - (high - low) * 0.5 or self.iterations > bracket.maxit:
                break
            parabolic = fabs(earlier_step) > tolerance and max(at_best, at_second, at_third) < HUGE_CRITERION
            if parabolic:
                r, q = (best - second) * (at_best - at_third), (best - third) * (at_best - at_second)
                p, q = (best - third) * q - (best - second) * r, (q - r) * 2
                p, q = -p if q > 0 else p, fabs(q)
                parabolic = fabs(p) < fabs(0.5 * q * earlier_step) and q * (low - best) < p < q * (high - best)
            if parabolic:
                earlier_step, step = step, p / q
                if best + step - low < 2 * tolerance or high - (best + step) < 2 * tolerance:
                    step = copysign(tolerance, middle - best)
            else:
                earlier_step = (low if best >= middle else high) - best
                step = GOLDEN * earlier_step
            self.last_spar = trial = best + (step if fabs(step) >= tolerance else copysign(tolerance, step))
            count_work(&self.work, 10 * self.n)
            if not self.factorise(self.lambda_of(trial)):
                return False
            at_trial = self.evaluate(goal, y)
            if not isfinite(at_trial):
                at_trial = 2 * HUGE_CRITERION
            if at_trial <= at_best:
                low, high = (best, high) if trial >= best else (low, best)
                third, at_third, second, at_second, best, at_best = second, at_second, best, at_best, trial, at_trial
                continue
            low, high = (trial, high) if trial < best else (low, trial)
            if at_trial <= at_second or second == best:
                third, at_third, second, at_second = second, at_second, trial, at_trial
            elif at_trial <= at_third or third == best or third == second:
                third, at_third = trial, at_trial
        self.spar, self.criterion = best, at_best
        return True


cdef class ProjectionSpline(PenalisedSpline):
    """ppr's spline: at most 15 coefficients, knots at quantiles, ties not merged, and a coarse search."""

    cdef Goal goal

    def __init__(self, Py_ssize_t n, Criterion criterion, double df, double penalty):
        super().__init__(n, min(n, MAX_PROJECTION_COEFFICIENTS))
        self.goal = Goal(criterion, df, 0, penalty, 0)

    cdef int smooth_sorted(self, const double* x, const double* y, const double* w, double* fit) except -1 nogil:
        cdef Py_ssize_t i, k, n = self.n, size = self.n_coefficients
        cdef double position, origin = x[0], width = x[n - 1] - x[0]
        if width <= 0:
            fill_with_mean(y, w, n, fit)
            return True
        for i in range(n):
            self.u[i] = (x[i] - origin) / width
        for k in range(4):
            self.knots[k], self.knots[size + k] = 0, 1
        for k in range(1, size - 3):
            position = single(single(single(n - 1) * k) / (size - 3))
            i = min(<Py_ssize_t>position, n - 2)
            self.knots[k + 3] = (1 - (position - i)) * self.u[i] + (position - i) * self.u[i + 1]
        self.place(0.333)
        self.weigh(w)
        self.accumulate_response(y)
        if not self.minimise(self.goal, Bracket(0, 1.5, 0.01, single(0.000244), 500), y):
            return False
        self.solve(fit)
        return True


def evaluate_spline(const double[::1] knots, const double[::1] coefficients, const double[::1] u, int derivative=0):
    """A cubic spline or one of its derivatives at any points. Beyond its knots it goes on as a straight line."""
    cdef Py_ssize_t size = coefficients.shape[0], intervals = size - 3, i, piece, span, half
    cdef int order, _
    cdef double offset, line_slope = 0
    cdef double c[4]
    cdef const double* t
    cdef double* p
    if intervals < 1 or knots.shape[0] != size + 4 or derivative < 0:
        raise ValueError("the spline's knots and coefficients do not belong together")
    result = np.empty(u.shape[0])
    cdef double[::1] value = result
    # Each piece's polynomial about its left end, between the two straight lines.
    cdef double[:, ::1] pieces = np.zeros((intervals + 2, 4))
    with nogil:
        for piece in range(intervals):
            t, p = &knots[piece], &pieces[piece + 1, 0]
            spline_values(t, &coefficients[piece], t + 3, 1, p)
            for order in range(4):
                c[order] = coefficients[piece + order]
            differentiate(t, c, 3)
            p[1] = between(c[0], c[1], t[3] - t[2], t[4] - t[3])
            line_slope = c[2]
            differentiate(t, c, 2)
            p[2], p[3] = c[0] / 2, (c[1] - c[0]) / (t[4] - t[3]) / 6
        pieces[0, 0], pieces[0, 1] = pieces[1, 0], pieces[1, 1]
        pieces[intervals + 1, 0], pieces[intervals + 1, 1] = coefficients[size - 1], line_slope
        for piece in range(intervals + 2):
            p = &pieces[piece, 0]
            for _ in range(min(derivative, 4)):
                p[0], p[1], p[2], p[3] = p[1], 2 * p[2], 3 * p[3], 0
        for i in range(u.shape[0]):
            piece, span = 0, intervals
            while span > 1:
                half = span // 2
                piece += half if knots[piece + half + 3] <= u[i] else 0
                span -= half
            piece += u[i] > knots[size]
            offset, p = u[i] - knots[piece + 3], &pieces[piece + (u[i] >= knots[3]), 0]
            value[i] = p[0] + offset * (p[1] + offset * (p[2] + offset * p[3]))
    return result
