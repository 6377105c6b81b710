"""Correlations within a series, and the whitening that removes each (Pinheiro and Bates 2000, section 5.3).

A correlation has three sets of parameters: its `values`, R's `unconstrained` ones, and the `free` ones of the search.
The last two are the same unless a class says otherwise.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType
from typing import ClassVar

import numpy as np

from rflex.additive.mixed.forms import Form, read_form
from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory

# A series of this many rows takes about a second for each of some 50 Cholesky factors.
MOST_DENSE_ROWS = 5000
METRICS = {"euclidean": "euclidean", "maximum": "chebyshev", "manhattan": "cityblock"}


def kernel() -> ModuleType:
    return load_kernel("rflex.additive.mixed._errors")


def _logistic(x: float) -> float:
    return math.exp(-np.logaddexp(0.0, -x))


@dataclass(frozen=True, eq=False)
class Series:
    """The rows from `bounds[i]` up to `bounds[i + 1]` are a series. `places` has a column for each covariate."""

    bounds: np.ndarray
    places: np.ndarray
    metric: str = "euclidean"

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.bounds)

    @cached_property
    def _gaps(self) -> tuple[np.ndarray, np.ndarray]:
        gaps = np.diff(self.places[:, 0], prepend=0.0)
        gaps[self.bounds[:-1]] = np.inf
        distinct = np.unique(gaps)
        return distinct[:-1], distinct.searchsorted(gaps)

    @property
    def gaps(self) -> np.ndarray:
        """The distinct steps in time between neighbours, in increasing order."""
        return self._gaps[0]

    @cached_property
    def distances(self) -> np.ndarray:
        """The series' square matrices of distances, end to end."""
        from scipy.spatial.distance import cdist

        if self.sizes.max() > MOST_DENSE_ROWS:
            raise ValueError(
                f"this spatial correlation costs the cube of a group's size, so it takes at most {MOST_DENSE_ROWS:,} "
                f"rows in a group; got {self.sizes.max():,}. Group the rows, as in form='~ x + y | block'"
            )
        require_memory(32 * int(self.sizes @ self.sizes), "the spatial correlation")
        parts = np.split(self.places, self.bounds[1:-1])
        return np.concatenate([cdist(part, part, METRICS[self.metric]).ravel() for part in parts])

    def filter(self, rows: np.ndarray, moves: np.ndarray, stationary: np.ndarray, nugget: float = 0.0) -> float:
        """Whiten `rows` in place, given the state's transition over each of the `gaps`."""
        transitions = np.zeros((len(moves) + 1, *stationary.shape))
        transitions[:-1] = moves.reshape(-1, *stationary.shape)
        return float(kernel().filter_rows(rows, self._gaps[1], transitions, stationary, nugget, rows))


@dataclass(frozen=True, kw_only=True)
class Correlation:
    """A correlation as it was asked for. `value` is empty for the default start."""

    value: tuple[float, ...]
    form: str
    fixed: bool

    name: ClassVar[str]
    has_time: ClassVar[bool] = True

    def __post_init__(self) -> None:
        if len(self.parsed.covariates) > 1 and not self.takes_coordinates:
            raise ValueError(f"{self.name} takes one covariate; got form={self.form!r}")

    @property
    def parsed(self) -> Form:
        return read_form(self.form, "form")

    @property
    def takes_coordinates(self) -> bool:
        return False

    @property
    def is_filtered(self) -> bool:
        """Whether `whiten` takes the rows in order of time, at a cost that is linear in them."""
        return True

    def series(self, bounds: np.ndarray, places: np.ndarray) -> Series:
        """The checked series."""
        series = Series(bounds, places)
        if len(series.gaps) and series.gaps[0] == 0:
            raise ValueError(f"the times of {self.name} must be unique within each group; name the groups after a |")
        return series

    def names(self, has_unit_steps: bool) -> tuple[str, str, list[str]]:
        """R's class, its title, and the labels of the values."""
        raise NotImplementedError

    def start(self, series: Series) -> np.ndarray:
        raise NotImplementedError

    def other_starts(self, found: np.ndarray, series: Series) -> list[np.ndarray]:
        """Places far from the maximum that was `found`, near which the likelihood may have another."""
        return []

    def unconstrained(self, free: np.ndarray) -> np.ndarray:
        return free

    def values(self, unconstrained: np.ndarray, largest_series: int) -> np.ndarray:
        raise NotImplementedError

    def whiten(self, free: np.ndarray, series: Series, rows: np.ndarray) -> float:
        """Multiply `rows` in place by the inverse Cholesky factor, and give the matrix's log-determinant, or NaN."""
        raise NotImplementedError

    def normalized(self, free: np.ndarray, series: Series, residuals: np.ndarray) -> np.ndarray:
        """The residuals without their correlation, by R's choice of a square root."""
        rows = residuals[:, None].copy()
        self.whiten(free, series, rows)
        return rows[:, 0]

    def is_plain_ar1(self, series: Series) -> bool:
        """Whether the correlation is tanh(free / 2) to the power of the number of rows between."""
        return False


