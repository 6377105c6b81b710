# vectors: avx2
"""exp, the logarithms and pow, with the bits that glibc 2.36 gives R on x86-64 Linux, on every platform.

exp, log, log2 and pow follow Arm's Optimized Routines, and log10 and log1p follow Sun's fdlibm, as glibc's do; LICENSE
has their notices. Each `fma` stands where that build fuses, so none may be added, moved or taken out. The platform is
asked only about zeros, infinities and other arguments whose results the C standard fixes.
"""

from libc cimport math
from libc.math cimport INFINITY, fabs, floor, fma, fmod
from libc.stdint cimport int64_t, uint64_t

from rflex.numerics._bits cimport bits_of, from_bits
from rflex.numerics._exponential cimport exp_entry, exp_excess, exp_index, exp_remainder, exp_scale


cdef extern from "elementary_tables.h" nogil:
    const double LOG_TABLE "rflex_log_table" [128][2]
    const double LOG2_TABLE "rflex_log2_table" [64][2]
    const double POW_TABLE "rflex_pow_table" [128][3]


cdef double extreme_exp(double x, uint64_t scale_bits, double excess) noexcept nogil:
    """For |x| from 512, where the scale may be beyond a double's range and the result subnormal."""
    cdef double scale, y, rest, raised
    if not fabs(x) < 1024:
        return 0 if x < 0 else x + INFINITY
    if x > 0:
        scale = from_bits(scale_bits - (1009ULL << 52))
        return fma(scale, excess, scale) * from_bits(2032ULL << 52)
    scale = from_bits(scale_bits + (1022ULL << 52))
    y = scale + scale * excess
    if y < 1:  # round once, at a subnormal's last place
        rest, raised = scale - y + scale * excess, 1 + y
        y = raised + (1 - raised + y + rest) - 1
    return y * from_bits(1ULL << 52)


cdef inline double exp_of_sum(double x, double tail) noexcept nogil:
    cdef double index = exp_index(x)
    cdef const uint64_t* entry = exp_entry(index)
    cdef double excess = exp_excess(exp_remainder(x, index) + tail, from_bits(entry[0]))
    cdef uint64_t scale = exp_scale(index, entry[1])
    return fma(from_bits(scale), excess, from_bits(scale)) if fabs(x) < 512 else extreme_exp(x, scale, excess)


cdef double exp(double x) noexcept nogil:
    return exp_of_sum(x, -0.0)  # the compiler drops an addition of -0


cdef struct Reduced:
    double k, z  # x = 2^k z
    uint64_t place  # of z in its range, in 52 bits


cdef inline Reduced reduced(double x, uint64_t least) noexcept nogil:
    """For a positive, finite x. z runs from the double whose bits are `least` to twice that."""
    cdef Reduced parts
    cdef uint64_t offset = bits_of(x) - least
    if bits_of(x) < 1ULL << 52:
        offset = bits_of(x * 4503599627370496.0) - (52ULL << 52) - least
    parts.place = offset & 0xfffffffffffffULL
    parts.k, parts.z = <int64_t>offset >> 52, from_bits(least + parts.place)
    return parts


cdef inline bint is_between(double x, double low, double high) noexcept nogil:
    """low <= x < high for positive limits, in one comparison."""
    return bits_of(x) - bits_of(low) < bits_of(high) - bits_of(low)


cdef inline double log_near_one(double r) noexcept nogil:
    cdef double square = r * r, cube = r * square
    cdef double p = fma(square, 0.09181994006195467, fma(r, -0.10000486757818193, 0.11110712032936046))
    p = fma(cube, -0.08328363062289341, p)
    p = fma(cube, p, fma(square, -0.12499997863982555, fma(r, 0.14285715076560868, -0.16666666669929706)))
    p = fma(cube, p, fma(square, 0.19999999999320328, fma(r, -0.24999999999998432, 0.3333333333333352)))
    cdef double top = fma(r, -134217728.0, fma(r, 134217728.0, r))
    cdef double high = fma(top * top, -0.5, r), low = fma(top * top, -0.5, r - high)
    return high + fma(p, cube, fma(-0.5 * (r - top), top + r, low))


cdef double log(double x) noexcept nogil:
    if is_between(x, 0.9375, 1.064697265625):
        return log_near_one(x - 1)
    if not is_between(x, from_bits(1), INFINITY):
        return math.log(x)
    cdef Reduced parts = reduced(x, 0x3fe6000000000000ULL)
    cdef const double* entry = LOG_TABLE[parts.place >> 45]
    cdef double r = fma(parts.z, entry[0], -1), square = r * r, w = fma(parts.k, 0.6931471805598903, entry[1])
    cdef double high = w + r, low = fma(parts.k, 5.497923018708371e-14, w - high + r)
    cdef double p = fma(r, -0.2499999999622955, 0.33333333331825593)
    p = fma(square, fma(r, -0.16667054827627667, 0.20000304511814496), p)
    return fma(r * square, p, fma(square, -0.5000000000000001, low)) + high


cdef inline double over_ln2(double r, double* rest) noexcept nogil:
    cdef double quotient = r * 1.4426950407214463
    rest[0] = fma(r, 1.6751713164886512e-10, fma(r, 1.4426950407214463, -quotient))
    return quotient


