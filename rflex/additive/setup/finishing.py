"""From a raw basis to the smooths of a model: scaled penalties, the constraint, `by` and `select`."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import null_space

from rflex.additive.setup.bases.algebra import (
    EPSILON,
    congruent,
    constraint_basis,
    penalty_scale,
    remap,
    rows_of,
    summarise,
)
from rflex.additive.smooths.basis import Basis, Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.smooth import Smooth
from rflex.additive.smooths.spec import SmoothSpec
from rflex.arguments import as_number
from rflex.columns.column import Column, level_label
from rflex.design.terms import Variable
from rflex.language.expression import Expr


class Settings(NamedTuple):
    scales_penalties: bool
    select: bool
    sweeps: bool  # bam centres a smooth by dropping one column and subtracting the means of the rest
    fits_centred: bool  # bam fits t2 in the basis that it reports, so its search starts elsewhere than gam's
    absorbs: bool = True  # if not, the constraint is only reported, as the component C


class Term(NamedTuple):
    """A finished term: its smooths, its rows before `by` where they are at hand, and its penalties' name endings.

    Later steps of the set-up replace the entries of `smooths`.
    """

    spec: SmoothSpec
    smooths: list[Smooth]
    rows: np.ndarray | None
    penalty_names: list[str]
    can_nest: bool
    reported_basis: Basis | None


def finish_term(
    spec: SmoothSpec,
    number: int,
    made: Construction,
    built_on: Covariates,
    columns: Mapping[Expr, Column],
    settings: Settings,
) -> Term:
    """`made` was constructed on `built_on`, and is changed in place. `columns` holds the term's own variables."""
    spec = spec if made.label is None else spec._replace(label=made.label)
    by = None if spec.by is None else columns[spec.by]
    own = [columns[expr] for expr in spec.covariates]
    means, norm = summarise(made, built_on)
    if norm == 0:
        raise ValueError(f"{spec.label} is zero in every row")
    if spec.pc is not None and made.restriction is not None:
        raise ValueError(f"{spec.label}: bs={spec.bs!r} has constraints of its own, so it takes no pc")
    if spec.fx:
        made.penalties, made.ranks = [], []
    scales = [
        (made.penalty_scale or penalty_scale(S, norm)) if settings.scales_penalties else 1.0 for S in made.penalties
    ]
    made.penalties = [penalty / scale for penalty, scale in zip(made.penalties, scales)]

    reported, is_centred = None, spec.pc is not None or (made.centred and not _by_varies(by))
    if not settings.absorbs:
        made.components = made.components | {"C": _constraint(spec, made, own, means if is_centred else None)}
        made.restriction, is_centred = None, False
    elif made.restriction is not None:
        remap(made, made.restriction)
    elif spec.pc is not None:
        remap(made, constraint_basis(made.basis.evaluate(_point(spec, own))[0]))
    elif is_centred and made.fitting_constraint is not None and not settings.fits_centred:
        reported = made.basis.mapped(constraint_basis(means))
        remap(made, constraint_basis(made.fitting_constraint))
    elif is_centred and settings.sweeps and made.fitting_constraint is None:
        kept = np.delete(np.arange(len(means)), rows_of(made, built_on).var(axis=0).argmin())
        remap(made, np.eye(len(means))[:, kept], means[kept])
    elif is_centred:
        remap(made, constraint_basis(means))
    null_dim = max(made.null_dim - is_centred, 0)

    n_own = len(made.penalties)
    is_all_penalised = made.has_random_curves or (made.is_random and made.basis.size in made.ranks)
    if settings.select and made.penalties and not is_all_penalised:
        values, vectors = np.linalg.eigh(sum(made.penalties[1:], made.penalties[0]))
        null = vectors[:, values < EPSILON**0.66 * values[-1]]
        if null.size:
            made.penalties.append(congruent(np.eye(null.shape[1]), null.T))
            made.ranks = [*made.ranks, null.shape[1]]  # terms with one id share the list
            scales.append(1.0)
            null_dim = 0
    if len(scales) == 1 or made.penalty_names is None:
        endings = [str(position + 1) if len(scales) > 1 else "" for position in range(len(scales))]
    else:
        endings = made.penalty_names[:n_own] + [""] * (len(scales) - n_own)

    smooths = [
        Smooth(
            label,
            spec.term,
            spec.bs,
            spec.covariates,
            number,
            made.basis,
            S=made.penalties,
            S_scale=scales,
            rank=made.ranks,
            null_space_dim=null_dim,
            is_centred=is_centred or made.restriction is not None,
            is_random=made.is_random,
            is_split=made.is_split,
            has_random_curves=made.has_random_curves,
            id=spec.id,
            by_variable=spec.by,
            by_level=level,
            by_code=code,
            components=made.components,
        )
        for label, level, code in _levels(spec, by)
    ]
    is_own = all(mine is used for mine, used in zip(own, built_on))
    return Term(spec, smooths, made.rows if is_own else None, endings, made.can_nest, reported)


def _constraint(spec: SmoothSpec, made: Construction, own: Covariates, means: np.ndarray | None) -> np.ndarray:
    """The rows C of C beta = 0. `means` is None for a term that is not centred."""
    if made.restriction is not None:
        return null_space(made.restriction.T).T
    if spec.pc is not None:
        return made.basis.evaluate(_point(spec, own))
    if means is None:
        return np.empty((0, made.basis.size))
    return (means if made.fitting_constraint is None else made.fitting_constraint * len(own[0]))[None]


def place_smooths(terms: list[Term], n_parametric: int, n_parametric_penalties: int = 0) -> list[Smooth]:
    """Tell each smooth where its coefficients and its penalties begin, and list them all."""
    first_para, first_sp = n_parametric + 1, n_parametric_penalties + 1
    for term in terms:
        for i, smooth in enumerate(term.smooths):
            term.smooths[i] = smooth.placed(first_para, first_sp)
            first_para, first_sp = first_para + smooth.df, first_sp + len(smooth.S)
    return [smooth for term in terms for smooth in term.smooths]


def _by_varies(by: Column | None) -> bool:
    if by is None or by.type.kind != "numeric":
        return False
    totals = by.values if by.values.ndim == 1 else by.values.sum(axis=1)
    # Weights that add up to 0 cancel the constant, so centring would remove some other function.
    if by.values.ndim > 1 and np.abs(totals).max() <= 1000 * EPSILON * np.abs(by.values).max():
        return True
    return bool(len(totals) > 1 and totals.std(ddof=1) > 1000 * EPSILON * totals.mean())


def _levels(spec: SmoothSpec, by: Column | None) -> Sequence[tuple[str, str | None, int | None]]:
    if by is None or spec.by is None:
        return [(spec.label, None, None)]
    label = f"{spec.label}:{Variable.of(spec.by).label}"
    if by.type.kind == "numeric":
        return [(label, None, None)]
    levels = [(label + level, level, code) for code, level in enumerate(by.levels)]
    return levels[1:] if by.type.ordered and len(levels) > 1 else levels


def _point(spec: SmoothSpec, covariates: Covariates) -> list[Column]:
    point = []
    for value, name, column in zip(spec.pc or (), spec.term, covariates):
        if column.type.kind == "numeric":
            point.append(Column(np.array([as_number(value, f"{spec.label}: pc")])))
        elif (label := level_label(value)) in column.levels:
            point.append(Column(np.array([column.levels.index(label)], column.values.dtype), column.type))
        else:
            raise ValueError(f"{spec.label}: pc gives {label!r}, which is not a level of {name!r}")
    return point
