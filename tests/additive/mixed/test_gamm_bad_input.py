import numpy as np
import pytest

import rflex as r
from tests.additive.mixed.grouped_sample import grouped

ERRORS = (ValueError, TypeError, NotImplementedError)


@pytest.mark.parametrize(
    ("formula", "arguments", "message"),
    [
        ("y ~ x + s(x)", {}, "aliased"),
        ("y ~ s(x, sp=1)", {}, "fixed smoothing"),
        ("y ~ s(x, bs='ad', k=15)", {}, "several penalties"),
        ("y ~ s(x, id, bs='fs', k=3)", {}, "fs"),
        ("I(0 * y + 3) ~ s(x)", {}, "constant"),
        ("I(2 * x) ~ s(x)", {}, "fitted exactly"),
        ("y ~ s(x)", {"weights": "t"}, "zero weight"),
        ("y ~ s(x)", {"random": "~ 1 | id"}, "must be a dict"),
        ("y ~ s(x)", {"random": {"id": "~ 1 | id"}}, "keys"),
        ("y ~ s(x)", {"random": {"id": "y ~ 1"}}, "one-sided"),
        ("y ~ s(x)", {"random": {"id": "~ 0"}}, "at least one column"),
        ("y ~ s(x)", {"random": {"id": "~ u + I(2 * u)"}}, "aliased"),
        ("y ~ s(x)", {"correlation": r.corAR1}, "must come from a call"),
        ("y ~ s(x)", {"correlation": r.corAR1(form="~ time | id")}, "corCAR1"),
        ("y ~ s(x)", {"correlation": r.corCAR1(form="~ k | id")}, "numbers"),
        ("y ~ s(x)", {"correlation": r.corAR1(form="~ 1 | x")}, "just one row"),
        ("y ~ s(x)", {"correlation": r.corGaus(form="~ t")}, "zero distance"),
        ("y ~ s(x)", {"correlation": r.corGaus(1e4, form="~ time | id")}, "singular"),
        ("y ~ s(x)", {"correlation": r.corCompSymm(-0.5, "~ 1 | id")}, "greater than"),
        ("y ~ s(x)", {"weights": r.varPower(form="~t")}, "zero in some rows"),
        ("y ~ s(x)", {"weights": r.varExp(form="~k")}, "numbers"),
        ("y ~ s(x) + offset(z)", {"weights": r.varExp(form="~v")}, "no offset"),
        ("y ~ s(x)", {"method": "GCV.Cp"}, "method"),
        ("y ~ s(x)", {"control": {"sigma": 1}}, "sigma"),
        ("y ~ s(x)", {"control": {"maxiter": 1}}, "maxIter"),
        ("count ~ s(x)", {"family": r.tw()}, "family"),
    ],
)
def test_a_model_that_cannot_be_fitted_names_the_cause(formula, arguments, message):
    with pytest.raises(ERRORS, match=message):
        r.gamm(formula, grouped(), **arguments)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: r.corAR1("~ t"), "form="),
        (lambda: r.corAR1(form="~ a + b"), "one covariate"),
        (lambda: r.corAR1(form="~ t | a + b"), "join the groups"),
        (lambda: r.corARMA(), "p or q"),
        (lambda: r.corARMA([0.9, 0.9], p=2), "stationary"),
        (lambda: r.corCAR1(0), "between"),
        (lambda: r.corExp([1, 0.1]), "nugget"),
        (lambda: r.varIdent(), "strata"),
        (lambda: r.varPower(form="~ v | k"), "not implemented"),
        (lambda: r.varPower(fixed=True), "known value"),
        (lambda: r.pdDiag(), "one formula"),
    ],
)
def test_a_bad_structure_is_refused_at_once(make, message):
    with pytest.raises(ERRORS, match=message):
        make()


def test_a_large_spatial_group_is_refused():
    x, z, y = np.random.default_rng(1).random((3, 5001))
    with pytest.raises(ValueError, match="at most 5,000 rows"):
        r.gamm("y ~ s(x, bs='cr')", {"x": x, "z": z, "y": y}, correlation=r.corExp(form="~ x + z"))


def test_a_function_of_the_wrong_part_names_the_right_one():
    d = grouped()
    fit = r.gamm("y ~ s(x, k=5)", d, random={"id": "~1"})
    for function in (r.summary, r.predict, r.plot, r.AIC, r.coef, r.residuals, r.intervals):
        with pytest.raises(TypeError, match=r"fit\.lme"):
            function(fit)
    for use in (r.AIC, r.ranef, lambda gam: r.anova(gam, gam)):
        with pytest.raises(TypeError, match=r"fit\.lme"):
            use(fit.gam)
    with pytest.raises(ValueError, match=r"fit\.gam"):
        r.predict(fit.lme, d)
    with pytest.raises(ValueError, match="same method"):
        r.anova(fit.lme, r.update(fit, method="REML").lme)
