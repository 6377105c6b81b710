"""Concurvity: how far each term of a gam could be made from the others."""

import numpy as np
import pandas as pd

from rflex.additive.state import GamState, gam_state
from rflex.arguments import as_flag, public
from rflex.formatting.named_list import NamedList
from rflex.model import Model

_MEASURES = ["worst", "observed", "estimate"]


@public
def concurvity(b: Model[GamState], full: bool = True) -> pd.DataFrame | NamedList:
    """The share of each term, from 0 to 1, that lies in the space of other terms.

    "worst" is the largest share over all coefficients, "observed" is the share at the fitted ones, and "estimate" is
    that of the basis as a whole. As in R, "para" is the first parametric column alone, and the terms of a list of
    formulas are measured against those of all the formulas.

    Parameters
    ----------
    b : gam
    full : bool
        Against all the other terms together. False gives three matrices, with column j's term against row i's.

    Returns
    -------
    DataFrame or NamedList
        The three measures by term, or with `full=False` a matrix for each measure.

    References
    ----------
    Buja, Hastie and Tibshirani (1989), Linear smoothers and additive models, Annals of Statistics 17.

    Examples
    --------
    >>> fit = gam("upo3 ~ s(vdht) + s(sbtp) + s(ibtp)", data("ozone"))
    >>> concurvity(fit).loc["worst"].round(2).tolist()
    [0.0, 0.85, 0.9, 0.84]
    """
    fit = gam_state(b, "concurvity")
    if not fit.smooths:
        raise ValueError("the model has no smooths, so there is no concurvity to measure")
    labels = ["para"] * bool(fit.additive_terms.n_parametric) + [smooth.label for smooth in fit.smooths]
    spans = [slice(0, 1)] * bool(fit.additive_terms.n_parametric) + [smooth.columns for smooth in fit.smooths]
    matrix, prior = fit.additive_terms.matrix_for(fit.frame), fit.observed.prior
    root = (matrix if prior.all() else matrix.scaled(lambda rows: prior[rows, None] > 0)).triangular_factor()
    if as_flag(full, "full"):
        shares = [_shares(root[:, span], np.delete(root, span, axis=1), fit.coefficients[span]) for span in spans]
        return pd.DataFrame(np.array(shares).T, _MEASURES, labels)
    pairs = np.ones((3, len(spans), len(spans)))
    for i, j in zip(*np.nonzero(1 - np.eye(len(spans)))):
        pairs[:, i, j] = _shares(root[:, spans[j]], root[:, spans[i]], fit.coefficients[spans[j]])
    return NamedList({name: pd.DataFrame(table, labels, labels) for name, table in zip(_MEASURES, pairs)})


def _shares(own: np.ndarray, others: np.ndarray, coefficients: np.ndarray) -> tuple[float, float, float]:
    space = _span(others)
    shared, cosines = space.T @ own, space.T @ _span(own)
    worst = min(float(np.linalg.norm(cosines, 2)) ** 2, 1.0) if cosines.size else 0.0
    with np.errstate(invalid="ignore"):
        observed = np.square(shared @ coefficients).sum() / np.square(own @ coefficients).sum()
        return worst, observed, np.square(shared).sum() / np.square(own).sum()


def _span(columns: np.ndarray) -> np.ndarray:
    """An orthonormal basis. Dependent columns add nothing to it, where R lets their rounding errors add a direction."""
    from scipy.linalg import qr

    if not columns.size:
        return columns
    lengths = np.linalg.norm(columns, axis=0)
    basis, triangle, _ = qr(columns / np.where(lengths > 0, lengths, 1), mode="economic", pivoting=True)
    return basis[:, np.abs(triangle.diagonal()) > 1e-12]
