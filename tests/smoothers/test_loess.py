import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, strategies as st

from rflex import anova, data, fitted, loess, loess_control, na_exclude, na_omit, predict, summary
from rflex.smoothers.local_regression import InterpolatedSmoother, KdTree, LocalRegression

MTCARS = data("mtcars")


def random_frame(seed, n, d):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(rng.normal(size=(n, d + 1)), columns=[*"abcd"[:d], "y"])


@given(st.integers(0, 999), st.integers(1, 4), st.sampled_from(["interpolate", "direct"]))
def test_a_quadratic_is_kept(seed, d, surface):
    frame = random_frame(seed, 70, d)
    frame["y"] = frame.a**2 + frame.iloc[:, d - 1] * (1 + frame.a * (surface == "direct"))
    np.testing.assert_allclose(fitted(loess("y ~ .", frame, surface=surface)), frame.y, atol=1e-8)


@given(st.integers(0, 999), st.integers(1, 3), st.booleans())
def test_leverages_are_the_diagonal_of_the_smoother(seed, d, older):
    rng = np.random.default_rng(seed)
    x, w = rng.normal(size=(d, 25)), rng.uniform(0.5, 2, 25)
    tree = KdTree.grow(x, 3, 200, older=older)
    smoother = InterpolatedSmoother(LocalRegression(x, 15, 0.6, 1), tree, w, keep=True)
    matrix = np.column_stack([tree.blend(x, smoother.at_vertices(row)) for row in np.eye(25)])
    np.testing.assert_allclose(smoother.at_vertices_with_leverages(smoother.w)[1], np.diag(matrix), atol=1e-10)
    np.testing.assert_allclose(tree.blend(x, smoother.dense()), matrix, atol=1e-10)


def test_a_direct_fit_is_weighted_least_squares():
    frame = random_frame(1, 600, 1)
    distance = (frame.a - 0.3).abs()
    weights = (1 - (distance / np.sort(distance)[299]) ** 3).clip(0) ** 3
    expected = np.polyfit(frame.a - 0.3, frame.y, 2, w=np.sqrt(weights))[-1]
    fit = loess("y ~ a", frame, span=0.5, control=loess_control(surface="direct"))
    assert predict(fit, [0.3])[0] == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("surface", ["interpolate", "direct"])
def test_new_rows(surface):
    fit = loess("mpg ~ wt", MTCARS, weights="carb", family="symmetric", surface=surface)
    new = pd.DataFrame({"wt": [2, np.nan, 9]})
    with_errors = predict(fit, new, se=True)
    assert with_errors.fit.equals(predict(fit, new))
    assert with_errors.se_fit.isna().tolist() == [False, True, surface == "interpolate"]
    assert predict(fit, new, na_action=na_omit).index.tolist() == [0, 2]
    assert predict(fit, MTCARS[:0], se=True).fit.empty
    np.testing.assert_allclose(predict(fit, MTCARS), fitted(fit))


def test_many_rows_go_in_blocks():
    fit = loess("mpg ~ wt + hp", MTCARS)
    few, many = predict(fit, MTCARS, se=True), predict(fit, pd.concat([MTCARS] * 1100), se=True)
    np.testing.assert_allclose(many.fit, np.tile(few.fit, 1100))
    np.testing.assert_allclose(many.se_fit, np.tile(few.se_fit, 1100))


def test_missing_rows_are_padded():
    air = data("airquality")
    fit = loess("Ozone ~ Wind", air, na_action=na_exclude)
    assert predict(fit, se=True).se_fit.isna().equals(air.Ozone.isna())
    assert len(fit["fitted"]) == len(fit.x) == fit.n == 116


def test_a_saved_fit_is_whole_and_an_altered_one_is_refused():
    fit = loess("mpg ~ wt + hp", MTCARS)
    loaded = pickle.loads(pickle.dumps(fit))
    assert str(summary(loaded)) == str(summary(fit))
    assert predict(loaded, MTCARS, se=True).se_fit.equals(predict(fit, MTCARS, se=True).se_fit)
    loaded.kd.children[0] = 10**6
    assert predict(loaded, MTCARS).equals(predict(fit, MTCARS))
    loaded.state.surface.tree.children[0] = 10**6
    with pytest.raises(ValueError, match="altered"):
        predict(loaded, MTCARS)


