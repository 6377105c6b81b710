"""R's `round`, `signif` and `zapsmall`, which differ from Python's and numpy's in ties and last bits."""

import math
from typing import TypeVar

import numpy as np

from rflex.formatting._numbers import round_in_place, round_one, signif_one
from rflex.hints import Values

_MOST_DIGITS = 400

Number = TypeVar("Number", float, np.ndarray)


def _rounded(x: Number, digits: float, significant: bool) -> Number:
    whole = math.floor(max(-_MOST_DIGITS, min(_MOST_DIGITS, digits)) + 0.5)
    if isinstance(x, float | int | np.number):
        return signif_one(x, whole) if significant else round_one(x, whole)
    values = np.array(x, dtype=np.float64, order="C")
    round_in_place(values.reshape(-1), whole, significant)
    return values


def r_round(x: Number, digits: float = 0) -> Number:
    """A float for a number, and a new array for anything else."""
    return _rounded(x, digits, False)


def signif(x: Number, digits: float = 6) -> Number:
    """A float for a number, and a new array for anything else."""
    return _rounded(x, digits, True)


def zapsmall(x: Values, digits: float = 7) -> np.ndarray:
    """Round away what is negligible, at `digits` digits, beside the largest value."""
    values = np.asarray(x, dtype=np.float64)
    largest = float(np.fmax.reduce(np.abs(values), axis=None, initial=0.0))
    return r_round(values, max(0.0, digits - math.log10(largest)) if largest > 0 else digits)
