"""The text of a fitted model, its summary and its convergence."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rflex.formatting.coefficient_table import coefficient_table_text
from rflex.formatting.numbers import format_c, format_numbers, number_text, undefined_as_nan
from rflex.formatting.rounding import r_round

if TYPE_CHECKING:
    from rflex.additive.inference.summary import GamSummary
    from rflex.additive.model import Gam

SMOOTHS_HEADING = "Approximate significance of smooth terms:"
EDF_PER_LINE = 7


class Table(NamedTuple):
    values: np.ndarray
    rows: Sequence[str]
    columns: Sequence[str]


def _cat(*numbers: float) -> str:
    return ",".join(number_text(float(number), 7) for number in numbers)


def _table_text(table: Table, digits: int, **layout: Any) -> str:
    """A statistic of 0 / 0 shows as NaN."""
    values = undefined_as_nan(table.values)
    return coefficient_table_text(values, table.rows, table.columns, digits, **layout)


def _heading(model: Any) -> list[str]:
    return [model.family.r_text(), "Formula:", str(model.formula)]


def model_text(fit: "Gam") -> str:
    lines, total = _heading(fit), fit.edf_values.sum()
    if fit.smooth:
        sizes = r_round([fit.edf_values[smooth.columns].sum() for smooth in fit.smooth], 4)
        cells = format_numbers(sizes, 3, scientific=False)
        listed = "".join(cell + (" " if (i + 1) % EDF_PER_LINE else " \n") for i, cell in enumerate(cells))
        lines += ["", "Estimated degrees of freedom:", f"{listed} total = {_cat(r_round(total, 2))} "]
    else:
        lines.append(f"Total model degrees of freedom {_cat(total)} ")
    rank = f"rank: {fit.rank}/{len(fit.beta)}" if fit.rank < len(fit.beta) else ""
    return "\n".join([*lines, "", f"{fit.method} score: {_cat(fit.gcv_ubre)}     {rank}"])


def summary_text(summary: "GamSummary", digits: int, signif_stars: bool) -> str:
    lines = _heading(summary)
    if len(summary.coefficient_tests.rows):
        table = _table_text(summary.coefficient_tests, digits, signif_stars=signif_stars)
        lines += ["", "Parametric coefficients:", table]
    lines.append("")
    if summary.m:
        table = _table_text(summary.smooth_tests, digits, estimates=[0], signif_stars=signif_stars)
        lines += [SMOOTHS_HEADING, table]
    lines.append("")
    if summary.rank < summary.np:
        lines.append(f"Rank: {summary.rank}/{summary.np}")
    explained = format_c(100 * summary.dev_expl, 3, width=4)
    scale = format_c(summary.scale, 5, width=8, flag="-")
    lines.append(f"R-sq.(adj) =  {format_c(summary.r_sq, 3, width=5)}   Deviance explained = {explained}%")
    score = "" if np.isnan(summary.sp_criterion) else f"{summary.method} = {format_c(summary.sp_criterion, 5)}"
    lines.append(f"{score}  Scale est. = {scale}  n = {summary.n}")
    return "\n".join(lines)


def anova_text(summary: "GamSummary", digits: int) -> str:
    lines = _heading(summary)
    if len(summary.term_tests.rows):
        table = _table_text(summary.term_tests, digits, has_pvalue=True, signif_stars=False)
        lines += ["", "Parametric Terms:", table]
    lines.append("")
    if summary.m:
        lines += [SMOOTHS_HEADING, _table_text(summary.smooth_tests, digits, signif_stars=False)]
    return "\n".join(lines)


def convergence_text(fit: "Gam") -> str:
    """The part of `gam_check` that tells how the search ended, with its final newline."""
    text = f"\nMethod: {fit.method}   Optimizer: {' '.join(fit.optimizer)}\n"
    if (outer := fit.outer_info) is not None:
        gradient, values = outer["grad"], np.linalg.eigvalsh(outer["hess"])
        if "conv" in outer:
            text += f"{outer['conv']} after {_iterations(outer['iter'])}.\n"
        text += f"Gradient range [{_cat(gradient.min(), gradient.max())}]\n"
        text += f"(score {_cat(fit.gcv_ubre)} & scale {_cat(fit.sig2)}).\n"
        text += "Hessian positive definite, " * bool(values[0] > 0)
        text += f"eigenvalue range [{_cat(values[0], values[-1])}].\n"
    elif fit.mgcv_conv is None or not len(fit.sp_values):
        text += "Model required no smoothing parameter selection"
    else:
        search = fit.mgcv_conv
        text += f"Smoothing parameter selection converged after {_iterations(search['iter'])}"
        text += ".\n" if search["fully_converged"] else " by steepest\ndescent step failure.\n"
        text += f"The RMS {fit.method} score gradient at convergence was {_cat(search['rms_grad'])} .\n"
        text += f"The Hessian was {'' if search['hess_pos_def'] else 'not '}positive definite.\n"
    return text + f"Model rank =  {fit.rank} / {len(fit.beta)} \n"


def _iterations(count: int) -> str:
    return f"{count} iteration{'s' * (count != 1)}"
