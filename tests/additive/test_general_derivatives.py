"""The derivatives of every general family, and of its smoothness criterion, against finite differences."""

import numpy as np
import pytest
from scipy import stats

from rflex import fitted, logLik
from rflex.additive.general import fit as front
from rflex.additive.general.estimate import general_criterion
from rflex.additive.general.start import Start
from tests.additive.general_samples import MODELS, fit_of


@pytest.fixture
def task_of(monkeypatch):
    monkeypatch.setattr(front, "general_model", lambda task: task)
    with np.errstate(all="ignore"):
        yield fit_of


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, atol=tolerance * np.abs(expected).max())


@pytest.mark.parametrize("name", MODELS)
def test_likelihood_and_criterion(task_of, name):
    task, step = task_of(name), 1e-5
    start = Start(task)
    rho = start.rho()
    criterion = general_criterion(task, start, rho)
    point, likelihood = criterion.at(rho), task.likelihood

    beta, here = task.spread @ point.solution.basis_beta, point.solution.expansion
    directions = np.random.default_rng(1).normal(size=(2, len(beta))) / np.sqrt(np.abs(here.information.diagonal()))
    for direction in directions:
        above, below = (likelihood.expansion(beta + sign * step * direction) for sign in (1, -1))
        assert (above.value - below.value) / (2 * step) == pytest.approx(here.gradient @ direction, abs=1e-6)
        assert_close((below.gradient - above.gradient) / (2 * step), here.information @ direction, 1e-6)
    if name == "twlss":  # efs needs no more
        return

    slopes, step = criterion.slopes(point), 1e-3
    pairs = [[criterion.at(rho + sign * move, point) for sign in (1, -1)] for move in step * np.eye(len(rho))]
    assert_close([(above.score - below.score) / (2 * step) for above, below in pairs], slopes.gradient, 1e-4)
    changes = [criterion.slopes(above).gradient - criterion.slopes(below).gradient for above, below in pairs]
    assert_close(np.array(changes) / (2 * step), slopes.hessian, 1e-4)


DENSITIES = {
    "gaulss": lambda y, mean, precision: stats.norm.logpdf(y, mean, 1 / precision),
    "gammals": lambda y, mean, t: stats.gamma.logpdf(y, np.exp(-t), scale=mean * np.exp(t)),
    "gumbls": lambda y, mean, t: stats.gumbel_r.logpdf(y, mean - np.euler_gamma * np.exp(t), np.exp(t)),
    "gevlss": lambda y, location, t, shape: stats.genextreme.logpdf(y, -shape, location, np.exp(t)),
    "multinom": lambda y, a, b: np.choose(y.astype(int), [0 * a, a, b]) - np.log(1 + np.exp(a) + np.exp(b)),
}


@pytest.mark.parametrize("name", DENSITIES)
def test_log_likelihood_is_that_of_the_distribution(name):
    fit = fit_of(name)
    assert logLik(fit) == pytest.approx(DENSITIES[name](fit.y.to_numpy(), *fitted(fit).to_numpy().T).sum(), rel=1e-10)