@dataclass(frozen=True, kw_only=True)
class Arma(Correlation):
    """Stationary and invertible by way of the partial coefficients of Jones (1980), Technometrics 22, 389."""

    p: int
    q: int

    name = "corAR1 or corARMA"

    def series(self, bounds: np.ndarray, places: np.ndarray) -> Series:
        if (places != np.round(places)).any():
            raise ValueError(f"the times of {self.name} must be whole numbers; for others use corCAR1")
        return super().series(bounds, places)

    def names(self, has_unit_steps: bool) -> tuple[str, str, list[str]]:
        if has_unit_steps and (self.p, self.q) == (1, 0):
            return "corAR1", "AR(1)", ["Phi"]
        labels = [f"Phi{i + 1}" for i in range(self.p)] + [f"Theta{i + 1}" for i in range(self.q)]
        return "corARMA", f"ARMA({self.p},{self.q})", labels

    def partials(self) -> np.ndarray:
        """Those of `value`, by Levinson's recursion backwards."""
        partials = np.array(self.value)
        for part, sign in ((partials[: self.p], -1), (partials[self.p :], 1)):
            for k in range(len(part) - 1, 0, -1):
                with np.errstate(all="ignore"):
                    part[:k] = (part[:k] - sign * part[k] * part[:k][::-1]) / (1 - part[k] ** 2)
        return partials

    def start(self, series: Series) -> np.ndarray:
        partials = self.partials()
        if self.p and not self.fixed and not partials.any() and len(series.gaps) and series.gaps[0] > 1:
            # Without a step of 1 the likelihood is flat at 0, and no search would leave it.
            partials[0] = 0.2 ** (1 / series.gaps[0])
        return 2 * np.arctanh(partials)

    def values(self, unconstrained: np.ndarray, largest_series: int = 0) -> np.ndarray:
        values = np.tanh(unconstrained / 2)
        for part, sign in ((values[: self.p], -1), (values[self.p :], 1)):
            for k in range(1, len(part)):
                part[:k] = part[:k] + sign * part[k] * part[:k][::-1]
        return values

    def is_plain_ar1(self, series: Series) -> bool:
        return (self.p, self.q) == (1, 0) and series.gaps.tolist() == [1]

    def whiten(self, free: np.ndarray, series: Series, rows: np.ndarray) -> float:
        values = self.values(free)
        if (self.p, self.q) == (1, 0):
            return series.filter(rows, values[0] ** series.gaps, np.ones((1, 1)))
        from statsmodels.tsa.arima_process import arma2ma, arma_acovf

        # The state is the error and its forecasts for the next `order` - 1 steps.
        order, ar, ma = max(self.p, self.q + 1), np.append(1, -values[: self.p]), np.append(1, values[self.p :])
        try:
            covariances, impulses = arma_acovf(ar, ma, order + 1), arma2ma(ar, ma, order)
        except ValueError:
            return math.nan
        lags = np.subtract.outer(np.arange(order), np.arange(order))
        unforeseen = np.where(lags >= 0, impulses[lags], 0)[:, 1:]
        stationary = (covariances[np.abs(lags)] - unforeseen @ unforeseen.T) / covariances[0]
        move = np.eye(order, k=1)
        move[-1, order - self.p :] = values[: self.p][::-1]
        return series.filter(
            rows, np.array([np.linalg.matrix_power(move, int(gap)) for gap in series.gaps]), stationary
        )


@dataclass(frozen=True, kw_only=True)
class ContinuousAr1(Correlation):
    """The search is on log(-1 / log(phi)), which the unit of time only shifts."""

    name = "corCAR1"

    def names(self, has_unit_steps: bool) -> tuple[str, str, list[str]]:
        return self.name, "Continuous AR(1)", ["Phi"]

    def start(self, series: Series) -> np.ndarray:
        reach = -1 / math.log(self.value[0])
        typical = float(np.median(series.gaps)) if len(series.gaps) else reach
        # Far from the spacing of the data the likelihood is flat, so the value is then taken for a typical step.
        return np.log([reach if self.fixed or 0.02 < typical / reach < 8 else typical / math.log(5)])

    def unconstrained(self, free: np.ndarray) -> np.ndarray:
        rate = np.exp(-free)
        return -rate - np.log(-np.expm1(-rate))

    def values(self, unconstrained: np.ndarray, largest_series: int) -> np.ndarray:
        return np.array([_logistic(unconstrained[0])])

    def whiten(self, free: np.ndarray, series: Series, rows: np.ndarray) -> float:
        return series.filter(rows, np.exp(-series.gaps * math.exp(-free[0])), np.ones((1, 1)))


