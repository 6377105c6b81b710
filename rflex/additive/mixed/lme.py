"""The part `lme` of a fitted gamm, under nlme's names."""

from __future__ import annotations

import inspect
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn

import numpy as np
import pandas as pd

from rflex import generics
from rflex.additive.mixed import tables
from rflex.additive.mixed.report import T_COLUMNS, model_text, summary_text
from rflex.additive.mixed.residuals import TYPES, sorted_residuals
from rflex.additive.mixed.state import LmeState
from rflex.arguments import as_count, as_flag, match_choice, warn
from rflex.formatting.named_list import NamedList
from rflex.hints import RowMatrix, RowResult
from rflex.language.call import argument_expressions
from rflex.language.deparse import deparse
from rflex.model import LogLik, Model, SummaryOfFit, state_of
from rflex.state import ModelState

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels

Depths = int | Sequence[int] | None


def lme_state(model: object, function: str) -> LmeState:
    return state_of(model, LmeState, function, "gamm, and of that the part fit.lme")


def read_levels(fit: LmeState, level: Depths, least: int) -> list[int]:
    """R's numbers of levels, in which 0 is the fixed effects. None is the innermost."""
    wanted = [len(fit.levels)] if level is None else np.ravel(level)
    return [as_count(number, "level", minimum=least, maximum=len(fit.levels)) for number in wanted]


class Lme(Model[LmeState]):
    """The linear mixed model of a gamm, in which the wiggly part of each smooth is a level of random effects."""

    @property
    def method(self) -> str:
        return self.state.method

    @property
    def sigma(self) -> float:
        return self.state.sigma

    @property
    def dispersion(self) -> float:
        return self.state.sigma**2

    @property
    def numIter(self) -> int:
        return self.state.iterations

    @property
    def converged(self) -> bool:
        return self.state.converged

    @property
    def coefficients(self) -> NamedList:
        fit = self.state
        random = NamedList({level.name: tables.random_effects(fit, i) for i, level in enumerate(fit.levels)})
        return NamedList(fixed=pd.Series(fit.fixed.values, fit.fixed.names, copy=True), random=random)

    @property
    def varFix(self) -> pd.DataFrame:
        fixed = self.state.fixed
        return pd.DataFrame(fixed.covariance, fixed.names, fixed.names, copy=True)

    @property
    def fixDF(self) -> NamedList:
        return NamedList(X=pd.Series(self.state.fixed.df, self.state.fixed.names, float))

    @property
    def modelStruct(self) -> NamedList:
        """`corStruct` and `varStruct`, each None if the model lacks it. `coef` gives their parameters."""
        return NamedList(corStruct=self.state.correlation, varStruct=self.state.variance)

    @property
    def logLik(self) -> LikelihoodComponent:
        """Both R's component `fit$logLik` and, when called, R's `logLik(fit)`."""
        return LikelihoodComponent(self.state)

    def vcov(self) -> pd.DataFrame:
        return self.varFix

    def coef(self, level: int | None = None) -> pd.DataFrame:
        """For each group of a level, the innermost by default, the fixed effects and the random effects above it."""
        return tables.group_coefficients(self.state, read_levels(self.state, level, 1)[-1] - 1)

    def _by_level(self, level: Depths, values: Callable[[int], np.ndarray]) -> RowResult:
        wanted, rows = read_levels(self.state, level, 0), self.state.observed
        if len(wanted) == 1:
            return self.rows.result(rows.unsorted(values(wanted[0])))
        names = ["fixed", *(level.name for level in self.state.levels)]
        return self.rows.result(rows.unsorted(np.column_stack([*map(values, wanted)])), [names[i] for i in wanted])

    def fitted(self, level: Depths = None) -> RowResult:
        """Level 0 has the fixed effects alone, and each level adds its own. The default is the innermost."""
        return self._by_level(level, lambda depth: self.state.observed.fitted[depth])

    def get_residuals(self, level: Depths = None, type: str = "response") -> RowResult:
        """The type "pearson" divides by the standard deviations, and "normalized" removes the correlation too."""
        kind = match_choice(type, TYPES, "type")
        return self._by_level(level, lambda depth: sorted_residuals(self.state, depth, kind))

    def stored_residuals(self) -> RowMatrix:
        rows, names = self.state.observed, ["fixed", *(level.name for level in self.state.levels)]
        return self.rows.label(rows.unsorted((rows.response - rows.fitted).T), names)

    def predict(self, newdata: None = None, level: Depths = None) -> RowResult:
        """The fitted values."""
        if newdata is not None:
            raise ValueError("fit.lme cannot predict new rows; use predict(fit.gam, newdata), and add ranef(fit.lme)")
        return self.fitted(level)

    def summary(self) -> LmeSummary:
        return LmeSummary(self)

    def anova(self, *others: Model[ModelState], test: bool = True) -> tables.LmeAnova:
        """Likelihood-ratio tests of each model against the one before; of one model, a test of its fixed effects."""
        if not others:
            return tables.wald_table(self.state)
        fits = [lme_state(model, "anova") for model in (self, *others)]
        if any(fit.has_working_response for fit in fits):
            warn(_PQL_CAUTION)
        return tables.comparison_table(fits, _typed_names([self, *others]), as_flag(test, "test"))

    def plot(self, ax: Panels = None, **cosmetics: object) -> Axes:
        """Draw the Pearson residuals against the fitted values."""
        from rflex.graphics import Style, one_panel

        style, fit = Style.of(cosmetics, "plot"), self.state
        residuals, panel = sorted_residuals(fit, -1, "pearson"), one_panel(ax)
        style.points(panel, fit.observed.fitted[-1], residuals)
        panel.axhline(0, color="black", linewidth=0.8)
        panel.grid(color="0.9")
        style.finish(panel, xlab="Fitted values", ylab="Standardized residuals")
        return panel

    def refit(self, *args: object) -> NoReturn:  # type: ignore[override]
        raise TypeError("update() takes the whole of a gamm, and not its part lme")

    def r_text(self, digits: int | None = None) -> str:
        return model_text(self.state, digits or 7)


