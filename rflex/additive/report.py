"""The text of a fitted model, of its tables of tests and of its convergence."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rflex.additive.state import GamState
from rflex.design.terms import Formula
from rflex.families.family import Family
from rflex.formatting.coefficient_table import coefficient_table_text
from rflex.formatting.numbers import format_numbers, number_text, undefined_as_nan
from rflex.formatting.rounding import r_round

EDF_PER_LINE = 7
_GAMM_CAUTION = """
'gamm' based fit - care required with interpretation.
Checks based on working residuals may be misleading."""


class Table(NamedTuple):
    values: np.ndarray
    rows: Sequence[str]
    columns: Sequence[str]

    def frame(self) -> pd.DataFrame | None:
        return pd.DataFrame(*self, copy=True) if len(self.rows) else None

    def column(self, position: int) -> pd.Series:
        return pd.Series(self.values[:, position], self.rows, copy=True)

    def text(self, digits: int, stars: bool, **layout: Any) -> str:
        """A statistic of 0 / 0 shows as NaN."""
        values = undefined_as_nan(self.values)
        return coefficient_table_text(values, self.rows, self.columns, digits, signif_stars=stars, **layout)


def _cat(*numbers: float) -> str:
    return ",".join(number_text(float(number), 7) for number in numbers)


def heading(family: Family, formula: Formula) -> list[str]:
    return [family.r_text(), "Formula:", str(formula)]


def model_text(fit: GamState) -> str:
    lines, total = heading(fit.family, fit.formula), fit.edf.sum()
    if fit.smooths:
        sizes = r_round(np.array([fit.edf[smooth.columns].sum() for smooth in fit.smooths]), 4)
        cells = format_numbers(sizes, 3, scientific=False)
        listed = "".join(cell + (" " if (i + 1) % EDF_PER_LINE else " \n") for i, cell in enumerate(cells))
        lines += ["", "Estimated degrees of freedom:", f"{listed} total = {_cat(r_round(total, 2))} "]
    else:
        lines.append(f"Total model degrees of freedom {_cat(total)} ")
    if fit.conventions.is_part_of_gamm:
        return "\n".join([*lines, ""])
    rank = f"rank: {fit.rank}/{len(fit.coefficients)}" if fit.rank < len(fit.coefficients) else ""
    return "\n".join([*lines, "", f"{fit.selection.method} score: {_cat(fit.selection.score)}     {rank}"])


def convergence_text(fit: GamState) -> str:
    """The part of `gam_check` that tells how the search ended, with its final newline."""
    if fit.conventions.is_part_of_gamm:
        return _GAMM_CAUTION
    text = f"\nMethod: {fit.selection.method}   Optimizer: {' '.join(fit.selection.optimizer)}\n"
    if (outer := fit.selection.outer_report) is not None and "grad" not in outer:
        text += f"{outer['conv']} after {_iterations(outer['iter'])}.\n"
        text += f"(score {_cat(fit.selection.score)} & scale {_cat(fit.scale)}).\n"
    elif outer is not None:
        gradient, values = outer["grad"], np.linalg.eigvalsh(outer["hess"])
        if "conv" in outer:
            text += f"{outer['conv']} after {_iterations(outer['iter'])}.\n"
        text += f"Gradient range [{_cat(gradient.min(), gradient.max())}]\n"
        text += f"(score {_cat(fit.selection.score)} & scale {_cat(fit.scale)}).\n"
        text += "Hessian positive definite, " * bool(values[0] > 0)
        text += f"eigenvalue range [{_cat(values[0], values[-1])}].\n"
    elif fit.selection.gcv_report is None or not len(fit.smoothing.values):
        text += "Model required no smoothing parameter selection"
    else:
        search = fit.selection.gcv_report
        text += f"Smoothing parameter selection converged after {_iterations(search['iter'])}"
        text += ".\n" if search["fully_converged"] else " by steepest\ndescent step failure.\n"
        text += f"The RMS {fit.selection.method} score gradient at convergence was {_cat(search['rms_grad'])} .\n"
        text += f"The Hessian was {'' if search['hess_pos_def'] else 'not '}positive definite.\n"
    return text + f"Model rank =  {fit.rank} / {len(fit.coefficients)} \n"


def _iterations(count: int) -> str:
    return f"{count} iteration{'s' * (count != 1)}"
