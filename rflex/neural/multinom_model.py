"""A fitted multinomial regression, under R's names."""

from __future__ import annotations

import copy
import functools
from typing import Literal, overload

import numpy as np
import pandas as pd

from rflex.arguments import as_digits, as_flag, match_choice
from rflex.hints import Data, Picks, RowClasses, RowResult
from rflex.model import LogLik, SummaryOfFit
from rflex.neural import inference, predict, report
from rflex.neural.model import NeuralModel
from rflex.neural.state import MultinomState
from rflex.search_path import Searchable
from rflex.state import present


class Multinom(NeuralModel[MultinomState], Searchable[MultinomState]):
    """A fit from `multinom`. `weights` are the case weights as they were used."""

    lists_whole_df = True  # in the tables of drop1 and add1

    @property
    def lev(self) -> np.ndarray | None:
        return None if self.state.has_counts else super().lev

    @property
    def lab(self) -> np.ndarray | None:
        return None if self.state.is_binomial else super().lev

    @property
    def vcoefnames(self) -> np.ndarray:
        return self.coefnames

    @functools.cached_property
    def weights(self) -> np.ndarray:
        return present(self.state.cases).weights.copy()

    @functools.cached_property
    def model(self) -> pd.DataFrame | None:
        return copy.copy(present(self.state.cases).model)

    @property
    def deviance(self) -> float:
        return self.state.deviance

    @property
    def rank(self) -> int:
        return self.state.rank

    @property
    def edf(self) -> int:
        return self.state.edf

    @property
    def Hessian(self) -> pd.DataFrame | None:
        return inference.by_coefficients(self.state, self.state.information) if self.state.shows_hessian else None

    @property
    def AIC(self) -> float:  # type: ignore[override]
        return self.state.aic

    def logLik(self) -> LogLik:
        return LogLik(-self.value, self.edf, self.state.total_weight)  # type: ignore[arg-type]

    def extractAIC(self, scale: float = 0, k: float = 2) -> tuple[float, float]:
        return self.edf, self.deviance + k * self.edf

    def coef(self) -> pd.Series | pd.DataFrame:
        """A row for each class after the first, or a Series for a factor of two levels."""
        return inference.like_coefficients(self.state, self.state.coefficients)

    def vcov(self) -> pd.DataFrame:
        return inference.by_coefficients(self.state, inference.checked_covariance(self.state))

    def confint(self, parm: Picks = None, level: float = 0.95) -> pd.DataFrame | np.ndarray:
        """Normal intervals: a table for two levels, and otherwise an array of columns by limits by classes."""
        return inference.confidence_intervals(self.state, parm, level)

    def anova(self, *others: Multinom, test: str = "Chisq") -> pd.DataFrame:
        """Likelihood ratio tests between two or more fits, ordered by their numbers of parameters."""
        with_test = match_choice(test, ("Chisq", "none"), "test") == "Chisq"
        if not others or not all(isinstance(fit, Multinom) for fit in others):
            raise TypeError("anova() compares two or more fits from multinom, and nothing else")
        return inference.compare_fits([fit.state for fit in (self, *others)], with_test)

    @overload
    def predict(
        self, newdata: Data | None = ..., type: Literal["class"] = ..., *, n_jobs: int | None = ...
    ) -> RowClasses: ...
    @overload
    def predict(self, newdata: Data | None = ..., type: str = ..., *, n_jobs: int | None = ...) -> RowResult: ...
    def predict(self, newdata: Data | None = None, type: str = "class", *, n_jobs: int | None = None) -> RowResult:
        """The likeliest classes, or with `type="probs"` their probabilities. Near ties draw from R's stream."""
        wants_classes = match_choice(type, ("class", "probs"), "type") == "class"
        return predict.predict_multinom(self.state, newdata, wants_classes, n_jobs)

    def effect_type(self) -> str:
        return "probs"

    def r_text(self, digits: int | None = None) -> str:
        return report.multinom_text(self.state, digits or 7)

    def summary(self, correlation: bool = False, digits: int = 7, Wald_ratios: bool = False) -> MultinomSummary:
        """The fit, with `coefficients` and `standard_errors`, and on request `Wald_ratios` and `correlation`."""
        state, digits = self.state, as_digits(digits)
        wants_correlation, wants_ratios = as_flag(correlation, "correlation"), as_flag(Wald_ratios, "Wald_ratios")
        covariance = inference.checked_covariance(state)
        with np.errstate(all="ignore"):
            errors = np.sqrt(np.diag(covariance))
            ratios, correlations = state.coefficients.ravel() / errors, covariance / np.outer(errors, errors)
        return MultinomSummary(
            fit=self,
            digits=digits,
            standard_errors=inference.like_coefficients(state, errors),
            Wald_ratios=inference.like_coefficients(state, ratios) if wants_ratios else None,
            correlation=inference.by_coefficients(state, correlations) if wants_correlation else None,
        )


class MultinomSummary(SummaryOfFit[Multinom]):
    """A fit's own components, and its standard errors."""

    digits: int
    standard_errors: pd.Series | pd.DataFrame
    Wald_ratios: pd.Series | pd.DataFrame | None
    correlation: pd.DataFrame | None

    @property
    def coefficients(self) -> pd.Series | pd.DataFrame:
        return self.fit.coef()

    def r_text(self, digits: int | None = None) -> str:
        tables = [np.asarray(table) for table in (self.standard_errors, self.Wald_ratios) if table is not None]
        return report.multinom_summary_text(self.fit.state, tables, self.correlation, digits or self.digits)
