"""The names of terms, and the order in which summaries list them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

DECOMPOSITIONS = ("anova", "none")


class Factor(NamedTuple):
    predictor: int
    direction: int  # 1 for h(x-t), -1 for h(t-x), 2 for x itself
    knot: float
    is_plain: bool  # named as the column itself
    extra_digits: int = 0  # those that a knot far from zero shares with all its predictor's values


class Spelling(NamedTuple):
    """What the names of terms need to know of each predictor's values."""

    extra_digits: list[int]
    is_small_count: list[bool]  # whole numbers from 0, so that a hinge at 0 is the column itself

    @classmethod
    def of(cls, dirs: np.ndarray, cuts: np.ndarray, x: np.ndarray) -> "Spelling":
        """Only the predictors for which it matters to these terms are read."""
        is_used, bends_at_zero = (dirs != 0).any(axis=0).tolist(), ((dirs == 1) & (cuts == 0)).any(axis=0).tolist()
        return cls(
            [_extra_digits(x[j]) if matters else 0 for j, matters in enumerate(is_used)],
            [matters and _is_small_count(x[j]) for j, matters in enumerate(bends_at_zero)],
        )


def term_factors(dirs: np.ndarray, cuts: np.ndarray, spelling: Spelling) -> list[list[Factor]]:
    """Each term's factors in column order."""
    terms: list[list[Factor]] = [[] for _ in range(len(dirs))]
    places = np.nonzero(dirs)
    for row, predictor, direction, knot in zip(*(part.tolist() for part in (*places, dirs[places], cuts[places]))):
        is_plain = direction == 2 or (direction == 1 and knot == 0 and spelling.is_small_count[predictor])
        terms[row].append(Factor(predictor, direction, knot + 0.0, is_plain, spelling.extra_digits[predictor]))
    return terms


def _is_small_count(column: np.ndarray) -> bool:
    return bool(column.min() == 0 and column.max() < 100 and not (column % 1).any())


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


def term_order(term_dirs: np.ndarray, term_cuts: np.ndarray, decomp: str) -> list[int]:
    """Positions among these terms: as they are, or by degree, linear factors, predictors and first knot."""
    if decomp == "none":
        return list(range(len(term_dirs)))
    keys = []
    for dirs, cuts in zip(term_dirs.tolist(), term_cuts.tolist()):
        used = [predictor for predictor, direction in enumerate(dirs) if direction]
        first = used[0] if used else 0
        keys.append((len(used), -dirs.count(2), used[:3], cuts[first], dirs[first]))
    return sorted(range(len(keys)), key=keys.__getitem__)
