"""How `plotmo` draws its slices. Nothing here sees a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from rflex.arguments import as_count, as_number, match_choice
from rflex.effects.slices import Axis, Slice
from rflex.graphics import Style, band, category_axis, category_rows, color, color_list, draw_rug, escape, panels
from rflex.graphics.colors import as_vector
from rflex.graphics.pages import Panels
from rflex.graphics.room import fitted, panel_points
from rflex.graphics.surfaces import name_levels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from mpl_toolkits.mplot3d import Axes3D

Limits = Sequence[float] | np.ndarray | None
PANELS_ON_A_PAGE = 20
_GOLDEN, _SILVER = 0.6180339887, 0.4142135624


class SurfaceLook(NamedTuple):
    """The arguments that R passes on to `persp`, `image` and `contour`."""

    persp_theta: float | None = None
    persp_phi: float = 30
    persp_col: object = None
    persp_border: object = "#00000080"
    persp_ticktype: str = "detailed"
    persp_nticks: int = 3
    persp_expand: float = 0.75
    image_col: object = None
    contour_col: object = None
    contour_nlevels: int = 10

    @classmethod
    def taken_from(cls, cosmetics: dict[str, Any]) -> SurfaceLook:
        look = cls(**{name: cosmetics.pop(name) for name in cls._fields if name in cosmetics})
        as_number(look.persp_theta or 0, "persp_theta"), as_number(look.persp_phi, "persp_phi")
        return look._replace(
            persp_ticktype=match_choice(look.persp_ticktype, ("simple", "detailed"), "persp_ticktype"),
            persp_nticks=as_count(look.persp_nticks, "persp_nticks", minimum=1),
            persp_expand=as_number(look.persp_expand, "persp_expand", above=0),
            contour_nlevels=as_count(look.contour_nlevels, "contour_nlevels", minimum=1),
        )


class Observations(NamedTuple):
    """The rows of the fit, of which those at `shown` become points. `classes` names the responses 1, 2, ..."""

    predictors: dict[str, np.ndarray]
    response: np.ndarray
    classes: Sequence[object]
    shown: np.ndarray


@dataclass(frozen=True, kw_only=True)
class SlicePainter:
    """The looks of the panels. With `clips`, common limits stay near the range of the response."""

    style: Style
    curves: Style
    points: Style | None
    smooth: Style
    surfaces: SurfaceLook
    surface_kind: str
    shade: str
    grid_color: str
    jitter: float
    n_rug: int
    flips: tuple[bool, bool]
    has_common_limits: bool
    clips: bool

    def draw(self, slices: list[Slice], data: Observations, ax: Panels) -> list[Axes]:
        heights, limits = _spread(data.response[data.shown], self.jitter, second=True), self.style.ylim
        if limits is None and self.has_common_limits:
            drawn = [values for part in slices for values in (part.values, part.band) if values is not None]
            limits = _limits(drawn + [heights] * (self.points is not None), data.response, self.clips)
        is_solid = [len(part.axes) == 2 and self.surface_kind == "persp" for part in slices]
        axes = panels(len(slices), ax, pages=-(-len(slices) // PANELS_ON_A_PAGE), three_d=is_solid)
        titles = [part.title for part in slices] if self.style.main is None else self.style.main
        for panel, part, title in zip(axes, slices, _recycled(titles, np.arange(len(slices)))):
            across = [_places(axis, data.predictors[axis.name]) for axis in part.axes]
            if len(across) == 1:
                self._curve(panel, part, across[0], data)
                self.style.but(main=title).finish(panel, ylim=limits)
            else:
                _draw_surface(panel, part.axes, part.values, self.surface_kind, limits, self.style, self.surfaces)
                text, size = fitted(str(title), 10 * (self.style.cex_main or 1), 1.2 * panel_points(panel)[0])
                panel.set_title(escape(text), size=size)
            if self.points is not None and panel.name != "3d":
                up = heights if len(across) == 1 else _spread(across[1][data.shown], self.jitter, second=True)
                points = (
                    self.points.but(col=_recycled(self.points.col, data.shown))
                    if len(as_vector(self.points.col)) > 1
                    else self.points
                )
                points.points(panel, _spread(across[0][data.shown], self.jitter), up, zorder=2)
            for is_flipped, invert in zip(self.flips, (panel.invert_xaxis, panel.invert_yaxis)):
                if is_flipped:
                    invert()
        return axes

    def _curve(self, ax: Axes, part: Slice, x: np.ndarray, data: Observations) -> None:
        axis = part.axes[0]
        _draw_curve(ax, axis, part.values, part.band, self.shade, self.curves)
        if part.reference is not None:
            ax.plot(_places(axis), part.reference, color=color("lightblue3"))
        _add_guides(ax, x, data.response, self.smooth, self.grid_color, self.n_rug, axis.is_discrete)
        if len(data.classes):
            ax.set_yticks(range(1, len(data.classes) + 1), [escape(label) for label in data.classes])


def _recycled(values: object, rows: np.ndarray) -> list[object]:
    items = as_vector(values)
    return [items[row % len(items)] for row in rows.tolist()]


def _limits(shown: list[np.ndarray], observed: np.ndarray, clip: bool) -> list[float] | None:
    values = np.concatenate([part.ravel() for part in shown])
    values, observed = values[np.isfinite(values)], observed[np.isfinite(observed)]
    if not len(values):
        return None
    if clip and len(observed):
        # A surface can run far off in a corner that holds no data.
        margin = np.ptp(observed) / 2
        near = values[(values >= observed.min() - margin) & (values <= observed.max() + margin)]
        values = near if 2 * len(near) > len(values) else values
    return [values.min(), values.max()]


def _places(axis: Axis, values: np.ndarray | None = None) -> np.ndarray:
    """Where the axis's values, or others of its variable, lie on the page. Levels are at 1, 2, ..."""
    values = axis.values if values is None else values
    return np.where(values < 0, np.nan, axis.values.searchsorted(values) + 1.0) if axis.labels else values


