"""The rows of a task that lie in one place, and the sums over them that the fitters need.

In memory they are all the rows. With a Dask frame each block of a partition is a share, and the results are added.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rflex.additive.fitting.autocorrelation import Autocorrelation
from rflex.additive.fitting.identify import Triangle, triangle_of
from rflex.additive.fitting.row_terms import FittedRows, Idle
from rflex.additive.fitting.solution import residual_sums
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.design.frame import ModelFrame
from rflex.families.family import Family, Response, first_column


@dataclass(slots=True)
class Tally:
    """Of some numbers. Two add up to that of both, as in Chan, Golub and LeVeque (1983)."""

    count: int
    mean: float
    squares: float  # about the mean
    low: float
    high: float

    @classmethod
    def of(cls, values: np.ndarray) -> "Tally":
        flat = values.ravel()
        centred = flat - (mean := np.add.reduce(flat) / len(flat))
        # A dot product would wake BLAS's threads, which then spin against those that sum the rows.
        squares = np.add.reduce(np.square(centred, out=centred))
        return cls(len(flat), mean, squares, np.minimum.reduce(flat), np.maximum.reduce(flat))

    def __add__(self, other: "Tally") -> "Tally":
        count, gap = self.count + other.count, other.mean - self.mean
        squares = self.squares + other.squares + gap * gap * self.count * other.count / count
        low, high = min(self.low, other.low), max(self.high, other.high)
        return Tally(count, self.mean + gap * other.count / count, squares, low, high)

    @property
    def width(self) -> float:
        return self.high - self.low

    @property
    def reach(self) -> float:
        return max(-self.low, self.high)


class Extent(NamedTuple):
    """Of the rows of positive weight. `y` has any limits of censoring too, and `net` is `values` less the offset."""

    y: Tally
    values: Tally
    net: Tally
    offset: Tally | None
    weight: float
    magnitude: float  # the sum of the absolute values


class Share:
    """`weights` is None if all are 1, and `counted` has the rows of positive weight alone.

    In `y` the others hold a stand-in. `offset` includes any origin of the response, which belongs to the intercept.
    `plain_matrix` is X in R's parametrisation, and `matrix` in that of the search.
    """

    errors: Autocorrelation | None = None
    plain_matrix: ModelMatrix
    matrix: ModelMatrix

    def __init__(self, frame: ModelFrame, family: Family) -> None:
        assert frame.response is not None
        self.family, self.offset = family, frame.offset
        self.response = family.prepare(frame.response, frame.weights, has_start=family.mends_its_start)
        self.weights = None if frame.weights is None and frame.response.values.ndim == 1 else self.response.weights
        self.y, self.counted, self.idle = self.response.y, self.response, Idle.among(self.weights)
        if self.idle:
            self.y = self.idle.masked(self.y)
            self.counted = Response(*(values[self.response.weights > 0] for values in self.response))
        self.prior = self.weights
        # What is left for the terms to explain.
        self.net = self.values = first_column(self.counted.y)
        if self.offset is not None and family.link_function.is_identity and family.is_on_response_scale:
            self.net = self.net - self.on_counted(self.offset)

    def on_counted(self, values: np.ndarray) -> np.ndarray:
        return values if self.counted is self.response else values[self.response.weights > 0]

    def shift(self, origin: float) -> None:
        if origin:
            self.offset = np.full(len(self.y), origin) + (0 if self.offset is None else self.offset)

    def own_extent(self) -> Extent | None:
        if not len(self.values):
            return None
        values = Tally.of(self.values)
        return Extent(
            values if self.counted.y.ndim == 1 or self.family.takes_infinite_response else Tally.of(self.counted.y),
            values,
            values if self.net is self.values else Tally.of(self.net),
            None if self.offset is None else Tally.of(self.on_counted(self.offset)),
            values.count if self.weights is None else self.counted.weights.sum(),
            values.mean * values.count if values.low >= 0 else np.abs(self.values).sum(),
        )

    def deviance_about(self, mean: float) -> float:
        return float(self.family.dev_resids(self.counted.y, mean, self.counted.weights).sum())

    def rows_from_response(self, size: float, typical: np.ndarray) -> FittedRows:
        """The start. `size` is the response's unit, where that matters, and `typical` shows its spread."""
        mean = self.response.mustart
        if size:
            mean = size * self.family.starting_mean(self.y / size, self.response.weights)
        if self.idle:
            mean = self.idle.masked(mean)
        mean = self.family.mended_start(mean, typical)
        eta = self.family.linkfun(mean)
        if not np.isfinite(eta).all():
            raise ValueError(
                f"the response holds {self.y[~np.isfinite(eta)][0]:.7g}, where the {self.family.link} link is not "
                "defined"
            )
        return FittedRows(self.family, self.y, self.weights, eta, mean, self.idle)

    def times(self, beta: np.ndarray) -> np.ndarray:
        return self.matrix.times(beta)

    def own_rows_at(self, beta: np.ndarray, family: Family) -> FittedRows:
        eta = self.times(beta)
        if self.offset is not None:
            eta += self.offset
        return FittedRows(family, self.y, self.weights, eta, eta, self.idle).at(eta)

    def less_offset(self, response: np.ndarray) -> np.ndarray:
        return response if self.offset is None else response - self.offset

    def equations(self, weights: np.ndarray | None, vector: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        return self.matrix.normal_equations(weights, vector)

    def triangle(self, weights: np.ndarray | None, directions: np.ndarray) -> Triangle:
        return triangle_of(self.plain_matrix, weights, directions)

    def residual_sums(self, beta: np.ndarray, z: np.ndarray, weights: np.ndarray | None) -> tuple[float, np.ndarray]:
        return residual_sums(self.matrix, z - self.times(beta), weights)

    def working_terms(self, rows: FittedRows, is_discrete: bool) -> tuple[np.ndarray, np.ndarray]:
        """The weights and residuals of bam's working model. Only a discrete fit may use Newton's."""
        if is_discrete and rows.family.prefers_observed_information and not self.errors:
            slopes, weights = rows.derivatives(2)
        else:
            slopes, weights = rows.derivatives(1)[0], rows.fisher_weights()
        return weights, np.divide(-slopes, weights, out=np.zeros(len(weights)), where=weights != 0)

    def working_sums(self, rows: FittedRows, is_discrete: bool) -> tuple[np.ndarray, float, np.ndarray]:
        """X'WX, r'Wr and X'Wr of that model."""
        weights, residuals = self.working_terms(rows, is_discrete)
        if self.errors:
            white = self.errors.whitened(residuals, weights)
            gram, slope = self.errors.whitened_matrix(self.matrix, weights).normal_equations(None, white)
            return gram, float(white @ white), slope
        weighted = weights * residuals
        gram, slope = self.matrix.normal_equations(weights, weighted)
        return gram, float(weighted @ residuals), slope

    def own_aic(self, rows: FittedRows, whole: Extent, deviance: float, scale: float, is_estimated: bool) -> float:
        share, mean_weight = len(self.values) / whole.values.count, whole.weight / whole.values.count
        mu = self.on_counted(rows.mu)
        return rows.family.aic_of_part(self.counted, mu, deviance, scale, is_estimated, share, mean_weight)
