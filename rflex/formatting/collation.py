"""The order of strings in R under an English locale, which is the order of a factor's levels."""

import functools
import string
import unicodedata
from collections.abc import Iterable

_PUNCTUATION = "\t\n\x0b\x0c\r _-,;:!?.'\"()[]{}@*/\\&#%`^+<=>|~$"
_RANKS = {
    character: chr(rank) for rank, character in enumerate(_PUNCTUATION + string.digits + string.ascii_lowercase, 1)
}
_ASCII_RANKS = "".join(_RANKS.get(chr(code).lower(), "\0") for code in range(256)).encode("latin-1")
_PAST_ASCII = 0x80
# Letters that Unicode does not decompose, as their base letters and an accent.
_SPELLINGS = str.maketrans(
    {
        "ß": "s\u036fs",
        "æ": "a\u036fe",
        "Æ": "A\u036fE",
        "œ": "o\u036fe",
        "Œ": "O\u036fE",
        "ø": "o\u0338",
        "Ø": "O\u0338",
    }
    | {"đ": "d\u0335", "Đ": "D\u0335", "ł": "l\u0335", "Ł": "L\u0335", "ð": "d\u036f", "Ð": "D\u036f"}
)
# Acute, grave, breve, circumflex, caron, ring, diaeresis, double acute, tilde, dot, stroke, cedilla, ogonek, macron.
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304"
_ACCENT_RANKS = {accent: chr(rank) for rank, accent in enumerate(_ACCENTS, 2)}
_FOLLOWS = dict.fromkeys("°©®", "^") | dict.fromkeys("±÷×", "+") | dict.fromkeys("‘’", "'") | dict.fromkeys("“”", '"')
_LAST_PUNCTUATION, _LAST_SYMBOL = _RANKS["%"], _RANKS["~"]


def _base_rank(character: str) -> str:
    if character in _RANKS:
        return _RANKS[character]
    if character in _FOLLOWS:
        return _RANKS[_FOLLOWS[character]] + character
    kind = unicodedata.category(character)
    if kind == "Pd":
        return _RANKS["-"] + character
    if kind[0] in "PS":
        return (_RANKS["$"] if kind == "Sc" else _LAST_SYMBOL if kind[0] == "S" else _LAST_PUNCTUATION) + character
    return character if ord(character) >= _PAST_ASCII else "\0"


@functools.lru_cache(maxsize=1024)
def sort_key(text: str) -> tuple[str, str, str]:
    """A key that compares base characters first, then accents, then case with lower case first."""
    if text.isascii():
        return text.encode().translate(_ASCII_RANKS).decode(), "", text.swapcase()
    bases, accents = [], []
    decomposed = unicodedata.normalize("NFKD", text.translate(_SPELLINGS))
    for character in decomposed.lower():
        if unicodedata.combining(character):
            accents.append(_ACCENT_RANKS.get(character, character))
        else:
            bases.append(_base_rank(character))
            accents.append("\1")
    return "".join(bases), "".join(accents).rstrip("\1"), decomposed.swapcase() + "\0" + text


def sorted_levels(strings: Iterable[str]) -> list[str]:
    """The distinct strings, in R's order."""
    return sorted(set(strings), key=sort_key)
