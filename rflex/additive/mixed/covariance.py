"""Omega = G C G + Z Psi Z', the covariance of all that the smooths leave, through W' Omega^-1 W and log|Omega|.

The rows are whitened and summed by group, and the random effects are then eliminated from the inside out. Only the
first step depends on the number of rows, and it is repeated only when G or C changes.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from rflex.additive.mixed.correlations import Correlation, kernel
from rflex.additive.mixed.grouping import Layout
from rflex.additive.mixed.variances import Spread

# Under AR(1), (1 - phi^2) times a cross-product is quadratic in phi, so three passes give it everywhere. Near 1 that
# would cancel.
_NODE = 0.8
_MOST_INTERPOLATED = 0.96


class Products(NamedTuple):
    """Of whitened rows: each innermost group's Z'[Z W], and W'W."""

    by_group: np.ndarray
    gram: np.ndarray
    log_det: float


class Covariance:
    """Its free parameters are those of each level of `random`, outermost first, of the correlation and of G."""

    def __init__(
        self, layout: Layout, correlation: Correlation | None, spread: Spread, columns: np.ndarray, response: np.ndarray
    ) -> None:
        self.groupings, self.series, self.correlation, self.spread = (
            layout.groupings,
            layout.series,
            correlation,
            spread,
        )
        self.rows = np.column_stack([*(level.columns for level in reversed(self.groupings)), columns, response])
        self.n_random = sum(level.size for level in self.groupings)
        self.held = correlation.start(self.series) if correlation and self.series else np.empty(0)
        starts = [*(level.start() for level in self.groupings), self.held[: 0 if self._is_held else None], spread.start]
        self.start = np.concatenate(starts)
        *self.level_spans, self.correlation_span, self.spread_span = (
            slice(*ends) for ends in pairwise(accumulate(map(len, starts), initial=0))
        )
        self._is_quadratic = bool(
            correlation and self.series and correlation.is_plain_ar1(self.series) and not self._is_held
        ) and not len(spread.start)
        self._kernel = kernel()
        self._last: tuple[Sequence[float], Products] | None = None

    @property
    def _is_held(self) -> bool:
        return self.correlation is not None and self.correlation.fixed

    def correlation_parameters(self, free: Sequence[float] | np.ndarray) -> np.ndarray:
        return self.held if self._is_held else np.array(free[self.correlation_span])

    def other_starts(self, free: np.ndarray) -> list[np.ndarray]:
        """`free` with each of the correlation's other starts."""
        if not self.correlation or not self.series or self._is_held:
            return []
        span = self.correlation_span
        starts = self.correlation.other_starts(free[span], self.series)
        return [np.concatenate([free[: span.start], start, free[span.stop :]]) for start in starts]

    def _pass(self, correlated: np.ndarray, spread: np.ndarray) -> Products:
        logs, rows, log_det = self.spread.logs(spread), self.rows, 0.0
        if logs is not None:
            rows, log_det = rows * np.exp(-logs)[:, None], 2 * float(logs.sum())
        if self.correlation and self.series:
            rows = rows.copy() if logs is None else rows
            log_det += self.correlation.whiten(correlated, self.series, rows)
        by_group = np.zeros((len(self.groupings[-1].labels) if self.groupings else 0, self.n_random, rows.shape[1]))
        if self.groupings:
            self._kernel.sum_by_group(rows, self.groupings[-1].bounds, by_group)
        return Products(by_group, (rows.T @ rows)[self.n_random :, self.n_random :], log_det)

    @cached_property
    def _nodes(self) -> tuple[list[Products], np.ndarray]:
        nodes = [self._pass(2 * np.arctanh([phi]), self.spread.start) for phi in (-_NODE, 0.0, _NODE)]
        return nodes, np.array([np.concatenate([node.by_group.ravel(), node.gram.ravel()]) for node in nodes])

    def _interpolated(self, phi: float) -> Products:
        (_, plain, outer), table = self._nodes
        x, rest, at_node = phi / _NODE, 1 - phi * phi, 1 - _NODE**2
        flat = np.dot([at_node * x * (x - 1) / 2 / rest, (1 - x * x) / rest, at_node * x * (x + 1) / 2 / rest], table)
        log_det = plain.log_det + (outer.log_det - plain.log_det) * math.log1p(-phi * phi) / math.log(at_node)
        split = plain.by_group.size
        return Products(flat[:split].reshape(plain.by_group.shape), flat[split:].reshape(plain.gram.shape), log_det)

    def products(self, free: list[float]) -> Products:
        key = free[self.correlation_span.start :]
        if self._last is None or self._last[0] != key:
            if self._is_quadratic and abs(phi := math.tanh(key[0] / 2)) < _MOST_INTERPOLATED:
                self._last = key, self._interpolated(phi)
            else:
                self._last = key, self._pass(self.correlation_parameters(free), np.array(free[self.spread_span]))
        return self._last[1]

    def reduced(self, free: list[float], factors: list[np.ndarray] | None = None) -> tuple[np.ndarray, float]:
        """W' Omega^-1 W, and log|Omega| or NaN. Each level's eliminated rows go to `factors`, innermost first."""
        by_group, gram, log_det = self.products(free)
        for level, span in zip(self.groupings[::-1], self.level_spans[::-1]):
            size, n_left = level.size, by_group.shape[1]
            factor = np.empty((len(by_group), size, by_group.shape[2]))
            log_det += self._kernel.eliminate(by_group, level.root(free[span]), factor)
            taken = factor.reshape(-1, factor.shape[2])[:, n_left:]
            gram = gram - taken.T @ taken
            if n_left > size:
                outside = by_group[:, size:, size:] - factor[:, :, size:n_left].transpose(0, 2, 1) @ factor[:, :, size:]
                by_group = np.ascontiguousarray(np.add.reduceat(outside, level.first_children))
            if factors is not None:
                factors.append(factor)
        return gram, log_det

    def effects(self, free: list[float], coefficients: np.ndarray) -> list[np.ndarray]:
        """Each level's predicted effects, outermost first, given the coefficients of W's columns."""
        factors: list[np.ndarray] = []
        self.reduced(free, factors)
        weights, outside, effects = np.append(-coefficients, 1.0), np.empty((1, 0)), []
        for level, span, factor in zip(self.groupings, self.level_spans, factors[::-1]):
            outside, size = outside[level.parents], level.size
            target = factor[:, :, -len(weights) :] @ weights
            target -= np.einsum("gij,gj->gi", factor[:, :, size : -len(weights)], outside)
            for i in reversed(range(size)):
                target[:, i] -= (factor[:, i, i + 1 : size] * target[:, i + 1 :]).sum(axis=1)
                target[:, i] /= factor[:, i, i]
            effects.append(target @ level.root(free[span]).T)
            outside = np.hstack([effects[-1], outside])
        return effects
