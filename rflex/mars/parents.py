"""The terms that the forward pass builds on: their grids of knots, their queue, and the search of their candidates."""

import math
from typing import Any

import numpy as np

from rflex.mars.problem import Settings
from rflex.numerics.threads import parallel_map, thread_count

Factor = tuple[int, int, float]  # predictor, direction (1 or -1 for a hinge, 2 for linear) and knot

# Rows times columns below which starting threads costs more than it saves.
THREADED_WORK = 400_000


class Term:
    """A product of factors. `parent` is its part in the kernel, or None if nothing can be built on it."""

    __slots__ = ("cached_bytes", "coordinates", "factors", "free", "last_step", "parent", "prepared")

    def __init__(self, factors: tuple[Factor, ...], coordinates: np.ndarray, parent: Any, free: list[int]) -> None:
        self.factors = factors
        self.coordinates = coordinates
        self.parent = parent
        self.free = free
        self.prepared: list[int] | None = None
        self.cached_bytes = 0
        self.last_step = 0

    def forget(self) -> None:
        self.parent.forget()
        self.prepared, self.cached_bytes = None, 0


def knot_grid(settings: Settings, n: int, p: int, n_positive: int, is_intercept: bool) -> tuple[int, int, int]:
    """The rows kept free of knots at each end, the rows between knots, and the count down to the first knot.

    The automatic spans are equations 45 and 43 of Friedman (1991), with the rounded constants that R's knots need.
    """
    end = settings.endspan or int(7.32193 + math.log(p) / 0.69315)
    if not is_intercept:
        end += int(settings.adjust_endspan * end + 0.5)
    end = max(1, min(end, n // 2 - 1))
    if settings.minspan < 0:
        spacing = -(-n // (1 - settings.minspan))
        return end, spacing, max(1, spacing * -(-end // spacing) - 1)
    spacing = settings.minspan or max(1, int((2.9702 + math.log(p * max(n_positive, 1))) / 1.7329))
    inner = max(0, n - 2 * end)
    return end, spacing, end + (inner if inner <= spacing else inner % spacing or spacing) // 2


def cache_budget(n: int, p: int, nk: int) -> int:
    """The bytes that all parents' statistics may take: twice the basis and three times x."""
    return 2**24 + 8 * n * (2 * nk + 3 * p)


class Queue:
    """The order in which parents are tried (Friedman 1993).

    As in R, entry k stands for slot k although a step that adds one term appends one entry and takes two slots.
    """

    def __init__(self, fast_k: int, fast_beta: float) -> None:
        self.length = max(3, fast_k) if fast_k > 0 else None
        self.ageing = 2 * fast_beta
        self.scores = [math.inf]
        self.touched = [0]

    def append(self, count: int, step: int) -> None:
        self.scores += [math.inf] * count
        self.touched += [step] * count

    def front(self, last_step: int) -> list[int]:
        ranked = sorted(range(len(self.scores)), key=self.scores.__getitem__, reverse=True)
        ageing, touched = self.ageing, self.touched
        aged = sorted([(rank + ageing * (last_step - touched[slot]), rank) for rank, slot in enumerate(ranked)])
        return [ranked[rank] for _, rank in aged[: self.length]]


class Scanner:
    """Searches parents, on several threads if they are large, and keeps their statistics within a memory budget."""

    def __init__(self, search: Any, settings: Settings, n: int, p: int, n_responses: int) -> None:
        self.search, self.settings, self.n, self.p = search, settings, n, p
        self.knot_bytes = 8 * (4 + n_responses)
        self.spare_bytes = cache_budget(n, p, settings.nk)
        self.cached: list[Term] = []
        self.threads = thread_count(settings.n_jobs) if n * p >= THREADED_WORK // 20 else 1
        parallel_map(search.sort, range(p), self.threads if 20 * n * p >= THREADED_WORK else 1)

    def compete(self, visits: list[tuple[Term, list[int]]], step: int, n_columns: int) -> list[tuple[float, bool]]:
        """Each parent's best gain on the listed predictors, and whether it took the lead."""
        for term, _ in visits:
            term.last_step = step
        self._scan([term for term, wanted in visits if term.prepared == wanted or self._cache(term, wanted)], n_columns)
        outcomes = []
        for term, wanted in visits:
            if term.prepared is None:
                term.parent.prepare(wanted, *self._grid(term))
                self._scan([term], n_columns)
            outcomes.append(self.search.compare(term.parent))
            if term.prepared is None:
                term.forget()
        return outcomes

    def _grid(self, term: Term) -> tuple[int, int, int]:
        return knot_grid(self.settings, self.n, self.p, term.parent.n_positive, not term.factors)

    def _cache(self, term: Term, wanted: list[int]) -> bool:
        """Make room for a parent's statistics, at the cost of those longest unused. False if there is none."""
        if term.prepared is not None:
            self._evict(term)
        grid = self._grid(term)
        needed = len(wanted) * (4 * term.parent.n_rows + self.knot_bytes * (term.parent.n_positive // grid[1]))
        while needed > self.spare_bytes:
            oldest = min(self.cached, key=lambda other: other.last_step, default=term)
            if oldest.last_step == term.last_step:
                return False
            self._evict(oldest)
        term.parent.prepare(wanted, *grid)
        term.prepared, term.cached_bytes = wanted, needed
        self.spare_bytes -= needed
        self.cached.append(term)
        return True

    def _evict(self, term: Term) -> None:
        self.spare_bytes += term.cached_bytes
        self.cached.remove(term)
        term.forget()

    def _scan(self, terms: list[Term], n_columns: int) -> None:
        if self.threads > 1:
            parents = [term.parent for term in terms]
            works = [_work(parent, n_columns) for parent in parents]
            if (total := sum(works)) >= THREADED_WORK:
                pieces = []
                for parent, work in sorted(zip(parents, works), key=lambda pair: -pair[1]):
                    width = parent.n_predictors
                    count = min(width, self.threads, -(-2 * self.threads * work // total))
                    pieces += [(parent, width * i // count, width * (i + 1) // count) for i in range(count)]
                parallel_map(lambda piece: piece[0].scan(piece[1], piece[2]), pieces, self.threads)
                return
        for term in terms:
            term.parent.scan(0, term.parent.n_predictors)


def _work(parent: Any, n_columns: int) -> int:
    columns = n_columns - parent.columns_seen + (2 if parent.columns_seen else 12)
    return parent.n_rows * parent.n_predictors * columns
