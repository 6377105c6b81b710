"""R's plain drawing of a tree: the branches first, and then labels that do not collide."""

from collections.abc import Mapping
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rflex.arguments import as_count, as_number
from rflex.graphics.colors import color, color_list
from rflex.graphics.pages import Panels, current_panel, one_panel, reopen_in_notebook
from rflex.graphics.room import POINTS_PER_INCH, axes_points
from rflex.graphics.style import Style
from rflex.trees.lettering import FontKeeper, Label, compact, usual_font_size
from rflex.trees.shape import Shape

LEGIBLE_FONT = 8.0
LARGEST_AXES = (20.0, 15.0)  # inches
LONGEST_LINE = 32  # characters
GAP = 0.3  # between labels, in font sizes
NEIGHBOURS = 64  # labels further apart than this, from left to right, are not compared


class Drawing(NamedTuple):
    """What the labels need to know of the branches on some axes."""

    numbers: list[int]
    x: np.ndarray
    y: np.ndarray
    branch: float
    margin: float
    owns_figure: bool
    keeps_limits: bool


class Placed(NamedTuple):
    label: Label
    spot: np.ndarray
    rise: float


_drawings: WeakKeyDictionary[Axes, Drawing] = WeakKeyDictionary()
_latest: list[Axes] = []  # kept alive for text() in a notebook's next cell


def draw_branches(
    shape: Shape, x: np.ndarray, y: np.ndarray, style: Style, ax: Panels, branch: float = 1, margin: float = 0
) -> Axes:
    """Join the nodes at `x` and `y`. `branch` runs from 0, for branches like a V, to 1, for square shoulders."""
    parents = shape.parents[1:]
    # The shortest branch to an inner node should have room for that node's label.
    shortest = ((y[parents] - y[1:])[shape.is_inner[1:]] / (np.ptp(y) or 1)).min(initial=1)
    height = min(max(4.5, 0.8 + 0.28 / max(shortest, 0.01)), 10.0)
    panel = one_panel(ax, size=(min(max(6.0, 0.4 * x.max()), 16.0), height))
    gaps = np.full(len(parents), np.nan)
    across = np.column_stack([x[parents], x[parents] + branch * (x[1:] - x[parents]), x[1:], gaps])
    style.lines(panel, across.ravel(), np.column_stack([y[parents], y[parents], y[1:], gaps]).ravel(), clip_on=False)
    panel.margins(margin + 0.04)
    style.finish(panel)
    hide_axes(panel)
    keeps_limits = style.xlim is not None or style.ylim is not None
    _drawings[panel] = Drawing(shape.numbers.tolist(), x, y, branch, margin, ax is None, keeps_limits)
    _latest[:] = [panel]
    return panel


def hide_axes(ax: Axes) -> None:
    """Unlike `axis("off")`, this keeps a subtitle."""
    ax.set(xticks=[], yticks=[], frame_on=False)


