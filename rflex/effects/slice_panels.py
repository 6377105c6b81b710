"""How `plotmo` draws a curve and a surface."""

from typing import Any

import numpy as np

from rflex.effects.slices import Axis
from rflex.graphics import Style, band, category_axis, color, draw_rug, escape

BAND_COLOR = "mistyrose2"
_GOLDEN, _SILVER = 0.6180339887, 0.4142135624


def places(axis: Axis, values: np.ndarray | None = None) -> np.ndarray:
    """Where the axis's values, or others of its variable, lie on the page. Levels are at 1, 2, ..."""
    values = axis.values if values is None else values
    return np.where(values < 0, np.nan, axis.values.searchsorted(values) + 1.0) if axis.labels else values


def _edges(axis: Axis) -> np.ndarray:
    centres = places(axis)
    gaps = np.diff(centres) if len(centres) > 1 else np.ones(1)
    return np.concatenate([centres[:1] - gaps[0] / 2, (centres[1:] + centres[:-1]) / 2, centres[-1:] + gaps[-1] / 2])


def _steps(axis: Axis) -> tuple[np.ndarray, np.ndarray]:
    """The places of a line's corners, and the grid point that each shows: a discrete variable gives steps."""
    if not axis.is_discrete:
        return axis.values, np.arange(len(axis.values))
    return _edges(axis).repeat(2)[1:-1], np.arange(len(axis.values)).repeat(2)


def spread(values: np.ndarray, amount: float, second: bool = False) -> np.ndarray:
    """Jitter for points on a few distinct values. It is evenly spaced, which leaves the random stream alone."""
    distinct = np.unique(values[np.isfinite(values)])
    if not amount or not 1 < len(distinct) <= 20:
        return values
    shifts = np.arange(len(values)) * (_SILVER if second else _GOLDEN) % 1 - 0.5
    return values + shifts * amount * np.diff(distinct).min() * (0.3 if second else 0.6)


def draw_curve(ax: Any, axis: Axis, values: np.ndarray, limits: Any, style: Style) -> None:
    x, rows = _steps(axis)
    if axis.labels:
        # A separate bar for each level.
        x = (places(axis)[:, None] + np.array([-0.4, 0.4, np.nan])).ravel()
        rows, style = np.arange(len(values)).repeat(3), style.with_defaults(lwd=2)
        category_axis(ax, axis.labels)
    if limits is not None:
        band(ax, x, limits[0][rows], limits[1][rows], BAND_COLOR)
    style.lines(ax, x, values[rows], zorder=3)


def draw_surface(ax: Any, axes: list[Axis], values: np.ndarray, kind: str, limits: Any, style: Style) -> None:
    """`values` has a row for each value of the first axis, which runs across."""
    (x, rows), (y, columns) = _steps(axes[0]), _steps(axes[1])
    heights = np.ma.masked_invalid(values[np.ix_(rows, columns)].T)
    if kind == "persp":
        _perspective(ax, x, y, heights.filled(np.nan), limits, style)
    elif kind == "image":
        ax.pcolormesh(_edges(axes[0]), _edges(axes[1]), np.ma.masked_invalid(values.T), cmap="gray")
    elif heights.count() and np.ptp(heights) > 0:
        lines = ax.contour(x, y, heights, colors=style.line_options()["color"], linewidths=0.8)
        ax.clabel(lines, fontsize="x-small")
    for side, axis in zip((ax.xaxis, ax.yaxis), axes):
        side.set_label_text(escape(axis.name), size="small")
        if axis.labels and len(axis.labels) <= 8:
            side.set_ticks(places(axis), [escape(label) for label in axis.labels])


def _perspective(ax: Any, x: np.ndarray, y: np.ndarray, heights: np.ndarray, limits: Any, style: Style) -> None:
    from matplotlib.colors import LightSource
    from matplotlib.ticker import MaxNLocator

    # The highest corner goes to the back, where it hides least.
    corners = np.nan_to_num(heights[[-1, -1, 0, 0], [0, -1, -1, 0]], nan=-np.inf)
    azimuth = -55 - 90 * int(corners.argmax())
    if limits is not None:
        heights = np.where((heights < min(limits)) | (heights > max(limits)), np.nan, heights)
    look = {"color": color(style.col or "lightblue"), "edgecolor": "#00000080", "linewidth": 0.25}
    ax.plot_surface(
        *np.meshgrid(x, y), heights, rstride=1, cstride=1, lightsource=LightSource(60 - azimuth, 50), **look
    )
    ax.view_init(30, azimuth)
    if limits is not None and limits[0] < limits[1]:
        ax.set_zlim(*limits)
    for side in (ax.xaxis, ax.yaxis, ax.zaxis):
        side.set_major_locator(MaxNLocator(3))
        side.set_pane_color((1, 1, 1, 0))
        side.labelpad = -5
    ax.tick_params(labelsize="x-small", pad=-3)
    ax.grid(False)


def add_guides(
    ax: Any, x: np.ndarray, y: np.ndarray, smooth_color: str, grid_color: str, n_rug: int, is_discrete: bool
) -> None:
    """A smooth of the observations, grid lines and a rug, as far as they are asked for."""
    from rflex.smoothers.curves import lowess

    is_complete = np.isfinite(x) & np.isfinite(y)
    if smooth_color != "none" and is_complete.any():
        if is_discrete:
            distinct, groups = np.unique(x[is_complete], return_inverse=True)
            ax.plot(distinct, np.bincount(groups, y[is_complete]) / np.bincount(groups), color=smooth_color)
        else:
            line = lowess(x[is_complete], y[is_complete], f=0.5, iter=0)
            ax.plot(line.x, line.y, color=smooth_color)
    if grid_color != "none":
        ax.grid(color=grid_color, linewidth=0.5)
    if n_rug:
        draw_rug(ax, np.nanquantile(x, np.linspace(0, 1, n_rug + 1)) if 1 < n_rug < len(x) else x)
