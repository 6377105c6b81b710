"""R's Mersenne Twister: its seeding, and the Python object that owns a stream."""

from libc.math cimport fabs, sqrt
from libc.stdint cimport int64_t, uint32_t

import numpy as np

from rflex.numerics._elementary cimport log


cdef void seed_stream(Stream* stream, uint32_t seed) noexcept nogil:
    """R's `set.seed`; the sample kind is left as it is."""
    cdef Py_ssize_t i
    for i in range(-51, BLOCK_WORDS):
        seed = 69069U * seed + 1U
        if i >= 0:
            stream.key[i] = seed
    stream.position = BLOCK_WORDS


cdef void skip_words(Stream* stream, int64_t count) noexcept nogil:
    """Move on as `count` uniforms would."""
    count += stream.position
    if count > BLOCK_WORDS:
        while count > BLOCK_WORDS:
            twist_block(stream)
            count -= BLOCK_WORDS
        temper_block(stream)
    stream.position = count


# Wichura (1988), algorithm AS 241: numerator and denominator for each of three ranges, highest power first.
cdef double[16] CENTRE = [
    2.5090809287301226727e+3, 3.3430575583588128105e+4, 6.7265770927008700853e+4, 4.5921953931549871457e+4,
    1.3731693765509461125e+4, 1.9715909503065514427e+3, 1.3314166789178437745e+2, 3.3871328727963666080e+0,
    5.2264952788528545610e+3, 2.8729085735721942674e+4, 3.9307895800092710610e+4, 2.1213794301586595867e+4,
    5.3941960214247511077e+3, 6.8718700749205790830e+2, 4.2313330701600911252e+1, 1.0,
]
cdef double[16] NEAR_TAIL = [
    7.7454501427834140764e-4, 2.2723844989269184583e-2, 2.4178072517745061177e-1, 1.2704582524523683826e+0,
    3.6478483247632046050e+0, 5.7694972214606914055e+0, 4.6303378461565452959e+0, 1.4234371107496835773e+0,
    1.0507500716444168432e-9, 5.4759380849953449460e-4, 1.5198666563616457197e-2, 1.4810397642748007459e-1,
    6.8976733498510000455e-1, 1.6763848301838038494e+0, 2.0531916266377588219e+0, 1.0,
]
cdef double[16] FAR_TAIL = [
    2.0103343992922881327e-7, 2.7115555687434875782e-5, 1.2426609473880784386e-3, 2.6532189526576123093e-2,
    2.9656057182850489123e-1, 1.7848265399172913358e+0, 5.4637849111641143699e+0, 6.6579046435011037772e+0,
    2.0442631033899397856e-15, 1.4215117583164458887e-7, 1.8463183175100546818e-5, 7.8686913114561329059e-4,
    1.4875361290850614853e-2, 1.3692988092273580531e-1, 5.9983220655588793769e-1, 1.0,
]


cdef inline double septic(const double* c, double r) noexcept nogil:
    return ((((((c[0] * r + c[1]) * r + c[2]) * r + c[3]) * r + c[4]) * r + c[5]) * r + c[6]) * r + c[7]


cdef inline double central_quantile(double q) noexcept nogil:
    cdef double r = 0.180625 - q * q
    return septic(CENTRE, r) * q / septic(&CENTRE[8], r)


cdef double normal_quantile(double p) noexcept nogil:
    """The standard normal quantile of 0 < p < 1."""
    cdef double q = p - 0.5, r
    cdef const double* tail
    if fabs(q) <= 0.425:
        return central_quantile(q)
    r = sqrt(-log(p if q <= 0 else 1 - p))
    tail = &NEAR_TAIL[0] if r <= 5 else &FAR_TAIL[0]
    r -= 1.6 if r <= 5 else 5.0
    r = septic(tail, r) / septic(tail + 8, r)
    return -r if q < 0 else r


cdef void fill_normals(Stream* stream, double* out, Py_ssize_t count, double mean, double sd) noexcept nogil:
    """R's `rnorm`. The central formula runs over a whole batch, which vectorises, and the tails are then redone."""
    cdef double[256] p, z
    cdef int[256] tails
    cdef int i, batch, n_tails
    while count > 0:
        batch, n_tails = min(count, 256), 0
        for i in range(batch):
            p[i] = draw_normal_probability(stream)
            tails[n_tails] = i
            n_tails += fabs(p[i] - 0.5) > 0.425
        for i in range(batch):
            z[i] = central_quantile(p[i] - 0.5)
        for i in range(n_tails):
            z[tails[i]] = normal_quantile(p[tails[i]])
        for i in range(batch):
            out[i] = mean + sd * z[i]
        out += batch
        count -= batch


cdef class RandomStream:
    """A stream of its own, as after R's `set.seed(seed)`. It has no lock: one thread draws from it at a time."""

    def __init__(self, seed=0, bint rounding=False):
        self.seed(seed)
        self.state.rounding = rounding

    def seed(self, seed):
        seed_stream(&self.state, <uint32_t>(int(seed) % 4294967296))

    @property
    def rounding(self):
        """Whether indices are drawn under `sample.kind = "Rounding"`."""
        return self.state.rounding

    @rounding.setter
    def rounding(self, bint value):
        self.state.rounding = value

    def copy(self):
        cdef RandomStream twin = RandomStream.__new__(RandomStream)
        twin.state = self.state
        return twin

    def assign(self, RandomStream other not None):
        """Go on from where `other` is."""
        self.state = other.state

    def skip(self, int64_t count):
        """Move on as `count` uniforms would."""
        if count < 0:
            raise ValueError("a stream cannot move backwards")
        with nogil:
            skip_words(&self.state, count)

    def uniforms(self, Py_ssize_t count):
        """R's `runif(count)`."""
        result = np.empty(count)
        cdef double[::1] out = result
        cdef Py_ssize_t i
        with nogil:
            for i in range(count):
                out[i] = draw_uniform(&self.state)
        return result

    def __reduce__(self):
        return RandomStream, (0, self.state.rounding), (self.state.key, self.state.position)

    def __setstate__(self, saved):
        key, position = saved
        if not 0 <= position <= BLOCK_WORDS:
            raise ValueError("the saved position is outside the stream's block")
        self.state.key = key
        self.state.position = position
        temper_block(&self.state)
