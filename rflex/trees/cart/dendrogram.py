"""R's plain drawing of a tree: `plot` for the branches, then `text` for the labels."""

from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, public
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import format_c
from rflex.graphics.colors import color, color_list
from rflex.graphics.pages import current_panel, one_panel
from rflex.graphics.style import Style
from rflex.trees.cart.branches import conditions, level_length
from rflex.trees.cart.model import Rpart, as_tree
from rflex.trees.cart.report import class_names
from rflex.trees.cart.tree import Tree

LEGIBLE_FONT = 8.0
GAP = 0.3  # between labels, in font sizes
NEIGHBOURS = 64  # labels further apart than this, from left to right, are not compared


class Drawing(NamedTuple):
    """What `text` needs to know of the branches on some axes."""

    numbers: list[int]
    x: np.ndarray
    y: np.ndarray
    branch: float
    margin: float
    owns_figure: bool
    keeps_limits: bool


_drawings: "WeakKeyDictionary[Any, Drawing]" = WeakKeyDictionary()


def spread(
    tree: Tree, outlines: list[dict[int, tuple[float, float]]], least: np.ndarray | None = None, shoulder: float = 0
) -> np.ndarray:
    """Each node's x, with the root at 0 and every parent midway between its children.

    `outlines` has each node's own extent on each row that it occupies. Sibling subtrees are pushed together until
    their outlines touch, or until they are the parent's `least` apart. An inner node's own extent then grows by the
    share `shoulder` of the distance between its children.
    """
    rights, x = tree.nodes["right"].tolist(), np.zeros(len(outlines))
    outlines = [dict(outline) for outline in outlines]
    for position in np.flatnonzero(tree.is_inner)[::-1].tolist():
        left, right = outlines[position + 1], outlines[rights[position]]
        apart = max((left[row][1] - right[row][0] for row in left.keys() & right.keys()), default=0)
        half = max(apart, 0 if least is None else least[position]) / 2
        x[position + 1], x[rights[position]] = -half, half
        outlines[position] = {
            row: (low - shoulder * half, high + shoulder * half) for row, (low, high) in outlines[position].items()
        }
        for outline, shift in ((left, -half), (right, half)):
            for row, (low, high) in outline.items():
                known = outlines[position].get(row, (np.inf, -np.inf))
                outlines[position][row] = min(known[0], low + shift), max(known[1], high + shift)
    for position, parent in enumerate(tree.nodes["parent"].tolist()[1:], 1):
        x[position] += x[parent]
    return x


def falls(tree: Tree) -> np.ndarray:
    """For each node, how much its parent's split lowered the risk."""
    risk, parents = tree.nodes["risk"], tree.nodes["parent"][1:]
    return np.append(0, risk[parents] - risk[parents + 1] - risk[tree.nodes["right"][parents]])


def _heights(tree: Tree, uniform: bool, minbranch: float) -> np.ndarray:
    depths, parents = tree.nodes["depth"], tree.nodes["parent"]
    if uniform:
        return (1 + depths.max() - depths) / max(depths.max(), 4)

    def hang(drops: np.ndarray) -> np.ndarray:
        y = np.full(len(drops), tree.nodes["risk"][0])
        for position in range(1, len(y)):
            y[position] = y[parents[position]] - drops[position]
        return y

    drops = falls(tree)
    has_inner_child = tree.is_inner[parents + 1] | tree.is_inner[tree.nodes["right"][parents]]
    y = hang(np.where(has_inner_child, np.maximum(drops, minbranch * np.ptp(hang(drops)) / depths.max()), drops))
    return y / y[0]


