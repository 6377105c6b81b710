"""Bases over the levels of factors: a column for each, or a copy of another basis for each."""

import math
from dataclasses import dataclass

import numpy as np

from rflex.additive.smooths.bands import WIDTH, Bands
from rflex.additive.smooths.basis import Basis, Covariates, LocalBasis


@dataclass(frozen=True, eq=False)
class Indicators(LocalBasis):
    """One column for each combination of levels, the first factor varying fastest, times the numeric covariates.

    `positions`, if given, holds the column of each level of a lone factor. A row with an unseen level is zero.
    """

    size: int
    positions: np.ndarray | None = None

    @property
    def n_bands(self) -> int:
        return 1

    @property
    def band_size(self) -> int:
        return self.size + WIDTH - 1

    def bands(self, covariates: Covariates) -> Bands:
        n_rows, step = len(covariates[0]), 1
        cells, values = np.zeros(n_rows, np.int32), np.ones(n_rows)
        for column in covariates:
            if column.type.kind == "numeric":
                values *= column.values
            else:
                codes = column.codes
                cells += np.maximum(codes, 0) * np.int32(step)
                values *= codes >= 0
                step *= len(column.levels)
        return Bands.of_runs(values[:, None], cells if self.positions is None else self.positions[cells], self.size)

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        return np.ascontiguousarray(self.bands(covariates).dense()[:, : self.size])

    @property
    def copy_size(self) -> int:
        return 1

    def within(self, covariates: Covariates, factors: list[int]) -> tuple[np.ndarray, np.ndarray]:
        counts = [1 if column.type.kind == "numeric" else len(column.levels) for column in covariates]
        cells = np.moveaxis(np.arange(self.size).reshape(counts, order="F"), factors, range(len(factors)))
        cells = cells.reshape(math.prod(counts[i] for i in factors), -1, order="F")
        others = [column for i, column in enumerate(covariates) if i not in factors]
        return Indicators(cells.shape[1]).evaluate(others) if others else np.ones((len(covariates[0]), 1)), cells


@dataclass(frozen=True, eq=False)
class Replicated(LocalBasis):
    """A copy of a basis for each combination of levels of the covariates at `factors`, the last varying fastest."""

    inner: Basis
    factors: list[int]
    n_copies: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", self.inner.size * self.n_copies)

    @property
    def repeats_by_level(self) -> bool:
        return True

    @property
    def copy_size(self) -> int:
        return self.inner.size

    def within(self, covariates: Covariates, factors: list[int]) -> tuple[np.ndarray, np.ndarray]:
        values = self.inner.evaluate([column for i, column in enumerate(covariates) if i not in factors])
        return values, np.arange(self.size).reshape(self.n_copies, -1)

    @property
    def n_bands(self) -> int:
        return self.inner.n_bands

    @property
    def band_size(self) -> int:
        return self.inner.band_size * self.n_copies

    def bands(self, covariates: Covariates) -> Bands:
        bands = self.inner.bands([column for i, column in enumerate(covariates) if i not in self.factors])
        for position in reversed(self.factors):
            bands = bands.by_level(covariates[position].codes, len(covariates[position].levels))
        return bands

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        if matrix is None:
            return np.kron(np.eye(self.n_copies), self.inner.band_map())
        blocks = self.inner.band_map() @ matrix.reshape(self.n_copies, self.inner.size, -1)
        return blocks.reshape(self.band_size, *matrix.shape[1:])
