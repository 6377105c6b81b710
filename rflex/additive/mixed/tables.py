"""The tables that are made from a mixed model: of effects, intervals, variances, and tests."""

from collections.abc import Sequence
from typing import Self

import numpy as np
import pandas as pd

from rflex.additive.mixed.report import correlation_columns
from rflex.additive.mixed.state import LmeState
from rflex.arguments import warn
from rflex.formatting.anova_table import AnovaTable
from rflex.formatting.layout import matrix_lines
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import format_numbers, number_text
from rflex.formatting.printing import label_texts, matrix_text, vector_text
from rflex.formatting.rounding import r_round, zapsmall
from rflex.model import Components, LogLik

_LIMITS = ["lower", "est.", "upper"]


def log_likelihood(fit: LmeState) -> LogLik:
    return LogLik(fit.log_likelihood, fit.n_parameters, fit.n_effective)


def criteria(fit: LmeState) -> list[float]:
    """AIC, BIC and the log-likelihood."""
    likelihood = log_likelihood(fit)
    return [likelihood.penalised(2), likelihood.penalised(np.log(likelihood.nobs)), fit.log_likelihood]


def _inflation(fit: LmeState) -> float:
    """R's tests correct ML's scale for the fixed effects."""
    return fit.n_effective / (fit.rows.n_kept - len(fit.fixed.names))


def t_table(fit: LmeState) -> np.ndarray:
    from scipy.special import stdtr

    fixed = fit.fixed
    errors = fixed.errors * np.sqrt(_inflation(fit))
    ratios = fixed.values / errors
    return np.column_stack([fixed.values, errors, fixed.df, ratios, 2 * stdtr(fixed.df, -np.abs(ratios))])


def random_effects(fit: LmeState, depth: int) -> pd.DataFrame:
    level = fit.levels[depth]
    return pd.DataFrame(level.effects, fit.group_labels[depth], level.column_names, copy=True)


def group_coefficients(fit: LmeState, depth: int) -> pd.DataFrame:
    groups = np.arange(len(fit.levels[depth].labels))
    effects: list[tuple[str, np.ndarray]] = []
    for level in fit.levels[depth::-1]:
        effects[:0], groups = zip(level.column_names, level.effects[groups].T), level.parents[groups]
    columns = {name: np.full(len(groups), value) for name, value in zip(fit.fixed.names, fit.fixed.values)}
    for name, values in effects:
        columns[name] = columns.get(name, 0) + values
    return pd.DataFrame(columns, fit.group_labels[depth])


class Intervals(Components):
    """R's `intervals.lme`. The parts that the model lacks, or that were not asked for, are None."""

    level: float
    fixed: pd.DataFrame | None = None
    reStruct: NamedList | None = None
    corStruct: pd.DataFrame | None = None
    varStruct: pd.DataFrame | None = None
    sigma: pd.Series | None = None

    @classmethod
    def of(cls, fit: LmeState, level: float, which: str) -> Self:
        from scipy.special import ndtri, stdtrit

        def table(labels: list[str], limits: np.ndarray) -> pd.DataFrame:
            return pd.DataFrame(limits.T, labels, _LIMITS)

        reach = stdtrit(fit.fixed.df, (1 + level) / 2) * fit.fixed.errors
        fixed = table(fit.fixed.names, np.array([fit.fixed.values - reach, fit.fixed.values, fit.fixed.values + reach]))
        if which == "fixed":
            return cls(level, fixed)
        if not fit.is_maximum:
            raise ValueError("the data cannot tell the variance components apart, so only which='fixed' has intervals")
        z, correlation, variance = float(ndtri((1 + level) / 2)), fit.correlation, fit.variance
        with np.errstate(over="ignore"):
            return cls(
                level,
                fixed if which == "all" else None,
                NamedList({part.name: table(*part.intervals(z)) for part in fit.levels}),
                table(*correlation.intervals(z)) if correlation and not correlation.kind.fixed else None,
                table(*variance.intervals(z)) if variance and len(variance.estimates.values) else None,
                pd.Series(np.exp(fit.log_sigma.limits(z)[:, 0]), _LIMITS) if fit.log_sigma else None,
            )

    def r_text(self, digits: int | None = None) -> str:
        def text(table: pd.DataFrame) -> str:
            return matrix_text(table.to_numpy(), table.index, _LIMITS, digits=digits or 7)

        lines = [f"Approximate {number_text(100 * self.level)}% confidence intervals"]
        if self.fixed is not None:
            lines += ["", " Fixed effects:", text(self.fixed)]
        if self.reStruct is not None:
            lines += [
                "",
                " Random Effects:",
                *(f"  Level: {name} \n{text(part)}" for name, part in self.reStruct.items()),
            ]
        for title, table in (("Correlation structure", self.corStruct), ("Variance function", self.varStruct)):
            lines += [] if table is None else ["", f" {title}:", text(table)]
        if self.sigma is not None:
            lines += [
                "",
                " Within-group standard error:",
                vector_text(self.sigma.to_numpy(), _LIMITS, digits=digits or 7),
            ]
        return "\n".join(lines)


