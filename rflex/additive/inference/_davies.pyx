"""Tail probabilities of weighted sums of chi-squared variables (Davies 1980, Applied Statistics 29, 323).

R prints the error of this method as digits, so the grids and accuracies here are the ones that R uses.
"""

from libc.math cimport INFINITY, M_PI, NAN, atan, exp, fabs, floor, log, log1p, sin, sqrt

import numpy as np

cdef double ACCURACY = 2e-5
cdef double MAX_TERMS = 100000
cdef int MAX_DOUBLINGS = 1000
cdef double[4] REFINEMENTS = [2.0, 1.4, 1.2, 1.1]


cdef class Mixture:
    """Sum of weights[j] * chi-squared(df[j]), plus a normal term of variance `added`; weights grow in magnitude."""

    cdef const double[::1] weights, df
    cdef double mean, spread, added, lowest, highest

    def __init__(self, weights, df):
        order = np.argsort(np.abs(weights), kind="stable")
        self.weights, self.df = weights[order], df[order]
        self.mean = self.spread = self.added = self.lowest = self.highest = 0
        cdef Py_ssize_t j
        for j in range(self.weights.shape[0]):
            self.mean += self.weights[j] * self.df[j]
            self.spread += 2 * self.weights[j] ** 2 * self.df[j]
            self.lowest, self.highest = min(self.lowest, self.weights[j]), max(self.highest, self.weights[j])
        self.spread = sqrt(self.spread)

    cdef double integral(self, double point, double spacing, int last, double removed) noexcept:
        """The inversion integral by the midpoint rule; with `removed` > 0, what that much more variance removes."""
        cdef double total = 0, u, angle, log_size, x, term
        cdef Py_ssize_t i, j
        for i in range(last, -1, -1):
            u = (i + 0.5) * spacing
            angle, log_size = -u * point, -0.5 * self.added * u * u
            for j in range(self.weights.shape[0]):
                x = 2 * self.weights[j] * u
                angle += 0.5 * self.df[j] * atan(x)
                log_size -= 0.25 * self.df[j] * log1p(x * x)
            term = spacing / (M_PI * u) * exp(log_size) * sin(angle)
            total += term * (1 - exp(-0.5 * removed * u * u)) if removed > 0 else term
        return total

    cdef double truncation_error(self, double u, double added) noexcept:
        cdef double normal = 0.5 * added * u * u, whole = normal, bare = normal, large_df = 0, x, size, bound = 1
        cdef Py_ssize_t j
        for j in range(self.weights.shape[0]):
            x = (2 * self.weights[j] * u) ** 2
            whole += 0.25 * self.df[j] * log1p(x)
            bare += 0.25 * self.df[j] * (log(x) if x > 1 else log1p(x))
            large_df += self.df[j] * (x > 1)
        size = exp(-whole) / M_PI
        if whole > 0.25:
            bound = min(bound, 2.5 * size)
        if normal > size:
            bound = min(bound, size / normal)
        return min(bound, 2 * exp(-bare) / (M_PI * large_df)) if large_df > 0 else bound

    cdef double truncation_point(self, double u, double accuracy) noexcept:
        cdef int i
        if self.truncation_error(u / 4, self.added) > accuracy:
            while self.truncation_error(u, self.added) > accuracy and u < INFINITY:
                u *= 4
        else:
            while self.truncation_error(u / 4, self.added) <= accuracy:
                u /= 4
        for i in range(4):
            if self.truncation_error(u / REFINEMENTS[i], self.added) <= accuracy:
                u /= REFINEMENTS[i]
        return u

    cdef double chernoff_bound(self, double v, double* point) noexcept:
        cdef double t = v / (1 + 2 * v * (self.highest if v > 0 else self.lowest)), x
        cdef double exponent = -0.5 * self.added * t * t
        cdef Py_ssize_t j
        point[0] = self.added * t
        for j in range(self.weights.shape[0]):
            x = 2 * self.weights[j] * t
            point[0] += self.df[j] * self.weights[j] / (1 - x)
            exponent -= 0.5 * self.df[j] * (log1p(-x) + x / (1 - x))
        return exp(exponent)

    cdef double limit(self, double* v, double accuracy) noexcept:
        """A point, on the side of v's sign, beyond which lies at most `accuracy`. `v` keeps the search's place."""
        cdef double failing = 0, failing_point = self.mean, passing_point = 0, middle, point = 0
        cdef int _
        for _ in range(MAX_DOUBLINGS):
            if not self.chernoff_bound(v[0], &passing_point) > accuracy:
                break
            failing, failing_point, v[0] = v[0], passing_point, 2 * v[0]
        for _ in range(MAX_DOUBLINGS):
            if not (failing_point - self.mean) / (passing_point - self.mean) < 0.9:
                break
            middle = (failing + v[0]) / 2
            if self.chernoff_bound(middle, &point) > accuracy:
                failing, failing_point = middle, point
            else:
                v[0], passing_point = middle, point
        return passing_point

    cdef double smoothing_error(self, double x) noexcept:
        """The error at x for each unit of added variance; NaN where the bound is of no use."""
        cdef double left = fabs(x), size, least, power = 0, previous
        cdef Py_ssize_t j, k
        for j in range(self.weights.shape[0]):
            if self.weights[j] * (1 if x > 0 else -1) > 0:
                size = fabs(self.weights[j])
                previous, left, least = left, left - size * self.df[j], 8 * size / log(2)
                if left <= least:
                    least = min(least, previous)
                    power, left = (least - left) / size, least
                    for k in range(j + 1, self.weights.shape[0]):
                        power += self.df[k]
                    break
        return 2 ** (power / 4) / (M_PI * left * left) if power <= 100 else NAN

    def upper_tail(self, double point):
        """P(sum > point), or NaN if it needs too many terms."""
        cdef double accuracy = ACCURACY / 2, total = 0.5, terms = MAX_TERMS, upward, downward, u, added
        cdef double above, below, spacing, main, coarse, reach, error, other
        if self.spread == 0:
            return float(point < 0)
        self.added, upward, downward = 0, 4.5 / self.spread, -4.5 / self.spread
        u = self.truncation_point(16 / self.spread, accuracy)
        if point != 0 and max(self.highest, -self.lowest) > 0.07 * self.spread:
            added = ACCURACY / (4 * self.smoothing_error(point))
            if added > 0 and self.truncation_error(u, added) < 0.2 * ACCURACY:
                self.added = added
                u = self.truncation_point(u, ACCURACY / 4)
        while True:
            above = self.limit(&upward, accuracy) - point
            if above < 0:
                return 0.0
            below = point - self.limit(&downward, accuracy)
            if below < 0:
                return 1.0
            spacing = 2 * M_PI / max(above, below)
            main, coarse = floor(u / spacing + 0.5), floor(3 / sqrt(accuracy) + 0.5)
            reach = 2 * M_PI * coarse / u
            error, other = self.smoothing_error(point + reach), self.smoothing_error(point - reach)
            if not (main > 1.5 * coarse and reach > fabs(point) and error >= 0):
                break
            if coarse > terms:
                return NAN
            added = 0.3 * accuracy / (error + (other if other >= 0 else 1))
            total += self.integral(point, u / coarse, <int>coarse, added)
            terms -= coarse
            self.added += added
            u = self.truncation_point(u, 0.67 * accuracy / 4)
            accuracy *= 0.67 * 0.75
        return total + self.integral(point, spacing, <int>main, 0) if main <= terms else NAN
