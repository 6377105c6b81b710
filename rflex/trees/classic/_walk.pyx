"""The walks over a grown tree: rows down to their nodes, costs up from there, and the weakest links."""

import numpy as np

from libc.math cimport INFINITY, NAN
from libc.stdint cimport int32_t, uint8_t

from rflex.trees.classic._records cimport Node, side_of

cdef enum:
    BLOCK_ROWS = 256

cdef double TOLERANCE = 1e-4


cdef int check(const Node[::1] nodes) except -1:
    """The nodes may come from a file, and must lead no walk out of bounds."""
    cdef Py_ssize_t i, right, n = nodes.shape[0]
    cdef bint is_sound = n > 0 and nodes[0].parent == -1
    for i in range(n):
        right = nodes[i].right
        is_sound = is_sound and (i == 0 or (0 <= nodes[i].parent < i and nodes[nodes[i].parent].right > 0))
        if is_sound and right >= 0:
            is_sound = i + 1 < right < n and nodes[i + 1].parent == nodes[right].parent == i
            is_sound = is_sound and nodes[i].predictor >= 0 and not nodes[i].left_levels & nodes[i].right_levels
    if not is_sound:
        raise ValueError("the tree's nodes do not fit together; were they edited?")
    return 0


cdef int check_ends(const int32_t[::1] ends, Py_ssize_t n_nodes) except -1:
    cdef Py_ssize_t row
    cdef bint is_sound = True
    for row in range(ends.shape[0]):
        is_sound &= (ends[row] >= 0) & (ends[row] < n_nodes)
    if not is_sound:
        raise ValueError("the tree's rows do not fit its nodes; were they edited?")
    return 0


def descend(const Node[::1] nodes, vectors, int32_t[::1] ends):
    """Move each row from the position in `ends` to the node where it stops. There is a vector for each predictor."""
    check(nodes)
    check_ends(ends, nodes.shape[0])
    cdef size_t[::1] addresses = np.zeros(nodes.shape[0], dtype=np.uintp)
    cdef const double** x = <const double**>&addresses[0]
    cdef const double[::1] vector
    cdef Py_ssize_t i, k, row, n_moving, n_kept, start = 0
    cdef Py_ssize_t moving[BLOCK_ROWS]
    cdef uint8_t side
    held, places = [], {}
    for i in range(nodes.shape[0] if ends.shape[0] else 0):
        if nodes[i].right >= 0:
            if nodes[i].predictor not in places:
                held.append(np.ascontiguousarray(vectors[nodes[i].predictor]))
                vector = held[len(held) - 1]
                if vector.shape[0] != ends.shape[0]:
                    raise ValueError("the predictors differ in length")
                places[nodes[i].predictor] = <size_t>&vector[0]
            addresses[i] = places[nodes[i].predictor]
    # A block of rows goes down a level at a time, so that no step waits for the one before it.
    with nogil:
        while start < ends.shape[0]:
            n_moving = 0
            for row in range(start, min(start + BLOCK_ROWS, ends.shape[0])):
                moving[n_moving] = row
                n_moving += nodes[ends[row]].right >= 0
            while n_moving:
                n_kept = 0
                for k in range(n_moving):
                    row = moving[k]
                    i = ends[row]
                    side = side_of(&nodes[i], x[i][row])
                    i += (side & 1) + (side >> 1) * (nodes[i].right - i)
                    moving[n_kept] = row
                    n_kept += (i != ends[row]) & (nodes[i].right >= 0)
                    ends[row] = i
                n_moving = n_kept
            start += BLOCK_ROWS


def costs(
    const Node[::1] nodes, const int32_t[::1] ends, const double[::1] y, const double[::1] weights,
    const double[:, ::1] class_costs, bint with_passing=True
):
    """In two rows: the cost at each node of the rows that pass through it, and of those that stop there.

    A row costs its weight times `class_costs`[node, class], or times its squared error if that is None.
    Without `with_passing`, only the rows that stop at an inner node are counted.
    """
    check(nodes)
    check_ends(ends, nodes.shape[0])
    cdef bint has_classes = class_costs is not None
    if not ends.shape[0] == y.shape[0] == weights.shape[0] or (has_classes and class_costs.shape[0] != nodes.shape[0]):
        raise ValueError("the rows and the costs differ in length")
    result = np.zeros((2, nodes.shape[0]))
    cdef double[:, ::1] totals = result
    cdef Py_ssize_t i, row
    cdef double cost
    with nogil:
        for row in range(ends.shape[0]):
            i = ends[row]
            if weights[row] == 0 or not (with_passing or nodes[i].right >= 0):
                continue
            while i >= 0:
                if not has_classes:
                    cost = weights[row] * (y[row] - nodes[i].value) * (y[row] - nodes[i].value)
                else:
                    cost = weights[row] * class_costs[i, <int>y[row]] if 0 <= y[row] < class_costs.shape[1] else NAN
                totals[0, i] += cost
                if i == ends[row]:
                    totals[1, i] += cost
                i = nodes[i].parent
    return result


