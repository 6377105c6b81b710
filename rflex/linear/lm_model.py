"""The fitted linear model."""

import math
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import as_flag, as_number, match_choice
from rflex.columns.rows import labelled
from rflex.formatting.named_list import NamedList
from rflex.linear import prediction
from rflex.linear.intervals import t_quantile, tail_probabilities, wald_intervals
from rflex.linear.regression import Regression
from rflex.model import LogLik
from rflex.unconverted import Model

if TYPE_CHECKING:
    from rflex.formatting.anova_table import AnovaTable
    from rflex.linear.summaries import LmSummary

RESIDUAL_TYPES = ("working", "response", "deviance", "pearson", "partial")


class Lm(Regression):
    """A model from `lm`.

    Its components are R's: `coefficients`, `residuals`, `fitted_values`, `effects`, `rank`, `df_residual`, `assign`,
    `weights`, `offset`, `contrasts`, `xlevels`, `na_action`, `call`, `terms`, `model`, `x` and `y`.
    """

    @property
    def response(self) -> np.ndarray:
        assert self.frame.response is not None
        return self.frame.response.values

    @property
    def solve_weights(self) -> np.ndarray | None:
        return self.frame.weights

    def solve_response(self) -> np.ndarray:
        return self.response if self.frame.offset is None else self.response - self.frame.offset

    @property
    def y(self) -> pd.Series:
        return self._per_row(self.response)

    @cached_property
    def fitted_values(self) -> pd.Series:
        return self._per_row(self.eta)

    @cached_property
    def deviance(self) -> float:
        residuals = self.residual_array("pearson")
        return float(residuals @ residuals)

    @property
    def dispersion(self) -> float:
        return self._mean_square(self.deviance)

    def nobs(self) -> int:
        return self.frame.n_rows if self.frame.weights is None else int(np.count_nonzero(self.frame.weights))

    def residual_array(self, kind: str) -> np.ndarray:
        residuals, weights = self.response - self.eta, self.frame.weights
        return residuals * np.sqrt(weights) if weights is not None and kind in ("deviance", "pearson") else residuals

    def get_residuals(self, type: str = "working") -> Any:
        """y less the fit; times the roots of the weights for "deviance" and "pearson"; plus each term for "partial"."""
        return self._residuals(match_choice(type, RESIDUAL_TYPES, "type"))

    def r_text(self, digits: int | None = None) -> str:
        from rflex.linear.report import lm_text

        return lm_text(self, digits or 4)

    def summary(self, correlation: bool = False) -> "LmSummary":
        """The coefficient table and the measures of fit; with `correlation`, the coefficients' correlations too."""
        from rflex.linear.summaries import LmSummary

        return LmSummary(self, as_flag(correlation, "correlation"))

    def anova(self, *others: "Lm", test: str | None = "F", scale: float = 0) -> "AnovaTable":
        """Sequential sums of squares; or with `others`, a comparison by the `test` "F", "Chisq" or "Cp".

        `scale` is the residual variance to use in a comparison; 0 takes that of the largest model.
        """
        from rflex.linear import anova

        models = anova.comparable([self, *others])
        return anova.lm_terms(self) if len(models) == 1 else anova.lm_comparison(models, test, scale)

    def vcov(self, complete: bool = True) -> pd.DataFrame:
        """The covariance of the coefficients. Aliased ones have NaN, or are left out unless `complete`."""
        return self._covariance(self.dispersion, complete)

    def confint(self, parm: Any = None, level: float = 0.95) -> pd.DataFrame:
        """t intervals for the coefficients `parm`, given by name or by number from 1."""
        return wald_intervals(self, parm, level, self.df_residual)

    def logLik(self, REML: bool = False) -> LogLik:
        """The normal log-likelihood, or with `REML` the restricted one."""
        weights, restricted = self.frame.weights, as_flag(REML, "REML")
        n = self.nobs() - self.rank * restricted
        value = -n / 2 * (math.log(2 * math.pi * self.deviance / n) + 1) if self.deviance else math.inf
        if weights is not None:
            value += np.log(weights[weights > 0]).sum() / 2
        if restricted:
            value -= np.log(np.abs(self.solution.triangle[np.arange(self.rank), self.solution.kept])).sum()
        return LogLik(value, self.rank + 1, n)

    def rstandard(self, type: str = "sd.1") -> pd.Series:
        """Residuals of unit variance, or for "predictive" the leave-one-out errors."""
        measures = self._influence()
        return measures.labelled(measures.standardized(match_choice(type, ("sd.1", "predictive"), "type")))

    def predict(
        self,
        newdata: Any = None,
        se_fit: bool = False,
        scale: float | None = None,
        df: float = math.inf,
        interval: str = "none",
        level: float = 0.95,
        type: str = "response",
        terms: Any = None,
        na_action: Any = None,
        pred_var: Any = None,
        weights: Any = None,
        rankdeficient: str = "warnif",
        tol: float = 1e-6,
    ) -> Any:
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
        frame = prediction.frame_for(self, newdata, na_action, not by_term)
        if by_term:
            found = prediction.predict_terms(self, frame, with_errors, terms)
        else:
            found = prediction.predict_linear(self, frame, with_errors, rankdeficient, tol)
        if not with_errors:
            return found.labelled(found.values)
        variance = self.dispersion if scale is None else as_number(scale, "scale", minimum=0) ** 2
        df = self.df_residual if scale is None else as_number(df, "df", above=0, finite=False)
        errors = spread = found.errors(variance)
        if interval == "prediction":
            future = prediction.future_variance(self, frame, newdata, weights, pred_var, variance)
            spread = np.sqrt(errors.T**2 + future).T
        if interval == "none":
            parts = NamedList(fit=found.labelled(found.values))
        else:
            parts = prediction.with_limits(found, t_quantile(tail_probabilities(level)[1], df) * spread)
        if not (se_fit or by_term):
            return parts["fit"]
        head = {"fit": parts["fit"], "se.fit": found.labelled(errors, has_constant=False)}
        return NamedList(head | parts | {"df": df, "residual.scale": math.sqrt(variance)})


