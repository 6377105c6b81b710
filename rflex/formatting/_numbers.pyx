"""R's rounding of doubles, and the one format that a vector of them shares."""

from cpython.conversion cimport PyOS_double_to_string
from cpython.mem cimport PyMem_Free
from libc.math cimport ceil, fabs, floor, fmod, isfinite, log10, logb, rint
from libc.stdint cimport uint64_t
from libc.stdlib cimport atoi
from libc.string cimport memcpy, strchr

cdef enum:
    LARGEST_POWER = 308

cdef double[LARGEST_POWER + 1] POWERS_OF_TEN
cdef uint64_t MARKED_NAN_BITS = 0x7ff8000000004e61ULL
cdef double marked_nan
memcpy(&marked_nan, &MARKED_NAN_BITS, 8)
NOT_A_NUMBER = marked_nan


cdef void fill_powers() noexcept:
    # By repeated squaring, as R: beyond 1e22 these are not always the nearest doubles.
    cdef int exponent, rest
    cdef double power, square
    for exponent in range(LARGEST_POWER + 1):
        power, square, rest = 1, 10, exponent
        while rest:
            if rest & 1:
                power *= square
            square *= square
            rest >>= 1
        POWERS_OF_TEN[exponent] = power


fill_powers()


cpdef double round_one(double x, int decimals) noexcept nogil:
    """The nearer of the two neighbours with that many decimals, as measured in double; the even one in a tie."""
    cdef double size = fabs(x), power, extra = 1, scaled, lower, upper
    if not isfinite(x) or x == 0 or decimals + (logb(x) + 0.5) * 0.30102999566398120 > 15:
        return x
    if decimals < -LARGEST_POWER:
        return 0
    if decimals == 0:
        return rint(x)
    if decimals > LARGEST_POWER:
        extra, decimals = POWERS_OF_TEN[decimals - LARGEST_POWER], LARGEST_POWER
    power = POWERS_OF_TEN[decimals] if decimals > 0 else 1 / POWERS_OF_TEN[-decimals]
    scaled = size * power * extra
    lower, upper = floor(scaled) / power / extra, ceil(scaled) / power / extra
    if upper - size < size - lower or (upper - size == size - lower and fmod(floor(scaled), 2) == 1):
        lower = upper
    return lower if x > 0 else -lower


cpdef double signif_one(double x, int digits) noexcept nogil:
    cdef int shift
    cdef double extra = 1
    if not isfinite(x) or x == 0 or digits > 22:
        return x
    shift = max(digits, 1) - 1 - <int>floor(log10(fabs(x)))
    if shift > LARGEST_POWER:
        extra, shift = POWERS_OF_TEN[shift - LARGEST_POWER], LARGEST_POWER
    if shift > 0:
        return rint(x * POWERS_OF_TEN[shift] * extra) / POWERS_OF_TEN[shift] / extra
    return rint(x / POWERS_OF_TEN[-shift]) * POWERS_OF_TEN[-shift]


def round_in_place(double[::1] x, int digits, bint significant):
    cdef Py_ssize_t i
    with nogil:
        for i in range(x.shape[0]):
            x[i] = signif_one(x[i], digits) if significant else round_one(x[i], digits)


cdef struct Format:
    int width  # of the finite values
    int decimals
    bint scientific


cdef int measure(double size, int digits, int* exponent) except -1:
    """The digits that `size` has when rounded to `digits` and stripped of trailing zeros."""
    cdef char* text = PyOS_double_to_string(size, b"e", digits - 1, 0, NULL)
    cdef char* end = strchr(text, c"e")
    exponent[0] = atoi(end + 1)
    cdef int count = max(1, end - text - 1)
    while count > 1 and text[count] == c"0":
        count -= 1
    PyMem_Free(text)
    return count


cdef Format common_format(const double* x, Py_ssize_t n, int digits, int nsmall, int penalty) except *:
    cdef int count, exponent = 0, whole, most_digits = 0, decimals = 0, widest_whole = 0, scientific_width
    cdef bint negative = False, long_exponent = False
    cdef Py_ssize_t i
    for i in range(n):
        if not isfinite(x[i]):
            continue
        count = measure(fabs(x[i]), digits, &exponent)
        whole = max(1, exponent + 1)
        # A value that only its rounding carries to a power of ten is shorter in fixed notation.
        if 0 < exponent <= 22:
            whole -= fabs(x[i]) < POWERS_OF_TEN[exponent] - 0.5 / POWERS_OF_TEN[max(0, digits - exponent)]
        widest_whole = max(widest_whole, whole + (x[i] < 0))
        decimals = max(decimals, count - exponent - 1)
        most_digits = max(most_digits, count)
        negative |= x[i] < 0
        long_exponent |= exponent >= 100 or exponent <= -100
    if most_digits == 0:
        return Format(0, 0, False)
    scientific_width = negative + most_digits + (most_digits > 1) + 4 + long_exponent
    if widest_whole + decimals + (decimals > 0) > scientific_width + penalty:
        return Format(scientific_width, most_digits - 1, True)
    decimals = max(decimals, nsmall)
    return Format(widest_whole + decimals + (decimals > 0), decimals, False)


cdef str written(double x, Format form, str missing):
    cdef uint64_t bits
    if x != x:
        memcpy(&bits, &x, 8)
        return "NaN" if bits << 1 == MARKED_NAN_BITS << 1 else missing
    if not isfinite(x):
        return "Inf" if x > 0 else "-Inf"
    cdef char* text = PyOS_double_to_string(x if x else 0, c"e" if form.scientific else c"f", form.decimals, 0, NULL)
    try:
        return text.decode("ascii")
    finally:
        PyMem_Free(text)


cdef int check_digits(int digits) except -1:
    if not 1 <= digits <= 22:
        raise ValueError(f"digits must be from 1 to 22; got {digits}")
    return 0


def format_one(double x, int digits):
    check_digits(digits)
    return written(x, common_format(&x, 1, digits, 0, 0), "NA")


def format_together(const double[::1] x, int digits, int nsmall, int penalty, str missing):
    """The texts without padding, and the width of their field. Fixed notation may be `penalty` wider and still win."""
    check_digits(digits)
    if x.shape[0] == 0:
        return [], 0
    cdef Format form = common_format(&x[0], x.shape[0], digits, nsmall, penalty)
    cdef Py_ssize_t i
    return [written(x[i], form, missing) for i in range(x.shape[0])], form.width
