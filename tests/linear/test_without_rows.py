"""What totals stand in for, once a model has been saved without its rows."""

from dataclasses import replace

import numpy as np
import pytest

import rflex as r

pytestmark = pytest.mark.filterwarnings("ignore")
AIR = r.data("airquality").assign(w=np.arange(153) % 4, month=lambda d: d["Month"].astype(str))
NEW = AIR.dropna()[::20]
FITS = {
    "lm": lambda right: r.lm(f"Ozone ~ {right}", AIR, weights="w", na_action=r.na_exclude),
    "glm": lambda right: r.glm(f"Ozone ~ {right}", AIR, weights="w", family=r.Gamma("log")),
    "backfit": lambda right: r.backfit(f"Ozone ~ s(Temp) + {right}", AIR, weights="w", family=r.poisson),
}
SHARED = {
    "summary": r.summary,
    "vcov": r.vcov,
    "criteria": lambda fit: (r.AIC(fit), r.BIC(fit), r.logLik(fit), r.deviance(fit), r.nobs(fit)),
    "terms": lambda fit: (terms := r.predict(fit, NEW, type="terms"), terms.attrs),
}
OWN = {
    "lm": lambda fit: (
        r.anova(fit), r.confint(fit), r.logLik(fit, REML=True),
        r.predict(fit, NEW, interval="prediction", weights="w + 1"),
        r.predict(fit, NEW, interval="prediction"), r.predict(fit, NEW, type="terms", interval="confidence"),
    ),
    "glm": lambda fit: (r.summary(fit).r_text(show_residuals=True), r.predict(fit, NEW, type="response", se_fit=True)),
    "backfit": lambda fit: (r.anova(fit), fit.nl_df, fit.nl_chisq, fit.sweeps),
}  # fmt: skip


def without_rows(fit, folder):
    r.save_model(fit, folder / "fit", rows=False)
    return r.load_model(folder / "fit")


@pytest.mark.parametrize("model", FITS)
def test_inference_needs_no_rows(model, tmp_path):
    small, large = FITS[model]("Wind"), FITS[model]("Wind + month + I(2 * Wind)")
    light = without_rows(without_rows(large, tmp_path), tmp_path)
    for name, output in (SHARED | {"own": OWN[model]}).items():
        assert repr(output(light)) == repr(output(large)), name
    assert repr(r.anova(without_rows(small, tmp_path), light)) == repr(r.anova(small, large))
    for needs_rows in (r.fitted, r.residuals, r.predict, r.hatvalues, r.plot, r.termplot):
        with pytest.raises(ValueError, match="rows=False"):
            needs_rows(light)


def test_several_responses_are_summarised_without_rows(tmp_path):
    fit = r.lm("cbind(Ozone, Temp) ~ Wind", AIR)
    assert repr(r.summary(without_rows(fit, tmp_path))) == repr(r.summary(fit))


def test_a_summary_leaves_out_quartiles_that_are_not_known():
    fit = FITS["lm"]("Wind")
    state = fit.without_rows().state
    bare = type(fit)(replace(state, totals=replace(state.totals, residual_quartiles=None)))
    call, _, *rest = repr(r.summary(fit)).split("\n\n")
    assert repr(r.summary(bare)).split("\n\n") == [call, *rest]


@pytest.mark.parametrize("model", FITS)
def test_changing_a_component_leaves_the_model_as_it_was(model):
    fit = FITS[model]("Wind")
    names = ("coefficients", "fitted_values", "residuals", "weights", "y", "effects", "R", "model", "x")
    before = repr([fit[name] for name in names]), repr(r.summary(fit))
    for name in names:
        fit[name].iloc[:] = 0
    assert (repr([fit[name] for name in names]), repr(r.summary(fit))) == before


def test_a_summary_of_few_rows_shows_quartiles_once_they_are_gone():
    fit = r.lm("Ozone ~ Wind", AIR.dropna()[:6])
    whole, light = (repr(r.summary(model)).split("\n\n") for model in (fit, fit.without_rows()))
    assert "Median" in light.pop(1)
    assert "Median" not in whole.pop(1)
    assert light == whole