def draw_branches(
    fit: Rpart,
    uniform: Any,
    branch: Any,
    compress: Any,
    nspace: Any,
    margin: Any,
    minbranch: Any,
    style: Style,
    ax: Any,
) -> NamedList:
    tree, branch = fit.tree, as_number(branch, "branch", minimum=0, maximum=1)
    margin, room = as_number(margin, "margin", above=-0.5), branch if nspace is None else as_number(nspace, "nspace")
    if len(tree.nodes) == 1:
        raise ValueError("this fit is just a root, with no branches to draw; lower cp or minsplit, or use rpart_plot")
    depths, is_inner = tree.nodes["depth"].tolist(), tree.is_inner.tolist()
    if as_flag(compress, "compress") and room >= 0:
        outlines = [{depth: (-0.5, 0.5)} for depth in depths]
    else:
        outlines = [{} if inner else {0: (-0.5, 0.5)} for inner in is_inner]
    x = spread(tree, outlines, shoulder=room)
    x += 1 - x.min()
    y = _heights(tree, as_flag(uniform, "uniform"), as_number(minbranch, "minbranch", minimum=0))

    parents = tree.nodes["parent"][1:]
    # The shortest branch to an inner node should have room for that node's label.
    shortest = ((y[parents] - y[1:])[tree.is_inner[1:]] / (np.ptp(y) or 1)).min(initial=1)
    height = min(max(4.5, 0.8 + 0.28 / max(shortest, 0.01)), 10.0)
    panel = one_panel(ax, size=(min(max(6.0, 0.4 * x.max()), 16.0), height))
    gaps = np.full(len(parents), np.nan)
    across = np.column_stack([x[parents], x[parents] + branch * (x[1:] - x[parents]), x[1:], gaps])
    style.lines(panel, across.ravel(), np.column_stack([y[parents], y[parents], y[1:], gaps]).ravel(), clip_on=False)
    panel.margins(margin + 0.04)
    style.finish(panel)
    hide_axes(panel)
    keeps_limits = style.xlim is not None or style.ylim is not None
    _drawings[panel] = Drawing(tree.nodes["number"].tolist(), x, y, branch, margin, ax is None, keeps_limits)
    return NamedList(x=x.copy(), y=y.copy(), ax=panel)


def hide_axes(ax: Any) -> None:
    """Unlike `axis("off")`, this keeps a subtitle."""
    ax.set(xticks=[], yticks=[], frame_on=False)


def _node_texts(fit: Rpart, digits: int, with_counts: bool) -> list[str]:
    def brief(number: float) -> str:
        return format_c(number, digits, width=0)

    sizes, tallies = fit.tree.nodes["size"].tolist(), fit.tree.tallies.tolist()
    if fit.method == "class":
        values, counts = class_names(fit), ["/".join(map(brief, row[:-1])) for row in tallies]
    else:
        values = [brief(value) for value in fit.tree.nodes["value"].tolist()]
        counts = [f"{brief(row[0])}/{size}" if row else f"n={size}" for row, size in zip(tallies, sizes)]
    return [f"{value}\n{count}" for value, count in zip(values, counts)] if with_counts else values


