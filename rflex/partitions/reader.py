"""The model frame of one partition, and what the first pass notes of it."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rflex.columns import checks
from rflex.columns.column import Column, ColumnType
from rflex.columns.misread_text import level_counts
from rflex.columns.source import Source, read_table
from rflex.design.build import Census, Reading, Rules, check_values, read_rows
from rflex.design.evaluate import Evaluator
from rflex.design.frame import FrameSpec, ModelFrame, conform
from rflex.design.saved_tables import sum_and_count
from rflex.language.expression import Expr
from rflex.language.parse import parse
from rflex.language.scope import Scope
from rflex.partitions.learning import Witnesses, telling_rows

# The columns that Dask Series given for these arguments become.
HIDDEN = {"weights": "(weights)", "subset": "(subset)", "offset": "(offset)"}


class Survey(NamedTuple):
    """It adds up over partitions."""

    n_kept: dict[int, int]  # by partition
    n_selected: int
    n_bytes: int
    n_missing: dict[str, int]
    census: Census
    witnesses: Witnesses


@dataclass(frozen=True)
class Reader:
    """`spec` has all that the variables learn. `given` holds weights, subset and offset as R's text, where they are."""

    rules: Rules
    spec: FrameSpec
    given: dict[str, str]
    action: str

    def read(self, source: Source, scope: Scope | None = None) -> Reading:
        values: dict[str, str | np.ndarray] = dict(self.given)
        values |= {name: source.raw(column) for name, column in HIDDEN.items() if column in source.positions}
        if "subset" in self.given:
            # Where all its values are missing, a condition has no type.
            values["subset"] = f"as.logical({self.given['subset']})"
        spec = replace(self.spec, memory=dict(self.spec.memory), types={}, unrepeatable=set())
        weights, subset, offset = map(values.get, HIDDEN)
        return read_rows(self.rules, scope, spec, source, weights, subset, offset, self.action)

    def frame(self, table: pd.DataFrame) -> ModelFrame:
        """With the types and the levels of the whole data. It may have no rows."""
        reading = self.read(read_table(table))
        frame = _complete(reading, reading.suspects())
        types: dict[Expr, ColumnType] = self.spec.types
        columns = {expr: conform(column, column.name, types[expr], False) for expr, column in frame.columns.items()}
        return replace(frame, spec=self.spec, columns=columns, response=columns[frame.terms.variables[0].expr])

    def survey(self, table: pd.DataFrame, number: int) -> Survey:
        if not len(table):
            return Survey({number: 0}, 0, 0, {}, Census({}, {}), Witnesses([table]))
        source = read_table(table)
        self._refuse_positions(source)
        reading = self.read(source)
        suspects = reading.suspects()
        frame = _complete(reading, suspects)
        doubtful = [*(reading.frame.columns[expr] for expr in suspects), *reading.extras]
        if frame.n_rows:
            check_values(frame, self.rules, suspects)
        if frame.weights is not None and frame.weights.any():
            checks.refuse_bad_weights(Column(frame.weights, name="weights"), frame.rows)
        numeric = (c for c in reading.raw_columns(source) if c.type.kind == "numeric" and c.values.ndim == 1)
        census = Census(
            {expr: level_counts(column) for expr, column in frame.columns.items() if column.type.is_text},
            {column.name: sum_and_count(column.values) for column in numeric},
        )
        return Survey(
            {number: frame.n_rows},
            reading.frame.n_rows,
            int(table.memory_usage(deep=True).sum()),
            {column.name: int(column.missing().sum()) for column in doubtful},
            census,
            Witnesses.at(table, _witness_rows(reading, frame, len(table))),
        )

    def _refuse_positions(self, source: Source) -> None:
        if "subset" in self.given:
            chosen = Evaluator(source, None, dict(self.spec.memory), False).variable(parse(self.given["subset"]))
            if chosen.type.kind != "logical" and not chosen.missing().all():
                raise ValueError("subset must be a condition, since the rows of a Dask frame have no positions")


def _complete(reading: Reading, suspects: list[Expr]) -> ModelFrame:
    frame = reading.frame
    missing = [column.missing() for column in (*(frame.columns[expr] for expr in suspects), *reading.extras)]
    if not missing or not (dropped := np.any(missing, axis=0)).any():
        return frame
    kept = frame.take(~dropped)
    kept.rows = replace(frame.rows, kept=~dropped)
    return kept


def _witness_rows(reading: Reading, frame: ModelFrame, n_rows: int) -> list[np.ndarray]:
    """Rows that are left out can still give a factor a level, or a column its type."""
    kept = np.arange(n_rows) if reading.positions is None else reading.positions
    kept = kept if frame.rows.kept is None else kept[frame.rows.kept]
    columns = [*frame.columns.values(), *(Column(x) for x in (frame.weights, frame.offset) if x is not None)]
    rows = [kept[telling_rows(column)] for column in columns]
    if len(kept) < n_rows:
        rows += [telling_rows(column) for column in reading.unselected.values()]
    return rows
