"""Unpenalised coefficients that run to infinity, as when a class never occurs at one level of a factor.

The information along them vanishes, so log|H + S| would depend on when the inner fit happened to stop, and the search
for smoothness could not converge. A very weak normal prior on just those directions gives them a place of rest.
"""

from dataclasses import dataclass

import numpy as np

from rflex.additive.fitting.penalties import eigen
from rflex.families.general.likelihood import Bending, Expansion, Likelihood

VANISHED = 1e-10  # of the information at the start
PRIOR_PRECISION = 1e-7  # in rows of data


@dataclass
class Anchored:
    """l - (beta - anchor)' precision (beta - anchor) / 2."""

    likelihood: Likelihood
    anchor: np.ndarray
    precision: np.ndarray

    def expansion(self, beta: np.ndarray, floor: float = -np.inf) -> Expansion | None:
        pull = self.precision @ (beta - self.anchor)
        cost = pull @ (beta - self.anchor) / 2
        found = self.likelihood.expansion(beta, floor + cost)
        return found and Expansion(found.value - cost, found.gradient - pull, found.information + self.precision)

    def bending(self, beta: np.ndarray, directions: np.ndarray, inverse: np.ndarray) -> Bending:
        return self.likelihood.bending(beta, directions, inverse)


def runaway_precision(first: np.ndarray, last: np.ndarray, null: np.ndarray, n_rows: int) -> np.ndarray | None:
    """The prior's, if the `last` information has lost any direction among the columns of `null`."""
    if not null.size:
        return None
    sizes = np.sqrt(np.abs(np.einsum("ij,ij->j", null, first @ null)))
    sizes[sizes == 0] = 1
    values, vectors = eigen(null.T @ last @ null / sizes / sizes[:, None])
    if not (is_lost := np.abs(values) < VANISHED).any():
        return None
    lost = np.linalg.pinv(null).T @ (vectors[:, is_lost] * sizes[:, None])
    return PRIOR_PRECISION / n_rows * lost @ lost.T
