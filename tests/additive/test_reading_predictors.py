"""Reading a gam that has several linear predictors or several predicted columns, or that is part of a gamm."""

import numpy as np
import pandas as pd
import pytest

import rflex as rf
from tests.additive.gam_samples import sample

DATA = sample(n=300).assign(
    klass=lambda d: pd.qcut(d.y, 3, labels=False) * 1.0,
    rank=lambda d: d.klass + 1,
    zeros=lambda d: d["count"] * d.event,
)
FITS = {
    "gaulss": lambda: rf.gam(["y ~ s(x) + g", "~ s(z, k=5) + offset(w / 9)"], DATA, family=rf.gaulss()),
    "gammals": lambda: rf.gam(["size ~ s(x)", "~ s(z, k=5)"], DATA, family=rf.gammals()),
    "shared": lambda: rf.gam(["y ~ s(x)", "~ 1", "1 + 2 ~ s(z, k=5) - 1"], DATA, family=rf.gaulss()),
    "multinom": lambda: rf.gam(["klass ~ s(z, k=4)", "~ s(z, k=4)"], DATA, family=rf.multinom(K=2)),
    "ziplss": lambda: rf.gam(["zeros ~ s(x, k=5) + z", "~ s(x, k=5) + z"], DATA, family=rf.ziplss()),
    "ocat": lambda: rf.gam("rank ~ s(z, k=5)", DATA, family=rf.ocat(R=3)),
    "ziP": lambda: rf.gam("zeros ~ s(x, k=5)", DATA, family=rf.ziP()),
    "nb": lambda: rf.gam("count ~ s(x, k=5)", DATA, family=rf.nb()),
}


@pytest.mark.parametrize("kind", FITS)
def test_each_predictor_and_column_is_read_as_predict_gives_it(kind):
    fit, new = FITS[kind](), DATA[:7]
    terms = rf.predict(fit, new, "terms", se_fit=True)
    for label, rows in rf.smooth_estimates(fit, data=new).groupby("smooth"):
        np.testing.assert_allclose([rows.estimate, rows.se], [terms.fit[label], terms.se_fit[label]], atol=1e-10)
    moved = rf.predict(fit, new.assign(x=new.x + 1e-7, z=new.z + 1e-7), "terms")
    for label, rows in rf.derivatives(fit, data=new).groupby("smooth"):
        np.testing.assert_allclose(rows.derivative, (moved[label] - terms.fit[label]) / 1e-7, atol=1e-4)
    rf.set_seed(1)
    for scale in ("link", "response"):
        table, expected = rf.fitted_values(fit, new, scale), rf.predict(fit, new, scale, se_fit=True)
        np.testing.assert_allclose([table.fitted, table.se], [np.ravel(x, "F") for x in expected.values()])
        assert table.fitted.between(table.lower_ci, table.upper_ci).all()
        draws = rf.fitted_samples(fit, 4000, new, scale, parameter=len(table) // 7)
        assert (abs(draws.median(axis=1) - table.fitted[-7:]) < 0.2 * table.se[-7:]).all()
    assert len(np.ravel(rf.plot(table))) == len(table) // 7
    response = DATA[fit.terms.variables[0].name]
    assert rf.posterior_samples(fit, 100).to_numpy().mean() == pytest.approx(response.mean(), rel=0.1)


def test_means_and_exclusions_keep_to_their_predictor():
    fit = rf.gam(["y ~ g + s(x, by=g, k=5)", "~ g + s(z, by=g, k=4)"], DATA, family=rf.gaulss())
    for column, (label, name) in enumerate((("s(x)", "x"), ("s.1(z)", "z"))):
        table = rf.difference_smooths(fit, label, group_means=True, n=4)
        at = {"x": 0.5, "z": 0.5, name: table[name]}
        one, other = (np.asarray(rf.predict(fit, at | {"g": table[f"level_{i}"]}))[:, column] for i in (1, 2))
        np.testing.assert_allclose(table.diff, one - other, atol=1e-10)
    expected = rf.predict(fit, DATA[:3], exclude=["g", "s(x):ga"])
    np.testing.assert_allclose(
        rf.fitted_values(fit, DATA[:3], "link", exclude=["g", "s(x):ga"]).fitted, np.ravel(expected, "F")
    )


def test_a_cox_model_is_read_on_the_scale_of_the_link():
    fit = rf.gam("size ~ s(x) + g", DATA, family=rf.cox_ph(), weights="event")
    np.testing.assert_allclose(rf.fitted_values(fit, scale="link").fitted, fit.linear_predictors, atol=1e-10)
    assert len(rf.derivatives(fit, interval="simultaneous", n_sim=100)) == 100
    with pytest.raises(ValueError, match="scale='link'"):
        rf.fitted_values(fit)
    with pytest.raises(ValueError, match="no distribution"):
        rf.posterior_samples(fit)


def test_the_gam_of_a_gamm_is_read_as_any_other():
    fit = rf.gamm("y ~ g + s(x, by=g, k=6)", DATA, correlation=rf.corAR1()).gam
    table = rf.difference_smooths(fit, group_means=True, n=5)
    one, other = (np.asarray(rf.model_matrix(fit, {"x": table.x, "g": table[f"level_{i}"]})) for i in (1, 2))
    np.testing.assert_allclose(table.diff, (one - other) @ rf.coef(fit), atol=1e-10)
    np.testing.assert_allclose(table.se**2, np.diag((one - other) @ fit.Vp @ (one - other).T), atol=1e-10)
    np.testing.assert_allclose(rf.fitted_values(fit).fitted, rf.predict(fit))
    assert len(rf.derivatives(fit, interval="simultaneous", n_sim=100)) == len(rf.smooth_estimates(fit)) == 300
    assert rf.fitted_samples(fit, 2).shape == rf.posterior_samples(fit, 2).shape == (300, 2)
