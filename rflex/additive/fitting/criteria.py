"""REML, ML, GCV and UBRE with their exact first and second derivatives (Wood 2011, JRSS B 73, 3).

The parameters are the family's theta, the log smoothing parameters rho, and log phi if REML or ML estimates the scale
phi. D is the deviance, D_p = D + beta'S beta, tau the effective degrees of freedom, and V the criterion. The other
symbols are those of variation.py.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rflex.additive.fitting.penalties import PenaltyBasis
from rflex.additive.fitting.reweighting import Pirls, ReweightedFit
from rflex.additive.fitting.solution import FitFailure, LeastSquares, PenalisedFit, inverse_of
from rflex.additive.fitting.variation import ReweightedVariation, Variation
from rflex.additive.smooths.structured import diagonal_like, each_times, each_trace, product_trace, stack_traces
from rflex.families.family import Family, Likelihood, Saturated

FAR_LOG_SCALE = 8.0


class Point(NamedTuple):
    """A criterion's value. Where no fit could be made the score is infinite, and the rest is that of the last point."""

    parameters: np.ndarray
    score: float
    solution: PenalisedFit
    scale: float = 1.0
    saturated: Saturated = Saturated(0.0, np.zeros(1), np.zeros((1, 1)))


class Slopes(NamedTuple):
    gradient: np.ndarray
    hessian: np.ndarray
    jacobian: np.ndarray  # of the coefficients, with a row for each of theta and rho


class Partials(NamedTuple):
    """The derivatives of V in D and tau."""

    D: float
    tau: float
    D_tau: float
    tau_tau: float


@dataclass
class Criterion:
    """`scale` is 0 if it is unknown, and `n` counts the rows that have weight."""

    problem: LeastSquares | Pirls
    basis: PenaltyBasis
    family: Family
    n: int
    gamma: float
    scale: float
    scale_estimator: str

    @property
    def label(self) -> str:
        """R's name for it."""
        return "UBRE" if self.scale else "GCV"

    @property
    def searches_scale(self) -> bool:
        """Whether log phi is the last parameter."""
        return False

    @property
    def n_theta(self) -> int:
        return self.family.n_theta

    def rho(self, parameters: np.ndarray) -> np.ndarray:
        return parameters[self.n_theta : self.n_theta + self.basis.n_free]

    def at(self, parameters: np.ndarray, previous: Point | None = None) -> Point:
        """The value, with the inner fit started from that of `previous`. Only the first point must succeed."""
        try:
            point = self._evaluate(parameters, None if previous is None else previous.solution)
            if not np.isfinite(point.score):
                raise FitFailure("the smoothness criterion is not finite at its starting values")
        except FitFailure:
            if previous is None:
                raise
            return previous._replace(parameters=parameters, score=np.inf)
        return point

    def first(self, start: np.ndarray) -> Point:
        """The point that a search starts from."""
        return self.at(start)

    def _evaluate(self, parameters: np.ndarray, previous: PenalisedFit | None) -> Point:
        raise NotImplementedError

    def slopes(self, point: Point) -> Slopes:
        raise NotImplementedError

    def size(self, point: Point) -> float:
        """What the tolerances of the search are relative to."""
        raise NotImplementedError

    def estimated_scale(self, solution: PenalisedFit) -> float:
        """Pearson's estimate, by default with the correction of Fletcher (2012, Biometrika 99, 230)."""
        spare = self.n - solution.edf
        if not isinstance(solution, ReweightedFit) or self.scale_estimator == "deviance":
            return solution.deviance / spare
        rows = solution.rows
        # Rows that are held at the edge of the family's range have no residual, so the correction takes them out of n.
        held = 0 if rows.idle is None else np.count_nonzero(rows.idle.stiffness)
        precision, slope = rows.family.precision_derivatives(rows.mu, 2)
        residuals = rows.y - rows.mu
        pearson = rows.weighted(residuals * precision) @ residuals / spare
        if self.scale_estimator == "pearson":
            return pearson
        skews = -residuals * slope / precision
        if rows.idle:
            skews[rows.idle.positions] = 0
        return pearson / (1 + max(-0.9, (skews.sum() - held) / self.n))


