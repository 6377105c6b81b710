"""Sends new rows down a fitted tree."""

from libc.stdint cimport int32_t, uint8_t
from libc.stdlib cimport free

from rflex.trees.cart._records cimport LEFT, NEITHER, RIGHT, RIGHT_SHIFT, Node, Split, resized, side_of

cdef enum:
    ABREAST = 8


cdef class Router:
    """A tree's arrays, checked once so that no row can be led out of bounds."""

    cdef const Node[::1] nodes
    cdef const Split[::1] splits
    cdef const uint8_t[::1] level_sides
    cdef int usesurrogate
    cdef list n_levels
    cdef readonly list used  # the predictors that a row may need

    def __init__(self, const Node[::1] nodes, const Split[::1] splits, const uint8_t[::1] level_sides, list n_levels,
                 int usesurrogate):
        cdef Py_ssize_t i, k, first, levels
        cdef bint is_whole = nodes.shape[0] > 0
        self.nodes, self.splits, self.level_sides = nodes, splits, level_sides
        self.n_levels, self.usesurrogate = n_levels, usesurrogate
        cdef bytearray is_used = bytearray(len(n_levels))
        for k in range(splits.shape[0]):
            is_whole = is_whole and 0 <= splits[k].predictor < len(n_levels)
            if is_whole and splits[k].direction == 0:
                levels = n_levels[splits[k].predictor]
                is_whole = levels > 0 and 0 <= splits[k].first_level <= level_sides.shape[0] - levels
        for k in range(level_sides.shape[0]):
            is_whole = is_whole and level_sides[k] in (NEITHER, LEFT, RIGHT)
        for i in range(nodes.shape[0]):
            if is_whole and nodes[i].right >= 0:
                first = nodes[i].first_split
                is_whole = (
                    i + 1 < nodes[i].right < nodes.shape[0]
                    and min(first, nodes[i].n_competitors, nodes[i].n_surrogates) >= 0
                    and first + nodes[i].n_competitors + nodes[i].n_surrogates < splits.shape[0]
                )
                for k in range(1 + nodes[i].n_surrogates if is_whole else 0):
                    is_used[splits[first + (k and k + nodes[i].n_competitors)].predictor] = True
        if not is_whole:
            raise ValueError("the tree's nodes and splits do not fit together; were they edited?")
        self.used = [k for k in range(len(n_levels)) if is_used[k]]

    cdef uint8_t fallback_side(self, int index, const double** x, Py_ssize_t row) noexcept nogil:
        cdef const Node* node = &self.nodes[index]
        cdef const Split* surrogate
        cdef int k, left = self.nodes[index + 1].size, right = self.nodes[node.right].size
        cdef uint8_t side
        for k in range(node.n_surrogates if self.usesurrogate else 0):
            surrogate = &self.splits[node.first_split + 1 + node.n_competitors + k]
            side = side_of(surrogate, self.sides(), x[surrogate.predictor][row])
            if side != NEITHER:
                return side
        return NEITHER if self.usesurrogate < 2 or left == right else LEFT if left > right else RIGHT

    cdef inline const uint8_t* sides(self) noexcept nogil:
        return &self.level_sides[0] if self.level_sides.shape[0] else NULL

    cdef void descend(self, const double** x, int32_t[::1] ends) noexcept nogil:
        """Several rows go down side by side, so that their loads overlap."""
        cdef const Node* nodes = &self.nodes[0]
        cdef const Split* primary
        cdef const uint8_t* level_sides = self.sides()
        cdef Py_ssize_t moving[ABREAST]
        cdef Py_ssize_t row, next_row = 0
        cdef int i, index, n_moving = 0, n_kept
        cdef uint8_t side
        while n_moving or next_row < ends.shape[0]:
            while n_moving < ABREAST and next_row < ends.shape[0]:
                moving[n_moving], ends[next_row] = next_row, 0
                n_moving, next_row = n_moving + (nodes[0].right >= 0), next_row + 1
            n_kept = 0
            for i in range(n_moving):
                row = moving[i]
                index = ends[row]
                primary = &self.splits[nodes[index].first_split]
                side = side_of(primary, level_sides, x[primary.predictor][row])
                if side == NEITHER:
                    side = self.fallback_side(index, x, row)
                    if side == NEITHER:
                        continue
                index += 1 + (side >> RIGHT_SHIFT) * (nodes[index].right - index - 1)
                ends[row], moving[n_kept] = index, row
                n_kept += nodes[index].right >= 0
            n_moving = n_kept

    def route(self, list columns, int32_t[::1] ends):
        """Write the position of the node where each row ends. `columns` are those of `used`; levels count from 1."""
        cdef const double** x = <const double**>resized(NULL, len(self.n_levels) * sizeof(double*))
        cdef const double[::1] column
        try:
            for predictor, column in zip(self.used, columns, strict=True):
                if column.shape[0] != ends.shape[0]:
                    raise ValueError("the predictors differ in length")
                x[<Py_ssize_t>predictor] = &column[0]
            with nogil:
                self.descend(x, ends)
        finally:
            free(x)
