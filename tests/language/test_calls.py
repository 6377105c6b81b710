import copy
import functools
import gc
import pickle
import weakref

import numpy as np
import pytest

import rflex
from rflex import binomial, coef, data, glm, lm, na_exclude, update

cars = data("cars")
mtcars = data("mtcars")


def test_call_has_rs_order_spelling_and_the_callers_names():
    fit = glm("am~wt", mtcars, na_action=na_exclude, family=binomial(link="probit"), subset="hp>60")
    assert " ".join(str(fit.call).split()) == (
        'glm(formula = am ~ wt, family = binomial(link = "probit"), data = mtcars, subset = hp > 60, '
        "na.action = na.exclude)"
    )


def test_python_expressions_are_shown_in_r():
    fit = rflex.lm(f"dist ~ {'speed'}", cars, weights=1 / np.sqrt(cars["speed"] + cars.dist))
    assert "formula = dist ~ speed, data = cars, weights = 1/sqrt(cars$speed +" in str(fit.call)


def test_calls_on_one_line_and_in_comprehensions_keep_their_own_text():
    first, second = lm("dist ~ 1", cars), [lm("mpg ~ 1", frame) for frame in [mtcars]][0]
    assert str(first.call) == "lm(formula = dist ~ 1, data = cars)"
    assert str(second.call) == "lm(formula = mpg ~ 1, data = frame)"


def test_without_source_the_data_is_found_by_identity():
    names = {"lm": lm, "speeds": cars}
    exec("fit = lm('dist ~ speed', speeds)", names)
    assert str(names["fit"].call) == "lm(formula = dist ~ speed, data = speeds)"


def test_map_and_partial_do_not_lend_their_own_arguments():
    (mapped,) = list(map(lm, ["dist ~ speed"], [cars]))
    assert str(mapped.call) == str(functools.partial(lm, data=cars)("dist ~ speed").call)
    assert str(mapped.call) == "lm(formula = dist ~ speed, data = cars)"


def test_update_sees_what_the_fit_took_from_a_finished_function():
    def fit_with(degree):
        return lm("dist ~ poly(speed, degree)", cars)

    few = cars[:30]
    refit = fit_with(3).update(data=few)
    assert len(coef(refit)) == 4
    assert str(refit.call) == "lm(formula = dist ~ poly(speed, degree), data = few)"


def test_update_removes_an_argument_given_as_none():
    fit = update(lm("dist ~ speed", cars, subset="speed > 10"), subset=None)
    assert str(fit.call) == "lm(formula = dist ~ speed, data = cars)"
    assert fit.nobs() == 50


def test_a_fit_does_not_keep_the_callers_other_variables_alive():
    def fit_beside_an_array():
        large = np.zeros(10)
        return lm("dist ~ speed", cars), weakref.ref(large)

    fit, large = fit_beside_an_array()
    gc.collect()
    assert large() is None
    assert "data = cars" in str(fit.call)


def test_a_loaded_model_asks_for_its_data():
    loaded = pickle.loads(pickle.dumps(lm("dist ~ speed", cars)))
    with pytest.raises(ValueError, match="data="):
        update(loaded, ". ~ 1")
    assert coef(update(loaded, ". ~ 1", data=cars)).iloc[0] == pytest.approx(cars.dist.mean())


def test_a_deep_copy_can_be_updated():
    assert str(update(copy.deepcopy(lm("dist ~ speed", cars)), ". ~ 1").call) == "lm(formula = dist ~ 1, data = cars)"


def test_misspelt_and_unnamed_arguments_raise():
    with pytest.raises(TypeError, match="did you mean 'weights'"):
        lm("dist ~ speed", cars, wieghts="speed")
    with pytest.raises(TypeError, match="name the other arguments"):
        glm("am ~ wt", mtcars, binomial)
