import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

from rflex import (
    add1,
    anova,
    binomial,
    confint,
    cooks_distance,
    cv_glm,
    data,
    gaussian,
    glm,
    hatvalues,
    influence,
    lm,
    na_exclude,
    na_pass,
    plot,
    plotres,
    poisson,
    predict,
    rstandard,
    simulate,
    summary,
)
from rflex.linear.least_squares import BLOCK_ROWS, least_squares

mtcars = data("mtcars")


@pytest.mark.parametrize("seed", range(12))
def test_least_squares_keeps_columns_in_order_and_agrees_with_numpy(seed):
    rng = np.random.default_rng(seed)
    n, p = rng.choice([12, 127, 129, 700, 2 * BLOCK_ROWS + 5]), rng.integers(4, 11)
    scales = 10.0 ** rng.integers(-6, 7, p)
    unit = rng.normal(size=(n, p))
    unit[:, 2], unit[:, 3] = unit[:, 0] - unit[:, 1], 0
    x, y, w = np.asarray(unit * scales, order="CF"[seed % 2]), rng.normal(size=n), rng.integers(0, 40, n) / 7
    solution = least_squares(x, y, w)
    assert solution.kept.tolist() == [0, 1, *range(4, p)]
    weighted = unit[:, solution.kept] * np.sqrt(w)[:, None]
    expected = np.linalg.lstsq(weighted, y * np.sqrt(w), rcond=None)[0]
    np.testing.assert_allclose((solution.coefficients * scales)[solution.kept], expected, atol=1e-11)
    np.testing.assert_allclose(solution.variances(x) * w, (np.linalg.qr(weighted)[0] ** 2).sum(axis=1), atol=1e-11)


def test_more_columns_than_rows_fit_exactly():
    rng = np.random.default_rng(1)
    fit = lm("V0 ~ .", pd.DataFrame(rng.normal(size=(6, 40))).add_prefix("V"))
    assert (fit.rank, fit.df_residual, fit.deviance) == (6, 0, 0)
    assert fit.coefficients.notna().tolist() == [True] * 6 + [False] * 34


def test_a_predictor_far_from_zero_keeps_its_digits():
    far = lm("mpg ~ stamp", mtcars.assign(stamp=1.7e9 + 1e4 * mtcars.wt))
    np.testing.assert_allclose(far.fitted_values, lm("mpg ~ wt", mtcars).fitted_values, rtol=1e-9)


def test_blocks_of_rows_give_the_fit_of_their_counts():
    tall = mtcars.sample(2 * BLOCK_ROWS + 7, replace=True, random_state=1)
    counts = tall.index.value_counts().reindex(mtcars.index)
    for function, options in ((lm, {}), (glm, {"family": poisson, "epsilon": 1e-13})):
        whole = function("carb ~ wt * factor(am) + offset(vs)", tall, **options)
        short = function("carb ~ wt * factor(am) + offset(vs)", mtcars, weights=counts, **options)
        np.testing.assert_allclose(whole.coefficients, short.coefficients, rtol=1e-9)
        np.testing.assert_allclose(predict(whole, tall), predict(short).loc[tall.index], rtol=1e-9)
        assert hatvalues(whole).sum() == pytest.approx(4)
        terms = predict(whole, tall, type="terms")
        np.testing.assert_allclose(terms.sum(axis=1) + terms.attrs["constant"] + tall.vs, predict(whole), atol=1e-9)


def test_influence_is_what_leaving_a_row_out_does():
    fit, row = lm("mpg ~ wt + hp", mtcars, weights="gear"), "Valiant"
    without = lm("mpg ~ wt + hp", mtcars.drop(row), weights="gear")
    measures = influence(fit)
    np.testing.assert_allclose(measures.coefficients.loc[row], fit.coefficients - without.coefficients)
    assert measures.sigma[row] == pytest.approx(summary(without).sigma)