@dataclass
class PredictionError(Criterion):
    """GCV, V = n D / (n - gamma tau)^2, or with a known scale UBRE, V = D / n + (2 gamma tau / n - 1) phi."""

    def _evaluate(self, parameters: np.ndarray, previous: PenalisedFit | None) -> Point:
        yardstick = min(self.scale or 1.0, self.problem.unit) if isinstance(self.problem, Pirls) else 1.0
        solution = self.problem.solve(self.basis.at(parameters), self.family, previous, yardstick)
        return Point(parameters, self._score(solution), solution)

    def _score(self, fit: PenalisedFit) -> float:
        if self.scale:
            return fit.deviance / self.n + (2 * self.gamma * fit.edf / self.n - 1) * self.scale
        return self.n * fit.deviance / np.square(self.n - self.gamma * fit.edf)

    def size(self, point: Point) -> float:
        return abs(point.score) + abs(self.estimated_scale(point.solution))

    def slopes(self, point: Point) -> Slopes:
        fit = point.solution
        if self.scale:
            partials = Partials(1 / self.n, 2 * self.gamma * self.scale / self.n, 0.0, 0.0)
        else:
            spare = self.n - self.gamma * fit.edf
            V_D, V_tau = self.n / spare**2, 2 * self.gamma * point.score / spare
            partials = Partials(V_D, V_tau, 2 * self.gamma * V_D / spare, 3 * self.gamma * V_tau / spare)
        return self._chained(_variation_of(fit), partials)[0]

    @staticmethod
    def _chained(variation: Variation, partials: Partials) -> tuple[Slopes, np.ndarray]:
        """The slopes, and those of tau.

        By the chain rule through D and tau = tr(P G), where G is X'WX with Fisher's weights and P = (G + S)^-1.

        D_j    = -2 beta'S beta_j
        D_jk   = 2 beta_j' X'WX beta_k - 2 beta'S beta_jk
        tau_j  = tr(G_j PSP) - tr(S_j PGP)
        tau_jk = tr(G_jk PSP) - [j = k] tr(S_j PGP) + 2 tr(S_j P S_k PGP) - 2 tr(P G_j PSP G_k) + C_jk + C_kj,
                 with C_jk = tr(P G_j (PGP - PSP) S_k)
        """
        fit, (V_D, V_tau, V_D_tau, V_tau_tau) = variation.fit, partials
        S, beta_1, (G, P) = fit.penalty, variation.beta_1, fit.fisher
        PGP = P @ G @ P
        tau_1 = -S.traces(PGP)
        tau_2 = np.diag(tau_1) + 2 * S.pair_traces(P, PGP)
        D_beta = -2 * S.diagonal * fit.beta
        D_1 = beta_1 @ D_beta
        if isinstance(variation, ReweightedVariation):
            rows, X, PSP = variation.fit.rows, variation.fit.matrix, (P * S.diagonal) @ P
            dw, d2w = map(rows.weighted, rows.family.fisher_derivatives(rows.eta, rows.mu))
            G_1 = variation.gram_1(dw)
            PG_1 = each_times(P, G_1)
            tau_1 = tau_1 + [product_trace(G_j, PSP) for G_j in G_1]
            C = S.product_traces(PG_1, PGP - PSP)
            crossed = stack_traces(PG_1, each_times(PSP, G_1))
            tau_2 = tau_2 + C + C.T - 2 * crossed
            # The terms in beta_jk and G_jk, of both D and tau, are summed over the rows at once.
            q = V_tau * X.row_quadratic(PSP)
            V_2 = variation.second_order(V_D * D_beta + X.transposed_times(q * dw), q, d2w)
        else:
            half = variation.through_penalty(P @ (V_D * D_beta))
            V_2 = half + half.T
        cross = V_D_tau * np.outer(D_1, tau_1)
        V_2 = V_2 + V_tau * tau_2 + cross + cross.T
        V_2 += 2 * V_D * beta_1 @ fit.gram @ beta_1.T + V_tau_tau * np.outer(tau_1, tau_1)
        return Slopes(V_D * D_1 + V_tau * tau_1, V_2, beta_1), tau_1


