"""Penalties that the user supplies: on parametric terms (`paraPen`), and fixed ones (`H` and `min_sp`)."""

from collections.abc import Mapping

import numpy as np

from rflex.additive.setup.bases.algebra import EPSILON, numerical_rank
from rflex.additive.setup.given_numbers import as_numbers, read_penalty
from rflex.additive.setup.links import ParametricPenalties, Penalty
from rflex.additive.smooths.columns import parametric_spans
from rflex.arguments import as_count, suggestion
from rflex.design.matrix import Coding
from rflex.hints import Data, Numbers, Options


def parametric_penalties(para_pen: Options | None, coding: Coding) -> list[ParametricPenalties]:
    """In the order of the terms."""
    if para_pen is None:
        return []
    if not isinstance(para_pen, Mapping):
        raise TypeError("paraPen must be a dict from a term's label to its penalties, as in {'Z': [matrix]}")
    for label in para_pen:
        if label not in coding.labels:
            raise ValueError(
                f"paraPen names {label!r}, which is no parametric term{suggestion(str(label), coding.labels)}"
            )
    spans = zip(coding.labels, parametric_spans(coding))
    return [_of_term(label, columns, para_pen[label]) for label, columns in spans if label in para_pen]


def _of_term(label: str, columns: slice, given: object) -> ParametricPenalties:
    entries = dict(given if isinstance(given, Mapping) else enumerate(given if isinstance(given, list) else [given]))
    sp, ranks, links = (entries.pop(key, None) for key in ("sp", "rank", "L"))
    owner = f"paraPen[{label!r}]"
    matrices = [read_penalty(S, columns.stop - columns.start, f"each penalty of {owner}") for S in entries.values()]
    if not matrices or not all(S.any() for S in matrices):
        raise ValueError(f"{owner} needs one or more penalty matrices that are not zero")
    ranks = (
        [numerical_rank(S, 10 * EPSILON) for S in matrices]
        if ranks is None
        else list(as_numbers(ranks, f"rank of {owner}").ravel())
    )
    if len(ranks) != len(matrices):
        raise ValueError(f"{owner} needs a rank for each of its {len(matrices)} penalties")
    penalties = [
        Penalty(S, columns, as_count(rank, f"the rank of {owner}", minimum=1, maximum=len(S)), 1.0, name, None)
        for S, rank, name in zip(matrices, ranks, _numbered(label, len(matrices)))
    ]
    links = np.eye(len(matrices)) if links is None else np.atleast_2d(as_numbers(links, f"L of {owner}").T).T
    owners, count = links.argmax(axis=1), links.shape[1]
    if len(links) != len(matrices) or not links.any(axis=0).all():
        raise ValueError(f"L of {owner} needs a row for each penalty, and no column of zeros")
    if not np.array_equal(links, np.eye(count)[owners]):
        raise NotImplementedError(f"L of {owner} may only share smoothing parameters: a single 1 in each row")
    values = np.full(count, -1.0) if sp is None else as_numbers(sp, f"sp of {owner}").ravel()
    if len(values) != count:
        raise ValueError(f"{owner} needs {count} smoothing parameters in sp; got {len(values)}")
    return ParametricPenalties(penalties, owners.tolist(), _numbered(label, count), values)


def _numbered(label: str, count: int) -> list[str]:
    return [label] if count == 1 else [f"{label}{number + 1}" for number in range(count)]


def fixed_penalties(penalties: list[Penalty], min_sp: Numbers | None, H: Data | None, width: int) -> list[Penalty]:
    """Those that no smoothing parameter multiplies. `H` is cut into the blocks along its diagonal."""
    fixed = []
    if min_sp is not None:
        floors = as_numbers(min_sp, "min_sp").ravel()
        if len(floors) != len(penalties):
            raise ValueError(f"min_sp needs a number for each of the {len(penalties)} penalties; got {len(floors)}")
        if (floors < 0).any():
            raise ValueError(f"min_sp must not be negative; got {floors.min():g}")
        fixed = [penalty._replace(matrix=floor * penalty.matrix) for penalty, floor in zip(penalties, floors) if floor]
    if H is not None:
        whole, places = read_penalty(H, width, "H"), np.arange(width)
        reach = np.maximum.accumulate(np.maximum(((whole != 0) * places).max(axis=1), places))
        ends = (np.flatnonzero(reach == places) + 1).tolist()
        for span in map(slice, [0, *ends], ends):
            if (block := whole[span, span].copy()).any():
                fixed.append(Penalty(block, span, numerical_rank(block, EPSILON**0.66), 1.0, "H", None))
    return fixed
