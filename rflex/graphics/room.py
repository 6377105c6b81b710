"""Keeping labels legible: sizes of text and panels, more room on figures of our own, and wrapping."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure, FigureBase

POINTS_PER_INCH = 72
LETTER_WIDTH = 0.56  # on average, in font sizes

# For each figure that rflex made, the points that it has added to each row and column of panels.
_added: WeakKeyDictionary[FigureBase, dict[tuple[int, int], float]] = WeakKeyDictionary()


def own(figure: Figure) -> Figure:
    """Mark a figure as one that `make_room` may enlarge."""
    _added[figure] = {}
    return figure


def axes_points(ax: Axes) -> np.ndarray:
    """The width and height of the axes."""
    return np.array(ax.bbox.size) * POINTS_PER_INCH / ax.figure.dpi


def panel_points(ax: Axes) -> np.ndarray:
    """About what the axes will measure once the labels have taken the room that was made for them."""
    added, place = _added.get(ax.figure), ax.get_subplotspec()
    if not added or place is None:
        return axes_points(ax)
    extra = [sum(points for (side, _), points in added.items() if side == k) for k in (0, 1)]
    return axes_points(ax) * (1 - np.array(extra) * ax.figure.dpi / POINTS_PER_INCH / ax.figure.bbox.size)


def make_room(ax: Axes, width: float = 0, height: float = 0) -> None:
    """Enlarge a figure of our own for labels that take so many points beside or below a panel."""
    added, place = _added.get(ax.figure), ax.get_subplotspec()
    if added is None or place is None:
        return
    figure, growth = ax.figure.figure, np.zeros(2)
    for side, (key, points) in enumerate(((place.colspan.start, width), (place.rowspan.start, height))):
        growth[side] = max(points - added.get((side, key), 0), 0)
        added[side, key] = added.get((side, key), 0) + growth[side]
    figure.set_size_inches(*(figure.get_size_inches() + growth / POINTS_PER_INCH))


def shortened(text: object, width: int) -> str:
    """At most `width` characters: both ends of the text, since names often differ only in one of them."""
    whole = str(text)
    return (
        whole
        if len(whole) <= width
        else f"{whole[: width // 3]}\N{HORIZONTAL ELLIPSIS}{whole[width // 3 + 1 - width :]}"
    )


def short_names(names: list[object] | tuple[object, ...], width: int) -> list[str]:
    """The names shortened, but not so far that two of them become one."""
    whole = list(map(str, names))
    while len(set(short := [shortened(name, width) for name in whole])) < len(set(whole)):
        width += 4
    return short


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


def fitted(text: str, size: float, length: float) -> tuple[str, float]:
    """The text and font size for a label `length` points long: smaller first, and then on several lines."""
    longest = max(map(len, text.split("\n")))
    for scale in (1, 0.9, 0.8):
        if longest * LETTER_WIDTH * size * scale <= length:
            return text, size * scale
    return wrapped(text, max(int(length / (LETTER_WIDTH * size * 0.8)), 14)), size * 0.8
