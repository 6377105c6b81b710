"""plotmo draws what predict says, for every kind of model."""

import pickle

import numpy as np
import pytest

import rflex
from rflex import data, earth, glm, lm, plotmo, predict, rpart, runif, set_seed
from rflex.columns.source import Source
from rflex.effects import slices

OZONE, IRIS, CARS = data("ozone"), data("iris"), data("mtcars")
PLAIN = "upo3 ~ sbtp + ibht"
MODELS = {
    "lm": ("upo3 ~ sbtp + log(ibht)", {}),
    "glm": ("upo3 ~ poly(sbtp, 2) + ibht", {"family": "poisson"}),
    "gam": ("upo3 ~ s(sbtp) + s(ibht)", {"family": "poisson"}),
    "bam": ("upo3 ~ s(sbtp) + ibht", {}),
    "backfit": ("upo3 ~ s(sbtp) + lo(ibht)", {}),
    "loess": (PLAIN, {}),
    "earth": (PLAIN, {}),
    "nnet": (PLAIN, {"size": 1, "skip": True, "linout": True, "trace": False}),
    "ppr": (PLAIN, {"nterms": 1}),
    "rpart": (PLAIN, {}),
    "randomForest": (PLAIN, {"ntree": 5}),
}


def titles(axes):
    return [panel.get_title() for panel in np.ravel(axes)]


def curve(panel):
    return panel.lines[0].get_data()


@pytest.mark.parametrize("name", MODELS)
def test_a_curve_is_the_prediction_with_the_rest_at_their_medians(name, capsys):
    formula, options = MODELS[name]
    set_seed(1)
    fit = getattr(rflex, name)(formula, OZONE, **options)
    x, y = curve(plotmo(fit, degree1="sbtp", degree2=False))
    on_response_scale = {"type": "response"} if "family" in options else {}
    np.testing.assert_allclose(x, np.linspace(25, 93, 50))
    np.testing.assert_allclose(y, predict(fit, {"sbtp": x, "ibht": 2112.5}, **on_response_scale))
    assert "2112.5" in capsys.readouterr().out


def test_each_model_chooses_its_panels():
    assert titles(plotmo(lm("mpg ~ log(wt) + am * hp", CARS), type2="image")) == ["1  wt", "2  am", "3  hp", "1 am: hp"]
    assert titles(plotmo(rpart("Species ~ .", IRIS), nresponse=2, type2="contour")) == [
        "1  Petal.Length", "2  Petal.Width", "1 Petal.Length: Petal.Width",
    ]  # fmt: skip
    fit = earth("upo3 ~ .", OZONE, degree=2)
    assert titles(plotmo(fit, degree1=[2], degree2=["day", "sbtp"])) == ["2  ibht", "5 sbtp: day"]
    assert len(plotmo(fit, all1=True, degree2=0)) == 9
    forest = rflex.randomForest("upo3 ~ .", OZONE, ntree=5)
    assert len(plotmo(forest, degree1=False, type2="image")) == 6


def test_a_surface_has_the_first_variable_across():
    fit = lm("upo3 ~ sbtp * ibht", OZONE)
    heights = plotmo(fit, degree1=0, type2="image").collections[0].get_array().reshape(20, 20)
    assert heights[0, -1] == pytest.approx(predict(fit, {"sbtp": 93, "ibht": OZONE.ibht.min()}).item())


def test_factors_and_classes():
    panel = plotmo(lm("Sepal.Width ~ Species + Petal.Width", IRIS), degree1=1, grid_levels={"Petal.Width": 1})
    assert [label.get_text() for label in panel.get_xticklabels()] == ["setosa", "versicolor", "virginica"]
    assert len(set(curve(plotmo(lm("mpg ~ factor(carb) + wt", CARS), degree1=1))[1])) == 6
    assert set(curve(plotmo(rpart("Species ~ .", IRIS), "class", degree1=1, degree2=0))[1]) == {1, 2}
    classes = rflex.multinom("Species ~ Sepal.Width", IRIS, trace=False)
    with pytest.warns(UserWarning, match="showing 'setosa'"):
        first = curve(plotmo(classes))[1]
    np.testing.assert_allclose(first + sum(curve(plotmo(classes, nresponse=k))[1] for k in (2, "virginica")), 1)


def test_partial_dependence_averages_over_the_rows():
    fit = lm("mpg ~ wt * I(hp^2)", CARS)
    x, y = curve(plotmo(fit, pmethod="partdep", degree1=1, degree2=0))
    assert y[7] == pytest.approx(predict(fit, CARS.assign(wt=x[7])).mean())


def test_the_rows_of_the_fit_set_the_ranges():
    fit = lm("Ozone ~ Wind + Solar.R", data("airquality"), subset="Wind < 12")
    assert curve(plotmo(fit, degree1=1))[0].max() == 11.5
    x = OZONE[["sbtp", "ibht"]].to_numpy()
    assert titles(plotmo(earth(x, OZONE.upo3), pt_col=1)) == ["1  x1", "2  x2"]


def test_bands_points_and_transformations():
    fit = glm("am ~ wt", data=CARS, family="binomial")
    panel = plotmo(fit, level=0.9, pt_col="red", smooth_col=4, nrug=True, func=lambda rows: 0 * rows.wt)
    assert (len(panel.collections), len(panel.lines)) == (1, 5)
    assert len(plotmo(rflex.loess("mpg ~ wt", CARS), level=0.9).collections) == 1
    logged = lm("log(mpg) ~ wt", CARS)
    np.testing.assert_allclose(curve(plotmo(logged, inverse_func=np.exp))[1], np.exp(curve(plotmo(logged))[1]))


