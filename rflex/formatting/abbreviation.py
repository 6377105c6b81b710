"""R's `abbreviate`."""

from collections import Counter
from collections.abc import Callable, Sequence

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
    """Names that collide are redone one character longer."""
    short = {name: _shortened(name, minlength) for name in names}
    for length in range(minlength + 1, max(map(len, names), default=0) + 1):
        counts = Counter(short.values())
        short |= {name: _shortened(name, length) for name, text in short.items() if counts[text] > 1}
    return [short[name] for name in names]
