"""A smooth as a fitted model keeps it."""

from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from rflex.additive.smooths.basis import Basis, Covariates
from rflex.additive.smooths.structured import FORMED_COLUMNS
from rflex.arguments import suggestion
from rflex.columns.column import Column
from rflex.design.terms import Variable
from rflex.language.expression import Expr
from rflex.numerics.threads import row_blocks


@dataclass(frozen=True, eq=False, repr=False)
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
    is_split: bool = False  # into blocks of coefficients with a ridge penalty each, as t2 is
    has_random_curves: bool = False  # one for each level of a factor, as fs has
    id: str | None = None
    by_variable: Expr | None = None
    by_level: str | None = None
    by_code: int | None = None
    kept: np.ndarray | None = None  # the columns of the basis that side conditions have left
    first_para: int = 1
    first_sp: int = 1
    components: dict[str, object] = field(default_factory=dict)  # those of R's that only some bases have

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
    def is_eliminated(self) -> bool:
        """Whether it is a random effect so large that its penalties are not arrays."""
        return bool(self.S) and not isinstance(self.S[0], np.ndarray)

    @property
    def last_para(self) -> int:
        return self.first_para + self.df - 1

    @property
    def last_sp(self) -> int:
        return self.first_sp + len(self.S) - 1

    @property
    def columns(self) -> slice:
        return slice(self.first_para - 1, self.first_para - 1 + self.df)

    @property
    def outlines(self) -> dict[str, np.ndarray]:
        """The vertices of each region, for a smooth that can be drawn as a map."""
        polygons = self.components.get("polys")
        return polygons if isinstance(polygons, dict) and self.dim == 1 else {}

    @property
    def is_on_sphere(self) -> bool:
        return "is_on_sphere" in self.components

    def copy(self, **further: object) -> Self:
        """One that a user may change, with `further` components."""
        S, S_scale, rank, components = deepcopy((self.S, self.S_scale, self.rank, self.components))
        S = list(map(np.asarray, S)) if self.df <= FORMED_COLUMNS else S
        return replace(self, S=S, S_scale=S_scale, rank=rank, components=components | further)

    def placed(self, first_para: int, first_sp: int = 1) -> Self:
        """The same smooth elsewhere in a model, in a fraction of the time of `replace`."""
        moved = object.__new__(type(self))
        vars(moved).update(vars(self), first_para=first_para, first_sp=first_sp)
        return moved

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

    def __getattr__(self, name: str) -> object:
        components = vars(self).get("components", {})
        if name not in components:
            raise AttributeError(f"a smooth has no component {name!r}{suggestion(name, [*components, *vars(self)])}")
        return components[name]

    def __getitem__(self, name: str) -> object:
        try:
            return getattr(self, name.replace(".", "_"))
        except AttributeError as error:
            raise KeyError(str(error)) from None

    def __repr__(self) -> str:
        return f"<smooth {self.label}: bs={self.bs!r}, {self.df} coefficients>"


@dataclass(frozen=True, eq=False)
class Summed(Basis):
    """R's summation convention: the covariates and the last one, `by`, are matrices, and each row sums over columns."""

    inner: Basis

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", self.inner.size)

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
