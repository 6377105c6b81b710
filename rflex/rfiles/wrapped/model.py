"""The wrapped models, under R's names."""

from collections.abc import Iterable
from typing import NoReturn

import pandas as pd

from rflex.arguments import match_choice
from rflex.formatting.named_list import NamedList
from rflex.hints import Data, RowResult
from rflex.language.call import Call
from rflex.language.expression import Expr
from rflex.model import Model
from rflex.rfiles.wrapped import predict
from rflex.rfiles.wrapped.state import WrappedState
from rflex.state import ModelState


class Wrapped(Model[WrappedState]):
    """It prints and is summarised as the model inside it."""

    def r_text(self, digits: int | None = None) -> str:
        return f"A model from R's {self.call.function}, around this one:\n{self.state.inner.r_text(digits)}"

    def summary(self) -> object:
        return self.state.inner["summary"]()

    def refit(self, call: Call, changed: Iterable[str], own_name: Expr) -> NoReturn:
        raise TypeError(f"only R can fit a model from {self.call.function} again")

    def _levels(self, type: str) -> list[str]:
        if self.state.classes is None:
            raise ValueError(f"type={type!r} needs a classification model, and this one predicts numbers")
        return list(self.state.classes.levels)


class Train(Wrapped):
    """A model from caret's `train`."""

    @property
    def finalModel(self) -> Model[ModelState]:
        return self.state.inner

    @property
    def method(self) -> str:
        return self.state.components["method"]

    @property
    def bestTune(self) -> pd.DataFrame:
        return self.state.components["bestTune"].copy()

    @property
    def results(self) -> pd.DataFrame:
        return self.state.components["results"].copy()

    @property
    def levels(self) -> list[str] | None:
        return self.state.classes and list(self.state.classes.levels)

    def predict(self, newdata: Data, type: str = "raw") -> RowResult:
        """Numbers or classes for "raw", and for "prob" a column for each class."""
        state, kind = self.state, match_choice(type, ("raw", "prob"), "type")
        data, rows = state.prepared(newdata)
        if kind == "prob":
            levels = self._levels(kind)
            return rows.label(predict.probabilities(state, data), levels)
        return rows.label(predict.classes(state, data) if state.classes else predict.means(state, data))


class ModelFit(Wrapped):
    """A model from parsnip's `fit`, or a fitted workflow."""

    @property
    def fit(self) -> Model[ModelState]:
        """The engine's own model."""
        return self.state.inner

    @property
    def lvl(self) -> list[str] | None:
        return self.state.classes and list(self.state.classes.levels)

    def predict(self, new_data: Data, type: str | None = None) -> RowResult | NamedList:
        """A table with `.pred` for "numeric", `.pred_class` for "class", or for "prob" `.pred_` and each class."""
        state, kind = self.state, "class" if self.state.classes else "numeric"
        kind = kind if type is None else match_choice(type, ("numeric", "class", "prob"), "type")
        if kind == "numeric" and state.classes:
            raise ValueError("type='numeric' needs a regression model; this one has the types 'class' and 'prob'")
        data, rows = state.prepared(new_data)
        if kind == "numeric":
            values = predict.means(state, data)
            if values.ndim > 1:
                raise ValueError("a wrapped model of several responses cannot predict; use its component fit")
            return rows.label(values[:, None], [".pred"])
        names = [f".pred_{level}" for level in self._levels(kind)]
        if kind == "prob":
            return rows.label(predict.probabilities(state, data), names)
        column = {".pred_class": predict.classes(state, data)}
        return pd.DataFrame(column, rows.index) if rows.has_labels else NamedList(column)
