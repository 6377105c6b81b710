"""`MDSplot`: a map of the rows by classical scaling of their proximities."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rflex.arguments import as_count, invisible
from rflex.columns.column import categorical
from rflex.formatting.named_list import NamedList
from rflex.hints import Vector
from rflex.model import Model
from rflex.trees.forest.diagnostics import own_proximity, read_classes
from rflex.trees.forest.state import ForestState, forest_state
from rflex.trees.forest.tables import response

if TYPE_CHECKING:
    from rflex.graphics.pages import Panels


def _classical_scaling(distances: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """All eigenvalues of the doubly centred squares, largest first, and the coordinates on up to k positive ones."""
    from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal, lapack

    n = len(distances)
    inner = np.square(distances, out=distances)
    inner -= inner.mean(axis=0)
    inner -= inner.mean(axis=1, keepdims=True)
    inner *= -0.5
    # One reduction serves all the eigenvalues and the few eigenvectors that are wanted.
    reflectors, diagonal, beside, scales, _ = lapack.dsytrd(inner.T, lower=1, lwork=64 * n, overwrite_a=1)
    values = eigvalsh_tridiagonal(diagonal, beside)[::-1]
    vectors = eigh_tridiagonal(diagonal, beside, select="i", select_range=(n - k, n - 1))[1][:, ::-1]
    vectors[1:] = lapack.dormqr("L", "N", reflectors[1:, :-1], scales, vectors[1:], 64 * n)[0]
    positive = np.flatnonzero(values[:k] > 0)
    return values, vectors[:, positive] * np.sqrt(values[positive])


@invisible
def MDSplot(
    rf: Model[ForestState],
    fac: Vector | None = None,
    k: int = 2,
    palette: str | Vector | None = None,
    pch: int | str | Vector = 20,
    *,
    ax: Panels = None,
    **cosmetics: object,
) -> NamedList:
    """Draw the rows by classical scaling of 1 - proximity, and return its `points`, `eig` and `GOF`.

    Parameters
    ----------
    rf : RandomForest with proximities
    fac : vector, optional
        Classes that colour the points; by default the response of a classification.
    k : int
        The number of dimensions. More than two give a matrix of panels.
    palette : sequence, optional
        A colour for each class.
    pch : int or str
    ax : matplotlib axes, optional
    **cosmetics
        Such as `main` and `cex`.

    Returns
    -------
    NamedList
        The rows' coordinates as `points`, the eigenvalues `eig`, and the goodness of fit `GOF`.

    References
    ----------
    Gower (1966), Some distance properties of latent root and vector methods used in multivariate analysis, Biometrika
    53.

    Examples
    --------
    >>> iris = data("iris")
    >>> list(MDSplot(randomForest("Species ~ .", iris, proximity=True), iris.Species).points)
    ['Dim 1', 'Dim 2']
    """
    from rflex.graphics import Style
    from rflex.trees.forest.plots import plot_scaling

    state = forest_state(rf, "MDSplot")
    style = Style.of(cosmetics | {"pch": pch}, MDSplot)
    proximity = own_proximity(state, "MDSplot")
    k = as_count(k, "k", minimum=1, maximum=len(proximity) - 1)
    default = response(state) if state.is_classification else None
    if fac is None:
        fac = np.ones(len(proximity)) if default is None else default
    classes = read_classes(fac, "fac", len(proximity), state.rows.as_columns)
    values, coordinates = _classical_scaling(1 - proximity, k)
    if not coordinates.size:
        raise ValueError("all proximities are 1, so there is nothing to scale")
    names = [f"Dim {j + 1}" for j in range(coordinates.shape[1])]
    points = state.rows.label(coordinates, names)
    plot_scaling(
        pd.DataFrame(coordinates, columns=names), categorical(classes.values, classes.type), palette, style, ax
    )
    shares = values[: points.shape[1]].sum() / np.array([np.abs(values).sum(), np.maximum(values, 0).sum()])
    return NamedList(points=points, eig=values, x=None, ac=0.0, GOF=shares)
