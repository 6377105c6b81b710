"""Strings that are no factor: numbers, marks for missing values, identifiers, or one label in two spellings."""

import functools
import re
import unicodedata
from collections import Counter
from typing import Literal, NoReturn

import numpy as np
import pandas as pd

from rflex.columns._columns import count_codes
from rflex.columns.column import Column

_Kind = Literal["code", "number", "measure", "logical", "bound", "mark", "word"]

# With separators, signs and currencies as spreadsheets save them: 1,25 and $1,200 and (12%) and 3-.
_DIGITS = r"(?:\d+(?:[,.'’ ]\d{2,3})*(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d+)?"
_MONEY = r"(?:[A-Z]{0,2}[$€£¥₹₩₽]|USD|EUR|GBP|CHF|JPY|kr\.?|zł)"
_SIGN = r"[-+−–]"
_PATTERNS: dict[_Kind, re.Pattern[str]] = {
    "number": re.compile(
        rf"(?:{_SIGN}|[('])?{_MONEY}? ?(?:{_SIGN}|\()?{_DIGITS} ?(?:[%‰]|{_MONEY})?[-)*]?|=\"{_DIGITS}\""
    ),
    "measure": re.compile(rf"{_SIGN}?{_DIGITS}(?: ?(?:[kmcμ]?[gmlLs]|°[CF]?|lbs?|ft)| [a-z/]+)"),
    "logical": re.compile(r"true|false", re.IGNORECASE),
    "bound": re.compile(rf"[<>≤≥]=? ?{_DIGITS}|{_DIGITS} ?(?:\+|(?:or )?more|plus)"),
    "mark": re.compile(
        r"[-–—−?.*_/…]*|(?!(?-i:N[ad]|nd)$)n\.?[ /]?[ad]\.?|nan|null|\\N|<NA>|\(blank\)|#[\w/]+[!?]|#N/A", re.IGNORECASE
    ),
}
_CODE = re.compile(r"[-+]?[0-9]+")
_WRITTEN_FOR_MISSING = {"NA", "<NA>", "NaN", "nan", "NULL", "#N/A", "\\N"}  # by programs, so however often
# Beside words these are honest levels.
_NO_NUMBER = {"unknown", "missing", "not available", "not applicable", "error", "tbd", "nil", "nd"}
_SPELT_OUT = {"t": "true", "f": "false", "y": "yes", "n": "no"}
_TRUTHS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_CASELESS = {*_TRUTHS, *_SPELT_OUT, "m", "male", "female"}
_GENOTYPE = re.compile(r"(?:(\w)\1)+")  # AA, Aa and aa differ
_FEW_LEVELS = 10
_MOST_TEXT_LEVELS = 53
_STRAY_SHARE = 0.05
_INSIST = "or use astype('category') if it is a factor"


def refuse_misread_text(column: Column, is_response: bool = False, counts: dict[str, int] | None = None) -> None:
    """Each of these would silently add levels, or turn a number into a factor.

    `counts` has those of the levels in use, where the column holds only some of the rows.
    """
    if len(column.levels) <= _MOST_TEXT_LEVELS and _are_plain_words(column.levels):
        return
    n_rows, counts = sum(counts.values()) if counts else len(column), counts or level_counts(column)
    kinds = {level: _kind(level) for level in counts}
    # A mark has made its column text even if its own row is not in use.
    unused = (level for level in column.levels if level not in counts and len(counts) <= _MOST_TEXT_LEVELS)
    idle: dict[str, _Kind] = {level: "mark" for level in unused if level == column.name or _kind(level) == "mark"}
    _refuse_numbers(column.name, counts | dict.fromkeys(idle, 0), kinds | idle)
    if len(counts) > _MOST_TEXT_LEVELS and len(counts) > n_rows / 2:
        raise ValueError(
            f"{column.name!r} has {len(counts)} distinct strings in {n_rows} rows, like an identifier; "
            f"leave it out with '- {column.name}' in the formula, or use astype('category') to insist"
        )
    _refuse_marks(column.name, counts, kinds, is_response)
    _refuse_twins(column.name, counts)


def level_counts(factor: Column) -> dict[str, int]:
    counted = zip(factor.levels, count_codes(factor.values, len(factor.levels)).tolist())
    return {level: count for level, count in counted if count}


@functools.lru_cache(maxsize=256)
def _are_plain_words(levels: tuple[str, ...]) -> bool:
    """Nearly every column of text stops here, whatever its counts."""
    keys = {_SPELT_OUT.get(key, key) for key in (_bare(level).casefold() for level in levels)}
    return len(keys) == len(levels) and all(_kind(level) == "word" for level in levels)


def _bare(level: str) -> str:
    """Without what cannot be seen, or is a slip of the hand."""
    text = " ".join(unicodedata.normalize("NFKC", level).split()).strip("\0\ufeff\u200b")
    return text.removesuffix(".") or text


def _kind(level: str) -> _Kind:
    if _CODE.fullmatch(level):
        return "code"
    text = unicodedata.normalize("NFKC", level).strip()
    return next((kind for kind, pattern in _PATTERNS.items() if pattern.fullmatch(text)), "word")


