"""Tensor product smooths (Wood 2006, Biometrics 62, 1025): te(), and ti() without the main effects."""

import math

import numpy as np

from rflex.additive.setup.bases.algebra import (
    EPSILON,
    constraint_basis,
    fits_in_memory,
    remap,
    require_size,
    rows_of,
    summarise,
)
from rflex.additive.setup.bases.kinds import construct
from rflex.additive.smooths.algebra import kronecker, row_kronecker
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.product import Product, split_covariates
from rflex.additive.smooths.spec import SmoothSpec
from rflex.arguments import warn
from rflex.columns.column import Column
from rflex.formatting.named_list import NamedList


def construct_margins(spec: SmoothSpec, covariates: Covariates) -> list[tuple[Construction, Covariates]]:
    margins = []
    for margin, own in zip(spec.margins, split_covariates(covariates, [len(margin.term) for margin in spec.margins])):
        made = construct(margin, own)
        if not made.can_be_margin or len(made.penalties) != 1:
            raise ValueError(f"{spec.label}: a margin must have a single penalty, so it cannot be bs={margin.bs!r}")
        margins.append((made, own))
    require_size(spec.label, math.prod(made.basis.size for made, _ in margins), len(margins))
    for made, _ in margins:
        made.penalties = [np.asarray(made.penalties[0])]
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