def test_a_constant_response_is_fitted_robustly():
    np.testing.assert_allclose(fitted(loess("I(0 * mpg) ~ wt", MTCARS, family="symmetric")), 0)


@pytest.mark.parametrize("unit", [1e-100, 1e100])
def test_the_unit_of_a_predictor_is_immaterial(unit):
    rescaled = MTCARS.assign(wt=MTCARS.wt * unit)
    np.testing.assert_allclose(fitted(loess("mpg ~ wt", rescaled)), fitted(loess("mpg ~ wt", MTCARS)))


def test_no_statistics():
    fit = loess("mpg ~ wt", MTCARS, statistics="none")
    assert np.isnan(fit.s)
    assert fitted(fit).equals(fitted(loess("mpg ~ wt", MTCARS)))


def test_one_warning_for_singular_neighbourhoods():
    with pytest.warns(UserWarning, match="pseudoinverse") as caught:
        loess("mpg ~ cyl", MTCARS, family="symmetric")
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("formula", "arguments", "error", "cause"),
    [
        ("mpg ~ wt", {"span": 0.01}, ValueError, "span"),
        ("mpg ~ cyl", {"span": 0.2}, ValueError, "span"),
        ("mpg ~ wt", {"span": 0.5, "enp_target": 3}, ValueError, "not both"),
        ("mpg ~ wt", {"degree": 3}, ValueError, "degree"),
        ("mpg ~ wt", {"parametric": "wt"}, ValueError, "parametric"),
        ("mpg ~ wt + hp", {"parametric": "hpp"}, ValueError, "did you mean 'hp'"),
        ("mpg ~ wt + hp", {"drop_square": 1, "degree": 1}, ValueError, "drop_square"),
        ("mpg ~ wt", {"control": {"surfce": "direct"}}, TypeError, "surface"),
        ("mpg ~ wt + I(0 * hp)", {}, ValueError, "normalize=False"),
        ("mpg ~ .", {}, ValueError, "one to four"),
        ("mpg ~ 1", {}, ValueError, "no predictors"),
        ("mpg ~ factor(cyl)", {}, TypeError, "factor"),
        ("factor(am) ~ wt", {}, TypeError, "response"),
        ("mpg ~ wt + offset(hp)", {}, ValueError, "offset"),
    ],
)
def test_refusals(formula, arguments, error, cause):
    with pytest.raises(error, match=cause):
        loess(formula, MTCARS, **arguments)


def test_anova_needs_comparable_fits():
    fit = loess("mpg ~ wt", MTCARS)
    with pytest.raises(TypeError, match="other loess fits"):
        anova(fit)
    with pytest.raises(ValueError, match="same response"):
        anova(fit, loess("hp ~ wt", MTCARS))


def test_anova_tests_each_pair_on_its_own_degrees_of_freedom():
    fits = [loess("mpg ~ wt", MTCARS, span=0.5), loess("mpg ~ wt", MTCARS), loess("mpg ~ wt + hp", MTCARS, degree=1)]
    assert anova(*fits)["Pr(>F)"].iloc[1] == anova(*fits[:2])["Pr(>F)"].iloc[1]


def test_ctrl_c_ends_a_direct_fit(ctrl_c):
    frame = random_frame(1, 100_000, 1)
    with ctrl_c():
        loess("y ~ a", frame, surface="direct")


@pytest.mark.parametrize("argument", ["parametric", "drop_square"])
@pytest.mark.parametrize("container", [dict, pd.Series])
def test_labelled_flags_go_by_label(argument, container):
    fit = loess("mpg ~ wt + hp", MTCARS, **{argument: container({"hp": True, "wt": False})})
    assert fit.pars[argument] == [False, True]
