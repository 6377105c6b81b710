"""earth's arguments, bad input, the places where R misleads, and its plots."""

import pickle

import numpy as np
import pandas as pd
import pytest

from rflex import (
    binomial,
    coef,
    data,
    earth,
    evimp,
    plot,
    poisson,
    predict,
    residuals,
    runif,
    set_seed,
    summary,
    update,
)

TREES, OZONE, IRIS = data("trees"), data("ozone"), data("iris")
FOLDS = {"nfold": 3, "ncross": 3}


@pytest.fixture(scope="module")
def with_variance():
    set_seed(1)
    return earth("upo3 ~ sbtp + ibht", OZONE, varmod_method="lm", keepxy=True, **FOLDS)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"degree": 0}, "degree must be at least 1"),
        ({"degree": 11}, "degree must be at most 10"),
        ({"degree": 1.5}, "degree must be a whole"),
        ({"nk": 0}, "nk must be at least 1"),
        ({"nk": 1001}, "nk must be at most 1000"),
        ({"nprune": 0}, "nprune"),
        ({"penalty": -5}, "penalty must be from 0 to 1000, or -1"),
        ({"thresh": 1}, "thresh"),
        ({"minspan": 32}, "minspan"),
        ({"endspan": -1}, "endspan"),
        ({"Adjust_endspan": 11}, "Adjust_endspan"),
        ({"fast_beta": -1}, "fast_beta"),
        ({"nfold": 32}, "nfold must be at most the number of rows, 31"),
        ({"nfold": 3, "subset": "Girth > 10"}, "subset.*nfold"),
        ({"ncross": 2}, "ncross.*nfold"),
        ({"pmethod": "cv"}, "pmethod.*nfold"),
        ({"pmethod": "exhaustive", "Force_xtx_prune": True}, "Force_xtx_prune.*exhaustive"),
        ({"pmethod": "best"}, "pmethod must be one of"),
        ({"varmod_method": "lm"}, "varmod_method.*nfold"),
        ({"varmod_method": "lm", "nfold": 3}, "ncross of at least 3"),
        ({"varmod_method": "rlm", **FOLDS}, "'rlm' is not available"),
        ({"varmod_method": "x.lm", "varmod_exponent": 2, **FOLDS}, "varmod_exponent"),
        ({"family": binomial}, "glm="),
        ({"glm": binomial}, "glm must be a dict"),
        ({"glm": {"family": binomial}}, "from 0 to 1"),
        ({"glm": {"family": poisson, "maxiter": 3}}, "did you mean 'maxit'"),
        ({"weights": "Height", "newvar_penalty": 0.1}, "newvar_penalty.*weights"),
        ({"weights": "-Height"}, "weights must not be negative"),
        ({"wp": [1, 2]}, "wp has 2 values"),
        ({"wp": [1], "Scale_y": True}, "Scale_y.*wp"),
        ({"na_action": "na.omit"}, "dropna"),
        ({"linpreds": 3}, "linpreds"),
        ({"linpreds": 0}, "linpreds counts columns from 1"),
        ({"linpreds": "("}, "no regular expression"),
        ({"allowed": lambda degree: True}, "allowed must be a function of"),
        ({"allowed": lambda degree, pred, parents: None}, "allowed must return"),
        ({"ponly": True}, "update"),
        ({"degre": 2}, "did you mean 'degree'"),
    ],
)
def test_bad_arguments_are_named_and_leave_the_stream_alone(options, message):
    set_seed(1)
    with pytest.raises((ValueError, TypeError, NotImplementedError), match=message):
        earth("Volume ~ .", TREES, **options)
    drawn = runif(1)
    set_seed(1)
    assert drawn == runif(1)