def test_zero_weights_and_excluded_rows_together():
    air = data("airquality").head(12)
    fit = lm("Ozone ~ Wind", air, weights=[0] + [1] * 11, na_action=na_exclude)
    distances = cooks_distance(fit)
    assert distances.index.equals(air.index[1:])
    assert distances.isna().tolist() == air.Ozone.isna().tolist()[1:]


def test_a_row_with_its_own_level_has_no_standardized_residual():
    fit = lm("mpg ~ wt + factor(carb)", mtcars)
    assert rstandard(fit).isna().sum() == 2
    with pytest.warns(UserWarning, match="leverage one: Ferrari Dino, Maserati Bora"):
        assert len(plot(fit, which=range(1, 7))) == 6


def test_rows_that_aliasing_leaves_open_are_flagged():
    fit = lm("mpg ~ wt + twice", mtcars.assign(twice=2 * mtcars.wt))
    new = {"wt": [3, 3], "twice": [6, 7]}
    with pytest.warns(UserWarning, match="1 rows, such as 1, are not estimable"):
        predict(fit, new)
    assert np.isnan(predict(fit, new, rankdeficient="NA")).tolist() == [False, True]


@pytest.mark.parametrize("formula", ["am ~ log(wt) + factor(vs)", "cbind(am, vs) ~ wt"])
@pytest.mark.parametrize("function", [lm, lambda formula, d: glm(formula, d, family=binomial)])
def test_a_saved_model_prints_and_predicts_as_before(function, formula):
    cars = mtcars.assign(secret="do not save")
    fit = function(formula, cars)
    saved = pickle.dumps(fit)
    loaded = pickle.loads(saved)
    assert b"do not save" not in saved
    assert str(summary(loaded)) == str(summary(fit))
    assert predict(loaded, mtcars).equals(predict(fit, mtcars))
    assert len(predict(loaded, mtcars.head(0))) == 0


def test_results_and_data_can_be_changed_without_changing_the_fit():
    cars = mtcars.copy()
    fit = lm("mpg ~ wt", cars)
    before = str(summary(fit))
    cars.loc[:, ["mpg", "wt"]] = 0.0
    for result in (predict(fit), fit.fitted_values, fit.coefficients, fit.y):
        result.iloc[:] = 0.0
    assert str(summary(fit)) == before


def test_an_anova_table_is_a_frame_that_prints_as_r():
    table = anova(lm("mpg ~ wt + hp", mtcars))
    assert str(table).startswith("Analysis of Variance Table\n\nResponse: mpg\n")
    assert str(pickle.loads(pickle.dumps(table))) == str(table)
    assert table["Sum Sq"].sum() == pytest.approx(mtcars.mpg.var() * 31)
    assert type(table.T) is pd.DataFrame


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: glm("Species ~ Sepal.Width", data("iris"), family=binomial), "against the first, 'setosa'"),
        (lambda: glm("I(wt > 3) ~ wt", mtcars, family=binomial, maxit=100), "numerically 0 or 1"),
        (lambda: glm("am ~ wt", mtcars, family=binomial, maxit=2), "did not converge"),
        (lambda: glm("mpg ~ wt", mtcars, family=poisson), "non-integer counts"),
        (lambda: summary(lm("I(2 * wt) ~ wt", mtcars)), "perfect fit"),
    ],
)
def test_doubtful_fits_warn_once(run, message):
    with pytest.warns(UserWarning, match=message) as caught:
        run()
    assert len(caught) == 1


