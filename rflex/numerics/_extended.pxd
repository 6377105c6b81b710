# The x87's extended precision, in which R sums on x86-64: every result is rounded to 64 significant bits, ties to even.
# A number is a pair of doubles, so its range is a double's. Nothing here branches, so loops over it vectorise.

from libc.math cimport fma
from libc.stdint cimport uint64_t

from rflex.numerics._bits cimport bits_of, from_bits


cdef struct Extended:
    double high, low  # |low| is at most half a unit in the last place of high


cdef inline Extended pair(double high, double low) noexcept nogil:
    cdef Extended result
    result.high, result.low = high, low
    return result


cdef inline double narrowed(Extended x) noexcept nogil:
    return x.high + x.low


cdef inline double binade(double x) noexcept nogil:
    """The greatest power of two that is at most |x|."""
    return from_bits(bits_of(x) & 0x7ff0000000000000ULL)


cdef inline double rounder(double power) noexcept nogil:
    """A double whose last place is that of the extended numbers from `power` up to twice that."""
    return power * (1.5 / 2048)


cdef inline Extended exact_sum(double a, double b) noexcept nogil:
    """Knuth's TwoSum."""
    cdef double total = a + b, from_b = total - a
    return pair(total, (a - (total - from_b)) + (b - from_b))


cdef inline double sticky_sum(double a, double b) noexcept nogil:
    """a + b, with its last bit set if it is inexact, so that a later rounding is not misled (Boldo and Melquiond)."""
    cdef Extended total = exact_sum(a, b)
    cdef uint64_t bits = bits_of(total.high)
    cdef double odd = from_bits((bits - ((bits ^ bits_of(total.low)) >> 63)) | 1)
    return odd if total.low != 0 else total.high


cdef inline Extended rounded(double head, double tail) noexcept nogil:
    """head + tail, where tail is a few units in head's last place, and exact or sticky."""
    cdef double high = head + tail, low = tail - (high - head)
    # Just inside a power of two the places are finer.
    cdef double shift = rounder(binade(high * 0.9999999999999999 if (low < 0) != (high < 0) else high))
    return pair(high, (low + shift) - shift)


cdef inline Extended rounded_parts(double head, double a, double b, double c) noexcept nogil:
    cdef Extended last = exact_sum(b, c), first = exact_sum(a, last.high)
    return rounded(head, sticky_sum(first.high, sticky_sum(first.low, last.low)))


cdef inline Extended plus(Extended a, Extended b) noexcept nogil:
    cdef Extended total = exact_sum(a.high, b.high)
    return rounded_parts(total.high, total.low, a.low, b.low)


cdef inline Extended plus_double(Extended a, double b) noexcept nogil:
    cdef Extended total = exact_sum(a.high, b)
    return rounded(total.high, sticky_sum(total.low, a.low))


cdef inline Extended squared(Extended x) noexcept nogil:
    """Dekker's product. `top` and `rest` have 26 bits and x.low has 11, so each of the three parts is exact."""
    cdef double spread = x.high * 134217729.0, top = spread - (spread - x.high), rest = x.high - top
    cdef double head = x.high * x.high, first = top * top - head + 2 * top * rest + 2 * top * x.low
    return rounded_parts(head, first, rest * rest, (2 * rest + x.low) * x.low)


cdef inline Extended divided(Extended x, double count) noexcept nogil:
    """For a count below 2^39 the remainder is exact, and its quotient too far from a tie to be rounded onto one."""
    cdef double head = x.high / count
    return rounded(head, (fma(-head, count, x.high) + x.low) / count)
