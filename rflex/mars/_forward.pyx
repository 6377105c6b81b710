"""The forward pass: add the best hinge, or pair of hinges, until one of R's stopping rules applies."""

cimport cython
from libc.math cimport INFINITY, fabs, sqrt

from rflex.mars._basis cimport Basis, dot
from rflex.mars._parents cimport Queue, Scanner, Term

import numpy as np

from rflex.mars._basis import triangulate
from rflex.mars._terms import evaluate
from rflex.mars.outcome import (
    GRSQ_INFINITE, GRSQ_LOW, HIGH_RSQ, NK_TOO_SMALL, NOTHING_FOUND, REACHED_NK, SMALL_CHANGE, Step, Terms,
)
from rflex.mars.problem import gcv
from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory

cdef double DEPENDENT = 1e-8  # a column with less of its norm off the others adds nothing

# R's guards against knots that seem good only through rounding. They decide which knots win, so they are R's exactly.
# No knot can truly gain more than the RSS that is left, and one that gains far more than the last winner is suspect.
cdef double CAP_PER_RSS = 1.01, CAP_PER_LAST_GAIN = 10
# The share of a hinge's squares that must lie off the model. Early knots must be well apart from the terms so far;
# later ones refine those terms, and so lie close to them.
cdef Py_ssize_t EARLY_STEPS = 7
cdef double EARLY_USABLE_SHARE = 0.01, LATE_USABLE_SHARE = 1e-5
cdef double WEIGHTED_USABLE_SHARE = 1e-10  # with weights R has neither guard, and passes over only dependent hinges
cdef double NEGLIGIBLE = 1e-10  # RSS is tracked by subtraction, so a smaller RSS or change in RSq is rounding
cdef double LEAST_MEAN_SQUARE = 1e-8  # a response with less counts as constant; as a floor, it keeps RSq defined


def forward_pass(problem, weights, settings):
    return ForwardPass(problem, weights, settings).run()


def given_terms(problem, weights, dirs, cuts, termcond):
    """The terms of an earlier forward pass, on this problem."""
    cdef Responses responses = Responses(problem, weights, False)
    columns = evaluate(problem.x, dirs, cuts)
    columns *= responses.root_weights
    kept, lower, basis = triangulate(columns, responses.values, DEPENDENT)
    return responses.terms(basis, lower.copy(), dirs[kept], cuts[kept], termcond, None)


@cython.final
cdef class Responses:
    """The responses centred, weighted and scaled for the forward pass, and the way back."""

    cdef object values, root_weights
    cdef double[::1] means, scales
    cdef double total

    def __cinit__(self, problem, weights, bint standardises):
        cdef const double[:, :] y = problem.y if problem.wp is None else problem.y * np.sqrt(problem.wp)[:, None]
        cdef Py_ssize_t i, response, count = y.shape[0], n = y.shape[1]
        self.values, self.root_weights = np.empty((count, n)), np.ones(n) if weights is None else np.sqrt(weights)
        self.means, self.scales = np.empty(count), np.empty(count)
        cdef double[:, ::1] values = self.values
        cdef const double[::1] roots = self.root_weights
        cdef double mean, shift, scale, unit
        cdef double* centred
        for response in range(count):
            centred, mean, shift = &values[response, 0], 0, 0
            # About the first value, so that a constant response becomes exactly 0.
            for i in range(n):
                centred[i] = y[response, i] - y[response, 0]
                mean += centred[i]
            mean /= n
            for i in range(n):
                centred[i] -= mean
            scale = (sqrt(dot(centred, centred, n) / (n - 1)) if standardises else 0) or 1
            if weights is not None:
                for i in range(n):
                    shift += centred[i] * roots[i] * roots[i]
                shift /= dot(&roots[0], &roots[0], n)
            for i in range(n):
                centred[i] = (centred[i] - shift) * roots[i] / scale
            self.means[response], self.scales[response] = y[response, 0] + (mean + shift), scale
            self.total += dot(centred, centred, n)
        if 0 < self.total < LEAST_MEAN_SQUARE * n:
            # R's absolute limits would take a response in such small units for a constant.
            unit = sqrt(self.total / n)
            self.values, self.scales, self.total = self.values / unit, np.multiply(self.scales, unit), n

    cdef terms(self, Basis basis, double[:, ::1] coordinates, dirs, cuts, termcond, steps):
        """Drop the terms that depend on earlier ones, and give the others' problem in the responses' own units."""
        cdef Py_ssize_t row, column, response, count = self.scales.shape[0]
        cdef double scale, intercept_norm = coordinates[0, 0]
        cdef Basis small
        cdef const double[:, :] lower
        kept, lower, small = triangulate(coordinates, basis.projections[: basis.size, :count].T.copy(), DEPENDENT)
        result = Terms(
            dirs if small.size == len(dirs) else dirs[kept],
            cuts if small.size == len(cuts) else cuts[kept],
            np.empty((small.size, small.size + count)),
            np.empty(count),
            termcond,
            steps,
        )
        cdef double[:, ::1] factor = result.factor
        cdef double[::1] rss = result.rss
        for row in range(small.size):
            for column in range(small.size):
                factor[row, column] = lower[column, row]
        for response in range(count):
            scale = self.scales[response]
            for row in range(small.size):
                factor[row, small.size + response] = small.projection_rows[row, response] * scale
            factor[0, small.size + response] += self.means[response] * intercept_norm
            rss[response] = (basis.residual_squares(response) + small.residual_squares(response)) * (scale * scale)
        return result


