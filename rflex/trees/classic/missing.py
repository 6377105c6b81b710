"""Missing values of a factor as a level of their own."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rflex.arguments import public, warn
from rflex.columns.column import Column
from rflex.columns.reading import read_column
from rflex.columns.vectors import as_frame
from rflex.design.frame import ModelFrame
from rflex.hints import Table


@public
def na_tree_replace(frame: Table) -> pd.DataFrame:
    """Give each factor that has missing values a last level named "NA". A missing number is an error.

    As the `na_action` of `tree`, it first drops the rows that lack the response or the weight.

    Parameters
    ----------
    frame : DataFrame

    Returns
    -------
    DataFrame

    Examples
    --------
    >>> na_tree_replace({"vote": ["y", None, "n"]}).vote.tolist()
    ['y', 'NA', 'n']
    """
    filled = as_frame(frame, "frame").copy()
    for j in np.flatnonzero(filled.isna().any()).tolist():
        filled.isetitem(j, _filled(read_column(filled.iloc[:, j], str(filled.columns[j]))).to_pandas())
    return filled


def _filled(column: Column) -> Column:
    if not column.is_factor:
        raise ValueError(f"na_tree_replace fills factors alone, and {column.name!r} has missing numbers; cut() it")
    if "NA" in (column := column.as_factor()).levels:
        raise ValueError(f"{column.name!r} has both missing values and a level 'NA'; rename that level")
    categories = (*column.type.categories, "NA") if column.type.categories else ()
    kind = column.type._replace(levels=(*column.levels, "NA"), categories=categories)
    return Column(np.where(column.missing(), np.int32(len(column.levels)), column.values), kind, column.name)


def with_missing_levels(frame: ModelFrame, unusable: np.ndarray) -> tuple[ModelFrame, list[str]]:
    """A frame from `na_pass` without the `unusable` rows and with its factors filled, and the names of those."""
    if unusable.any():
        warn(f"{unusable.sum()} rows were left out, since they lack the response or the weight")
    frame = frame.omit(unusable)
    gappy = [variable.expr for variable in frame.spec.predictors if frame[variable.expr].missing().any()]
    filled = {expr: _filled(frame[expr]) for expr in gappy}
    spec = replace(frame.spec, types=frame.spec.types | {expr: column.type for expr, column in filled.items()})
    return replace(frame, spec=spec, columns=frame.columns | filled), [column.name for column in filled.values()]
