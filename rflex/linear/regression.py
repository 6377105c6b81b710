"""The components and methods that the models of `lm`, `glm` and `backfit` share."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
import pandas as pd

from rflex.arguments import as_flag
from rflex.design.frame import ModelFrame
from rflex.formatting.named_list import NamedList
from rflex.hints import Numbers, RowResult
from rflex.linear import estimates, prediction
from rflex.linear.influence import Influence
from rflex.linear.state import RegressionState
from rflex.search_path import Searchable

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn

State = TypeVar("State", bound=RegressionState, covariant=True)


class Regression(Searchable[State]):
    def _per_row(self, values: np.ndarray) -> RowResult:
        return self.rows.label(values.copy())

    @property
    def coefficients(self) -> pd.Series:
        return pd.Series(self.state.solution.coefficients, self.state.column_labels.view(), copy=True)

    def coef(self) -> pd.Series:
        return self.coefficients

    @property
    def fitted_values(self) -> RowResult:
        return self._per_row(self.state.mu)

    def fitted(self) -> RowResult:
        return self.rows.pad(self.state.mu)

    @property
    def rank(self) -> int:
        return self.state.rank

    @property
    def df_residual(self) -> float:
        return self.state.df_residual

    @property
    def dispersion(self) -> float:
        return self.state.dispersion

    def nobs(self) -> int:
        return self.state.n_used

    @property
    def assign(self) -> np.ndarray:
        return self.state.assign

    @property
    def contrasts(self) -> NamedList | None:
        return self.state.contrasts

    @property
    def frame(self) -> ModelFrame:
        """The variables that plots of effects are drawn against."""
        return self.state.frame

    def kept_frame(self) -> ModelFrame:
        return self.state.kept_frame()

    @property
    def offset(self) -> RowResult | None:
        return None if self.frame.offset is None else self._per_row(self.frame.offset)

    @property
    def weights(self) -> RowResult | None:
        return None if self.state.solve_weights is None else self._per_row(self.state.solve_weights)

    @property
    def model(self) -> pd.DataFrame:
        return self.frame.to_pandas()

    @property
    def x(self) -> pd.DataFrame:
        return self.model_matrix()

    @property
    def y(self) -> RowResult:
        return self._per_row(self.state.response)

    @cached_property
    def _whole_qr(self) -> np.ndarray:
        return estimates.whole_qr(self.state)

    @property
    def effects(self) -> pd.Series:
        names = self.state.kept_names + [""] * (len(self._whole_qr) - self.rank)
        return pd.Series(self._whole_qr[:, -1], names, copy=True)

    @property
    def R(self) -> pd.DataFrame:
        names = self.state.kept_names
        return pd.DataFrame(self._whole_qr[: self.rank, :-1], names, names, copy=True)

    def stored_residuals(self) -> RowResult:
        return self._per_row(self.state.residuals("working"))

    def model_matrix(self) -> pd.DataFrame:
        """The model matrix, with each column's term in `attrs["assign"]`."""
        return self.state.coding.labelled(self.frame)

    def _residuals(self, kind: str) -> RowResult:
        if kind != "partial":
            return self.rows.pad(self.state.residuals(kind))
        found = prediction.predict_terms(self.state, self.frame, False, None)
        return found.labelled(found.values + self.state.residuals("working")[:, None])

    def hatvalues(self) -> RowResult:
        """The leverages of the rows of positive weight."""
        measures = Influence(self.state)
        return measures.labelled(measures.hat, 0.0)

    def cooks_distance(self) -> RowResult:
        """Cook's distances of the rows of positive weight."""
        measures = Influence(self.state)
        return measures.labelled(measures.cooks_distance())

    def influence(self, do_coef: bool = True) -> NamedList:
        """Leverages `hat`, and the `coefficients`' changes and the `sigma` that leaving out each row gives."""
        return Influence(self.state).components(as_flag(do_coef, "do_coef"))

    def _standardized(self, kind: str) -> RowResult:
        measures = Influence(self.state)
        return measures.labelled(measures.standardized(kind))

    def rstudent(self) -> RowResult:
        """Residuals standardized by the fit without their own row."""
        measures = Influence(self.state)
        return measures.labelled(measures.studentized())

    def plot(self, which: Numbers = (1, 2, 3, 5), **options: Any) -> Drawn:
        """R's diagnostic plots; see `rflex.linear.plots.plot_diagnostics` for the options."""
        from rflex.linear.plots import plot_diagnostics

        return plot_diagnostics(self.state.on_sample(), which, **options)
