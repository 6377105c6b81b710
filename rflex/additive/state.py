"""All that is known of a fitted gam or bam."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
import pandas as pd

from rflex.additive.observations import GamRows
from rflex.columns.column import Column
from rflex.design.frame import ModelFrame
from rflex.design.terms import Formula
from rflex.families.family import Family, first_column
from rflex.formatting.named_list import NamedList
from rflex.language.expression import Expr
from rflex.model import state_of
from rflex.state import NO_ROWS, Absent, ModelState, present

if TYPE_CHECKING:
    from rflex.additive.smooths.matrix import ModelMatrix
    from rflex.additive.smooths.smooth import Smooth
    from rflex.additive.smooths.structured import Matrix
    from rflex.additive.smooths.terms import AdditiveTerms


@dataclass(frozen=True, eq=False, kw_only=True)
class Covariances:
    """R's Vp and Ve. `scale` is their factor, which in bam need not be the model's scale."""

    bayesian: Matrix
    frequentist: Matrix
    scale: float
    unadjusted: np.ndarray | None = None  # the usual Vp, where NCV has replaced it

    @property
    def from_model(self) -> Matrix:
        """The scale times the inverse of X'WX + S."""
        return self.bayesian if self.unadjusted is None else self.unadjusted


@dataclass(frozen=True, eq=False, kw_only=True)
class Smoothing:
    """The smoothing parameters that were estimated, and the `strengths` of all the penalties."""

    values: np.ndarray
    names: tuple[str, ...]
    strengths: np.ndarray
    penalty_names: list[str] | None
    owners: np.ndarray  # for each penalty, its place in `values`, or -1
    # Matrices with their first columns: those of `paraPen`, which precede the smooths', and those of `H` and `min_sp`.
    parametric: tuple[tuple[int, np.ndarray], ...] = ()
    fixed: tuple[tuple[int, np.ndarray], ...] = ()

    def by_penalty(self, values: np.ndarray) -> pd.Series | np.ndarray:
        return values if self.penalty_names is None else pd.Series(values, self.penalty_names)


@dataclass(frozen=True, eq=False, kw_only=True)
class Selection:
    """The criterion of smoothness, and how the search for its minimum ended, with R's `mgcv.conv` and `outer.info`."""

    method: str
    score: float
    optimizer: tuple[str, ...]
    gcv_report: NamedList | None
    outer_report: NamedList | None
    n_theta: int  # the family's parameters that come before the smoothing parameters in the outer Hessian
    iterations: int
    converged: bool

    @property
    def is_by_likelihood(self) -> bool:
        return self.method.endswith("ML")


@dataclass(frozen=True, eq=False, kw_only=True)
class Information:
    """R's `R`, `Vc` and `edf2`, though `root` need not be triangular."""

    root: np.ndarray
    corrected_covariance: Matrix | None
    edf2: np.ndarray | None


@dataclass(frozen=True, eq=False, kw_only=True)
class Curvature:
    """What a fit keeps in place of the `Information`, which is costly and follows from it. X'WX is map' gram map.

    Where random effects were eliminated there is no map.
    """

    gram: Matrix
    map: np.ndarray | None
    jacobian: np.ndarray | None  # of the coefficients in theta and the log smoothing parameters, under REML and ML


@dataclass(frozen=True, eq=False, kw_only=True)
class Conventions:
    """The definitions on which R's fitters differ."""

    null_model: Literal["mean", "offset", "offset and constant"]  # an extended family has its own
    null_df_counts_mean: bool
    has_newton_residuals: bool  # as the working residuals, in place of Fisher's
    lists_every_penalty: bool  # in gam_vcomp
    is_part_of_gamm: bool = False  # which has neither a score nor a deviance


@dataclass(frozen=True, eq=False, kw_only=True)
class Totals:
    """What stands in for the rows."""

    n_counted: int
    deviance: float
    null_deviance: float
    aic: float
    r_squared: float
    column_means: np.ndarray
    extremes: dict[Expr, Column]


