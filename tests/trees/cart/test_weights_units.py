"""The size of the weights, and the units and origins of the data, must not change a tree."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from rflex import data, nobs, predict, rpart, set_seed

OZONE = data("ozone")


def fit(d=OZONE, **options):
    set_seed(1)
    return rpart("upo3 ~ .", d, **options)


@pytest.mark.parametrize("method", ["anova", "poisson"])
def test_tiny_weights_give_the_tree_and_the_errors_of_ordinary_ones(method):
    weights = np.random.default_rng(0).uniform(0.5, 2, len(OZONE))
    tiny, ordinary = (fit(method=method, weights=w) for w in (weights * 1e-6, weights / weights.mean()))
    assert_allclose(tiny.cptable, ordinary.cptable)
    assert_allclose(predict(tiny), predict(ordinary))


@pytest.mark.parametrize(("scale", "origin"), [(1e6, 0), (1e-6, 0), (1, 1e9)])
def test_units_and_origins_change_nothing(scale, origin):
    assert_allclose((predict(fit(OZONE * scale + origin)) - origin) / scale, predict(fit()), rtol=1e-5)


def test_rows_without_weight_are_not_observations():
    assert nobs(fit(weights=np.arange(330) % 2)) == 165
