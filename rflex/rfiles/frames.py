"""The rows that one of R's models keeps: their labels, its model frame, and the check of a model against them."""

import numpy as np
import pandas as pd

from rflex.columns.column import NUMERIC, Column, ColumnType, recode
from rflex.columns.reading import read_column
from rflex.columns.rows import Rows
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.rfiles.objects import NULL, RObject, require
from rflex.rfiles.values import cells, row_index
from rflex.state import Absent

_CHECKED_ROWS = 50
STRIPPED = Absent("this needs components that were removed from R's model; in R, save the whole model")


def not_saved(what: str, advice: str) -> Absent:
    return Absent(f"this needs {what}, which R's file does not hold; {advice}")


NO_PREDICTORS = not_saved("the predictors of the fit", "fit again with update(fit, data=...)")
NO_RESPONSE = not_saved("the rows of the fit", "in R, fit with y = TRUE and save the whole model")


def read_rows(model: RObject, n_rows: int, labels: RObject = NULL) -> Rows:
    """`labels` are the names of the rows that were used, if the model has them."""
    index = row_index(labels) if labels else pd.RangeIndex(max(n_rows, 0))
    require(len(index) == n_rows, "row names")
    omitted = model.get("na.action")
    if not omitted or omitted.kind not in ("integer", "double"):
        return Rows(index, has_labels=bool(labels))
    if not labels or not omitted.labels(0):
        return Rows(index, has_labels=bool(labels), n_forgotten=len(omitted))
    positions, kept = omitted.integers(-1) - 1, np.ones(n_rows + len(omitted), dtype=bool)
    require(
        len(set(positions.tolist())) == len(omitted) and 0 <= positions.min() <= positions.max() < len(kept), "rows"
    )
    kept[positions] = False
    others = row_index(omitted.labels(0))
    if others.dtype != index.dtype:
        index, others = index.astype(str), others.astype(str)
    order = np.empty(len(kept), dtype=np.intp)
    order[kept], order[positions] = np.arange(n_rows), np.arange(n_rows, len(kept))
    return Rows(index.append(others).take(order), kept, pads="exclude" in omitted.classes)


def rows_like(model: RObject, values: RObject) -> Rows:
    """The rows of a component that has a value, or a row of them, for each. One that was removed has none."""
    return read_rows(model, values.shape[0], values.labels(0))


def factor_type(saved: RObject) -> ColumnType:
    return ColumnType("factor", tuple(saved.attribute("levels").strings()), "ordered" in saved.classes)


def saved_column(saved: RObject, name: str) -> Column:
    if "factor" in saved.classes:
        return Column(saved.codes(), factor_type(saved), name)
    if saved.kind in ("character", "logical") and len(saved.shape) == 1:
        return read_column(cells(saved), name)
    require(len(saved.shape) <= 2, "variables")
    if len(saved.shape) == 1 or saved.shape[1] == 1:
        return Column(saved.numbers(-1), name=name)
    names = saved.labels(1).strings() or [""] * saved.shape[1]
    return Column(np.ascontiguousarray(saved.numbers()), NUMERIC._replace(names=tuple(names)), name)


def read_frame(saved: RObject, spec: FrameSpec, rows: Rows) -> ModelFrame:
    """R's model frame. It settles the type of the response in the `spec`."""
    frame = ModelFrame(spec, {}, rows, rows.n_kept)
    response = spec.terms.variables[: spec.terms.has_response]
    for variable in response + spec.predictors + spec.offsets:
        is_argument = variable.expr.kind == "group" and variable.name == "offset"
        column = saved_column(saved["(offset)" if is_argument else variable.name], variable.name)
        if variable in response:
            column = column.as_factor() if column.is_factor else column
            spec.types[variable.expr] = column.type
        kind, values = spec.types[variable.expr], column.values
        require(len(column) == frame.n_rows and column.type.kind == kind.kind, "variables")
        require(len(column.type.names) == len(kind.names), "variables")
        if column.levels != kind.levels:
            values = recode(values, column.levels, kind.levels)
        frame.columns[variable.expr] = Column(values, kind, variable.name)
    frame.response = frame.columns[response[0].expr] if response else None
    frame.weights = saved["(weights)"].numbers(frame.n_rows) if saved.has("(weights)") else None
    offsets = [frame.columns[variable.expr].values for variable in spec.offsets]
    offsets += [saved["(offset)"].numbers(frame.n_rows)] if spec.has_offset_values else []
    frame.offset = np.sum(offsets, axis=0) if offsets else None
    return frame


def checked_rows(n_rows: int) -> slice:
    return slice(None, None, max(1, n_rows // _CHECKED_ROWS))


def require_agreement(ours: np.ndarray, theirs: np.ndarray, size: float = 0, tolerance: float = 1e-6) -> None:
    """A model whose functions were edited in R, or which rflex misreads, must not predict other numbers than R's.

    `size` is that of the terms which were added up, if they may be much larger than their sum.
    """
    margin = tolerance * float(np.abs(theirs[np.isfinite(theirs)]).max(initial=0)) + 1e-10 * size
    if ours.shape != theirs.shape or not np.allclose(ours, theirs, rtol=0, atol=margin, equal_nan=True):
        raise ValueError(
            "rflex does not reproduce the fitted values that it holds, so it would not predict as R does; "
            "was the model, or its family, edited in R?"
        )
