"""Spellings that a script ported from R reaches for."""

import pytest

import rflex as rf

CARS, IRIS = rf.data("mtcars"), rf.data("iris")


def test_generics_are_methods_too():
    line, tree = rf.lm("mpg ~ wt", CARS), rf.rpart("Species ~ .", IRIS)
    assert (line.AIC(), line.AIC(k=3), line.BIC()) == (rf.AIC(line), rf.AIC(line, k=3), rf.BIC(line))
    assert line.resid.equals(line.resid())
    assert str(tree.prune(cp=0.45)) == str(rf.prune(tree, cp=0.45)) != str(tree)


def test_printing_a_method_says_to_call_it():
    with pytest.raises(TypeError, match=r"fit\.coef\(\)"):
        rf.rprint(rf.lm("mpg ~ wt", CARS).coef)


def test_calls_show_chosen_rows_as_r_does():
    train, heavy = CARS.index[:20], CARS.wt > 3
    fits = {
        "CARS[train, ]": rf.lm("mpg ~ wt", CARS.loc[train]),
        "CARS[-train, ]": rf.lm("mpg ~ wt", CARS.drop(train)),
        "CARS[!heavy, ]": rf.lm("mpg ~ wt", CARS[~heavy]),
        "CARS[CARS$wt > 3, ]": rf.lm("mpg ~ wt", CARS[CARS.wt > 3]),
        "na.omit(CARS)": rf.lm("mpg ~ wt", CARS.dropna()),
        "CARS.iloc[:20]": rf.lm("mpg ~ wt", CARS.iloc[:20]),
    }
    for shown, fit in fits.items():
        assert f"data = {shown})" in str(fit)


def test_calls_show_a_dict_of_class_weights_as_a_vector():
    fit = rf.randomForest("factor(am) ~ wt", CARS, ntree=3, classwt={"0": 1, "1": 2})
    assert "classwt = c(`0` = 1," in str(fit)


def test_plot_gam_draws_the_terms_of_a_linear_model():
    fit = rf.lm("mpg ~ ns(wt, 3) + factor(cyl)", CARS)
    curve = rf.plot_Gam(fit, se=True, residuals=True)[0].lines[0]
    terms = fit.predict(type="terms").iloc[:, 0].groupby(CARS.wt).first()
    assert curve.get_ydata() == pytest.approx(terms.to_numpy())


def test_importance_plot_takes_the_arguments_of_a_dot_chart():
    import matplotlib.pyplot as plt

    fit = rf.randomForest("mpg ~ wt + hp", CARS, ntree=3)
    rf.varImpPlot(fit, sort=False, labels=["Weight", "Power"], color="red", lcolor="blue", pt_cex=2)
    assert [label.get_text() for label in plt.gca().get_yticklabels()] == ["Weight", "Power"]
    assert plt.gca().lines[0].get_markersize() == 9


def test_a_jittered_rug_takes_one_draw_for_each_mark():
    fit = rf.gam("mpg ~ s(wt) + s(hp)", CARS)
    rf.set_seed(1)
    expected = rf.runif(2 * len(CARS) + 1)[-1]
    rf.set_seed(1)
    rf.plot(fit, jit=True)
    assert rf.runif(1) == expected


def test_methods_can_be_called_by_name():
    fit = rf.gam("mpg ~ s(wt)", CARS)
    assert rf.predict_gam(fit, CARS).equals(fit.predict(CARS))
    assert (str(rf.summary_gam(fit)), str(rf.anova_gam(fit))) == (str(fit.summary()), str(fit.anova()))


def test_a_formula_finds_a_function_by_its_r_name():
    from rflex import class_ind

    fit = rf.lm("class.ind(Species) ~ Petal.Width", IRIS)
    assert fit.fitted_values.mean().tolist() == pytest.approx(class_ind(IRIS.Species).mean().tolist())


def test_models_fitted_inside_aic_are_labelled_as_in_r():
    table = rf.AIC(rf.lm("mpg ~ wt", CARS), rf.lm("mpg ~ hp", data=CARS))
    assert table.index.tolist() == ["lm(mpg ~ wt, CARS)", "lm(mpg ~ hp, data = CARS)"]


def test_vis_gam_takes_the_arguments_of_persp_and_contour():
    fit = rf.gam("mpg ~ wt + hp", CARS)
    usual, flat = rf.vis_gam(fit), rf.vis_gam(fit, expand=0.5, shade=0.5, r=4, box=False)
    heights = [panel.get_box_aspect()[2] / panel.get_box_aspect()[0] for panel in (usual, flat)]
    assert heights[1] == pytest.approx(heights[0] / 2)
    assert len(rf.vis_gam(fit, plot_type="contour", drawlabels=False).texts) == 0


def test_trials_without_fixed_terms_are_traced_as_in_r(capsys):
    rf.step_Gam(rf.backfit("mpg ~ 1", CARS), ["~ 1 + wt", "~ 1 + hp"], trace=2)
    assert "\nTrial:  mpg ~  wt + 1 ; AIC= 166.0294 \n" in capsys.readouterr().out
