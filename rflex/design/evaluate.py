"""The value of an expression, by a walk of its tree."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rflex.arguments import suggestion, warn
from rflex.columns.column import INTEGER, LOGICAL, NUMERIC, Column, ColumnType
from rflex.columns.large_integers import has_large_integers, read_identifiers
from rflex.columns.reading import read_column
from rflex.columns.source import Source, is_table, read_table
from rflex.design import operators
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name, is_member
from rflex.language.scope import Scope

NULL = Expr("constant", "NULL")
_CONSTANTS = {
    "TRUE": (1.0, LOGICAL), "FALSE": (0.0, LOGICAL), "NA": (np.nan, LOGICAL), "NaN": (np.nan, NUMERIC),
    "Inf": (np.inf, NUMERIC),
}  # fmt: skip
_BASE_VARIABLES = {"pi": np.pi, "T": True, "F": False}


class Evaluator:
    """Evaluates a fit's variables on a table, or, without a scope, evaluates them again on new rows.

    `memory` holds all that the second needs from the first, by expression: the caller's values and functions, the
    states of transforms, summaries such as means, and the levels whose order counts. `sees_all_rows` is set when a
    value depends on other rows than its own in a way that cannot be kept.
    """

    def __init__(self, source: Source, scope: Scope | None, memory: dict[Expr, Any], copy: bool) -> None:
        self.source = source
        self.scope = scope
        self.memory = memory
        self.copy = copy
        self.sees_all_rows = False
        self.columns_read: list[str] = []
        self.outside_values: list[Column] = []  # those read so far that are no columns of the data

    def variable(self, expr: Expr) -> Column:
        self.sees_all_rows = False
        if expr.kind == "name":
            return self.lookup(expr)
        try:
            with np.errstate(all="ignore"):
                return self.value(expr)
        except (ValueError, TypeError, NotImplementedError) as error:
            kind = next(kind for kind in (ValueError, TypeError, NotImplementedError) if isinstance(error, kind))
            raise kind(f"in {deparse(expr)}: {error}") from None

    def value(self, expr: Expr) -> Column:
        kind, value, args, _ = expr
        if kind == "name":
            return self.lookup(expr)
        if kind in ("number", "integer"):
            return Column(np.array([float(value)]), NUMERIC if kind == "number" else INTEGER)
        if kind == "string":
            return operators.text_column([value])
        if kind == "constant" and value in _CONSTANTS:
            return Column(np.array([_CONSTANTS[value][0]]), _CONSTANTS[value][1])
        if kind == "group":
            return self.value(args[0])
        if kind == "prefix":
            return operators.prefix(value, self.value(args[0]))
        if kind == "call":
            from rflex.design.calls import evaluate_call

            return evaluate_call(self, expr)
        if kind == "index" or (kind == "chain" and value == ("$",)):
            return self.extract(expr)
        if kind != "chain":
            raise ValueError("a value is missing, or is NULL")
        if value[0] in operators.ORDERINGS:
            return operators.binary(value[0], *(self.as_fitted(arg, self.value(arg), is_closed=True) for arg in args))
        result = self.value(args[0])
        for operator, operand in zip(value, args[1:]):
            right = self.value(operand)
            left, result = result, operators.binary(operator, result, right)
            if operator in ("^", "/"):
                warn_of_nans(expr, result, left, right)
        return result

    def as_fitted(self, expr: Expr, column: Column, is_closed: bool) -> Column:
        """A value whose codes or order of levels count, on the levels that it had at the fit."""
        if expr.kind in ("number", "integer", "string"):
            return column
        key = Expr("type", None, (expr,))
        if key in self.memory:
            return operators.on_fitted_levels(column, self.memory[key], deparse(expr), is_closed)
        if self.scope is not None:
            self.memory[key] = ColumnType("factor", is_text=True) if column.type.is_text else column.type
        return column

    def labels(self, expr: Expr) -> Column:
        """A value that is to name groups, so that integers beyond the precision of doubles must stay apart."""
        column = self.value(expr)
        if not has_large_integers(column):
            return column
        if expr.kind == "name" and expr.value in self.source.positions:
            return read_identifiers(self.source.raw(expr.value), column)
        key = Expr("labels", None, (expr,))
        if key not in self.memory:
            if expr.kind != "name" and not is_member(expr):
                raise ValueError(f"{deparse(expr)} has integers too large for exact arithmetic; make it a column")
            self.memory[key] = read_identifiers(self.callers_object(expr), column)
        return self.memory[key]

    def keep(self, expr: Expr, summary: Column, saw_all_rows: bool) -> Column:
        """New rows get the fit's mean or first value, and not their own."""
        self.memory[expr] = CallersValue(summary, is_per_row=False)
        self.sees_all_rows = saw_all_rows
        return summary

    def lookup(self, expr: Expr) -> Column:
        name = expr.value
        remembered = self.memory.get(expr) if self.memory else None
        if name in self.source.positions and (remembered is None or remembered.is_per_row):
            self.columns_read.append(name)
            return self.source.column(name, self.copy)
        return self.remember(expr, name) if remembered is None else remembered.column

    def remember(self, expr: Expr, name: str) -> Column:
        value = self.callers_object(expr)
        column = read_column(value, name)
        is_per_row = self.is_per_row(column)
        if is_per_row:
            self.source.align(value, name)
            self.outside_values.append(column)
        self.memory[expr] = CallersValue(column, is_per_row)
        return column

    def callers_object(self, expr: Expr, wanted: tuple[str, ...] = ()) -> Any:
        """The Python object that `name`, `name$key` or `name[["key"]]` stands for. `wanted` are keys within it."""
        if expr.kind != "name":
            key = expr.args[1].value
            owner = self.callers_object(expr.args[0], (key, *wanted))
            table = read_table(owner) if is_table(owner) and not isinstance(owner, Mapping) else None
            keys = table.names if table else [*map(str, owner)] if isinstance(owner, Mapping) else []
            if key not in keys:
                raise ValueError(f"{deparse(expr.args[0])} has no column or key {key!r}{suggestion(key, keys)}")
            if table:
                self.source.align(owner, deparse(expr))
            return table.raw(key) if table else list(owner.values())[keys.index(key)]
        name = expr.value
        try:
            return (self.scope or Scope()).find(name, keys=wanted)
        except KeyError:
            if name in _BASE_VARIABLES:
                return _BASE_VARIABLES[name]
        advice = _advice_on_name(name, self.source.names)
        raise ValueError(f"object {name!r} not found: it is neither a column of the data nor a variable{advice}")

    def extract(self, expr: Expr) -> Column:
        if expr in self.memory:
            return self.memory[expr].column
        if is_member(expr):
            return self.remember(expr, deparse(expr))
        if expr.kind != "index" or len(expr.args) not in (2, 3):
            raise ValueError("only name$column, x[rows] and m[, column] can be taken apart")
        saw_all_rows, n_outside = self.sees_all_rows, len(self.outside_values)
        column = self.value(expr.args[0])
        if expr.args[1].kind != "verbatim":
            is_per_row = self.is_per_row(column)
            self.sees_all_rows |= is_per_row
            column = column.take(r_positions(self.value(expr.args[1]), len(column)))
            if is_per_row and len(column) == 1 and len(expr.args) == 2:
                return self.keep(expr, column, saw_all_rows)
        if len(expr.args) == 2 or expr.args[2].kind == "verbatim":
            return column
        names, wanted = column.type.names, self.value(expr.args[2])
        if not names or wanted.is_factor and not set(wanted.levels) <= set(names):
            raise ValueError(f"{deparse(expr.args[0])} has no such column")
        labels = operators.labels_of(wanted) if wanted.is_factor else None
        chosen = [names.index(label) for label in labels] if labels else r_positions(wanted, len(names)).tolist()
        if not chosen:
            raise ValueError("no column is chosen")
        if len(chosen) == 1:
            column = Column(column.values[:, chosen[0]].copy())
        else:
            column = Column(column.values[:, chosen], NUMERIC._replace(names=tuple(names[j] for j in chosen)))
        self.outside_values[n_outside:] = [column]
        return column

    def is_per_row(self, column: Column) -> bool:
        return len(column) > 1 and self.source.n_rows in (None, len(column))


