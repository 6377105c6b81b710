# vectors: avx2
"""Sums in extended precision and in row order, as R makes them on x86-64: the last bit can decide a later fit."""

from libc.math cimport NAN, copysign, fabs, isfinite, sqrt

import numpy as np

from rflex.numerics._extended cimport (
    Extended,
    binade,
    divided,
    exact_sum,
    narrowed,
    pair,
    plus,
    plus_double,
    rounded,
    rounder,
    squared,
)

cdef enum:
    BLOCK = 256

cdef enum Term:
    VALUE, KNOWN_VALUE, DEVIATION, SQUARED_DEVIATION, KNOWN_DOUBLE_SQUARE


cdef struct Strided:
    const char* start
    Py_ssize_t stride, count


cdef inline Strided strided(const double* start, Py_ssize_t stride, Py_ssize_t count) noexcept nogil:
    cdef Strided x
    x.start, x.stride, x.count = <const char*>start, stride, count
    return x


cdef inline Strided whole(const double[:] x) noexcept nogil:
    return strided(&x[0] if x.shape[0] else NULL, x.strides[0], x.shape[0])


cdef inline Extended add_one(Extended total, double high, double low) noexcept nogil:
    cdef Extended plain = exact_sum(total.high, high)
    if not isfinite(plain.high):
        return pair(plain.high, 0)
    if low == 0:
        return plain if total.low == 0 and plain.low == 0 else plus_double(total, high)
    return plus(total, pair(high, low))


cdef inline Extended add_block(
    Extended total, const double* highs, const double* lows, Py_ssize_t count, double* running
) noexcept nogil:
    """Add up to BLOCK terms in order. `lows` and `running`, for the totals so far, may be NULL.

    While the total stays between two powers of two its last place is fixed. What the high part loses is then added to a
    double with that last place, and the processor rounds as the x87 would.
    """
    cdef Py_ssize_t i = 0
    cdef double power, middle, reach, shift, high, low, moved, lost, term
    while i < count:
        power = binade(total.high)
        middle, reach, shift = copysign(1.5 * power, total.high), 0.499999999999 * power, rounder(power)
        if count - i > 4 and fabs(total.high - middle) < reach:
            high, low = total.high, total.low + shift
            while i < count:
                moved = high + highs[i]
                term = lost = highs[i] - (moved - high)
                if not fabs(moved - middle) < reach:
                    break
                if lows != NULL:
                    term = lost + lows[i]
                    if term - lost != lows[i]:
                        break
                high, low = moved, low + term
                if running != NULL:
                    running[i] = high + (low - shift)
                i += 1
            total = exact_sum(high, low - shift)
        if i < count:
            total = add_one(total, highs[i], 0 if lows == NULL else lows[i])
            if running != NULL:
                running[i] = narrowed(total)
            i += 1
    return total


cdef Extended add_up(Strided x, Term term, Extended centre, Py_ssize_t* known, double* running) noexcept nogil:
    """The sum of a term of each value. `known` gets the number of terms, less those skipped as missing."""
    cdef double[BLOCK] highs, lows
    cdef Extended total = pair(0, 0), opposite = pair(-centre.high, -centre.low), part
    cdef Py_ssize_t first = 0, i, count, missing = 0
    while first < x.count:
        count = min(x.count - first, BLOCK)
        for i in range(count):
            highs[i] = (<const double*>(x.start + (first + i) * x.stride))[0]
        if term == KNOWN_DOUBLE_SQUARE:
            for i in range(count):
                highs[i] = (highs[i] - centre.high) * (highs[i] - centre.high)
        if term == KNOWN_VALUE or term == KNOWN_DOUBLE_SQUARE:
            for i in range(count):
                missing += highs[i] != highs[i]
                highs[i] = highs[i] if highs[i] == highs[i] else 0
        elif term == DEVIATION:
            for i in range(count):
                part = plus_double(opposite, highs[i])
                highs[i], lows[i] = part.high, part.low
        elif term == SQUARED_DEVIATION:
            for i in range(count):
                part = exact_sum(highs[i], opposite.high)
                part = squared(rounded(part.high, part.low))
                highs[i], lows[i] = part.high, part.low
        if term == DEVIATION or term == SQUARED_DEVIATION:
            total = add_block(total, highs, lows, count, NULL)
        elif running == NULL:
            total = add_block(total, highs, NULL, count, NULL)
        else:
            total = add_block(total, highs, NULL, count, running + first)
        first += count
    known[0] = x.count - missing
    return total


