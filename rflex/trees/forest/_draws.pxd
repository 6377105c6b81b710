# A forest's two sources of randomness behind one interface, and the tie-break that all its choices share.

from libc.stdint cimport int32_t, uint64_t

from rflex.base._stream cimport BLOCK_WORDS, RandomStream, Stream, draw_uniform, skip_words


cdef struct Draws:
    Stream* stream  # R's stream, or NULL for a stream of the forest's own
    uint64_t state  # of the latter


cdef struct Contest:
    double leader
    Py_ssize_t ties


cdef inline uint64_t scramble(uint64_t word) noexcept nogil:
    """The output function of SplitMix64 (Steele, Lea and Flood 2014)."""
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9ULL
    word = (word ^ (word >> 27)) * 0x94d049bb133111ebULL
    return word ^ (word >> 31)


cdef inline Draws own_draws(uint64_t seed, uint64_t index) noexcept nogil:
    cdef Draws draws
    draws.stream = NULL
    draws.state = scramble(scramble(seed) + index)
    return draws


cdef inline Draws r_draws(RandomStream stream) noexcept:
    cdef Draws draws
    draws.stream = &stream.state
    draws.state = 0
    return draws


cdef inline uint64_t own_word(Draws* draws) noexcept nogil:
    draws.state += 0x9e3779b97f4a7c15ULL
    return scramble(draws.state)


cdef inline double uniform(Draws* draws) noexcept nogil:
    if draws.stream != NULL:
        return draw_uniform(draws.stream)
    return <long long>(own_word(draws) >> 16) * (1.0 / 281474976710656.0)


cdef inline int32_t index_among(Draws* draws, Py_ssize_t n) noexcept nogil:
    return <int32_t>(uniform(draws) * n)


cdef inline void skip(Draws* draws, Py_ssize_t count) noexcept nogil:
    """Pass over draws that R makes although their values decide nothing."""
    if draws.stream == NULL:
        return
    if draws.stream.position + count <= BLOCK_WORDS:
        draws.stream.position += count
    else:
        skip_words(draws.stream, count)


cdef inline Contest new_contest(double leader) noexcept nogil:
    cdef Contest contest
    contest.leader = leader
    contest.ties = 1
    return contest


cdef inline bint takes_lead(Contest* contest, double score, Draws* draws) noexcept nogil:
    """R's tie-break. A new leader costs a draw, and the first tie with it wins with probability 1/3."""
    if score > contest.leader:
        contest.leader = score
        contest.ties = 2
        skip(draws, 1)
        return True
    if score == contest.leader:
        contest.ties += 1
        return uniform(draws) < 1.0 / contest.ties
    return False


cdef inline int32_t elect(const double* scores, Py_ssize_t n_classes, Draws* draws) noexcept nogil:
    """The class with the highest score."""
    cdef Contest contest = new_contest(0.0)
    cdef int32_t k, winner = 0
    for k in range(n_classes):
        if takes_lead(&contest, scores[k], draws):
            winner = k
    return winner


cdef inline void score_votes(
    const double* votes, double n_votes, const double* cutoff, Py_ssize_t n_classes, double* scores
) noexcept nogil:
    cdef Py_ssize_t k
    for k in range(n_classes):
        scores[k] = (votes[k] / n_votes) / cutoff[k]
