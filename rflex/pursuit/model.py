"""A fitted projection pursuit regression."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from rflex.design.matrix import Coding
from rflex.model import Model, SummaryOfFit
from rflex.numerics.threads import parallel_map, row_blocks
from rflex.pursuit.stages import Ridges

_BLOCK_VALUES = 2**17


class Ppr(Model):
    """The result of `ppr`. `mu` is `nterms` and `ml` is `max_terms`."""

    mu: int
    ml: int
    df: float
    ynames: list[str] | None
    model: pd.DataFrame | None
    coding: Coding
    response: np.ndarray
    ridges: Ridges

    @property
    def p(self) -> int:
        return len(self.coding.names)

    @property
    def q(self) -> int:
        return self.response.shape[1]

    @property
    def xnames(self) -> list[str]:
        return [v.name for v in self.spec.predictors] if self.spec.is_xy else list(self.coding.names)

    @property
    def yb(self) -> Any:
        return self.ridges.means.item() if self.q == 1 else self.ridges.means.copy()

    @property
    def ys(self) -> float:
        return self.ridges.scale

    @property
    def gof(self) -> float:
        return self.ridges.error * len(self.response) * (self.ys * self.ys)

    @property
    def gofn(self) -> np.ndarray:
        return self.ridges.errors * len(self.response) * (self.ys * self.ys)

    @property
    def edf(self) -> np.ndarray:
        return self.ridges.edf[: self.mu].copy()

    @property
    def term_names(self) -> list[str]:
        return [f"term {k + 1}" for k in range(self.mu)]

    def by_term(self, values: np.ndarray) -> np.ndarray:
        """A row for each fitted term as a column for each of `nterms`, with zeros for those that were not needed."""
        table = np.zeros((values.shape[1], self.mu))
        table[:, : len(values)] = values.T
        return table

    def _dropped(self, table: np.ndarray, names: list[str] | None) -> Any:
        """As R drops dimensions of length 1."""
        if table.size == 1:
            return table.item()
        if len(table) == 1:
            return pd.Series(table[0], self.term_names)
        if self.mu == 1:
            return table[:, 0] if names is None else pd.Series(table[:, 0], names)
        return pd.DataFrame(table, names, self.term_names)

    @functools.cached_property
    def alpha(self) -> Any:
        return self._dropped(self.by_term(self.ridges.directions), self.xnames)

    @functools.cached_property
    def beta(self) -> Any:
        table = self.by_term(self.ridges.coefficients) * self.ys
        is_named = table.size == 1 and self.ynames is None
        return pd.Series(table[0], self.term_names) if is_named else self._dropped(table, self.ynames)

    def _predictions(self, values: np.ndarray) -> np.ndarray:
        predictions = self.ridges.combine(values)
        return predictions[:, 0] if self.q == 1 else predictions

    @functools.cached_property
    def fitted_values(self) -> Any:
        return self.rows.label(self._predictions(self.ridges.values), self.ynames)

    def stored_residuals(self) -> Any:
        fitted = self._predictions(self.ridges.values)
        return self.rows.label(self.response.reshape(fitted.shape) - fitted, self.ynames)

    @functools.cached_property
    def curves(self) -> tuple[np.ndarray, np.ndarray]:
        """The ascending projections and the ridge functions at them, with a row for each term."""
        from rflex.numerics._sort import stable_order

        knots, values = np.empty_like(self.ridges.projections), np.empty_like(self.ridges.values)
        for k, projections in enumerate(self.ridges.projections):
            order = stable_order(projections)
            knots[k], values[k] = projections.take(order), self.ridges.values[k].take(order)
        return knots, values

    def predict(self, newdata: Any = None) -> Any:
        """Predictions for new rows, or the fitted values. A ridge function is constant beyond the fit's projections."""
        if newdata is None:
            return self.fitted()
        from rflex.pursuit._projections import ridge_values

        frame, curves = self.spec.new_frame(newdata), self.curves
        predictions = np.empty(frame.n_rows if self.q == 1 else (frame.n_rows, self.q))

        def fill(rows: slice) -> None:
            x = self.coding.matrix(frame, rows).T
            predictions[rows] = self._predictions(ridge_values(x, self.ridges.directions, *curves))

        parallel_map(fill, row_blocks(frame.n_rows, 64 + _BLOCK_VALUES // (self.p + self.mu)))
        if frame.incomplete is not None:
            predictions[frame.incomplete] = np.nan
        return frame.rows.label(predictions, self.ynames)

    def r_text(self, digits: int | None = None) -> str:
        from rflex.pursuit.report import fit_text

        return fit_text(self, digits or 7)

    def summary(self) -> "PprSummary":
        return PprSummary(self)

    def plot(self, ask: bool | None = None, ax: Any = None, **cosmetics: Any) -> Any:
        """A panel for each term: its standardised ridge function against the projections. No page waits on `ask`."""
        from rflex.graphics.style import Style
        from rflex.pursuit.plots import plot_ridges

        return plot_ridges(self, ax, Style.of(cosmetics, Ppr.plot, type="o", cex=0.5))


class PprSummary(SummaryOfFit):
    """A fit's own components, printed with its directions and coefficients."""

    def r_text(self, digits: int | None = None) -> str:
        from rflex.pursuit.report import summary_text

        return summary_text(self.fit, digits or 7)
