# vectors: avx2 avx512
"""Friedman's super smoother (1984): running lines, with the span chosen at each point by cross-validation.

ppr amplifies the last bit of these results, so the windows are updated point by point in R's order of operations.
Each update waits on a division. Independent windows therefore slide in one loop, and divisions by the total weight go
through its reciprocal, which still rounds correctly.
"""

import numpy as np

from libc.math cimport fabs, fma

from rflex.numerics._elementary cimport pow
from rflex.numerics.portable cimport HAS_FMA, in_ptr, out_ptr
from rflex.smoothers._smoother cimport SortedSmoother, fill_with_mean, single, spread

cdef enum:
    N_SPANS = 3
    BATCH = 120

cdef double TWEETER = single(0.05), MIDRANGE = single(0.2), WOOFER = 0.5

# The two kinds of points get separate code, since without weights the totals are constant whole numbers.
cdef struct Unweighted:
    const double* x
    Py_ssize_t n
    double least_sxx
    bint periodic

cdef struct Weighted:
    const double* x
    Py_ssize_t n
    double least_sxx
    bint periodic
    const double* w

ctypedef fused Points:
    Unweighted
    Weighted

cdef struct Divisor:
    double value, reciprocal, reciprocal_rest

# A window over one to three series, which lie n apart in memory.
cdef struct Window:
    Py_ssize_t half_width
    Divisor total, one_fewer
    double mean_x, sxx
    double mean_y[N_SPANS]
    double sxy[N_SPANS]

# The states of a window at a batch of points, so that the divisions of their cross-validation vectorise.
cdef struct Trail:
    double[BATCH] reciprocal, mean_x, sxx, mean_y, sxy


cdef inline Divisor divisor(double value) noexcept nogil:
    cdef double reciprocal = 1 / value if value > 0 else 0
    return Divisor(value, reciprocal, fma(-reciprocal, value, 1) * reciprocal if HAS_FMA else 0)


cdef inline double quotient(const Points* points, double a, const Divisor* b) noexcept nogil:
    """Exactly a / b, or 0 unless b is positive (Brisebarre, Muller and Raina, 2004)."""
    cdef double estimate
    if not HAS_FMA:
        return a / b.value if b.value > 0 else 0
    if Points is Unweighted:
        return fma(a, b.reciprocal, a * b.reciprocal_rest)
    else:
        estimate = a * b.reciprocal
        return fma(fma(-estimate, b.value, a), b.reciprocal, estimate)


cdef inline double weight_at(const Points* points, Py_ssize_t i) noexcept nogil:
    if Points is Weighted:
        return points.w[i]
    else:
        return 1


cdef inline void add_point(
    const Points* points, Window* window, double x, double w, const double* y, int n_series
) noexcept nogil:
    """The window's weight goes from `one_fewer` to `total`."""
    cdef double before = window.one_fewer.value, gain
    cdef int s
    if Points is Unweighted or window.total.value > 0:
        window.mean_x = quotient(points, before * window.mean_x + w * x, &window.total)
        for s in range(n_series):
            window.mean_y[s] = quotient(points, before * window.mean_y[s] + w * y[s * points.n], &window.total)
    gain = quotient(points, window.total.value * w * (x - window.mean_x), &window.one_fewer)
    window.sxx += gain * (x - window.mean_x)
    for s in range(n_series):
        window.sxy[s] += gain * (y[s * points.n] - window.mean_y[s])


cdef inline void remove_point(
    const Points* points, Window* window, double x, double w, const double* y, int n_series
) noexcept nogil:
    """The window's weight goes from `total` to `one_fewer`."""
    cdef double before = window.total.value
    cdef double loss = quotient(points, before * w * (x - window.mean_x), &window.one_fewer)
    cdef int s
    window.sxx -= loss * (x - window.mean_x)
    for s in range(n_series):
        window.sxy[s] -= loss * (y[s * points.n] - window.mean_y[s])
    if Points is Unweighted or window.one_fewer.value > 0:
        window.mean_x = quotient(points, before * window.mean_x - w * x, &window.one_fewer)
        for s in range(n_series):
            window.mean_y[s] = quotient(points, before * window.mean_y[s] - w * y[s * points.n], &window.one_fewer)


cdef inline Window first_window(const Points* points, double span, const double* y, int n_series) noexcept nogil:
    cdef Window window
    cdef Py_ssize_t step, i, n = points.n
    cdef double shift
    window.half_width = max(2, <Py_ssize_t>(0.5 * span * n + 0.5))
    window.total = window.one_fewer = divisor(0)
    window.mean_x = window.sxx = 0
    for i in range(N_SPANS):
        window.mean_y[i] = window.sxy[i] = 0
    for step in range(min(2 * window.half_width + 1, n)):
        i = step - window.half_width - 1 if points.periodic else step
        i, shift = (i + n, -1) if i < 0 else (i, 0)
        window.one_fewer = window.total
        window.total = divisor(window.one_fewer.value + weight_at(points, i))
        add_point(points, &window, points.x[i] + shift, weight_at(points, i), y + i, n_series)
    return window