cdef struct Branch:
    double cost
    double score
    double link  # the rise in cost for each leaf lost if it is cut
    double weakest  # the least of these in the branch
    Py_ssize_t leaves


cdef inline void refresh(
    const Node* nodes, Branch* branches, Py_ssize_t i, bint is_leaf, const double* costs, const double* scores,
    Py_ssize_t n
) noexcept nogil:
    if is_leaf:
        branches[i] = Branch(costs[i], scores[i], INFINITY, INFINITY, 1)
        return
    cdef Branch left = branches[i + 1], right = branches[nodes[i].right]
    cdef double cost = costs[n + i] + left.cost + right.cost
    # One division, since cross-validation compares these for equality.
    cdef double link = (costs[i] - cost) / (left.leaves + right.leaves - 1)
    branches[i] = Branch(
        cost, scores[n + i] + left.score + right.score, link, min(link, left.weakest, right.weakest),
        left.leaves + right.leaves
    )


def weakest_links(const Node[::1] nodes, const double[:, ::1] costs, const double[:, ::1] scores, double unit):
    """Cut back to the root (Breiman et al. 1984, chapter 3), and score each tree on the way.

    `costs` and `scores` are results of `costs`. Links within R's tolerance of the weakest are cut with it, by node
    number. The rows of the result are each step's node, complexity, size and score, after one for the whole tree.
    """
    check(nodes)
    cdef Py_ssize_t i, k, first, head, tail, n_steps = 1, n = nodes.shape[0]
    if not (costs.shape[0] == scores.shape[0] == 2 and costs.shape[1] == scores.shape[1] == n):
        raise ValueError("there must be two costs for each node")
    result = np.empty((4, n + 1))
    cdef double[:, ::1] steps = result
    cdef double[::1] memory = np.empty(n * (sizeof(Branch) // sizeof(double) + 2))
    cdef Branch* branches = <Branch*>&memory[0]
    cdef Py_ssize_t* queue = <Py_ssize_t*>(branches + n)
    cdef double alpha, tolerance
    with nogil:
        for i in range(n - 1, -1, -1):
            refresh(&nodes[0], branches, i, nodes[i].right < 0, &costs[0, 0], &scores[0, 0], n)
        steps[0, 0], steps[1, 0], steps[2, 0], steps[3, 0] = -1, -INFINITY, branches[0].leaves, branches[0].score
        while branches[0].leaves > 1:
            alpha, first, head, tail, queue[0] = branches[0].weakest, n_steps, 0, 1, 0
            tolerance = TOLERANCE * (unit + abs(alpha))
            while head < tail:  # breadth first, which is by node number
                i, head = queue[head], head + 1
                if branches[i].link == alpha or abs(branches[i].link - alpha) < tolerance:
                    steps[0, n_steps], n_steps = i, n_steps + 1
                elif branches[i].weakest == alpha or branches[i].weakest - alpha < tolerance:
                    queue[tail], queue[tail + 1], tail = i + 1, nodes[i].right, tail + 2
                if not abs(alpha) < INFINITY or (head == tail and n_steps == first):
                    with gil:
                        raise ValueError("the tree cannot be pruned, since the costs of its nodes are not all finite")
            for k in range(first, n_steps):
                i = <Py_ssize_t>steps[0, k]
                while i >= 0:
                    refresh(&nodes[0], branches, i, i == steps[0, k], &costs[0, 0], &scores[0, 0], n)
                    i = nodes[i].parent
                steps[1, k], steps[2, k], steps[3, k] = alpha, branches[0].leaves, branches[0].score
    return result[:, :n_steps]
