"""A log-likelihood l as a function of the coefficients, and those that are sums over rows.

H is minus the Hessian of l. Subscripts a to d run over the linear predictors, and on l they are derivatives of one
row's term. Moving the coefficients along a direction j moves each row's predictors by u_j.
"""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, Protocol

import numpy as np

from rflex.families.series import Series, variables
from rflex.families.series_plans import indices_of
from rflex.numerics.gram import weighted_gram
from rflex.numerics.threads import row_blocks

# The derivatives that go through the series at once, which must fit the cache.
_SERIES_CELLS = 2**17


class Design:
    """The predictors' columns, side by side: predictor a is `columns[a].T @ beta[spans[a]] + offsets[a]`."""

    def __init__(self, columns: Sequence[np.ndarray], offsets: Sequence[np.ndarray | None]) -> None:
        self.columns, self.offsets = columns, offsets
        self.spans = [slice(*ends) for ends in pairwise(accumulate(map(len, columns), initial=0))]
        self.width, self.n_rows = self.spans[-1].stop, columns[0].shape[1]
        self._pairs = [
            (pair, columns[a], columns[b], (self.spans[a], self.spans[b]))
            for pair, (a, b) in enumerate(indices_of(len(columns), 2))
        ]

    def moves(self, beta: np.ndarray, rows: slice = slice(None)) -> np.ndarray:
        """The predictors without their offsets, for one vector of coefficients or for each row of a matrix."""
        return np.array([beta[..., span] @ x[:, rows] for x, span in zip(self.columns, self.spans)])

    def predictors(self, beta: np.ndarray) -> np.ndarray:
        eta = self.moves(beta)
        for values, offset in zip(eta, self.offsets):
            if offset is not None:
                values += offset
        return eta

    def transposed_times(self, values: Sequence[np.ndarray] | np.ndarray, rows: slice) -> np.ndarray:
        return np.concatenate([x[:, rows] @ own for x, own in zip(self.columns, values)])

    def subtract_products(self, total: np.ndarray, weights: Sequence[np.ndarray | None], rows: slice) -> None:
        """Take X_a' diag(weights) X_b from the blocks with a <= b."""
        for pair, left, right, block in self._pairs:
            if (own := weights[pair]) is not None:
                total[block] -= weighted_gram(left.T[rows], own, None if left is right else right.T[rows])

    def mirrored(self, total: np.ndarray) -> np.ndarray:
        for *_, (first, second) in self._pairs:
            if first != second:
                total[..., second, first] = total[..., first, second].swapaxes(-1, -2)
        return total

    def quadratic(self, matrix: np.ndarray, rows: slice) -> np.ndarray:
        """x_a' M x_b in each row, for each pair a <= b."""
        return np.array([
            np.einsum("ij,ji->i", left[:, rows].T @ matrix[block], right[:, rows])
            for _, left, right, block in self._pairs
        ])  # fmt: skip


class Expansion(NamedTuple):
    value: float
    gradient: np.ndarray
    information: np.ndarray  # H


class Bending(NamedTuple):
    """How H changes with the coefficients, and how tr(P H) does for a fixed symmetric P."""

    changes: np.ndarray  # of H, along each direction
    trace_gradient: np.ndarray
    trace_hessian: np.ndarray  # in the directions


class Likelihood(Protocol):
    def expansion(self, beta: np.ndarray, floor: float = -np.inf) -> Expansion | None:
        """None if l is below `floor`, or if anything is not finite."""

    def bending(self, beta: np.ndarray, directions: np.ndarray, inverse: np.ndarray) -> Bending:
        """`directions` has one in each row, and `inverse` is P."""


def if_finite(expansion: Expansion) -> Expansion | None:
    return expansion if np.isfinite(expansion.value + expansion.gradient.sum() + expansion.information.sum()) else None


class RowLikelihood:
    """The sum over rows of `log_density(y, *predictors)`."""

    def __init__(self, design: Design, y: np.ndarray, log_density: Callable[..., Series]) -> None:
        self.design, self.y, self.log_density = design, y, log_density
        self.count = len(design.spans)
        self.pairs = indices_of(self.count, 2)
        sizes = {order: max(_SERIES_CELLS // len(indices_of(self.count + 1, order)), 512) for order in (2, 4)}
        self.blocks = {order: row_blocks(design.n_rows, size) for order, size in sizes.items()}

    def _series(self, beta: np.ndarray, order: int) -> Iterator[tuple[slice, Series]]:
        eta = self.design.predictors(beta)
        for rows in self.blocks[order]:
            yield rows, self.log_density(self.y[rows], *variables(eta[:, rows], order))

    def expansion(self, beta: np.ndarray, floor: float = -np.inf) -> Expansion | None:
        design, blocks = self.design, list(self._series(beta, 2))
        value = float(sum(series.value.sum() for _, series in blocks))
        if not value >= floor:
            return None
        gradient, information = np.zeros(design.width), np.zeros((design.width,) * 2)
        for rows, series in blocks:
            gradient += design.transposed_times([series.derivative(a) for a in range(self.count)], rows)
            weights = [series.derivative(*pair) if pair in series.support.row else None for pair in self.pairs]
            design.subtract_products(information, weights, rows)
        return if_finite(Expansion(value, gradient, design.mirrored(information)))

    def bending(self, beta: np.ndarray, directions: np.ndarray, inverse: np.ndarray) -> Bending:
        """With Q_ab = x_a' P x_b, tr(P H) is minus the sum of Q_ab l_ab."""
        design, count, size = self.design, self.count, len(directions)
        changes, gradient = np.zeros((size, design.width, design.width)), np.zeros(design.width)
        half = np.zeros((size, size))
        for rows, series in self._series(beta, 4):
            u, Q = design.moves(directions, rows), design.quadratic(inverse, rows)
            for j, change in enumerate(changes):
                weights = series.contracted(count, 2, 1, np.ascontiguousarray(u[:, j]))
                design.subtract_products(change, list(weights), rows)
            gradient -= design.transposed_times(series.contracted(count, 1, 2, Q), rows)
            for (c, d), fourth in zip(self.pairs, series.contracted(count, 2, 2, Q)):
                half -= (u[c] * fourth) @ u[d].T / (2 if c == d else 1)
        return Bending(design.mirrored(changes), gradient, half + half.T)