_PQL_CAUTION = "the likelihood of a PQL fit is that of its own working response, so it cannot compare models"


class LikelihoodComponent(float):
    """A number that can be called."""

    _fit: LmeState

    def __new__(cls, fit: LmeState) -> LikelihoodComponent:
        self = super().__new__(cls, fit.log_likelihood)
        self._fit = fit
        return self

    def __call__(self) -> LogLik:
        if self._fit.has_working_response:
            warn(_PQL_CAUTION)
        return tables.log_likelihood(self._fit)

    def __reduce__(self) -> tuple[object, ...]:
        return float, (float(self),)


def _typed_names(models: list[Model[ModelState]]) -> list[str]:
    """What the user typed for the arguments of the function `anova`. A call of the method has only numbers."""
    frame, depth = sys._getframe(), 0
    while frame.f_code is not inspect.unwrap(generics.anova).__code__:
        if frame.f_back is None or not frame.f_globals.get("__name__", "").startswith("rflex."):
            return [str(number + 1) for number in range(len(models))]
        frame, depth = frame.f_back, depth + 1
    return [deparse(expr) for expr in argument_expressions(generics.anova, models, depth + 2)]


class LmeSummary(SummaryOfFit[Lme]):
    """The fit, with `tTable`, `corFixed`, `AIC` and `BIC`."""

    @property
    def tTable(self) -> pd.DataFrame:
        return pd.DataFrame(tables.t_table(self.fit.state), self.fit.state.fixed.names, T_COLUMNS)

    @property
    def corFixed(self) -> pd.DataFrame:
        fixed = self.fit.state.fixed
        return pd.DataFrame(fixed.correlations, fixed.names, fixed.names)

    @property
    def AIC(self) -> float:
        return tables.criteria(self.fit.state)[0]

    @property
    def BIC(self) -> float:
        return tables.criteria(self.fit.state)[1]

    def coef(self) -> pd.DataFrame:
        return self.tTable

    def r_text(self, digits: int | None = None) -> str:
        fit = self.fit.state
        return summary_text(fit, tables.criteria(fit), tables.t_table(fit), digits or 7)
