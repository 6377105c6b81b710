"""The fitted generalized linear model."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, as_number, match_choice
from rflex.families.exponential import Family, Response
from rflex.formatting.named_list import NamedList
from rflex.linear import prediction
from rflex.linear.irls import Control
from rflex.linear.regression import Regression
from rflex.model import LogLik

if TYPE_CHECKING:
    from rflex.formatting.anova_table import AnovaTable

RESIDUAL_TYPES = ("deviance", "pearson", "working", "response", "partial")


class Glm(Regression):
    """A model from `glm`.

    It has the components of an `lm`, and R's `family`, `linear_predictors`, `deviance`, `null_deviance`, `df_null`,
    `aic`, `iter`, `converged`, `boundary`, `prior_weights`, `control` and `R`. `residuals` and `weights` are the
    working ones.
    """

    family: Family
    settings: Control
    response: np.ndarray  # a proportion for the binomial
    prior: np.ndarray  # the prior weights, times a binomial response's totals
    mu: np.ndarray
    working_weights: np.ndarray
    working_response: np.ndarray
    deviance: float
    null_deviance: float
    aic: float
    iter: Any
    converged: bool
    boundary: bool

    @property
    def solve_weights(self) -> np.ndarray:
        return self.working_weights

    def solve_response(self) -> np.ndarray:
        return self.working_response

    @property
    def y(self) -> pd.Series:
        return self._per_row(self.response)

    @cached_property
    def fitted_values(self) -> pd.Series:
        return self._per_row(self.mu)

    @property
    def linear_predictors(self) -> pd.Series:
        return self._per_row(self.eta)

    @property
    def prior_weights(self) -> pd.Series:
        return self._per_row(self.prior)

    @property
    def control(self) -> NamedList:
        return NamedList(self.settings._asdict())

    @property
    def df_null(self) -> int:
        return self.nobs() - self.coding.has_intercept

    @cached_property
    def pearson_squares(self) -> float:
        """Pearson's statistic as R has it: the last solve's weights times the squares of the final residuals."""
        used = self.working_weights > 0
        return float(self.working_weights[used] @ self.residual_array("working")[used] ** 2)

    @property
    def dispersion(self) -> float:
        return 1.0 if self.family.has_fixed_dispersion else self._mean_square(self.pearson_squares)

    def chosen_dispersion(self, dispersion: float | None) -> float:
        return self.dispersion if dispersion is None else as_number(dispersion, "dispersion", above=0)

    def nobs(self) -> int:
        return int(np.count_nonzero(self.prior))

    def prepared_response(self) -> Response:
        """The response for fits of other columns, with the start that R uses for them."""
        start = self.family.starting_mean(self.response, self.prior)
        is_usable = np.isfinite(self.family.linkfun(start)).all()
        return Response(self.response, self.prior, self.prior, start if is_usable else self.mu)

    def residual_array(self, kind: str) -> np.ndarray:
        if kind == "deviance" and self.df_residual <= 0:
            return np.zeros(len(self.mu))
        return self.family.residuals(kind, self.response, self.mu, self.eta, self.prior)

    def get_residuals(self, type: str = "deviance") -> Any:
        """The "deviance", "pearson", "working", "response" or "partial" residuals."""
        return self._residuals(match_choice(type, RESIDUAL_TYPES, "type"))

    def r_text(self, digits: int | None = None) -> str:
        from rflex.linear.report import glm_text

        return glm_text(self, digits or 4)

    def summary(self, dispersion: float | None = None, correlation: bool = False) -> Any:
        """The coefficient table and the deviances. A given `dispersion` is taken as known."""
        from rflex.linear.summaries import GlmSummary

        return GlmSummary(self, dispersion, as_flag(correlation, "correlation"))

    def anova(self, *others: "Glm", dispersion: float | None = None, test: Any = None) -> "AnovaTable":
        """The analysis of deviance: of the terms in sequence, or with `others`, of the models.

        `test` is "Chisq" (or "LRT"), "Rao", "F", "Cp" or False. By default it is F where the dispersion is estimated.
        """
        from rflex.linear import anova

        models = anova.comparable([self, *others])
        if len(models) == 1:
            return anova.glm_terms(self, test, dispersion)
        return anova.glm_comparison(models, test, dispersion)

    def vcov(self, complete: bool = True, dispersion: float | None = None) -> pd.DataFrame:
        """The covariance of the coefficients. Aliased ones have NaN, or are left out unless `complete`."""
        return self._covariance(self.chosen_dispersion(dispersion), complete)

    def confint(self, parm: Any = None, level: float = 0.95) -> Any:
        """Profile-likelihood intervals for the coefficients `parm`, given by name or by number from 1."""
        from rflex.linear.intervals import profile_intervals

        return profile_intervals(self, parm, level)

    def logLik(self) -> LogLik:
        """The log-likelihood; NaN for a quasi family."""
        df = self.rank + (not self.family.has_fixed_dispersion)
        return LogLik(df - self.aic / 2, df, self.nobs())

    def rstandard(self, type: str = "deviance") -> pd.Series:
        """The "deviance" or "pearson" residuals, scaled to unit variance."""
        measures = self._influence()
        return measures.labelled(measures.standardized(match_choice(type, ("deviance", "pearson"), "type")))

    def predict(
        self,
        newdata: Any = None,
        type: str = "link",
        se_fit: bool = False,
        dispersion: float | None = None,
        terms: Any = None,
        na_action: Any = None,
    ) -> Any:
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
        frame = prediction.frame_for(self, newdata, na_action, kind != "terms")
        found = self._predicted(frame, kind == "terms", se_fit, terms)
        values = found.labelled(self.family.linkinv(found.values) if kind == "response" else found.values)
        if not se_fit:
            return values
        dispersion = self.chosen_dispersion(dispersion)
        errors = found.errors(dispersion)
        if kind == "response":
            errors *= np.abs(self.family.mu_eta(found.values))
        errors = found.labelled(errors, has_constant=False)
        return NamedList({"fit": values, "se.fit": errors, "residual.scale": math.sqrt(dispersion)})