@dataclass(frozen=True, eq=False)
class CallersValue:
    """A value from the caller, or a summary of the fit's rows. One for each row may be replaced by new data."""

    column: Column
    is_per_row: bool


def _are_equal(first: np.ndarray, second: np.ndarray) -> bool:
    """The first rows settle nearly every case."""
    return all(np.array_equal(first[:n], second[:n], equal_nan=True) for n in (16, None))


def refuse_copy_of_response(sources: list[Column], predictor: Column) -> None:
    """After `target = d.y`, the dot of `target ~ .` would bring in y."""
    for source in sources:
        vectors = np.atleast_2d(source.values.T) if source.levels == predictor.levels else ()
        if any(_are_equal(vector, predictor.values) for vector in vectors):
            raise ValueError(
                f"the response is made from a copy of the column {predictor.name!r}, which '.' makes a predictor; "
                "name that column on the left of the ~, or subtract it on the right"
            )


def evaluate_argument(expr: Expr, scope: Scope) -> Any:
    """The Python value of an argument inside a formula, such as the `k` or `bs` of `s()`.

    A single value is a scalar, `c()` a list, `list()` a list or, with names, a dict, NULL is None and NA is nan. One of
    the caller's variables is returned as it is.
    """
    evaluator = Evaluator(Source(), scope, {}, copy=False)
    if expr == NULL:
        return None
    if expr.kind == "name" or is_member(expr):
        return evaluator.callers_object(expr)
    if function_name(expr) == "list":
        items = [evaluate_argument(arg, scope) for arg in expr.args]
        keys = [keyword or str(position + 1) for position, keyword in enumerate(expr.keywords)]
        return dict(zip(keys, items)) if any(expr.keywords) else items
    return python_value(evaluator.variable(expr))


