"""The model's penalties, and how their smoothing parameters are shared through `id` or fixed through `sp`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from rflex.additive.setup.bases.algebra import EPSILON, numerical_rank
from rflex.additive.setup.finishing import Term
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.hints import Numbers

GivenSp: TypeAlias = Numbers | Mapping[str, float] | None

_TINY_SP = 1e-8


class Penalty(NamedTuple):
    """One penalty, on the coefficients at `columns`. `scale` is R's S.scale, and `smooth` any place in fit.smooth."""

    matrix: np.ndarray
    columns: slice
    rank: int
    scale: float
    name: str
    smooth: int | None

    @property
    def norm(self) -> float:
        return float(np.linalg.norm(self.matrix if isinstance(self.matrix, np.ndarray) else self.matrix.diagonal()))


class ParametricPenalties(NamedTuple):
    """Those of one parametric term, each with its place among the term's parameters, which have `names` and `sp`."""

    penalties: list[Penalty]
    owners: list[int]
    names: list[str]
    sp: np.ndarray


class Links(NamedTuple):
    """The penalties' log smoothing parameters are `matrix @ free + log_offset`; None stands for the identity."""

    matrix: np.ndarray | None
    log_offset: np.ndarray
    names: list[str]
    full_names: list[str] | None
    n_given: int = 0  # the entries of a given sp that these penalties have used up


def list_penalties(terms: list[Term], parametric: Sequence[ParametricPenalties] = ()) -> list[Penalty]:
    penalties = [penalty for term in parametric for penalty in term.penalties]
    owned = [(term, smooth) for term in terms for smooth in term.smooths]
    for position, (term, smooth) in enumerate(owned):
        endings = term.penalty_names if len(smooth.S) > 1 else [""]
        for matrix, rank, scale, ending in zip(smooth.S, smooth.rank, smooth.S_scale, endings):
            penalties.append(Penalty(matrix, smooth.columns, rank, scale, smooth.label + ending, position))
    return penalties


def link_penalties(
    terms: list[Term],
    penalties: list[Penalty],
    sp: GivenSp,
    matrix: ModelMatrix,
    parametric: Sequence[ParametricPenalties] = (),
) -> Links:
    full_names = [penalty.name for penalty in penalties]
    if sp is None and not parametric and all(term.spec.id is None and term.spec.sp is None for term in terms):
        return Links(None, np.zeros(len(penalties)), full_names, None)
    owners, names, own_values = _parameters(terms, full_names, parametric)
    values = given_values(sp, names)
    values[list(own_values)] = list(own_values.values())
    is_free = values < 0
    if is_free.all() and len(names) == len(penalties):
        return Links(None, np.zeros(len(penalties)), full_names, None, len(names))
    if len(zeros := np.flatnonzero(values == 0)):
        squares = matrix.gram().diagonal()
        # As in R, the j-th zero is sized by the j-th penalty, wherever it stands.
        for position, penalty in zip(zeros, penalties):
            values[position] = 0.1 * EPSILON * squares[penalty.columns].sum() / penalty.norm
    log_offset = np.log(np.where(is_free, 1.0, values))[owners]
    free_names = [name for name, free in zip(names, is_free) if free]
    return Links(np.eye(len(names))[owners][:, is_free], log_offset, free_names, full_names, len(names))


