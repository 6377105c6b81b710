"""What a basis provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from rflex.additive.smooths.bands import WIDTH, Bands
from rflex.columns.column import Column

Covariates = Sequence[Column]
Item = TypeVar("Item")


class Basis:
    """Functions of a smooth's covariates. A subclass has a `size` and defines `evaluate`; the rest only adds speed.

    A basis is kept in the fitted model, so it should hold plain data.
    """

    size: int

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        """A row of `size` values for each row of the covariates."""
        raise NotImplementedError(f"{type(self).__name__} must define evaluate(covariates)")

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        """`evaluate(covariates) @ matrix`, for a matrix or a vector."""
        return self.evaluate(covariates) @ matrix

    def mapped(self, matrix: np.ndarray, offset: np.ndarray | None = None) -> "Basis":
        """The basis whose rows are these times `matrix`, less `offset`."""
        return Mapped(self, matrix, offset)

    @property
    def n_bands(self) -> int:
        return -(-self.size // WIDTH)

    @property
    def band_size(self) -> int:
        """The number of columns of `bands`."""
        return self.n_bands * WIDTH

    def bands(self, covariates: Covariates) -> Bands:
        """The rows in a form that leaves out zeros: `evaluate` is `bands` times `band_map`."""
        return Bands.of_runs(self.evaluate(covariates))

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        """The matrix that turns `bands` into the basis, or into the basis times `matrix`."""
        if matrix is None:
            return np.eye(self.band_size, self.size)
        return np.concatenate([matrix, np.zeros((self.band_size - self.size, *matrix.shape[1:]))])

    def band_constant(self) -> np.ndarray | None:
        """The combination of the columns of `bands` that is 1 everywhere, if one is known."""
        return None

    @property
    def is_local(self) -> bool:
        """Whether `bands` is cheaper than the dense rows."""
        return False

    @property
    def is_costly(self) -> bool:
        """Whether a row takes so long that bam should keep it between passes."""
        return False

    @property
    def margin_dims(self) -> Sequence[int]:
        """The number of covariates in each margin of a tensor product."""
        return ()

    @property
    def repeats_by_level(self) -> bool:
        """Whether it is a copy of one basis for each level of its factors."""
        return False

    @property
    def copy_size(self) -> int:
        """Of a basis over the levels of factors, the columns that one row can fill."""
        raise NotImplementedError

    def within(self, covariates: Covariates, factors: list[int]) -> tuple[np.ndarray, np.ndarray]:
        """Of such a basis, each row's values in the columns of its own cell of the `factors`, and each cell's columns.

        The first factor varies fastest.
        """
        raise NotImplementedError

    def inner_bases(self, covariates: Sequence[Item]) -> list[tuple["Basis", Sequence[Item]]]:
        """The bases from whose rows its own follow, each with its share of the covariates."""
        return []

    def with_inner_bases(self, bases: list["Basis"], dims: list[int]) -> "Basis":
        """The same basis with others in the place of those, which take `dims` covariates each."""
        return self


class LocalBasis(Basis):
    """A basis that defines `bands`, and gets its dense rows from them."""

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        return self.bands(covariates) @ self.band_map()

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        return self.bands(covariates) @ self.band_map(matrix)

    @property
    def is_local(self) -> bool:
        return True


@dataclass(frozen=True, eq=False)
class Mapped(Basis):
    """Another basis times a matrix, less a row: a constraint, or a change of parametrisation."""

    inner: Basis
    matrix: np.ndarray
    offset: np.ndarray | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", self.matrix.shape[1])

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        rows = self.inner.times(covariates, self.matrix)
        return rows if self.offset is None else rows - self.offset

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        rows = self.inner.times(covariates, self.matrix @ matrix)
        return rows if self.offset is None else rows - self.offset @ matrix

    def mapped(self, matrix: np.ndarray, offset: np.ndarray | None = None) -> Basis:
        if self.offset is not None:
            offset = self.offset @ matrix + (0 if offset is None else offset)
        return Mapped(self.inner, self.matrix @ matrix, offset)

    @property
    def is_local(self) -> bool:
        return self.inner.is_local and (self.offset is None or self.inner.band_constant() is not None)

    @property
    def is_costly(self) -> bool:
        return self.inner.is_costly

    @property
    def margin_dims(self) -> Sequence[int]:
        return self.inner.margin_dims

    @property
    def repeats_by_level(self) -> bool:
        return self.inner.repeats_by_level

    def inner_bases(self, covariates: Sequence[Item]) -> list[tuple[Basis, Sequence[Item]]]:
        return [(self.inner, covariates)]

    def with_inner_bases(self, bases: list[Basis], dims: list[int]) -> Basis:
        return Mapped(bases[0], self.matrix, self.offset)

    @property
    def n_bands(self) -> int:
        return self.inner.n_bands if self.is_local else super().n_bands

    @property
    def band_size(self) -> int:
        return self.inner.band_size if self.is_local else super().band_size

    def bands(self, covariates: Covariates) -> Bands:
        return self.inner.bands(covariates) if self.is_local else super().bands(covariates)

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        if not self.is_local:
            return super().band_map(matrix)
        whole = self.inner.band_map(self.matrix)
        if self.offset is not None and (constant := self.inner.band_constant()) is not None:
            whole = whole - np.outer(constant, self.offset)
        return whole if matrix is None else whole @ matrix

    def band_constant(self) -> np.ndarray | None:
        return self.inner.band_constant() if self.is_local else None