@cython.final
cdef class ForwardPass:
    """Slot 0 holds the intercept, and each step owns the next two slots even if it fills only one."""

    cdef object settings, search, allowed
    cdef Responses responses
    cdef Basis basis, hinge_span
    cdef Scanner scanner
    cdef Queue queue
    cdef list slots
    cdef Py_ssize_t n, p, degree
    cdef bint is_weighted

    def __cinit__(self, problem, weights, settings):
        self.settings, self.degree, self.is_weighted = settings, settings.degree, weights is not None
        self.p, self.n = p, n = problem.x.shape
        require_memory(n * (12 * p + 8 * min(settings.nk, 21)), f"earth on {n:,} rows of {p:,} predictors")
        self.responses = Responses(problem, weights, settings.scale_y)
        values, capacity = self.responses.values, min(settings.nk, n)
        # With weights, a plain column of ones rides along with the responses: see second_hinge_counts.
        self.basis = Basis(np.vstack([values, np.ones(n)]) if self.is_weighted else values, capacity)
        self.hinge_span = Basis(np.empty((0, capacity)), capacity) if self.is_weighted else None
        self.search = load_kernel("rflex.mars._knots").Search(
            problem.x, self.basis, len(values), settings, self.is_weighted, DEPENDENT if self.is_weighted else 1e-13
        )
        self.scanner = Scanner(self.search, settings, n, p, len(values))
        self.queue = Queue(settings.fast_k, settings.fast_beta)
        self.allowed = settings.allowed() if settings.allowed else None
        self.slots = [Term((), 0, self.search.add_term(self.responses.root_weights, True), list(range(p)))]

    cdef run(self):
        cdef double total = max(self.responses.total, LEAST_MEAN_SQUARE * self.n), thresh = self.settings.thresh
        cdef double rss = total, last_gain = total, rsq = 0, grsq, change, cap
        cdef Py_ssize_t step, leader, n_terms = 1
        cdef bint is_pair
        cdef list added, steps = []
        search, penalty, termcond = self.search, self.settings.penalty, NK_TOO_SMALL
        cdef double null_gcv = gcv(total, 1, self.n, penalty)
        for step in range(1, (self.settings.nk - 1) // 2 + 1):
            if self.is_weighted:
                search.begin_step(INFINITY, WEIGHTED_USABLE_SHARE)
            else:
                cap = min(CAP_PER_RSS * rss, CAP_PER_LAST_GAIN * last_gain)
                search.begin_step(cap, EARLY_USABLE_SHARE if step <= EARLY_STEPS else LATE_USABLE_SHARE)
            leader = self.find_leader(step)
            added, is_pair = ([], False) if leader < 0 else self.build(self.slots[leader])
            last_gain = search.gain
            rss = rss - last_gain if rss - last_gain >= NEGLIGIBLE else 0
            change, rsq = 1 - rss / total - rsq, 1 - rss / total
            change = change if fabs(change) >= NEGLIGIBLE else 0
            n_terms += 1 + is_pair
            grsq = 1 - <double> gcv(rss, n_terms, self.n, penalty) / null_gcv
            factors = (<Term> added[0]).factors if added else ()
            newest = factors[len(factors) - 1] if added else None
            steps.append(Step(grsq, rsq, change, newest, leader, len(factors), search.is_linear, is_pair, len(added)))
            termcond = stopping_rule(thresh, grsq, rsq, change, len(added) > 0)
            if termcond in (HIGH_RSQ, REACHED_NK) and added:
                self.slots += [*added, None][:2]
                self.queue.append(len(added), step)
                search.keep_leader()
            if termcond != REACHED_NK:
                break
        return self.finish(termcond, tuple(steps))

    cdef Py_ssize_t find_leader(self, Py_ssize_t step) except -2:
        """The slot of the parent of the best candidate, or -1."""
        cdef Py_ssize_t slot, leader = -1
        cdef list visits = [], searched = []
        cdef Term term
        for slot in self.queue.front(step - 1):
            term = self.slots[slot]
            if term is not None and len(term.factors) < self.degree:
                self.queue.scores[slot], self.queue.touched[slot] = -1, step
                if wanted := term.free if self.allowed is None else self.allowed_predictors(term):
                    visits.append((term, wanted))
                    searched.append(slot)
        for slot, (gain, leads) in zip(searched, self.scanner.compete(visits, step, self.basis.size)):
            self.queue.scores[slot] = gain
            if leads:
                leader = slot
        return leader

    cdef list allowed_predictors(self, Term term):
        directions = np.zeros(self.p, dtype=np.int64)
        for predictor, direction, _ in term.factors:
            directions[predictor] = direction
        return [j for j in term.free if self.allowed(len(term.factors) + 1, j, directions.copy())]

    cdef Term child(self, Term parent, int direction):
        """The parent times the winner's factor, now in the basis."""
        predictor, knot, row = self.search.predictor, self.search.knot, self.search.n_terms
        factors = (*parent.factors, (predictor, direction, knot))
        own_part = parent.parent.add_child(predictor, direction, knot, len(factors) < self.degree)
        return Term(factors, row, own_part, [] if own_part is None else [j for j in parent.free if j != predictor])

    cdef tuple build(self, Term parent):
        """The winner's terms, and whether they count as a pair."""
        search, settings = self.search, self.settings
        cdef bint is_plain = search.is_linear and (settings.auto_linpreds or settings.linear_only[search.predictor])
        cdef Term second, first = self.child(parent, 2 if is_plain else 1)
        if self.is_weighted:
            self.extend_hinge_span(first)
            if search.is_linear or (not parent.factors and self.used_predictors() == {search.predictor}):
                return [first], False
            second = self.child(parent, -1)
            if not self.second_hinge_counts(second):
                return [first], False
            self.extend_hinge_span(second)
            return [first, second], True
        if search.is_linear:
            # R then keeps an all-zero second hinge, which takes a place in the queue.
            return [first, self.child(parent, -1)] if not is_plain and search.last_knot_was_open else [first], False
        return ([first, self.child(parent, -1)], True) if search.is_open else ([first], False)

    cdef set used_predictors(self):
        cdef Term term
        return {factor[0] for term in self.slots if term is not None for factor in term.factors}

    cdef extend_hinge_span(self, Term term):
        cdef double[::1] unwanted = np.zeros(self.hinge_span.capacity)
        self.hinge_span.add(self.search.coordinates[term.row].copy(), &unwanted[0], DEPENDENT)

    cdef bint second_hinge_counts(self, Term term) except -1:
        """R's test with weights projects the hinge off the other terms and an unweighted column of ones."""
        cdef Py_ssize_t last = self.responses.scales.shape[0]
        cdef double[::1] hinge = self.search.coordinates[term.row].copy()
        cdef double[::1] ones = self.basis.projections[:, last].copy()
        cdef double hinge_squares = self.hinge_span.project_off(&hinge[0], NULL)
        cdef double ones_squares = self.hinge_span.project_off(&ones[0], NULL) + self.basis.residual_squares(last)
        cdef double product = dot(&hinge[0], &ones[0], ones.shape[0])
        return hinge_squares - product * product / max(ones_squares, 1e-300) > 0.01

    cdef finish(self, termcond, tuple steps):
        cdef Term term
        cdef list terms = [term for term in self.slots if term is not None]
        dirs, cuts = np.zeros((len(terms), self.p), np.int8), np.zeros((len(terms), self.p))
        cdef signed char[:, ::1] directions = dirs
        cdef double[:, ::1] knots = cuts, offered = self.search.coordinates
        cdef double[:, ::1] coordinates = np.empty((len(terms), self.basis.size))
        cdef Py_ssize_t row, column, predictor
        for row, term in enumerate(terms):
            for predictor, direction, knot in term.factors:
                directions[row, predictor], knots[row, predictor] = direction, knot
            for column in range(self.basis.size):
                coordinates[row, column] = offered[term.row, column]
        return self.responses.terms(self.basis, coordinates, dirs, cuts, termcond, steps)


cdef stopping_rule(double thresh, double grsq, double rsq, double change, bint found):
    """REACHED_NK if the pass may go on."""
    if thresh and grsq < -10:
        return GRSQ_INFINITE if grsq < -1000 else GRSQ_LOW
    if thresh and (change < thresh or not found):
        return SMALL_CHANGE
    if rsq >= 1 - thresh:
        return HIGH_RSQ
    return REACHED_NK if found else NOTHING_FOUND
