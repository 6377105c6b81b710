"""Moments, exact quantiles and orthogonal polynomials of values that lie in many partitions."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Protocol, TypeVar

import numpy as np

from rflex.design.transforms import State

Total = TypeVar("Total")
_SKETCH_POINTS = 2048


class Spread(Protocol):
    """A variable in partitions: the sum of a task's results on the values of each."""

    def __call__(self, task: Callable[[np.ndarray], Total], /) -> Total: ...


@dataclass
class Pile:
    """Arrays that are joined end to end when they are added."""

    values: np.ndarray

    def __add__(self, other: "Pile") -> "Pile":
        return Pile(np.concatenate([self.values, other.values]))


@dataclass
class Moments:
    """Of the values that are present, in each column. They add as in Chan, Golub and LeVeque (1983)."""

    size: int
    count: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # about the mean
    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray) -> "Moments":
        columns = values[:, None] if values.ndim == 1 else values
        count = np.count_nonzero(~np.isnan(columns), axis=0)
        mean = np.nansum(columns, axis=0) / np.maximum(count, 1)
        low, high = np.fmin.reduce(columns, initial=np.inf), np.fmax.reduce(columns, initial=-np.inf)
        return cls(len(columns), count, mean, np.nansum(np.square(columns - mean), axis=0), low, high)

    def __add__(self, other: "Moments") -> "Moments":
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / np.maximum(count, 1)
        squares = self.squares + other.squares + gap * gap * self.count * share
        low, high = np.minimum(self.low, other.low), np.maximum(self.high, other.high)
        return Moments(self.size + other.size, count, self.mean + gap * share, squares, low, high)


def quantiles(spread: Spread, shares: np.ndarray, low: float = -np.inf, high: float = np.inf) -> np.ndarray:
    """R's type 7, of the values from `low` to `high`. One pass brackets each, and a second looks inside."""
    count, slack, sketch = spread(partial(_sketch, low, high))
    if not count:
        return np.full(len(shares), np.nan)
    points, weights = sketch.values[np.argsort(sketch.values[:, 0])].T
    places = 1 + (count - 1) * shares
    ranks = np.floor(places).astype(np.int64) - 1
    # Of the values up to a point, the sketch misses fewer than `slack`.
    reached, padded = np.cumsum(weights), np.concatenate([[low], points, [high]])
    starts, stops = padded[reached.searchsorted(ranks - slack, "right")], padded[reached.searchsorted(ranks + 2) + 1]
    found = np.empty(len(shares))
    for j, (below, inside) in enumerate(spread(partial(_bracketed, low, high, starts, stops))):
        values, counts = inside.values[np.argsort(inside.values[:, 0])].T
        wanted = np.array([ranks[j], np.ceil(places[j]) - 1])
        lower, upper = values[np.searchsorted(below + np.cumsum(counts), wanted, "right")]
        share = places[j] - np.floor(places[j])
        found[j] = lower if lower == upper else (1 - share) * lower + share * upper
    return found


def _sorted_within(low: float, high: float, values: np.ndarray) -> np.ndarray:
    return np.sort(values[(values >= low) & (values <= high)])


def _sketch(low: float, high: float, values: np.ndarray) -> tuple[int, int, Pile]:
    ordered = _sorted_within(low, high, values)
    step = len(ordered) // _SKETCH_POINTS + 1
    points = ordered[step - 1 :: step]
    return len(ordered), step, Pile(np.column_stack([points, np.full(len(points), step)]))


def _bracketed(
    low: float, high: float, starts: np.ndarray, stops: np.ndarray, values: np.ndarray
) -> list[tuple[int, Pile]]:
    """For each bracket, how many values lie below it, and those inside it with their counts."""
    ordered = _sorted_within(low, high, values)
    spans = zip(ordered.searchsorted(starts).tolist(), ordered.searchsorted(stops, "right").tolist())
    return [(first, Pile(np.column_stack(np.unique(ordered[first:last], return_counts=True)))) for first, last in spans]


def recurrence(spread: Spread, degree: int) -> State:
    """That of the monic orthogonal polynomials, by Stieltjes' procedure: a pass for each degree."""
    alpha: dict[int, float] = {}
    norms: dict[int, float] = {}
    for order in range(degree + 1):
        norms[order], moment = spread(partial(_next_sums, dict(alpha), dict(norms)))
        if order < degree:
            alpha[order] = moment / norms[order]
    return {"alpha": alpha, "norms2": norms}


def _next_sums(alpha: dict[int, float], norms: dict[int, float], x: np.ndarray) -> tuple[float, float]:
    previous, current = np.zeros(len(x)), np.ones(len(x))
    for k, centre in alpha.items():
        previous, current = current, (x - centre) * current - (norms[k] / norms[k - 1] if k else 0) * previous
    return np.sum(current**2), np.sum(x * current**2)
