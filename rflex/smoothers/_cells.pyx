"""Loess's k-d tree, and the blending of values and slopes at its vertices (Cleveland and Grosse, 1991)."""

import numpy as np

from libc.math cimport fabs

from rflex.numerics._runtime cimport count_work

cdef enum:
    MAX_DIMENSIONS = 4
    MAX_STENCIL = 16
    LEAF = -1

# The surface at one point is the sum over these vertices of weight . (value, slopes).
cdef struct Stencil:
    int size
    int vertex[MAX_STENCIL]
    double weight[MAX_STENCIL][MAX_DIMENSIONS + 1]

# The cubic Hermite basis: what the values and the slopes at the two ends contribute.
cdef struct Hermite:
    double value[2]
    double slope[2]


cdef inline Hermite hermite(double z, double low, double high) noexcept nogil:
    cdef double width = high - low, h = (z - low) / width
    cdef Hermite basis
    basis.value[0], basis.value[1] = (1 - h) * (1 - h) * (1 + 2 * h), h * h * (3 - 2 * h)
    basis.slope[0], basis.slope[1] = width * h * (1 - h) * (1 - h), width * h * h * (h - 1)
    return basis


cdef void select(const double* x, int* order, Py_ssize_t left, Py_ssize_t right, Py_ssize_t k) noexcept nogil:
    """Floyd and Rivest's SELECT without sampling. Where ties straddle a cut, the tree depends on these very swaps."""
    cdef Py_ssize_t i, j
    cdef double pivot
    while left < right:
        pivot, i, j = x[order[k]], left, right
        order[left], order[k] = order[k], order[left]
        if x[order[right]] > pivot:
            order[left], order[right] = order[right], order[left]
        while i < j:
            order[i], order[j] = order[j], order[i]
            i, j = i + 1, j - 1
            while x[order[i]] < pivot:
                i += 1
            while x[order[j]] > pivot:
                j -= 1
        if x[order[left]] == pivot:
            order[left], order[j] = order[j], order[left]
        else:
            j += 1
            order[j], order[right] = order[right], order[j]
        if j <= k:
            left = j + 1
        if k <= j:
            right = j - 1


cdef Py_ssize_t last_of_lower_half(
    const double* x, int* order, Py_ssize_t left, Py_ssize_t right, bint ties_go_down
) noexcept nogil:
    """Partition about the median, moved to the nearest end of its run of ties, or down the run if `ties_go_down`."""
    cdef Py_ssize_t middle = (left + right) // 2, below = left - 1, through = left - 1, offset = 0, i
    select(x, order, left, right, middle)
    cdef double median = x[order[middle]]
    if ties_go_down:
        while middle > left and x[order[middle - 1]] == median:
            middle -= 1
        return middle
    for i in range(left, right + 1):
        below += x[order[i]] < median
        through += x[order[i]] <= median
    while left <= middle + offset < right:
        if middle + offset == below or middle + offset == through:
            if offset:
                select(x, order, left, right, middle + offset)
            return middle + offset
        offset = -offset if offset > 0 else 1 - offset
    return middle


cdef inline (double, double) extent(const double* x, const int* order, Py_ssize_t count) noexcept nogil:
    cdef double low = x[order[0]], high = low
    cdef Py_ssize_t i
    for i in range(count):
        low, high = min(low, x[order[i]]), max(high, x[order[i]])
    return low, high


cdef int widest_axis(const double[:, ::1] x, int n_axes, const int* order, Py_ssize_t count) noexcept nogil:
    cdef int axis, widest = 0
    cdef double low, high, width = -1
    for axis in range(n_axes if n_axes > 1 else 0):
        low, high = extent(&x[axis, 0], order, count)
        if high - low > width:
            widest, width = axis, high - low
    return widest


