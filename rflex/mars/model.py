"""A fitted earth model: its predictions and the other generics."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
import pandas as pd

from rflex.arguments import as_digits, as_flag, match_choice, warn
from rflex.effect_methods import EffectVariables
from rflex.hints import Data, Numbers, RowClasses, RowMatrix, RowResult, RowVector
from rflex.language.call import Call
from rflex.language.expression import Expr
from rflex.mars import predict, report, variance_report
from rflex.mars.components import EarthComponents
from rflex.mars.equations import STYLES, equations
from rflex.mars.names import DECOMPOSITIONS, spaced
from rflex.mars.state import VarianceModel
from rflex.model import Components, SummaryOfFit
from rflex.state import present

if TYPE_CHECKING:
    from rflex.graphics.pages import Drawn


class Earth(EarthComponents):
    """A model from `earth`."""

    @property
    def varmod(self) -> Varmod | None:
        return Varmod(self) if self.state.variance else None

    def without_rows(self) -> Self:
        state = self.state
        return type(self)(
            state.without_rows(variance_report.interval_totals(state, state.variance) if state.variance else None)
        )

    def r_text(self, digits: int | None = None, fixed_point: bool = True) -> str:
        return "\n".join(report.model_lines(self.state, digits or 7, as_flag(fixed_point, "fixed_point")))

    def summary(
        self,
        details: bool = False,
        style: str = "h",
        decomp: str = "anova",
        digits: int = 7,
        fixed_point: bool = True,
        newdata: Data | None = None,
    ) -> EarthSummary:
        """The coefficients and the statistics of the fit.

        Parameters
        ----------
        details : bool
            Under `glm=`, add the least-squares coefficients and the GLM's standard errors.
        style : "h", "pmax", "max", "C" or "bf"
            A table, or one of the equations of `format`.
        decomp : "anova" or "none"
            Sort the terms by degree and predictor, or keep the order of `selected_terms`.
        digits, fixed_point
            Significant digits, and whether tiny coefficients are rounded away beside large ones.
        newdata : frame, optional
            Report only RSq on these rows, which must hold the response.
        """
        flags = as_flag(details, "details"), as_flag(fixed_point, "fixed_point")
        layout = match_choice(style, STYLES, "style"), match_choice(decomp, DECOMPOSITIONS, "decomp")
        newrsq, lines = (None, []) if newdata is None else report.on_newdata(self.state, newdata)
        return EarthSummary(self, *flags, *layout, as_digits(digits), newrsq, lines)

    def format(
        self, style: str = "h", decomp: str = "anova", digits: int = 7, use_names: bool = True, colon_char: str = ":"
    ) -> str | list[str]:
        """The model as an equation; a list, if there are several responses or GLMs, which come last.

        `style` is "h", "pmax" (R code), "max", "C" or "bf". Without `use_names` predictors are `x[,1]` and so on.
        `colon_char` replaces the colon in names such as `a:b`.
        """
        texts = equations(self.state, style, decomp, as_digits(digits), as_flag(use_names, "use_names"))
        texts = [text.replace(":", colon_char) for text in texts]
        return texts[0] if len(texts) == 1 else texts

    has_residual_panels = True  # its own plot is that of plotres

    def plot(self, which: Numbers = (1, 2, 3, 4), **options: Any) -> Drawn:
        """Draw the model selection and the residuals. `rflex.mars.plots.plot_earth` lists the options."""
        from rflex.mars.plots import plot_earth

        return plot_earth(self.state, which, **options)

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        *,
        type: Literal["class"],
        thresh: float | None = None,
        n_jobs: int | None = None,
    ) -> RowVector | RowClasses: ...
    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: str = "link",
        *,
        interval: Literal["pint", "cint"],
        level: float = 0.95,
        n_jobs: int | None = None,
    ) -> RowMatrix: ...
    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: str = "link",
        interval: str = "none",
        level: float = 0.95,
        thresh: float | None = None,
        *,
        n_jobs: int | None = None,
    ) -> RowResult: ...
    def predict(
        self,
        newdata: Data | None = None,
        type: str = "link",
        interval: str = "none",
        level: float = 0.95,
        thresh: float | None = None,
        *,
        n_jobs: int | None = None,
    ) -> RowResult:
        """Predict for new rows, or for those of the fit. NA gives NA only where a selected term uses its column.

        Parameters
        ----------
        newdata : frame or array, optional
        type : "link", "response", "earth", "class" or "terms"
            The GLM's two scales, which without `glm=` are both the least-squares prediction "earth"; the likeliest
            class; or each predictor's additive part, for the first response.
        interval : "none", "pint", "cint", "se" or "abs.residual"
            With a variance model: prediction intervals, confidence intervals for the rows of the fit, the standard
            deviation, or the expected absolute residual.
        level : float
            The coverage of an interval.
        thresh : float, optional
            The response above which the second of two classes is predicted; by default, half way between them.
        n_jobs : int, optional
            The most threads for many rows.
        """
        return predict.predict_rows(self.state, newdata, type, interval, level, thresh, n_jobs)

    def fitted(self, type: str = "response") -> RowResult:
        return self.predict(type=type)

    def coef(self, type: str = "response", decomp: str = "none") -> pd.Series:
        """The first response's coefficients: the GLM's if there is one, unless `type` is "earth"."""
        type = match_choice(type, ("response", "earth", "glm"), "type")
        order = self.state.mars.order(match_choice(decomp, DECOMPOSITIONS, "decomp"))
        if type == "glm" and not self.state.glm:
            raise ValueError('type="glm" needs a model that was fitted with glm=')
        table = self.state.glm.fits.coefficients if self.state.glm and type != "earth" else self.state.mars.coefficients
        if table.shape[1] > 1:
            warn("coef() gives only the first response's coefficients; the component coefficients has all")
        names = self.state.selected_names
        return pd.Series(table[order, 0], [spaced(names[position]) for position in order])

    def get_residuals(self, type: str | None = None, warn: bool = True) -> RowVector | RowMatrix:
        """The least-squares residuals ("earth"), those scaled ("delever", "standardize"), or the GLM's: "deviance",
        "response", "pearson", "working" and "partial". `warn` says so when a model with a GLM gives the former."""
        if type is None and self.state.glm and as_flag(warn, "warn"):
            _warn_of_least_squares()
        return predict.residuals(self.state, "earth" if type is None else type)

    def nobs(self) -> int:
        return self.state.n_counted

    def deviance(self) -> float:
        """The residual sum of squares, also under `glm=`."""
        return self.rss

    def hatvalues(self) -> RowVector:
        return self.rows.pad(self.state.leverages)

    def model_matrix(self, x: Data | None = None, which_terms: Numbers | None = None) -> RowMatrix:
        """The selected terms, or those numbered from 1 in `which_terms`, on the rows `x` or on those of the fit."""
        return predict.term_columns(self.state, x, which_terms)

    def effect_variables(self) -> EffectVariables:
        """The variables of the selected terms of degree 1, and the pairs within a term of degree 1 or 2."""
        sources, mars = self.state.column_sources, self.state.mars
        terms = map(np.flatnonzero, mars.dirs[mars.selected])
        inputs = [(len(columns), [name for j in columns for name in sources[j]]) for columns in terms]
        pairs = [pair for degree, used in inputs if degree <= 2 for pair in itertools.combinations(used, 2)]
        return EffectVariables([name for degree, used in inputs if degree == 1 for name in used], pairs)

    def effect_band(self, newdata: pd.DataFrame, type: str | None, level: float) -> np.ndarray:
        return np.asarray(self.predict(newdata, "earth", interval="pint", level=level))[:, 1:].T

    def refit(self, call: Call, changed: Iterable[str], own_name: Expr) -> Self:
        """Keep the forward pass under `ponly`, or if only the pruning or the GLM changes."""
        changed = set(changed)
        keeps_terms = as_flag(call.arguments.get("ponly", False), "ponly") or (
            bool(changed) and changed <= {"glm", "trace", "nprune", "pmethod"} and "nfold" not in call.arguments
        )
        # The changes come last in R's call, and an earlier Object must not outlive a change to the forward pass.
        call = call.changed({"ponly": None} | ({} if "Object" in changed else {"Object": None}))
        return (call.changed({"Object": self}, {"Object": own_name}) if keeps_terms else call).run()


def _warn_of_least_squares() -> None:
    warn('residuals() gives the least-squares residuals; use type="deviance" or "response" for those of the GLM')


class EarthSummary(SummaryOfFit[Earth]):
    """How to print a model, whose components it shares."""

    details: bool
    fixed_point: bool
    style: str
    decomp: str
    digits: int
    newrsq: float | None
    newdata_lines: list[str]

    def coef(self) -> pd.Series | pd.DataFrame:
        return self.fit.coefficients

    def r_text(
        self,
        digits: int | None = None,
        details: bool | None = None,
        decomp: str | None = None,
        fixed_point: bool | None = None,
    ) -> str:
        if self.newdata_lines:
            return "\n".join(self.newdata_lines)
        details = self.details if details is None else as_flag(details, "details")
        fixed_point = self.fixed_point if fixed_point is None else as_flag(fixed_point, "fixed_point")
        decomp = self.decomp if decomp is None else match_choice(decomp, DECOMPOSITIONS, "decomp")
        return report.summary_text(self.fit.state, self.style, digits or self.digits, details, decomp, fixed_point)


class Varmod(Components):
    """The variance model of `parent`. Its coefficients and their errors are on the scale of the standard deviation."""

    parent: Earth

    @property
    def _variance(self) -> VarianceModel:
        assert self.parent.state.variance is not None
        return self.parent.state.variance

    @property
    def method(self) -> str:
        return self._variance.method

    @property
    def min_sd(self) -> float:
        return self._variance.min_sd

    @property
    def exponent(self) -> float:
        return variance_report.given_exponent(self._variance)

    @property
    def iters(self) -> int:
        return self._variance.iterations

    @property
    def converged(self) -> bool:
        return self._variance.converged

    @property
    def iter_rsq(self) -> float:
        return self._variance.rsq

    @property
    def model_var(self) -> np.ndarray:
        return present(self._variance.model_variances).copy()

    @property
    def abs_resids(self) -> np.ndarray:
        return present(self._variance.absolute_residuals).copy()

    @property
    def coefficients(self) -> pd.Series:
        return variance_report.estimates(self.parent.state, self._variance)[0]

    @property
    def iter_stderr(self) -> np.ndarray:
        return variance_report.estimates(self.parent.state, self._variance)[1]

    def predict(self, newdata: Data | None = None, type: str = "pint", level: float = 0.95) -> RowResult:
        """The parent's `predict` with `interval=type`."""
        return self.parent.predict(newdata, "earth", type, level)

    def plot(self, which: Numbers = (1, 2, 3), **options: object) -> Drawn:
        """The absolute residuals and their model; see `rflex.mars.variance_plot.plot_variance` for the options."""
        from rflex.mars.variance_plot import plot_variance

        return plot_variance(self.parent.state, self._variance, which, **options)  # type: ignore[arg-type]

    def r_text(self, digits: int | None = None, level: float = 0.95) -> str:
        return variance_report.variance_text(self.parent.state, self._variance, digits or 2, level)
