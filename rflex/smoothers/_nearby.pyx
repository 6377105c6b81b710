# vectors: avx2 fma
"""Smoothers that weigh the nearby points of sorted data: Cleveland's lowess (1979) and the Nadaraya-Watson mean."""

import numpy as np

from libc.math cimport NAN, fabs, sqrt

from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport in_ptr, out_ptr
from rflex.smoothers._loops cimport dot, ranked_value

cdef enum:
    CHUNK = 512  # points whose weights stay in the first cache


cdef double fill_bisquare(const double* residuals, Py_ssize_t n, double* scratch, double* weights) noexcept nogil:
    """Robustness weights, and their scale of six median absolute residuals. `scratch` holds n values."""
    cdef Py_ssize_t i, rank
    cdef double scale = 0, ratio
    for rank in range((n - 1) // 2, n // 2 + 1):
        for i in range(n):
            weights[i] = fabs(residuals[i])
        scale += ranked_value(weights, scratch, n, rank) * (6 if n % 2 else 3)
    for i in range(n):
        ratio = fabs(residuals[i]) / scale if scale > 0 else 0
        weights[i] = 1 if ratio <= 0.001 else 0 if ratio > 0.999 else (1 - ratio * ratio) * (1 - ratio * ratio)
    return scale


def bisquare_weights(const double[::1] residuals):
    """The robustness weights of lowess and loess."""
    weights = np.empty(residuals.shape[0])
    cdef double[::1] out = weights, scratch = np.empty(residuals.shape[0])
    if out.shape[0]:
        fill_bisquare(&residuals[0], out.shape[0], &scratch[0], &out[0])
    return weights


cdef void fill_tricube(
    in_ptr x, in_ptr robustness, Py_ssize_t count, double centre, double radius, out_ptr weights, out_ptr offsets,
    out_ptr moments,
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double distance, taper, inverse = 1 / radius if radius > 0 else 0
    for i in range(count):
        offsets[i] = x[i] - centre
        distance = fabs(offsets[i])
        taper = 1 - (distance * inverse) * (distance * inverse) * (distance * inverse)
        taper = taper * taper * taper if distance > 0.001 * radius else 1
        weights[i] = (taper if distance <= 0.999 * radius else 0) * robustness[i]
        moments[i] = weights[i] * offsets[i]


cdef double local_line(
    const double* x, const double* y, const double* robustness, const double* ones, Py_ssize_t count, double centre,
    double least_sd, double fallback,
) noexcept nogil:
    cdef double weights[CHUNK]
    cdef double offsets[CHUNK]
    cdef double moments[CHUNK]
    cdef double radius = max(centre - x[0], x[count - 1] - centre), total = 0, sx = 0, sxx = 0, sy = 0, sxy = 0
    cdef Py_ssize_t start = 0, size
    while start < count:
        size = min(<Py_ssize_t>CHUNK, count - start)
        fill_tricube(x + start, robustness + start, size, centre, radius, weights, offsets, moments)
        total, sx = total + dot(weights, ones, size), sx + dot(moments, ones, size)
        sxx += dot(moments, offsets, size)
        sy, sxy = sy + dot(weights, y + start, size), sxy + dot(moments, y + start, size)
        start += size
    if not total > 0:
        return fallback
    sx, sy = sx / total, sy / total
    sxx, sxy = sxx / total - sx * sx, sxy / total - sx * sy
    return sy - sx * (sxy / sxx) if sxx > 0 and sqrt(sxx) > least_sd else sy


cdef int lowess_round(
    const double* x, const double* y, const double* robustness, const double* ones, Py_ssize_t n, Py_ssize_t k,
    double delta, double* fit, Py_ssize_t* work,
) except -1 nogil:
    cdef Py_ssize_t left = 0, stop, i = 0, last = -1, j
    cdef double share
    while last < n - 1:
        while left + k < n and x[i] - x[left] > x[left + k] - x[i]:
            left += 1
        stop = left + k
        while stop < n and x[stop] == x[i]:
            stop += 1
        count_work(work, stop - left)
        fit[i] = local_line(
            x + left, y + left, robustness + left, ones, stop - left, x[i], 0.001 * (x[n - 1] - x[0]), y[i]
        )
        for j in range(last + 1, i):
            share = (x[j] - x[last]) / (x[i] - x[last])
            fit[j] = share * fit[i] + (1 - share) * fit[last]
        last = i
        while last + 1 < n and x[last + 1] == x[i]:
            last += 1
            fit[last] = fit[i]
        i = last + 1
        while i + 1 < n and x[i + 1] <= x[last] + delta:
            i += 1
    return 0


def lowess_sorted(const double[::1] x, const double[::1] y, Py_ssize_t k, Py_ssize_t robust_rounds, double delta):
    """Robust local lines through the `k` nearest of the ascending `x`, interpolated within `delta`."""
    cdef Py_ssize_t n = x.shape[0], round, i, work = 0
    cdef double total
    if not 1 <= k <= n == y.shape[0]:
        raise ValueError("the points and the neighbourhood do not belong together")
    result = np.empty(n)
    cdef double[::1] fit = result, ones = np.ones(max(n, CHUNK))
    cdef double[:, ::1] rows = np.empty((3, n))
    cdef double* residuals = &rows[0, 0]
    cdef double* robustness = &rows[1, 0]
    with nogil:
        for round in range(robust_rounds + 1):
            lowess_round(&x[0], &y[0], robustness if round else &ones[0], &ones[0], n, k, delta, &fit[0], &work)
            total = 0
            for i in range(n):
                residuals[i] = y[i] - fit[i]
                total += fabs(residuals[i])
            if round == robust_rounds or fill_bisquare(residuals, n, &rows[2, 0], robustness) < 1e-7 * total / n:
                break
    return result


cdef void fill_normal(in_ptr x, Py_ssize_t count, double centre, double inverse_sd, out_ptr weights) noexcept nogil:
    """exp(-z^2 / 2) for |z| <= 4, as the 16th power of a Taylor polynomial about -1/4, so that the loop vectorises."""
    cdef Py_ssize_t i
    cdef int term, _
    cdef double z, power
    for i in range(count):
        z = (x[i] - centre) * inverse_sd
        z, power = 0.25 - z * z * (1.0 / 32), 1
        for term in range(12, 0, -1):
            power = 1 + power * (z * (1.0 / term))
        for _ in range(4):
            power *= power
        weights[i] = power  # the common factor exp(4) cancels in a mean


def normal_means(
    const double[::1] x, const double[::1] y, const double[::1] centres, const Py_ssize_t[::1] starts,
    const Py_ssize_t[::1] stops, double sd,
):
    """For each centre, the mean of y[start:stop] under a normal kernel; NaN where that is empty."""
    cdef double weights[CHUNK]
    cdef double total, weight
    cdef Py_ssize_t j, start, size, work = 0
    result = np.empty(centres.shape[0])
    cdef double[::1] mean = result, ones = np.ones(CHUNK)
    with nogil:
        for j in range(centres.shape[0]):
            start, total, weight = starts[j], 0, 0
            count_work(&work, stops[j] - start)
            while start < stops[j]:
                size = min(<Py_ssize_t>CHUNK, stops[j] - start)
                fill_normal(&x[start], size, centres[j], 1 / sd, weights)
                total, weight = total + dot(weights, &y[start], size), weight + dot(weights, &ones[0], size)
                start += size
            mean[j] = total / weight if weight > 0 else NAN
    return result


def box_means(const double[::1] y, const Py_ssize_t[::1] starts, const Py_ssize_t[::1] stops):
    """The mean of each y[start:stop], from a tree of sums: no value outside a window can blur its mean."""
    cdef Py_ssize_t n = y.shape[0], j, low, high
    cdef double total
    result = np.empty(starts.shape[0])
    cdef double[::1] mean = result, sums = np.empty(2 * n + 1)
    sums[n:2 * n] = y
    sums[0] = sums[2 * n] = 0
    with nogil:
        for j in range(n - 1, 0, -1):
            sums[j] = sums[2 * j] + sums[2 * j + 1]
        for j in range(starts.shape[0]):
            low, high, total = starts[j] + n, stops[j] + n, 0
            while low < high:
                total += sums[low * (low & 1)] + sums[(high - 1) * (high & 1)]
                low, high = (low + 1) >> 1, high >> 1
            mean[j] = total / (stops[j] - starts[j]) if stops[j] > starts[j] else NAN
    return result


def kernel_windows(const double[::1] x, const double[::1] centres, double reach):
    """For ascending x and centres, the start and the stop of the points within `reach` of each centre."""
    cdef Py_ssize_t j, start = 0, stop = 0
    result = np.empty((2, centres.shape[0]), dtype=np.intp)
    cdef Py_ssize_t[:, ::1] ends = result
    for j in range(centres.shape[0]):
        while start < x.shape[0] and x[start] < centres[j] - reach:
            start += 1
        while stop < x.shape[0] and x[stop] <= centres[j] + reach:
            stop += 1
        ends[0, j], ends[1, j] = start, stop
    return result
