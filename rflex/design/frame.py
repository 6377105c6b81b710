"""The model frame: a formula's variables on the rows in use, and the spec that evaluates them again on new data."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from rflex.columns import checks
from rflex.columns._columns import is_clean
from rflex.columns.column import (
    MISSING_CODE,
    ORDINAL,
    UNSEEN_CODE,
    Column,
    ColumnType,
    level_label,
    ordinal_numbers,
    recode,
    side_by_side,
)
from rflex.columns.rows import Rows
from rflex.columns.source import Source, is_table, read_matrix, read_table
from rflex.design.context import CallersValue
from rflex.design.evaluate import Evaluator
from rflex.design.terms import Terms, Variable
from rflex.design.unseen import refuse_unseen
from rflex.hints import Data, RowChoice
from rflex.language.expression import Expr, names_in, symbol
from rflex.numerics.threads import row_blocks

_KIND_NAMES = {"numeric": "numbers", "logical": "logical values", "factor": "text or a factor"}


@dataclass(eq=False)
class ModelFrame:
    """Checked columns, all on the same rows.

    `columns` holds every variable by its expression; `frame[key]` takes an expression or a name. `predictors` are those
    that occur in a term, in R's order. `offset` is the sum of all offsets. A frame of new data has no response, and may
    hold NA, in the rows that `incomplete` marks.
    """

    spec: "FrameSpec"
    columns: dict[Expr, Column]
    rows: Rows
    n_rows: int
    response: Column | None = None
    weights: np.ndarray | None = None
    offset: np.ndarray | None = None
    incomplete: np.ndarray | None = None

    @property
    def terms(self) -> Terms:
        return self.spec.terms

    @property
    def predictors(self) -> list[Column]:
        return [self.columns[variable.expr] for variable in self.spec.predictors]

    def __getitem__(self, key: Expr | str) -> Column:
        if isinstance(key, Expr):
            return self.columns[key]
        return {column.name: column for column in self.columns.values()}[key]

    def predictor_array(self, order: Literal["C", "F"] = "F") -> np.ndarray:
        """The predictors side by side, as R's `data.matrix`: a factor gives its codes from 1, and NA is NaN."""
        return np.asarray(side_by_side(self.predictors, self.n_rows), order=order)

    def take(self, chosen: RowChoice) -> "ModelFrame":
        """The rows at a slice, a mask or positions, with the levels unchanged."""
        rows = self.rows.take(chosen)
        return self._on_rows(chosen, rows, rows.n_kept)

    def omit(self, dropped: np.ndarray, causes: list[Column] | None = None) -> "ModelFrame":
        """Without the marked rows, which count as omitted for missingness."""
        if not dropped.any():
            return self
        if dropped.all():
            missing = checks.describe_missing(causes or list(self.columns.values()))
            raise ValueError(f"no rows are left, since all {self.n_rows} have missing values: {missing}")
        kept = np.ones(len(self.rows.selected), dtype=bool) if self.rows.kept is None else self.rows.kept.copy()
        kept[kept.copy()] = ~dropped
        positions = np.flatnonzero(~dropped)
        return self._on_rows(positions, replace(self.rows, kept=kept), len(positions))

    def require_complete(self, model: str) -> None:
        """Refuse the missing values that `na_pass` left in a frame that `model` is to fit."""
        if self.incomplete is not None:
            missing = checks.describe_missing(list(self.columns.values())) or "the weights or the offset have some"
            raise ValueError(
                f"{model} cannot fit rows with missing values, and {missing}; use na_action=na_omit or na_exclude"
            )

    def under(self, action: str) -> "ModelFrame":
        """New data under the `na_action` of `predict`. Incomplete rows stay, unless it is na.omit or na.fail."""
        if self.incomplete is None or action not in ("na.omit", "na.fail"):
            return self
        if action == "na.fail":
            raise ValueError(f"missing values in object: {self.incomplete.sum()} rows of newdata are incomplete")
        frame = self.take(~self.incomplete)
        frame.incomplete = None
        return frame

    def complete(self) -> "ModelFrame":
        """The complete rows of new data. `rows.pad` of the result puts the others back as NA."""
        if self.incomplete is None:
            return self
        positions = np.flatnonzero(~self.incomplete)
        rows = replace(self.rows.take(), kept=~self.incomplete, pads=True)
        frame = self._on_rows(positions, rows, len(positions))
        frame.incomplete = None
        return frame

    def blocks(self, block_rows: int) -> Iterator[tuple[slice, "ModelFrame"]]:
        """Views of consecutive rows, each with its place. A frame that fits in one block is that block."""
        if self.n_rows <= block_rows:
            yield slice(0, self.n_rows), self
        else:
            yield from ((block, self.take(block)) for block in row_blocks(self.n_rows, block_rows))

    def _on_rows(self, chosen: RowChoice, rows: Rows, n_rows: int) -> "ModelFrame":
        columns = {expr: column.take(chosen) for expr, column in self.columns.items()}
        response = None if self.response is None else columns[self.terms.variables[0].expr]
        others = (None if x is None else x[chosen] for x in (self.weights, self.offset, self.incomplete))
        return ModelFrame(self.spec, columns, rows, n_rows, response, *others)

    def to_pandas(self) -> pd.DataFrame:
        """R's `model.frame`, with a matrix spread over columns."""
        cells: dict[str, object] = {}
        for column in self.columns.values():
            if column.values.ndim == 1:
                cells[column.name] = column.to_pandas()
            else:
                cells.update(zip(column.type.column_names(column.name, "."), column.values.T))
        if self.weights is not None:
            cells["(weights)"] = self.weights
        return pd.DataFrame(cells, self.rows.index)


