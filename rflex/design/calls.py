"""Calls within a formula. Only the listed functions and the caller's own can be called."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from rflex.design.column import Column
from rflex.design.evaluate import NULL, Evaluator, python_value, warn_of_nans
from rflex.design.functions import FUNCTIONS, SUMMARIES
from rflex.design.reading import read_column
from rflex.design.transforms import FACTOR_MAKERS, TRANSFORMS
from rflex.language.arguments import suggestion
from rflex.language.call_site import r_name
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name, match_arguments, names_in
from rflex.language.scope import Scope

_NUMBERS_FROM_FACTORS = ("as.numeric", "as.integer", "as.double", "cbind")


def evaluate_call(evaluator: Evaluator, expr: Expr, is_outermost: bool) -> Column:
    name = function_name(expr) or ""
    if name in TRANSFORMS:
        return _transform(evaluator, expr, name, is_outermost)
    if name not in FUNCTIONS:
        return _callers_function(evaluator, expr, name)
    named: dict[str, Column]
    if name in ("c", "cbind"):
        args, named = [_labelled(evaluator, arg, keyword) for keyword, arg in zip(expr.keywords, expr.args)], {}
    else:
        args, named = _arguments(evaluator, *_bind(expr, FUNCTIONS[name]))
    if not args and name != "c":
        raise TypeError(f"{name}() needs an argument")
    evaluator.sees_all_rows |= name in SUMMARIES and any(map(evaluator.is_per_row, args))
    evaluator.sees_all_rows |= name in _NUMBERS_FROM_FACTORS and any(map(_makes_own_levels, expr.args))
    result = FUNCTIONS[name](*args, **named)
    if name not in SUMMARIES and name not in ("ifelse", "c", "rep"):
        warn_of_nans(expr, result, *args)
    return result


def _labelled(evaluator: Evaluator, arg: Expr, keyword: str | None) -> Column:
    column = evaluator.value(arg)
    return Column(column.values, column.type, keyword or (arg.value if arg.kind == "name" else ""))


def _arguments(
    evaluator: Evaluator, args: list[Expr], named: dict[str, Expr]
) -> tuple[list[Column], dict[str, Column]]:
    return [evaluator.value(arg) for arg in args], {key: evaluator.value(arg) for key, arg in named.items()}


def _transform(evaluator: Evaluator, expr: Expr, name: str, is_outermost: bool) -> Column:
    learn, apply = TRANSFORMS[name]
    args, named = _bind(expr, learn)
    if expr in evaluator.memory:
        state = evaluator.memory[expr]
        data = [evaluator.value(arg) for arg in args[: state.get("inputs", 1)]]
    else:
        data = [evaluator.value(arg) for arg in args]
        # Knots and breaks may come from all rows, since they are kept.
        saw_all_rows = evaluator.sees_all_rows
        state = evaluator.memory[expr] = learn(*data, **_arguments(evaluator, [], named)[1])
        evaluator.sees_all_rows = saw_all_rows
        data = data[: state.get("inputs", 1)]
    evaluator.sees_all_rows |= not is_outermost and name in ("poly", "bs", "ns", "scale")
    return apply(state, *data)


def _callers_function(evaluator: Evaluator, expr: Expr, name: str) -> Column:
    key = Expr("call", name)
    if key not in evaluator.memory:
        try:
            evaluator.memory[key] = (evaluator.scope or Scope()).find(name.replace(".", "_"), function=True)
        except KeyError:
            known = [*FUNCTIONS, *TRANSFORMS]
            raise ValueError(f"could not find function {name!r}{suggestion(name, known)}") from None
    positional, named = [], {}
    for keyword, arg in zip(expr.keywords, expr.args):
        column = evaluator.value(arg)
        if column.is_factor and not evaluator.is_per_row(column) and arg.kind != "name":
            # Otherwise formula text could hand a command to any function that the caller has imported.
            raise ValueError(f"your function {name}() can be given columns and numbers, but no strings")
        is_constant = not column.is_factor and len(column) == 1 and not set(names_in(arg)) & {*evaluator.columns_read}
        value = python_value(column) if is_constant else column.to_pandas().copy()
        if keyword is None:
            positional.append(value)
        else:
            named[keyword] = value
    return read_column(evaluator.memory[key](*positional, **named), deparse(expr))


def _makes_own_levels(expr: Expr) -> bool:
    return function_name(expr) in FACTOR_MAKERS and len(expr.args) == 1


@functools.cache
def _parameters(function: Callable[..., Any]) -> tuple[dict[str, str], list[str]]:
    """A function's parameters by R's names, and those of them that are required."""
    parameters = inspect.signature(function).parameters.values()
    names = {"..." if p.kind == p.VAR_POSITIONAL else r_name(p.name): p.name for p in parameters}
    return names, [r_name(p.name) for p in parameters if p.default is p.empty and p.kind != p.VAR_POSITIONAL]


def _bind(call: Expr, function: Callable[..., Any]) -> tuple[list[Expr], dict[str, Expr]]:
    """R's matching of arguments: the first parameter and the dots by position, and the rest by name."""
    names, required = _parameters(function)
    matched, dots = match_arguments(call, list(names))
    matched = {name: arg for name, arg in matched.items() if arg != NULL}
    if absent := [name for name in required if name not in matched]:
        raise TypeError(f"{call.value}() needs its argument {absent[0]!r}")
    first = [matched.pop(required[0])] if required else []
    return first + dots, {names[name]: arg for name, arg in matched.items()}
