"""The regions that a tree makes of two predictors, over the training data."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from rflex.arguments import as_flag, suggestion
from rflex.graphics.colors import color_list
from rflex.graphics.marks import category_axis, escape, legend
from rflex.graphics.pages import one_panel
from rflex.graphics.style import RASTERIZE_ABOVE, Style
from rflex.trees.cart.captions import brief
from rflex.trees.cart.model import Rpart, as_tree
from rflex.trees.cart.report import class_names

# Okabe and Ito's colours, which colour-blind readers can tell apart.
CLASS_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999", "#F0E442")
CLASS_MARKERS = (16, 17, 15, 18, 3, 4, 1)
MOST_NAMED_REGIONS = 40


def _chosen(fit: Rpart, wanted: Sequence[str] | None, used: list[int]) -> list[int]:
    names = fit.predictors.names
    if wanted is None:
        if len(used) > 2:
            raise ValueError(f"the tree splits on {', '.join(names[j] for j in used)}; choose two with vars=")
        if len(names) < 2:
            raise ValueError("a partition plot needs two predictors, and the formula has one")
        return sorted(list(dict.fromkeys([*used, 0, 1]))[:2])
    if isinstance(wanted, str) or len(wanted) != 2 or len(set(wanted)) != 2:
        raise ValueError("vars must name two different predictors")
    for name in wanted:
        if name not in names:
            raise ValueError(f"the tree has no predictor {name!r}{suggestion(str(name), names)}")
    return [names.index(name) for name in wanted]


def _levels(fit: Rpart, j: int) -> tuple[Sequence[str], int]:
    """The names along an axis, if it has any, and the value of the first."""
    return (("FALSE", "TRUE"), 0) if fit.predictors.kinds[j] == "logical" else (fit.predictors.levels[j], 1)


def _edges(fit: Rpart, j: int) -> np.ndarray:
    levels, first = _levels(fit, j)
    if levels:
        return np.arange(len(levels) + 1) + first - 0.5
    values, primaries = fit.predictor_values[j], fit.tree.primaries()
    if np.isnan(values).all():
        raise ValueError(f"{fit.predictors.names[j]!r} has only missing values")
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.04 * (high - low) or 0.5
    return np.unique([low - margin, *primaries["cut"][primaries["predictor"] == j], high + margin])


def _typical(fit: Rpart, j: int) -> tuple[float, str]:
    """The median or the commonest level, and its text."""
    values, (levels, first) = fit.predictor_values[j], _levels(fit, j)
    values = values[~np.isnan(values)]
    if not len(values):
        return np.nan, "NA"
    value = float(np.bincount(values.astype(int)).argmax() if levels else np.median(values))
    return value, levels[int(value) - first] if levels else brief(value, -3)


def plot_partition(
    fit: Rpart,
    vars: Sequence[str] | None = None,
    *,
    points: bool = True,
    labels: bool = True,
    ax: Any = None,
    **cosmetics: Any,
) -> Any:
    """Draw the regions of a tree's leaves on the plane of two predictors, over the data. Returns the axes.

    Parameters
    ----------
    fit : tree from `rpart`
    vars : two names, optional
        For the x and y axes; needed if the tree splits on more than two predictors. The others are then held at their
        median or commonest level, which the plot states.
    points : bool
        Show the training rows, coloured by their response. They are spread out within a factor's levels.
    labels : bool
        Write each leaf's prediction in its region, where it fits.
    ax, **cosmetics
        `col` and `pch` give a colour and a symbol for each class.

    Examples
    --------
    >>> plot_partition(rpart("Kyphosis ~ Age + Start", data("kyphosis"))).get_xlabel()
    'Age'
    """
    fit, style = as_tree(fit, "plot_partition"), Style.of(cosmetics, plot_partition)
    points, labels, names = as_flag(points, "points"), as_flag(labels, "labels"), fit.predictors.names
    used = sorted(set(fit.tree.primaries()["predictor"].tolist()))
    pair = _chosen(fit, vars, used)
    edges = [_edges(fit, j) for j in pair]
    centres = np.meshgrid(*((side[:-1] + side[1:]) / 2 for side in edges))
    typical = [_typical(fit, j) for j in range(len(names))]
    cells = [
        centres[pair.index(j)] if j in pair else np.broadcast_to(value, centres[0].shape)
        for j, (value, _) in enumerate(typical)
    ]
    leaves = fit.ends_of([values.ravel() for values in cells]).reshape(centres[0].shape)

    panel = one_panel(ax, size=(6.8, 4.8))
    spots = fit.predictor_values[pair][:, : None if points else 0]
    for axis, j in enumerate(pair):
        if _levels(fit, j)[0]:
            # A fixed, evenly filling sequence spreads the points without a draw from R's stream.
            spots[axis] += 0.6 * ((np.arange(spots.shape[1]) * (0.7548777, 0.5698403)[axis]) % 1 - 0.5)
    (_paint_classes if fit.method == "class" else _paint_values)(panel, fit, edges, leaves, spots, style)
    _outline(panel, edges, leaves)
    held = ", ".join(f"{names[j]} = {typical[j][1]}" for j in used if j not in pair)
    (x_levels, x_first), (y_levels, y_first) = (_levels(fit, j) for j in pair)
    if x_levels:
        category_axis(panel, x_levels, x_first)
    if y_levels:
        panel.set_yticks(np.arange(len(y_levels)) + y_first, [escape(level) for level in y_levels])
    panel.set(xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]])
    style.finish(
        panel,
        xlab=names[pair[0]],
        ylab=names[pair[1]],
        sub=textwrap.fill(f"(at {held})", 70) if held else None,
        bty="o",
    )
    if labels:
        _name_regions(panel, fit, edges, leaves)
    return panel


def _paint_classes(
    ax: Any, fit: Rpart, edges: list[np.ndarray], leaves: np.ndarray, spots: np.ndarray, style: Style
) -> None:
    from matplotlib.colors import to_rgba_array
    from matplotlib.patches import Patch

    names = (fit.ylevels or [])[: fit.probabilities.shape[1]]
    colors = color_list(CLASS_COLORS if style.col is None else style.col, len(names))
    tints = 1 - 0.2 * (1 - to_rgba_array(colors)[:, :3])
    ax.pcolormesh(*edges, tints[fit.tree.nodes["value"].astype(int)[leaves] - 1], zorder=0)
    symbols, handles = (
        np.resize(np.array(CLASS_MARKERS if style.pch is None else style.pch, dtype=object), len(names)),
        [],
    )
    for k, shade in enumerate(colors):
        look = style.with_defaults(cex=1 if spots.shape[1] < 1000 else 0.4).but(col=shade, pch=symbols[k])
        marks = look.points(ax, *spots[:, fit.response.y[: spots.shape[1]] == k], alpha=0.85)
        handles.append((Patch(facecolor=tints[k]), *marks[:1]))
    legend(ax, handles, names, "upper left", bbox_to_anchor=(1.01, 1), title=escape(fit.terms.variables[0].name))


def _paint_values(
    ax: Any, fit: Rpart, edges: list[np.ndarray], leaves: np.ndarray, spots: np.ndarray, style: Style
) -> None:
    response, values = fit.response, fit.tree.nodes["value"][leaves]
    observed = response.y if response.exposure is None else response.y / response.exposure
    low, high = np.quantile(observed, (0.02, 0.98))
    scale = {"cmap": "YlGnBu", "vmin": min(low, np.nanmin(values)), "vmax": max(high, np.nanmax(values))}
    mesh = ax.pcolormesh(*edges, values, zorder=0, **scale)
    n = spots.shape[1]
    size = (22 if n < 1000 else 4) * np.square(style.cex or 1)
    ax.scatter(
        *spots,
        size,
        observed[:n],
        edgecolors="0.2",
        linewidths=0.4 * (n < 1000),
        rasterized=n > RASTERIZE_ABOVE,
        **scale,
    )
    name = fit.terms.variables[0].name if response.exposure is None else "rate"
    ax.figure.colorbar(mesh, ax=ax, label=escape(name), extend="both" if n else "neither")


def _outline(ax: Any, edges: list[np.ndarray], leaves: np.ndarray) -> None:
    (x, y), look = edges, {"color": "0.15", "linewidth": 1.0, "zorder": 2.5}
    rows, columns = np.nonzero(leaves[:, 1:] != leaves[:, :-1])
    ax.vlines(x[columns + 1], y[rows], y[rows + 1], **look)
    rows, columns = np.nonzero(leaves[1:] != leaves[:-1])
    ax.hlines(y[rows + 1], x[columns], x[columns + 1], **look)


def _name_regions(ax: Any, fit: Rpart, edges: list[np.ndarray], leaves: np.ndarray) -> None:
    from rflex.trees.cart.lettering import Label, axes_points, usual_font_size

    (x, y), size, shown = edges, 0.9 * usual_font_size(), np.unique(leaves)
    texts = class_names(fit) if fit.method == "class" else [brief(value, -3) for value in fit.tree.nodes["value"]]
    points_per_unit = axes_points(ax) / np.abs(ax.viewLim.size)
    for leaf in shown if len(shown) <= MOST_NAMED_REGIONS else ():
        # A leaf's levels need not be neighbours; its first block of cells takes the label.
        rows, columns = (np.flatnonzero((leaves == leaf).any(axis=axis)) for axis in (1, 0))
        bottom, top = y[rows[0]], y[rows[0] + np.count_nonzero(rows - rows[0] == np.arange(len(rows)))]
        left, right = x[columns[0]], x[columns[0] + np.count_nonzero(columns - columns[0] == np.arange(len(columns)))]
        label = Label(texts[leaf], font=2, pad=0.2, shape="round", box={"alpha": 0.75})
        if (np.array([label.width, label.height]) * size < points_per_unit * (right - left, top - bottom)).all():
            label.draw(ax, (left + right) / 2, (bottom + top) / 2).set_fontsize(size)
