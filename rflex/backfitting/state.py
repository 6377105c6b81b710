"""All that is known of an additive model fitted by backfitting."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rflex.arguments import warn
from rflex.backfitting.curves import Curve, LocalSurface
from rflex.backfitting.terms import BUILT_IN, SmoothTerm, rounded
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.hints import Data
from rflex.language.deparse import deparse
from rflex.linear.least_squares import least_squares, linear_predictor
from rflex.linear.state import ScoredRows, ScoredState
from rflex.state import Absent, present


class ScoringControl(NamedTuple):
    epsilon: float = 1e-7
    bf_epsilon: float = 1e-7
    maxit: int = 30
    bf_maxit: int = 30
    trace: bool = False


@dataclass(frozen=True, eq=False)
class History:
    """One item for each sweep, except in `spreads`, which has one for each scoring step."""

    steps: list[int] = field(default_factory=list)
    criteria: list[float] = field(default_factory=list)
    coefficients: list[np.ndarray] = field(default_factory=list)
    changes: list[list[float]] = field(default_factory=list)  # each smooth's weighted sum of squared changes
    sizes: list[list[float]] = field(default_factory=list)  # and of squares
    spreads: list[list[np.ndarray]] = field(default_factory=list)  # R of each smooth's centred polynomials


@dataclass(frozen=True, eq=False, kw_only=True)
class BackfitRows(ScoredRows):
    working_residuals: np.ndarray
    remainders: np.ndarray  # a row for each curve: the smooth beyond its polynomial
    variance_factors: np.ndarray  # likewise


class SmoothTotals(NamedTuple):
    """What stands in for the rows, with a value for each curve."""

    df: np.ndarray
    chisq: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class BackfitState(ScoredState):
    per_row: BackfitRows | Absent
    method: str  # R's name for the kind of model, such as "s.wam"
    control: ScoringControl
    smooth_terms: list[SmoothTerm]
    curves: dict[str, Curve]  # by label, in the order of a sweep
    history: History
    smooth_totals: SmoothTotals | None = None
    fills_missing: bool = False  # under na_gam_replace, which warns of omitted rows and does not print their count

    @property
    def has_one_kind(self) -> bool:
        """R has its own code for splines alone and for local regressions alone, which reports less."""
        return self.method in ("s.wam", "lo.wam")

    @cached_property
    def smooth_df(self) -> np.ndarray:
        if self.smooth_totals:
            return self.smooth_totals.df
        return present(self.per_row).variance_factors @ self.solve_weights

    @cached_property
    def smooth_chisq(self) -> np.ndarray:
        """Nearly the rise in the weighted residual sum of squares if a smooth were only its polynomial."""
        if self.smooth_totals:
            return self.smooth_totals.chisq
        remainders = present(self.per_row).remainders
        weighted = remainders * self.solve_weights
        explained = weighted @ self.matrix() @ self.solution.inverse_root
        own = np.einsum("ji,ji->j", weighted, remainders) - (explained * explained).sum(axis=1)
        return own + 2 * weighted @ self.residuals("working")

    @cached_property
    def df_residual(self) -> float:
        return self.n_used - self.rank - float(self.smooth_df.sum())

    @property
    def df_null(self) -> int:
        return self.n_used - 1

    @property
    def sweep_counts(self) -> np.ndarray:
        counts = np.bincount(np.array(self.history.steps, dtype=int))[1:]
        return np.full(len(counts), np.nan) if self.has_one_kind else counts

    @property
    def shown_iterations(self) -> float:
        """R's: NaN for one kind of smoother and the last step's sweeps for both. Otherwise, the scoring steps."""
        is_built_in = self.curves and all(term.kind in BUILT_IN for term in self.smooth_terms)
        return self.sweep_counts[-1].item() if is_built_in else self.iterations

    def residuals(self, kind: str) -> np.ndarray:
        return present(self.per_row).working_residuals if kind == "working" else super().residuals(kind)

    def shown_residuals(self) -> np.ndarray:
        return self.residuals("deviance")[self.prior_weights > 0]

    def matrix(self) -> np.ndarray:
        rounded_terms = list(self.curves) if self.method == "s.wam" else []
        return fitting_matrix(self.coding, self.frame, rounded_terms, self.rank == len(self.coding.names))

    def solve_response(self) -> np.ndarray:
        return linear_predictor(self.matrix(), self.solution.coefficients, self.residuals("working"))

    def new_frame(self, newdata: Data, with_offset: bool = True) -> ModelFrame:
        frame = super().new_frame(newdata, with_offset)
        for term in self.smooth_terms:
            frame.columns[term.expr] = term.column(frame)
        return frame

    def add_smooths(
        self, frame: ModelFrame, values: np.ndarray, variances: np.ndarray | None, labels: list[str] | None = None
    ) -> None:
        is_new = not self.is_own(frame)
        if is_new and variances is not None and self.curves:
            raise NotImplementedError(
                "backfitting has standard errors only at the rows of the fit, as in R; leave out newdata, or use gam()"
            )
        by_label = {term.label: term for term in self.smooth_terms}
        for j, (label, curve) in enumerate(self.curves.items()):
            if labels is not None and label not in labels:
                continue
            place = (...,) if labels is None else (..., labels.index(label))
            if is_new:
                values[place] += _at_new_rows(by_label[label], curve, frame)
            elif labels is not None:  # the fit's own linear predictor has them already
                values[place] += present(self.per_row).remainders[j]
            if variances is not None:
                variances[place] += present(self.per_row).variance_factors[j]

    def without_rows(self) -> Self:
        totals = SmoothTotals(self.smooth_df, self.smooth_chisq)
        return replace(super().without_rows(), smooth_totals=totals)


def fitting_matrix(coding: Coding, frame: ModelFrame, rounded_terms: list[str], full_rank: bool = False) -> np.ndarray:
    """In a model of splines alone, R fits their columns as the splines see them, at 6 digits. It predicts unrounded.

    None is rounded if that would hide an aliased column, as in `x + s(x)`: the rounding errors would be a predictor.
    """
    matrix = coding.matrix(frame)
    if not rounded_terms:
        return matrix
    weights = np.ones(len(matrix)) if frame.weights is None else frame.weights
    sample = np.s_[:: 1 + len(matrix) // 1000]
    full_rank = full_rank or _rank(matrix[sample], weights[sample]) == matrix.shape[1]
    exact_rank = matrix.shape[1] if full_rank else _rank(matrix, weights)
    for label in rounded_terms:
        column = matrix[:, coding.assign.index(coding.labels.index(label) + 1)]
        column[:] = rounded(column)
    return coding.matrix(frame) if exact_rank < matrix.shape[1] and exact_rank < _rank(matrix, weights) else matrix


def _rank(matrix: np.ndarray, weights: np.ndarray) -> int:
    weights = np.ascontiguousarray(weights)
    return least_squares(matrix, weights, weights).rank


def _at_new_rows(term: SmoothTerm, curve: Curve, frame: ModelFrame) -> np.ndarray:
    x = term.inputs(frame)
    if isinstance(curve, LocalSurface) and (outside := curve.tree.outside(x)).any():
        name = deparse(term.variables[min(int(outside.any(axis=1).argmax()), len(term.variables) - 1)])
        warn(
            f"{term.label} is extrapolated for {outside.any(axis=0).sum()} rows, where {name} is beyond the fit's range"
        )
    return curve.at(x) if frame.n_rows else np.empty(0)
