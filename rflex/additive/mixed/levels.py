"""What a fitted mixed model keeps of each level of random effects, and of its correlation and variance function."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pandas as pd

from rflex.additive.mixed.correlations import Correlation
from rflex.additive.mixed.variances import Variance
from rflex.arguments import as_flag
from rflex.formatting.printing import vector_text
from rflex.model import Components

# mgcv keeps a smooth's log variance within this bound, by estimating t where it is bound * sin(t / bound).
_BOUND = 25.0


@dataclass(frozen=True, eq=False)
class Estimates:
    """Parameters on the scale where they are taken to be normal. One at the end of its range has an error of NaN."""

    values: np.ndarray
    errors: np.ndarray

    def limits(self, quantile: float) -> np.ndarray:
        """The rows are the lower limits, the values and the upper limits."""
        return np.array([self.values - quantile * self.errors, self.values, self.values + quantile * self.errors])


@dataclass(frozen=True, eq=False, kw_only=True)
class Level:
    """One with any covariance. `estimates` are log standard deviations, then log((1 + r) / (1 - r)) of correlations."""

    name: str
    right_side: str
    column_names: list[str]
    labels: list[str]
    parents: np.ndarray  # for each group, its number in the level outside
    effects: np.ndarray
    deviations: np.ndarray
    estimates: Estimates

    r_class: ClassVar[str] = "pdLogChol"
    structure: ClassVar[str] = "General positive-definite, Log-Cholesky parametrization"

    @property
    def correlations(self) -> dict[tuple[int, int], float]:
        size = len(self.column_names)
        pairs = ((i, j) for j in range(size) for i in range(j + 1, size))
        values = self.estimates.values[size:] if self.r_class == Level.r_class else ()
        return {pair: float(np.tanh(value / 2)) for value, pair in zip(values, pairs)}

    def intervals(self, quantile: float) -> tuple[list[str], np.ndarray]:
        names, limits, size = self.column_names, self.estimates.limits(quantile), len(self.column_names)
        labels = [f"sd({name})" for name in names] + [f"cor({names[j]},{names[i]})" for i, j in self.correlations]
        return labels, np.hstack([np.exp(limits[:, :size]), np.tanh(limits[:, size:] / 2)])


@dataclass(frozen=True, eq=False, kw_only=True)
class DiagonalLevel(Level):
    r_class = "pdDiag"
    structure = "Diagonal"


@dataclass(frozen=True, eq=False, kw_only=True)
class SmoothLevel(Level):
    """The random columns of a smooth, as one group. `estimates` has the logarithm of their variance."""

    r_class = "pdIdnot"
    structure = "pdIdnot"

    def intervals(self, quantile: float) -> tuple[list[str], np.ndarray]:
        """As in R, they are limits of the variance, under the label of a standard deviation."""
        with np.errstate(invalid="ignore"):
            angle = np.arcsin(self.estimates.values / _BOUND)
            angles = Estimates(angle, self.estimates.errors / (_BOUND * np.cos(angle))).limits(quantile)
        is_monotone = (np.abs(angles) < np.pi / 2).all()
        return [f"sd({self.right_side})"], np.exp(
            _BOUND * np.sin(angles) if is_monotone else self.estimates.limits(quantile)
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class TensorLevel(Level):
    """`estimates` has the logarithms of the smoothing parameters."""

    r_class = "pdTens"
    structure = "pdTens"

    def intervals(self, quantile: float) -> tuple[list[str], np.ndarray]:
        return [f"sp.{i + 1}" for i in range(len(self.estimates.values))], np.exp(self.estimates.limits(quantile))


class FittedCorrelation(Components):
    """R's `corStruct`. `estimates` are its unconstrained parameters."""

    kind: Correlation
    formula: str
    has_unit_steps: bool
    largest_series: int
    estimates: Estimates

    @property
    def title(self) -> str:
        return self.kind.names(self.has_unit_steps)[1]

    @property
    def labels(self) -> list[str]:
        return self.kind.names(self.has_unit_steps)[2]

    def coef(self, unconstrained: bool = True) -> pd.Series | np.ndarray:
        if as_flag(unconstrained, "unconstrained"):
            return np.empty(0) if self.kind.fixed else self.estimates.values.copy()
        return pd.Series(self.kind.values(self.estimates.values, self.largest_series), self.labels)

    def intervals(self, quantile: float) -> tuple[list[str], np.ndarray]:
        """As in R, all the lower limits are mapped back at once, and then all the upper."""
        with np.errstate(invalid="ignore"):
            rows = [self.kind.values(limits, self.largest_series) for limits in self.estimates.limits(quantile)]
        return self.labels, np.array(rows)

    def r_text(self, digits: int | None = None) -> str:
        heading = f"Correlation structure of class {self.kind.names(self.has_unit_steps)[0]} representing"
        return f"{heading}\n{vector_text(np.asarray(self.coef(False)), self.labels, digits=digits or 7)}"


class FittedVariance(Components):
    """R's `varStruct`. The leading labels that have no `estimates` are of values that were not estimated."""

    kind: Variance
    labels: list[str]
    estimates: Estimates

    def coef(self, unconstrained: bool = True, allCoef: bool = False) -> pd.Series | np.ndarray:
        is_free, n_held = as_flag(unconstrained, "unconstrained"), len(self.labels) - len(self.estimates.values)
        values = self.kind.values(self.estimates.values)
        if as_flag(allCoef, "allCoef"):
            return pd.Series(self.kind.unconstrained(values) if is_free else values, self.labels, copy=True)
        if is_free and not self.kind.labels_unconstrained:
            return self.estimates.values.copy()
        return pd.Series(values[n_held:], self.labels[n_held:], copy=True)

    def intervals(self, quantile: float) -> tuple[list[str], np.ndarray]:
        count = len(self.estimates.values)
        return self.labels[-count:], np.array(
            [self.kind.values(row)[-count:] for row in self.estimates.limits(quantile)]
        )

    def r_text(self, digits: int | None = None) -> str:
        heading = f"Variance function structure of class {self.kind.name}"
        if not self.labels:
            return f"{heading} with no parameters, or uninitialized"
        values = self.kind.values(self.estimates.values)
        return f"{heading} representing\n{vector_text(values, self.labels, digits=digits or 7)}"
