"""Numbers as the plots and rules show them, which is shorter than in the printed tree."""

import math

from rflex.formatting.numbers import format_c, number_text
from rflex.formatting.rounding import signif


def brief(number: float, digits: int) -> str:
    """Very large and small numbers take an exponent that is a multiple of 3, unless `digits` is negative."""
    if digits < 0 or number == 0 or not math.isfinite(number) or 0.001 <= abs(number) <= 9999:
        return number_text(float(number), abs(digits))
    exponent = 3 * math.floor(math.log10(abs(number)) / 3)
    return f"{number_text(number / 10.0**exponent, digits)}e{exponent:+d}"


def decimals(chance: float, places: int) -> str:
    """Rounding first removes the noise that the priors leave in a share such as 3/8."""
    return format_c(signif(chance, 10), places, "f")