def _refuse_numbers(name: str, counts: dict[str, int], kinds: dict[str, _Kind]) -> None:
    """Plain codes stay a factor, also beside classes such as "3+" or "other"."""
    is_many = sum(kind in ("code", "number", "measure") for kind in kinds.values()) > _FEW_LEVELS
    numeric = ("code", "number", "measure") if is_many else ("code", "number")
    numbers = [level for level in counts if kinds[level] in numeric]
    if not numbers:
        return
    marks = [level for level in counts if kinds[level] == "mark" or level.strip().casefold() in _NO_NUMBER]
    words = [level for level in counts if kinds[level] not in (*numeric, "bound") and level not in marks]
    n_numbers, n_words = (sum(map(counts.__getitem__, levels)) for levels in (numbers, words))
    spelt = [level for level in numbers if kinds[level] != "code"]
    if is_many and spelt:
        is_misread = n_words <= n_numbers
    elif is_many or spelt:
        is_misread = n_words <= max(n_numbers / 9, n_numbers > 4)
    else:
        is_misread = bool(marks or words) and n_words <= max(n_numbers * _STRAY_SHARE, n_numbers > 4)
    if is_misread:
        _refuse_as_numbers(name, list(counts))


def _refuse_as_numbers(name: str, levels: list[str]) -> NoReturn:
    if name in levels:
        refuse_repeated_header(name)
    unread = np.isnan(pd.to_numeric(np.array(levels, dtype=object), errors="coerce"))
    if not unread.any():
        example, cure = "all parse", "convert it with pd.to_numeric"
    else:
        first = levels[unread.argmax()]
        example = f"{first!r} does not parse as one"
        if _kind(first) in ("number", "measure"):
            cure = "read the file with the right decimal= and thousands=, or strip the signs and use pd.to_numeric"
        else:
            cure = f"read the file with na_values=[{first!r}], or convert it with pd.to_numeric(..., errors='coerce')"
    raise ValueError(f"{name!r} holds numbers as text ({example}); {cure}, {_INSIST}")


def refuse_repeated_header(name: str) -> NoReturn:
    raise ValueError(
        f"{name!r} holds its own name, so the file's header row is repeated among the data; "
        "remove those lines and read the file again"
    )


def _refuse_marks(name: str, counts: dict[str, int], kinds: dict[str, _Kind], is_response: bool) -> None:
    """A mark that is common beside words may be meant as a level, but not in a response or beside TRUE and FALSE."""
    marks = [level for level in counts if kinds[level] == "mark"]
    if not marks or not any(map(str.isalnum, "".join(level for level in counts if level not in marks))):
        return
    is_logical = all(kind in ("mark", "logical") for kind in kinds.values())
    n_rows = sum(counts.values())
    others = [level for level in counts if level not in marks]
    are_codes = not is_logical and all(level.isupper() and len(level) > 1 for level in others) and "YES" not in others
    for mark in marks:
        is_stray = counts[mark] <= max(_STRAY_SHARE * n_rows, n_rows >= 2 * _FEW_LEVELS)
        # Among codes in capitals, such as those of regions and states, NA and ND are two more.
        is_code = mark.isalpha() and len(mark) == 2 and are_codes
        if is_code or (mark == "-" and "+" in counts):
            continue
        if is_logical or is_response or is_stray or mark in _WRITTEN_FOR_MISSING:
            raise ValueError(
                f"{name!r} holds {mark!r} in {counts[mark]} of {n_rows} rows, which looks like a mark for a missing "
                f"value but would be a level; read the file with na_values=[{mark!r}], "
                "or use astype('category') to keep it"
            )


def _refuse_twins(name: str, counts: dict[str, int]) -> None:
    folded = {level: _bare(level).casefold() for level in counts}
    spellings = Counter(folded.values())
    is_caseless = spellings.keys() <= _CASELESS
    if is_caseless and (truths := _as_truths(folded)):
        folded = truths
    seen: dict[str, str] = {}
    for level, key in folded.items():
        if (twin := seen.setdefault(key, level)) == level:
            continue
        # Case alone can tell honest levels apart, so it takes a rare spelling, or two spellings of every word.
        is_lopsided = 3 * min(counts[level], counts[twin]) <= max(counts[level], counts[twin])
        is_slip = len(key) > 2 and not _GENOTYPE.fullmatch(key) and (is_lopsided or min(spellings.values()) > 1)
        if is_caseless or is_slip:
            cure = "give them one spelling"
        elif not (alike := [other for other in counts if other != level and _bare(other) == _bare(level)]):
            continue
        else:
            twin, cure = alike[0], "merge them with .str.strip().str.normalize('NFKC')"
        raise ValueError(
            f"{name!r} holds {twin!a} and {level!a}, which look alike but would be two levels; "
            f"{cure}, or use astype('category') to keep them apart"
        )


def _as_truths(folded: dict[str, str]) -> dict[str, str]:
    """T, true, yes and 1 are one value, in a column that has only such words and spells one of them out."""
    words = {level: _SPELT_OUT.get(key, key) for level, key in folded.items()}
    if set(words.values()) <= _TRUTHS.keys() and max(map(len, folded.values())) > 1:
        return {level: str(_TRUTHS[word]) for level, word in words.items()}
    return {}