def _parameters(
    terms: list[Term], full_names: list[str], parametric: Sequence[ParametricPenalties]
) -> tuple[list[int], list[str], dict[int, float]]:
    """Each penalty's parameter, the parameters' names, and the values that terms give them."""
    owners: list[int] = []
    names: list[str] = []
    values: dict[int, float] = {}
    shared: dict[str, range] = {}
    for given in parametric:
        owners += [len(names) + owner for owner in given.owners]
        values.update((len(names) + place, value) for place, value in enumerate(given.sp) if value >= 0)
        names += given.names
    for term in terms:
        spec = term.spec
        for smooth in term.smooths:
            count = len(smooth.S)
            if spec.id is not None and spec.id in shared:
                if count > len(shared[spec.id]):
                    raise ValueError(f"{smooth.label} has more smoothing parameters than the first term with its id")
                owners += shared[spec.id][:count]
                continue
            own = range(len(names), len(names) + count)
            names += full_names[len(owners) : len(owners) + count]
            owners += own
            if spec.id is not None:
                shared[spec.id] = own
            if spec.sp is not None and count:
                if len(spec.sp) != count:
                    raise ValueError(f"{smooth.label} needs {count} smoothing parameters in sp; got {len(spec.sp)}")
                values.update(zip(own, spec.sp))
    return owners, names, values


def given_values(sp: GivenSp, names: list[str]) -> np.ndarray:
    """By label if they have just these names. Any others, such as another model's, go by position."""
    count = len(names)
    if sp is None:
        return np.full(count, -1.0)
    if isinstance(sp, Mapping | pd.Series) and len(sp) == count == len(set(names).intersection(sp.keys())):
        sp = [sp[name] for name in names]
    try:
        values = np.array(list(sp.values()) if isinstance(sp, Mapping) else sp, dtype=np.float64).ravel()
    except (TypeError, ValueError):
        raise TypeError(f"sp must be numbers, one for each smoothing parameter; got {sp!r}") from None
    if np.isinf(values).any():
        raise ValueError("sp must be finite; a large value such as 1e10 makes a term straight")
    if len(values) < count or np.isnan(values[:count]).any():
        raise ValueError(
            f"sp needs a number for each of the {count} smoothing parameters, with -1 for any that is to be estimated; "
            f"got {values.tolist()}"
        )
    return values[:count]


def without_void_penalties(
    terms: list[Term], penalties: list[Penalty], links: Links, matrix: ModelMatrix
) -> Links | None:
    """Penalties fixed at 0, or below rounding, cannot hold up columns that are nearly dependent.

    Such smooths lose their penalties, in place, and are then identified as those with fx=TRUE are. The result links
    the penalties that are left, and is None if none is lost.
    """
    if links.matrix is None or not (is_void := _void(penalties, links.matrix, links.log_offset, matrix)).any():
        return None
    places = [(term.smooths, i) for term in terms for i in range(len(term.smooths))]
    for smooths, i in (
        places[penalty.smooth] for penalty in compress(penalties, is_void) if penalty.smooth is not None
    ):
        smooths[i] = replace(smooths[i], S=[], S_scale=[], rank=[], null_space_dim=smooths[i].df)
    left = [penalty.name for penalty in compress(penalties, ~is_void)]
    return Links(links.matrix[~is_void], links.log_offset[~is_void], links.names, left, links.n_given)


def _void(penalties: list[Penalty], owners: np.ndarray, log_offset: np.ndarray, matrix: ModelMatrix) -> np.ndarray:
    # Scaled penalties are about as large as one row's cross-product, so most fits need no pass over the rows.
    is_tiny = ~owners.any(axis=1) & (log_offset < np.log(_TINY_SP * matrix.n_rows))
    is_tiny &= np.array([penalty.smooth is not None for penalty in penalties], bool)
    if not is_tiny.any():
        return is_tiny
    gram = matrix.gram()
    is_held = np.zeros(len(gram), bool)
    for penalty, tiny, strength in zip(penalties, is_tiny, np.exp(log_offset)):
        rounding = 100 * EPSILON * gram.diagonal()[penalty.columns].sum()
        is_held[penalty.columns] |= not tiny or strength * penalty.norm > rounding
    is_void = ~is_held[[penalty.columns.start for penalty in penalties]]
    if not is_void.any():
        return is_void
    block = np.asarray(gram[np.ix_(~is_held, ~is_held)])
    lengths = np.sqrt(np.maximum(block.diagonal(), 1e-300))
    return is_void & (numerical_rank(block / lengths / lengths[:, None], EPSILON**0.75) < len(block))
