import numpy as np
import pandas as pd
import pytest

import rflex as r

FORMULA = "y ~ s(x0) + s(x2) + s(fac, bs='re')"


@pytest.fixture(scope="module")
def d():
    r.set_seed(1)
    return r.gamSim(6, n=200, verbose=False)


@pytest.fixture(params=["gam", "bam"])
def fit(request, d):
    return getattr(r, request.param)(FORMULA, d, method="REML")


def results(fit, d):
    errors = fit.predict(d[:5], type="iterms", se_fit=True, unconditional=True).se_fit
    without = fit.predict(d[["x0", "fac"]][:5], exclude="s(x2)")
    texts = map(str, (fit, fit.summary(), fit.anova(), r.gam_vcomp(fit), fit.logLik()))
    return [*texts, errors.to_numpy().tolist(), without.tolist(), r.AIC(fit), fit.coef().tolist(), fit.cmX.tolist()]


def test_changing_a_component_does_not_change_the_model(fit, d):
    before, leverages = results(fit, d), fit.hatvalues().tolist()
    names = "coefficients Vp Ve Vc R edf edf1 edf2 sp full_sp cmX hat fitted_values linear_predictors y weights"
    smooth = fit.smooth[2]
    for part in [*(fit[name] for name in names.split()), fit.outer_info.hess, smooth.S[0], fit.summary().edf]:
        (part.iloc if isinstance(part, pd.Series) else part)[:] = 0
    fit.smooth.clear()
    assert results(fit, d) == before
    assert fit.hatvalues().tolist() == leverages


def test_without_rows_a_model_still_tests_compares_and_plots(fit, d, tmp_path):
    r.save_model(fit, tmp_path / "fit", rows=False)
    light, small = r.load_model(tmp_path / "fit"), r.gam("y ~ s(x0)", d)
    assert results(light, d) == results(fit, d)
    assert str(r.anova(small, light)) == str(r.anova(small, fit))
    for bare, whole in zip(light.plot(seWithMean=True), fit.plot(seWithMean=True)):
        np.testing.assert_array_equal(bare.plot_data.fit, whole.plot_data.fit)
    for options in ({"rug": True}, {"residuals": True}):
        with pytest.raises(ValueError, match="rows=False"):
            light.plot(**options)


def test_without_rows_a_surface_says_that_nothing_is_left_blank(d):
    with pytest.warns(UserWarning, match="too_far=0"):
        panel = r.gam("y ~ te(x0, x2)", d).without_rows().plot()
    assert np.isfinite(panel.plot_data.fit).all()
