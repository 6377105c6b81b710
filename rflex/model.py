"""What every fitted model is: a face over its state, with R's components, R's text and `update`."""

from __future__ import annotations

import copy
import dataclasses
import functools
import inspect
import itertools
import math
import sys
from collections.abc import Callable, Iterable, Mapping
from types import FrameType
from typing import Any, Generic, NoReturn, Self, TypeVar, cast, dataclass_transform

import numpy as np
import pandas as pd

from rflex.arguments import as_number, guarded, public, refuse_unknown, suggestion
from rflex.columns.reading import is_partitioned
from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec
from rflex.design.terms import Formula, Terms, parse_formula, terms_of, update_formula
from rflex.design.unseen import unseen_levels
from rflex.effect_methods import EffectMethods
from rflex.formatting.labelled_array import LabelledArray, column_names, with_column_names
from rflex.formatting.numbers import number_text
from rflex.hints import RowMatrix, RowResult, RowVector
from rflex.language.call import Call
from rflex.language.call_site import R_TEXT_ARGUMENTS
from rflex.language.expression import Expr, names_in
from rflex.language.parse import parse
from rflex.language.scope import Scope
from rflex.language.snapshot import holds_all_of
from rflex.state import ModelState
from rflex.storage import format1, manifest
from rflex.storage.tags import FORMAT

State = TypeVar("State", bound=ModelState, covariant=True)
Wanted = TypeVar("Wanted", bound=ModelState)
Updated = TypeVar("Updated", bound="Model[ModelState]")
Fit = TypeVar("Fit", bound="Model[ModelState]", covariant=True)

_CHECKED_METHODS = frozenset({
    "r_text", "summary", "predict", "plot", "coef", "fitted", "get_residuals", "anova", "vcov", "confint", "logLik",
    "hatvalues", "cooks_distance", "influence", "model_matrix", "format", "text", "labels",
})  # fmt: skip
# After a fit to a Dask frame, these are lazy: each partition gets them from the model with that partition's rows.
_ROW_BY_ROW = frozenset({
    "fitted", "fitted_values", "linear_predictors", "residuals", "get_residuals", "y", "weights", "prior_weights",
    "offset", "hat", "hatvalues", "cooks_distance", "rstandard", "rstudent", "model",
})  # fmt: skip
_MOST_ROWS_SENT = 200_000  # with a model that predicts on a cluster
# What the generics and the searches read of a model, though R has no such component.
_INTERNALS = frozenset({"state", "spec", "rows", "term_tests", "lists_whole_df"})


