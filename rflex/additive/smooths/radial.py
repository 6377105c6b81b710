"""Bases made of one function of the distance to each knot, reduced to the leading eigenvectors of its matrix."""

import itertools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rflex.additive.smooths._lanczos import leading_eigenpairs
from rflex.additive.smooths.algebra import penalty_scale, remap, rows_of, summarise
from rflex.additive.smooths.basis import Basis, Construction, Covariates
from rflex.additive.smooths.knots import given_knots, listed_rows, require_distinct, subsample
from rflex.additive.smooths.spec import SmoothSpec
from rflex.numerics.kernels import load_kernel
from rflex.numerics.memory import require_memory
from rflex.numerics.threads import parallel_map, row_blocks, single_threaded_blas

_BLOCK_ENTRIES = 2**16
# The root mean squares of kernel and of polynomial columns between which R's own basis keeps its precision.
_SAFE_KERNEL = 1e-5, 1e7
_SAFE_POLYNOMIAL = 1e-6, 1e6
_MATERN = {3: (1.0, 1.0), 4: (1 / 3, 1.0, 1.0), 5: (1 / 15, 0.4, 1.0, 1.0)}


class Kernel(NamedTuple):
    """With `form` 0: `multiple` r^power, times log r for an even power. Forms 1 to 5 are those of bs="gp"."""

    form: int
    power: float
    multiple: float = 1.0
    range: float = 1.0

    def between(self, points: np.ndarray, knots: np.ndarray) -> np.ndarray:
        """The function from each point to each knot. Both hold one coordinate in each row."""
        squares = squared_distances(points, knots)
        if self.form == 0 and self.power % 2 == 0:
            values = np.maximum(squares, 1e-300)
            np.log(values, out=values)
            values *= squares if self.power == 2 else squares ** int(self.power // 2)
            values *= self.multiple / 2
            return values
        r = np.sqrt(squares)
        if self.form == 0:
            for _ in range(int(self.power // 2)):
                r *= squares
            r *= self.multiple
            return r
        r /= self.range
        if self.form == 1:
            return np.where(r <= 1, 1 - r * (1.5 - 0.5 * r * r), 0.0)
        return np.exp(-(r**self.power)) if self.form == 2 else np.polyval(_MATERN[self.form], r) * np.exp(-r)


def squared_distances(points: np.ndarray, knots: np.ndarray) -> np.ndarray:
    kernel = load_kernel("rflex.additive.smooths._bands")
    return kernel.squared_distances(np.ascontiguousarray(points), np.ascontiguousarray(knots))


@dataclass(eq=False)
class Radial(Basis):
    """The kernel at the knots times `weights`, and then monomials with the given `powers`, of shifted covariates."""

    kernel: Kernel
    knots: np.ndarray
    shift: np.ndarray
    weights: np.ndarray
    powers: np.ndarray

    def __post_init__(self) -> None:
        self.size = self.weights.shape[1] + len(self.powers)

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        points = self._points(covariates)
        return np.hstack([self._sums(points, self.weights), monomials(points, self.powers)])

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        points, count = self._points(covariates), self.weights.shape[1]
        if points.shape[1] < count:
            return self.evaluate(covariates) @ matrix
        return self._sums(points, self.weights @ matrix[:count]) + monomials(points, self.powers) @ matrix[count:]

    @property
    def is_costly(self) -> bool:
        return True

    def _points(self, covariates: Covariates) -> np.ndarray:
        return np.array([column.values for column in covariates]) - self.shift[:, None]

    def _sums(self, points: np.ndarray, weights: np.ndarray) -> np.ndarray:
        sums = np.empty((points.shape[1], *weights.shape[1:]))

        def fill(rows: slice) -> None:
            sums[rows] = self.kernel.between(points[:, rows], self.knots) @ weights

        _over_blocks(fill, points.shape[1], self.knots.shape[1])
        return sums


def _over_blocks(task: Callable[[slice], None], n_rows: int, width: int) -> None:
    blocks = row_blocks(n_rows, max(_BLOCK_ENTRIES // width, 8))
    if len(blocks) < 16:
        for rows in blocks:
            task(rows)
        return
    with single_threaded_blas():
        parallel_map(task, blocks)


def monomial_powers(dim: int, order: int) -> np.ndarray:
    """The powers of total degree below `order`, with the first covariate's varying fastest."""
    chosen = itertools.combinations_with_replacement(range(dim + 1), order - 1)
    return np.array(sorted(([pick.count(axis) for axis in range(dim)] for pick in chosen), key=lambda row: row[::-1]))


def n_monomials(dim: int, order: int) -> int:
    return math.comb(order + dim - 1, dim)


def monomials(points: np.ndarray, powers: np.ndarray) -> np.ndarray:
    columns = np.ones((len(powers), points.shape[1]))
    for column, exponents in zip(columns, powers.tolist()):
        for coordinate, exponent in zip(points, exponents):
            if exponent:
                column *= coordinate**exponent
    return columns.T


def truncate(kernel: Kernel, knots: np.ndarray, k: int, tolerance: float) -> tuple[np.ndarray, np.ndarray]:
    """U and D, such that UDU' is the best approximation of rank k to the kernel between the knots."""
    count = knots.shape[1]
    if count == k:
        return np.eye(k), kernel.between(knots, knots)
    require_memory(8 * count * count, f"a smooth with max.knots = {count:,}")
    matrix = np.empty((count, count))

    def fill_lower(rows: slice) -> None:
        matrix[rows, : rows.stop] = kernel.between(knots[:, rows], knots[:, : rows.stop])

    _over_blocks(fill_lower, count, count)
    values, vectors = leading_eigenpairs(k, tolerance, matrix)
    return vectors, np.diag(values)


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
    size, rank = basis.size, len(penalty)
    components = {"bs_dim": size, "knt": basis.knots.T, "shift": basis.shift}
    made = Construction(basis, [padded(penalty, size)], [rank], size - rank, True, components, penalty_names=["S"])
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


def padded(penalty: np.ndarray, size: int) -> np.ndarray:
    whole = np.zeros((size, size))
    whole[: len(penalty), : len(penalty)] = penalty
    return whole