def test_a_saved_model_asks_for_its_data():
    loaded = pickle.loads(pickle.dumps(earth(PLAIN, OZONE)))
    with pytest.raises(ValueError, match="data="):
        plotmo(loaded)
    assert len(plotmo(loaded, data=OZONE)) == 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid_levels": {"sbpt": 3}}, "did you mean 'sbtp'"),
        ({"degree1": 3}, "degree1"),
        ({"degree1": 0, "degree2": 0}, "nothing to plot"),
        ({"level": 0.9}, "rpart has neither"),
        ({"type2": "wire"}, "type2"),
        ({"ptcol": 2}, "did you mean 'pt_col'"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        plotmo(rpart(PLAIN, OZONE), **options)


@pytest.mark.parametrize(
    ("options", "draws_in_r"),
    [
        ({}, 128),
        ({"jitter": 0, "pt_col": 2}, 0),
        ({"degree1": 0, "type2": "image"}, 32),
        ({"degree1": 0, "type2": "image", "pt_col": 2}, 160),
        ({"npoints": 10, "pt_col": 2}, 140),
    ],
)
def test_the_stream_is_left_where_r_leaves_it(options, draws_in_r):
    fit = lm("mpg ~ wt * hp + wt * qsec", CARS)
    set_seed(1)
    expected = runif(draws_in_r + 1)[-1]
    set_seed(1)
    plotmo(fit, **options)
    assert runif(1) == expected


def test_each_part_has_looks_of_its_own():
    fit = lm("mpg ~ wt * hp", CARS)
    looks = {"pt_col": 1, "pt_pch": 17, "smooth_col": 2, "smooth_lty": "dotted", "degree1_col": "blue"}
    first, _, surface = plotmo(
        fit, degree1=["hp", "wt"], persp_theta=30, persp_phi=10, persp_ticktype="simple", **looks
    )
    assert first.get_title() == "2  hp"
    line, smooth, points = first.lines
    assert (line.get_color().upper()[:7], smooth.get_linestyle(), points.get_marker()) == ("#0000FF", "--", "^")
    assert (surface.azim, surface.elev, len(surface.get_xticks())) == (-60, 10, 0)


def test_na_leaves_out_a_kind_of_panel():
    fit = rpart("Kyphosis ~ .", data("kyphosis"))
    assert plotmo(fit, degree1=np.nan).name == "3d"


@pytest.mark.parametrize("block_values", [1, 7 * 32 * 3, 2**21])
def test_panels_share_blocks_of_predictions(monkeypatch, block_values):
    monkeypatch.setattr(slices, "_BLOCK_VALUES", block_values)
    fit = lm("mpg ~ wt * hp + factor(cyl)", CARS)
    axes = plotmo(fit, pmethod="partdep", ngrid1=9, ngrid2=3, type2="image", trace=-1)
    for panel, name in zip(axes, ("wt", "hp")):
        x, y = curve(panel)
        np.testing.assert_allclose(y, [predict(fit, CARS.assign(**{name: value})).mean() for value in x])
    corner = predict(fit, CARS.assign(wt=CARS.wt.max(), hp=CARS.hp.max())).mean()
    assert axes[3].collections[0].get_array().ravel()[-1] == pytest.approx(corner)


def test_more_columns_do_not_mean_more_readings_of_all_columns(monkeypatch):
    def readings(n_columns):
        values = np.random.default_rng(1).normal(size=(40, n_columns + 1))
        fit = rflex.ppr("v0 ~ .", {f"v{j}": column for j, column in enumerate(values.T)}, nterms=1)
        counted, read = [], Source.__init__
        with monkeypatch.context() as patch:
            patch.setattr(Source, "__init__", lambda *args: counted.append(read(*args)))
            plotmo(fit, trace=-1)
        return len(counted)

    assert readings(6) == readings(2) > 0


def test_the_points_of_a_binomial_fit_pass_over_a_level_without_rows():
    two = IRIS[50:]
    panel = plotmo(glm("Species ~ Petal.Width", two, family="binomial"), pt_col=1, jitter=0)
    assert panel.lines[-1].get_ydata().tolist() == (two.Species == "virginica").tolist()


@pytest.mark.filterwarnings("ignore:group")
@pytest.mark.parametrize(
    "y",
    [CARS.gear, CARS.am > 0, CARS.am.astype("category").cat.set_categories([-1, 0, 1])],
    ids=["numbers", "logical", "unused"],
)
def test_predicted_and_observed_classes_lie_at_their_labels(y):
    d = CARS.assign(y=y)
    fit = rflex.multinom("y ~ wt", d, trace=False)
    panel = plotmo(fit, "class", pt_col=1, jitter=0)
    labels = np.array([label.get_text() for label in panel.get_yticklabels()])
    curve, points = (labels[line.get_ydata().astype(int) - 1] for line in panel.lines)
    expected = predict(fit, {"wt": panel.lines[0].get_xdata()}, type="class")
    assert curve.tolist() == list(map(str, expected))
    assert points.tolist() == [str(value).removesuffix(".0") for value in y]
