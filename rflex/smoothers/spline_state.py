"""All that is known of a smoothing spline."""

import functools
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rflex.design.frame import FrameSpec
from rflex.design.terms import terms_of_columns
from rflex.numerics.threads import parallel_map, row_blocks
from rflex.smoothers.splines import evaluate_spline
from rflex.state import NO_ROWS, Absent, ModelState

_BLOCK_ROWS = 2**16


@dataclass(frozen=True, eq=False)
class ScaledSpline:
    """Cubic B-splines on `knots`, in (x - start) / width, and straight lines beyond them."""

    knots: np.ndarray
    coefficients: np.ndarray
    start: float
    width: float

    def at(self, x: np.ndarray, derivative: int = 0) -> np.ndarray:
        values = np.empty(len(x))

        def fill(rows: slice) -> None:
            values[rows] = evaluate_spline(
                self.knots, self.coefficients, (x[rows] - self.start) / self.width, derivative
            )

        parallel_map(fill, row_blocks(len(x), _BLOCK_ROWS))
        return values / self.width**derivative if derivative else values


@dataclass(frozen=True, eq=False)
class SplineStatistics:
    """lambda = ratio * 256^(3 spar - 1). `cv_score` is on the points, and the other two sums on the distinct x."""

    n_points: int
    spar: float
    lambda_: float
    ratio: float
    searched: bool
    iterations: int
    df: float
    cv_score: float
    residual_squares: float
    search_criterion: float


@dataclass(frozen=True, eq=False)
class DistinctPoints:
    """For each distinct x, the total weight and the mean response of its points, and the fit."""

    x: np.ndarray
    weights: np.ndarray
    means: np.ndarray
    fitted: np.ndarray
    leverages: np.ndarray | None


@dataclass(frozen=True, eq=False)
class SplineRows:
    x: np.ndarray
    y: np.ndarray
    weights: np.ndarray | float
    group: np.ndarray  # the position of each point's distinct x


@functools.cache
def _spec_of_x_and_y() -> FrameSpec:
    terms = terms_of_columns("y", ("x",))
    return FrameSpec(terms, terms.variables[1:], (), is_xy=True, has_names=False)


@dataclass(frozen=True, eq=False, kw_only=True)
class SplineState(ModelState):
    spec: FrameSpec = field(default_factory=_spec_of_x_and_y)
    curve: ScaledSpline
    statistics: SplineStatistics
    leaves_one_out: bool | None  # False for GCV, and None for no score
    is_weighted: bool
    tolerance: float  # values of x closer than this were merged
    distinct: DistinctPoints | Absent
    per_row: SplineRows | Absent | None  # None under keep_data=False

    def without_rows(self) -> Self:
        return replace(super().without_rows(), distinct=NO_ROWS, per_row=NO_ROWS)
