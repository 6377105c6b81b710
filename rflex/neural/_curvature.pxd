# The inverse Hessian B of the variable metric method, with R's rounding in every entry and every sum.
#
# Only the lower triangle is kept, in panels of PANEL rows that each reach to the end of their block on the diagonal.
# Vectors are padded with zeros to whole panels.

from libc.string cimport memset

from rflex.numerics.portable cimport LANES, broadcast, lanes


cdef enum:
    PANEL = 8


cdef struct Update:
    # B gains (kappa s s' - u s' - s u') / divisor.
    const double* s
    const double* u
    double kappa, divisor


cdef inline Py_ssize_t panel_start(Py_ssize_t first_row) noexcept nogil:
    return first_row * (first_row + PANEL) // 2


cdef inline void set_identity(double* matrix, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, first
    memset(matrix, 0, panel_start(size) * sizeof(double))
    for i in range(size):
        first = i - i % PANEL
        matrix[panel_start(first) + (i - first) * (first + PANEL) + i] = 1


cdef inline void update_panel(double* panel, Py_ssize_t first, const Update* update) noexcept nogil:
    cdef Py_ssize_t i, j, width = first + PANEL
    cdef const lanes* s = <const lanes*>update.s
    cdef const lanes* u = <const lanes*>update.u
    cdef double s_i, u_i, scaled
    cdef lanes divisor = broadcast(update.divisor)
    cdef lanes* row
    for i in range(PANEL):
        row, s_i, u_i = <lanes*>(panel + i * width), update.s[first + i], update.u[first + i]
        scaled = update.kappa * s_i
        for j in range((first + i) // LANES + 1):
            row[j] += (scaled * s[j] - u_i * s[j] - s_i * u[j]) / divisor
    # The formula is not symmetric in rounding, so the upper entries are copies.
    for i in range(1, PANEL):
        for j in range(i):
            panel[j * width + first + i] = panel[i * width + first + j]


cdef inline void multiply_panel(const double* panel, Py_ssize_t first, const double* x, double* out) noexcept nogil:
    """Start this panel's entries of B x from the columns to its left, and add its columns to all entries so far."""
    cdef Py_ssize_t i, j, width = first + PANEL
    cdef double[PANEL] sums, own
    cdef lanes total
    for i in range(PANEL):
        sums[i], own[i] = 0, x[first + i]
    for j in range(first):
        for i in range(PANEL):
            sums[i] += panel[i * width + j] * x[j]
    for i in range(PANEL):
        out[first + i] = sums[i]
    for j in range(width // LANES):
        total = (<lanes*>out)[j]
        for i in range(PANEL):
            total += (<const lanes*>(panel + i * width))[j] * own[i]
        (<lanes*>out)[j] = total


cdef inline void multiply(
    double* matrix, Py_ssize_t size, const Update* update, const double* x, double* out
) noexcept nogil:
    """B x, after the update if there is one: doing both to a panel at once saves a pass through memory."""
    cdef Py_ssize_t k
    for k in range(size // PANEL):
        if update != NULL:
            update_panel(matrix + panel_start(k * PANEL), k * PANEL, update)
        multiply_panel(matrix + panel_start(k * PANEL), k * PANEL, x, out)
