import numpy as np
import pytest

from rflex import data, labels, lm, plot, rpart, text, tree
from rflex.trees.layout import across, hang
from rflex.trees.regions import Regions
from rflex.trees.shape import Shape

SHAPE = Shape.of_numbers(np.array([1, 2, 4, 5, 10, 11, 3]))


@pytest.mark.parametrize("cp", [1, 0.05, 0])
def test_node_numbers_give_the_shape_that_was_grown(cp):
    grown = rpart("upo3 ~ .", data("ozone"), cp=cp, minsplit=4, xval=0).state.tree.shape
    for found, expected in zip(Shape.of_numbers(grown.numbers), grown, strict=True):
        assert found.tolist() == expected.tolist()


def test_walks_go_in_print_order():
    assert SHAPE.numbers[SHAPE.path_to(5)].tolist() == [1, 2, 5, 11]
    assert SHAPE.entering_labels({0: ("a", "A"), 1: ("b", "B"), 3: ("c", "C")}) == ["root", *"abBcCA"]
    remains, position = SHAPE.survivors(SHAPE.numbers == 2)
    assert SHAPE.numbers[remains].tolist() == [1, 2, 3]
    assert position.tolist() == [0, 1, 1, 1, 1, 1, 2]


def test_leaves_stand_one_apart_and_children_hang_by_the_fall_in_risk():
    assert across(SHAPE).tolist() == [2.875, 1.75, 1, 2.5, 2, 3, 4]
    assert hang(SHAPE, 20.0, SHAPE.falls(np.array([20.0, 10, 2, 5, 1, 2, 4]))).tolist() == [20, 14, 11, 11, 9, 9, 14]


def test_a_leaf_has_the_rectangle_of_its_cells():
    edges = np.array([0.0, 1, 2, 3])
    regions = Regions.of(edges, edges, lambda x, y: np.where(x < 1, 1, np.where(y < 2, 3, 4)))
    assert [regions.rectangle(leaf) for leaf in (1, 3, 4)] == [(0, 1, 0, 3), (1, 3, 0, 2), (1, 3, 2, 3)]


@pytest.mark.parametrize("generic", [text, labels])
def test_the_generics_name_a_wrong_model_or_keyword(generic):
    with pytest.raises(TypeError, match="does not apply to a model from lm"):
        generic(lm("dist ~ speed", data("cars")))
    with pytest.raises(TypeError, match="pretty"):
        generic(rpart("dist ~ speed", data("cars")), prety=0)


def test_rpart_indents_huge_node_numbers_as_r_does():
    x = np.arange(1, 30)
    fit = rpart("y ~ x", {"x": x, "y": -(4.0**x)}, minsplit=2, minbucket=1, cp=-1, xval=0)
    ends = {line.split(")")[0].strip(): line.index(")") for line in str(fit).splitlines()[5:]}
    assert [ends[number] for number in ("16777214", "16777215", "33554430")] == [55, 57, 59]


@pytest.mark.parametrize("grow", [rpart, tree])
def test_adj_puts_an_end_of_each_label_at_its_node(grow):
    fit = grow("dist ~ speed", data("cars"))
    for adj in (0, 0.5, 1):
        plot(fit)
        ax = text(fit, adj=adj)
        ax.figure.canvas.draw()
        for label in ax.texts:
            box, node = label.get_window_extent(), ax.transData.transform(label.xy)[0]
            assert (node - box.x0) / box.width == pytest.approx(adj, abs=0.15)
    with pytest.raises(ValueError, match="adj must be at most 1"):
        text(fit, adj=2)
