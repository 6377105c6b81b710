"""Tensor product smooths (Wood 2006, Biometrics 62, 1025): te(), and ti() without the main effects."""

import functools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from rflex.additive.smooths.algebra import (
    EPSILON,
    constraint_basis,
    fits_in_memory,
    kronecker,
    remap,
    require_size,
    row_kronecker,
    rows_of,
    summarise,
)
from rflex.additive.smooths.bands import WIDTH, Bands
from rflex.additive.smooths.basis import Basis, Construction, Covariates, construct
from rflex.additive.smooths.spec import SmoothSpec
from rflex.arguments import warn
from rflex.columns.column import Column
from rflex.formatting.named_list import NamedList


@dataclass(eq=False)
class Product(Basis):
    """The row-wise Kronecker product of `margins`, which take `dims` covariates each."""

    margins: list[Basis]
    dims: list[int]

    def __post_init__(self) -> None:
        self.size = math.prod(margin.size for margin in self.margins)

    def _with_covariates(self, covariates: Covariates) -> Iterator[tuple[Basis, Covariates]]:
        return zip(self.margins, split_covariates(covariates, self.dims))

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        return row_kronecker([margin.evaluate(own) for margin, own in self._with_covariates(covariates)])

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        if matrix.ndim > 1:
            return self.evaluate(covariates) @ matrix
        # One margin at a time, so that the whole product is never formed.
        *others, (last, own) = self._with_covariates(covariates)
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
        parts = [margin.bands(own) for margin, own in self._with_covariates(covariates)]
        return functools.reduce(Bands.row_kronecker, parts)

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        if not self.is_local:
            return super().band_map(matrix)
        whole = kronecker([margin.band_map() for margin in self.margins])
        return whole if matrix is None else whole @ matrix

    def band_constant(self) -> np.ndarray | None:
        constants = [constant for margin in self.margins if (constant := margin.band_constant()) is not None]
        return kronecker(constants) if self.is_local and len(constants) == len(self.margins) else None


def split_covariates(covariates: Covariates, dims: list[int]) -> list[Covariates]:
    ends = np.cumsum(dims).tolist()
    return [covariates[end - dim : end] for end, dim in zip(ends, dims)]


def construct_margins(spec: SmoothSpec, covariates: Covariates) -> list[tuple[Construction, Covariates]]:
    margins = []
    for margin, own in zip(spec.margins, split_covariates(covariates, [len(margin.term) for margin in spec.margins])):
        made = construct(margin, own)
        if not made.can_be_margin or len(made.penalties) != 1:
            raise ValueError(f"{spec.label}: a margin must have a single penalty, so it cannot be bs={margin.bs!r}")
        margins.append((made, own))
    require_size(spec.label, math.prod(made.basis.size for made, _ in margins), len(margins))
    return margins


def product_of(spec: SmoothSpec, margins: list[tuple[Construction, Covariates]]) -> Construction:
    """The product of finished margins, as yet without penalties."""
    basis = Product([made.basis for made, _ in margins], [len(own) for _, own in margins])
    described = [
        NamedList(term=margin.term, bs=margin.bs, dim=len(margin.term), df=made.basis.size, **made.components)
        for margin, (made, _) in zip(spec.margins, margins)
    ]
    null_dim = math.prod(made.null_dim for made, _ in margins)
    product = Construction(basis, [], [], null_dim, components={"margin": described}, can_be_margin=False)
    if fits_in_memory(len(margins[0][1][0]), basis.size):
        product.rows = row_kronecker([rows_of(made, own) for made, own in margins])
    return product


def construct_te(spec: SmoothSpec, covariates: Covariates) -> Construction:
    margins = construct_margins(spec, covariates)
    for (made, own), is_centred in zip(margins, spec.centred_margins):
        if is_centred and made.centred:
            remap(made, constraint_basis(summarise(made, own)[0]))
            made.null_dim = max(made.null_dim - 1, 0)
        if spec.on_grid and made.regrids and len(own) == 1:
            _regrid(spec, made, own[0].values)
    product = product_of(spec, margins)
    sizes = [made.basis.size for made, _ in margins]
    for position, (margin, (made, _)) in enumerate(zip(spec.margins, margins)):
        if not margin.fx:
            factors = [np.eye(size) for size in sizes]
            factors[position] = made.penalties[0] / np.linalg.eigvalsh(made.penalties[0])[-1]
            product.penalties.append(kronecker(factors))
            product.ranks.append(made.ranks[0] * product.basis.size // sizes[position])
    product.centred = spec.function != "ti" and all(made.centred for made, _ in margins)
    return product


construct_ti = construct_te


def _regrid(spec: SmoothSpec, made: Construction, x: np.ndarray) -> None:
    """Make the coefficients the function's values at evenly spaced points."""
    on_grid = made.basis.evaluate([Column(np.linspace(x.min(), x.max(), made.basis.size))])
    left, singular, right = np.linalg.svd(on_grid)
    if singular[-1] < EPSILON**0.66 * singular[0]:
        warn(f"{spec.label}: reparameterization unstable for margin: not done")
    else:
        remap(made, right.T / singular @ left.T)
