"""The plot of an earth model's variance model."""

import numpy as np

from rflex.arguments import as_count, as_flag
from rflex.graphics import Style, color, drawn, escape, panels, reference_line
from rflex.graphics.pages import Drawn, Panels
from rflex.hints import Numbers
from rflex.mars.predict import predicted_sd
from rflex.mars.state import SD_PER_ABSOLUTE, EarthState, VarianceModel
from rflex.smoothers.curves import lowess
from rflex.state import present

_GRID = 100


def plot_variance(
    state: EarthState,
    variance: VarianceModel,
    which: Numbers = (1, 2, 3),
    *,
    info: bool = False,
    caption: str | None = None,
    line_col: object = 2,
    min_sd_col: object = None,
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn:
    """The absolute residuals and their model, against 1 the fitted values and 2 the first predictor; 3 its residuals.

    In the second panel the other predictors are at their medians. `info` adds a lowess line to the first two.
    """
    style, line = Style.of(cosmetics, plot_variance, pch=20), color(line_col, "line_col")
    floor = line if min_sd_col is None else color(min_sd_col, "min_sd_col")
    numbers = [as_count(number, "which", minimum=1, maximum=3) for number in np.ravel(which).tolist()]
    rows, sizes = state.problem.counted_rows, present(variance.absolute_residuals)
    x, fitted = state.problem.x[:, rows], state.least_squares_fit[0][rows]
    expected, order = predicted_sd(state)[rows] / SD_PER_ABSOLUTE, fitted.argsort()
    grid = np.median(x, axis=1, keepdims=True).repeat(_GRID, axis=1)
    grid[0] = np.linspace(x[0].min(), x[0].max(), _GRID)
    shift = 0 if (offset := present(state.per_row).offset) is None else np.median(offset)
    along_first = variance.sd(grid, state.mars.predict(grid)[0] + shift) / SD_PER_ABSOLUTE
    views = {
        1: ("Fitted", fitted, (fitted[order], expected[order])),
        2: (state.coding.names[0], x[0], (grid[0], along_first)),
        3: ("Modelled Abs Residuals", expected, None),
    }
    axes = panels(len(numbers), ax)
    for panel, (name, across, curve) in zip(axes, map(views.__getitem__, numbers)):
        up, y_name = (sizes, "Abs Residuals") if curve else (sizes - expected, "VarMod Residuals")
        style.points(panel, across, up)
        if curve:
            panel.plot(*curve, color=line)
            panel.axhline(variance.min_sd / SD_PER_ABSOLUTE, color=floor, linestyle="--", linewidth=1)
            scales = (lambda size: size * SD_PER_ABSOLUTE, lambda sd: sd / SD_PER_ABSOLUTE)
            panel.secondary_yaxis("right", functions=scales).set_ylabel("StdDev")
        else:
            reference_line(panel, h=0)
        if as_flag(info, "info") or not curve:
            smooth = lowess(across, up)
            panel.plot(smooth.x, smooth.y, color=color("steelblue") if curve else line)
        style.finish(panel, main=f"{y_name} vs {name}", xlab=name, ylab=y_name)
    if caption is not None or (ax is None and len(axes) > 1):
        default = f'Variance Model  method="{variance.method}"'
        axes[0].figure.suptitle(escape(default if caption is None else caption), size="medium")
    return drawn(axes)
