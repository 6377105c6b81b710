"""Things that many plots draw: bands, rugs, reference lines, legends and axes of categories."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.graphics.colors import ArtistOptions, color
from rflex.graphics.room import LETTER_WIDTH, make_room, panel_points, short_names, wrapped
from rflex.hints import Values

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

RUG_RESOLUTION = 4000
_LONGEST_LEVEL = 30  # characters
_MOST_INSIDE = 5  # entries of a legend


def escape(text: object) -> str:
    """Text that matplotlib shows as it is: it would read what lies between two `$` as mathematics."""
    return str(text).replace("$", r"\$")


def band(ax: Axes, x: Values, lower: Values, upper: Values, col: object = "gray85") -> Artist:
    """Shade between two curves, beneath everything else."""
    return ax.fill_between(x, lower, upper, color=color(col), linewidth=0, zorder=0.5)


def draw_rug(ax: Axes, values: Values, *, side: int = 1, col: object = "black") -> Artist:
    """A tick at each value, along the bottom (`side=1`) or the left (2). Ticks closer than any pixel are drawn once."""
    ticks = np.asarray(values, dtype=float).ravel()
    ticks = ticks[np.isfinite(ticks)]
    if len(ticks) > RUG_RESOLUTION:
        low, span = ticks.min(), np.ptp(ticks) or 1.0
        kept = np.full(RUG_RESOLUTION + 1, np.nan)
        kept[((ticks - low) * (RUG_RESOLUTION / span)).astype(np.intp)] = ticks
        ticks = kept[~np.isnan(kept)]
    edge = np.zeros(len(ticks))
    look: ArtistOptions = {
        "linestyle": "none",
        "color": color(col),
        "markersize": 6,
        "markeredgewidth": 0.5,
        "label": "_rug",
        "gid": f"rug {side}",
    }
    if side == 1:
        return ax.plot(ticks, edge, marker=2, transform=ax.get_xaxis_transform(), scaley=False, **look)[0]
    return ax.plot(edge, ticks, marker=1, transform=ax.get_yaxis_transform(), scalex=False, **look)[0]


def clear_rugs(ax: Axes, sides: Sequence[int]) -> None:
    """Extend the axes beneath any rugs on these `sides`, so that they cover nothing."""
    for side, axis in ((1, "y"), (2, "x")):
        has_rug = side in sides and any(line.get_gid() == f"rug {side}" for line in ax.lines)
        if has_rug and getattr(ax, f"get_{axis}scale")() == "linear":
            low, high = getattr(ax, f"get_{axis}lim")()
            ax.set(**{f"{axis}lim": (low - 0.06 * (high - low), high)})


def reference_line(ax: Axes, *, h: float | None = None, v: float | None = None, col: object = "gray60") -> None:
    """R's `abline(h=, v=)`, thin and dotted, beneath the data."""
    look: ArtistOptions = {"color": color(col), "linestyle": ":", "linewidth": 1, "zorder": 0.8}
    if h is not None:
        ax.axhline(h, **look)
    if v is not None:
        ax.axvline(v, **look)


def legend(
    ax: Axes,
    handles: Sequence[Artist | tuple[Artist, ...]],
    labels: Sequence[object],
    loc: str = "best",
    **options: Any,
) -> Artist:
    """A plain legend. `loc` may be matplotlib's or R's, such as "topleft"."""
    for r_side, side in (("top", "upper"), ("bottom", "lower")):
        if loc.startswith(r_side):
            loc = f"{side} {loc.removeprefix(r_side) or 'center'}"
    loc = f"center {loc}" if loc in ("left", "right") else loc
    # The texts are set afterwards, since matplotlib leaves out labels that begin with an underscore.
    look: ArtistOptions = {"loc": loc, "frameon": False, "fontsize": "small"}
    box = ax.legend(handles, ["-"] * len(labels), **look | options)
    for text, label in zip(box.get_texts(), labels):
        text.set_text(escape(label))
    return box


def side_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[object], title: object = None) -> None:
    """A legend of levels to the right of the panel, where it covers nothing. More than 36 could not be told apart."""
    if len(labels) <= 36:
        shown, n_columns = short_names(tuple(labels), _LONGEST_LEVEL), -(-len(labels) // 14)
        look: ArtistOptions = {"fontsize": "x-small", "handlelength": 1.6, "labelspacing": 0.25, "columnspacing": 0.8}
        look |= {"title": None if title is None else escape(wrapped(title, 24)), "title_fontsize": "x-small"}
        legend(ax, handles, shown, "upper left", bbox_to_anchor=(1, 1), ncols=n_columns, **look)
        make_room(ax, width=n_columns * (25 + 7 * LETTER_WIDTH * max(map(len, shown))))


def level_legend(ax: Axes, handles: Sequence[Artist], labels: Sequence[object]) -> None:
    """Inside the panel if it is small, and otherwise beside it."""
    is_small = len(labels) <= _MOST_INSIDE and max(len(str(label)) for label in labels) <= 20
    (legend if is_small else side_legend)(ax, handles, labels)


def category_axis(
    ax: Axes, levels: Sequence[object], first: int = 1, places: Sequence[float] | np.ndarray | None = None
) -> None:
    """Label the x axis with levels at `first`, `first + 1`, ... or at `places`, slanted or thinned if crowded."""
    width = panel_points(ax)[0]
    step = -(-len(levels) // max(int(width / 11), 12)) or 1
    shown = short_names(tuple(levels[::step]), _LONGEST_LEVEL)
    longest = 9 * LETTER_WIDTH * max(map(len, shown), default=0)
    if places is None:
        places = range(first, first + len(levels))
        ax.set_xlim(first - 0.6, first + len(levels) - 0.4)
    gaps = np.diff(places[::step])
    is_crowded = len(gaps) > 0 and longest + 6 > width * gaps.min() / (gaps.sum() + gaps.mean())
    slant: ArtistOptions = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(places[::step], list(map(escape, shown)), **(slant if is_crowded else {}))
    if is_crowded:
        make_room(ax, height=0.7 * longest)


def category_rows(ax: Axes, levels: Sequence[object], places: Sequence[float] | np.ndarray) -> None:
    """Label the y axis with levels."""
    step = -(-len(levels) // max(int(panel_points(ax)[1] / 9), 12)) or 1
    shown = short_names(tuple(levels[::step]), 40)
    ax.set_yticks(places[::step], list(map(escape, shown)))
    make_room(ax, width=9 * LETTER_WIDTH * max(max(map(len, shown), default=0) - 10, 0))
