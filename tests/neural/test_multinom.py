import pickle

import numpy as np
import pytest

from rflex import anova, coef, confint, data, fitted, glm, multinom, plot, predict, summary, vcov

IRIS, CARS = data("iris"), data("mtcars")


def test_two_classes_are_a_logistic_regression():
    fit, logistic = multinom("am ~ wt", CARS, trace=False, reltol=1e-14), glm("am ~ wt", CARS, family="binomial")
    assert coef(fit).to_numpy() == pytest.approx(coef(logistic).to_numpy(), rel=1e-4)
    assert vcov(fit).to_numpy() == pytest.approx(vcov(logistic).to_numpy(), rel=1e-3)


def test_counts_fit_as_their_rows_do():
    rows = multinom("gear ~ vs", CARS, trace=False, decay=0.1)
    counts = {"vs": [0, 1], "a": [12, 3], "b": [2, 10], "c": [4, 1]}
    assert multinom("cbind(a, b, c) ~ vs", counts, trace=False, decay=0.1).deviance == pytest.approx(rows.deviance)


@pytest.mark.parametrize("formula", ["vs ~ wt + offset(qsec - 18)", "gear ~ hp + offset(cbind(0 * wt, wt, 2 * wt))"])
def test_new_rows_use_the_offset(formula):
    fit = multinom(formula, CARS, trace=False)
    assert predict(fit, CARS, type="probs").equals(fitted(fit))


def test_dropped_directions_are_reported():
    fit = multinom("am ~ wt + I(2 * wt)", CARS, trace=False)
    with pytest.warns(UserWarning, match="do not determine 1 of the 3"):
        summary(fit)


def test_a_saved_fit_keeps_its_inference():
    fit = multinom("Species ~ Sepal.Length", IRIS, trace=False)
    loaded = pickle.loads(pickle.dumps(fit))
    assert str(summary(loaded)) == str(summary(fit))
    assert str(pickle.loads(pickle.dumps(confint(loaded)))) == str(confint(fit))
    assert np.array_equal(confint(fit).mean(axis=1).round(9), coef(fit).T.round(9))
    assert (predict(loaded, IRIS) == IRIS.Species).mean() > 0.7


def test_the_plot_leaves_out_fixed_weights():
    assert len(plot(multinom("Species ~ Sepal.Length", IRIS, trace=False)).collections[0].get_segments()) == 4


@pytest.mark.parametrize(
    ("formula", "arguments", "error", "words"),
    [
        ("am ~ wt", {"subset": "am == 1"}, ValueError, "two or more classes"),
        ("am ~ wt", {"summ": 1}, NotImplementedError, "summ"),
        ("am ~ wt", {"rang": 0.5}, TypeError, "rang"),
        ("am ~ wt", {"censored": True}, ValueError, "matrix"),
        ("am ~ 0", {}, ValueError, "nothing to fit"),
        ("gear ~ wt + offset(hp)", {}, ValueError, "each of the 3 classes"),
        ("cbind(0 * am, 0 * vs) ~ wt", {}, ValueError, "no observations in any row"),
        ("cbind(am, -wt) ~ wt", {}, ValueError, "negative count"),
    ],
)
def test_bad_input_names_its_cause(formula, arguments, error, words, capsys):
    with pytest.raises(error, match=words):
        multinom(formula, CARS, **arguments)
    assert not capsys.readouterr().out


def test_anova_needs_comparable_fits():
    fit = multinom("am ~ wt", CARS, trace=False)
    for others, words in (
        ([], "two or more"),
        ([multinom("vs ~ wt", CARS, trace=False)], "different responses"),
        ([multinom("am ~ wt", CARS[1:], trace=False)], "same size"),
    ):
        with pytest.raises((TypeError, ValueError), match=words):
            anova(fit, *others)


@pytest.mark.parametrize("formula", ["gear ~ wt", "gear ~ I(wt + 2000)", "vs ~ wt + offset(qsec - 18)"])
def test_the_starting_weights_do_not_move_the_fixed_ones(formula):
    plain = multinom(formula, CARS, trace=False)
    started = multinom(formula, CARS, trace=False, Wts=np.linspace(0.1, 0.5, len(plain.wts)))
    np.testing.assert_allclose(coef(started), coef(plain), rtol=1e-2)
    np.testing.assert_allclose(fitted(started), fitted(plain), atol=2e-3)


def test_counts_are_no_censored_response():
    with pytest.raises(ValueError, match="must be 1 for each class"):
        multinom("cbind(am, vs, carb) ~ wt", CARS, censored=True, trace=False)


def test_predicted_classes_need_distinct_names():
    fit = multinom("cbind(carb, gear - 2, cyl - 3) ~ wt", CARS, trace=False)
    with pytest.raises(ValueError, match="name the response's columns"):
        predict(fit)
    named = multinom("cbind(carb, g = gear - 2, c = cyl - 3) ~ wt", CARS, trace=False)
    assert list(predict(named).cat.categories) == ["carb", "g", "c"]


@pytest.mark.parametrize("response", ["gear", "carb"])
def test_a_class_without_weight_is_empty(response):
    d = data("mtcars").query("carb <= 4")
    counts = d[response] != d[response].min()
    with pytest.warns(UserWarning, match="is empty"):
        fit = multinom(f"{response} ~ qsec", d, weights=1.0 * counts, trace=False)
    alone = multinom(f"{response} ~ qsec", d[counts], trace=False)
    assert (fit.edf, list(fit.lev)) == (alone.edf, list(alone.lev))
    np.testing.assert_allclose(coef(fit), coef(alone), rtol=1e-6)
    np.testing.assert_allclose(vcov(fit), vcov(alone), rtol=1e-5)
