"""Values from outside a model's frame, such as `mustart` or the x of `log(x)`, on the rows that the fit used."""

from typing import Protocol

import numpy as np

from rflex.columns.column import Column
from rflex.columns.reading import read_column
from rflex.columns.rows import Rows
from rflex.columns.source import Source, read_table
from rflex.design.evaluate import Evaluator
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.design.subset import select_rows
from rflex.design.terms import Variable
from rflex.hints import RowArgument, Table
from rflex.language.call import Call
from rflex.language.deparse import deparse
from rflex.language.expression import Expr, symbol
from rflex.language.parse import parse


class Fitted(Protocol):
    """As much of a model as it takes to find its variables."""

    @property
    def call(self) -> Call: ...

    @property
    def spec(self) -> FrameSpec: ...

    @property
    def rows(self) -> Rows: ...

    def kept_frame(self) -> ModelFrame | None: ...


def data_source(call: Call, data: Table | Source | None) -> Source:
    """`data`, or else the call's own. Whoever wants many variables reads it once, and passes the result as `data`."""
    return data if isinstance(data, Source) else read_table(call.as_fitted.get("data") if data is None else data)


def on_fitted_rows(
    call: Call, spec: FrameSpec, rows: Rows, value: Expr | RowArgument, name: str, data: Table | Source | None = None
) -> Column:
    """An array or an expression over the call's data, or over `data`, after the call's `subset` and `na_action`."""
    source = data_source(call, data)
    evaluator = Evaluator(source, call.scope, dict(spec.memory), copy=False)
    if isinstance(value, str | Expr):
        column = evaluator.variable(parse(value) if isinstance(value, str) else value)
    else:
        source.align(value, name)
        column = read_column(value, name)
    subset = call.as_fitted.get("subset")
    n_rows = len(rows.selected) if subset is None else source.n_rows or len(column)
    if len(column) != n_rows:
        raise ValueError(f"{name} has {len(column)} values but the data of the fit had {n_rows} rows")
    if subset is not None:
        source.n_rows = n_rows
        for labeller in ("y", "weights", "offset"):
            if source.index is None:
                source.align(call.as_fitted.get(labeller), labeller)
        index, positions = Rows.of(source.index, n_rows).selected, rows.positions
        if positions is None or n_rows != rows.n_offered or not index[positions].equals(rows.selected):
            positions, _ = select_rows(subset, evaluator, index)
        if len(positions) != len(rows.selected):
            raise ValueError(f"subset now chooses {len(positions)} rows, but chose {len(rows.selected)} at the fit")
        column = column.take(positions)
    return column if rows.kept is None else column.take(rows.kept)


def finite_vector(column: Column, name: str) -> np.ndarray:
    if column.is_factor or column.values.ndim > 1 or not np.isfinite(column.values).all():
        raise ValueError(f"{name} must be a vector of finite numbers")
    return column.values


def fitted_column(model: Fitted, expr: Expr, data: Table | Source | None = None) -> Column:
    """One variable of a model: from its own frame if it keeps one, and otherwise from the data."""
    frame = model.kept_frame()
    if frame is not None and expr in frame.columns:
        return frame.columns[expr]
    column, kind = on_fitted_rows(model.call, model.spec, model.rows, expr, deparse(expr), data), model.spec.types[expr]
    return Column((column.with_levels(kind.levels) if column.is_factor else column).values, kind, deparse(expr))


def horizontal_axis(model: Fitted, expr: Expr, data: Table | None = None, *, keeps_factors: bool = True) -> Column:
    """What an effect is drawn against: the x inside `log(x)` or `ns(x, 3)`, and unless `keeps_factors`, `cut(x, 3)`."""
    column = fitted_column(model, expr, data)
    inputs = model.spec.data_columns([Variable.of(expr)]) if expr.kind == "call" and "$" not in deparse(expr) else []
    if (keeps_factors and column.type.kind != "numeric") or len(inputs) != 1:
        return column
    if symbol(inputs[0]) in model.spec.types:
        return fitted_column(model, symbol(inputs[0]), data)
    if data is None and "data" in model.call.expressions and "data" not in model.call.arguments:
        if column.values.ndim == 1:
            return column
        raise ValueError(f"a saved model holds {column.name} but not {inputs[0]}; pass data=")
    again = on_fitted_rows(model.call, model.spec, model.rows, expr, column.name, data)
    if not np.allclose(
        (again.with_levels(column.levels) if again.is_factor else again).values, column.values, atol=0, rtol=1e-9
    ):
        raise ValueError(f"the column {inputs[0]!r} has changed since the fit; pass the data of the fit as data=")
    raw = on_fitted_rows(model.call, model.spec, model.rows, symbol(inputs[0]), inputs[0], data)
    return column if raw.is_factor else Column(raw.values, raw.type, inputs[0])
