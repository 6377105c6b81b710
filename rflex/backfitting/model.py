"""The additive model that backfitting gives, under R's names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
import pandas as pd

from rflex.backfitting import report
from rflex.backfitting.parts import plot_Gam
from rflex.backfitting.state import BackfitState
from rflex.formatting.anova_table import AnovaTable, chosen_test
from rflex.formatting.named_list import NamedList
from rflex.hints import Picks, RowResult, Vector
from rflex.language.expression import Expr
from rflex.linear import anova
from rflex.linear.glm_model import ScoredModel
from rflex.linear.irls import null_deviance
from rflex.model import Model
from rflex.state import ModelState, present

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Drawn, Panels


class Backfit(ScoredModel[BackfitState]):
    """A model from `backfit`.

    It has the components of a `glm`, and R's `additive_predictors`, `smooth`, `var`, `nl_df`, `nl_chisq`, `bf_iter`
    and `null_dev`. `sweeps` records how much each sweep changed each term.
    """

    @property
    def method(self) -> str:
        return self.state.method

    @property
    def iter(self) -> float:
        return self.state.shown_iterations

    @property
    def coefficients(self) -> pd.Series:
        return super().coefficients.fillna(0) if self.state.has_one_kind else super().coefficients

    @property
    def additive_predictors(self) -> RowResult:
        return self.linear_predictors

    @property
    def control(self) -> NamedList:
        return NamedList(self.state.control._asdict())

    def _by_row_and_curve(self, values: np.ndarray) -> RowResult | None:
        return self.rows.label(values.T.copy(), list(self.state.curves)) if self.state.curves else None

    def _by_curve(self, values: np.ndarray) -> pd.Series | None:
        return pd.Series(values, list(self.state.curves), copy=True) if self.state.curves else None

    @property
    def smooth(self) -> RowResult | None:
        return self._by_row_and_curve(present(self.state.per_row).remainders)

    @property
    def var(self) -> RowResult | None:
        return self._by_row_and_curve(present(self.state.per_row).variance_factors)

    @property
    def nl_df(self) -> pd.Series | None:
        return self._by_curve(self.state.smooth_df)

    @property
    def nl_chisq(self) -> pd.Series | None:
        return self._by_curve(self.state.smooth_chisq)

    @property
    def null_dev(self) -> float | None:
        """The null deviance with the offset, which R's `null_deviance` leaves out."""
        fit = self.state
        if not fit.spec.offsets:
            return None
        response = fit.prepared_response()
        return null_deviance(response, fit.family, fit.frame.offset, fit.coding.has_intercept, mustart=fit.mu)

    @property
    def bf_iter(self) -> np.ndarray:
        """R counts the sweeps of each step only in a model of several kinds of smoother; `sweeps` always has them."""
        return self.state.sweep_counts

    @property
    def sweeps(self) -> pd.DataFrame:
        """A row for each sweep: its scoring `step`, its number in that step, the `criterion` that `bf_epsilon` bounds,
        and for each smooth g the relative change |g_new - g_old| / |g_old|, with g's centred linear part included."""
        return report.sweeps_table(self.state)

    def r_text(self, digits: int | None = None) -> str:
        return report.model_text(self.state)

    def summary(self, dispersion: float | None = None) -> report.BackfitSummary:
        """The deviances, and tests of the terms' linear and non-linear parts.

        A given `dispersion` is taken as known, and 0 takes the estimate as known.
        """
        return report.BackfitSummary.of(self.state, dispersion)

    def anova(self, *others: Model[ModelState], test: str | bool | None = "Chisq") -> AnovaTable | None:
        """Tests of the smooths' non-linear parts; or with `others`, a comparison by "Chisq", "F" or "Cp"."""
        models = anova.comparable([self, *others])
        if len(models) == 1:
            return self.summary().anova
        return anova.glm_comparison(models, chosen_test(test, ("Chisq", "F", "Cp")) or False, None)

    def confint(self, parm: Picks = None, level: float = 0.95) -> NoReturn:
        raise NotImplementedError("backfit() has no profile intervals; vcov() gives the errors of its linear part")

    def effect_smooths(self) -> dict[Expr, Expr]:
        return {term.expr: term.variables[0] for term in self.state.smooth_terms if len(term.variables) == 1}

    def plot(self, residuals: bool | Vector | None = None, **options: Any) -> Drawn:  # type: ignore[override]
        """A panel for each main effect; see `plot_Gam` for the options."""
        return plot_Gam(self, residuals, **options)

    def plot_sweeps(self, *, ax: Panels = None, **cosmetics: object) -> Axes:
        """Plot each smooth's relative change in each sweep, on a logarithmic scale."""
        from rflex.backfitting.plots import plot_sweeps

        return plot_sweeps(self.state, ax, cosmetics)


class SteppedBackfit(Backfit):
    """The model that `step_Gam` chose."""
