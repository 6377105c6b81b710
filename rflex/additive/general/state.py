"""All that is known of a gam with a general family."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from rflex.additive.general.baseline import Baseline, schoenfeld_residuals, score_residuals
from rflex.additive.general.terms import JointTerms
from rflex.additive.state import GamState
from rflex.arguments import match_choice
from rflex.design.terms import Formula
from rflex.families.general.family import GeneralFamily
from rflex.families.series import variables


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneralState(GamState):
    """With several predictors, the rows' `eta` and `mu` have a column for each.

    `kept_baseline` is that of a Cox model without its rows.
    """

    additive_terms: JointTerms
    family: GeneralFamily
    log_likelihood: float
    kept_baseline: Baseline | None = None

    rho_precision = 0.02

    @property
    def formula(self) -> Formula:
        return Formula("\n".join(part.formula for part in self.additive_terms.parts))

    @property
    def predictors(self) -> np.ndarray:
        """One in each row."""
        return np.atleast_2d(self.observed.eta.T)

    @cached_property
    def deviance(self) -> float:
        return self.totals.deviance if self.totals else float(np.square(self.residuals("deviance")).sum())

    @cached_property
    def null_deviance(self) -> float | None:  # type: ignore[override]
        if self.totals:
            return self.totals.null_deviance
        with np.errstate(all="ignore"):
            return self.family.null_deviance(self.observed.response, *self.predictors)

    @cached_property
    def aic(self) -> float:
        return float(2 * (self.edf.sum() - self.log_likelihood))

    @cached_property
    def r_squared(self) -> None:  # type: ignore[override]
        return None

    @cached_property
    def fisher_weights(self) -> np.ndarray:
        raise ValueError(f"a model of the {self.family.family} family has no working weights, and so no leverages")

    @cached_property
    def baseline(self) -> Baseline:
        return self.kept_baseline or Baseline.of(self.observed.response, self.observed.eta, self._matrix())

    def _matrix(self) -> np.ndarray:
        return self.additive_terms.matrix_for(self.frame).dense()

    def residuals(self, type: str) -> np.ndarray:
        rows, type = self.observed, match_choice(type, self.family.residual_types, "type")
        if type == "schoenfeld":
            return schoenfeld_residuals(rows.response, rows.eta, self._matrix())
        if type == "score":
            spans = [slice(j, j + 1) for j in range(self.additive_terms.n_parametric)]
            spans += [smooth.columns for smooth in self.smooths]
            return score_residuals(
                rows.response, rows.eta, self._matrix(), np.asarray(self.covariances.bayesian), spans
            )
        return self.family.residuals(type, rows.response, rows.mu, rows.eta)

    def partial_residuals(self) -> None:
        return None

    def checked_values(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = self.observed
        if self.family.has_many_responses:
            return rows.eta, rows.mu, rows.response
        fitted = rows.mu if self.family.has_baseline else self.family.predictions(*self.predictors)[0]
        return self.predictors[0], fitted, rows.response.reshape(len(fitted), -1)[:, 0]

    def score_products(self) -> np.ndarray:
        if not self.family.has_row_scores:
            raise ValueError(f"the {self.family.family} family has no sandwich covariance")
        terms, total = self.additive_terms, np.zeros_like(self.covariances.bayesian)
        for rows, block in terms.matrix_for(self.frame).blocks():
            with np.errstate(all="ignore"):
                series = self.family.log_density(self.observed.response[rows], *variables(self.predictors[:, rows], 1))
            scores = np.zeros_like(block)
            for predictor, columns in enumerate(terms.predictor_columns):
                scores[:, columns] += block[:, columns] * series.derivative(predictor)[:, None]
            total += scores.T @ scores
        return total

    def misfit_along(self, directions: np.ndarray) -> Callable[[np.ndarray], float]:
        if not self.family.has_row_scores:
            raise NotImplementedError(f"sampling the posterior is not implemented for the {self.family.family} family")
        X, eta, y = self._matrix(), self.predictors, self.observed.response
        moves = np.array([X[:, own] @ directions[:, own].T for own in self.additive_terms.predictor_columns])
        return lambda lengths: -2 * self.family.log_densities(y, (eta + moves @ lengths).T).sum()

    def without_rows(self) -> Self:
        return replace(super().without_rows(), kept_baseline=self.baseline if self.family.has_baseline else None)
