import itertools
import json
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex

from rflex import (
    data,
    meanvar,
    plot,
    plot_partition,
    plotcp,
    predict,
    prp,
    prune,
    rpart,
    rpart_plot,
    rsq_rpart,
    set_seed,
    text,
)

CAPTIONS = [line.split("\t") for line in (Path(__file__).parent / "captions.tsv").read_text().splitlines()]


@pytest.fixture(scope="module")
def fits():
    set_seed(1)
    cars = data("mtcars")
    gears = pd.Categorical.from_codes(cars.gear.astype(int) - 3, ["three", "four", "five"])
    cars = cars.assign(weight_in_grams=cars.wt * 453592, gears=gears)
    return {
        "two": rpart("Kyphosis ~ .", data("kyphosis")),
        "three": rpart("Species ~ .", data("iris")),
        "mean": rpart("I(hp * 97) ~ weight_in_grams + gears + vs + I(qsec / 1e5)", cars, minsplit=4, cp=0.002),
        "rate": rpart("Number ~ Start + Age", data("kyphosis"), method="poisson"),
        "large": rpart("upo3 ~ .", data("ozone"), cp=0.0005, minsplit=16),
    }


def assert_clear(ax):
    """No label overlaps another or leaves the figure."""
    ax.figure.draw_without_rendering()
    boxes = [label.get_bbox_patch().get_window_extent().padded(-0.5) for label in ax.texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    assert all(ax.figure.bbox.contains(*corner) for box in boxes for corner in (box.min, box.max))


@pytest.mark.parametrize(
    "name, options, expected", CAPTIONS, ids=[f"{name} {options}" for name, options, _ in CAPTIONS]
)
def test_labels_are_those_of_r(fits, name, options, expected):
    ax = prp(fits[name], type=2, yesno=0, ax=plt.Figure().add_subplot(), **json.loads(options))
    assert sorted(label.get_text().replace("\n", "|") for label in ax.texts) == sorted(expected.split(";"))


@pytest.mark.parametrize(
    "options",
    [{}, {"type": 1, "nn": True, "fallen_leaves": False}, {"type": 4, "under": True}, {"type": 0, "uniform": False}],
    ids=str,
)
def test_boxes_of_thirty_leaves_are_clear_and_legible(fits, options):
    assert (fits["large"].frame["var"] == "<leaf>").sum() >= 30
    ax = rpart_plot(fits["large"], **options)
    assert_clear(ax)
    assert max(label.get_fontsize() for label in ax.texts) >= 9


def test_labels_shrink_with_their_axes(fits):
    ax = rpart_plot(fits["mean"], type=5, yflip=True, xflip=True)
    ax.figure.set_size_inches(ax.figure.get_size_inches() * (0.6, 0.8))
    assert_clear(ax)


@pytest.mark.parametrize("shape, options", [({}, {"use_n": True}), ({"uniform": True}, {"fancy": True, "all": True})])
def test_text_of_thirty_leaves_is_clear_and_legible(fits, shape, options):
    plot(fits["large"], **shape)
    ax = text(fits["large"], **options)
    assert_clear(ax)
    assert ax.texts[0].get_fontsize() >= 7


def test_text_needs_the_plot_of_its_tree(fits):
    plot(fits["two"])
    with pytest.raises(ValueError, match="call plot"):
        text(fits["large"])


def test_a_root_has_a_box_but_no_branches(fits):
    root = prune(fits["two"], 1)
    assert [label.get_text() for label in rpart_plot(root).texts] == ["absent\n0.21\n100%"]
    with pytest.raises(ValueError, match="just a root"):
        plot(root)


def test_box_colours_go_by_row_of_the_frame(fits):
    ax = prp(fits["three"], box_col=["red", "lightsteelblue 2", np.nan, "pink"], yesno=0)
    fills = {label.get_text(): to_hex(label.get_bbox_patch().get_facecolor()) for label in ax.texts}
    assert [fills[name] for name in ("setosa", "versicol", "virginic")] == ["#bcd2ee", "#ffc0cb", "#ff0000"]


def test_shades_darken_with_the_value(fits):
    ax = rpart_plot(fits["rate"], extra=0, digits=5)
    boxes = sorted(
        (float(t.get_text()), t.get_bbox_patch().get_facecolor()[0]) for t in ax.texts if t.get_text()[0].isdigit()
    )
    reds = [red for _, red in boxes]
    assert reds == sorted(reds, reverse=True) and reds[0] > reds[-1]


def test_dollars_stay_text():
    frame = pd.DataFrame({"$a_$": np.arange(40), "b": np.arange(40) % 7, "y": ["$x^$"] * 20 + ["$_$"] * 20})
    fit = rpart("y ~ .", frame)
    for ax in (rpart_plot(fit), plot_partition(fit), text(fit, ax=plot(fit).ax)):
        ax.figure.draw_without_rendering()
        assert any("\\$" in label.get_text() for label in ax.texts)


@pytest.mark.parametrize(
    "options, error, words",
    [
        ({"typ": 1}, TypeError, "type"),
        ({"box_colour": 1}, TypeError, "box_col"),
        ({"type": 6}, ValueError, "type"),
        ({"extra": 4}, ValueError, "extra=4"),
        ({"box_palette": "Bleus"}, ValueError, "box_palette"),
        ({"snip": True}, NotImplementedError, "snip"),
        ({"node_fun": lambda *_: ["one"]}, ValueError, "node_fun"),
    ],
)
def test_bad_options_draw_nothing(fits, options, error, words):
    with pytest.raises(error, match=words):
        rpart_plot(fits["mean"], **options)
    assert not plt.get_fignums()


def test_plotcp_marks_one_standard_error(fits):
    table = fits["large"].cptable
    best, ax = table.loc[table.xerror.idxmin()], plotcp(fits["large"])
    assert ax.lines[0].get_ydata().tolist() == table.xerror.tolist()
    assert ax.lines[-1].get_ydata()[0] == best.xerror + best.xstd
    assert ax.get_xticklabels()[0].get_text() == "Inf"
    with pytest.raises(ValueError, match="xval"):
        plotcp(rpart("mpg ~ wt", data("mtcars"), xval=0))


def test_rsq_and_meanvar(fits, capsys):
    fit = fits["mean"]
    assert rsq_rpart(fit)[0].lines[0].get_ydata().tolist() == (1 - fit.cptable["rel error"]).tolist()
    assert "Regression tree" in capsys.readouterr().out
    assert meanvar(fit).x.tolist() == fit.frame.yval[fit.frame["var"] == "<leaf>"].tolist()
    with pytest.warns(UserWarning, match="may not be applicable"):
        rsq_rpart(fits["two"])


def test_partition_shows_the_predictions(fits):
    fit = fits["rate"]
    mesh = plot_partition(fit).collections[0]
    corners = np.asarray(mesh.get_coordinates())
    centres = ((corners[1:, 1:] + corners[:-1, :-1]) / 2).reshape(-1, 2)
    assert mesh.get_array().ravel().tolist() == predict(fit, pd.DataFrame(centres, columns=["Start", "Age"])).tolist()


def test_partition_of_more_predictors_states_its_slice(fits):
    with pytest.raises(ValueError, match="vars="):
        plot_partition(fits["mean"])
    ax = plot_partition(fits["mean"], ["weight_in_grams", "gears"])
    assert ax.get_xlabel().startswith("weight_in_grams\n(at vs = 0, ")
    assert [label.get_text() for label in ax.get_yticklabels()] == ["three", "four", "five"]
