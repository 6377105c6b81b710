"""B-splines of any degree, by de Boor's recurrence.

Two other evaluators stay for their own reasons. smoothers/_spline.pyx is cubic, runs inside compiled searches and keeps
R's order of operations, which ppr amplifies. The smooths of gam are tables of polynomial pieces, so that their rows
come as bands and their penalties as exact integrals.
"""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.interpolate import BSpline


def clamped_spline(inner: np.ndarray, low: float, high: float, degree: int, coefficients: np.ndarray) -> "BSpline":
    """The spline with these inner knots, which continues its end pieces beyond `low` and `high`.

    `coefficients` has a row for each of the `len(inner) + degree + 1` B-splines.
    """
    from scipy.interpolate import BSpline

    knots = np.sort(np.concatenate([np.repeat([low, high], degree + 1), inner]))
    # A knot on or beyond a boundary adds a B-spline that is zero between them, and must not serve as the end piece.
    first, stop = np.searchsorted(knots, low, side="right") - degree - 1, np.searchsorted(knots, high)
    return BSpline(knots[first : stop + degree + 1], coefficients[first:stop], degree)
