"""`rfImpute`: missing predictors filled in from the rows that a forest finds near."""

import sys
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, public
from rflex.columns.column import Column
from rflex.columns.source import table_like
from rflex.design.build import is_formula
from rflex.hints import Data, Subset, Table
from rflex.language.call import argument_expressions
from rflex.language.deparse import deparse
from rflex.language.scope import Scope
from rflex.numerics.sums import column_means, column_sums
from rflex.trees.forest.fit import randomForest
from rflex.trees.forest.reading import read_frame
from rflex.trees.forest.roughfix import filled


def _from_neighbours(column: Column, missing: np.ndarray, proximity: np.ndarray) -> Column:
    near, known, values = proximity[missing][:, ~missing], column.values[~missing], column.values.copy()
    if column.is_factor:
        levels = np.unique(known)
        # Extended precision, as in R's mean, so that equal means tie.
        means = [column_means(near[:, known == level].T) for level in levels]
        values[missing] = np.where(near.any(axis=1), levels[np.argmax(means, axis=0)], np.bincount(known).argmax())
    else:
        sums, totals = column_sums((near * known).T), column_sums(near.T)
        values[missing] = np.where(totals > 0, sums / (1e-8 + totals), np.median(known))
    return Column(values, column.type._replace(is_integer=False), column.name)


@public
def rfImpute(
    x: str | Data,
    y: Data | None = None,
    iter: int = 5,
    ntree: int = 300,
    *,
    data: Data | None = None,
    subset: Subset | None = None,
    **options: Any,
) -> Table:
    """Fill in missing predictors, and return them after the response. Each round prints its out-of-bag error.

    From `na_roughfix` on, each round grows a forest. A missing number becomes the mean of the known ones weighted by
    proximity, and a missing level becomes the one with the highest mean proximity.

    Parameters
    ----------
    x, y, data
        A formula and its data, or predictors and a response. The response must be complete.
    iter, ntree : int
        The number of rounds, and of trees in each.
    subset : optional
        The rows to use.
    **options
        Further arguments of `randomForest`.

    Returns
    -------
    table
        The response, and then the filled predictors.

    Examples
    --------
    >>> filled = rfImpute("Temp ~ .", data("airquality"), iter=1, ntree=50, do_trace=False)
    >>> int(filled.isna().sum().sum())
    0
    """
    n_rounds = as_count(iter, "iter", minimum=1)
    if data is not None and y is not None:
        raise TypeError("rfImpute needs either a formula such as 'y ~ .' and data, or both x and y")
    if not options.get("proximity", True):
        raise ValueError("rfImpute fills values in from proximities, so proximity cannot be turned off")
    second = y if data is None else data
    frame = read_frame(Scope.of(sys._getframe(2)), x, second, "na.pass", subset=subset)
    response = frame.response
    if response is None:
        raise ValueError("rfImpute needs a response")
    if response.missing().any():
        raise ValueError(f"rfImpute cannot fill the response, and {response.name!r} has missing values")
    if not is_formula(x):
        typed = deparse(argument_expressions(rfImpute, [x, y], depth=2)[1])
        response.name = str(getattr(y, "name", None) or "y") if typed.startswith("..") else typed
    if matrices := [column.name for column in frame.predictors if column.values.ndim > 1]:
        raise ValueError(f"rfImpute needs single columns, and {matrices[0]} is a matrix")
    gaps = {column.name: column.missing() for column in frame.predictors if column.missing().any()}
    if not gaps:
        raise ValueError("there are no missing values among the predictors to impute")
    columns = {column.name: filled(column) for column in frame.predictors}
    options = {"ntree": ntree, "do_trace": ntree, "proximity": True, "keep_forest": False} | options
    for _ in range(n_rounds):
        table = pd.DataFrame({name: column.to_pandas() for name, column in columns.items()}, frame.rows.index)
        proximity = np.asarray(randomForest(table, response.to_pandas(), **options).state.oob_rows.proximity)
        columns |= {name: _from_neighbours(columns[name], missing, proximity) for name, missing in gaps.items()}
    table = pd.DataFrame({name: column.to_pandas() for name, column in columns.items()}, frame.rows.index)
    table.insert(0, response.name, response.to_pandas(), allow_duplicates=True)
    if frame.rows.has_labels:
        return table
    if not table.columns.is_unique:
        raise ValueError(f"the response and a predictor are both named {response.name!r}; rename one")
    return table_like(second if is_formula(x) else x, {str(name): values.values for name, values in table.items()})
