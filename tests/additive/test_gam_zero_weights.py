"""Rows without weight count for nothing."""

import numpy as np
import pytest

import rflex as rf
from tests.additive.gam_samples import FITTERS, TERMS, inference, sample

pytestmark = pytest.mark.filterwarnings("error")
KNOTS = {"x": np.linspace(0, 1, 10), "z": np.linspace(0, 1, 10)}
FAMILIES = [("y", "gaussian"), ("size", "Gamma"), ("count", "quasipoisson"), ("count", "nb"), ("y", "scat")]


def measures(fit):
    summary = rf.summary(fit)
    errors = np.sqrt(np.diag(rf.vcov(fit, sandwich=True)))[1:3]
    return np.r_[inference(fit), fit.scale, fit.df_null, summary.r_sq, summary.dev_expl, rf.BIC(fit), errors]


@pytest.mark.parametrize("way", FITTERS)
@pytest.mark.parametrize(("response", "family"), FAMILIES)
def test_zero_weights_give_the_fit_of_the_other_rows(way, response, family):
    d = sample()
    used = d.index % 4 > 1
    d.loc[~used, response] = 1e6
    weighted = FITTERS[way](response + TERMS, d, family=family, weights=d.w * used, knots=KNOTS)
    alone = FITTERS[way](response + TERMS, d[used], family=family, weights="w", knots=KNOTS)
    np.testing.assert_allclose(measures(weighted), measures(alone), rtol=0.01)


def test_binomial_rows_with_no_trials():
    d = sample().assign(yes=lambda d: d["count"] * (d.index % 2), no=lambda d: 3 * (d.index % 2))
    fits = (rf.gam("cbind(yes, no)" + TERMS, part, family="quasibinomial", knots=KNOTS) for part in (d, d[d.no > 0]))
    np.testing.assert_allclose(*map(measures, fits), rtol=0.01)


def test_the_mean_of_a_weightless_row_may_be_out_of_range():
    d = sample()
    d.loc[0, ["z", "w"]] = 100, 0
    fit, alone = (rf.gam("size ~ z", part, family="Gamma", weights="w") for part in (d, d[1:]))
    assert fit.fitted_values[0] < 0
    np.testing.assert_allclose([*rf.coef(fit), fit.deviance, fit.aic], [*rf.coef(alone), alone.deviance, alone.aic])


def test_checks_ignore_weightless_rows():
    d, found = sample(), []
    for part, weights in (d, (d.index < 100) * 1.0), (d[:100], None):
        fit = rf.gam("y" + TERMS, part, weights=weights, knots=KNOTS, method="REML")
        rf.set_seed(1)
        found.append(np.r_[rf.k_check(fit)["k-index"], rf.qq_gam(fit).plot_data.x])
    np.testing.assert_allclose(*found, atol=1e-3)


def test_correlated_errors_ignore_weightless_rows():
    d = sample()
    weighted = rf.bam("y" + TERMS, d, weights=(d.index < 100) * 1.0, knots=KNOTS, rho=0.4)
    alone = rf.bam("y" + TERMS, d[:100], knots=KNOTS, rho=0.4)
    np.testing.assert_allclose(measures(weighted), measures(alone), rtol=0.01)


@pytest.mark.parametrize("way", FITTERS)
def test_concurvity_ignores_weightless_rows(way):
    d = sample()
    used = d.index < 100
    d.loc[used, "z"] = d.x + d.z / 20
    fit = FITTERS[way]("y ~ s(x, bs='cr') + s(z, bs='cr')", d, weights=used * 1.0)
    x = fit.model_matrix().to_numpy()[used]
    others, term = x[:, :10], x[:, 10:] @ fit.coefficients.iloc[10:]
    share = np.square(others @ np.linalg.lstsq(others, term, rcond=None)[0]).sum() / np.square(term).sum()
    assert rf.concurvity(fit).loc["observed", "s(z)"] == pytest.approx(share) and share > 0.9
