"""`plotd`: the distribution of a model's predictions within each observed class."""

import math
from collections.abc import Sequence

import numpy as np

from rflex.arguments import as_count, as_flag, as_number, invisible, require_model
from rflex.effects.residuals import Predicted
from rflex.effects.variables import estimated, prior_weights
from rflex.graphics.pages import Drawn, Panels
from rflex.hints import Numbers
from rflex.model import Model
from rflex.state import ModelState

_COLORS = ("gray70", 1, "lightblue", "brown", "pink", 2, 3, 4)


@invisible
def plotd(
    object: Model[ModelState],
    hist: bool = False,
    type: str | None = None,
    nresponse: int | str | None = None,
    dichot: bool = False,
    *,
    col: object = _COLORS,
    fill: object = None,
    breaks: Numbers = "Sturges",
    labels: bool = False,
    adjust: float = 1,
    legend: bool = True,
    legend_names: Sequence[str] | None = None,
    legend_pos: str | Numbers = "best",
    vline_col: object = 0,
    vline_thresh: float = 0.5,
    xaxis_cex: float | None = None,
    ax: Panels = None,
    **cosmetics: object,
) -> Drawn:
    """Plot the density of the predictions for each class of the response. The less they overlap, the better the model.

    Parameters
    ----------
    object : model
        A numeric response has two classes: its two values, or else those up to 0 and those above.
    hist, breaks, labels : bool; "Sturges", a number or the breaks; bool
        Draw histograms, and write the count on each bar.
    type, nresponse
        The type of `predict`, which may be "class", and which of its columns. By default each column gets a panel.
    dichot : bool
        Merge all classes but the column's own, or but the first.
    adjust : float
        Multiplies the bandwidth of the normal kernel.
    col, fill, legend, legend_names, legend_pos, vline_col, vline_thresh, xaxis_cex, ax, **cosmetics
        Looks. `fill` colours the first class, and `vline_col` a line at `vline_thresh`. `legend_pos` is a place such as
        "topleft", or the coordinates of the legend's top left corner.

    Returns
    -------
    The axes.

    References
    ----------
    Silverman (1986), Density Estimation for Statistics and Data Analysis, equation 3.31.

    Examples
    --------
    >>> plotd(glm("am ~ wt", data("mtcars"), family=binomial)).get_xlabel()
    'Predicted Value'
    """
    from rflex import graphics

    model = require_model(object, Model, "plotd", "a fitting function")
    predicted, hist = Predicted.of(model, type), as_flag(hist, "hist")
    if as_flag(labels, "labels") and not hist:
        raise ValueError("labels=True writes the counts of a histogram, so it needs hist=True")
    style, colors = graphics.Style.of(cosmetics, plotd), graphics.color_list(col)
    shade = graphics.color((colors[0] if hist else 0) if fill is None else fill, "fill")
    line, adjust = graphics.color(vline_col, "vline_col"), as_number(adjust, "adjust", above=0)
    is_many = nresponse is None and len(predicted.names) > 1 + predicted.response.is_factor
    columns = range(len(predicted.names)) if is_many else [predicted.choose(nresponse)]
    groups = [_classes(model, predicted, column, as_flag(dichot, "dichot")) for column in columns]
    if legend_names is not None and len(legend_names) != len(groups[0]):
        raise ValueError(f"legend_names needs a name for each of the {len(groups[0])} classes")
    axes = graphics.panels(len(columns), ax)
    has_weight = prior_weights(model) > 0
    for panel, column, classes in zip(axes, columns, groups):
        values, handles = np.where(has_weight, predicted.values[:, column], np.nan), []
        places = np.arange(1, len(predicted.classes) + 1)
        edges = (
            np.add.outer(places, [-0.25, 0.25]).ravel() if len(places) else _edges(values[np.isfinite(values)], breaks)
        )
        for number, members in enumerate(classes.values()):
            own = values[members & np.isfinite(values)]
            look = style.line_options(number)
            look["color"] = colors[number % len(colors)]
            if hist:
                x, y = edges.repeat(2), np.pad(np.histogram(own, edges)[0].repeat(2), 1)
            else:
                x, y = _density(own, adjust)
            if not number and shade != "none":
                panel.fill_between(x, y, color=shade, linewidth=0)
            handles += panel.plot(x, y, **look)
            middles = edges[:-1] + np.diff(edges) * (number + 0.5) / len(classes)  # side by side, so that none collide
            for middle, count in zip(middles, y[1:-1:2]) if labels else ():
                panel.annotate(str(count or ""), (middle, count), ha="center", va="bottom", size="x-small")
        if line != "none":
            panel.axvline(as_number(vline_thresh, "vline_thresh"), color=line, linewidth=1)
        if as_flag(legend, "legend"):
            names = list(classes) if legend_names is None else legend_names
            if isinstance(legend_pos, str):
                graphics.legend(panel, handles, names, legend_pos)
            else:
                corner = [as_number(value, "legend_pos") for value in np.resize(legend_pos, 2)]
                graphics.legend(panel, handles, names, "topleft", bbox_to_anchor=corner, bbox_transform=panel.transData)
        style.finish(panel, main=predicted.names[column], xlab="Predicted Value", ylab="Count" if hist else "Density")
        if len(places):
            graphics.category_axis(panel, predicted.classes)
        if xaxis_cex is not None:
            panel.tick_params("x", labelsize=9 * as_number(xaxis_cex, "xaxis_cex", above=0))
    return graphics.drawn(axes)


