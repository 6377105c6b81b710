"""Bases of one covariate as piecewise polynomials, so that a row costs one search and a few multiplications."""

from dataclasses import dataclass

import numpy as np

from rflex.additive.smooths.bands import WIDTH, Bands, bands_kernel
from rflex.additive.smooths.basis import Basis, Covariates, LocalBasis


def evaluate_pieces(x: np.ndarray, breaks: np.ndarray, table: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return bands_kernel().evaluate_pieces(np.ascontiguousarray(x), breaks, table)


@dataclass(frozen=True, eq=False)
class Pieces(Basis):
    """Every column is a polynomial on every piece.

    With z = x - shift, `table[i, power, column]` multiplies powers of z - breaks[i - 1] from that break to the next.
    Piece 0 lies to the left of all breaks, and is measured from the first.
    """

    breaks: np.ndarray
    table: np.ndarray
    shift: float = 0.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", self.table.shape[2])

    def evaluate(self, covariates: Covariates) -> np.ndarray:
        return evaluate_pieces(covariates[0].values - self.shift, self.breaks, self.table)[0]

    def times(self, covariates: Covariates, matrix: np.ndarray) -> np.ndarray:
        if len(covariates[0]) < 2 * len(self.breaks):
            return self.evaluate(covariates) @ matrix
        rows = self.mapped(matrix.reshape(self.size, -1)).evaluate(covariates)
        return rows if matrix.ndim > 1 else rows[:, 0]

    def mapped(self, matrix: np.ndarray, offset: np.ndarray | None = None) -> Basis:
        table = (self.table.reshape(-1, self.size) @ matrix).reshape(*self.table.shape[:2], matrix.shape[1])
        if offset is not None:
            table[:, 0] -= offset
        return Pieces(self.breaks, table, self.shift)


@dataclass(frozen=True, eq=False)
class LocalPieces(LocalBasis):
    """On piece i only a few local functions are not zero: those from `first[i]` on, with `table` as in `Pieces`.

    The basis is the local functions times `combinations`, and `constant` combines them to 1. A periodic basis repeats
    from the first break to the last. The table's columns are a whole number of bands.
    """

    breaks: np.ndarray
    table: np.ndarray
    first: np.ndarray
    combinations: np.ndarray
    constant: np.ndarray
    is_periodic: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", self.combinations.shape[1])

    @property
    def n_bands(self) -> int:
        return self.table.shape[2] // WIDTH

    @property
    def band_size(self) -> int:
        return len(self.combinations)

    def bands(self, covariates: Covariates) -> Bands:
        x = covariates[0].values
        if self.is_periodic:
            low, high = self.breaks[0], self.breaks[-1]
            if (outside := (x < low) | (x > high)).any():
                x = np.where(outside, low + (x - low) % (high - low), x)
        runs, pieces = evaluate_pieces(x, self.breaks, self.table)
        return Bands.of_runs(runs, self.first.take(pieces), self.band_size)

    def band_map(self, matrix: np.ndarray | None = None) -> np.ndarray:
        return self.combinations if matrix is None else self.combinations @ matrix

    def band_constant(self) -> np.ndarray | None:
        return self.constant


def with_tangents(table: np.ndarray, last_gap: float) -> np.ndarray:
    """Add the two outer pieces, which continue the inner ones along their tangents."""
    order = table.shape[1]
    whole = np.zeros((len(table) + 2, order, table.shape[2]))
    whole[1:-1] = table
    whole[0, :2] = table[0, :2]
    powers = last_gap ** np.arange(order)
    whole[-1, 0] = powers @ table[-1]
    whole[-1, 1:2] = (np.arange(1, order) * powers[:-1]) @ table[-1, 1:]
    return whole


def first_functions(n_inner: int, step: int) -> np.ndarray:
    """`LocalPieces.first`, where each inner piece begins `step` functions after the one before."""
    return np.array([0, *range(0, n_inner * step, step), (n_inner - 1) * step], dtype=np.int32)
