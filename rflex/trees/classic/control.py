"""When a tree stops growing."""

import math
from typing import NamedTuple

from rflex.arguments import as_count, as_number, as_options, public
from rflex.formatting.named_list import NamedList
from rflex.hints import Options


class Growth(NamedTuple):
    """The settings as the grower takes them."""

    mincut: int = 5
    minsize: int = 10
    mindev: float = 0.01
    is_gini: bool = False


@public
def tree_control(
    nobs: int, mincut: float | None = None, minsize: float | None = None, mindev: float = 0.01
) -> NamedList:
    """The limits on the growth of a `tree`.

    Parameters
    ----------
    nobs : int
        At least the number of rows of the fit. It has no effect on the tree.
    mincut : float, optional
        The least on each side of a split: rows for a numeric predictor, and weight for a factor. By default 5, or half
        of `minsize` if that is less.
    minsize : float, optional
        The least weight of a node that is split. By default 10, or twice `mincut` if that is more.
    mindev : float
        A split must remove more than this share of the root's deviance.

    Returns
    -------
    NamedList
        `mincut`, `minsize`, `mindev`, `nmax` and `nobs`. `nmax` is R's limit on nodes, which rflex does not need.

    Examples
    --------
    >>> tree_control(100, mincut=12).minsize
    24.0
    """
    count = as_count(nobs, "nobs")
    cut = 5.0 if mincut is None else as_number(mincut, "mincut")
    size = 10.0 if minsize is None else as_number(minsize, "minsize")
    if cut > size / 2:
        if mincut is not None and minsize is not None:
            raise ValueError(f"mincut cannot be more than half of minsize; got mincut={cut:g} and minsize={size:g}")
        cut, size = (float(math.trunc(size / 2)), size) if mincut is None else (cut, 2 * cut)
    cut, size = max(1.0, cut), max(2.0, size)
    nmax = math.ceil(4 * count / (size - 1))
    return NamedList(mincut=cut, minsize=size, mindev=as_number(mindev, "mindev"), nmax=nmax, nobs=count)


def growth_of(control: Options | None, direct: Options, n_rows: int, is_gini: bool) -> Growth:
    """From `control=`, or from the settings that were given to `tree` itself."""
    if direct and control is not None:
        raise TypeError(f"pass {', '.join(direct)} inside control=, or leave control= out; the two cannot be mixed")
    given = as_options(direct or control, ("nobs", "mincut", "minsize", "mindev", "nmax"), "control")
    given.pop("nmax", None)
    limits = tree_control(**{"nobs": n_rows} | given)
    if limits["nobs"] < n_rows:
        raise ValueError(f"control has nobs={limits['nobs']}, but the fit has {n_rows} rows")
    return Growth(int(limits["mincut"]), int(limits["minsize"]), max(0.0, limits["mindev"]), is_gini)
