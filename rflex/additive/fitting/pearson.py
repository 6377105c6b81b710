"""The criteria that take an unknown scale from Pearson's statistic P: GACV, P-REML and P-ML.

The symbols are those of criteria.py.
"""

from dataclasses import dataclass

import numpy as np

from rflex.additive.fitting.criteria import MarginalLikelihood, Partials, Point, PredictionError, Slopes
from rflex.additive.fitting.reweighting import ReweightedFit
from rflex.additive.fitting.solution import PenalisedFit
from rflex.additive.fitting.variation import ReweightedVariation
from rflex.families.calculus import in_eta


def _pearson(fit: PenalisedFit) -> float:
    assert isinstance(fit, ReweightedFit)
    return float(fit.rows.weighted(np.square(fit.rows.y - fit.rows.mu) / fit.rows.family.variance(fit.rows.mu)).sum())


def _pearson_slopes(variation: ReweightedVariation) -> tuple[np.ndarray, np.ndarray]:
    """P_j and P_jk."""
    rows, matrix = variation.fit.rows, variation.fit.matrix
    (precision, once, twice), r = rows.family.precision_derivatives(rows.mu, 3), rows.y - rows.mu
    by_mu = r * (r * once - 2 * precision), 2 * precision + r * (r * twice - 4 * once)
    slope, bend = map(rows.weighted, in_eta(by_mu, rows.family.mean_derivatives(rows.eta, rows.mu, 2)))
    return variation.eta_1 @ slope, variation.second_order(matrix.transposed_times(slope), np.ones(len(r)), bend)


@dataclass
class ApproximateCrossValidation(PredictionError):
    """GACV, V = D / n + f P with f = 2 gamma tau / (n (n - gamma tau)); Xiang and Wahba (1996), Stat. Sinica 6, 675."""

    @property
    def label(self) -> str:
        return "GACV"

    def _factor(self, edf: float) -> tuple[float, float, float]:
        """f and its two derivatives in tau."""
        spare = self.n - self.gamma * edf
        return 2 * self.gamma * edf / (self.n * spare), 2 * self.gamma / spare**2, 4 * self.gamma**2 / spare**3

    def _score(self, fit: PenalisedFit) -> float:
        # Beyond the pole the score would fall without limit.
        is_sound = self.gamma * fit.edf < self.n
        return fit.deviance / self.n + self._factor(fit.edf)[0] * _pearson(fit) if is_sound else np.inf

    def slopes(self, point: Point) -> Slopes:
        assert isinstance(point.solution, ReweightedFit)
        variation, P = ReweightedVariation(point.solution), _pearson(point.solution)
        (f, f_tau, f_tau_tau), (P_1, P_2) = self._factor(point.solution.edf), _pearson_slopes(variation)
        (V_1, V_2, beta_1), tau_1 = self._chained(variation, Partials(1 / self.n, f_tau * P, 0.0, f_tau_tau * P))
        cross = f_tau * np.outer(P_1, tau_1)
        return Slopes(V_1 + f * P_1, V_2 + f * P_2 + cross + cross.T, beta_1)


@dataclass
class PearsonLikelihood(MarginalLikelihood):
    """REML or ML at phi = P / (n - M), which is no parameter of the search."""

    @property
    def label(self) -> str:
        return "P-REML" if self.is_restricted else "P-ML"

    @property
    def searches_scale(self) -> bool:
        return False

    def _evaluate(self, parameters: np.ndarray, previous: PenalisedFit | None) -> Point:
        yardstick = 1.0 if previous is None else previous.deviance / self.n
        solution = self.problem.solve(self.basis.at(parameters), self.family, previous, yardstick)
        return self._point(parameters, solution, self.family, _pearson(solution) / (self.n - self.null_dimension))

    def slopes(self, point: Point) -> Slopes:
        assert isinstance(point.solution, ReweightedFit)
        V_1, V_2, beta_1 = super().slopes(point._replace(parameters=np.append(point.parameters, np.log(point.scale))))
        P, (P_1, P_2) = _pearson(point.solution), _pearson_slopes(ReweightedVariation(point.solution))
        chain = np.vstack([np.eye(len(P_1)), P_1 / P])
        return Slopes(V_1 @ chain, chain.T @ V_2 @ chain + V_1[-1] * (P_2 / P - np.outer(P_1, P_1) / P**2), beta_1)
