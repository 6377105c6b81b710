"""A fitted smoothing spline, under R's names."""

from __future__ import annotations

import copy
import functools
import math
from typing import TYPE_CHECKING, NoReturn

import numpy as np

from rflex.arguments import as_count, match_choice
from rflex.columns.reading import numeric_vector
from rflex.formatting.named_list import NamedList
from rflex.hints import Numbers, RowVector
from rflex.model import Model
from rflex.smoothers.spline_report import fit_text
from rflex.smoothers.spline_state import DistinctPoints, SplineRows, SplineState
from rflex.state import present

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn, Panels


class SmoothSpline(Model[SplineState]):
    """The result of `smooth_spline`. `x`, `y`, `w`, `yin` and `lev` have a value for each distinct x."""

    @property
    def _distinct(self) -> DistinctPoints:
        return present(self.state.distinct)

    @functools.cached_property
    def x(self) -> np.ndarray:
        return self._distinct.x.copy()

    @functools.cached_property
    def y(self) -> np.ndarray:
        return self._distinct.fitted.copy()

    @functools.cached_property
    def w(self) -> np.ndarray:
        return self._distinct.weights.copy()

    @functools.cached_property
    def yin(self) -> np.ndarray:
        return self._distinct.means.copy()

    @functools.cached_property
    def lev(self) -> np.ndarray | float:
        return math.nan if self._distinct.leverages is None else self._distinct.leverages.copy()

    @property
    def tol(self) -> float:
        return self.state.tolerance

    @property
    def n(self) -> int:
        return self.state.statistics.n_points

    @property
    def cv(self) -> bool | None:
        return self.state.leaves_one_out

    @property
    def no_weights(self) -> bool:
        return not self.state.is_weighted

    @property
    def cv_crit(self) -> float:
        return self.state.statistics.cv_score

    @property
    def pen_crit(self) -> float:
        return self.state.statistics.residual_squares

    @property
    def crit(self) -> float:
        return self.state.statistics.search_criterion

    @property
    def df(self) -> float:
        return self.state.statistics.df

    @property
    def spar(self) -> float:
        return self.state.statistics.spar

    @property
    def ratio(self) -> float:
        return self.state.statistics.ratio

    @property
    def lambda_(self) -> float:
        return self.state.statistics.lambda_

    @property
    def iterations(self) -> int:
        return self.state.statistics.iterations

    @functools.cached_property
    def fit(self) -> NamedList:
        curve = copy.deepcopy(self.state.curve)
        return NamedList(
            knot=curve.knots, nk=len(curve.coefficients), min=curve.start, range=curve.width, coef=curve.coefficients
        )

    @functools.cached_property
    def data(self) -> NamedList | None:
        points = copy.deepcopy(present(self.state.per_row))
        return None if points is None else NamedList(x=points.x, y=points.y, w=points.weights)

    @property
    def _points(self) -> SplineRows:
        if self.state.per_row is None:
            raise ValueError("this needs the points; fit again with keep_data=True")
        return present(self.state.per_row)

    @property
    def formula(self) -> NoReturn:
        raise TypeError("a smoothing spline has no formula")

    def effect_type(self) -> NoReturn:
        raise TypeError("a smoothing spline has no named predictors; draw it with plot()")

    def r_text(self, digits: int | None = None) -> str:
        return fit_text(self.state, digits or 7)

    def predict(self, x: Numbers | None = None, deriv: int = 0) -> NamedList:
        """`x`, by default the fit's distinct ones, and `y`, the spline or its derivative of order `deriv` there."""
        order = as_count(deriv, "deriv", maximum=3)
        at = self._distinct.x.copy() if x is None else numeric_vector(x, "x")
        if np.isinf(at).any():
            raise ValueError("x has infinite values")
        return NamedList(x=at, y=self.state.curve.at(at, order))

    def fitted(self) -> RowVector:
        return self.rows.label(self._distinct.fitted.take(self._points.group))

    def hatvalues(self) -> RowVector:
        """As in R, each of several tied points gets the whole leverage of their x."""
        if self._distinct.leverages is None:
            raise ValueError("cv=nan computes no leverages; fit again without it")
        return self.rows.label(np.minimum(self._distinct.leverages, 1).take(self._points.group))

    def stored_residuals(self) -> RowVector:
        return self._points.y - self.fitted()

    def get_residuals(self, type: str = "working") -> RowVector:
        """Of the `type` "working" or "response", or times the roots of the weights for "deviance" or "pearson"."""
        kind = match_choice(type, ("working", "response", "deviance", "pearson"), "type")
        residuals = self.stored_residuals()
        return residuals * np.sqrt(self._points.weights) if kind in ("deviance", "pearson") else residuals

    def plot(self, ax: Panels = None, **cosmetics: object) -> Drawn:
        """The smooth at the distinct x, as points or, with `type="l"`, as a line."""
        from rflex.graphics.pages import one_panel
        from rflex.graphics.style import Style

        style = Style.of(cosmetics, SmoothSpline.plot)
        ax = one_panel(ax)
        style.draw(ax, self._distinct.x, self._distinct.fitted)
        style.finish(ax, xlab="x", ylab="y")
        return ax
