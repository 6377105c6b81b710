"""The value of an expression, by a walk of its tree."""

from typing import Any

import numpy as np

from rflex.columns.column import INTEGER, LOGICAL, NUMERIC, Column
from rflex.columns.source import Source
from rflex.design import operators
from rflex.design.calls import evaluate_call
from rflex.design.context import NULL, Context, python_value, warn_of_nans
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, function_name, is_member
from rflex.language.scope import Scope

_CONSTANTS = {
    "TRUE": (1.0, LOGICAL), "FALSE": (0.0, LOGICAL), "NA": (np.nan, LOGICAL), "NaN": (np.nan, NUMERIC),
    "Inf": (np.inf, NUMERIC),
}  # fmt: skip


class Evaluator(Context):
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
