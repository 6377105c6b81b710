"""R's four ways with missing values, as values of `na_action=` and as functions of a frame."""

from typing import Any

import pandas as pd

from rflex.language.arguments import match_choice

ACTIONS = ("na.omit", "na.exclude", "na.fail", "na.pass")


def na_omit(object: Any) -> Any:
    """Drop the rows that have a missing value.

    Parameters
    ----------
    object : DataFrame, Series or array

    Examples
    --------
    >>> len(na_omit(data("airquality")))
    111
    """
    if hasattr(object, "drop_nulls") and hasattr(object, "fill_nan"):
        return object.fill_nan(None).drop_nulls()
    if isinstance(object, pd.DataFrame | pd.Series):
        return object.dropna()
    return pd.DataFrame(object).dropna().to_numpy().reshape(-1, *getattr(object, "shape", (0,))[1:])


def na_exclude(object: Any) -> Any:
    """Drop incomplete rows. As `na_action=`, it also has `fitted`, `residuals` and `predict` put them back as NaN.

    Parameters
    ----------
    object : DataFrame, Series or array

    Examples
    --------
    >>> len(residuals(lm("Ozone ~ Wind", data("airquality"), na_action=na_exclude)))
    153
    """
    return na_omit(object)


def na_fail(object: Any) -> Any:
    """Return the data if it is complete, and raise otherwise.

    Parameters
    ----------
    object : DataFrame, Series or array

    Examples
    --------
    >>> len(na_fail(data("cars")))
    50
    """
    if incomplete := len(object) - len(na_omit(object)):
        raise ValueError(f"missing values in object: {incomplete} of {len(object)} rows are incomplete")
    return object


def na_pass(object: Any) -> Any:
    """Return the data as it is.

    Parameters
    ----------
    object : DataFrame, Series or array

    Examples
    --------
    >>> len(na_pass(data("airquality")))
    153
    """
    return object


def na_action_name(action: Any, others: tuple[str, ...] = ()) -> str:
    """R's name of an `na_action=`, which is one of these functions or a name. A model may know `others`."""
    name = getattr(action, "__name__", action)
    return match_choice(name.replace("_", ".") if isinstance(name, str) else name, ACTIONS + others, "na_action")
