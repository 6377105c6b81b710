import os
import pickle

import numpy as np
import pandas as pd
import pytest

from rflex import coef, data, fitted, formula, lm, model_matrix, predict, update

cars = data("cars")
trees = data("trees")


def names(text, frame=trees):
    return list(model_matrix(text, frame).columns)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Volume ~ 1/Girth", r"I\(\)"),
        ("Volume ~ 1 * Girth", r"I\(\)"),
        ("Volume ~ Girth/2", r"I\(\)"),
        ("Volume ~ Girth^1", "power"),
        ("Volume ~ 'Girth'", "backticks"),
        ("Volume ~ Girth - offset(Height)", "subtract"),
        ("Volume ~ Girth ~ Height", "exactly one ~"),
        ("Volume + Girth", "exactly one ~"),
        ("Volume ~ lg(Girth)", "could not find function 'lg'; did you mean 'log'"),
        ("Volume ~ I(Girth + c(1, 2))", "different lengths"),
        ("Volume ~ poly(Girth, degre = 40)", "distinct values"),
        ("Volume ~ ns(Girth, dof = 3)", "no argument 'dof'"),
        ("Volume ~ I(1:1e12)", "sequence"),
    ],
)
def test_misleading_formulas_are_refused(text, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        lm(text, trees)


def test_a_power_of_one_variable_warns():
    with pytest.warns(UserWarning, match=r"I\(Girth\^2\)"):
        assert names("~ Girth^2") == ["(Intercept)", "Girth"]


def test_too_many_terms_are_refused():
    wide = pd.DataFrame(np.ones((3, 200))).add_prefix("x")
    with pytest.raises(ValueError, match="100,000 terms"):
        model_matrix("~ .^5", wide)


@pytest.mark.parametrize(
    "text", ["__import__('os')", "eval('1')", "os.getcwd()", "os$sep", "trees$shape", "getcwd('now')", "open('f')"]
)
def test_formula_text_cannot_reach_python(text):
    def getcwd(*_):
        pytest.fail(f"{os.name} ran code")

    with pytest.raises(ValueError, match="could not find|not found|no column or key|no strings"):
        lm(f"Volume ~ {text}", trees)


def test_a_column_named_like_a_call_stays_a_column():
    frame = trees.assign(**{"log(Girth)": np.arange(31.0)})
    matrix = model_matrix("~ . + log(Girth)", frame)
    assert matrix["`log(Girth)`"].tolist() == list(range(31))
    assert matrix["log(Girth)"].iloc[0] == pytest.approx(np.log(8.3))


def test_the_callers_function_serves_at_the_fit_and_at_prediction():
    def hinge(x, at):
        return np.maximum(x - at, 0)

    fit = lm("dist ~ hinge(speed, 15)", cars)
    np.testing.assert_allclose(predict(fit, cars[40:41]), fitted(fit)[40:41])


def test_a_constant_is_kept_and_a_column_of_its_name_is_ignored():
    power = 2
    fit = lm("dist ~ I(speed^power)", cars)
    loaded = pickle.loads(pickle.dumps(fit))
    np.testing.assert_allclose(predict(loaded, cars.assign(power=power + 1)), fitted(fit))


@pytest.mark.parametrize("term", ["rank(speed)", "scale(rank(speed))", "I(speed - speed[50:1])"])
def test_a_variable_that_sees_all_rows_cannot_predict_new_ones(term):
    fit = lm(f"dist ~ {term}", cars)
    with pytest.raises(ValueError, match="depends on all the rows"):
        predict(fit, cars[:1])


@pytest.mark.parametrize(
    "term",
    [
        "scale(speed)",
        "cut(speed, 3)",
        "relevel(factor(speed > 12), 'TRUE')",
        "bs(speed, knots = quantile(speed, c(0.3, 0.6)))",
        "factor(speed > 12, labels = c('slow', 'fast'))",
        "cut(speed, quantile(speed), include.lowest = TRUE)",
    ],
)
def test_what_a_transform_learnt_is_replayed_on_one_row(term):
    fit = lm(f"dist ~ {term}", cars)
    np.testing.assert_allclose(predict(fit, cars[45:46]), fitted(fit)[45:46])


def test_logic_has_three_values():
    frame = pd.DataFrame({"a": [np.nan, np.nan, 1.0], "b": [0.0, 1.0, 1.0]})
    assert model_matrix("~ as.numeric(a > 0 & b > 0)", frame).index.tolist() == [0, 2]
    assert model_matrix("~ as.numeric(a > 0 | b > 0)", frame).index.tolist() == [1, 2]
    assert model_matrix("~ as.numeric(a %in% 1)", frame).iloc[:, 1].tolist() == [0, 0, 1]


def test_rank_puts_missing_values_last():
    assert model_matrix("~ rank(a)", {"a": [np.nan, 5, 5, np.nan, 1]})[:, 1].tolist() == [4, 2.5, 2.5, 5, 1]


def test_a_matrix_built_in_blocks_has_the_rows_of_a_small_one():
    frame = pd.DataFrame({"g": pd.Categorical(np.arange(50_000) % 50), "x": np.arange(50_000.0)})
    chosen = slice(None, None, 997)
    assert model_matrix("~ g * x", frame)[chosen].equals(model_matrix("~ g * x", frame[chosen]))


def test_integer_and_float_spellings_of_a_level_match():
    frame = pd.DataFrame({"k": [100000, 2, 100000, 2], "y": [1.0, 2.0, 1.5, 2.5]})
    assert predict(lm("y ~ factor(k)", frame), {"k": [100000.0]})[0] == pytest.approx(1.25)


def test_dots_are_expanded_and_updated_as_in_r():
    assert formula(lm("Volume ~ . - Girth", trees)) == "Volume ~ (Girth + Height) - Girth"
    assert formula(update(lm("Volume ~ Girth * Height", trees), ". ~ . - Girth")) == "Volume ~ Height + Girth:Height"


def test_typed_subscripts_are_positions_and_python_vectors_are_labels():
    frame = cars.set_axis(range(100, 150))
    chosen = [100, 110, 149]
    assert fitted(lm("dist ~ speed", frame, subset="c(1, 11, 50)")).index.tolist() == chosen
    assert fitted(lm("dist ~ speed", frame, subset="chosen")).index.tolist() == chosen
    assert len(fitted(lm("dist ~ speed", frame, subset="-chosen"))) == 47


def test_a_matrix_among_the_callers_variables_is_one_term():
    X, y = trees[["Girth", "Height"]].to_numpy(), trees.Volume
    fit = lm("y ~ X")
    assert list(coef(fit).index) == ["(Intercept)", "X1", "X2"]
    np.testing.assert_allclose(predict(fit, {"X": X[:2]}), fitted(fit)[:2])
    assert fitted(fit).index.equals(y.index)


def test_an_offset_array_cannot_be_applied_to_new_rows():
    with pytest.raises(ValueError, match="offset"):
        predict(lm("dist ~ speed", cars, offset=cars.speed), cars[:2])


def test_a_sequence_ends_exactly_where_it_is_told_to():
    frame = pd.DataFrame({"x": [-1.7, 0, 1, 2.9]})
    assert len(model_matrix("~ cut(x, seq(min(x), max(x), length.out = 3), include.lowest = TRUE)", frame)) == 4
    assert model_matrix("~ 0 + seq(0, 0.3, by = 0.1)", frame).iloc[-1, 0] == 0.3
    assert model_matrix("~ 0 + seq(0, -0.3, by = -0.1)", frame).iloc[-1, 0] == -0.3


@pytest.mark.parametrize("function", ["as.vector", "as.matrix"])
def test_a_factor_as_a_plain_vector_gives_its_labels(function):
    frame = pd.DataFrame({"y": [21.0, 11, 41], "dose": pd.Categorical([10, 5, 20])})
    fit = lm(f"y ~ as.numeric({function}(dose))", frame)
    np.testing.assert_allclose(coef(fit), [1, 2])
    np.testing.assert_allclose(predict(fit, {"dose": pd.Categorical([20, 7])}), [41, 15])


def test_the_rows_of_contrasts_are_matched_to_levels_by_label():
    frame = pd.DataFrame({"dose": ["low", "mid", "high"]})
    table = pd.DataFrame({"trend": [-1, 0, 1], "bend": [1, -2, 1]}, frame.dose)
    assert model_matrix("~ dose", frame, contrasts_arg={"dose": table}).dosetrend.tolist() == [-1, 0, 1]
    by_position = model_matrix("~ dose", frame, contrasts_arg={"dose": table.reset_index(drop=True)})
    assert by_position.dosetrend.tolist() == [0, 1, -1]
