"""Levels with no events, and responses with nothing to explain."""

import numpy as np
import pytest

import rflex as rf
from tests.additive.gam_samples import FITTERS, sample

pytestmark = pytest.mark.filterwarnings("error")
FAMILIES = [
    ("count", rf.poisson()),
    ("count", rf.nb()),
    ("amount", rf.tw()),
    ("event", rf.binomial("cloglog")),
    ("event", rf.binomial("cauchit")),
]


@pytest.mark.parametrize("way", FITTERS)
@pytest.mark.parametrize("smooth", ["s(x, bs='cr')", "s(x, bs='cr', by=g)"])
@pytest.mark.parametrize(("response", "family"), FAMILIES, ids=lambda value: getattr(value, "link", value))
def test_a_level_with_no_events_leaves_the_others_alone(way, smooth, response, family):
    d, knots = sample(), {"x": np.linspace(0, 1, 10)}
    others = d.g != "a"
    d.loc[~others, response] = 0
    fit, alone = (
        FITTERS[way](f"{response} ~ g + {smooth}", part, family=family, knots=knots) for part in (d, d[others])
    )
    assert rf.fitted(fit)[~others].max() < 1e-5
    np.testing.assert_allclose(rf.fitted(fit)[others], rf.fitted(alone), atol=0.03 * rf.fitted(alone).max())


@pytest.mark.parametrize("way", FITTERS)
@pytest.mark.parametrize("family", ["gaussian", "Gamma", "quasipoisson", "tw", "scat", "betar"])
def test_a_constant_response_is_refused(way, family):
    with pytest.raises(ValueError, match="y is constant"):
        FITTERS[way]("y ~ s(x)", sample().assign(y=0.3), family=family)


def test_a_response_that_is_constant_where_it_counts_is_refused():
    d = sample()
    with pytest.raises(ValueError, match="less the offset, is constant"):
        rf.gam("y ~ s(x) + offset(z)", d.assign(y=d.z + 1))
    with pytest.raises(ValueError, match="constant"):
        rf.gam("y ~ s(x)", d.assign(y=d.y.where(d.z > 0.5, 1)), weights=(d.z <= 0.5) * 1.0)
