"""The forward pass: add the best hinge, or pair of hinges, until one of R's stopping rules applies."""

import math
from typing import NamedTuple

import numpy as np

from rflex.mars._basis import Basis, triangulate
from rflex.mars._terms import evaluate
from rflex.mars.parents import Factor, Queue, Scanner, Term
from rflex.mars.problem import Problem, Settings, gcv
from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory

DEPENDENT = 1e-8  # a column with less of its norm off the others adds nothing
NK_TOO_SMALL, GRSQ_INFINITE, GRSQ_LOW, SMALL_CHANGE, HIGH_RSQ, NOTHING_FOUND, REACHED_NK = range(1, 8)

# R's guards against knots that seem good only through rounding. They decide which knots win, so they are R's exactly.
# No knot can truly gain more than the RSS that is left, and one that gains far more than the last winner is suspect.
CAP_PER_RSS, CAP_PER_LAST_GAIN = 1.01, 10
# The share of a hinge's squares that must lie off the model. Early knots must be well apart from the terms so far;
# later ones refine those terms, and so lie close to them.
EARLY_STEPS, EARLY_USABLE_SHARE, LATE_USABLE_SHARE = 7, 0.01, 1e-5
WEIGHTED_USABLE_SHARE = 1e-10  # with weights R has neither guard, and passes over only dependent hinges
NEGLIGIBLE = 1e-10  # RSS is tracked by subtraction, so a smaller RSS or change in RSq is rounding
LEAST_MEAN_SQUARE = 1e-8  # a response with less counts as constant; as a floor, it keeps RSq defined


class Step(NamedTuple):
    """What one search found, for the trace. `factor` is None if it found nothing."""

    grsq: float
    rsq: float
    change: float
    factor: Factor | None
    parent_slot: int
    degree: int
    is_linear: bool
    is_pair: bool
    n_added: int  # may include a second hinge that is all zero


class Terms(NamedTuple):
    """The terms that pruning starts from, and their least-squares problem in triangular form.

    `factor` is R of the weighted terms' QR decomposition followed by Q'y; `rss` is what is left of each response.
    """

    dirs: np.ndarray
    cuts: np.ndarray
    factor: np.ndarray
    rss: np.ndarray
    termcond: int
    steps: tuple[Step, ...] | None = None


class _Responses:
    """The responses centred, weighted and scaled for the forward pass, and the way back."""

    def __init__(self, problem: Problem, weights: np.ndarray | None, scale: bool) -> None:
        y = problem.y if problem.wp is None else problem.y * np.sqrt(problem.wp)[:, None]
        n = y.shape[1]
        # About the first value, so that a constant response becomes exactly 0.
        centred = y - y[:, :1]
        mean = centred.sum(axis=1, keepdims=True) / n
        centred -= mean
        self.scales = np.sqrt(np.einsum("ij,ij->i", centred, centred) / (n - 1)) if scale else np.ones(len(y))
        self.scales[self.scales == 0] = 1
        self.root_weights = np.ones(n) if weights is None else np.sqrt(weights)
        if weights is not None:
            shift = np.einsum("ij,j->i", centred, weights)[:, None] / weights.sum()
            centred, mean = (centred - shift) * self.root_weights, mean + shift
        self.means = (y[:, :1] + mean)[:, 0]
        centred /= self.scales[:, None]
        self.total = float(np.einsum("ij,ij", centred, centred))
        if 0 < self.total < LEAST_MEAN_SQUARE * n:
            # R's absolute limits would take a response in such small units for a constant.
            unit = math.sqrt(self.total / n)
            centred, self.scales, self.total = centred / unit, self.scales * unit, n
        self.values = centred

    def terms(self, basis: Basis, coordinates: np.ndarray, dirs: np.ndarray, cuts: np.ndarray, termcond: int) -> Terms:
        """Drop the terms that depend on earlier ones, and give the others' problem in the responses' own units."""
        count = len(self.scales)
        projections = basis.projections[: basis.size, :count].T.copy()
        intercept_norm = coordinates[0, 0]
        kept, lower, small = triangulate(coordinates[:, : basis.size].copy(), projections, DEPENDENT)
        rotated = small.projections[: len(kept)] * self.scales
        rotated[0] += self.means * intercept_norm
        rss = (basis.residual_squares()[:count] + small.residual_squares()) * self.scales**2
        factor = np.empty((len(kept), len(kept) + count))
        factor[:, : len(kept)], factor[:, len(kept) :] = lower.T, rotated
        if len(kept) < len(dirs):
            dirs, cuts = dirs[kept], cuts[kept]
        return Terms(dirs, cuts, factor, rss, termcond)


