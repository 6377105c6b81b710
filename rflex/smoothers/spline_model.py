"""A fitted smoothing spline."""

from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_count, match_choice
from rflex.columns.reading import numeric_vector
from rflex.formatting.named_list import NamedList
from rflex.formatting.numbers import number_text
from rflex.numerics.threads import parallel_map, row_blocks
from rflex.smoothers.splines import evaluate_spline
from rflex.unconverted import Model

_BLOCK_ROWS = 2**16


class SmoothSpline(Model):
    """The result of `smooth_spline`. `x`, `y`, `w`, `yin` and `lev` have a value for each distinct x."""

    x: np.ndarray
    y: np.ndarray
    w: np.ndarray
    yin: np.ndarray
    lev: Any
    tol: float
    n: int
    cv: bool | None
    no_weights: bool
    cv_crit: float
    pen_crit: float
    crit: float
    df: float
    spar: float
    ratio: float
    lambda_: float
    fit: NamedList
    data: Any  # x, y and w, or None
    group: np.ndarray | None  # the distinct x of each point
    searched: bool
    iterations: int

    @property
    def formula(self) -> Any:
        raise TypeError("a smoothing spline has no formula")

    def r_text(self, digits: int | None = None) -> str:
        def text(value: float) -> str:
            return number_text(value, digits or 7)

        steps = f"({self.iterations} iterations)" if self.searched else ""
        lines = [
            "Call:",
            *self.call.lines(),
            "",
            f"Smoothing Parameter  spar= {text(self.spar)}  lambda= {text(self.lambda_)} {steps}",
            f"Equivalent Degrees of Freedom (Df): {text(self.df)}",
            f"Penalized Criterion ({'' if self.no_weights else 'weighted '}RSS): {text(self.pen_crit)}",
        ]
        if self.cv is not None:
            lines.append(f"{'PRESS(l.o.o. CV)' if self.cv else 'GCV'}: {text(self.cv_crit)}")
        return "\n".join(lines)

    def predict(self, x: Any = None, deriv: int = 0) -> NamedList:
        """`x`, by default the fit's distinct ones, and `y`, the spline or its derivative of order `deriv` there."""
        order = as_count(deriv, "deriv", maximum=3)
        at = self.x.copy() if x is None else numeric_vector(x, "x")
        if np.isinf(at).any():
            raise ValueError("x has infinite values")
        fit, values = self.fit, np.empty(len(at))

        def fill(rows: slice) -> None:
            values[rows] = evaluate_spline(fit["knot"], fit["coef"], (at[rows] - fit["min"]) / fit["range"], order)

        parallel_map(fill, row_blocks(len(at), _BLOCK_ROWS))
        return NamedList(x=at, y=values / fit["range"] ** order if order else values)

    def _per_point(self, values: np.ndarray) -> pd.Series:
        if self.group is None:
            raise ValueError("this needs the points; fit again with keep_data=True")
        return self.rows.label(values.take(self.group))

    def fitted(self) -> pd.Series:
        return self._per_point(self.y)

    def hatvalues(self) -> pd.Series:
        """As in R, each of several tied points gets the whole leverage of their x."""
        if self.cv is None:
            raise ValueError("cv=nan computes no leverages; fit again without it")
        return self._per_point(np.minimum(self.lev, 1))

    def stored_residuals(self) -> pd.Series:
        fitted = self.fitted()
        return self.data["y"] - fitted

    def get_residuals(self, type: str = "working") -> pd.Series:
        """Of the `type` "working" or "response", or times the roots of the weights for "deviance" or "pearson"."""
        kind = match_choice(type, ("working", "response", "deviance", "pearson"), "type")
        residuals = self.stored_residuals()
        return residuals * np.sqrt(self.data["w"]) if kind in ("deviance", "pearson") else residuals

    def plot(self, ax: Any = None, **cosmetics: Any) -> Any:
        """The smooth at the distinct x, as points or, with `type="l"`, as a line."""
        from rflex.graphics.pages import one_panel
        from rflex.graphics.style import Style

        style = Style.of(cosmetics, SmoothSpline.plot)
        ax = one_panel(ax)
        style.draw(ax, self.x, self.y)
        style.finish(ax, xlab="x", ylab="y")
        return ax