@pytest.mark.parametrize(
    ("formula", "frame", "options", "message"),
    [
        ("Ozone ~ .", data("airquality"), {}, "missing values.*'Ozone' has 37.*dropna"),
        ("Volume ~ .", TREES.assign(Girth=np.inf), {}, "'Girth' is infinite"),
        ("Volume ~ .", TREES[:1], {}, "at least 2 rows"),
        ("Volume ~ 1", TREES, {}, "no predictors"),
        ("Volume ~ Girth + offset(Height) + offset(log(Height))", TREES, {}, "one offset"),
        ("log(Volume) + Height ~ Girth", TREES, {}, "cbind"),
        ("Sepal.Width ~ .", IRIS.assign(Speciesvirginica=1.0), {}, "named 'Speciesvirginica'"),
        ("Species ~ .", IRIS, {"pmethod": "forward"}, "pmethod.*one response"),
        ("Species ~ .", IRIS, {"varmod_method": "lm", **FOLDS}, "one response"),
    ],
)
def test_bad_data(formula, frame, options, message):
    with pytest.raises(ValueError, match=message):
        earth(formula, frame, **options)


def test_the_intercept_cannot_be_left_out():
    with pytest.raises(ValueError, match="always has an intercept"):
        earth("Volume ~ . - 1", TREES)


def test_doubtful_input_warns():
    with pytest.warns(UserWarning, match="matches none"):
        earth("Volume ~ .", TREES, linpreds="Width")
    with pytest.warns(UserWarning, match="all equal to 2"):
        constant = earth("Volume ~ .", TREES.assign(Volume=2.0))
    assert coef(constant).to_dict() == {"(Intercept)": pytest.approx(2)}
    assert str(constant).endswith("GCV 0    RSS 0    GRSq NaN    RSq NaN")


def test_very_few_rows_give_the_mean():
    fit = earth("Volume ~ .", TREES[:4])
    assert (fit.termcond, coef(fit).tolist()) == (2, [pytest.approx(TREES.Volume[:4].mean())])


def test_new_data_is_matched_by_name_and_label():
    x, fit = TREES[["Girth", "Height"]], earth("Sepal.Width ~ .", IRIS)
    by_xy = earth(x, TREES.Volume)
    assert predict(by_xy, x[["Height", "Girth"]]).equals(predict(by_xy))
    assert coef(earth(x=x, y=TREES.Volume)).equals(coef(by_xy))
    with pytest.raises(ValueError, match="lacks the columns 'Girth', 'Height'"):
        predict(by_xy, x.set_axis(["a", "b"], axis=1))
    with pytest.raises(ValueError, match="new level 'rosa'"):
        predict(fit, IRIS.assign(Species="rosa"))
    assert predict(fit, IRIS[:0]).empty


def test_missing_and_infinite_values_in_new_data():
    fit = earth("Volume ~ .", TREES, nprune=2)
    new = pd.DataFrame({"Girth": [15, np.nan, -np.inf], "Height": [np.nan, 70, 70]})
    assert predict(fit, new).isna().tolist() == [False, True, True]
    assert predict(earth("Species ~ .", IRIS), IRIS[:1].assign(**{"Petal.Length": np.nan}), type="class").isna().all()


def test_classes_come_back_as_they_were_given():
    is_tall = TREES.Volume > 30
    for given in (is_tall, is_tall + 0, is_tall + 1, is_tall.map({False: "no", True: "yes"})):
        predicted = predict(earth("y ~ Girth", TREES.assign(y=given)), type="class")
        assert (predicted == given).mean() > 0.9


def test_subset_is_evaluated_in_the_data():
    assert coef(earth("upo3 ~ .", OZONE, subset="day > 99")).equals(coef(earth("upo3 ~ .", OZONE[OZONE.day > 99])))


def test_sorted_coefficients_keep_their_names():
    fit = earth("upo3 ~ .", OZONE, degree=2)
    assert list(coef(fit, decomp="anova").index) != list(coef(fit).index)
    assert coef(fit, decomp="anova").to_dict() == coef(fit).to_dict()


