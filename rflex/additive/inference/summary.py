"""summary() and anova() of one model."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rflex.additive import report
from rflex.additive.inference.significance import parametric_test, penalised_test, smooth_test
from rflex.additive.model import Gam
from rflex.arguments import as_flag, as_number
from rflex.formatting.anova_table import wald_tests
from rflex.unconverted import Components


class GamSummary(Components):
    """The components of R's `summary.gam`. Each table is held as its values, row names and column names."""

    def __init__(self, fit: Gam, dispersion: float | None, freq: bool, re_test: bool) -> None:
        self.scale = self.dispersion = fit.sig2 if dispersion is None else as_number(dispersion, "dispersion", above=0)
        self.family, self.formula, self.names = fit.family, fit.formula, fit.additive_terms.names
        self.n, self.residual_df, self.rank, self.np = fit.nobs(), fit.df_residual, fit.rank, len(fit.beta)
        self.method = f"-{fit.method}" if fit.method in ("REML", "ML") else fit.method
        self.sp_criterion = fit.gcv_ubre
        df = self.residual_df if fit.scale_estimated and dispersion is None else None
        rescaling = 1.0 if dispersion is None else self.scale / fit.sig2
        self.covariance = (fit.Ve if as_flag(freq, "freq") else fit.Vp) * rescaling
        with np.errstate(all="ignore"):
            self._test_parametric(fit, df)
            self._test_smooths(fit, rescaling, df, as_flag(re_test, "re_test"))
            y, mu, weights = (values[fit.counted] for values in (fit.response_values, fit.mu, fit.prior))
            root = np.sqrt(weights)
            unexplained = np.var(root * (y - mu)) / np.var(root * (y - np.average(y, weights=weights)))
            self.r_sq = float(1 - unexplained * (self.n - 1) / self.residual_df)
            self.dev_expl = float(np.divide(fit.null_deviance - fit.deviance, fit.null_deviance))

    def _test_parametric(self, fit: Gam, df: float | None) -> None:
        self.errors = np.sqrt(self.covariance.diagonal())
        beta, errors = fit.beta[: fit.nsdf], self.errors[: fit.nsdf]
        table, columns = wald_tests(beta, errors, df)
        self.coefficient_tests = report.Table(table, self.names[: fit.nsdf], columns)
        terms = fit.additive_terms.parametric_columns
        tests = [parametric_test(fit.beta[span], self.covariance[span, span], df) for span in terms.values()]
        self.pTerms_chi_sq, ranks, tails = np.array(tests).reshape(-1, 3).T
        values = np.column_stack([ranks, self.pTerms_chi_sq / (1 if df is None else ranks), tails])
        self.term_tests = report.Table(values, list(terms), ["df", "Chi.sq" if df is None else "F", "p-value"])

    def _test_smooths(self, fit: Gam, rescaling: float, df: float | None, tests_penalised: bool) -> None:
        rows, labels, covariance = [], [], fit.Vp * rescaling
        for smooth in fit.smooth:
            if smooth.null_space_dim or not len(smooth.S):
                test = smooth_test(fit, smooth.columns, covariance, df)
            elif tests_penalised:
                test = penalised_test(fit, smooth, rescaling, fit.df_residual if fit.scale_estimated else None)
            else:
                continue
            rows.append((fit.edf_values[smooth.columns].sum(), *test))
            labels.append(smooth.label)
        self.edf, self.smooth_statistics, ranks, self.s_pv = np.array(rows).reshape(-1, 4).T
        values = np.column_stack([self.edf, ranks, self.smooth_statistics / (1 if df is None else ranks), self.s_pv])
        self.smooth_tests = report.Table(values, labels, ["edf", "Ref.df", "Chi.sq" if df is None else "F", "p-value"])
        self.m = len(labels)

    @cached_property
    def p_table(self) -> Any:
        return _frame(self.coefficient_tests)

    @cached_property
    def pTerms_table(self) -> Any:
        return _frame(self.term_tests)

    @cached_property
    def s_table(self) -> Any:
        return _frame(self.smooth_tests)

    @property
    def p_coeff(self) -> pd.Series:
        return _column(self.coefficient_tests, 0)

    @property
    def p_t(self) -> pd.Series:
        return _column(self.coefficient_tests, 2)

    @property
    def p_pv(self) -> pd.Series:
        return _column(self.coefficient_tests, 3)

    @property
    def pTerms_df(self) -> pd.Series:
        return _column(self.term_tests, 0)

    @property
    def pTerms_pv(self) -> pd.Series:
        return _column(self.term_tests, 2)

    @property
    def se(self) -> pd.Series:
        return pd.Series(self.errors, self.names)

    @property
    def chi_sq(self) -> pd.Series:
        return pd.Series(self.smooth_statistics, self.smooth_tests.rows)

    @property
    def cov_scaled(self) -> pd.DataFrame:
        return pd.DataFrame(self.covariance, self.names, self.names)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        return self.cov_scaled / self.scale

    def r_text(self, digits: int | None = None, signif_stars: bool = True) -> str:
        return report.summary_text(self, digits or 4, as_flag(signif_stars, "signif_stars"))


class GamAnova(GamSummary):
    """The same tests, printed term by term."""

    def r_text(self, digits: int | None = None) -> str:  # type: ignore[override]
        return report.anova_text(self, digits or 4)


def _frame(table: report.Table) -> pd.DataFrame | None:
    return pd.DataFrame(*table) if len(table.rows) else None


def _column(table: report.Table, position: int) -> pd.Series:
    return pd.Series(table.values[:, position], table.rows)