@dataclass_transform(eq_default=False, frozen_default=True)
class Components:
    """A named list of R's with a class: a model, a summary or a table of results.

    A subclass is a frozen dataclass, and its fields are all that is saved of it. Its fields and properties are R's
    components, which `x["name"]` reads too, with `.` or `_`. `print(x)` shows `r_text()`.
    """

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        for name in _CHECKED_METHODS.intersection(vars(cls)):
            if hasattr(method := vars(cls)[name], "__code__"):
                shown = "print" if name == "r_text" else name.removeprefix("get_")
                checked = guarded(method, shown, is_visible=name not in ("plot", "text"))
                setattr(cls, name, public(_with_unseen(_lazy_for_dask(checked))) if name == "predict" else checked)
        for name in _ROW_BY_ROW.intersection(vars(cls)):
            if isinstance(member := vars(cls)[name], property) and member.fget:
                setattr(cls, name, property(_lazy_if_elsewhere(member.fget)))
            elif hasattr(member, "__code__"):
                setattr(cls, name, _lazy_if_elsewhere(member))
        if inspect.get_annotations(cls):
            dataclasses.dataclass(cls, frozen=True, eq=False, repr=False)

    def r_text(self, *args: Any, **kwargs: Any) -> str:
        """R's printed text, without its final newline."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.r_text()

    def for_partitions(self, options: Mapping[str, object]) -> Self:
        """The model as it is sent to predict each partition of a Dask frame, with these options."""
        return self

    def __dir__(self) -> list[str]:
        """R's components, and the methods that are named as one of rflex's functions or draw a plot."""
        functions = {*sys.modules["rflex"].__all__, "format"}

        def is_listed(name: str) -> bool:
            is_method = inspect.isroutine(member := getattr(type(self), name, None)) and callable(member)
            return name in functions or name.startswith("plot") if is_method else name not in _INTERNALS

        return [name for name in super().__dir__() if not name.startswith("_") and is_listed(name)]

    def __getitem__(self, name: str) -> Any:
        spelt = str(name).replace(".", "_")
        for candidate in (spelt, spelt + "_"):
            if not candidate.startswith("_") and hasattr(self, candidate):
                return getattr(self, candidate)
        raise KeyError(f"no component {name!r}{suggestion(spelt, dir(self))}")

    __iter__ = None  # or Python would iterate by asking for the components 0, 1, ...

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"cannot assign {name!r}: a fitted model does not change; update() makes another")

    def __copy__(self) -> Self:
        return dataclasses.replace(self)  # type: ignore[type-var]

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        """Unlike a saved model, a copy still refers to the caller's data."""
        return type(self)(**copy.deepcopy(manifest.fields_of(self), memo))

    def __reduce__(self) -> tuple[Callable[..., object], tuple[object, ...]]:
        return restore, (FORMAT, *manifest.encode(self, for_pickle=True))


def restore(format: int, first: Any, second: Any) -> object:
    """Open a pickle. Every pickled model names this function, so it stays here, with three arguments."""
    manifest.require_known_format(format)
    return format1.empty(first, second) if format == 1 else manifest.decode(first, second)


def _with_unseen(method: Callable[..., object]) -> Callable[..., object]:
    @functools.wraps(method)
    def predict(*args: object, **kwargs: object) -> object:
        if "unseen" not in kwargs:
            return method(*args, **kwargs)
        with unseen_levels(kwargs.pop("unseen")):
            return method(*args, **kwargs)

    return predict


def _lazy_for_dask(method: Callable[..., object]) -> Callable[..., object]:
    on_own_rows = _lazy_if_elsewhere(method)

    @functools.wraps(method)
    def predict(model: Components, *args: object, **kwargs: object) -> object:
        newdata = args[0] if args else kwargs.get("newdata", kwargs.get("x"))
        if newdata is None:
            return on_own_rows(model, *args, **kwargs)
        if not is_partitioned(newdata):
            return method(model, *args, **kwargs)
        from rflex.partitions.results import lazy_prediction

        options = {name: value for name, value in kwargs.items() if value is not newdata}
        return lazy_prediction(model.for_partitions(options), newdata, args[1:], options)  # type: ignore[arg-type]

    return predict


def _lazy_if_elsewhere(member: Callable[..., object]) -> Callable[..., object]:
    name = member.__name__

    @functools.wraps(member)
    def by_row(model: Components, *args: object, **kwargs: object) -> object:
        if not isinstance(model, Model) or not (rows := model.state.elsewhere):
            return member(model, *args, **kwargs)
        from rflex.partitions.results import lazy_member

        return lazy_member(rows.frame, type(model), rows.on_rows, name, args, kwargs)

    return by_row


