"""summary() and anova() of one model."""

from typing import Self

import numpy as np
import pandas as pd

from rflex.additive.inference.significance import parametric_test, penalised_test, smooth_test
from rflex.additive.report import Table, heading
from rflex.additive.smooths.structured import Matrix
from rflex.additive.state import GamState
from rflex.arguments import as_flag, as_number
from rflex.design.terms import Formula
from rflex.families.family import Family
from rflex.formatting.anova_table import wald_tests
from rflex.formatting.numbers import format_c
from rflex.model import Components

SMOOTHS_HEADING = "Approximate significance of smooth terms:"
Array = np.ndarray  # a summary has a component `np`


class GamSummary(Components):
    """The components of R's `summary.gam`. The statistics are those of the tables, but never divided by their ranks."""

    family: Family
    formula: Formula
    names: list[str]
    n: int
    residual_df: float
    rank: int
    method: str
    sp_criterion: float
    scale: float
    covariance: Matrix
    coefficient_tests: Table
    term_tests: Table
    term_statistics: Array
    smooth_tests: Table
    smooth_statistics: Array
    r_sq: float | None
    dev_expl: float | None
    has_deviance: bool = True

    @classmethod
    def of(cls, fit: GamState, dispersion: float | None, freq: bool, re_test: bool) -> Self:
        scale = fit.scale if dispersion is None else as_number(dispersion, "dispersion", above=0)
        df = fit.df_residual if fit.scale_estimated and dispersion is None else None
        rescaling = 1.0 if dispersion is None else scale / fit.scale
        covariance = (fit.covariances.frequentist if as_flag(freq, "freq") else fit.covariances.bayesian) * rescaling
        method, own, null = fit.selection.method, fit.additive_terms.parametric_positions, fit.null_deviance
        with np.errstate(all="ignore"):
            table, columns = wald_tests(fit.coefficients[own], np.sqrt(covariance.diagonal()[own]), df)
            term_tests, term_statistics = _test_terms(fit, covariance, df)
            smooth_tests, smooth_statistics = _test_smooths(fit, rescaling, df, as_flag(re_test, "re_test"))
            explained = None if null is None else float(np.divide(null - fit.deviance, null))
        return cls(
            family=fit.family,
            formula=fit.formula,
            names=list(fit.names),
            n=fit.n_counted,
            residual_df=fit.df_residual,
            rank=fit.rank,
            method=f"-{method}" if method in ("REML", "ML") else method,
            sp_criterion=fit.selection.score,
            scale=scale,
            covariance=covariance,
            coefficient_tests=Table(table, [fit.names[j] for j in own], columns),
            term_tests=term_tests,
            term_statistics=term_statistics,
            smooth_tests=smooth_tests,
            smooth_statistics=smooth_statistics,
            r_sq=fit.r_squared if fit.family.is_on_response_scale else None,
            dev_expl=explained,
            has_deviance=not fit.conventions.is_part_of_gamm,
        )

    @property
    def dispersion(self) -> float:
        return self.scale

    @property
    def np(self) -> int:
        return len(self.names)

    @property
    def m(self) -> int:
        return len(self.smooth_tests.rows)

    @property
    def p_table(self) -> pd.DataFrame | None:
        return self.coefficient_tests.frame()

    @property
    def pTerms_table(self) -> pd.DataFrame | None:
        return self.term_tests.frame()

    @property
    def s_table(self) -> pd.DataFrame | None:
        return self.smooth_tests.frame()

    @property
    def p_coeff(self) -> pd.Series:
        return self.coefficient_tests.column(0)

    @property
    def p_t(self) -> pd.Series:
        return self.coefficient_tests.column(2)

    @property
    def p_pv(self) -> pd.Series:
        return self.coefficient_tests.column(3)

    @property
    def pTerms_df(self) -> pd.Series:
        return self.term_tests.column(0)

    @property
    def pTerms_chi_sq(self) -> Array:
        return self.term_statistics.copy()

    @property
    def pTerms_pv(self) -> pd.Series:
        return self.term_tests.column(2)

    @property
    def edf(self) -> Array:
        return self.smooth_tests.values[:, 0].copy()

    @property
    def s_pv(self) -> Array:
        return self.smooth_tests.values[:, 3].copy()

    @property
    def chi_sq(self) -> pd.Series:
        return pd.Series(self.smooth_statistics, self.smooth_tests.rows, copy=True)

    @property
    def se(self) -> pd.Series:
        with np.errstate(invalid="ignore"):
            return pd.Series(np.sqrt(self.covariance.diagonal()), self.names)

    @property
    def cov_scaled(self) -> pd.DataFrame:
        return pd.DataFrame(np.asarray(self.covariance), self.names, self.names, copy=True)

    @property
    def cov_unscaled(self) -> pd.DataFrame:
        return self.cov_scaled / self.scale

    def r_text(self, digits: int | None = None, signif_stars: bool = True) -> str:
        lines, digits, stars = heading(self.family, self.formula), digits or 4, as_flag(signif_stars, "signif_stars")
        if len(self.coefficient_tests.rows):
            lines += ["", "Parametric coefficients:", self.coefficient_tests.text(digits, stars)]
        lines.append("")
        if self.m:
            lines += [SMOOTHS_HEADING, self.smooth_tests.text(digits, stars, estimates=[0])]
        lines.append("")
        if self.rank < self.np:
            lines.append(f"Rank: {self.rank}/{self.np}")
        explained = (
            "" if self.dev_expl is None else f"Deviance explained = {format_c(100 * self.dev_expl, 3, width=4)}%"
        )
        scale = format_c(self.scale, 5, width=8, flag="-")
        explained = explained if self.has_deviance else ""
        r_sq = "" if self.r_sq is None else f"R-sq.(adj) =  {format_c(self.r_sq, 3, width=5)}  "
        lines.append(" ".join(filter(None, (r_sq, explained))))
        score = "" if np.isnan(self.sp_criterion) else f"{self.method} = {format_c(self.sp_criterion, 5)}"
        lines.append(f"{score}  Scale est. = {scale}  n = {self.n}")
        return "\n".join(lines)


