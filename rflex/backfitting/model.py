"""The additive model that backfitting gives."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import warn
from rflex.backfitting.curves import Curve, LocalSurface
from rflex.backfitting.terms import BUILT_IN, SmoothTerm, rounded
from rflex.design.frame import ModelFrame
from rflex.design.matrix import Coding
from rflex.formatting.named_list import NamedList
from rflex.language.deparse import deparse
from rflex.linear.glm_model import Glm
from rflex.linear.irls import null_deviance
from rflex.linear.least_squares import linear_predictor
from rflex.linear.prediction import Prediction


class Backfit(Glm):
    """A model from `backfit`.

    It has the components of a `glm`, and R's `additive_predictors`, `smooth`, `var`, `nl_df`, `nl_chisq`, `bf_iter`
    and `null_dev`. `sweeps` records how much each sweep changed each term.
    """

    method: str  # R's name for the kind of model, such as "s.wam"
    limits: dict[str, Any]
    smooth_terms: list[SmoothTerm]
    curves: dict[str, Curve]  # by label, in the order of a sweep
    remainders: np.ndarray  # a row for each curve: the smooth beyond its polynomial, at the rows of the fit
    variance_factors: np.ndarray  # likewise
    working_residuals: np.ndarray
    steps: int
    history: dict[str, list[Any]]

    @cached_property
    def coefficients(self) -> pd.Series:
        values = self.solution.coefficients
        shown = np.nan_to_num(values) if self.method in ("s.wam", "lo.wam") else values.copy()
        return pd.Series(shown, self.coding.names, copy=False)

    @property
    def additive_predictors(self) -> pd.Series:
        return self.linear_predictors

    @property
    def control(self) -> NamedList:
        return NamedList(self.limits)

    @property
    def smooth(self) -> pd.DataFrame | None:
        return self.rows.label(self.remainders.T.copy(), list(self.curves)) if self.curves else None

    @property
    def var(self) -> pd.DataFrame | None:
        return self.rows.label(self.variance_factors.T.copy(), list(self.curves)) if self.curves else None

    @cached_property
    def smooth_df(self) -> np.ndarray:
        return self.variance_factors @ self.working_weights

    @cached_property
    def smooth_chisq(self) -> np.ndarray:
        """Nearly the rise in the weighted residual sum of squares if a smooth were only its polynomial."""
        weighted = self.remainders * self.working_weights
        explained = weighted @ self.matrix() @ self.solution.inverse_root
        own = np.einsum("ji,ji->j", weighted, self.remainders) - (explained * explained).sum(axis=1)
        return own + 2 * weighted @ self.working_residuals

    @property
    def nl_df(self) -> pd.Series | None:
        return pd.Series(self.smooth_df, list(self.curves), copy=True) if self.curves else None

    @property
    def nl_chisq(self) -> pd.Series | None:
        return pd.Series(self.smooth_chisq, list(self.curves), copy=True) if self.curves else None

    @cached_property
    def df_residual(self) -> float:
        return self.nobs() - self.rank - float(self.smooth_df.sum())

    @property
    def df_null(self) -> int:
        return self.nobs() - 1

    @property
    def null_dev(self) -> float | None:
        """The null deviance with the offset, which R's `null_deviance` leaves out."""
        if self.frame.offset is None:
            return None
        response = self.prepared_response()
        return null_deviance(response, self.family, self.frame.offset, self.coding.has_intercept, mustart=self.mu)

    @property
    def bf_iter(self) -> np.ndarray:
        """R counts the sweeps of each step only in a model of several kinds of smoother; `sweeps` always has them."""
        counts = np.bincount(np.array(self.history["steps"], dtype=int))[1:]
        return np.full(len(counts), np.nan) if self.method in ("s.wam", "lo.wam") else counts

    @property
    def iter(self) -> Any:  # type: ignore[override]
        """R's: NaN for one kind of smoother and the last step's sweeps for both. Otherwise, the scoring steps."""
        is_built_in = self.curves and all(term.kind in BUILT_IN for term in self.smooth_terms)
        return self.bf_iter[-1].item() if is_built_in else self.steps

    @property
    def sweeps(self) -> pd.DataFrame:
        """A row for each sweep: its scoring `step`, its number in that step, the `criterion` that `bf_epsilon` bounds,
        and for each smooth g the relative change |g_new - g_old| / |g_old|, with g's centred linear part included."""
        steps = np.array(self.history["steps"], dtype=int)
        columns = {"step": steps, "sweep": np.arange(len(steps)) - np.searchsorted(steps, steps) + 1}
        columns["criterion"] = np.array(self.history["criteria"])
        for j, label in enumerate(self.curves):
            own = self.assign == self.coding.labels.index(label) + 1
            slopes = np.nan_to_num(np.array(self.history["coefficients"]))[:, own]
            roots = np.array([spreads[j] for spreads in self.history["spreads"]])[steps - 1]
            changes, sizes = (
                np.array(self.history[name])[:, j] + (np.einsum("sab,sb->sa", roots, linear) ** 2).sum(axis=1)
                for name, linear in (("changes", np.diff(slopes, axis=0, prepend=0)), ("sizes", slopes))
            )
            with np.errstate(all="ignore"):
                columns[label] = np.sqrt(changes / np.append(np.nan, sizes[:-1]))
        return pd.DataFrame(columns, pd.RangeIndex(1, len(steps) + 1))

    def residual_array(self, kind: str) -> np.ndarray:
        return self.working_residuals if kind == "working" else super().residual_array(kind)

    def matrix(self) -> np.ndarray:
        return fitting_matrix(self.coding, self.frame, list(self.curves) if self.method == "s.wam" else [])

    def solve_response(self) -> np.ndarray:
        return linear_predictor(self.matrix(), self.solution.coefficients, self.working_residuals)

    def new_frame(self, newdata: Any, with_offset: bool = True) -> ModelFrame:
        frame = super().new_frame(newdata, with_offset)
        for term in self.smooth_terms:
            frame.columns[term.expr] = term.column(frame)
        return frame

    def _predicted(self, frame: ModelFrame, by_term: bool, with_variances: bool, terms: Any) -> Prediction:
        is_new = frame is not self.frame
        if is_new and with_variances and self.curves:
            raise NotImplementedError(
                "backfitting has standard errors only at the rows of the fit, as in R; leave out newdata, or use gam()"
            )
        found = super()._predicted(frame, by_term, with_variances, terms)
        by_label = {term.label: term for term in self.smooth_terms}
        for j, (label, curve) in enumerate(self.curves.items()):
            if found.columns is not None and label not in found.columns:
                continue
            place: Any = ... if found.columns is None else (..., found.columns.index(label))
            if is_new:
                found.values[place] += _at_new_rows(by_label[label], curve, frame)
            elif by_term:
                found.values[place] += self.remainders[j]
            if found.variances is not None:
                found.variances[place] += self.variance_factors[j]
        return found

    def r_text(self, digits: int | None = None) -> str:
        from rflex.backfitting.report import model_text

        return model_text(self)

    def summary(self, dispersion: float | None = None) -> Any:  # type: ignore[override]
        """The deviances, and tests of the terms' linear and non-linear parts.

        A given `dispersion` is taken as known, and 0 takes the estimate as known.
        """
        from rflex.backfitting.report import BackfitSummary

        return BackfitSummary(self, dispersion)

    def anova(self, *others: Glm, test: Any = "Chisq") -> Any:  # type: ignore[override]
        """Tests of the smooths' non-linear parts; or with `others`, a comparison by "Chisq", "F" or "Cp"."""
        from rflex.formatting.anova_table import chosen_test
        from rflex.linear import anova

        models = anova.comparable([self, *others])
        if len(models) == 1:
            return self.summary().anova
        return anova.glm_comparison(models, chosen_test(test, ("Chisq", "F", "Cp")) or False, None)

    def confint(self, parm: Any = None, level: float = 0.95) -> Any:
        raise NotImplementedError("backfit() has no profile intervals; vcov() gives the errors of its linear part")

    def plot(self, residuals: Any = None, **options: Any) -> Any:  # type: ignore[override]
        """A panel for each main effect; see `plot_Gam` for the options."""
        from rflex.backfitting.parts import plot_Gam

        return plot_Gam(self, residuals, **options)

    def plot_sweeps(self, *, ax: Any = None, **cosmetics: Any) -> Any:
        """Plot each smooth's relative change in each sweep, on a logarithmic scale."""
        from rflex.backfitting.plots import plot_sweeps

        return plot_sweeps(self, ax, cosmetics)


def fitting_matrix(coding: Coding, frame: ModelFrame, rounded_terms: list[str]) -> np.ndarray:
    """In a model of splines alone, R fits their columns as the splines see them, at 6 digits. It predicts unrounded."""
    matrix = coding.matrix(frame)
    for label in rounded_terms:
        column = matrix[:, coding.assign.index(coding.labels.index(label) + 1)]
        column[:] = rounded(column)
    return matrix


def _at_new_rows(term: SmoothTerm, curve: Curve, frame: ModelFrame) -> np.ndarray:
    x = term.inputs(frame)
    if isinstance(curve, LocalSurface) and (outside := curve.tree.outside(x)).any():
        name = deparse(term.variables[min(int(outside.any(axis=1).argmax()), len(term.variables) - 1)])
        warn(
            f"{term.label} is extrapolated for {outside.any(axis=0).sum()} rows, where {name} is beyond the fit's range"
        )
    return curve.at(x) if frame.n_rows else np.empty(0)
