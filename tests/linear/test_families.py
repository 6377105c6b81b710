import pickle

import numpy as np
import pytest

from rflex import Gamma, binomial, data, gaussian, glm, inverse_gaussian, poisson, power, quasi
from rflex.families.exponential import as_family
from rflex.families.links import CURVES, EPS


@pytest.mark.parametrize("link", [*CURVES, power(1 / 3)])
def test_a_link_inverts_and_has_its_slope(link):
    family, mu = gaussian(link), np.linspace(0.05, 0.95, 19)
    eta = family.linkfun(mu)
    np.testing.assert_allclose(family.linkinv(eta), mu, rtol=1e-13)
    slope = (family.linkinv(eta + 1e-6) - family.linkinv(eta - 1e-6)) / 2e-6
    np.testing.assert_allclose(family.mu_eta(eta), slope, rtol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("link", ["logit", "probit", "cauchit", "cloglog"])
def test_probabilities_stay_inside_the_unit_interval(link):
    family, eta = binomial(link), np.array([-1e300, 1e300])
    assert family.linkinv(eta) == pytest.approx([EPS, 1 - EPS], rel=1e-9, abs=0)
    assert family.validmu(family.linkinv(eta))
    assert (family.mu_eta(eta) == EPS).all()


def test_all_forms_name_one_family_and_it_pickles():
    assert as_family(binomial) == as_family("binomial") == as_family(binomial("logit"))
    assert as_family("inverse.gaussian") == inverse_gaussian()
    family = quasi(power(0.25), "mu^2")
    assert pickle.loads(pickle.dumps(family)) == family
    assert family.linkinv(2) == 16


def test_statsmodels_families_are_translated_and_agree():
    from statsmodels.genmod import families
    from statsmodels.genmod.generalized_linear_model import GLM

    assert as_family(families.Gamma()) == Gamma()
    assert as_family(families.InverseGaussian) == inverse_gaussian()
    assert as_family(families.Poisson(families.links.Sqrt())) == poisson("sqrt")
    with pytest.raises(ValueError, match="Tweedie"):
        as_family(families.Tweedie())
    theirs = families.Binomial(families.links.Probit())
    fit = glm("am ~ wt", data("mtcars"), family=theirs, epsilon=1e-13)
    np.testing.assert_allclose(fit.coefficients, GLM(fit.y, fit.x, theirs).fit(tol=1e-13).params, rtol=1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: as_family("binomal"), "did you mean 'binomial'"),
        (lambda: as_family(3), "family must be"),
        (lambda: binomial("logti"), "did you mean 'logit'"),
        (lambda: binomial(lnik="log"), "did you mean 'link'"),
        (lambda: quasi(variance="mu^4"), "variance"),
        (lambda: power(-1), "at least 0"),
        (lambda: poisson().prepare(np.array([1.0, -2])), "not be negative.*-2"),
        (lambda: Gamma().prepare(np.array([1.0, 0])), "positive"),
        (lambda: binomial().prepare(np.array([1.0, 2])), "from 0 to 1"),
        (lambda: binomial().prepare(np.array([[1.0, -1]])), "not be negative"),
        (lambda: binomial().prepare(np.ones((2, 3))), "3 columns"),
        (lambda: gaussian("log").prepare(np.array([1.0, 0])), "start="),
    ],
)
def test_refusals(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
