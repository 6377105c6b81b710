"""Plots of a tree's errors."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from rflex.arguments import as_flag, invisible, match_choice, warn
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import number_text
from rflex.formatting.rounding import signif
from rflex.graphics.marks import legend
from rflex.graphics.pages import Drawn, Panels, drawn, one_panel, panels
from rflex.graphics.point_labels import label_points
from rflex.graphics.style import Style
from rflex.trees.cart.methods.means import Means
from rflex.trees.cart.pruning import lowest, validated_errors
from rflex.trees.cart.report import printcp
from rflex.trees.cart.state import RpartModel, as_tree

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_MARKS = 60  # beyond this many rows of the cp table, circles would merge


def _error_bars(ax: Axes, x: np.ndarray, errors: np.ndarray, spreads: np.ndarray, style: Style) -> None:
    is_crowded = len(x) > MOST_MARKS
    ax.vlines(x, errors - spreads, errors + spreads, color="0.8" if is_crowded else "0.45", linewidth=0.9)
    style.with_defaults(type="l" if is_crowded else "o", pch=21, bg="white").draw(ax, x, errors)


def _limits(errors: np.ndarray, spreads: np.ndarray) -> tuple[float, float]:
    spreads = np.nan_to_num(spreads)
    finite = np.isfinite(errors)
    return ((errors - spreads)[finite].min() - 0.1, (errors + spreads)[finite].max() + 0.1) if finite.any() else (0, 1)


@invisible
def plotcp(
    x: RpartModel,
    minline: bool = True,
    lty: object = 3,
    col: object = 1,
    upper: str = "size",
    *,
    ax: Panels = None,
    **cosmetics: object,
) -> Axes:
    """Plot the cross-validated error, give or take one standard error, against the complexity.

    Parameters
    ----------
    x : tree from `rpart`
    minline : bool
        Draw a line, of type `lty` and colour `col`, one standard error above the least error. The leftmost point
        below it is the tree of `prune(x, cp="1se")`.
    upper : {"size", "splits", "none"}
        What the upper axis counts.
    ax, **cosmetics

    Returns
    -------
    Axes

    Examples
    --------
    >>> plotcp(rpart("upo3 ~ .", data("ozone"), cp=0.003)).get_ylabel()
    'X-val Relative Error'
    """
    from rflex.trees.lettering import label_ticks

    fit, style, line = as_tree(x, "plotcp"), Style.of(cosmetics, plotcp), Style.of({"lty": lty, "col": col}, plotcp)
    errors, spreads = validated_errors(fit, "plotcp()")
    upper, minline = match_choice(upper, ("size", "splits", "none"), "upper"), as_flag(minline, "minline")
    cp, n_splits = fit.cp_columns[:2]
    panel = one_panel(ax, size=(min(max(6.0, 0.65 * len(cp)), 9.0), 4.5))
    _error_bars(panel, np.arange(1, len(cp) + 1), errors, spreads, style)
    if minline:
        panel.axhline(errors[lowest(errors)] + spreads[lowest(errors)], **line.line_options())
    with np.errstate(invalid="ignore"):
        between = signif(np.sqrt(cp * np.append(np.inf, cp[:-1])), 2)
    label_ticks(panel.xaxis, [number_text(value) for value in between.tolist()], panel)
    if upper != "none":
        top = panel.secondary_xaxis("top")
        label_ticks(top.xaxis, [str(int(count) + (upper == "size")) for count in n_splits], panel)
        top.set_xlabel("size of tree" if upper == "size" else "number of splits")
        top.tick_params(labelsize=0.9 * float(top.xaxis.label.get_fontsize()) * (style.cex_axis or 1))
    style.finish(panel, xlab="cp", ylab="X-val Relative Error", ylim=_limits(errors, spreads), bty="o")
    return panel


@invisible
def rsq_rpart(x: RpartModel, *, ax: Panels = None) -> Drawn:
    """Print the cp table, and plot R-squared and the cross-validated error by number of splits.

    Parameters
    ----------
    x : tree from `rpart`
    ax : optional
        Two axes, or a figure.

    Returns
    -------
    ndarray
        The two axes.

    Examples
    --------
    >>> axes = rsq_rpart(rpart("mpg ~ wt + hp", data("mtcars")))
    <BLANKLINE>
    Regression tree:
    ...
    """
    fit = as_tree(x, "rsq_rpart")
    errors, spreads = validated_errors(fit, "rsq_rpart()")
    left, right = axes = panels(2, ax)
    printcp(x)
    if not isinstance(fit.method, Means):
        warn("R-squared may not be applicable for this method")
    n_splits, apparent = fit.cp_columns[1:3]
    style = Style(lty=(1, 2), xlab="Number of Splits")
    marks = {"marker": "o", "markersize": 4.5, "markerfacecolor": "white"} if len(errors) <= MOST_MARKS else {}
    lines = [style.lines(left, n_splits, 1 - share, i, **marks) for i, share in enumerate((apparent, errors))]
    legend(left, lines, ["Apparent", "X Relative"])
    style.finish(left, ylab="R-square", ylim=(0, 1))
    _error_bars(right, n_splits, errors, spreads, style)
    style.finish(right, ylab="X Relative Error", ylim=_limits(errors, spreads))
    for panel in axes:
        panel.locator_params("x", integer=True)
    return drawn(axes)


@invisible
def meanvar(
    tree: RpartModel, xlab: str = "ave(y)", ylab: str = "ave(deviance)", *, ax: Panels = None, **cosmetics: object
) -> NamedList:
    """Mark and number each leaf at its mean and variance.

    Parameters
    ----------
    tree : regression tree from `rpart`
    xlab, ylab, ax, **cosmetics

    Returns
    -------
    NamedList
        The leaves' `x`, `y` and `label`, and the axes as `ax`.

    Examples
    --------
    >>> meanvar(rpart("mpg ~ wt", data("mtcars"))).label.tolist()
    [4, 5, 3]
    """
    fit, style = as_tree(tree, "meanvar"), Style.of(cosmetics, meanvar)
    if not isinstance(fit.method, Means):
        raise ValueError("meanvar() needs a regression tree")
    leaves, panel = fit.tree.nodes[~fit.tree.is_inner], one_panel(ax)
    found = NamedList(
        x=leaves["value"].copy(), y=leaves["risk"] / leaves["weight"], label=leaves["number"].copy(), ax=panel
    )
    ink = style.line_options()["color"]
    panel.plot(found.x, found.y, ".", markersize=4, color=ink)
    panel.margins(0.08)
    style.finish(panel, xlab=xlab, ylab=ylab)
    label_points(panel, found.x, found.y, np.arange(len(leaves)), list(map(str, found.label)), 8, ink)
    return found