class VarianceTable(AnovaTable):
    """R's `VarCorr`: a table of strings."""

    def r_text(self, digits: int | None = None) -> str:  # type: ignore[override]
        cells = self.to_numpy().T.tolist()
        return "\n".join(
            [*self.heading, *matrix_lines(cells, label_texts(self.index), list(self.columns), right=False)]
        )


def variance_table(fit: LmeState) -> VarianceTable:
    deviations = np.concatenate([*(level.deviations for level in fit.levels), [fit.sigma]])
    numbers = zip(format_numbers(deviations**2), format_numbers(deviations))
    names: list[str] = []
    rows: list[list[str]] = []
    for level in fit.levels:
        heading, triangle = [f"{level.name} =", f"{level.r_class}({level.right_side})"], correlation_columns(level)
        if len(fit.levels) > 1:
            names, rows = [*names, heading[0]], [*rows, heading[1:]]
        names += level.column_names
        rows += [[*next(numbers), *(column[i] for column in triangle)] for i in range(len(level.column_names))]
    rows.append(list(next(numbers)))
    width = max(map(len, rows))
    columns = ["Variance", "StdDev", "Corr", *[""] * width][:width]
    table = VarianceTable([row + [""] * (width - len(row)) for row in rows], [*names, "Residual"], columns)
    table.attrs["heading"] = [" ".join(heading) + " "] * (len(fit.levels) == 1)
    return table


class LmeAnova(AnovaTable):
    """R's `anova.lme`, each of whose columns is formatted by itself."""

    def r_text(self, digits: int | None = None) -> str:  # type: ignore[override]
        cells = [_anova_cells(str(name), column.to_numpy()) for name, column in self.items()]
        return "\n".join(matrix_lines(cells, label_texts(self.index), list(self.columns)))


def _anova_cells(name: str, values: np.ndarray) -> list[str]:
    if values.dtype.kind != "f":
        return list(map(str, values))
    is_given = ~np.isnan(values)
    shown = r_round(values[is_given], 4) if name == "p-value" else zapsmall(values[is_given])
    is_bound = (shown == 0) & (name == "p-value")
    texts = iter(format_numbers(shown[~is_bound]))
    cells = iter("<.0001" if bound else next(texts) for bound in is_bound)
    return [next(cells) if given else "" for given in is_given]


def wald_table(fit: LmeState) -> LmeAnova:
    """To nlme all the fixed effects are one term."""
    from scipy.special import fdtrc

    fixed, count = fit.fixed, len(fit.fixed.names)
    if len(set(fixed.df.tolist())) != 1:
        raise ValueError("the fixed effects differ in their degrees of freedom; test the terms with anova(fit.gam)")
    scores = fixed.values / fixed.errors
    ratio = scores @ np.linalg.solve(fixed.correlations, scores) / count / _inflation(fit)
    columns = {"numDF": count, "denDF": fixed.df[0], "F-value": ratio, "p-value": fdtrc(count, fixed.df[0], ratio)}
    return LmeAnova(columns, [fit.fixed_formula.split()[2]])


def comparison_table(fits: Sequence[LmeState], labels: Sequence[str], test: bool) -> LmeAnova:
    from scipy.special import chdtrc

    first = fits[0]
    if any(fit.method != first.method for fit in fits):
        raise ValueError("all the models must be fitted by the same method")
    if any(fit.rows.n_kept != first.rows.n_kept for fit in fits):
        raise ValueError("all the models must use the same number of rows")
    if len({fit.spec.terms.variables[0].expr for fit in fits}) > 1:
        raise ValueError("all the models must have the same response")
    marks = [np.sort(fit.fixed.fingerprint) for fit in fits]
    if first.method == "REML" and not all(len(m) == len(marks[0]) and np.allclose(m, marks[0], 1e-8, 0) for m in marks):
        warn("the models have different fixed effects, so their REML likelihoods cannot be compared; use method='ML'")
    df, values = np.array([fit.n_parameters for fit in fits]), np.array([criteria(fit) for fit in fits]).T
    columns = {"Model": np.arange(len(fits)) + 1, "df": df, **dict(zip(("AIC", "BIC", "logLik"), values))}
    gaps = np.abs(np.diff(df, prepend=df[0]))
    if test and gaps.any():
        ratios = np.where(gaps, 2 * np.abs(np.diff(values[2], prepend=0)), np.nan)
        pairs = np.array([f"{i} vs {i + 1}" if gap else "" for i, gap in enumerate(gaps)])
        columns |= {"Test": pairs, "L.Ratio": ratios, "p-value": chdtrc(gaps, ratios)}
    return LmeAnova(columns, list(labels))
