"""The plots of an earth model."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, as_number, match_choice, positions_of
from rflex.formatting.printing import label_texts
from rflex.graphics import Style, band, color, dashes, drawn, escape, legend, panels, reference_line
from rflex.graphics.colors import ArtistOptions
from rflex.graphics.pages import Drawn, Panels
from rflex.graphics.quantiles import normal_scores, quartile_line
from rflex.hints import Numbers, Vector
from rflex.mars.predict import normal_half_width, predicted, predicted_sd
from rflex.mars.problem import explained
from rflex.mars.report import call_lines
from rflex.mars.state import EarthState
from rflex.state import present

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
_CURVE_LOOKS = {
    "col_grsq": 1, "col_rsq": 2, "col_infold_rsq": 0, "col_mean_infold_rsq": 0, "col_mean_oof_rsq": "palevioletred",
    "col_oof_rsq": "mistyrose2", "col_npreds": 1, "col_vline": 1, "col_oof_vline": "palevioletred", "lty_grsq": 1,
    "lty_rsq": 5, "lty_npreds": 2, "lty_vline": "12",
}  # fmt: skip


def plot_earth(
    state: EarthState,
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
    npoints: int = 3000,
    center: bool = True,
    type: str = "response",
    nresponse: int | str = 1,
    legend_pos: object = None,
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn:
    """Draw the panels numbered in `which`, and return their axes.

    Parameters
    ----------
    which : numbers
        1 model selection; 2 distribution of the absolute residuals; 3 residuals; 4 their normal quantiles; 5 to 9 their
        absolute values, square roots, and so on.
    info : bool
        Note RSq and the rank correlation of the absolute residuals with x.
    versus : 1, 2, 3, 4 or a predictor's name
        What residuals are drawn against: fitted values, row numbers, the response or leverages.
    standardize, delever, level
        Divide by the variance model's standard deviation and sqrt(1 - leverage), or by the latter alone; shade the
        prediction interval of this coverage.
    id_n, labels_id, npoints : int, labels and int
        How many of the largest residuals are labelled, and how; the most points drawn, or -1 for all.
    type, nresponse
        The type of `predict`, and which response.
    smooth_col, grid_col, level_shade, center, caption, legend_pos, ax, **cosmetics
        Looks. The curves of panel 1 take R's `col_grsq`, `lty_rsq`, `col_oof_rsq` and the like; 0 hides one. The
        points and their lowess line take `pt_col`, `pt_cex`, `smooth_lwd` and the like.
    """
    looks = _CURVE_LOOKS | {"col_npreds": int(not (state.validation and state.validation.curves))}
    looks |= {name: cosmetics.pop(name) for name in _CURVE_LOOKS if name in cosmetics}
    looks = {name: color(value, name) if name.startswith("col") else dashes(value) for name, value in looks.items()}
    points = Style.of_part("pt", cosmetics)
    smooth = Style.of_part("smooth", cosmetics, col=color(smooth_col, "smooth_col"))
    shade = color(level_shade, "level_shade")
    style = Style.of(cosmetics, plot_earth)
    points = points.with_defaults(col=style.col, bg=style.bg, cex=style.cex, pch=20 if style.pch is None else style.pch)
    numbers = [as_count(number, "which", minimum=1, maximum=9) for number in np.ravel(which).tolist()]
    grid_color = color("lightgray" if grid_col is True else grid_col, "grid_col")
    response = positions_of(nresponse, state.response_names, "nresponse")[0]
    residuals = _Residuals(state, response, type, as_flag(standardize, "standardize"), as_flag(delever, "delever"))
    residuals.choose_points(as_count(npoints, "npoints", minimum=-1), as_count(id_n, "id_n", minimum=-1), labels_id)
    across = residuals.horizontal(versus)
    half_widths = residuals.half_widths(level) if as_number(level, "level") else None
    axes = panels(len(numbers), ax)
    for panel, number in zip(axes, numbers):
        if number == 1:
            labels = _model_selection(panel, state, looks, legend_pos)
        elif number in (2, 4):
            labels = residuals.distribution(panel, style) if number == 2 else residuals.quantiles(panel, points)
        else:
            labels = residuals.scatter(panel, number, *across, points, smooth, as_flag(info, "info"))
        if number == 3 and half_widths is not None:
            order = across[0].argsort()
            band(panel, across[0][order], -half_widths[order], half_widths[order], shade)
        if number == 3 and as_flag(center, "center"):
            panel.set_ylim(np.array([-1, 1]) * np.abs(panel.get_ylim()).max())
        if grid_color != "none":
            panel.grid(color=grid_color, linewidth=0.5)
        style.finish(panel, **labels)
    if caption is not None or (ax is None and len(axes) > 1):
        call = " ".join(line.strip() for line in call_lines(state.call, "")).replace("formula=", "")
        default = f"{state.response_names[response]}     {call if len(call) <= 70 else call[:67] + '...'}"
        axes[0].figure.suptitle(escape(default if caption is None else caption), size="medium")
    return drawn(axes)


def _model_selection(ax: Axes, state: EarthState, looks: dict[str, Any], legend_pos: object) -> dict[str, object]:
    from matplotlib.ticker import MaxNLocator

    mars, shown = state.mars, {}
    sizes = np.arange(1, len(mars.subsets) + 1)
    grsq, rsq = (
        np.array([explained(v, values[0]) for v in values.tolist()])
        for values in (mars.gcv_per_subset, mars.rss_per_subset)
    )

    def curve(label: str, name: str, values: np.ndarray, on: Axes = ax, width: float = 1.2) -> None:
        if looks[f"col_{name}"] != "none":
            look = {"color": looks[f"col_{name}"], "linestyle": looks.get(f"lty_{name}", "-"), "linewidth": width}
            shown[label] = on.plot(np.arange(1, len(values) + 1), values, **look)[0]

    def mark(label: str, name: str, size: int) -> None:
        if looks[f"col_{name}"] != "none":
            shown[label] = ax.axvline(size, color=looks[f"col_{name}"], linestyle=looks["lty_vline"], linewidth=1.2)

    visible = [grsq[1:], rsq[1:]]
    for name, table in state.validation.curves.items() if state.validation else ():
        words = "out-of-fold RSq" if name == "oof" else "in-fold RSq"
        for fold in table[:-1]:
            curve(words, f"{name}_rsq", fold, width=0.8)
        curve(f"mean {words}", f"mean_{name}_rsq", table[-1], width=1.8)
        if name == "oof":
            mark("max mean out-of-fold RSq", "oof_vline", int(np.nan_to_num(table[-1], nan=-np.inf).argmax()) + 1)
            visible.append(table[:, 1:].ravel())
    curve("GRSq", "grsq", grsq)
    curve("RSq", "rsq", rsq)
    mark("selected model", "vline", len(mars.selected))
    if looks["col_npreds"] != "none":
        right = ax.twinx()
        curve(
            "nbr preds",
            "npreds",
            np.array([mars.used_predictors(mars.subset(size)).sum() for size in sizes.tolist()]),
            right,
        )
        right.set_ylabel("Number of used predictors")
        right.set_ylim(bottom=0)
        right.yaxis.set_major_locator(MaxNLocator(integer=True))
        right.spines["top"].set_visible(False)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    if legend_pos is None or isinstance(legend_pos, str):
        legend(ax, list(shown.values()), list(shown), legend_pos or "bottomright")
    # The intercept alone, at 0, would squeeze the part of the curves that matters.
    values = np.concatenate(visible)
    values = np.maximum(values[np.isfinite(values)], -1)
    limits = {"ylim": [values.min(), values.max()]} if len(values) else {}
    return {"main": "Model Selection", "xlab": "Number of terms", "ylab": "GRSq   RSq", **limits}


class _Residuals:
    def __init__(self, state: EarthState, response: int, type: str, standardize: bool, delever: bool) -> None:
        self.state, self.y = state, present(state.per_row).y[response]
        self.fitted = predicted(state, None, match_choice(type, ("response", "earth", "link"), "type"))[response]
        self.scales = np.ones(len(self.y))
        if standardize or delever:
            self.scales = np.sqrt(1 - state.leverages)
        if standardize:
            self.scales *= predicted_sd(state)
        self.name = f"{'Std. ' if standardize else 'Delevered ' if delever else ''}Residuals"
        self.values = (self.y - self.fitted) / np.where(self.scales > 0, self.scales, np.nan)
        self.by_size = np.argsort(-np.abs(self.values), kind="stable")

    def choose_points(self, most: int, n_labelled: int, labels: Vector | None) -> None:
        """Thin the points evenly, but keep the largest residuals."""
        n = len(self.y)
        index = self.state.rows.index if labels is None else pd.Index(labels)
        if len(index) != n:
            raise ValueError(f"labels_id has {len(index)} labels but the fit used {n} rows")
        self.labelled = self.by_size[: n if n_labelled < 0 else n_labelled]
        self.labels = label_texts(index[self.labelled])
        evenly = np.linspace(0, n - 1, n if most < 0 else min(most, n)).round().astype(int)
        self.shown = np.union1d(evenly, self.by_size[: max(20, len(self.labelled))])

    def horizontal(self, versus: int | str) -> tuple[np.ndarray, str]:
        state = self.state
        if isinstance(versus, str):
            return state.problem.x[positions_of(versus, state.coding.names, "versus")[0]], versus
        number = as_count(versus, "versus", minimum=1, maximum=4)
        if number == 4:
            return state.leverages, "Leverage"
        return ((self.fitted, "Fitted"), (np.arange(1.0, len(self.y) + 1), "Obs Number"), (self.y, "Response"))[
            number - 1
        ]

    def half_widths(self, level: float) -> np.ndarray:
        sd = predicted_sd(self.state)
        return normal_half_width(level) * sd / np.where(self.scales > 0, self.scales, np.nan)

    def _points(self, ax: Axes, x: np.ndarray, y: np.ndarray, style: Style) -> None:
        style.points(ax, np.where(np.isin(np.arange(len(x)), self.shown), x, np.nan), y)
        middle = sum(ax.get_xlim()) / 2
        for row, label in zip(self.labelled, self.labels):
            if np.isfinite(x[row] + y[row]):
                side: ArtistOptions = (
                    {"xytext": (4, 0), "ha": "left"} if x[row] < middle else {"xytext": (-4, 0), "ha": "right"}
                )
                look: ArtistOptions = {
                    "textcoords": "offset points",
                    "va": "center",
                    "size": "small",
                    "color": color(2),
                }
                ax.annotate(escape(label), (x[row], y[row]), **side, **look)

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
            rsq = explained(float(((self.y - self.fitted) ** 2).sum()), float(self.y.var() * len(self.y)))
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
            ax.text(place, 1, f"{percent}%", transform=ax.get_xaxis_transform(), ha="center", va="top", size="x-small")
        return {"main": "Cumulative Distribution", "xlab": f"abs({self.name})", "ylab": "Proportion", "ylim": [0, 1.03]}

    def quantiles(self, ax: Axes, style: Style) -> dict[str, object]:
        self._points(ax, normal_scores(self.values), self.values, style)
        if np.isfinite(self.values).any():
            quartile_line(ax, self.values)
        return {"main": "Residual QQ", "xlab": "Normal Quantiles", "ylab": "Residual Quantiles"}
