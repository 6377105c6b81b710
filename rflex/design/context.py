"""Where the names of an expression get their values, and what a fit remembers of them for new rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from rflex.arguments import suggestion, warn
from rflex.columns.column import Column, ColumnType
from rflex.columns.large_integers import has_large_integers, read_identifiers
from rflex.columns.reading import read_column
from rflex.columns.source import Source, is_table, read_table
from rflex.design import operators
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, is_member
from rflex.language.scope import Scope

NULL = Expr("constant", "NULL")
BASE_VARIABLES = {"pi": np.pi, "T": True, "F": False}


@dataclass(frozen=True, eq=False)
class CallersValue:
    """A value from the caller, or a summary of the fit's rows. One for each row may be replaced by new data."""

    column: Column
    is_per_row: bool
    yields_to_data: bool = False  # R's file does not say whether the name was a column


class Context:
    """A table and the caller's variables at a fit, or, without a scope, a table of new rows.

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
        self.columns_read: dict[str, None] = {}  # in order
        self.outside_values: list[Column] = []  # those read so far that are no columns of the data

    def value(self, expr: Expr) -> Column:
        raise NotImplementedError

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
        if name in self.source.positions and (remembered is None or remembered.is_per_row or remembered.yields_to_data):
            self.columns_read[name] = None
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
            if name in BASE_VARIABLES:
                return BASE_VARIABLES[name]
        if not self.source.is_given:
            raise ValueError(f"object {name!r} not found: data= is missing; pass the table that has this column")
        advice = _advice_on_name(name, self.source.names)
        raise ValueError(f"object {name!r} not found: it is neither a column of the data nor a variable{advice}")

    def is_per_row(self, column: Column) -> bool:
        return len(column) > 1 and self.source.n_rows in (None, len(column))


def python_value(column: Column) -> Any:
    if column.is_factor:
        items: list[object] = [column.levels[code] if code >= 0 else None for code in column.values.tolist()]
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
