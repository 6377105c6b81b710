"""What `summary` gives for `lm` and `glm`."""

from dataclasses import replace
from functools import cached_property
from typing import Generic, Self, TypeVar

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, warn
from rflex.design.terms import Terms
from rflex.families.family import Family
from rflex.formatting.named_list import NamedList
from rflex.hints import RowResult
from rflex.language.call import Call
from rflex.language.expression import symbol
from rflex.linear import estimates, report
from rflex.linear.state import LmState, MultipleLmState, RegressionState, ScoredState
from rflex.model import Components

State = TypeVar("State", bound=RegressionState, covariant=True)


class CoefficientSummary(Components, Generic[State]):
    state: State
    with_correlation: bool = False
    known_dispersion: float | None = None

    @property
    def call(self) -> Call:
        return self.state.call

    @property
    def terms(self) -> Terms:
        return self.state.spec.terms

    @property
    def na_action(self) -> pd.Series | None:
        return self.state.rows.omitted()

    @property
    def dispersion(self) -> float:
        return self.state.dispersion if self.known_dispersion is None else self.known_dispersion

    @property
    def df(self) -> np.ndarray:
        return np.array([self.state.rank, self.state.df_residual, len(self.state.coding.names)])

    @cached_property
    def _tests(self) -> estimates.CoefficientTests:
        is_known = self.known_dispersion is not None or self.state.has_fixed_dispersion
        return estimates.coefficient_tests(self.state, self.dispersion, is_known)

    @property
    def coefficients(self) -> pd.DataFrame:
        table = self._tests.table[self.state.solution.kept]
        return pd.DataFrame(table, self.state.kept_names, self._tests.heads, copy=False)

    @property
    def aliased(self) -> pd.Series:
        return pd.Series(np.isnan(self.state.solution.coefficients), self.state.coding.names)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        return estimates.covariance(self.state, 1.0, complete=False)

    @property
    def correlation(self) -> pd.DataFrame | None:
        if not self.with_correlation:
            return None
        covariance = self.cov_unscaled
        return covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))

    def vcov(self, complete: bool = True) -> pd.DataFrame:
        return estimates.covariance(self.state, self.dispersion, complete)


class LmSummary(CoefficientSummary[LmState]):
    """R's `coefficients`, `residuals`, `sigma`, `df`, `r_squared`, `adj_r_squared`, `fstatistic` and `cov_unscaled`."""

    @classmethod
    def of(cls, fit: LmState, with_correlation: bool = False) -> Self:
        if fit.dispersion < 1e-30 * (fit.solution.effects @ fit.solution.effects) / fit.rows.n_kept:
            warn("essentially perfect fit: summary may be unreliable")
        return cls(fit, with_correlation)

    @property
    def sigma(self) -> float:
        return estimates.residual_sd(self.state)

    @property
    def r_squared(self) -> float:
        return estimates.explained(self.state).r_squared

    @property
    def adj_r_squared(self) -> float:
        return estimates.explained(self.state).adj_r_squared

    @property
    def fstatistic(self) -> pd.Series | None:
        gain = estimates.explained(self.state)
        values = [gain.f_value, gain.df, self.state.df_residual]
        return pd.Series(values, ["value", "numdf", "dendf"]) if gain.df else None

    @property
    def residuals(self) -> RowResult:
        return self.state.rows.label(self.state.shown_residuals())

    @property
    def weights(self) -> RowResult | None:
        weights = self.state.prior_weights
        return None if weights is None else self.state.rows.label(weights.copy())

    def r_text(self, digits: int | None = None, signif_stars: bool = True) -> str:
        stars = as_flag(signif_stars, "signif_stars")
        return report.lm_summary_text(self.state, self._tests, self.correlation, digits or 4, stars)


class GlmSummary(CoefficientSummary[ScoredState]):
    """R's `coefficients`, `dispersion`, `deviance_resid`, `cov_unscaled` and `cov_scaled`, and the fit's deviances."""

    @classmethod
    def of(cls, fit: ScoredState, dispersion: float | None, with_correlation: bool) -> Self:
        if dispersion is None and not fit.has_fixed_dispersion and fit.n_used < fit.rows.n_kept:
            warn("observations with zero weight not used for calculating dispersion")
        return cls(fit, with_correlation, None if dispersion is None else fit.chosen_dispersion(dispersion))

    @property
    def family(self) -> Family:
        return self.state.family

    @property
    def deviance(self) -> float:
        return self.state.deviance

    @property
    def null_deviance(self) -> float:
        return self.state.null_deviance

    @property
    def df_null(self) -> int:
        return self.state.df_null

    @property
    def aic(self) -> float:
        return self.state.aic

    @property
    def df_residual(self) -> float:
        return self.state.df_residual

    @property
    def iter(self) -> float:
        return self.state.shown_iterations

    @property
    def contrasts(self) -> NamedList | None:
        return self.state.contrasts

    @property
    def deviance_resid(self) -> RowResult:
        return self.state.rows.pad(self.state.shown_residuals())

    @property
    def cov_scaled(self) -> pd.DataFrame:
        return self.vcov(complete=False)

    def r_text(self, digits: int | None = None, signif_stars: bool = True, show_residuals: bool = False) -> str:
        options = as_flag(signif_stars, "signif_stars"), as_flag(show_residuals, "show_residuals")
        return report.glm_summary_text(self.state, self._tests, self.correlation, digits or 4, *options)


class SummaryList(NamedList):
    """The summaries of a model with several responses, under the names "Response y1" and so on."""

    @classmethod
    def of(cls, model: MultipleLmState) -> Self:
        summaries, names = cls(), model.response_names
        for j, (fit, name) in enumerate(zip(model.fits, names)):
            name = name if name and names.index(name) == j else f"Y{j + 1}"
            # Each call shows its own response in place of the cbind().
            typed, call = fit.call.expressions["formula"], fit.call.changed({})
            tree = typed if typed.kind == "chain" else fit.spec.terms.expanded
            call.expressions["formula"] = tree._replace(args=(symbol(name), *tree.args[1:]))
            summaries[f"Response {name}"] = LmSummary.of(replace(fit, call=call))
        return summaries

    def r_text(self, digits: int | None = None, **options: object) -> str:
        return "\n".join(f"{title} :\n{summary.r_text(digits, **options)}\n" for title, summary in self.items())

    __repr__ = r_text
