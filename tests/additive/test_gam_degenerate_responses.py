"""Levels with no events, and responses with nothing to explain."""

import numpy as np
import pandas as pd
import pytest

import rflex as rf
from tests.additive.gam_samples import FITTERS, TERMS, sample

pytestmark = pytest.mark.filterwarnings("error")
FAMILIES = [
    ("count", rf.poisson()),
    ("count", rf.nb()),
    ("event", rf.binomial("cloglog")),
    ("event", rf.binomial("cauchit")),
]


@pytest.mark.parametrize("smooth", ["s(x, bs='cr')", "s(x, bs='cr', by=g)"])
@pytest.mark.parametrize(
    ("way", "response", "family"),
    [*((way, *pair) for way in FITTERS for pair in FAMILIES), ("REML", "amount", rf.tw())],
    ids=lambda value: getattr(value, "link", value),
)
def test_a_level_with_no_events_leaves_the_others_alone(way, smooth, response, family):
    d, knots = sample(), {"x": np.linspace(0, 1, 10)}
    others = d.g != "a"
    d.loc[~others, response] = 0
    fit, alone = (
        FITTERS[way](f"{response} ~ g + {smooth}", part, family=family, knots=knots) for part in (d, d[others])
    )
    assert rf.fitted(fit)[~others].max() < 1e-5
    np.testing.assert_allclose(rf.fitted(fit)[others], rf.fitted(alone), atol=0.03 * rf.fitted(alone).max())


@pytest.mark.parametrize("way", ["REML", "bam", "discrete"])
@pytest.mark.parametrize(("response", "family"), [("count", rf.quasipoisson()), ("amount", rf.tw())])
def test_a_level_with_no_events_does_not_dilute_the_scale(way, response, family):
    d = sample(n=600)
    d.loc[d.g == "a", response] = 0
    fit, alone = (FITTERS[way](f"{response} ~ g + s(x, bs='cr')", part, family=family) for part in (d, d[d.g != "a"]))
    assert fit.sig2 == pytest.approx(alone.sig2, rel=0.01)


@pytest.mark.parametrize("way", FITTERS)
@pytest.mark.parametrize("family", ["gaussian", "Gamma", "quasipoisson", "tw", "scat", "betar"])
def test_a_constant_response_is_refused(way, family):
    with pytest.raises(ValueError, match="y is constant"):
        FITTERS[way]("y ~ s(x) - 1" if family == "gaussian" else "y ~ s(x)", sample().assign(y=0.3), family=family)


@pytest.mark.parametrize("value", [0, 0.3, -2e9])
def test_gcv_fits_a_constant_and_finds_nothing_significant(value):
    fit = rf.gam("y ~ s(x) + z", sample().assign(y=value))
    tests = rf.summary(fit)
    assert (rf.fitted(fit) == value).all()
    assert tests.edf[0] < 1.01 and tests.s_pv[0] > 0.99 and tests.p_table.iloc[1, -1] > 0.99


@pytest.mark.filterwarnings("ignore")
def test_an_exact_fit_does_not_find_rounding_significant():
    d = sample(2)
    assert rf.summary(rf.gam("y" + TERMS, d.assign(y=2 * d.x + 1))).s_pv[1] > 0.9


def test_a_response_that_is_constant_where_it_counts_is_refused():
    d = sample()
    with pytest.raises(ValueError, match="less the offset, is constant"):
        rf.gam("y ~ s(x) + offset(z)", d.assign(y=d.z + 1), method="REML")
    with pytest.raises(ValueError, match="constant"):
        rf.gam("y ~ s(x)", d.assign(y=0), family="nb")
    with pytest.raises(ValueError, match="constant"):
        rf.gam("y ~ s(x)", d.assign(y=d.y.where(d.z > 0.5, 1)), weights=(d.z <= 0.5) * 1.0, method="REML")


@pytest.mark.parametrize("bound", [0, 1, 1 - 1e-16])
def test_betar_refuses_a_response_at_its_bounds_unless_it_has_no_weight(bound):
    d = sample().assign(p=lambda d: 1 / (1 + np.exp(-d.y)), w=1.0)
    d.loc[d.index[0], ["p", "w"]] = bound, 0
    with pytest.raises(ValueError, match="p is 0 or 1 in 1 row,"):
        rf.gam("p ~ x", d, family=rf.betar)
    fit, rest = rf.gam("p ~ x", d, family=rf.betar, weights="w"), rf.gam("p ~ x", d[1:], family=rf.betar)
    np.testing.assert_allclose(rf.coef(fit), rf.coef(rest), rtol=1e-6)


def test_a_level_with_no_events_does_not_swell_a_tweedie_scale():
    d = sample(n=600)
    d.loc[d.g == "a", "amount"] = 0
    fit, alone = (rf.gam("amount ~ g + s(x, bs='cr')", part, family=rf.Tweedie(1.5)) for part in (d, d[d.g != "a"]))
    assert fit.sig2 == pytest.approx(alone.sig2, rel=0.01)


def test_more_coefficients_than_rows_are_not_fitted_to_rounding():
    for seed in range(40):
        rng = np.random.default_rng(seed)
        a, b, c, noise = rng.normal(size=(4, 40))
        d = {"a": a, "c": c, "g": pd.Categorical(rng.integers(3, size=40)), "y": np.sin(a) + b * c / 2 + noise}
        fit = rf.gam("y ~ s(a, k=40) + s(c, by=g) + g", d)
        score = 40 * (rf.residuals(fit) ** 2).sum() / (40 - fit.edf.sum()) ** 2
        assert fit.gcv_ubre == pytest.approx(score, rel=1e-3) and abs(rf.coef(fit)).max() < 1e7
