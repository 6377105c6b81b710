"""The statistics of one parent and predictor, named as in _knots.pyx, and the loops that keep them up to date."""

from libc.stdint cimport int32_t
from libc.string cimport memset

from rflex.numerics.portable cimport in_ptr, out_ptr, prefetch


cdef enum:
    CACHED_ROWS = 60_000


cdef struct Candidates:
    # Those of one parent and predictor. Knots run from the highest down, and interval k lies just above knot k.
    Py_ssize_t n_knots, copies
    int32_t* intervals
    double* knots
    double* own_squares
    double* D
    double* C
    double* N
    double* rho
    double s, exact_s, least_s
    bint is_open
    double linear_gain, knot_gain, knot


cdef struct Moments:
    # Sums of b (B) and b^2 (W) times powers of x - t. The origin t follows the knots, so that little cancels.
    double B0, B1, W0, W1, W2


cdef inline void add_row(Moments* sums, double b, double u) noexcept nogil:
    sums.B0 += b
    sums.B1 += b * u
    sums.W0 += b * b
    sums.W1 += b * b * u
    sums.W2 += b * b * u * u


cdef inline void move_origin(Moments* sums, double fall) noexcept nogil:
    sums.W2 += fall * (2 * sums.W1 + fall * sums.W0)
    sums.W1 += fall * sums.W0
    sums.B1 += fall * sums.B0


cdef struct TopRun:
    double S0, S1, W0, W1, mean, V


cdef inline bint has_spread(TopRun* run, double b, double u, double t, double n) noexcept nogil:
    """Whether R finds the hinge's sum of squares positive.

    Among the ties at the top it is mathematically 0, and the sign of R's rounding error sets the phase of the grid of
    knots. So this arithmetic must be neither reordered nor fused.
    """
    run.S0 += b
    run.S1 += b * u
    run.W0 += b * b
    run.W1 += b * b * u
    cdef double mean = run.S1 - run.S0 * t
    run.V += (u - t) * (2 * run.W1 - run.W0 * (t + u)) + (run.mean * run.mean - mean * mean) / n
    run.mean = mean
    return run.V > 0


cdef inline void interval_sums(
    out_ptr sums, in_ptr packed, in_ptr x, double centre, const int32_t* rows, const int32_t* intervals, Py_ssize_t m,
    const int width,
) noexcept nogil:
    cdef Py_ssize_t i, lane
    cdef double u
    cdef double* target
    cdef bint is_large = m > CACHED_ROWS
    for i in range(m):
        if is_large and i + 256 < m:
            prefetch(x + rows[i + 128])
            prefetch(packed + width * (i + 128))
            prefetch(intervals + i + 256)
            prefetch(sums + 2 * width * <Py_ssize_t> intervals[i + 24])
        u = x[rows[i]] - centre
        target = sums + 2 * width * <Py_ssize_t> intervals[i]
        for lane in range(width):
            target[lane] += packed[width * i + lane]
        for lane in range(width):
            target[width + lane] += packed[width * i + lane] * u


cdef inline void hinge_products(
    Candidates* c, out_ptr products, double* sums, in_ptr packed, in_ptr x, double centre, const int32_t* rows,
    Py_ssize_t m, const int width,
) noexcept nogil:
    """Row k of `products` receives the packed columns' inner products with hinge k, and the last row those with l."""
    cdef Py_ssize_t k, lane, _copy
    cdef double running[8]
    cdef double t
    memset(sums, 0, (c.n_knots + 1) * c.copies * 2 * width * sizeof(double))
    interval_sums(sums, packed, x, centre, rows, c.intervals, m, width)
    for lane in range(2 * width):
        running[lane] = 0
    for k in range(c.n_knots + 1):
        for _copy in range(c.copies):
            for lane in range(2 * width):
                running[lane] += sums[lane]
            sums += 2 * width
        t = c.knots[k] - centre
        for lane in range(width):
            products[width * k + lane] = running[width + lane] - t * running[lane]


cdef inline void subtract_products(
    out_ptr target, in_ptr products, const double* factors, Py_ssize_t n, const int width
) noexcept nogil:
    cdef Py_ssize_t k, lane
    cdef double total
    for k in range(n):
        total = factors[0] * products[width * k]
        for lane in range(1, width):
            total += factors[lane] * products[width * k + lane]
        target[k] -= total


cdef inline void absorb(
    Candidates* c, in_ptr products, const double* in_basis, const double* factors, Py_ssize_t first, Py_ssize_t last,
    const int width,
) noexcept nogil:
    """Take the packed columns' products off the statistics; off N and rho for the responses in range(first, last)."""
    cdef Py_ssize_t k, lane, response, n = c.n_knots
    cdef double linear[4]
    cdef double total
    cdef out_ptr D = c.D
    for lane in range(width):
        linear[lane] = in_basis[lane] * products[width * n + lane]
        c.s -= linear[lane] * linear[lane]
    for k in range(n):
        total = in_basis[0] * products[width * k] * products[width * k]
        for lane in range(1, width):
            total += in_basis[lane] * products[width * k + lane] * products[width * k + lane]
        D[k] -= total
    if c.is_open:
        subtract_products(c.C, products, linear, n, width)
    for response in range(first, last):
        subtract_products(c.N + response * n, products, factors + 4 * response, n, width)
        subtract_products(c.rho + response, products + width * n, factors + 4 * response, 1, width)
