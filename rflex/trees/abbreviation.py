"""Shorter names that stay distinct."""

import string
from collections import Counter
from collections.abc import Callable, Sequence

from rflex.arguments import warn

LETTERS = string.ascii_letters
# What each sweep deletes, given a character and whether it ends a word.
_SWEEPS: tuple[Callable[[str, bool], bool], ...] = (
    lambda letter, ends_word: letter in "aeiou" and ends_word,
    lambda letter, ends_word: letter in "aeiou",
    lambda letter, ends_word: letter.islower() and ends_word,
    lambda letter, ends_word: letter.islower(),
    lambda letter, ends_word: not letter.isspace(),
)


def _shortened(name: str, length: int) -> str:
    letters = list(name.strip())
    excess = sum(not letter.isspace() for letter in letters) - length
    for deletes in _SWEEPS:
        for i in range(len(letters) - 1, 0, -1):
            ends_word = i == len(letters) - 1 or letters[i + 1].isspace()
            if excess > 0 and not letters[i - 1].isspace() and deletes(letters[i], ends_word):
                del letters[i]
                excess -= 1
    text = "".join(letters)
    return "".join(text.split()) if len(text) > length else text


def abbreviate(names: Sequence[str], minlength: int) -> list[str]:
    """R's `abbreviate`. Names that collide are redone one character longer."""
    short = {name: _shortened(name, minlength) for name in names}
    for length in range(minlength + 1, max(map(len, names), default=0) + 1):
        counts = Counter(short.values())
        short |= {name: _shortened(name, length) for name, text in short.items() if counts[text] > 1}
    return [short[name] for name in names]


def shorten(names: Sequence[str], length: int) -> list[str]:
    """The rule of `varlen` and `faclen`: 0 keeps the names, more abbreviates, and less cuts them to a common length."""
    if length > 0:
        return abbreviate(names, length)
    for kept in range(-length, max(map(len, names), default=0)) if length else ():
        if len({name[:kept] for name in names}) == len(set(names)):
            return [name[:kept] for name in names]
    return list(names)


def level_names(levels: Sequence[str], length: int) -> list[str]:
    """A length of 1 gives the letters a, b, ... by position."""
    if length != 1:
        return shorten(levels, length)
    if len(levels) > len(LETTERS):
        warn(f"a factor has more than {len(LETTERS)} levels, so the later ones all show as Z")
    return [LETTERS[min(i, len(LETTERS) - 1)] for i in range(len(levels))]
