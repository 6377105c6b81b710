# vectors: avx2 avx512
"""Friedman's super smoother (1984): running lines, with the span chosen at each point by cross-validation.

ppr amplifies the last bit of these results, so the windows are updated point by point in R's order of operations.
Each update waits on a division. Three windows therefore slide in one loop: first the three spans, and then the three
later passes, each as far behind the one before as it must be. These reuse what the first made of x. All else is done a
batch at a time, where it vectorises. Divisions by the total weight go through its reciprocal, which rounds correctly.
"""

import numpy as np

cimport cython
from libc.math cimport fabs, fma

from rflex.numerics._elementary cimport pow
from rflex.numerics.portable cimport HAS_FMA, in_ptr, out_ptr
from rflex.smoothers._smoother cimport SortedSmoother, fill_with_mean, single, spread

cdef enum:
    N_SPANS = 3
    BATCH = 32

# The arrays of the work space, each with a row for each span.
cdef enum:
    FIRST_GAINS, LOSSES, GAINS, MEANS, SXX, FITS, RESIDUALS, ERRORS, LATER, N_ARRAYS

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

# What the window of one span makes of x, at each point. As a point leaves or enters, the sums of products fall by
# `losses` or rise by `gains` times its distance from the mean.
cdef struct Track:
    Py_ssize_t half_width
    double* first_gains  # while the window fills
    double* losses
    double* gains
    double* means
    double* sxx

# A window over one or three series, which lie n apart in memory.
cdef struct Window:
    Divisor total, one_fewer
    double mean_x, sxx
    double[N_SPANS] mean_y, sxy

cdef struct Pass:
    Track track
    const double* y
    Py_ssize_t start, size  # of the batch
    Py_ssize_t settled  # the points whose lines are final, since all that tie with them are done
    Py_ssize_t next_run  # of ties
    # The window's states at the points of the batch.
    double[BATCH] reciprocals
    double[N_SPANS][BATCH] mean_y, sxy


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


cdef inline double moved(
    const Points* points, double mean, double before, double change, const Divisor* after
) noexcept nogil:
    """A mean after a `change` in the sum. It stays where no weight is left."""
    if Points is Unweighted or after.value > 0:
        return quotient(points, before * mean + change, after)
    return mean


cdef inline void enter(
    const Points* points, Window* window, Py_ssize_t i, const double* y, int n_series, double* gain, bint tracks
) noexcept nogil:
    """The window's weight goes from `one_fewer` to `total`. The `gain` is written if it `tracks` x, or else given."""
    cdef Py_ssize_t s, lap = (i >= points.n) - (i < 0) if points.periodic else 0, at = i - lap * points.n
    cdef double x = points.x[at] + lap if lap else points.x[at], w = weight_at(points, at), factor
    if Points is Weighted:
        window.total = divisor(window.one_fewer.value + w)
    if tracks:
        window.mean_x = moved(points, window.mean_x, window.one_fewer.value, w * x, &window.total)
        gain[0] = factor = quotient(points, window.total.value * w * (x - window.mean_x), &window.one_fewer)
        window.sxx += factor * (x - window.mean_x)
    else:
        factor = gain[0]
    cdef double value
    for s in range(n_series):
        value = y[s * points.n + at]
        window.mean_y[s] = moved(points, window.mean_y[s], window.one_fewer.value, w * value, &window.total)
        window.sxy[s] += factor * (value - window.mean_y[s])


cdef inline void leave(
    const Points* points, Window* window, Py_ssize_t i, const double* y, int n_series, double* loss, bint tracks
) noexcept nogil:
    """The reverse of `enter`."""
    cdef Py_ssize_t s, at = i + points.n if i < 0 else i
    cdef double x = points.x[at] - 1 if i < 0 else points.x[at], w = weight_at(points, at), factor, value
    if Points is Weighted:
        window.one_fewer = divisor(window.total.value - w)
    if tracks:
        loss[0] = factor = quotient(points, window.total.value * w * (x - window.mean_x), &window.one_fewer)
        window.sxx -= factor * (x - window.mean_x)
        window.mean_x = moved(points, window.mean_x, window.total.value, -w * x, &window.one_fewer)
    else:
        factor = loss[0]
    for s in range(n_series):
        value = y[s * points.n + at]
        window.sxy[s] -= factor * (value - window.mean_y[s])
        window.mean_y[s] = moved(points, window.mean_y[s], window.total.value, -w * value, &window.one_fewer)


