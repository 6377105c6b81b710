"""Shorter names that stay distinct."""

import string
from collections.abc import Sequence

from rflex.formatting.abbreviation import abbreviate

LETTERS = string.ascii_letters


def shorten(names: Sequence[str], length: int) -> list[str]:
    """The rule of `varlen` and `faclen`: 0 keeps the names, more abbreviates, and less cuts them to a common length."""
    if length > 0:
        return abbreviate(names, length)
    for kept in range(-length, max(map(len, names), default=0)) if length else ():
        if len({name[:kept] for name in names}) == len(set(names)):
            return [name[:kept] for name in names]
    return list(names)


def level_names(levels: Sequence[str], length: int) -> list[str]:
    """A length of 1 gives the letters a, b, ... by position, or the names if the letters would run out."""
    if length != 1:
        return shorten(levels, length)
    return list(LETTERS[: len(levels)] if len(levels) <= len(LETTERS) else levels)
