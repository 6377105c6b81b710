# vectors: avx2 avx512
"""A network with one hidden layer on its training data: the criterion, its gradient and their minimisation."""

cimport cython
from libc.math cimport INFINITY, fabs
from libc.string cimport memcpy

import numpy as np

from rflex.neural._activations cimport TILE
from rflex.neural._layers cimport (
    CENSORED,
    ENTROPY,
    SOFTMAX,
    Loss,
    Shape,
    add_products,
    first_weight,
    forward,
    hidden_signal,
    output_signals,
    possible_share,
)
from rflex.neural._minimiser cimport Search, minimise, workspace_size
from rflex.numerics._elementary cimport log
from rflex.numerics._runtime cimport count_work
from rflex.numerics.portable cimport LANES, in_ptr, out_ptr

cdef enum:
    CHUNK = 4  # tiles that go through all layers together, within the fastest cache
    LINE = 8  # doubles in a cache line


cdef Shape shape_of(layout) except *:
    cdef Shape shape
    shape.n_inputs, shape.n_hidden, shape.n_outputs = layout.n_inputs, layout.n_hidden, layout.n_outputs
    shape.n_skipping = shape.n_inputs if layout.skip else 0
    shape.loss = <Loss><int>layout.loss_code
    if min(shape.n_inputs, shape.n_hidden, shape.n_outputs - 1) < 0:
        raise ValueError("the numbers of units must not be negative")
    return shape


