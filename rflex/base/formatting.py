"""Numbers as R writes them."""

import math


def number_text(x: float, digits: int = 15) -> str:
    """One number alone, as R's `as.character` and `deparse` give it at 15 digits and `cat` at 7."""
    x = float(x)
    if not math.isfinite(x):
        return "NA" if x != x else "Inf" if x > 0 else "-Inf"
    if x == 0:
        return "0"
    mantissa, _, power = f"{abs(x):.{digits - 1}e}".partition("e")
    count, exponent = len(mantissa.replace(".", "").rstrip("0")), int(power)
    fixed, scientific = f"{x:.{max(0, count - exponent - 1)}f}", f"{x:.{count - 1}e}"
    return fixed if len(fixed) <= len(scientific) else scientific