cdef inline double log2_near_one(double r) noexcept nogil:
    cdef double rest, first = over_ln2(r, &rest), square = r * r, fourth = square * square
    cdef double p = fma(r, 0.48089834696298744, -0.7213475204444817), high = fma(p, square, first)
    cdef double low = fma(p, square, first - high) + rest
    cdef double q = fma(r, 0.1603032746063156, -0.18033596705327856)
    q = fma(square, fma(r, 0.13046826811283835, -0.14483316576701266), q)
    p = fma(r, 0.2885390081805197, -0.360673760222145)
    p = fma(square, fma(r, 0.2060992861022954, -0.24044917405728863), p)
    return high + fma(fma(q, fourth, p), fourth, low)


cdef double log2(double x) noexcept nogil:
    if is_between(x, from_bits(0x3feea4af00000000ULL), from_bits(0x3ff0b55900000000ULL)):
        return log2_near_one(x - 1)
    if not is_between(x, from_bits(1), INFINITY):
        return math.log(x)
    cdef Reduced parts = reduced(x, 0x3fe6000000000000ULL)
    cdef const double* entry = LOG2_TABLE[parts.place >> 46]
    cdef double r = fma(parts.z, entry[0], -1), square = r * r, rest, first = over_ln2(r, &rest)
    cdef double w = parts.k + entry[1], high = w + first
    cdef double p = fma(r, 0.4808983469629985, -0.7213475204444882)
    p = fma(square, fma(r, 0.2885390073180969, -0.36067375954075914), p)
    p = fma(square * square, fma(r, 0.2061202382173603, -0.2404693555628422), p)
    return fma(square, p, w - high + first + rest) + high


cdef double log10(double x) noexcept nogil:
    if not is_between(x, from_bits(1), INFINITY):
        return math.log(x)
    cdef Reduced parts = reduced(x, bits_of(1))
    cdef double k = parts.k + (parts.k < 0), z = parts.z * (0.5 if parts.k < 0 else 1)
    return k * 3.69423907715893078616e-13 + 4.34294481903251816668e-01 * log(z) + k * 3.01029995663611771306e-01


cdef double log1p(double x) noexcept nogil:
    cdef double k = 0, f = x, lost = 0, u, half_square, p, s, z
    cdef double ln2 = 6.93147180369123816490e-01, ln2_rest = 1.90821492927058770002e-10
    cdef Reduced parts
    if not -1 < x < INFINITY:
        return math.log(1 + x)
    if fabs(x) < 2.0**-29:
        return fma(x * x, -0.5, x) if x else x
    if not from_bits(0xbfd2bec400000000ULL) < x < from_bits(0x3fda827a00000000ULL):
        u = 1 + x
        if x < 9007199254740992.0:
            lost = (1 - (u - x) if u >= 2 else x - (u - 1)) / u
        parts = reduced(u if x < 9007199254740992.0 else x, 0x3fe6a09e00000000ULL)
        k, f = parts.k, parts.z - 1
        lost = fma(k, ln2_rest, lost)
    half_square = 0.5 * f * f
    if k and -3 * 2.0**-21 <= f < 2.0**-20:
        return fma(k, ln2, -(half_square * fma(f, -0.66666666666666666, 1) - lost - f))
    s = f / (2 + f)
    z = s * s
    p = fma(z, 6.666666666666735130e-01, z * z * fma(z, 2.857142874366239149e-01, 3.999999999940941908e-01))
    p = fma(z * z * (z * z), fma(z, 1.818357216161805012e-01, 2.222219843214978396e-01), p)
    p = fma(z * z * (z * z) * (z * z), fma(z, 1.479819860511658591e-01, 1.531383769920937332e-01), p)
    p = s * (half_square + p)
    return fma(k, ln2, -(half_square - (p + lost) - f)) if k else f - (half_square - p)


cdef inline double positive_pow(double x, double y) noexcept nogil:
    """exp(y log(x)), with the logarithm in two doubles."""
    cdef Reduced parts = reduced(x, 0x3fe6955500000000ULL)
    cdef const double* entry = POW_TABLE[parts.place >> 45]
    cdef double r = fma(parts.z, entry[0], -1), w = fma(parts.k, 0.6931471805598903, entry[1]), linear = w + r
    cdef double half = -0.5 * r, square = r * half, high = linear + square
    cdef double low = fma(parts.k, 5.497923018708371e-14, entry[2]) + (w - linear + r)
    low = low + fma(half, r, -square) + (linear - high + square)
    cdef double p = fma(r, -0.6666666663487739, 0.7999999995323976)
    p = fma(square, fma(r, 1.0000415263675542, -1.142909628459501), p)
    low = fma(r * square, fma(square, p, fma(r, 0.5000000000000007, -0.6666666666666679)), low)
    cdef double logarithm = high + low, product = y * logarithm
    return exp_of_sum(product, fma(y, high - logarithm + low, fma(y, logarithm, -product)))


cdef double pow(double x, double y) noexcept nogil:
    cdef double sign = 1
    if not (is_between(x, from_bits(1), INFINITY) and fabs(y) < INFINITY):
        if not (-INFINITY < x < 0 and fabs(y) < INFINITY and y == floor(y)):
            return math.pow(x, y)
        x, sign = -x, -1 if fmod(y, 2) else 1
    return sign * positive_pow(x, y)


ADDRESSES = {
    "exp": <size_t>&exp, "log": <size_t>&log, "log2": <size_t>&log2, "log10": <size_t>&log10, "log1p": <size_t>&log1p,
    "pow": <size_t>&pow,
}
