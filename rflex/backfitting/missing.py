"""`na_gam_replace`: missing values filled in, so that no row is lost."""

import numpy as np
import pandas as pd

from rflex.arguments import public
from rflex.columns.source import read_table, table_like
from rflex.hints import Table


@public
def na_gam_replace(frame: Table) -> Table:
    """Replace each missing number by its column's mean, and give a factor's missing values the level "NA".

    Parameters
    ----------
    frame : DataFrame
        The predictors. Every column is filled, so first drop the rows that lack the response.

    Returns
    -------
    A table of the same kind. It is not taken as an `na_action`.

    References
    ----------
    Hastie (1992), Generalized additive models, chapter 7 of Statistical Models in S.

    Examples
    --------
    >>> na_gam_replace(data("airquality")).loc[5, ["Ozone", "Solar.R"]].round(1).tolist()
    [42.1, 185.9]
    """
    source = read_table(frame, "frame")
    filled: dict[str, np.ndarray | pd.Categorical] = {}
    for name in source.names:
        if not np.any(pd.isna(np.asarray(source.raw(name)))):
            continue
        column = source.column(name, True)
        if (missing := column.missing()).all():
            raise ValueError(f"every value of {name!r} is missing, so nothing can stand in for them")
        if column.is_factor:
            factor = pd.Categorical(column.as_factor().to_pandas())
            filled[name] = factor.set_categories(list(dict.fromkeys([*factor.categories, "NA"]))).fillna("NA")
        else:
            filled[name] = np.where(missing, np.nanmean(column.values, axis=0), column.values)
    if isinstance(frame, pd.DataFrame):
        result = frame.copy()
        for name, values in filled.items():
            result.isetitem(source.positions[name], values)
        return result
    return table_like(frame, {name: source.column(name, True).to_pandas() for name in source.names} | filled)
