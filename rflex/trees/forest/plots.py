"""The drawing behind a forest's plots."""

from __future__ import annotations

from collections.abc import Sequence
from types import FrameType
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.arguments import as_flag
from rflex.graphics import (
    Style,
    category_axis,
    color,
    current_panel,
    distinct_colors,
    draw_rug,
    escape,
    level_legend,
    one_panel,
    panels,
)
from rflex.graphics.colors import as_vector
from rflex.graphics.room import make_room
from rflex.hints import Vector
from rflex.trees.forest.state import ForestState

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Panels

# The first nine of ColorBrewer's Set1, by Cynthia Brewer.
CLASS_COLORS = ("#E41A1C", "#377EB8", "#4DAF4A", "#984EA3", "#FF7F00", "#FFFF33", "#A65628", "#F781BF", "#999999")


def typed_name(model: object, frame: FrameType | None) -> str | None:
    """The user's variable for a model, which R takes as a plot's title."""
    while frame is not None and frame.f_globals.get("__name__", "").startswith("rflex."):
        frame = frame.f_back
    variables = () if frame is None else [*frame.f_locals.items(), *frame.f_globals.items()]
    return next((name for name, value in variables if value is model and not name.startswith("_")), None)


def plot_errors(state: ForestState, ax: Panels, style: Style) -> Axes:
    if state.out_of_bag.errors is None:
        raise ValueError("an unsupervised or combined forest has no errors to plot")
    ax = one_panel(ax)
    curves = state.out_of_bag.errors.reshape(state.n_trees, -1).T
    for index, curve in enumerate(curves):
        own = as_vector(style.col)
        style.but(col=own[index % len(own)]).draw(ax, np.arange(1, state.n_trees + 1), curve, index)
    if len(curves) > 1 and style.type == "l":
        level_legend(ax, ax.lines[-len(curves) :], ["OOB", *state.response.levels])
    style.finish(ax, xlab="trees", ylab="Error")
    return ax


def dot_charts(
    measures: pd.DataFrame, sort: bool, n_shown: int, labels: Vector | None, lcolor: object, style: Style, ax: Panels
) -> None:
    n_shown, line_color = min(n_shown, len(measures)), color(lcolor, "lcolor")
    names = None if labels is None else as_vector(labels)
    if names is not None and len(names) != n_shown:
        raise ValueError(f"labels must have a name for each of the {n_shown} variables shown; got {len(names)}")
    axes = panels(measures.shape[1], ax, size=(4.6, max(3.0, 1.4 + 0.2 * n_shown)))
    has_own_figure = ax is None and len(axes) > 1
    for panel, (name, values) in zip(axes, measures.items()):
        shown = values.iloc[np.argsort(-values.to_numpy(), kind="stable")[:n_shown][::-1]] if sort else values[:n_shown]
        heights = np.arange(1, n_shown + 1)
        style.points(panel, shown, heights)
        panel.set_yticks(heights, [escape(label) for label in names or shown.index])
        make_room(panel, width=5 * max(len(str(label)) - 12 for label in names or shown.index))
        panel.tick_params(axis="y", length=0)
        panel.grid(axis="y", linestyle=":", color=line_color)
        limits = (0, max(shown.max(), 0)) if name in ("IncNodePurity", "MeanDecreaseGini") else None
        (style.but(main=None) if has_own_figure else style).finish(
            panel, xlab=name, xlim=limits, ylim=(0.5, n_shown + 0.5)
        )
    if has_own_figure and style.main is not None:
        axes[0].figure.suptitle("\n".join(map(escape, as_vector(style.main))))


def class_colors(n_classes: int) -> list[str]:
    return list(CLASS_COLORS[:n_classes]) if n_classes <= len(CLASS_COLORS) else distinct_colors(n_classes)


def _class_legend(ax: Axes, classes: pd.Categorical, palette: Sequence[object]) -> None:
    from matplotlib.lines import Line2D

    marks = [Line2D([], [], linestyle="none", marker=".", color=color(shade)) for shade in palette]
    level_legend(ax, marks[: len(classes.categories)], list(classes.categories))


def _by_class(classes: pd.Categorical, palette: Sequence[object]) -> Sequence[object]:
    return np.array([*palette, "gray"], dtype=object)[classes.codes].tolist()


def plot_margins(margins: pd.Series, sort: bool = True, *, ax: Panels = None, **cosmetics: object) -> Axes:
    shown = margins.sort_values(kind="stable") if as_flag(sort, "sort") else margins
    classes = pd.Categorical(shown.index)
    palette = class_colors(len(classes.categories))
    style = Style.of(cosmetics, plot_margins, pch=20, col=_by_class(classes, palette))
    ax = one_panel(ax)
    style.points(ax, np.arange(1, len(shown) + 1), shown)
    if "col" not in cosmetics:
        _class_legend(ax, classes, palette)
    style.finish(ax, xlab="Index", ylab="Margin")
    return ax


def plot_scaling(
    points: pd.DataFrame, classes: pd.Categorical, palette: str | Vector | None, style: Style, ax: Panels
) -> None:
    """Two dimensions in one panel, and more as a matrix of panels."""
    n_classes, k = len(classes.categories), points.shape[1]
    shades = class_colors(n_classes) if palette is None else (as_vector(palette) * n_classes)[:n_classes]
    has_legend = style.col is None and n_classes > 1
    style = style.with_defaults(col=_by_class(classes, shades))
    if k <= 2:
        shown = points if k == 2 else points.assign(Index=np.arange(1, len(points) + 1)).iloc[:, ::-1]
        axes = [one_panel(ax)]
        style.points(axes[0], shown.iloc[:, 0], shown.iloc[:, 1])
        style.finish(axes[0], xlab=shown.columns[0], ylab=shown.columns[1])
    else:
        axes = panels(k * k, ax, pages=1, columns=k, size=(2.3, 2.3))
        for panel, (row, column) in zip(axes, np.ndindex(k, k)):
            if row == column:
                panel.text(0.5, 0.5, points.columns[row], ha="center", va="center", size="large")
                panel.set_axis_off()
            else:
                style.points(panel, points.iloc[:, column], points.iloc[:, row])
                style.but(main=None).finish(panel)
        if style.main is not None:
            axes[0].figure.suptitle("\n".join(map(escape, as_vector(style.main))))
    if has_legend:
        _class_legend(axes[0], classes, shades)


def plot_dependence(
    x: np.ndarray, y: np.ndarray, ticks: np.ndarray | None, style: Style, add: bool, ax: Panels
) -> None:
    ax = current_panel(ax) if add else one_panel(ax)
    if x.dtype == object:
        places = np.arange(1, len(x) + 1)
        if add:
            style.points(ax, places, y)
        else:
            ax.bar(places, y, color=[color(shade) for shade in as_vector(style.with_defaults(col="blue").col)])
            category_axis(ax, x.tolist())
    else:
        style.with_defaults(type="l").draw(ax, x, y)
        if ticks is not None:
            draw_rug(ax, ticks)
    if not add:
        style.finish(ax)


def plot_tuning(results: pd.DataFrame, ax: Panels) -> None:
    ax = one_panel(ax)
    style = Style(type="o", log="x" if results.mtry.min() > 0 else None)
    style.draw(ax, results.mtry, results.OOBError)
    style.finish(ax, xlab="mtry", ylab="OOB Error")
    ax.set_xticks(results.mtry, [f"{mtry:g}" for mtry in results.mtry])
    ax.minorticks_off()
