"""plotres and plotd, by what they draw."""

import numpy as np
import pytest

from rflex import (
    data,
    earth,
    gam,
    gbm,
    glm,
    lm,
    loess,
    multinom,
    na_exclude,
    plot,
    plotd,
    plotres,
    post,
    ppr,
    predict,
    rpart,
    rstandard,
    set_seed,
    table,
    tree,
)

air, iris = data("airquality"), data("iris")


@pytest.mark.parametrize("fitter", [lm, glm, gam, rpart, loess])
def test_plotres_draws_the_residuals_of_the_rows_in_use(fitter):
    fit = fitter("Ozone ~ Wind + Temp", air, na_action=na_exclude)
    x, y = plotres(fit, 3).lines[0].get_data()
    assert np.add(x, y) == pytest.approx(air.Ozone.dropna().to_numpy())
    assert x == pytest.approx(predict(fit, air.dropna(subset="Ozone")).to_numpy())


def test_plotres_starts_with_what_the_model_has():
    fits = lm("Temp ~ Wind", air), earth("Temp ~ Wind", air), ppr(air[["Wind", "Day"]], air.Temp, nterms=1)
    titles = [plotres(fit)[0].get_title() for fit in fits]
    assert titles == ["Residuals vs Leverage", "Model Selection", "Cumulative Distribution"]
    assert plotres(fits[0], 3, standardize=True).lines[0].get_ydata() == pytest.approx(rstandard(fits[0]).to_numpy())


def test_plotd_draws_each_class():
    fit = multinom("Species ~ Sepal.Length", iris, trace=False)
    axes = plotd(fit)
    assert [panel.get_title() for panel in axes] == list(iris.Species.cat.categories)
    assert [np.trapezoid(*line.get_data()[::-1]) for line in axes[1].lines] == pytest.approx([1] * 3, abs=0.01)
    bars = plotd(fit, hist=True, nresponse="setosa", dichot=True).lines
    assert [sum(line.get_ydata()) / 2 for line in bars] == [50, 100]


def test_plotd_counts_predicted_classes():
    fit = rpart("Species ~ .", iris)
    panel = plotd(fit, hist=True, type="class", labels=True, legend_pos=[1.5, 40], xaxis_cex=0.8)
    counts = table(iris.Species, predict(fit, type="class")).to_numpy()
    assert [int(text.get_text()) for text in panel.texts if text.get_text()] == counts[counts > 0].tolist()
    assert [label.get_text() for label in panel.get_xticklabels()] == list(iris.Species.cat.categories)


def test_a_variance_model_is_drawn_through_its_residuals():
    set_seed(1)
    fit = earth("Temp ~ Wind", air, nfold=3, ncross=3, varmod_method="lm")
    by_fitted, by_wind, _ = plot(fit.varmod)
    np.testing.assert_array_equal(by_fitted.lines[0].get_ydata(), fit.varmod.abs_resids)
    wind, modelled = by_wind.lines[1].get_data()
    np.testing.assert_allclose(modelled, predict(fit, {"Wind": wind}, interval="abs.residual"))
    assert not plot(fit, which=[1, 3], do_par=False)[0].figure.get_suptitle()


def test_a_loess_shows_its_data():
    panel = plot(loess("Temp ~ Wind", air))
    np.testing.assert_array_equal(panel.lines[0].get_xydata(), air[["Wind", "Temp"]])


def test_post_takes_the_size_of_its_page():
    panel = post(rpart("Species ~ .", iris), filename="", width=8, height=6, pointsize=9)
    assert panel.figure.get_size_inches().tolist() == [8, 6]
    assert panel.texts[0].get_fontsize() == pytest.approx(9)


def test_post_writes_a_file_named_after_the_tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    species = rpart("Species ~ .", iris)
    post(species)
    assert (tmp_path / "species.ps").read_bytes().startswith(b"%!PS")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: plotres(rpart("Species ~ .", iris)), "nresponse"),
        (lambda: plotres(rpart("Temp ~ Wind", air), 1), "leverage"),
        (lambda: plotres(lm("Temp ~ Wind", air), verus=2), "versus"),
        (lambda: plotd(lm("Temp ~ Wind", air)), "needs classes"),
        (lambda: plotres(rpart("Species ~ .", iris), type="class"), "probabilities"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize(
    ("fitter", "options"),
    [*((f, {}) for f in (lm, glm, gam, earth, rpart, tree, loess)), (ppr, {"nterms": 1}), (gbm, {"n_trees": 5})],
)
def test_rows_without_weight_are_not_drawn(fitter, options):
    d = air.assign(w=1.0 * (air.Day != 5), Temp=air.Temp.where(air.Day != 5, 1e4))
    options = options | {"distribution": "gaussian"} if fitter is gbm else options
    ax = plotres(fitter("Temp ~ Wind + Month", d, weights="w", **options), 3, info=True)
    x, y = ax.lines[0].get_data()
    assert np.add(x, y)[np.isfinite(y)] == pytest.approx(d.Temp[d.w > 0].to_numpy())
    assert f"rsq {1 - np.nanmean(y**2) / d.Temp[d.w > 0].var(ddof=0):.2f}" in ax.texts[-1].get_text()


def test_plotd_leaves_out_rows_without_weight():
    d = data("mtcars").assign(w=lambda d: 1.0 * (d.cyl != 6))
    weighted, alone = glm("am ~ wt", d, family="binomial", weights="w"), glm("am ~ wt", d[d.w > 0], family="binomial")
    for ours, right in zip(plotd(weighted).lines, plotd(alone).lines, strict=True):
        assert ours.get_xydata() == pytest.approx(right.get_xydata())


@pytest.mark.parametrize(("y", "shown"), [("gear", 4), ("later", 2), ("is_manual", True)])
@pytest.mark.parametrize(("fitter", "options"), [(multinom, {"trace": False}), (rpart, {"method": "class"})])
def test_classes_that_are_not_a_factor_have_the_residuals_of_one(fitter, options, y, shown):
    cars = data("mtcars").assign(later=lambda d: d.vs + 1, is_manual=lambda d: d.am > 0)
    fit = fitter(f"{y} ~ wt", cars, **options)
    chances = np.asarray(predict(fit, type="prob")).reshape(len(cars), -1)
    column = min(2, chances.shape[1])
    drawn = plotres(fit, 3, nresponse=column).lines[0].get_ydata()
    assert drawn == pytest.approx(((cars[y] == shown) - chances[:, column - 1]).to_numpy())
    assert len(np.ravel(plotd(fit))[0].get_legend().texts) == cars[y].nunique()
