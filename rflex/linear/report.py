"""R's text for `lm`, `glm` and their summaries."""

import numpy as np
import pandas as pd

from rflex.formatting.coefficient_table import coefficient_table_text
from rflex.formatting.layout import matrix_lines, named_vector_lines
from rflex.formatting.numbers import format_c, format_numbers, format_pvalues, number_text
from rflex.formatting.printing import label_texts, vector_text
from rflex.formatting.rounding import r_round, signif, zapsmall
from rflex.linear.estimates import CoefficientTests, explained, residual_sd
from rflex.linear.state import GlmState, LmState, MultipleLmState, RegressionState, ScoredState

QUARTILE_NAMES = ("Min", "1Q", "Median", "3Q", "Max")


def _coefficient_lines(fit: RegressionState, digits: int) -> list[str]:
    if not fit.coding.names:
        return ["No coefficients"]
    cells = format_numbers(fit.solution.coefficients, digits)
    return ["Coefficients:", *named_vector_lines(cells, label_texts(fit.coding.names), gap=2)]


def _missingness_lines(fit: RegressionState) -> list[str]:
    return [f"  ({fit.rows.missingness()})"] if fit.rows.n_omitted else []


def _significant(value: float, digits: int) -> str:
    return number_text(signif(value, digits), 7)


def lm_text(fit: LmState, digits: int) -> str:
    return "\n".join(["", "Call:", *fit.call.lines(), "", *_coefficient_lines(fit, digits), ""])


def multiple_lm_text(fit: MultipleLmState, digits: int) -> str:
    table = np.column_stack([single.solution.coefficients for single in fit.fits])
    cells = format_numbers(table, digits)
    columns = [cells[j :: table.shape[1]] for j in range(table.shape[1])]
    names = label_texts(fit.response_names) if any(fit.response_names) else None
    body = matrix_lines(columns, label_texts(fit.fits[0].coding.names), names, right=False, gap=2)
    body = ["Coefficients:", *body] if cells else ["No coefficients"]
    return "\n".join(["", "Call:", *fit.call.lines(), "", *body, ""])


def glm_text(fit: GlmState, digits: int) -> str:
    return "\n".join([
        f"\nCall:  {fit.call.r_text()}\n",
        *_coefficient_lines(fit, digits),
        "" if fit.coding.names else "\n",
        f"Degrees of Freedom: {fit.df_null} Total (i.e. Null);  {fit.df_residual} Residual",
        *_missingness_lines(fit),
        f"Null Deviance:\t    {_significant(fit.null_deviance, digits)} ",
        f"Residual Deviance: {_significant(fit.deviance, digits)} \tAIC: {_significant(fit.aic, digits)}",
    ])  # fmt: skip


def _table_lines(fit: RegressionState, tests: CoefficientTests, digits: int, signif_stars: bool) -> list[str]:
    rank, n_columns = fit.rank, len(fit.coding.names)
    if not n_columns:
        return ["No Coefficients"]
    aliased = f" ({n_columns - rank} not defined because of singularities)" if rank < n_columns else ""
    return [
        f"Coefficients:{aliased}",
        coefficient_table_text(tests.table, fit.coding.names, tests.heads, digits, signif_stars=signif_stars),
    ]


def _correlation_lines(table: pd.DataFrame | None, digits: int) -> list[str]:
    if table is None or len(table) < 2:
        return []
    cells = np.array(format_numbers(r_round(table.to_numpy(), 2), digits, 2), dtype=object).reshape(table.shape)
    cells[np.triu_indices(len(table))] = ""
    names = label_texts(table.index)
    return [
        "Correlation of Coefficients:",
        *matrix_lines(cells[1:, :-1].T.tolist(), names[1:], names[:-1], right=False),
    ]


def _residual_lines(fit: LmState, digits: int) -> list[str]:
    if fit.df_residual <= 0:
        text = f"ALL {fit.rank} residuals are 0: no residual degrees of freedom!"
    elif (quartiles := fit.residual_quartiles) is None:
        return []
    elif not fit.lists_residuals:
        text = vector_text(zapsmall(quartiles, digits + 1), QUARTILE_NAMES, digits=digits)
    else:
        text = vector_text(fit.shown_residuals(), fit.rows.index, digits=digits)
    return ["Weighted Residuals:" if fit.weights_vary else "Residuals:", text, ""]


def lm_summary_text(
    fit: LmState, tests: CoefficientTests, correlation: pd.DataFrame | None, digits: int, signif_stars: bool
) -> str:
    from scipy.special import fdtrc

    df, gain = fit.df_residual, explained(fit)
    lines = ["", "Call:", *fit.call.lines(), "", *_residual_lines(fit, digits)]
    lines += [*_table_lines(fit, tests, digits, signif_stars), ""]
    lines.append(f"Residual standard error: {_significant(residual_sd(fit), digits)} on {df} degrees of freedom")
    lines += _missingness_lines(fit)
    if gain.df:
        r2, adjusted, f = (format_c(x, digits) for x in (gain.r_squared, gain.adj_r_squared, gain.f_value))
        p_value = format_pvalues([fdtrc(gain.df, df, gain.f_value)], digits)[0]
        lines.append(f"Multiple R-squared:  {r2},\tAdjusted R-squared:  {adjusted} ")
        lines.append(f"F-statistic: {f} on {gain.df} and {number_text(df, 7)} DF,  p-value: {p_value}")
    correlations = _correlation_lines(correlation, digits)
    return "\n".join([*lines, "", *correlations, *[""] * bool(correlations)])


def glm_summary_text(
    fit: ScoredState,
    tests: CoefficientTests,
    correlation: pd.DataFrame | None,
    digits: int,
    signif_stars: bool,
    show_residuals: bool,
) -> str:
    lines = ["", "Call:", *fit.call.lines(), ""]
    if show_residuals and (quartiles := fit.residual_quartiles) is not None:
        lines.append("Deviance Residuals: ")
        if not fit.lists_residuals:
            cells, names = zapsmall(quartiles, digits + 1), pd.Index(QUARTILE_NAMES)
        else:
            cells, names = (
                zapsmall(np.asarray(fit.rows.pad(fit.shown_residuals())), digits + 1),
                fit.rows.padded().index,
            )
        lines += [vector_text(cells, names, digits=digits, na_print="", print_gap=2), ""]
    deviances = format_numbers([fit.null_deviance, fit.deviance], max(5, digits + 1))
    degrees = format_numbers([fit.df_null, fit.df_residual])
    lines += [
        *_table_lines(fit, tests, digits, signif_stars),
        f"\n(Dispersion parameter for {fit.family.family} family taken to be {number_text(tests.dispersion, 7)})\n",
        f"    Null deviance: {deviances[0]}  on {degrees[0]}  degrees of freedom",
        f"Residual deviance: {deviances[1]}  on {degrees[1]}  degrees of freedom",
        *_missingness_lines(fit),
        f"AIC: {number_text(fit.aic, max(4, digits + 1))}\n",
        f"Number of Fisher Scoring iterations: {number_text(float(fit.shown_iterations), 7)}\n",
    ]
    correlations = _correlation_lines(correlation, digits)
    return "\n".join([*lines, *correlations, *[""] * bool(correlations)])
