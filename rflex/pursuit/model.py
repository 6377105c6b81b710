"""A fitted projection pursuit regression, under R's names."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pandas as pd

from rflex.hints import Data, RowMatrix, RowVector
from rflex.model import Model, SummaryOfFit
from rflex.pursuit import predict, report
from rflex.pursuit.state import PprState
from rflex.state import present

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn, Panels

Dropped: TypeAlias = float | np.ndarray | pd.Series | pd.DataFrame


class Ppr(Model[PprState]):
    """The result of `ppr`. `mu` is `nterms` and `ml` is `max_terms`."""

    @property
    def mu(self) -> int:
        return self.state.n_terms

    @property
    def ml(self) -> int:
        return self.state.max_terms

    @property
    def df(self) -> float:
        return self.state.df

    @property
    def p(self) -> int:
        return len(self.state.coding.names)

    @property
    def q(self) -> int:
        return len(self.state.ridges.means)

    @property
    def xnames(self) -> list[str]:
        return self.state.predictor_names

    @property
    def ynames(self) -> list[str] | None:
        return self.state.response_names and list(self.state.response_names)

    @property
    def model(self) -> pd.DataFrame | None:
        return present(self.state.per_row).model

    @property
    def yb(self) -> float | np.ndarray:
        means = self.state.ridges.means
        return means.item() if self.q == 1 else means.copy()

    @property
    def ys(self) -> float:
        return self.state.ridges.scale

    @property
    def gof(self) -> float:
        return float(self.state.sums_of_squares(self.state.ridges.error))

    @property
    def gofn(self) -> np.ndarray:
        return self.state.sums_of_squares(self.state.ridges.errors)

    @property
    def edf(self) -> np.ndarray:
        return self.state.ridges.edf[: self.mu].copy()

    @property
    def curves(self) -> tuple[np.ndarray, np.ndarray]:
        """The ascending projections and the ridge functions at them, with a row for each term."""
        knots, values = self.state.ridges.curves
        return knots.copy(), values.copy()

    def _dropped(self, table: np.ndarray, names: list[str] | None) -> Dropped:
        """As R drops dimensions of length 1."""
        if table.size == 1:
            return table.item()
        if len(table) == 1:
            return pd.Series(table[0], self.state.term_names)
        if self.mu == 1:
            return table[:, 0] if names is None else pd.Series(table[:, 0], names)
        return pd.DataFrame(table, names, self.state.term_names)

    @functools.cached_property
    def alpha(self) -> Dropped:
        return self._dropped(self.state.directions, self.xnames)

    @functools.cached_property
    def beta(self) -> Dropped:
        table = self.state.coefficients
        is_named = table.size == 1 and self.ynames is None
        return pd.Series(table[0], self.state.term_names) if is_named else self._dropped(table, self.ynames)

    @functools.cached_property
    def fitted_values(self) -> RowVector | RowMatrix:
        return self.rows.label(predict.fitted_values(self.state), self.ynames)

    def stored_residuals(self) -> RowVector | RowMatrix:
        return self.rows.label(predict.residual_values(self.state), self.ynames)

    def predict(self, newdata: Data | None = None) -> RowVector | RowMatrix:
        """Predictions for new rows, or the fitted values. A ridge function is constant beyond the fit's projections."""
        return self.fitted() if newdata is None else predict.predict_rows(self.state, newdata)

    def r_text(self, digits: int | None = None) -> str:
        return report.fit_text(self.state, digits or 7)

    def summary(self) -> PprSummary:
        return PprSummary(self)

    def plot(self, ask: bool | None = None, ax: Panels = None, **cosmetics: object) -> Drawn:
        """A panel for each term: its standardised ridge function against the projections. No page waits on `ask`."""
        from rflex.graphics.style import Style
        from rflex.pursuit.plots import plot_ridges

        return plot_ridges(self.state, ax, Style.of(cosmetics, Ppr.plot, type="o", cex=0.5))


class PprSummary(SummaryOfFit[Ppr]):
    """A fit's own components, printed with its directions and coefficients."""

    def r_text(self, digits: int | None = None) -> str:
        return report.summary_text(self.fit.state, digits or 7)
