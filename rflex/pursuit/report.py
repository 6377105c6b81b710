"""R's text for a projection pursuit regression."""

from typing import TYPE_CHECKING

import numpy as np

from rflex.formatting.layout import default_row_names, matrix_lines, named_vector_lines, vector_lines
from rflex.formatting.numbers import format_numbers
from rflex.formatting.printing import label_texts, vector_text
from rflex.formatting.rounding import r_round

if TYPE_CHECKING:
    from rflex.pursuit.model import Ppr


def fit_text(fit: "Ppr", digits: int) -> str:
    sizes = [f"{size} terms" for size in range(fit.mu, fit.ml + 1)]
    goodness = named_vector_lines(format_numbers(fit.gofn[fit.mu - 1 :], digits), sizes)
    return "\n".join(["Call:", *fit.call.lines(), "", "Goodness of fit:", *goodness])


def summary_text(fit: "Ppr", digits: int) -> str:
    ridges, terms = fit.ridges, fit.term_names
    lines = [
        fit_text(fit, digits),
        "",
        "Projection direction vectors ('alpha'):",
        *_table_lines(fit.by_term(ridges.directions), fit.xnames, terms, digits),
        "",
        "Coefficients of ridge terms ('beta'):",
        *_table_lines(fit.by_term(ridges.coefficients) * fit.ys, fit.ynames, terms, digits),
    ]
    if (fit.edf > 0).any():
        lines += ["", "Equivalent df for ridge terms:", vector_text(r_round(fit.edf, 2), terms, digits=digits)]
    return "\n".join(lines)


def _table_lines(table: np.ndarray, names: list[str] | None, terms: list[str], digits: int) -> list[str]:
    """One format for all the numbers, printed as strings, with dimensions of length 1 dropped."""
    if not table.size:
        return ["character(0)"]
    cells, labels = format_numbers(table, digits), None if names is None else label_texts(names)
    if len(table) == 1 and (len(terms) > 1 or labels is None):
        return named_vector_lines(cells, terms)
    if len(terms) == 1:
        return vector_lines(cells) if labels is None or len(table) == 1 else named_vector_lines(cells, labels)
    columns = [cells[k :: len(terms)] for k in range(len(terms))]
    return matrix_lines(columns, labels or default_row_names(len(table)), terms, right=False)