def grow_tree(const double[:, ::1] x, int n_cut_axes, Py_ssize_t leaf_size, Py_ssize_t limit, bint ties_go_down):
    """Halve cells of more than `leaf_size` of the points `x` (one row per variable) across their widest variable.

    Returns the vertices; each cell's axis (-1 for a leaf), cut, lower child and corners; and whether `limit`, on the
    numbers of cells and of vertices, stopped the growth. Bit j of a corner's position is its side along variable j.
    """
    cdef int d = x.shape[0], n_corners = 1 << d, axis, corner, vertex
    cdef int[::1] order = np.arange(x.shape[1], dtype=np.intc)
    cdef Py_ssize_t cell = 0, left, right, middle
    cdef double cut, low, high, margin
    cdef bint limited = False
    if not 1 <= n_cut_axes <= d <= MAX_DIMENSIONS or x.shape[1] < 1:
        raise ValueError("a local regression needs points in one to four variables")
    cdef list box = []
    for axis in range(d):
        low, high = extent(&x[axis, 0], &order[0], x.shape[1])
        margin = 0.005 * (max(high - low, 1e-10 * max(fabs(low), fabs(high))) or 1e-30)
        box.append((low - margin, high + margin))
    cdef list vertices = [tuple([box[axis][corner >> axis & 1] for axis in range(d)]) for corner in range(n_corners)]
    cdef dict numbers = {point: vertex for vertex, point in enumerate(vertices)}
    cdef list corners = [list(range(n_corners))], runs = [(0, x.shape[1] - 1)], splits = [], lower, upper, moved
    while cell < len(runs):
        left, right = runs[cell]
        splits.append((LEAF, 0.0, 0))
        cell += 1
        # The older variant cuts even at a cell's only point.
        if right - left < max(leaf_size, 0 if ties_go_down else 1):
            continue
        if len(runs) + 2 > limit or len(vertices) + n_corners // 2 > limit:
            limited = True
            continue
        with nogil:
            axis = widest_axis(x, n_cut_axes, &order[left], right - left + 1)
            middle = last_of_lower_half(&x[axis, 0], &order[0], left, right, ties_go_down)
            cut = x[axis, order[middle]]
        lower, upper = corners[cell - 1].copy(), corners[cell - 1].copy()
        if cut == vertices[lower[0]][axis] or cut == vertices[lower[n_corners - 1]][axis]:
            continue
        for corner in range(n_corners):
            if not corner >> axis & 1:
                moved = list(vertices[lower[corner]])
                moved[axis] = cut
                vertex = numbers.setdefault(tuple(moved), len(vertices))
                if vertex == len(vertices):
                    vertices.append(tuple(moved))
                lower[corner | 1 << axis] = upper[corner] = vertex
        splits[cell - 1] = (axis, cut, len(runs))
        corners += [lower, upper]
        runs += [(left, middle), (middle + 1, right)]
    axes, cuts, children = zip(*splits)
    return (
        np.array(vertices), np.array(axes, dtype=np.intc), np.array(cuts), np.array(children, dtype=np.intc),
        np.array(corners, dtype=np.intc), limited,
    )


