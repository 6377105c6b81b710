import matplotlib.pyplot as plt
import numpy as np
import pytest

import rflex as r

IRIS = r.data("iris")
FIT = r.tree("Species ~ Petal.Length + Petal.Width", IRIS)


def words(ax):
    return [text.get_text() for text in ax.texts]


def test_branches_are_as_long_as_the_fall_in_deviance():
    heights = r.plot(FIT).lines[0].get_ydata()
    assert heights[[0, 2]] == pytest.approx([329.5837, 138.6294])
    assert np.nanmin(r.plot(FIT, type="uniform").lines[0].get_ydata()) == -3


def test_text_shows_letters_for_levels_unless_pretty():
    fit = r.tree("Sepal.Width ~ Species", IRIS)
    r.plot(fit)
    assert words(r.text(fit)) == ["Species:bc", "Species:b", "2.770", "2.974", "3.428"]
    r.plot(fit)
    assert words(r.text(fit, pretty=0, label=None)) == ["Species: versicolor,virginica", "Species: versicolor"]


def test_a_sequence_has_its_complexities_along_the_top():
    ax = r.plot(r.prune_misclass(FIT), order="decreasing")
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.xaxis_inverted()) == ("size", "misclass", True)
    assert [label.get_text() for label in ax.child_axes[0].get_xticklabels()] == ["-Inf", "0", "2", "44", "50"]


def test_regions_are_named_and_can_go_over_the_data():
    _, ax = plt.subplots()
    ax.plot(IRIS["Petal.Width"], IRIS["Petal.Length"], "o")
    assert r.partition_tree(FIT, add=True, ordvars=["Petal.Width", "Petal.Length"]) is ax
    assert words(ax) == ["setosa", "versicolor", "virginica", "virginica", "virginica"]
    assert ax.texts[0].get_position()[1] < 2.45


def test_one_predictor_of_classes_gives_the_first_class():
    assert r.partition_tree(r.tree("Species ~ Petal.Width", IRIS)).y[:2].tolist() == [1, 0]


def test_a_class_named_n_gives_its_probability_and_not_the_counts():
    fit = r.tree("vote ~ x", {"x": np.arange(30), "vote": ["n"] * 10 + ["y"] * 20})
    assert r.partition_tree(fit).y.tolist() == [1, 0, 0]
    assert words(r.text(fit, splits=False, label="n", ax=r.plot(fit))) == ["1", "0"]


def test_tiles_of_new_rows_take_no_column_from_the_data_of_the_fit():
    new = IRIS[::-1].reset_index(drop=True)
    scored = r.snip_tree(r.predict(FIT, new, type="tree"), 3)
    assert r.tile_tree(scored, new.Species).to_numpy().tolist() == [[50, 0], [0, 50], [0, 50]]
    with pytest.raises(ValueError, match="the rows of newdata"):
        r.tile_tree(scored, "Species")


def test_tiles_stand_under_the_leaves_of_a_subset():
    fit = r.tree("Species ~ Petal.Length", IRIS, subset="Sepal.Length > 5")
    above, below = r.tree_screens()
    assert r.text(fit, ax=r.plot(fit)) is above
    counts = r.tile_tree(fit, IRIS.Species)
    assert counts.equals(r.tile_tree(fit, "Species"))
    assert counts.sum().tolist() == fit.frame.n[fit.frame["var"] == "<leaf>"].tolist()
    assert max(abs(bar.get_width()) for bar in below.patches) == 0.5


def test_plotmo_draws_a_pruned_tree():
    r.plotmo(r.prune_tree(r.tree("mpg ~ wt + hp", r.data("mtcars")), best=2))
    assert sorted(np.unique(plt.gcf().axes[0].lines[0].get_ydata()).round(2)) == [17.79, 30.07]


def test_a_row_without_weight_does_not_stretch_the_steps():
    cars = r.data("cars")
    fit = r.tree("dist ~ speed", cars.assign(speed=cars.speed.mask(cars.index == 9, 999)), weights=cars.index != 9)
    assert r.partition_tree(fit).x[[0, -1]].tolist() == [4, 25]