def _edges(axis: Axis) -> np.ndarray:
    centres = _places(axis)
    gaps = np.diff(centres) if len(centres) > 1 else np.ones(1)
    return np.concatenate([centres[:1] - gaps[0] / 2, (centres[1:] + centres[:-1]) / 2, centres[-1:] + gaps[-1] / 2])


def _steps(axis: Axis) -> tuple[np.ndarray, np.ndarray]:
    """The places of a line's corners, and the grid point that each shows: a discrete variable gives steps."""
    if not axis.is_discrete:
        return axis.values, np.arange(len(axis.values))
    return _edges(axis).repeat(2)[1:-1], np.arange(len(axis.values)).repeat(2)


def _spread(values: np.ndarray, amount: float, second: bool = False) -> np.ndarray:
    """Jitter for points on a few distinct values. It is evenly spaced, so no point hides another."""
    distinct = np.unique(values[np.isfinite(values)])
    if not amount or not 1 < len(distinct) <= 20:
        return values
    shifts = np.arange(len(values)) * (_SILVER if second else _GOLDEN) % 1 - 0.5
    return values + shifts * amount * np.diff(distinct).min() * (0.3 if second else 0.6)


def _draw_curve(ax: Axes, axis: Axis, values: np.ndarray, limits: np.ndarray | None, shade: str, style: Style) -> None:
    x, rows = _steps(axis)
    if axis.labels:
        # A separate bar for each level.
        x = (_places(axis)[:, None] + np.array([-0.4, 0.4, np.nan])).ravel()
        rows, style = np.arange(len(values)).repeat(3), style.with_defaults(lwd=2)
        category_axis(ax, axis.labels)
    if limits is not None:
        band(ax, x, limits[0][rows], limits[1][rows], shade)
    style.lines(ax, x, values[rows], zorder=3)


