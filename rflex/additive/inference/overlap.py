"""Concurvity: how far each term of a gam could be made from the others."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.additive.arguments import require_gam
from rflex.additive.predict import prediction_matrix
from rflex.arguments import as_flag, public
from rflex.formatting.named_list import NamedList

if TYPE_CHECKING:
    from rflex.additive.model import Gam

_MEASURES = ["worst", "observed", "estimate"]


@public
def concurvity(b: "Gam", full: bool = True) -> Any:
    """The share of each term, from 0 to 1, that lies in the space of other terms.

    "worst" is the largest share over all coefficients, "observed" is the share at the fitted ones, and "estimate" is
    that of the basis as a whole. As in R, "para" is the first parametric column alone.

    Parameters
    ----------
    b : gam
    full : bool
        Against all the other terms together. False gives three matrices, with column j's term against row i's.

    Examples
    --------
    >>> fit = gam("upo3 ~ s(vdht) + s(sbtp) + s(ibtp)", data("ozone"))
    >>> concurvity(fit).loc["worst"].round(2).tolist()
    [0.0, 0.85, 0.9, 0.84]
    """
    require_gam(b, "concurvity")
    if not b.smooth:
        raise ValueError("the model has no smooths, so there is no concurvity to measure")
    labels = ["para"] * bool(b.nsdf) + [smooth.label for smooth in b.smooth]
    spans = [slice(0, 1)] * bool(b.nsdf) + [smooth.columns for smooth in b.smooth]
    root = prediction_matrix(b, b.additive_terms.on(b.frame)).triangular_factor()
    if as_flag(full, "full"):
        shares = [_shares(root[:, span], np.delete(root, span, axis=1), b.beta[span]) for span in spans]
        return pd.DataFrame(np.array(shares).T, _MEASURES, labels)
    pairs = np.ones((3, len(spans), len(spans)))
    for i, j in zip(*np.nonzero(1 - np.eye(len(spans)))):
        pairs[:, i, j] = _shares(root[:, spans[j]], root[:, spans[i]], b.beta[spans[j]])
    return NamedList({name: pd.DataFrame(matrix, labels, labels) for name, matrix in zip(_MEASURES, pairs)})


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
