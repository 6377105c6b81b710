"""glm_nb, influence, simulation, profiles and the bases outside formulas."""

import pickle

import numpy as np
import pandas as pd
import pytest

from rflex import (
    anova,
    binomial,
    bs,
    coef,
    data,
    dfbetas,
    earth,
    fitted,
    glm,
    glm_diag,
    glm_nb,
    influence_measures,
    inverse_gaussian,
    lm,
    logLik,
    na_gam_replace,
    negative_binomial,
    ns,
    poly,
    predict,
    profile,
    rpart,
    rstudent,
    sigma,
    simulate,
    studres,
    summary,
)

cars = data("mtcars")


@pytest.mark.parametrize("seed", range(3))
def test_glm_nb_maximises_the_likelihood_and_weights_repeat_rows(seed):
    from scipy.stats import nbinom

    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=80), "w": rng.integers(0, 3, 80)})
    d["y"] = rng.negative_binomial(2, 2 / (2 + np.exp(1.5 + d.x)))
    fit, whole = glm_nb("y ~ x", d, weights="w"), glm_nb("y ~ x", d.loc[d.index.repeat(d.w)])
    assert [fit.theta, *coef(fit), logLik(fit)] == pytest.approx([whole.theta, *coef(whole), logLik(whole)], rel=1e-5)
    below, at, above = (
        d.w @ nbinom.logpmf(d.y, t, t / (t + fitted(fit))) for t in fit.theta * np.array([0.99, 1, 1.01])
    )
    assert at == pytest.approx(logLik(fit)) and at > max(below, above)


def test_glm_nb_warns_of_counts_that_are_not_overdispersed():
    with pytest.warns(UserWarning, match="Poisson"):
        fit = glm_nb("y ~ 1", {"y": [4, 5, 6, 5, 3, 7] * 5})
    assert coef(fit).iloc[0] == pytest.approx(np.log(5))
    assert "Warning while fitting theta" in str(summary(fit))


def test_dfbetas_are_those_of_fits_without_the_row():
    fit, without = lm("mpg ~ wt + hp", cars, weights="gear"), lm("mpg ~ wt + hp", cars[1:], weights="gear")
    errors = np.sqrt(np.diag(summary(fit).cov_unscaled)) * sigma(without)
    assert dfbetas(fit).iloc[0].tolist() == pytest.approx(((coef(fit) - coef(without)) / errors).tolist())
    assert studres(fit).tolist() == pytest.approx(rstudent(fit).tolist())


def test_the_summary_of_influence_has_rs_text():
    marked = summary(influence_measures(lm("mpg ~ wt + factor(cyl)", data=cars, weights="hp")))
    assert [line.rstrip() for line in str(marked).splitlines()[3:6]] == [
        "                    dfb.1_  dfb.wt  dfb.f()6 dfb.f()8 dffit   cov.r   cook.d",
        "Lincoln Continental  0.26   -0.31    0.11     0.16    -0.35    1.56_*  0.03",
        "Chrysler Imperial   -1.01_*  1.20_* -0.42    -0.60     1.41_*  0.83    0.44",
    ]


def test_glm_diag_does_not_depend_on_the_unit():
    small, large = (
        glm(f"I({unit} * mpg) ~ wt", cars, family=inverse_gaussian("log"), epsilon=1e-13) for unit in (1, 1000)
    )
    assert glm_diag(small).rd.tolist() == pytest.approx(glm_diag(large).rd.tolist(), rel=1e-4)


def test_simulated_rows_of_zero_weight_are_missing_and_take_no_draws():
    d = cars.assign(w=np.arange(32) % 3)
    with_zeros, without = (simulate(lm("mpg ~ wt", rows, weights="w"), 2, seed=1) for rows in (d, d[d.w > 0]))
    pd.testing.assert_frame_equal(with_zeros.dropna(), without)
    assert type(simulate(lm("y ~ 1", {"y": [1, 2, 4]}))["sim_1"]) is np.ndarray


@pytest.mark.parametrize(("make", "term"), [(poly, "poly(wt, 4)"), (ns, "ns(wt, 4)"), (bs, "bs(wt, 4)")])
def test_a_basis_is_that_of_a_formula(make, term):
    basis, new = pickle.loads(pickle.dumps(make(cars.wt, 4))), [2.0, 3.1]
    outside, inside = lm("mpg ~ basis", cars), lm(f"mpg ~ {term}", cars)
    by_hand = coef(outside).iloc[0] + predict(basis, new) @ coef(outside).to_numpy()[1:]
    assert by_hand == pytest.approx(predict(inside, {"wt": new}))


def test_poly_takes_its_own_coefs():
    basis = poly(cars.wt, 3)
    assert np.asarray(poly([2, 3], 2, coefs=basis.attrs["coefs"])) == pytest.approx(predict(basis, [2, 3])[:, :2])


def test_na_gam_replace():
    d = pd.DataFrame({"a": [1, np.nan, 3], "f": ["u", None, "v"]}, [5, 6, 7])
    filled = na_gam_replace(d)
    assert filled.loc[6].tolist() == [2, "NA"] and d.loc[6].isna().all()
    assert list(filled.f.cat.categories) == ["u", "v", "NA"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: glm_nb("I(-carb) ~ wt", cars), "negative"),
        (lambda: glm_nb("I(0 * carb) ~ wt", cars), "every count is zero"),
        (lambda: glm_nb("carb ~ wt", cars, link="logit"), "logit"),
        (lambda: anova(glm_nb("carb ~ wt", cars), lm("carb ~ wt", cars)), "glm_nb"),
        (lambda: negative_binomial(0), "theta"),
        (lambda: simulate(rpart("mpg ~ wt", cars)), "needs a model"),
        (lambda: simulate(glm("am ~ wt", cars, family=binomial), 0), "nsim"),
        (lambda: sigma(cars), "dispersion"),
        (lambda: dfbetas(earth("mpg ~ wt", cars)), "lm or glm"),
        (lambda: profile(lm("mpg ~ wt", cars)), "glm"),
        (lambda: profile(glm("mpg ~ wt", cars), "hp"), "hp"),
        (lambda: poly([1, 2, 2], 2), "distinct"),
        (lambda: predict(poly(cars.wt, cars.hp, degree=2), [1, 2]), "2 variables"),
        (lambda: ns(["a", "b"]), "numbers"),
        (lambda: na_gam_replace({"a": [np.nan]}), "every value"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("theta", [0.05, 2, 20])
@pytest.mark.parametrize("exposure", [1e-4, 1e-7])
def test_glm_nb_is_not_stopped_by_a_count_with_a_tiny_mean(theta, exposure):
    from scipy.optimize import minimize
    from scipy.special import betaln

    rng = np.random.default_rng(1)
    d = pd.DataFrame({"x": rng.normal(size=1000), "t": np.exp(rng.normal(1, size=1000))})
    d["y"] = rng.negative_binomial(theta, theta / (theta + d.t * np.exp(0.3 * d.x)))
    d.loc[0, ["t", "y"]] = exposure, 2

    def loss(p):  # scipy's nbinom takes 1 - mu / theta, which rounds a tiny mean
        size, odds = np.exp(p[2]), d.t * np.exp(p[0] + p[1] * d.x - p[2])
        return (betaln(size, d.y + 1) + np.log(size + d.y) - d.y * np.log(odds) + (size + d.y) * np.log1p(odds)).sum()

    best = minimize(loss, [0, 0, 0], jac="3-point")
    fit = glm_nb("y ~ x + offset(log(t))", d)
    assert [*coef(fit), np.log(fit.theta)] == pytest.approx(best.x, abs=1e-3)