def _draw_surface(
    ax: Axes, axes: list[Axis], values: np.ndarray, kind: str, limits: Limits, style: Style, look: SurfaceLook
) -> None:
    """`values` has a row for each value of the first axis, which runs across."""
    from matplotlib.colors import ListedColormap

    (x, rows), (y, columns) = _steps(axes[0]), _steps(axes[1])
    heights = np.ma.masked_invalid(values[np.ix_(rows, columns)].T)
    if kind == "persp":
        _perspective(ax, x, y, heights.filled(np.nan), limits, style, look)
    elif kind == "image":
        ramp = "gray" if look.image_col is None else ListedColormap(color_list(look.image_col, name="image_col"))
        ax.pcolormesh(_edges(axes[0]), _edges(axes[1]), np.ma.masked_invalid(values.T), cmap=ramp)
    elif heights.count() and np.ptp(heights) > 0:
        ink = style.line_options()["color"] if look.contour_col is None else color(look.contour_col, "contour_col")
        lines = ax.contour(x, y, heights, look.contour_nlevels, colors=ink, linewidths=0.8)
        ax.clabel(lines, fontsize="x-small")
    for side, axis in zip((ax.xaxis, ax.yaxis), axes):
        text, size = fitted(axis.name, 8.3, min(panel_points(ax)) * (0.6 if kind == "persp" else 1))
        side.set_label_text(escape(text), size=size)
        if axis.labels and kind != "persp":
            category_axis(ax, axis.labels) if side is ax.xaxis else category_rows(ax, axis.labels, _places(axis))
        elif axis.labels and look.persp_ticktype == "detailed":
            name_levels(ax, int(side is ax.yaxis), _places(axis), axis.labels)


def _perspective(
    ax: Axes3D, x: np.ndarray, y: np.ndarray, heights: np.ndarray, limits: Limits, style: Style, look: SurfaceLook
) -> None:
    from matplotlib.colors import LightSource
    from matplotlib.ticker import MaxNLocator, NullLocator

    # The highest corner goes to the back, where it hides least.
    corners = np.nan_to_num(heights[[-1, -1, 0, 0], [0, -1, -1, 0]], nan=-np.inf)
    azimuth = -55 - 90 * int(corners.argmax()) if look.persp_theta is None else look.persp_theta - 90
    if limits is not None:
        heights = np.where((heights < min(limits)) | (heights > max(limits)), np.nan, heights)
    fill = color(look.persp_col or style.col or "lightblue", "persp_col")
    facets = {"color": fill, "edgecolor": color(look.persp_border, "persp_border"), "linewidth": 0.25}
    ax.plot_surface(
        *np.meshgrid(x, y), heights, rstride=1, cstride=1, lightsource=LightSource(60 - azimuth, 50), **facets
    )
    ax.view_init(look.persp_phi, azimuth)
    ax.set_box_aspect((1, 1, look.persp_expand))
    if limits is not None and limits[0] < limits[1]:
        ax.set_zlim(*limits)
    for side in (ax.xaxis, ax.yaxis, ax.zaxis):
        side.set_major_locator(MaxNLocator(look.persp_nticks) if look.persp_ticktype == "detailed" else NullLocator())
        side.set_pane_color((1, 1, 1, 0))
        side.labelpad = -5
    ax.tick_params(labelsize="x-small", pad=-3)
    ax.grid(False)


def _add_guides(
    ax: Axes, x: np.ndarray, y: np.ndarray, smooth: Style, grid_color: str, n_rug: int, is_discrete: bool
) -> None:
    """A smooth of the observations, grid lines and a rug, as far as they are asked for."""
    from rflex.smoothers.curves import lowess

    is_complete = np.isfinite(x) & np.isfinite(y)
    if color(smooth.col) != "none" and is_complete.any():
        if is_discrete:
            distinct, groups = np.unique(x[is_complete], return_inverse=True)
            smooth.lines(ax, distinct, np.bincount(groups, y[is_complete]) / np.bincount(groups))
        else:
            line = lowess(x[is_complete], y[is_complete], f=0.5, iter=0)
            smooth.lines(ax, line.x, line.y)
    if grid_color != "none":
        ax.grid(color=grid_color, linewidth=0.5)
    if n_rug:
        draw_rug(ax, np.nanquantile(x, np.linspace(0, 1, n_rug + 1)) if 1 < n_rug < len(x) else x)
