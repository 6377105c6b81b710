# exp, the logistic function and softmax over arrays, with the bits of the C library's exp, which R uses.

from libc.math cimport exp, fabs, fma
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from rflex.numerics.portable cimport HAS_FMA, in_ptr, out_ptr


cdef enum:
    TILE = 32  # rows that are stored together, and pass through a unit side by side
    BATCH = 256


cdef inline void exp_by_table(out_ptr x, Py_ssize_t count, in_ptr table) noexcept nogil:
    """The method of Arm's Optimized Routines, as glibc runs it with FMA, for |x| <= 500 and count <= BATCH.

    `table` has, for each j below 128, the relative error of 2^(j/128) as a double and then that double, less j << 45
    in its bits. The look-up has a loop of its own, so that the two around it vectorise.
    """
    cdef double[BATCH] shifted
    cdef double[2 * BATCH] entries
    cdef double k, r, square, z
    cdef uint64_t bits, power
    cdef Py_ssize_t i
    for i in range(count):
        shifted[i] = fma(x[i], 184.6649652337873, 6755399441055744.0)
    for i in range(count):
        memcpy(&bits, &shifted[i], 8)
        memcpy(&entries[2 * i], &table[2 * (bits & 127)], 16)
    for i in range(count):
        memcpy(&bits, &shifted[i], 8)
        k = entries[2 * i + 1]
        memcpy(&power, &k, 8)
        power += bits << 45
        k = shifted[i] - 6755399441055744.0
        r = fma(k, -1.2864023111638344e-14, fma(k, -0.005415212348111709, x[i]))
        square = r * r
        z = fma(square, fma(r, 0.16666666666665886, 0.49999999999996786), entries[2 * i] + r)
        z = fma(square * square, fma(r, 0.008333335853059549, 0.0416666808410674), z)
        memcpy(&k, &power, 8)
        x[i] = fma(k, z, k)


cdef inline void exp_batch(out_ptr x, Py_ssize_t count, in_ptr table, bint is_moderate) noexcept nogil:
    """The library does the work if there is no `table`, and for arguments beyond the table's range."""
    cdef double[BATCH] arguments
    cdef Py_ssize_t i, extreme = 0
    if not HAS_FMA or table == NULL:
        for i in range(count):
            x[i] = exp(x[i])
        return
    for i in range(0 if is_moderate else count):
        arguments[i] = x[i]
        extreme += fabs(x[i]) > 500
    exp_by_table(x, count, table)
    for i in range(count if extreme else 0):
        if fabs(arguments[i]) > 500:
            x[i] = 0.0 if arguments[i] < -750 else exp(arguments[i])


cdef inline void logistic(out_ptr s, Py_ssize_t count, in_ptr table) noexcept nogil:
    """nnet's version, which is exactly 0 below -15 and 1 above 15."""
    cdef double[BATCH] e
    cdef double value
    cdef Py_ssize_t i, batch
    while count > 0:
        batch = min(count, BATCH)
        for i in range(batch):
            e[i] = 0.0 if fabs(s[i]) > 15 else -s[i]
        exp_batch(e, batch, table, True)
        for i in range(batch):
            value = 1 / (1 + e[i])
            value = 0.0 if s[i] < -15 else value
            s[i] = 1.0 if s[i] > 15 else value
        s += batch
        count -= batch


cdef inline void softmax(out_ptr s, Py_ssize_t n_tiles, Py_ssize_t n_outputs, in_ptr table) noexcept nogil:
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
        exp_batch(s + i * BATCH, min(count - i * BATCH, BATCH), table, False)
    for tile in range(n_tiles):
        values = s + tile * n_outputs * TILE
        memcpy(across, values, sizeof(across))
        for k in range(1, n_outputs):
            for i in range(TILE):
                across[i] += values[k * TILE + i]
        for k in range(n_outputs):
            for i in range(TILE):
                values[k * TILE + i] /= across[i]
