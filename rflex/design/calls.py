"""Calls within a formula. Only the listed functions and the caller's own can be called."""

import functools
import inspect
from collections.abc import Callable

import numpy as np

from rflex.arguments import suggestion
from rflex.base.random import seeded_stream
from rflex.columns.column import Column
from rflex.columns.reading import read_column
from rflex.design.context import NULL, Context, python_value, warn_of_nans
from rflex.design.functions import FUNCTIONS, SUMMARIES
from rflex.design.operators import labels_of
from rflex.design.transforms import FACTOR_MAKERS, TRANSFORMS
from rflex.language.call_site import r_name
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name, match_arguments, names_in
from rflex.language.scope import Scope

USE_CODES = ("as.numeric", "as.integer", "as.double", "unclass")
MAKE_LABELS = (*FACTOR_MAKERS, "interaction", "as.character", "relevel")
_PROBED_ROWS = 7


def evaluate_call(context: Context, expr: Expr) -> Column:
    name = function_name(expr) or ""
    if name in TRANSFORMS:
        return _transform(context, expr, name)
    if name not in FUNCTIONS:
        return _callers_function(context, expr, name)
    if name in SUMMARIES and expr in context.memory:
        return context.memory[expr].column
    _refuse_python_meaning(expr, name)
    saw_all_rows = context.sees_all_rows
    named: dict[str, Column] = {}
    if name in ("c", "cbind"):
        args = [_labelled(context, arg, keyword) for keyword, arg in zip(expr.keywords, expr.args)]
        if name == "cbind":
            args = [context.as_fitted(arg, _coded(part), is_closed=True) for arg, part in zip(expr.args, args)]
    else:
        given, options = bind_arguments(expr, FUNCTIONS[name])
        args = [_argument(context, arg, name) for arg in given]
        named = {key: context.value(arg) for key, arg in options.items()}
    if not args and name != "c":
        raise TypeError(f"{name}() needs an argument")
    context.sees_all_rows |= name == "rank" and context.is_per_row(args[0])
    result = FUNCTIONS[name](*args, **named)
    if name in SUMMARIES:
        return context.keep(expr, result, saw_all_rows)
    if name not in ("ifelse", "c", "rep"):
        warn_of_nans(expr, result, *args)
    return result


def _refuse_python_meaning(expr: Expr, name: str) -> None:
    if name == "range" and expr.args and all(arg.kind == "number" for arg in expr.args):
        raise ValueError("in R, range() is the least and the greatest value; for a sequence write a:b or seq()")
    takes_axis = name in (*SUMMARIES, "log") and name != "quantile" and len(expr.args) > 1
    if expr.value.startswith("np.") and (name == "var" or takes_axis):
        raise ValueError(f"{deparse(expr)} is not the same in numpy as in R; for R's meaning leave out 'np.'")


def _argument(context: Context, arg: Expr, function: str) -> Column:
    column = context.labels(arg) if function in MAKE_LABELS else context.value(arg)
    if function == "relevel":
        return context.as_fitted(arg, _coded(column.as_factor()), is_closed=False)
    return context.as_fitted(arg, column, is_closed=True) if function in USE_CODES else column


def _coded(column: Column) -> Column:
    """Text as a factor, whose codes do not depend on the order of the rows."""
    if not column.type.is_text:
        return column
    factor = column.as_factor()
    return Column(factor.values, factor.type._replace(is_text=False), column.name)


def _labelled(context: Context, arg: Expr, keyword: str | None) -> Column:
    column = context.value(arg)
    return Column(column.values, column.type, keyword or (arg.value if arg.kind == "name" else ""))


def _transform(context: Context, expr: Expr, name: str) -> Column:
    learn, apply = TRANSFORMS[name]
    args, named = bind_arguments(expr, learn)
    if expr in context.memory:
        state = context.memory[expr]
        return apply(state, *(_argument(context, arg, name) for arg in args[: state.get("inputs", 1)]))
    data = [_argument(context, arg, name) for arg in args]
    # Knots and breaks may come from all rows, since they are kept.
    saw_all_rows = context.sees_all_rows
    options = {key: _argument(context, arg, name) for key, arg in named.items()}
    state = context.memory[expr] = learn(*data, **options)
    context.sees_all_rows = saw_all_rows
    return apply(state, *data[: state.get("inputs", 1)])


