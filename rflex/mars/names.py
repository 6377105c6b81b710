"""The names of terms, and the order in which summaries list them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rflex.mars.pruning import Mars

DECOMPOSITIONS = ("anova", "none")


class Factor(NamedTuple):
    predictor: int
    direction: int  # 1 for h(x-t), -1 for h(t-x), 2 for x itself
    knot: float
    is_plain: bool  # named as the column itself
    extra_digits: int = 0  # those that a knot far from zero shares with all its predictor's values


def term_factors(mars: Mars, x: np.ndarray) -> list[list[Factor]]:
    """Each term's factors in column order. A hinge at 0 on small counts that start at 0 is the column itself."""
    terms: list[list[Factor]] = [[] for _ in mars.dirs]
    places = np.nonzero(mars.dirs)
    rows, predictors = places[0].tolist(), places[1].tolist()
    extra_digits = {predictor: _extra_digits(x[predictor]) for predictor in set(predictors)}
    for row, predictor, direction, knot in zip(
        rows, predictors, mars.dirs[places].tolist(), mars.cuts[places].tolist()
    ):
        is_plain, column = direction == 2, x[predictor]
        if direction == 1 and knot == 0:
            is_plain = bool(column.min() == 0 and column.max() < 100 and not (column % 1).any())
        terms[row].append(Factor(predictor, direction, knot + 0.0, is_plain, extra_digits[predictor]))
    return terms


def _extra_digits(column: np.ndarray) -> int:
    low, high = float(column.min()), float(column.max())
    return max(0, len(str(int(abs(low) / (high - low)))) - 3) if high > low else 0


def factor_name(factor: Factor, names: Sequence[str]) -> str:
    name = names[factor.predictor]
    if factor.is_plain:
        return name
    knot = f"{factor.knot:.{6 + factor.extra_digits}g}"
    return f"h({name}-{knot})" if factor.direction == 1 else f"h({knot}-{name})"


def term_name(factors: Sequence[Factor], names: Sequence[str]) -> str:
    return "*".join([factor_name(factor, names) for factor in factors]) or "(Intercept)"


def spaced(name: str) -> str:
    """A term's name as tables show it."""
    return name.replace("*", " * ").replace("--", "- -").replace("`", "")


def term_order(mars: Mars, decomp: str) -> list[int]:
    """Positions among the selected terms: as selected, or by degree, linear factors, predictors and first knot."""
    if decomp == "none":
        return list(range(len(mars.selected)))
    keys = []
    for dirs, cuts in zip(mars.dirs[mars.selected].tolist(), mars.cuts[mars.selected].tolist()):
        used = [predictor for predictor, direction in enumerate(dirs) if direction]
        first = used[0] if used else 0
        keys.append((len(used), -dirs.count(2), used[:3], cuts[first], dirs[first]))
    return sorted(range(len(keys)), key=keys.__getitem__)
