"""R's non-uniform generators. Each takes the words of the stream in R's order, so that later draws agree too."""

from libc.math cimport INFINITY, NAN, copysign, expm1, fabs, floor, isfinite, sqrt
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memcpy

from rflex.base._stream cimport (
    RandomStream,
    Stream,
    draw_normal,
    draw_normal_probability,
    draw_uniform,
    draw_word,
    fill_normals,
    normal_quantile,
    word_to_uniform,
)
from rflex.numerics._elementary cimport exp, log, pow
from rflex.numerics._extended cimport Extended, narrowed, pair, plus_double
from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport popcount

cdef double LN2 = 0.6931471805599453
cdef double INVERSE_ROOT_TWO_PI = 0.3989422804014327
cdef double[34] LN2_MULTIPLES  # as running sums, which round otherwise than products
cdef double[20] LN2_SERIES  # the partial sums of exp(ln 2) - 1


cdef void fill_tables() noexcept:
    cdef int k
    cdef double term = 1
    cdef Extended total = pair(0, 0)
    for k in range(1, 34):
        LN2_MULTIPLES[k] = LN2_MULTIPLES[k - 1] + LN2
    for k in range(1, 20):
        term = term * LN2 / k
        total = plus_double(total, term)
        LN2_SERIES[k] = narrowed(total)
    LN2_SERIES[19] = 1


fill_tables()


cdef inline double polynomial(const double* coefficients, int count, double x) noexcept nogil:
    """Lowest power first."""
    cdef double value = coefficients[count - 1]
    cdef int k
    for k in range(count - 2, -1, -1):
        value = value * x + coefficients[k]
    return value


cdef inline double exponential(Stream* stream) noexcept nogil:
    """Algorithm SA of Ahrens and Dieter (1972)."""
    cdef uint32_t word = draw_word(stream), below = word - 1 if word else 0
    cdef int k, doublings
    # The doublings that take the uniform above 1 are counted from its bits, since a loop would be mispredicted.
    below |= below >> 1
    below |= below >> 2
    below |= below >> 4
    below |= below >> 8
    doublings = 33 - popcount(below | (below >> 16))
    cdef double u = word_to_uniform(word) * <double>(1LL << doublings) - 1, least
    if u <= LN2:
        return LN2_MULTIPLES[doublings - 1] + u
    least, k = draw_uniform(stream), 1
    while u > LN2_SERIES[k]:
        least = min(least, draw_uniform(stream))
        k += 1
    return LN2_MULTIPLES[doublings - 1] + least * LN2


cdef double[7] GAMMA_A = [0.3333333, -0.250003, 0.2000062, -0.1662921, 0.1423657, -0.1367177, 0.1233795]
cdef double[7] GAMMA_B = [0.04166669, 0.02083148, 0.00801191, 0.00144121, -0.00007388, 0.00024511, 0.0002424]


cdef inline double gamma_quotient(double t, double s, double q0) noexcept nogil:
    cdef double v = t / (s + s)
    if fabs(v) <= 0.25:
        return q0 + 0.5 * t * t * polynomial(GAMMA_A, 7, v) * v
    return q0 - s * t + 0.25 * t * t + 2 * s * s * log(1 + v)


cdef double small_gamma(Stream* stream, double shape) noexcept nogil:
    """Algorithm GS of Ahrens and Dieter (1974), for shapes below 1."""
    cdef double b = 1 + 0.36787944117144233 * shape, p, x
    while True:
        p = b * draw_uniform(stream)
        x = exp(log(p) / shape) if p < 1 else -log((b - p) / shape)
        if exponential(stream) >= (x if p < 1 else (1 - shape) * log(x)):
            return x


