"""A fitted local regression, under R's names."""

from __future__ import annotations

import copy
import dataclasses
import functools
from typing import Any, Literal, overload

import numpy as np
import pandas as pd

from rflex.arguments import as_flag
from rflex.design.missing import na_action_name
from rflex.formatting.anova_table import AnovaTable
from rflex.formatting.named_list import NamedList
from rflex.graphics.pages import Drawn
from rflex.hints import Data, NaAction, RowMatrix, RowVector
from rflex.model import Model, SummaryOfFit
from rflex.smoothers import loess_predict, loess_report
from rflex.smoothers.local_regression import KdTree
from rflex.smoothers.loess_state import LoessRows, LoessState, predictor_names
from rflex.state import present


class Loess(Model[LoessState]):
    """The result of `loess`."""

    @property
    def n(self) -> int:
        return self.state.surface.n_points

    @property
    def enp(self) -> float:
        return self.state.statistics.equivalent_parameters

    @property
    def s(self) -> float:
        return self.state.statistics.residual_scale

    @property
    def one_delta(self) -> float:
        return self.state.statistics.one_delta

    @property
    def two_delta(self) -> float:
        return self.state.statistics.two_delta

    @property
    def trace_hat(self) -> float:
        return self.state.statistics.trace

    @property
    def divisor(self) -> np.ndarray:
        return self.state.surface.divisors.copy()

    @property
    def pars(self) -> NamedList:
        return NamedList(dataclasses.asdict(self.state.surface.settings))

    @property
    def xnames(self) -> list[str]:
        return predictor_names(self.spec)

    @property
    def kd(self) -> KdTree | None:
        return copy.deepcopy(self.state.surface.tree)

    @property
    def _per_row(self) -> LoessRows:
        return present(self.state.per_row)

    @functools.cached_property
    def robust(self) -> np.ndarray:
        return self._per_row.points.robustness.copy()

    @functools.cached_property
    def weights(self) -> np.ndarray:
        return self._per_row.points.weights.copy()

    @functools.cached_property
    def model(self) -> pd.DataFrame | None:
        return copy.copy(self._per_row.model)

    @functools.cached_property
    def x(self) -> RowMatrix:
        return self.rows.label(self._per_row.points.x.T.copy(), self.xnames)

    @functools.cached_property
    def y(self) -> RowVector:
        return self.rows.label(present(self._per_row.points.y).copy())

    def fitted(self) -> RowVector:
        return self.rows.pad(self._per_row.fitted)

    def __getitem__(self, name: str) -> Any:
        return self.rows.label(self._per_row.fitted.copy()) if name == "fitted" else super().__getitem__(name)

    def stored_residuals(self) -> RowVector:
        return self.rows.label(present(self._per_row.points.y) - self._per_row.fitted)

    @overload
    def predict(self, newdata: Data | None = ..., se: Literal[False] = ..., na_action: NaAction = ...) -> RowVector: ...
    @overload
    def predict(self, newdata: Data | None = ..., *, se: Literal[True], na_action: NaAction = ...) -> NamedList: ...
    @overload
    def predict(self, newdata: Data | None, se: bool, na_action: NaAction = ...) -> RowVector | NamedList: ...
    def predict(
        self, newdata: Data | None = None, se: bool = False, na_action: NaAction = "na.pass"
    ) -> RowVector | NamedList:
        """The surface at `newdata`, a table or an array of the predictors, or else at the rows of the fit.

        An interpolated surface is NaN outside the range of the data. With `se` the result has `fit`, `se_fit`,
        `residual_scale` and `df`. `na_action=na_omit` leaves out the rows with missing values.
        """
        se, action = as_flag(se, "se"), na_action_name(na_action)
        return (
            self.fitted() if newdata is None and not se else loess_predict.predict_rows(self.state, newdata, se, action)
        )

    def r_text(self, digits: int | None = None) -> str:
        return loess_report.fit_text(self.state, digits or 4)

    def plot(self, **options: object) -> Drawn:
        """The data of a fit with one predictor, which is all that R draws. `options` are `ax` and the looks."""
        from rflex.graphics.scatter import plot_numbers

        if len(self.xnames) > 1:
            raise ValueError("plot() shows a loess with one predictor; use plotmo() for more")
        names = {"xlab": self.xnames[0], "ylab": self.terms.variables[0].name}
        return plot_numbers(np.ravel(self.x), self.y, **names | options)  # type: ignore[arg-type]

    def summary(self) -> LoessSummary:
        return LoessSummary(self)

    def anova(self, *others: Loess) -> AnovaTable:
        """Approximate F tests between successive fits, against the scale of the one with the most parameters."""
        if not others or not all(isinstance(fit, Loess) for fit in others):
            raise TypeError("anova of a loess fit needs other loess fits to compare it with")
        return loess_report.compare_fits([fit.state for fit in (self, *others)])


class LoessSummary(SummaryOfFit[Loess]):
    """A fit's own components, printed with its settings."""

    def r_text(self, digits: int | None = None) -> str:
        return loess_report.summary_text(self.fit.state, digits or 4)
