"""Keeps rows without weight, and the units and origins of the data, from spoiling a projection pursuit.

R's spans and knots count every row, its GCV takes the total weight for the number of rows, and its search for a
direction stalls along a predictor that is far from zero. Such data are also fitted in a tidy form.
"""

import contextlib
import dataclasses
from collections.abc import Callable

import numpy as np

from rflex.pursuit.state import Ridges
from rflex.smoothers.weighting import agrees, near_one

Pursuit = Callable[[np.ndarray, np.ndarray, np.ndarray], Ridges]

_MOST_RANGES_FROM_ZERO = 20
_MOST_RATIO_OF_RANGES = 3e5
_LUCK = 1.05  # the search is chaotic, so another start can gain this much by chance


def pursue_in_any_units(pursuit: Pursuit, x: np.ndarray, y: np.ndarray, w: np.ndarray, uses_gcv: bool) -> Ridges:
    """R's fit where it is as good as that of the tidy data, and otherwise the latter. `y` has a row per response."""
    used = slice(None) if w.all() else w > 0
    counted, misleads_gcv = x[used], uses_gcv and not _adds_up_to_rows(w[used])
    misleads = len(counted) < len(x) or misleads_gcv
    is_awkward = _is_awkward(counted)
    if not (misleads or is_awkward):
        return pursuit(x, y, w if uses_gcv else near_one(w))
    centre, scale = np.zeros(x.shape[1]), np.ones(x.shape[1])
    if is_awkward:
        centre, scale = counted.mean(axis=0), np.where(np.ptp(counted, axis=0) > 0, counted.std(axis=0), 1)
    weights = w[used] if uses_gcv and not misleads_gcv else near_one(w[used])
    if misleads_gcv:
        weights = weights / weights.mean()
    tidy = _on_all_rows(pursuit((counted - centre) / scale, y[:, used], weights), x, used, scale)
    # Where R's fit fails, the tidy one stands.
    with contextlib.suppress(ValueError):
        plain = pursuit(x, y, w if uses_gcv else near_one(w))
        is_as_good = not misleads and plain.error <= _LUCK * tidy.error
        if is_as_good or agrees(plain.combine(plain.values).T, tidy.combine(tidy.values).T, y, w):
            return plain
    return tidy


def _adds_up_to_rows(w: np.ndarray) -> bool:
    """Whether the total weight can pass for a number of rows: the weights are near 1, or are small counts."""
    mean = w.mean()
    return bool(0.5 <= mean <= 2 or (mean < 10 and w.min() == 1 and (w == np.rint(w)).all()))


def _is_awkward(x: np.ndarray) -> bool:
    low, high = x.min(axis=0), x.max(axis=0)
    varies = high > low
    ranges, distances = (high - low)[varies], np.maximum(low, -high)[varies]
    if not len(ranges):
        return False
    return bool(
        (distances > _MOST_RANGES_FROM_ZERO * ranges).any() or ranges.max() > _MOST_RATIO_OF_RANGES * ranges.min()
    )


def _on_all_rows(ridges: Ridges, x: np.ndarray, used: slice | np.ndarray, scale: np.ndarray) -> Ridges:
    """The ridges of the `used` rows, whose predictors were divided by `scale`, in terms of all the rows of `x`."""
    directions = ridges.directions / scale
    if (scale != 1).any():
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    projections = np.zeros((len(directions), len(x)))
    # In the order of predict's sums, so that a row of the fit falls on its own knot.
    for entries, column in zip(directions.T, x.T):
        projections += entries[:, None] * column
    values = np.empty_like(projections)
    for along, known, filled in zip(projections, ridges.values, values):
        order = np.argsort(along[used])
        filled[:] = np.interp(along, along[used][order], known[order])
        filled[used] = known
    return dataclasses.replace(ridges, directions=directions, projections=projections, values=values)
