"""Text on a tree's plot: measured before it is placed, and rescaled with its axes so that it never collides."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import matplotlib
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backend_bases import RendererBase
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from rflex.graphics.colors import ArtistOptions
from rflex.graphics.marks import escape
from rflex.graphics.room import axes_points, wrapped

LINE_HEIGHT = 1.2
LARGEST_FIGURE = (20.0, 20.0)  # inches
LEAST_FONT = 1.0  # matplotlib draws nothing smaller


def usual_font_size() -> float:
    return float(matplotlib.rcParams["font.size"])


@functools.lru_cache(maxsize=4096)
def _advance(letter: str, font: FontProperties) -> float:
    def width(text: str) -> float:
        return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]

    return (width(f"|{letter}|") - width("||")) / font.get_size_in_points()


@dataclass
class Label:
    """`scale` is relative to the plot's font size, which is also the unit of `width` and `height`.

    `font` is R's: 1 plain, 2 bold, 3 italic and 4 both. `box` holds matplotlib's keywords for the frame.
    """

    text: str
    scale: float = 1.0
    font: int = 1
    color: str = "black"
    pad: float = 0.1
    shape: str = "square"
    box: ArtistOptions = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.face: ArtistOptions = {
            "weight": "bold" if self.font in (2, 4) else "normal",
            "style": "italic" if self.font > 2 else "normal",
        }
        font, lines = FontProperties(size=100, **self.face), self.text.split("\n")
        # Hinting widens small text by a few percent.
        width = 1.06 * max(sum(_advance(letter, font) for letter in line) for line in lines)
        swell = 2**0.5 if self.shape == "ellipse" else 1
        self.width = (width + 2 * self.pad) * self.scale * swell
        self.height = (LINE_HEIGHT * len(lines) + 2 * self.pad) * self.scale * swell

    def draw(self, ax: Axes, x: float, y: float, rise: float = 0, shift: float = 0) -> Text:
        """Centre the text `rise` font sizes above a point of the data, and `shift` to its right."""
        frame = {"facecolor": ax.figure.get_facecolor(), "edgecolor": "none", "linewidth": 0.8} | self.box
        shape, _, options = self.shape.partition(",")
        return ax.annotate(
            escape(self.text),
            (x, y),
            (shift / self.scale, rise / self.scale),
            textcoords="offset fontsize",
            ha="center",
            va="center",
            color=self.color,
            bbox=frame | {"boxstyle": f"{shape},pad={self.pad}{',' * bool(options)}{options}"},
            in_layout=False,
            annotation_clip=True,
            **self.face,
        )


def compact(text: str, width: int) -> str:
    """A long label on several lines. A condition breaks before its sign."""
    if max(map(len, text.split("\n"))) <= width:
        return text
    return wrapped(re.sub(r" ?([<>]=?)", r"\n\1", text, count=1), width)


def points_per_unit(ax: Axes) -> np.ndarray:
    """The width and height of one unit of the data."""
    return axes_points(ax) / np.abs(ax.viewLim.size)


def label_ticks(axis: Axis, texts: Sequence[str], ax: Axes) -> None:
    """Labels at 1, 2, ... across `ax`: level if they fit, and otherwise upright, as many as do."""
    room, width = axes_points(ax)[0] / (0.9 * usual_font_size() * len(texts)), Label(max(texts, key=len)).width
    is_upright = width > max(room, 2.5)
    step = int(np.ceil((1.3 if is_upright else width) / room))
    axis.set_ticks(range(1, len(texts) + 1, step), texts[::step], rotation=90 * is_upright)


class FontKeeper(Artist):
    """Shrinks labels in step with their axes, which a layout engine or a resized window may change after drawing."""

    def __init__(self, ax: Axes, texts: list[tuple[Text, float]], size: float, largest: float) -> None:
        super().__init__()
        self.panel, self.texts, self.largest = ax, texts, largest
        self.set(zorder=-np.inf, in_layout=False)
        ax.add_artist(self)
        self.size_per_unit = size / points_per_unit(self.panel)
        self._resize()

    def draw(self, renderer: RendererBase) -> None:
        self._resize()

    def clear(self) -> None:
        """Take the labels off their axes."""
        for artist in (self, *(text for text, _ in self.texts)):
            artist.remove()

    def _resize(self) -> None:
        size = min(self.largest, *(self.size_per_unit * points_per_unit(self.panel)))
        for text, scale in self.texts:
            if (wanted := max(size * scale, LEAST_FONT)) != text.get_fontsize():
                text.set_fontsize(wanted)
