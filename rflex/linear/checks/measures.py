"""The table of `influence_measures` (Belsley, Kuh and Welsch, 1980), and its text."""

import re

import numpy as np
import pandas as pd

from rflex.arguments import as_digits
from rflex.formatting.abbreviation import abbreviate
from rflex.formatting.numbers import format_numbers, undefined_as_nan
from rflex.formatting.printing import frame_text, matrix_text
from rflex.formatting.rounding import r_round
from rflex.language.call import Call
from rflex.linear.estimates import standard_errors
from rflex.linear.influence import Influence
from rflex.model import Components


def scaled_changes(measures: Influence) -> np.ndarray:
    """DFBETAS: each coefficient's change without each row, in its standard errors without that row."""
    errors = standard_errors(measures.fit, 1.0)[measures.fit.solution.kept]
    with np.errstate(all="ignore"):
        return measures.coefficient_changes() / np.outer(measures.sigma, errors)


def scaled_shifts(measures: Influence) -> np.ndarray:
    """DFFITS: the change in each fitted value without its row, in its standard errors without that row."""
    with np.errstate(all="ignore"):
        return measures.deviance * np.sqrt(measures.hat) / (measures.sigma * measures.rest)


def _title(words: str, call: Call) -> str:
    return f"{words}\n\t {' '.join(call.lines())} :"


class InfluenceMeasures(Components):
    """`infmat` has the measures of each row, and `is_inf` marks those beyond their usual limits."""

    infmat: pd.DataFrame
    is_inf: pd.DataFrame
    call: Call

    @classmethod
    def of(cls, measures: Influence) -> "InfluenceMeasures":
        from scipy.special import fdtr

        fit, hat, changes = measures.fit, measures.hat, scaled_changes(measures)
        k, n = fit.rank, np.count_nonzero(hat)
        if n <= k:
            raise ValueError(f"influence_measures() needs more rows than the {k} coefficients; got {n}")
        with np.errstate(all="ignore"):
            ratio = (measures.sigma**2 / fit.mean_square(measures.deviance @ measures.deviance)) ** k / measures.rest
        shift, cook = scaled_shifts(measures), measures.cooks_distance()
        marks = [np.abs(shift) > 3 * np.sqrt(k / (n - k)), np.abs(1 - ratio) > 3 * k / (n - k)]
        marks += [fdtr(k, n - k, cook) > 0.5, hat > 3 * k / n]
        short = abbreviate(["1_" if name == "(Intercept)" else name for name in fit.kept_names], 4)
        names, index = [*(f"dfb.{name}" for name in short), "dffit", "cov.r", "cook.d", "hat"], measures.rows.index
        table = pd.DataFrame(undefined_as_nan(np.column_stack([changes, shift, ratio, cook, hat])), index, names)
        return cls(table, pd.DataFrame(np.column_stack([np.abs(changes) > 1, *marks]), index, names), fit.call)

    def r_text(self, digits: int | None = None) -> str:
        table = self.infmat.rename(columns=lambda name: re.sub(r"[^\w.]", ".", name))
        table["inf"] = np.where(self.is_inf.any(axis=1), "*", " ")
        return f"{_title('Influence measures of', self.call)}\n\n{frame_text(table, digits=digits or 3)}"

    def summary(self, digits: int = 2) -> "InfluentialRows":
        """The rows with a mark."""
        marked = self.is_inf.any(axis=1).to_numpy()
        return InfluentialRows(self.infmat[marked], self.is_inf[marked], self.call, as_digits(digits))


class InfluentialRows(InfluenceMeasures):
    digits: int

    def r_text(self, digits: int | None = None) -> str:
        title, table = _title("Potentially influential observations of", self.call), self.infmat
        if table.empty:
            return f"{title}\nNONE"
        cells = np.array(format_numbers(r_round(table.to_numpy(), digits or self.digits), 7), dtype=object)
        cells = cells.reshape(table.shape) + np.where(self.is_inf, "_*", "").astype(object)
        return f"{title}\n\n{matrix_text(cells, table.index, table.columns, quote=False)}"
