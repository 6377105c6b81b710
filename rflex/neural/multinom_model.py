"""A fitted multinomial regression, and its inference."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from rflex.arguments import as_digits, as_flag, match_choice, warn
from rflex.columns.column import ColumnType, categorical
from rflex.design.frame import ModelFrame
from rflex.linear.least_squares import least_squares
from rflex.model import LogLik
from rflex.neural.classes import chosen_classes
from rflex.neural.hessian import multinomial_information
from rflex.neural.model import NeuralModel
from rflex.neural.newton import covariance
from rflex.numerics.sums import r_sum


def all_classes(shares: np.ndarray) -> np.ndarray:
    """A column for every class, where two classes have only the second's."""
    return np.hstack([1 - shares, shares]) if shares.shape[1] == 1 else shares


def with_offset(design: np.ndarray, offset: np.ndarray | None) -> np.ndarray:
    """An offset enters the network as further inputs."""
    return design if offset is None else np.column_stack([design, offset])


class Multinom(NeuralModel):
    """A fit from `multinom`. `design` is its model matrix, and `weights` are the case weights as they were used."""

    classes: ColumnType
    design: np.ndarray
    weights: np.ndarray
    has_counts: bool
    has_hessian: bool
    model: pd.DataFrame | None = None

    @property
    def is_binomial(self) -> bool:
        return self.layout.n_outputs == 1

    @property
    def lev(self) -> np.ndarray | None:
        return None if self.has_counts else super().lev

    @property
    def lab(self) -> np.ndarray | None:
        return None if self.is_binomial else super().lev

    @property
    def vcoefnames(self) -> np.ndarray:
        return self.coefnames

    @property
    def deviance(self) -> float:
        return 2 * self.value

    @functools.cached_property
    def rank(self) -> int:
        return least_squares(self.design, self.weights, self.weights).rank

    @property
    def edf(self) -> int:
        return (len(self.classes.levels) - 1) * self.rank

    @property
    def AIC(self) -> float:  # type: ignore[override]
        return self.deviance + 2 * self.edf

    def logLik(self) -> LogLik:
        return LogLik(-self.value, self.edf, r_sum(self.weights))  # type: ignore[arg-type]

    def coefficient_array(self) -> np.ndarray:
        """A row for each class after the first."""
        into_outputs = self.layout.layers(np.asarray(self.wts))[1]
        return into_outputs[not self.is_binomial :, 1 : 1 + len(self.coding.names)].copy()

    def like_coefficients(self, values: np.ndarray) -> Any:
        if self.is_binomial:
            return pd.Series(values[0], self.coding.names)
        return pd.DataFrame(values, list(self.classes.levels[1:]), self.coding.names)

    def coef(self) -> Any:
        """A row for each class after the first, or a Series for a factor of two levels."""
        return self.like_coefficients(self.coefficient_array())

    def coefficient_names(self) -> list[str]:
        if self.is_binomial:
            return self.coding.names
        return [f"{level}:{name}" for level in self.classes.levels[1:] for name in self.coding.names]

    @functools.cached_property
    def information(self) -> np.ndarray:
        """The Fisher information. As in R, it ignores decay and censoring."""
        return multinomial_information(self.design, all_classes(self.fitted_array), self.weights)

    @property
    def Hessian(self) -> pd.DataFrame | None:
        names = self.coefficient_names()
        return pd.DataFrame(self.information, names, names, copy=True) if self.has_hessian else None

    def covariance_array(self) -> np.ndarray:
        inverse, dropped = covariance(self.design, all_classes(self.fitted_array), self.weights, self.information)
        if dropped:
            warn(
                f"the data do not determine {dropped} of the {len(inverse)} directions of the coefficients, so some "
                "standard errors mean nothing; look for aliased columns and separated classes"
            )
        return inverse

    def vcov(self) -> pd.DataFrame:
        names = self.coefficient_names()
        return pd.DataFrame(self.covariance_array(), names, names)

    def confint(self, parm: Any = None, level: float = 0.95) -> Any:
        """Normal intervals: a table for two levels, and otherwise an array of columns by limits by classes."""
        from rflex.neural.inference import confidence_intervals

        return confidence_intervals(self, parm, level)

    def anova(self, *others: "Multinom", test: str = "Chisq") -> pd.DataFrame:
        """Likelihood ratio tests between two or more fits, ordered by their numbers of parameters."""
        from rflex.neural.inference import compare_fits

        return compare_fits([self, *others], match_choice(test, ("Chisq", "none"), "test") == "Chisq")

    def inputs_of(self, frame: ModelFrame, rows: slice = slice(None)) -> np.ndarray:
        return with_offset(self.coding.matrix(frame, rows), None if frame.offset is None else frame.offset[rows])

    def predict(self, newdata: Any = None, type: str = "class", *, n_jobs: int | None = None) -> Any:
        """The likeliest classes, or with `type="probs"` their probabilities. Near ties draw from R's stream."""
        wants_classes = match_choice(type, ("class", "probs"), "type") == "class"
        outputs, rows = self._outputs(newdata, n_jobs)
        if wants_classes:
            return rows.label(categorical(chosen_classes(outputs), self.classes))
        if len(outputs) == 1 and not self.is_binomial:
            return pd.Series(outputs[0], self.output_names, name=rows.index[0])
        return self._labelled(outputs, rows)

    def r_text(self, digits: int | None = None) -> str:
        from rflex.neural.report import multinom_text

        return multinom_text(self, digits or 7)

    def summary(self, correlation: bool = False, digits: int = 7, Wald_ratios: bool = False) -> "MultinomSummary":
        """The fit, with `coefficients` and `standard_errors`, and on request `Wald_ratios` and `correlation`."""
        summary = object.__new__(MultinomSummary)
        summary.digits = as_digits(digits)
        wants_correlation, wants_ratios = as_flag(correlation, "correlation"), as_flag(Wald_ratios, "Wald_ratios")
        covariance, estimates = self.covariance_array(), self.coefficient_array()
        vars(summary).update(vars(self), digits=summary.digits)
        with np.errstate(all="ignore"):
            errors = np.sqrt(np.diag(covariance))
            ratios, correlations = estimates.ravel() / errors, covariance / np.outer(errors, errors)
        summary.coefficients = self.like_coefficients(estimates)
        summary.standard_errors = self.like_coefficients(errors.reshape(estimates.shape))
        summary.Wald_ratios = self.like_coefficients(ratios.reshape(estimates.shape)) if wants_ratios else None
        names = self.coefficient_names()
        summary.correlation = pd.DataFrame(correlations, names, names) if wants_correlation else None
        return summary


class MultinomSummary(Multinom):
    digits: int
    coefficients: Any
    standard_errors: Any
    Wald_ratios: Any
    correlation: pd.DataFrame | None

    def r_text(self, digits: int | None = None) -> str:
        from rflex.neural.report import multinom_summary_text

        return multinom_summary_text(self, digits or self.digits)
