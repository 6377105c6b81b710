"""The unit and origin of a smooth's covariates, and the unit of its `by`, do not change the fit."""

import numpy as np
import pandas as pd
import pytest

from rflex import bam, gam, k_check, predict, set_seed, summary

UNITS = [(1.7e9, 3e7), (1.7e9, 3600), (1.7e18, 3e16), (0, 1e-9), (0, 1e-4)]


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(3)
    x, z, w = rng.random((3, 200))
    g = pd.Categorical.from_codes(np.arange(200) % 3, list("abc"))
    y = np.sin(6 * x) + 2 * z * x + w * np.cos(4 * x) + g.codes * x + 0.3 * rng.normal(size=200)
    return pd.DataFrame({"x": x, "z": z, "w": w + 0.5, "g": g, "y": y})


def assert_same_fit(found, wanted):
    found, wanted = predict(found, se_fit=True), predict(wanted, se_fit=True)
    np.testing.assert_allclose(found.fit, wanted.fit, atol=0.01 * wanted.fit.std())
    np.testing.assert_allclose(found.se_fit, wanted.se_fit, rtol=0.03)


@pytest.mark.parametrize("fitter", [gam, bam])
@pytest.mark.parametrize(
    "right",
    [
        *(f"s(x, bs='{bs}') + s(z)" for bs in ("tp", "ts", "cr", "cs", "cc", "ps", "cp", "bs", "ds", "gp")),
        "g + s(x, by=g, bs='ds')",
        "te(x, z, bs='ds')",
        "s(x, bs='gp') + s(z) + te(x, z, bs='gp')",
        "s(x, g, bs='fs', xt='ds', k=6)",
        "s(x, g, bs='sz', xt='gp', k=6)",
    ],
)
def test_time_stamps_and_tiny_units(d, fitter, right):
    wanted = fitter(f"y ~ {right}", d)
    for origin, unit in UNITS:
        assert_same_fit(fitter(f"y ~ {right}", d.assign(x=origin + unit * d.x)), wanted)


@pytest.mark.parametrize("right", ["s(x) + s(x, by=w)", "s(x, by=w) + te(x, z, by=w)", "s(x) + s(w, g, bs='re')"])
@pytest.mark.parametrize("unit", [1e-9, 1e6, 1e12])
def test_the_unit_of_a_multiplier(d, right, unit):
    assert_same_fit(gam(f"y ~ {right}", d.assign(w=unit * d.w)), gam(f"y ~ {right}", d))


@pytest.mark.parametrize("select", [False, True])
@pytest.mark.parametrize("right", ["t2(x, z)", "t2(x, z, bs='tp', full=TRUE)", "g + t2(x, z, k=4, by=g)"])
def test_the_f_of_t2_depends_on_no_sign_and_no_fitter(d, right, select):
    wanted = summary(bam(f"y ~ {right}", d, select=select)).s_table["F"]
    for data in (d, d.assign(x=-d.x), d.assign(z=1990 - 30 * d.z)):
        found = summary(gam(f"y ~ {right}", data, method="REML", select=select)).s_table["F"]
        np.testing.assert_allclose(found, wanted, rtol=0.01)


@pytest.mark.parametrize("method", ["GCV.Cp", "REML"])
@pytest.mark.parametrize(("origin", "unit"), [(0, 1e5), (0, 1e-5), (2000, 20)])
def test_the_wald_test_of_a_raw_polynomial(d, method, origin, unit):
    wanted = summary(gam("y ~ poly(x, 3) + s(z)", d, method=method)).pTerms_table
    found = summary(gam("y ~ poly(x, 3, raw=TRUE) + s(z)", d.assign(x=origin + unit * d.x), method=method)).pTerms_table
    np.testing.assert_allclose(found[["df", "F"]], wanted[["df", "F"]], rtol=1e-3)


@pytest.mark.parametrize("unit", [1e-3, 1e3])
def test_units_do_not_hide_that_a_tensor_product_is_too_small(d, unit):
    d = d.assign(x=d.x / np.ptp(d.x), z=d.z / np.ptp(d.z), y=d.x + d.z + np.sin(10 * d.x) * np.sin(10 * d.z))
    set_seed(1)
    wanted = k_check(gam("y ~ te(x, z, k=3)", d))
    set_seed(1)
    np.testing.assert_allclose(k_check(gam("y ~ te(x, z, k=3)", d.assign(z=unit * d.z))), wanted, rtol=1e-6)


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_a_discrete_thin_plate_of_covariates_in_unlike_units(seed):
    a, b, c, noise = np.random.default_rng(seed).normal(size=(4, 200))
    d = pd.DataFrame({"x": 5 + 0.13 * a, "z": 400 * b, "w": c, "y": a + noise})
    assert bam("y ~ s(x, z, w, k=25)", d, discrete=60).edf.sum() == pytest.approx(10, abs=0.01)  # the quadratics alone
