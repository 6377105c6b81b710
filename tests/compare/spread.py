"""Whether rflex's result lies as near to R's as R's own results, on equivalent data, lie to each other."""

import re

import numpy as np

from tests.parity.checker import last_place
from tests.parity.rvalues import Mismatch, decode, paired_columns

# Not the digit in a name such as x1.
NUMBER = re.compile(r"(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?")
# rflex's result may be the very one that lies furthest, so the limit must not be a tie.
MARGIN = 1.01


def is_within_spread(result, step, others):
    """`step` is R's recording, and `others` the same step on equivalent data. Each column or number stands alone."""
    if step["kind"] == "value":
        return _value_is_within(result, step, others)
    texts = [other["text"] for other in (step, *others) if len(other["text"]) == len(result)]
    return bool(texts) and all(_line_is_within(ours, theirs) for ours, *theirs in zip(result, *texts))


def _columns(step, result):
    try:
        return list(paired_columns(step["value"], result))
    except Mismatch:
        return None


def _value_is_within(result, step, others):
    if (columns := _columns(step, result)) is None:
        return False
    moved = [found for other in others if (found := _columns(step, decode(other["value"]))) is not None]
    for j, (_, ours, theirs, scale) in enumerate(columns):
        spread = np.ptp([theirs, *(other[j][1] for other in moved)], axis=0).max()
        if np.abs(ours - theirs).max() > max(MARGIN * spread, step["tolerance"] * scale):
            return False
    return True


def _line_is_within(ours, theirs):
    def words(line):
        return NUMBER.sub("#", line).replace(" ", "")

    if words(ours) not in map(words, theirs):
        return False
    numbers = NUMBER.findall(ours)
    rows = [row for row in map(NUMBER.findall, theirs) if len(row) == len(numbers)]
    for number, *printed in zip(numbers, *rows):
        values = [float(text) for text in printed]
        # As for a close case, but a count must be exact.
        rounding = 0 if printed[0].lstrip("-").isdigit() else 2.01 * last_place(printed[0])
        if abs(float(number) - values[0]) > max(MARGIN * np.ptp(values), rounding):
            return False
    return True
