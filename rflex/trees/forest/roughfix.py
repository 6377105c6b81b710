"""Fills missing values with a column's median or its most frequent level."""

from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import public
from rflex.columns.column import EXACT_LIMIT, Column
from rflex.columns.reading import library_of, read_column
from rflex.columns.source import is_frame, read_table, table_like
from rflex.columns.vectors import as_pandas
from rflex.formatting.labelled_array import is_named_matrix, with_column_names
from rflex.numerics.sums import r_median


def filled(column: Column) -> Column:
    if column.values.ndim > 1:
        parts = [filled(Column(values, name=column.name)).values for values in column.values.T]
        return Column(np.column_stack(parts), column.type, column.name)
    missing = column.missing()
    if not missing.any():
        return column
    if missing.all():
        raise ValueError(f"{column.name!r} has only missing values, so there is nothing to fill them with")
    if column.type.kind == "logical":
        raise TypeError(f"na_roughfix only works for numeric or factor columns; make {column.name!r} a factor")
    if column.is_factor:
        column = column.as_factor()
    known = column.values[~missing]
    fill = np.bincount(known).argmax() if column.is_factor else r_median(known)
    kind = column.type._replace(is_integer=column.type.is_integer and float(fill).is_integer())
    return Column(np.where(missing, fill, column.values).astype(known.dtype), kind, column.name)


def _filled_values(values: Any, name: str, keeps_text: bool = True) -> np.ndarray | pd.api.extensions.ExtensionArray:
    """Integers keep all their digits. Strings stay strings, or else become a Categorical."""
    given = read_column(values, name)
    if given.type.is_integer and (np.abs(given.values) >= EXACT_LIMIT).any():
        if given.missing().any():
            raise ValueError(f"{name!r} has integers too large to be exact as numbers; leave it out, or make it float")
        return np.array(values)
    column = filled(given)
    if not (keeps_text and column.type.is_text):
        return column.to_pandas()
    return column.to_pandas().astype(values.dtype if library_of(values) == "pandas" else object)


@public
def na_roughfix(object: Any) -> Any:
    """Fill missing numbers with their column's median, and missing levels with the most frequent one.

    It also serves as `na_action=` of `randomForest`, where it fills the response too.

    Parameters
    ----------
    object : DataFrame, Series or array
        It is not changed. Of equally frequent levels the first is taken.

    Returns
    -------
    frame or array
        A copy of the data without missing values.

    Examples
    --------
    >>> na_roughfix(data("airquality")).Ozone.tolist()[3:6]
    [18.0, 31.5, 28.0]
    """
    if isinstance(object, pd.Series):
        values = _filled_values(object, str(object.name or "object")) if object.hasnans else object.array
        return pd.Series(values, object.index, name=object.name, copy=True)
    if is_named_matrix(object):
        return with_column_names(filled(read_column(object, "object")).values, object.dimnames[1])
    if not is_frame(object):
        return _filled_values(object, "object", keeps_text=False)
    if (source := read_table(object)).index is None:
        return table_like(object, {name: _filled_values(source.raw(name), name) for name in source.names})
    frame: pd.DataFrame = as_pandas(object).copy()
    source = read_table(frame)
    for position, name in enumerate(source.names):
        if pd.isna(values := source.fetch(position)).any():
            frame.isetitem(position, _filled_values(values, name))
    return frame