def _callers_function(context: Context, expr: Expr, name: str) -> Column:
    if expr in context.memory and expr.args:
        return context.memory[expr].column
    key, saw_all_rows = Expr("call", name), context.sees_all_rows
    if key not in context.memory:
        try:
            context.memory[key] = (context.scope or Scope()).find(name.replace(".", "_"), function=True)
        except KeyError:
            known = [*FUNCTIONS, *TRANSFORMS]
            raise ValueError(f"could not find function {name!r}{suggestion(name, known)}") from None
    arguments: list[tuple[str | None, object]] = []
    for keyword, arg in zip(expr.keywords, expr.args):
        column = context.value(arg)
        reads_data = any(name in context.columns_read for name in names_in(arg))
        is_data = context.is_per_row(column) or arg.kind == "name" or (reads_data and context.scope is None)
        if column.is_factor and not is_data:
            # Otherwise formula text could hand a command to any function that the caller has imported.
            raise ValueError(f"your function {name}() can be given columns and numbers, but no strings")
        if not column.is_factor and len(column) == 1 and (not reads_data or function_name(arg) in SUMMARIES):
            arguments.append((keyword, python_value(column)))
        else:
            arguments.append((keyword, context.as_fitted(arg, _coded(column), is_closed=False)))

    def on_rows(rows: slice) -> Column:
        values = [(keyword, _as_python(context, value, rows)) for keyword, value in arguments]
        positional, named = [value for keyword, value in values if not keyword], {k: v for k, v in values if k}
        return read_column(context.memory[key](*positional, **named), deparse(expr))

    result = on_rows(slice(None))
    has_rows = any(isinstance(value, Column) and context.is_per_row(value) for _, value in arguments)
    if context.scope is not None and has_rows:
        if len(result) == 1:
            return context.keep(expr, result, saw_all_rows)
        with seeded_stream(0):  # so that trying a function such as sample() takes nothing from R's stream
            context.sees_all_rows |= not _goes_row_by_row(on_rows, result)
    return result


def _as_python(context: Context, value: object, rows: slice) -> object:
    if not isinstance(value, Column):
        return value
    return (value.take(rows) if context.is_per_row(value) else value).to_pandas().copy()


def _goes_row_by_row(on_rows: Callable[[slice], Column], whole: Column) -> bool:
    """Whether the caller's function gives a few rows alone what it gave them among all, as a z-score does not."""
    n_rows = len(whole)
    count = max(1, min(_PROBED_ROWS, n_rows // 2))
    for rows in slice(count), slice(n_rows - count, None), slice(n_rows // 3, None, max(2, n_rows // count)):
        try:
            alone, among = on_rows(rows), whole.take(rows)
            if not np.array_equal(alone.missing(), among.missing()):
                return False
            if alone.is_factor or among.is_factor:
                if labels_of(alone) != labels_of(among):
                    return False
            elif not np.allclose(alone.values, among.values, rtol=1e-6, atol=0, equal_nan=True):
                return False
        except Exception:  # it has just worked on all the rows, so it needs them
            return False
    return True


@functools.cache
def _parameters(function: Callable[..., object]) -> tuple[dict[str, str], list[str], list[str]]:
    """A function's parameters by R's names, those that are required, and those whose place R gives to another."""
    parameters = inspect.signature(function).parameters.values()
    names = {"..." if p.kind == p.VAR_POSITIONAL else r_name(p.name): p.name for p in parameters}
    required = [r_name(p.name) for p in parameters if p.default is p.empty and p.kind != p.VAR_POSITIONAL]
    return names, required, [r_name(p.name) for p in parameters if p.kind == p.KEYWORD_ONLY]


def bind_arguments(call: Expr, function: Callable[..., object]) -> tuple[list[Expr], dict[str, Expr]]:
    """R's matching of arguments: the first parameter and the dots by position, and the rest by name."""
    names, required, by_name_only = _parameters(function)
    matched, dots = match_arguments(call, list(names), by_name_only)
    matched = {name: arg for name, arg in matched.items() if arg != NULL}
    if absent := [name for name in required if name not in matched]:
        raise TypeError(f"{call.value}() needs its argument {absent[0]!r}")
    first = [matched.pop(required[0])] if required else []
    return first + dots, {names[name]: arg for name, arg in matched.items()}