@dataclass(frozen=True, eq=False, kw_only=True)
class GamState(ModelState):
    """`totals` is None where they are to be computed from the rows.

    The penalties and the `information` are in the basis that was fitted. Only t2 terms make the coefficients' basis
    another, and `reporting` then leads to it.
    """

    additive_terms: AdditiveTerms
    family: Family
    control: NamedList
    coefficients: np.ndarray
    covariances: Covariances
    edf: np.ndarray
    edf1: np.ndarray
    rank: int
    scale: float
    scale_estimated: bool
    reml_scale: float | None
    ar1_rho: float
    smoothing: Smoothing
    selection: Selection
    information: Information | Curvature
    reporting: np.ndarray | None
    conventions: Conventions
    per_row: GamRows | Absent
    totals: Totals | None = None

    # R's prior precision for each log smoothing parameter, in the second correction of the covariance.
    rho_precision: ClassVar[float] = 0.1

    @property
    def formula(self) -> Formula:
        return self.spec.terms.formula

    @property
    def smooths(self) -> list[Smooth]:
        return self.additive_terms.smooths

    @cached_property
    def names(self) -> list[str]:
        return self.additive_terms.names

    @property
    def has_rows(self) -> bool:
        return not isinstance(self.per_row, Absent)

    @property
    def observed(self) -> GamRows:
        return present(self.per_row)

    @property
    def frame(self) -> ModelFrame:
        return self.observed.frame

    @property
    def covariates(self) -> Mapping[Expr, Column]:
        """The variables on the rows of the fit or, without those, at their extremes."""
        return self.totals.extremes if self.totals and not self.has_rows else self.frame.columns

    @property
    def n_counted(self) -> int:
        """The rows of positive weight."""
        return (self.totals or self.observed).n_counted

    @property
    def df_residual(self) -> float:
        return self.n_counted - float(self.edf.sum())

    @property
    def df_null(self) -> int:
        return self.n_counted - self.conventions.null_df_counts_mean * self.family.null_df

    @cached_property
    def deviance(self) -> float:
        return self.totals.deviance if self.totals else self.observed.deviance(self.family, self.observed.mu)

    @cached_property
    def null_deviance(self) -> float:
        if self.totals:
            return self.totals.null_deviance
        from rflex.additive.likelihood import null_deviance

        return null_deviance(self.observed, self.family, self.conventions.null_model, self.deviance)

    @cached_property
    def aic(self) -> float:
        if self.totals:
            return self.totals.aic
        from rflex.additive.likelihood import unpenalised_aic

        scale = self.reml_scale or self.scale
        misfit = unpenalised_aic(self.observed, self.family, self.deviance, scale, self.scale_estimated)
        return float(misfit + 2 * self.edf.sum())

    @cached_property
    def r_squared(self) -> float:
        """Adjusted for the degrees of freedom."""
        if self.totals:
            return self.totals.r_squared
        with np.errstate(all="ignore"):
            return float(1 - np.divide(self.observed.unexplained_share() * (self.n_counted - 1), self.df_residual))

    @cached_property
    def column_means(self) -> np.ndarray:
        return self.totals.column_means if self.totals else self.additive_terms.column_means(self.frame)

    @cached_property
    def fisher_weights(self) -> np.ndarray:
        return self.observed.fisher_weights(self.family)

    @property
    def model_matrix(self) -> ModelMatrix:
        """As it was fitted."""
        from rflex.additive.smooths.matrix import ModelMatrix

        altered = self.observed.altered_matrix
        return self.additive_terms.matrix_for(self.frame) if altered is None else ModelMatrix.of(altered)

    @cached_property
    def leverages(self) -> np.ndarray:
        variances = self.model_matrix.row_quadratic(self.covariances.from_model)
        return self.fisher_weights * variances / self.covariances.scale

    def residuals(self, type: str) -> np.ndarray:
        if type == "working" and self.conventions.has_newton_residuals:
            return self.observed.newton_residuals(self.family)
        values = self.observed.residuals(self.family, type.removeprefix("scaled."))
        return values / np.sqrt(self.scale) if type == "scaled.pearson" else values

    def partial_residuals(self) -> np.ndarray | None:
        """What a plot adds to each term."""
        return self.residuals("working") * np.sqrt(np.abs(self.fisher_weights))

    def checked_values(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The linear predictor, the fitted values and the response, as `gam_check` plots them."""
        rows = self.observed
        return rows.eta, first_column(self.family.predicted_response(rows.eta)[0]), rows.values

    def score_products(self) -> np.ndarray:
        """The sum over rows of the outer products of their gradients of the log-likelihood."""
        rows = self.observed
        scores = self.family.deviance_derivatives(rows.response, rows.eta, rows.mu, 1)[0] / self.scale
        return self.model_matrix.gram(np.square(rows.zero_if_weightless(np.asarray(scores)) * rows.prior))

    def misfit_along(self, directions: np.ndarray) -> Callable[[np.ndarray], float]:
        """The deviance, up to a constant, as a function of how far the coefficients move along each of these rows."""
        rows, family, moves = self.observed, self.family, self.model_matrix.times(directions.T)
        y, weights, eta, moves = (values[rows.counted] for values in (rows.response, rows.prior, rows.eta, moves))
        inverse, is_safe = family.link_function.curves.linkinv, family.keeps_means_valid

        def misfit(lengths: np.ndarray) -> float:
            mu = inverse(moved := eta + moves @ lengths)
            is_valid = is_safe or (family.valideta(moved) and family.validmu(mu))
            return weights @ family.fitting_deviance(y, mu) if is_valid else np.inf

        return misfit

    def scaled_penalties(self) -> list[tuple[slice, np.ndarray]]:
        """Each penalty times its smoothing parameter, with its columns."""
        pairs = [(slice(first, first + len(matrix)), matrix) for first, matrix in self.smoothing.parametric]
        pairs += [(smooth.columns, matrix) for smooth in self.smooths for matrix in smooth.S]
        return [(columns, strength * matrix) for (columns, matrix), strength in zip(pairs, self.smoothing.strengths)]

    @cached_property
    def information_root(self) -> np.ndarray:
        """A square B with B'B = X'WX."""
        if isinstance(self.information, Information):
            return self.information.root
        from rflex.additive.uncertainty import semidefinite_root

        root, width = semidefinite_root(np.asarray(self.information.gram)), len(self.coefficients)
        root = root if self.information.map is None else root @ self.information.map
        return np.vstack([root, np.zeros((width - len(root), width))])

    @property
    def is_factored(self) -> bool:
        """Whether random effects were eliminated, so that the covariances are not arrays."""
        return not isinstance(self.covariances.bayesian, np.ndarray)

    @cached_property
    def gram(self) -> Matrix:
        """X'WX."""
        if self.is_factored and isinstance(self.information, Curvature):
            return self.information.gram
        return self.information_root.T @ self.information_root

    @cached_property
    def _corrected(self) -> tuple[Matrix | None, np.ndarray | None]:
        """Vp and edf corrected for the uncertainty of the smoothing parameters, under REML and ML.

        Where NCV scores a family's likelihood, edf alone is corrected.
        """
        selection, information = self.selection, self.information
        if not (selection.is_by_likelihood or (selection.method.endswith("NCV") and self.family.needs_likelihood)):
            return None, None
        if isinstance(information, Information):
            covariance, edf2 = information.corrected_covariance, information.edf2
        else:
            covariance, edf2 = self._corrections(information)
        return covariance if selection.is_by_likelihood else None, edf2

    def _corrections(self, curvature: Curvature) -> tuple[Matrix, np.ndarray]:
        """Wood, Pya and Saefken (2016), JASA 111, 1548, section 4.

        The second correction depends a little on the order of the columns, and R's order needs the whole Cholesky
        factor. fREML does not make it.
        """
        from rflex.additive.smooths.structured import FORMED_COLUMNS, Factored, product_diagonal
        from rflex.additive.uncertainty import factor_variation, grouped_factor_variation, mean_variation

        jacobian, report, scale = curvature.jacobian, self.selection.outer_report, self.covariances.scale
        if jacobian is None or not len(jacobian) or report is None:
            return self.covariances.bayesian, self.edf
        moves, spread = mean_variation(jacobian, report["hess"], self.rho_precision)
        has_second = self.selection.method != "fREML" and len(self.smoothing.values) and self.rank == len(moves)
        second = self.scaled_penalties(), self.smoothing.owners, spread[self.selection.n_theta :]
        if self.is_factored and not (has_second and self.rank <= FORMED_COLUMNS):
            correction: Matrix = Factored.of_sides(moves, moves)
            if has_second:
                correction += scale * grouped_factor_variation(self.gram, *second)
            edf2 = self.edf + product_diagonal(correction, self.gram) / scale
        else:
            correction, root = moves @ moves.T, self.information_root
            if has_second:
                correction += scale * factor_variation(root, *second)
            edf2 = self.edf + product_diagonal(correction @ root.T, root) / scale
        if self.reporting is not None:
            correction = self.reporting @ correction @ self.reporting.T
        return self.covariances.bayesian + correction, self.edf1 if edf2.sum() > self.edf1.sum() else edf2

    @property
    def corrected_covariance(self) -> Matrix | None:
        return self._corrected[0]

    @property
    def edf2(self) -> np.ndarray | None:
        return self._corrected[1]

    def without_rows(self) -> Self:
        totals = self.totals or Totals(
            n_counted=self.n_counted,
            deviance=self.deviance,
            null_deviance=self.null_deviance,
            aic=self.aic,
            r_squared=self.r_squared,
            column_means=self.column_means,
            extremes=self.observed.extremes(),
        )
        information = self.information
        if not self.is_factored:
            covariance, edf2 = self._corrected
            information = Information(root=self.information_root, corrected_covariance=covariance, edf2=edf2)
        return replace(super().without_rows(), information=information, per_row=NO_ROWS, totals=totals)


def gam_state(model: object, function: str) -> GamState:
    """The state of a model that was passed to `function`."""
    return state_of(model, GamState, function, "gam or bam")
