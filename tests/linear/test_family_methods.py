"""Each family's draws, quantiles and saturated likelihood agree with its other methods."""

import numpy as np
import pytest

from rflex import (
    Gamma,
    Tweedie,
    betar,
    binomial,
    gaussian,
    inverse_gaussian,
    nb,
    negbin,
    poisson,
    quasi,
    quasibinomial,
    quasipoisson,
    scat,
    set_seed,
    tw,
)
from rflex.storage.manifest import decode, encode

WITH_QUANTILES = [gaussian(), binomial(), poisson(), Gamma(), nb(2), negbin(2), betar(5)]
WITH_DRAWS = [*WITH_QUANTILES, inverse_gaussian(), scat([12, 0.5]), tw(1.4), Tweedie(1.4), Tweedie(2)]
QUASI = [quasi("log", "mu^2"), quasibinomial(), quasipoisson()]
N = 8000
MU, ONES, CHANCES = np.full(N, 0.4), np.ones(N), (np.arange(N) + 0.5) / N


def name(family):
    return family.family


def scale_of(family):
    return 1.0 if family.has_fixed_dispersion else 0.5


def draw(family):
    set_seed(1)
    return family.sampler(MU, ONES, scale_of(family))().astype(float)


@pytest.mark.parametrize("family", WITH_DRAWS, ids=name)
def test_draws_have_the_mean_and_the_variance(family):
    y, variance = draw(family), scale_of(family) * family.variance(MU)[0]
    assert y.mean() == pytest.approx(0.4, abs=4 * np.sqrt(variance / N))
    assert y.var() == pytest.approx(variance, abs=4 * np.square(y - 0.4).std() / np.sqrt(N) + 1e-3)


@pytest.mark.parametrize("family", WITH_QUANTILES, ids=name)
def test_quantiles_have_the_mean_and_the_variance(family):
    y = family.quantile_function(CHANCES, MU, ONES, scale_of(family))(np.arange(N))
    assert (y.mean(), y.var()) == pytest.approx((0.4, scale_of(family) * family.variance(MU)[0]), rel=5e-3)


@pytest.mark.parametrize("family", WITH_DRAWS, ids=name)
def test_the_aic_is_the_deviance_less_twice_the_saturated_likelihood(family):
    response, scale = family.prepare(draw(family)), scale_of(family)
    deviance = family.fitting_deviance(response.y, MU).sum()
    scale = scale if family.has_fixed_dispersion else deviance / N
    saturated = family.saturated_likelihood(response)(family.theta, scale).value
    expected = deviance / scale - 2 * saturated + 2 * (not family.has_fixed_dispersion)
    assert family.aic_at_scale(response, MU, deviance, scale, True) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("family", QUASI, ids=name)
def test_a_quasi_family_has_no_distribution(family):
    assert family.sampler(MU, ONES, 1.0) is None
    assert family.quantile_function(CHANCES, MU, ONES, 1.0) is None
    assert np.isnan(family.aic(MU, ONES, MU, ONES, 1.0))


@pytest.mark.parametrize("family", WITH_DRAWS + QUASI, ids=name)
def test_a_family_is_stored_whole(family):
    assert decode(*encode(family)) == family
