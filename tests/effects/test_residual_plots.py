"""plotres and plotd, by what they draw."""

import numpy as np
import pytest

from rflex import (
    data,
    earth,
    gam,
    glm,
    lm,
    loess,
    multinom,
    na_exclude,
    plotd,
    plotres,
    post,
    ppr,
    predict,
    rpart,
    rstandard,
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
        (lambda: plotd(rpart("Species ~ .", iris), type="class"), "probabilities"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
