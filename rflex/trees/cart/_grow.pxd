from libc.stdint cimport int32_t, uint8_t

from rflex.trees.cart._problem cimport Problem
from rflex.trees.cart._records cimport Node, Split


cdef struct Growth:
    # Parents come before their children, and a left child just before its sibling. A subtree that proved not to be
    # worth its complexity is still there, below a node whose `first_split` is -1.
    Node* nodes
    double* tallies  # for each node the class weights and their prior mass, or the events
    Split* splits
    uint8_t* level_sides
    Py_ssize_t n_nodes, n_splits, n_level_sides, node_room, split_room, level_room
    int32_t* rows    # the held-out rows, or all rows if none are held out
    int32_t* ends    # the node where each of them ends
    int n_rows
    int fold         # that is held out, or 0
    double alpha
    double largest, smallest  # of the improvements that qualified


cdef class Grown:
    cdef Growth growth
    cdef Problem problem
