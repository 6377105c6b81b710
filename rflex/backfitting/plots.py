"""The term plots of a `backfit` model, and the plot of its sweeps."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_flag, as_number, warn
from rflex.backfitting.main_effects import horizontal_axes, is_bare, y_label
from rflex.backfitting.report import sweeps_table
from rflex.backfitting.state import BackfitState
from rflex.columns.column import Column
from rflex.graphics import (
    Style,
    category_axis,
    distinct_colors,
    draw_rug,
    drawn,
    level_legend,
    one_panel,
    panels,
    surfaces,
)
from rflex.hints import Picks, Vector
from rflex.linear.prediction import predict_terms
from rflex.linear.state import RegressionState

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from mpl_toolkits.mplot3d import Axes3D

    from rflex.graphics.pages import Drawn, Panels

MOST_SURFACE_POINTS = 5000


def draw_effects(
    x: RegressionState,
    residuals: bool | Vector | None,
    rugplot: bool,
    se: bool,
    scale: float,
    terms: Picks,
    ask: bool,
    style: Style,
    ax: Panels,
) -> Drawn:
    from rflex.base.random import borrowed_stream

    scale = as_number(scale, "scale", minimum=0)
    se, rugplot, n = as_flag(se, "se"), as_flag(rugplot, "rugplot"), x.frame.n_rows
    if as_flag(ask, "ask"):
        raise NotImplementedError("plot() draws all its panels at once, so it has no ask=True; choose some with terms=")
    added = None if residuals is None else np.asarray(residuals)
    if added is not None and not added.ndim:
        added = x.residuals("deviance") if as_flag(residuals, "residuals") else None
    if added is not None and added.shape != (n,):
        raise ValueError(f"residuals must be True, or one value for each of the fit's {n} rows")
    horizontal = horizontal_axes(x, terms)
    for label in [label for label, columns in horizontal.items() if len(columns) > 2]:
        warn(f"{label} has more than two variables, and is not plotted")
        del horizontal[label]
    if not horizontal:
        raise ValueError("the model has no main effects to plot")
    found = predict_terms(x, x.frame, se, list(horizontal))
    margins = 2 * found.errors(x.dispersion) if se else None
    axes = panels(len(horizontal), ax, three_d=[len(columns) == 2 for columns in horizontal.values()])
    for j, (panel, (label, columns)) in enumerate(zip(axes, horizontal.items())):
        values, margin = found.values[:, j], None if margins is None else margins[:, j]
        if len(columns) == 2:
            _draw_surface(panel, style, columns, values, label)
            continue
        is_factor = columns[0].type.kind != "numeric"
        is_pinched = se and is_bare(x, label) and not is_factor
        # R jitters its rugs, so a plot moves its random stream on by as many draws as these.
        with borrowed_stream() as stream:
            jitter = stream.uniforms((n + is_pinched) * (is_factor or rugplot))
        if is_factor:
            along = _draw_levels(panel, style, columns[0], values, margin, jitter)
        else:
            along = columns[0].values
            _draw_curve(panel, style, along, values, margin, is_pinched)
        if added is not None:
            style.with_defaults(col="gray40" if n < 1000 else "gray75", cex=0.7).points(
                panel, along, values + added.astype(float), zorder=1
            )
        if rugplot:
            draw_rug(panel, along if is_factor else _jittered(along, jitter[:n]))
        low, high = panel.dataLim.intervaly
        spare = max(scale - (high - low), 0) / 2
        style.finish(panel, xlab=columns[0].name, ylab=y_label(x, label), ylim=[low - spare, high + spare])
    return drawn(axes)


def _jittered(x: np.ndarray, uniforms: np.ndarray) -> np.ndarray:
    gaps = np.diff(np.unique(x[~np.isnan(x)]))
    return x + (2 * uniforms - 1) * (gaps.min() / 5 if len(gaps) else 0)


def _draw_curve(
    ax: Axes, style: Style, x: np.ndarray, y: np.ndarray, margin: np.ndarray | None, is_pinched: bool
) -> None:
    along, rows = np.unique(x, return_index=True)
    style.lines(ax, along, y[rows])
    if margin is None:
        return
    for side in (-1, 1):
        edge_x, edge = along, y[rows] + side * margin[rows]
        if is_pinched and len(along) > 1:
            place = np.searchsorted(along, x.mean())
            edge_x, edge = np.insert(along, place, x.mean()), np.insert(edge, place, y.mean())
        style.but(lty=3).lines(ax, edge_x, edge)


def _draw_levels(
    ax: Axes, style: Style, factor: Column, y: np.ndarray, margin: np.ndarray | None, jitter: np.ndarray
) -> np.ndarray:
    """A bar for each level, as wide as its share of the rows. Returns each row's place along its bar."""
    codes, rows, group, counts = np.unique(factor.codes, return_index=True, return_inverse=True, return_counts=True)
    gap = 0.1 / len(codes)
    halves = counts / len(y) / 2
    centres = np.cumsum(2 * halves + gap) - halves
    look = style.line_options()
    ax.hlines(y[rows], centres - halves, centres + halves, **look)
    if margin is not None:
        ax.vlines(centres, y[rows] - margin[rows], y[rows] + margin[rows], **style.but(lty="--").line_options())
        for side in (-1, 1):
            ax.hlines(y[rows] + side * margin[rows], centres - halves / 2, centres + halves / 2, **look)
    category_axis(ax, [factor.levels[code] for code in codes], places=centres)
    ax.set_xlim(0, centres[-1] + halves[-1] + gap)
    return centres[group] + (2 * jitter - 1) * halves[group]


def _draw_surface(ax: Axes3D, style: Style, columns: list[Column], values: np.ndarray, label: str) -> None:
    points, rows = np.unique(np.column_stack([column.values for column in columns]), axis=0, return_index=True)
    is_known = ~np.isnan(points).any(axis=1)
    points, rows = points[is_known], rows[is_known]
    shown = slice(None, None, -(-len(rows) // MOST_SURFACE_POINTS))
    ax.plot_trisurf(*points[shown].T, values[rows][shown], cmap="viridis", linewidth=0, antialiased=False)
    surfaces.set_view(ax, 30, 30, label)
    style.finish(ax, xlab=columns[0].name, ylab=columns[1].name)


def plot_sweeps(fit: BackfitState, ax: Panels, cosmetics: Mapping[str, object]) -> Axes:
    from matplotlib.ticker import MaxNLocator

    style, sweeps = Style.of(cosmetics, "plot_sweeps", col=distinct_colors(max(len(fit.curves), 1))), sweeps_table(fit)
    if not fit.curves:
        raise ValueError("the model has no smooth terms, so it was fitted without sweeps")
    panel = one_panel(ax)
    lines = [
        style.lines(panel, sweeps.index, sweeps[label].where(sweeps[label] > 0), j, marker="o", markersize=3)
        for j, label in enumerate(fit.curves)
    ]
    for first in sweeps.index[sweeps["sweep"] == 1][1:]:
        panel.axvline(first - 0.5, color="0.75", linestyle=":", linewidth=1)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    level_legend(panel, lines, list(fit.curves))
    style.finish(panel, xlab="Sweep (dotted lines part the scoring steps)", ylab="Relative change", log="y")
    return panel
