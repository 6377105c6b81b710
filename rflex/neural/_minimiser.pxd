# The variable metric method of Nash (Compact Numerical Methods, algorithm 21), with R's tests and order of operations.

from libc.math cimport INFINITY, fabs, isfinite
from libc.string cimport memcpy

from rflex.neural._curvature cimport PANEL, Update, multiply, panel_start, set_identity
from rflex.numerics._runtime cimport count_work

# A criterion may give up, and return 0 instead of 1, as soon as its value is sure to exceed `bound`.
ctypedef int (*Criterion)(void* owner, const double* x, double bound, double* value) except -1 nogil
ctypedef int (*Gradient)(void* owner, double* out) except -1 nogil
ctypedef int (*Report)(void* owner, long iteration, double value) except -1 nogil


cdef struct Search:
    void* owner
    Criterion criterion
    Gradient gradient  # always at the point of the last criterion
    Report report
    Py_ssize_t size
    long maxit, iterations
    double abstol, reltol
    double best  # the criterion at the start, and then at the end


cdef inline Py_ssize_t padded_size(Py_ssize_t size) noexcept nogil:
    return (size + PANEL - 1) // PANEL * PANEL


cdef inline Py_ssize_t workspace_size(Py_ssize_t size) noexcept nogil:
    return 7 * padded_size(size) + panel_start(padded_size(size))


cdef inline double dot(const double* a, const double* b, Py_ssize_t size) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(size):
        total += a[i] * b[i]
    return total


cdef inline bint move(
    Py_ssize_t size, double* x, const double* start, const double* direction, double length
) noexcept nogil:
    """Whether the new point differs from the start, by R's measure."""
    cdef Py_ssize_t i, moved = 0
    for i in range(size):
        # Only an infinite direction lets the length fall to 0, and R would try it for ever.
        x[i] = start[i] + length * direction[i] if length else start[i]
        moved += 10 + x[i] != 10 + start[i]
    return moved > 0


cdef inline int line_search(
    Search* search, double* x, double* start, const double* direction, double slope, double* length, double* value
) except -1 nogil:
    """Whether a point was accepted. Either way x stays at the last trial, and `value` at the last one evaluated."""
    cdef double bound, abandoned = 0
    memcpy(start, x, search.size * sizeof(double))
    length[0] = 1
    while move(search.size, x, start, direction, length[0]):
        bound = search.best + slope * length[0] * 0.0001
        abandoned = 0 if search.criterion(search.owner, x, bound, value) else length[0]
        if not abandoned and isfinite(value[0]) and value[0] <= bound:
            return True
        length[0] *= 0.2
    if abandoned:
        move(search.size, x, start, direction, abandoned)
        search.criterion(search.owner, x, INFINITY, value)
        move(search.size, x, start, direction, length[0])
    return False


cdef inline int minimise(Search* search, double* x, double* workspace) except -1 nogil:
    """Move x, at which the criterion has just been evaluated. The workspace starts as zeros."""
    cdef Py_ssize_t i, size = search.size, padded = padded_size(size), steps = 0, done = 0
    cdef double* gradient = workspace
    cdef double* change = workspace + padded
    cdef double* product = workspace + 2 * padded
    cdef double* direction = workspace + 3 * padded
    cdef double* step = workspace + 4 * padded
    cdef double* u = workspace + 5 * padded
    cdef double* start = workspace + 6 * padded
    cdef double* matrix = workspace + 7 * padded
    cdef double value = search.best, slope, length = 1
    cdef Update update = Update(step, u, 0, 0)
    cdef bint stepped, converged = False
    search.iterations = 1
    search.gradient(search.owner, gradient)
    while True:
        # `steps` counts those since B was the identity. After one, B still awaits its update.
        if steps:
            multiply(matrix, padded, &update, gradient, product)
        for i in range(size):
            direction[i] = -(product[i] if steps else gradient[i])
        slope, stepped = dot(direction, gradient, size), False
        if slope < 0:
            stepped = line_search(search, x, start, direction, slope, &length, &value)
            if not (
                value > search.abstol
                and fabs(value - search.best) > search.reltol * (fabs(search.best) + search.reltol)
            ):
                search.best, stepped = value, False
        if stepped:
            search.best = value
            search.iterations += 1
            for i in range(size):
                step[i], change[i] = length * direction[i], gradient[i]
            search.gradient(search.owner, gradient)
            for i in range(size):
                change[i] = gradient[i] - change[i]
            update.divisor = dot(step, change, size)
            if update.divisor > 0:
                if not steps:
                    set_identity(matrix, padded)
                multiply(matrix, padded, NULL, change, u)
                update.kappa = 1 + dot(u, change, size) / update.divisor
            steps = steps + 1 if update.divisor > 0 else 0
        else:
            converged, steps = steps == 0, 0
        if search.iterations % 10 == 0:
            search.report(search.owner, search.iterations, value)
        if converged or search.iterations >= search.maxit:
            return 0
        if steps > 2 * size:
            steps = 0
        count_work(&done, size * size)
