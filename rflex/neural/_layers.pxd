# The passes through a network. The fit is chaotic, so every sum keeps R's order: a vector runs across rows or across
# weights, and never along a sum.

from rflex.neural._activations cimport TILE, logistic, softmax
from rflex.numerics.portable cimport LANES, broadcast, lanes


cdef enum Loss:
    LINEAR, LOGISTIC, ENTROPY, SOFTMAX, CENSORED


cdef struct Shape:
    Py_ssize_t n_inputs, n_hidden, n_outputs
    Py_ssize_t n_skipping  # the inputs that also feed the outputs: all or none
    Loss loss


# Counts as the sizes of types, so that each shape of block is compiled apart and its sums stay in registers.
cdef struct One:
    char[1] size
cdef struct Two:
    char[2] size
cdef struct Three:
    char[3] size
cdef struct Four:
    char[4] size

ctypedef fused Units:
    One
    Two
    Three
    Four

ctypedef fused Vectors:
    One
    Two
    Three


cdef inline Py_ssize_t first_weight(const Shape* shape, Py_ssize_t output) noexcept nogil:
    """Where an output's weights start: its bias, then those from the hidden units, then those from the inputs."""
    return shape.n_hidden * (1 + shape.n_inputs) + output * (1 + shape.n_hidden + shape.n_skipping)