cdef inline void leave(
    const Points* points, Window* window, Py_ssize_t i, const double* y, int n_series
) noexcept nogil:
    cdef double x = points.x[i + points.n] - 1 if i < 0 else points.x[i]
    i += points.n if i < 0 else 0
    if Points is Weighted:
        window.one_fewer = divisor(window.total.value - points.w[i])
    remove_point(points, window, x, weight_at(points, i), y + i, n_series)


cdef inline void enter(
    const Points* points, Window* window, Py_ssize_t i, const double* y, int n_series
) noexcept nogil:
    cdef double x = points.x[i - points.n] + 1 if i >= points.n else points.x[i]
    i -= points.n if i >= points.n else 0
    if Points is Weighted:
        window.total = divisor(window.one_fewer.value + points.w[i])
    add_point(points, window, x, weight_at(points, i), y + i, n_series)


cdef inline void slide(
    const Points* points, Window* window, Py_ssize_t to, const double* y, int n_series
) noexcept nogil:
    """In two halves, each small enough for the compiler to inline."""
    if window.half_width < to < points.n - window.half_width or points.periodic:
        leave(points, window, to - window.half_width - 1, y, n_series)
        enter(points, window, to + window.half_width, y, n_series)


cdef inline double line_at(const Points* points, const Window* window, Py_ssize_t i, int series) noexcept nogil:
    return line_value(points, points.x[i] - window.mean_x, window.mean_y[series], window.sxx, window.sxy[series])


cdef inline double line_value(const Points* points, double offset, double mean, double sxx, double sxy) noexcept nogil:
    return (sxy / sxx if sxx > points.least_sxx else 0) * offset + mean


cdef inline void record(Trail* trail, Py_ssize_t k, const Window* window) noexcept nogil:
    trail.reciprocal[k], trail.mean_x[k], trail.sxx[k] = window.total.reciprocal, window.mean_x, window.sxx
    trail.mean_y[k], trail.sxy[k] = window.mean_y[0], window.sxy[0]


cdef void cross_validate(
    Points points, const Trail* trail, Py_ssize_t start, Py_ssize_t size, in_ptr y, out_ptr fit, out_ptr residual
) noexcept nogil:
    """A point that is fitted by itself alone takes the residual of the one before."""
    cdef Py_ssize_t i, k, n_alone = 0
    cdef double offset, leverage, kept, sxx
    for k in range(size):
        i, sxx = start + k, trail.sxx[k]
        offset = points.x[i] - trail.mean_x[k]
        fit[i] = line_value(&points, offset, trail.mean_y[k], sxx, trail.sxy[k])
        leverage = trail.reciprocal[k] + (offset * offset / sxx if sxx > points.least_sxx else 0)
        kept = 1 - weight_at(&points, i) * leverage
        residual[i] = fabs(y[i] - fit[i]) / kept if kept > 0 else -1
        n_alone += not kept > 0
    for i in range(start, start + size if n_alone else start):
        if residual[i] < 0:
            residual[i] = residual[i - 1] if i else 0


cdef void smooth_one(Points points, double span, const double* y, out_ptr fit) noexcept nogil:
    cdef Window window = first_window(&points, span, y, 1)
    cdef Py_ssize_t i
    for i in range(points.n):
        slide(&points, &window, i, y, 1)
        fit[i] = line_at(&points, &window, i, 0)


cdef void smooth_three(Points points, double span, const double* y, out_ptr fits) noexcept nogil:
    cdef Window window = first_window(&points, span, y, N_SPANS)
    cdef Py_ssize_t i
    cdef int series
    for i in range(points.n):
        slide(&points, &window, i, y, N_SPANS)
        for series in range(N_SPANS):
            fits[series * points.n + i] = line_at(&points, &window, i, series)


cdef void try_three_spans(Points points, const double* y, double* fits, double* residuals) noexcept nogil:
    cdef Window narrow = first_window(&points, TWEETER, y, 1), middle = first_window(&points, MIDRANGE, y, 1)
    cdef Window wide = first_window(&points, WOOFER, y, 1)
    cdef Trail trails[N_SPANS]
    cdef Py_ssize_t start = 0, size, k, span, n = points.n
    while start < n:
        size = min(<Py_ssize_t>BATCH, n - start)
        for k in range(size):
            slide(&points, &narrow, start + k, y, 1)
            record(&trails[0], k, &narrow)
            slide(&points, &middle, start + k, y, 1)
            record(&trails[1], k, &middle)
            slide(&points, &wide, start + k, y, 1)
            record(&trails[2], k, &wide)
        for span in range(N_SPANS):
            cross_validate(points, &trails[span], start, size, y, fits + span * n, residuals + span * n)
        start += size