cdef inline Window first_window(const Points* points, const Pass* own, int n_series, bint tracks) noexcept nogil:
    cdef Window window
    cdef Py_ssize_t step, first = -own.track.half_width - 1 if points.periodic else 0
    window.total = window.one_fewer = divisor(0)
    window.mean_x = window.sxx = 0
    for step in range(N_SPANS):
        window.mean_y[step] = window.sxy[step] = 0
    for step in range(min(2 * own.track.half_width + 1, points.n)):
        window.one_fewer = window.total
        if Points is Unweighted:
            window.total = divisor(step + 1)
        enter(points, &window, first + step, own.y, n_series, own.track.first_gains + step, tracks)
    return window


cdef inline void slide(
    const Points* points, Pass* own, Window* window, Py_ssize_t k, int n_series, bint tracks
) noexcept nogil:
    """To point k of the batch. In two halves, each small enough for the compiler to inline."""
    cdef Py_ssize_t s, to = own.start + k, half_width = own.track.half_width
    if half_width < to < points.n - half_width or points.periodic:
        leave(points, window, to - half_width - 1, own.y, n_series, own.track.losses + to, tracks)
        enter(points, window, to + half_width, own.y, n_series, own.track.gains + to, tracks)
    if tracks:
        own.reciprocals[k], own.track.means[to], own.track.sxx[to] = window.total.reciprocal, window.mean_x, window.sxx
    for s in range(n_series):
        own.mean_y[s][k], own.sxy[s][k] = window.mean_y[s], window.sxy[s]


cdef inline void begin_pass(Pass* own, Track track, const double* y) noexcept nogil:
    own.track, own.y = track, y
    own.start = own.size = own.settled = own.next_run = 0


cdef inline bint next_batch(const Points* points, Pass* own, Py_ssize_t n_ready) noexcept nogil:
    """It is empty unless the values that it reads are among the first `n_ready`. Returns whether it is the first."""
    own.start += own.size
    own.size = min(<Py_ssize_t>BATCH, points.n - own.start)
    cdef Py_ssize_t last_read = max(own.start + BATCH - 1, own.track.half_width) + own.track.half_width
    if n_ready < points.n and (points.periodic or n_ready <= last_read):
        own.size = 0
    return own.size and not own.start


cdef void write_lines(Points points, const Pass* own, int n_series, out_ptr lines) noexcept nogil:
    cdef Py_ssize_t k, s, start = own.start
    cdef in_ptr x = points.x + start
    cdef in_ptr means = own.track.means + start
    cdef in_ptr sxx = own.track.sxx + start
    cdef double slope
    for s in range(n_series):
        for k in range(own.size):
            slope = own.sxy[s][k] / sxx[k] if sxx[k] > points.least_sxx else 0
            lines[s * points.n + start + k] = slope * (x[k] - means[k]) + own.mean_y[s][k]


cdef void cross_validate(Points points, const Pass* own, in_ptr fit, out_ptr residual) noexcept nogil:
    """A point that is fitted by itself alone takes the residual of the one before."""
    cdef Py_ssize_t i, k, n_alone = 0, start = own.start
    cdef double offset, leverage, kept, sxx
    for k in range(own.size):
        i = start + k
        offset, sxx = points.x[i] - own.track.means[i], own.track.sxx[i]
        leverage = own.reciprocals[k] + (offset * offset / sxx if sxx > points.least_sxx else 0)
        kept = 1 - weight_at(&points, i) * leverage
        residual[i] = fabs(own.y[i] - fit[i]) / kept if kept > 0 else -1
        n_alone += not kept > 0
    for i in range(start, start + own.size if n_alone else start):
        if residual[i] < 0:
            residual[i] = residual[i - 1] if i else 0


