# R's random stream. Kernels take a `Stream*`, which is `&stream.state` of a RandomStream, and draw without the GIL.
# Assigning the struct copies the stream.

from libc.stdint cimport int64_t, uint32_t, uint64_t


cdef enum:
    BLOCK_WORDS = 624
    TWIST_OFFSET = 397


cdef struct Stream:
    uint32_t key[BLOCK_WORDS]
    uint32_t words[BLOCK_WORDS]  # the key, tempered: the next draw is words[position]
    Py_ssize_t position
    bint rounding  # sample.kind = "Rounding"


cdef class RandomStream:
    cdef Stream state


cdef void seed_stream(Stream* stream, uint32_t seed) noexcept nogil
cdef void skip_words(Stream* stream, int64_t count) noexcept nogil
cdef double normal_quantile(double p) noexcept nogil
cdef void fill_normals(Stream* stream, double* out, Py_ssize_t count, double mean, double sd) noexcept nogil


cdef inline uint32_t _twist(uint32_t word, uint32_t following, uint32_t distant) noexcept nogil:
    cdef uint32_t joined = (word & 0x80000000U) | (following & 0x7fffffffU)
    return distant ^ (joined >> 1) ^ ((0U - (following & 1U)) & 0x9908b0dfU)


cdef inline void temper_block(Stream* stream) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint32_t word
    for i in range(BLOCK_WORDS):
        word = stream.key[i]
        word ^= word >> 11
        word ^= (word << 7) & 0x9d2c5680U
        word ^= (word << 15) & 0xefc60000U
        stream.words[i] = word ^ (word >> 18)


cdef inline void twist_block(Stream* stream) noexcept nogil:
    # MT19937 (Matsumoto and Nishimura 1998), in two loops without wrap-around so that both vectorise.
    cdef Py_ssize_t i
    cdef uint32_t* key = stream.key
    for i in range(BLOCK_WORDS - TWIST_OFFSET):
        key[i] = _twist(key[i], key[i + 1], key[i + TWIST_OFFSET])
    for i in range(BLOCK_WORDS - TWIST_OFFSET, BLOCK_WORDS - 1):
        key[i] = _twist(key[i], key[i + 1], key[i + TWIST_OFFSET - BLOCK_WORDS])
    key[BLOCK_WORDS - 1] = _twist(key[BLOCK_WORDS - 1], key[0], key[TWIST_OFFSET - 1])


cdef inline void next_block(Stream* stream) noexcept nogil:
    twist_block(stream)
    temper_block(stream)
    stream.position = 0


cdef inline uint32_t draw_word(Stream* stream) noexcept nogil:
    if stream.position >= BLOCK_WORDS:
        next_block(stream)
    stream.position += 1
    return stream.words[stream.position - 1]


cdef inline double word_to_uniform(uint32_t word) noexcept nogil:
    return word * 2.3283064365386963e-10 if word else 0.5 / 4294967295.0


cdef inline double draw_uniform(Stream* stream) noexcept nogil:
    """R's `unif_rand()`: one word, strictly between 0 and 1."""
    return word_to_uniform(draw_word(stream))


cdef inline uint64_t index_mask(int64_t n) noexcept nogil:
    """2^ceil(log2 n) - 1."""
    cdef uint64_t mask = n - 1
    mask |= mask >> 1
    mask |= mask >> 2
    mask |= mask >> 4
    mask |= mask >> 8
    mask |= mask >> 16
    return mask | (mask >> 32)


cdef inline uint64_t draw_bits(Stream* stream, uint64_t mask) noexcept nogil:
    """One attempt of the "Rejection" kind: the top halves of as many words as R takes for `mask`."""
    cdef uint64_t bits = draw_word(stream) >> 16, rest = mask >> 15
    while rest:
        bits = (bits << 16) | (draw_word(stream) >> 16)
        rest >>= 16
    return bits & mask


cdef inline int64_t draw_index(Stream* stream, int64_t n) noexcept nogil:
    """An index from 0 to n - 1, for n >= 1, as R's `sample` draws it under the stream's sample kind."""
    cdef uint64_t mask, bits
    if stream.rounding:
        return <int64_t>(n * draw_uniform(stream))
    mask = index_mask(n)
    while True:
        bits = draw_bits(stream, mask)
        if bits < <uint64_t>n:
            return <int64_t>bits


cdef inline double draw_normal_probability(Stream* stream) noexcept nogil:
    cdef double coarse = <int>(134217728.0 * draw_uniform(stream))
    return (coarse + draw_uniform(stream)) / 134217728.0


cdef inline double draw_normal(Stream* stream) noexcept nogil:
    """R's `norm_rand()`: inversion of a probability made from two words."""
    return normal_quantile(draw_normal_probability(stream))