@dataclass(frozen=True, eq=False)
class FrameSpec:
    """What a fit learnt about its variables. It holds no rows of the data."""

    terms: Terms
    predictors: tuple[Variable, ...]
    offsets: tuple[Variable, ...]
    types: dict[Expr, ColumnType] = field(default_factory=dict)
    memory: dict[Expr, Any] = field(default_factory=dict)
    unrepeatable: set[Expr] = field(default_factory=set)
    has_offset_values: bool = False  # offset= was an array, which new rows cannot have
    is_xy: bool = False
    has_names: bool = True
    is_numbered: bool = False  # x was a frame with integers as column labels
    own_rows: bytes | None = None  # the fingerprint of the rows that the caller's vectors go with
    refusals: dict[Expr, str] | None = None  # why a variable of R's model cannot be computed again

    @property
    def xlevels(self) -> dict[str, list[str]]:
        kinds = ((variable.name, self.types[variable.expr]) for variable in self.predictors)
        return {name: list(kind.levels) for name, kind in kinds if kind.kind == "factor"}

    def tied_to(self, source: Source) -> "FrameSpec":
        """Vectors from the caller can serve again in `predict`, but only beside the very rows of the fit."""
        if self.memory and any(isinstance(value, CallersValue) and value.is_per_row for value in self.memory.values()):
            return replace(self, own_rows=self._fingerprint(source))
        return self

    def _fingerprint(self, source: Source) -> bytes:
        names = (name for variable in self.predictors + self.offsets for name in names_in(variable.expr))
        return source.fingerprint(n for n in names if n in source.positions and symbol(n) not in self.memory)

    def without_rows(self) -> "FrameSpec":
        """New data must then supply each variable that came from the caller with a value for each row."""
        memory = {key: value for key, value in self.memory.items() if key.kind != "labels"}
        for key, value in memory.items():
            if isinstance(value, CallersValue) and value.is_per_row:
                memory[key] = CallersValue(value.column.take([]), is_per_row=True)
        return replace(self, memory=memory, own_rows=None)

    def data_columns(self, variables: Iterable[Variable] | None = None) -> list[str]:
        """The columns that new data needs."""
        names: list[str] = []
        for variable in variables or self.predictors + self.offsets:
            if variable.expr.kind == "name" and not self.memory:
                names.append(variable.expr.value)
            else:
                names += self._inputs(variable.expr)
        return list(dict.fromkeys(names))

    def _inputs(self, expr: Expr) -> Iterator[str]:
        if expr.kind == "name" or not self.memory:
            remembered = self.memory.get(expr)
            yield from names_in(expr) if remembered is None or remembered.is_per_row else ()
        elif isinstance(state := self.memory.get(expr), CallersValue):
            if state.is_per_row:
                raise ValueError(
                    f"the predictor {Variable.of(expr).name} is not a column of newdata; "
                    "fit with bare column names and data=, in order to predict new rows"
                )
        else:
            is_simple = state is not None and not expr.keywords[0]
            for arg in expr.args[: state.get("inputs", 1)] if is_simple and state else expr.args:
                yield from self._inputs(arg)

    def new_frame(
        self,
        newdata: Data,
        *,
        allow_infinite: bool = False,
        with_offset: bool = True,
        only: Collection[Expr] | None = None,
        open_levels: Collection[Expr] = (),
        by_position: bool = False,
        summed: Collection[Expr] = (),
    ) -> ModelFrame:
        """The predictors on new rows, with factors coded by the fit's levels. Nothing is copied that need not be.

        `only` limits the predictors that are needed. In those of `open_levels` an unseen level gets UNSEEN_CODE instead
        of raising. `by_position` lets a formula fit take an array, as an (x, y) fit always does. A matrix in
        `summed` may come as a vector.
        """
        wanted = self.predictors if only is None else tuple(v for v in self.predictors if v.expr in only)
        offsets = self.offsets if with_offset else ()
        if with_offset and self.has_offset_values:
            raise ValueError("offset= was an array, so new rows have none; refit with offset(...) in the formula")
        if self.refusals and (refused := [v.expr for v in wanted + offsets if v.expr in self.refusals]):
            raise ValueError(self.refusals[refused[0]])
        needed = self.data_columns(wanted + offsets) if wanted or offsets else []
        source = self._new_source(newdata, needed, by_position or self.is_xy)
        n_rows = source.n_rows or 0
        evaluator = Evaluator(source, None, self.memory, copy=False)
        frame = ModelFrame(self, {}, Rows.of(source.index, n_rows), n_rows)
        for expr, name, _ in wanted + offsets:
            if self.unrepeatable and expr in self.unrepeatable:
                raise ValueError(
                    f"{name} depends on all the rows of the data, so it cannot be computed for new rows; "
                    "make it a column before fitting"
                )
            column, kind = evaluator.variable(expr), self.types[expr]
            if len(column.values) != n_rows:
                raise ValueError(f"{name} has {len(column)} values but newdata has {n_rows} rows")
            if summed and expr in summed and column.values.ndim == 1:
                kind = kind._replace(names=())
            if column.type is not kind or column.name != name:
                column = conform(column, name, kind, expr in open_levels)
            if not is_clean(column.values):
                if not allow_infinite:
                    checks.refuse_infinite(column, frame.rows)
                if (missing := column.missing()).any():
                    frame.incomplete = missing if frame.incomplete is None else frame.incomplete | missing
            frame.columns[expr] = column
        if offsets:
            frame.offset = np.sum([frame.columns[variable.expr].values for variable in offsets], axis=0)
        return frame

    def _new_source(self, newdata: Any, needed: list[str], takes_arrays: bool) -> Source:
        if isinstance(newdata, list) and not newdata:
            return read_table(dict.fromkeys(needed, ()))
        is_row = isinstance(newdata, pd.Series) and (len(needed) > 1 or set(needed) <= set(map(str, newdata.index)))
        if isinstance(newdata, pd.Series) and not is_row and (takes_arrays or [newdata.name] == needed):
            return read_matrix(newdata).renamed(needed)
        if is_row or is_table(newdata) or not takes_arrays:
            source = read_table(newdata, "newdata")
        else:
            is_one_row = len(needed) > 1 and np.ndim(newdata) == 1
            source = read_matrix([list(newdata)] if is_one_row else newdata, "newdata")
        absent = [name for name in needed if name not in source.positions]
        if takes_arrays and (labels := self._stand_ins(source, needed, bool(absent))):
            return source.renamed(labels)
        if not absent:
            return source
        is_callers = all(symbol(name) in self.memory for name in absent)
        if is_callers and absent != needed and self.own_rows == self._fingerprint(source):
            return source
        advice = "; a variable of the fit goes with the fit's rows alone, so add it to newdata" * is_callers
        raise ValueError(f"newdata lacks the column{'s' * (len(absent) > 1)} {', '.join(map(repr, absent))}{advice}")

    def _stand_ins(self, source: Source, needed: list[str], lacks_names: bool) -> list[str] | None:
        """The predictor that each column of new data stands for, or None if its name says so."""
        if source.is_numbered and self.is_numbered:
            labels = needed if self.has_names else list(map(str, range(len(needed))))
            if sorted(labels) == sorted(source.names):
                predictor_of = dict(zip(labels, needed))
                return [predictor_of[name] for name in source.names]
        if source.is_numbered and not self.is_xy and not lacks_names:
            return None
        if source.has_names and (self.has_names or not (lacks_names or source.is_numbered)):
            return None
        if len(source.names) != len(needed):
            raise ValueError(f"newdata has {len(source.names)} columns but the model has {len(needed)} predictors")
        return needed


