"""What every fitted model is: named components, R's text, `update`, and a versioned pickle."""

import functools
import importlib
import itertools
import sys
from collections.abc import Callable, Iterable, Mapping
from types import FrameType
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rflex.arguments import keyword_names, refuse_unknown, suggestion
from rflex.design.terms import Formula, Terms, parse_formula, terms_of, update_formula
from rflex.formatting.labelled_array import LabelledArray, column_names, with_column_names
from rflex.language.call import Call
from rflex.language.call_site import R_TEXT_ARGUMENTS
from rflex.language.expression import Expr, names_in
from rflex.language.parse import parse
from rflex.language.scope import Scope
from rflex.language.snapshot import holds_all_of
from rflex.numerics.aligned import realigned

if TYPE_CHECKING:
    from rflex.columns.rows import Rows
    from rflex.design.frame import FrameSpec

FORMAT = 1
_CHECKED_METHODS = frozenset({
    "r_text", "summary", "predict", "plot", "coef", "fitted", "get_residuals", "anova", "vcov", "confint", "logLik",
    "hatvalues", "cooks_distance", "influence", "model_matrix", "format",
})  # fmt: skip


class Components:
    """A named list of R's with a class: a model, a summary or a table of results.

    Its attributes are its components, which `x["name"]` reads too, with `.` or `_`. Those that are costly or built on
    pandas should be a `functools.cached_property`; a pickle leaves them out. `print(x)` shows `r_text()`.
    """

    def __init_subclass__(cls) -> None:
        for name in _CHECKED_METHODS.intersection(vars(cls)):
            if hasattr(method := vars(cls)[name], "__code__"):
                setattr(cls, name, _with_checked_keywords(method))

    def r_text(self, *args: Any, **kwargs: Any) -> str:
        """R's printed text, without its final newline."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return self.r_text()

    def __getitem__(self, name: str) -> Any:
        spelt = str(name).replace(".", "_")
        for candidate in (spelt, spelt + "_"):
            if not candidate.startswith("_") and hasattr(self, candidate):
                return getattr(self, candidate)
        raise KeyError(f"no component {name!r}{suggestion(spelt, (key for key in dir(self) if key[0] != '_'))}")

    __iter__ = None  # or Python would iterate by asking for the components 0, 1, ...

    def __getstate__(self) -> dict[str, Any]:
        kind = type(self)
        cached = functools.cached_property
        return {name: value for name, value in vars(self).items() if not isinstance(getattr(kind, name, None), cached)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(realigned(state))

    def __copy__(self) -> Any:
        """A shallow copy that will compute its cached components anew."""
        duplicate = object.__new__(type(self))
        vars(duplicate).update(Components.__getstate__(self))
        return duplicate

    def __reduce__(self) -> tuple[Any, ...]:
        # The format comes before the state, so that a newer one is refused before any class in it is looked up.
        return restore, (FORMAT, type(self).__module__, type(self).__name__), self.__getstate__()


def restore(format: int, module: str, name: str) -> Any:
    """An empty object of a saved class, for pickle to fill. Saved models name this function, so it must stay here."""
    if format > FORMAT:
        raise ValueError(
            f"this model was saved in format {format} by a newer rflex, and this one reads up to format {FORMAT}; "
            "upgrade rflex to load it"
        )
    return object.__new__(getattr(importlib.import_module(module), name))


def _with_checked_keywords(method: Callable[..., Any]) -> Callable[..., Any]:
    known = keyword_names(method)
    if known is None:
        return method
    owner = "print" if method.__name__ == "r_text" else method.__name__.removeprefix("get_")

    @functools.wraps(method)
    def checked(*args: Any, **kwargs: Any) -> Any:
        if kwargs:
            if "se" in kwargs and "se_fit" in known and "se_fit" not in kwargs:
                kwargs["se_fit"] = kwargs.pop("se")
            refuse_unknown(kwargs, known, f"{owner}()")
        return method(*args, **kwargs)

    return checked


class Model(Components):
    """A fitted model. Each generic calls the method of its own name, except that `residuals` calls `get_residuals`.

    A subclass sets `call`, `spec` and `rows`, and writes `r_text`, `summary`, `predict` and `plot`. The defaults here
    read its components `coefficients` and `fitted_values`, and its method `stored_residuals`.
    """

    call: Call
    spec: "FrameSpec"
    rows: "Rows"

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
    def residuals(self) -> Any:
        """R's component `fit$residuals`. Call it, as in `fit.residuals(type="pearson")`, for R's `residuals(fit)`."""
        stored = self.stored_residuals()
        callable_copy: Any
        if isinstance(stored, np.ndarray):
            callable_copy = _CallableArray.of(stored, getattr(stored, "dimnames", None) or [None] * stored.ndim)
        else:
            callable_copy = (_CallableSeries if stored.ndim == 1 else _CallableFrame)(stored)
        object.__setattr__(callable_copy, "_method", self.get_residuals)
        return callable_copy

    def stored_residuals(self) -> Any:
        """The component `residuals`, on the rows that were used."""
        raise AttributeError(f"{self.call.function} has no component 'residuals'")

    def get_residuals(self, *args: Any, **kwargs: Any) -> Any:
        """R's `residuals(fit)`."""
        refuse_unknown([*kwargs, *("type" for _ in args)], (), f"residuals() of {self.call.function}")
        return self.rows.pad(self.stored_residuals())

    def coef(self) -> Any:
        return self._component("coefficients").copy()

    def fitted(self) -> Any:
        return self.rows.pad(self._component("fitted_values"))

    def nobs(self) -> int:
        return self.rows.n_kept

    @property
    def resid(self) -> Any:
        return self.residuals

    def AIC(self, k: float = 2) -> float:
        from rflex.generics import AIC

        return AIC(self, k=k)

    def BIC(self) -> float:
        from rflex.generics import BIC

        return BIC(self)

    def _component(self, name: str) -> Any:
        if not hasattr(self, name):
            raise TypeError(f"a model from {self.call.function} has no {name.replace('_', ' ')}")
        return getattr(self, name)

    def update(self, formula: str | None = None, **changes: Any) -> Any:
        """Fit again with changed arguments, as R's `update`. In `formula`, `.` stands for the old side."""
        return update_model(self, formula, changes, Model.update, sys._getframe(1))

    def refit(self, call: Call, changed: Iterable[str], own_name: Expr) -> Any:
        """Run the call that `update` made. A model may reuse its work instead, given the `changed` arguments."""
        return call.run()


