"""plot() for gam and bam: one panel for each smooth."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from rflex.additive.predict import covariance_of, mean_row
from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_count, as_flag, as_number, warn
from rflex.formatting.named_list import NamedList
from rflex.model import Model

_MOST_RUG_ROWS = 10_000
_BLUES = ["#C6D5F0", "#8FAEE3"]


def plot_gam(
    x: Model[GamState],
    residuals: Any = False,
    rug: bool | None = None,
    se: Any = True,
    pages: int = 0,
    select: int | None = None,
    scale: float = -1,
    n: int = 100,
    n2: int = 40,
    n3: int = 3,
    theta: float = 30,
    phi: float = 30,
    jit: bool = False,
    *,
    too_far: float = 0.1,
    all_terms: bool = False,
    shade: bool = False,
    shade_col: Any = None,
    shift: float = 0,
    trans: Callable[[np.ndarray], Any] | None = None,
    seWithMean: bool | int = False,
    unconditional: bool = False,
    by_resids: bool = False,
    scheme: Any = 0,
    deriv: bool = False,
    hcolors: Any = None,
    contour_col: Any = None,
    ax: Any = None,
    **cosmetics: Any,
) -> Any:
    """Draw each smooth of a gam with its confidence limits. Each panel's `plot_data` holds its numbers.

    Parameters
    ----------
    x : gam
    residuals : bool or array
        Add partial residuals to smooths of one covariate; with `by_resids`, to those with a `by` too.
    rug, jit : bool
        Mark the data, by default up to 10,000 rows; and jitter the marks.
    se : bool or float
        Draw 95% limits (68% for contours), or those at this level.
    pages, select : int
        The number of figures, and the one term to draw, counted from 1.
    scale : float
        0 gives each curve its own vertical axis.
    n, n2, n3 : int
        Points along a curve, points along each side of a surface, and slices along each side for 3 or 4 covariates.
    theta, phi : float
        The angles of a perspective plot.
    too_far : float
        Leave a surface blank further than this from the data, on the unit square.
    all_terms : bool
        Add the parametric main effects.
    scheme : int or list
        For curves, 0 dashes the limits, 1 shades them (as does `shade`) in `shade_col`, and 2 shades 95% and 68%. For
        surfaces, 0 is contours, 1 perspective, 2 a heat map in `hcolors` with `contour_col`, and 3 the same in grey.
    shift, trans
        A number to add, and then a function to apply.
    seWithMean : bool or int
        Include the uncertainty of the overall mean; 2 counts only its parametric part.
    unconditional : bool
        Allow for the uncertainty of the smoothing parameters.
    deriv : bool
        Draw the slopes of curves.
    ax, **cosmetics
        The axes to draw on, and `xlab`, `ylab`, `main`, `xlim`, `ylim`, `col` and the like.

    Examples
    --------
    >>> axes = plot_gam(gam("upo3 ~ s(sbtp) + s(hmdt)", data("ozone")), residuals=True, shade=True)
    >>> axes[0].plot_data.x.shape
    (100,)
    """
    from rflex.additive.plots.panels import Request, smooth_data
    from rflex.graphics import Style, color, color_list, drawn, panels

    fit = gam_state(x, "plot_gam")
    style, levels = Style.of(cosmetics, plot_gam), _levels(se)
    if trans is not None and not callable(trans):
        raise TypeError(f"trans must be a function, such as np.exp; got {trans!r}")
    mean_kind = as_count(seWithMean, "seWithMean", maximum=2)
    request = Request(
        fit,
        None if levels is None else covariance_of(fit, unconditional),
        mean_row(fit, mean_kind) if mean_kind else None,
        n=as_count(n, "n", minimum=2),
        n2=as_count(n2, "n2", minimum=2),
        n3=as_count(n3, "n3", minimum=1),
        too_far=as_number(too_far, "too_far", minimum=0),
        xlim=style.xlim,
        ylim=style.ylim,
        residuals=_residuals(fit, residuals),
        by_residuals=as_flag(by_resids, "by_resids"),
        derivative=as_flag(deriv, "deriv"),
    )
    painter = _Painter(
        style,
        levels or [],
        as_number(shift, "shift"),
        trans,
        _has_rug(fit, rug),
        as_flag(jit, "jit"),
        None if shade_col is None else color_list(shade_col, name="shade_col"),
        None if hcolors is None else color_list(hcolors, name="hcolors"),
        None if contour_col is None else color(contour_col, "contour_col"),
        (as_number(theta, "theta"), as_number(phi, "phi")),
    )
    schemes = [as_count(value, "scheme", maximum=4) for value in np.ravel(scheme).tolist()]
    if len(schemes) not in (1, len(fit.smooths)):
        raise ValueError(f"scheme must have one value, or one for each of the {len(fit.smooths)} smooths")
    coding = fit.additive_terms.coding
    effects = [label for label, parts in zip(coding.labels, coding.parts) if len(parts) == 1]
    terms: list[Any] = [*fit.smooths, *(effects if as_flag(all_terms, "all_terms") else ())]
    wanted = range(len(terms)) if select is None else [as_count(select, "select", minimum=1, maximum=len(terms)) - 1]
    is_shared = as_number(scale, "scale") != 0 and style.ylim is None
    needed = [
        i
        for i, smooth in enumerate(fit.smooths)
        if i in wanted or (is_shared and (smooth.dim == 1 or smooth.bs in ("fs", "sz")))
    ]
    found = {i: data for i in needed if (data := smooth_data(request, fit.smooths[i])) is not None}
    shown = [i for i in wanted if i in found or i >= len(fit.smooths)]
    if not shown:
        raise ValueError("No terms to plot - nothing for plot.gam() to do; all_terms=True draws parametric terms")
    for i in sorted(set(wanted) - set(shown)):
        warn(f"there is no automatic plot of {fit.smooths[i].label}; vis_gam() or predict() can show it")
    for i, data in found.items():
        data["scheme"] = schemes[i % len(schemes)] or int(as_flag(shade, "shade") and data["kind"].startswith("curve"))
    if is_shared:
        painter.share_limits([data for data in found.values() if data["kind"].startswith("curve")])
    solid = [i in found and found[i]["kind"] == "surface" and found[i]["scheme"] == 1 for i in shown]
    axes = panels(len(shown), ax, pages=min(as_count(pages, "pages"), len(shown)), three_d=solid)
    for panel, i in zip(axes, shown):
        if i in found:
            getattr(painter, found[i]["kind"])(panel, found[i])
            panel.plot_data = found[i]
        else:
            from rflex.effects.termplot import termplot

            looks = {"col_term": 1, "col_se": 1, "xlabs": style.xlab, "ylabs": style.ylab, "main": style.main}
            termplot(x, terms=terms[i], se=levels is not None, rug=painter.rug, ax=panel, **looks)
    return drawn(axes)


def _levels(se: Any) -> list[float] | None:
    """The confidence levels from the widest; empty for each plot's default, and None for no limits."""
    levels = [as_number(level, "se") for level in np.ravel(se).tolist()]
    return [] if max(levels, default=0) >= 1 else sorted(levels, reverse=True) if min(levels, default=0) > 0 else None