cdef inline void unit_input(
    double* out, const double* weights, const double* first, Py_ssize_t n_first, const double* second,
    Py_ssize_t n_second
) noexcept nogil:
    """The bias, plus the weighted sources of one layer and then of another, for a tile of rows."""
    cdef lanes[4] sums
    cdef Py_ssize_t part, i, v
    for part in range(TILE // (4 * LANES)):
        for v in range(4):
            sums[v] = broadcast(weights[0])
        for i in range(n_first):
            for v in range(4):
                sums[v] += (<const lanes*>(first + i * TILE))[4 * part + v] * weights[1 + i]
        for i in range(n_second):
            for v in range(4):
                sums[v] += (<const lanes*>(second + i * TILE))[4 * part + v] * weights[1 + n_first + i]
        for v in range(4):
            (<lanes*>out)[4 * part + v] = sums[v]


cdef inline void forward(
    const Shape* shape, const double* weights, const double* inputs, double* hidden, double* outputs,
    Py_ssize_t n_tiles
) noexcept nogil:
    """The three layers are stored as [tile][unit][row]."""
    cdef Py_ssize_t tile, j, p = shape.n_inputs, h = shape.n_hidden, q = shape.n_outputs
    for tile in range(n_tiles):
        for j in range(h):
            unit_input(hidden + (tile * h + j) * TILE, weights + j * (1 + p), inputs + tile * p * TILE, p, NULL, 0)
    logistic(hidden, n_tiles * h * TILE)
    for tile in range(n_tiles):
        for j in range(q):
            unit_input(
                outputs + (tile * q + j) * TILE, weights + first_weight(shape, j), hidden + tile * h * TILE, h,
                inputs + tile * p * TILE, shape.n_skipping
            )
    if shape.loss == LOGISTIC or shape.loss == ENTROPY:
        logistic(outputs, n_tiles * q * TILE)
    elif shape.loss != LINEAR:
        softmax(outputs, n_tiles, q)


cdef inline void output_signals(const Shape* shape, const double* y, const double* t, double* out) noexcept nogil:
    """The derivative of each row's loss by each output's input, for one tile."""
    cdef Py_ssize_t i, k, count = shape.n_outputs * TILE
    cdef double[TILE] across
    cdef double share
    if shape.loss == LINEAR:
        for i in range(count):
            out[i] = 2 * (y[i] - t[i])
    elif shape.loss == LOGISTIC:
        for i in range(count):
            out[i] = (2 * (y[i] - t[i])) * (y[i] * (1 - y[i]))
    elif shape.loss == ENTROPY:
        for i in range(count):
            out[i] = y[i] - t[i]
    elif shape.loss == SOFTMAX:
        for i in range(TILE):
            across[i] = 0
        for k in range(shape.n_outputs):
            for i in range(TILE):
                across[i] += t[k * TILE + i]
        for k in range(shape.n_outputs):
            for i in range(TILE):
                out[k * TILE + i] = across[i] * y[k * TILE + i] - t[k * TILE + i]
    else:
        possible_share(shape, y, t, across)
        for k in range(shape.n_outputs):
            for i in range(TILE):
                share = y[k * TILE + i] / across[i]
                out[k * TILE + i] = y[k * TILE + i] - (share if t[k * TILE + i] == 1 else 0.0)


cdef inline void possible_share(const Shape* shape, const double* y, const double* t, double* out) noexcept nogil:
    """For censored responses, the probability of all the classes that each row may be in."""
    cdef Py_ssize_t i, k
    cdef double value
    for i in range(TILE):
        out[i] = 0
    for k in range(shape.n_outputs):
        for i in range(TILE):
            value = y[k * TILE + i]
            out[i] += value if t[k * TILE + i] == 1 else 0.0


cdef inline void hidden_signal(
    const Shape* shape, const double* weights, Py_ssize_t unit, const double* values, const double* signals,
    const double* case_weights, double* out
) noexcept nogil:
    """One hidden unit's signal times the case weights. R adds the outputs from last to first."""
    cdef lanes total, value
    cdef Py_ssize_t v, k, last = shape.n_outputs - 1
    for v in range(TILE // LANES):
        total = (<const lanes*>(signals + last * TILE))[v] * weights[first_weight(shape, last) + 1 + unit]
        for k in range(last - 1, -1, -1):
            total += (<const lanes*>(signals + k * TILE))[v] * weights[first_weight(shape, k) + 1 + unit]
        value = (<const lanes*>values)[v]
        (<lanes*>out)[v] = (<const lanes*>case_weights)[v] * (total * (value * (1.0 - value)))


cdef inline void add_block(
    lanes* sums, const double* signals, const lanes* sources, Py_ssize_t width, Py_ssize_t n_rows, Units* units,
    Vectors* vectors
) noexcept nogil:
    cdef lanes[4][3] block
    cdef Py_ssize_t row
    cdef int j, v, n_units = sizeof(units.size), n_vectors = sizeof(vectors.size)
    for j in range(n_units):
        for v in range(n_vectors):
            block[j][v] = sums[j * width + v]
    for row in range(n_rows):
        for j in range(n_units):
            for v in range(n_vectors):
                block[j][v] += signals[j * TILE + row] * sources[row * width + v]
    for j in range(n_units):
        for v in range(n_vectors):
            sums[j * width + v] = block[j][v]


cdef inline void add_units(
    lanes* sums, const double* signals, const lanes* sources, Py_ssize_t width, Py_ssize_t n_rows, Units* units
) noexcept nogil:
    cdef Py_ssize_t v = 0
    while width - v == 3 or width - v > 4:
        add_block(sums + v, signals, sources + v, width, n_rows, units, <Three*>NULL)
        v += 3
    while width - v >= 2:
        add_block(sums + v, signals, sources + v, width, n_rows, units, <Two*>NULL)
        v += 2
    if v < width:
        add_block(sums + v, signals, sources + v, width, n_rows, units, <One*>NULL)


cdef inline void add_products(
    double* sums, const double* signals, Py_ssize_t n_units, const double* sources, Py_ssize_t stride, Py_ssize_t n_rows
) noexcept nogil:
    """sums[unit][j] += signals[unit][row] * sources[row][j], row after row. `stride` is a multiple of LANES."""
    cdef Py_ssize_t width = stride // LANES
    while n_units >= 4:
        add_units(<lanes*>sums, signals, <const lanes*>sources, width, n_rows, <Four*>NULL)
        sums, signals, n_units = sums + 4 * stride, signals + 4 * TILE, n_units - 4
    if n_units == 3:
        add_units(<lanes*>sums, signals, <const lanes*>sources, width, n_rows, <Three*>NULL)
    elif n_units == 2:
        add_units(<lanes*>sums, signals, <const lanes*>sources, width, n_rows, <Two*>NULL)
    elif n_units == 1:
        add_units(<lanes*>sums, signals, <const lanes*>sources, width, n_rows, <One*>NULL)