cdef void choose_spans(
    const double* errors, Py_ssize_t n, Py_ssize_t start, Py_ssize_t stop, double bass, out_ptr spans
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double least, span, narrow = TWEETER, middle = MIDRANGE, wide = WOOFER
    for i in range(start, stop):
        span = middle if errors[n + i] < errors[i] else narrow
        spans[i] = wide if errors[2 * n + i] < min(errors[i], errors[n + i]) else span
    for i in range(start, stop if 0 < bass <= 10 else start):
        least = min(errors[i], errors[n + i])
        if 0 < least < errors[2 * n + i]:
            spans[i] += (wide - spans[i]) * pow(max(single(1e-7), least / errors[2 * n + i]), 10 - bass)


cdef void blend_spans(
    const double* fits, const double* spans, Py_ssize_t n, Py_ssize_t start, Py_ssize_t stop, out_ptr blend
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double excess, share, narrow_fit, wide_fit, narrow = TWEETER, middle = MIDRANGE, wide = WOOFER
    for i in range(start, stop):
        excess, narrow_fit, wide_fit = min(max(spans[i], narrow), wide) - middle, fits[i], fits[2 * n + i]
        share = fabs(excess) / (wide - middle if excess >= 0 else middle - narrow)
        blend[i] = (1 - share) * fits[n + i] + share * (wide_fit if excess >= 0 else narrow_fit)


@cython.final
cdef class SuperSmoother(SortedSmoother):
    """A `span` of 0 is chosen by cross-validation. Periodic x lie in [0, 1], and there are at least four of them."""

    cdef double span, bass
    cdef bint periodic
    cdef double[:, :, ::1] work
    cdef Track[N_SPANS] tracks
    cdef Py_ssize_t[:, ::1] tied_runs
    cdef Py_ssize_t n_tied_runs

    def __init__(self, Py_ssize_t n, double span, double bass, bint periodic=False):
        if n < (4 if periodic else 1) or not 0 <= span <= 1:
            raise ValueError("too few points, or a span outside [0, 1]")
        self.n, self.span, self.bass, self.periodic = n, span, bass, periodic
        spans = [span] if span else [TWEETER, MIDRANGE, WOOFER]
        self.work, self.tied_runs = np.empty((N_ARRAYS, len(spans), n)), np.empty((n // 2, 2), dtype=np.intp)
        cdef Py_ssize_t s
        for s, span in enumerate(spans):
            self.tracks[s] = Track(
                max(2, <Py_ssize_t>(0.5 * span * n + 0.5)), &self.work[FIRST_GAINS, s, 0], &self.work[LOSSES, s, 0],
                &self.work[GAINS, s, 0], &self.work[MEANS, s, 0], &self.work[SXX, s, 0],
            )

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
        cdef Py_ssize_t start = 0, i, n_tied = 0, count = 0
        for i in range(1, self.n):
            n_tied += x[i] == x[i - 1]
        for i in range(1, self.n + 1 if n_tied else 1):
            if i == self.n or x[i] > x[i - 1]:
                if i - start > 1:
                    self.tied_runs[count, 0], self.tied_runs[count, 1] = start, i
                    count += 1
                start = i
        self.n_tied_runs = count

    cdef inline Py_ssize_t settle(self, Pass* own, const double* w, double* lines, int n_series) noexcept nogil:
        """Average the lines over each run of ties that is done. Returns how many points were settled before."""
        cdef Py_ssize_t s, start, stop, before = own.settled
        own.settled = own.start + own.size
        while own.next_run < self.n_tied_runs:
            start, stop = self.tied_runs[own.next_run, 0], self.tied_runs[own.next_run, 1]
            if stop > own.settled:
                own.settled = min(own.settled, start)
                break
            for s in range(n_series):
                fill_with_mean(lines + s * self.n + start, w + start, stop - start, lines + s * self.n + start)
            own.next_run += 1
        return before


cdef void run_passes(
    SuperSmoother smoother, Points points, const double* y, const double* w, double* fit
) noexcept nogil:
    if smoother.span > 0:
        smooth_one(smoother, points, y, w, fit)
    else:
        try_three_spans(smoother, points, y, w)
        blend_three_spans(smoother, points, w, fit)


cdef void smooth_one(
    SuperSmoother smoother, Points points, const double* y, const double* w, double* fit
) noexcept nogil:
    cdef Pass own
    cdef Py_ssize_t k
    begin_pass(&own, smoother.tracks[0], y)
    cdef Window window = first_window(&points, &own, 1, True)
    while own.settled < points.n:
        next_batch(&points, &own, points.n)
        for k in range(own.size):
            slide(&points, &own, &window, k, 1, True)
        write_lines(points, &own, 1, fit)
        smoother.settle(&own, w, fit, 1)


cdef void try_three_spans(SuperSmoother smoother, Points points, const double* y, const double* w) noexcept nogil:
    cdef Pass[N_SPANS] passes
    cdef Py_ssize_t k, s
    cdef double* fit
    for s in range(N_SPANS):
        begin_pass(&passes[s], smoother.tracks[s], y)
    cdef Window narrow = first_window(&points, &passes[0], 1, True), middle = first_window(&points, &passes[1], 1, True)
    cdef Window wide = first_window(&points, &passes[2], 1, True)
    while passes[0].settled < points.n:
        for s in range(N_SPANS):
            next_batch(&points, &passes[s], points.n)
        for k in range(passes[0].size):
            slide(&points, &passes[0], &narrow, k, 1, True)
            slide(&points, &passes[1], &middle, k, 1, True)
            slide(&points, &passes[2], &wide, k, 1, True)
        for s in range(N_SPANS):
            fit = &smoother.work[FITS, s, 0]
            write_lines(points, &passes[s], 1, fit)
            cross_validate(points, &passes[s], fit, &smoother.work[RESIDUALS, s, 0])
            smoother.settle(&passes[s], w, fit, 1)


cdef void blend_three_spans(SuperSmoother smoother, Points points, const double* w, double* fit) noexcept nogil:
    """Smooth the residuals, then the spans that these choose, and then the blend of the fits for those spans."""
    cdef Pass first, second, third
    cdef Window of_residuals, of_spans, of_blend
    cdef Py_ssize_t k, start, n = points.n
    cdef double* errors = &smoother.work[ERRORS, 0, 0]
    cdef double* spans = &smoother.work[LATER, 0, 0]
    cdef double* smooth_spans = &smoother.work[LATER, 1, 0]
    cdef double* blend = &smoother.work[LATER, 2, 0]
    begin_pass(&first, smoother.tracks[1], &smoother.work[RESIDUALS, 0, 0])
    begin_pass(&second, smoother.tracks[1], spans)
    begin_pass(&third, smoother.tracks[0], blend)
    of_residuals = of_spans = of_blend = first_window(&points, &first, N_SPANS, False)
    while third.settled < n:
        next_batch(&points, &first, n)
        if next_batch(&points, &second, first.settled):
            of_spans = first_window(&points, &second, 1, False)
        if next_batch(&points, &third, second.settled):
            of_blend = first_window(&points, &third, 1, False)
        for k in range(max(first.size, second.size, third.size)):
            if k < first.size:
                slide(&points, &first, &of_residuals, k, N_SPANS, False)
            if k < second.size:
                slide(&points, &second, &of_spans, k, 1, False)
            if k < third.size:
                slide(&points, &third, &of_blend, k, 1, False)
        write_lines(points, &first, N_SPANS, errors)
        start = smoother.settle(&first, w, errors, N_SPANS)
        choose_spans(errors, n, start, first.settled, smoother.bass, spans)
        write_lines(points, &second, 1, smooth_spans)
        start = smoother.settle(&second, w, smooth_spans, 1)
        blend_spans(&smoother.work[FITS, 0, 0], smooth_spans, n, start, second.settled, blend)
        write_lines(points, &third, 1, fit)
        smoother.settle(&third, w, fit, 1)
