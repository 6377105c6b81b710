"""Matrices whose rows are zero but for a few runs of four entries: local splines, factors and their products."""

from collections.abc import Sequence
from types import ModuleType

import numpy as np

from rflex.numerics.kernels import load_kernel

WIDTH = 4


class Bands:
    """An n x `size` matrix: row i is the sum over b of `values[b, i]` placed from column `starts[b, i]`.

    Every run lies within `size`, so a matrix may end in a few columns of padding.
    """

    __array_ufunc__ = None  # makes `vector @ bands` call __rmatmul__
    __slots__ = ("starts", "values", "size")

    def __init__(self, starts: np.ndarray, values: np.ndarray, size: int) -> None:
        self.starts, self.values, self.size = starts, values, size

    @classmethod
    def of_runs(cls, runs: np.ndarray, first: np.ndarray | None = None, size: int | None = None) -> "Bands":
        """Row i holds `runs[i]` from column `first[i]`; by default, the dense matrix `runs`."""
        n_rows, width = runs.shape
        count = -(-width // WIDTH)
        padding = count * WIDTH - width
        if width == WIDTH:
            values = np.ascontiguousarray(runs)[None]
        else:
            values = np.zeros((count, n_rows, WIDTH))
            for band in range(count):
                part = runs[:, band * WIDTH : (band + 1) * WIDTH]
                values[band, :, : part.shape[1]] = part
        origin = np.zeros(n_rows, np.int32) if first is None else first.astype(np.int32, copy=False)
        starts = origin + np.arange(0, width, WIDTH, dtype=np.int32)[:, None]
        return cls(starts, values, (width if size is None else size) + padding)

    @classmethod
    def side_by_side(cls, parts: Sequence["Bands"]) -> "Bands":
        offsets = np.cumsum([0, *(part.size for part in parts)]).tolist()
        starts = np.concatenate([part.starts + np.int32(offset) for part, offset in zip(parts, offsets)])
        return cls(starts, np.concatenate([part.values for part in parts]), offsets[-1])

    @property
    def shape(self) -> tuple[int, int]:
        return self.starts.shape[1], self.size

    def __getitem__(self, rows: slice) -> "Bands":
        return Bands(self.starts[:, rows], self.values[:, rows], self.size)

    def take(self, rows: np.ndarray) -> "Bands":
        return Bands(self.starts.take(rows, axis=1), self.values.take(rows, axis=1), self.size)

    def scaled(self, factors: np.ndarray) -> "Bands":
        """Each row multiplied by a number."""
        return Bands(self.starts, self.values * factors[:, None], self.size)

    def by_level(self, codes: np.ndarray, n_levels: int) -> "Bands":
        """One copy of the columns for each level. A row fills those of its own level, or none if its code is -1."""
        known = codes >= 0
        kept = self if known.all() else self.scaled(known)
        shifts = (np.maximum(codes, 0) * self.size).astype(np.int32)
        return Bands(self.starts + shifts, kept.values, self.size * n_levels)

    def row_kronecker(self, other: "Bands") -> "Bands":
        """Each row's Kronecker product with that of `other`, whose columns vary fastest."""
        n_rows = self.shape[0]
        columns = self.starts[:, None, :] + np.arange(WIDTH, dtype=np.int32)[:, None]
        starts = (columns * np.int32(other.size))[:, :, None, :] + other.starts
        values = self.values.transpose(0, 2, 1)[:, :, None, :, None] * other.values
        count = WIDTH * len(self.starts) * len(other.starts)
        values = np.ascontiguousarray(values).reshape(count, n_rows, WIDTH)
        return Bands(starts.reshape(count, n_rows), values, self.size * other.size)

    def __matmul__(self, coefficients: np.ndarray) -> np.ndarray:
        if coefficients.ndim == 1:
            return bands_kernel().times_vector(self.starts, self.values, np.ascontiguousarray(coefficients))
        return bands_kernel().times_matrix(self.starts, self.values, np.ascontiguousarray(coefficients))

    def __rmatmul__(self, vector: np.ndarray) -> np.ndarray:
        return bands_kernel().transposed_times(self.starts, self.values, np.ascontiguousarray(vector), self.size)

    def dense(self) -> np.ndarray:
        return bands_kernel().expand(self.starts, self.values, self.size)


def bands_kernel() -> ModuleType:
    return load_kernel("rflex.additive.smooths._bands")
