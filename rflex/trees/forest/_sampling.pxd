# Draws the rows of one tree.

from libc.stdint cimport int32_t
from libc.string cimport memcpy

from rflex.trees.forest._draws cimport Draws, index_among, uniform


cdef struct Sampler:
    # An unstratified sample has one stratum.
    Py_ssize_t n_strata
    const int32_t* rows  # stratum by stratum
    const int32_t* populations
    const int32_t* sizes
    const double* weights  # by row, or NULL
    bint replace
    int32_t* pool  # scratch for all rows
    double* sums  # scratch for four times as many, if there are weights


cdef inline void draw_weighted(
    const Sampler* sampler, const int32_t* rows, Py_ssize_t n, Py_ssize_t size, Draws* draws, int32_t* sample
) noexcept nogil:
    """Each draw finds the first row whose cumulative weight exceeds it, in a binary tree of partial sums."""
    cdef double* sums = sampler.sums
    cdef Py_ssize_t width = 1, i, at
    cdef double target
    cdef bint goes_right
    while width < n:
        width *= 2
    for i in range(width):
        sums[width + i] = sampler.weights[rows[i]] if i < n else 0
    for at in range(width - 1, 0, -1):
        sums[at] = sums[2 * at] + sums[2 * at + 1]
    for i in range(size):
        target = uniform(draws) * sums[1]
        at = 1
        while at < width:
            goes_right = (target >= sums[2 * at]) & (sums[2 * at + 1] > 0)
            target -= goes_right * sums[2 * at]
            at = 2 * at + goes_right
        sample[i] = rows[at - width]
        if not sampler.replace:
            sums[at] = 0
            while at > 1:
                at //= 2
                sums[at] = sums[2 * at] + sums[2 * at + 1]


cdef inline void draw_sample(const Sampler* sampler, Draws* draws, int32_t* sample) noexcept nogil:
    cdef const int32_t* rows = sampler.rows
    cdef int32_t* pool = sampler.pool
    cdef Py_ssize_t stratum, i, n, size, hole
    for stratum in range(sampler.n_strata):
        n, size = sampler.populations[stratum], sampler.sizes[stratum]
        if sampler.weights != NULL:
            draw_weighted(sampler, rows, n, size, draws, sample)
        elif sampler.replace:
            for i in range(size):
                sample[i] = rows[index_among(draws, n)]
        else:
            memcpy(pool, rows, n * sizeof(int32_t))
            for i in range(size):
                hole = index_among(draws, n - i)
                sample[i] = pool[hole]
                pool[hole] = pool[n - i - 1]
        rows += n
        sample += size