cdef double gamma_root(Stream* stream, double shape) noexcept nogil:
    """The root of a gamma variate by algorithm GD of Ahrens and Dieter (1982), for shapes from 1."""
    cdef double s = sqrt(shape - 0.5), p = draw_normal_probability(stream), q0, q, b, sigma, c, e
    cdef double u = draw_uniform(stream), t = normal_quantile(p)
    # R draws u only for a negative t. Any other t passes the test, so u is put back, which needs no branch.
    stream.position -= p >= 0.5
    if (5.656854 - 12 * s) * u <= t * t * t:
        return s + 0.5 * t
    q0 = polynomial(GAMMA_B, 7, 1 / shape) / shape
    if s + 0.5 * t > 0 and log(1 - u) <= gamma_quotient(t, s, q0):
        return s + 0.5 * t
    if shape <= 3.686:
        b, sigma, c = 0.463 + s + 0.178 * (shape - 0.5), 1.235, 0.195 / s - 0.079 + 0.16 * s
    elif shape <= 13.022:
        b, sigma, c = 1.654 + 0.0076 * (shape - 0.5), 1.68 / s + 0.275, 0.062 / s + 0.024
    else:
        b, sigma, c = 1.77, 0.75, 0.1515 / s
    while True:
        e = exponential(stream)
        u = 2 * draw_uniform(stream) - 1
        t = b + copysign(sigma * e, u)
        if t >= -0.71874483771719:
            q = gamma_quotient(t, s, q0)
            if q > 0 and c * fabs(u) <= expm1(q) * exp(e - 0.5 * t * t):
                return s + 0.5 * t


cdef double gamma(Stream* stream, double shape, double scale) noexcept nogil:
    cdef double root
    if shape != shape or scale != scale:
        return NAN
    if shape <= 0 or scale <= 0:
        return 0 if shape == 0 or scale == 0 else NAN
    if not (isfinite(shape) and isfinite(scale)):
        return INFINITY
    if shape < 1:
        return scale * small_gamma(stream, shape)
    root = gamma_root(stream, shape)
    return scale * (root * root)


cdef double[8] POISSON_A = [-0.5, 0.3333333, -0.2500068, 0.2000118, -0.1661269, 0.1421878, -0.1384794, 0.125006]
cdef double[10] FACTORIALS = [1, 1, 2, 6, 24, 120, 720, 5040, 40320, 362880]


cdef double poisson_excess(double k, double mean, double s, double share) noexcept nogil:
    """P(k) less `share` times the corrected normal density at k."""
    cdef double b1 = 1 / (24 * mean), b2 = 0.3 * b1 * b1, c3 = b1 * b2 / 7, x = (k + 0.5 - mean) / s, v, d, exponent
    cdef double[4] c = [1 - b1 + 3 * b2 - 15 * c3, b1 - 6 * b2 + 45 * c3, b2 - 15 * c3, c3]
    cdef double normal = exp(-0.5 * x * x) * polynomial(c, 4, x * x) * INVERSE_ROOT_TWO_PI / s
    if k < 10:
        return exp(-mean) * pow(mean, k) / FACTORIALS[<int>k] - share * normal
    v, d = (mean - k) / k, 1 / (12 * k)
    exponent = k * v * v * polynomial(POISSON_A, 8, v) if fabs(v) <= 0.25 else k * log(1 + v) - (mean - k)
    return exp(exponent - (d - 4.8 * d * d * d)) * INVERSE_ROOT_TWO_PI / sqrt(k) - share * normal


cdef double large_poisson(Stream* stream, double mean) noexcept nogil:
    """Algorithm PD of Ahrens and Dieter (1982), for means from 10."""
    cdef double s = sqrt(mean), k = floor(mean + s * draw_normal(stream)), u, e, t
    if k >= 0:
        if k >= floor(mean - 1.1484):
            return k
        u = draw_uniform(stream)
        if 6 * mean * mean * u >= (mean - k) * (mean - k) * (mean - k) or poisson_excess(k, mean, s, 1 - u) >= 0:
            return k
    while True:
        e = exponential(stream)
        u = 2 * draw_uniform(stream) - 1
        t = 1.8 + copysign(e, u)
        if t > -0.6744:
            k = floor(mean + s * t)
            if 0.1069 / mean * fabs(u) <= poisson_excess(k, mean, s, 1) * exp(e):
                return k


cdef enum:
    POISSON_TERMS = 36
    BINOMIAL_TERMS = 112


cdef struct Memo:
    # The probabilities worked out so far for the last parameters, which are often the same for every draw.
    double first, second
    int count
    double term
    double table[BINOMIAL_TERMS]


cdef double poisson(Stream* stream, double mean, Memo* memo) noexcept nogil:
    cdef double u
    cdef int k, passed
    if not 0 < mean < INFINITY:
        return 0 if mean == 0 else NAN
    if mean >= 10:
        return large_poisson(stream, mean)
    if mean != memo.first:
        memo.first, memo.count, memo.term = mean, 1, exp(-mean)
        memo.table[0] = memo.term
    while True:
        u = draw_uniform(stream)
        while u > memo.table[memo.count - 1] and memo.count < POISSON_TERMS:
            memo.term *= mean / memo.count
            memo.table[memo.count] = memo.table[memo.count - 1] + memo.term
            memo.count += 1
        passed = 0
        for k in range(memo.count):
            passed += u > memo.table[k]
        if passed < POISSON_TERMS:
            return passed


