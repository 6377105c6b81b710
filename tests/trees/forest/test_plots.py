import matplotlib.pyplot as plt
import numpy as np
import pytest

from rflex import MDSplot, data, importance, margin, partialPlot, plot, randomForest, tuneRF, varImpPlot

IRIS = data("iris")


@pytest.fixture(scope="module")
def flowers():
    return randomForest("Species ~ .", IRIS, ntree=30, importance=True, proximity=True, random_state=1)


def test_error_curves_carry_the_models_name(flowers):
    ax = plot(flowers)
    np.testing.assert_array_equal([line.get_ydata() for line in ax.lines], flowers.err_rate.T)
    assert (ax.get_title(), ax.get_xlabel(), ax.get_ylabel()) == ("flowers", "trees", "Error")


def test_dot_charts_put_the_largest_on_top(flowers):
    shown = varImpPlot(flowers, n_var=3)
    accuracy, purity = plt.gcf().axes
    assert shown.equals(importance(flowers).iloc[:, -2:])
    labels = [label.get_text() for label in accuracy.get_yticklabels()]
    assert labels == shown.MeanDecreaseAccuracy.sort_values().index[1:].tolist()
    assert purity.get_xlim()[0] <= 0


def test_dollar_signs_stay_text():
    cars = data("mtcars").rename(columns={"wt": r"$\nope$"})
    fit = randomForest("mpg ~ .", cars, ntree=5)
    _, (left, right) = plt.subplots(1, 2)
    varImpPlot(fit, ax=left)
    partialPlot(fit, cars, r"$\nope$", ax=right)
    left.figure.canvas.draw()
    assert "nope" in right.get_xlabel()


def test_partial_dependence_draws_curves_and_bars(flowers):
    curves = [partialPlot(flowers, IRIS, "Petal.Width", k, add=k != "setosa") for k in flowers.classes]
    np.testing.assert_allclose(sum(curve.y for curve in curves), 0, atol=1e-12)
    assert len([line for line in plt.gca().lines if line.get_label() != "_rug"]) == 3
    bars = partialPlot(randomForest("Sepal.Length ~ .", IRIS, ntree=5), IRIS, "Species")
    assert [bar.get_height() for bar in plt.gca().patches] == bars.y.tolist()


@pytest.mark.parametrize(("k", "n_panels"), [(1, 1), (2, 1), (3, 9)])
def test_scaling_finds_the_leading_eigenvectors(flowers, k, n_panels):
    result = MDSplot(flowers, IRIS.Species, k)
    centring = np.eye(150) - 1 / 150
    inner = -0.5 * centring @ (1 - flowers.proximity.to_numpy()) ** 2 @ centring
    np.testing.assert_allclose(result.eig, np.linalg.eigvalsh(inner)[::-1], atol=1e-10)
    np.testing.assert_allclose(inner @ result.points.to_numpy(), result.points * result.eig[:k], atol=1e-10)
    np.testing.assert_allclose((result.points**2).sum(), result.eig[:k])
    assert len(plt.gcf().axes) == n_panels


def test_margins_and_tuning_are_drawn(flowers):
    ax = plot(margin(flowers))
    assert sorted(np.concatenate([line.get_ydata() for line in ax.lines])) == sorted(margin(flowers))
    table = tuneRF(IRIS.iloc[:, :4], IRIS.Species, ntreeTry=10, trace=False)
    assert plt.gca().lines[0].get_xdata().tolist() == table.mtry.tolist()


def test_bars_take_an_array_of_colours():
    iris, ax = data("iris"), plt.subplots()[1]
    fit = randomForest("Petal.Width ~ .", iris, ntree=5)
    partialPlot(fit, iris, "Species", col=np.array(["red", "blue", "black"]), ax=ax)
    assert [bar.get_facecolor()[:3] for bar in ax.patches] == [(1, 0, 0), (0, 0, 1), (0, 0, 0)]