class SummaryOfFit(Components):
    """A summary that, as in R, has just the components of its `fit`, and prints more of them."""

    def __init__(self, fit: Any) -> None:
        self.fit = fit

    def __getattr__(self, name: str) -> Any:
        if name == "fit" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.fit, name)


def update_model(model: Model, formula: str | None, changes: Mapping[str, Any], function: Any, frame: FrameType) -> Any:
    """The work of `update`, for the call of `function` that `frame` is making."""
    typed = Call.capture(
        function, frame, {"object": model} | ({} if formula is None else {"formula": formula}), changes
    )
    shown = dict(typed.expressions)
    own_name = shown.pop("object")
    texts = [parse(text) for name, text in changes.items() if name in R_TEXT_ARGUMENTS and isinstance(text, str)]
    changes = dict(changes)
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


class _CallableSeries(pd.Series):
    _method: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._method(*args, **kwargs)


class _CallableFrame(pd.DataFrame):
    _method: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._method(*args, **kwargs)


class _CallableArray(LabelledArray):
    _method: Callable[..., Any]

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self._method(*args, **kwargs)

    def __reduce__(self) -> tuple[Any, ...]:
        return with_column_names, (np.asarray(self), column_names(self))


class LogLik(float):
    """A log-likelihood with its degrees of freedom `df` and its number of observations `nobs`."""

    df: float
    nobs: int

    def __new__(cls, value: float, df: float, nobs: int) -> "LogLik":
        self = super().__new__(cls, value)
        self.df, self.nobs = df, nobs
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return LogLik, (float(self), self.df, self.nobs)

    def r_text(self, digits: int | None = None) -> str:
        from rflex.formatting.numbers import number_text

        return f"'log Lik.' {number_text(float(self), digits or 7)} (df={number_text(float(self.df), 7)})"

    def __repr__(self) -> str:
        return self.r_text()
