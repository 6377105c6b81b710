"""Leave-one-out diagnostics (Belsley, Kuh and Welsch, 1980; Williams, 1987, for generalized linear models)."""

from functools import cached_property

import numpy as np

from rflex.columns.rows import Rows
from rflex.design.coded import compact_matrix
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import NOT_A_NUMBER
from rflex.hints import RowResult
from rflex.linear.state import RegressionState

# A row that the fit must pass through has leverage 1 but for rounding, and no meaningful standardized residual.
FULL_LEVERAGE = 1 - 1e-12


class Influence:
    """The measures of one model, as arrays over its rows of positive weight."""

    def __init__(self, fit: RegressionState) -> None:
        self.fit = fit
        weights = fit.solve_weights
        self.used: slice | np.ndarray = slice(None) if weights is None or weights.all() else weights > 0
        self.weights = 1.0 if weights is None else weights[self.used]
        self.hat = fit.solution.variances(compact_matrix(fit.coding, fit.frame))[self.used] * self.weights
        self.hat[self.hat > FULL_LEVERAGE] = 1
        self.rest = np.where(self.hat < 1, 1 - self.hat, NOT_A_NUMBER)

    @cached_property
    def deviance(self) -> np.ndarray:
        return self.fit.residuals("deviance")[self.used]

    @cached_property
    def pearson(self) -> np.ndarray:
        return self.fit.residuals("pearson")[self.used]

    @cached_property
    def rows(self) -> Rows:
        rows = self.fit.rows
        if isinstance(self.used, slice):
            return rows
        if rows.kept is None:
            return rows.take(self.used)
        shown = ~rows.kept
        shown[rows.kept] = self.used
        return Rows(rows.selected[shown], rows.kept[shown], rows.pads, rows.has_labels)

    def labelled(self, values: np.ndarray, omitted: float | None = None, columns: list[str] | None = None) -> RowResult:
        """Under `na_exclude`, omitted rows get the value `omitted`, or NA."""
        padded, kept = self.rows.pad(values, columns), self.rows.kept
        if omitted is not None and kept is not None and self.rows.pads:
            getattr(padded, "iloc", padded)[~kept] = omitted
        return padded

    @cached_property
    def sigma(self) -> np.ndarray:
        squares = self.deviance**2
        # With totals, these rows may be only some of the fit's.
        total, count = (self.fit.deviance, self.fit.n_used) if self.fit.totals else (squares.sum(), len(squares))  # type: ignore[attr-defined]
        with np.errstate(all="ignore"):
            return np.sqrt((total - np.nan_to_num(squares / self.rest)) / (count - self.fit.rank - 1))

    def standardized(self, kind: str) -> np.ndarray:
        if kind == "predictive":
            return self.deviance / self.rest
        with np.errstate(all="ignore"):
            return (self.pearson if kind == "pearson" else self.deviance) / np.sqrt(self.fit.dispersion * self.rest)

    def studentized(self) -> np.ndarray:
        residuals = np.copysign(np.sqrt(self.deviance**2 + self.hat * self.pearson**2 / self.rest), self.deviance)
        with np.errstate(all="ignore"):
            return residuals if self.fit.has_fixed_dispersion else residuals / self.sigma

    def cooks_distance(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            return (self.pearson / self.rest) ** 2 * self.hat / (self.fit.dispersion * self.fit.rank)

    def coefficient_changes(self) -> np.ndarray:
        solution = self.fit.solution
        changes = solution.covariance()[solution.kept] @ np.asarray(self.fit.matrix()[self.used]).T
        return (changes * (np.sqrt(self.weights) * np.nan_to_num(self.deviance / self.rest))).T

    def components(self, with_coefficients: bool) -> NamedList:
        fit, result = self.fit, NamedList(hat=self.labelled(self.hat, 0.0))
        if with_coefficients:
            result["coefficients"] = self.labelled(self.coefficient_changes(), 0.0, fit.kept_names)
        result["sigma"] = self.labelled(self.sigma, np.sqrt(fit.mean_square(self.deviance @ self.deviance)))
        if not fit.is_generalized:
            result["wt.res"] = self.labelled(self.deviance)
        else:
            result["dev.res"], result["pear.res"] = self.labelled(self.deviance), self.labelled(self.pearson)
        return result
