"""R's four ways with missing values, as values of `na_action=` and as functions of a frame."""

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rflex.arguments import match_choice
from rflex.columns.reading import library_of
from rflex.columns.source import read_matrix

ACTIONS = ("na.omit", "na.exclude", "na.fail", "na.pass")
Rowed = TypeVar("Rowed")  # a table, a matrix or a vector


def na_omit(object: Rowed) -> Rowed:
    """Drop the rows that have a missing value.

    Parameters
    ----------
    object : table, vector or matrix

    Returns
    -------
    frame or vector
        The complete rows of the data.

    Examples
    --------
    >>> len(na_omit(data("airquality")))
    111
    """
    return _complete_rows(object)


def _complete_rows(object: Any) -> Any:
    if hasattr(object, "drop_nulls") and hasattr(object, "fill_nan"):
        has_no_nan = hasattr(object, "dtype") and not object.dtype.is_float()
        return (object if has_no_nan else object.fill_nan(None)).drop_nulls()
    if isinstance(object, pd.DataFrame | pd.Series | pd.Categorical):
        return object.dropna()
    if isinstance(object, Mapping):
        kept = _complete(object)
        return {name: _as_rows(column)[kept] for name, column in object.items()}
    return object.filter(_complete(object)) if library_of(object) == "pyarrow" else _as_rows(object)[_complete(object)]


def _as_rows(values: Any) -> Any:
    if isinstance(values, np.ndarray | pd.Series | pd.Categorical):
        return values
    return pd.DataFrame(values).to_numpy().reshape(np.shape(values))


def _complete(data: Any) -> np.ndarray:
    source = read_matrix(data, "object")
    known = (np.asarray(pd.notna(_as_rows(source.fetch(j)))) for j in range(len(source.names)))
    return np.all([cells if cells.ndim == 1 else cells.all(axis=1) for cells in known], axis=0)


def na_exclude(object: Rowed) -> Rowed:
    """Drop incomplete rows. As `na_action=`, it also has `fitted`, `residuals` and `predict` put them back as NaN.

    Parameters
    ----------
    object : table, vector or matrix

    Returns
    -------
    frame or vector
        The complete rows of the data.

    Examples
    --------
    >>> len(residuals(lm("Ozone ~ Wind", data("airquality"), na_action=na_exclude)))
    153
    """
    return na_omit(object)


def na_fail(object: Rowed) -> Rowed:
    """Return the data if it is complete, and raise otherwise.

    Parameters
    ----------
    object : table, vector or matrix

    Returns
    -------
    frame or vector
        The data, unchanged.

    Examples
    --------
    >>> len(na_fail(data("cars")))
    50
    """
    if not (complete := _complete(object)).all():
        raise ValueError(f"missing values in object: {(~complete).sum()} of {len(complete)} rows are incomplete")
    return object


def na_pass(object: Rowed) -> Rowed:
    """Return the data as it is.

    Parameters
    ----------
    object : table, vector or matrix

    Returns
    -------
    frame or vector
        The data, unchanged.

    Examples
    --------
    >>> len(na_pass(data("airquality")))
    153
    """
    return object


def na_action_name(action: object, others: tuple[str, ...] = ()) -> str:
    """R's name of an `na_action=`, which is one of these functions or a name. A model may know `others`."""
    name = getattr(action, "__name__", action)
    return match_choice(name.replace("_", ".") if isinstance(name, str) else name, ACTIONS + others, "na_action")