@pytest.mark.parametrize(
    ("run", "message"),
    [
        (lambda: lm("Species ~ Sepal.Width", data("iris")), "Species is a factor"),
        (lambda: glm("Species ~ Sepal.Width", data("iris")), "family=binomial"),
        (lambda: glm("am ~ wt", binomial), "family=binomial"),
        (lambda: lm("Ozone ~ Wind", data("airquality"), na_action=na_pass), "'Ozone' has 37"),
        (lambda: lm("mpg ~ wt + I(2 * wt)", mtcars, singular_ok=False), r"I\(2 \* wt\)"),
        (lambda: lm("mpg ~ wt", mtcars, wieghts="hp"), "did you mean 'weights'"),
        (lambda: lm("mpg ~ wt", mtcars, method="svd"), "method='qr'"),
        (lambda: glm("am ~ wt", mtcars, start=[1]), r"\(Intercept\), wt"),
        (lambda: glm("am ~ wt", mtcars, mustart=[0.5]), "mustart has 1 values"),
        (lambda: glm("am ~ wt", mtcars, control={"maxiter": 3}), "did you mean 'maxit'"),
        (lambda: glm("am ~ wt", mtcars, family=binomial("log")), "start="),
        (lambda: predict(lm("mpg ~ wt", mtcars), data=mtcars), "newdata"),
        (lambda: predict(lm("mpg ~ wt", mtcars), type="link"), "'response', 'terms'"),
        (lambda: predict(lm("mpg ~ wt", mtcars), interval="confidence", level=95), "between 0 and 1"),
        (lambda: confint(lm("mpg ~ wt", mtcars), "wtt"), "did you mean 'wt'"),
        (lambda: anova(lm("mpg ~ wt", mtcars), lm("mpg ~ wt", mtcars[1:])), "32 and 31 rows"),
        (lambda: anova(glm("mpg ~ wt", mtcars), "Chisq"), "test="),
        (lambda: anova(lm("am ~ 1", mtcars), glm("am ~ wt", mtcars, family=binomial)), "gaussian and binomial"),
        (lambda: plot(lm("mpg ~ wt", mtcars), which=7), "at most 6"),
    ],
)
def test_refusals(run, message):
    with pytest.raises((TypeError, ValueError, NotImplementedError), match=message):
        run()


def test_the_residual_plot_shows_the_residuals_and_names_the_largest():
    fit = lm("mpg ~ wt", mtcars)
    ax = plot(fit, which=1)
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.column_stack([fit.fitted_values, fit.residuals]))
    assert [text.get_text() for text in ax.texts] == ["Fiat 128", "Toyota Corolla", "Chrysler Imperial"]


@pytest.mark.filterwarnings("ignore:glm.fit")
def test_steps_across_the_pole_of_a_link_give_way_to_a_descent_from_the_null_model():
    rng = np.random.default_rng(36)
    x = rng.normal(size=40)
    y = rng.gamma(6, np.exp(np.sin(2 * x)) / 6)
    fit = glm("y ~ x", {"x": x, "y": y}, family=gaussian("inverse"))
    least = minimize(lambda b: np.square(y - 1 / (b[0] + b[1] * x)).sum(), [1 / y.mean(), 0], method="Nelder-Mead")
    assert fit.converged
    assert fit.deviance == pytest.approx(least.fun)


def test_the_null_space_is_what_the_rows_leave_undetermined():
    x = np.random.default_rng(1).normal(size=(20, 3)) @ np.array([[1.0, 2, 0, 1, 0], [0, 0, 1, 1, 0], [0, 0, 0, 0, 1]])
    basis = least_squares(x, x[:, 0]).null_space()
    np.testing.assert_allclose(basis.T @ basis, np.eye(2), atol=1e-12)
    np.testing.assert_allclose(x @ basis, 0, atol=1e-12)


@pytest.mark.parametrize("left", ["cbind(mpg, log(hp))", "log(cbind(mpg, hp))"])
def test_a_fit_of_several_responses_gives_models_of_their_own(left):
    both, alone = lm(f"{left} ~ wt + qsec", mtcars), lm("log(hp) ~ wt + qsec", mtcars)
    for result in (
        lambda fit: plotres(fit, 3).lines[0].get_ydata(),
        lambda fit: simulate(fit, seed=1),
        lambda fit: add1(fit, "~ . + disp")["RSS"],
        lambda fit: cv_glm(mtcars, fit).delta,
    ):
        assert np.asarray(result(both.fits[1])) == pytest.approx(np.asarray(result(alone)))
    for saved in both, both.fits[1]:
        opened = pickle.loads(pickle.dumps(saved))
        assert predict(getattr(opened, "fits", [opened])[-1], mtcars).tolist() == pytest.approx(predict(alone).tolist())
