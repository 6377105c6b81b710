"""R's text for networks and multinomial regressions."""

import numpy as np
import pandas as pd

from rflex.formatting.layout import named_vector_lines
from rflex.formatting.numbers import format_numbers, number_text, undefined_as_nan
from rflex.formatting.printing import matrix_text, vector_text
from rflex.formatting.rounding import r_round
from rflex.language.deparse import deparse
from rflex.neural.state import MultinomState, NnetState

_LOSS_WORDS = {
    "linear": " linear output units ",
    "logistic": "",
    "entropy": " entropy fitting ",
    "softmax": " softmax modelling ",
    "censored": " softmax modelling ",
}


def _size_line(fit: NnetState) -> str:
    return f"a {'-'.join(map(str, fit.layout.sizes))} network with {len(fit.weights)} weights"


def _options_line(fit: NnetState) -> str:
    decay = float(np.ravel(fit.decay)[0])
    skipping = " skip-layer connections " if fit.layout.skip else ""
    penalty = f" decay={number_text(decay, 7)}" if decay > 0 else ""
    return f"options were -{skipping}{_LOSS_WORDS[fit.layout.loss]}{penalty}"


def network_text(fit: NnetState) -> str:
    lines = [_size_line(fit)]
    if not fit.spec.is_xy:
        lines += [f"inputs: {' '.join(fit.coding.names)} ", f"output(s): {deparse(fit.spec.terms.variables[0].expr)} "]
    return "\n".join([*lines, _options_line(fit)])


def network_summary_text(fit: NnetState) -> str:
    lines, cells, start = [_size_line(fit), _options_line(fit)], format_numbers(r_round(fit.weights, 2)), 0
    for names in fit.layout.weight_names():
        lines += named_vector_lines(cells[start : start + len(names)], names)
        start += len(names)
    return "\n".join(lines)


def _coefficients_text(fit: MultinomState, values: np.ndarray, digits: int) -> str:
    if fit.is_binomial:
        return vector_text(np.ravel(values), fit.coding.names, digits=digits)
    return matrix_text(undefined_as_nan(values), fit.classes.levels[1:], fit.coding.names, digits=digits)


def _framed(fit: MultinomState, body: str) -> str:
    criteria = f"Residual Deviance: {number_text(fit.deviance, 7)} \nAIC: {number_text(fit.aic, 7)} "
    return f"Call:\n{fit.call.r_text()}\n\nCoefficients:\n{body}\n\n{criteria}"


def multinom_text(fit: MultinomState, digits: int) -> str:
    return _framed(fit, _coefficients_text(fit, fit.coefficients, digits))


def multinom_summary_text(
    fit: MultinomState, tables: list[np.ndarray], correlation: pd.DataFrame | None, digits: int
) -> str:
    """`tables` are the standard errors, and perhaps the Wald ratios."""
    parts = [fit.coefficients, *tables]
    if fit.is_binomial:
        names = ["Values", "Std. Err.", "Value/SE"][: len(parts)]
        body = matrix_text(undefined_as_nan(np.vstack(parts).T), fit.coding.names, names, digits=digits)
    else:
        headings = ["", "\n\nStd. Errors:\n", "\n\nValue/SE (Wald statistics):\n"]
        body = "".join(heading + _coefficients_text(fit, part, digits) for heading, part in zip(headings, parts))
    text = _framed(fit, body)
    if correlation is None or len(correlation) < 2:
        return text
    return f"{text}\n\nCorrelation of Coefficients:\n{_triangle_text(correlation, digits)}"


def _triangle_text(correlation: pd.DataFrame, digits: int) -> str:
    below = np.tril_indices(len(correlation), -1)
    cells = np.full(correlation.shape, "", dtype=object)
    cells[below] = format_numbers(r_round(undefined_as_nan(correlation)[below], digits))
    if len(cells) == 2:
        return vector_text(cells[1, :1], quote=False)
    return matrix_text(cells[1:, :-1], correlation.index[1:], correlation.columns[:-1], quote=False)
