"""`importance` and its dot chart."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, invisible, public
from rflex.columns.column import level_label
from rflex.columns.vectors import name_index
from rflex.hints import Vector
from rflex.model import Model
from rflex.trees.forest.state import ForestState, forest_state

if TYPE_CHECKING:
    from rflex.graphics.pages import Panels


def class_number(state: ForestState, label: object, name: str) -> int:
    """The class, from 0, that has this label."""
    if state.is_regression:
        raise ValueError(f"{name} needs a classification forest, and this one is a regression")
    if level_label(label) not in state.response.levels:
        raise ValueError(f"{name} must be one of the classes {list(state.response.levels)}; got {label!r}")
    return state.response.levels.index(level_label(label))


def _is_rounding(errors: np.ndarray, state: ForestState) -> np.ndarray:
    """R's bound is absolute, and would take all errors of a response in small units for zero."""
    is_small = errors < np.finfo(float).eps
    if state.is_regression and errors[is_small].any():
        is_small &= errors <= np.finfo(float).eps * state.out_of_bag.response_variance()
    return is_small


@public
def importance(
    x: Model[ForestState], type: int | None = None, class_: object = None, scale: bool = True
) -> pd.DataFrame:
    """The importance of each variable: the loss of accuracy when it is shuffled, and the impurity that it removes.

    Parameters
    ----------
    x : RandomForest
        The first measure needs a fit with `importance=True`.
    type : 1 or 2, optional
        Only the first measure, or only the second.
    class_ : optional
        With `type=1`, the measure within this class.
    scale : bool
        Divide the first measure by its standard error.

    Returns
    -------
    DataFrame
        A row for each variable, and a column for each measure.

    References
    ----------
    Breiman (2001), Random forests, Machine Learning 45.

    Examples
    --------
    >>> set_seed(1)
    >>> importance(randomForest("mpg ~ wt + qsec", data("mtcars"))).IncNodePurity.idxmax()
    'wt'
    """
    state = forest_state(x, "importance")
    values, errors, names = state.importance.copy(), state.importance_errors, state.measures
    which = None if type is None else as_count(type, "type", minimum=1, maximum=2)
    if errors is None and (which == 1 or class_ is not None):
        raise ValueError("permutation importance was not computed; fit the forest with importance=True")
    if which == 2 and class_ is not None:
        raise ValueError("there is no class-specific measure of type 2")
    column = len(names) - 2 if class_ is None else class_number(state, class_, "class_")
    if as_flag(scale, "scale") and errors is not None:
        values[:, :-1] /= np.where(_is_rounding(errors, state), 1, errors)
    chosen = slice(None) if which is None else slice(column, column + 1) if which == 1 else slice(-1, None)
    return pd.DataFrame(values[:, chosen], name_index(state.columns.names), name_index(names[chosen]), copy=False)


@invisible
def varImpPlot(
    x: Model[ForestState],
    sort: bool = True,
    n_var: int | None = None,
    type: int | None = None,
    class_: object = None,
    scale: bool = True,
    *,
    labels: Vector | None = None,
    color: object = None,
    lcolor: object = "gray",
    pt_cex: float | None = None,
    ax: Panels = None,
    **cosmetics: object,
) -> pd.DataFrame:
    """Draw a dot chart of each overall measure of importance, and return those measures.

    Parameters
    ----------
    x : RandomForest
    sort : bool
        Put the most important variable at the top.
    n_var : int, optional
        How many variables to show; by default up to 30.
    type, class_, scale
        As in `importance`.
    labels, color, lcolor, pt_cex : optional
        As for R's dot charts: names from the bottom row up, the colours of the dots and lines, and the dots' size.
    ax : matplotlib axes, optional
        One for each measure.
    **cosmetics
        Such as `main`, `col` and `pch`.

    Returns
    -------
    DataFrame
        A row for each variable, and a column for each measure.

    Examples
    --------
    >>> list(varImpPlot(randomForest("mpg ~ .", data("mtcars"), ntree=50, importance=True)))
    ['%IncMSE', 'IncNodePurity']
    """
    from rflex.graphics import Style
    from rflex.trees.forest.plots import dot_charts, typed_name

    dots = {name: value for name, value in (("col", color), ("cex", pt_cex)) if value is not None}
    style = Style.of(cosmetics | dots, varImpPlot, main=typed_name(x, sys._getframe()), pch=21)
    forest_state(x, "varImpPlot")
    measures = importance(x, type, class_, scale).iloc[:, -2:]
    n_shown = 30 if n_var is None else as_count(n_var, "n_var", minimum=1)
    dot_charts(measures, as_flag(sort, "sort"), n_shown, labels, lcolor, style, ax)
    return measures
