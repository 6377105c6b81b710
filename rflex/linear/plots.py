"""The six diagnostic plots of a linear or generalized linear model."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, warn
from rflex.columns.column import Column
from rflex.formatting.printing import label_texts
from rflex.graphics import Style, category_axis, color, drawn, escape, legend, panels, reference_line
from rflex.graphics.colors import as_vector
from rflex.graphics.point_labels import label_points
from rflex.graphics.quantiles import normal_scores, quartile_line
from rflex.hints import Numbers, Vector
from rflex.linear.influence import Influence
from rflex.linear.state import RegressionState

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from rflex.graphics.pages import Drawn, Panels

CAPTIONS = (
    "Residuals vs Fitted",
    "Q-Q Residuals",
    "Scale-Location",
    "Cook's distance",
    "Residuals vs Leverage",
    "Cook's distance vs Leverage",
)


def plot_diagnostics(
    fit: RegressionState,
    which: Numbers = (1, 2, 3, 5),
    *,
    caption: Vector = CAPTIONS,
    sub_caption: str | None = None,
    id_n: int | None = 3,
    labels_id: Vector | None = None,
    cex_id: float = 0.75,
    qqline: bool = True,
    cook_levels: Numbers = (0.5, 1.0),
    add_smooth: bool = True,
    iter_smooth: int | None = None,
    ask: bool = False,
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn:
    """Draw the panels `which`, numbered from 1 as in `caption`, on one figure.

    The `id_n` most extreme rows get their `labels_id`. `sub_caption` is a title for the figure, `cook_levels` are the
    contours of Cook's distance, and `iter_smooth` the robustness steps of the lowess lines (3, or 0 for a glm).
    """
    style = Style.of(cosmetics, plot_diagnostics, col="gray20")
    if as_flag(ask, "ask"):
        raise NotImplementedError("plot() draws all its panels at once, so it has no ask=True")
    numbers = sorted({as_count(number, "which", minimum=1, maximum=6) for number in as_vector(which)})
    if not numbers:
        raise ValueError("which names no panel; choose from 1 to 6")
    drawer = _Diagnostics(fit, style, as_count(id_n or 0, "id_n"), labels_id, as_number(cex_id, "cex_id", minimum=0))
    drawer.has_qq_line, drawer.has_smooth = as_flag(qqline, "qqline"), as_flag(add_smooth, "add_smooth")
    drawer.cook_levels = [as_number(level, "cook_levels", above=0) for level in as_vector(cook_levels)]
    drawer.robust_steps = 3 * (not drawer.is_glm) if iter_smooth is None else as_count(iter_smooth, "iter_smooth")
    if drawer.hat.max() == 1 and numbers != [1]:
        left_out = ", ".join(label_texts(drawer.labels[drawer.hat == 1][:10]))
        warn(f"not plotting observations with leverage one: {left_out}")
    painters = (drawer.residuals, drawer.quantiles, drawer.spread, drawer.cook, drawer.leverage, drawer.cook_leverage)
    captions, axes = as_vector(caption), panels(len(numbers), ax)
    for panel, number in zip(axes, numbers):
        title = captions[number - 1] if number <= len(captions) else None
        style.finish(panel, **{"main": title} | painters[number - 1](panel))
    if sub_caption:
        axes[0].figure.suptitle(escape(sub_caption))
    return drawn(axes)


class _Diagnostics:
    """Each panel's method draws it, and returns its labels and limits."""

    has_qq_line: bool
    has_smooth: bool
    cook_levels: list[float]
    robust_steps: int

    def __init__(
        self, fit: RegressionState, style: Style, n_labelled: int, labels: Vector | None, label_size: float
    ) -> None:
        self.fit, self.style, self.n_labelled, self.label_size = fit, style, n_labelled, label_size
        self.measures = measures = Influence(fit)
        self.is_glm = fit.is_generalized
        names = fit.rows.index if labels is None else np.array(as_vector(labels), dtype=object)
        if len(names) != fit.frame.n_rows:
            raise ValueError(f"labels_id has {len(names)} labels but the fit used {fit.frame.n_rows} rows")
        self.labels, self.fitted, self.hat = names[measures.used], fit.eta[measures.used], measures.hat
        self.standardized, self.distances = measures.standardized("pearson"), measures.cooks_distance()
        self.fitted_name = "Predicted values" if self.is_glm else "Fitted values"
        self.standardized_name = "Std. Pearson resid." if self.is_glm else "Standardized residuals"

    def _scatter(self, ax: Axes, x: np.ndarray, y: np.ndarray, extremity: np.ndarray, smooth: bool = True) -> None:
        from rflex.smoothers.curves import lowess

        self.style.points(ax, x, y)
        shown = np.isfinite(x) & np.isfinite(y)
        if smooth and self.has_smooth and shown.sum() > 1:
            line = lowess(x[shown], y[shown], iter=self.robust_steps)
            ax.plot(line.x, line.y, color=color(2), linewidth=1.2)
        self._name_extremes(ax, x, y, extremity)

    def _name_extremes(self, ax: Axes, x: np.ndarray, y: np.ndarray, extremity: np.ndarray) -> None:
        rows = np.argsort(-np.abs(extremity))[: self.n_labelled]
        label_points(ax, x, y, rows, label_texts(self.labels[rows]), 10 * self.label_size)

    def residuals(self, ax: Axes) -> dict[str, str]:
        values = self.measures.pearson if self.is_glm else self.fit.residuals("response")[self.measures.used]
        self._scatter(ax, self.fitted, values, values)
        reference_line(ax, h=0)
        return {"xlab": self.fitted_name, "ylab": "Pearson Residuals" if self.is_glm else "Residuals"}

    def quantiles(self, ax: Axes) -> dict[str, str]:
        """A glm's deviance residuals need not be symmetric, so their sizes are compared with the half-normal."""
        values = np.abs(self.measures.standardized("deviance")) if self.is_glm else self.standardized
        self._scatter(ax, normal_scores(values, half=self.is_glm), values, values, smooth=False)
        if self.has_qq_line and np.isfinite(values).sum() > 1:
            quartile_line(ax, values, half=self.is_glm)
        ylab = "|Std. Deviance resid.|" if self.is_glm else self.standardized_name
        return {"xlab": "Theoretical Quantiles", "ylab": ylab}

    def spread(self, ax: Axes) -> dict[str, str]:
        self._scatter(ax, self.fitted, np.sqrt(np.abs(self.standardized)), self.standardized)
        ax.set_ylim(bottom=0)
        return {"xlab": self.fitted_name, "ylab": f"√|{self.standardized_name}|"}

    def cook(self, ax: Axes) -> dict[str, str]:
        numbers = np.arange(1.0, len(self.hat) + 1)
        # Where spikes are closer than pixels, the tallest of each run covers the others.
        starts = np.arange(0, len(numbers), -(-len(numbers) // 4000))
        ax.vlines(numbers[starts], 0, np.fmax.reduceat(self.distances, starts), **self.style.line_options())
        ax.set_ylim(0, 1.05 * ax.get_ylim()[1])
        self._name_extremes(ax, numbers, self.distances, self.distances)
        return {"xlab": "Obs. number", "ylab": "Cook's distance"}

    def leverage(self, ax: Axes) -> dict[str, str]:
        factors = [column for column in self.fit.frame.predictors if column.is_factor]
        reference_line(ax, h=0)
        if factors and np.ptp(self.hat) < 1e-10 * self.hat.mean():
            return self._by_levels(ax, factors)
        self._scatter(ax, self.hat, self.standardized, self.distances)
        ax.set_xlim(left=0)
        ax.set_autoscale_on(False)
        if self.cook_levels and self.fit.rank:
            bottom, top = ax.get_ylim()
            ax.set_ylim(bottom - 0.12 * (top - bottom), top)  # room for the legend
            hat = np.linspace(0, min(ax.get_xlim()[1], 0.999), 201)[1:]
            for level in self.cook_levels:
                height = np.sqrt(level * self.fit.rank * (1 - hat) / hat)
                contours = ax.plot(hat, height, hat, -height, color=color(8), linestyle="--", linewidth=0.9)
                for y in (height[-1], -height[-1]):
                    if ax.get_ylim()[0] < y < ax.get_ylim()[1]:
                        ax.annotate(f" {level:g}", (hat[-1], y), va="center", size=8, color=color("gray45"))
            legend(ax, contours[:1], ["Cook's distance"], "bottomleft", labelcolor=color("gray45"))
        return {"xlab": "Leverage", "ylab": self.standardized_name}

    def _by_levels(self, ax: Axes, factors: list[Column]) -> dict[str, str]:
        """In a balanced design every row has the same leverage, so the cells take its place."""
        sizes = [len(column.levels) for column in factors]
        cells = np.ravel_multi_index([column.codes[self.measures.used] for column in factors], sizes)
        category_axis(ax, factors[0].levels)
        self._scatter(ax, 0.5 + (cells + 0.5) / math.prod(sizes[1:]), self.standardized, self.standardized)
        xlab = f"Factor Level Combinations, by {factors[0].name}"
        return {"main": "Residuals vs Factor Levels", "xlab": xlab, "ylab": self.standardized_name}

    def cook_leverage(self, ax: Axes) -> dict[str, str]:
        """On the axis h / (1 - h), equal standardized residuals lie on lines through the origin."""
        from matplotlib.ticker import MaxNLocator

        self._scatter(ax, self.hat / self.measures.rest, self.distances, self.distances)
        (_, right), (_, top) = ax.set_xlim(left=0), ax.set_ylim(bottom=0)
        ticks = [tick for tick in MaxNLocator(5).tick_values(0, right / (1 + right)) if tick < right / (1 + right)]
        ax.set_xticks([tick / (1 - tick) for tick in ticks], [f"{tick:g}" for tick in ticks])
        for size in MaxNLocator(5).tick_values(0, np.fmax.reduce(np.abs(self.standardized), initial=1))[1:]:
            slope = size * size / max(self.fit.rank, 1)
            end = min(right, top / slope)
            ax.plot([0, end], [0, slope * end], color=color(8), linestyle="--", linewidth=0.9, zorder=1)
            ax.annotate(f"{size:g}", (0.97 * end, 0.97 * slope * end), va="top", size=8, color=color("gray45"))
        return {"xlab": "Leverage", "ylab": "Cook's distance"}
