"""The options that limit a tree's growth."""

import numpy as np

from rflex.arguments import as_count, as_number, public, warn
from rflex.formatting.named_list import NamedList
from rflex.hints import Numbers

NAMES = (
    "minsplit",
    "minbucket",
    "cp",
    "maxcompete",
    "maxsurrogate",
    "usesurrogate",
    "surrogatestyle",
    "maxdepth",
    "xval",
)


@public
def rpart_control(
    minsplit: int | None = None,
    minbucket: int | None = None,
    cp: float = 0.01,
    maxcompete: int = 4,
    maxsurrogate: int = 5,
    usesurrogate: int = 2,
    xval: Numbers = 10,
    surrogatestyle: int = 0,
    maxdepth: int = 30,
) -> NamedList:
    """Check and collect the options of `rpart`.

    Parameters
    ----------
    minsplit : int
        A smaller node is not split. The default is 20, or three times a given `minbucket`.
    minbucket : int
        The fewest rows on either side of a split. The default is a third of `minsplit`.
    cp : float
        A subtree stays only if it lowers the risk by more than this share of the root's for each split.
    maxcompete, maxsurrogate : int
        How many runners-up and stand-ins to keep for each split.
    usesurrogate : {0, 1, 2}
        A row that lacks the split's predictor stops (0), tries the surrogates (1), or does so and then follows the
        majority (2).
    xval : int or array
        The number of cross-validation folds, 0 for none, or each row's fold from 1.
    surrogatestyle : {0, 1}
        Whether a surrogate's agreement is a share of all the rows that the split places (0) or of those that have the
        surrogate's predictor too (1).
    maxdepth : int
        From 1 to 30; the root has depth 0.

    Returns
    -------
    NamedList
        The options, to pass as `control=`.

    Examples
    --------
    >>> rpart_control(minbucket=10).minsplit
    30
    """
    if minbucket is not None:
        minbucket = as_count(minbucket, "minbucket")
    if minsplit is None:
        minsplit = 20 if minbucket is None else 3 * minbucket
    minsplit = as_count(minsplit, "minsplit")
    return NamedList(
        minsplit=minsplit,
        minbucket=round(minsplit / 3) if minbucket is None else minbucket,
        cp=as_number(cp, "cp"),
        maxcompete=_or_default(maxcompete, "maxcompete", None, 0),
        maxsurrogate=as_count(maxsurrogate, "maxsurrogate"),
        usesurrogate=_or_default(usesurrogate, "usesurrogate", 2, 2),
        surrogatestyle=_or_default(surrogatestyle, "surrogatestyle", 1, 0),
        maxdepth=as_count(maxdepth, "maxdepth", minimum=1, maximum=30),
        xval=checked_xval(xval),
    )


def checked_xval(xval: Numbers) -> int | np.ndarray:
    """A number of folds, or an array of fold labels."""
    if type(xval) is int or np.size(xval) == 1:
        return _or_default(xval, "xval", None, 0)
    labels = np.asarray(xval)
    if labels.ndim != 1 or labels.dtype.kind not in "iuf":
        raise TypeError("xval must be a number of folds, or a vector with each row's fold number")
    return labels.copy()


def _or_default(value: object, name: str, maximum: int | None, default: int) -> int:
    count = as_count(value, name, minimum=None)
    if count >= 0 and (maximum is None or count <= maximum):
        return count
    warn(f"{name}={count} is out of range, so {default} is used")
    return default
