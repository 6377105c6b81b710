"""The units and origins of the response, the weights and the offset change nothing."""

import numpy as np
import pytest
from scipy import stats

import rflex as rf
from tests.additive.gam_samples import FITTERS, TERMS, inference, sample

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("way", FITTERS)
@pytest.mark.parametrize(("response", "family"), [("y", "gaussian"), ("size", "Gamma"), ("count", "quasipoisson")])
def test_units_of_the_response_and_the_weights(way, response, family):
    d = sample()
    wanted = inference(FITTERS[way](response + TERMS, d, family=family, weights="w"))
    for column, unit in (response, 1e6), (response, 1e-6), ("w", 1e6), ("w", 1e-6):
        fit = FITTERS[way](response + TERMS, d.assign(**{column: d[column] * unit}), family=family, weights="w")
        np.testing.assert_allclose(inference(fit), wanted, rtol=0.015)


@pytest.mark.parametrize("way", ["REML", "bam", "discrete"])
def test_units_of_a_tweedie_response(way):
    d = sample()
    small, large = (FITTERS[way]("amount" + TERMS, d.assign(amount=d.amount * c), family="tw") for c in (1e-6, 1e6))
    np.testing.assert_allclose(inference(small), inference(large), rtol=0.015)


@pytest.mark.parametrize("way", FITTERS)
def test_origins_and_offsets(way):
    d = sample()
    plain, far = (FITTERS[way]("y" + TERMS, part) for part in (d, d.assign(y=d.y + 1e11)))
    offset = FITTERS[way]("y" + TERMS, d.assign(y=d.y + 1e6 * d.w), offset=1e6 * d.w)
    for fit in far, offset:
        np.testing.assert_allclose(inference(fit), inference(plain), rtol=0.015)
    np.testing.assert_allclose(rf.predict(far, d) - 1e11, rf.fitted(plain), atol=0.01)


@pytest.mark.parametrize("family", ["gaussian", "Gamma", "inverse.gaussian"])
def test_aic_does_not_depend_on_the_unit_of_the_weights(family):
    d = sample()
    assert rf.AIC(rf.gam("size ~ x", d, family=family, weights=d.w * 1e6)) == pytest.approx(
        rf.AIC(rf.gam("size ~ x", d, family=family, weights=d.w))
    )


def test_gaussian_likelihood_at_a_known_scale():
    d = sample()
    fit = rf.gam("y" + TERMS, d, weights="w", scale=0.2)
    assert float(rf.logLik(fit)) == pytest.approx(stats.norm.logpdf(d.y, rf.fitted(fit), np.sqrt(0.2 / d.w)).sum())


def test_weights_of_the_scaled_t_are_repeats():
    d = sample()
    weighted = rf.gam("y ~ x", d, family=rf.scat(theta=[5, 0.4]), weights=np.full(len(d), 2.0))
    repeated = rf.gam("y ~ x", d.loc[d.index.repeat(2)], family=rf.scat(theta=[5, 0.4]))
    np.testing.assert_allclose(weighted.Vp, repeated.Vp)


@pytest.mark.parametrize(("size", "ignores_offset"), [(1, True), (1e6, False)])
def test_scat_starts_as_in_r_unless_the_offset_swamps_the_response(size, ignores_offset):
    d = sample()
    offset = size * d.y.std() * np.cos(np.arange(len(d)))
    shifted = d.assign(y=d.y + offset)
    with pytest.warns(UserWarning, match="maxit=1"):
        fit = rf.bam("y ~ s(x)", shifted, family=rf.scat, offset=offset, discrete=True, control={"maxit": 1})
    assert fit.family.getTheta(True)[1] == pytest.approx(0.8 * (shifted if ignores_offset else d).y.std())