def test_without_pruning_the_statistics_are_those_of_the_fitted_model():
    fit = earth("upo3 ~ .", OZONE, pmethod="none", nprune=6)
    assert fit.rss == pytest.approx((fit.residuals**2).sum())
    assert fit.rss > fit.rss_per_subset[5] * 1.001


def test_a_predictor_of_tiny_spread_gets_both_hinges():
    fit = earth("upo3 ~ sbtp", OZONE.assign(sbtp=OZONE.sbtp * 1e-5))
    assert set(fit.dirs.sbtp) == {-1, 0, 1}


def test_update_keeps_the_terms_only_when_it_may():
    fit = earth("upo3 ~ .", OZONE)
    pruned = update(fit, nprune=4)
    assert "Object = fit" in str(pruned.call)
    assert pruned.cuts.equals(fit.cuts)
    assert update(pruned, degree=2).cuts.equals(earth("upo3 ~ .", OZONE, degree=2).cuts)
    assert update(fit, data=OZONE[::2], ponly=True).cuts.equals(fit.cuts)
    with pytest.raises(ValueError, match="predictors must stay"):
        update(fit, ". ~ . - day", ponly=True)


def test_a_glm_says_which_residuals_it_gives():
    fit = earth("upo3 ~ .", OZONE, glm={"family": poisson})
    with pytest.warns(UserWarning, match="least-squares residuals"):
        assert residuals(fit).equals(residuals(fit, type="earth"))
    assert (residuals(fit, type="deviance") ** 2).sum() == pytest.approx(fit.glm_stats["dev"].item())
    np.testing.assert_allclose(residuals(fit, type="partial"), residuals(fit.glm_list[0], type="partial"), atol=1e-7)
    with pytest.raises(ValueError, match="glm="):
        residuals(earth("Volume ~ .", TREES), type="pearson")


def test_intervals(with_variance):
    band = predict(with_variance, interval="pint", level=0.9)
    assert 0.85 < OZONE.upo3.between(band.lwr, band.upr).mean() < 0.97
    for options, message in (({"interval": "cint"}, "newdata"), ({"interval": "pint", "level": 95}, "level")):
        with pytest.raises(ValueError, match=message):
            predict(with_variance, OZONE, **options)
    with pytest.raises(ValueError, match="varmod_method"):
        predict(earth("Volume ~ .", TREES), interval="pint")


def test_a_saved_model_and_its_summary_print_as_before(with_variance):
    for saved in (with_variance, summary(with_variance), evimp(with_variance)):
        assert str(pickle.loads(pickle.dumps(saved))) == str(saved)


def test_the_c_style_is_code_that_predicts():
    fit = earth("Volume ~ .", TREES)
    code = " ".join(fit.format(style="C", digits=15).split())
    assert eval(code, {"x": [16, 80]}) == pytest.approx(predict(fit, [16, 80]).item())


def test_the_panels_show_the_model(with_variance):
    fit = earth("upo3 ~ .", OZONE, degree=2)
    selection, _, scatter, _ = axes = plot(fit)
    assert [panel.get_title() for panel in axes] == [
        "Model Selection", "Cumulative Distribution", "Residuals vs Fitted", "Residual QQ",
    ]  # fmt: skip
    assert selection.lines[0].get_ydata().max() == pytest.approx(fit.grsq)
    assert [text.get_text() for text in scatter.texts] == list(map(str, fit.residuals.abs().nlargest(3).index))
    assert len(plot(with_variance, which=range(1, 10), level=0.9, standardize=True, info=True)) == 9
    assert plot(fit, which=3, versus="sbtp").get_xlabel() == "sbtp"
    assert len(plot(earth("Species ~ .", IRIS, nk=2), nresponse="virginica")) == 4
    with pytest.raises(TypeError, match="did you mean 'versus'"):
        plot(fit, verus=2)


def test_the_importance_plot_lists_the_predictors_in_order():
    table = evimp(earth("upo3 ~ .", OZONE))
    assert [label.get_text().split()[0] for label in plot(table).get_xticklabels()] == list(table.index)
