"""Drawing a function of two variables: contours, heat maps and perspective. `z[i, j]` is at x[i] and y[j]."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.graphics import color, escape
from rflex.graphics.colors import ArtistOptions
from rflex.graphics.room import fitted, make_room, panel_points, short_names, wrapped
from rflex.hints import Values

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable
    from mpl_toolkits.mplot3d import Axes3D


def finite_range(*arrays: Values) -> tuple[float, float]:
    values = np.concatenate([np.ravel(array) for array in arrays])
    values = values[np.isfinite(values)]
    return (float(values.min()), float(values.max())) if len(values) else (0.0, 0.0)


def contour_levels(z: np.ndarray, count: int = 10) -> np.ndarray:
    from matplotlib.ticker import MaxNLocator

    low, high = finite_range(z)
    levels = np.asarray(MaxNLocator(count, steps=[1, 2, 5, 10]).tick_values(low, high))
    return levels[(levels > low) & (levels < high)]


def draw_contours(
    panel: Axes,
    x: Values,
    y: Values,
    z: np.ndarray,
    levels: np.ndarray,
    col: object,
    labelled: bool = True,
    **options: Any,
) -> None:
    if len(levels) and np.isfinite(z).any():
        look: ArtistOptions = {"linewidths": 0.9, "linestyles": "solid"}
        lines = panel.contour(x, y, z.T, levels, colors=[color(col)], **look | options)
        if labelled:
            panel.clabel(lines, fontsize="x-small", fmt="%g")


def draw_heat(
    panel: Axes,
    x: Values,
    y: Values,
    z: np.ndarray,
    colors: Sequence[str],
    limits: Sequence[float] | np.ndarray | None = None,
) -> Artist:
    from matplotlib.colors import ListedColormap

    low, high = finite_range(z) if limits is None else limits
    return panel.pcolormesh(x, y, z.T, cmap=ListedColormap(colors), vmin=low, vmax=high, rasterized=True)


def color_key(panel: Axes, image: ScalarMappable, label: object = "") -> None:
    """A colour bar beside the panel."""
    bar = panel.figure.colorbar(image, cax=panel.inset_axes((1.03, 0, 0.04, 1)))
    bar.set_label(escape(wrapped(label, 32)), size="small")
    bar.ax.tick_params(labelsize="small")
    make_room(panel, width=45)


def draw_perspective(
    panel: Axes3D,
    x: Values,
    y: Values,
    z: np.ndarray,
    colors: Sequence[str] | None,
    border: object,
    limits: Sequence[float] | np.ndarray | None = None,
    is_lit: bool = False,
) -> None:
    """Facets coloured by height, or without `colors` a mesh that can be seen through."""
    from matplotlib.colors import ListedColormap

    grid = np.meshgrid(x, y, indexing="ij")
    look = {"rstride": 1, "cstride": 1, "linewidth": 0.3}
    if colors is None:
        panel.plot_wireframe(*grid, z, color=color(border), **look)
    else:
        low, high = finite_range(z) if limits is None else limits
        ramp = ListedColormap(colors)
        # matplotlib lights only facets whose colours it is given.
        fill = (
            {"facecolors": ramp((z - low) / (high - low or 1))} if is_lit else {"cmap": ramp, "vmin": low, "vmax": high}
        )
        panel.plot_surface(*grid, z, **fill, **look).set_edgecolor(color(border))


def set_view(
    panel: Axes3D,
    theta: float,
    phi: float,
    zlab: object,
    zlim: Sequence[float] | np.ndarray | None = None,
    expand: float = 1,
) -> None:
    """R's `theta` turns the view about the vertical, from in front of the x axis, and `phi` raises it."""
    panel.view_init(elev=phi, azim=theta - 90)
    panel.set_box_aspect((1, 1, 0.8 * expand), zoom=0.85)
    text, size = fitted(str(zlab), 9, 0.6 * min(panel_points(panel)))
    panel.set_zlabel(escape(text), size=size)
    panel.yaxis.labelpad = panel.zaxis.labelpad = 6 + 4 * text.count("\n")
    panel.zaxis.get_major_locator().set_params(nbins=5)
    if zlim is not None:
        panel.set_zlim(*zlim)


def name_levels(panel: Axes3D, side: int, places: Values, levels: Sequence[object]) -> None:
    """Put a factor's levels along axis 0 or 1 of a box in perspective, and its name beyond them."""
    axis, step = (panel.xaxis, panel.yaxis)[side], -(-len(levels) // 12)
    shown = short_names(tuple(levels[::step]), 18)
    longest = max(map(len, shown))
    runs_into_depth = abs((np.sin, np.cos)[side](np.radians(panel.azim))) < 0.35
    if longest * len(shown) <= 24:
        axis.set_ticks(np.asarray(places)[::step], list(map(escape, shown)), size="x-small")
        return
    look = {"ha": ("right", "left")[side], "va": "center"} if runs_into_depth else {"rotation": 90, "va": "top"}
    axis.set_ticks(np.asarray(places)[::step], list(map(escape, shown)), size="xx-small", **look)
    axis.set_tick_params(pad=-4)
    axis.labelpad = (3.4 if runs_into_depth else 2.4) * longest
    panel.set_box_aspect(panel.get_box_aspect(), zoom=0.72)
