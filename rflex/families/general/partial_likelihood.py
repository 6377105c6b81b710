"""Cox's partial likelihood, with Breslow's treatment of ties.

Each time t with d_t events has a risk set, over which R_t sums exp(eta) and E_t averages with those weights. Then
l = sum(delta eta) - sum(d_t log R_t), and every derivative of log R_t is a joint cumulant under E_t. m_t is E_t x.
"""

from typing import NamedTuple

import numpy as np

from rflex.families.general.likelihood import Bending, Design, Expansion, if_finite
from rflex.numerics.gram import weighted_gram
from rflex.numerics.kernels import load_kernel
from rflex.numerics.threads import row_blocks

_BLOCK_SETS = 256


class RiskSets:
    """Those of a response with the columns time, stratum and event. `order` sorts its rows from the latest time."""

    def __init__(self, y: np.ndarray) -> None:
        self.order = np.lexsort((-y[:, 0], y[:, 1]))
        times, strata, self.events = np.ascontiguousarray(y[self.order].T)
        is_new = strata[1:] != strata[:-1]
        ends = np.flatnonzero(np.append(is_new | (times[1:] != times[:-1]), True)) + 1
        counts = np.diff(np.cumsum(self.events)[ends - 1], prepend=0)
        self.ends, self.counts = ends[counts > 0], counts[counts > 0]
        self.times, self.strata = times[self.ends - 1], strata[self.ends - 1]
        self.firsts = np.searchsorted(strata, self.strata)
        self._kernel = load_kernel("rflex.families.general._risk_sets")

    def over_rows(self, values: np.ndarray, weights: np.ndarray, factors: np.ndarray) -> np.ndarray:
        sums = self._kernel.over_rows(self.firsts, self.ends, values.reshape(len(values), -1), weights, factors)
        return sums.reshape(len(sums), *values.shape[1:])

    def over_sets(self, values: np.ndarray, factors: np.ndarray) -> np.ndarray:
        columns = values.reshape(len(values), -1)
        sums = self._kernel.over_sets(self.firsts, self.ends, columns, factors, len(self.order))
        return sums.reshape(len(sums), *values.shape[1:])

    def at(self, eta: np.ndarray) -> "Risks":
        """`eta` is on the sorted rows."""
        top = float(eta.max())
        rates, ones = np.exp(eta - top), np.ones(len(self.ends))
        return Risks(self, top, rates, 1 / self.over_rows(rates, np.ones(len(eta)), ones))


class Risks(NamedTuple):
    """`rates` are exp(eta - top), and `shares` the reciprocals of their sums over each set."""

    sets: RiskSets
    top: float
    rates: np.ndarray
    shares: np.ndarray

    def mean(self, values: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        """E_t of the values, times any weights."""
        return self.sets.over_rows(values, self.rates if weights is None else self.rates * weights, self.shares)

    def spread(self, values: np.ndarray) -> np.ndarray:
        """The weights of the rows in the sum of d_t values_t E_t(.)."""
        sums = self.sets.over_sets(values, self.sets.counts * self.shares)
        sums *= self.rates if sums.ndim == 1 else self.rates[:, None]
        return sums

    def hazards(self) -> np.ndarray:
        """Each row's cumulative hazard at its own time."""
        return self.spread(np.ones(len(self.shares)))


class PartialLikelihood:
    def __init__(self, design: Design, y: np.ndarray) -> None:
        self.sets = sets = RiskSets(y)
        self.x = np.ascontiguousarray(design.columns[0].T[sets.order])
        self.offset = 0.0 if design.offsets[0] is None else design.offsets[0][sets.order]

    def expansion(self, beta: np.ndarray, floor: float = -np.inf) -> Expansion | None:
        x, sets = self.x, self.sets
        eta = x @ beta + self.offset
        risks = sets.at(eta)
        value = float(sets.events @ (eta - risks.top) + sets.counts @ np.log(risks.shares))
        if not value >= floor:
            return None
        hazards = risks.hazards()
        information = weighted_gram(x, hazards) - weighted_gram(risks.mean(x), sets.counts)
        return if_finite(Expansion(value, (sets.events - hazards) @ x, information))

    def bending(self, beta: np.ndarray, directions: np.ndarray, inverse: np.ndarray) -> Bending:
        """With s = (x - m)'P(x - m), c_j = Cov(x, u_j) and sigma = s - E s, the sums over t of d_t times

        the change of H:        E[(x - m)(x - m)' (u_j - E u_j)]
        the trace's gradient:   E[sigma x]
        the trace's Hessian:    E[sigma (u_j - E u_j)(u_k - E u_k)] - 2 c_j' P c_k
        """
        x, counts = self.x, self.sets.counts
        risks, u = self.sets.at(x @ beta + self.offset), x @ directions.T
        hazards, m, u_mean = risks.hazards(), risks.mean(x), risks.mean(u)
        q, Pm = np.einsum("ij,ij->i", x @ inverse, x), m @ inverse
        centre = 2 * np.einsum("ij,ij->i", Pm, m) - risks.mean(q)  # m'Pm - E s
        sigma = hazards * q - 2 * np.einsum("ij,ij->i", x, risks.spread(Pm)) + risks.spread(centre)
        sigma_u = risks.mean(u, q) + centre[:, None] * u_mean
        weights = hazards[:, None] * u - risks.spread(u_mean)
        changes, size = np.empty((len(directions), *inverse.shape)), len(directions)
        covariances = np.empty((size, *m.shape))
        for j, c in enumerate(covariances):
            xu = risks.mean(x, u[:, j])
            sigma_u[:, j] -= 2 * np.einsum("ij,ij->i", Pm, xu)
            np.subtract(xu, np.multiply(m, u_mean[:, j, None], out=c), out=c)
            half = weighted_gram(c, counts, m)
            changes[j] = weighted_gram(x, weights[:, j]) - half - half.T
        cross = (u_mean.T * counts) @ sigma_u
        hessian = (u.T * sigma) @ u - cross - cross.T
        for sets in row_blocks(len(m), _BLOCK_SETS):
            c = covariances[:, sets] * np.sqrt(counts[sets, None])
            hessian -= 2 * (c @ inverse).reshape(size, -1) @ c.reshape(size, -1).T
        return Bending(changes, sigma @ x, hessian)
