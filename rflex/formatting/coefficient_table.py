"""R's `printCoefmat`, and the layout of `anova` tables that rests on it."""

import math
import re
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from rflex.formatting.layout import LINE_WIDTH, matrix_lines
from rflex.formatting.numbers import EPSILON, format_numbers, format_pvalues, number_text
from rflex.formatting.printing import label_texts
from rflex.formatting.rounding import r_round, zapsmall
from rflex.formatting.strings import format_strings
from rflex.hints import Values

STARS_LEGEND = "---\nSignif. codes:  0 ‘***’ 0.001 ‘**’ 0.01 ‘*’ 0.05 ‘.’ 0.1 ‘ ’ 1"
_PVALUE_NAME = re.compile(r"Pr\(|p-v")


def significance_stars(p: float) -> str:
    return "***" if p <= 0.001 else "**" if p <= 0.01 else "*" if p <= 0.05 else "." if p <= 0.1 else " " * (p == p)


def coefficient_table_text(
    values: Values,
    row_names: Iterable[object],
    column_names: Sequence[str],
    digits: int = 5,
    *,
    estimates: Sequence[int] | None = None,
    statistics: Sequence[int] | None = None,
    zapped: Sequence[int] = (),
    has_pvalue: bool | None = None,
    signif_stars: bool = True,
    signif_legend: bool = True,
    statistic_digits: int | None = None,
    eps: float = EPSILON,
    na_print: str = "NA",
    width: int = LINE_WIDTH,
) -> str:
    """A table of estimates, test statistics and p-values, without a final newline.

    `estimates`, `statistics` and `zapped` are R's `cs.ind`, `tst.ind` and `zap.ind`, counted from 0. By default the
    last column holds p-values if its name says so, the one before it the statistic, and the rest estimates and errors.
    """
    table = np.array(values, dtype=np.float64).reshape(-1, len(column_names))
    n_rows, n_columns = table.shape
    if has_pvalue is None:
        has_pvalue = n_columns >= 4 and bool(_PVALUE_NAME.match(column_names[-1]))
    n_plain = n_columns - has_pvalue
    if statistics is None:
        statistics = [n_plain - 1]
    if estimates is None:
        estimates = range(n_plain - len(statistics))
    if statistic_digits is None:
        statistic_digits = max(1, min(5, digits - 1))
    for j in zapped:
        table[:, j] = zapsmall(table[:, j], digits)

    columns: list[list[str]] = [[] for _ in range(n_columns)]

    def format_columns(which: Sequence[int], numbers: np.ndarray) -> None:
        cells = format_numbers(numbers.T, digits)
        for k, j in enumerate(which):
            columns[j] = cells[k * n_rows : (k + 1) * n_rows]

    if len(estimates):
        format_columns(estimates, _rounded_estimates(table[:, list(estimates)], digits))
    if len(statistics):
        format_columns(statistics, r_round(table[:, list(statistics)], statistic_digits))
    for j in range(n_plain):
        if j not in estimates and j not in statistics:
            format_columns([j], table[:, j])
    numbers = table.T.tolist()
    _restore_vanished(columns, numbers, [j for j in range(n_plain) if j not in statistics], digits)
    if has_pvalue:
        columns[-1] = format_pvalues(numbers[-1], statistic_digits, eps)
    for cells, column in zip(columns, numbers):
        for i, number in enumerate(column):
            if number != number:
                cells[i] = na_print if number_text(number) == "NA" else "NaN"

    names = label_texts(column_names)
    has_stars = signif_stars and has_pvalue and any(p < 0.1 for p in numbers[-1])
    if has_stars:
        columns.append(format_strings(map(significance_stars, numbers[-1])))
        names.append("")
    lines = matrix_lines(columns, label_texts(row_names), names, width=width)
    return "\n".join([*lines, STARS_LEGEND] if has_stars and signif_legend else lines)


def _rounded_estimates(estimates: np.ndarray, digits: int) -> np.ndarray:
    sizes = [size for size in np.abs(estimates).ravel().tolist() if 0 < size < math.inf]
    return r_round(estimates, max(1, digits - 1 - (math.floor(math.log10(min(sizes))) if sizes else 0)))


def _restore_vanished(columns: list[list[str]], numbers: list[list[float]], which: list[int], digits: int) -> None:
    """Values that would show as zero, and are not, get a format of their own."""
    vanished = [
        (j, i)
        for j in which
        for i, (cell, number) in enumerate(zip(columns[j], numbers[j]))
        if number and math.isfinite(number) and not float(cell)
    ]
    if vanished:
        for (j, i), cell in zip(vanished, format_numbers([numbers[j][i] for j, i in vanished], max(1, digits - 1))):
            columns[j][i] = cell


def anova_table_text(
    values: Values, row_names: Iterable[object], column_names: Sequence[str], digits: int = 5, **options: Any
) -> str:
    """The body of an `anova` table, whose columns are told apart by their names. NA is blank."""
    names = list(column_names)
    has_pvalue = bool(re.match(r"(P|Pr)\(", names[-1]))
    statistics = [j for j, name in enumerate(names) if name[1:7] == " value" or name in ("F", "Cp", "Chisq")]
    zapped = [j for j, name in enumerate(names[: len(names) - has_pvalue]) if j not in statistics and name[-2:] != "Df"]
    roles: dict[str, Any] = {"estimates": (), "statistics": statistics, "zapped": zapped, "has_pvalue": has_pvalue}
    options.setdefault("na_print", "")
    return coefficient_table_text(values, row_names, names, digits, **(roles | options))
