"""R's text for a projection pursuit regression."""

import numpy as np

from rflex.formatting.layout import default_row_names, matrix_lines, named_vector_lines, vector_lines
from rflex.formatting.numbers import format_numbers
from rflex.formatting.printing import label_texts, vector_text
from rflex.formatting.rounding import r_round
from rflex.pursuit.state import PprState


def fit_text(state: PprState, digits: int) -> str:
    sizes = [f"{size} terms" for size in range(state.n_terms, state.max_terms + 1)]
    squares = state.sums_of_squares(state.ridges.errors)[state.n_terms - 1 :]
    goodness = named_vector_lines(format_numbers(squares, digits), sizes)
    return "\n".join(["Call:", *state.call.lines(), "", "Goodness of fit:", *goodness])


def summary_text(state: PprState, digits: int) -> str:
    edf, terms = state.ridges.edf[: state.n_terms], state.term_names
    lines = [
        fit_text(state, digits),
        "",
        "Projection direction vectors ('alpha'):",
        *_table_lines(state.directions, state.predictor_names, terms, digits),
        "",
        "Coefficients of ridge terms ('beta'):",
        *_table_lines(state.coefficients, state.response_names, terms, digits),
    ]
    if (edf > 0).any():
        lines += ["", "Equivalent df for ridge terms:", vector_text(r_round(edf, 2), terms, digits=digits)]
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
