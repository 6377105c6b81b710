"""Single-term tables, stepwise search and cross-validation, against whole fits."""

import pickle

import numpy as np
import pandas as pd
import pytest

from rflex import (
    Gamma,
    add1,
    anova,
    cox_ph,
    cv_glm,
    data,
    drop1,
    dropterm,
    earth,
    extractAIC,
    gam,
    gaussian,
    glm,
    lm,
    multinom,
    nnet,
    poisson,
    predict,
    rpart,
    set_seed,
    step,
    update,
)

cars = data("mtcars")


def by_hand(d, fit, y, **options):
    errors = [y.iloc[i] - predict(fit(d.drop(d.index[i])), d.iloc[[i]], **options).iloc[0] for i in range(len(d))]
    return np.mean(np.square(errors))


@pytest.mark.parametrize("seed", range(4))
def test_tables_are_those_of_whole_fits(seed):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(rng.normal(size=(40, 4)), columns=list("yabc")).assign(g=rng.choice(list("uvw"), 40))
    d = d.assign(b=d.b + 1e6 * (seed % 2), w=rng.integers(0, 3, 40), twin=d.a + d.c * (seed > 1))
    fit = lm("y ~ a + b + g", d, weights="w")
    for sign, table in ("-", drop1(fit)), ("+", add1(fit, "~ .^2 + c + twin")):
        whole = [extractAIC(update(fit, f"~ . {sign} {term}"))[1] for term in table.index[1:]]
        assert table["AIC"].tolist()[1:] == pytest.approx(whole, rel=1e-7)


def test_an_added_term_with_missing_values_is_tested_on_the_rows_that_have_it():
    air = data("airquality")
    with pytest.warns(UserWarning, match="111/116"):
        table = add1(lm("Ozone ~ Wind", air), "~ . + Solar.R", test="F")
    assert table["F value"].iloc[1] == pytest.approx(anova(lm("Ozone ~ Wind + Solar.R", air))["F value"].iloc[1])


def test_dropterm_has_the_likelihood_ratio_test_of_an_lm():
    fit = lm("mpg ~ wt + drat", cars)
    assert dropterm(fit, test="Chisq")["Pr(Chi)"].iloc[2] == pytest.approx(drop1(fit, test="Chisq")["Pr(>Chi)"].iloc[2])
    assert dropterm(fit, test="Chisq")["Pr(Chi)"].iloc[2] > 0.3


@pytest.mark.parametrize("fitter", [lm, glm])
def test_rows_of_zero_weight_count_for_nothing(fitter):
    d = cars.assign(w=np.arange(32) % 4)
    with_zeros, without = (fitter("mpg ~ wt + drat + hp", rows, weights="w") for rows in (d, d[d.w > 0]))
    assert str(step(with_zeros, trace=0).anova) == str(step(without, trace=0).anova)
    assert str(drop1(with_zeros, test="F")) == str(drop1(without, test="F"))
    assert cv_glm(d, with_zeros).delta == pytest.approx(cv_glm(d[d.w > 0], without).delta)


def test_a_searched_model_keeps_its_path_and_its_methods():
    power = 2
    start = lm("mpg ~ drat + factor(gear)", cars, contrasts={"factor(gear)": "contr.sum"})
    best = step(start, "~ . + wt + poly(hp, power)", trace=0, keep=lambda fit, aic: aic)
    assert best.rank == 2 + power
    for fit in best, pickle.loads(pickle.dumps(best)):
        assert fit.keep == fit.anova["AIC"].tolist()
        assert anova(fit).index[-1] == "Residuals"
    assert callable(start.anova) and not hasattr(update(best), "keep")


@pytest.mark.parametrize("formula", ["mpg ~ poly(wt, 2) * factor(am)", "mpg ~ poly(wt, 2) - 1", "mpg ~ bs(wt, 4)"])
@pytest.mark.parametrize("family", [gaussian(), Gamma("log")])
@pytest.mark.filterwarnings("ignore")
def test_leave_one_out_is_that_of_whole_fits(formula, family):
    if "- 1" in formula and family.link == "log":
        formula += " + offset(log(qsec))"

    def fit(d):
        return glm(formula, d, family=family)

    assert cv_glm(cars, fit(cars)).delta[0] == pytest.approx(by_hand(cars, fit, cars.mpg, type="response"), rel=1e-7)


@pytest.mark.parametrize("fitter", [glm, gam])
@pytest.mark.parametrize("offset", ["log(qsec)", np.log(cars.qsec.to_numpy())])
def test_cross_validation_counts_the_offset_argument(fitter, offset):
    def fit(d):
        return glm("carb ~ wt + offset(log(qsec))", d, family=poisson)

    found = cv_glm(cars, fitter("carb ~ wt", cars, family=poisson, offset=offset)).delta[0]
    assert found == pytest.approx(by_hand(cars, fit, cars.carb, type="response"), rel=1e-6)


