"""What a fitted model says of its penalties."""

import numpy as np
import pandas as pd

from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_flag, as_number, public
from rflex.model import Model


@public
def pen_edf(x: Model[GamState]) -> pd.Series:
    """The degrees of freedom of the coefficients that each penalty of each smooth acts on. It suits `t2` terms.

    Parameters
    ----------
    x : model from `gam` or `bam`

    Returns
    -------
    Series

    Examples
    --------
    >>> pen_edf(gam("upo3 ~ t2(sbtp, hmdt)", data("ozone"))).index.tolist()
    ['t2(sbtp,hmdt)rr', 't2(sbtp,hmdt)nr', 't2(sbtp,hmdt)rn']
    """
    fit = gam_state(x, "pen_edf")
    names = (fit.smoothing.penalty_names or fit.smoothing.names)[len(fit.smoothing.parametric) :]
    sums = [fit.edf[smooth.columns][S.diagonal() != 0].sum() for smooth in fit.smooths for S in smooth.S]
    return pd.Series(sums, list(names), float)


@public
def sp_vcov(x: Model[GamState], edge_correct: bool = True, reg: float = 1e-3) -> np.ndarray | None:
    """The covariance of the log smoothing parameters, after any of the family's own and before the log scale.

    Parameters
    ----------
    x : model from `gam` or `bam`
    edge_correct : bool
        Accepted for R's sake; it matters only for fits with that control, which is not implemented.
    reg : float
        Added to every entry of the Hessian before it is inverted, as in R.

    Returns
    -------
    ndarray, or None unless the criterion is a kind of REML or ML

    Examples
    --------
    >>> sp_vcov(gam("accel ~ s(times)", data("mcycle"), method="REML")).shape
    (2, 2)
    """
    selection, ridge = gam_state(x, "sp_vcov").selection, as_number(reg, "reg", minimum=0)
    as_flag(edge_correct, "edge_correct")
    if not selection.is_by_likelihood or selection.outer_report is None or "hess" not in selection.outer_report:
        return None
    return np.linalg.inv(selection.outer_report["hess"] + ridge)
