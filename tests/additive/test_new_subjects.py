"""Predictions for groups that the fit has not seen, and with placeholders for terms that are left out."""

import numpy as np
import pandas as pd
import pytest

from rflex import bam, gam, predict

FITTERS = pytest.mark.parametrize(("fitter", "options"), [(gam, {}), (bam, {}), (bam, {"discrete": True})])


@pytest.fixture(scope="module")
def d():
    rng = np.random.default_rng(2)
    x, z = rng.random((2, 200))
    codes = np.arange(200) % 5
    y = np.sin(6 * x) + codes * (1 + z) + rng.normal(0, 0.3, 200)
    return pd.DataFrame({"x": x, "z": z, "h": np.array(list("pqrst"))[codes], "g": list("ab") * 100, "y": y})


@FITTERS
@pytest.mark.parametrize("term", ["s(h, bs='re')", "s(h, z, bs='re')", "s(h, g, bs='re')"])
@pytest.mark.parametrize("subjects", [["new"], ["new", "new", "other"]])
def test_only_new_subjects(d, fitter, options, term, subjects):
    fit, rows = fitter(f"y ~ s(x) + {term}", d, **options), d[: len(subjects)]
    with pytest.warns(UserWarning, match="'h' has levels"):
        found = predict(fit, rows.assign(h=subjects), se_fit=True)
    wanted = predict(fit, rows, terms=["(Intercept)", "s(x)"], se_fit=True)
    np.testing.assert_allclose([found.fit, found.se_fit], [wanted.fit, wanted.se_fit])


@FITTERS
@pytest.mark.parametrize("term", ["s(h, bs='re')", "s(x, h, bs='fs', k=4)", "h"])
def test_placeholders_for_an_excluded_term(d, fitter, options, term):
    fit = fitter(f"y ~ s(x) + {term}", d, **options)
    label = "h" if term == "h" else fit.smooth[-1].label
    terms = predict(fit, d[:3], type="terms")
    for placeholder in (0, "new", np.nan, None, True):
        found = predict(fit, d[:3].assign(h=placeholder), exclude=label)
        np.testing.assert_allclose(found, terms["s(x)"] + terms.attrs["constant"])