def test_cross_validation_takes_any_model_and_leaves_out_what_the_fit_did():
    def tree(d):
        return rpart("mpg ~ wt + hp", d, xval=0)

    assert cv_glm(cars, tree(cars)).delta[0] == pytest.approx(by_hand(cars, tree, cars.mpg))
    air = data("airquality")
    used = air[air.Month > 7].dropna(subset="Ozone")
    partial = lm("Ozone ~ ns(Wind, knots=10, Boundary.knots=c(0, 25))", air, subset="Month > 7", weights=air.Temp)
    assert cv_glm(air, partial).delta == pytest.approx(cv_glm(used, lm(partial.formula, used, weights="Temp")).delta)
    iris = data("iris")
    set_seed(1)
    errors = cv_glm(
        iris, multinom("Species ~ Petal.Width", iris, trace=False), lambda y, p: np.mean(y.codes != p.argmax(axis=1)), 5
    )
    assert 0.02 < errors.delta[0] < 0.1


def test_threads_change_nothing():
    rng = np.random.default_rng(1)
    d = pd.DataFrame(rng.normal(size=(5000, 2)), columns=["x", "y"])
    found = []
    for fit in earth("y ~ x", d), nnet("y ~ x", d, size=1, linout=True, maxit=2, trace=False):
        for n_jobs in 1, 2:
            set_seed(1)
            found.append(cv_glm(d, fit, K=4, n_jobs=n_jobs).delta.tolist())
    assert found[0] == found[1] and found[2] == found[3]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: drop1(fit, "qsec"), "no term qsec"),
        (lambda fit: drop1(fit, test="Rao"), "test must be"),
        (lambda fit: add1(fit, "~ ."), "no terms in scope"),
        (lambda fit: add1(fit, "~ qsec"), "lacks the model's term wt"),
        (lambda fit: add1(fit, "~ . + nope"), "nope"),
        (lambda fit: add1(fit, 3), "scope must be"),
        (lambda fit: step(fit, {"lower": "~ qsec"}, trace=0), "lower scope"),
        (lambda fit: step(fit, {"uper": "~ ."}), "upper"),
        (lambda fit: step(fit, direction="up"), "direction"),
        (lambda fit: step(rpart("mpg ~ wt", cars)), "a model from rpart"),
        (lambda fit: cv_glm(fit, cars), "data first"),
        (lambda fit: cv_glm(cars, fit, 10), "K=10"),
        (lambda fit: cv_glm(cars, fit, K=33), "at most 32"),
        (lambda fit: cv_glm(cars[::-1], fit), "same order"),
        (lambda fit: cv_glm(cars[:9], fit), "had 32 rows"),
        (lambda fit: cv_glm(cars, fit, lambda y, p: y - p), "one number"),
        (lambda fit: cv_glm(cars, lm("mpg ~ factor(carb)", cars)), "new level"),
        (lambda fit: cv_glm(cars, rpart("factor(gear) ~ wt", cars)), "cost="),
        (lambda fit: cv_glm(cars, rpart("mpg ~ wt + offset(wt)", cars)), "leave out the offset"),
        (lambda fit: cv_glm(cars, gam("mpg ~ wt", cars, family=cox_ph(), weights="am")), "survival"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(lm("mpg ~ wt + hp", cars))


@pytest.mark.parametrize("fitter", [lm, glm])
@pytest.mark.parametrize(
    ("right", "scope"),
    [
        ("0 + wt", ["a", "b", "hp"]),
        ("0", ["a", "b"]),
        ("a / b", ["b", "hp"]),
        ("wt:a", ["wt", "b"]),
        ("a", ["b", "a:b"]),
    ],
)
def test_each_added_term_is_coded_as_in_its_own_fit(fitter, right, scope):
    d = cars.assign(a=cars.am.astype("category"), b=cars.cyl.astype("category"))
    fits = [fitter(f"mpg ~ {right}{more}", d, weights="gear") for more in ("", *(f" + {term}" for term in scope))]
    table = add1(fits[0], scope)
    assert table["RSS" if fitter is lm else "Deviance"].tolist() == pytest.approx([fit.deviance for fit in fits])
    assert table["Df"].tolist()[1:] == [fit.rank - fits[0].rank for fit in fits[1:]]


@pytest.mark.parametrize("labels", [cars.vs + 1, pd.Categorical(cars.vs, [-1, 0, 1])])
@pytest.mark.filterwarnings("ignore:group")
def test_cv_glm_scores_two_classes_as_0_and_1_however_they_are_coded(labels):
    d = cars.assign(y=labels)
    expected = cv_glm(d, glm("vs ~ wt", d, family="binomial")).delta
    assert cv_glm(d, multinom("y ~ wt", d, trace=False)).delta == pytest.approx(expected, rel=1e-3)


def test_step_refuses_a_subset_that_is_drawn_again():
    from rflex import sample  # noqa: F401 (the subset names it)

    set_seed(1)
    fit = lm("mpg ~ .", data("mtcars"), subset="sample(1:32, 25)")
    with pytest.raises(ValueError, match="draw the rows beforehand"):
        step(fit, trace=0)
