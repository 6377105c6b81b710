"""The rows of a fit, as arrays."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rflex.numerics.sums import r_sum


@dataclass(frozen=True, eq=False)
class Sample:
    """`n_train` of the rows train, and the others are only scored. A factor is coded from 0, and NA is NaN.

    `y` holds a class's number from 0, or for survival whether there was an event at the row's time. `groups` numbers
    the groups of a ranking in the order of the fit.
    """

    x: np.ndarray  # in Fortran's order
    y: np.ndarray
    n_train: int
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None
    times: np.ndarray | None = None
    groups: np.ndarray | None = None

    def take(self, rows: np.ndarray | None, n_train: int | None = None) -> Self:
        """None takes all rows as they are."""
        if rows is None:
            return self
        others = (None if part is None else part[rows] for part in (self.weights, self.offset, self.times, self.groups))
        return type(self)(self.x.T.take(rows, axis=1).T, self.y[rows], n_train or self.n_train, *others)

    def with_mean_weight_one(self) -> Self:
        """Where there are groups, each counts once in the mean."""
        if self.weights is None:
            return self
        counted = self.weights
        if self.groups is not None:
            counted = counted[np.unique(self.groups, return_index=True)[1]]
        weights = self.weights * len(counted) / r_sum(counted)
        return replace(self, weights=None if (weights == 1).all() else weights)
