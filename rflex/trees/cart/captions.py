"""The conditions and captions of `prp` and `rpart_rules`."""

import math
from dataclasses import dataclass

import numpy as np

from rflex.formatting.numbers import format_c
from rflex.trees.cart.branches import level_lists
from rflex.trees.cart.state import RpartState


@dataclass
class Condition:
    """A primary split. `levels` holds those that go left and right; a 0/1 predictor has the levels 0 and 1."""

    predictor: int
    cut: float = math.nan
    below_goes_left: bool = True
    levels: tuple[list[str], list[str]] | None = None


def shown_conditions(fit: RpartState, roundint: bool, faclen: int) -> dict[int, Condition]:
    """The condition of each inner node, by position."""
    primaries, levels, found = fit.tree.primaries(), level_lists(fit, faclen), {}
    is_whole, is_binary = {}, {}
    for j in set(primaries["predictor"].tolist()):
        is_whole[j], is_binary[j] = fit.whole_and_binary(j) if roundint else (False, False)
        is_binary[j] |= fit.predictors.kinds[j] == "logical"
    for position, (_, cut, _, j, _, direction, _) in zip(
        np.flatnonzero(fit.tree.is_inner).tolist(), primaries.tolist()
    ):
        if position in levels:
            found[position] = Condition(j, levels=levels[position])
        elif is_binary[j]:
            found[position] = Condition(j, levels=(["0"], ["1"]) if direction < 0 else (["1"], ["0"]))
        else:
            # The nudge makes halves round up.
            shown = math.ceil(cut) if is_whole[j] else cut * (1 + math.copysign(1e-10, cut))
            found[position] = Condition(j, shown, direction < 0)
    return found


def node_captions(fit: RpartState, extra: int, digits: int, varlen: int) -> list[str]:
    """The text of each node's box."""
    method, weights, kind = fit.method, fit.tree.nodes["weight"], extra % 100
    if extra // 100 > 1 or kind > method.last_extra:
        raise ValueError(f"extra={extra} does not apply to a tree of method {method.name!r}")
    captions = ["\n".join(lines) for lines in method.captions(fit.tree, kind, digits, varlen)]
    if extra < 100:
        return captions
    percents = (format_c(100 * share, max(0, abs(digits) - 2), "f") for share in (weights / weights[0]).tolist())
    return [f"{caption}{method.share_separator(kind)}{percent}%" for caption, percent in zip(captions, percents)]
