"""The words and numbers of `prp` and `rpart_rules`, which round more than the printed tree does."""

import math
from dataclasses import dataclass

import numpy as np

from rflex.formatting.numbers import format_c, number_text
from rflex.formatting.rounding import signif
from rflex.trees.cart.abbreviation import shorten
from rflex.trees.cart.branches import level_lists
from rflex.trees.cart.model import Rpart
from rflex.trees.cart.report import class_names

CLASSES_ON_A_LINE = 4


@dataclass
class Condition:
    """A primary split. `levels` holds those that go left and right; a 0/1 predictor has the levels 0 and 1."""

    predictor: int
    cut: float = math.nan
    below_goes_left: bool = True
    levels: tuple[list[str], list[str]] | None = None


def shown_conditions(fit: Rpart, roundint: bool, faclen: int) -> dict[int, Condition]:
    """The condition of each inner node, by position."""
    primaries, levels, found = fit.tree.primaries(), level_lists(fit, faclen), {}
    is_whole, is_binary = {}, {}
    for j in set(primaries["predictor"].tolist()):
        values = fit.predictor_values[j][~np.isnan(fit.predictor_values[j])]
        is_whole[j] = roundint and (values == np.floor(values)).all()
        is_binary[j] = fit.predictors.kinds[j] == "logical" or (is_whole[j] and (values.min(), values.max()) == (0, 1))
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


def brief(number: float, digits: int) -> str:
    """Very large and small numbers take an exponent that is a multiple of 3, unless `digits` is negative."""
    if digits < 0 or number == 0 or not math.isfinite(number) or 0.001 <= abs(number) <= 9999:
        return number_text(float(number), abs(digits))
    exponent = 3 * math.floor(math.log10(abs(number)) / 3)
    return f"{number_text(number / 10.0**exponent, digits)}e{exponent:+d}"


def decimals(chance: float, places: int) -> str:
    """Rounding first removes the noise that the priors leave in a share such as 3/8."""
    return format_c(signif(chance, 10), places, "f")


def node_captions(fit: Rpart, extra: int, digits: int, varlen: int) -> list[list[str]]:
    """The lines of each node's box."""
    nodes, places, kind = fit.tree.nodes, abs(digits), extra % 100
    if extra // 100 > 1 or kind > {"anova": 1, "class": 11}.get(fit.method, 2):
        raise ValueError(f"extra={extra} does not apply to a tree of method {fit.method!r}")
    if fit.method == "class":
        names = class_names(fit, shorten(fit.ylevels or [], varlen))
        captions = [_class_lines(fit, position, name, kind, digits) for position, name in enumerate(names)]
    else:
        captions = [[brief(value, digits)] for value in nodes["value"].tolist()]
        for lines, size, tally in zip(captions, nodes["size"].tolist(), fit.tree.tallies.tolist()):
            if kind == 1:
                lines.append(
                    f"{brief(tally[0], digits)} / {brief(size, digits)}" if tally else f"n={brief(size, digits)}"
                )
            elif kind == 2:
                lines.append(brief(tally[0], digits))
    for lines, share in zip(captions, (nodes["weight"] / nodes["weight"][0]).tolist()) if extra >= 100 else ():
        percent = f"{format_c(100 * share, max(0, places - 2), 'f')}%"
        lines[-1:] = [f"{lines[-1]}  {percent}"] if extra == 101 and fit.method == "anova" else [lines[-1], percent]
    return captions


def _in_lines(cells: list[str]) -> str:
    """Many classes take lines of equal length, so that their boxes stay narrow."""
    length = math.ceil(len(cells) / math.ceil(len(cells) / CLASSES_ON_A_LINE))
    return "\n".join("  ".join(cells[start : start + length]) for start in range(0, len(cells), length))


def _class_lines(fit: Rpart, position: int, name: str, kind: int, digits: int) -> list[str]:
    counts, chances = fit.tree.tallies[position, :-1].tolist(), fit.probabilities[position]
    fitted, total, places = int(fit.tree.nodes["value"][position]) - 1, sum(counts), abs(digits)
    if kind >= 9:
        chances = chances * fit.node_values[position, -1]
    if kind == 0:
        return [name]
    if kind == 1:
        detail = _in_lines([brief(count, digits) for count in counts])
    elif kind <= 3:
        detail = f"{brief(counts[fitted] if kind == 2 else total - counts[fitted], -places)} / {brief(total, -places)}"
    elif kind in (4, 5, 9):
        detail = _in_lines([decimals(chance, places).removeprefix("0") for chance in chances.tolist()])
    else:
        detail = decimals(chances[fitted if kind == 8 else 1], places)
    return [detail] if kind in (5, 7, 11) else [name, detail]
