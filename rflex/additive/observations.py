"""What a gam holds for each row of its data, and what follows from those rows and the family alone."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from rflex.columns.column import Column
from rflex.design.frame import ModelFrame
from rflex.families.family import Family, first_column
from rflex.language.expression import Expr

if TYPE_CHECKING:
    from rflex.additive.fitting.autocorrelation import Autocorrelation


@dataclass(frozen=True, eq=False, kw_only=True)
class GamRows:
    frame: ModelFrame
    response: np.ndarray
    prior_weights: np.ndarray | None  # None for ones
    trials: np.ndarray | None
    eta: np.ndarray
    mu: np.ndarray
    autocorrelation: Autocorrelation | None
    altered_matrix: np.ndarray | None = None  # an X that the user put in place of the formula's

    @property
    def values(self) -> np.ndarray:
        """The response as it was recorded, without any limits of censoring."""
        return first_column(self.response)

    @cached_property
    def prior(self) -> np.ndarray:
        return np.ones(len(self.mu)) if self.prior_weights is None else self.prior_weights

    @cached_property
    def n_counted(self) -> int:
        return len(self.mu) if self.prior_weights is None else int(np.count_nonzero(self.prior_weights))

    @cached_property
    def counted(self) -> slice | np.ndarray:
        """Selects the rows of positive weight."""
        return slice(None) if self.n_counted == len(self.mu) else self.prior > 0

    def zero_if_weightless(self, values: np.ndarray) -> np.ndarray:
        """The mean of such a row may be outside the family's range."""
        return values if self.prior_weights is None else np.where(self.prior_weights > 0, values, 0.0)

    def deviance(self, family: Family, mu: np.ndarray) -> float:
        return float(family.dev_resids(self.response, mu, self.prior)[self.counted].sum())

    def fisher_weights(self, family: Family) -> np.ndarray:
        with np.errstate(all="ignore"):
            return self.zero_if_weightless(family.information_weights(self.response, self.eta, self.mu, self.prior))

    def residuals(self, family: Family, type: str) -> np.ndarray:
        with np.errstate(invalid="ignore"):
            values = family.residuals(type, self.response, self.mu, self.eta, self.prior)
        return values if type in ("working", "response") else self.zero_if_weightless(values)

    def newton_residuals(self, family: Family) -> np.ndarray:
        slope, bend = family.deviance_derivatives(self.response, self.eta, self.mu, 2)
        return np.asarray(-slope / bend)

    def unexplained_share(self) -> float:
        """Of the weighted variance of the response."""
        y, mu, weights = (values[self.counted] for values in (self.values, self.mu, self.prior))
        root = np.sqrt(weights)
        with np.errstate(all="ignore"):
            return float(np.var(root * (y - mu)) / np.var(root * (y - np.average(y, weights=weights))))

    def extremes(self) -> dict[Expr, Column]:
        """Each predictor's least and greatest value."""
        return {
            variable.expr: Column(np.stack([column.values.min(0), column.values.max(0)]), column.type, column.name)
            for variable, column in zip(self.frame.spec.predictors, self.frame.predictors)
        }
