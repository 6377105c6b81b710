"""The smooth terms of a `backfit` formula: their arguments, and their columns in the linear part."""

import functools
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rflex.arguments import as_count, as_number
from rflex.columns.column import NUMERIC, Column, side_by_side
from rflex.design.evaluate import evaluate_argument
from rflex.design.frame import ModelFrame
from rflex.formatting.rounding import signif
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name, match_arguments
from rflex.language.scope import Scope

SmoothingFunction = Callable[..., Any]  # the user's own; what it returns is checked
BUILT_IN = ("s", "lo")
_MGCV_ARGUMENTS = ("k", "bs", "by", "fx", "m", "sp", "id", "xt", "pc")


@dataclass(frozen=True, eq=False)
class SmoothTerm:
    """One call such as `s(x, 4)`. `kind` is "s", "lo" or the name of a user's smoother."""

    expr: Expr
    label: str
    kind: str
    variables: tuple[Expr, ...]
    settings: dict[str, Any]

    @property
    def degree(self) -> int:
        return self.settings["degree"] if self.kind == "lo" else 1

    def inputs(self, frame: ModelFrame) -> np.ndarray:
        """The variables, one in each row of the result."""
        columns = [frame.columns[variable] for variable in self.variables]
        for column in columns:
            if column.is_factor and not (column.type.ordered and self.kind == "s"):
                raise TypeError(f"{self.label} cannot smooth the factor {column.name!r}; make it a plain term")
            if column.values.ndim > 1 and column.values.shape[1] > 1 and self.kind != "lo":
                raise ValueError(f"{self.label} smooths one variable, and {column.name} has several columns")
        return side_by_side(columns, frame.n_rows).T

    def column(self, frame: ModelFrame) -> Column:
        """The term's polynomial part, as a variable of the model frame."""
        x = self.inputs(frame)
        if len(x) == 1 and self.degree == 1:
            return Column(x[0], NUMERIC, self.label)
        if self.degree == 1:
            columns = (frame.columns[variable] for variable in self.variables)
            names = [name for column in columns for name in column.type.names or [column.name]]
        else:
            units = np.eye(len(x), dtype=int)
            powers = [*units, *(units[a] + units[b] for a, b in _products(len(x)))]
            names = ["".join(map(str, power)) for power in powers]
        return Column(polynomials(x, self.degree)[1:].T, NUMERIC._replace(names=tuple(names)), self.label)


def rounded(x: np.ndarray) -> np.ndarray:
    """R's smoothers see 6 significant digits. Where those would blur x, they count from its middle."""
    sample = np.sort(x[:: 1 + len(x) // 1000])
    middle, quarter = sample[len(sample) // 2], len(sample) // 4
    spread = sample[-1 - quarter] - sample[quarter] or np.ptp(x)
    plain = signif(x, 6)
    if abs(middle) > 50 * spread and np.abs(plain - x).mean() > 1.5e-3 * spread:
        return middle + signif(x - middle, 6)
    return plain


def _products(d: int) -> list[tuple[int, int]]:
    return [*((j, j) for j in range(d)), *itertools.combinations(range(d), 2)]


def polynomials(x: np.ndarray, degree: int) -> np.ndarray:
    """The constant, the variables, and for degree 2 their squares and products, one in each row."""
    return np.array([np.ones(x.shape[1]), *x, *(x[a] * x[b] for a, b in _products(len(x) * (degree == 2)))])


@functools.lru_cache(maxsize=256)
def _arguments(call: Expr) -> tuple[tuple[Expr, ...], Mapping[str, Expr]]:
    """A term's variables, and its other arguments by name."""
    kind = function_name(call)
    if kind == "s":
        if foreign := [keyword for keyword in call.keywords if keyword in _MGCV_ARGUMENTS]:
            raise TypeError(
                f"in backfit(), {deparse(call)} cannot take {foreign[0]}=; set its smoothness with df=, or use gam()"
            )
        named = match_arguments(call, ("x", "df", "spar"))[0]
        variables = [named.pop("x")] if "x" in named else []
    elif kind == "lo":
        named, variables = match_arguments(call, ("...", "span", "degree"))
    else:
        variables = [arg for keyword, arg in zip(call.keywords, call.args) if keyword is None]
        named = {keyword.replace(".", "_"): arg for keyword, arg in zip(call.keywords, call.args) if keyword}
        if len(variables) > 1:
            raise TypeError(f"{deparse(call)} smooths one variable; name its other arguments")
    if not variables:
        raise TypeError(f"{deparse(call)} names no variable")
    if constants := [variable for variable in variables if variable.kind in ("number", "integer")]:
        raise TypeError(f"{deparse(call)} takes {deparse(constants[0])} for a variable; name it, as in span=0.5")
    return tuple(variables), named


def variables_of(call: Expr) -> tuple[Expr, ...]:
    if function_name(call) in ("random", "te", "ti", "t2"):
        raise NotImplementedError(
            f"backfit() has no {function_name(call)}() terms; use gam(), or lo(x, z) for a surface"
        )
    return _arguments(call)[0]


def read_term(call: Expr, label: str, scope: Scope) -> SmoothTerm:
    """The term with the values that its arguments have now, which predictions will use too."""
    kind, (variables, named) = function_name(call) or "", _arguments(call)
    given = {}
    for name, expr in named.items():
        try:
            given[name] = evaluate_argument(expr, scope)
        except ValueError as error:
            if kind != "s":
                raise ValueError(f"in {label}: {error}") from None
            given[name] = []
        if kind == "s" and np.size(given[name]) != 1:
            raise ValueError(
                f"{label} takes {deparse(expr)} for its {name}, which must be one number; "
                "for a smooth of two variables use lo(x, z), or gam()"
            )
    if kind == "s":
        df = as_number(given.get("df", 0 if "spar" in given else 4), f"df in {label}")
        given = {"df": max(df, 1)} if df > 0 else {"spar": as_number(given.get("spar", 1), f"spar in {label}")}
    elif kind == "lo":
        given = {
            "span": as_number(given.get("span", 0.5), f"span in {label}", above=0),
            "degree": as_count(given.get("degree", 1), f"degree in {label}", minimum=1, maximum=2),
        }
    return SmoothTerm(call, label, kind, variables, given)
