"""The numbers that `summary` gives for `lm` and `glm`."""

import math
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, warn
from rflex.formatting.anova_table import wald_tests
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import NOT_A_NUMBER
from rflex.language.expression import symbol
from rflex.linear import report
from rflex.linear.glm_model import Glm
from rflex.linear.lm_model import Lm
from rflex.linear.regression import Regression
from rflex.unconverted import Components


class CoefficientSummary(Components):
    """What both summaries hold. `table` has a row for every coefficient, with NA for an aliased one."""

    def __init__(self, fit: Regression, dispersion: float, is_known: bool, with_correlation: bool) -> None:
        self.fit, self.call, self.terms = fit, fit.call, fit.terms
        self.dispersion, self.with_correlation = dispersion, with_correlation
        self.df = np.array([fit.rank, fit.df_residual, len(fit.coding.names)])
        estimates, errors = fit.solution.coefficients, fit.standard_errors(dispersion)
        self.table, self.table_heads = wald_tests(estimates, errors, None if is_known else fit.df_residual)
        self.table[np.isnan(self.table)] = NOT_A_NUMBER
        self.table[np.isnan(estimates)] = math.nan

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        kept = self.fit.solution.kept
        return pd.DataFrame(self.table[kept], [self.fit.coding.names[j] for j in kept], self.table_heads, copy=False)

    @property
    def aliased(self) -> pd.Series:
        return self.fit.coefficients.isna()

    @property
    def na_action(self) -> pd.Series | None:
        return self.fit.na_action

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        return self.fit._covariance(1.0, complete=False)

    @property
    def correlation(self) -> pd.DataFrame | None:
        if not self.with_correlation:
            return None
        covariance = self.cov_unscaled
        return covariance / np.sqrt(np.outer(*[np.diag(covariance)] * 2))

    def vcov(self, complete: bool = True) -> pd.DataFrame:
        return self.fit._covariance(self.dispersion, complete)


class LmSummary(CoefficientSummary):
    """R's `coefficients`, `residuals`, `sigma`, `df`, `r_squared`, `adj_r_squared`, `fstatistic` and `cov_unscaled`."""

    def __init__(self, fit: Lm, with_correlation: bool) -> None:
        super().__init__(fit, fit.dispersion, False, with_correlation)
        self.sigma = math.sqrt(fit.dispersion) if fit.df_residual else NOT_A_NUMBER
        effects, constants = fit.solution.effects, int(fit.coding.has_intercept)
        if fit.dispersion < 1e-30 * (effects @ effects) / fit.frame.n_rows:
            warn("essentially perfect fit: summary may be unreliable")
        self.model_df = fit.rank - constants
        self.r_squared = self.adj_r_squared = 0.0
        self.f_value = math.nan
        if self.model_df:
            explained = np.float64(effects[constants:] @ effects[constants:])
            with np.errstate(all="ignore"):
                share = explained / (explained + fit.deviance)
                adjusted = 1 - (1 - share) * (fit.nobs() - constants) / np.float64(fit.df_residual)
                measures = (share, adjusted, explained / self.model_df / fit.dispersion)
            self.r_squared, self.adj_r_squared, self.f_value = (float(x) if x == x else NOT_A_NUMBER for x in measures)

    @property
    def residuals(self) -> pd.Series:
        return self.fit.rows.label(self.fit.residual_array("pearson"))

    @property
    def weights(self) -> pd.Series | None:
        return self.fit.weights

    @property
    def fstatistic(self) -> pd.Series | None:
        values = [self.f_value, self.model_df, self.fit.df_residual]
        return pd.Series(values, ["value", "numdf", "dendf"]) if self.model_df else None

    def r_text(self, digits: int | None = None, signif_stars: bool = True) -> str:
        return report.lm_summary_text(self, digits or 4, as_flag(signif_stars, "signif_stars"))


class GlmSummary(CoefficientSummary):
    """R's `coefficients`, `dispersion`, `deviance_resid`, `cov_unscaled` and `cov_scaled`, and the fit's deviances."""

    def __init__(self, fit: Glm, dispersion: float | None, with_correlation: bool) -> None:
        is_known = dispersion is not None or fit.family.has_fixed_dispersion
        if not is_known and fit.nobs() < fit.frame.n_rows:
            warn("observations with zero weight not used for calculating dispersion")
        super().__init__(fit, fit.chosen_dispersion(dispersion), is_known, with_correlation)
        self.family, self.contrasts, self.iter, self.aic = fit.family, fit.contrasts, fit.iter, fit.aic
        self.deviance, self.df_residual = fit.deviance, fit.df_residual
        self.null_deviance, self.df_null = fit.null_deviance, fit.df_null

    @property
    def deviance_resid(self) -> pd.Series:
        return self.fit.get_residuals()

    @property
    def cov_scaled(self) -> pd.DataFrame:
        return self.vcov(complete=False)

    def r_text(self, digits: int | None = None, signif_stars: bool = True, show_residuals: bool = False) -> str:
        options = as_flag(signif_stars, "signif_stars"), as_flag(show_residuals, "show_residuals")
        return report.glm_summary_text(self, digits or 4, *options)


class SummaryList(NamedList):
    """The summaries of a model with several responses, under the names "Response y1" and so on."""

    @classmethod
    def of(cls, fits: list[Lm], names: list[str]) -> "SummaryList":
        summaries = cls()
        for j, (fit, name) in enumerate(zip(fits, names)):
            name = name if name and names.index(name) == j else f"Y{j + 1}"
            summary = summaries[f"Response {name}"] = fit.summary()
            # Each call shows its own response in place of the cbind().
            typed = fit.call.expressions["formula"]
            tree = typed if typed.kind == "chain" else fit.terms.expanded
            summary.call = fit.call.changed({})
            summary.call.expressions["formula"] = tree._replace(args=(symbol(name), *tree.args[1:]))
        return summaries

    def r_text(self, digits: int | None = None, **options: Any) -> str:
        return "\n".join(f"{title} :\n{summary.r_text(digits, **options)}\n" for title, summary in self.items())

    __repr__ = r_text
