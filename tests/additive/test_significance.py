"""Tail probabilities and the Tweedie density, against other ways to the same numbers."""

import numpy as np
import pytest
from scipy.special import chdtrc, fdtrc, gammaln, logsumexp

from rflex import Tweedie
from rflex.additive.inference.significance import _moment_tail, mixture_tail


@pytest.mark.parametrize("count", [1, 2, 7])
@pytest.mark.parametrize("statistic", [0.05, 1.0, 6.0, 25.0])
def test_equal_weights_give_chi_squared_and_f(count, statistic):
    weights = np.full(count, 0.5)
    assert mixture_tail(statistic, weights, None) == pytest.approx(chdtrc(count, 2 * statistic), abs=2e-5)
    assert mixture_tail(statistic, weights, 30) == pytest.approx(fdtrc(count, 30, 2 * statistic / count), abs=2e-5)
    assert _moment_tail(statistic, weights, np.ones(count)) == pytest.approx(chdtrc(count, 2 * statistic), abs=1e-6)


@pytest.mark.parametrize("p", [1.02, 1.5, 1.97])
@pytest.mark.parametrize("y", [0.001, 0.7, 40.0, 3000.0])
def test_tweedie_series_equals_the_full_poisson_sum_of_gammas(p, y):
    scale, events = 0.3, np.arange(1.0, 20000)
    rate, shape, unit = y ** (2 - p) / (scale * (2 - p)), events * (2 - p) / (p - 1), scale * (p - 1) * y ** (p - 1)
    terms = events * np.log(rate) - rate - gammaln(events + 1) + shape * np.log(y / unit) - y / unit - gammaln(shape)
    value = Tweedie(p).saturated(np.array([y]), np.ones(1), scale).value
    assert value == pytest.approx(logsumexp(terms) - np.log(y), abs=1e-8)