cdef double* allocate(list owner, Py_ssize_t count) except NULL:
    """Zeros that start on a cache line, and live as long as `owner`."""
    cdef double[::1] block = np.zeros(count + 8)
    owner.append(block.base)
    return &block[(64 - <size_t>&block[0] % 64) % 64 // 8]


cdef void to_tiles(const double[:, :] values, Py_ssize_t first, Py_ssize_t last, double* tiles) noexcept nogil:
    """Rows `first` to `last`, stored as [tile][column][row]."""
    cdef Py_ssize_t i, j, count
    while first < last:
        count = min(last - first, TILE)
        for j in range(values.shape[1]):
            for i in range(count):
                tiles[i] = values[first + i, j]
            tiles += TILE
        first += count


cdef void from_tiles(const double* tiles, Py_ssize_t first, Py_ssize_t last, double[:, :] values) noexcept nogil:
    cdef Py_ssize_t i, j, count
    while first < last:
        count = min(last - first, TILE)
        for j in range(values.shape[1]):
            for i in range(count):
                values[first + i, j] = tiles[i]
            tiles += TILE
        first += count


cdef inline Py_ssize_t whole_vectors(Py_ssize_t count) noexcept nogil:
    return (count + LANES - 1) // LANES * LANES


def fill_outputs(layout, const double[::1] weights, const double[:, :] x, double[:, :] out):
    """The outputs for the rows of x."""
    cdef Shape shape = shape_of(layout)
    if weights.shape[0] != first_weight(&shape, shape.n_outputs):
        raise ValueError(f"the network has {first_weight(&shape, shape.n_outputs)} weights; got {weights.shape[0]}")
    if (x.shape[0], x.shape[1], out.shape[1]) != (out.shape[0], shape.n_inputs, shape.n_outputs):
        raise ValueError(f"the network has {shape.n_inputs} inputs; got {x.shape[1]}")
    cdef list owner = []
    cdef Py_ssize_t first = 0, last, done = 0, rows = CHUNK * TILE
    cdef double* inputs = allocate(owner, rows * (shape.n_inputs + shape.n_hidden + shape.n_outputs))
    cdef double* hidden = inputs + rows * shape.n_inputs
    cdef double* outputs = hidden + rows * shape.n_hidden
    with nogil:
        while first < x.shape[0]:
            last = min(x.shape[0], first + rows)
            to_tiles(x, first, last, inputs)
            forward(&shape, &weights[0], inputs, hidden, outputs, (last - first + TILE - 1) // TILE)
            from_tiles(outputs, first, last, out)
            first = last
            count_work(&done, rows * weights.shape[0])


@cython.final
cdef class Network:
    """`spread(task, range(n_parts))` runs the parts of a pass, in threads. The results do not depend on `n_parts`."""

    cdef Shape shape
    cdef Py_ssize_t n_rows, n_tiles, n_weights, n_parts, input_stride, hidden_stride, scratch_size, first_output, done
    cdef list memory
    cdef object spread, trace
    cdef const Py_ssize_t[::1] free
    cdef Py_ssize_t[::1] first_term, term_places
    cdef double* weights
    cdef double* decay
    cdef double* slopes
    # As [tile][unit][row]:
    cdef double* inputs
    cdef double* hidden
    cdef double* outputs
    cdef double* targets
    cdef double* case_weights
    cdef double* input_rows  # as [row][1, inputs]
    cdef double* terms  # of the criterion, in the order of their sum
    cdef double* scratch
    cdef double* losses  # each part's sum of its terms so far
    cdef double limit, slack
    cdef bint gave_up

    def __init__(self, layout, const double[:, :] x, const double[:, :] y, const double[::1] case_weights,
                 const double[::1] decay, const Py_ssize_t[::1] free, spread, Py_ssize_t n_parts):
        self.shape = shape_of(layout)
        cdef Py_ssize_t i, j, n = x.shape[0], p = self.shape.n_inputs, h = self.shape.n_hidden, q = self.shape.n_outputs
        self.n_rows, self.n_tiles, self.n_weights = n, (n + TILE - 1) // TILE, first_weight(&self.shape, q)
        found = (x.shape[1], y.shape[0], y.shape[1], case_weights.shape[0], decay.shape[0])
        if n < 1 or found != (p, n, q, n, self.n_weights):
            raise ValueError("the data do not fit the network")
        self.free, self.spread, self.n_parts = free, spread, n_parts
        self.input_stride, self.hidden_stride = whole_vectors(1 + p), whole_vectors(1 + h)
        # The gradient of leading outputs whose weights are all fixed, as in multinom, is never needed.
        while free.shape[0] and first_weight(&self.shape, self.first_output + 1) <= free[0]:
            self.first_output += 1
        self.scratch_size = (h + q) * self.input_stride + (q + TILE) * self.hidden_stride + (h + 2 * q) * TILE
        self.scratch_size += 16 - self.scratch_size % 8
        self.memory = []
        self.scratch = allocate(self.memory, n_parts * self.scratch_size)
        self.losses = allocate(self.memory, n_parts * LINE)
        # No term is negative, except by rounding.
        for i in range(n):
            self.slack += 1e-13 * q * case_weights[i]
        self.weights = allocate(self.memory, 3 * self.n_weights)
        self.decay, self.slopes = self.weights + self.n_weights, self.weights + 2 * self.n_weights
        cdef Py_ssize_t rows = self.n_tiles * TILE
        self.inputs = allocate(self.memory, rows * (p + h + 2 * q + 1 + self.input_stride))
        self.hidden = self.inputs + rows * p
        self.outputs = self.hidden + rows * h
        self.targets = self.outputs + rows * q
        self.case_weights = self.targets + rows * q
        self.input_rows = self.case_weights + rows
        with nogil:
            memcpy(self.decay, &decay[0], self.n_weights * sizeof(double))
            memcpy(self.case_weights, &case_weights[0], n * sizeof(double))
            to_tiles(x, 0, n, self.inputs)
            to_tiles(y, 0, n, self.targets)
            for i in range(n):
                self.input_rows[i * self.input_stride] = 1
                for j in range(p):
                    self.input_rows[i * self.input_stride + 1 + j] = self.inputs[(i // TILE * p + j) * TILE + i % TILE]
        self.plan_terms(y)

    cdef int plan_terms(self, const double[:, :] y) except -1:
        """Softmax has a term for each positive target only, and listing them saves a mispredicted branch in each."""
        cdef Py_ssize_t i, k, count = 0, q = self.shape.n_outputs
        self.first_term = np.empty(self.n_tiles + 1, dtype=np.intp)
        if self.shape.loss == SOFTMAX:
            for k in range(q):
                for i in range(self.n_rows):
                    count += y[i, k] > 0
            self.term_places, count = np.empty(count + 1, dtype=np.intp), 0
        for i in range(self.n_rows):
            if i % TILE == 0:
                self.first_term[i // TILE] = count
            if self.shape.loss == SOFTMAX:
                for k in range(q):
                    self.term_places[count] = k * TILE + i % TILE
                    count += y[i, k] > 0
            else:
                count += 1 if self.shape.loss == CENSORED else q
        self.first_term[self.n_tiles] = count
        self.terms = allocate(self.memory, count)
        return 0

    cdef void tile_terms(self, Py_ssize_t tile) noexcept nogil:
        cdef Py_ssize_t i, k, place, q = self.shape.n_outputs, count = min(self.n_rows - tile * TILE, TILE)
        cdef const double* y = self.outputs + tile * q * TILE
        cdef const double* t = self.targets + tile * q * TILE
        cdef const double* c = self.case_weights + tile * TILE
        cdef double* out = self.terms + self.first_term[tile]
        cdef double[TILE] shares
        cdef double target, output
        if self.shape.loss == SOFTMAX:
            for i in range(self.first_term[tile], self.first_term[tile + 1]):
                place = self.term_places[i]
                self.terms[i] = -(c[place % TILE] * t[place]) * log(y[place]) if y[place] else c[place % TILE] * 1000
        elif self.shape.loss == CENSORED:
            possible_share(&self.shape, y, t, shares)
            for i in range(count):
                out[i] = -c[i] * log(shares[i]) if shares[i] else c[i] * 1000
        elif self.shape.loss == ENTROPY:
            for k in range(q):
                for i in range(TILE):
                    target, output = t[k * TILE + i], y[k * TILE + i]
                    # What the logarithm is taken of if the target is 0 or 1, and otherwise a negative number.
                    shares[i] = (output if target == 1 else 1 - output if target == 0 else -1.0) + 1e-80
                for i in range(count):
                    if shares[i] > 0:
                        out[i * q + k] = c[i] * -log(shares[i])
                    else:
                        out[i * q + k] = c[i] * entropy_of(y[k * TILE + i], t[k * TILE + i])
        elif q == 1:
            # A constant stride lets the loop vectorise.
            weighted_squares(y, t, c, count, out, 1)
        else:
            for k in range(q):
                weighted_squares(y + k * TILE, t + k * TILE, c, count, out + k, q)

    cdef int forward_part(self, Py_ssize_t part) except -1 nogil:
        """The outputs and the terms for a share of the rows, unless the losses so far already exceed the limit."""
        cdef Py_ssize_t first = self.n_tiles * part // self.n_parts, end = self.n_tiles * (part + 1) // self.n_parts
        cdef Py_ssize_t i, tile, count, done = 0
        cdef double total = 0
        while first < end:
            if self.exceeds_limit():
                self.gave_up = True
                break
            count = min(end - first, CHUNK)
            forward(
                &self.shape, self.weights, self.inputs + first * self.shape.n_inputs * TILE,
                self.hidden + first * self.shape.n_hidden * TILE, self.outputs + first * self.shape.n_outputs * TILE,
                count
            )
            for tile in range(first, first + count):
                self.tile_terms(tile)
            for i in range(self.first_term[first], self.first_term[first + count]):
                total += self.terms[i]
            self.losses[part * LINE] = total
            first += count
            count_work(&done, CHUNK * TILE * self.n_weights // 8)
        return 0

    cdef bint exceeds_limit(self) noexcept nogil:
        # Another thread's sum may be stale, which only makes it smaller.
        cdef double total = 0
        cdef Py_ssize_t part
        for part in range(self.n_parts):
            total += self.losses[part * LINE]
        return total > self.limit

    cdef int backward_part(self, Py_ssize_t part) except -1 nogil:
        """The gradient for a share of the units. Each weight's sum runs over all rows, in order."""
        cdef Py_ssize_t p = self.shape.n_inputs, h = self.shape.n_hidden, q = self.shape.n_outputs
        cdef Py_ssize_t first = h * part // self.n_parts, n_hidden = h * (part + 1) // self.n_parts - first
        # Counted from the other end, so that a lone output goes with the smaller share of the hidden units.
        cdef Py_ssize_t active = q - self.first_output, later = self.n_parts - 1 - part, tile, i, j, count, done = 0
        cdef Py_ssize_t output = self.first_output + active * later // self.n_parts
        cdef Py_ssize_t n_outputs = self.first_output + active * (later + 1) // self.n_parts - output
        cdef double* from_inputs = self.scratch + part * self.scratch_size
        cdef double* from_hidden = from_inputs + (h + q) * self.input_stride
        cdef double* hidden_rows = from_hidden + q * self.hidden_stride
        cdef double* errors = hidden_rows + TILE * self.hidden_stride
        cdef double* signals = errors + q * TILE
        cdef const double* hidden
        cdef const double* c
        self.move_sums(from_inputs, from_hidden, first, n_hidden, output, n_outputs, True)
        for i in range(TILE):
            hidden_rows[i * self.hidden_stride] = 1
        for tile in range(self.n_tiles):
            count = min(self.n_rows - tile * TILE, TILE)
            hidden, c = self.hidden + tile * h * TILE, self.case_weights + tile * TILE
            output_signals(&self.shape, self.outputs + tile * q * TILE, self.targets + tile * q * TILE, errors)
            for j in range(n_hidden):
                hidden_signal(
                    &self.shape, self.weights, first + j, hidden + (first + j) * TILE, errors, c, signals + j * TILE
                )
            for j in range(n_outputs):
                for i in range(TILE):
                    signals[(n_hidden + j) * TILE + i] = c[i] * errors[(output + j) * TILE + i]
            for j in range(h if n_outputs else 0):
                for i in range(TILE):
                    hidden_rows[i * self.hidden_stride + 1 + j] = hidden[j * TILE + i]
            add_products(
                from_inputs, signals, n_hidden + (n_outputs if self.shape.n_skipping else 0),
                self.input_rows + tile * TILE * self.input_stride, self.input_stride, count
            )
            if h:
                add_products(from_hidden, signals + n_hidden * TILE, n_outputs, hidden_rows, self.hidden_stride, count)
            count_work(&done, TILE * (p + 1) * (h + q) // 8)
        self.move_sums(from_inputs, from_hidden, first, n_hidden, output, n_outputs, False)
        return 0

    cdef void move_sums(
        self, double* from_inputs, double* from_hidden, Py_ssize_t first, Py_ssize_t n_hidden, Py_ssize_t output,
        Py_ssize_t n_outputs, bint inward
    ) noexcept nogil:
        """Copy the gradient of some units between the order of the weights and the padded rows of the two sums."""
        cdef Py_ssize_t j, p = self.shape.n_inputs, h = self.shape.n_hidden
        cdef double* slopes
        cdef double* direct
        for j in range(n_hidden):
            copy(from_inputs + j * self.input_stride, self.slopes + (first + j) * (1 + p), 1 + p, inward)
        for j in range(n_outputs):
            slopes = self.slopes + first_weight(&self.shape, output + j)
            direct = from_inputs + (n_hidden + j) * self.input_stride
            copy(from_hidden + j * self.hidden_stride if h else direct, slopes, 1 + h, inward)
            copy(direct + 1, slopes + 1 + h, self.shape.n_skipping, inward)

    def run_forward(self, Py_ssize_t part):
        with nogil:
            self.forward_part(part)

    def run_backward(self, Py_ssize_t part):
        with nogil:
            self.backward_part(part)

    cdef int evaluate(self, double bound, double* value) except -1 nogil:
        """Most trials of a line search overshoot by far, and the first rows show it: then this returns 0."""
        cdef double total, penalty = 0
        cdef Py_ssize_t i
        count_work(&self.done, self.n_rows * self.n_weights // 4)
        for i in range(self.n_weights):
            penalty += self.decay[i] * self.weights[i] * self.weights[i]
        for i in range(self.n_parts):
            self.losses[i * LINE] = 0
        self.gave_up = False
        self.limit = bound - penalty + 1e-6 * (fabs(bound) + penalty) + self.slack
        if self.n_parts == 1:
            self.forward_part(0)
        else:
            with gil:
                self.spread(self.run_forward, range(self.n_parts))
        if self.gave_up:
            return 0
        total = self.losses[0]
        for i in range(self.first_term[self.n_tiles // self.n_parts], self.first_term[self.n_tiles]):
            total += self.terms[i]
        value[0] = total + penalty
        return 1

    cdef int differentiate(self) except -1 nogil:
        cdef Py_ssize_t i
        for i in range(self.n_weights):
            self.slopes[i] = 2 * self.decay[i] * self.weights[i]
        if self.n_parts == 1:
            return self.backward_part(0)
        with gil:
            self.spread(self.run_backward, range(self.n_parts))
        return 0

    def criterion(self, const double[::1] weights):
        """Move to these weights, and return the loss plus the penalty there."""
        cdef double value
        if weights.shape[0] != self.n_weights:
            raise ValueError(f"the network has {self.n_weights} weights; got {weights.shape[0]}")
        memcpy(self.weights, &weights[0], self.n_weights * sizeof(double))
        with nogil:
            self.evaluate(INFINITY, &value)
        return value

    def minimise(self, double value, long maxit, double abstol, double reltol, trace):
        """Go on from the last `criterion`, which was `value`. Returns the weights, their value and the iterations."""
        cdef Py_ssize_t i, size = self.free.shape[0]
        cdef list owner = []
        cdef double* workspace = allocate(owner, workspace_size(size) + size)
        cdef double* x = workspace + workspace_size(size)
        cdef Search search = Search(
            <void*>self, criterion_at, gradient_at, report, size, maxit, 0, abstol, reltol, value
        )
        self.trace = trace
        for i in range(size):
            x[i] = self.weights[self.free[i]]
        with nogil:
            minimise(&search, x, workspace)
            self.set_free(x)
        weights = np.empty(self.n_weights)
        cdef double[::1] out = weights
        memcpy(&out[0], self.weights, self.n_weights * sizeof(double))
        return weights, search.best, search.iterations

    cdef void set_free(self, const double* x) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.free.shape[0]):
            self.weights[self.free[i]] = x[i]


cdef inline void weighted_squares(
    in_ptr y, in_ptr t, in_ptr c, Py_ssize_t count, out_ptr out, Py_ssize_t stride
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        out[i * stride] = c[i] * ((y[i] - t[i]) * (y[i] - t[i]))


cdef inline double entropy_of(double y, double t) noexcept nogil:
    cdef double first = t * log((y + 1e-80) / t) if t > 0 else 0.0
    return -first - ((1 - t) * log((1 - y + 1e-80) / (1 - t)) if t < 1 else 0.0)


cdef inline void copy(double* padded, double* packed, Py_ssize_t count, bint inward) noexcept nogil:
    memcpy(padded if inward else packed, packed if inward else padded, count * sizeof(double))


cdef int criterion_at(void* network, const double* x, double bound, double* value) except -1 nogil:
    (<Network>network).set_free(x)
    return (<Network>network).evaluate(bound, value)


cdef int gradient_at(void* network, double* out) except -1 nogil:
    cdef Py_ssize_t i
    (<Network>network).differentiate()
    for i in range((<Network>network).free.shape[0]):
        out[i] = (<Network>network).slopes[(<Network>network).free[i]]
    return 0


cdef int report(void* network, long iteration, double value) except -1 nogil:
    if (<Network>network).trace is not None:
        with gil:
            (<Network>network).trace(iteration, value)
    return 0
