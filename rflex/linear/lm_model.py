"""The fitted linear model."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict, Unpack, overload

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, as_number, match_choice
from rflex.columns.rows import labelled
from rflex.families.exponential import gaussian
from rflex.formatting.anova_table import AnovaTable
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, NaAction, Numbers, Picks, RowResult
from rflex.linear import anova, estimates, prediction, report
from rflex.linear.control import Control
from rflex.linear.folds import fold_means
from rflex.linear.intervals import t_quantile, tail_probabilities, wald_intervals
from rflex.linear.regression import Regression
from rflex.linear.state import LmState, MultipleLmState
from rflex.linear.summaries import LmSummary, SummaryList
from rflex.linear.term_changes import Changes, least_squares_criterion, lm_changes
from rflex.model import LogLik, Model
from rflex.state import ModelState

RESIDUAL_TYPES = ("working", "response", "deviance", "pearson", "partial")


class _Options(TypedDict, total=False):
    scale: float | None
    df: float
    level: float
    terms: Picks
    na_action: NaAction | None
    pred_var: Numbers | None
    weights: Numbers | None
    rankdeficient: str
    tol: float


class Lm(Regression[LmState]):
    """A model from `lm`.

    Its components are R's: `coefficients`, `residuals`, `fitted_values`, `effects`, `rank`, `df_residual`, `assign`,
    `weights`, `offset`, `contrasts`, `xlevels`, `na_action`, `call`, `terms`, `model`, `x` and `y`.
    """

    term_tests = ("Chisq", "F")
    _dispatches_to = ("predict_lm", "summary_lm")

    @property
    def deviance(self) -> float:
        return self.state.deviance

    def get_residuals(self, type: str = "working") -> RowResult:
        """y less the fit; times the roots of the weights for "deviance" and "pearson"; plus each term for "partial"."""
        return self._residuals(match_choice(type, RESIDUAL_TYPES, "type"))

    def r_text(self, digits: int | None = None) -> str:
        return report.lm_text(self.state, digits or 4)

    def summary(self, correlation: bool = False) -> LmSummary:
        """The coefficient table and the measures of fit; with `correlation`, the coefficients' correlations too."""
        return LmSummary.of(self.state, as_flag(correlation, "correlation"))

    def anova(self, *others: Model[ModelState], test: str | None = "F", scale: float = 0) -> AnovaTable:
        """Sequential sums of squares; or with `others`, a comparison by the `test` "F", "Chisq" or "Cp".

        `scale` is the residual variance to use in a comparison; 0 takes that of the largest model.
        """
        models = anova.comparable([self, *others])
        return anova.lm_terms(self.state) if len(models) == 1 else anova.lm_comparison(models, test, scale)

    def vcov(self, complete: bool = True) -> pd.DataFrame:
        """The covariance of the coefficients. Aliased ones have NaN, or are left out unless `complete`."""
        return estimates.covariance(self.state, self.dispersion, complete)

    def confint(self, parm: Picks = None, level: float = 0.95) -> pd.DataFrame:
        """t intervals for the coefficients `parm`, given by name or by number from 1."""
        return wald_intervals(self.state, parm, level, self.df_residual)

    def logLik(self, REML: bool = False) -> LogLik:
        """The normal log-likelihood, or with `REML` the restricted one."""
        restricted, solution = as_flag(REML, "REML"), self.state.solution
        n = self.nobs() - self.rank * restricted
        value = self.state.log_likelihood(n)
        if restricted:
            value -= np.log(np.abs(solution.triangle[np.arange(self.rank), solution.kept])).sum()
        return LogLik(value, self.rank + 1, n)

    def extractAIC(self, scale: float = 0, k: float = 2) -> tuple[float, float]:
        return self.rank, float(least_squares_criterion(self.deviance, self.nobs(), scale)) + k * self.rank

    def compare_columns(self, changes: Changes, scale: float, k: float, test: str | None) -> dict[str, np.ndarray]:
        """The columns of the table of `drop1` or `add1`."""
        return lm_changes(self.state, changes, scale, k, test)

    def fold_predictions(self, folds: Sequence[np.ndarray], n_jobs: int | None) -> Iterator[np.ndarray | None]:
        """For `cv_glm`; see `fold_means`."""
        family = gaussian()
        response = family.prepare(self.state.response.ravel(), self.state.prior_weights)
        return fold_means(self.state, family, response, Control(), folds, n_jobs)

    def rstandard(self, type: str = "sd.1") -> RowResult:
        """Residuals of unit variance, or for "predictive" the leave-one-out errors."""
        return self._standardized(match_choice(type, ("sd.1", "predictive"), "type"))

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        se_fit: Literal[False] = False,
        *,
        interval: str = "none",
        type: Literal["response"] = "response",
        **options: Unpack[_Options],
    ) -> RowResult: ...

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        *,
        se_fit: Literal[True],
        interval: str = "none",
        type: str = "response",
        **options: Unpack[_Options],
    ) -> NamedList: ...

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        se_fit: bool = False,
        *,
        interval: str = "none",
        type: str = "response",
        **options: Unpack[_Options],
    ) -> RowResult | NamedList: ...

    def predict(
        self,
        newdata: Data | None = None,
        se_fit: bool = False,
        scale: float | None = None,
        df: float = math.inf,
        interval: str = "none",
        level: float = 0.95,
        type: str = "response",
        terms: Picks = None,
        na_action: NaAction | None = None,
        pred_var: Numbers | None = None,
        weights: Numbers | None = None,
        rankdeficient: str = "warnif",
        tol: float = 1e-6,
    ) -> RowResult | NamedList:
        """Predict the mean response, or each term's part of it.

        Parameters
        ----------
        newdata : DataFrame, optional
            By default, the rows of the fit.
        se_fit : bool
            Return a list of `fit`, `se_fit`, `df` and `residual_scale`.
        scale, df : float
            A residual standard deviation to use in place of the estimate, and its degrees of freedom.
        interval : {"none", "confidence", "prediction"}
            Give the columns `fit`, `lwr` and `upr`, at the confidence `level`.
        type : {"response", "terms"}
            "terms" gives a centred column for each of `terms`, and `attrs["constant"]`.
        na_action : function or str
            By default a row with a missing value gets NaN.
        pred_var, weights : float, array or str
            The variance of the new responses, or their weights, for prediction intervals.
        rankdeficient : {"warnif", "simple", "non-estim", "NA", "NAwarn"}
            What to do about rows that aliased columns leave undetermined, to within `tol`.
        """
        se_fit = as_flag(se_fit, "se_fit")
        interval = match_choice(interval, ("none", "confidence", "prediction"), "interval")
        by_term, with_errors = (
            match_choice(type, ("response", "terms"), "type") == "terms",
            se_fit or interval != "none",
        )
        frame = prediction.frame_for(self.state, newdata, na_action, not by_term)
        if by_term:
            found = prediction.predict_terms(self.state, frame, with_errors, terms)
        else:
            found = prediction.predict_linear(self.state, frame, with_errors, rankdeficient, tol)
        if not with_errors:
            return found.labelled(found.values)
        variance = self.dispersion if scale is None else as_number(scale, "scale", minimum=0) ** 2
        df = self.df_residual if scale is None else as_number(df, "df", above=0, finite=False)
        errors = spread = found.errors(variance)
        if interval == "prediction":
            future = prediction.future_variance(self.state, frame, newdata, weights, pred_var, variance)
            spread = np.sqrt(errors.T**2 + future).T
        if interval == "none":
            parts = NamedList(fit=found.labelled(found.values))
        else:
            parts = prediction.with_limits(found, t_quantile(tail_probabilities(level)[1], df) * spread)
        if not (se_fit or by_term):
            return parts["fit"]
        head = {"fit": parts["fit"], "se.fit": found.labelled(errors, has_constant=False)}
        return NamedList(head | parts | {"df": df, "residual.scale": math.sqrt(variance)})


