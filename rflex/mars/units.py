"""Ordinary units for the forward pass, whose limits on sums of squares are absolute, as R's are.

Data in ordinary units pass through untouched, and so give R's model. All conversions are exact.
"""

import math
from dataclasses import replace

import numpy as np

from rflex.mars.outcome import Step, Terms
from rflex.mars.problem import Problem

LEAST_RANGE, LEAST_MEAN_WEIGHT = 0.02, 0.125
LARGEST = 1e20  # of a range or a mean weight, since the search forms fourth powers of products of predictors
LEAST_SQUARES = 0.01  # R gives no linear term to a predictor with less; a range of 0.25 always has more
ROOMY_EXPONENT = 7  # a range near 2^7 is well clear of the limits
# In ranges. Further from zero, a linear term cannot be told from its parent, and is measured from a nearer origin.
FARTHEST, NEARER = 1e6, 100


def _origin_and_scale(values: np.ndarray, low: float, high: float) -> tuple[float, float]:
    extent, size = high - low, abs(low)
    if not extent > 1e-14 * size:  # constant but for rounding
        return 0.0, 1.0
    is_small = extent < LEAST_RANGE or (extent < 0.25 and values.var() * len(values) <= LEAST_SQUARES)
    origin = low - NEARER * extent if size > FARTHEST * extent else 0.0
    return origin, 2.0 ** min(ROOMY_EXPONENT - math.frexp(extent)[1], 1023) if is_small or extent > LARGEST else 1.0


class Units:
    """The forward pass sees (x - origin) * scale for each predictor, and the weights times `root_scale` squared."""

    def __init__(self, x: np.ndarray, weights: np.ndarray | None) -> None:
        changes = list(map(_origin_and_scale, x, x.min(axis=1).tolist(), x.max(axis=1).tolist()))
        self.changes_x = changes.count((0, 1)) < len(changes)
        if self.changes_x:
            self.origins, self.scales = np.array(changes).T
        self.weights, self.root_scale = weights, 1.0
        if weights is not None and not LEAST_MEAN_WEIGHT <= (mean := weights.mean()) <= LARGEST:
            self.root_scale = 2.0 ** -int(np.frexp(np.sqrt(mean))[1] - 1)
            self.weights = weights * self.root_scale**2

    def converted(self, problem: Problem) -> Problem:
        if not self.changes_x:
            return problem
        return replace(problem, x=(problem.x - self.origins[:, None]) * self.scales[:, None])

    def restored(self, terms: Terms) -> Terms:
        """The terms in the data's units. A linear factor of a far predictor becomes a hinge at its nearer origin."""
        if self.root_scale != 1:
            terms = terms._replace(factor=terms.factor / self.root_scale, rss=terms.rss / self.root_scale**2)
        if not self.changes_x:
            return terms
        is_used, is_moved = terms.dirs != 0, (terms.dirs == 2) & (self.origins != 0)
        cuts = np.where(is_moved, 0, terms.cuts) / self.scales + self.origins * is_used
        with np.errstate(all="ignore"):
            terms.factor[:, : len(cuts)] /= np.where(is_used, self.scales, 1).prod(axis=1)
            squares = (terms.factor[:, : len(cuts)] ** 2).sum(axis=0)
        if not (np.isfinite(squares) & (squares >= np.finfo(float).tiny)).all():
            raise ValueError("products of the predictors are too large or too small to be squared; rescale them")
        steps = tuple(map(self._restored_step, terms.steps or ()))
        return terms._replace(dirs=terms.dirs - is_moved, cuts=cuts, steps=steps)

    def _restored_step(self, step: Step) -> Step:
        if step.factor is None:
            return step
        j, direction, knot = step.factor
        return step._replace(factor=(j, direction, float(knot / self.scales[j] + self.origins[j])))
