"""The exact derivatives of every criterion, against differences of its values."""

from types import SimpleNamespace

import numpy as np
import pytest

from rflex import Tweedie, betar, clog, cnorm, cpois, nb, negbin, ocat, scat, tw, ziP
from rflex.additive.fitting.criteria import MarginalLikelihood, PredictionError
from rflex.additive.fitting.folds import Folds
from rflex.additive.fitting.neighbourhoods import NeighbourhoodError
from rflex.additive.fitting.pearson import ApproximateCrossValidation, PearsonLikelihood
from rflex.additive.fitting.penalties import PenaltyBasis
from rflex.additive.fitting.reweighting import Pirls
from rflex.additive.fitting.row_terms import FittedRows
from rflex.additive.smooths.matrix import ModelMatrix
from rflex.families.exponential import Gamma, binomial, gaussian, inverse_gaussian, poisson, quasi
from rflex.families.family import first_column
from rflex.families.links import power

ORDINARY = [
    gaussian(), gaussian("log"), poisson(), poisson("sqrt"), Gamma(), Gamma("log"), inverse_gaussian("log"),
    *map(binomial, ("logit", "probit", "cloglog", "cauchit")), quasi(power(1 / 3), "mu^2"), negbin(3), Tweedie(1.4),
    Tweedie(2),
]  # fmt: skip
EXTENDED = [nb(), nb(link="sqrt"), tw(), tw(-1.2), betar(), betar(link="probit"), scat(), scat(link="log")]
EXTENDED += [ocat(R=5), ziP(b=0.1), cnorm(), cnorm(link="log"), clog(), clog(link="sqrt"), cpois(), cpois("sqrt")]
N, WIDTH = 80, 16


def penalties(rng):
    """A single penalty, a pair that can be made diagonal together, and three that cannot."""
    roots = [(1, 4, 3), (5, 5, 3), (5, 5, 2), (10, 6, 3), (10, 6, 2), (10, 6, 4)]
    drawn = [(start, rng.normal(size=(rank, size))) for start, size, rank in roots]
    return [SimpleNamespace(matrix=b.T @ b, columns=slice(at, at + b.shape[1]), rank=len(b)) for at, b in drawn]


def in_part(family, counts, weights):
    """The counts as classes, with extra zeros, or with every kind of censoring."""
    if not family.takes_infinite_response:
        return np.where(counts > 3, counts, 0) if family.family.startswith("zero") else np.minimum(
            counts // 2 + 1, 5
        ), weights
    kind = np.arange(N) % 5
    limits = np.choose(kind, [counts, counts, np.inf, -np.inf, counts + 2.5])
    return np.column_stack([counts - 0.5 * (kind > 1), limits]), weights if family.theta else np.ones(N)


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
    if family.is_latent:
        y, weights = in_part(family, y, weights)
    family = family.started(first_column(y))
    response = family.prepare(y, weights)
    y = response.y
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
    if method.endswith("NCV"):
        # Single rows, neighbourhoods, and folds with more rows than there are coefficients.
        rows = np.arange(N)
        folds = [Folds(rows[:20, None], rows[:20, None]), Folds(rows[20:40, None] + [-1, 0, 1], rows[20:40, None])]
        folds.append(Folds(*[rows[40:].reshape(2, 20)] * 2))
        saturated = family.saturated_likelihood(response) if family.needs_likelihood else None
        criterion = NeighbourhoodError(*shared, folds, method == "QNCV", saturated)
        return criterion, np.r_[family.theta[: family.n_theta], rng.normal(2, 1, 4), [-1.0] * criterion.searches_scale]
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


@pytest.mark.parametrize("method", ["NCV", "QNCV"])
@pytest.mark.parametrize("family", [gaussian(), binomial("probit"), Gamma("log"), nb(), tw(), ocat(R=5), cnorm()])
def test_the_gradient_of_cross_validation_agrees_with_differences(family, method):
    criterion, parameters = criterion_for(family, method)
    centre = criterion.at(parameters)
    steps = 1e-4 * np.eye(len(parameters))
    differences = [
        criterion.at(parameters + h, centre).score - criterion.at(parameters - h, centre).score for h in steps
    ]
    np.testing.assert_allclose(criterion.slopes(centre).gradient, np.array(differences) / 2e-4, rtol=1e-5, atol=1e-6)


def test_overlapping_penalties_stay_accurate_far_apart():
    criterion, _ = criterion_for(gaussian(), "REML")
    scores = [criterion.at(np.array([0, 0, rho, -5, 0.0])).score for rho in (30, 40, 50)]
    np.testing.assert_allclose(scores, scores[0], rtol=1e-10)
