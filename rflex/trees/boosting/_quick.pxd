# exp and log without calls or branches, so that loops over them vectorise. They are good to a few units in the last
# place, which serves the error curves; whatever shapes a tree uses numerics/_elementary.

from libc.stdint cimport uint64_t

from rflex.numerics._bits cimport bits_of, from_bits


cdef inline double quick_exp(double x) noexcept nogil:
    """2^k times the (6, 6) Pade approximant at x - k ln 2. It overflows from 709.4, and stops falling at -708."""
    x = min(max(x, -708.0), 710.0)
    cdef double shifted = x * 1.4426950408889634 + 6755399441055744.0  # k is now in the last bits
    cdef double k = shifted - 6755399441055744.0
    cdef double r = (x - k * 6.93147180369123816490e-01) - k * 1.90821492927058770002e-10
    cdef double square = r * r
    cdef double even = ((square + 840) * square + 75600) * square + 665280
    cdef double odd = ((42 * square + 10080) * square + 332640) * r
    return (even + odd) / (even - odd) * from_bits((bits_of(shifted) + 1023) << 52)


cdef inline double quick_log(double x) noexcept nogil:
    """For a positive, normal x = 2^k m with m near 1: k ln 2 + 2 atanh((m - 1) / (m + 1))."""
    cdef uint64_t exponent = (bits_of(x) + 0x00095f6200000000ULL) >> 52
    cdef double m = from_bits(bits_of(x) - ((exponent - 1023) << 52))
    cdef double k = from_bits(exponent | 0x4330000000000000ULL) - (4503599627370496.0 + 1023)
    cdef double s = (m - 1) / (m + 1)
    cdef double t = s * s
    cdef double u = t * t
    cdef double even = (((u * (1.0 / 17) + 1.0 / 13) * u + 1.0 / 9) * u + 1.0 / 5) * u + 1
    cdef double odd = (((u * (1.0 / 19) + 1.0 / 15) * u + 1.0 / 11) * u + 1.0 / 7) * u + 1.0 / 3
    return k * 0.6931471805599453 + 2 * s * (even + t * odd)