def conform(column: Column, name: str, fitted: ColumnType, is_open: bool) -> Column:
    """A column of new data in the fit's type. Factors are matched by label."""
    if fitted == ORDINAL:
        return ordinal_numbers(column, name)
    kind = column.type.kind
    if kind != fitted.kind and column.missing().all():
        blank = np.full((len(column), len(fitted.names)) if fitted.names else len(column), np.nan)
        return Column(np.full(len(column), MISSING_CODE, np.int32) if fitted.kind == "factor" else blank, fitted, name)
    if fitted.kind != "factor" and kind == fitted.kind:
        if len(column.type.names) != len(fitted.names):
            raise ValueError(f"{name!r} had {len(fitted.names) or 1} columns at the fit, and has not in newdata")
        return Column(column.values, fitted, name)
    if fitted.kind != "factor" or (kind != "factor" and not fitted.categories):
        raise TypeError(f"{name!r} held {_KIND_NAMES[fitted.kind]} at the fit, but {_KIND_NAMES[kind]} in newdata")
    factor = column if column.is_factor else column.as_factor()
    if factor.levels == fitted.levels:
        return Column(factor.values, fitted, name)
    # 1 and 1.0 are one category, though 100000 and 1e+05 are two labels.
    level_of = dict(zip(fitted.categories, fitted.levels))
    labels = [level_of.get(value, level_label(value)) for value in factor.type.categories or factor.levels]
    codes = recode(factor.values, labels, fitted.levels, UNSEEN_CODE)
    if not is_open and (unseen := codes == UNSEEN_CODE).any():
        refuse_unseen(name, [labels[code] for code in np.unique(factor.values[unseen])])
        codes[unseen] = MISSING_CODE
    return Column(codes, fitted, name)
