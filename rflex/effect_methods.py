"""What `plotmo` and `termplot` ask of a model, with the answers for one that predicts as R's models usually do."""

import inspect
from collections.abc import Callable, Iterable, Sequence
from statistics import NormalDist
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from rflex.design.frame import FrameSpec, ModelFrame
from rflex.design.terms import Variable
from rflex.hints import RowMatrix
from rflex.language.call import Call
from rflex.language.expression import Expr, names_in


class EffectVariables(NamedTuple):
    """The columns of the data that get a curve, and the pairs that get a surface. Order and repeats do not matter."""

    singles: Sequence[str]
    pairs: Sequence[Sequence[str]]


def inputs_of(spec: FrameSpec, variables: Iterable[Variable]) -> list[str]:
    """The columns of the data that some of a formula's variables are made from."""
    return _inputs_among(set(spec.data_columns()), variables)


def inputs_by_predictor(spec: FrameSpec) -> dict[str, list[str]]:
    """`inputs_of` each predictor, under its name and under its label."""
    known = set(spec.data_columns())
    return {key: _inputs_among(known, [v]) for v in spec.predictors for key in (v.name, v.label)}


def _inputs_among(known: set[str], variables: Iterable[Variable]) -> list[str]:
    return list(dict.fromkeys(name for variable in variables for name in names_in(variable.expr) if name in known))


class EffectMethods:
    """A base of every model. A model overrides the methods whose defaults do not suit it."""

    predict: Callable[..., Any]

    @property
    def call(self) -> Call:
        raise NotImplementedError

    @property
    def spec(self) -> FrameSpec:
        raise NotImplementedError

    def kept_frame(self) -> ModelFrame | None:
        """The model frame of the fit, if the model keeps it. Otherwise variables are read from the data again."""
        return None

    def effect_model(self) -> Self:
        """The model whose `predict` is drawn: this one, unless its defaults suit other uses."""
        return self

    def effect_type(self) -> str | None:
        """The `type` of `predict` on the scale of the response, or None if that is its default."""
        parameter = inspect.signature(self.predict).parameters.get("type")
        return "response" if parameter and parameter.default == "link" else None

    def effect_variables(self) -> EffectVariables:
        """Every variable of the formula, and the pairs that share a term."""
        terms, known = self.spec.terms, set(self.spec.data_columns())
        inputs = [_inputs_among(known, [terms.variables[position] for position in term]) for term in terms.terms]
        return EffectVariables([name for names in inputs for name in names], [n for n in inputs if len(n) == 2])

    def effect_response(self, columns: np.ndarray) -> np.ndarray:
        """What a single prediction estimates where the response has several columns: the share of successes."""
        return columns[:, 0] / np.maximum(columns.sum(axis=1), 1)

    def effect_band(self, newdata: pd.DataFrame, type: str | None, level: float) -> np.ndarray:
        """The lower and upper limits, as two rows: of prediction intervals, or failing those from standard errors."""
        parameters, options = inspect.signature(self.predict).parameters, {} if type is None else {"type": type}
        if "interval" in parameters:
            return self.predict(newdata, interval="prediction", level=level, **options)[["lwr", "upr"]].to_numpy().T
        if not (names := {"se_fit", "se"}.intersection(parameters)):
            raise ValueError(f"level needs intervals or standard errors, and {self.call.function} has neither")
        result = self.predict(newdata, **{max(names): True}, **options)
        fit, half = result["fit"].to_numpy(), NormalDist().inv_cdf(0.5 + level / 2) * result["se.fit"].to_numpy()
        return np.array([fit - half, fit + half])

    def effect_smooths(self) -> dict[Expr, Expr]:
        """The smooths that `termplot` draws beside the parametric terms, each with its variable."""
        return {}

    def effect_terms(self, with_errors: bool) -> tuple[RowMatrix, RowMatrix | None] | None:
        """Each term's part of the linear predictor on the rows of the fit, and its errors; None if there are none."""
        if not {"type", "terms", "se_fit"}.issubset(inspect.signature(self.predict).parameters):
            return None
        predicted = self.predict(type="terms", se_fit=with_errors)
        return (predicted["fit"], predicted["se.fit"]) if with_errors else (predicted, None)
