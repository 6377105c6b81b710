"""The summary of a `backfit` model, and R's text for both."""

import math
from functools import cached_property

import numpy as np
import pandas as pd

from rflex.arguments import as_number, warn
from rflex.backfitting.model import Backfit
from rflex.formatting.anova_table import AnovaTable, variance_table
from rflex.formatting.numbers import number_text
from rflex.formatting.printing import vector_text
from rflex.formatting.rounding import r_round
from rflex.linear.report import QUARTILE_NAMES
from rflex.numerics.sums import quantiles
from rflex.unconverted import Components


def _rounded(value: float, decimals: int) -> str:
    return number_text(r_round(float(value), decimals), 7)


def _missingness_lines(fit: Backfit) -> list[str]:
    return [f"{fit.rows.missingness()} "] if fit.rows.n_omitted else []


def model_text(fit: Backfit) -> str:
    degrees = f"Degrees of Freedom: {fit.df_null} total; {_rounded(fit.df_residual, 5)} Residual"
    deviance = f"Residual Deviance: {_rounded(fit.deviance, 5)} "
    return "\n".join(["Call:", *fit.call.lines(), "", degrees, *_missingness_lines(fit), deviance])


class BackfitSummary(Components):
    """R's `anova`, `parametric_anova`, `dispersion`, `df`, `deviance_resid`, `deviance`, `null_deviance` and `aic`."""

    def __init__(self, fit: Backfit, dispersion: float | None) -> None:
        self.fit, self.call, self.terms, self.iter = fit, fit.call, fit.terms, fit.iter
        self.deviance, self.null_deviance, self.aic = fit.deviance, fit.null_deviance, fit.aic
        self.df = np.array([fit.nobs() - fit.df_residual, fit.df_residual])
        self.is_known = dispersion is not None or fit.family.has_fixed_dispersion
        self.dispersion = fit.dispersion
        if dispersion is not None:
            self.dispersion = as_number(dispersion, "dispersion", minimum=0) or fit.pearson_squares / fit.df_residual
        if fit.nobs() < fit.frame.n_rows:
            warn(f"{fit.frame.n_rows - fit.nobs()} rows with zero weights not counted")

    @property
    def deviance_resid(self) -> pd.Series:
        return self.fit.rows.label(self.fit.residual_array("deviance"))[self.fit.prior > 0]

    @cached_property
    def parametric_anova(self) -> AnovaTable:
        fit, solution, heading = self.fit, self.fit.solution, ["Anova for Parametric Effects"]
        assign = fit.assign[solution.kept]
        return variance_table(
            fit.coding.labels, assign, solution.effects, fit.pearson_squares, fit.df_residual, heading
        )

    @cached_property
    def anova(self) -> AnovaTable | None:
        from scipy.special import chdtrc, fdtrc

        fit = self.fit
        if not fit.curves:
            return None
        rows = ["(Intercept)"] * fit.coding.has_intercept + fit.coding.labels
        df, chisq = np.full((2, len(rows)), np.nan)
        places = [rows.index(label) for label in fit.curves]
        df[places], chisq[places] = fit.smooth_df, fit.smooth_chisq / self.dispersion
        # R takes 1 less the lower tail, which it rounds thus, so that its smallest p-values are multiples of 1.1e-16.
        if self.is_known:
            tests = {"Npar Chisq": chisq, "P(Chi)": 1 - (1 - chdtrc(df, np.maximum(chisq, 0)))}
        else:
            with np.errstate(all="ignore"):
                tests = {
                    "Npar F": chisq / df,
                    "Pr(F)": 1 - (0.5 - fdtrc(df, fit.df_residual, np.maximum(chisq / df, 0)) + 0.5),
                }
        return AnovaTable.of({"Npar Df": r_round(df, 1), **tests}, rows, ["Anova for Nonparametric Effects"])

    def r_text(self, digits: int | None = None) -> str:
        fit, digits = self.fit, digits or 4
        lines = ["", "Call: " + "\n".join(self.call.lines())]
        if fit.df_residual > 5:
            quartiles = quantiles(fit.residual_array("deviance")[fit.prior > 0])
            lines += ["Deviance Residuals:", vector_text(quartiles, QUARTILE_NAMES, digits=digits)]
        elif fit.df_residual > 0:
            residuals = self.deviance_resid
            lines += ["Deviance Residuals:", vector_text(residuals, fit.rows.index[fit.prior > 0], digits=digits)]
        deviance, df, dispersion = (_rounded(x, digits) for x in (self.deviance, fit.df_residual, self.dispersion))
        lines += [
            f"\n(Dispersion Parameter for {fit.family.family} family taken to be {dispersion})\n",
            f"    Null Deviance: {_rounded(self.null_deviance, digits)} on {fit.df_null} degrees of freedom",
            f"Residual Deviance: {deviance} on {df} degrees of freedom",
            f"AIC: {_rounded(self.aic, digits)} ",
            *_missingness_lines(fit),
            f"\nNumber of Local Scoring Iterations: {'NA' if math.isnan(self.iter) else self.iter} \n",
            self.parametric_anova.r_text(),
            "",
        ]
        return "\n".join(lines if self.anova is None else [*lines, self.anova.r_text()])
