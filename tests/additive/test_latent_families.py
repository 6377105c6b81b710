"""ocat, ziP, cnorm, clog and cpois against their definitions and the families that they reduce to."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rflex as r

SMOOTH = "~ s(x, bs='cr', k=6)"
CENSORED = f"cbind(y, limit) {SMOOTH}"


@pytest.fixture(scope="module")
def d():
    rng, n = np.random.default_rng(1), 150
    x = rng.random(n)
    y, kind = 5 + 2 * np.sin(5 * x) + rng.normal(size=n), np.arange(n) % 6
    count = rng.poisson(np.exp(1 + np.sin(5 * x))) * (rng.random(n) < 0.8)
    limit = np.choose(kind, [y, y, y, np.inf, -np.inf, y + 1])
    grade = np.searchsorted([4, 5.5, 7], y) + 1
    return pd.DataFrame({"x": x, "y": y, "limit": limit, "count": count, "grade": grade, "w": rng.integers(0, 3, n)})


@pytest.mark.parametrize(("family", "law"), [(r.cnorm, stats.norm), (r.clog, stats.logistic)])
def test_the_likelihood_of_a_censored_response(d, family, law):
    fit = r.gam(CENSORED, d, family=family, weights="w + 1")
    law = law(fit.fitted_values, fit.family.getTheta(True) / np.sqrt(d.w + 1))
    chances = np.where(d.y == d.limit, law.pdf(d.y), np.abs(law.cdf(d.limit) - law.cdf(d.y)))
    assert r.logLik(fit) == pytest.approx(np.log(chances).sum())


@pytest.mark.parametrize(
    ("response", "family", "plain", "other"),
    [("count", r.cpois(), "count", r.poisson), ("1 + (y > 5)", r.ocat(R=2), "y > 5", r.binomial)],
)
def test_special_cases_are_ordinary_families(d, response, family, plain, other):
    fit, known = (r.gam(f"{y} {SMOOTH}", d, family=f, method="REML") for y, f in ((response, family), (plain, other)))
    predicted = np.reshape(np.asarray(r.predict(fit, type="response")), (len(d), -1))[:, -1]
    np.testing.assert_allclose(predicted, known.fitted_values, rtol=1e-3)


@pytest.mark.parametrize(("response", "family"), [("grade", r.ocat(R=4)), ("count", r.ziP())])
def test_weights_count_rows(d, response, family):
    fit = r.gam(f"{response} ~ poly(x, 3, raw=TRUE)", d, family=family, weights="w")
    repeated = r.gam(f"{response} ~ poly(x, 3, raw=TRUE)", d.loc[d.index.repeat(d.w)], family=family)
    np.testing.assert_allclose(fit.coefficients, repeated.coefficients, rtol=1e-3)
    np.testing.assert_allclose([fit.deviance, fit.null_deviance], [repeated.deviance, repeated.null_deviance], 1e-4)


@pytest.mark.parametrize("fitter", [r.gam, r.bam])
def test_censored_rows_without_weight_count_for_nothing(d, fitter):
    fit, rest = (fitter("cbind(y, limit) ~ x", rows, family=r.cnorm, weights="w") for rows in (d, d[d.w > 0]))
    np.testing.assert_allclose([*fit.coefficients, r.AIC(fit)], [*rest.coefficients, r.AIC(rest)], rtol=1e-6)


@pytest.mark.parametrize("family", [r.cnorm(), r.clog(), r.cnorm(link="log")])
@pytest.mark.parametrize(("unit", "origin"), [(1e-6, 0), (0.03, 0), (15, 0), (1e7, 0), (1, 1e8)])
def test_the_units_of_a_censored_response_change_nothing(d, family, unit, origin):
    origin *= family.link == "identity"
    moved = r.gam(CENSORED, d.assign(y=d.y * unit + origin, limit=d.limit * unit + origin), family=family)
    usual = r.gam(CENSORED, d, family=family)
    np.testing.assert_allclose((moved.fitted_values - origin) / unit, usual.fitted_values, rtol=2e-3)
    assert moved.null_deviance == pytest.approx(usual.null_deviance, rel=1e-2)


def test_far_poisson_tails_stay_finite():
    y = r.cpois().prepare(np.array([[2.5, -np.inf], [3000.5, np.inf], [4000.5, 4002.5]])).y
    terms = [stats.poisson.logpmf(counts, 1000) for counts in (range(3), range(3001, 3200), [4001, 4002])]
    expected = [-2 * np.logaddexp.reduce(row) for row in terms]
    np.testing.assert_allclose(r.cpois().fitting_deviance(y, np.full(3, 1000.0)), expected, rtol=1e-6)


def test_predicted_responses_and_their_limits(d):
    graded, counted = r.gam(f"grade {SMOOTH}", d, family=r.ocat(R=4)), r.gam(f"count {SMOOTH}", d, family=r.ziP)
    limits = r.predict(graded, {"x": [0.3, np.nan, 0.9]}, type="response", se_fit=0.99)
    np.testing.assert_allclose(limits.fit.sum(axis=1), [1, np.nan, 1])
    assert np.nanmin(limits.ll) == 0 and np.nanmax(limits.ul) <= 1
    np.testing.assert_allclose(r.fitted_values(counted).fitted, r.predict(counted, type="response"))
    r.set_seed(1)
    assert r.posterior_samples(counted, 50).mean(axis=None) == pytest.approx(d["count"].mean(), rel=0.1)
    np.testing.assert_allclose(r.fitted_values(graded).fitted, np.ravel(r.predict(graded, type="response"), "F"))


@pytest.mark.parametrize(
    ("response", "arguments", "message"),
    [
        ("grade", {"family": r.ocat(R=3)}, "grade must be whole, from 1 to R = 3"),
        ("factor(grade)", {"family": r.ocat(R=4)}, "as.numeric"),
        ("grade", {"family": r.ocat}, "needs R"),
        ("0 * grade + 2", {"family": r.ocat(R=4)}, "constant"),
        ("grade", {"family": r.ocat(R=4), "scale": 2}, "scale"),
        ("y", {"family": r.ziP}, "y must be whole"),
        ("y > 5", {"family": r.ziP}, "binary"),
        ("cbind(limit, y)", {"family": r.cnorm}, "second column"),
        ("cbind(y, y + Inf)", {"family": r.cnorm}, "same side"),
        ("cbind(y, y, y)", {"family": r.clog}, "3 columns"),
        ("y", {"family": r.cpois}, "y must be whole"),
        ("count", {"family": r.cpois, "weights": "w"}, "weights"),
        ("cbind(y, limit)", {}, "infinite"),
    ],
)
def test_bad_input_is_named(d, response, arguments, message):
    with pytest.raises(ValueError, match=message):
        r.gam(f"{response} {SMOOTH}", d, **arguments)
