"""The fitted generalized linear model."""

from collections.abc import Iterator, Sequence
from typing import Literal, TypedDict, TypeVar, Unpack, overload

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, match_choice
from rflex.families.family import Family
from rflex.formatting.anova_table import AnovaTable
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, NaAction, Picks, RowResult
from rflex.linear import anova, estimates, prediction, report
from rflex.linear.folds import fold_means
from rflex.linear.intervals import profile_intervals
from rflex.linear.regression import Regression
from rflex.linear.state import GlmState, ScoredState
from rflex.linear.summaries import GlmSummary
from rflex.linear.term_changes import Changes, glm_changes
from rflex.model import LogLik, Model
from rflex.state import ModelState

RESIDUAL_TYPES = ("deviance", "pearson", "working", "response", "partial")


State = TypeVar("State", bound=ScoredState, covariant=True)


class _Options(TypedDict, total=False):
    dispersion: float | None
    terms: Picks
    na_action: NaAction | None


class ScoredModel(Regression[State]):
    """What the models of `glm` and `backfit` share."""

    @property
    def family(self) -> Family:
        return self.state.family

    @property
    def deviance(self) -> float:
        return self.state.deviance

    @property
    def null_deviance(self) -> float:
        return self.state.null_deviance

    @property
    def df_null(self) -> int:
        return self.state.df_null

    @property
    def aic(self) -> float:
        return self.state.aic

    @property
    def converged(self) -> bool:
        return self.state.converged

    @property
    def linear_predictors(self) -> RowResult:
        return self._per_row(self.state.eta)

    @property
    def prior_weights(self) -> RowResult:
        return self._per_row(self.state.prior_weights)

    def get_residuals(self, type: str = "deviance") -> RowResult:
        """The "deviance", "pearson", "working", "response" or "partial" residuals."""
        return self._residuals(match_choice(type, RESIDUAL_TYPES, "type"))

    def vcov(self, complete: bool = True, dispersion: float | None = None) -> pd.DataFrame:
        """The covariance of the coefficients. Aliased ones have NaN, or are left out unless `complete`."""
        return estimates.covariance(self.state, self.state.chosen_dispersion(dispersion), complete)

    def logLik(self) -> LogLik:
        """The log-likelihood; NaN for a quasi family."""
        df = self.rank + self.family.likelihood_has_scale
        return LogLik(df - self.aic / 2, df, self.nobs())

    def extractAIC(self, scale: float = 0, k: float = 2) -> tuple[float, float]:
        edf = self.nobs() - self.df_residual
        return edf, self.aic + (k - 2) * edf

    def summary_glm(self, dispersion: float | None = None, correlation: bool = False) -> GlmSummary:
        """The table of the coefficients of the linear part, and the deviances."""
        return GlmSummary.of(self.state, dispersion, as_flag(correlation, "correlation"))

    def rstandard(self, type: str = "deviance") -> RowResult:
        """The "deviance" or "pearson" residuals, scaled to unit variance."""
        return self._standardized(match_choice(type, ("deviance", "pearson"), "type"))

    @overload
    def predict(
        self,
        newdata: Data | None = None,
        type: str = "link",
        se_fit: Literal[False] = False,
        **options: Unpack[_Options],
    ) -> RowResult: ...

    @overload
    def predict(
        self, newdata: Data | None = None, type: str = "link", *, se_fit: Literal[True], **options: Unpack[_Options]
    ) -> NamedList: ...

    @overload
    def predict(
        self, newdata: Data | None = None, type: str = "link", se_fit: bool = False, **options: Unpack[_Options]
    ) -> RowResult | NamedList: ...

    def predict(
        self,
        newdata: Data | None = None,
        type: str = "link",
        se_fit: bool = False,
        dispersion: float | None = None,
        terms: Picks = None,
        na_action: NaAction | None = None,
    ) -> RowResult | NamedList:
        """Predict the linear predictor, the mean response, or each term's part of the former.

        Parameters
        ----------
        newdata : DataFrame, optional
            By default, the rows of the fit.
        type : {"link", "response", "terms"}
            "terms" gives a centred column for each of `terms`, and `attrs["constant"]`.
        se_fit : bool
            Return a list of `fit`, `se_fit` and `residual_scale`.
        dispersion : float, optional
            For the standard errors, in place of the model's.
        na_action : function or str
            By default a row with a missing value gets NaN.
        """
        kind, se_fit = match_choice(type, ("link", "response", "terms"), "type"), as_flag(se_fit, "se_fit")
        return prediction.predict_scored(self.state, newdata, kind, se_fit, dispersion, terms, na_action)


class Glm(ScoredModel[GlmState]):
    """A model from `glm`.

    It has the components of an `lm`, and R's `family`, `linear_predictors`, `deviance`, `null_deviance`, `df_null`,
    `aic`, `iter`, `converged`, `boundary`, `prior_weights`, `control` and `R`. `residuals` and `weights` are the
    working ones.
    """

    term_tests = ("Rao", "LRT", "Chisq", "F")
    _dispatches_to = ("predict_glm",)
    estimates_family = False  # the family's own parameters, which a fit of other columns would have to estimate again

    @property
    def iter(self) -> int:
        return self.state.iterations

    @property
    def boundary(self) -> bool:
        return self.state.boundary

    @property
    def control(self) -> NamedList:
        return NamedList(self.state.control._asdict())

    def r_text(self, digits: int | None = None) -> str:
        return report.glm_text(self.state, digits or 4)

    def summary(self, dispersion: float | None = None, correlation: bool = False) -> GlmSummary:
        """The coefficient table and the deviances. A given `dispersion` is taken as known."""
        return self.summary_glm(dispersion, correlation)

    def anova(
        self, *others: Model[ModelState], dispersion: float | None = None, test: str | bool | None = None
    ) -> AnovaTable:
        """The analysis of deviance: of the terms in sequence, or with `others`, of the models.

        `test` is "Chisq" (or "LRT"), "Rao", "F", "Cp" or False. By default it is F where the dispersion is estimated.
        """
        models = anova.comparable([self, *others])
        if len(models) == 1 and (rows := self.state.elsewhere):
            from rflex.linear.spread import nested_blocks

            return anova.glm_terms(self, test, dispersion, nested_blocks(self.state, rows.frame))
        if len(models) == 1:
            return anova.glm_terms(self, test, dispersion)
        return anova.glm_comparison(models, test, dispersion)

    def compare_columns(self, changes: Changes, scale: float, k: float, test: str | None) -> dict[str, np.ndarray]:
        """The columns of the table of `drop1` or `add1`."""
        return glm_changes(self.state, self.extractAIC(scale, k)[1], changes, scale, k, test)

    def fold_predictions(self, folds: Sequence[np.ndarray], n_jobs: int | None) -> Iterator[np.ndarray | None] | None:
        """For `cv_glm`; see `fold_means`."""
        fit = self.state
        if self.estimates_family or not fit.converged:
            return None
        return fold_means(fit, fit.family, fit.prepared_response(), fit.control, folds, n_jobs)

    def confint(self, parm: Picks = None, level: float = 0.95) -> pd.DataFrame | pd.Series:
        """Profile-likelihood intervals for the coefficients `parm`, given by name or by number from 1."""
        return profile_intervals(self.state, parm, level)
