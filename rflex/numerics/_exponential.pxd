# The steps of exp(x) = 2^(k/128) exp(r), apart, so that loops over each can be vectorised. See _elementary_code.pyx.

from libc.math cimport fma
from libc.stdint cimport uint64_t

from rflex.numerics._bits cimport bits_of


cdef extern from "elementary_tables.h" nogil:
    const uint64_t EXP_TABLE "rflex_exp_table" [128][2]


cdef inline double exp_index(double x) noexcept nogil:
    """1.5 * 2^52 + k, which has k in its last bits."""
    return fma(x, 184.6649652337873, 6755399441055744.0)


cdef inline const uint64_t* exp_entry(double index) noexcept nogil:
    return EXP_TABLE[bits_of(index) & 127]


cdef inline uint64_t exp_scale(double index, uint64_t entry) noexcept nogil:
    """The bits of 2^(k/128), from the second half of the entry."""
    return entry + (bits_of(index) << 45)


cdef inline double exp_remainder(double x, double index) noexcept nogil:
    cdef double k = index - 6755399441055744.0
    return fma(k, -1.2864023111638346e-14, fma(k, -0.005415212348111709, x))


cdef inline double exp_excess(double r, double error) noexcept nogil:
    """exp(r) - 1, plus the first half of the entry."""
    cdef double square = r * r
    cdef double low = fma(square, fma(r, 0.16666666666665886, 0.49999999999996786), error + r)
    return fma(square * square, fma(r, 0.008333335853059549, 0.0416666808410674), low)
