"""One smooth for each level of a factor: as random effects, bs="fs", or as deviations that sum to zero, bs="sz"."""

import math

import numpy as np

from rflex.additive.setup.bases.algebra import natural_form, remap, require_size, rows_of, summarise
from rflex.additive.setup.bases.kinds import construct
from rflex.additive.setup.elimination import diagonal_penalty
from rflex.additive.smooths.algebra import kronecker, upper_factor
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.levels import Replicated
from rflex.additive.smooths.spec import SmoothSpec


def construct_fs(spec: SmoothSpec, covariates: Covariates) -> Construction:
    factors = _factor_positions(covariates)
    if len(factors) > 1:
        raise ValueError(f"{spec.label}: fs smooths can only have one factor argument")
    if len(factors) == len(covariates):
        return construct(spec._replace(bs="re", xt=None), covariates)
    if not factors and len(covariates) > 1:
        raise ValueError(f"{spec.label}: bs='fs' needs a factor; use factor() on the covariate that holds the groups")
    curve, numeric = _curve(spec, covariates, factors)
    if not factors:
        return curve
    (penalty,), (rank,), size = curve.penalties, curve.ranks, curve.basis.size
    n_levels = len(covariates[factors[0]].levels)
    require_size(spec.label, size)
    rows = rows_of(curve, numeric)
    root = upper_factor(rows)
    if len(root) < size or np.abs(np.diag(root)).min() <= 1e-12 * np.abs(root).max():
        raise ValueError(f"{spec.label}: the data have too few unique values, or gaps too wide, for k = {size}")
    change, diagonal = natural_form(root, len(rows), penalty, rank, unit=True)
    remap(curve, change)
    blocks = np.maximum(np.arange(size) - rank + 1, 0)
    sizes = enumerate([diagonal[0]] + [1.0] * (size - rank))
    penalties = [diagonal_penalty(np.tile(blocks == block, n_levels) * factor) for block, factor in sizes]
    ranks = [rank * n_levels] + [n_levels] * (size - rank)
    made = _replicated(curve, numeric, factors, n_levels, penalties, ranks, 0)
    made.has_random_curves = True
    return made


def construct_sz(spec: SmoothSpec, covariates: Covariates) -> Construction:
    factors = _factor_positions(covariates)
    if not 0 < len(factors) < len(covariates):
        raise ValueError(f"{spec.label}: bs='sz' needs at least one factor and one numeric covariate")
    curve, numeric = _curve(spec, covariates, factors)
    (penalty,), (rank,), size = curve.penalties, curve.ranks, curve.basis.size
    counts = [len(covariates[position].levels) for position in factors]
    if min(counts) < 2:
        raise ValueError(f"{spec.label}: every factor of bs='sz' needs at least two levels")
    n_copies, n_free = math.prod(counts), math.prod(count - 1 for count in counts)
    require_size(spec.label, size * n_copies, 1 if spec.id is not None else 2 * n_copies)
    if spec.id is None:
        penalties, ranks = [np.kron(np.diag(copy), penalty) for copy in np.eye(n_copies)], [rank] * n_copies
    else:
        penalties, ranks = [np.kron(np.eye(n_copies), penalty)], [(size - curve.null_dim) * n_free]
    made = _replicated(curve, numeric, factors, n_copies, penalties, ranks, curve.null_dim * n_free)
    contrasts = [np.vstack([np.eye(count - 1), -np.ones(count - 1)]) for count in counts]
    made.restriction = kronecker([*contrasts, np.eye(size)])
    return made


def _factor_positions(covariates: Covariates) -> list[int]:
    return [position for position, column in enumerate(covariates) if column.type.kind != "numeric"]


def _curve(spec: SmoothSpec, covariates: Covariates, factors: list[int]) -> tuple[Construction, Covariates]:
    positions = [position for position in range(len(covariates)) if position not in factors]
    listed = spec.xt[0] if isinstance(spec.xt, list | tuple) and spec.xt else spec.xt
    bs = listed if isinstance(listed, str) else spec.option("bs", "tp")
    numeric = [covariates[position] for position in positions]
    if bs in ("fs", "sz"):
        raise ValueError(f"{spec.label}: xt must name a basis of numeric covariates; got {bs!r}")
    curve = construct(spec.on(positions, bs=bs), numeric)
    if len(curve.penalties) != 1:
        raise ValueError(f"{spec.label}: bs={spec.bs!r} cannot use a basis with several penalties, such as {bs!r}")
    return curve, numeric


def _replicated(
    curve: Construction,
    numeric: Covariates,
    factors: list[int],
    n_copies: int,
    penalties: list[np.ndarray],
    ranks: list[int],
    null_dim: int,
) -> Construction:
    basis = Replicated(curve.basis, factors, n_copies)
    made = Construction(basis, penalties, ranks, null_dim, centred=False, components=curve.components)
    made.column_means, made.row_norm = np.zeros(basis.size), summarise(curve, numeric)[1]
    made.can_nest = made.can_be_margin = False
    return made
