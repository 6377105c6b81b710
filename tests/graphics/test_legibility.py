"""Plots of awkward data hide nothing: no label is clipped or overprinted, and nothing covers the data."""

import itertools

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import rflex as rf
from rflex.graphics.room import short_names, wrapped

WAGE, OZONE, IRIS = rf.data("Wage"), rf.data("ozone"), rf.data("iris")
INCOME, REGION = "annual_household_income_before_tax_usd", "administrative_region_of_residence"
rng = np.random.default_rng(1)
LONG = pd.DataFrame({
    INCOME: rng.uniform(1e4, 3e5, 600),
    REGION: pd.Categorical([f"Northern Highlands District {k:02}" for k in rng.integers(12, size=600)]),
    "z": rng.random(600),
}).assign(y=lambda d: np.sin(d[INCOME] / 4e4 + d[REGION].cat.codes) + d.z**2 + rng.normal(0, 0.3, 600))  # fmt: skip


def laid_out(drawn):
    axes = np.ravel(drawn).tolist()
    axes[0].figure.draw_without_rendering()
    return axes


def shown_ticks(axis):
    low, high = sorted(axis.get_view_interval())
    return [text for text, at in zip(axis.get_ticklabels(), axis.get_ticklocs()) if low <= at <= high]


@pytest.mark.parametrize(
    "draw",
    [
        lambda: rf.termplot(
            rf.lm("upo3 ~ " + "+".join(f"poly({x}, degree = 3, raw = TRUE)" for x in OZONE.columns[1:]), OZONE)
        ),
        lambda: rf.plot(rf.backfit("wage ~ lo(year, age) + education", WAGE)),
        lambda: rf.plot(rf.gam(f"y ~ s({INCOME}) + s(z) + {REGION}", LONG), all_terms=True),
        lambda: rf.vis_gam(rf.gam(f"y ~ s({INCOME}) + {REGION}", LONG), theta=30),
    ],
)
def test_labels_stay_on_the_page_and_ticks_apart(draw):
    for panel in laid_out(draw()):
        page = panel.figure.bbox.padded(1)
        for axis in (panel.xaxis, panel.yaxis, *([panel.zaxis] if panel.name == "3d" else [])):
            assert all(page.contains(*corner) for corner in axis.label.get_window_extent().corners())
        level = [text.get_window_extent() for text in shown_ticks(panel.xaxis) if not text.get_rotation()]
        assert not any(one.overlaps(other) for one, other in itertools.pairwise(level))


def test_a_rug_is_clear_of_the_lowest_effect():
    for panel in laid_out(rf.plot(rf.backfit("wage ~ s(year, 4) + s(age, 5) + education", WAGE))):
        lowest = panel.transData.transform((0, panel.dataLim.y0))[1] - panel.bbox.y0
        assert lowest * 72 / panel.figure.dpi > 10


def test_slopes_have_their_own_axes_and_levels_their_own_colours():
    fit = rf.gam(f"y ~ s(z) + s({INCOME}, {REGION}, bs='fs', k=4)", LONG)
    first, second = rf.plot(fit, deriv=True)
    assert np.ptp(second.get_ylim()) < np.ptp(first.get_ylim()) / 1000
    np.testing.assert_allclose(second.plot_data.fit.ravel("F"), rf.derivatives(fit, 2).derivative, atol=1e-12)
    assert len({line.get_color() for line in second.lines[:12]}) == len(second.get_legend().get_texts()) == 12


@pytest.mark.parametrize("plot_type", ["persp", "contour"])
def test_vis_gam_names_a_factors_levels(plot_type):
    fit = rf.gam("Sepal.Width ~ s(Sepal.Length) + Species", IRIS)
    panel = rf.vis_gam(fit, ["Sepal.Length", "Species"], plot_type=plot_type)
    assert [text.get_text() for text in panel.get_yticklabels()] == ["setosa", "versicolor", "virginica"]
    assert len(panel.get_xticks())


def test_a_deep_tree_of_four_classes_fits_a_page():
    fit = rf.rpart("education ~ age + wage + year + jobclass + race", WAGE[WAGE.education != "1. < HS Grad"], cp=0.0015)
    assert (fit.frame["var"] == "<leaf>").sum() >= 40
    (panel,) = laid_out(rf.rpart_plot(fit))
    boxes = [text.get_window_extent() for text in panel.texts]
    assert panel.figure.get_figwidth() <= 20 and max(text.get_fontsize() for text in panel.texts) > 6
    assert not any(one.overlaps(other) for one, other in itertools.combinations(boxes, 2))


@pytest.mark.parametrize(
    "draw",
    [
        lambda: rf.plot_partition(rf.rpart("Species ~ Petal.Length + Sepal.Width", IRIS)),
        lambda: rf.plot(rf.earth("upo3 ~ .", OZONE), which=4),
        lambda: rf.plot(rf.lm("upo3 ~ .", OZONE), which=2),
    ],
)
def test_labels_cover_no_points(draw):
    (panel,) = laid_out(draw())
    spots = np.concatenate([line.get_xydata() for line in panel.lines if line.get_linestyle() == "None"])
    assert len(panel.texts) == 3
    for text in panel.texts:
        assert not plt.Text.get_window_extent(text).count_contains(panel.transData.transform(spots))


def test_the_users_figure_and_limits_are_kept():
    figure, panel = plt.subplots(figsize=(4, 3))
    rf.termplot(rf.lm(f"y ~ {REGION}", LONG), rug=True, ylim=[-1, 1], ax=panel)
    assert figure.get_size_inches().tolist() == [4, 3]
    assert panel.get_ylim() == pytest.approx((-1.08, 1.08))


def test_wrapping_loses_nothing_and_shortening_confuses_nothing():
    for text in (INCOME, "x" * 50, "poly(a, degree = 3):b"):
        lines = wrapped(text, 14).split("\n")
        assert "".join(lines).replace(" ", "") == text.replace(" ", "") and max(map(len, lines)) <= 14
    assert len(set(short_names(["a" * 20 + middle + "b" * 20 for middle in "xy"], 12))) == 2