class MultipleLm(Model):
    """A model from `lm` with a `cbind()` of responses. `fits` holds a single-response model for each."""

    def __init__(self, fits: list[Lm], names: list[str]) -> None:
        self.fits, self.response_names = fits, names
        self.call, self.spec, self.rows = fits[0].call, fits[0].spec, fits[0].rows

    def _side_by_side(self, columns: list[pd.Series]) -> pd.DataFrame:
        names = self.response_names if any(self.response_names) else None
        return labelled(np.column_stack(columns), getattr(columns[0], "index", None), names)

    @property
    def coefficients(self) -> pd.DataFrame:
        return self._side_by_side([fit.coefficients for fit in self.fits])

    @property
    def fitted_values(self) -> pd.DataFrame:
        return self._side_by_side([fit.fitted_values for fit in self.fits])

    @property
    def deviance(self) -> pd.Series:
        return pd.Series([fit.deviance for fit in self.fits], self.response_names)

    @property
    def rank(self) -> int:
        return self.fits[0].rank

    @property
    def df_residual(self) -> int:
        return self.fits[0].df_residual

    def nobs(self) -> int:
        return self.fits[0].nobs()

    def stored_residuals(self) -> pd.DataFrame:
        return self._side_by_side([fit.stored_residuals() for fit in self.fits])

    def model_matrix(self) -> pd.DataFrame:
        return self.fits[0].model_matrix()

    def predict(self, newdata: Any = None) -> pd.DataFrame:
        """A column of predictions for each response."""
        return self._side_by_side([fit.predict(newdata) for fit in self.fits])

    def summary(self) -> Any:
        """A list of the summaries of the responses."""
        from rflex.linear.summaries import SummaryList

        return SummaryList.of(self.fits, self.response_names)

    def r_text(self, digits: int | None = None) -> str:
        from rflex.linear.report import multiple_lm_text

        return multiple_lm_text(self, digits or 4)
