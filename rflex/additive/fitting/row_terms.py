"""The family's terms for each row of a fit, computed in blocks that fit the cache and keep temporaries small."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from rflex.families.calculus import Term
from rflex.families.family import Family
from rflex.numerics.threads import row_blocks

BLOCK_ROWS = 2**15


class Idle(NamedTuple):
    """Rows that are out of the likelihood. They carry the values of the row `stand_in`, so that their terms are finite.

    Each adds `stiffness` (eta - anchor)^2 to the deviance. That is 0 for a row of no weight.
    """

    positions: np.ndarray
    stand_in: int
    stiffness: np.ndarray
    anchor: np.ndarray
    eta: np.ndarray  # their own

    @classmethod
    def among(cls, weights: np.ndarray | None) -> "Idle | None":
        if weights is None or weights.all():
            return None
        positions = np.flatnonzero(weights == 0)
        return cls(positions, int(weights.argmax()), *np.zeros((3, len(positions))))

    def masked(self, values: np.ndarray) -> np.ndarray:
        values = values.copy()
        values[self.positions] = values[self.stand_in]
        return values


class FittedRows(NamedTuple):
    """The response, the prior weights (None for ones), the linear predictor and the mean."""

    family: Family
    y: np.ndarray
    weights: np.ndarray | None
    eta: np.ndarray
    mu: np.ndarray
    idle: Idle | None = None

    def at(self, eta: np.ndarray) -> "FittedRows":
        moved = self._replace(eta=eta)
        if idle := self.idle:
            moved = self._replace(eta=idle.masked(eta), idle=idle._replace(eta=eta[idle.positions]))
        if self.family.link_function.is_identity:
            return moved._replace(mu=moved.eta)
        return moved._replace(mu=moved._columns(lambda part: [part.family.linkinv(part.eta)])[0])

    def with_family(self, family: Family) -> "FittedRows":
        return self._replace(family=family)

    def in_units(self, unit: float) -> "FittedRows":
        return self._replace(y=self.y / unit, mu=self.mu / unit)

    def unmasked(self) -> "FittedRows":
        """With the idle rows' own linear predictors and means."""
        if not self.idle:
            return self
        eta = self.eta.copy()
        eta[self.idle.positions] = self.idle.eta
        return self._replace(idle=None).at(eta)

    def weighted(self, values: Term) -> np.ndarray:
        if not isinstance(values, np.ndarray):
            values = np.full(len(self.y), values)
        return values if self.weights is None else values * self.weights

    def is_valid(self) -> bool:
        return self.family.valideta(self.eta) and self.family.validmu(self.mu)

    def deviance(self) -> float:
        """What the fit minimises; infinite where it is not defined."""
        shares = self.family.fitting_deviance
        total = sum(float(part.weighted(shares(part.y, part.mu)).sum()) for _, part in self._parts())
        if self.idle:
            total += self.idle.stiffness @ np.square(self.idle.eta - self.idle.anchor)
        return total if np.isfinite(total) else np.inf

    def valid_deviance(self) -> float:
        """Infinite too if a mean is out of range."""
        return self.deviance() if self.family.validmu(self.mu) else np.inf

    def derivatives(self, order: int, first: int = 1) -> list[np.ndarray]:
        """Those of half the deviance in eta, from the `first` to that of the given order."""

        def terms(part: FittedRows) -> list[np.ndarray]:
            unweighted = part.family.deviance_derivatives(part.y, part.eta, part.mu, order)
            return [part.weighted(term) for term in unweighted[first - 1 :]]

        columns = self._columns(terms)
        if (idle := self.idle) and first == 1:
            for column, values in zip(columns, (idle.stiffness * (idle.eta - idle.anchor), idle.stiffness)):
                column[idle.positions] = values
        return columns

    def fisher_weights(self) -> np.ndarray:
        weights = self._columns(
            lambda part: [part.family.information_weights(part.y, part.eta, part.mu, part.weights)]
        )[0]
        if self.idle:
            weights[self.idle.positions] = self.idle.stiffness
        return weights

    def theta_slopes(self) -> tuple[np.ndarray, np.ndarray]:
        """The gradient and Hessian of half the deviance in the family's parameters."""
        gradients, hessians = [], []
        for _, part in self._parts():
            first, second = part.family.theta_derivatives(part.y, part.mu)
            gradients.append([part.weighted(terms[0]).sum() for terms in first])
            hessians.append([[part.weighted(terms[0]).sum() for terms in row] for row in second])
        return np.sum(gradients, axis=0), np.sum(hessians, axis=0)

    def _parts(self) -> Iterator[tuple[slice, "FittedRows"]]:
        for block in row_blocks(len(self.y), BLOCK_ROWS):
            weights = None if self.weights is None else self.weights[block]
            yield block, FittedRows(self.family, self.y[block], weights, self.eta[block], self.mu[block])

    def _columns(self, terms: Callable[["FittedRows"], list[np.ndarray]]) -> list[np.ndarray]:
        if len(self.y) <= BLOCK_ROWS:
            return terms(self)
        columns: list[np.ndarray] = []
        for block, part in self._parts():
            values = terms(part)
            columns = columns or [np.empty(len(self.y)) for _ in values]
            for column, value in zip(columns, values):
                column[block] = value
        return columns
