"""The summary of a `backfit` model, and R's text for both."""

import math
from typing import Self

import numpy as np
import pandas as pd

from rflex.arguments import as_number, warn
from rflex.backfitting.state import BackfitState
from rflex.design.terms import Terms
from rflex.formatting.anova_table import AnovaTable, variance_table
from rflex.formatting.numbers import number_text
from rflex.formatting.printing import vector_text
from rflex.formatting.rounding import r_round
from rflex.hints import RowResult
from rflex.language.call import Call
from rflex.linear.report import QUARTILE_NAMES
from rflex.model import Components


def _rounded(value: float, decimals: int) -> str:
    return number_text(r_round(float(value), decimals), 7)


def _missingness_lines(fit: BackfitState) -> list[str]:
    return [f"{fit.rows.missingness()} "] if fit.rows.n_omitted and not fit.fills_missing else []


def model_text(fit: BackfitState) -> str:
    degrees = f"Degrees of Freedom: {fit.df_null} total; {_rounded(fit.df_residual, 5)} Residual"
    deviance = f"Residual Deviance: {_rounded(fit.deviance, 5)} "
    return "\n".join(["Call:", *fit.call.lines(), "", degrees, *_missingness_lines(fit), deviance])


class BackfitSummary(Components):
    """R's `anova`, `parametric_anova`, `dispersion`, `df`, `deviance_resid`, `deviance`, `null_deviance` and `aic`."""

    state: BackfitState
    known_dispersion: float | None = None

    @classmethod
    def of(cls, fit: BackfitState, dispersion: float | None = None) -> Self:
        if dispersion is not None:
            dispersion = as_number(dispersion, "dispersion", minimum=0) or fit.pearson_squares / fit.df_residual
        if fit.n_used < fit.rows.n_kept:
            warn(f"{fit.rows.n_kept - fit.n_used} rows with zero weights not counted")
        return cls(fit, dispersion)

    @property
    def call(self) -> Call:
        return self.state.call

    @property
    def terms(self) -> Terms:
        return self.state.spec.terms

    @property
    def iter(self) -> float:
        return self.state.shown_iterations

    @property
    def deviance(self) -> float:
        return self.state.deviance

    @property
    def null_deviance(self) -> float:
        return self.state.null_deviance

    @property
    def aic(self) -> float:
        return self.state.aic

    @property
    def df(self) -> np.ndarray:
        return np.array([self.state.n_used - self.state.df_residual, self.state.df_residual])

    @property
    def dispersion(self) -> float:
        return self.state.dispersion if self.known_dispersion is None else self.known_dispersion

    @property
    def deviance_resid(self) -> RowResult:
        return self.state.rows.take(self.state.prior_weights > 0).label(self.state.shown_residuals())

    @property
    def parametric_anova(self) -> AnovaTable:
        fit, solution, heading = self.state, self.state.solution, ["Anova for Parametric Effects"]
        assign = fit.assign[solution.kept]
        return variance_table(
            fit.coding.labels, assign, solution.effects, fit.pearson_squares, fit.df_residual, heading
        )

    @property
    def anova(self) -> AnovaTable | None:
        from scipy.special import chdtrc, fdtrc

        fit = self.state
        if not fit.curves:
            return None
        rows = ["(Intercept)"] * fit.coding.has_intercept + fit.coding.labels
        df, chisq = np.full((2, len(rows)), np.nan)
        places = [rows.index(label) for label in fit.curves]
        df[places], chisq[places] = fit.smooth_df, fit.smooth_chisq / self.dispersion
        # R takes 1 less the lower tail, which it rounds thus, so that its smallest p-values are multiples of 1.1e-16.
        if self.known_dispersion is not None or fit.has_fixed_dispersion:
            tests = {"Npar Chisq": chisq, "P(Chi)": 1 - (1 - chdtrc(df, np.maximum(chisq, 0)))}
        else:
            with np.errstate(all="ignore"):
                tests = {
                    "Npar F": chisq / df,
                    "Pr(F)": 1 - (0.5 - fdtrc(df, fit.df_residual, np.maximum(chisq / df, 0)) + 0.5),
                }
        return AnovaTable.of({"Npar Df": r_round(df, 1), **tests}, rows, ["Anova for Nonparametric Effects"])

    def r_text(self, digits: int | None = None) -> str:
        fit, digits = self.state, digits or 4
        lines = ["", "Call: " + "\n".join(self.call.lines())]
        if not fit.lists_residuals and (quartiles := fit.residual_quartiles) is not None:
            lines += ["Deviance Residuals:", vector_text(quartiles, QUARTILE_NAMES, digits=digits)]
        elif fit.lists_residuals and fit.df_residual > 0:
            residuals, names = fit.shown_residuals(), fit.rows.index[fit.prior_weights > 0]
            lines += ["Deviance Residuals:", vector_text(residuals, names, digits=digits)]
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
        return "\n".join(lines if (table := self.anova) is None else [*lines, table.r_text()])


def sweeps_table(fit: BackfitState) -> pd.DataFrame:
    steps = np.array(fit.history.steps, dtype=int)
    columns = {"step": steps, "sweep": np.arange(len(steps)) - np.searchsorted(steps, steps) + 1}
    columns["criterion"] = np.array(fit.history.criteria)
    for j, label in enumerate(fit.curves):
        own = fit.assign == fit.coding.labels.index(label) + 1
        slopes = np.nan_to_num(np.array(fit.history.coefficients))[:, own]
        roots = np.array([spreads[j] for spreads in fit.history.spreads])[steps - 1]
        changes, sizes = (
            np.array(squares)[:, j] + (np.einsum("sab,sb->sa", roots, linear) ** 2).sum(axis=1)
            for squares, linear in (
                (fit.history.changes, np.diff(slopes, axis=0, prepend=0)),
                (fit.history.sizes, slopes),
            )
        )
        with np.errstate(all="ignore"):
            columns[label] = np.sqrt(changes / np.append(np.nan, sizes[:-1]))
    return pd.DataFrame(columns, pd.RangeIndex(1, len(steps) + 1))
