"""From a raw basis to the smooths of a model: scaled penalties, the constraint, `by` and `select`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rflex.additive.smooths.algebra import (
    EPSILON,
    congruent,
    constraint_basis,
    penalty_scale,
    remap,
    rows_of,
    summarise,
)
from rflex.additive.smooths.basis import Basis, Construction, Covariates
from rflex.additive.smooths.spec import SmoothSpec
from rflex.arguments import as_number, suggestion
from rflex.columns.column import Column, level_label
from rflex.design.terms import Variable
from rflex.language.expression import Expr
from rflex.numerics.threads import row_blocks


@dataclass(eq=False, repr=False)
class Smooth:
    """One entry of `fit.smooth`. Positions named as in R count from 1; `columns` is the slice of its coefficients.

    A term with a factor `by` has one for each level, all with the same `term_number` and `basis`.
    """

    label: str
    term: tuple[str, ...]
    bs: str
    covariates: tuple[Expr, ...]
    term_number: int
    basis: Basis
    S: list[np.ndarray]
    S_scale: list[float]
    rank: list[int]
    null_space_dim: int
    is_centred: bool
    is_random: bool
    id: str | None = None
    by_variable: Expr | None = None
    by_level: str | None = None
    by_code: int | None = None
    kept: np.ndarray | None = None  # the columns of the basis that side conditions have left
    first_para: int = 1
    first_sp: int = 1
    components: dict[str, Any] = field(default_factory=dict)

    @property
    def dim(self) -> int:
        return len(self.term)

    @property
    def by(self) -> str:
        return "NA" if self.by_variable is None else Variable.of(self.by_variable).name

    @property
    def df(self) -> int:
        return self.basis.size if self.kept is None else len(self.kept)

    @property
    def fixed(self) -> bool:
        return not self.S

    @property
    def last_para(self) -> int:
        return self.first_para + self.df - 1

    @property
    def last_sp(self) -> int:
        return self.first_sp + len(self.S) - 1

    @property
    def columns(self) -> slice:
        return slice(self.first_para - 1, self.first_para - 1 + self.df)

    def own_columns(self, matrix: np.ndarray) -> np.ndarray:
        """Of a matrix with a column for each function of the basis, those that this smooth keeps."""
        return matrix if self.kept is None else matrix[:, self.kept]

    def basis_coefficients(self, coefficients: np.ndarray) -> np.ndarray:
        """This smooth's part of the model's coefficients, with zeros for the columns that it has lost."""
        if self.kept is None:
            return coefficients[self.columns]
        whole = np.zeros(self.basis.size)
        whole[self.kept] = coefficients[self.columns]
        return whole

    def __getattr__(self, name: str) -> Any:
        components = vars(self).get("components", {})
        if name not in components:
            raise AttributeError(f"a smooth has no component {name!r}{suggestion(name, [*components, *vars(self)])}")
        return components[name]

    def __getitem__(self, name: str) -> Any:
        try:
            return getattr(self, name.replace(".", "_"))
        except AttributeError as error:
            raise KeyError(str(error)) from None

    def __repr__(self) -> str:
        return f"<smooth {self.label}: bs={self.bs!r}, {self.df} coefficients>"


@dataclass(eq=False)
class Summed(Basis):
    """R's summation convention: the covariates and the last one, `by`, are matrices, and each row sums over columns."""

    inner: Basis

    def __post_init__(self) -> None:
        self.size = self.inner.size

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        *points, by = covariates
        total = np.empty((len(by), self.size))
        for rows in row_blocks(len(by), 2**13 // by.values.shape[1] + 1):
            weights = by.values[rows]
            values = self.inner.evaluate([Column(column.values[rows].ravel()) for column in points])
            total[rows] = np.einsum("ij,ijk->ik", weights, values.reshape(*weights.shape, self.size))
        return total


def summed_covariates(covariates: Covariates, by: Column | None) -> list[Column]:
    return [*covariates, Column(np.broadcast_to(1.0, covariates[0].values.shape)) if by is None else by]


class Settings(NamedTuple):
    scales_penalties: bool
    select: bool
    sweeps: bool  # bam centres a smooth by dropping one column and subtracting the means of the rest
    fits_centred: bool  # bam fits t2 in the basis that it reports, so its search starts elsewhere than gam's


class Term(NamedTuple):
    """A finished term: its smooths, its rows before `by` where they are at hand, and its penalties' name endings."""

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
    if spec.fx:
        made.penalties, made.ranks = [], []
    scales = [
        (made.penalty_scale or penalty_scale(S, norm)) if settings.scales_penalties else 1.0 for S in made.penalties
    ]
    made.penalties = [penalty / scale for penalty, scale in zip(made.penalties, scales)]

    reported, is_centred = None, spec.pc is not None or (made.centred and not _by_varies(by))
    if made.restriction is not None:
        remap(made, made.restriction)
    elif spec.pc is not None:
        remap(made, constraint_basis(made.basis.evaluate(_point(spec, own))[0]))
    elif is_centred and own[0].values.ndim > 1 and made.fitting_constraint is not None:
        # Such a t2 term may lose a column and be reported as it was fitted, so it is fitted as centred.
        remap(made, constraint_basis(Summed(made.basis).evaluate(summed_covariates(own, by)).mean(axis=0)))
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
    if settings.select and made.penalties and not (made.is_random and made.basis.size in made.ranks):
        values, vectors = np.linalg.eigh(sum(made.penalties[1:], made.penalties[0]))
        null = vectors[:, values < EPSILON**0.66 * values[-1]]
        if null.size:
            made.penalties.append(congruent(np.eye(null.shape[1]), null.T))
            made.ranks.append(null.shape[1])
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
