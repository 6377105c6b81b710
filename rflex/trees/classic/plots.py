"""The drawings of a tree: its branches, its sequence of subtrees, its regions, and a variable under its leaves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, invisible, match_choice
from rflex.base.intervals import cut_breaks, cut_codes, cut_labels
from rflex.columns.column import Column, ColumnType
from rflex.columns.vectors import read_vector
from rflex.design.alignment import on_fitted_rows
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import format_numbers, number_text
from rflex.formatting.rounding import signif
from rflex.graphics.colors import color
from rflex.graphics.marks import escape
from rflex.graphics.pages import Panels, current_panel, one_panel
from rflex.graphics.style import Style
from rflex.hints import RowArgument
from rflex.language.expression import symbol
from rflex.numerics.sums import quantiles
from rflex.state import present
from rflex.trees.classic.state import TreeModel, TreeState, as_tree
from rflex.trees.layout import across, hang

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import FigureBase

BOX_MARGIN = 0.025
MOST_COMPLEXITIES = 12  # along the top of a sequence

_screens: WeakKeyDictionary[FigureBase, bool] = WeakKeyDictionary()


def _screen(number: int) -> Axes | None:
    """The upper (0) or the lower (1) axes of the current figure, if `tree_screens` made it and they are still empty."""
    import matplotlib.pyplot as plt

    if not (plt.get_fignums() and plt.gcf() in _screens):
        return None
    panel = plt.gcf().axes[number]
    return None if panel.has_data() else panel


def plot_branches(fit: TreeState, is_uniform: bool, style: Style, ax: Panels) -> Axes:
    from rflex.trees.dendrogram import draw_branches

    fit.require_branches("plot")
    shape, deviances = fit.nodes.shape, fit.nodes.table["deviance"]
    if not (is_uniform or np.isfinite(deviances).all()):
        raise ValueError("some nodes have no deviance to draw their branches by; use type='uniform'")
    y = -1.0 * shape.depths if is_uniform else hang(shape, deviances[0], shape.falls(deviances))
    return draw_branches(shape, across(shape), y, style, _screen(0) if ax is None else ax)


def node_texts(fit: TreeState, label: str, positions: np.ndarray, digits: int) -> dict[int, str]:
    """The `label` of some nodes, with numbers in one format."""
    names = fit.class_names
    label = match_choice(label, ("yval", "n", "dev", *["yprob"] * bool(names), *names), "label")
    if label == "yval" and names:
        return {position: names[k] for position, k in zip(positions.tolist(), fit.nodes.classes[positions].tolist())}
    cells = format_numbers(signif(_node_numbers(fit, label)[positions], digits), trim=True)
    if label == "yprob":
        cells[: len(names)] = map("{}: {}".format, names, cells[: len(names)])
    return dict(zip(positions.tolist(), map("\n".join, np.reshape(cells, (len(positions), -1)))))


def _node_numbers(fit: TreeState, label: str) -> np.ndarray:
    """As in R, a class named "n" or "dev" comes before the column of that name."""
    if label in fit.class_names:
        return fit.nodes.chances[:, fit.class_names.index(label)]
    if label == "yprob":
        return fit.nodes.chances
    return fit.nodes.table[{"yval": "value", "n": "weight", "dev": "deviance"}[label]]


def plot_sequence(
    sizes: np.ndarray, scores: np.ndarray, k: np.ndarray, is_reversed: bool, style: Style, ax: Panels
) -> Axes:
    from matplotlib.ticker import MaxNLocator

    panel = one_panel(ax)
    style.but(type="S" if style.type in (None, "l") else style.type).draw(panel, sizes, scores)
    style.finish(panel, bty="o")
    if panel.get_xticks().size and "x" not in (style.log or ""):
        panel.xaxis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10], integer=True))
    shown, room = [0], np.ptp(sizes) / MOST_COMPLEXITIES
    for i in range(1, len(sizes)):
        shown += [i] * bool(abs(sizes[i] - sizes[shown[-1]]) > room)
    top = panel.secondary_xaxis("top")
    top.set_ticks(sizes[shown], [number_text(value, 7) for value in signif(k[shown], 2).tolist()], size="small")
    if is_reversed:
        panel.invert_xaxis()
    return panel


@invisible
def partition_tree(
    tree: TreeModel,
    label: str = "yval",
    add: bool = False,
    ordvars: Sequence[str] | None = None,
    *,
    ax: Panels = None,
    **cosmetics: object,
) -> Axes | NamedList:
    """Draw the step function of a tree that splits on one numeric predictor, or the regions of one that splits on two.

    Parameters
    ----------
    tree : tree from `tree`
    label : str
        What to show of each leaf: "yval", "n", "dev", or a class for its probability. The step function of a
        classification tree is by default the probability of the first class.
    add : bool
        Draw over the current plot, such as one of the data.
    ordvars : two names, optional
        For the x and y axes. By default the predictor that splits first is on the x axis.
    ax, **cosmetics

    Returns
    -------
    Axes or NamedList
        For one predictor, the `x` and `y` of the steps, and the axes as `ax`.

    Examples
    --------
    >>> partition_tree(tree("Species ~ Petal.Length + Petal.Width", data("iris"))).get_xlabel()
    'Petal.Length'
    """
    fit, style, add = as_tree(tree, "partition_tree"), Style.of(cosmetics, partition_tree), as_flag(add, "add")
    fit.require_branches("draw the regions of")
    used, names = fit.nodes.used, fit.predictors.names
    listed = ", ".join(names[j] for j in used)
    if len(used) > 2 or any(fit.predictors.levels[j] for j in used):
        raise ValueError(f"partition_tree needs splits on one or two numeric predictors, and these are on {listed}")
    if ordvars is not None:
        if sorted(wanted := np.ravel(ordvars).tolist()) != sorted(names[j] for j in used):
            raise ValueError(f"ordvars must put in order the predictors that split: {listed}")
        used = list(map(names.index, wanted))
    return (_draw_steps if len(used) == 1 else _draw_regions)(fit, used, label, add, style, ax)


def _edges(fit: TreeState, j: int, margin: float) -> np.ndarray:
    values, table = present(fit.predictor_values)[j, present(fit.per_row).weights > 0], fit.nodes.table
    low, high = np.nanmin(values), np.nanmax(values)
    return np.sort([low - margin * (high - low), *table["cut"][table["predictor"] == j], high + margin * (high - low)])


def _draw_steps(fit: TreeState, used: list[int], label: str, add: bool, style: Style, ax: Panels) -> NamedList:
    label = match_choice(label, ("yval", "n", "dev", *fit.class_names), "label")
    label = fit.class_names[0] if label == "yval" and fit.class_names else label
    x, heights = _edges(fit, used[0], 0), _node_numbers(fit, label)[~fit.nodes.is_inner]
    y, panel = np.append(heights, heights[-1]), current_panel(ax) if add else one_panel(ax)
    style.lines(panel, x, y, drawstyle="steps-post")
    if not add:
        ylab = fit.spec.terms.variables[0].name if label == "yval" else label
        style.finish(panel, xlab=fit.predictors.names[used[0]], ylab=ylab, bty="o")
    return NamedList(x=x, y=y, ax=panel)


def _draw_regions(fit: TreeState, used: list[int], label: str, add: bool, style: Style, ax: Panels) -> Axes:
    from rflex.trees.regions import Regions

    def leaves_at(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        return fit.nodes.ends_of([x if j == used[0] else y for j in range(max(used) + 1)], len(x))

    texts = node_texts(fit, label, np.flatnonzero(~fit.nodes.is_inner), 3)
    x, y = (np.unique(_edges(fit, j, BOX_MARGIN)) for j in used)
    regions, panel = Regions.of(x, y, leaves_at), current_panel(ax) if add else one_panel(ax)
    regions.outline(panel, **style.line_options())
    if not add:
        panel.set(xlim=x[[0, -1]], ylim=y[[0, -1]])
        style.finish(panel, xlab=fit.predictors.names[used[0]], ylab=fit.predictors.names[used[1]], bty="o")
    size, ink = 9 * float(np.max(style.cex or 1)), style.line_options()["color"]
    regions.name(panel, texts, size=size, least=0, color=ink, clip_on=True)
    return panel


@invisible
def tree_screens() -> np.ndarray:
    """Start a figure with room for a tree above a strip for `tile_tree`. The next `plot` of a tree draws there.

    Returns
    -------
    ndarray
        The two axes.

    Examples
    --------
    >>> len(tree_screens())
    2
    """
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(2, sharex=True, height_ratios=(3, 1), figsize=(7, 6.5), layout="constrained")
    _screens[figure] = True
    plt.sca(axes[0])
    return axes


@invisible
def tile_tree(tree: TreeModel, var: RowArgument, *, axes: bool = True, ax: Panels = None) -> pd.DataFrame:
    """Draw under each leaf a bar for each level of a variable, in the strip of `tree_screens` or on axes of its own.

    Parameters
    ----------
    tree : tree from `tree`
    var : array or str
        A value for each row of the data or of the fit, or the name of a column. Numbers are cut at their quartiles.
    axes : bool
        Whether to name the levels.
    ax : optional

    Returns
    -------
    DataFrame
        The counts, with a row for each level and a column for each leaf.

    Examples
    --------
    >>> tile_tree(tree("Species ~ .", data("iris")), "Species").loc["setosa"].tolist()
    [50, 0, 0, 0, 0, 0]
    """
    from rflex.trees.dendrogram import hide_axes

    fit, names_levels = as_tree(tree, "tile_tree"), as_flag(axes, "axes")
    factor, ends, leaves = _tiled_factor(fit, var), present(fit.per_row).ends, np.flatnonzero(~fit.nodes.is_inner)
    counts, known = np.zeros((len(factor.levels), len(fit.nodes)), dtype=np.int64), ~factor.missing()
    np.add.at(counts, (factor.values[known], ends[known]), 1)
    counts = counts[:, leaves]
    panel = one_panel(_screen(1) if ax is None else ax, size=(6.0, 2.0))
    levels, places = np.indices(counts.shape).reshape(2, -1)
    lengths = 0.5 * counts.ravel() / max(1, counts.max(initial=0))
    panel.barh(
        levels, -lengths, left=places + 1, color=color("gray70"), edgecolor="black", linewidth=0.6, clip_on=False
    )
    panel.vlines(np.arange(len(leaves)) + 1, -0.5, len(factor.levels) - 0.5, color="black", linewidth=0.8)
    hide_axes(panel)
    if names_levels:
        panel.set_yticks(range(len(factor.levels)), map(escape, factor.levels))
    return pd.DataFrame(counts, list(factor.levels), fit.nodes.table["number"][leaves].astype(str))


def _tiled_factor(fit: TreeState, var: RowArgument) -> Column:
    if not isinstance(var, str) and len(column := read_vector(var, "var")) == fit.rows.n_kept:
        fit.rows.align(var, "var")
    elif fit.has_new_rows:
        raise ValueError(f"this tree holds the rows of newdata, so var must give their {fit.rows.n_kept} values")
    else:
        column = on_fitted_rows(fit.call, fit.spec, fit.rows, symbol(var) if isinstance(var, str) else var, "var")
    if column.type.kind != "numeric":
        return column.as_factor()
    breaks = cut_breaks(column.values, np.unique(quantiles(column.values) - [1, 0, 0, 0, 0]))
    return Column(cut_codes(column.values, breaks), ColumnType("factor", tuple(cut_labels(breaks))))
