"""Partial dependence (Friedman 2001): the mean prediction when one variable is set to each of some values."""

from __future__ import annotations

import numbers
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.arguments import as_count, as_flag, invisible, suggestion
from rflex.columns.column import Column, level_label
from rflex.columns.reading import read_weights
from rflex.columns.source import Source, is_table, read_matrix, read_table
from rflex.design.transforms import FACTOR_MAKERS
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, Vector
from rflex.language.expression import function_name, symbol
from rflex.model import Model
from rflex.numerics.sums import quantiles
from rflex.trees.forest.importances import class_number
from rflex.trees.forest.prediction import complete_rows, decide, regression_means, walk
from rflex.trees.forest.state import ForestState, forest_state
from rflex.trees.forest.trees import encode, level_cells

if TYPE_CHECKING:
    from rflex.graphics.pages import Panels

MOST_POINTS = 51
KeptCells = tuple[np.ndarray, slice | np.ndarray]


@invisible
def partialPlot(
    x: Model[ForestState],
    pred_data: Data,
    x_var: str,
    which_class: object = None,
    w: Vector | None = None,
    plot: bool = True,
    add: bool = False,
    n_pt: int | None = None,
    rug: bool = True,
    *,
    ax: Panels = None,
    n_jobs: int | None = None,
    **cosmetics: object,
) -> NamedList:
    """Draw the partial dependence of a forest on one variable, and return its `x` and `y`.

    In classification, `y` is the log of a class's share of the votes less the mean log share of all classes.

    Parameters
    ----------
    x : RandomForest
    pred_data : DataFrame
        The rows to average over; usually the training data.
    x_var : str
        The name of the variable.
    which_class : optional
        By default the first class.
    w : array, optional
        The rows' weights in the average.
    plot, add, rug : bool
        Whether to draw; whether onto the current plot; whether to mark the variable's deciles.
    n_pt : int, optional
        The size of the grid: by default the number of distinct values, up to 51.
    ax : matplotlib axes, optional
    n_jobs : int, optional
        The most threads.
    **cosmetics
        Such as `main`, `xlab`, `col` and `lwd`.

    Returns
    -------
    NamedList
        The variable's values `x`, and the partial dependence `y` at each.

    References
    ----------
    Friedman (2001), Greedy function approximation: a gradient boosting machine, Annals of Statistics 29.

    Examples
    --------
    >>> cars = data("mtcars")
    >>> partialPlot(randomForest("mpg ~ .", cars, ntree=50), cars, "cyl").x.tolist()
    [4.0, 6.0, 8.0]
    """
    from rflex.graphics import Style

    state = forest_state(x, "partialPlot")
    if state.is_unsupervised:
        raise ValueError("partialPlot needs a forest with a response, and this one is unsupervised")
    source = _read_rows(state, pred_data)
    name = _variable_name(state, source, x_var)
    style = Style.of(cosmetics, partialPlot, main=f'Partial Dependence on "{name}"', xlab=f'"{name}"')
    plot, add, rug = as_flag(plot, "plot"), as_flag(add, "add"), as_flag(rug, "rug")
    focus = 0 if which_class is None else class_number(state, which_class, "which_class")
    weights = _row_weights(w, source)

    variable = source.column(name, copy=False)
    fitted = state.spec.types.get(symbol(name))
    if fitted and fitted.kind == "factor":
        variable = variable.as_factor().with_levels(fitted.levels)
    elif variable.is_factor:
        variable = variable.as_factor()
    if variable.missing().all():
        raise ValueError(f"{name!r} has no values in pred_data" + " that are levels of the fit" * variable.is_factor)
    derived = [v for v in state.spec.predictors if v.name != name and name in state.spec.data_columns([v])]
    if variable.is_factor and (derived or not (fitted or variable.type).ordered):
        grid, ticks = np.array(variable.levels, dtype=object), None
    else:
        values = variable.numbers()[~variable.missing()]
        size = min(len(pd.unique(values)), MOST_POINTS) if n_pt is None else as_count(n_pt, "n_pt", minimum=1)
        grid = np.linspace(values.min(), values.max(), size)
        if any(function_name(v.expr) in FACTOR_MAKERS for v in derived):
            grid = np.unique(values)  # the values between them are no levels
        ticks = quantiles(values, np.arange(1, 10) / 10) if size > 10 else np.unique(values)

    tables = (_derived_cells if derived else _direct_cells)(state, source, variable, grid)
    means = np.array([_mean_effect(state, cells, weights[kept], focus, n_jobs) for cells, kept in tables])
    if plot:
        from rflex.trees.forest.plots import plot_dependence

        plot_dependence(grid, means, ticks if rug else None, style, add, ax)
    return NamedList(x=grid, y=means)


