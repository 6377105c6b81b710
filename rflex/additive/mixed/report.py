"""nlme's text for a mixed model and its summary."""

from collections.abc import Sequence

import numpy as np

from rflex.additive.mixed.levels import Level
from rflex.additive.mixed.state import LmeState
from rflex.formatting.abbreviation import abbreviate
from rflex.formatting.layout import matrix_lines
from rflex.formatting.numbers import format_numbers, number_text
from rflex.formatting.printing import label_texts, matrix_text, vector_text
from rflex.formatting.rounding import r_round, zapsmall
from rflex.language.deparse import deparse
from rflex.language.parse import parse

T_COLUMNS = ["Value", "Std.Error", "DF", "t-value", "p-value"]
_SHORT_NAME = 6


def _heading(fit: LmeState) -> list[str]:
    method = "REML" if fit.method == "REML" else "maximum likelihood"
    return [f"Linear mixed-effects model fit by {method}", f"  Data: {'data' if fit.is_pql else 'strip.offset(mf)'} "]


def model_text(fit: LmeState, digits: int) -> str:
    restricted = "restricted-" * (fit.method == "REML")
    lines = [
        *_heading(fit),
        f"  Log-{restricted}likelihood: {number_text(fit.log_likelihood, 7)}",
        f"  Fixed: {'fixed' if fit.is_pql else fit.fixed_formula} ",
        vector_text(fit.fixed.values, fit.fixed.names, digits=digits),
        "",
    ]
    return "\n".join(lines + _structure_lines(fit, digits) + _count_lines(fit))


def summary_text(fit: LmeState, criteria: Sequence[float], table: np.ndarray, digits: int) -> str:
    cells = [format_numbers(zapsmall(column)) for column in table.T[:-1]] + [format_numbers(r_round(table[:, -1], 4))]
    lines = [
        *_heading(fit),
        matrix_text(np.array([criteria]), [" "], ["AIC", "BIC", "logLik"], digits=digits),
        "",
        *_structure_lines(fit, digits),
        f"Fixed effects:  {'list(fixed)' if fit.is_pql else fit.fixed_formula} ",
        *matrix_lines(cells, label_texts(fit.fixed.names), T_COLUMNS),
    ]
    if len(names := label_texts(fit.fixed.names)) > 1:
        cells = _triangle(fit.fixed.correlations)
        short = abbreviate(names, _SHORT_NAME)[:-1]
        lines += [" Correlation: ", *matrix_lines([column[1:] for column in cells], names[1:], short, right=False)]
    quartiles = vector_text(fit.quartiles, ["Min", "Q1", "Med", "Q3", "Max"], digits=digits)
    return "\n".join([*lines, "", "Standardized Within-Group Residuals:", quartiles, "", *_count_lines(fit)])


def _triangle(correlations: np.ndarray) -> list[list[str]]:
    """The columns of the lower triangle, but for the last, which is empty."""
    size = len(correlations)
    cells = iter(format_numbers(r_round(correlations.T[np.triu_indices(size, 1)], 3), nsmall=3))
    return [["" if i <= j else next(cells) for i in range(size)] for j in range(size - 1)]


def correlation_columns(level: Level) -> list[list[str]]:
    """The triangle of a level's correlations, with the columns' names in its first row."""
    if not level.correlations:
        return []
    matrix = np.eye(len(level.column_names))
    for place, value in level.correlations.items():
        matrix[place] = value
    return [[name, *cells[1:]] for name, cells in zip(abbreviate(level.column_names, _SHORT_NAME), _triangle(matrix))]


def _nested_names(fit: LmeState) -> list[str]:
    names = [level.name for level in fit.levels]
    return [" %in% ".join(names[depth::-1]) for depth in range(len(names))]


def _level_lines(level: Level, groups: str, sigma: float | None, digits: int) -> list[str]:
    lines = [f" Formula: ~{level.right_side} | {groups}"]
    if len(level.column_names) > 1:
        lines.append(f" Structure: {level.structure}")
    extra = [] if sigma is None else [sigma]
    names, deviations = level.column_names + ["Residual"] * len(extra), np.append(level.deviations, extra)
    if not (triangle := correlation_columns(level)):
        return [*lines, matrix_text(deviations[None], ["StdDev:"], names, digits=digits)]
    cells = [format_numbers(deviations), *(column + [""] * len(extra) for column in triangle)]
    return lines + matrix_lines(cells, label_texts(names), ["StdDev", "Corr", *[""] * (len(triangle) - 1)], right=False)


def _structure_lines(fit: LmeState, digits: int) -> list[str]:
    lines = ["Random effects:"]
    for level, groups in zip(fit.levels, _nested_names(fit)):
        lines += [*_level_lines(level, groups, fit.sigma if level is fit.levels[-1] else None, digits), ""]
    if correlation := fit.correlation:
        lines += [f"Correlation Structure: {correlation.title}", f" Formula: {correlation.formula} "]
        values = np.asarray(correlation.coef(unconstrained=False))
        lines += [" Parameter estimate(s):", vector_text(values, correlation.labels, digits=digits)]
    if variance := fit.variance:
        kind = variance.kind
        lines += ["Variance function:", f" Structure: {kind.title}", f" Formula: {deparse(parse(kind.form))} "]
        if variance.labels:
            lines += [" Parameter estimates:", vector_text(kind.values(variance.estimates.values), variance.labels)]
    return lines


def _count_lines(fit: LmeState) -> list[str]:
    counts = [len(level.labels) for level in fit.levels]
    groups = f"{counts[0]} " if len(counts) == 1 else "\n" + vector_text(np.array(counts), _nested_names(fit))
    return [f"Number of Observations: {fit.rows.n_kept}", f"Number of Groups: {groups}"]