@public
def text(
    x: Rpart,
    splits: bool = True,
    all: bool = False,
    pretty: Any = None,
    digits: int = 4,
    use_n: bool = False,
    fancy: bool = False,
    bg: Any = None,
    minlength: int | None = None,
    *,
    cex: float | None = None,
    col: Any = "black",
    font: int = 1,
    xpd: Any = None,
    ax: Any = None,
) -> Any:
    """Label the tree that `plot` drew, in the largest type at which no labels collide. Returns the axes.

    Parameters
    ----------
    x : tree from `rpart`
    splits : bool
        Write above each split the condition for going left.
    all : bool
        Give the value of inner nodes too.
    pretty, minlength : optional
        How to show factor levels, as for `labels`.
    digits : int
    use_n : bool
        Add each node's size, class weights, or events and size.
    fancy : bool
        Draw ellipses and rectangles, filled with `bg`, and put the conditions on the branches.
    cex : float, optional
        Limits the size of the type.
    col, font : optional
    xpd : optional
        Labels are never clipped, whatever its value.
    ax : optional
        By default the current axes.

    Examples
    --------
    >>> fit = rpart("Kyphosis ~ .", data("kyphosis"))
    >>> nodes = plot(fit, uniform=True)
    >>> text(fit, use_n=True).texts[0].get_text()
    'Start>=8.5'
    """
    from rflex.trees.cart.lettering import FontKeeper, Label, usual_font_size

    fit, panel, fancy = as_tree(x, "text"), current_panel(ax), as_flag(fancy, "fancy")
    drawing, nodes = _drawings.get(panel), fit.tree.nodes
    if drawing is None or drawing.numbers != nodes["number"].tolist():
        raise ValueError("text() labels the tree that plot() drew on these axes; call plot() on this tree first")
    largest = usual_font_size() * (1 if cex is None else as_number(cex, "cex", above=0))
    font, colors = as_count(font, "font", minimum=1, maximum=4), color_list(col, len(nodes))
    spots = np.column_stack([drawing.x, drawing.y])
    placed: list[tuple[Any, np.ndarray, float]] = []
    for position, (name, left, right) in conditions(fit, 4, level_length(minlength, pretty)).items():
        for child, condition in ((position + 1, left), (nodes["right"][position], right))[
            : as_flag(splits, "splits") * (1 + fancy)
        ]:
            label = Label(name + condition, font=font, color=colors[position])
            shoulder = spots[position] + [drawing.branch * (spots[child, 0] - spots[position, 0]), 0]
            along = 0.5 if child > position + 1 or drawing.branch > 0.5 else 0.62
            spot = shoulder + along * (spots[child] - shoulder) if fancy else spots[position]
            placed.append((label, spot, 0 if fancy else label.height / 2 + 0.1))
    texts = _node_texts(fit, as_count(digits, "digits", maximum=22), as_flag(use_n, "use_n"))
    frame = {"edgecolor": "black"} | ({} if bg is None else {"facecolor": color(bg, "bg")})
    for position in np.flatnonzero(~fit.tree.is_inner | as_flag(all, "all")).tolist():
        look: dict[str, Any] = {
            "pad": 0.3,
            "shape": "ellipse" if fit.tree.is_inner[position] else "square",
            "box": frame,
        }
        label = Label(texts[position], font=font, color=colors[position], **look if fancy else {})
        is_centred = fancy and fit.tree.is_inner[position]
        placed.append((label, spots[position], 0 if is_centred else -label.height / 2 - 0.1))
    size = _make_room(panel, drawing, placed, largest)
    FontKeeper(panel, [(label.draw(panel, *spot, rise), 1) for label, spot, rise in placed], size, largest)
    return panel


def _make_room(ax: Any, drawing: Drawing, placed: list[tuple[Any, np.ndarray, float]], largest: float) -> float:
    """Set limits that hold all the labels, enlarge a figure of our own if they would be tiny, and return their size."""
    from rflex.trees.cart.lettering import LARGEST_FIGURE, POINTS_PER_INCH, axes_points

    placed = sorted(placed, key=lambda entry: entry[1][0])
    spots = np.array([spot for _, spot, _ in placed])
    halves = np.array([(label.width + GAP, label.height) for label, _, _ in placed]) / 2
    centres = np.array([(0, rise) for _, _, rise in placed])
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

    points, limit = axes_points(ax), np.array(LARGEST_FIGURE) * POINTS_PER_INCH / 2
    wanted = points
    while drawing.owns_figure and fitted(wanted)[0] < min(largest, LEGIBLE_FONT):
        options = [np.minimum(wanted * step, limit) for step in ((1.2, 1), (1, 1.2), (1.1, 1.1))]
        if not (options := [option for option in options if (option > wanted).any()]):
            break
        wanted = max(options[::-1], key=lambda option: fitted(option)[0])
    if wanted is not points:
        ax.figure.set_size_inches(ax.figure.get_size_inches() * wanted / points)
    size, before, span = fitted(wanted)
    if not drawing.keeps_limits:
        start = corner - before * extent / span
        ax.set(**dict(zip(("xlim", "ylim"), zip(start, start + wanted * extent / span))))
    return size
