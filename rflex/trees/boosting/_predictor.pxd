from libc.stdint cimport int8_t, int32_t, uint8_t, uint16_t

from rflex.trees.boosting._loss cimport Sums


cdef enum:
    MOST_BINS = 1024  # and levels of a factor


cdef struct Predictor:
    const double* x  # of all rows
    const int32_t* order  # a number: the training rows in its order, missing last; a factor: each row's level
    const uint16_t* bins  # of each training row; a missing value has n_bins
    const int32_t* edges  # where each bin starts in the order, and at n_bins where the missing values do
    const int32_t* is_mixed  # whether a bin has more than one value
    Py_ssize_t first_cell
    int n_bins
    int n_levels  # 0 for a number; a factor's missing value has this level
    int monotone


cdef struct Split:
    double gain
    Py_ssize_t variable
    double cut
    int8_t* directions  # for each level of a factor: -1 for left, 1 for right
    Sums[3] children  # left, right and missing


cdef struct Bag:
    # The rows of the tree that is growing.
    uint8_t* tags
    const double* wz  # weight times working response
    const double* w
    bint is_weighted
    Py_ssize_t n_train
    Py_ssize_t least  # rows on each side of a cut
    int32_t* spare  # room for the training rows and one more