cdef inline double stirling_correction(double x) noexcept nogil:
    cdef double square = x * x
    return (13860 - (462 - (132 - (99 - 140 / square) / square) / square) / square) / x / 166320


cdef bint under_binomial(double height, double y, double n, double p, double mode) noexcept nogil:
    """Whether `height` is at most P(y) / P(mode)."""
    cdef double q = 1 - p, variance = n * p * q, k = fabs(y - mode), ratio = 1, odds = p / q, i, slack, normal
    if k <= 20 or k >= variance / 2 - 1:
        i = min(y, mode) + 1
        while i <= max(y, mode):
            ratio *= odds * (n + 1) / i - odds
            i += 1
        return height <= (ratio if y > mode else 1 / ratio)
    slack = k / variance * ((k * (k / 3 + 0.625) + 1.0 / 6) / variance + 0.5)
    normal, height = -k * k / (2 * variance), log(height)
    if fabs(height - normal) > slack:
        return height < normal
    return height <= (
        (mode + 0.5) * log((mode + 1) / (y + 1))
        + (n - mode + 0.5) * log((n + 1 - mode) / (n - y + 1))
        + (y - mode) * log((n - y + 1) * p / ((y + 1) * q))
        + stirling_correction(mode + 1) + stirling_correction(n + 1 - mode)
        + stirling_correction(y + 1) + stirling_correction(n - y + 1)
    )


cdef double large_binomial(Stream* stream, double n, double p) noexcept nogil:
    """Algorithm BTPE of Kachitvichyanukul and Schmeiser (1988), for n p from 30."""
    cdef double q = 1 - p, peak = n * p + p, mode = <long long>peak, middle = mode + 0.5
    cdef double p1 = <long long>(2.195 * sqrt(n * p * q) - 4.6 * q) + 0.5, left = middle - p1, right = middle + p1
    cdef double c = 0.134 + 20.5 / (15.3 + mode)
    cdef double a = (peak - left) / (peak - left * p), b = (right - peak) / (right * q)
    cdef double left_rate = a * (1 + 0.5 * a), right_rate = b * (1 + 0.5 * b)
    cdef double p2 = p1 * (1 + c + c), p3 = p2 + c / left_rate, p4 = p3 + c / right_rate, u, v, x, y
    while True:
        u = p4 * draw_uniform(stream)
        v = draw_uniform(stream)
        if u <= p1:
            return <long long>(middle - p1 * v + u)
        if u <= p2:
            x = left + (u - p1) / c
            v = v * c + 1 - fabs(middle - x) / p1
            if not 0 < v <= 1:
                continue
        elif u <= p3:
            x, v = left + log(v) / left_rate, v * (u - p2) * left_rate
        else:
            x, v = right - log(v) / right_rate, v * (u - p3) * right_rate
        y = <long long>x
        if 0 <= y <= n and under_binomial(v, y, n, p, mode):
            return y


cdef double small_binomial(Stream* stream, double n, double p, Memo* memo) noexcept nogil:
    cdef double u, odds
    cdef int k, passed
    if n != memo.first or p != memo.second:
        memo.first, memo.second, memo.count = n, p, 1
        memo.table[0] = 1 - p if n == 1 else pow(1 - p, n)
    while True:
        u = draw_uniform(stream)
        if n == 1:
            return 0.5 + copysign(0.5, u - memo.table[0])
        # Once the remainder is negative it stays so: counting needs no branch to mispredict.
        passed = 0
        for k in range(memo.count):
            u -= memo.table[k]
            passed += u >= 0
        if passed < memo.count:
            return passed
        odds = p / (1 - p)
        for k in range(memo.count, BINOMIAL_TERMS):
            memo.table[k] = memo.table[k - 1] * (odds * (n + 1) / k - odds)
            memo.count += 1
            if u < memo.table[k]:
                return k
            u -= memo.table[k]


