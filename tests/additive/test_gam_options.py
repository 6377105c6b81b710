"""The arguments of gam and bam that set a start, add penalties or split the fit in two."""

import numpy as np
import pytest

from rflex import bam, data, gam

OZONE = data("ozone")
FORMULA = "upo3 ~ s(sbtp, bs='cr', k=6) + s(dgpg, bs='cr', k=5)"


@pytest.mark.parametrize("fitter", [gam, bam])
def test_a_search_that_starts_at_the_optimum_stays_there(fitter):
    fit = fitter(FORMULA, OZONE, method="REML")
    again = fitter(FORMULA, OZONE, method="REML", in_out={"sp": fit.sp, "scale": fit.reml_scale})
    assert again.outer_info.iter == 1 < fit.outer_info.iter
    np.testing.assert_allclose(again.sp, fit.sp, rtol=1e-3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"in_out": {"sp": [1, 1]}}, "both sp and scale"),
        ({"in_out": {"sp": [1], "scale": 1}}, "each of the 2 free"),
        ({"in_out": {"sp": [1, 0], "scale": 1}}, "greater than 0"),
    ],
)
def test_bad_options_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        gam(FORMULA, OZONE, **arguments)