cdef class Blender:
    """Interpolates between the vertices of a tree. Outside the root cell the nearest leaf's cubic is continued."""

    cdef const double[:, ::1] vertices
    cdef const int[::1] axes, children
    cdef const double[::1] cuts
    cdef const int[:, ::1] corners
    cdef int[:, :, ::1] beyond_edge  # with two variables, the smallest cell that borders a whole edge of each cell
    cdef int d
    cdef bint ties_go_up

    def __init__(self, vertices, axes, cuts, children, corners, bint ties_go_up):
        cdef Py_ssize_t cell, corner, n_cells = len(axes)
        self.vertices, self.axes, self.cuts, self.children, self.corners = vertices, axes, cuts, children, corners
        self.d, self.ties_go_up = self.vertices.shape[1], ties_go_up
        cdef bint sound = 1 <= self.d <= MAX_DIMENSIONS and self.corners.shape[1] == 1 << self.d
        sound = sound and 0 < n_cells == len(cuts) == len(children) == len(corners)
        for cell in range(n_cells if sound else 0):
            if self.axes[cell] != LEAF:
                sound &= 0 <= self.axes[cell] < self.d and cell < self.children[cell] < n_cells - 1
            for corner in range(1 << self.d):
                sound &= 0 <= self.corners[cell, corner] < self.vertices.shape[0]
        if not sound:
            raise ValueError("the k-d tree of this fit has been altered")
        if self.d == 2:
            self.beyond_edge = np.empty((n_cells, 2, 2), dtype=np.intc)
            for cell in range(n_cells):
                for corner in range(4):
                    self.beyond_edge[cell, corner >> 1, corner & 1] = self.cell_beyond(cell, corner >> 1, corner & 1)

    cdef int cell_beyond(self, int own, int edge_axis, int side) noexcept nogil:
        cdef int cell = 0, axis
        cdef double low, high
        while self.axes[cell] != LEAF:
            axis = self.axes[cell]
            low, high = self.vertices[self.corners[own, 0], axis], self.vertices[self.corners[own, 3], axis]
            if axis == edge_axis:
                cell = self.children[cell] + (high >= self.cuts[cell] if side else low > self.cuts[cell])
            elif low < self.cuts[cell] < high:
                break
            else:
                cell = self.children[cell] + (low >= self.cuts[cell])
        return cell

    cdef inline int find_leaf(self, int cell, const double* z, int edge_axis, bint beyond_is_up) noexcept nogil:
        """The leaf below `cell` that holds z. On a cut across `edge_axis`, `beyond_is_up` decides the side."""
        cdef int axis = self.axes[cell]
        cdef bint up
        while axis != LEAF:
            up = beyond_is_up if axis == edge_axis else self.ties_go_up
            cell = self.children[cell] + ((z[axis] > self.cuts[cell]) | (up & (z[axis] == self.cuts[cell])))
            axis = self.axes[cell]
        return cell

    cdef inline void find_stencil(self, const double* z, int d, Stencil* stencil) noexcept nogil:
        cdef int leaf = self.find_leaf(0, z, LEAF, False)
        cdef const int* corners = &self.corners[leaf, 0]
        cdef int axis, corner, side, other, last = (1 << d) - 1
        cdef Hermite basis[MAX_DIMENSIONS]
        cdef double* weight
        for axis in range(d):
            basis[axis] = hermite(z[axis], self.vertices[corners[0], axis], self.vertices[corners[last], axis])
        stencil.size = last + 1
        for corner in range(last + 1):
            stencil.vertex[corner], weight = corners[corner], stencil.weight[corner]
            for other in range(d + 1):
                # With two variables the surface is the two blends of opposite edges less this tensor product.
                weight[other] = -1 if d == 2 else 1
            for axis in range(d):
                side = corner >> axis & 1
                for other in range(d + 1):
                    weight[other] *= basis[axis].slope[side] if other == axis + 1 else basis[axis].value[side]
        if d == 2:
            for axis in range(2):
                for side in range(2):
                    self.add_edge(z, leaf, axis, side, basis, stencil)

    cdef inline void add_edge(
        self, const double* z, int leaf, int axis, int side, const Hermite* of_leaf, Stencil* stencil
    ) noexcept nogil:
        """Interpolate along the part of an edge that the leaf shares with its neighbour opposite z."""
        cdef int along = 1 - axis, end, vertex, size_before = stencil.size
        cdef int slots[2]
        cdef double on_edge[2]
        cdef const int* corners = &self.corners[leaf, 0]
        cdef const int* neighbour
        cdef Hermite across = of_leaf[axis], basis = of_leaf[along]
        cdef double* weight
        cdef double gain
        slots[0], slots[1] = side << axis, side << axis | 1 << along
        on_edge[axis], on_edge[along] = self.vertices[corners[slots[0]], axis], z[along]
        neighbour = &self.corners[self.find_leaf(self.beyond_edge[leaf, axis, side], on_edge, axis, side), 0]
        for end in range(2):
            vertex = neighbour[(1 - side) << axis | end << along]
            gain = self.vertices[vertex, along] - self.vertices[corners[slots[end]], along]
            if gain < 0 if end else gain > 0:
                slots[end], stencil.vertex[stencil.size], weight = stencil.size, vertex, stencil.weight[stencil.size]
                weight[0] = weight[1] = weight[2] = 0
                stencil.size += 1
        if stencil.size > size_before:
            basis = hermite(
                z[along], self.vertices[stencil.vertex[slots[0]], along], self.vertices[stencil.vertex[slots[1]], along]
            )
        for end in range(2):
            weight = stencil.weight[slots[end]]
            weight[0] += across.value[side] * basis.value[end]
            weight[1 + along] += across.value[side] * basis.slope[end]
            weight[1 + axis] += across.slope[side] * basis.value[end]

    cdef void stencil_at(self, const double* x, Py_ssize_t stride, Stencil* stencil) noexcept nogil:
        cdef double z[MAX_DIMENSIONS]
        cdef int axis
        for axis in range(self.d):
            z[axis] = x[axis * stride]
        # Constant dimensions let the compiler unroll the usual cases.
        if self.d == 1:
            self.find_stencil(z, 1, stencil)
        elif self.d == 2:
            self.find_stencil(z, 2, stencil)
        else:
            self.find_stencil(z, self.d, stencil)

    cdef require_points(self, const double[:, ::1] x):
        if x.shape[0] != self.d:
            raise ValueError(f"the points must have {self.d} variables")

    def blend(self, const double[:, ::1] x, const double[:, :, ::1] at_vertices):
        """The surfaces at the points `x`, one column each, from an array of vertex by (value, slopes) by surface."""
        cdef Py_ssize_t i, surface, n_surfaces = at_vertices.shape[2], work = 0
        cdef int slot, part
        cdef double weight, total, share
        cdef const double* source
        cdef Stencil stencil
        self.require_points(x)
        if at_vertices.shape[0] != self.vertices.shape[0] or at_vertices.shape[1] != self.d + 1:
            raise ValueError("the vertex values of this fit have been altered")
        result = np.zeros((x.shape[1], n_surfaces))
        cdef double[:, ::1] out = result
        with nogil:
            for i in range(x.shape[1]):
                self.stencil_at(&x[0, i], x.shape[1], &stencil)
                count_work(&work, stencil.size * (n_surfaces + 10))
                if n_surfaces == 1:
                    total = 0
                    for slot in range(stencil.size):
                        source = &at_vertices[stencil.vertex[slot], 0, 0]
                        share = stencil.weight[slot][0] * source[0] + stencil.weight[slot][1] * source[1]
                        for part in range(2, self.d + 1):
                            share += stencil.weight[slot][part] * source[part]
                        total += share
                    out[i, 0] = total
                    continue
                for slot in range(stencil.size):
                    for part in range(self.d + 1):
                        weight, source = stencil.weight[slot][part], &at_vertices[stencil.vertex[slot], part, 0]
                        for surface in range(n_surfaces):
                            out[i, surface] += weight * source[surface]
        return result

    def vertices_used(self, const double[:, ::1] x):
        """For each point, the vertices that its value depends on, as one bit for each vertex."""
        cdef Py_ssize_t i, work = 0
        cdef int slot
        cdef Stencil stencil
        self.require_points(x)
        result = np.zeros(((self.vertices.shape[0] + 7) // 8, x.shape[1]), dtype=np.uint8)
        cdef unsigned char[:, ::1] used = result
        with nogil:
            for i in range(x.shape[1]):
                self.stencil_at(&x[0, i], x.shape[1], &stencil)
                count_work(&work, 10 * stencil.size)
                for slot in range(stencil.size):
                    used[stencil.vertex[slot] >> 3, i] |= 1 << (stencil.vertex[slot] & 7)
        return result

    def leverage_shares(
        self, const double[:, ::1] x, const unsigned char[:, ::1] used, int first_vertex, const int[:, ::1] neighbours,
        const double[:, :, ::1] rows,
    ):
        """The points of `x` whose leverages depend on the local fits at consecutive vertices, and by how much.

        `used` comes from `vertices_used`, and only spares work; it may be None.
        """
        cdef Py_ssize_t n = x.shape[1], n_fits = rows.shape[0], fit, j, i, count = 0
        cdef int slot, part, vertex
        cdef Stencil stencil
        # The last column of `places` marks the points to visit, and the others say where a fit has them, from 1.
        cdef int[:, ::1] places = np.zeros((n, n_fits + 1), dtype=np.intc)
        point_array, share_array = np.empty(n, dtype=np.intc), np.empty(n)
        cdef int[::1] points = point_array
        cdef double[::1] shares = share_array
        cdef bint visits_all = used is None
        with nogil:
            for fit in range(n_fits):
                vertex = first_vertex + fit
                for j in reversed(range(neighbours.shape[1])):  # since the padding at the end may repeat a point
                    i = neighbours[fit, j]
                    if visits_all or used[vertex >> 3, i] >> (vertex & 7) & 1:
                        places[i, fit], places[i, n_fits] = j + 1, 1
            for i in range(n):
                if not places[i, n_fits]:
                    continue
                self.stencil_at(&x[0, i], n, &stencil)
                points[count], shares[count] = i, 0
                for slot in range(stencil.size):
                    fit = stencil.vertex[slot] - first_vertex
                    for part in range(self.d + 1 if 0 <= fit < n_fits and places[i, fit] else 0):
                        shares[count] += stencil.weight[slot][part] * rows[fit, part, places[i, fit] - 1]
                count += 1
        return point_array[:count].copy(), share_array[:count].copy()
