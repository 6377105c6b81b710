"""A fitted gam or bam, under R's names."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
import pandas as pd

from rflex.additive.predict import TermLabels, predict_gam
from rflex.additive.state import GamState
from rflex.arguments import as_count, as_flag, as_number, match_choice, warn
from rflex.design.frame import ModelFrame
from rflex.families.family import Family
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, NaAction, RowMatrix, RowVector
from rflex.model import LogLik, Model
from rflex.state import ModelState

if TYPE_CHECKING:
    from rflex.additive.inference.summary import GamAnova, GamSummary
    from rflex.additive.smooths.smooth import Smooth
    from rflex.additive.smooths.structured import Matrix
    from rflex.formatting.anova_table import AnovaTable
    from rflex.graphics.pages import Drawn

RESIDUAL_TYPES = ("deviance", "pearson", "scaled.pearson", "working", "response")


class Gam(Model[GamState]):
    """A generalized additive model. `docs/gam.md` lists its components, each of which is the caller's own copy."""

    _predict = staticmethod(predict_gam)

    def _by_coefficient(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values, self.state.names, copy=True)

    def _by_row(self, values: np.ndarray) -> RowVector:
        return self.rows.label(values.copy())

    @property
    def family(self) -> Family:
        return self.state.family

    @property
    def control(self) -> NamedList:
        return copy.deepcopy(self.state.control)

    @property
    def smooth(self) -> list[Smooth]:
        return [smooth.copy(frame_spec=self.state.spec) for smooth in self.state.smooths]

    @property
    def nsdf(self) -> int:
        return self.state.additive_terms.n_parametric

    @property
    def cmX(self) -> pd.Series:
        return self._by_coefficient(self.state.column_means)

    @property
    def coefficients(self) -> pd.Series:
        return self._by_coefficient(self.state.coefficients)

    @property
    def Vp(self) -> np.ndarray:
        return np.asarray(self.state.covariances.bayesian).copy()

    @property
    def Ve(self) -> np.ndarray:
        return np.asarray(self.state.covariances.frequentist).copy()

    @property
    def Vc(self) -> np.ndarray | None:
        """Vp corrected for the uncertainty of the smoothing parameters; None under GCV and UBRE."""
        corrected = self.state.corrected_covariance
        return None if corrected is None else np.asarray(corrected).copy()

    @property
    def R(self) -> np.ndarray:
        """A triangular factor with R'R = X'WX."""
        return np.asarray(np.linalg.qr(self.state.information_root, mode="r"))

    @property
    def edf(self) -> pd.Series:
        return self._by_coefficient(self.state.edf)

    @property
    def edf1(self) -> pd.Series:
        return self._by_coefficient(self.state.edf1)

    @property
    def edf2(self) -> np.ndarray | None:
        return copy.copy(self.state.edf2)

    @property
    def min_edf(self) -> int:
        return self.state.additive_terms.n_parametric + sum(smooth.null_space_dim for smooth in self.state.smooths)

    @property
    def rank(self) -> int:
        return self.state.rank

    @property
    def sp(self) -> pd.Series:
        return pd.Series(self.state.smoothing.values, list(self.state.smoothing.names), float, copy=True)

    @property
    def full_sp(self) -> pd.Series | np.ndarray:
        return self.state.smoothing.by_penalty(self.state.smoothing.strengths.copy())

    @property
    def sig2(self) -> float:
        return self.state.scale

    scale = sig2

    @property
    def scale_estimated(self) -> bool:
        return self.state.scale_estimated

    @property
    def reml_scale(self) -> float | None:
        return self.state.reml_scale

    @property
    def AR1_rho(self) -> float:
        return self.state.ar1_rho

    @property
    def method(self) -> str:
        return self.state.selection.method

    @property
    def gcv_ubre(self) -> float:
        return self.state.selection.score

    @property
    def optimizer(self) -> tuple[str, ...]:
        return self.state.selection.optimizer

    @property
    def mgcv_conv(self) -> NamedList | None:
        return copy.deepcopy(self.state.selection.gcv_report)

    @property
    def outer_info(self) -> NamedList | None:
        return copy.deepcopy(self.state.selection.outer_report)

    @property
    def iter(self) -> int:
        return self.state.selection.iterations

    @property
    def converged(self) -> bool:
        return self.state.selection.converged

    @property
    def deviance(self) -> float:
        return self.state.deviance

    @property
    def null_deviance(self) -> float:
        return self.state.null_deviance

    @property
    def df_residual(self) -> float:
        return self.state.df_residual

    @property
    def df_null(self) -> int:
        return self.state.df_null

    @property
    def aic(self) -> float:
        return self.state.aic

    @property
    def fitted_values(self) -> RowVector:
        return self._by_row(self.state.observed.mu)

    @property
    def linear_predictors(self) -> RowVector:
        return self._by_row(self.state.observed.eta)

    @property
    def y(self) -> RowVector:
        return self._by_row(self.state.observed.values)

    @property
    def prior_weights(self) -> RowVector:
        return self._by_row(self.state.observed.prior)

    @property
    def weights(self) -> RowVector:
        return self._by_row(self.state.fisher_weights)

    @property
    def offset(self) -> RowVector:
        frame = self.state.frame
        return self._by_row(np.zeros(frame.n_rows) if frame.offset is None else frame.offset)

    @property
    def hat(self) -> RowVector:
        return self._by_row(self.state.leverages)

    @property
    def model(self) -> pd.DataFrame:
        return self.state.frame.to_pandas()

    @property
    def std_rsd(self) -> RowVector | None:
        """Under AR(1) errors, the residuals with that correlation taken out."""
        errors = self.state.observed.autocorrelation
        return None if errors is None else self.rows.label(errors.whitened(self.state.residuals("deviance")))

    def for_partitions(self, options: Mapping[str, object]) -> Self:
        """A discrete fit would round each partition to a grid of its own, so the covariates stay as they are."""
        model = super().for_partitions(options)
        if self.state.additive_terms.groups is None:
            return model
        if options.get("discrete"):
            raise NotImplementedError("the rows of a Dask frame are predicted without rounding; leave out discrete=")
        terms = replace(self.state.additive_terms, groups=None, sample_means=self.state.column_means)
        return type(self)(replace(model.state, additive_terms=terms))

    def kept_frame(self) -> ModelFrame:
        return self.state.frame

    def nobs(self) -> int:
        return self.state.n_counted

    def coef(self) -> pd.Series:
        return self.coefficients

    def fitted(self) -> RowVector:
        return self.rows.pad(self.state.observed.mu)

    def stored_residuals(self) -> RowVector:
        return self.rows.label(self.state.residuals("working"))

    def get_residuals(self, type: str = "deviance") -> RowVector:
        """The "deviance", "pearson", "scaled.pearson", "working" or "response" residuals."""
        return self.rows.pad(self.state.residuals(match_choice(type, RESIDUAL_TYPES, "type")))

    def influence(self) -> RowVector:
        """The leverages."""
        return self.hat

    def hatvalues(self) -> RowVector:
        return self.rows.pad(self.state.leverages)

    def cooks_distance(self) -> RowVector:
        hat = self.state.leverages
        standardised = self.state.residuals("scaled.pearson") / (1 - hat)
        return self.rows.pad(standardised**2 * hat / self.state.edf.sum())

    def vcov(
        self, sandwich: bool = False, freq: bool = False, dispersion: float | None = None, unconditional: bool = False
    ) -> pd.DataFrame:
        """The Bayesian covariance `Vp`; with `freq` the frequentist `Ve`, and with `unconditional` `Vc` if it exists.

        `sandwich` gives the estimate that does not trust the variance function, and `dispersion` replaces the scale.
        """
        from rflex.additive.inference.sandwich import sandwich_covariance

        state, is_frequentist, is_corrected = self.state, as_flag(freq, "freq"), as_flag(unconditional, "unconditional")
        matrix: Matrix
        if as_flag(sandwich, "sandwich"):
            matrix = sandwich_covariance(state, is_frequentist)
        elif is_frequentist:
            matrix = state.covariances.frequentist
        elif is_corrected and state.corrected_covariance is not None:
            matrix = state.corrected_covariance
        else:
            matrix = state.covariances.bayesian
        factor = 1.0 if dispersion is None else as_number(dispersion, "dispersion", above=0) / state.scale
        return pd.DataFrame(np.asarray(matrix) * factor, state.names, state.names)

    def logLik(self) -> LogLik:
        """The log-likelihood. Under REML and ML its degrees of freedom allow for the choice of smoothness."""
        state, total = self.state, float(self.state.edf.sum())
        df = min(total if state.edf2 is None else float(state.edf2.sum()), len(state.coefficients))
        extra = state.scale_estimated + state.family.n_theta
        return LogLik(total + state.scale_estimated - state.aic / 2, df + extra, state.n_counted)

    def summary(self, dispersion: float | None = None, freq: bool = False, re_test: bool = True) -> GamSummary:
        """Tests of the parametric coefficients and of the smooths, and measures of fit.

        `dispersion` is a known scale to use, `freq` bases the parametric tests on `Ve`, and `re_test=False` skips the
        tests of fully penalised terms, which are slow for large models.
        """
        from rflex.additive.inference.summary import GamSummary

        return GamSummary.of(self.state, dispersion, freq, re_test)

    def anova(
        self,
        *others: Model[ModelState],
        dispersion: float | None = None,
        test: str | Literal[False] | None = None,
        freq: bool = False,
    ) -> GamAnova | AnovaTable:
        """Wald tests of one model's terms, or the analysis of deviance of several by `test` "Chisq", "F" or "Cp"."""
        from rflex.additive.inference.comparison import compare_models
        from rflex.additive.inference.summary import GamAnova

        if others:
            return compare_models([self, *others], dispersion, test)
        if test is not None:
            warn("test argument ignored")
        return GamAnova.of(self.state, dispersion, freq, True)

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, newdata: Data | None = ..., type: Literal["link", "response"] = ..., se_fit: Literal[False] = ...,
        *options: object, **named: object,
    ) -> RowVector: ...  # fmt: skip

    @overload
    def predict(  # type: ignore[overload-overlap]
        self, newdata: Data | None = ..., type: str = ..., se_fit: Literal[False] = ..., *options: object,
        **named: object,
    ) -> RowMatrix: ...  # fmt: skip

    @overload
    def predict(
        self, newdata: Data | None = ..., type: str = ..., se_fit: bool | float = ..., *options: object, **named: object
    ) -> NamedList: ...

    def predict(  # type: ignore[misc]
        self,
        newdata: Data | None = None,
        type: str = "link",
        se_fit: bool | float = False,
        terms: TermLabels = None,
        exclude: TermLabels = None,
        block_size: int | None = None,
        newdata_guaranteed: bool = False,
        na_action: NaAction = "na.pass",
        unconditional: bool = False,
        iterms_type: int | None = None,
        discrete: bool = True,
        n_jobs: int | None = None,
    ) -> RowVector | RowMatrix | NamedList:
        """Predictions of a gam or bam, for the fitted rows or for `newdata`.

        Parameters
        ----------
        newdata : DataFrame, optional
        type : str
            "link", "response", "terms" (a column for each term), "iterms" (the same, with standard errors that include
            the uncertainty of the mean) or "lpmatrix" (the model matrix).
        se_fit : bool or float
            True gives `fit` and `se_fit`. A level such as 0.9 gives `fit` with its limits `ll` and `ul`.
        terms, exclude : str or list of str
            Labels of the terms to keep, or to set to zero. "(Intercept)" is one.
        block_size : int, optional
            Accepted for R's sake; rows are always taken in blocks.
        newdata_guaranteed : bool
            Accepted for R's sake; the variables of terms that are left out are never read.
        na_action : function or str
            By default an incomplete row gives NaN; `na_omit` drops it.
        unconditional : bool
            Allow for the uncertainty of the smoothing parameters, after REML or ML.
        iterms_type : int, optional
            2 counts only the uncertainty of the parametric part of the mean.
        discrete : bool
            After `bam(discrete=True)`, whether to round the covariates as the fit did.
        n_jobs : int, optional
            The most threads to use on many rows.

        Examples
        --------
        >>> fit = gam("dist ~ s(speed)", data("cars"))
        >>> predict(fit, {"speed": [10, 20]}, se_fit=True).se_fit.round(2).tolist()
        [3.24, 3.01]
        """
        if block_size is not None:
            as_count(block_size, "block_size", minimum=None)
        as_flag(newdata_guaranteed, "newdata_guaranteed")
        return self._predict(
            self.state, newdata, type, se_fit, terms, exclude, na_action, unconditional, iterms_type, discrete, n_jobs
        )

    def model_matrix(self, newdata: Data | None = None) -> RowMatrix:
        return self.predict(newdata, type="lpmatrix")

    def plot(self, *args: Any, **kwargs: Any) -> Drawn:
        """Draw each smooth term. See `plot_gam`."""
        from rflex.additive.plots.smooths import plot_gam

        return plot_gam(self, *args, **kwargs)

    def r_text(self, digits: int | None = None) -> str:
        from rflex.additive.report import model_text

        return model_text(self.state)