cdef inline double binomial(Stream* stream, double n, double probability, Memo* memo) noexcept nogil:
    cdef double p = min(probability, 1 - probability), count
    if not (0 <= n < 2147483647 and n == <int>n and 0 <= probability <= 1):
        return NAN
    if n == 0 or p == 0:
        return n * probability
    count = small_binomial(stream, n, p, memo) if n * p < 30 else large_binomial(stream, n, p)
    return n - count if probability > 0.5 else count


cdef double chi_squared(Stream* stream, double df, double ncp, Memo* memo) noexcept nogil:
    """With a non-centrality, a Poisson mixture."""
    cdef double extra
    if not (0 <= df < INFINITY and 0 <= ncp < INFINITY):
        return NAN
    extra = gamma(stream, poisson(stream, 0.5 * ncp, memo), 2) if ncp else 0
    return extra + gamma(stream, df / 2, 2)


cdef double student(Stream* stream, double df) noexcept nogil:
    if not df > 0:
        return NAN
    cdef double normal = draw_normal(stream)
    return normal / sqrt(gamma(stream, df / 2, 2) / df) if isfinite(df) else normal


cpdef enum Distribution:
    UNIFORM, NORMAL, EXPONENTIAL, GAMMA, CHI_SQUARED, STUDENT, POISSON, BINOMIAL, NEGATIVE_BINOMIAL


cdef inline double draw(Stream* stream, Distribution kind, double a, double b, Memo* memo) noexcept nogil:
    if kind == UNIFORM:
        if not (isfinite(a) and isfinite(b) and a <= b):
            return NAN
        return a if a == b else a + (b - a) * draw_uniform(stream)
    if kind == NORMAL:
        if a != a or not 0 <= b < INFINITY:
            return NAN
        return a if b == 0 or not isfinite(a) else a + b * draw_normal(stream)
    if kind == EXPONENTIAL:
        return a * exponential(stream) if 0 < a < INFINITY else 0 if a == 0 else NAN
    if kind == GAMMA:
        return gamma(stream, a, b)
    if kind == CHI_SQUARED:
        return chi_squared(stream, a, b, memo)
    if kind == STUDENT:
        return student(stream, a)
    if kind == NEGATIVE_BINOMIAL:
        return poisson(stream, gamma(stream, a, b / a), memo)
    return poisson(stream, a, memo) if kind == POISSON else binomial(stream, a, b, memo)


cdef const double* parameter(values, double* single, Py_ssize_t* count) except NULL:
    """A pointer to the values, valid while the caller holds them. `single` gets the first, or NaN if there is none."""
    cdef const double[::1] view
    count[0] = 1
    if type(values) is float:
        single[0] = values
        return single
    view = values
    single[0], count[0] = view[0] if view.shape[0] else NAN, max(1, view.shape[0])
    return &view[0] if view.shape[0] else single


def to_integers(double[::1] values):
    """Overwrite whole numbers with their int64 form, and return True; unless one is NaN or too large."""
    cdef Py_ssize_t i
    cdef int64_t whole
    for i in range(values.shape[0]):
        if not values[i] < 9e18:
            return False
    for i in range(values.shape[0]):
        whole = <int64_t>values[i]
        memcpy(&values[i], &whole, 8)
    return True


def fill(RandomStream source not None, Distribution kind, double[::1] out, first_values, second_values):
    """Draw with recycled parameters, each a float or an array. Returns how many draws are NaN, for invalid ones."""
    cdef Stream* stream = &source.state
    cdef Py_ssize_t i, j = 0, k = 0, invalid = 0, done = 0, n = out.shape[0], n_first, n_second
    cdef Memo memo
    cdef double a, b
    cdef const double* first = parameter(first_values, &a, &n_first)
    cdef const double* second = parameter(second_values, &b, &n_second)
    memo.first = NAN
    with nogil:
        if n and n_first == 1 == n_second and isfinite(a) and isfinite(b):
            if kind == UNIFORM and a < b:
                for i in range(n):
                    out[i] = a + (b - a) * draw_uniform(stream)
                n = 0
            elif kind == NORMAL and b > 0:
                fill_normals(stream, &out[0], n, a, b)
                n = 0
        for i in range(n):
            out[i] = draw(stream, kind, first[j], second[k], &memo)
            invalid += out[i] != out[i]
            j = j + 1 if j + 1 < n_first else 0
            k = k + 1 if k + 1 < n_second else 0
            count_work(&done, 8)
    return invalid