@dataclass
class MarginalLikelihood(Criterion):
    """Laplace's approximation to minus the log marginal likelihood.

    With H = X'WX + S, the saturated log-likelihood l_s and M unpenalised coordinates, REML is

        V = (D_p / (2 phi) - l_s) / gamma + (log|H| - log|S|+) / 2 - M log(2 pi phi / gamma) / 2.

    ML leaves those coordinates out of H, and has no last term.
    """

    saturated: Likelihood
    is_restricted: bool
    null_dimension: int

    @property
    def label(self) -> str:
        return "REML" if self.is_restricted else "ML"

    @property
    def searches_scale(self) -> bool:
        return not self.scale

    def first(self, start: np.ndarray) -> Point:
        """R's starting scale ignores offsets, and in bam the weights and the family, so it can be in other units."""
        point = self.at(start)
        estimate = point.solution.penalised_deviance / self.n
        if not self.searches_scale or estimate <= 0 or abs(np.log(estimate / point.scale)) < FAR_LOG_SCALE:
            return point
        moved = self.at(np.append(start[:-1], np.log(estimate)), point)
        return moved if moved.score < point.score else point

    def _evaluate(self, parameters: np.ndarray, previous: PenalisedFit | None) -> Point:
        family = self.family.at(parameters[: self.n_theta])
        scale = self.scale or float(np.exp(parameters[-1]))
        solution = self.problem.solve(self.basis.at(self.rho(parameters)), family, previous, scale)
        return self._point(parameters, solution, family, scale)

    def _point(self, parameters: np.ndarray, solution: PenalisedFit, family: Family, scale: float) -> Point:
        saturated = self.saturated(family.theta, scale)
        score = (solution.penalised_deviance / (2 * scale) - saturated.value) / self.gamma
        return Point(parameters, score + self.complexity(solution, scale), solution, scale, saturated)

    def complexity(self, solution: PenalisedFit, scale: float) -> float:
        if not self.is_restricted:
            return solution.log_det_ratio(self.basis.n_penalised) / 2
        volume = self.null_dimension * np.log(2 * np.pi * scale / self.gamma)
        return (solution.log_det_ratio() + self.basis.log_det_offset - volume) / 2

    def size(self, point: Point) -> float:
        scale = point.scale if self.family.needs_likelihood else self.estimated_scale(point.solution)
        return abs(point.score) + abs(np.log(scale))

    def slopes(self, point: Point) -> Slopes:
        """With E = D_p / 2, which is stationary in beta, and K = log|H| - log|S|+:

        E_j  = beta'S_j beta / 2 for a rho, and the sum of dh/dtheta_j for a theta
        E_jk = f_j' beta_k, plus E_j on the diagonal for a rho, or the sum of d2h/dtheta_j dtheta_k
        """
        fit, split, count = point.solution, self.n_theta, self.n_theta + self.basis.n_free
        variation = _variation_of(fit)
        E_1 = np.zeros(count)
        E_1[split:] = variation.S_beta @ fit.beta / 2
        E_2 = np.diag(E_1) + variation.f @ variation.beta_1.T
        if isinstance(variation, ReweightedVariation):
            for j in range(split):
                E_1[j] = variation.h_1[j][0].sum()
                E_2[j, :split] += [h[0].sum() for h in variation.h_2[j]]
        K_1, K_2 = self._log_det_slopes(fit, variation)
        V_E = 1 / (point.scale * self.gamma)
        V_1, V_2 = np.empty(count + 1), np.empty((count + 1, count + 1))  # log phi comes last
        V_1[:count] = V_E * E_1 + K_1 / 2
        V_2[:count, :count] = V_E * E_2 + K_2 / 2
        V_2[count, :count] = V_2[:count, count] = -V_E * E_1
        V_2[count, count] = V_E * fit.penalised_deviance / 2
        V_1[count] = -V_2[count, count] - self.is_restricted * self.null_dimension / 2
        own, theirs = np.array([*range(split), count]), np.array([*range(split), -1])
        V_1[own] -= point.saturated.gradient[theirs] / self.gamma
        V_2[own[:, None], own] -= point.saturated.hessian[theirs[:, None], theirs] / self.gamma
        size = len(point.parameters)
        return Slopes(V_1[:size], V_2[:size, :size], variation.beta_1)

    def _log_det_slopes(self, fit: PenalisedFit, variation: Variation) -> tuple[np.ndarray, np.ndarray]:
        """With P = H^-1, Q the inverse of S on its range, and H_j = X'W_j X + S_j:

        K_j  = tr(P H_j) - tr(Q S_j)
        K_jk = tr(P X'W_jk X) + [j = k] tr((P - Q) S_j) - tr(P H_j P H_k) + tr(Q S_j Q S_k)
        """
        S, split, size = fit.penalty, self.n_theta, self.basis.n_penalised
        P = fit.inverse if self.is_restricted else inverse_of(fit.factor, size)
        Q = diagonal_like(P, np.append(1 / S.diagonal[:size], np.zeros(len(P) - size)))
        K_1 = np.zeros(len(variation.beta_1))
        K_1[split:] = S.traces(P - Q)
        K_2 = np.diag(K_1)
        K_2[split:, split:] += S.pair_traces(Q - P, Q + P)
        if isinstance(variation, ReweightedVariation) and len(K_1):
            X, (dw, d2w) = variation.fit.matrix, variation.higher
            PG_1 = each_times(P, variation.gram_1(dw))
            C = S.product_traces(PG_1, P)
            K_1 += each_trace(PG_1)
            K_2[:, split:] -= C
            K_2[split:] -= C.T
            q = X.row_quadratic(P)
            K_2 += variation.second_order(X.transposed_times(q * dw), q, d2w) - stack_traces(PG_1, PG_1)
        return K_1, K_2


def _variation_of(fit: PenalisedFit) -> Variation:
    return ReweightedVariation(fit) if isinstance(fit, ReweightedFit) else Variation(fit)
