"""Adaptive smooths, whose difference penalty has a weight that varies along the coefficients: bs="ad"."""

import numpy as np

from rflex.additive.setup.bases.algebra import EPSILON, numerical_rank
from rflex.additive.setup.bases.kinds import construct
from rflex.additive.smooths.algebra import row_kronecker
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.spec import SmoothSpec, numeric_values
from rflex.arguments import as_count, match_choice
from rflex.columns.column import Column


def construct_ad(spec: SmoothSpec, covariates: Covariates) -> Construction:
    numeric_values(spec, covariates, most=2)
    bs = match_choice(spec.option("bs", "ps"), ("ps", "cr", "cc", "cp"), f"{spec.label}: xt$bs")
    made = _curve(spec, covariates, bs) if len(covariates) == 1 else _surface(spec, covariates, bs)
    made.can_be_margin = False
    return made


def _weight_basis(spec: SmoothSpec, points: np.ndarray, bs: str, count: int, order: int) -> np.ndarray:
    columns = [Column(points)]
    plain = spec.on([0], bs=bs, k=count, m=(order,))._replace(knots=())
    return construct(plain, columns).basis.evaluate(columns)


def _curve(spec: SmoothSpec, covariates: Covariates, bs: str) -> Construction:
    made = construct(spec._replace(bs=bs, k=spec.size(40, 4), m=()), covariates)
    size = made.basis.size
    count = as_count(spec.order(0, 5), f"{spec.label}: m, the number of penalties,", maximum=size - 3)
    if count == 0:
        made.penalties, made.ranks = [], []
    if count < 2:
        return made
    points = np.arange(1, size - 1) / size
    if count == 2:
        weights = np.column_stack([np.ones(size - 2), points])
    else:
        weights = _weight_basis(spec, points, "cp" if bs in ("cc", "cp") else "ps", count, 1 if count == 3 else 2)
    differences = np.diff(np.eye(size), 2, axis=0)
    made.penalties = [differences.T * weight @ differences for weight in weights.T]
    made.ranks = [numerical_rank(penalty, EPSILON**0.9) for penalty in made.penalties]
    return made


def _surface(spec: SmoothSpec, covariates: Covariates, bs: str) -> Construction:
    sizes = [size or 15 for size in (spec.k if isinstance(spec.k, tuple) else (spec.k, spec.k))]
    counts = [as_count(spec.order(axis, spec.order(0, 3)), f"{spec.label}: m") for axis in (0, 1)]
    if len(sizes) != 2:
        raise ValueError(f"{spec.label}: k must have one value, or one for each of the 2 covariates")
    margins = tuple(spec.on([axis], bs=bs, k=sizes[axis], m=()) for axis in (0, 1))
    product = spec._replace(bs="te", margins=margins, on_grid=False, centred_margins=(False, False))
    made = construct(product, covariates)
    made.label = f"te({','.join(spec.term)})"
    n_fast, n_slow = (margin.size for margin, _ in made.basis.inner_bases(covariates))
    if counts[0] * counts[1] > (n_fast - 2) * (n_slow - 2) or (min(counts) == 1 and max(counts) > 1):
        raise ValueError(f"{spec.label}: m must be 0, 1, or at least 2 on both axes and small beside k")
    if not min(counts):
        made.penalties, made.ranks = [], []
        return made
    # R lays the coefficients out with the first index fastest, although the basis has the second fastest.
    grid = np.eye(n_fast * n_slow).reshape(n_slow, n_fast, -1)
    slow, fast = np.indices((n_slow, n_fast)) + 1.0
    if counts == [1, 1]:
        weights = np.ones((n_slow, n_fast, 1))
    else:
        order = 0 if min(counts) == 2 else 1
        axes = [_weight_basis(spec, index.ravel(), "ps", count, order) for index, count in zip((fast, slow), counts)]
        weights = row_kronecker(axes).reshape(n_slow, n_fast, -1)
    crossed = (grid[2:, 2:] - grid[2:, :-2] - grid[:-2, 2:] + grid[:-2, :-2]) / np.sqrt(8)
    stencils = [np.diff(grid, 2, axis=0), np.diff(grid, 2, axis=1), crossed]
    centres = [weights[1:-1], weights[:, 1:-1], weights[1:-1, 1:-1]]
    differences = np.concatenate([stencil.reshape(-1, stencil.shape[2]) for stencil in stencils])
    weights = np.concatenate([centre.reshape(-1, centre.shape[2]) for centre in centres])
    made.penalties = [differences.T * weight @ differences for weight in weights.T]
    made.ranks = [numerical_rank(penalty, 10 * EPSILON) for penalty in made.penalties]
    return made
