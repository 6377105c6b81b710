"""The panels of `plotres` and of earth's plot, for any model's responses and fitted values."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number
from rflex.formatting.printing import label_texts
from rflex.graphics import Style, band, color, drawn, escape, panels, reference_line
from rflex.graphics.pages import Drawn, Panels
from rflex.graphics.point_labels import label_points
from rflex.graphics.quantiles import normal_scores, quartile_line
from rflex.hints import Numbers, Vector

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# By `which`: the title, the name of the vertical axis, what becomes of the residuals, and whether x is logarithmic.
_SCATTERS: dict[int, tuple[str, str, Callable[[np.ndarray], np.ndarray], bool]] = {
    3: ("Residuals vs {}", "{}", np.positive, False),
    5: ("Abs Residuals vs {}", "Abs {}", np.abs, False),
    6: ("Sqrt Abs Residuals vs {}", "Sqrt Abs {}", lambda r: np.sqrt(np.abs(r)), False),
    7: ("Abs Residuals vs Log {}", "Abs {}", np.abs, True),
    8: ("Cube Root Sq Residuals vs {}", "Cube Root Sq {}", lambda r: np.cbrt(r * r), False),
    9: ("Log Abs Residuals vs Log {}", "Log Abs {}", lambda r: np.log10(np.abs(r)), True),
}


class Observed(NamedTuple):
    """One response of a fit. The functions give a value for each row, and are called only if a panel needs them."""

    y: np.ndarray
    fitted: np.ndarray
    weights: np.ndarray | None
    index: pd.Index
    response_name: str
    call_lines: list[str]
    leverages: Callable[[], np.ndarray]
    deviations: Callable[[], np.ndarray]  # the standard deviations of the errors
    half_widths: Callable[[float], np.ndarray]  # of prediction intervals, at a level
    predictor: Callable[[str], np.ndarray]
    first_panel: Callable[[Axes], dict[str, object]] | None = None  # draws it and gives its labels; or else leverages


def draw_residuals(
    observed: Observed,
    which: Numbers = (1, 2, 3, 4),
    *,
    info: bool = False,
    versus: int | str = 1,
    standardize: bool = False,
    delever: bool = False,
    level: float = 0,
    level_shade: object = "mistyrose2",
    id_n: int = 3,
    labels_id: Vector | None = None,
    smooth_col: object = 2,
    grid_col: object = 0,
    caption: str | None = None,
    do_par: bool = True,
    npoints: int = 3000,
    center: bool = True,
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn:
    """The work of `plotres`, which lists the options."""
    points = Style.of_part("pt", cosmetics)
    smooth = Style.of_part("smooth", cosmetics, col=color(smooth_col, "smooth_col"))
    shade = color(level_shade, "level_shade")
    style = Style.of(cosmetics, draw_residuals)
    points = points.with_defaults(col=style.col, bg=style.bg, cex=style.cex, pch=20 if style.pch is None else style.pch)
    numbers = [as_count(number, "which", minimum=1, maximum=9) for number in np.ravel(which).tolist()]
    grid_color = color("lightgray" if grid_col is True else grid_col, "grid_col")
    residuals = _Residuals(observed, as_flag(standardize, "standardize"), as_flag(delever, "delever"))
    residuals.choose_points(as_count(npoints, "npoints", minimum=-1), as_count(id_n, "id_n", minimum=-1), labels_id)
    across = residuals.horizontal(versus)
    half_widths = residuals.half_widths(level) if as_number(level, "level") else None
    axes = panels(len(numbers), ax)
    for panel, number in zip(axes, numbers):
        if number == 1 and observed.first_panel:
            labels = observed.first_panel(panel)
        elif number == 1:
            labels = residuals.scatter(panel, 3, *residuals.horizontal(4), points, smooth, as_flag(info, "info"))
        elif number in (2, 4):
            labels = residuals.distribution(panel, style) if number == 2 else residuals.quantiles(panel, points)
        else:
            labels = residuals.scatter(panel, number, *across, points, smooth, as_flag(info, "info"))
        if number == 3 and half_widths is not None:
            order = np.flatnonzero(np.isfinite(half_widths))
            order = order[across[0][order].argsort()]
            band(panel, across[0][order], -half_widths[order], half_widths[order], shade)
        if number == 3 and as_flag(center, "center"):
            panel.set_ylim(np.array([-1, 1]) * np.abs(panel.get_ylim()).max())
        if grid_color != "none":
            panel.grid(color=grid_color, linewidth=0.5)
        style.finish(panel, **labels)
    if as_number(do_par, "do_par") and (caption is not None or (ax is None and len(axes) > 1)):
        call = " ".join(line.strip() for line in observed.call_lines).replace("formula=", "")
        default = f"{observed.response_name}     {call if len(call) <= 70 else call[:67] + '...'}"
        axes[0].figure.suptitle(escape(default if caption is None else caption), size="medium")
    return drawn(axes)


class _Residuals:
    def __init__(self, observed: Observed, standardize: bool, delever: bool) -> None:
        self.observed, self.y, self.fitted = observed, observed.y, observed.fitted
        self.scales = np.ones(len(self.y))
        if standardize or delever:
            self.scales = np.sqrt(1 - observed.leverages())
        if standardize:
            self.scales *= observed.deviations()
        self.name = f"{'Std. ' if standardize else 'Delevered ' if delever else ''}Residuals"
        self.has_weight = np.full(len(self.y), True) if observed.weights is None else observed.weights > 0
        self.scales[~(self.has_weight & (self.scales > 0))] = np.nan
        self.values = (self.y - self.fitted) / self.scales
        self.by_size = np.argsort(-np.abs(self.values), kind="stable")

    def choose_points(self, most: int, n_labelled: int, labels: Vector | None) -> None:
        """Thin the points evenly, but keep the largest residuals."""
        n = len(self.y)
        index = self.observed.index if labels is None else pd.Index(labels)
        if len(index) != n:
            raise ValueError(f"labels_id has {len(index)} labels but the fit used {n} rows")
        self.labelled = self.by_size[: n if n_labelled < 0 else n_labelled]
        self.labels = label_texts(index[self.labelled])
        evenly = np.linspace(0, n - 1, n if most < 0 else min(most, n)).round().astype(int)
        self.shown = np.union1d(evenly, self.by_size[: max(20, len(self.labelled))])

    def horizontal(self, versus: int | str) -> tuple[np.ndarray, str]:
        if isinstance(versus, str):
            return self.observed.predictor(versus), versus
        number = as_count(versus, "versus", minimum=1, maximum=4)
        if number == 4:
            return self.observed.leverages(), "Leverage"
        return ((self.fitted, "Fitted"), (np.arange(1.0, len(self.y) + 1), "Obs Number"), (self.y, "Response"))[
            number - 1
        ]

    def half_widths(self, level: float) -> np.ndarray:
        return self.observed.half_widths(level) / self.scales

    def _points(self, ax: Axes, x: np.ndarray, y: np.ndarray, style: Style) -> None:
        style.points(ax, np.where(np.isin(np.arange(len(x)), self.shown), x, np.nan), y)
        label_points(ax, x, y, self.labelled, self.labels, 8.3, color(2))

    def scatter(
        self, ax: Axes, which: int, x: np.ndarray, x_name: str, style: Style, smooth: Style, info: bool
    ) -> dict[str, object]:
        from rflex.smoothers.curves import lowess

        title, y_name, transform, is_logarithmic = _SCATTERS[which]
        with np.errstate(divide="ignore", invalid="ignore"):
            x, y = np.log10(x) if is_logarithmic else x, transform(self.values)
        self._points(ax, x, y, style)
        finite = np.isfinite(x) & np.isfinite(y)
        if color(smooth.col) != "none" and finite.sum() > 1:
            line = lowess(x[finite], y[finite])
            smooth.lines(ax, line.x, line.y)
        if which == 3:
            reference_line(ax, h=0)
        if info:
            ranks = pd.DataFrame({"x": x, "size": np.abs(self.values)}).corr("spearman").iloc[0, 1]
            counted = self.y[self.has_weight]
            rsq = 1 - np.mean((counted - self.fitted[self.has_weight]) ** 2) / (counted.var() or np.nan)
            ax.text(
                0.02, 0.98, f"rsq {rsq:.2f}    spearman abs {ranks:.2f}", transform=ax.transAxes, va="top", size="small"
            )
        return {
            "main": title.format(x_name),
            "xlab": "Log " * is_logarithmic + x_name,
            "ylab": y_name.format(self.name),
        }

    def distribution(self, ax: Axes, style: Style) -> dict[str, object]:
        sizes = np.sort(np.abs(self.values[np.isfinite(self.values)]))
        shares = np.arange(len(sizes) + 1) / max(1, len(sizes))
        style.lines(ax, np.append(0, sizes), shares, drawstyle="steps-post")
        for percent in (25, 50, 75, 90, 95) if len(sizes) else ():
            place = np.quantile(sizes, percent / 100)
            reference_line(ax, h=percent / 100, v=place, col="gray80")
            ax.annotate(
                f"{percent}%", (place, percent / 100), (3, -2), textcoords="offset points", va="top", size="x-small"
            )
        return {"main": "Cumulative Distribution", "xlab": f"abs({self.name})", "ylab": "Proportion", "ylim": [0, 1.03]}

    def quantiles(self, ax: Axes, style: Style) -> dict[str, object]:
        self._points(ax, normal_scores(self.values), self.values, style)
        if np.isfinite(self.values).any():
            quartile_line(ax, self.values)
        return {"main": "Residual QQ", "xlab": "Normal Quantiles", "ylab": "Residual Quantiles"}
