"""What a fitted model keeps of each smooth in order to predict: its part beyond the term's polynomial."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rflex.backfitting.terms import polynomials

if TYPE_CHECKING:
    from rflex.smoothers.local_regression import KdTree


@dataclass(frozen=True, eq=False)
class SplineCurve:
    """A cubic spline in (x - origin) / width, which goes on as a straight line beyond the data."""

    origin: float
    width: float
    knots: np.ndarray
    coefficients: np.ndarray

    def at(self, x: np.ndarray) -> np.ndarray:
        from rflex.smoothers.splines import evaluate_spline

        return evaluate_spline(self.knots, self.coefficients, (x[0] - self.origin) / self.width)


@dataclass(frozen=True, eq=False)
class LocalSurface:
    """Local fits at the vertices of a tree, less a polynomial."""

    tree: KdTree
    at_vertices: np.ndarray
    degree: int
    polynomial: np.ndarray

    def at(self, x: np.ndarray) -> np.ndarray:
        missing = np.isnan(x).any(axis=0)
        x = np.ascontiguousarray(np.where(missing, self.tree.vertices[:1].T, x) if missing.any() else x)
        values = self.tree.blend(x, self.at_vertices) - self.polynomial @ polynomials(x, self.degree)
        values[missing] = np.nan
        return values


@dataclass(frozen=True, eq=False)
class JoinedPoints:
    """Straight lines between the fitted values, and constants beyond them."""

    x: np.ndarray
    y: np.ndarray

    def at(self, x: np.ndarray) -> np.ndarray:
        return np.interp(x[0], self.x, self.y)


Curve = SplineCurve | LocalSurface | JoinedPoints
