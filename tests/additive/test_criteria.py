"""The exact derivatives of every criterion, against differences of its values."""

from types import SimpleNamespace

import numpy as np
import pytest

from rflex.additive.fitting.criteria import MarginalLikelihood, PredictionError
from rflex.additive.fitting.pearson import ApproximateCrossValidation, PearsonLikelihood
from rflex.additive.fitting.penalties import PenaltyBasis
from rflex.additive.fitting.reweighting import Pirls
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.families import Tweedie, betar, nb, negbin, scat, tw
from rflex.families.exponential import Gamma, binomial, gaussian, inverse_gaussian, poisson, quasi
from rflex.families.links import power

ORDINARY = [
    gaussian(), gaussian("log"), poisson(), poisson("sqrt"), Gamma(), Gamma("log"), inverse_gaussian("log"),
    *map(binomial, ("logit", "probit", "cloglog", "cauchit")), quasi(power(1 / 3), "mu^2"), negbin(3), Tweedie(1.4),
    Tweedie(2),
]  # fmt: skip
EXTENDED = [nb(), nb(link="sqrt"), tw(), tw(-1.2), betar(), betar(link="probit"), scat(), scat(link="log")]
N, WIDTH = 80, 16


def penalties(rng):
    """A single penalty, a pair that can be made diagonal together, and three that cannot."""
    roots = [(1, 4, 3), (5, 5, 3), (5, 5, 2), (10, 6, 3), (10, 6, 2), (10, 6, 4)]
    drawn = [(start, rng.normal(size=(rank, size))) for start, size, rank in roots]
    return [SimpleNamespace(matrix=b.T @ b, columns=slice(at, at + b.shape[1]), rank=len(b)) for at, b in drawn]


def criterion_for(family, method):
    rng = np.random.default_rng(1)
    x = np.column_stack([np.ones(N), rng.normal(size=(N, WIDTH - 1))])
    mean = np.exp(1.5 + 0.2 * x[:, 1] - 0.1 * x[:, 6])
    weights = rng.integers(1, 4, N).astype(float)
    if family.is_binomial:
        y = rng.binomial(weights.astype(int), mean / (4 + mean)) / weights
    elif family.family.startswith("Beta"):
        y = rng.beta(mean, 4)
    else:
        y = rng.poisson(mean) + 1.0
    family = family.started(y)
    response = family.prepare(y, weights)
    links = SimpleNamespace(matrix=np.eye(5)[[0, 1, 0, 2, 3, 4]][:, :4], log_offset=np.zeros(6))
    basis = PenaltyBasis.of(penalties(rng), links, WIDTH)
    start = FittedRows(family, y, weights, family.linkfun(response.mustart), response.mustart)
    problem = Pirls(ModelMatrix(N, WIDTH, (x @ basis.forward).__getitem__, N), None, start, 1e-13, 200)
    scale = 1.0 if family.has_fixed_dispersion else 0.0
    shared = problem, basis, family, N, 1.3, scale, "fletcher"
    if method == "GCV":
        return PredictionError(*shared), rng.normal(size=4)
    if method == "GACV":
        return ApproximateCrossValidation(*shared), rng.normal(size=4)
    if method.startswith("P-"):
        saturated = family.saturated_likelihood(response)
        return PearsonLikelihood(*shared, saturated, method == "P-REML", 4), rng.normal(size=4)
    criterion = MarginalLikelihood(*shared, family.saturated_likelihood(response), method == "REML", 4)
    return criterion, np.r_[family.theta[: criterion.n_theta], rng.normal(size=4), [-1.0] * (not scale)]


CASES = [(f, m) for f in ORDINARY for m in ("GCV", "REML")] + [(f, m) for f in EXTENDED for m in ("REML", "ML")]
CASES += [(f, m) for f in (gaussian(), Gamma("log"), Tweedie(1.4)) for m in ("GACV", "P-REML", "P-ML")]


@pytest.mark.parametrize(("family", "method"), CASES, ids=[f"{f.family}-{f.link}-{m}" for f, m in CASES])
def test_derivatives_agree_with_differences(family, method):
    criterion, parameters = criterion_for(family, method)
    centre = criterion.at(parameters)
    gradient, hessian, _ = criterion.slopes(centre)
    direction = np.random.default_rng(2).normal(size=len(parameters))
    above, below = (criterion.at(parameters + step * direction, centre) for step in (1e-4, -1e-4))
    assert (above.score - below.score) / 2e-4 == pytest.approx(gradient @ direction, rel=1e-5, abs=1e-7)
    difference = (criterion.slopes(above).gradient - criterion.slopes(below).gradient) / 2e-4
    np.testing.assert_allclose(hessian @ direction, difference, rtol=1e-5, atol=1e-6 * np.abs(difference).max())


def test_overlapping_penalties_stay_accurate_far_apart():
    criterion, _ = criterion_for(gaussian(), "REML")
    scores = [criterion.at(np.array([0, 0, rho, -5, 0.0])).score for rho in (30, 40, 50)]
    np.testing.assert_allclose(scores, scores[0], rtol=1e-10)
