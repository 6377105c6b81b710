"""Numbers as R writes them.

Python has one NaN for R's NA and NaN, and it is written `NA`. Store `NOT_A_NUMBER` where R is known to show `NaN`.
"""

import math
from typing import Any

import numpy as np

from rflex.formatting._numbers import NOT_A_NUMBER, format_one, format_together
from rflex.hints import Values
from rflex.numerics.aligned import aligned_doubles

__all__ = [
    "NOT_A_NUMBER",
    "as_category",
    "as_character",
    "format_c",
    "format_numbers",
    "format_pvalues",
    "number_text",
    "undefined_as_nan",
]

EPSILON = 2.0**-52
_PENALTIES = {None: 0, True: -100, False: 100}


def number_text(x: float, digits: int = 15) -> str:
    """One number alone, as R's `as.character` and `deparse` give it at 15 digits, and `cat` and `format` at 7."""
    return format_one(x, digits)


def as_character(value: object) -> str:
    """R's `as.character` of one label or category."""
    if type(value) is str:
        return value
    if type(value) is float:
        return format_one(value, 15)
    if isinstance(value, bool | np.bool_):
        return "TRUE" if value else "FALSE"
    return format_one(value, 15) if isinstance(value, float | np.floating) else str(value)


def as_category(value: Any) -> object:
    """A whole number becomes an integer where that keeps its label, so that pandas shows the level 4 as R does."""
    is_whole = isinstance(value, float) and value.is_integer() and as_character(value) == str(int(value))
    return int(value) if is_whole else value


def undefined_as_nan(values: Values) -> np.ndarray:
    """A copy in which what came from 0/0 prints as NaN, not as NA."""
    return np.where(np.isnan(values), NOT_A_NUMBER, values)


def format_numbers(
    values: Values,
    digits: int = 7,
    nsmall: int = 0,
    *,
    scientific: bool | None = None,
    width: int = 0,
    trim: bool = False,
    na_print: str = "NA",
) -> list[str]:
    """R's `format`: one notation and one width for all the values, which are read row by row. Integers stay whole."""
    array = np.asarray(values)
    if array.dtype.kind in "iu":
        texts, field = list(map(str, array.ravel().tolist())), 0
    else:
        numbers = aligned_doubles(array).ravel()
        texts, field = format_together(numbers, digits, nsmall, _PENALTIES[scientific], na_print)
    if trim or not texts:
        return texts
    field = max(field, width, max(map(len, texts)))
    return [text.rjust(field) for text in texts]


def format_c(x: float, digits: int, style: str = "g", width: int | None = None, flag: str = "") -> str:
    """R's `formatC` in C's style "g", "f" or "e". A `width` of None is R's default, which pads to `digits` + 1."""
    if not math.isfinite(x):
        return number_text(x).rjust(digits + 1 if width is None else width)
    field = (digits + 1 if style == "g" else 0) if width is None else width
    return f"%{flag}{field or ''}.{digits}{style}" % x


def format_pvalues(values: Values, digits: int = 5, eps: float = EPSILON, na_print: str = "NA") -> list[str]:
    """R's `format.pval`: large and small values are formatted apart, and those below `eps` become a bound."""
    pvalues = np.asarray(values, dtype=np.float64).ravel().tolist()
    texts = [na_print] * len(pvalues)
    groups: tuple[list[int], list[int], list[int]] = ([], [], [])
    fixed, small, negligible = groups
    for position, p in enumerate(pvalues):
        if p < eps:
            negligible.append(position)
        elif p == p:
            is_fixed = p <= 0 or math.log10(p) >= (-4 if digits > 1 else -3)
            (fixed if is_fixed else small).append(position)
    widest = 0
    for group in filter(None, (fixed, small)):
        for position, text in zip(group, format_numbers([pvalues[position] for position in group], digits)):
            texts[position], widest = text, max(widest, len(text))
    bound_digits = max(1, digits - 2)
    if widest and bound_digits > 1 and bound_digits + 6 > widest:
        bound_digits = max(1, widest - 7)
    for position in negligible:
        texts[position] = ("<" if bound_digits == 1 and widest <= 6 else "< ") + number_text(eps, bound_digits)
    return texts
