# Sends the rows of a leaf to its children. Every row has a tag, so none ever walks a tree.

from libc.stdint cimport int8_t, int32_t, uint8_t, uint16_t
from libc.string cimport memcpy

from rflex.trees.boosting._loss cimport OUT_OF_BAG, Leaf
from rflex.trees.boosting._predictor cimport MOST_BINS, Predictor


cdef inline void route_by_number(
    const Predictor* predictor, double cut, uint8_t* tags, Py_ssize_t n_train, Py_ssize_t n_rows, uint8_t own,
    uint8_t right,
) noexcept nogil:
    """The left child keeps the leaf's `own` tag, and the missing child's follows `right`."""
    cdef const uint16_t* bins = predictor.bins
    cdef const double* x = predictor.x
    cdef uint8_t shift = right - own, moved, place
    cdef uint16_t missing = predictor.n_bins, low = 0, high = missing, middle
    cdef Py_ssize_t i, row
    while low < high:  # the first bin that does not lie wholly below the cut
        middle = (low + high) // 2
        if x[predictor.order[predictor.edges[middle + 1] - 1]] < cut:
            low = middle + 1
        else:
            high = middle
    for i in range(n_train):
        moved, place = shift + (bins[i] == missing), tags[i] & (OUT_OF_BAG - 1)
        tags[i] += moved if (place == own) & (bins[i] >= low) else 0
    for i in range(predictor.edges[low], predictor.edges[predictor.n_bins]):
        row = predictor.order[i]
        if not x[row] < cut:
            break
        tags[row] -= shift * ((tags[row] & (OUT_OF_BAG - 1)) == right)
    for i in range(n_train, n_rows):
        moved, place = shift + (x[i] != x[i]), tags[i] & (OUT_OF_BAG - 1)
        tags[i] += moved if (place == own) & (not x[i] < cut) else 0


cdef inline void route_by_level(
    const Predictor* predictor, const int8_t* directions, uint8_t* tags, Py_ssize_t n_rows, uint8_t own, uint8_t right
) noexcept nogil:
    cdef uint8_t[MOST_BINS + 1] shifts
    cdef const int32_t* levels = predictor.order
    cdef Py_ssize_t i
    for i in range(predictor.n_levels):
        shifts[i] = 0 if directions[i] < 0 else right - own
    shifts[predictor.n_levels] = right + 1 - own
    for i in range(n_rows):
        tags[i] += shifts[levels[i]] * ((tags[i] & (OUT_OF_BAG - 1)) == own)


cdef inline void divide_rows(Leaf* kept, Leaf* other, const uint8_t* tags, uint8_t tag, int32_t* spare) noexcept nogil:
    """Move the rows that lack the `tag` from one leaf's list to another's, keeping the order of both."""
    cdef Py_ssize_t i, n_kept = 0, n = kept.n_rows
    cdef int32_t* rows = kept.rows
    cdef int32_t row
    for i in range(n):
        row = rows[i]
        rows[n_kept] = spare[i - n_kept] = row
        n_kept += tags[row] == tag
    kept.n_rows, other.rows, other.n_rows = n_kept, rows + n_kept, n - n_kept
    memcpy(other.rows, spare, other.n_rows * sizeof(int32_t))
