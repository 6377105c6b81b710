"""What radial bases share: their knots, and the leading eigenvectors of the kernel between those."""

import itertools
import math

import numpy as np

from rflex.additive.setup.bases.algebra import penalty_scale, remap, rows_of, summarise
from rflex.additive.setup.bases.knots import given_knots, listed_rows, require_distinct, subsample
from rflex.additive.smooths._lanczos import leading_eigenpairs
from rflex.additive.smooths.basis import Covariates
from rflex.additive.smooths.construction import Construction
from rflex.additive.smooths.radial import Kernel, Radial, over_blocks
from rflex.additive.smooths.spec import SmoothSpec
from rflex.numerics.memory import require_memory

# The root mean squares of kernel and of polynomial columns between which R's own basis keeps its precision.
_SAFE_KERNEL = 1e-5, 1e7
_SAFE_POLYNOMIAL = 1e-6, 1e6


def monomial_powers(dim: int, order: int) -> np.ndarray:
    """The powers of total degree below `order`, with the first covariate's varying fastest."""
    chosen = itertools.combinations_with_replacement(range(dim + 1), order - 1)
    return np.array(sorted(([pick.count(axis) for axis in range(dim)] for pick in chosen), key=lambda row: row[::-1]))


def n_monomials(dim: int, order: int) -> int:
    return math.comb(order + dim - 1, dim)


def truncate(kernel: Kernel, knots: np.ndarray, k: int, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """U and D, such that UDU' is the best approximation of rank k to the kernel between the knots."""
    count = knots.shape[1]
    if count == k:
        return np.eye(k), kernel.between(knots, knots)
    require_memory(8 * count * count, f"a smooth with max.knots = {count:,}")
    matrix = np.empty((count, count))

    def fill_lower(rows: slice) -> None:
        matrix[rows, : rows.stop] = kernel.between(knots[:, rows], knots[:, : rows.stop])

    over_blocks(fill_lower, count, count)
    return leading_eigenpairs(k, tolerance, matrix)


def usable_knots(spec: SmoothSpec, n_rows: int, k: int) -> np.ndarray | None:
    knots = given_knots(spec)
    if knots is not None and knots.shape[1] > n_rows:
        raise ValueError(f"{spec.label}: there are more knots than data, {knots.shape[1]} for {n_rows}; give fewer")
    if knots is not None and knots.shape[1] < k:
        raise ValueError(f"{spec.label}: knots has {knots.shape[1]} values, and bs={spec.bs!r} needs at least k = {k}")
    return knots


def listed_knots(spec: SmoothSpec, values: list[np.ndarray], k: int, least: int) -> tuple[np.ndarray, np.ndarray]:
    """The shifted knots of a ds or gp smooth, and the shift. Their order decides only signs."""
    knots = usable_knots(spec, len(values[0]), k)
    if knots is None:
        listed = listed_rows(values)[0]
        knots = np.array(values)[:, listed[subsample(spec, len(listed))]]
        require_distinct(spec, knots.shape[1], k, least)
    shift = np.array([x.mean() for x in values])
    return knots - shift[:, None], shift


def unscaled_construction(spec: SmoothSpec, basis: Radial, penalty: np.ndarray, covariates: Covariates) -> Construction:
    """A ds or gp smooth, whose columns R leaves in powers of the covariates' unit.

    Where that makes their sizes so unlike that combining them would lose the smaller, they are brought to one size.
    """
    size, rank = basis.size, basis.weights.shape[1]
    components = {"bs_dim": size, "knt": basis.knots.T, "shift": basis.shift}
    made = Construction(basis, [penalty], [rank], size - rank, True, components, penalty_names=["S"])
    rows = rows_of(made, covariates)
    spread = np.sqrt(np.einsum("ij,ij->j", rows, rows) / len(rows))
    if not (spread[:rank].max() > 0 and spread.max() < math.inf):
        raise ValueError(f"{spec.label}: a covariate is constant, or too large or small for its powers; rescale it")
    spread[:rank] = spread[:rank].max()
    spread[spread == 0] = 1
    low, high = np.repeat([_SAFE_KERNEL, _SAFE_POLYNOMIAL], [rank, size - rank], axis=0).T
    if ((spread < low) | (spread > high)).any():
        made.penalty_scale = penalty_scale(made.penalties[0], summarise(made, covariates)[1])
        remap(made, np.diag(1 / spread))
    return made