def r_positions(subscript: Column, size: int) -> np.ndarray:
    """Positions from 0 for one of R's subscripts: a logical mask, positions from 1, or negative ones to leave out."""
    values = operators.numbers_of(subscript).ravel()
    if subscript.type.kind == "logical" and len(values) == size:
        return np.flatnonzero(values == 1)
    is_excluding = bool((values < 0).all())
    wanted = -values if is_excluding else values
    if subscript.type.kind == "logical" or not ((wanted >= 1) & (wanted < size + 1)).all():
        raise ValueError(f"a subscript must be {size} logical values, or positions from 1 to {size} or their negatives")
    positions = wanted.astype(np.intp) - 1
    return np.delete(np.arange(size), positions) if is_excluding and len(values) else positions


def python_value(column: Column) -> Any:
    if column.is_factor:
        items: list[Any] = [column.levels[code] if code >= 0 else None for code in column.values.tolist()]
    elif column.values.ndim > 1:
        return column.values
    else:
        whole = bool if column.type.kind == "logical" else int
        items = [whole(x) if x.is_integer() and abs(x) < 2**53 else x for x in column.values.tolist()]
    return items[0] if len(items) == 1 else items


def _advice_on_name(name: str, columns: tuple[str, ...]) -> str:
    if padded := [column for column in columns if column.strip(" \t\ufeff\xa0") == name]:
        return f"; the column {padded[0]!r} has stray characters round its name"
    if len(columns) == 1 and name in re.split(r'[;,|\t"]', columns[0]):
        return f"; the data has the one column {columns[0]!r}, so its file was read with the wrong separator"
    listed = ", ".join(map(repr, columns[:6])) + ", ..." * (len(columns) > 6)
    return suggestion(name, columns) or (f"; the columns are {listed}" if columns else "")


def warn_of_nans(expr: Expr, result: Column, *inputs: Column) -> None:
    if result.is_factor or not (missing := result.missing()).any():
        return
    for column in inputs:
        if len(column) in (1, len(missing)):
            missing &= ~column.missing()
    if count := int(missing.sum()):
        warn(f"NaNs produced by {deparse(expr)} in {count} row{'s' * (count > 1)}")