cdef void choose_spans(const double* errors, Py_ssize_t n, double bass, out_ptr spans) noexcept nogil:
    cdef Py_ssize_t i
    cdef double least, span, narrow = TWEETER, middle = MIDRANGE, wide = WOOFER
    for i in range(n):
        span = middle if errors[n + i] < errors[i] else narrow
        spans[i] = wide if errors[2 * n + i] < min(errors[i], errors[n + i]) else span
    for i in range(n if 0 < bass <= 10 else 0):
        least = min(errors[i], errors[n + i])
        if 0 < least < errors[2 * n + i]:
            spans[i] += (wide - spans[i]) * pow(max(single(1e-7), least / errors[2 * n + i]), 10 - bass)


cdef void blend_spans(const double* fits, const double* spans, Py_ssize_t n, out_ptr blend) noexcept nogil:
    cdef Py_ssize_t i
    cdef double excess, share, narrow_fit, wide_fit, narrow = TWEETER, middle = MIDRANGE, wide = WOOFER
    for i in range(n):
        excess, narrow_fit, wide_fit = min(max(spans[i], narrow), wide) - middle, fits[i], fits[2 * n + i]
        share = fabs(excess) / (wide - middle if excess >= 0 else middle - narrow)
        blend[i] = (1 - share) * fits[n + i] + share * (wide_fit if excess >= 0 else narrow_fit)


cdef class SuperSmoother(SortedSmoother):
    """A `span` of 0 is chosen by cross-validation. Periodic x lie in [0, 1], and there are at least four of them."""

    cdef double span, bass
    cdef bint periodic
    cdef double[:, ::1] work
    cdef Py_ssize_t[:, ::1] tied_runs
    cdef Py_ssize_t n_tied_runs

    def __init__(self, Py_ssize_t n, double span, double bass, bint periodic=False):
        if n < (4 if periodic else 1) or not 0 <= span <= 1:
            raise ValueError("too few points, or a span outside [0, 1]")
        self.n, self.span, self.bass, self.periodic = n, span, bass, periodic
        self.work, self.tied_runs = np.empty((3 * N_SPANS * (span == 0), n)), np.empty((n // 2, 2), dtype=np.intp)

    def smooth(self, const double[::1] x, const double[::1] y, const double[::1] w):
        """The smooth at each of the ascending `x`."""
        if not x.shape[0] == y.shape[0] == w.shape[0] == self.n:
            raise ValueError(f"the smoother needs {self.n} points")
        result = np.empty(self.n)
        cdef double[::1] fit = result
        with nogil:
            self.smooth_sorted(&x[0], &y[0], &w[0], &fit[0])
        return result

    cdef int smooth_sorted(self, const double* x, const double* y, const double* w, double* fit) except -1 nogil:
        cdef Py_ssize_t i, n = self.n, n_weighted = 0
        if not x[n - 1] > x[0]:
            fill_with_mean(y, w, n, fit)
            return True
        cdef double least = single(0.001) * spread(x, n)
        cdef Unweighted unweighted = Unweighted(x, n, least * least, self.periodic)
        cdef Weighted weighted = Weighted(x, n, least * least, self.periodic, w)
        self.find_ties(x)
        for i in range(n):
            n_weighted += w[i] != 1
        if n_weighted:
            run_passes(self, weighted, y, w, fit)
        else:
            run_passes(self, unweighted, y, w, fit)
        return True

    cdef void find_ties(self, const double* x) noexcept nogil:
        cdef Py_ssize_t start = 0, i, count = 0
        for i in range(1, self.n + 1):
            if i == self.n or x[i] > x[i - 1]:
                if i - start > 1:
                    self.tied_runs[count, 0], self.tied_runs[count, 1] = start, i - start
                    count += 1
                start = i
        self.n_tied_runs = count

    cdef void average_ties(self, const double* w, double* fits, int n_series) noexcept nogil:
        cdef Py_ssize_t run, series
        cdef double* tied
        for series in range(n_series):
            for run in range(self.n_tied_runs):
                tied = fits + series * self.n + self.tied_runs[run, 0]
                fill_with_mean(tied, w + self.tied_runs[run, 0], self.tied_runs[run, 1], tied)


cdef void run_passes(
    SuperSmoother smoother, Points points, const double* y, const double* w, double* fit
) noexcept nogil:
    if smoother.span > 0:
        smooth_one(points, smoother.span, y, fit)
        smoother.average_ties(w, fit, 1)
        return
    cdef double* fits = &smoother.work[0, 0]
    cdef double* residuals = &smoother.work[N_SPANS, 0]
    cdef double* errors = &smoother.work[2 * N_SPANS, 0]
    # The later passes reuse these arrays.
    cdef double* spans = residuals
    cdef double* smooth_spans = errors
    cdef double* blend = residuals
    try_three_spans(points, y, fits, residuals)
    smoother.average_ties(w, fits, N_SPANS)
    smooth_three(points, MIDRANGE, residuals, errors)
    smoother.average_ties(w, errors, N_SPANS)
    choose_spans(errors, points.n, smoother.bass, spans)
    smooth_one(points, MIDRANGE, spans, smooth_spans)
    smoother.average_ties(w, smooth_spans, 1)
    blend_spans(fits, smooth_spans, points.n, blend)
    smooth_one(points, TWEETER, blend, fit)
    smoother.average_ties(w, fit, 1)
