"""`na_gam_replace`: missing values filled in, so that no row is lost."""

from dataclasses import replace

import numpy as np
import pandas as pd

from rflex.arguments import public, warn
from rflex.columns.column import NUMERIC, Column, ColumnType
from rflex.columns.source import read_table, table_like
from rflex.design.frame import ModelFrame
from rflex.design.missing import na_action_name
from rflex.hints import NaAction, Table

_ACTION = "na.gam.replace"


@public
def na_gam_replace(frame: Table) -> Table:
    """Replace each missing number by its column's mean, and give a factor's missing values the level "NA".

    Parameters
    ----------
    frame : DataFrame
        The predictors. Every column is filled, so first drop the rows that lack the response.

    Returns
    -------
    A table of the same kind. As the `na_action` of `backfit`, it drops the rows that lack the response and fills
    the linear part of each term; a smooth is then fitted to the rows that have its variables.

    References
    ----------
    Hastie (1992), Generalized additive models, chapter 7 of Statistical Models in S.

    Examples
    --------
    >>> na_gam_replace(data("airquality")).loc[5, ["Ozone", "Solar.R"]].round(1).tolist()
    [42.1, 185.9]
    """
    source = read_table(frame, "frame")
    filled: dict[str, np.ndarray | pd.api.extensions.ExtensionArray] = {}
    for name in source.names:
        if not np.any(pd.isna(np.asarray(source.raw(name)))):
            continue
        filled[name] = _filled(source.column(name, True)).to_pandas()
    if isinstance(frame, pd.DataFrame):
        result = frame.copy()
        for name, values in filled.items():
            result.isetitem(source.positions[name], values)
        return result
    return table_like(frame, {name: source.column(name, True).to_pandas() for name in source.names} | filled)


def asks_to_fill(na_action: NaAction | None) -> bool:
    return na_action is not None and na_action_name(na_action, (_ACTION,)) == _ACTION


def usable_rows(frame: ModelFrame) -> ModelFrame:
    """Of a frame built under na.pass, the rows that have their response, weight and offset."""
    extras = (
        Column(x, name=name) for name, x in (("weights", frame.weights), ("offset", frame.offset)) if x is not None
    )
    needed = [frame.columns[frame.terms.variables[0].expr], *extras]
    frame = frame.omit(np.any([column.missing() for column in needed], axis=0), needed)
    if count := frame.rows.n_omitted:
        warn(f"{count} observations omitted due to missing values in the response, the weights or the offset")
    for expr, column in frame.columns.items():
        if column.is_factor:
            frame.columns[expr] = column.with_levels(column.used_levels())
            frame.spec.types[expr] = frame.columns[expr].type
    return replace(frame, response=frame.columns[frame.terms.variables[0].expr], incomplete=None)


def fill_terms(frame: ModelFrame) -> None:
    """Fill the columns of the linear part. A variable inside a smooth keeps its gaps."""
    for position in {position for term in frame.terms.terms for position in term}:
        expr = frame.terms.variables[position].expr
        if frame.columns[expr].missing().any():
            frame.columns[expr] = _filled(frame.columns[expr])
            frame.spec.types[expr] = frame.columns[expr].type


def _filled(column: Column) -> Column:
    if column.missing().all():
        raise ValueError(f"every value of {column.name!r} is missing, so nothing can stand in for them")
    if not column.is_factor:
        values = np.where(np.isnan(column.values), np.nanmean(column.values, axis=0), column.values)
        return Column(values, NUMERIC._replace(names=column.type.names), column.name)
    factor = column.as_factor()
    levels = tuple(dict.fromkeys([*factor.levels, "NA"]))
    categories = factor.type.categories and (*factor.type.categories, "NA")
    codes = np.where(factor.missing(), np.int32(levels.index("NA")), factor.values)
    return Column(codes, ColumnType("factor", levels, categories=categories), column.name)
