"""`model_frame` for a Dask DataFrame."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import TypeVar

import dask.dataframe as dd
import numpy as np
import pandas as pd
from dask.dataframe.utils import make_meta

from rflex.arguments import held_warnings
from rflex.columns import checks
from rflex.columns.column import Column
from rflex.columns.rows import Rows
from rflex.columns.source import read_table
from rflex.design import build
from rflex.design.frame import FrameSpec, ModelFrame
from rflex.design.missing import na_action_name
from rflex.design.terms import parse_formula
from rflex.hints import NaAction, RowArgument, Subset
from rflex.language.call import Call
from rflex.language.parse import parse
from rflex.numerics.merging import add
from rflex.partitions.learning import Learner
from rflex.partitions.passes import Partitions
from rflex.partitions.reader import HIDDEN, Reader

Total = TypeVar("Total")
SAMPLED_ROWS = 10_000


@dataclass(frozen=True, eq=False)
class SpreadFrame:
    """A model frame whose rows stay in partitions. `some` holds a few, with every level and every extreme among them.

    `starts` counts the rows in use before each partition, and in all.
    """

    table: dd.DataFrame
    partitions: Partitions
    reader: Reader
    some: ModelFrame
    rows: Rows
    starts: np.ndarray

    @property
    def spec(self) -> FrameSpec:
        return self.reader.spec

    @property
    def n_rows(self) -> int:
        return int(self.starts[-1])

    def total(self, task: Callable[[ModelFrame], Total], merge: Callable[[Total, Total], Total] = add) -> Total:
        """The merged results of a task on the frame of each partition that has rows. It may return None for some."""
        return self.placed_total(lambda frame, _: task(frame), merge)

    def placed_total(
        self, task: Callable[[ModelFrame, int], Total], merge: Callable[[Total, Total], Total] = add
    ) -> Total:
        """As `total`, for a task that is also told the position of its first row."""
        return self.partitions.total(partial(_on_frame, self.reader, self.starts, task), partial(_merged, merge))

    def take(self, positions: np.ndarray) -> ModelFrame:
        """The rows at these positions among those in use, in that order."""

        def chosen(frame: ModelFrame, start: int) -> dict[int, tuple[np.ndarray, ModelFrame]]:
            places = np.flatnonzero((positions >= start) & (positions < start + frame.n_rows))
            return {start: (places, frame.take(positions[places] - start))}

        places, frames = zip(*self.placed_total(chosen).values())
        return self._stacked(frames).take(np.argsort(np.concatenate(places)))

    def sample(self, with_extremes: bool) -> ModelFrame:
        """Some rows at random, and the same each time; or all, if they are few."""
        is_whole = self._sample.n_rows == self.n_rows
        return self._stacked((self._sample, self.some)) if with_extremes and not is_whole else self._sample

    @cached_property
    def _sample(self) -> ModelFrame:
        chosen = np.random.default_rng(0).choice(self.n_rows, min(self.n_rows, SAMPLED_ROWS), replace=False)
        return self.take(np.sort(chosen))

    def _stacked(self, frames: tuple[ModelFrame, ...]) -> ModelFrame:
        columns = {
            expr: Column(np.concatenate([frame.columns[expr].values for frame in frames]), column.type, column.name)
            for expr, column in frames[0].columns.items()
        }
        index = frames[0].rows.index.append([frame.rows.index for frame in frames[1:]])
        parts = zip(*((frame.weights, frame.offset) for frame in frames))
        weights, offset = (None if some[0] is None else np.concatenate(some) for some in parts)
        response = columns[self.spec.terms.variables[0].expr]
        return ModelFrame(self.spec, columns, Rows(index), len(index), response, weights, offset)

    def released(self) -> "SpreadFrame":
        """For a fitted model, which must not hold on to the partitions that were kept in memory."""
        return replace(self, partitions=Partitions(self.table, self.partitions.label, self.partitions.warned))


def _on_frame(
    reader: Reader, starts: np.ndarray, task: Callable[[ModelFrame, int], Total], table: pd.DataFrame, number: int
) -> Total | None:
    frame = reader.frame(table) if len(table) else None
    if (frame.n_rows if frame else 0) != starts[number + 1] - starts[number]:
        raise ValueError("the rows have changed since the first pass; save the frame to files, and read those")
    return task(frame, int(starts[number])) if frame and frame.n_rows else None


def _merged(merge: Callable[[Total, Total], Total], first: Total, second: Total) -> Total:
    return second if first is None else first if second is None else merge(first, second)


def spread_frame(
    rules: build.Rules,
    call: Call,
    formula: object,
    data: object,
    *,
    weights: RowArgument | None = None,
    subset: Subset | None = None,
    offset: RowArgument | None = None,
    na_action: NaAction | None = None,
) -> SpreadFrame:
    """One pass finds the counts, levels and ranges. A function that learns from all the rows takes passes before it."""
    if not isinstance(data, dd.DataFrame):
        raise TypeError(f"data must be a Dask DataFrame, not a {type(data).__name__}")
    rules, tree = rules._replace(keeps_data=False), parse_formula(formula)
    terms = build.formula_terms(rules, tree, read_table(make_meta(data)).names)
    given, series = _row_arguments({"weights": weights, "subset": subset, "offset": offset})
    spec = build.plan(rules, terms, offset)
    learner = Learner(data, call.scope, call.function, set())
    exprs = [variable.expr for variable in build.variables_in_use(rules, spec) + build.idle_variables(rules, terms)]
    for expr in exprs:
        learner.variable(expr, "the variable")
    for name, text in given.items():
        exprs.append(parse(text))
        learner.variable(exprs[-1], f"{name} =")
    table = data.assign(**series)[[*learner.names(*exprs), *series]] if series else data[learner.names(*exprs)]

    action = rules.na_action if na_action is None else na_action_name(na_action)
    reader = Reader(rules, replace(spec, memory=learner.memory), given, action)
    partitions = Partitions(table, call.function, learner.warned)
    survey = partitions.total(reader.survey)
    starts = np.cumsum([0, *(survey.n_kept[number] for number in range(len(survey.n_kept)))])
    n_omitted = survey.n_selected - int(starts[-1])
    _refuse_missing(action, survey.n_selected, n_omitted, checks.describe_counts(list(survey.n_missing.items())))

    source = read_table(survey.witnesses.joined())
    build.refuse_saved_extras(source, terms, tree)
    with held_warnings():  # the partitions have given them
        some = build.checked_frame(reader.read(source, call.scope), rules, source, survey.census)
    if some.spec.own_rows is not None:
        raise ValueError("every variable with a value for each row must be a column of the Dask frame")
    partitions.keep_if_small(survey.n_bytes)
    rows = Rows(pd.RangeIndex(starts[-1]), has_labels=False, n_forgotten=n_omitted)
    return SpreadFrame(table, partitions, replace(reader, spec=some.spec), some, rows, starts)


def _row_arguments(arguments: dict[str, object]) -> tuple[dict[str, str], dict[str, dd.Series]]:
    """Those that are R's text, and those that are to be further columns."""
    given, series = {}, {}
    for name, value in arguments.items():
        if isinstance(value, str):
            given[name] = value
        elif isinstance(value, dd.Series) and (name != "subset" or value.dtype.kind == "b"):
            series[HIDDEN[name]] = value
        elif value is not None:
            kind = "a condition" if name == "subset" else "an expression"
            raise TypeError(
                f"the rows of a Dask frame have no positions, so {name} must be {kind} in its columns, as a string or "
                f"a Dask Series; got a {type(value).__name__}"
            )
    return given, series


def _refuse_missing(action: str, n_selected: int, n_omitted: int, counts: str) -> None:
    if n_omitted and action in ("na.fail", "na.pass"):
        raise ValueError(f"missing values in object: {counts}; drop those rows with data.dropna() or na_action=na_omit")
    if n_omitted and n_omitted == n_selected:
        raise ValueError(f"no rows are left, since all {n_selected} have missing values: {counts}")
