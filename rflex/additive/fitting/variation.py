"""How an inner fit moves with the parameters of the outer search (Wood 2011, JRSS B 73, 3).

Those are the family's theta and the log smoothing parameters rho. A suffix 1 or 2 marks first or second derivatives in
them, indexed j and k. h is half a row's deviance, with primes for derivatives in eta, W = diag(h''), and S = sum S_j,
where S_j includes its smoothing parameter. Differentiating the equations of the fit, X'h' + S beta = 0, gives

    beta_j = -(X'WX + S)^-1 f_j,   with f_j = S_j beta for a rho, and X' dh'/dtheta_j for a theta.
"""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from rflex.additive.fitting.reweighting import ReweightedFit
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.fitting.solution import PenalisedFit
from rflex.additive.smooths.structured import Stack, stacked
from rflex.families.calculus import Term, in_eta


class Variation:
    """That of a least-squares fit. `f_theta` holds the f_j of any theta."""

    def __init__(self, fit: PenalisedFit, f_theta: Sequence[np.ndarray] = ()) -> None:
        self.S_beta = fit.penalty.times(fit.beta)
        self.fit = fit
        self.f = np.vstack([*f_theta, self.S_beta]) if f_theta else self.S_beta
        self.beta_1 = -self.f @ fit.inverse

    def through_penalty(self, z: np.ndarray) -> np.ndarray:
        """A row for each rho of the matrix which, with its transpose, is the penalty's part of v' beta_jk.

        z is (X'WX + S)^-1 v.
        """
        half = -self.fit.penalty.times(z) @ self.beta_1.T
        half[:, len(self.beta_1) - len(half) :] -= np.diag(self.S_beta @ z) / 2
        return half


def theta_terms(rows: FittedRows) -> tuple[list[list[np.ndarray]], list[list[list[np.ndarray]]]]:
    """The first and second derivatives in theta of h and of its derivatives in eta."""
    if not rows.family.n_theta:
        return [], []
    mean = rows.family.mean_derivatives(rows.eta, rows.mu, 3)

    def by_eta(terms: Sequence[Term]) -> list[np.ndarray]:
        return [rows.weighted(term) for term in (terms[0], *in_eta(terms[1:], mean))]

    first, second = rows.family.theta_derivatives(rows.y, rows.mu)
    return [by_eta(terms) for terms in first], [[by_eta(terms) for terms in row] for row in second]


class ReweightedVariation(Variation):
    """`h_1[j][m]` and `h_2[j][k][m]` are the derivatives in theta of derivative m of h in eta."""

    fit: ReweightedFit

    def __init__(self, fit: ReweightedFit) -> None:
        self.n_theta = fit.rows.family.n_theta
        self.h_1, self.h_2 = theta_terms(fit.rows)
        super().__init__(fit, [fit.matrix.transposed_times(h[1]) for h in self.h_1])

    @cached_property
    def eta_1(self) -> np.ndarray:
        return np.array([self.fit.matrix.times(row) for row in self.beta_1])

    @cached_property
    def higher(self) -> list[np.ndarray]:
        """The third and fourth derivatives of h in eta."""
        return self.fit.rows.derivatives(4, first=3)

    def gram_1(self, dw: np.ndarray) -> Stack:
        """X' W_j X for each j, where the weights have the derivative `dw` in eta."""
        matrix, eta_1 = self.fit.matrix, self.eta_1

        def gram(j: int) -> np.ndarray:
            change = dw * eta_1[j]
            return matrix.gram(change + self.h_1[j][2] if j < self.n_theta else change)

        return stacked(matrix.for_each(gram, len(eta_1)))

    def second_order(self, v: np.ndarray, q: np.ndarray, d2w: np.ndarray) -> np.ndarray:
        """v' beta_jk + q' w_jk, with w_jk taken at eta_jk = 0; the weights have the second derivative `d2w` in eta.

        With z = (X'WX + S)^-1 v, the first term is -z' times the second derivative of the equations of the fit at
        beta_jk = 0. So no beta_jk is formed.
        """
        fit, split = self.fit, self.n_theta
        z = fit.inverse @ v
        Xz = fit.matrix.times(z)
        half = np.zeros((len(self.beta_1),) * 2)
        half[split:] = self.through_penalty(z)
        half += (self.eta_1 * (q * d2w - Xz * self.higher[0])) @ self.eta_1.T / 2
        for j in range(split):
            half[j] += self.eta_1 @ (q * self.h_1[j][3] - Xz * self.h_1[j][2])
            half[j, :split] += [(q @ h[2] - Xz @ h[1]) / 2 for h in self.h_2[j]]
        return half + half.T
