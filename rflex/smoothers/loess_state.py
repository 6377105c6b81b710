"""All that is known of a local regression."""

import functools
import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from rflex.design.frame import FrameSpec
from rflex.smoothers.local_regression import KdTree
from rflex.state import NO_ROWS, Absent, ModelState, present


@dataclass(frozen=True, eq=False)
class LoessSettings:
    """R's `pars`. `parametric` and `drop_square` have a flag for each predictor."""

    span: float
    degree: int
    normalize: bool
    parametric: list[bool]
    drop_square: list[bool]
    surface: str
    cell: float
    family: str
    trace_hat: str
    iterations: int

    def n_local_terms(self, least_degree: int = 0) -> int:
        """The number of coefficients of a local polynomial."""
        degree = max(self.degree, least_degree)
        return math.comb(len(self.parametric) + degree, degree) - sum(self.drop_square)


@dataclass(frozen=True, eq=False)
class LoessPoints:
    x: np.ndarray  # a row for each predictor
    y: np.ndarray | Absent
    weights: np.ndarray
    robustness: np.ndarray

    def take(self, chosen: np.ndarray) -> "LoessPoints":
        x = np.ascontiguousarray(self.x[:, chosen])
        return LoessPoints(x, present(self.y)[chosen], self.weights[chosen], self.robustness[chosen])


@dataclass(frozen=True, eq=False)
class LoessSurface:
    """Local fits to the `points` that count, each predictor over its divisor. Without a `tree` they are direct."""

    settings: LoessSettings
    points: LoessPoints
    divisors: np.ndarray
    tree: KdTree | None
    vertex_values: np.ndarray | None  # the value and the slopes at each vertex

    @property
    def n_points(self) -> int:
        return len(self.points.weights)

    @functools.cached_property
    def ranges(self) -> tuple[np.ndarray, np.ndarray]:
        return self.points.x.min(axis=1, keepdims=True), self.points.x.max(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class LoessStatistics:
    """With L the smoother matrix, the deltas are the traces of (I - L)(I - L)' and of its square."""

    trace: float
    one_delta: float
    two_delta: float
    equivalent_parameters: float
    residual_scale: float

    @property
    def residual_df(self) -> float:
        return self.one_delta**2 / self.two_delta if self.two_delta else math.nan


@dataclass(frozen=True, eq=False)
class LoessRows:
    points: LoessPoints  # the surface's own, unless some rows have no weight
    fitted: np.ndarray
    model: pd.DataFrame | None  # the model frame, under model=True


@dataclass(frozen=True, eq=False, kw_only=True)
class LoessState(ModelState):
    surface: LoessSurface
    statistics: LoessStatistics
    per_row: LoessRows | Absent

    def without_rows(self) -> Self:
        """Standard errors need the points, so those stay, but sorted. Only a direct surface needs their responses."""
        points = self.surface.points
        if not isinstance(self.per_row, Absent):
            points = points.take(np.lexsort(points.x))
        if self.surface.tree is not None:
            points = replace(points, y=NO_ROWS)
        return replace(super().without_rows(), surface=replace(self.surface, points=points), per_row=NO_ROWS)


def predictor_names(spec: FrameSpec) -> list[str]:
    return [name for each in spec.predictors for name in spec.types[each.expr].column_names(each.name, ".")]
