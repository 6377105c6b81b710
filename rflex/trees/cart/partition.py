"""The regions that a tree makes of two predictors, over the training data."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_flag, invisible, suggestion
from rflex.graphics.colors import ArtistOptions, color_list, distinct_colors
from rflex.graphics.marks import category_axis, category_rows, escape, legend
from rflex.graphics.pages import Panels, one_panel
from rflex.graphics.room import make_room, wrapped
from rflex.graphics.style import RASTERIZE_ABOVE, Style
from rflex.state import present
from rflex.trees.cart.predict import ends_of
from rflex.trees.cart.rounding import brief
from rflex.trees.cart.state import RpartModel, RpartState, as_tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.trees.regions import Regions

# Okabe and Ito's colours, which colour-blind readers can tell apart.
CLASS_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#999999", "#F0E442")
CLASS_MARKERS = (16, 17, 15, 18, 3, 4, 1)


def _chosen(fit: RpartState, wanted: Sequence[str] | None, used: list[int]) -> list[int]:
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


def _levels(fit: RpartState, j: int) -> tuple[Sequence[str], int]:
    """The names along an axis, if it has any, and the value of the first."""
    return (("FALSE", "TRUE"), 0) if fit.predictors.kinds[j] == "logical" else (fit.predictors.levels[j], 1)


def _edges(fit: RpartState, j: int) -> np.ndarray:
    levels, first = _levels(fit, j)
    if levels:
        return np.arange(len(levels) + 1) + first - 0.5
    values, primaries = present(fit.predictor_values)[j], fit.tree.primaries()
    if np.isnan(values).all():
        raise ValueError(f"{fit.predictors.names[j]!r} has only missing values")
    low, high = np.nanmin(values), np.nanmax(values)
    margin = 0.04 * (high - low) or 0.5
    return np.unique([low - margin, *primaries["cut"][primaries["predictor"] == j], high + margin])


def _typical(fit: RpartState, j: int) -> tuple[float, str]:
    """The median or the commonest level, and its text."""
    values, (levels, first) = present(fit.predictor_values)[j], _levels(fit, j)
    values = values[~np.isnan(values)]
    if not len(values):
        return np.nan, "NA"
    value = float(np.bincount(values.astype(int)).argmax() if levels else np.median(values))
    return value, levels[int(value) - first] if levels else brief(value, -3)


@invisible
def plot_partition(
    fit: RpartModel,
    vars: Sequence[str] | None = None,
    *,
    points: bool = True,
    labels: bool = True,
    ax: Panels = None,
    **cosmetics: object,
) -> Axes:
    """Draw the regions of a tree's leaves on the plane of two predictors, over the data.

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

    Returns
    -------
    Axes

    Examples
    --------
    >>> plot_partition(rpart("Kyphosis ~ Age + Start", data("kyphosis"))).get_xlabel()
    'Age'
    """
    from rflex.trees.regions import Regions

    state, style = as_tree(fit, "plot_partition"), Style.of(cosmetics, plot_partition)
    points, labels, names = as_flag(points, "points"), as_flag(labels, "labels"), state.predictors.names
    used = sorted(set(state.tree.primaries()["predictor"].tolist()))
    pair = _chosen(state, vars, used)
    typical = [_typical(state, j) for j in range(len(names))]

    def leaves_at(*point: np.ndarray) -> np.ndarray:
        given = dict(zip(pair, point))
        return ends_of(
            state, [given.get(j, np.broadcast_to(value, len(point[0]))) for j, (value, _) in enumerate(typical)]
        )

    regions = Regions.of(_edges(state, pair[0]), _edges(state, pair[1]), leaves_at)
    panel = one_panel(ax, size=(6.8, 4.8))
    spots = present(state.predictor_values)[pair][:, : None if points else 0]
    for axis, j in enumerate(pair):
        if _levels(state, j)[0]:
            # A fixed, evenly filling sequence spreads the points without a draw from R's stream.
            spots[axis] += 0.6 * ((np.arange(spots.shape[1]) * (0.7548777, 0.5698403)[axis]) % 1 - 0.5)
    (_paint_classes if state.n_classes else _paint_values)(panel, state, regions, spots, style)
    regions.outline(panel)
    held = ", ".join(f"{names[j]} = {typical[j][1]}" for j in used if j not in pair)
    (x_levels, x_first), (y_levels, y_first) = (_levels(state, j) for j in pair)
    if x_levels:
        category_axis(panel, x_levels, x_first)
    if y_levels:
        category_rows(panel, y_levels, np.arange(len(y_levels)) + y_first)
    panel.set(xlim=regions.x[[0, -1]], ylim=regions.y[[0, -1]])
    style.finish(
        panel,
        xlab=names[pair[0]],
        ylab=names[pair[1]],
        sub=textwrap.fill(f"(at {held})", 70) if held else None,
        bty="o",
    )
    if labels:
        from matplotlib.patheffects import withStroke

        texts = state.node_classes if state.n_classes else [brief(value, -3) for value in state.tree.nodes["value"]]
        halo = [withStroke(linewidth=2, foreground="white")]
        # Beneath the points, where a region is too full to leave a gap.
        regions.name(panel, texts, spots, size=9, least=6.5, weight="bold", zorder=0.9, path_effects=halo)
    return panel


def _paint_classes(ax: Axes, fit: RpartState, regions: Regions, spots: np.ndarray, style: Style) -> None:
    from matplotlib.colors import to_rgba_array
    from matplotlib.patches import Patch

    names = fit.method.levels[: fit.n_classes]
    usual = CLASS_COLORS if len(names) <= len(CLASS_COLORS) else distinct_colors(len(names))
    colors = color_list(usual if style.col is None else style.col, len(names))
    tints = 1 - 0.2 * (1 - to_rgba_array(colors)[:, :3])
    ax.pcolormesh(regions.x, regions.y, tints[fit.tree.classes[regions.leaves]], zorder=0)
    symbols, handles = (
        np.resize(np.array(CLASS_MARKERS if style.pch is None else style.pch, dtype=object), len(names)),
        [],
    )
    for k, shade in enumerate(colors):
        look = style.with_defaults(cex=1 if spots.shape[1] < 1000 else 0.4).but(col=shade, pch=symbols[k])
        marks = look.points(ax, *spots[:, present(fit.per_row).observed.y[: spots.shape[1]] == k], alpha=0.85)
        handles.append((Patch(facecolor=tints[k]), *marks[:1]))
    legend(
        ax,
        handles,
        names,
        "upper left",
        bbox_to_anchor=(1.01, 1),
        title=escape(wrapped(fit.spec.terms.variables[0].name, 18)),
    )
    make_room(ax, width=5 * max(map(len, names)))


def _paint_values(ax: Axes, fit: RpartState, regions: Regions, spots: np.ndarray, style: Style) -> None:
    response, values = present(fit.per_row).observed, fit.tree.nodes["value"][regions.leaves]
    observed = response.y / response.row_exposures()
    low, high = np.quantile(observed, (0.02, 0.98))
    scale: ArtistOptions = {"cmap": "YlGnBu", "vmin": min(low, np.nanmin(values)), "vmax": max(high, np.nanmax(values))}
    mesh = ax.pcolormesh(regions.x, regions.y, values, zorder=0, **scale)
    n = spots.shape[1]
    size = (22 if n < 1000 else 4) * np.square(style.cex or 1)
    ax.scatter(
        spots[0],
        spots[1],
        s=size,
        c=observed[:n],
        edgecolors="0.2",
        linewidths=0.4 * (n < 1000),
        rasterized=n > RASTERIZE_ABOVE,
        **scale,
    )
    name = fit.spec.terms.variables[0].name if response.exposure is None else "rate"
    ax.figure.colorbar(mesh, ax=ax, label=escape(name), extend="both" if n else "neither")
