"""R's text for `lm`, `glm` and their summaries."""

from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.formatting.coefficient_table import coefficient_table_text
from rflex.formatting.layout import matrix_lines, named_vector_lines
from rflex.formatting.numbers import format_c, format_numbers, format_pvalues, number_text
from rflex.formatting.printing import label_texts, vector_text
from rflex.formatting.rounding import r_round, signif, zapsmall
from rflex.numerics.sums import quantiles

if TYPE_CHECKING:
    from rflex.linear.glm_model import Glm
    from rflex.linear.lm_model import Lm, MultipleLm
    from rflex.linear.regression import Regression
    from rflex.linear.summaries import CoefficientSummary, GlmSummary, LmSummary

QUARTILE_NAMES = ("Min", "1Q", "Median", "3Q", "Max")


def _coefficient_lines(fit: "Regression", digits: int) -> list[str]:
    if not fit.coding.names:
        return ["No coefficients"]
    cells = format_numbers(fit.solution.coefficients, digits)
    return ["Coefficients:", *named_vector_lines(cells, label_texts(fit.coding.names), gap=2)]


def _missingness_lines(fit: "Regression") -> list[str]:
    return [f"  ({fit.rows.missingness()})"] if fit.rows.n_omitted else []


def _significant(value: float, digits: int) -> str:
    return number_text(signif(value, digits), 7)


def lm_text(fit: "Lm", digits: int) -> str:
    return "\n".join(["", "Call:", *fit.call.lines(), "", *_coefficient_lines(fit, digits), ""])


def multiple_lm_text(fit: "MultipleLm", digits: int) -> str:
    table = fit.coefficients
    cells = format_numbers(table.to_numpy(), digits)
    columns = [cells[j :: table.shape[1]] for j in range(table.shape[1])]
    names = label_texts(fit.response_names) if any(fit.response_names) else None
    body = matrix_lines(columns, label_texts(table.index), names, right=False, gap=2)
    body = ["Coefficients:", *body] if cells else ["No coefficients"]
    return "\n".join(["", "Call:", *fit.call.lines(), "", *body, ""])


def glm_text(fit: "Glm", digits: int) -> str:
    return "\n".join([
        f"\nCall:  {fit.call.r_text()}\n",
        *_coefficient_lines(fit, digits),
        "" if fit.coding.names else "\n",
        f"Degrees of Freedom: {fit.df_null} Total (i.e. Null);  {fit.df_residual} Residual",
        *_missingness_lines(fit),
        f"Null Deviance:\t    {_significant(fit.null_deviance, digits)} ",
        f"Residual Deviance: {_significant(fit.deviance, digits)} \tAIC: {_significant(fit.aic, digits)}",
    ])  # fmt: skip


def _table_lines(summary: "CoefficientSummary", digits: int, signif_stars: bool) -> list[str]:
    rank, _, n_columns = summary.df
    if not n_columns:
        return ["No Coefficients"]
    aliased = f" ({n_columns - rank} not defined because of singularities)" if rank < n_columns else ""
    names, heads = summary.fit.coding.names, summary.table_heads
    return [
        f"Coefficients:{aliased}",
        coefficient_table_text(summary.table, names, heads, digits, signif_stars=signif_stars),
    ]


def _correlation_lines(summary: "CoefficientSummary", digits: int) -> list[str]:
    table = summary.correlation
    if table is None or len(table) < 2:
        return []
    cells = np.array(format_numbers(r_round(table.to_numpy(), 2), digits, 2), dtype=object).reshape(table.shape)
    cells[np.triu_indices(len(table))] = ""
    names = label_texts(table.index)
    return [
        "Correlation of Coefficients:",
        *matrix_lines(cells[1:, :-1].T.tolist(), names[1:], names[:-1], right=False),
    ]


def _quartile_text(residuals: np.ndarray, digits: int) -> str:
    return vector_text(zapsmall(quantiles(residuals), digits + 1), QUARTILE_NAMES, digits=digits)


def lm_summary_text(summary: "LmSummary", digits: int, signif_stars: bool) -> str:
    from scipy.special import fdtrc

    fit = summary.fit
    df, residuals, weights = fit.df_residual, fit.residual_array("pearson"), fit.frame.weights
    lines = ["", "Call:", *summary.call.lines(), ""]
    lines.append("Weighted Residuals:" if weights is not None and np.ptp(weights) else "Residuals:")
    if df > 5:
        lines.append(_quartile_text(residuals, digits))
    elif df > 0:
        lines.append(vector_text(residuals, fit.rows.index, digits=digits))
    else:
        lines.append(f"ALL {fit.rank} residuals are 0: no residual degrees of freedom!")
    lines += ["", *_table_lines(summary, digits, signif_stars), ""]
    lines.append(f"Residual standard error: {_significant(summary.sigma, digits)} on {df} degrees of freedom")
    lines += _missingness_lines(fit)
    if summary.model_df:
        r2, adjusted, f = (format_c(x, digits) for x in (summary.r_squared, summary.adj_r_squared, summary.f_value))
        p_value = format_pvalues([fdtrc(summary.model_df, df, summary.f_value)], digits)[0]
        lines.append(f"Multiple R-squared:  {r2},\tAdjusted R-squared:  {adjusted} ")
        lines.append(f"F-statistic: {f} on {summary.model_df} and {number_text(df, 7)} DF,  p-value: {p_value}")
    correlations = _correlation_lines(summary, digits)
    return "\n".join([*lines, "", *correlations, *[""] * bool(correlations)])


def glm_summary_text(summary: "GlmSummary", digits: int, signif_stars: bool, show_residuals: bool) -> str:
    fit: Any = summary.fit
    lines = ["", "Call:", *summary.call.lines(), ""]
    if show_residuals:
        residuals = summary.deviance_resid
        lines.append("Deviance Residuals: ")
        if fit.df_residual > 5:
            cells, names = zapsmall(quantiles(residuals), digits + 1), QUARTILE_NAMES
        else:
            cells, names = zapsmall(residuals, digits + 1), fit.rows.padded().index
        lines += [vector_text(cells, names, digits=digits, na_print="", print_gap=2), ""]
    deviances = format_numbers([fit.null_deviance, fit.deviance], max(5, digits + 1))
    degrees = format_numbers([fit.df_null, fit.df_residual])
    lines += [
        *_table_lines(summary, digits, signif_stars),
        f"\n(Dispersion parameter for {fit.family.family} family taken to be {number_text(summary.dispersion, 7)})\n",
        f"    Null deviance: {deviances[0]}  on {degrees[0]}  degrees of freedom",
        f"Residual deviance: {deviances[1]}  on {degrees[1]}  degrees of freedom",
        *_missingness_lines(fit),
        f"AIC: {number_text(fit.aic, max(4, digits + 1))}\n",
        f"Number of Fisher Scoring iterations: {fit.iter}\n",
    ]
    correlations = _correlation_lines(summary, digits)
    return "\n".join([*lines, *correlations, *[""] * bool(correlations)])