class Model(Components, EffectMethods, Generic[State]):
    """A fitted model. Each generic calls the method of its own name, except that `residuals` calls `get_residuals`.

    A subclass adds no field. It gives R's components as properties of the state, and hands `r_text`, `summary`,
    `predict` and `plot` to functions of the state. The defaults here read its components `coefficients` and
    `fitted_values`, and its method `stored_residuals`.
    """

    state: State

    @property
    def call(self) -> Call:
        return self.state.call

    @property
    def spec(self) -> FrameSpec:
        return self.state.spec

    @property
    def rows(self) -> Rows:
        return self.state.rows

    def without_rows(self) -> Self:
        """The model less all that it holds for each row. A model that needs totals over its rows stores them here."""
        return type(self)(self.state.without_rows())

    def for_partitions(self, options: Mapping[str, object]) -> Self:
        return self.without_rows() if self.rows.n_kept > _MOST_ROWS_SENT else self

    def on_sample(self, with_extremes: bool = False) -> Self:
        return type(self)(self.state.on_sample(with_extremes)) if self.state.elsewhere else self

    @property
    def formula(self) -> Formula:
        return self.spec.terms.formula

    @property
    def terms(self) -> Terms:
        return self.spec.terms

    @property
    def xlevels(self) -> dict[str, list[str]]:
        return self.spec.xlevels

    @property
    def na_action(self) -> pd.Series | None:
        return self.rows.omitted()

    @property
    def residuals(self) -> _CallableSeries | _CallableFrame | _CallableArray:
        """R's component `fit$residuals`. Call it, as in `fit.residuals(type="pearson")`, for R's `residuals(fit)`."""
        stored = self.stored_residuals()
        callable_copy: _CallableSeries | _CallableFrame | _CallableArray
        if isinstance(stored, np.ndarray):
            callable_copy = _CallableArray.of(stored, getattr(stored, "dimnames", None) or [None] * stored.ndim)
        else:
            callable_copy = (_CallableSeries if stored.ndim == 1 else _CallableFrame)(stored)
        object.__setattr__(callable_copy, "_method", self.get_residuals)
        return callable_copy

    def stored_residuals(self) -> RowVector | RowMatrix:
        """The component `residuals`, on the rows that were used."""
        raise AttributeError(f"{self.call.function} has no component 'residuals'")

    def get_residuals(self, *args: Any, **kwargs: Any) -> RowResult:
        """R's `residuals(fit)`."""
        refuse_unknown([*kwargs, *("type" for _ in args)], (), f"residuals() of {self.call.function}")
        return self.rows.pad(self.stored_residuals())

    def coef(self) -> pd.Series | pd.DataFrame:
        return self._component("coefficients").copy()

    def fitted(self) -> RowResult:
        return self.rows.pad(self._component("fitted_values"))

    def nobs(self) -> int:
        return self.rows.n_kept

    @property
    def resid(self) -> _CallableSeries | _CallableFrame | _CallableArray:
        return self.residuals

    def AIC(self, k: float = 2) -> float:
        return self._component("logLik")().penalised(as_number(k, "k"))

    def BIC(self) -> float:
        likelihood = self._component("logLik")()
        return likelihood.penalised(math.log(likelihood.nobs))

    def _component(self, name: str) -> Any:
        if not hasattr(self, name):
            raise TypeError(f"a model from {self.call.function} has no {name.replace('_', ' ')}")
        return getattr(self, name)

    def update(self, formula: str | list[str] | None = None, **changes: object) -> Self:
        """Fit again with changed arguments, as R's `update`. In `formula`, `.` stands for the old side."""
        return update_model(self, formula, changes, Model.update, sys._getframe(1))

    def refit(self, call: Call, changed: Iterable[str], own_name: Expr) -> Self:
        """Run the call that `update` made. A model may reuse its work instead, given the `changed` arguments."""
        return call.run()


def state_of(model: object, kind: type[Wanted], function: str, source: str) -> Wanted:
    """The state of a `model` that was passed to `function`, if it is of the `kind` that `source` fits."""
    if not isinstance(model, Model) or not isinstance(model.state, kind):
        raise TypeError(f"{function}() needs a model from {source}; got a {type(model).__name__}")
    return model.state


class SummaryOfFit(Components, Generic[Fit]):
    """A summary that, as in R, has just the components of its `fit`, and prints more of them."""

    fit: Fit

    def __getattr__(self, name: str) -> Any:
        if name == "fit" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.fit, name)

    def __dir__(self) -> list[str]:
        return dir(self.fit)