def _has_rug(fit: GamState, rug: bool | None) -> bool:
    if rug is None:
        return fit.has_rows and fit.rows.n_kept <= _MOST_RUG_ROWS
    return as_flag(rug, "rug") and fit.frame.n_rows > 0


def _residuals(fit: GamState, residuals: Any) -> np.ndarray | None:
    if np.ndim(residuals) == 0:
        if not as_flag(residuals, "residuals"):
            return None
        return fit.residuals("working") * np.sqrt(np.abs(fit.fisher_weights))
    if np.shape(residuals) != fit.observed.mu.shape:
        raise ValueError(f"residuals has {len(residuals)} values but the fit has {len(fit.observed.mu)} rows")
    return np.asarray(residuals, dtype=np.float64)


def normal_quantile_plot(panel: Any, style: Any, values: np.ndarray, with_line: bool) -> None:
    """R's `qqnorm`, and `qqline` through the quartiles."""
    from rflex.graphics.quantiles import normal_scores, quartile_line

    ordered = np.sort(values)
    expected = normal_scores(ordered)
    style.points(panel, expected, ordered)
    if with_line:
        quartile_line(panel, ordered, color="black", linestyle="-", linewidth=0.8)
    panel.plot_data = NamedList(x=expected, y=ordered)


@dataclass
class _Painter:
    """Has a method for each kind of plot that `smooth_data` names."""

    style: Any
    levels: list[float]
    shift: float
    trans: Callable[[np.ndarray], Any] | None
    rug: bool
    jitters: bool
    shades: list[str] | None
    heat: list[str] | None
    contour_col: str | None
    angles: tuple[float, float]
    ylim: tuple[float, float] | None = None

    def _shown(self, values: np.ndarray) -> np.ndarray:
        shifted = values + self.shift
        return shifted if self.trans is None else np.asarray(self.trans(shifted), dtype=np.float64)

    def _limits(self, data: NamedList, defaults: list[float]) -> list[tuple[np.ndarray, np.ndarray]]:
        from scipy.special import ndtri

        if data["se"] is None:
            return []
        reaches = [data["se"] * ndtri(0.5 + level / 2) for level in (self.levels or defaults)[: len(defaults)]]
        return [(self._shown(data["fit"] - reach), self._shown(data["fit"] + reach)) for reach in reaches]

    def share_limits(self, curves: list[NamedList]) -> None:
        from rflex.graphics.surfaces import finite_range

        extents = [
            self._shown(data[name]) for data in curves for name in ("fit", "p.resid") if data.get(name) is not None
        ]
        if extents:
            self.ylim = finite_range(*extents, *(pair for data in curves for pair in self._limits(data, [0.95])))

    def _mark_data(self, panel: Any, raw: np.ndarray) -> None:
        from rflex.base.random import borrowed_stream
        from rflex.graphics import draw_rug

        if self.rug and self.jitters and len(gaps := np.diff(np.unique(raw))):
            with borrowed_stream() as stream:
                raw = raw + (2 * stream.uniforms(raw.size).reshape(raw.shape) - 1) * gaps.min() / 5
        if self.rug:
            draw_rug(panel, raw)

    def curve(self, panel: Any, data: NamedList) -> None:
        from rflex.graphics import band

        style, x, scheme = self.style, data["x"], data["scheme"]
        shades = self.shades or (_BLUES if scheme == 2 else ["gray80"])
        for i, (lower, upper) in enumerate(self._limits(data, [0.95, 0.68] if scheme == 2 else [0.95])):
            if scheme:
                band(panel, x, lower, upper, shades[i % len(shades)])
            for limit in () if scheme else (lower, upper):
                style.but(lty=2).lines(panel, x, limit)
        if data["p.resid"] is not None:
            style.with_defaults(pch=".").points(panel, data["raw"], self._shown(data["p.resid"]))
        style.lines(panel, x, self._shown(data["fit"]))
        self._mark_data(panel, data["raw"])
        style.finish(panel, xlab=data["xlab"], ylab=data["label"], ylim=self.ylim)

    def curves(self, panel: Any, data: NamedList) -> None:
        from rflex.graphics import band, legend

        count = len(data["levels"])
        types = list(range(1, 7)) if data["scheme"] and data["se"] is None else 1
        style = self.style.with_defaults(col=1 if isinstance(types, list) else list(range(1, 9)), lty=types)
        lines = [style.lines(panel, data["x"], self._shown(data["fit"][:, i]), i) for i in range(count)]
        for lower, upper in self._limits(data, [0.95]):
            for i, line in enumerate(lines):
                band(panel, data["x"], lower[:, i], upper[:, i], line.get_color()).set_alpha(0.15)
        if count <= 8:
            legend(panel, lines, data["levels"])
        self._mark_data(panel, data["raw"])
        style.finish(panel, xlab=data["xlab"], ylab=data["label"], ylim=self.ylim)

    def effects(self, panel: Any, data: NamedList) -> None:
        normal_quantile_plot(panel, self.style, self._shown(data["fit"]), with_line=True)
        self.style.finish(panel, main=data["label"], xlab="Gaussian quantiles", ylab="effects")

    def _colors(self, is_grey: bool) -> list[str]:
        from rflex.graphics import ramp

        return self.heat or ramp("gray" if is_grey else "heat", 50)

    def map(self, panel: Any, data: NamedList) -> None:
        from matplotlib.collections import PathCollection
        from matplotlib.colors import ListedColormap
        from matplotlib.path import Path

        def outline(vertices: np.ndarray) -> Any:
            loops = np.split(vertices, np.flatnonzero(np.isnan(vertices[:, 0])))
            kept = (loop[np.isfinite(loop[:, 0])] for loop in loops)
            return Path.make_compound_path(*(Path([*loop, loop[0]], closed=True) for loop in kept if len(loop)))

        paths = [outline(data["polys"][region]) for region in data["regions"]]
        colors = ListedColormap(self._colors(data["scheme"] > 0))
        regions = PathCollection(paths, array=self._shown(data["fit"]), cmap=colors, edgecolor="black", linewidth=0.5)
        panel.add_collection(regions, autolim=False)
        panel.update_datalim(np.concatenate([path.vertices for path in paths]))
        panel.autoscale_view()
        panel.figure.colorbar(regions, ax=panel)
        self.style.finish(panel, main=data["label"])

    def surface(self, panel: Any, data: NamedList) -> None:
        from rflex.graphics import surfaces

        x, y, z, scheme = data["x"], data["y"], self._shown(data["fit"]), data["scheme"]
        if scheme == 1:
            surfaces.draw_perspective(panel, x, y, z, self.heat or ["white"], "black")
            surfaces.set_view(panel, *self.angles, data["label"] if self.style.main is None else self.style.main)
            self.style.but(main=None).finish(panel, xlab=data["xlab"], ylab=data["ylab"])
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
        if self.rug:
            self.style.with_defaults(pch=".").points(panel, *data["raw"].T)
        self.style.finish(panel, main=data["label"], xlab=data["xlab"], ylab=data["ylab"])

    def slices(self, panel: Any, data: NamedList) -> None:
        """A square of heat maps inside the panel, from the bottom left, on one scale."""
        from rflex.graphics import escape, surfaces

        z, side = self._shown(data["fit"]), math.isqrt(len(data["slices"]))
        limits, levels = surfaces.finite_range(z), surfaces.contour_levels(z)
        for position, (values, name) in enumerate(zip(z, data["slices"])):
            row, column = divmod(position, side)
            tile = panel.inset_axes((column / side, row / side, 0.97 / side, 0.82 / side), xticks=[], yticks=[])
            surfaces.draw_heat(tile, data["x"], data["y"], values, self._colors(data["scheme"] in (1, 3)), limits)
            surfaces.draw_contours(tile, data["x"], data["y"], values, levels, self.contour_col or 4, linewidths=0.6)
            tile.set_title(escape(name), size="xx-small", pad=2)
        plain = self.style.but(xlim=None, ylim=None, xaxt="n", yaxt="n")
        plain.finish(panel, main=data["label"], xlab=data["xlab"], ylab=data["ylab"])
        panel.set_frame_on(False)
