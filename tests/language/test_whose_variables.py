"""A name in a formula is the variable that its author sees, or an error; never a stale or a foreign one."""

import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

from rflex import coef, data, gam, lm, model_matrix, nobs, update

cars = data("cars")
degree = 1
TEXT = "dist ~ poly(speed, degree)"


def degree_of(fit):
    return len(coef(fit)) - 1


def fit_given(formula):
    return lm(formula, cars)


def fit_with(degree):
    return lm(TEXT, cars)


def make_fitter(degree):
    return lambda: lm(TEXT, cars)


def test_nested_code_sees_the_enclosing_function():
    degree = 4  # noqa: F841

    def inner():
        return (lambda: lm(TEXT, cars))()

    class Holder:
        fit = lm(TEXT, cars)

    class Other:
        degree = 2

        def fit(self):
            return lm(TEXT, cars)

    fits = [inner(), Holder.fit, Other().fit(), next(lm(TEXT, cars) for _ in "a"), *map(lambda d: lm(TEXT, d), [cars])]
    fits += [functools.partial(lm, TEXT)(cars), cars.pipe((lm, "data"), TEXT)]
    assert list(map(degree_of, fits)) == [4] * 7


def test_a_function_does_not_see_its_caller():
    def sibling():
        return lm(TEXT, cars)

    def caller(degree):
        return sibling()

    assert degree_of(caller(3)) == 1


def test_a_generator_does_not_see_its_consumer():
    def consume(fits, degree):
        return next(fits)

    assert degree_of(consume((lm(TEXT, cars) for _ in "a"), 3)) == 1


def test_a_variable_of_a_finished_function_is_not_replaced_by_the_modules():
    with pytest.raises(ValueError, match="degree=degree"):
        make_fitter(3)()


def test_threads_see_arguments_and_the_module_but_no_guess():
    degree = 3
    with ThreadPoolExecutor(1) as pool:
        assert degree_of(pool.submit(lambda degree=degree: lm(TEXT, cars)).result()) == 3
        assert degree_of(pool.submit(lambda: lm("dist ~ cars$speed", cars)).result()) == 1
        with pytest.raises(ValueError, match="another thread"):
            pool.submit(lambda: lm(TEXT, cars)).result()
        with pytest.raises(ValueError, match="'self' not found"):
            pool.submit(lm, "dist ~ I(speed * self)", cars).result()


def test_a_librarys_variables_are_never_taken():
    joblib = pytest.importorskip("joblib")
    batch_size = 3  # noqa: F841
    (fit,) = joblib.Parallel(n_jobs=1)([joblib.delayed(lm)("dist ~ poly(speed, batch_size)", cars)])
    assert degree_of(fit) == 3
    assert str(fit.call) == "lm(formula = dist ~ poly(speed, batch_size), data = cars)"


def test_a_formula_handed_to_a_function_sees_its_authors_variables():
    degree = 4  # noqa: F841

    def forward(function, *args, **kwargs):
        return function(*args, **kwargs)

    def with_argument(formula, degree):
        return lm(formula, cars)

    assert degree_of(fit_given(TEXT)) == degree_of(forward(fit_given, TEXT)) == 4
    assert forward(model_matrix, TEXT, cars).shape[1] == 5
    assert degree_of(with_argument(TEXT, 2)) == 2


def test_a_helpers_loop_variable_is_not_taken_for_the_authors():
    def cross_validate(formula):
        for degree in range(2, 4):  # noqa: B007
            lm(formula, cars)

    with pytest.raises(ValueError, match="rename one"):
        cross_validate(TEXT)


def test_update_sees_the_current_value_of_the_same_variable():
    degree = 2
    fit = lm(TEXT, cars)
    for degree in 3, 4:
        assert degree_of(update(fit)) == degree_of(fit.update(". ~ poly(speed, degree)")) == degree


def test_update_takes_typed_names_from_its_caller_and_leaves_the_others():
    fit, degree = fit_with(3), 5  # noqa: F841
    assert degree_of(update(fit, data=cars[1:])) == degree_of(update(fit, "log(.) ~ .")) == 3
    assert degree_of(update(fit, ". ~ poly(speed, degree)")) == 5
    with pytest.raises(ValueError, match="rename yours"):
        update(fit, ". ~ . + I(speed > degree)")


def test_update_of_a_modules_fit_ignores_a_local_of_the_same_name():
    module = {"lm": lm, "update": update, "cars": cars, "degree": 2}
    exec(f"fit = lm({TEXT!r}, cars)\ndef again(degree): return update(fit)\ndegree = 3\nnew = again(5)", module)
    assert degree_of(module["new"]) == 3


def test_update_sees_the_current_limit_of_a_subset():
    limit = 10
    fit = lm("dist ~ speed", cars, subset="speed > limit")
    limit = 20
    assert nobs(update(fit)) == (cars.speed > limit).sum()


@pytest.mark.parametrize(
    "term", ["s(speed, k=cfg$a$k)", "s(speed, k=cfg[['a']][['k']], bs=cfg$bs)", "I(cfg$a$k * speed)"]
)
def test_a_model_keeps_only_the_keys_that_it_used(term):
    cfg = {"a": {"k": 5, "token": "SECRET"}, "bs": "cr", "password": "SECRET"}  # noqa: F841
    fit = gam(f"dist ~ {term}", cars)
    saved = pickle.dumps(fit)
    assert b"SECRET" not in saved
    assert coef(update(pickle.loads(saved), data=cars)).tolist() == coef(fit).tolist()
