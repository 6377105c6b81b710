"""`plot_gbm`: partial dependence on one, two or three predictors."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number, invisible, match_choice, warn
from rflex.formatting.numbers import number_text
from rflex.hints import Picks, Vector
from rflex.model import Model
from rflex.trees.boosting.dependence import chosen_predictors, grid_axes, grid_frame, grid_values
from rflex.trees.boosting.state import GbmState, gbm_state

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn, Panels
    from rflex.graphics.style import Style

_LINE_COLOUR = "#0072B2"
_MOST_PANELS = 100


class Axis(NamedTuple):
    name: str
    points: np.ndarray
    levels: tuple[str, ...]


class Surface(NamedTuple):
    is_flat: bool
    has_contours: bool
    colours: list[str]


@invisible
def plot_gbm(
    x: Model[GbmState],
    i_var: Picks = None,
    n_trees: int | None = None,
    continuous_resolution: int = 100,
    return_grid: bool = False,
    type: str = "link",
    level_plot: bool = True,
    contour: bool = False,
    number: int = 4,
    overlap: float = 0.1,
    col_regions: Vector | None = None,
    *,
    i: Picks = None,
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn | pd.DataFrame:
    """The model's partial dependence on some predictors. `plot(fit, ...)` is the same.

    Parameters
    ----------
    x : Gbm
    i_var, i : name, number from 1, or a list of them
        By default the first predictor. More than three give the grid.
    n_trees : int, optional
        By default all.
    continuous_resolution : int
        The number of points along a numeric predictor.
    return_grid : bool
        Return the values, and draw nothing.
    type : {"link", "response"}
    level_plot, contour : bool
        Draw two numbers as a heat map, and not as a wire frame; add contour lines.
    number, overlap : int, float
        A third number is cut into this many ranges, which overlap by this share. A panel shows the mean over one.
    col_regions : colours, optional
        Those of the heat map, from low to high.
    ax : optional
    **cosmetics
        Such as `col`, `main` and `ylim`.

    Returns
    -------
    Axes, an array of them, or DataFrame

    References
    ----------
    Friedman (2001), Greedy function approximation: a gradient boosting machine, Annals of Statistics 29.

    Examples
    --------
    >>> fit = gbm("upo3 ~ .", data("ozone"), distribution="gaussian")
    >>> plot_gbm(fit, "sbtp", continuous_resolution=3, return_grid=True).sbtp.tolist()
    [25.0, 59.0, 93.0]
    """
    from rflex.graphics.style import Style

    state, style = gbm_state(x, "plot_gbm"), Style.of(cosmetics, plot_gbm)
    if i is not None and i_var is not None:
        raise TypeError("i is short for i_var; give one of them")
    chosen = chosen_predictors(state, next((pick for pick in (i_var, i) if pick is not None), 1))
    is_response = match_choice(type, ("link", "response"), "type") == "response"
    points = grid_axes(state, chosen, as_count(continuous_resolution, "continuous_resolution", minimum=2))
    values = grid_values(state, chosen, points, state.iterations(n_trees))
    values = state.distribution.response_scale(values) if is_response else values
    if len(chosen) > 3 and not return_grid:
        warn("more than three predictors cannot be drawn, so the grid is returned")
    if as_flag(return_grid, "return_grid") or len(chosen) > 3:
        return grid_frame(state, chosen, points, values)

    axes = [Axis(state.predictors.names[j], own, state.predictors.levels[j]) for j, own in zip(chosen, points)]
    numbers_first = sorted(range(len(axes)), key=lambda place: bool(axes[place].levels))
    axes, values = [axes[place] for place in numbers_first], values.transpose(0, *(1 + p for p in numbers_first))
    if len(axes) == 3 and not axes[2].levels:
        count, share = as_count(number, "number", minimum=1), as_number(overlap, "overlap", minimum=0, maximum=0.99)
        axes[2], values = _in_ranges(axes[2], values, count, share)
    if len(axes) == 1 or axes[1].levels:
        return _draw_curves(axes, values, state.classes, ax, style)
    surface = Surface(as_flag(level_plot, "level_plot"), as_flag(contour, "contour"), _colours(col_regions))
    if state.classes:
        axes, values = [*axes, Axis("class", np.empty(0), state.classes)], np.moveaxis(values, 0, -1)[None]
    return _draw_surfaces(axes, values[0], surface, ax, style)


def _colours(given: Vector | None) -> list[str]:
    from matplotlib import colormaps, colors

    from rflex.graphics import color_list

    if given is not None:
        return color_list(given, name="col_regions")
    return [colors.to_hex(colormaps["viridis"](share)) for share in np.linspace(0, 1, 100)]


def _in_ranges(axis: Axis, values: np.ndarray, count: int, overlap: float) -> tuple[Axis, np.ndarray]:
    """The last axis as a factor of ranges with equal counts."""
    width = len(axis.points) / (count * (1 - overlap) + overlap)
    starts = np.arange(count) * (1 - overlap) * width
    ranges = [slice(int(start), max(round(start + width), int(start) + 1)) for start in starts]
    labels = tuple(" to ".join(number_text(end, 3) for end in axis.points[part][[0, -1]]) for part in ranges)
    return axis._replace(levels=labels), np.stack([values[..., part].mean(axis=-1) for part in ranges], axis=-1)


def _conditions(factors: list[Axis]) -> list[tuple[tuple[int, ...], str | None]]:
    """Each combination of levels, with its title."""
    combinations = list(itertools.product(*(range(len(factor.levels)) for factor in factors)))
    if len(combinations) > _MOST_PANELS:
        raise ValueError(f"this plot would have {len(combinations)} panels; use return_grid=True")
    return [
        (codes, ", ".join(f"{factor.name}: {factor.levels[code]}" for factor, code in zip(factors, codes)) or None)
        for codes in combinations
    ]


def _draw_curves(axes: list[Axis], values: np.ndarray, classes: tuple[str, ...], ax: Panels, style: Style) -> Drawn:
    from rflex.graphics import category_axis, distinct_colors, drawn, level_legend, panels
    from rflex.graphics.surfaces import finite_range

    first, conditions = axes[0], _conditions(axes[1:])
    colours = distinct_colors(len(classes)) or [_LINE_COLOUR]
    style = style.with_defaults(col=colours, pch=16, type="p" if first.levels else "l")
    drawn_on = panels(len(conditions), ax)
    for panel, (codes, title) in zip(drawn_on, conditions):
        handles = []
        for k, own in enumerate(values.T[codes[::-1]].T):
            style.but(col=style.line_options(k)["color"]).draw(panel, first.points + bool(first.levels), own, k)
            handles += panel.lines[-1:]
        if first.levels:
            category_axis(panel, first.levels)
        if classes and panel is drawn_on[0]:
            level_legend(panel, handles, classes)
        xlim = (0.5, len(first.levels) + 0.5) if first.levels else None
        style.finish(panel, main=title, xlab=first.name, ylab="y", xlim=xlim, ylim=finite_range(values))
    return drawn(drawn_on)


def _draw_surfaces(axes: list[Axis], values: np.ndarray, surface: Surface, ax: Panels, style: Style) -> Drawn:
    from rflex.graphics import drawn, panels, surfaces

    (first, second), conditions = axes[:2], _conditions(axes[2:])
    if flat := [axis.name for axis in (first, second) if not np.ptp(axis.points)]:
        raise ValueError(f"the predictor {flat[0]!r} has one value, so there is no surface to draw")
    limits, levels = surfaces.finite_range(values), surfaces.contour_levels(values)
    drawn_on = panels(len(conditions), ax, three_d=not surface.is_flat)
    for panel, (codes, title) in zip(drawn_on, conditions):
        grid = first.points, second.points, values.T[codes[::-1]].T
        if surface.is_flat:
            surfaces.draw_heat(panel, *grid, surface.colours, limits)
            panel.figure.colorbar(panel.collections[-1], ax=panel)
            if surface.has_contours:
                surfaces.draw_contours(panel, *grid, levels, "black", labelled=False)
        else:
            surfaces.draw_perspective(panel, *grid, None, style.line_options()["color"])
            surfaces.set_view(panel, -40, 30, "y")
        style.finish(panel, main=title, xlab=first.name, ylab=second.name)
    return drawn(drawn_on)
