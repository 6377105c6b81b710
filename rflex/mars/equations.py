"""`format`: a model as an equation, in R's five styles."""

import numpy as np

from rflex.arguments import match_choice
from rflex.formatting.numbers import format_numbers, number_text
from rflex.formatting.strings import pad, widest
from rflex.mars.names import DECOMPOSITIONS, Factor, factor_name, term_name
from rflex.mars.state import EarthState

STYLES = ("h", "pmax", "max", "C", "bf")


def equations(state: EarthState, style: str, decomp: str, digits: int, use_names: bool = True) -> list[str]:
    """One for each response, and then one for each GLM. Each ends in a newline."""
    style = match_choice(style, STYLES, "style")
    order = state.mars.order(match_choice(decomp, DECOMPOSITIONS, "decomp"))
    terms = [state.factors[term] for term in state.mars.selected[order[1:]]]
    names, key = state.coding.names, ""
    if style == "C":
        names, digits = [f"x[{j}]" for j in range(len(names))], max(5, digits)
    elif not use_names:
        names = [f"x[,{j + 1}]" for j in range(len(names))]
    if style == "h":
        texts = [term_name(term, names) for term in terms]
    elif style == "bf":
        labels = [[factor_name(factor, names) for factor in term] for term in terms]
        numbers = {name: f"bf{i}" for i, name in enumerate(dict.fromkeys(sum(labels, [])), 1)}
        texts = [" * ".join(map(numbers.__getitem__, term)) for term in labels]
        key = "\n" + "".join(f"{number:>6}  {name}\n" for name, number in numbers.items())
    else:
        texts = _code(terms, names, "pmax" if style == "pmax" else "max", digits)
    tables = [state.mars.coefficients, *([state.glm.fits.coefficients] if state.glm else [])]
    return [_equation(column, texts, digits, style) + key for column in np.hstack(tables)[order].T]


def _code(terms: list[list[Factor]], names: list[str], function: str, digits: int) -> list[str]:
    def knot(factor: Factor) -> str:
        return number_text(factor.knot, min(digits + factor.extra_digits, max(digits, 15)))

    parts = [(names[factor.predictor], knot(factor)) for term in terms for factor in term]
    width = widest(text for pair in parts for text in pair)

    def code(factor: Factor) -> str:
        name = names[factor.predictor]
        if factor.direction == 2:
            return pad(name, 2 * width + 13)
        sides = [pad(text, width, "right") for text in (name, knot(factor))]
        return f"{function}(0, {' - '.join(sides[:: factor.direction])}) "

    return ["* ".join(map(code, term)) for term in terms]


def _equation(coefficients: np.ndarray, terms: list[str], digits: int, style: str) -> str:
    lines = [f"{'' if style == 'C' else '  '}{coefficients[0]:.{digits}g}"]
    width = widest(format_numbers(np.abs(coefficients[1:]), digits))
    for value, term in zip(coefficients[1:].tolist(), terms):
        lines.append(f"  {'-' if value < 0 else '+'} {number_text(abs(value), digits):>{width}} * {term}")
    return "\n".join(lines) + "\n"