def update_model(
    model: Updated,
    formula: str | list[str] | None,
    changes: Mapping[str, object],
    function: Callable[..., object],
    frame: FrameType,
) -> Updated:
    """The work of `update`, for the call of `function` that `frame` is making."""
    positional = {"object": model} | ({} if formula is None else {"formula": formula})
    typed = Call.capture(function, frame, positional, changes, with_scope=True)
    shown = dict(typed.expressions)
    own_name = shown.pop("object")
    texts = [parse(text) for name, text in changes.items() if name in R_TEXT_ARGUMENTS and isinstance(text, str)]
    changes = dict(changes)
    if isinstance(formula, list):  # one for each linear predictor, written out whole
        texts += map(parse_formula, formula)
        changes["formula"], formula = formula, None
    if formula is not None:
        if model.spec.is_xy:
            raise ValueError("a model fitted to x and y has no formula to update")
        shown["formula"] = update_formula(model.spec.terms.expanded, formula)
        changes["formula"] = Terms(shown["formula"], (), True, (), ()).formula
        texts.append(parse_formula(formula))
    names = {name for text in texts for name in names_in(text, with_functions=True)}
    call = model.call.updated(typed, changes, shown, names)
    if formula is not None:
        _refuse_two_meanings(model.call.scope, typed.scope, shown["formula"], texts[-1])
    return model.refit(call, itertools.chain(changes, model.call.altered()), own_name)


def _refuse_two_meanings(kept: Scope, caller: Scope, updated: Expr, typed: Expr) -> None:
    """In `. ~ . + poly(z, k)`, the caller's k must not take the place of another function's k in the old terms."""
    for name, value in kept.items():
        home = caller.home_of(name)
        if home in (None, kept.origins.get(name)) or name not in names_in(typed):
            continue
        inherited = set(terms_of(updated).variables).difference(terms_of(typed, ("old terms",)).variables)
        is_inherited = any(name in names_in(variable.expr) for variable in inherited)
        if is_inherited and not holds_all_of(caller.at_home(name, home, value), value):
            raise ValueError(f"the model's formula has a variable {name!r} with another value than yours; rename yours")


class _Residuals:
    """The component `residuals`, which is the method too."""

    _method: Callable[..., RowResult]

    def __call__(self, *args: object, **kwargs: object) -> RowResult:
        # pandas calls whatever it can with the table, as in d.assign(r=fit.residuals).
        if sys._getframe(1).f_globals.get("__name__", "").startswith("pandas."):
            return cast("RowResult", self)
        return self._method(*args, **kwargs)


class _CallableSeries(_Residuals, pd.Series):
    pass


class _CallableFrame(_Residuals, pd.DataFrame):
    pass


class _CallableArray(_Residuals, LabelledArray):
    def __reduce__(self) -> tuple[object, ...]:
        return with_column_names, (np.asarray(self), column_names(self))


class LogLik(float):
    """A log-likelihood with its degrees of freedom `df` and its number of observations `nobs`."""

    df: float
    nobs: int

    def __new__(cls, value: float, df: float, nobs: int) -> LogLik:
        self = super().__new__(cls, value)
        self.df, self.nobs = df, nobs
        return self

    def __reduce__(self) -> tuple[object, ...]:
        return LogLik, (float(self), self.df, self.nobs)

    def stored_fields(self) -> dict[str, object]:
        return {"value": float(self), "df": self.df, "nobs": self.nobs}

    def penalised(self, per_parameter: float) -> float:
        """AIC for a penalty of 2, and BIC for one of log n."""
        return float(-2 * self + per_parameter * self.df)

    def r_text(self, digits: int | None = None) -> str:
        return f"'log Lik.' {number_text(float(self), digits or 7)} (df={number_text(float(self.df), 7)})"

    def __repr__(self) -> str:
        return self.r_text()