class GamAnova(GamSummary):
    """The same tests, printed term by term."""

    def r_text(self, digits: int | None = None) -> str:  # type: ignore[override]
        lines, digits = heading(self.family, self.formula), digits or 4
        if len(self.term_tests.rows):
            lines += ["", "Parametric Terms:", self.term_tests.text(digits, False, has_pvalue=True)]
        lines.append("")
        if self.m:
            lines += [SMOOTHS_HEADING, self.smooth_tests.text(digits, False)]
        return "\n".join(lines)


def _test_terms(fit: GamState, covariance: Matrix, df: float | None) -> tuple[Table, np.ndarray]:
    terms = fit.additive_terms.parametric_columns
    tests = [parametric_test(fit, span, covariance, df) for span in terms.values()]
    statistics, ranks, tails = np.array(tests).reshape(-1, 3).T
    values = np.column_stack([ranks, statistics / (1 if df is None else ranks), tails])
    return Table(values, list(terms), ["df", "Chi.sq" if df is None else "F", "p-value"]), statistics


def _test_smooths(fit: GamState, rescaling: float, df: float | None, tests_penalised: bool) -> tuple[Table, np.ndarray]:
    rows, labels, covariance = [], [], fit.covariances.bayesian * rescaling
    for smooth in fit.smooths:
        if smooth.null_space_dim or not len(smooth.S):
            test = smooth_test(fit, smooth.columns, covariance, df)
        elif tests_penalised:
            test = penalised_test(fit, smooth, rescaling, fit.df_residual if fit.scale_estimated else None)
        else:
            continue
        rows.append((fit.edf[smooth.columns].sum(), *test))
        labels.append(smooth.label)
    edf, statistics, ranks, tails = np.array(rows).reshape(-1, 4).T
    values = np.column_stack([edf, ranks, statistics / (1 if df is None else ranks), tails])
    return Table(values, labels, ["edf", "Ref.df", "Chi.sq" if df is None else "F", "p-value"]), statistics
