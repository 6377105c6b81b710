"""All that is known of a fitted gamm: its mixed model, and the gam that follows from it."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rflex.additive.mixed.correlations import Series
from rflex.additive.mixed.levels import Estimates, FittedCorrelation, FittedVariance, Level
from rflex.additive.observations import GamRows
from rflex.additive.state import GamState
from rflex.state import NO_ROWS, Absent, ModelState, present


@dataclass(frozen=True, eq=False, kw_only=True)
class LmeRows:
    """On the sorted rows, which are the data's at `order`. Under PQL, `response` is the last working response."""

    order: np.ndarray
    by_group: np.ndarray  # the sorted rows in the data's order within each series, and not in that of time
    response: np.ndarray
    fitted: np.ndarray  # a row for each level, from 0
    deviations: np.ndarray  # sigma times G
    bounds: np.ndarray  # of the innermost groups of `random`
    series: Series | None
    whitening: np.ndarray  # the correlation's free parameters

    def unsorted(self, values: np.ndarray) -> np.ndarray:
        result = np.empty_like(values)
        result[self.order] = values
        return result


@dataclass(frozen=True, eq=False, kw_only=True)
class FixedEffects:
    names: list[str]
    values: np.ndarray
    covariance: np.ndarray
    df: np.ndarray
    fingerprint: np.ndarray  # the columns' sums of squares, which tell two models' fixed effects apart

    @property
    def errors(self) -> np.ndarray:
        return np.sqrt(self.covariance.diagonal())

    @property
    def correlations(self) -> np.ndarray:
        return self.covariance / self.errors / self.errors[:, None]


@dataclass(frozen=True, eq=False, kw_only=True)
class LmeState(ModelState):
    """`levels` has those of the smooths and then those of `random`, each nested in the one before."""

    method: str
    is_pql: bool
    has_working_response: bool  # under PQL, all but the Gaussian with its own link
    fixed_formula: str
    fixed: FixedEffects
    levels: list[Level]
    correlation: FittedCorrelation | None
    variance: FittedVariance | None
    sigma: float
    log_sigma: Estimates | None  # None where sigma is known
    log_likelihood: float
    n_parameters: int
    iterations: int
    converged: bool
    is_maximum: bool  # whether the Hessian is definite in the parameters that are not at the end of their range
    per_row: LmeRows | Absent
    kept_quartiles: np.ndarray | None = None

    @property
    def observed(self) -> LmeRows:
        return present(self.per_row)

    @property
    def n_effective(self) -> int:
        return self.rows.n_kept - (self.method == "REML") * len(self.fixed.names)

    @cached_property
    def quartiles(self) -> np.ndarray:
        """Of the Pearson residuals, with their extremes."""
        if self.kept_quartiles is not None:
            return self.kept_quartiles
        rows = self.observed
        return np.quantile((rows.response - rows.fitted[-1]) / rows.deviations, [0, 0.25, 0.5, 0.75, 1])

    @cached_property
    def group_labels(self) -> list[list[str]]:
        """Each level's groups, with those that they lie in, as in `1/a/7`."""
        paths = [self.levels[0].labels]
        for level in self.levels[1:]:
            paths.append([f"{paths[-1][parent]}/{own}" for parent, own in zip(level.parents.tolist(), level.labels)])
        return paths

    def without_rows(self) -> Self:
        return replace(super().without_rows(), per_row=NO_ROWS, kept_quartiles=self.quartiles)


@dataclass(frozen=True, eq=False, kw_only=True)
class MixedGamState(GamState):
    """Its fitted values leave out the random effects, but its working residuals have them taken off."""

    working_residuals: np.ndarray | Absent

    @cached_property
    def observed(self) -> GamRows:
        """The stored prior weights are R's, which leave out the trials of a response in two columns."""
        rows = present(self.per_row)
        return rows if rows.trials is None else replace(rows, prior_weights=rows.prior * rows.trials)

    @cached_property
    def r_squared(self) -> float:
        """As in R, the trials do not count."""
        if self.totals or self.observed.trials is None:
            return super().r_squared
        return replace(self, per_row=replace(present(self.per_row), trials=None)).r_squared

    @cached_property
    def deviance(self) -> float:
        return math.nan

    @cached_property
    def null_deviance(self) -> float:
        return math.nan

    @cached_property
    def aic(self) -> float:
        return math.nan

    @cached_property
    def fisher_weights(self) -> np.ndarray:
        return present(self.per_row).prior

    @cached_property
    def leverages(self) -> np.ndarray:
        raise ValueError("the gam of a gamm has no leverages, since its rows are not independent")

    def residuals(self, type: str) -> np.ndarray:
        return present(self.working_residuals).copy() if type == "working" else super().residuals(type)

    def without_rows(self) -> Self:
        return replace(super().without_rows(), working_residuals=NO_ROWS)


@dataclass(frozen=True, eq=False, kw_only=True)
class GammState(ModelState):
    lme: LmeState | Absent
    gam: MixedGamState

    def without_rows(self) -> Self:
        lme = self.lme if isinstance(self.lme, Absent) else self.lme.without_rows()
        return replace(super().without_rows(), lme=lme, gam=self.gam.without_rows())
