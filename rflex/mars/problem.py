"""What the two passes are given: arrays and settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

# Arguments: the new term's degree, the predictor from 0, and the parent's directions.
Allowed = Callable[[int, int, np.ndarray], bool]


class Settings(NamedTuple):
    """R's arguments, checked. `linear_only` marks the predictors of `linpreds`."""

    linear_only: np.ndarray
    nk: int
    degree: int = 1
    penalty: float = 2
    thresh: float = 0.001
    minspan: int = 0
    endspan: int = 0
    adjust_endspan: float = 2
    newvar_penalty: float = 0
    fast_k: int = 20
    fast_beta: float = 1
    auto_linpreds: bool = True
    allowed: Callable[[], Allowed] | None = None  # called once for each forward pass
    scale_y: bool = True
    force_weights: bool = False
    pmethod: str = "backward"
    nprune: int | None = None
    nested_pruning: bool = False
    exhaustive_tol: float = 1e-10
    n_jobs: int | None = None


@dataclass(frozen=True, eq=False)
class Problem:
    """`x` has a row for each predictor and `y` one for each response. `wp` weighs the responses, and has mean 1."""

    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None = None
    wp: np.ndarray | None = None

    def take(self, rows: np.ndarray) -> "Problem":
        weights = None if self.weights is None else self.weights[rows]
        return Problem(self.x.take(rows, axis=1), self.y.take(rows, axis=1), weights, self.wp)

    @property
    def counted_rows(self) -> np.ndarray:
        """The positions of the rows that have weight. The others are only predicted."""
        return np.arange(self.y.shape[1]) if self.weights is None else np.flatnonzero(self.weights)

    @property
    def n_counted(self) -> int:
        return self.y.shape[1] if self.weights is None else int(np.count_nonzero(self.weights))

    def counted(self) -> "Problem":
        return self if self.n_counted == self.y.shape[1] else self.take(self.counted_rows)

    def less(self, offset: np.ndarray | None) -> "Problem":
        """What the passes fit where there is an offset."""
        return self if offset is None else Problem(self.x, self.y - offset.T, self.weights, self.wp)


def default_nk(n_predictors: int) -> int:
    return min(200, max(20, 2 * n_predictors)) + 1


def effective_weights(weights: np.ndarray | None, n_rows: int, force: bool) -> np.ndarray | None:
    """None if all are equal. Zeros stay; the others become 1 if they are equal, and are kept from being tiny."""
    if weights is None:
        return np.ones(n_rows) if force else None
    has_weight = weights > 0
    positive = weights[has_weight]
    if len(positive) < 2:
        raise ValueError(f"earth needs at least 2 rows with weight; got {len(positive)}")
    if not force and np.abs(positive - positive[0]).max() <= 1e-8 * min(1, positive[0]):
        return None if len(positive) == n_rows else has_weight.astype(np.float64)
    return np.maximum(weights, positive.mean() / 1e8) * has_weight


def gcv(rss: float, n_terms: int, n_rows: int, penalty: float) -> float:
    """RSS / (n (1 - C/n)^2), where C charges `penalty` for each knot (Friedman 1991, equation 30)."""
    cost = 0 if penalty < 0 else n_terms + penalty * (n_terms - 1) / 2
    return rss / (n_rows * (1 - cost / n_rows) ** 2) if cost < n_rows else math.inf


def explained(left: float, total: float) -> float:
    """1 - left / total, as R reports RSq and GRSq."""
    share = 1 - left / total if total else math.nan if left == 0 else -math.inf
    return 0.0 if abs(share) < 1e-5 else share


def zap_rss(rss: np.ndarray, null_rss: float) -> np.ndarray:
    """Perfect fits all get 0, so that the smallest is selected. R's absolute limit shrinks with a tiny response."""
    return np.where(rss < 1e-10 * min(1, null_rss), 0.0, rss)