def given_terms(
    problem: Problem, weights: np.ndarray | None, dirs: np.ndarray, cuts: np.ndarray, termcond: int
) -> Terms:
    """The terms of an earlier forward pass, on this problem."""
    responses = _Responses(problem, weights, False)
    columns = evaluate(problem.x, dirs, cuts)
    columns *= responses.root_weights
    kept, lower, basis = triangulate(columns, responses.values, DEPENDENT)
    return responses.terms(basis, lower, dirs[kept], cuts[kept], termcond)


def forward_pass(problem: Problem, weights: np.ndarray | None, settings: Settings) -> Terms:
    return _ForwardPass(problem, weights, settings).run()


class _ForwardPass:
    """Slot 0 holds the intercept, and each step owns the next two slots even if it fills only one."""

    def __init__(self, problem: Problem, weights: np.ndarray | None, settings: Settings) -> None:
        self.settings, self.is_weighted = settings, weights is not None
        self.p, self.n = p, n = problem.x.shape
        require_memory(n * (12 * p + 8 * min(settings.nk, 21)), f"earth on {n:,} rows of {p:,} predictors")
        self.responses = responses = _Responses(problem, weights, settings.scale_y)
        count = len(responses.values)
        self.capacity = min(settings.nk, n)
        # With weights, a plain column of ones rides along with the responses: see _second_hinge_counts.
        self.basis = Basis(
            np.vstack([responses.values, np.ones(n)]) if self.is_weighted else responses.values, self.capacity
        )
        self.hinge_span = Basis(np.empty((0, self.capacity)), self.capacity) if self.is_weighted else None
        self.discounts = np.full(p, 1.0 + settings.newvar_penalty)
        self.kernel = load_kernel("rflex.mars._knots")
        linear_only = settings.linear_only.view(np.uint8)
        self.search = self.kernel.Search(problem.x, self.basis, count, linear_only, self.discounts, self.is_weighted)
        self.scanner = Scanner(self.search, settings, n, p, count)
        self.queue = Queue(settings.fast_k, settings.fast_beta)
        self.allowed = settings.allowed() if settings.allowed else None
        self.slots: list[Term | None] = [self._new_term((), responses.root_weights.copy(), list(range(p)))]

    def run(self) -> Terms:
        settings, search, n = self.settings, self.search, self.n
        rss = last_gain = total = max(self.responses.total, LEAST_MEAN_SQUARE * n)
        null_gcv = gcv(total, 1, n, settings.penalty)
        termcond, n_terms, rsq, steps = NK_TOO_SMALL, 1, 0.0, []
        for step in range(1, (settings.nk - 1) // 2 + 1):
            if self.is_weighted:
                search.begin_step(math.inf, WEIGHTED_USABLE_SHARE)
            else:
                cap = min(CAP_PER_RSS * rss, CAP_PER_LAST_GAIN * last_gain)
                search.begin_step(cap, EARLY_USABLE_SHARE if step <= EARLY_STEPS else LATE_USABLE_SHARE)
            leader = self._search(step)
            added, is_pair = ([], False) if leader < 0 else self._build(self.slots[leader])
            last_gain = search.gain
            rss = rss - last_gain if rss - last_gain >= NEGLIGIBLE else 0
            change, rsq = 1 - rss / total - rsq, 1 - rss / total
            change = change if abs(change) >= NEGLIGIBLE else 0
            n_terms += 1 + is_pair
            grsq = 1 - gcv(rss, n_terms, n, settings.penalty) / null_gcv
            factors = added[0].factors if added else ()
            newest = factors[-1] if added else None
            steps.append(Step(grsq, rsq, change, newest, leader, len(factors), search.is_linear, is_pair, len(added)))
            termcond = _stopping_rule(settings.thresh, grsq, rsq, change, bool(added))
            if termcond in (HIGH_RSQ, REACHED_NK) and added:
                self.slots += [*added, None][:2]
                self.queue.append(len(added), step)
                self.discounts[search.predictor] = 1
            if termcond != REACHED_NK:
                break
        return self._finish(termcond)._replace(steps=tuple(steps))

    def _search(self, step: int) -> int:
        """The slot of the parent of the best candidate, or -1."""
        queue, slots = self.queue, self.slots
        visits, searched = [], []
        for slot in queue.front(step - 1):
            term = slots[slot]
            if term is not None and len(term.factors) < self.settings.degree:
                queue.scores[slot], queue.touched[slot] = -1, step
                if wanted := term.free if self.allowed is None else self._allowed_predictors(term):
                    visits.append((term, wanted))
                    searched.append(slot)
        leader = -1
        for slot, (gain, leads) in zip(searched, self.scanner.compete(visits, step, self.basis.size)):
            queue.scores[slot] = gain
            if leads:
                leader = slot
        return leader

    def _allowed_predictors(self, term: Term) -> list[int]:
        assert self.allowed is not None
        directions = np.zeros(self.p, dtype=np.int64)
        for predictor, direction, _ in term.factors:
            directions[predictor] = direction
        return [j for j in term.free if self.allowed(len(term.factors) + 1, j, directions.copy())]

    def _new_term(self, factors: tuple[Factor, ...], column: np.ndarray, free: list[int]) -> Term:
        parent = self.kernel.Parent(self.search, column) if len(factors) < self.settings.degree else None
        coordinates = np.zeros(self.capacity)
        self.basis.add(column, coordinates, DEPENDENT if self.is_weighted else 1e-13)
        return Term(factors, coordinates, parent, free)

    def _build(self, parent: Term | None) -> tuple[list[Term], bool]:
        """The winner's terms, now in the basis, and whether they count as a pair."""
        assert parent is not None
        search = self.search
        predictor, knot = search.predictor, search.knot
        free = [j for j in parent.free if j != predictor]

        def child(direction: int) -> Term:
            column = parent.parent.times(predictor, direction, knot)
            return self._new_term((*parent.factors, (predictor, direction, knot)), column, free)

        is_plain = search.is_linear and (self.settings.auto_linpreds or self.settings.linear_only[predictor])
        first = child(2 if is_plain else 1)
        if self.is_weighted:
            self._extend_hinge_span(first)
            if search.is_linear or (not parent.factors and self._uses_only(predictor)):
                return [first], False
            second = child(-1)
            if not self._second_hinge_counts(second):
                return [first], False
            self._extend_hinge_span(second)
            return [first, second], True
        if search.is_linear:
            # R then keeps an all-zero second hinge, which takes a place in the queue.
            return [first, child(-1)] if not is_plain and search.last_knot_was_open else [first], False
        return ([first, child(-1)], True) if search.is_open else ([first], False)

    def _uses_only(self, predictor: int) -> bool:
        return {factor[0] for term in self.slots if term for factor in term.factors} == {predictor}

    def _extend_hinge_span(self, term: Term) -> None:
        assert self.hinge_span is not None
        self.hinge_span.add(term.coordinates.copy(), np.zeros(self.capacity), DEPENDENT)

    def _second_hinge_counts(self, term: Term) -> bool:
        """R's test with weights projects the hinge off the other terms and an unweighted column of ones."""
        assert self.hinge_span is not None
        hinge, ones = term.coordinates.copy(), self.basis.projections[:, -1].copy()
        hinge_squares = self.hinge_span.remainder(hinge)
        ones_squares = self.hinge_span.remainder(ones) + self.basis.residual_squares()[-1]
        return bool(hinge_squares - (hinge @ ones) ** 2 / max(ones_squares, 1e-300) > 0.01)

    def _finish(self, termcond: int) -> Terms:
        terms = [term for term in self.slots if term]
        dirs, cuts = np.zeros((len(terms), self.p), np.int8), np.zeros((len(terms), self.p))
        for row, term in enumerate(terms):
            for predictor, direction, knot in term.factors:
                dirs[row, predictor], cuts[row, predictor] = direction, knot
        return self.responses.terms(self.basis, np.array([term.coordinates for term in terms]), dirs, cuts, termcond)


def _stopping_rule(thresh: float, grsq: float, rsq: float, change: float, found: bool) -> int:
    """REACHED_NK if the pass may go on."""
    if thresh and grsq < -10:
        return GRSQ_INFINITE if grsq < -1000 else GRSQ_LOW
    if thresh and (change < thresh or not found):
        return SMALL_CHANGE
    if rsq >= 1 - thresh:
        return HIGH_RSQ
    return REACHED_NK if found else NOTHING_FOUND