class MultipleLm(Model[MultipleLmState]):
    """A model from `lm` with a `cbind()` of responses. `fits` holds a single-response model for each."""

    _dispatches_to = ("predict_lm",)

    @property
    def fits(self) -> list[Lm]:
        return [Lm(self.state.single(j)) for j in range(len(self.state.fits))]

    @property
    def _parts(self) -> list[Lm]:
        """As `fits`, without the work of giving each its own formula."""
        return [Lm(state) for state in self.state.fits]

    @property
    def response_names(self) -> list[str]:
        return list(self.state.response_names)

    def _side_by_side(self, columns: list[RowResult]) -> RowResult:
        names = self.response_names if any(self.response_names) else None
        return labelled(np.column_stack(columns), getattr(columns[0], "index", None), names)

    @property
    def coefficients(self) -> pd.DataFrame:
        return self._side_by_side([fit.coefficients for fit in self._parts])

    @property
    def fitted_values(self) -> RowResult:
        return self._side_by_side([fit.fitted_values for fit in self._parts])

    @property
    def deviance(self) -> pd.Series:
        return pd.Series([fit.deviance for fit in self._parts], self.response_names)

    @property
    def rank(self) -> int:
        return self._parts[0].rank

    @property
    def df_residual(self) -> float:
        return self._parts[0].df_residual

    def nobs(self) -> int:
        return self._parts[0].nobs()

    def stored_residuals(self) -> RowResult:
        return self._side_by_side([fit.stored_residuals() for fit in self._parts])

    def model_matrix(self) -> pd.DataFrame:
        return self._parts[0].model_matrix()

    def predict(self, newdata: Data | None = None) -> RowResult:
        """A column of predictions for each response."""
        return self._side_by_side([fit.predict(newdata) for fit in self._parts])

    def summary(self) -> SummaryList:
        """A list of the summaries of the responses."""
        return SummaryList.of(self.state)

    def r_text(self, digits: int | None = None) -> str:
        return report.multiple_lm_text(self.state, digits or 4)
