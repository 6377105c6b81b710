"""The pruning pass: a table with the best subset found for each size, and the subset that GCV selects.

All of it works on the small triangular problem that the forward pass leaves, never on the rows.
"""

import math

import numpy as np

from rflex.arguments import warn
from rflex.linear.least_squares import kernel
from rflex.mars._subsets import back_substitute, backward, exhaustive, reduced, solved
from rflex.mars.outcome import Terms
from rflex.mars.problem import Settings, gcv, zap_rss
from rflex.mars.state import Mars

Table = tuple[np.ndarray, np.ndarray]  # subsets (terms from 1, padded with zeros) and their RSS

_IMPROVES = 1 - 1e-12


def prune(terms: Terms, n_rows: int, wp: np.ndarray | None, settings: Settings) -> Mars:
    count, n_responses = len(terms.factor), len(terms.rss)
    largest = min(settings.nprune or count, count)
    subsets, rss = _table(terms.factor, sum(terms.rss.tolist()), largest, settings)
    rss = zap_rss(rss, rss[0])
    gcvs = np.array([gcv(value, size, n_rows, settings.penalty) for size, value in enumerate(rss.tolist(), 1)])
    scales = np.ones(n_responses) if wp is None else np.sqrt(wp)
    size = int(gcvs[:largest].argmin()) + 1
    selected = np.arange(largest) if settings.pmethod == "none" else subsets[size - 1, :size] - 1
    coefficients = solved(terms.factor, terms.rss, scales, selected)[0]
    return Mars(
        terms.dirs,
        terms.cuts,
        terms.termcond,
        terms.factor,
        terms.rss,
        scales,
        subsets,
        rss,
        gcvs,
        selected,
        coefficients,
    )


def _table(factor: np.ndarray, full_rss: float, largest: int, settings: Settings) -> Table:
    count, method = len(factor), settings.pmethod
    nested = settings.nested_pruning or count <= 2 or factor.shape[1] > count + 1
    if method == "exhaustive" and not nested:
        triangle = factor[:, :count]
        ratio = 1 / np.linalg.cond(triangle)
        # Terms that merely differ in their units are not ill conditioned.
        if max(ratio, 1 / np.linalg.cond(triangle / np.linalg.norm(triangle, axis=0))) < settings.exhaustive_tol:
            warn(f'forced pmethod="backward" because the terms are ill conditioned (singular value ratio {ratio:.2g})')
            method = "backward"
        elif (n_subsets := sum(math.comb(count, size + 1) for size in range(largest))) > 1e9:
            print(f"Exhaustive pruning: number of subsets {n_subsets:.2g}   bx sing val ratio {ratio:.2g}")
    if method in ("forward", "seqrep") and not nested:
        return _Stepwise(factor, full_rss).forward() if method == "forward" else _Stepwise(factor, full_rss).replace()
    subsets, rss, ranking = backward(factor.copy(), full_rss, nested)
    if method != "exhaustive" or nested:
        return subsets, rss
    lower, basis = reduced(factor, ranking - 1)
    exhaustive(np.ascontiguousarray(np.hstack([lower.T, basis.projections])), ranking, full_rss, subsets, rss, largest)
    for size in range(1, largest + 1):
        subsets[size - 1, :size].sort()
    return subsets[:largest, :largest].copy(), rss[:largest]


class _Stepwise:
    """Searches that grow a subset. Each row of the table starts as the leading terms, and yields to a better set."""

    def __init__(self, factor: np.ndarray, full_rss: float) -> None:
        self.count = count = len(factor)
        self.columns, self.y, self.full_rss = factor[:, :count], factor[:, count], full_rss
        self.subsets = np.tril(np.arange(1, count + 1) * np.ones((count, 1), np.int64))
        self.rss = full_rss + np.append(np.cumsum(self.y[:0:-1] ** 2)[::-1], 0)

    def _offer(self, terms: list[int], rss: float) -> None:
        size = len(terms)
        if rss < self.rss[size - 1] * _IMPROVES and set(terms) != set(self.subsets[size - 1, :size] - 1):
            self.subsets[size - 1, :size], self.rss[size - 1] = np.add(terms, 1), rss

    def forward(self) -> Table:
        columns, residual = self.columns.T.copy(), self.y.copy()
        members, outsiders, entering = [], list(range(self.count)), 0
        while len(outsiders) > 1:
            members.append(outsiders.pop(entering))
            unit = columns[members[-1]] / np.linalg.norm(columns[members[-1]])
            residual -= unit * (unit @ residual)
            columns -= np.outer(columns @ unit, unit)
            self._offer(members, self.full_rss + residual @ residual)
            others = columns[outsiders]
            entering = _first_best((others @ residual) ** 2 / np.einsum("ij,ij->i", others, others))
        return self.subsets, self.rss

    def replace(self) -> Table:
        """Sequential replacement (Miller 2002, section 3.5): add a term, then swap for as long as that helps."""
        members, outsiders = [0], list(range(1, self.count))
        while len(outsiders) > 1:
            members.append(outsiders.pop(0))
            latest = None
            while swap := self._best_swap(members, outsiders, latest):
                leaving, latest = swap
                members = [*(term for term in members if term != leaving), latest]
                outsiders = [leaving, *(term for term in outsiders if term != latest)]
        return self.subsets, self.rss

    def _best_swap(self, members: list[int], outsiders: list[int], latest: int | None) -> tuple[int, int] | None:
        size = len(members)
        upper = kernel().triangle_of(self.columns[:, members + outsiders], self.y, None)
        rss = self.full_rss + upper[size:, -1] @ upper[size:, -1]
        # Row j is the direction that member j alone spans, which returns to the others' residuals when it leaves.
        directions = np.eye(size)
        back_substitute(upper[:size, :size].T, directions)
        freed = directions @ upper[:size, size:] / np.sqrt(np.einsum("ij,ij->i", directions, directions))[:, None]
        outside, losses = upper[size:, size:-1], freed[:, -1] ** 2
        gains = (upper[size:, -1] @ outside + freed[:, :-1] * freed[:, -1:]) ** 2
        gains /= np.einsum("ij,ij->j", outside, outside) + freed[:, :-1] ** 2
        best, best_gain = None, 0.0
        for position in np.flatnonzero(
            rss + losses - gains.max(axis=1) < rss * _IMPROVES - 1e-20 * self.rss[0]
        ).tolist():
            if members[position] not in (0, latest):
                incoming = _first_best(gains[position])
                gain, others = gains[position, incoming], members[:position] + members[position + 1 :]
                self._offer(sorted([*others, outsiders[incoming]]), rss + losses[position] - gain)
                if gain > best_gain:
                    best, best_gain = (members[position], outsiders[incoming]), gain
        return best


def _first_best(gains: np.ndarray) -> int:
    return int(np.argmax(gains >= gains.max() * _IMPROVES))