def _classes(model: Model[ModelState], predicted: Predicted, column: int, dichot: bool) -> dict[str, np.ndarray]:
    """The rows of each class that occurs, by its name."""
    response, name = predicted.response, predicted.names[column]
    if response.is_factor:
        found = {level: response.values == code for code, level in enumerate(response.levels)}
        if dichot:
            own = name if name in found else response.levels[0]
            found = {own: found[own], f"not {own}": ~found[own]}
        return {label: members for label, members in found.items() if members.any()}
    y = estimated(model, response, predicted.names, column)
    if len(np.unique(y)) == 2:
        return {f"{name} == {y.min():g}": y == y.min(), f"{name} != {y.min():g}": y != y.min()}
    if not y.min() <= 0 < y.max():
        raise ValueError(f"plotd() needs classes, but {name} has neither two values nor values on both sides of 0")
    return {f"{name} <= 0": y <= 0, f"{name} > 0": y > 0}


def _edges(values: np.ndarray, breaks: Numbers) -> np.ndarray:
    from matplotlib.ticker import MaxNLocator

    if np.ndim(breaks):
        edges = np.sort(np.asarray(breaks, dtype=float))
        if not edges[0] <= values.min() <= values.max() <= edges[-1]:
            raise ValueError(f"breaks must span the predictions, from {values.min():g} to {values.max():g}")
        return edges
    count = math.ceil(math.log2(len(values)) + 1) if breaks == "Sturges" else as_count(breaks, "breaks", minimum=1)
    return np.asarray(MaxNLocator(math.ceil(1.4 * count), steps=[1, 2, 5, 10]).tick_values(values.min(), values.max()))


def _density(values: np.ndarray, adjust: float) -> tuple[np.ndarray, np.ndarray]:
    from scipy.ndimage import gaussian_filter1d

    if len(values) < 2:
        raise ValueError("a density needs at least 2 rows in each class; use hist=True")
    deviation = values.std(ddof=1)
    spread = min(deviation, np.ptp(np.quantile(values, [0.25, 0.75])) / 1.34) or deviation
    # The floor keeps the spike of equal predictions finite.
    width = adjust * 0.9 * max(spread, 1e-3 * (np.ptp(values) or abs(values[0]) or 1)) * len(values) ** -0.2
    heights, edges = np.histogram(values, 2048, (values.min() - 3 * width, values.max() + 3 * width), density=True)
    return (edges[1:] + edges[:-1]) / 2, gaussian_filter1d(heights, width / (edges[1] - edges[0]), mode="constant")
