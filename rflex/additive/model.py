"""The fitted gam or bam, with R's components."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.additive.predict import predict_gam
from rflex.arguments import as_flag, as_number, match_choice, warn
from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.formatting.named_list import NamedList
from rflex.model import LogLik
from rflex.unconverted import Model

if TYPE_CHECKING:
    from rflex.additive.inference.summary import GamSummary

RESIDUAL_TYPES = ("deviance", "pearson", "scaled.pearson", "working", "response")


class Gam(Model):
    """A generalized additive model. `docs/gam.md` lists its components.

    The attributes below are its whole state, as plain arrays. R's labelled components are made on demand.
    """

    frame: ModelFrame
    additive_terms: Any
    family: Any
    control: NamedList
    method: str
    optimizer: tuple[str, ...]
    beta: np.ndarray
    Vp: np.ndarray
    Ve: np.ndarray
    edf_values: np.ndarray
    edf1_values: np.ndarray
    # X'WX is working_map' working_gram working_map, in the basis that was fitted.
    working_gram: np.ndarray
    working_map: np.ndarray
    reporting: np.ndarray | None  # from that basis to the coefficients', where a t2 term makes them differ
    jacobian: np.ndarray | None  # of the coefficients in theta and the log smoothing parameters, under REML and ML
    response_values: np.ndarray
    prior_values: np.ndarray | None  # None for ones
    trials: np.ndarray | None
    eta: np.ndarray
    mu: np.ndarray
    sp_values: np.ndarray
    sp_names: tuple[str, ...]
    full_sp_values: np.ndarray
    full_sp_names: Any
    sp_owners: np.ndarray  # for each penalty, its place in sp, or -1
    sig2: float
    covariance_scale: float  # that of Vp
    reml_scale: float | None
    scale_estimated: bool
    gcv_ubre: float
    rank: int
    mgcv_conv: NamedList | None
    outer_info: NamedList | None
    errors: Any  # bam's Autocorrelation, or None
    iter: int
    converged: bool

    @property
    def spec(self) -> FrameSpec:  # type: ignore[override]
        return self.frame.spec

    @property
    def rows(self) -> Rows:  # type: ignore[override]
        return self.frame.rows

    @property
    def smooth(self) -> list[Any]:
        return self.additive_terms.smooths

    @property
    def nsdf(self) -> int:
        return self.additive_terms.n_parametric

    @property
    def scale(self) -> float:
        return self.sig2

    @property
    def is_bam(self) -> bool:
        return self.call.function == "bam"

    def _by_coefficient(self, values: np.ndarray) -> pd.Series:
        return pd.Series(values, self.additive_terms.names)

    @cached_property
    def coefficients(self) -> pd.Series:
        return self._by_coefficient(self.beta)

    @cached_property
    def edf(self) -> pd.Series:
        return self._by_coefficient(self.edf_values)

    @cached_property
    def edf1(self) -> pd.Series:
        return self._by_coefficient(self.edf1_values)

    @cached_property
    def cmX(self) -> pd.Series:
        return self._by_coefficient(self.additive_terms.column_means(self.frame))

    @cached_property
    def sp(self) -> pd.Series:
        return pd.Series(self.sp_values, list(self.sp_names), float)

    @cached_property
    def full_sp(self) -> Any:
        names = self.full_sp_names
        return self.full_sp_values if names is None else pd.Series(self.full_sp_values, list(names))

    @cached_property
    def fitted_values(self) -> pd.Series:
        return self.rows.label(self.mu.copy())

    @cached_property
    def linear_predictors(self) -> pd.Series:
        return self.rows.label(self.eta.copy())

    @cached_property
    def y(self) -> pd.Series:
        return self.rows.label(self.response_values.copy())

    @cached_property
    def prior(self) -> np.ndarray:
        return np.ones(len(self.mu)) if self.prior_values is None else self.prior_values

    @cached_property
    def counted(self) -> slice | np.ndarray:
        """Selects the rows of positive weight."""
        return slice(None) if self.nobs() == len(self.mu) else self.prior > 0

    def _zero_if_weightless(self, values: np.ndarray) -> np.ndarray:
        """The mean of such a row may be outside the family's range."""
        return values if self.prior_values is None else np.where(self.prior_values > 0, values, 0.0)

    @cached_property
    def prior_weights(self) -> pd.Series:
        return self.rows.label(self.prior.copy())

    @cached_property
    def fisher_weights(self) -> np.ndarray:
        with np.errstate(all="ignore"):
            weights = self.family.fisher_weights(self.eta, self.mu, self.prior)
        return self._zero_if_weightless(weights)

    @cached_property
    def weights(self) -> pd.Series:
        return self.rows.label(self.fisher_weights.copy())

    @cached_property
    def offset(self) -> pd.Series:
        return self.rows.label(np.zeros(len(self.mu)) + (0 if self.frame.offset is None else self.frame.offset))

    @cached_property
    def model(self) -> pd.DataFrame:
        return self.frame.to_pandas()

    @cached_property
    def deviance(self) -> float:
        return float(self.family.dev_resids(self.response_values, self.mu, self.prior)[self.counted].sum())

    @cached_property
    def null_deviance(self) -> float:
        from rflex.additive.inference.likelihood import null_deviance

        return null_deviance(self)

    @property
    def df_residual(self) -> float:
        return self.nobs() - float(self.edf_values.sum())

    @property
    def df_null(self) -> int:
        has_mean = self.additive_terms.has_intercept if self.optimizer == ("magic",) else self.family.null_df
        return self.nobs() - (has_mean and not self.is_bam)

    @property
    def min_edf(self) -> int:
        return self.nsdf + sum(smooth.null_space_dim for smooth in self.smooth)

    @cached_property
    def aic(self) -> float:
        from rflex.additive.inference.likelihood import model_aic

        return float(model_aic(self))

    @cached_property
    def information_root(self) -> np.ndarray:
        """A square B with B'B = X'WX."""
        from rflex.additive.inference.uncertainty import information_root

        return information_root(self)

    @cached_property
    def R(self) -> np.ndarray:
        """A triangular factor with R'R = X'WX."""
        return np.asarray(np.linalg.qr(self.information_root, mode="r"))

    @cached_property
    def _corrected(self) -> tuple[Any, Any]:
        from rflex.additive.inference.uncertainty import corrected_for_smoothing

        return corrected_for_smoothing(self) if self.method.endswith("ML") else (None, None)

    @property
    def Vc(self) -> np.ndarray | None:
        """Vp corrected for the uncertainty of the smoothing parameters; None under GCV and UBRE."""
        return self._corrected[0]

    @property
    def edf2(self) -> np.ndarray | None:
        return self._corrected[1]

    @cached_property
    def hat(self) -> pd.Series:
        variances = self.additive_terms.matrix_for(self.frame).row_quadratic(self.Vp)
        return self.rows.label(self.fisher_weights * variances / self.covariance_scale)

    @property
    def AR1_rho(self) -> float:
        return self.errors.rho if self.errors else 0.0

    @cached_property
    def std_rsd(self) -> pd.Series | None:
        """Under AR(1) errors, the residuals with that correlation taken out."""
        return self.errors and self.rows.label(self.errors.whitened(self.residual_values("deviance")))

    def nobs(self) -> int:
        return len(self.mu) if self.prior_values is None else int(np.count_nonzero(self.prior_values))

    def residual_values(self, type: str) -> np.ndarray:
        y, family = self.response_values, self.family
        if type == "working" and not self.is_bam:
            slope, bend = family.deviance_derivatives(y, self.eta, self.mu, 2)
            return -slope / bend
        with np.errstate(invalid="ignore"):
            values = family.residuals(type.removeprefix("scaled."), y, self.mu, self.eta, self.prior)
        if type not in ("working", "response"):
            values = self._zero_if_weightless(values)
        return values / np.sqrt(self.sig2) if type == "scaled.pearson" else values

    def stored_residuals(self) -> pd.Series:
        return self.rows.label(self.residual_values("working"))

    def get_residuals(self, type: str = "deviance") -> pd.Series:
        """The "deviance", "pearson", "scaled.pearson", "working" or "response" residuals."""
        return self.rows.pad(self.residual_values(match_choice(type, RESIDUAL_TYPES, "type")))

    def influence(self) -> pd.Series:
        """The leverages."""
        return self.hat.copy()

    def hatvalues(self) -> pd.Series:
        return self.rows.pad(self.hat)

    def cooks_distance(self) -> pd.Series:
        hat = np.asarray(self.hat)
        standardised = self.residual_values("scaled.pearson") / (1 - hat)
        return self.rows.pad(standardised**2 * hat / self.edf_values.sum())

    def vcov(
        self, sandwich: bool = False, freq: bool = False, dispersion: float | None = None, unconditional: bool = False
    ) -> pd.DataFrame:
        """The Bayesian covariance `Vp`; with `freq` the frequentist `Ve`, and with `unconditional` `Vc` if it exists.

        `sandwich` gives the estimate that does not trust the variance function, and `dispersion` replaces the scale.
        """
        from rflex.additive.inference.uncertainty import sandwich_covariance

        is_frequentist, is_corrected = as_flag(freq, "freq"), as_flag(unconditional, "unconditional")
        if as_flag(sandwich, "sandwich"):
            matrix = sandwich_covariance(self, is_frequentist)
        else:
            matrix = self.Ve if is_frequentist else self.Vc if is_corrected and self.Vc is not None else self.Vp
        factor = 1.0 if dispersion is None else as_number(dispersion, "dispersion", above=0) / self.sig2
        return pd.DataFrame(matrix * factor, self.additive_terms.names, self.additive_terms.names)

    def logLik(self) -> LogLik:
        """The log-likelihood. Under REML and ML its degrees of freedom allow for the choice of smoothness."""
        total = float(self.edf_values.sum())
        df = min(total if self.edf2 is None else float(self.edf2.sum()), len(self.beta))
        extra = self.scale_estimated + getattr(self.family, "n_theta", 0)
        return LogLik(total + self.scale_estimated - self.aic / 2, df + extra, self.nobs())

    def summary(self, dispersion: float | None = None, freq: bool = False, re_test: bool = True) -> "GamSummary":
        """Tests of the parametric coefficients and of the smooths, and measures of fit.

        `dispersion` is a known scale to use, `freq` bases the parametric tests on `Ve`, and `re_test=False` skips the
        tests of fully penalised terms, which are slow for large models.
        """
        from rflex.additive.inference.summary import GamSummary

        return GamSummary(self, dispersion, freq, re_test)

    def anova(self, *others: Any, dispersion: float | None = None, test: Any = None, freq: bool = False) -> Any:
        """Wald tests of one model's terms, or the analysis of deviance of several by `test` "Chisq", "F" or "Cp"."""
        from rflex.additive.inference.comparison import compare_models
        from rflex.additive.inference.summary import GamAnova

        if others:
            return compare_models([self, *others], dispersion, test)
        if test is not None:
            warn("test argument ignored")
        return GamAnova(self, dispersion, freq, True)

    predict = predict_gam

    def model_matrix(self, newdata: Any = None) -> pd.DataFrame:
        return self.predict(newdata, type="lpmatrix")

    def plot(self, *args: Any, **kwargs: Any) -> Any:
        """Draw each smooth term. See `plot_gam`."""
        from rflex.additive.plots.smooths import plot_gam

        return plot_gam(self, *args, **kwargs)

    def r_text(self, digits: int | None = None) -> str:
        from rflex.additive.report import model_text

        return model_text(self)
