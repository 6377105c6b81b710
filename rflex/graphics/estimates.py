"""plot() of smooths, derivatives, differences and fitted values with their limits."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import as_count
from rflex.formatting.numbers import number_text
from rflex.graphics import (
    Style,
    band,
    category_axis,
    distinct_colors,
    drawn,
    panels,
    reference_line,
    side_legend,
    surfaces as surface,
)
from rflex.graphics.colors import ArtistOptions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.cm import ScalarMappable

    from rflex.graphics.pages import Drawn, Panels

_ABOVE, _BELOW = "#B2182B", "#2166AC"
_MOST_SLICES = 27
_MOST_BANDS = 6


class _Part(NamedTuple):
    """The rows of one panel. `numeric` and `factors` name the covariates that vary among them."""

    rows: pd.DataFrame
    title: str | None
    numeric: list[str]
    factors: list[str]
    value: str
    label: str

    @property
    def is_compared(self) -> bool:
        """With zero, which means nothing special for a whole prediction."""
        return self.value != "fitted"

    def numbers(self) -> list[np.ndarray]:
        return [self.rows[name].to_numpy(float) for name in (self.value, "lower_ci", "upper_ci")]

    def levels(self) -> list[tuple[str, _Part]]:
        groups = self.rows.groupby(self.factors, observed=True) if self.factors else [((), self.rows)]
        return [(":".join(map(str, key)), self._replace(rows=rows)) for key, rows in groups]


def plot_estimates(table: pd.DataFrame, *, ax: Panels = None, pages: int = 0, **cosmetics: object) -> Drawn:
    style = Style.of(cosmetics, "plot")
    parts = [piece for part in _parts(table) for piece in _slices(part)]
    if not parts:
        raise ValueError("the table has no rows to draw")
    axes = panels(len(parts), ax, pages=min(as_count(pages, "pages"), len(parts)))
    for panel, part in zip(axes, parts):
        _drawer(part)(panel, style.with_defaults(main=part.title), part)
    return drawn(axes)


def _parts(table: pd.DataFrame) -> Iterator[_Part]:
    value, label = table.attrs["value"], table.attrs["title"]
    keys, covariates = ([name for name in table.attrs[kind] if name in table] for kind in ("keys", "covariates"))
    complete = pd.DataFrame(table).dropna(subset=value)
    for key, rows in complete.groupby(keys, sort=False) if keys else [((), complete)] * (len(complete) > 0):
        named = dict(zip(keys, key))
        varying = [name for name in covariates if rows[name].nunique() > 1]
        numeric = [name for name in varying if rows[name].dtype.kind == "f"]
        title = f"parameter {named['parameter']}" if "parameter" in named else str(named.get("smooth", ""))
        if {"level_1", "level_2"} <= named.keys():
            title += f": {named['level_1']} \N{MINUS SIGN} {named['level_2']}"
        along = f" along {named['focal']}" if "focal" in named else ""
        factors = [name for name in varying if name not in numeric]
        yield _Part(rows, title or None, numeric, factors, value, label + along)


def _is_grid(rows: pd.DataFrame, x: str, y: str) -> bool:
    return rows[x].nunique() * rows[y].nunique() == len(rows) and not rows.duplicated([x, y]).any()


def _slices(part: _Part) -> list[_Part]:
    """A surface for each value of the further covariates, if that is what the rows are."""
    others = part.numeric[2:] + part.factors
    if len(part.numeric) < 2 or not others or len(groups := part.rows.groupby(others, observed=True)) > _MOST_SLICES:
        return [part]
    pieces = []
    for key, rows in groups:
        at = [f"{name} = {number_text(x, 3) if isinstance(x, float) else x}" for name, x in zip(others, key)]
        title = ", ".join(filter(None, [part.title, *at]))
        pieces.append(part._replace(rows=rows, title=title, numeric=part.numeric[:2], factors=[]))
    return pieces if all(len(piece.rows) > 3 and _is_grid(piece.rows, *piece.numeric) for piece in pieces) else [part]


def _drawer(part: _Part) -> Callable[[Axes, Style, _Part], None]:
    if len(part.numeric) == 1:
        return _draw_curves
    return _draw_surface if len(part.numeric) == 2 and not part.factors else _draw_intervals


def _signs(part: _Part) -> list[tuple[np.ndarray, str]]:
    """Where the band is above zero and where below, each with its colour."""
    _, lower, upper = part.numbers()
    return [(lower > 0, _ABOVE), (upper < 0, _BELOW)] if part.is_compared else []


def _draw_curves(panel: Axes, style: Style, part: _Part) -> None:
    (name,) = part.numeric
    levels = part._replace(rows=part.rows.sort_values(name, kind="stable")).levels()
    is_alone = len(levels) == 1
    style, lines = style.with_defaults(col="black" if is_alone else distinct_colors(len(levels))), []
    for i, (_, curve) in enumerate(levels):
        x, (values, lower, upper) = curve.rows[name].to_numpy(), curve.numbers()
        line = style.with_defaults(lwd=1 if len(levels) <= _MOST_BANDS else 0.6).lines(panel, x, values, i)
        lines.append(line)
        if len(levels) <= _MOST_BANDS:
            band(panel, x, lower, upper, line.get_color()).set_alpha(0.13)
        for excludes, ink in _signs(curve):
            is_lone = excludes & ~np.r_[False, excludes[:-1]] & ~np.r_[excludes[1:], False]
            look: ArtistOptions = {"color": ink if is_alone else line.get_color(), "linewidth": 2.6}
            panel.plot(x, np.where(excludes, values, np.nan), marker=".", markevery=is_lone, label="_marked", **look)
    if not is_alone:
        side_legend(panel, lines, [label for label, _ in levels], ":".join(part.factors))
    if part.is_compared:
        reference_line(panel, h=0, col="gray30")
    style.finish(panel, xlab=name, ylab=part.label)


def _draw_intervals(panel: Axes, style: Style, part: _Part) -> None:
    """One for each level, or for each row in the order of its value."""
    is_by_level = bool(part.factors) and not part.numeric
    if is_by_level:
        part = part._replace(rows=part.rows.drop_duplicates([*part.factors, part.value]).sort_values(part.factors))
    else:
        part = part._replace(rows=part.rows.sort_values(part.value))
    values, lower, upper = part.numbers()
    places = np.arange(1, len(values) + 1)
    dots = style.with_defaults(pch=16, cex=1 if len(values) <= 50 else 0.4)
    panel.vlines(places, lower, upper, color="0.7", linewidth=1, zorder=1, rasterized=len(values) > 5000)
    dots.points(panel, places, values)
    for excludes, ink in _signs(part):
        panel.vlines(places[excludes], lower[excludes], upper[excludes], color=ink, linewidth=1.6, zorder=1.5)
    if part.is_compared:
        reference_line(panel, h=0, col="gray30")
    style.finish(panel, xlab=":".join(part.factors) if is_by_level else "rank of the row", ylab=part.label)
    if is_by_level:
        category_axis(panel, [":".join(map(str, row)) for row in part.rows[part.factors].itertuples(index=False)])


def _draw_surface(panel: Axes, style: Style, part: _Part) -> None:
    """Colours show the value. Where the band excludes zero a grid is stippled, and scattered points are ringed."""
    from matplotlib.colors import CenteredNorm

    across, up = part.numeric
    part = part._replace(rows=part.rows.sort_values(part.numeric))
    x, y, values = part.rows[across].to_numpy(), part.rows[up].to_numpy(), part.numbers()[0]
    excludes = np.any([np.zeros(len(x), bool), *(where for where, _ in _signs(part))], axis=0)
    image: ScalarMappable
    colors: ArtistOptions = {"cmap": "RdBu_r", "norm": CenteredNorm()} if part.is_compared else {"cmap": "viridis"}
    if _is_grid(part.rows, across, up):
        x, y = np.unique(x), np.unique(y)
        z, excludes = values.reshape(len(x), -1), excludes.reshape(len(x), -1)
        image = panel.pcolormesh(x, y, z.T, rasterized=True, **colors)
        surface.draw_contours(panel, x, y, z, surface.contour_levels(z, 8), "gray25", linewidths=0.5)
        if excludes.any():
            stipple = panel.contourf(x, y, excludes.T, [0.5, 1.5], colors="none", hatches=[".."])
            stipple.set(edgecolor="0.15", linewidth=0)
    else:
        edges = np.where(excludes, "black", "0.8").tolist()
        image = panel.scatter(x, y, 18, values, edgecolors=edges, linewidths=0.5, rasterized=len(x) > 5000, **colors)
    style.finish(panel, xlab=across, ylab=up)
    surface.color_key(panel, image, part.label)
