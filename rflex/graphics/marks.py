"""Things that many plots draw: bands, rugs, reference lines, legends and axes of categories."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from rflex.graphics.colors import ArtistOptions, color
from rflex.hints import Values

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes

RUG_RESOLUTION = 4000


def escape(text: object) -> str:
    """Text that matplotlib shows as it is: it would read what lies between two `$` as mathematics."""
    return str(text).replace("$", r"\$")


def shortened(text: object, width: int) -> str:
    """At most `width` characters: both ends of the text, since names often differ only in one of them."""
    whole = str(text)
    return (
        whole if len(whole) <= width else f"{whole[: width // 2]}\N{HORIZONTAL ELLIPSIS}{whole[-((width - 1) // 2) :]}"
    )


def wrapped(text: object, width: int) -> str:
    """Lines of at most `width` characters, broken where a name or a formula has a joint."""
    lines = []
    for given in str(text).split("\n"):
        line = ""
        for piece in re.findall(rf"[^ _,:(*]{{1,{width - 1}}}[ _,:(*]?|.", given):
            if len(line + piece.rstrip()) > width:
                lines.append(line.rstrip())
                line = ""
            line += piece
        lines.append(line)
    return "\n".join(lines)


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
    }
    if side == 1:
        return ax.plot(ticks, edge, marker=2, transform=ax.get_xaxis_transform(), scaley=False, **look)[0]
    return ax.plot(edge, ticks, marker=1, transform=ax.get_yaxis_transform(), scalex=False, **look)[0]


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
        look: ArtistOptions = {"fontsize": "x-small", "handlelength": 1.2, "labelspacing": 0.25, "columnspacing": 0.8}
        look |= {"title": None if title is None else escape(wrapped(title, 18)), "title_fontsize": "x-small"}
        shown = [shortened(label, 22) for label in labels]
        legend(ax, handles, shown, "upper left", bbox_to_anchor=(1, 1), ncols=-(-len(labels) // 12), **look)


def category_axis(
    ax: Axes, levels: Sequence[object], first: int = 1, places: Sequence[float] | np.ndarray | None = None
) -> None:
    """Label the x axis with levels at `first`, `first + 1`, ... or at `places`, slanted or thinned if crowded."""
    step = -(-len(levels) // 25) or 1
    shown = [escape(level) for level in levels[::step]]
    slant: ArtistOptions = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    crowded = len(shown) * max(map(len, shown), default=0) > 32
    if places is None:
        places = range(first, first + len(levels))
        ax.set_xlim(first - 0.6, first + len(levels) - 0.4)
    ax.set_xticks(places[::step], shown, **(slant if crowded else {}))
