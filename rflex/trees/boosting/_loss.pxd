from libc.stdint cimport int32_t, uint8_t, uint32_t
from libc.string cimport memset

from rflex.base._stream cimport BLOCK_WORDS, Stream, next_block, word_to_uniform

# Each row has a tag: the place of its leaf in the list of leaves, plus OUT_OF_BAG if it did not help to grow the tree.
cdef enum:
    OUT_OF_BAG = 128
    MOST_LEAVES = 99


cdef struct Sums:
    double total  # of weight times working response
    double weight
    Py_ssize_t count


cdef struct Leaf:
    int32_t* rows  # of the bag, ascending
    Py_ssize_t n_rows
    Sums sums  # as inherited from the scan that found the parent's split
    double value


cdef struct Scores:
    double train
    double valid
    double improvement


cdef class Loss:
    cdef object arrays
    cdef readonly object fit
    cdef readonly Py_ssize_t n_rows, n_train, n_classes
    cdef readonly bint is_weighted, has_offset, bags_groups
    cdef const double* y
    cdef const double* w
    cdef const double* offset
    cdef double* f
    cdef double* z
    cdef Scores scores

    cdef double* scratch(self, Py_ssize_t size) except NULL
    cdef Py_ssize_t draw_bag(self, Stream* stream, double fraction, uint8_t* tags, int32_t* rows) except -1 nogil
    cdef void set_working_response(self, Py_ssize_t k, const int32_t* rows, Py_ssize_t n) noexcept nogil
    cdef double leaf_value(self, const Leaf* leaf) except? -1 nogil
    cdef int fit_leaves(self, Leaf* leaves, int n_leaves, const uint8_t* tags, Py_ssize_t least) except -1 nogil
    cdef int advance(self, Py_ssize_t k, const uint8_t* tags, const double* steps, Stream* stream) except -1 nogil


cdef inline double quotient(double above, double below) noexcept nogil:
    return above / below if below != 0 else 0


cdef inline Py_ssize_t draw_rows(
    Stream* stream, Py_ssize_t n, Py_ssize_t size, uint8_t* tags, int32_t* rows
) noexcept nogil:
    """Selection sampling: a row is taken if u * (rows left) < (places left). Every row draws, as in R.

    Since u < 1, the bag always fills. `rows` has room for one more.
    """
    cdef uint32_t[BLOCK_WORDS] limits
    cdef Py_ssize_t i, count, start = 0
    cdef size_t free = size
    cdef int32_t left
    cdef const uint32_t* words
    cdef int32_t* end = rows + size
    while start < n:
        if stream.position >= BLOCK_WORDS:
            next_block(stream)
        count, words, left = min(n - start, BLOCK_WORDS - stream.position), stream.words + stream.position, n - start
        for i in range(count):
            limits[i] = <int32_t>(word_to_uniform(words[i]) * (left - <int32_t>i))
        for i in range(count):
            (end - free)[0] = start + i
            free -= limits[i] < free
        stream.position += count
        start += count
    memset(tags, OUT_OF_BAG, n)
    for i in range(size):
        tags[rows[i]] = 0
    return size
