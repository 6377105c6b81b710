"""The positions, from 0, that R's `sample` draws."""

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memmove

import numpy as np

from rflex.base._stream cimport RandomStream, Stream, draw_bits, draw_index, draw_uniform, index_mask
from rflex.numerics._runtime cimport count_work


cdef void fill_indices(Stream* stream, int64_t[::1] out, int64_t n, bint shrinking) noexcept nogil:
    """Indices below n, or below n, n - 1, ... A rejected one is overwritten, which saves a mispredicted branch."""
    cdef Py_ssize_t filled = 0, last
    cdef uint64_t mask, bits, bound = n
    cdef bint accepted
    cdef double coarse
    if stream.rounding:
        for filled in range(out.shape[0]):
            bound = n - shrinking * filled
            if bound <= 2147483647:
                out[filled] = draw_index(stream, bound)
            else:
                # One uniform is too coarse here, so R joins two.
                coarse = <int>(33554432.0 * draw_uniform(stream))
                out[filled] = <int64_t>(bound * ((coarse + draw_uniform(stream)) / 33554432.0))
        return
    while filled < out.shape[0]:
        mask = index_mask(bound)
        last = min(out.shape[0], filled + <Py_ssize_t>(bound - (mask + 1) // 2)) if shrinking else out.shape[0]
        while filled < last:
            bits = draw_bits(stream, mask)
            out[filled] = bits
            accepted = bits < bound
            filled += accepted
            bound -= accepted & shrinking


def uniform_positions(RandomStream source not None, int64_t n, Py_ssize_t size, bint replace):
    if size > (0 if n < 1 else size if replace else n):
        raise ValueError("the sample is larger than the population")
    result = np.empty(size, dtype=np.int64)
    # Zero stands for an item in its own place, so a small sample never touches most of this memory.
    cdef int64_t[::1] out = result, moved = np.zeros(0 if replace else n, dtype=np.int64)
    cdef Py_ssize_t i
    cdef int64_t place
    with nogil:
        fill_indices(&source.state, out, n, not replace)
        for i in range(0 if replace else size):
            place = out[i]
            n -= 1
            out[i] = place + moved[place]
            moved[place] = n + moved[n] - place
    return result


cdef inline void sink(double[::1] p, int64_t[::1] items, Py_ssize_t place, Py_ssize_t end) noexcept nogil:
    cdef double value = p[place]
    cdef int64_t item = items[place]
    cdef Py_ssize_t child = 2 * place + 1
    while child < end:
        if child + 1 < end:
            child += p[child + 1] < p[child]
        if not p[child] < value:
            break
        p[place], items[place] = p[child], items[child]
        place, child = child, 2 * child + 1
    p[place], items[place] = value, item


cdef void sort_downwards(double[::1] p, int64_t[::1] items) noexcept nogil:
    """Heapsort. It is not stable, and its order of ties decides R's draws."""
    cdef Py_ssize_t i, n = p.shape[0]
    for i in range(n // 2 - 1, -1, -1):
        sink(p, items, i, n)
    for i in range(n - 1, 0, -1):
        p[0], p[i] = p[i], p[0]
        items[0], items[i] = items[i], items[0]
        sink(p, items, 0, i)


cdef inline Py_ssize_t first_reaching(const double* sums, Py_ssize_t count, double target) noexcept nogil:
    """The first of `count` rising sums that is at least `target`, or else the last."""
    cdef Py_ssize_t first = 0, half
    while count > 1:
        half = count // 2
        first += half * (sums[first + half - 1] < target)
        count -= half
    return first


def weighted_positions(RandomStream source not None, double[::1] p, Py_ssize_t size, bint replace):
    """By inversion. `p` sums to 1, and is overwritten."""
    cdef Py_ssize_t i, j, n = p.shape[0], summed = 1, done = 0
    if n < 1 or (size > n and not replace):
        raise ValueError("the sample is larger than the population")
    result = np.empty(size, dtype=np.int64)
    cdef int64_t[::1] out = result, items = np.arange(n, dtype=np.int64)
    cdef double[::1] sums = np.empty(n)
    cdef double mass = 1, target
    with nogil:
        sort_downwards(p, items)
        sums[0] = p[0]
        for i in range(size):
            target = mass * draw_uniform(&source.state)
            # The running sums before a removed item stay right, and the others are made again only when needed.
            while summed < n and sums[summed - 1] < target:
                sums[summed] = sums[summed - 1] + p[summed]
                summed += 1
            j = first_reaching(&sums[0], summed, target)
            out[i] = items[j]
            if not replace:
                mass -= p[j]
                n -= 1
                memmove(&p[j], &p[j] + 1, (n - j) * sizeof(double))
                memmove(&items[j], &items[j] + 1, (n - j) * sizeof(int64_t))
                sums[0], summed = p[0], max(j, 1)
                count_work(&done, n)
    return result


def alias_positions(RandomStream source not None, const double[::1] p, Py_ssize_t size):
    """With replacement, by Walker's (1977) alias method."""
    cdef Py_ssize_t i, n = p.shape[0], donor = n, n_low = 0
    if n < 1:
        raise ValueError("the sample is larger than the population")
    result = np.empty(size, dtype=np.int64)
    cdef int64_t[::1] out = result, line = np.empty(n, dtype=np.int64), alias = np.arange(n, dtype=np.int64)
    cdef double[::1] height = np.empty(n)
    cdef double point
    cdef int64_t item
    with nogil:
        for i in range(n):
            height[i] = p[i] * n
            if height[i] < 1:
                line[n_low] = i
                n_low += 1
            else:
                donor -= 1
                line[donor] = i
        for i in range(n - 1 if n_low else 0):
            if donor >= n:
                break
            alias[line[i]] = line[donor]
            height[line[donor]] += height[line[i]] - 1
            donor += height[line[donor]] < 1
        for i in range(size):
            if source.state.rounding:
                point = n * draw_uniform(&source.state)
                item = <int64_t>point
            else:
                item = draw_index(&source.state, n)
                point = item + draw_uniform(&source.state)
            out[i] = item if point < height[item] + item else alias[item]
    return result
