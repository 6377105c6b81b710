"""Bases made of one function of the distance to each knot."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rflex.additive.smooths.bands import bands_kernel
from rflex.additive.smooths.basis import Basis, Covariates
from rflex.numerics.threads import parallel_map, row_blocks, single_threaded_blas

_BLOCK_ENTRIES = 2**16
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
    kernel = bands_kernel()
    return kernel.squared_distances(np.ascontiguousarray(points), np.ascontiguousarray(knots))


@dataclass(frozen=True, eq=False)
class Radial(Basis):
    """The kernel at the knots times `weights`, and then monomials with the given `powers`, of shifted covariates."""

    kernel: Kernel
    knots: np.ndarray
    shift: np.ndarray
    weights: np.ndarray
    powers: np.ndarray

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", self.weights.shape[1] + len(self.powers))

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

        over_blocks(fill, points.shape[1], self.knots.shape[1])
        return sums


def over_blocks(task: Callable[[slice], None], n_rows: int, width: int) -> None:
    blocks = row_blocks(n_rows, max(_BLOCK_ENTRIES // width, 8))
    if len(blocks) < 16:
        for rows in blocks:
            task(rows)
        return
    with single_threaded_blas():
        parallel_map(task, blocks)


def monomials(points: np.ndarray, powers: np.ndarray) -> np.ndarray:
    return bands_kernel().monomials(points, np.asarray(powers, np.intp))
