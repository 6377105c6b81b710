from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from rflex.graphics import RAMPS, Style, color, color_list, current_panel, draw_rug, legend, one_panel, panels, ramp

plt.switch_backend("agg")
RECORDED = {
    key: values for key, *values in map(str.split, Path(__file__).with_name("colors.txt").read_text().splitlines())
}


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def test_every_named_colour_is_rs():
    assert color_list(RECORDED["names"]) == RECORDED["values"]
    assert color_list(range(1, 11)) == RECORDED["palette"]
    assert color("LightSteelBlue 2") == color("lightsteelblue2")
    assert color_list([np.nan, None, 0, "transparent"]) == ["none"] * 4
    assert color_list(pd.Categorical(["b", "a"]), 3) == [color(2), color(1), color(2)]


@pytest.mark.parametrize("name", RAMPS)
@pytest.mark.parametrize("n", [1, 2, 5, 12, 50])
def test_ramps_are_rs_but_for_halves_rounded_either_way(name, n):
    ours, theirs = ([list(bytes.fromhex(c[1:])) for c in colors] for colors in (ramp(name, n), RECORDED[f"{name}/{n}"]))
    np.testing.assert_allclose(ours, theirs, atol=1)


@pytest.mark.parametrize(
    ("cosmetics", "message"),
    [
        ({"mian": "x"}, "did you mean 'main'"),
        ({"shaed": True}, "did you mean 'shade'"),
        ({"col": "palegren3"}, "palegreen3"),
        ({"pch": 40}, "pch"),
        ({"lty": "wavy"}, "lty"),
        ({"xlim": [1]}, "two numbers"),
        ({"lwd": "thick"}, "lwd"),
        ({"type": "z"}, "type"),
    ],
)
def test_bad_cosmetics_are_named(cosmetics, message):
    def plot(shade=False, **cosmetics):
        Style.of(cosmetics, plot)

    with pytest.raises((TypeError, ValueError), match=message):
        plot(**cosmetics)


def test_points_recycle_their_looks_and_labels_stay_text():
    ax = one_panel()
    style = Style.of({"col": ["red", "blue"], "pch": [1, 19, "a"], "main": r"$\nope$"}, "plot")
    drawn = style.points(ax, range(12), range(12))
    assert [line.get_xdata().tolist() for line in drawn] == [[i, i + 6] for i in range(6)]
    style.finish(ax, main="unused", xlab="d$x - d$y")
    box = legend(ax, drawn[:1], ["_a$^$"], "topleft")
    ax.figure.canvas.draw()
    assert (ax.get_title(), ax.get_xlabel()) == (r"\$\nope\$", r"d\$x - d\$y")
    assert box.get_texts()[0].get_text() == r"_a\$^\$"


def test_a_rug_of_many_points_is_thinned_and_leaves_the_heights_alone():
    ax = one_panel()
    ax.plot([0, 1], [5, 6])
    ticks = draw_rug(ax, np.random.default_rng(1).random(200_000)).get_xdata()
    assert 3000 < len(ticks) < 5000
    assert ax.get_ylim()[0] > 4


def test_panels():
    with pytest.raises(ValueError, match="no plot to add to"):
        current_panel()
    assert len({ax.figure for ax in panels(5, pages=2)}) == 2
    _, given = plt.subplots(2, 2)
    assert panels(3, given) == list(given.flat[:3])
    assert [ax.name for ax in panels(2, given, three_d=[False, True])] == ["rectilinear", "3d"]
    with pytest.raises(ValueError, match="5 panels"):
        panels(5, given)


def test_plot_draws_plain_numbers():
    from rflex import data, lowess, plot

    cars = data("cars")
    panel = plot(cars.speed, cars.dist, font_lab=2)
    assert (panel.get_xlabel(), panel.get_ylabel(), panel.yaxis.label.get_weight()) == ("speed", "dist", "bold")
    assert plot(cars).lines[0].get_xydata().tolist() == panel.lines[0].get_xydata().tolist()
    assert plot([5, 7], type="l").lines[0].get_xydata().tolist() == [[1, 5], [2, 7]]
    bare = plot(lowess(cars), type="l", axes=False, ann=False, main="hidden")
    assert (len(bare.get_xticks()), bare.spines["left"].get_visible(), bare.get_title()) == (0, False, "")
    with pytest.raises(TypeError, match="vectors of numbers"):
        plot(data("iris").Species)
    with pytest.raises(ValueError, match="x has 2 values but y has 3"):
        plot([1, 2], [1, 2, 3])
