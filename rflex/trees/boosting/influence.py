"""How much each predictor matters: the gains of its splits, or the loss from shuffling it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, public
from rflex.base.random import borrowed_stream
from rflex.base.sampling import sample_positions
from rflex.columns.labelled import in_label_order
from rflex.formatting.printing import r_text
from rflex.model import Model
from rflex.state import present
from rflex.trees.boosting.predict import link_values
from rflex.trees.boosting.state import GbmState, gbm_state

if TYPE_CHECKING:
    from rflex.graphics.pages import Panels
    from rflex.graphics.style import Style


def _given_or_best(state: GbmState, n_trees: int | None) -> int:
    if n_trees is not None:
        return as_count(n_trees, "n_trees", minimum=1, maximum=state.n_iterations)
    print(f"n.trees not given. Using {state.best_iteration} trees.")
    return state.best_iteration


@public
def relative_influence(
    object: Model[GbmState], n_trees: int | None = None, scale_: bool = False, sort_: bool = False
) -> pd.Series:
    """The sum of the gains of each predictor's splits.

    Parameters
    ----------
    object : Gbm
    n_trees : int, optional
        The iterations to count; by default those that `predict` would use.
    scale_, sort_ : bool
        Divide by the largest; sort downwards.

    Returns
    -------
    Series

    References
    ----------
    Friedman (2001), Greedy function approximation: a gradient boosting machine, Annals of Statistics 29.

    Examples
    --------
    >>> set_seed(1)
    >>> fit = gbm("upo3 ~ .", data("ozone"), distribution="gaussian")
    >>> relative_influence(fit, 100, sort_=True).index[0]
    'sbtp'
    """
    state = gbm_state(object, "relative_influence")
    is_scaled, is_sorted = as_flag(scale_, "scale_"), as_flag(sort_, "sort_")
    gains = pd.Series(state.trees.gains(_given_or_best(state, n_trees) * state.n_classes), state.predictors.names)
    gains = gains / gains.max() if is_scaled else gains
    return gains.sort_values(kind="stable").iloc[::-1] if is_sorted else gains


@public
def permutation_test_gbm(object: Model[GbmState], n_trees: int | None = None) -> np.ndarray:
    """How far the mean loss of all rows rises above the training error when each predictor in turn is shuffled.

    Parameters
    ----------
    object : Gbm
        With its data kept, and of any distribution but coxph, multinomial and pairwise.
    n_trees : int, optional
        As in `relative_influence`.

    Returns
    -------
    ndarray
        A value for each predictor. One permutation, drawn from R's stream, serves them all.

    References
    ----------
    Breiman (2001), Random forests, Machine Learning 45.

    Examples
    --------
    >>> len(permutation_test_gbm(gbm("upo3 ~ .", data("ozone"), distribution="gaussian"), 100))
    9
    """
    state = gbm_state(object, "permutation_test_gbm")
    if not state.distribution.is_pointwise:
        raise NotImplementedError(f"permutation_test_gbm() is not available for {state.distribution.name}")
    sample = present(state.sample)
    count, x = _given_or_best(state, n_trees), sample.x.copy("F")
    with borrowed_stream() as stream:
        shuffled = sample_positions(stream, len(x))
    loss = state.distribution.loss(replace(sample, n_train=len(x)), 1)
    fit, rises = link_values(state, x, [count])[0, 0], np.zeros(x.shape[1])
    for j in np.flatnonzero(state.trees.gains(count)).tolist():
        numbers, (before, after) = np.flatnonzero(state.trees.uses(j)[:count]), np.zeros((2, len(x)))
        state.trees.add_to(before, numbers, x)
        x[:, j] = sample.x[shuffled, j]
        state.trees.add_to(after, numbers, x)
        x[:, j] = sample.x[:, j]
        loss.start_from(fit + (after - before))
        rises[j] = loss.mean_loss() - state.train_error[count - 1]
    return rises


class InfluenceTable(pd.DataFrame):
    """The summary of a boosted model: a frame with the columns `var` and `rel.inf`, which prints as in R."""

    def __repr__(self) -> str:
        return r_text(pd.DataFrame(self))


def influence_table(
    state: GbmState, influence: pd.Series | np.ndarray, sorts: bool, normalises: bool
) -> InfluenceTable:
    ordered = in_label_order(influence, state.predictors.names, "the result of method")
    names, values = np.array(state.predictors.names, dtype=object), np.maximum(np.asarray(ordered, dtype=float), 0)
    if values.shape != names.shape:
        raise ValueError(f"method must return a number for each of the {len(names)} predictors")
    if normalises:
        with np.errstate(invalid="ignore"):
            values = 100 * values / values.sum()
    order = np.argsort(-values, kind="stable") if sorts else np.arange(len(values))
    index = pd.Index(names[order]) if isinstance(influence, pd.Series) else pd.RangeIndex(1, len(values) + 1)
    return InfluenceTable({"var": names[order], "rel.inf": values[order]}, index)


def plot_influence(table: pd.DataFrame, ax: Panels, style: Style) -> None:
    from rflex.graphics import color_list, escape, one_panel

    n = len(table)
    panel = one_panel(ax, size=(6.0, min(max(4.5, 0.2 * n), 30)))
    shades = [(0, green, 1) for green in np.linspace(0, 1, n)] if style.col is None else color_list(style.col, n)[::-1]
    places = np.arange(n, 0, -1)
    panel.barh(places, table["rel.inf"].fillna(0), color=shades, edgecolor="black", linewidth=0.7)
    style.finish(panel, xlab="Relative influence")
    panel.set_yticks(places, [escape(name) for name in table["var"]], rotation=0)