@dataclass(frozen=True, kw_only=True)
class CompoundSymmetry(Correlation):
    name = "corCompSymm"
    has_time = False

    def names(self, has_unit_steps: bool) -> tuple[str, str, list[str]]:
        return self.name, "Compound symmetry", ["Rho"]

    def start(self, series: Series) -> np.ndarray:
        least = -1 / max(series.sizes.max() - 1, 1)
        if self.value[0] <= least:
            raise ValueError(f"with groups of this size, the value of corCompSymm must be greater than {least:.7g}")
        return np.log([(self.value[0] - least) / (1 - self.value[0])])

    def values(self, unconstrained: np.ndarray, largest_series: int) -> np.ndarray:
        least = -1 / max(largest_series - 1, 1)
        return np.array([least + (1 - least) * _logistic(unconstrained[0])])

    def whiten(self, free: np.ndarray, series: Series, rows: np.ndarray) -> float:
        shared = self.values(free, series.sizes.max())
        return series.filter(rows, np.ones(len(series.gaps)), shared[None], 1 - shared[0])

    def normalized(self, free: np.ndarray, series: Series, residuals: np.ndarray) -> np.ndarray:
        """Each series' scaled sum, and then Helmert's contrasts."""
        shared, sizes, firsts = self.values(free, series.sizes.max())[0], series.sizes, series.bounds[:-1]
        sums, earlier = np.cumsum(residuals) - residuals, np.arange(len(residuals)) - firsts.repeat(sizes)
        contrasts = earlier * residuals - (sums - sums[firsts].repeat(sizes))
        values = contrasts / np.sqrt(np.maximum(earlier, 1) * (earlier + 1) * (1 - shared))
        values[firsts] = np.add.reduceat(residuals, firsts) / np.sqrt(sizes * (1 + (sizes - 1) * shared))
        return np.asarray(values)


@dataclass(frozen=True, kw_only=True)
class Exponential(Correlation):
    nugget: bool
    metric: str

    name = "corExp"
    title: ClassVar[str] = "Exponential spatial correlation"
    power: ClassVar[int] = 1

    @property
    def takes_coordinates(self) -> bool:
        return True

    @property
    def is_filtered(self) -> bool:
        return self.power == 1 and len(self.parsed.covariates) < 2

    def series(self, bounds: np.ndarray, places: np.ndarray) -> Series:
        series = Series(bounds, places, self.metric)
        if 0 in series.gaps[:1] if self.is_filtered else np.count_nonzero(series.distances == 0) > len(places):
            raise ValueError(f"two rows of a group are at zero distance, which {self.name} cannot take")
        return series

    def names(self, has_unit_steps: bool) -> tuple[str, str, list[str]]:
        return self.name, self.title, ["range", "nugget"][: 1 + self.nugget]

    def _free(self, reach: float, share: float) -> np.ndarray:
        return np.log([reach, share / (1 - share)][: 1 + self.nugget])

    def _least_distance(self, series: Series) -> float:
        return float(series.gaps[0] if self.is_filtered else series.distances[series.distances > 0].min())

    def start(self, series: Series) -> np.ndarray:
        reach = self.value[0] if self.value else 0.9 * self._least_distance(series)
        return self._free(reach, self.value[1] if len(self.value) > 1 else 0.1)

    def other_starts(self, found: np.ndarray, series: Series) -> list[np.ndarray]:
        extent = np.ptp(series.places, axis=0).max()
        starts = (self._free(reach, 0.4) for reach in np.geomspace(self._least_distance(series), extent, 8))
        return [start for start in starts if abs(start[0] - found[0]) > math.log(2)]

    def values(self, unconstrained: np.ndarray, largest_series: int = 0) -> np.ndarray:
        return np.array([np.exp(unconstrained[0]), *map(_logistic, unconstrained[1:])])

    def whiten(self, free: np.ndarray, series: Series, rows: np.ndarray) -> float:
        reach, nugget, *_ = *self.values(free), 0.0
        if self.is_filtered:
            return series.filter(rows, np.exp(-series.gaps / reach), np.array([[1 - nugget]]), nugget)
        # Smaller correlations change nothing, and their products would underflow, which is slow.
        matrices = np.exp(-np.minimum((series.distances / reach) ** self.power, 60))
        if nugget:
            matrices = np.where(series.distances > 0, (1 - nugget) * matrices, 1.0)
        return float(kernel().solve_blocks(matrices, series.bounds, rows))


@dataclass(frozen=True, kw_only=True)
class Gaussian(Exponential):
    name = "corGaus"
    title = "Gaussian spatial correlation"
    power = 2
