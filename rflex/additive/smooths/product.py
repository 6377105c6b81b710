"""The basis of a tensor product."""

import functools
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rflex.additive.smooths.algebra import kronecker, row_kronecker
from rflex.additive.smooths.bands import WIDTH, Bands
from rflex.additive.smooths.basis import Basis, Covariates, Item


@dataclass(frozen=True, eq=False)
class Product(Basis):
    """The row-wise Kronecker product of `margins`, which take `dims` covariates each."""

    margins: list[Basis]
    dims: list[int]

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", math.prod(margin.size for margin in self.margins))

    @property
    def margin_dims(self) -> Sequence[int]:
        return self.dims

    def inner_bases(self, covariates: Sequence[Item]) -> list[tuple[Basis, Sequence[Item]]]:
        return list(zip(self.margins, split_covariates(covariates, self.dims)))

    def with_inner_bases(self, bases: list[Basis], dims: list[int]) -> Basis:
        return Product(bases, dims)

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        return row_kronecker([margin.evaluate(own) for margin, own in self.inner_bases(covariates)])

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        if matrix.ndim > 1:
            return self.evaluate(covariates) @ matrix
        # One margin at a time, so that the whole product is never formed.
        *others, (last, own) = self.inner_bases(covariates)
        sums = last.times(own, np.ascontiguousarray(matrix.reshape(-1, last.size).T))
        for margin, own in reversed(others):
            shape = len(sums), sums.shape[1] // margin.size, margin.size
            sums = np.einsum("ijk,ik->ij", sums.reshape(shape), margin.evaluate(own))
        return sums[:, 0]

    @property
    def is_local(self) -> bool:
        return self._n_local_bands * WIDTH * 2 <= self.size

    @property
    def is_costly(self) -> bool:
        return any(margin.is_costly for margin in self.margins)

    @property
    def _n_local_bands(self) -> int:
        return math.prod(WIDTH * margin.n_bands for margin in self.margins) // WIDTH

    @property
    def n_bands(self) -> int:
        return self._n_local_bands if self.is_local else super().n_bands

    @property
    def band_size(self) -> int:
        return math.prod(margin.band_size for margin in self.margins) if self.is_local else super().band_size

    def bands(self, covariates: Covariates) -> Bands:
        if not self.is_local:
            return super().bands(covariates)
        parts = [margin.bands(own) for margin, own in self.inner_bases(covariates)]
        return functools.reduce(Bands.row_kronecker, parts)

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        if not self.is_local:
            return super().band_map(matrix)
        whole = kronecker([margin.band_map() for margin in self.margins])
        return whole if matrix is None else whole @ matrix

    def band_constant(self) -> np.ndarray | None:
        constants = [constant for margin in self.margins if (constant := margin.band_constant()) is not None]
        return kronecker(constants) if self.is_local and len(constants) == len(self.margins) else None


def split_covariates(covariates: Sequence[Item], dims: list[int]) -> list[Sequence[Item]]:
    ends = itertools.accumulate(dims)
    return [covariates[end - dim : end] for end, dim in zip(ends, dims)]
