"""The terms that the forward pass builds on: their grids of knots, their queue, and the search of their candidates."""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t

from rflex.numerics._runtime cimport check_interrupt
from rflex.numerics._sort cimport order_doubles

import math

from rflex.numerics.threads import parallel_map, thread_count

# Rows times columns below which starting threads costs more than it saves.
THREADED_WORK = 400_000


cdef class Term:
    """A product of `factors`: each a predictor, a direction (1 or -1 for a hinge, 2 for linear) and a knot.

    `row` is its place among the search's coordinates, `parent` its part in the search, or None if nothing can be built
    on it, and `free` the predictors that it lacks. `prepared` lists those whose statistics are cached.
    """

    def __cinit__(self, tuple factors, Py_ssize_t row, parent, list free):
        self.factors, self.row, self.parent, self.free = factors, row, parent, free

    cdef forget(self):
        self.parent.forget()
        self.prepared, self.cached_bytes = None, 0


def knot_grid(settings, Py_ssize_t n, Py_ssize_t p, Py_ssize_t n_positive, bint is_intercept):
    """The rows kept free of knots at each end, the rows between knots, and the count down to the first knot.

    The automatic spans are equations 45 and 43 of Friedman (1991), with the rounded constants that R's knots need.
    """
    cdef Py_ssize_t end = settings.endspan or int(7.32193 + math.log(p) / 0.69315), spacing, inner
    cdef Py_ssize_t minspan = max(<object> -n, settings.minspan)
    if not is_intercept:
        end += int(settings.adjust_endspan * end + 0.5)
    end = max(1, min(end, n // 2 - 1))
    if minspan < 0:
        spacing = (n - minspan) // (1 - minspan)
        return end, spacing, max(1, spacing * ((end + spacing - 1) // spacing) - 1)
    spacing = minspan or max(1, int((2.9702 + math.log(p * max(n_positive, 1))) / 1.7329))
    inner = max(0, n - 2 * end)
    return end, spacing, end + (inner if inner <= spacing else inner % spacing or spacing) // 2


def cache_budget(n, p, nk, n_responses):
    """The bytes that all parents' statistics may take: twice the basis, three times x and four times y."""
    return 2**24 + 8 * n * (2 * nk + 3 * p + 4 * n_responses)


cdef class Queue:
    """The order in which parents are tried (Friedman 1993).

    As in R, entry k stands for slot k although a step that adds one term appends one entry and takes two slots.
    """

    def __cinit__(self, fast_k, double fast_beta):
        self.length = min(max(3, fast_k), MOST_TERMS) if fast_k > 0 else MOST_TERMS
        self.ageing = 2 * fast_beta
        self.append(1, 0)

    cdef append(self, Py_ssize_t count, Py_ssize_t step):
        if self.size + count > MOST_TERMS:
            raise ValueError(f"nk must be at most {MOST_TERMS}")
        for _ in range(count):
            self.scores[self.size], self.touched[self.size] = INFINITY, step
            self.size += 1

    cdef list front(self, Py_ssize_t last_step):
        """Entries are ranked by falling score, and then moved back by their age. Ties keep their order."""
        cdef double keys[MOST_TERMS]
        cdef int32_t ranked[MOST_TERMS]
        cdef int32_t aged[MOST_TERMS]
        cdef Py_ssize_t k
        for k in range(self.size):
            keys[k] = -self.scores[k]
        order_doubles(keys, self.size, ranked, NULL)
        for k in range(self.size):
            keys[k] = k + self.ageing * (last_step - self.touched[ranked[k]])
        order_doubles(keys, self.size, aged, NULL)
        return [ranked[aged[k]] for k in range(min(self.size, self.length))]


cdef class Scanner:
    """Searches parents, on several threads if they are large, and keeps their statistics within a memory budget."""

    def __cinit__(self, search, settings, Py_ssize_t n, Py_ssize_t p, Py_ssize_t n_responses):
        self.search, self.settings, self.n, self.p, self.cached = search, settings, n, p, []
        self.knot_bytes = 8 * (4 + n_responses)
        self.spare_bytes = cache_budget(n, p, settings.nk, n_responses)
        self.threads = thread_count(settings.n_jobs) if 20 * n * p >= THREADED_WORK else 1
        if self.threads > 1:
            parallel_map(search.sort, range(p), self.threads)
        else:
            for predictor in range(p):
                check_interrupt()
                search.sort(predictor)

    cdef list compete(self, list visits, Py_ssize_t step, Py_ssize_t n_columns):
        """For each term and the predictors wanted of it: its best gain, and whether it took the lead."""
        cdef Term term
        cdef list wanted, outcomes = []
        for term, _ in visits:
            term.last_step = step
        cached = [term.parent for term, wanted in visits if term.prepared == wanted or self.cache(term, wanted)]
        self.scan(cached, n_columns)
        for term, wanted in visits:
            if term.prepared is None:
                term.parent.prepare(wanted, *self.grid(term))
                self.scan([term.parent], n_columns)
            outcomes.append(self.search.compare(term.parent))
            if term.prepared is None:
                term.forget()
        return outcomes

    cdef tuple grid(self, Term term):
        return knot_grid(self.settings, self.n, self.p, term.parent.n_positive, not term.factors)

    cdef bint cache(self, Term term, list wanted) except -1:
        """Make room for a parent's statistics, at the cost of those longest unused. False if there is none."""
        cdef Term oldest, other
        if term.prepared is not None:
            self.evict(term)
        grid = self.grid(term)
        needed = len(wanted) * (4 * term.parent.n_rows + self.knot_bytes * (term.parent.n_positive // grid[1]))
        while needed > self.spare_bytes:
            oldest = term
            for other in self.cached:
                if other.last_step < oldest.last_step:
                    oldest = other
            if oldest is term:
                return False
            self.evict(oldest)
        term.parent.prepare(wanted, *grid)
        term.prepared, term.cached_bytes = wanted, needed
        self.spare_bytes -= needed
        self.cached.append(term)
        return True

    cdef evict(self, Term term):
        self.spare_bytes += term.cached_bytes
        self.cached.remove(term)
        term.forget()

    cdef scan(self, list parents, Py_ssize_t n_columns):
        if self.threads > 1 and (pieces := _pieces(parents, n_columns, self.threads)):
            parallel_map(_scan_piece, pieces, self.threads)
        else:
            for parent in parents:
                check_interrupt()
                parent.scan(0, parent.n_predictors)


def _pieces(parents, n_columns, threads):
    """Parents with ranges of their predictors, the most work first; none if it is too little for threads."""
    works = [_work(parent, n_columns) for parent in parents]
    total, pieces = sum(works), []
    if total >= THREADED_WORK:
        for parent, work in sorted(zip(parents, works), key=lambda pair: -pair[1]):
            width = parent.n_predictors
            count = min(width, threads, -(-2 * threads * work // total))
            pieces += [(parent, width * i // count, width * (i + 1) // count) for i in range(count)]
    return pieces


def _work(parent, n_columns):
    columns = n_columns - parent.columns_seen + (2 if parent.columns_seen else 12)
    return parent.n_rows * parent.n_predictors * columns


def _scan_piece(piece):
    parent, start, stop = piece
    parent.scan(start, stop)
