"""Draws the panels of a gam's smooths."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import singledispatchmethod
from typing import Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.colors import ListedColormap
from matplotlib.path import Path
from scipy.special import ndtri

from rflex.additive.plots.globe import Globe
from rflex.additive.plots.panels import Curve, Effects, LevelCurves, Limits, Lines, Panel, RegionMap, Slices, Surface
from rflex.base.random import borrowed_stream
from rflex.formatting.named_list import NamedList
from rflex.graphics import Style, band, distinct_colors, draw_rug, escape, level_legend, ramp, surfaces
from rflex.graphics.quantiles import normal_scores, quartile_line
from rflex.hints import Vector

_BLUES = ["#C6D5F0", "#8FAEE3"]


def normal_quantile_plot(panel: Axes, style: Style, values: np.ndarray, with_line: bool) -> None:
    """R's `qqnorm`, and `qqline` through the quartiles."""
    ordered = np.sort(values)
    expected = normal_scores(ordered)
    style.points(panel, expected, ordered)
    if with_line:
        quartile_line(panel, ordered, color="black", linestyle="-", linewidth=0.8)
    vars(panel)["plot_data"] = NamedList(x=expected, y=ordered)


@dataclass(frozen=True)
class Painter:
    """`levels` are those of the confidence limits, from the widest, and are empty for each panel's default."""

    style: Style
    levels: list[float]
    shift: float
    trans: Callable[[np.ndarray], Vector] | None
    rug: bool
    jitters: bool
    shades: list[str] | None
    heat: list[str] | None
    contour_col: str | None
    angles: tuple[float, float]
    ylim: Limits = None

    def draw(self, data: Panel, panel: Axes, scheme: int) -> None:
        self._draw(data, panel, scheme)
        vars(panel)["plot_data"] = data.plot_data(scheme)

    @singledispatchmethod
    def _draw(self, data: Panel, panel: Axes, scheme: int) -> None:
        raise NotImplementedError

    def sharing_limits(self, curves: list[Lines]) -> Self:
        """With a vertical axis that holds all of these."""
        extents = [self._shown(heights) for data in curves for heights in data.heights()]
        extents += [limit for data in curves for pair in self._limits(data, [0.95]) for limit in pair]
        return replace(self, ylim=surfaces.finite_range(*extents)) if curves else self

    def _shown(self, values: np.ndarray) -> np.ndarray:
        shifted = values + self.shift
        return shifted if self.trans is None else np.asarray(self.trans(shifted), dtype=np.float64)

    def _limits(self, data: Lines | Surface, defaults: list[float]) -> list[tuple[np.ndarray, np.ndarray]]:
        if data.se is None:
            return []
        reaches = [data.se * ndtri(0.5 + level / 2) for level in (self.levels or defaults)[: len(defaults)]]
        return [(self._shown(data.fit - reach), self._shown(data.fit + reach)) for reach in reaches]

    def _mark_data(self, panel: Axes, raw: np.ndarray | None) -> None:
        if raw is None or not self.rug:
            return
        if self.jitters and len(gaps := np.diff(np.unique(raw))):
            with borrowed_stream() as stream:
                raw = raw + (2 * stream.uniforms(raw.size).reshape(raw.shape) - 1) * gaps.min() / 5
        draw_rug(panel, raw)

    @_draw.register
    def _curve(self, data: Curve, panel: Axes, scheme: int) -> None:
        style, x = self.style, data.x
        shades = self.shades or (_BLUES if scheme == 2 else ["gray80"])
        for i, (lower, upper) in enumerate(self._limits(data, [0.95, 0.68] if scheme == 2 else [0.95])):
            if scheme:
                band(panel, x, lower, upper, shades[i % len(shades)])
            for limit in () if scheme else (lower, upper):
                style.but(lty=2).lines(panel, x, limit)
        if data.p_resid is not None and data.raw is not None:
            style.with_defaults(pch=".").points(panel, data.raw, self._shown(data.p_resid))
        style.lines(panel, x, self._shown(data.fit))
        self._mark_data(panel, data.raw)
        style.finish(panel, xlab=data.xlab, ylab=data.label, ylim=self.ylim)

    @_draw.register
    def _curves(self, data: LevelCurves, panel: Axes, scheme: int) -> None:
        count = len(data.levels)
        types = list(range(1, 7)) if scheme and data.se is None else 1
        style = self.style.with_defaults(col=1 if isinstance(types, list) else distinct_colors(count), lty=types)
        lines = [style.lines(panel, data.x, self._shown(data.fit[:, i]), i) for i in range(count)]
        for lower, upper in self._limits(data, [0.95]):
            for i, line in enumerate(lines):
                band(panel, data.x, lower[:, i], upper[:, i], line.get_color()).set_alpha(0.15)
        level_legend(panel, lines, data.levels)
        self._mark_data(panel, data.raw)
        style.finish(panel, xlab=data.xlab, ylab=data.label, ylim=self.ylim)

    @_draw.register
    def _effects(self, data: Effects, panel: Axes, scheme: int) -> None:
        normal_quantile_plot(panel, self.style, self._shown(data.fit), with_line=True)
        self.style.finish(panel, main=data.label, xlab="Gaussian quantiles", ylab="effects")

    def _colors(self, is_grey: bool) -> list[str]:
        return self.heat or ramp("gray" if is_grey else "heat", 50)

    @_draw.register
    def _map(self, data: RegionMap, panel: Axes, scheme: int) -> None:
        def outline(vertices: np.ndarray) -> Path:
            loops = np.split(vertices, np.flatnonzero(np.isnan(vertices[:, 0])))
            kept = (loop[np.isfinite(loop[:, 0])] for loop in loops)
            return Path.make_compound_path(*(Path([*loop, loop[0]], closed=True) for loop in kept if len(loop)))

        paths = [outline(data.polys[region]) for region in data.regions]
        colors = ListedColormap(self._colors(scheme > 0))
        regions = PathCollection(paths, array=self._shown(data.fit), cmap=colors, edgecolor="black", linewidth=0.5)
        panel.add_collection(regions, autolim=False)
        panel.update_datalim(np.concatenate([path.vertices for path in paths]))
        panel.autoscale_view()
        panel.figure.colorbar(regions, ax=panel)
        self.style.finish(panel, main=data.label)

    @_draw.register
    def _surface(self, data: Surface, panel: Axes, scheme: int) -> None:
        x, y, z = data.x, data.y, self._shown(data.fit)
        if scheme == 1:
            surfaces.draw_perspective(panel, x, y, z, self.heat or ["white"], "black")
            surfaces.set_view(panel, *self.angles, data.label if self.style.main is None else self.style.main)
            self.style.but(main=None).finish(panel, xlab=data.xlab, ylab=data.ylab)
            return
        limits = [] if scheme else self._limits(data, [0.68])
        levels = surfaces.contour_levels(z, 10)
        if scheme:
            surfaces.draw_heat(panel, x, y, z, self._colors(scheme > 2))
        for pair in limits:
            for limit, col, dashes in zip(pair, (2, 4), ("dashed", "dotted")):
                surfaces.draw_contours(panel, x, y, limit, levels, col, False, linestyles=dashes)
        surfaces.draw_contours(
            panel, x, y, z, levels, self.contour_col or (4 if scheme == 2 else 1), linewidths=1.3 if limits else 0.9
        )
        if self.rug and data.raw is not None:
            self.style.with_defaults(pch=".").points(panel, *data.raw.T)
        self.style.finish(panel, main=data.label, xlab=data.xlab, ylab=data.ylab)

    @_draw.register
    def _globe(self, data: Globe, panel: Axes, scheme: int) -> None:
        z, turn = self._shown(data.fit), np.linspace(0, 2 * np.pi, 200)
        if not scheme:
            surfaces.draw_heat(panel, data.x, data.y, z, self._colors(False))
        panel.plot(*data.graticule.T, color="black", linewidth=0.4, linestyle=":")
        panel.plot(np.cos(turn), np.sin(turn), color="black", linewidth=0.8)
        if self.rug and data.raw is not None:
            self.style.with_defaults(pch=".").points(panel, *data.raw.T)
        levels, ink = surfaces.contour_levels(z), self.contour_col or (1 if scheme else 4)
        surfaces.draw_contours(panel, data.x, data.y, z, levels, ink)
        self.style.but(xaxt="n", yaxt="n").finish(panel, main=data.label)
        panel.set(aspect="equal", frame_on=False)

    @_draw.register
    def _slices(self, data: Slices, panel: Axes, scheme: int) -> None:
        """A square of heat maps inside the panel, from the bottom left, on one scale."""
        z, side = self._shown(data.fit), math.isqrt(len(data.slices))
        limits, levels = surfaces.finite_range(z), surfaces.contour_levels(z)
        for position, (values, name) in enumerate(zip(z, data.slices)):
            row, column = divmod(position, side)
            tile = panel.inset_axes((column / side, row / side, 0.97 / side, 0.82 / side), xticks=[], yticks=[])
            surfaces.draw_heat(tile, data.x, data.y, values, self._colors(scheme in (1, 3)), limits)
            surfaces.draw_contours(tile, data.x, data.y, values, levels, self.contour_col or 4, linewidths=0.6)
            tile.set_title(escape(name), size="xx-small", pad=2)
        plain = self.style.but(xlim=None, ylim=None, xaxt="n", yaxt="n")
        plain.finish(panel, main=data.label, xlab=data.xlab, ylab=data.ylab)
        panel.set_frame_on(False)