def _read_rows(state: ForestState, pred_data: Data) -> Source:
    source = read_table(pred_data, "pred_data") if is_table(pred_data) else read_matrix(pred_data, "pred_data")
    if not source.has_names and len(source.names) == len(needed := state.spec.data_columns()):
        return source.renamed(needed)
    return source


def _variable_name(state: ForestState, source: Source, x_var: object) -> str:
    inputs = state.spec.data_columns()
    if not isinstance(x_var, str | numbers.Integral):
        raise TypeError(f"x_var must be the name of a variable, as a string; got a {type(x_var).__name__}")
    if (name := level_label(x_var)) not in inputs:
        raise ValueError(f"x_var={x_var!r} is not one of the forest's variables{suggestion(name, inputs)}")
    if absent := [column for column in inputs if column not in source.positions]:
        raise ValueError(f"pred_data lacks {', '.join(map(repr, absent))}")
    return name


def _row_weights(w: Vector | None, source: Source) -> np.ndarray:
    if w is None:
        return np.ones(source.n_rows or 0)
    source.align(w, "w")
    return read_weights(w, "w", source.n_rows or 0, "rows of pred_data")


def _cells_with(state: ForestState, source: Source, variable: Column, value: float | np.number) -> KeptCells:
    """The complete rows with the variable set to one value, and which rows those are."""
    constant = Column(np.full(len(variable), value), variable.type._replace(is_integer=False)).to_pandas()
    table = {name: source.raw(name) for name in state.spec.data_columns()} | {variable.name: constant}
    frame = complete_rows(state, table)
    if not frame.n_rows:
        raise ValueError("pred_data has no complete rows")
    kept = slice(None) if frame.rows.kept is None else frame.rows.kept
    return encode(frame.predictors, len(state.columns.names)), kept


def _derived_cells(state: ForestState, source: Source, variable: Column, grid: np.ndarray) -> Iterator[KeptCells]:
    """Terms such as `log(x)` are computed again at each point."""
    points = np.arange(len(grid), dtype=np.int32) if variable.is_factor else grid
    return (_cells_with(state, source, variable, point) for point in points)


def _direct_cells(state: ForestState, source: Source, variable: Column, grid: np.ndarray) -> Iterator[KeptCells]:
    cells, kept = _cells_with(state, source, variable, variable.values[~variable.missing()][0])
    column = state.columns.names.index(variable.name)
    points = np.arange(1.0, len(grid) + 1) if grid.dtype == object else grid
    for point in level_cells(np.arange(len(grid))) if state.columns.is_factor[column] else points:
        cells[:, column] = point
        yield cells, kept


def _mean_effect(state: ForestState, cells: np.ndarray, weights: np.ndarray, focus: int, n_jobs: int | None) -> float:
    totals, hashes, _ = walk(state, cells.__getitem__, len(cells), False, n_jobs)
    if state.is_regression:
        effects = regression_means(state, totals)
    else:
        decide(state, totals, hashes, state.cutoff)  # for its draws, which R makes too
        logs = np.log(np.maximum(totals / state.n_trees, np.finfo(float).eps))
        effects = logs[:, focus] - logs.mean(axis=1)
    return float((effects * weights).sum() / weights.sum())