cdef inline double quotient(Extended total, Py_ssize_t count) noexcept nogil:
    return narrowed(divided(total, count)) if isfinite(total.high) else total.high


cdef double refined_mean(Strided x) noexcept nogil:
    cdef Py_ssize_t n
    cdef Extended first = add_up(x, VALUE, pair(0, 0), &n, NULL)
    if not isfinite(first.high):
        return first.high
    first = divided(first, n)
    return narrowed(plus(first, divided(add_up(x, DEVIATION, first, &n, NULL), n)))


def mean(const double[:] x):
    return refined_mean(whole(x))


def variance(const double[:] x):
    cdef Py_ssize_t n
    cdef Extended squares = add_up(whole(x), SQUARED_DEVIATION, pair(refined_mean(whole(x)), 0), &n, NULL)
    return quotient(squares, n - 1) if n > 1 else NAN


def total(const double[:] x):
    cdef Py_ssize_t n
    return narrowed(add_up(whole(x), VALUE, pair(0, 0), &n, NULL))


def running_total(const double[:] x):
    result = np.empty(x.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t n
    if x.shape[0]:
        add_up(whole(x), VALUE, pair(0, 0), &n, &out[0])
    return result


def run_totals(const double[:] x, const Py_ssize_t[::1] starts):
    """The total of each run of values. `starts` rises, and the last run goes to the end."""
    result = np.empty(starts.shape[0])
    cdef double[::1] out = result
    cdef Py_ssize_t j, n
    for j in range(starts.shape[0]):
        n = (starts[j + 1] if j + 1 < starts.shape[0] else x.shape[0]) - starts[j]
        if not (n > 0 and 0 <= starts[j] <= x.shape[0] - n):
            raise ValueError("the runs must start at rising positions among the values")
        out[j] = narrowed(add_up(strided(&x[starts[j]], x.strides[0], n), VALUE, pair(0, 0), &n, NULL))
    return result


def sorted_quantiles(const double[:] x, const double[:] probs):
    """R's `quantile` of type 7 of ascending values."""
    result = np.empty(probs.shape[0])
    cdef double[::1] out = result
    cdef double place, share, lower, upper
    cdef Py_ssize_t j, below
    for j in range(probs.shape[0]):
        if not 0 <= probs[j] <= 1:
            raise ValueError(f"the probabilities of quantiles must lie between 0 and 1; got {probs[j]}")
        if not x.shape[0]:
            out[j] = NAN
            continue
        place = 1 + (x.shape[0] - 1) * probs[j]
        below = <Py_ssize_t>place
        share = place - below
        lower, upper = x[below - 1], x[below - (share == 0)]
        out[j] = lower if lower == upper else (1 - share) * lower + share * upper
    return result


cdef inline Strided column(const double[:, :] x, Py_ssize_t j) noexcept nogil:
    return strided(&x[0, j] if x.shape[0] else NULL, x.strides[0], x.shape[0])


def column_totals(const double[:, :] x, bint average, bint skip_missing):
    result = np.empty(x.shape[1])
    cdef double[::1] out = result
    cdef Extended total
    cdef Py_ssize_t j, n
    with nogil:
        for j in range(x.shape[1]):
            total = add_up(column(x, j), KNOWN_VALUE if skip_missing else VALUE, pair(0, 0), &n, NULL)
            out[j] = quotient(total, n) if average else narrowed(total)
    return result


def column_spreads(const double[:, :] x, const double[::1] centres):
    """Each column's root mean square about its centre, over one less than its known values. Squares are doubles."""
    if centres.shape[0] != x.shape[1]:
        raise ValueError("there must be one centre for each column")
    result = np.empty(x.shape[1])
    cdef double[::1] out = result
    cdef double squares
    cdef Py_ssize_t j, n
    with nogil:
        for j in range(x.shape[1]):
            squares = narrowed(add_up(column(x, j), KNOWN_DOUBLE_SQUARE, pair(centres[j], 0), &n, NULL))
            out[j] = sqrt(squares / max(1, n - 1))
    return result
