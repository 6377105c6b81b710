# vectors: avx2 avx512
"""The rows of a logistic regression in one loop each, with the bits of the family's own functions.

numpy's `exp` is the fastest there is, so the caller passes exp(eta), whose memory takes a result.
"""

from rflex.families.links import EPS, LOGIT_LIMIT

from libc.math cimport fabs

from rflex.numerics.portable cimport in_ptr, out_ptr

cdef double SMALLEST = EPS, LIMIT = LOGIT_LIMIT


cdef void fill_means(Py_ssize_t n, in_ptr eta, out_ptr odds, double smallest, double limit) noexcept nogil:
    cdef Py_ssize_t i
    cdef double own, largest = 1 / smallest
    for i in range(n):
        own = odds[i]
        own = largest if eta[i] > limit else own
        own = smallest if eta[i] < -limit else own
        odds[i] = own / (1 + own)


def means(const double[::1] eta, double[::1] odds):
    """Turn the odds into mu."""
    if odds.shape[0] != eta.shape[0]:
        raise ValueError("each row must have its odds")
    with nogil:
        fill_means(eta.shape[0], &eta[0], &odds[0], SMALLEST, LIMIT)


cdef void fill_step(
    Py_ssize_t n, in_ptr eta, in_ptr mu, in_ptr y, in_ptr prior, in_ptr linear, out_ptr odds, out_ptr working,
    double smallest, double limit
) noexcept nogil:
    cdef Py_ssize_t i
    cdef double slope
    for i in range(n):
        slope = odds[i] / ((1 + odds[i]) * (1 + odds[i]))
        slope = smallest if fabs(eta[i]) > limit else slope
        odds[i] = prior[i] * slope * slope / (mu[i] * (1 - mu[i]))
        working[i] = linear[i] + (y[i] - mu[i]) / slope


def step(
    const double[::1] eta, const double[::1] mu, const double[::1] y, const double[::1] prior,
    const double[::1] linear, double[::1] odds, double[::1] working
):
    """Turn the odds into the working weights, and fill in the working response. `linear` is eta less the offset."""
    cdef Py_ssize_t n = eta.shape[0]
    if not n == mu.shape[0] == y.shape[0] == prior.shape[0] == linear.shape[0] == odds.shape[0] == working.shape[0]:
        raise ValueError("the vectors must have the same number of rows")
    with nogil:
        fill_step(n, &eta[0], &mu[0], &y[0], &prior[0], &linear[0], &odds[0], &working[0], SMALLEST, LIMIT)
