# exp, the logistic function and softmax over arrays, with the bits of R's exp.

from libc.math cimport fabs, fma
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from rflex.numerics._bits cimport from_bits
from rflex.numerics._elementary cimport exp
from rflex.numerics._exponential cimport exp_entry, exp_excess, exp_index, exp_remainder, exp_scale
from rflex.numerics.portable cimport HAS_FMA, out_ptr


cdef enum:
    TILE = 32  # rows that are stored together, and pass through a unit side by side
    BATCH = 256


cdef inline void moderate_exp(out_ptr x, Py_ssize_t count) noexcept nogil:
    """For |x| <= 500 and count <= BATCH. The look-up has a loop of its own, so that the two around it vectorise."""
    cdef double[BATCH] indices
    cdef uint64_t[2 * BATCH] entries
    cdef double scale
    cdef Py_ssize_t i
    for i in range(count):
        indices[i] = exp_index(x[i])
    for i in range(count):
        memcpy(&entries[2 * i], exp_entry(indices[i]), 16)
    for i in range(count):
        scale = from_bits(exp_scale(indices[i], entries[2 * i + 1]))
        x[i] = fma(scale, exp_excess(exp_remainder(x[i], indices[i]), from_bits(entries[2 * i])), scale)


cdef inline void exp_batch(out_ptr x, Py_ssize_t count, bint is_moderate) noexcept nogil:
    cdef double[BATCH] arguments
    cdef Py_ssize_t i, extreme = 0
    if not HAS_FMA:
        for i in range(count):
            x[i] = exp(x[i])
        return
    for i in range(0 if is_moderate else count):
        arguments[i] = x[i]
        extreme += fabs(x[i]) > 500
    moderate_exp(x, count)
    for i in range(count if extreme else 0):
        if fabs(arguments[i]) > 500:
            x[i] = 0.0 if arguments[i] < -750 else exp(arguments[i])


cdef inline void logistic(out_ptr s, Py_ssize_t count) noexcept nogil:
    """nnet's version, which is exactly 0 below -15 and 1 above 15."""
    cdef double[BATCH] e
    cdef double value
    cdef Py_ssize_t i, batch
    while count > 0:
        batch = min(count, BATCH)
        for i in range(batch):
            e[i] = 0.0 if fabs(s[i]) > 15 else -s[i]
        exp_batch(e, batch, True)
        for i in range(batch):
            value = 1 / (1 + e[i])
            value = 0.0 if s[i] < -15 else value
            s[i] = 1.0 if s[i] > 15 else value
        s += batch
        count -= batch


cdef inline void softmax(out_ptr s, Py_ssize_t n_tiles, Py_ssize_t n_outputs) noexcept nogil:
    """Over the outputs of each row, stored as [tile][output][row]."""
    cdef double[TILE] across
    cdef Py_ssize_t tile, k, i, count = n_tiles * n_outputs * TILE
    cdef double* values
    for tile in range(n_tiles):
        values = s + tile * n_outputs * TILE
        memcpy(across, values, sizeof(across))
        for k in range(1, n_outputs):
            for i in range(TILE):
                across[i] = values[k * TILE + i] if values[k * TILE + i] > across[i] else across[i]
        for k in range(n_outputs):
            for i in range(TILE):
                values[k * TILE + i] -= across[i]
    for i in range((count + BATCH - 1) // BATCH):
        exp_batch(s + i * BATCH, min(count - i * BATCH, BATCH), False)
    for tile in range(n_tiles):
        values = s + tile * n_outputs * TILE
        memcpy(across, values, sizeof(across))
        for k in range(1, n_outputs):
            for i in range(TILE):
                across[i] += values[k * TILE + i]
        for k in range(n_outputs):
            for i in range(TILE):
                values[k * TILE + i] /= across[i]
