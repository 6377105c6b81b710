"""The size of the weights, and the units and origins of the data, must not change a tree."""

import numpy as np
import pandas as pd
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


@pytest.mark.parametrize(
    ("response", "options"),
    [
        ("events", {}),
        ("factor(events)", {}),
        ("cbind(time, events)", {}),
        ("cbind(time, events)", {"parms": {"shrink": 0}}),
        ("cbind(time, events)", {"parms": {"method": "sqrt"}}),
        ("Surv(time, events)", {}),
    ],
)
def test_rows_without_weight_change_no_value_risk_or_primary_split(response, options):
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300), "time": rng.exponential(size=300)})
    d["w"], folds = np.arange(300) % 3 * 1.5, 1 + np.arange(300) % 4
    d["events"] = np.where(d.w > 0, (d.a > 0) & (rng.random(300) < 0.8), 1)
    d.loc[d.w == 0, "time"] *= 20
    common = {"weights": "w", "minsplit": 2, "minbucket": 10, **options}
    whole = rpart(f"{response} ~ a + b", d, xval=folds, **common)
    rest = rpart(f"{response} ~ a + b", d[d.w > 0], xval=folds[d.w > 0], **common)
    assert len(rest.frame) > 1
    assert_allclose(whole.frame[["wt", "dev", "yval"]], rest.frame[["wt", "dev", "yval"]], atol=1e-9)
    assert_allclose(whole.cptable, rest.cptable, equal_nan=options == {"parms": {"shrink": 0}})
    assert_allclose(predict(whole, d), predict(rest, d))