def label_branches(
    shape: Shape,
    splits: Mapping[int, tuple[str, str]],
    values: Mapping[int, str],
    ax: Panels,
    *,
    cex: float | None = None,
    col: object = "black",
    font: int = 1,
    adj: float = 0.5,
    fancy: bool = False,
    bg: object = None,
) -> Axes:
    """Label what `draw_branches` drew: by position, the left of the `splits` above a node, and its value below.

    With `fancy`, both conditions go on their branches, and the values in frames that are filled with `bg`.
    """
    if ax is None and _latest and reopen_in_notebook(_latest[0]):
        for keeper in _latest[0].findobj(FontKeeper):
            keeper.clear()
    panel = current_panel(ax)
    drawing, is_inner = _drawings.get(panel), shape.is_inner
    if drawing is None or drawing.numbers != shape.numbers.tolist():
        raise ValueError("text() labels the tree that plot() drew on these axes; call plot() on this tree first")
    largest = usual_font_size() * (1 if cex is None else as_number(cex, "cex", above=0))
    font, colors = as_count(font, "font", minimum=1, maximum=4), color_list(col, len(is_inner))
    lead = 0.5 - as_number(adj, "adj", minimum=0, maximum=1)  # the share of its width by which a label moves right
    spots, placed = np.column_stack([drawing.x, drawing.y]), []
    for position, conditions in splits.items():
        for child, condition in zip((position + 1, shape.rights[position]), conditions[: 1 + fancy]):
            label = Label(compact(condition, LONGEST_LINE), font=font, color=colors[position])
            shoulder = spots[position] + [drawing.branch * (spots[child, 0] - spots[position, 0]), 0]
            along = 0.5 if child > position + 1 or drawing.branch > 0.5 else 0.62
            spot = shoulder + along * (spots[child] - shoulder) if fancy else spots[position]
            placed.append(Placed(label, spot, 0 if fancy else label.height / 2 + 0.1))
    frame = {"edgecolor": "black"} | ({} if bg is None else {"facecolor": color(bg, "bg")})
    for position, text in values.items():
        if fancy:
            label = Label(text, 1.0, font, colors[position], 0.3, "ellipse" if is_inner[position] else "square", frame)
        else:
            label = Label(text, 1.0, font, colors[position])
        placed.append(Placed(label, spots[position], 0 if fancy and is_inner[position] else -label.height / 2 - 0.1))
    size = _make_room(panel, drawing, placed, largest, lead)
    texts = [label.draw(panel, spot[0], spot[1], rise, lead * label.width) for label, spot, rise in placed]
    FontKeeper(panel, [(text, 1) for text in texts], size, largest)
    return panel


def _make_room(ax: Axes, drawing: Drawing, placed: list[Placed], largest: float, lead: float) -> float:
    """Set limits that hold all the labels, enlarge a figure of our own if they would be tiny, and return their size."""
    placed = sorted(placed, key=lambda entry: entry.spot[0])
    spots = np.array([spot for _, spot, _ in placed])
    halves = np.array([(label.width + GAP, label.height) for label, _, _ in placed]) / 2
    centres = np.array([(lead * label.width, rise) for label, _, rise in placed])
    low, high = centres - halves, centres + halves
    corner, extent = np.array([drawing.x.min(), drawing.y.min()]), np.array([np.ptp(drawing.x), np.ptp(drawing.y) or 1])
    shares = (spots - corner) / extent
    first = np.repeat(np.arange(len(spots)), NEIGHBOURS)
    second = first + np.tile(np.arange(1, NEIGHBOURS + 1), len(spots))
    first, second = first[second < len(spots)], second[second < len(spots)]

    def fitted(points: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """The font size, and the points left before the tree and taken by it, on axes of this size."""
        size, before, span = largest, np.zeros(2), points
        for _ in range(200):
            before = np.maximum(0, (-size * low - shares * points / 2).max(axis=0)) + drawing.margin * points / 2
            after = np.maximum(0, (size * high - (1 - shares) * points / 2).max(axis=0)) + drawing.margin * points / 2
            span = points - before - after
            starts, stops = shares * span + size * low, shares * span + size * high
            collide = (starts[first] < stops[second] - 1e-9) & (starts[second] < stops[first] - 1e-9)
            if size < 1 or ((span >= points / 2.5).all() and not collide.all(axis=1).any()):
                break
            size *= 0.96
        return size, before, np.maximum(span, 1)

    points, limit = axes_points(ax), np.array(LARGEST_AXES) * POINTS_PER_INCH
    wanted = points
    while drawing.owns_figure and fitted(wanted)[0] < min(largest, LEGIBLE_FONT):
        options = [np.minimum(wanted * step, limit) for step in ((1.2, 1), (1, 1.2), (1.1, 1.1))]
        if not (options := [option for option in options if (option > wanted).any()]):
            break
        wanted = max(options[::-1], key=lambda option: fitted(option)[0])
    if wanted is not points and isinstance(figure := ax.figure, Figure):
        figure.set_size_inches(*(figure.get_size_inches() * wanted / points))
    size, before, span = fitted(wanted)
    if not drawing.keeps_limits:
        start = corner - before * extent / span
        ax.set(**dict(zip(("xlim", "ylim"), zip(start, start + wanted * extent / span))))
    return size
